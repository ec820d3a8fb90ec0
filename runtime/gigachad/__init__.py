"""Regression tests for small local language models, and the applications built on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gigachad.core.version import VERSION

if TYPE_CHECKING:
    from gigachad.backends.protocol import Backend as Backend
    from gigachad.backends.protocol import complete as complete
    from gigachad.config import load_config as load_config
    from gigachad.core.errors import BackendError as BackendError
    from gigachad.core.errors import GigachadError as GigachadError
    from gigachad.core.errors import Refusal as Refusal
    from gigachad.core.model import Model as Model
    from gigachad.core.records import Gate as Gate
    from gigachad.core.request import Completion as Completion
    from gigachad.core.request import Request as Request
    from gigachad.core.score import Score as Score
    from gigachad.core.task import Task as Task
    from gigachad.core.verdict import Verdict as Verdict
    from gigachad.parsing.code import extract_code as extract_code
    from gigachad.parsing.repair import repair_json as repair_json
    from gigachad.parsing.strict import parse_json as parse_json
    from gigachad.pipeline.dispatch import dispatch as dispatch
    from gigachad.pipeline.kept_models import unload as unload
    from gigachad.pipeline.one_request import run as run
    from gigachad.pipeline.suites import load_suite as load_suite
    from gigachad.pipeline.verify import verify as verify
    from gigachad.probes.architectures import Architectures as Architectures
    from gigachad.probes.audit import audit_route as audit_route
    from gigachad.probes.determinism import Determinism as Determinism
    from gigachad.probes.fuzz.properties import fuzz_route as fuzz_route
    from gigachad.probes.fuzz.properties import fuzz_shim as fuzz_shim
    from gigachad.results.outcome import Outcome as Outcome
    from gigachad.scorers import score as score

__version__ = VERSION

# Names load on first use, so that `gigachad --help` starts at once.
_HOMES = {
    "Architectures": "probes.architectures",
    "Backend": "backends.protocol",
    "BackendError": "core.errors",
    "Completion": "core.request",
    "Determinism": "probes.determinism",
    "Gate": "core.records",
    "GigachadError": "core.errors",
    "Model": "core.model",
    "Outcome": "results.outcome",
    "Refusal": "core.errors",
    "Request": "core.request",
    "Score": "core.score",
    "Task": "core.task",
    "Verdict": "core.verdict",
    "audit_route": "probes.audit",
    "complete": "backends.protocol",
    "dispatch": "pipeline.dispatch",
    "extract_code": "parsing.code",
    "fuzz_route": "probes.fuzz.properties",
    "fuzz_shim": "probes.fuzz.properties",
    "load_config": "config",
    "load_suite": "pipeline.suites",
    "parse_json": "parsing.strict",
    "repair_json": "parsing.repair",
    "run": "pipeline.one_request",
    "score": "scorers",
    "unload": "pipeline.kept_models",
    "verify": "pipeline.verify",
}
_MODULES = ("ledger", "strategies", "taskfiles", "trace")
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"gigachad.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'gigachad' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"gigachad.{_HOMES[name]}"), name)
    return value
