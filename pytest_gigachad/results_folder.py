"""The folder that one run writes to."""

import json
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gigachad.core.claimed_folder import ClaimedFolder
from gigachad.core.files import write_text
from gigachad.core.trace import TRACE_NAME, Trace

if TYPE_CHECKING:
    from gigachad.results.conclude import Conclusion

_FILES = _JSON, _MARKDOWN, _PAGE = ("summary.json", "summary.md", "report.html")


class ResultsFolder(ClaimedFolder):
    def __init__(self, path: Path) -> None:
        super().__init__(path, (f"{TRACE_NAME}*", *_FILES), "--gigachad-out")
        self.trace = path / TRACE_NAME

    def remove_stale_files(self) -> None:
        self.remove(_FILES)

    def write(self, trace: Trace, conclusion: "Conclusion") -> None:
        from gigachad.report import render

        write_text(self.path / _JSON, _as_json(conclusion.summary))
        write_text(self.path / _MARKDOWN, conclusion.markdown)
        write_text(self.path / _PAGE, render(trace, conclusion.summary))


def _as_json(summary: dict[str, Any]) -> Iterator[str]:
    """In pieces: the text of all the rows at once would be a large run's peak of memory."""
    yield json.dumps({key: summary[key] for key in summary if key != "rows"})[:-1] + ', "rows": ['
    for place, rows in enumerate(batched(summary["rows"], 1000)):
        yield ", " * bool(place) + json.dumps(rows)[1:-1]
    yield "]}\n"
