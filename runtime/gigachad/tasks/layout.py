"""Which of a file's columns are its input and its key. Decided once, for all of its rows."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from gigachad.core.columns import CLASSES, CONVERSATIONS, INPUTS, KEY_NAMES, REPLIES, TEXTS
from gigachad.core.errors import unknown
from gigachad.core.task import KEYS
from gigachad.core.template import column_for, shown, squash
from gigachad.core.turns import are_messages
from gigachad.tasks.expected import is_own_key
from gigachad.tasks.row import Row

_MISSPELLABLE = ("expected", "target", "answer", "label", "ground_truth")
_HOW = 'say which with columns = {{ {} = "NAME" }} in the suite\'s table'


class Wanted(NamedTuple):
    """What a suite says of its file."""

    renames: Mapping[str, str] = {}
    """By our name, the file's. An empty one says that the file has no such column."""
    slots: Collection[str] = ("input",)
    """Of the templates that its rows may meet."""
    notes: Collection[str] = ()
    """Columns that it has another use for."""
    fields: Collection[str] = ()
    """Of its organ's schema."""
    needs_input: bool = True
    is_headerless: bool = False


class Layout:
    def __init__(self, rows: list[Row], wanted: Wanted) -> None:
        self._wanted, self._rows = wanted, rows
        self._first: dict[str, Row] = {}
        for row in rows:
            for name in row.values:
                self._first.setdefault(name, row)
        self._slots = {column_for(slot, self._first) for slot in wanted.slots} - {None}
        self.sources = self._renamed()
        """By our name, the column that it is read from."""
        self._free = [name for name in self._first if name not in self.sources.values()]
        self.instruction = self._instruction()
        if "input" not in self.sources and (source := self._input()):
            self.sources["input"] = source
        if not any(name.partition(".")[0] == "expected" for name in wanted.renames):
            self._refuse_near_misses()
            if source := self._key():
                self.sources[self._place_of_key(source)] = source
        if (field := self.sources.get("expected")) and field != "expected":
            self.sources[self._place_of_key(field)] = self.sources.pop("expected")
        for name, source in self.sources.items():
            if name.partition(".")[0] in KEYS and source in self._slots:
                raise self._first[source].error(key_as_slot(source))
        self._taken = set(self.sources.values()) - self._slots
        self._taken |= {name for name in wanted.renames if name not in self.sources}

    def own(self, row: Row) -> Row:
        """The row under our names. A column that was renamed stays only if it fills a slot."""
        values = {
            name: cell
            for name, cell in row.values.items()
            if name not in self._taken and name not in self.sources
        }
        for name, source in self.sources.items():
            if (cell := row.values.get(source)) is not None:
                values[name] = _key_in(source, cell) if name == "expected" else cell
        if self.instruction:
            parts = (values.pop(self.instruction, None), values.get("input"))
            texts = (shown("", part) for part in parts)
            values["input"] = "\n\n".join(text for text in texts if text.strip())
        return replace(row, values=values)

    @property
    def is_conversation(self) -> bool:
        return squash(self.sources.get("input", "")) in CONVERSATIONS

    def _renamed(self) -> dict[str, str]:
        sources = {}
        known: dict[str, Any] = dict.fromkeys(self._rows[0].header) | self._first
        for name, written in self._wanted.renames.items():
            # Another file may stand in for the suite's own, and have our names already.
            if written and (source := column_for(written, known) or column_for(name, known)):
                self._first.setdefault(source, self._rows[0])
                sources[name] = source
            elif written:
                raise self._rows[0].error(f"columns.{name}: {unknown('column', written, known)}")
        for key in KEYS:
            if key in sources and sources[key] == sources.get("input"):
                raise self._rows[0].error(f"`{sources['input']}` cannot be both input and key")
        return sources

    def _named(self, names: Collection[str]) -> list[str]:
        return [name for name in self._free if squash(name) in names]

    def _one(self, found: list[str], role: str, ours: str, row: Row | None = None) -> str | None:
        if len(found) > 1:
            listed = " and ".join(f"`{name}`" for name in found[:5])
            row = row or self._first[found[1]]
            raise row.error(f"{listed} could each be the {role}; {_HOW.format(ours)}")
        return next(iter(found), None)

    def _instruction(self) -> str | None:
        """Alpaca's, which goes before the input unless a template places it."""
        found = set(self._named({"instruction"})) - self._slots
        has_input = "input" in self._free or "input" in self._rows[0].header
        return min(found) if found and has_input and "input" not in self.sources else None

    def _input(self) -> str | None:
        found = self._named(INPUTS)
        if "input" in found or self.instruction:
            talks = self._named(CONVERSATIONS)
            talks = [name for name in talks if are_messages(self._first[name].values[name])]
            return self._one(["input", *talks], "input", "input")
        placed = [name for name in found if name in self._slots]
        if not self._wanted.needs_input:
            return placed[0] if len(placed) == 1 else None
        return self._one([name for name in found if name not in placed] or found, "input", "input")

    def _key(self) -> str | None:
        own = {name for name in self._first if is_own_key(name, self._wanted.fields)}
        usual = self._named(KEY_NAMES)
        keyless = [
            row for row in self._rows if all(row.values[n] is None for n in row.values.keys() & own)
        ]
        if len(keyless) < len(self._rows):
            for row in keyless:
                if other := next((n for n in usual if row.values.get(n) is not None), None):
                    self._one([min(own), other], "key", "expected", row)
            return None
        if usual:
            return self._one(usual, "key", "expected")
        source = squash(self.sources.get("input", ""))
        if source in ("input", "", *CONVERSATIONS) and not self._named({"instruction"}):
            return None
        spoken_for = {*self._slots, *(column_for(n, self._first) for n in self._wanted.notes)}
        likely = self._named(REPLIES | CLASSES if source in TEXTS else REPLIES)
        return self._one([name for name in likely if name not in spoken_for], "key", "expected")

    def _place_of_key(self, source: str) -> str:
        """A JSON organ's `label` is keyed by a column `label`."""
        field = column_for(source, dict.fromkeys(self._wanted.fields))
        if field is None:
            return "expected"
        cell = self._first[source].values.get(source)
        is_record = isinstance(cell, dict) or str(cell).lstrip().startswith("{")
        return "expected" if is_record else f"expected.{field}"

    def _refuse_near_misses(self) -> None:
        """Left as a note, a misspelt key would let every answer pass."""
        keys = [n for n in self._first if squash(n) in KEY_NAMES or is_own_key(n, ())]
        for name in self._free:
            head = squash(name.partition(".")[0])
            if (
                name in self._slots
                or name in self._wanted.notes
                or head in {"expected", *KEY_NAMES}
            ):
                continue
            meant = next((one for one in _MISSPELLABLE if _is_near(head, squash(one))), None)
            if meant is None or name in keys:
                continue
            is_field = meant == "expected" and "." in name
            for row in self._rows:
                if name in row.values and (is_field or row.values.keys().isdisjoint(keys)):
                    raise row.error(
                        f"the column `{name}` would be ignored; did you mean `{meant}`? Rename it,"
                        f' or give the suite columns = {{ expected = "{name}" }}, or "" for no key'
                    )


def key_as_slot(column: str) -> str:
    return f"`{column}` is the answer key, so it cannot fill a slot of the template"


def _is_near(written: str, meant: str) -> bool:
    """One letter added, lost or changed, or the letters in another order."""
    if sorted(written) == sorted(meant) or re.fullmatch("expects?", written):
        return True
    while written and meant and written[0] == meant[0]:
        written, meant = written[1:], meant[1:]
    return written[1:] in (meant, meant[1:]) or written == meant[1:]


def _key_in(source: str, cell: Any) -> Any:
    """SQuAD gives its answers with their places, and BIG-bench a score for each option."""
    if isinstance(cell, dict) and cell.keys() == {"text", "answer_start"}:
        return cell["text"] or None
    if isinstance(cell, dict) and squash(source) == "targetscores":
        return [option for option, worth in cell.items() if worth == 1] or None
    return cell
