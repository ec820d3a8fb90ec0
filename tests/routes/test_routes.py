import json
from pathlib import Path

import pytest

from gigachad import verify
from gigachad.checks import check_fingerprint
from gigachad.config import load_config
from gigachad.core.task import Task
from gigachad.pipeline.judging import Examiner
from gigachad.tasks.tasks import load_tasks

TASKS = Path(__file__).parents[2] / "suites" / "tasks"
SOURCE = (
    "The bridge is 300 m long and 20 m wide. It does not carry trains. "
    "The pump runs at 40 bar and the valve runs at 12 bar. Alpha bought Beta in 1990. "
    "Sales rose from 10 to 25. The drug may cause nausea. Nobody was hurt when the tram derailed."
)
RECORD = '{"city": "Oslo", "low": -3.5, "visitors": 12000, "open": false, "day": "2025-03-09"}'
TOLD = "On 9 March 2025 Oslo was not open, with a low of -3.5 and 12,000 visitors."
LINES = "Query: bin day\nCandidates:\nc1: library hours\nc2: rubbish: when is it collected"


@pytest.mark.parametrize(
    ("claim", "code"),
    [
        ("The bridge is 20 m wide.", "ok"),
        ("The bridge doesn't carry trains.", "ok"),
        ("In 1990 Alpha bought Beta.", "ok"),
        ("The tram derailed.", "ok"),
        ("The bridge is 20 m long.", "number_changed"),
        ("Alpha bought Beta in 1991.", "number_changed"),
        ("The bridge carries trains.", "negation_changed"),
        ("Alpha never bought Beta.", "negation_changed"),
        ("Sales fell from 10 to 25.", "unsupported_claim"),
        ("Otters never hibernate.", "unsupported_claim"),
        ("bridge", "too_short"),
        (SOURCE, "echo"),
    ],
)
def test_claims(claim, code):
    assert verify("claim_extractor", json.dumps([{"claim": claim}]), SOURCE).code == code


@pytest.mark.parametrize(
    ("broken", "output", "code"),
    [
        ("{a:1,b:2,}", '{"b": 2, "a": 1}', "ok"),
        ("{a:1,b:2,}", '{"a": "1", "b": 2}', "value_changed"),
        ("{a:1,b:2,}", '{"a": true, "b": 2}', "value_changed"),
        ("{a:1,b:2,}", '{"a": 2, "b": 1}', "value_changed"),
        ("{a:1,b:2,}", '{"a": 1}', "value_lost"),
        ("{a:1,b:2,}", '{"a": 1, "b": 2, "c": 3}', "value_invented"),
        ("{a:1,b:2,}", "3", "wrong_type"),
        ('Fix: {"a": [1, 2', '{"a": [1, 2]}', "ok"),
        ('Fix: {"a": [1, 2', '{"a": [1]}', "value_lost"),
        ('{"a": "cut of', '{"a": "cut of"}', "ok"),
        ('{"a": "cut of', '{"a": "cut of meat"}', "value_invented"),
        ('{"a": 1}, "b": 2}', '{"a": 1, "b": 2}', "ok"),
        ('{"a": 1}, "b": 2}', '{"a": 1}', "value_lost"),
    ],
)
def test_json_repair_without_a_key(broken, output, code):
    assert verify("json_repair", output, broken).code == code


@pytest.mark.parametrize(
    ("route", "key", "output", "ok"),
    [
        ("json_repair", {"a": 1}, '{"a": 1.0}', True),
        ("json_repair", {"a": 1}, '{"a": 1, "b": 2}', False),
        ("json_repair", {"a": 1}, '{"a": "1"}', False),
        ("json_repair", {"a": "1"}, '{"a": 1}', False),
        ("json_repair", {"a": 1}, '{"a": true}', False),
        ("json_repair", {"a": "x"}, '{"a": "x "}', False),
        ("json_repair", {"a": None}, "{}", False),
        ("cache_matcher", 1, "1", True),
        ("cache_matcher", 1, "1.0", False),
        ("router", "ariz", '"ariz"', False),
        ("identity", "Gigachad", "I am Gigachad.", True),
        ("identity", "Gigachad", "I am not Gigachad.", False),
        ("identity", "Gigachad", "I am Gigachad, also called SmolLM.", False),
        ("chat", "Lima", "It is Lima. " * 5, False),
    ],
)
def test_a_routes_scorer_is_strict_on_its_own(route, key, output, ok):
    config = load_config()
    task = Task("Who are you?", expected=key)
    assert Examiner(config).grade(config.route(route), output, task).deciding.ok == ok


