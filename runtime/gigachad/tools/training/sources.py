"""Finding and reading what to train on: traces, labelled files, or the unscored suites."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError
from gigachad.core.organ import Organ
from gigachad.core.settings import Config, Suite
from gigachad.core.task import Task
from gigachad.core.trace import Trace, read_trace
from gigachad.pipeline.models import Models, Overrides
from gigachad.pipeline.planning import plan_suite
from gigachad.pipeline.runner import Runner
from gigachad.pipeline.suites import load_suite
from gigachad.results.suite import is_error
from gigachad.tools.history.cases import find_traces, is_trace
from gigachad.tools.training.lessons import Lessons

_FILES = "_files"
"""The suite that a labelled file is read as. No project can use this name."""


def gather(
    config: Config,
    overrides: Overrides,
    pupil: Organ,
    places: Sequence[Path],
    like: Suite,
    work: Path,
) -> Lessons:
    """A file is read as the suite `like` reads its own, or failing that by the usual columns."""
    route = like.route if pupil.helper else pupil.name
    as_file = Suite(route=route, scorers=like.scorers, columns=like.columns, scored=False)
    config = replace(config, suites=config.suites | {_FILES: as_file})
    lessons = Lessons(config, pupil)
    traces = [place for place in places if place.is_dir() or is_trace(place)]
    for path in find_traces(*traces):
        lessons.add_trace(path, read_trace(path))
    files = [place for place in places if place not in traces]
    for source, suite, tasks in _labelled(config, files) if places else _unscored(config, lessons):
        if pupil.helper:
            lessons.add_trace(source, _answered(Models(config, overrides), suite, tasks, work))
        else:
            lessons.add_tasks(source, suite, tasks)
    return lessons


def _labelled(config: Config, files: list[Path]) -> Iterator[tuple[Path, str, list[Task]]]:
    for path in files:
        try:
            yield path, _FILES, load_suite(config, _FILES, path)
        except GigachadError:
            if not config.suites[_FILES].columns:
                raise
            plain = replace(config.suites[_FILES], columns={})
            yield path, _FILES, load_suite(replace(config, suites={_FILES: plain}), _FILES, path)


def _unscored(config: Config, lessons: Lessons) -> Iterator[tuple[Path, str, list[Task]]]:
    for name, suite in config.suites.items():
        if suite.tasks and not suite.scored:
            tasks = [task for task in load_suite(config, name) if lessons.serves(task.route)]
            if keyed := [task for task in tasks if task.expected is not None]:
                yield config.root / suite.tasks, name, keyed


def _answered(models: Models, suite: str, tasks: list[Task], work: Path) -> Trace:
    """The wound learns from real failures, so the organs are asked first."""
    plan = plan_suite(models, suite, tasks, {task.id: 1 for task in tasks}, policy="organ_only")
    path = work / f"answers-{digest([task.content for task in tasks])}.jsonl"
    with closing(runner := Runner(models, [plan], path, resume=True, reuse=True)):
        for result in runner.results():
            if is_error(result):
                raise GigachadError(f"{result.task} could not be run: {result.reason}")
    return runner.writer.trace
