"""`accuracy` and `accuracy_norm`: the likeliest of a row's choices is the key."""

from gigachad.core.choices import Choices, likeliest, plain
from gigachad.core.errors import GigachadError
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.scorers.keys import as_text, compared


@declare(version=1, needs="expected", verbatim=True)
def accuracy(output: str, task: Task) -> Score:
    return _judged(output, task, by_length=False)


@declare(version=1, needs="expected", verbatim=True)
def accuracy_norm(output: str, task: Task, organ: Organ | None) -> Score:
    """Each likelihood is divided by its choice's characters. A letter has one."""
    return _judged(output, task, by_length=not (organ and organ.choose == "letter"))


def _judged(output: str, task: Task, *, by_length: bool) -> Score:
    """Without likelihoods, the answer is the one choice that has any."""
    keys = task.expected if isinstance(task.expected, list) else [task.expected]
    if "choices" in task:
        choices = Choices(task["choices"])
        # A suite's keys were turned into texts as its file was read.
        keys = [key if key in choices.texts else choices.named_by(key) for key in keys]
        if found := task.get("likelihoods"):
            if len(found) != len(choices.texts):
                raise GigachadError("`likelihoods` needs one number for each of the `choices`")
            pairs = zip(found, choices.texts, strict=True)
            scaled = [value / len(text) for value, text in pairs] if by_length else found
            output = choices.texts[likeliest(scaled)]
    keys = [plain(as_text(key)) for key in keys]
    return compared(plain(output) in keys, " or ".join(keys), plain(output))
