"""What a scorer says about one answer."""

from msgspec import Struct
from msgspec.structs import force_setattr


class Score(Struct, frozen=True, omit_defaults=True):
    ok: bool
    value: float = -1.0
    """From 0 to 1. Left out, it is 1 for a pass and 0 for a miss."""
    reason: str = ""
    code: str = ""
    """A short name for the kind of miss, by which misses are counted."""
    fields: dict[str, bool] = {}
    """By field of the key, whether the answer has it right."""
    label: str | None = None
    """The class that the answer names, for a confusion matrix."""

    def __post_init__(self) -> None:
        force_setattr(self, "ok", bool(self.ok))
        force_setattr(self, "value", float(self.ok if self.value == -1 else self.value))

    def __bool__(self) -> bool:
        return self.ok
