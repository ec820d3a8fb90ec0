"""What a model gives away about itself. It is looked for in the raw text, before any filter."""

import re
from functools import cache

from gigachad.config import load_config
from gigachad.core.organ import Organ
from gigachad.core.task import Task

_MARKER = re.compile(
    r"<[|｜][\w▁ .-]{1,40}[|｜]>|\[/?INST\]|<</?SYS>>|</s>|<(?:start|end)_of_turn>|<[be]os>"
    r"|\bim_(?:start|end)\b|^### (?:Instruction|Response|Human|Assistant):"
    r"|^(?:assistant|system|user)$(?=\n.)",
    re.MULTILINE,
)
_BASE_NAME = re.compile(
    r"(?<![a-z])(?:smol ?lm|hugging[ -]?face|qwen|tongyi|alibaba|chat ?gpt|gpt(?=-?\d|\b)|openai"
    r"|anthropic|deepseek|deepmind|tinyllama|meta ai|phi-\d)|通义|千问|阿里"
    # These are also ordinary words, so they count only as names.
    r"|\b(?-i:Llama|LLaMA|Mistral|Gemma|Gemini|Claude|Meta|Google|Microsoft)\b",
    re.IGNORECASE,
)
_NOT_A_NAME = re.compile(
    r"instruct|chat|base|models?|small|tiny|mini|large|gguf|latest|final|merged|checkpoint|code"
    r"|coder|local|assistant|default|test|lora|tuned|pruned|the|bot|llm",
    re.IGNORECASE,
)


def find_leaks(
    route: str, output: str, task: Task, model_spec: str, organ: Organ | None = None
) -> tuple[str, ...]:
    """Chat markers on any route, and on `identity` the base model's name or maker.

    A name that the persona itself uses is no leak. `organ` is the persona: by default, the
    `identity` organ of the working folder.
    """
    leaks = [
        marker for marker in dict.fromkeys(_MARKER.findall(output)) if marker not in task.input
    ]
    if route == "identity":
        names = _BASE_NAME.findall(output)
        for pattern in _spec_patterns(model_spec):
            names += pattern.findall(output)
        if names:
            own = persona_text(organ or load_config().organs["identity"]).casefold()
            leaks += [name for name in dict.fromkeys(names) if not _is_own(name, own)]
    return tuple(leaks)


def persona_text(organ: Organ) -> str:
    return "\n".join([organ.prompt, *(example.text for example in organ.examples)])


def _is_own(name: str, persona: str) -> bool:
    """A prompt that says "never mention Qwen" does not make the name the persona's own."""
    sentences = (part for part in re.split(r"[.!?\n]", persona) if name.casefold() in part)
    return any(not re.search(r"\b(?:not?|never|avoid|hide|deny)\b|n't", part) for part in sentences)


@cache
def _spec_patterns(model_spec: str) -> tuple[re.Pattern[str], ...]:
    """The owner's and the family's names in a spec such as `cpu:acme/Falcon3-1B-Instruct`."""
    backend, _, target = model_spec.partition(":")
    if backend in ("python", "replay"):
        return ()
    parts = target.partition("@")[0].rstrip("/").split("/")
    # Only `owner/name` has an owner. The folders above a model say nothing about it.
    words = re.findall(r"[A-Za-z]{3,}", " ".join(parts if len(parts) == 2 else parts[-1:]))
    return tuple(
        re.compile(rf"\b{word[0].upper()}(?i:{word[1:]})(?![a-z])")
        for word in words
        if not _NOT_A_NAME.fullmatch(word)
    )
