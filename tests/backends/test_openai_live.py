"""The normal path, against a real server with a context of at most 2,048 tokens a slot."""

import json
import os

import jsonschema
import pytest

from asking import ask, ask_all, question
from gigachad.backends.registry import open_backend
from gigachad.core.model import Model

SERVER = os.environ.get("GIGACHAD_TEST_SERVER")
STORY = "Tell a long story about a lighthouse."
pytestmark = pytest.mark.skipif(not SERVER, reason="GIGACHAD_TEST_SERVER=NAME@URL is not set")


@pytest.fixture
def backend():
    return open_backend(Model(f"openai:{SERVER}"))


def test_answers_reach_their_own_questions(backend):
    asked = [
        question(f"What is the capital of {land}?", max_tokens=40) for land in ("France", "Japan")
    ]
    france, japan = ask_all(backend, asked)
    assert "Paris" in france.text
    assert "Tokyo" in japan.text
    assert france.prompt_tokens > 7


def test_the_token_limit_and_stop_strings(backend):
    whole = ask(backend, STORY)
    assert (whole.finish_reason, whole.completion_tokens) == ("length", 12)
    first_word = ask(backend, STORY, stop=(" ",))
    assert (first_word.text, first_word.finish_reason) == (whole.text.split()[0], "stop")


def test_a_schema_is_followed(backend):
    fields = {"colour": {"enum": ["red", "green"]}, "lit": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    schema["additionalProperties"] = False
    jsonschema.validate(json.loads(ask(backend, STORY, schema=schema, max_tokens=60).text), schema)


def test_a_seed_decides_the_sample(backend):
    ask(backend, STORY)  # So that every sample starts from the same cached prompt.
    seeds = (2**64 - 1, 2**64 - 1, 2**32 - 1, 2**32 - 1)
    a, again, b, b_again = (ask(backend, STORY, seed=n, temperature=1.2).text for n in seeds)
    assert a == again != b == b_again


def test_a_repetition_penalty_is_applied(backend):
    plain, penalised = (ask(backend, STORY, max_tokens=24, repetition_penalty=p) for p in (1, 2))
    assert penalised.error is None
    assert plain.text != penalised.text


def test_a_context_that_fills_up_is_no_wrong_answer(backend):
    endless = {"type": "array", "items": {"type": "integer"}, "minItems": 1500}
    assert "context" in ask(backend, "Count.", schema=endless, max_tokens=9000).error


def test_overflow_is_an_error_of_that_request(backend):
    long, short = ask_all(backend, [question("word " * 9000), question()])
    assert long.finish_reason == "error"
    assert "context" in long.error
    assert short.error is None
