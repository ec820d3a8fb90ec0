"""Loading a scorer as it is declared, and the steps that all scorers share."""

import unicodedata
from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError, Refusal, SetupError
from gigachad.core.extensions import load_extension
from gigachad.core.functions import Judging
from gigachad.core.organ import Organ, ScorerTable
from gigachad.core.score import Score
from gigachad.core.task import Task, as_task
from gigachad.core.usercode import load_object
from gigachad.core.verdict import Verdict
from gigachad.parsing.answer import answer_in
from gigachad.scorers.keys import is_number

VERSION = 2
"""Of the steps that all scorers share."""
_PASS_MARK = 0.5
Declared = str | ScorerTable | Callable[..., Any]


class Scorer:
    """A name, `MODULE:FUNCTION`, a function, or a table of `name` and the function's options."""

    def __init__(self, declared: Declared, root: Path = Path()) -> None:
        options: dict[str, Any]
        options = dict(declared) if isinstance(declared, Mapping) else {"name": declared}
        reference = function = options.pop("name", None)
        if callable(function):
            reference = getattr(function, "__name__", type(function).__name__)
        elif not isinstance(reference, str):
            raise SetupError("a scorer is a name, MODULE:FUNCTION, or a table with a `name`")
        elif ":" in reference:
            function = load_object(reference, root)
        else:
            function = load_extension("scorer", reference)
        self.name: str = options.pop("as", reference)
        self._threshold: float | None = options.pop("threshold", None)
        if self._threshold is not None and not (
            is_number(self._threshold) and 0 < self._threshold <= 1
        ):
            raise SetupError(f"scorer {self.name}: `threshold` must be above 0 and at most 1")
        # Options that name a place on this machine, for which the function's version stands.
        local = getattr(function, "local", ())
        if "root" in local:
            options["root"] = root
        self._options, self._local = options, local
        self._function = Judging("scorer", str(reference), function, options)
        needs = self._function.declares("needs")
        self.needs: str | None = needs(**options) if callable(needs) else needs
        """The column without which it has nothing to score against."""
        self.is_versioned = self._function.declares("version") is not None

    @property
    def fingerprint(self) -> str:
        if not self._local:
            return digest([VERSION, self._function.fingerprint, self._threshold])
        shared = {name: one for name, one in self._options.items() if name not in self._local}
        version = self._function.declares("version")(**self._options)
        return digest([VERSION, version, shared, self._threshold])

    def applies(self, task: Task) -> bool:
        return self.needs is None or self.needs in task

    def __call__(
        self, output: str, task: Task, organ: Organ | None = None, finish_reason: str = "stop"
    ) -> Score:
        try:
            answer = answer_in(output, finish_reason)
            if not self._function.declares("verbatim"):
                answer = _composed(answer).strip()
                task = replace(task, expected=_composed(task.expected), facts=_composed(task.facts))
            found = self._as_score(self._function(answer, task, organ))
        except Refusal as refusal:
            return Score(False, reason=str(refusal), code=refusal.code)
        ok = found.ok if self._threshold is None else found.value >= self._threshold
        if ok:
            return replace(
                found, ok=True, code="ok", reason=(found.ok and found.reason) or "passed"
            )
        reason = found.reason or f"{self.name} gave it {found.value:.2g}"
        return replace(found, ok=False, code=found.code or "wrong_value", reason=reason)

    def _as_score(self, result: object) -> Score:
        if isinstance(result, Real):
            result = Score(float(result) >= _PASS_MARK, float(result))
        elif isinstance(result, Verdict):  # So that a verifier can serve as a scorer.
            result = Score(result.ok, reason=result.reason, code=result.code)
        if not isinstance(result, Score) or not 0 <= result.value <= 1:
            got = result.value if isinstance(result, Score) else type(result).__name__
            raise GigachadError(
                f"{self._function.title} returned {got}:"
                " return a bool, a float from 0 to 1 or a Score, or use assert"
            )
        return result


def _composed(value: Any) -> Any:
    """In one Unicode form, so that two spellings of one accent are equal."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, dict):
        return {_composed(key): _composed(item) for key, item in value.items()}
    return list(map(_composed, value)) if isinstance(value, list | tuple) else value


def score(scorer: Declared, output: str, task: Mapping[str, Any] | Task) -> Score:
    """Score one answer to `task`, a row as a dict. The row needs no `input`."""
    if not isinstance(output, str):
        raise GigachadError(f"the output must be text, not {type(output).__name__}")
    loaded = Scorer(scorer, Path.cwd())
    row = as_task({"input": "", **task} if isinstance(task, Mapping) else task)
    if not loaded.applies(row):
        raise GigachadError(f"the scorer {loaded.name} needs `{loaded.needs}` in the task")
    return loaded(output, row)
