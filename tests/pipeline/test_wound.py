import json

import pytest
from llguidance import LLMatcher

import gigachad
from gigachad.config import load_config
from gigachad.core.request import Completion
from gigachad.pipeline.repair import schemas

KETTLE = "A kettle must boil fast, but a stronger element trips the fuse. Resolve."
ANSWER = {
    "technical_contradiction": "A stronger element speeds up boiling but overloads the fuse.",
    "physical_contradiction": "The element must be strong to heat water and weak to draw less.",
    "ifr": "The kettle boils quickly by itself while the fuse stays intact.",
    "resources": ["idle time", "kettle base"],
    "triz_operators": ["10 Preliminary action"],
    "candidate_moves": ["Store heat in the kettle base between uses."],
}
REJECTED = ANSWER | {"ifr": "Lorem ipsum dolor sit amet."}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Answer with the given replies in turn; return the envelope and the requests made."""
    monkeypatch.chdir(tmp_path)

    def run(replies, text=KETTLE, route="ariz", config=""):
        (tmp_path / "gigachad.toml").write_text(config)
        requests, remaining = [], iter(replies)

        def model(request):
            requests.append(request)
            reply = next(remaining, "no")
            return json.dumps(reply) if isinstance(reply, dict) else reply

        monkeypatch.setattr(json, "scripted", model, raising=False)
        return gigachad.run(text, route, model="python:json:scripted", fallback="none"), requests

    return run


def kept(request):
    return {n: p["const"] for n, p in request.schema["properties"].items() if "const" in p}


def test_only_the_faulty_field_is_written_again(run):
    first_three = dict(list(ANSWER.items())[:3])
    envelope, [organ, wound] = run([REJECTED, first_three])
    assert (envelope["resolved_by"], json.loads(envelope["final"])) == ("wound", ANSWER)
    assert list(wound.schema["properties"]) == list(first_three)
    assert list(kept(wound)) == list(first_three)[:2]
    assert wound.messages[:-1] == organ.messages[:-1]
    assert load_config().helpers["wound"].diagnoses["placeholder"] in wound.messages[-1]["content"]
    assert "Lorem" not in json.dumps([wound.messages, wound.schema])


def test_the_whole_fields_of_a_truncated_answer_are_kept(run):
    cut = Completion(json.dumps(ANSWER)[:-30], "length")
    envelope, [_, wound] = run([cut, ANSWER])
    assert envelope["resolved_by"] == "wound"
    assert kept(wound) == {name: ANSWER[name] for name in list(ANSWER)[:5]}


def test_a_later_round_keeps_what_an_earlier_one_mended(run):
    worse = REJECTED | {"resources": []}
    _, [_, first, second] = run([worse, ANSWER | {"resources": []}, ANSWER])
    assert "ifr" not in kept(first)
    assert kept(second)["ifr"] == ANSWER["ifr"]


def test_a_sentence_broken_off_by_the_length_limit_is_no_rescue(run):
    limit = load_config().organs["ariz"].repair_schema["properties"]["ifr"]["maxLength"]
    rambling = (
        "The kettle boils quickly by itself while the fuse stays intact, since warmth gathered"
        " during quiet hours flows from an insulated base into cold water whenever somebody lifts"
        " the lid, so nothing extra is ever drawn from the wall"
    )
    draft = ANSWER | {"ifr": rambling[:limit]}
    assert gigachad.verify("ariz", json.dumps(draft), KETTLE).ok
    envelope, _ = run([REJECTED, draft], config="[repair]\ncandidates = [1]")
    assert not envelope["ok"]
    assert "cut off" in envelope["failures"]["wound"]


def test_drafts_are_bounded_and_each_has_its_own_seed(run):
    envelope, requests = run([], config="[repair]\ncandidates = [1, 3]")
    assert list(envelope["failures"]) == ["organ", "shim", "wound"]
    assert len({request.seed for request in requests}) == len(requests) == 5


def test_the_critic_supplies_the_diagnosis(run):
    replies = [REJECTED, "Say what the kettle does.", ANSWER]
    envelope, [_, critic, wound] = run(replies, config="[repair]\ncritic = true")
    assert "ifr is a placeholder" in critic.messages[-1]["content"]
    assert wound.messages[-1]["content"].endswith("Say what the kettle does.")
    assert "critic_lite" in envelope["organs_used"]


@pytest.mark.parametrize(
    ("broken", "seen"),
    [("def half(n):\n    return n /* 2", "line 2"), ("def half(n):\n    return n * 2", "half(8)")],
)
def test_for_code_it_sees_compile_errors_and_the_prompts_examples(run, broken, seen):
    task = "Write a function `half(n)`.\nassert half(8) == 4"
    envelope, [_, wound] = run([broken, "def half(n):\n    return n / 2"], task, "code_skeleton")
    assert envelope["resolved_by"] == "wound"
    assert seen in wound.messages[-1]["content"].removeprefix(task)


def test_a_users_schema_is_bounded_and_can_be_enforced():
    line = {"type": "object", "properties": {"pattern": {"type": "string", "format": "odd"}}}
    schema = {
        "type": "object",
        "properties": {
            "lines": {"type": "array", "uniqueItems": True, "items": {"$ref": "#/$defs/line"}},
            "note": {"oneOf": [{"type": "string", "maxLength": 5}, {"type": "string"}]},
        },
        "$defs": {"line": line},
    }
    bounded = schemas.bounded(schema, task_length=3000)
    assert bounded["$defs"]["line"]["properties"]["pattern"]["maxLength"] >= 3000
    assert bounded["properties"]["lines"]["maxItems"] >= 32
    assert bounded["properties"]["note"]["anyOf"][0]["maxLength"] == 5
    assert LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(schema))
    assert not LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(bounded))


def test_a_cut_string_is_found_behind_references_and_unions():
    text = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    schema = {
        "type": "object",
        "properties": {"lines": {"type": "array", "items": {"$ref": "#/$defs/line"}}},
        "$defs": {"line": {"type": "object", "properties": {"text": text}}},
    }
    limits = schemas.own_limits(schemas.bounded(schema, 10), schema)
    assert schemas.is_cut({"lines": [{"text": "x" * 400}]}, limits)
    assert not schemas.is_cut({"lines": [{"text": "x" * 399}]}, limits)
