"""Reading `reports/claims.toml`."""

import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

from gigachad.config.positions import line_of
from gigachad.core.errors import GigachadError, unknown
from gigachad.core.files import read_text

CLAIMS_FILE = "reports/claims.toml"
FIGURE_SLOT = "{figure}"


class Claim(Struct, frozen=True, kw_only=True):
    """A `[claims.NAME]` table. Files are relative to the project. There is no key for the class."""

    text: str
    figure: str = ""
    command: str = ""
    evidence: str = ""
    """A JSON file: a baseline, a summary or a benchmark's figures."""
    path: str | tuple[str, ...] = ()
    """Where in the evidence each value of the figure is."""
    format: str = "{}"
    test: str = ""
    """`FILE` or `FILE::NAME`, in place of `evidence`."""
    tasks: str = ""
    """The task file that the evidence was made on, where it is not the suite's own."""
    routes: tuple[str, ...] = ()
    """Routes whose verifiers the claim rests on, besides those in the evidence's fingerprint."""
    quote: str = ""
    quoted_in: str = "README.md"

    def __post_init__(self) -> None:
        if self.test and (self.evidence or self.figure):
            raise ValueError("a test gives no figure: use `test`, or `evidence` with a `figure`")
        needed = {"figure": self.figure, "path": self.path, "command": self.command}
        if self.evidence and (absent := [key for key, value in needed.items() if not value]):
            raise ValueError(f"a claim with `evidence` needs `{absent[0]}`")
        if self.quote and not (self.figure.strip() and FIGURE_SLOT in self.quote):
            raise ValueError(f"`quote` needs a `figure`, and {FIGURE_SLOT} where that stands")
        if "\0" in self.evidence + self.test + self.tasks + self.quoted_in:
            raise ValueError("a file's name holds a null character")

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if isinstance(self.path, str) else self.path

    @property
    def source(self) -> str:
        return f"{self.evidence}: {', '.join(self.paths)}" if self.evidence else self.test


def read_claims(path: Path) -> dict[str, Claim]:
    if not path.exists():
        raise GigachadError(f"{path}: no such file; declare each claim there as [claims.NAME]")
    text = read_text(path)
    try:
        declared = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise GigachadError(f"{path}: {error}") from None

    def fault(keys: tuple[str, ...], cause: str) -> GigachadError:
        return GigachadError(f"{path}:{line_of(keys, text)}: {'.'.join(keys)}: {cause}")

    for key in declared.keys() - {"claims"}:
        raise fault((key,), unknown("key", key, ["claims"]))
    tables = declared.get("claims")
    if not tables or not isinstance(tables, dict):
        raise fault(("claims",), "expected tables such as [claims.NAME]")
    claims = {}
    for name, table in tables.items():
        for key in table if isinstance(table, dict) else ():
            if key not in Claim.__struct_fields__:
                raise fault(("claims", name, key), unknown("key", key, Claim.__struct_fields__))
        try:
            claims[name] = msgspec.convert(table, Claim)
        except msgspec.ValidationError as error:
            raise fault(("claims", name), str(error).replace("`$.", "`")) from None
    return claims
