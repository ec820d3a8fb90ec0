"""`regex`: the pattern matches somewhere in the answer."""

from gigachad.core.errors import GigachadError, SetupError
from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.scorers.keys import alternatives, texts

SECONDS = 5.0


@declare(version=1, needs=lambda pattern=None: "expected" if pattern is None else None)
def regex(output: str, task: Task, *, pattern: str | None = None) -> Score:
    import regex as engine  # Unlike `re`, it can give up on a pattern that backtracks for ever.

    if pattern is not None and not (pattern and isinstance(pattern, str)):
        raise SetupError(f"the scorer option `pattern` must be text, not {brief(pattern)}")
    key = pattern or task.expected
    for written, text in zip(alternatives(key), texts(key), strict=True):
        source = written if isinstance(written, str) else text
        try:
            if engine.search(source, output, timeout=SECONDS):
                return Score(True)
        except (engine.error, RecursionError) as error:
            kind = SetupError if pattern else GigachadError
            raise kind(f"{brief(source)} is not a regular expression: {error}") from None
        except (TimeoutError, MemoryError):
            raise GigachadError(
                f"the pattern {brief(source)} gave no result in {SECONDS:g} s; make it backtrack"
                " less, with an anchor or a possessive quantifier such as `.*+`"
            ) from None
    return Score(False, reason=f"the answer does not match {brief(key)}")
