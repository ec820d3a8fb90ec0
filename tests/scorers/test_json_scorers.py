"""`fields` and `tool_calls`."""

import json
import random
from itertools import permutations

import pytest

import gigachad
from gigachad.core.errors import GigachadError
from gigachad.parsing.tool_calls import ToolCall, as_text
from gigachad.scorers.matching import pair_off

OSLO = ToolCall("weather", {"city": "Oslo"})
LIMA = ToolCall("weather", {"city": "Lima"})


def fields(answer, key, **options):
    return gigachad.score({"name": "fields", **options}, json.dumps(answer), {"expected": key})


def calls(made, wanted, **options):
    output = made if isinstance(made, str) else as_text(made)
    key = [call._asdict() for call in wanted]
    return gigachad.score({"name": "tool_calls", **options}, output, {"expected": key})


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("12.50", [12.5, " 12.50 "], ["12.5", 12]),
        (12.5, ["12.50"], ["12.5 kg", [12.5]]),
        (1, [1.0], [True, "true"]),
        (True, [True], [1, "yes"]),
        (None, [None], [0, "", False]),
        ("0042", ["0042"], [42, "42"]),
        ("Zürich", ["Zu\u0308rich"], ["zürich"]),
        ({"name": "A"}, [{"name": "A", "id": 3}], [{"id": 3}, "A"]),
        ([1, 2], [[1, 2]], [[2, 1], [1, 2, 2], 1]),
    ],
)
def test_values(key, right, wrong):
    assert [one for one in right + wrong if fields({"x": one, "free": 0}, {"x": key})] == right


def test_the_value_is_the_share_of_fields():
    found = fields({"a": 1, "b": 0}, '{"a": 1, "b": 2, "c": 3, "d": null}')
    assert (found.ok, found.value) == (False, 0.5)
    assert found.fields == {"a": True, "b": False, "c": False, "d": True}
    assert found.reason == "b: expected 2, got 0; c is missing"


@pytest.mark.parametrize("output", ["oops", "[1]", '{"a": 1, "a": 1}'])
def test_an_unreadable_answer_has_every_field_wrong(output):
    found = gigachad.score("fields", output, {"expected": {"a": 1, "b": None}})
    assert (found.ok, found.value, found.fields) == (False, 0, {"a": False, "b": False})


def test_order_free_lists():
    answer, key = {"a": [2, 1], "b": [2, 1]}, {"a": [1, 2], "b": [1, 2]}
    assert fields(answer, key, unordered=True)
    assert fields(answer, key, unordered=["b"]).fields == {"a": False, "b": True}
    assert not fields([1, 1, 2], [1, 2, 2], unordered=True)
    assert fields([{"a": 1}, {"a": 2, "b": 1}][::-1], [{}, {"b": 1}], unordered=True)


def test_tolerance():
    answer, key = {"a": 1.01, "b": [{"c": 1.01}]}, {"a": 1, "b": [{"c": "1.00"}]}
    assert fields(answer, key, tolerance=0.01)
    assert fields(answer, key, tolerance=0.009).value == 0
    assert fields(answer, key, tolerance={"b.c": 0.01}).fields == {"a": False, "b": True}
    assert fields({"a": 101}, {"a": 100}, relative_tolerance=0.01)
    assert not fields({"a": True}, {"a": 1}, tolerance=1)


def test_the_pairing_is_the_largest():
    rng = random.Random(0)
    for _ in range(300):
        values, keys = ([rng.randrange(8) for _ in range(5)] for _ in range(2))

        def fits(value, key):
            return abs(value - key) <= 1

        best = max(sum(map(fits, order, keys)) for order in permutations(values))
        assert sum(pair_off(values, keys, fits)) == best


def test_tool_calls():
    assert calls([LIMA, OSLO], [OSLO, LIMA])
    assert calls([LIMA, OSLO], [OSLO, LIMA], in_order=True).code == "wrong_order"
    assert calls([OSLO], [LIMA]).code == "wrong_arguments"
    assert calls([OSLO._replace(name="time")], [OSLO]).code == "wrong_tool"
    assert calls([OSLO, OSLO], [OSLO]).value == calls([OSLO], [OSLO, LIMA]).value == 0.5
    assert not calls("It is cold in Oslo.", [OSLO])


def test_an_argument_that_the_key_lacks_is_wrong_unless_allowed():
    made = [ToolCall("weather", {"city": "Oslo", "unit": "F"})]
    assert not calls(made, [OSLO])
    assert calls(made, [OSLO], extra_arguments=True)


def test_an_empty_key_wants_no_call():
    assert calls("Hello.", [])
    assert not calls([OSLO], [])
    assert not calls("<tool_call>{broken", [])
    assert gigachad.score("tool_calls", "Hello.", {"expected": "[]"})


def test_a_key_that_is_no_call_is_an_error():
    with pytest.raises(GigachadError, match="needs a `name`"):
        gigachad.score("tool_calls", "Hello.", {"expected": "weather"})


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("2024-03-05", "March 5th, 2024", "May 3, 2024"),
        ("2024-09-05", "5 Sept. 2024", "5 Sept. 2025"),
        ("2024-03-05", "2024/3/5", "03/05/2024"),
        ("2024-03-05", "2024-03-05T00:00:00", "2024-03-05T09:00:00"),
        ("25/12/2024", "2024-12-25", "December 2024"),
        ("03/05/2024", "03/05/2024", "05/03/2024"),
        ("2024-03-05T14:30:00Z", "2024-03-05T15:30+01:00", "2024-03-05T14:30:00"),
        ("2024-03-05-0012", "2024-03-05-0012", "2024-03-05-001200"),
        ("20240305", "20240305", "2024-03-05"),
    ],
)
def test_a_date_matches_in_any_spelling_that_has_one_reading(key, right, wrong):
    assert fields({"due": [right]}, {"due": [key]}).ok
    assert not fields({"due": [wrong]}, {"due": [key]}).ok


def test_a_date_is_text_on_request_and_in_a_tool_call():
    given, key = {"due": "5 March 2024"}, {"due": "2024-03-05"}
    assert not fields(given, key, dates=False).ok
    assert not calls([ToolCall("pay", given)], [ToolCall("pay", key)]).ok
