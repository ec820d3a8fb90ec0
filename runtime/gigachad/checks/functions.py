"""A project's own verifier: a plain function."""

import ast
import inspect
import textwrap
import traceback
from collections.abc import Callable
from typing import Any

from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.core.verdict import PASS, Verdict

_FORMS = "(output), (output, task) or (output, task, organ)"


class PlainVerifier:
    def __init__(self, reference: str, function: Callable[..., Any]) -> None:
        self._reference = reference
        self._function = function
        self._arity = self._count_arguments()
        nodes = _syntax(function)
        self.reads_key = any(isinstance(n, ast.Attribute) and n.attr == "expected" for n in nodes)
        # In a function that returns answers, None is a missed branch, and must not be a pass.
        self._only_asserts = bool(nodes) and not _returns_a_value(nodes[0])

    def __call__(self, output: str, task: Task, organ: Organ) -> Verdict:
        try:
            result = self._function(*(output, task, organ)[: self._arity])
        except GigachadError:
            raise
        except Refusal as refusal:
            return Verdict(False, refusal.code, str(refusal))
        except AssertionError as error:
            line = traceback.extract_tb(error.__traceback__)[-1].line
            return Verdict(False, "rejected", str(error) or f"failed: {line}")
        except (ValueError, LookupError, RecursionError) as error:
            # These are what reading a bad answer raises, as in `json.loads(output)["total"]`.
            return Verdict(False, "verifier_raised", self._describe(error))
        except (Exception, SystemExit) as error:
            hint = "; task.expected is None while repairs are chosen" if self.reads_key else ""
            raise GigachadError(f"{self._describe(error)}{hint}") from None
        return self._as_verdict(result)

    def _as_verdict(self, result: object) -> Verdict:
        if isinstance(result, Verdict):
            return result
        if result is None:
            result = self._only_asserts
        # NumPy's booleans are not bool, but go by that name.
        if type(result).__name__ != "bool":
            raise GigachadError(
                f"verifier {self._reference} returned {type(result).__name__}: "
                "return a bool or a Verdict, or use assert"
            )
        return PASS if result else Verdict(False, "rejected", f"{self._reference} rejected it")

    def _describe(self, error: BaseException) -> str:
        frame = traceback.extract_tb(error.__traceback__)[:2][-1]
        cause = f"{type(error).__name__}: {error}"[:200]
        return f"verifier {self._reference} raised {cause} (line {frame.lineno})"

    def _count_arguments(self) -> int:
        try:
            parameters = inspect.signature(self._function).parameters.values()
        except (TypeError, ValueError):
            raise GigachadError(f"verifier {self._reference} is not a function") from None
        # An optional parameter such as `limit=3` is the function's own business.
        count = sum(
            parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
            and (parameter.default is parameter.empty or parameter.name in ("task", "organ"))
            for parameter in parameters
        )
        if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
            return 3
        if not 1 <= count <= 3:
            raise GigachadError(f"verifier {self._reference} must take {_FORMS}")
        return count


def _returns_a_value(node: ast.AST) -> bool:
    """A helper that is defined inside the function does not count."""
    if isinstance(node, ast.Return):
        return node.value is not None
    children = ast.iter_child_nodes(node)
    return any(_returns_a_value(one) for one in children if not isinstance(one, ast.FunctionDef))


def _syntax(function: Callable[..., Any]) -> list[ast.AST]:
    """The nodes of a `def`, or none where its source cannot be had."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return []
    return list(ast.walk(tree)) if isinstance(tree, ast.FunctionDef) else []
