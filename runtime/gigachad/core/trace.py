"""The trace: append-only JSON Lines with one writer."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from threading import RLock

import msgspec

from gigachad.core.bulk import in_bulk
from gigachad.core.errors import GigachadError
from gigachad.core.records import (
    FORMAT,
    Check,
    Choice,
    Draw,
    Drift,
    Fingerprint,
    Header,
    Judgement,
    Node,
    Plan,
    Record,
    Result,
)

TRACE_NAME = "trace.jsonl"
_MAX_HEADER = 64 << 20
CaseKey = tuple[str, str, int]
"""Suite, task id and run."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Trace:
    """A trace in memory. Where a resumed run repeats a line, the later one stands."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.plans: dict[str, Plan] = {}
        self.fingerprints: dict[str, Fingerprint] = {}
        self.choices: dict[str, Choice] = {}
        self.nodes: dict[str, Node] = {}
        self.results: dict[CaseKey, Result] = {}
        self.checks: list[Check] = []
        self.drifts: dict[str, Drift] = {}
        self.judgement: Judgement | None = None

    def add(self, record: Record) -> None:
        match record:
            case Node():
                self.nodes[record.id] = record
            case Choice():
                self.choices[record.id] = record
            case Result():
                self.results[record.suite, record.task, record.run] = record
            case Plan():
                self.plans[record.suite] = record
            case Draw() if plan := self.plans.get(record.suite):
                runs = {task: list(range(record.runs)) for task in plan.runs}
                self.plans[record.suite] = msgspec.structs.replace(plan, runs=runs)
            case Fingerprint():
                earlier = self.fingerprints.get(record.suite, record)
                parts = earlier.parts | record.parts
                self.fingerprints[record.suite] = msgspec.structs.replace(record, parts=parts)
            case Check():
                self.checks.append(record)
            case Drift():
                self.drifts[record.suite] = record
            case Judgement():
                self.judgement = record
            case Header():
                # A resumed run plans, tests and judges afresh, maybe other suites on other models.
                self.header = record
                self.plans, self.checks, self.drifts, self.judgement = {}, [], {}, None

    def holds(self, record: Record) -> bool:
        """Whether a step that a resumed run went through again is already here."""
        match record:
            case Node() if earlier := self.nodes.get(record.id):
                return msgspec.structs.replace(record, time=earlier.time) == earlier
            case Choice():
                return record == self.choices.get(record.id)
            case Result():
                return record == self.results.get((record.suite, record.task, record.run))
        return False


def trace_path(path: Path) -> Path:
    """Accept a run's folder in place of its trace."""
    return path / TRACE_NAME if path.is_dir() else path


@in_bulk()
def read_trace(path: Path) -> Trace:
    path = trace_path(path)
    records = _read_records(path)
    header = next(records, None)
    if not isinstance(header, Header):
        raise GigachadError(f"{path}:1: not a gigachad trace: it does not start with a header")
    trace = Trace(header)
    for record in records:
        trace.add(record)
    return trace


def _read_records(path: Path) -> Iterator[Record]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise GigachadError(f"{path}: {error.strerror}") from None
    version = FORMAT
    with file:
        # A huge file of another kind is refused at its first line, without reading it all.
        for number, line in enumerate(chain([file.readline(_MAX_HEADER)], file), 1):
            if line.isspace():
                continue
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                if not line.endswith(b"\n"):
                    return  # The writer was killed in the middle of its last line.
                raise GigachadError(f"{path}:{number}: not valid JSON: {error}") from None
            if isinstance(row, dict) and row.get("kind") == "header":
                version = row.get("format", 1)
            if version not in range(1, FORMAT + 1):
                raise GigachadError(
                    f"{path}:{number}: trace format {version!r}, but this version reads up to"
                    f" format {FORMAT}; upgrade pytest-gigachad"
                )
            if version == 1 and isinstance(row, dict) and row.get("kind") == "plan":
                # Format 1 knew these suites by their names.
                row["recorded_answers"] = row.get("suite") in ("rescue", "acceptance")
            try:
                yield msgspec.convert(row, Record)
            except msgspec.ValidationError as error:
                raise GigachadError(f"{path}:{number}: not a trace line: {error}") from None


class TraceWriter:
    """Hands each line to the operating system at once, so that a kill loses nothing finished."""

    def __init__(self, path: Path, header: Header, earlier: Trace | None = None) -> None:
        self.path = path
        self.trace = earlier or Trace(header)
        self.lock = RLock()
        """Hold it to read `trace` while another thread may be writing."""
        self._resumed = earlier is not None
        self._fault: str | None = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if earlier:
                _end_on_a_whole_line(path)
            self._file = path.open("ab" if earlier else "wb", buffering=0)
        except OSError as error:
            raise GigachadError(f"cannot write {path}: {error.strerror}") from None
        self.write(header)

    def write(self, record: Record) -> None:
        if self._resumed and self.trace.holds(record):
            return
        line = _encoded(record) + b"\n"
        with self.lock:
            # Nothing may follow a torn line, or the trace could not be read or resumed.
            try:
                while line and not self._fault:
                    line = line[self._file.write(line) :]
            except OSError as error:
                self._fault = f"cannot write {self.path}: {error.strerror}"
            if self._fault:
                raise GigachadError(self._fault)
            self.trace.add(record)

    def close(self) -> None:
        with self.lock:
            self._file.close()


def _encoded(record: Record) -> bytes:
    """msgspec is the quicker, but only the standard encoder escapes what is not ASCII."""
    try:
        if (line := msgspec.json.encode(record)).isascii():
            return line
    except UnicodeEncodeError:  # A lone surrogate.
        pass
    return json.dumps(msgspec.to_builtins(record), separators=(",", ":")).encode()


def _end_on_a_whole_line(path: Path) -> None:
    """Keep exactly what the reader keeps: a last line that lacks only its line break stays."""
    with path.open("r+b") as file:
        tail = file.read().rpartition(b"\n")[2]
        try:
            json.loads(tail)
        except (ValueError, RecursionError):
            file.truncate(file.tell() - len(tail))
        else:
            file.write(b"\n")
