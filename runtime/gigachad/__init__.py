"""Regression tests for pipelines of small local language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gigachad import strategies as strategies
    from gigachad.checks import verify as verify
    from gigachad.core.errors import GigachadError as GigachadError
    from gigachad.core.errors import Refusal as Refusal
    from gigachad.core.task import Task as Task
    from gigachad.core.verdict import Verdict as Verdict
    from gigachad.parsing.code import extract_code as extract_code
    from gigachad.parsing.repair import repair_json as repair_json
    from gigachad.parsing.strict import parse_json as parse_json
    from gigachad.pipeline.one_request import run as run
    from gigachad.results.outcome import Outcome as Outcome

__version__ = "0.1.0"

# Names load on first use, so that `gigachad --help` starts at once.
_HOMES = {
    "GigachadError": "errors",
    "Outcome": "outcome",
    "Refusal": "errors",
    "Task": "task",
    "Verdict": "verdict",
    "extract_code": "parsing.code",
    "parse_json": "parsing.strict",
    "repair_json": "parsing.repair",
    "run": "single",
    "verify": "verifiers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module("gigachad.probes.fuzz.strategies")
    if name not in _HOMES:
        raise AttributeError(f"module 'gigachad' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"gigachad.{_HOMES[name]}"), name)
    return value
