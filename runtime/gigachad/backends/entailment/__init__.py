"""Whether one text follows from another, by a small model on the embedded engine.

Importing this is cheap. The model is fetched, converted and loaded by the first new question.
"""

import json
import threading
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from gigachad.backends.entailment.relation import Relation as Relation

if TYPE_CHECKING:
    from gigachad.backends.entailment.classifier import Classifier

MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
REVISION = "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"
VERSION = f"{MODEL}@{REVISION[:12]} int8 1"
"""All that decides the probabilities. It belongs in the version of any scorer that uses them."""

_loading = threading.Lock()


def relations(pairs: Iterable[tuple[str, str]]) -> list[Relation]:
    """For each premise and hypothesis. A pair that is too long for the model is an error."""
    from gigachad.backends.cpu.identity import engine_identity
    from gigachad.backends.store import key_of, store

    scope, asked = f"{VERSION} {engine_identity()}", list(pairs)
    keys = [key_of(scope, json.dumps(pair).encode()) for pair in asked]
    known = store().recall(keys)
    if new := {key: pair for key, pair in zip(keys, asked, strict=True) if key not in known}:
        computed = map(msgspec.msgpack.encode, loaded().relations(new.values()))
        store().keep(found := dict(zip(new, computed, strict=True)))
        known |= found
    return [msgspec.msgpack.decode(known[key], type=Relation) for key in keys]


def length(text: str) -> int:
    """In the model's tokens."""
    return loaded().length(text)


def loaded() -> "Classifier":
    with _loading:
        return _load()


@cache
def _load() -> "Classifier":
    from gigachad.backends.entailment.classifier import Classifier

    return Classifier(MODEL, REVISION)
