"""Finding scores in whatever a user points at: a run, a trace, a summary or baselines."""

from pathlib import Path

from gigachad.core.errors import GigachadError
from gigachad.core.trace import TRACE_NAME, read_trace
from gigachad.results.baseline import parse_scores, read_json
from gigachad.results.scores import Scores, scores_of
from gigachad.results.suite import suites_of


def load_scores(path: Path) -> dict[str, Scores]:
    """By suite."""
    found: dict[str, Scores] = {}
    for file in _files(path):
        for scores in _read(file):
            if found.setdefault(scores.suite, scores) is not scores:
                raise GigachadError(
                    f"{file}: a second result for the suite {scores.suite!r} in one folder;"
                    " name the files one by one"
                )
    if not found:
        raise GigachadError(
            f"{path}: no results here; expected a run's folder, trace or summary.json,"
            " a baseline file, or a profile's folder of them such as baselines/default"
        )
    return found


def _files(path: Path) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        # The trace comes first: a summary is stale where a resumed run was cut short.
        runs = [path / name for name in (TRACE_NAME, "summary.json") if (path / name).exists()]
        return runs[:1] or sorted(path.glob("[!.]*.json"))
    except OSError as error:
        raise GigachadError(f"{path}: {error.strerror}") from None


def _read(path: Path) -> list[Scores]:
    if path.suffix.lower() != ".json":
        return [scores_of(suite) for suite in suites_of(read_trace(path))]
    stored = read_json(path)
    if not (isinstance(stored, dict) and isinstance(stored.get("suites"), dict)):
        return [parse_scores(stored, path)]
    return [
        parse_scores(suite.get("scores") if isinstance(suite, dict) else suite, path)
        for suite in stored["suites"].values()
    ]
