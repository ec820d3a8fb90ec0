"""A folder for results, which one run has to itself and git does not see."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gigachad.core.errors import GigachadError

_LOCK, _IGNORE = ".gigachad.lock", ".gitignore"


class ClaimedFolder:
    """It is this run's alone until `close`, or until the process dies.

    `names` are patterns for what the run will write, and `option` is what chooses the folder.
    """

    def __init__(self, path: Path, names: Iterable[str], option: str) -> None:
        from filelock import FileLock, Timeout

        self.path = path
        self._lock = FileLock(path / _LOCK, blocking=False, thread_local=False)
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self._keep_out_of_git(names)
        except Timeout:
            raise GigachadError(
                f"another run is writing to {path}; wait for it, or give another {option}"
            ) from None
        except OSError as error:
            self.close()
            raise GigachadError(f"cannot write {path}: {error.strerror}") from None

    def _keep_out_of_git(self, names: Iterable[str]) -> None:
        """Results hold every prompt and key. In a folder with other files, only ours are named."""
        file = self.path / _IGNORE
        lines = file.read_text(encoding="utf-8", errors="replace").split() if file.exists() else []
        ours = [f"/{name}" for name in (*names, _LOCK)]
        if not file.exists():
            is_new = {entry.name for entry in self.path.iterdir()} <= {_LOCK}
            ours = ["*"] if is_new else [*ours, f"/{_IGNORE}"]
        if "*" not in lines and (absent := [line for line in ours if line not in lines]):
            with file.open("a", encoding="utf-8") as appended:
                appended.write("\n" * bool(lines) + "\n".join(absent) + "\n")

    def remove(self, names: Iterable[str]) -> None:
        """A run that is killed must not leave an earlier run's summary to be read as its own."""
        for path in (self.path / name for name in names):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise GigachadError(f"cannot write {path}: {error.strerror}") from None

    def close(self) -> None:
        with suppress(OSError):
            self._lock.release()
