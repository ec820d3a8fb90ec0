import json
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from gigachad import Refusal, extract_code, repair_json
from gigachad.parsing.salvage import salvage_members
from gigachad.parsing.strict import MAX_DEPTH, same

CASES = [
    json.loads(line)
    for name in ("kinds", "variants", "harder", "later", "held_out", "blind")
    for line in (Path(__file__).parent / "cases" / f"{name}.jsonl").read_text("utf-8").splitlines()
]
REPAIRABLE = [case for case in CASES if case["expected"] is not None and "missed" not in case]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_each_case(case):
    if case in REPAIRABLE:
        assert same(repair_json(case["input"], case.get("schema")), case["expected"])
    elif case.get("missed") == "it is valid JSON":
        assert repair_json(case["input"]) == json.loads(case["input"])
    else:
        with pytest.raises(Refusal):
            repair_json(case["input"], case.get("schema"))


def test_wrappers_combine_with_every_kind():
    wrapper = "<think>[0]</think>As [1] says:\n```json\n{}\n```\nSee {{notes}}.<|im_end|>"
    bare = [case for case in REPAIRABLE if case["input"][0] + case["input"][-1] in ("{}", "[]")]
    assert len(bare) > 150
    for case in bare:
        text = wrapper.format(case["input"])
        if not case["input"].startswith('{\\"'):  # Escaped throughout: read only when alone.
            assert same(repair_json(text, case.get("schema")), case["expected"]), text


@pytest.mark.parametrize("indent", [None, 2])
def test_no_cut_is_ever_repaired(indent):
    value = {"a": [1, {"b": "x}"}, [2.5]], "c": {"d": 'say "]" {"e": 1}'}, "f": [True], "g": 12}
    text = "Here:\n```json\n" + json.dumps(value, indent=indent)
    for end in range(len(text)):
        with pytest.raises(Refusal):
            repair_json(text[:end])
        assert all(value[key] == kept for key, kept in salvage_members(text[:end]).items())


@pytest.mark.parametrize(
    ("text", "code", "reason"),
    [
        ('{"a": "b', "truncated", "stops inside a string"),
        ('{"a": 12', "truncated", "stops inside"),
        ('{"a": 1,\n "b": 2/7}', "invalid_json", "'2/7'.*line 2, column 7"),
        ('{"a": 1, "a": 2}', "invalid_json", "duplicate key 'a'"),
        ('{"a": "\\ud800",}', "invalid_json", "surrogate"),
        ("[" * (MAX_DEPTH + 1) + "1,", "too_deep", "limit of 200"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_has_a_code_and_a_reason(text, code, reason):
    with pytest.raises(Refusal, match=reason) as refusal:
        repair_json(text)
    assert refusal.value.code == code


@pytest.mark.parametrize("wrapper", ['{{"a": {},}}', '```json\n{{"a": [{}]}}\n```'])
@pytest.mark.parametrize(
    "written",
    [
        *(r'"C:\temp"', r'"see E:\new"', r'".\tests"', r'"src\test.py"', r'"docs\readme"'),
        *(r'"\frac{1}{2}"', r'"2 \times 3"', r'"a \neq b"', r'"$\tag$"', r'"\textsf{x}"'),
        *("total", "user_name", "userName", "MAX", "[Oslo, city_id]"),
    ],
)
def test_a_string_with_two_readings_is_refused(written, wrapper):
    with pytest.raises(Refusal, match="may be"):
        repair_json(wrapper.format(written))
    assert salvage_members(f'{{"a": {written}, b: 1}}') == {"b": 1}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"name\tage"', "name\tage"),
        (r'"Steps:\nfirst\r\nthen"', "Steps:\nfirst\r\nthen"),
        (r'"C:\\temp\tok"', "C:\\temp\tok"),
        (r'"C:\Users\tom"', "C:\\Users\\tom"),
        ("[air, waste heat]", ["air", "waste heat"]),
        ("Oslo", "Oslo"),
    ],
)
def test_a_string_with_one_reading_is_kept(written, meant):
    assert repair_json(f'{{"a": {written},}}') == {"a": meant}


def test_valid_json_keeps_its_escapes_whole_or_cut():
    assert repair_json(r'{"a": "C:\temp"}') == {"a": "C:\temp"}
    assert salvage_members(r'{"a": "C:\temp", "b": "cu') == {"a": "C:\temp"}


def test_well_formed_parts_go_to_the_library_parser():
    rows = json.dumps([{"id": n, "tags": ["a", "b"], "at": {"x": "y"}} for n in range(200)])
    damaged = f'{{"rows": {rows[:-1]},]}}'
    assert repair_json(damaged) == {"rows": json.loads(rows)}
    assert 3 * calls(repair_json, damaged) < calls(repair_json, damaged.replace('"', "'"))


@pytest.mark.parametrize("outer", [1, 150, MAX_DEPTH - 1])
def test_depth_counts_across_damaged_and_well_formed_parts(outer):
    def nested(inner):
        return "[" * (outer + inner) + "]" * inner + ",]" * outer

    assert repair_json(nested(MAX_DEPTH - outer))
    with pytest.raises(Refusal, match="limit of 200"):
        repair_json(nested(MAX_DEPTH - outer + 1))


def test_a_plus_is_dropped_only_where_the_schema_says_so():
    schema = {"properties": {"a": {}}}
    assert repair_json('{"a+": 1}') == {"a+": 1}
    assert repair_json('{"b+": {"a+": 1}}', schema) == {"b+": {"a+": 1}}
    with pytest.raises(Refusal, match="different values"):
        repair_json('{"a+": 1, "a": 2}', schema)


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ('{"a": "x", "b": [1, 2], "c": ["y", "z', {"a": "x", "b": [1, 2]}),
        ('Sure:\n```json\n{a: 1, "b": "x",\n "c', {"a": 1, "b": "x"}),
        ('{"a": 1, "b": {"c": 2}', {"a": 1, "b": {"c": 2}}),
        ('{"a": 1, "b": 12', {"a": 1}),
        ('{"a": "x", "b": 1,250, "c": 3}', {"a": "x"}),
        ('{"a": 2/7, "b": [1, ...], "c": 3}', {"c": 3}),
        ('{"a": 1, "b": 2, "a": 3}', {"b": 2}),
        ('{"a": 1, "b": 2, "a": "cut', {"b": 2}),
        ('{"a": 1,}', {"a": 1}),
        ('{"a": {"b": 2}, "c": 3}, "d": 4}', {}),
        ('{"a": 1}\n{"a": 2}', {}),
        ('[{"a": 1, "b": 2}, {"a"', {}),
        ('<think>{"a": 1, "b', {}),
        ("no", {}),
    ],
)
def test_salvage_keeps_only_what_is_certain(text, members):
    assert salvage_members(text) == members


def calls(read, text):
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        with suppress(Refusal):
            read(text)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("read", [repair_json, extract_code])
@pytest.mark.parametrize("start", ["", '{"a": "', "x [", "def f():\n"])
@pytest.mark.parametrize("unit", ['a "b" ', 'x ["a" ', "[1} ", "{a: 1,} ", "```\n", "f(1)\n"])
def test_work_grows_in_step_with_the_text(read, start, unit):
    calls(read, start + unit)
    assert calls(read, start + unit * 200) < 5 * calls(read, start + unit * 50)
