"""What a verifier says about one answer."""

from msgspec import Struct


class Verdict(Struct, frozen=True, omit_defaults=True, gc=False):
    ok: bool
    code: str
    reason: str
    fields: tuple[str, ...] = ()
    """Every top-level field at fault. The wound keeps the others. Empty means the whole answer."""
    shape: bool | None = None
    """Whether the answer is well formed, on routes that also judge grounding."""

    def __bool__(self) -> bool:
        return self.ok


PASS = Verdict(True, "ok", "passed")
