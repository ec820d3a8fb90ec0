"""Calling a check or a scorer: a plain function, which may say what it thinks with `assert`."""

import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError, Refusal, SetupError
from gigachad.core.task import Task
from gigachad.core.usercode import code_digest

_ARGUMENTS = ("output", "task", "organ")


def declare[Function: Callable[..., Any]](**attributes: object) -> Callable[[Function], Function]:
    """Set `version`, `needs` or `verbatim` on a function, in a way that type checkers accept."""

    def apply(function: Function) -> Function:
        vars(function).update(attributes)
        return function

    return apply


def require_asserts(what: str) -> None:
    if sys.flags.optimize:
        raise SetupError(
            f"{what} cannot run under -O or PYTHONOPTIMIZE, which would remove its asserts and"
            " pass every answer; turn that off"
        )


def _pytest_outcomes() -> tuple[type[BaseException], ...]:
    """`pytest.fail`, `raises` and `skip` raise these, which are no Exception."""
    pytest = sys.modules.get("pytest")
    return (pytest.fail.Exception, pytest.skip.Exception) if pytest else ()


def _is_own_failure(error: BaseException) -> bool:
    """pytest-timeout calls `pytest.fail` too, and that is no word on the answer."""
    modules = (
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    )
    return type(error) is _pytest_outcomes()[0] and "pytest_timeout" not in modules


def _is_absent_column(error: BaseException) -> bool:
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    return frame.f_code is Task.__getitem__.__code__


class Judging:
    """`role` is what messages call it. `options` are passed by name."""

    def __init__(
        self, role: str, reference: str, function: Any, options: Mapping[str, Any] | None = None
    ) -> None:
        self.title = f"{role} {reference}"
        self._role, self._reference, self._declared = role, reference, function
        self._options = dict(options or {})
        self._arity = self._count_arguments()
        self._function: Callable[..., Any] = partial(function, **self._options)
        if not str(getattr(function, "__module__", "")).startswith("gigachad."):
            require_asserts(self.title)

    def declares(self, name: str) -> Any:
        return getattr(self._declared, name, None)

    @property
    def fingerprint(self) -> str:
        """A declared `version` stands for the behaviour. Without one, the module's code does."""
        version = self.declares("version")
        if version is None:
            version = code_digest(self._reference, self._declared)
        elif callable(version):  # Such as one that names the weights of a model in the options.
            version = version(**self._options)
        return digest([str(version), repr(sorted(self._options.items()))])

    def __call__(self, *arguments: object) -> object:
        """What it returned, with True for None. An answer that it turned down raises `Refusal`."""
        try:
            result = self._function(*arguments[: self._arity])
        except (GigachadError, Refusal):
            raise
        except AssertionError as error:
            line = traceback.extract_tb(error.__traceback__)[-1].line
            raise Refusal(str(error) or f"failed: {line}", "rejected") from None
        except (ValueError, LookupError, RecursionError) as error:
            if _is_absent_column(error):  # No answer could pass, and the model is not to blame.
                lack = "the task has no such column, or it holds a key, which no check may see"
                raise GigachadError(f"{self._describe(error)}: {lack}") from None
            # These are what reading a bad answer raises, as in `json.loads(output)["total"]`.
            raise Refusal(self._describe(error), f"{self._role}_raised") from None
        except (Exception, SystemExit) as error:
            raise GigachadError(self._describe(error)) from None
        except _pytest_outcomes() as error:
            if _is_own_failure(error):
                raise Refusal(str(error) or "failed", "rejected") from None
            raise GigachadError(self._describe(error)) from None
        if result is None:
            return True
        # NumPy's booleans are not bool, but go by that name.
        return bool(result) if type(result).__name__ == "bool" else result

    def _describe(self, error: BaseException) -> str:
        frame = traceback.extract_tb(error.__traceback__)[:2][-1]
        cause = f"{type(error).__name__}: {error}"[:200]
        return f"{self.title} raised {cause} (line {frame.lineno})"

    def _count_arguments(self) -> int:
        try:
            signature = inspect.signature(self._declared)
        except (TypeError, ValueError):
            raise SetupError(f"{self.title} is not a function") from None
        parameters = [p for p in signature.parameters.values() if p.name not in self._options]
        # An optional parameter such as `limit=3` is the function's own business.
        count = sum(
            parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
            and (parameter.default is parameter.empty or parameter.name in _ARGUMENTS)
            for parameter in parameters
        )
        if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
            count = len(_ARGUMENTS)
        if not 1 <= count <= len(_ARGUMENTS):
            forms = "(output), (output, task) or (output, task, organ)"
            raise SetupError(f"{self.title} must take {forms}")
        try:
            signature.bind(*_ARGUMENTS[:count], **self._options)
        except TypeError as error:
            raise SetupError(f"{self.title}: {error}") from None
        return count
