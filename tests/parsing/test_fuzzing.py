import json
from random import Random
from unittest.mock import patch

import pytest
from hypothesis import find, settings

from gigachad import GigachadError, Refusal, parse_json, repair_json, strategies
from gigachad.config import load_config
from gigachad.probes.fuzz import properties
from gigachad.probes.fuzz.damage import STRUCTURE, SURFACE, WRAPPERS, Document

SCHEMA = """
[organs.invoice]
prompt = "Read the invoice."
schema = { type = "object", required = ["total"], properties = { total = { type = "integer" } } }
"""
FUNCTION = """
[organs.total]
prompt = "Add it up."
answer = "json"
verifier = "{module}:check"
examples = [{{ input = "1 and 2", output = {{ total = 3 }} }}]
"""


@pytest.fixture
def project(tmp_path):
    def with_verifier(body):
        module = tmp_path.name
        (tmp_path / f"{module}.py").write_text(
            f"import json, time\ndef check(output):\n    {body}\n"
        )
        (tmp_path / "gigachad.toml").write_text(SCHEMA + FUNCTION.format(module=module))
        return load_config(tmp_path)

    return with_verifier


def test_a_schema_alone_gives_valid_answers(project):
    config = project("return True")
    answer = find(
        strategies.valid_answers("invoice", config),
        lambda answer: answer.output.startswith("{") and json.loads(answer.output)["total"] > 5,
        settings=settings(database=None, derandomize=True),
    )
    assert json.loads(answer.output) == {"total": 6}
    properties.fuzz_route(config, "invoice", examples=10)


def test_a_recursive_schema_is_still_fuzzed(tmp_path):
    schema = '{ type = "object", properties = { next = { "$ref" = "#" } } }'
    (tmp_path / "gigachad.toml").write_text(f'[organs.chain]\nprompt = ""\nschema = {schema}')
    with patch.object(properties, "check", wraps=properties.check) as check:
        properties.fuzz_route(load_config(tmp_path), "chain", examples=3)
    assert check.call_count >= 3


def test_a_verifier_that_crashes_is_found(project):
    with pytest.raises(GigachadError, match="TypeError"):
        properties.fuzz_route(project("return 'total' in output or len(None)"), "total")


def test_a_verifier_that_raises_on_a_bad_answer_is_found(project):
    with pytest.raises(AssertionError, match="the verifier raised"):
        properties.fuzz_route(project("return bool(json.loads(output))"), "total")


def test_a_verifier_that_depends_on_layout_is_found(project):
    with pytest.raises(AssertionError, match="layout"):
        properties.fuzz_route(project("""return output == '{"total": 3}'"""), "total")


def test_a_verifier_that_hangs_is_stopped(project, monkeypatch):
    monkeypatch.setattr(properties, "HANG_SECONDS", 0.05)
    with pytest.raises(properties.Hang, match="total gave no verdict"):
        properties.fuzz_route(project("time.sleep(60)"), "total")


def test_a_shim_that_guesses_is_found(monkeypatch):
    def guess(text):
        try:
            return json.loads(text)
        except ValueError:
            return []

    monkeypatch.setattr(properties, "repair_json", guess)
    with pytest.raises(AssertionError, match="became"):
        properties.fuzz_shim(examples=10)


@pytest.mark.parametrize("kind", [*SURFACE, *STRUCTURE, *WRAPPERS])
def test_each_damage_breaks_the_json_and_is_repaired(kind):
    value = {
        "part_name": "waste heat",
        "lines": ["a\nb", 'a "b" c', "\\d+", "cold air"],
        "x": [0.5, True],
    }
    document = Document.of(value, Random(0))
    (SURFACE | STRUCTURE | WRAPPERS)[kind](document)
    with pytest.raises(Refusal):
        parse_json(document.text)
    assert repair_json(document.text) == value
