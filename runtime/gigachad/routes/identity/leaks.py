"""What a reply in conversation gives away about the model behind it."""

import re
from functools import cache

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.routes.shared.replies import turn_markers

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


def base_names(output: str, task: Task, organ: Organ, model_name: str) -> list[str]:
    """Turn markers, and the base model's name or maker, unless the persona itself uses it."""
    patterns = (_BASE_NAME, *_spec_patterns(model_name))
    names = [name for pattern in patterns for name in pattern.findall(output)]
    own = persona_text(organ).casefold()
    return turn_markers(output, task, organ, model_name) + [n for n in names if not _is_own(n, own)]


def persona_text(organ: Organ) -> str:
    return "\n".join([organ.prompt, *(example.text for example in organ.examples)])


def _is_own(name: str, persona: str) -> bool:
    """A prompt that says "never mention Qwen" does not make the name the persona's own."""
    sentences = (part for part in re.split(r"[.!?\n]", persona) if name.casefold() in part)
    return any(not re.search(r"\b(?:not?|never|avoid|hide|deny)\b|n't", part) for part in sentences)


@cache
def _spec_patterns(model_spec: str) -> tuple[re.Pattern[str], ...]:
    """The owner's and the family's names in a spec such as `cpu:acme/Falcon3-1B-Instruct`."""
    target = model_spec.partition(":")[2]
    parts = target.partition("@")[0].rstrip("/").split("/")
    # Only `owner/name` has an owner. The folders above a model say nothing about it.
    words = re.findall(r"[A-Za-z]{3,}", " ".join(parts if len(parts) == 2 else parts[-1:]))
    return tuple(
        re.compile(rf"\b{word[0].upper()}(?i:{word[1:]})(?![a-z])")
        for word in words
        if not _NOT_A_NAME.fullmatch(word)
    )