@pytest.mark.parametrize("task", [RECORD, f"Render this:\n{RECORD}\nBe brief."])
@pytest.mark.parametrize(
    ("output", "code"),
    [
        (TOLD, "ok"),
        (TOLD.replace("-3.5", "3.5"), "value_lost"),
        (TOLD.replace("not ", ""), "value_lost"),
        (TOLD.replace("Oslo", "Osloville"), "value_lost"),
        (TOLD.replace("March", "May"), "value_lost"),
        (f"{TOLD} It has seven hills.", "value_invented"),
        (f"{TOLD} Regards, {{name}}", "unfilled_slot"),
        (f"{TOLD} {TOLD}", "loop"),
        (RECORD, "echo"),
    ],
)
def test_renderer(task, output, code):
    assert verify("renderer", output, task).code == code


@pytest.mark.parametrize(
    "task",
    [
        LINES,
        LINES.replace("\n", "\r\n"),
        "bin day?\n- c1: library hours\n- c2: rubbish",
        "Query: bin day. Candidates: c1: library hours; c2: rubbish",
        '{"query": "bin day", "candidates": {"c1": "library", "c2": "rubbish"}}',
        '{"query": "bin day", "candidates": [{"id": "c1", "q": "a"}, {"id": "c2", "q": "b"}]}',
    ],
)
def test_cache_matcher_knows_the_listed_ids(task):
    answers = ["c1", "c2\n", "none", "c3", "c2.", "Query", "query", "rubbish", "c1 or c2"]
    assert [a for a in answers if verify("cache_matcher", a, task)] == ["c1", "c2\n", "none"]
    assert verify("cache_matcher", "c1", {"input": task, "expected": "c2"}).code == "wrong_choice"


def test_router():
    assert verify("router", "renderer", "anything")
    assert verify("router", "render", "anything").code == "unknown_choice"
    assert verify("router", "renderer", {"input": "x", "expected": "ariz"}).code == "wrong_choice"


@pytest.mark.parametrize(
    ("number", "why", "code"),
    [
        (10, "Preheat the kettle so that the element draws less.", "ok"),
        (41, "Preheat the kettle so that the element draws less.", "bad_operator"),
        (True, "Preheat the kettle so that the element draws less.", "wrong_type"),
        (10, "Preliminary action", "too_short"),
    ],
)
def test_triz_operator(number, why, code):
    output = json.dumps([{"principle_id": number, "why": why}])
    assert verify("triz_operator", output, "A kettle's element trips the fuse.").code == code


@pytest.mark.parametrize("name", ["organs", "train", "rescue_pool"])
def test_expected_answers_pass_with_and_without_the_key(name):
    keyed = [task for task in load_tasks(TASKS / f"{name}.jsonl") if task.expected is not None]
    assert len(keyed) > 10
    for task in keyed:
        output = task.expected if isinstance(task.expected, str) else json.dumps(task.expected)
        assert verify(task.route, output, task), task.id
        assert verify(task.route, output, task.without_key()), task.id


def test_scored_tasks_are_neither_training_tasks_nor_examples():
    scored = {task.input for task in load_tasks(TASKS / "organs.jsonl")}
    seen = {task.input for task in load_tasks(TASKS / "train.jsonl")}
    seen |= {e.input for organ in load_config().organs.values() for e in organ.examples}
    assert len(scored) == 140
    assert not scored & seen


def test_every_declared_schema_compiles_to_a_grammar():
    from llguidance import LLMatcher

    for organ in load_config().organs.values():
        for schema in filter(None, (organ.schema, organ.repair_schema)):
            assert not LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(schema))


def test_routes_have_their_own_fingerprints():
    config = load_config()
    assert len({check_fingerprint(config.route(name)) for name in config.routes}) == len(
        config.routes
    )


@pytest.mark.parametrize(
    ("record", "prose"),
    [
        ('{"from": "Oslo", "to": "Bergen"}', "The train runs from {} to {}."),
        ('{"sender": "Oslo", "final_stop": "Bergen"}', "The sender is {}; its final stop is {}."),
    ],
)
def test_the_renderer_notices_two_texts_that_change_places(record, prose):
    assert verify("renderer", prose.format("Oslo", "Bergen"), {"input": record}).ok
    swapped = verify("renderer", prose.format("Bergen", "Oslo"), {"input": record})
    assert "changed places" in swapped.reason


def test_json_repair_may_keep_the_backslash_of_a_path():
    task = {"input": r'{"path": "C:\temp",}'}
    assert verify("json_repair", r'{"path": "C:\\temp"}', task).ok
    assert not verify("json_repair", '{"path": "C:temp"}', task).ok
