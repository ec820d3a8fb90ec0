"""The command line's options, checked against the project."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.folders import new_run_name
from gigachad.core.secrets import redacted
from gigachad.core.settings import Config, Policy
from gigachad.core.terminal import printable
from gigachad.pipeline.models import Models, Overrides

MAX_RUNS = 1000


@contextmanager
def usage_errors() -> Iterator[None]:
    """pytest prints these as one line, with no traceback."""
    try:
        yield
    except GigachadError as error:
        raise pytest.UsageError(printable(str(error))) from None


@dataclass(frozen=True)
class Options:
    project: Config
    models: Models
    runs: int
    seed: int
    policy: Policy | None
    task_files: dict[str, Path]
    baselines: Path
    baselines_given: bool
    update: bool
    out: Path
    resume: bool
    where: dict[str, set[str]]
    """By column, the values of the tasks to run."""
    arguments: str
    """The paths and settings. Other plugins' options may hold secrets, and are left out."""
    any_given: bool

    @classmethod
    def read(cls, config: pytest.Config, project: Config, typed: dict[str, Any]) -> "Options":
        given, here = config.option, config.invocation_params.dir
        runs = 1 if given.gigachad_runs is None else given.gigachad_runs
        if not 1 <= runs <= MAX_RUNS:
            raise GigachadError(f"--gigachad-runs must be from 1 to {MAX_RUNS}")
        if given.gigachad_resume and not given.gigachad_out:
            raise GigachadError("--gigachad-resume needs --gigachad-out=DIR, the run to continue")
        for name in ("out", "baselines"):
            if getattr(given, f"gigachad_{name}") == "":
                raise GigachadError(f"--gigachad-{name} is empty; name a folder, or leave it out")
        model, *more = given.gigachad_model or [None]
        if more:
            raise GigachadError(
                "--gigachad-model was given more than once; to compare models, use"
                " `gigachad sweep SUITE --model A --model B`"
            )
        overrides = Overrides(
            profile=given.gigachad_profile,
            model=model,
            fallback=given.gigachad_fallback,
            precision=given.gigachad_precision,
            adapters=_pairs(given.gigachad_adapter, "adapter", "organ", project.organs),
        )
        files = _pairs(given.gigachad_tasks, "tasks", "suite", project.suites)

        def path(text: str) -> Path:
            return here / os.path.expanduser(text)  # noqa: PTH111 - Path's raises on ~draft.csv

        def folder(text: str | None, default: str) -> Path:
            return path(text) if text else project.root / default

        where: dict[str, set[str]] = {}
        for text in given.gigachad_where or ():
            column, equals, value = text.partition("=")
            if not equals:
                raise GigachadError(f"--gigachad-where takes COLUMN=VALUE, not {text!r}")
            where.setdefault(column, set()).add(value)
        return cls(
            project=project,
            models=Models(project, overrides),
            runs=runs,
            seed=given.gigachad_seed or 0,
            policy=given.gigachad_policy,
            task_files={suite: path(name) for suite, name in files.items()},
            baselines=folder(given.gigachad_baselines, "baselines"),
            baselines_given=bool(given.gigachad_baselines),
            update=given.gigachad_update,
            out=folder(given.gigachad_out, f"reports/runs/{new_run_name()}"),
            resume=given.gigachad_resume,
            where=where,
            arguments=redacted(shlex.join(_own_words(config, typed))),
            any_given=bool(typed),
        )

    def known_failures(self, suite: str) -> tuple[str, ...]:
        return self.models.profile.known_failures.get(suite, ())


def _own_words(config: pytest.Config, typed: dict[str, Any]) -> Iterator[str]:
    paths = config.getoption("file_or_dir") or ()
    yield from dict.fromkeys(str(path).partition("::")[0] for path in paths)
    for name, given in typed.items():
        for value in given if isinstance(given, list) else [given]:
            if not isinstance(value, bool) and name not in ("runs", "where"):
                yield f"--gigachad-{name}={value}"


def _pairs(typed: list[str] | None, option: str, what: str, known: Iterable[str]) -> dict[str, str]:
    pairs = {}
    for text in typed or ():
        name, _, path = text.partition("=")
        if not path:
            raise GigachadError(f"--gigachad-{option} takes {what.upper()}=PATH, not {text!r}")
        if name not in known:
            raise GigachadError(f"--gigachad-{option}: {unknown(what, name, known)}")
        pairs[name] = path
    return pairs
