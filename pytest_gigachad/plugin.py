"""The entry point. In a project with no `gigachad.toml` it adds options and leaves no trace."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from pytest_gigachad import hookspecs

_NO_PROJECT = (
    "there is no gigachad.toml here; an empty one will do, or `gigachad init` writes a project"
)
# Everything defaults to None or False, so that `typed_options` can tell what was typed.
_OPTIONS: dict[str, dict[str, object]] = {
    "runs": {"type": int, "metavar": "N", "help": "the least runs of each task (default: 1)"},
    "seed": {"type": int, "metavar": "N", "help": "the base seed for sampling (default: 0)"},
    "policy": {"choices": ["pick", "escalate", "organ_only"], "help": "how chains are chosen"},
    "profile": {"metavar": "NAME", "help": "the models and baseline to use"},
    "model": {
        "action": "append",
        "metavar": "SPEC",
        "help": "try another model against the profile's baseline",
    },
    "fallback": {"metavar": "SPEC|none", "help": "try another fallback model, or none"},
    "adapter": {"action": "append", "metavar": "ORGAN=DIR", "help": "try a LoRA adapter"},
    "precision": {"choices": ["int8", "int4", "fp32"], "help": "try another quantisation"},
    "tasks": {"action": "append", "metavar": "SUITE=FILE", "help": "other tasks for a suite"},
    "where": {"action": "append", "metavar": "COLUMN=VALUE", "help": "only these tasks"},
    "baselines": {"metavar": "DIR", "help": "where baselines are (default: baselines/)"},
    "update": {"action": "store_true", "help": "record this result as the baseline"},
    "out": {"metavar": "DIR", "help": "where results go (default: a new one in reports/runs/)"},
    "fresh": {"action": "store_true", "help": "use no answer or score from an earlier run"},
    "resume": {"action": "store_true", "help": "continue an unfinished run in --gigachad-out"},
}


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gigachad", "pipelines of small language models")
    for name, settings in _OPTIONS.items():
        group.addoption(f"--gigachad-{name}", **settings)


def typed_options(config: pytest.Config) -> dict[str, Any]:
    values = {name: config.getoption(f"gigachad_{name}") for name in _OPTIONS}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def pytest_configure(config: pytest.Config) -> None:
    _leave_no_empty_storage(config)
    if config.getoption("help", False):  # The other arguments have not been parsed.
        return
    if root := _find_project(config):
        from gigachad.core.bulk import in_bulk

        with in_bulk():
            from pytest_gigachad.activation import activate

            activate(config, root, typed_options(config))
    elif typed_options(config):
        raise pytest.UsageError(_NO_PROJECT)
    else:
        config.pluginmanager.register(_Asleep(), "gigachad-asleep")


class _Asleep:
    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if item.get_closest_marker("gigachad"):
            raise pytest.UsageError(f"{item.nodeid} is marked gigachad, but {_NO_PROJECT}")


def _leave_no_empty_storage(config: pytest.Config) -> None:
    """pytest-benchmark, which we bring along, is about to make its folder, as on every run."""
    storage = Path(".benchmarks").absolute()

    def remove_if_empty() -> None:
        with suppress(OSError):
            storage.rmdir()

    is_default = config.getoption("benchmark_storage", None) == "file://./.benchmarks"
    if is_default and not os.path.lexists(storage):
        config.add_cleanup(remove_if_empty)


def _find_project(config: pytest.Config) -> Path | None:
    """Look from the tests named, then from the working folder, but never above pytest's root."""
    here = config.invocation_params.dir
    named = [here / argument.partition("::")[0] for argument in config.args]
    for start in (*named, here):
        for folder in (start, *start.parents):
            if os.path.isfile(folder / "gigachad.toml"):  # noqa: PTH113 - never raises
                return folder
            if config.inipath and folder == config.rootpath:
                break
    return None
