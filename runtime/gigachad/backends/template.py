"""A model's own chat template, rendered as transformers renders it."""

import json
import re
import secrets
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from gigachad.backends import checkpoint
from gigachad.backends.conversation import Conversation, forms, marked
from gigachad.core.errors import BackendError

TODAY = datetime(2024, 7, 26)
"""So that a prompt is the same every day. Llama 3's templates fall back on this date too."""
_RESERVED = ("messages", "tools", "add_generation_prompt")


class ChatTemplate:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._spellings = checkpoint.special_spellings(folder)
        self._source = checkpoint.chat_template(folder)
        self._tool_source = checkpoint.chat_template(folder, "tool_use") or self._source
        if not self._source:
            raise BackendError(f"{folder}: the model has no chat template")

    def render(self, chat: Conversation, options: dict[str, Any]) -> str:
        """In the first form of which the template loses no tool, call or result."""
        if taken := [name for name in _RESERVED if name in options]:
            raise BackendError(f"`{taken[0]}` cannot be set as a template option")
        causes = []
        for form in forms(chat):
            try:
                if not chat.uses_tools or self._keeps_tools(form, options):
                    return self._render(form, options)
            except Exception as error:
                causes.append(f"failed: {error}")
        cause = causes[-1] if causes else "leaves out the tools, their calls or their results"
        raise BackendError(f"{self._folder}: the chat template {cause}")

    def _keeps_tools(self, chat: Conversation, options: dict[str, Any]) -> bool:
        secret, marks = secrets.token_hex(8), list[str]()

        def mark() -> str:
            marks.append(f"{secret}_{len(marks)}_")
            return marks[-1]

        text = self._render(marked(chat, mark), options)
        return set(re.findall(rf"{secret}_\d+_", text)) == set(marks)

    def _render(self, chat: Conversation, options: dict[str, Any]) -> str:
        # Templates ask `tools is not none`, which an undefined name would pass.
        given = {"messages": chat.turns, "tools": chat.tools or None, "add_generation_prompt": True}
        template = _compile(self._tool_source if chat.tools else self._source)
        return template.render({"documents": None} | self._spellings | options | given)


@lru_cache(maxsize=8)
def _compile(source: str) -> Template:
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.globals |= {"raise_exception": _refuse, "strftime_now": _strftime_now}
    environment.filters["tojson"] = lambda value, **options: json.dumps(
        value, **{"ensure_ascii": False, **options}
    )
    # `generation` blocks mark text for training, and render as their contents.
    source = re.sub(r"({%-?\s*)generation(\s*-?%})", r"\1if true\2", source)
    return environment.from_string(re.sub(r"({%-?\s*)endgeneration", r"\1endif", source))


def _strftime_now(form: str) -> str:
    return TODAY.strftime(form)


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
