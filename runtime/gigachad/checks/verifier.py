"""An organ's verifier: a function that is given the task with its key sealed."""

from pathlib import Path
from typing import Any

from msgspec.structs import astuple

from gigachad.core.errors import GigachadError, SetupError
from gigachad.core.functions import Judging
from gigachad.core.organ import Organ
from gigachad.core.task import KEYS, Task
from gigachad.core.usercode import load_object
from gigachad.core.verdict import PASS, Verdict


class _KeyTouched(BaseException):
    """Not an Exception, so that the verifier's own `except` does not swallow it."""


def _sealed(column: str) -> Any:
    def refuse(task: Task) -> None:
        raise _KeyTouched(column)

    return property(refuse)


class _SealedTask(Task, frozen=True):
    @property
    def has_key(self) -> bool:
        return False

    def without_key(self) -> Task:
        return self


for _column in KEYS:
    setattr(_SealedTask, _column, _sealed(_column))


class Verifier:
    def __init__(self, reference: str, declared: object) -> None:
        self._reference, self.declared = reference, declared
        self.function = Judging("verifier", reference, declared)

    def __call__(self, output: str, task: Task, organ: Organ) -> Verdict:
        try:
            result = self.function(output, _SealedTask(*astuple(task.without_key())), organ)
        except _KeyTouched as touched:
            raise SetupError(
                f"{self.function.title} reads task.{touched}, but a check never sees the answer"
                f" key. Make it a scorer: take it out of [organs.{organ.name}], and put"
                f' scorers = ["{self._reference}"] in the suite\'s table'
            ) from None
        if isinstance(result, Verdict):
            return result
        if not isinstance(result, bool):
            raise GigachadError(
                f"{self.function.title} returned {type(result).__name__}: "
                "return a bool or a Verdict, or use assert"
            )
        return PASS if result else Verdict(False, "rejected", f"{self._reference} rejected it")


_loaded: dict[str, Verifier] = {}


def verifier_of(reference: str, root: Path) -> Verifier:
    """Made again only if its module has been imported anew."""
    declared, known = load_object(reference, root), _loaded.get(reference)
    if known is None or known.declared is not declared:
        known = _loaded[reference] = Verifier(reference, declared)
    return known
