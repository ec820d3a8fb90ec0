import json
import subprocess
import sys

import pytest

from gigachad import GigachadError, Task, verify
from gigachad.checks import check
from gigachad.config import load_config
from gigachad.parsing.strict import MAX_CHARS
from gigachad.routes.shared.principles import PRINCIPLES, principle_number

KETTLE = "A kettle must boil fast, but a stronger element trips the fuse. Resolve."
GOOD = {
    "technical_contradiction": "A stronger element boils faster but trips the fuse.",
    "physical_contradiction": "The element must be powerful and weak at once.",
    "ifr": "The kettle heats water quickly on a small current.",
    "resources": ["idle time", "residual heat"],
    "triz_operators": ["10 Preliminary action", 19],
    "candidate_moves": ["Preheat the water in an insulated tank.", "Pulse the element."],
}


def verdict(**changes):
    answer = {key: value for key, value in (GOOD | changes).items() if value is not ...}
    return verify("ariz", json.dumps(answer), KETTLE)


def test_a_good_answer_passes_for_any_form_of_task():
    for task in (KETTLE, {"input": KETTLE, "id": 7, "note": "x"}, Task(KETTLE)):
        result = verify("ariz", json.dumps(GOOD), task)
        assert (result.ok, result.code, result.shape) == (True, "ok", True)


@pytest.mark.parametrize(
    ("field", "value", "code", "shape"),
    [
        ("ifr", ..., "missing_field", False),
        ("ifr", ["a list"], "wrong_type", False),
        ("ifr", "  short  ", "too_short", False),
        ("resources", [], "empty_list", False),
        ("triz_operators", [41], "bad_operator", False),
        ("triz_operators", [1, "Segmentation"], "loop", True),
        ("ifr", "The ideal final result goes here.", "placeholder", True),
        ("ifr", "The {device} boils by itself.", "placeholder", True),
        ("resources", ["..."], "placeholder", True),
        ("candidate_moves", [None], "placeholder", True),
        ("ifr", "The kettle boils and boils and boils and boils.", "loop", True),
        ("physical_contradiction", "It must be both warm (tea) and warm (soup).", "loop", True),
        ("candidate_moves", ["Hinge the elements so they spring back."], "copied_example", True),
        ("resources", ["canopy fabric", "gust pressure"], "copied_example", True),
        ("technical_contradiction", KETTLE, "echo", True),
        ("ifr", "A kettle must boil fast.", "echo", True),
        ("ifr", GOOD["physical_contradiction"], "repeated_field", True),
    ],
)
def test_a_fault_is_named_with_its_field(field, value, code, shape):
    result = verdict(**{field: value})
    assert (result.ok, result.code, result.fields, result.shape) == (False, code, (field,), shape)
    assert field in result.reason


def test_every_faulty_field_is_listed_even_when_the_shape_is_wrong():
    result = verdict(ifr=..., resources=["tap", "tap"], candidate_moves=["TODO"])
    assert result.fields == ("ifr", "resources", "candidate_moves")


def test_a_paraphrase_with_few_shared_words_passes():
    answer = {
        "technical_contradiction": "More ballistic layers give better protection, and fatigue.",
        "physical_contradiction": "The vest should be rigid on impact and supple otherwise.",
    }
    task = "A bulletproof vest must stop bullets but be light enough to wear all day."
    assert verify("contradiction_extractor", json.dumps(answer), task)


@pytest.mark.parametrize(
    ("operator", "number"),
    [
        (40, 40),
        ("15. Dynamics", 15),
        ("Principle 3", 3),
        ("parameter change", 35),
        ("Nesting (one inside another)", 7),
        *((bad, None) for bad in (0, True, 1.5, "100% Weight", "3D printing", "1.5", "Magic", {})),
    ],
)
def test_operators(operator, number):
    assert principle_number(operator) == number


def test_the_repair_schema_offers_the_forty_principles():
    schema = load_config().organs["ariz"].repair_schema
    offered = schema["properties"]["triz_operators"]["items"]["enum"]
    assert offered == [f"{number} {names[0]}" for number, names in PRINCIPLES.items()]


@pytest.mark.parametrize(
    ("output", "finish_reason", "code"),
    [
        (f"<think>hm</think>{json.dumps(GOOD)}", "stop", "ok"),
        (f"<think>{json.dumps(GOOD)}", "stop", "truncated"),
        (json.dumps(GOOD), "length", "truncated"),
        (f"```json\n{json.dumps(GOOD)}\n```", "stop", "invalid_json"),
        (" \n", "stop", "empty"),
        ("[" * 5000, "stop", "too_deep"),
        ("x" * (MAX_CHARS + 1), "stop", "too_large"),
    ],
    ids=range(7),
)
def test_the_common_steps(output, finish_reason, code):
    result = check(load_config().organs["ariz"], output, Task(KETTLE), finish_reason)
    assert (result.code, bool(result.shape)) == (code, code == "ok")


def test_bad_calls_say_what_is_wrong():
    with pytest.raises(GigachadError, match="did you mean 'ariz'"):
        verify("arz", "{}", KETTLE)
    with pytest.raises(GigachadError, match="input"):
        verify("ariz", "{}", {"prompt": KETTLE})


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("physical_contradiction", "Element power: high for speed, low for the fuse"),
        ("physical_contradiction", "The element has to be strong without being strong."),
        ("technical_contradiction", "Better heating performance degrades electrical safety."),
        ("candidate_moves", ["Feed the OR gate of the relay from the on/off switch."]),
        ("candidate_moves", ["Optimise the kettle's performance.", "Store heat in the base."]),
    ],
)
def test_stock_words_and_odd_grammar_in_a_real_answer_pass(field, value):
    assert verdict(**{field: value}).code == "ok"


def test_another_language_passes():
    task = "Ein Wasserkocher soll schnell kochen, aber ein starker Heizstab löst die Sicherung aus."
    answer = {
        "technical_contradiction": "Ein starker Heizstab kocht schnell und überlastet das Netz.",
        "physical_contradiction": "Der Heizstab im Wasserkocher muss stark und schwach sein.",
    }
    assert verify("contradiction_extractor", json.dumps(answer), task).ok


def test_a_check_loads_nothing_heavy():
    script = (
        f"import sys, gigachad; assert gigachad.verify('ariz', {json.dumps(GOOD)!r}, {KETTLE!r});"
        "assert not {'numpy', 'jsonschema', 'tokenizers'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
