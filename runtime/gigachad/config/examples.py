"""An organ's examples, where they come from a task file or have choices."""

from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from gigachad.core.choices import Choices
from gigachad.core.errors import GigachadError
from gigachad.core.organ import Example, Organ
from gigachad.core.template import slots_of


def examples_in(path: Path, organ: Organ) -> tuple[Example, ...]:
    """Each task, answered by its key."""
    from gigachad.tasks.expected import fields_of
    from gigachad.tasks.layout import Wanted
    from gigachad.tasks.rows import rows_in
    from gigachad.tasks.sources import task_columns
    from gigachad.tasks.tasks import Reading

    slots = slots_of(organ.template)
    wanted = Wanted(slots=slots, fields=fields_of(organ), needs_input="input" in slots)
    reading = Reading(rows_in(path, task_columns(slots)), wanted, lambda *_: (organ.name, organ))
    examples = []
    for number, task in enumerate(reading.tasks, 1):
        if task.expected is None or task.turns or task.later_turns:
            raise GigachadError(f"{path}: task {number} must be one input with its answer key")
        several = isinstance(task.expected, list) and task.expected and organ.answer != "json"
        columns = {name: task.get(name, "") for name in task.sent_columns}
        output = task.expected[0] if several else task.expected
        examples.append(Example(task.input, output, task.entry_point, columns or UNSET))
    return tuple(examples)


def with_chosen_text(example: Example, organ: Organ) -> Example:
    """Its `output` is a key like a row's. Where its choices are not shown, the text will do."""
    columns = example.columns or {}
    if "choices" not in columns:
        if organ.choose == "letter":
            raise GigachadError("it needs its `choices`, to show them with their letters")
        return example
    choices = Choices(columns["choices"])
    chosen = choices.named_by(example.output)
    return replace(example, output=chosen, columns=columns | {"choices": choices.texts})
