"""Options and keys that would change nothing in a run of ordinary tests, and so are refused."""

from collections.abc import Iterator

import pytest

from gigachad.backends.registry import declares
from gigachad.core.errors import GigachadError
from gigachad.core.settings import Suite
from gigachad.pipeline.calls import model_of
from pytest_gigachad.options import Options
from pytest_gigachad.source import Case

_OF_PIPELINES = ("limit", "sample", "seed", "columns", "policy", "temperature", "recorded_answers")


def idle_settings(
    config: pytest.Config, options: Options, suites: list[str], cases: list[Case]
) -> Iterator[GigachadError]:
    """`suites` are the selected ones of ordinary tests, and `cases` those of declared suites."""
    given, project = config.option, options.project
    tables = {name: project.suites.get(name, Suite()) for name in suites}
    for name, table in tables.items():
        for key in (key for key in _OF_PIPELINES if getattr(table, key) != getattr(Suite(), key)):
            yield GigachadError(
                f"gigachad.toml: suites.{name}.{key} would change nothing: ordinary tests choose"
                " their own tasks and make their own calls"
            )
        if name in options.task_files:
            yield _idle("tasks", f"the tasks of {name} are its tests")
    asked = {table.route for table in tables.values()} | {case.task.route for case in cases}
    for organ in (pair.partition("=")[0] for pair in given.gigachad_adapter or ()):
        if organ not in asked and not (cases and project.organs[organ].helper):
            step = f'for its model to answer `llm`, set route = "{organ}" in [suites.{suites[0]}]'
            yield _idle("adapter", f"no selected suite asks the organ {organ}; {step}")
    if cases:
        return
    if options.policy not in (None, "organ_only"):
        yield _idle("policy", "the calls of ordinary tests are never repaired")
    if given.gigachad_fallback not in (None, "none"):
        yield _idle("fallback", "the calls of ordinary tests never fall back")
    specs = (model_of(options.models, suite).spec for suite in suites)
    if given.gigachad_precision and not any(declares(spec, "takes_precision") for spec in specs):
        yield _idle("precision", "the model that answers `llm` runs as it is")


def _idle(option: str, cause: str) -> GigachadError:
    return GigachadError(f"--gigachad-{option} would change nothing: {cause}")
