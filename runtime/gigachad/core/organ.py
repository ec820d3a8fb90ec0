"""An organ: a prompt, examples, decoding settings and a verifier."""

import json
import re
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from gigachad.core.errors import GigachadError
from gigachad.core.model import Precision
from gigachad.core.request import Decoding, Message, Request
from gigachad.core.task import Task
from gigachad.core.template import fill, shown, slots_of, squash
from gigachad.core.tools import Tool, as_tool, call_schema

ScorerTable = dict[str, Any]
"""A scorer's `name`, with its options."""


class Example(Struct, frozen=True):
    input: str
    output: Any
    """Text, or a table or array that is shown as JSON."""
    entry_point: str | None = None
    columns: dict[str, Any] | UnsetType = UNSET
    """For the template's other slots. Unset, it is no part of the prompt's fingerprint."""

    @property
    def text(self) -> str:
        if isinstance(self.output, str):
            return self.output
        return json.dumps(self.output, ensure_ascii=False, default=str)


class Organ(Struct, frozen=True, kw_only=True):
    """An `[organs.NAME]` table. Each organ but the helpers is also a route."""

    name: str = ""
    root: Path = Path()
    """The folder that the organ's paths and modules are relative to."""
    origin: str | None = None
    """The installed route that it is, or inherits from."""
    helper: bool = False
    """It serves other organs' repairs, and takes no request of its own."""
    fallback_only: bool = False
    """Only the fallback model answers it. It also takes the requests that match no route."""

    prompt: str
    template: str = "{input}"
    """The user's turn, in which each `{column}` is filled in."""
    examples: tuple[Example, ...] = ()
    tools: tuple[Tool, ...] | None = None
    """What the model may call, in rows that bring no tools of their own."""
    answer: Literal["json", "code", "text"] = "text"
    """What the answer is written in. A schema implies `json`."""
    choose: Literal["text", "letter"] | None = None
    """It writes nothing: its answer is the row's choice whose text, or letter, is likeliest."""

    verifier: str | None = None
    """`MODULE:FUNCTION`."""
    schema: Any = None
    """A JSON Schema table, once loaded. Declared as a table, a file or `MODULE:PydanticModel`."""
    model_class: str | None = None
    """The Pydantic model that `schema` was declared as, if it was."""
    check_schema: bool = True
    """False where the verifier checks the shape itself, and the schema only guides decoding."""
    reject_filler: bool = False
    """Also fail a JSON answer with placeholders, loops or facts copied from an example."""
    leaks: str | None = None
    """`MODULE:FUNCTION`, from (output, task, organ, model's name) to what the answer gives away."""
    scorers: tuple[str | ScorerTable, ...] = ()
    """For suites that name none."""
    diagnoses: dict[str, str] = {}
    """By a verdict's code, what the wound is told. A route's add to the wound's own."""
    repair_schema: Any = None
    """A tighter schema for the wound to decode under. By default, `schema` with bounds added."""
    keep_fields: bool = True
    """Of the wound: it keeps the fields that passed the check, and writes only the others."""
    match: str | None = None
    """A regular expression that sends matching text to this route."""

    constrain: bool = False
    max_tokens: Annotated[int, Meta(ge=1)] = 256
    temperature: Annotated[float, Meta(ge=0)] = 0.0
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1.0
    top_k: Annotated[int, Meta(ge=0)] = 0
    repetition_penalty: Annotated[float, Meta(gt=0)] = 1.0
    stop: tuple[Annotated[str, Meta(min_length=1)], ...] = ()

    enable_thinking: bool | None = None
    """For chat templates that have this switch. Unset, the template's own default holds."""
    template_options: dict[str, Any] = {}
    """Any other variables for the chat template."""

    model: str | None = None
    precision: Precision | None = None
    adapter: str | None = None

    @property
    def has_check(self) -> bool:
        return self.verifier is not None or self.schema is not None

    @property
    def decoding(self) -> Decoding:
        return Decoding(**{name: getattr(self, name) for name in Decoding.__struct_fields__})

    @property
    def chat_options(self) -> dict[str, Any]:
        switch = {} if self.enable_thinking is None else {"enable_thinking": self.enable_thinking}
        return self.template_options | switch

    @property
    def places_choices(self) -> bool:
        return not {"choices", "options", "a"}.isdisjoint(map(squash, slots_of(self.template)))

    def user_turn(self, task: Task | Example) -> str:
        columns, text = _columns(task), task.input
        if self.choose == "letter" and len(columns["choices"]) > len(ascii_uppercase):
            raise GigachadError(f"{len(columns['choices'])} choices are too many to letter")
        if self.choose == "letter" and not self.places_choices:
            text = f"{text.rstrip()}\n{shown('choices', columns['choices'])}"
        return fill(self.template, columns | {"input": text, "entry_point": task.entry_point})

    def messages(self, last_turn: str, task: Task | None = None) -> list[Message]:
        """`last_turn` is the user's, and takes the place of the input among the task's turns."""
        earlier, later = (task.turns, task.later_turns) if task else ([], [])
        prompts = [self.prompt]
        if earlier and earlier[0]["role"] == "system":  # Many chat templates allow only one.
            prompts, earlier = [self.prompt, earlier[0]["content"]], earlier[1:]
        prompt = "\n\n".join(filter(None, prompts))
        turns = [{"role": "system", "content": prompt}] if prompt else []
        for example in self.examples:
            turns.append({"role": "user", "content": self.user_turn(example)})
            turns.append({"role": "assistant", "content": example.text})
        return [*turns, *earlier, {"role": "user", "content": last_turn}, *later]

    def tools_for(self, task: Task) -> list[Tool]:
        return task.tools or list(map(as_tool, self.tools or ()))

    def request(self, task: Task, seed: int = 0) -> Request:
        if self.choose:
            return self._weighing(task, seed)
        tools, schema = self.tools_for(task), self.schema if self.constrain else None
        return Request(
            organ=self.name,
            task=task.input,
            messages=self.messages(self.user_turn(task), task),
            schema=call_schema(tools) if self.constrain and tools and not schema else schema,
            tools=tools,
            seed=seed,
            decoding=self.decoding,
            template_options=self.chat_options,
        )

    def _weighing(self, task: Task, seed: int) -> Request:
        """Plain text: the prompt, each example and the question, with blank lines between."""
        if "choices" not in task:
            raise GigachadError(f"the route {self.name} needs `choices` to choose among")
        turns = [{"role": "system", "content": f"{self.prompt.rstrip()}\n\n"}] * bool(self.prompt)
        for example in self.examples:
            turn, answer = self.user_turn(example), example.text
            if self.choose == "letter":
                answer = ascii_uppercase[_columns(example)["choices"].index(answer)]
            turns.append({"role": "user", "content": turn})
            turns.append({"role": "assistant", "content": f"{_spaced(turn, answer)}\n\n"})
        turn, before_slots = self.user_turn(task), re.split(r"[\\{]", self.template)[0]
        offered = ascii_uppercase if self.choose == "letter" else task["choices"]
        return Request(
            organ=self.name,
            task=task.input,
            messages=[*turns, {"role": "user", "content": turn}],
            choices=tuple(_spaced(turn, one) for one in offered[: len(task["choices"])]),
            shared=sum(len(one["content"]) for one in turns) + len(before_slots),
            seed=seed,
        )


def _columns(task: Task | Example) -> dict[str, Any]:
    return (task.columns or {}) if isinstance(task, Example) else {"id": task.id} | task.extra


def _spaced(turn: str, answer: str) -> str:
    return answer if turn[-1:].isspace() else f" {answer}"
