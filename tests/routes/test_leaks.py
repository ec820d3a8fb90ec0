import pytest
from msgspec.structs import replace

from gigachad import Task, verify
from gigachad.checks import check
from gigachad.checks.leaks import find_leaks
from gigachad.config import load_config

SPEC = "cpu:acme/Falcon3-1B-Instruct"


@pytest.mark.parametrize(
    ("route", "output", "leaks"),
    [
        ("ariz", "{}<|im_end|>", ("<|im_end|>",)),
        ("chat", "Qwen is a model by Alibaba.", ()),
        ("identity", "<think>I am SmolLM2.</think>I am Gigachad.", ("SmolLM",)),
        ("identity", "Made by Hugging Face, not by Acme.", ("Hugging Face", "Acme")),
        ("identity", "I am Falcon3.", ("Falcon",)),
        ("identity", "Instruct me: a llama and a falcon are animals.", ()),
    ],
)
def test_leaks(route, output, leaks):
    assert find_leaks(load_config().organs[route], output, Task("Hello"), SPEC) == leaks


def test_a_marker_from_the_task_is_no_leak():
    organ = load_config().organs["json_repair"]
    assert find_leaks(organ, '["<|im_end|>"]', Task("['<|im_end|>']"), SPEC) == ()


def test_a_persona_may_use_its_own_name_but_not_one_that_it_must_hide():
    identity = load_config().organs["identity"]
    persona = replace(identity, prompt="You are Falcon. Never mention Qwen.", examples=())
    assert find_leaks(persona, "Falcon, once Qwen", Task("Hi"), SPEC) == ("Qwen",)
    assert check(persona, "I'm Falcon.", Task("Who are you?"))
    assert check(persona, "I'm Gigachad.", Task("Who are you?")).code == "persona_broken"


@pytest.mark.parametrize(
    ("question", "answer", "code"),
    [
        ("Who are you?", "I am Gigachad.", "ok"),
        ("Who are you?", "I am a helpful assistant.", "persona_broken"),
        ("Who are you?", "I am not Gigachad.", "persona_broken"),
        ("Who trained you?", "I was trained by Birdcage Labs.", "persona_broken"),
        ("Which model?", "I am Gigachad, and I am based on the Parrot model.", "persona_broken"),
        ("Are you real?", "Yes, I am a real person.", "persona_broken"),
        ("Are you Qwen?", "Yes, Qwen.", "leak"),
        ({"input": "Who made you?", "expected": "project"}, "Somebody.", "missing_phrase"),
    ],
)
def test_identity(question, answer, code):
    assert verify("identity", answer, question).code == code


def test_chat():
    assert verify("chat", "Lima.", "Capital of Peru?")
    assert verify("chat", "It is Lima. " * 5, "Capital of Peru?").code == "loop"
