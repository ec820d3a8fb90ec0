"""The folder that one run writes to."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gigachad.core.errors import GigachadError
from gigachad.core.files import write_text
from gigachad.core.trace import TRACE_NAME, Trace

if TYPE_CHECKING:
    from gigachad.results.conclude import Conclusion

_FILES = _JSON, _MARKDOWN, _PAGE = ("summary.json", "summary.md", "report.html")
_LOCK, _IGNORE = ".gigachad.lock", ".gitignore"


class ResultsFolder:
    """It is this run's alone until `close`, or until the process dies."""

    def __init__(self, path: Path) -> None:
        from filelock import FileLock, Timeout

        self.path, self.trace = path, path / TRACE_NAME
        self._lock = FileLock(path / _LOCK, blocking=False, thread_local=False)
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self._keep_out_of_git()
        except Timeout:
            raise GigachadError(
                f"another run is writing to {path}; wait for it, or give another --gigachad-out"
            ) from None
        except OSError as error:
            self.close()
            raise GigachadError(f"cannot write {path}: {error.strerror}") from None

    def _keep_out_of_git(self) -> None:
        """Results hold every prompt and key. In a folder with other files, only ours are named."""
        file = self.path / _IGNORE
        lines = file.read_text(encoding="utf-8", errors="replace").split() if file.exists() else []
        ours = [f"/{name}" for name in (f"{TRACE_NAME}*", *_FILES, _LOCK)]
        if not file.exists():
            is_new = {entry.name for entry in self.path.iterdir()} <= {_LOCK}
            ours = ["*"] if is_new else [*ours, f"/{_IGNORE}"]
        if "*" not in lines and (absent := [line for line in ours if line not in lines]):
            with file.open("a", encoding="utf-8") as appended:
                appended.write("\n" * bool(lines) + "\n".join(absent) + "\n")

    def remove_stale_files(self) -> None:
        """A run that is killed must not leave an earlier run's summary to be read as its own."""
        for path in (self.path / name for name in _FILES):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise GigachadError(f"cannot write {path}: {error.strerror}") from None

    def write(self, trace: Trace, conclusion: "Conclusion") -> None:
        from gigachad.report import render

        write_text(self.path / _JSON, json.dumps(conclusion.summary) + "\n")
        write_text(self.path / _MARKDOWN, conclusion.markdown)
        write_text(self.path / _PAGE, render(trace, conclusion.summary))

    def close(self) -> None:
        with suppress(OSError):
            self._lock.release()
