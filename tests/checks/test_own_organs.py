import json
import sys
import textwrap

import pytest

from gigachad import GigachadError, Task
from gigachad.checks import fingerprint, judge
from gigachad.config import load_config
from gigachad.probes.audit import audit_route
from gigachad.scorers.expected import field_matches

SCHEMA = """
schema.type = "object"
schema.required = ["vendor", "total"]
schema.properties = { vendor = { type = "string" }, total = { type = "number" } }
"""
EXAMPLE = """
[[organs.bill.examples]]
input = "Acme Tools sent a bill for 1250."
output = { vendor = "Acme Tools", total = 1250 }
"""
BILL = Task("Birch Mill charges 80.5 for planks.")
GOOD = '{"vendor": "Birch Mill", "total": 80.5}'
CHECK = 'verifier = "own_checks:check"\n'


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def make(declaration, source="", rows=()):
        (tmp_path / "own_checks.py").write_text("import json\n" + textwrap.dedent(source))
        (tmp_path / "bills.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        suite = '[suites.bills]\ntasks = "bills.jsonl"\nroute = "bill"\n' if rows else ""
        text = f'{suite}[organs.bill]\nprompt = "p"\n{declaration}'
        (tmp_path / "gigachad.toml").write_text(text)
        return load_config(tmp_path)

    yield make
    sys.modules.pop("own_checks", None)


@pytest.mark.parametrize(
    ("output", "code", "fields"),
    [
        (GOOD, "ok", ()),
        ('{"total": "80.5"}', "missing_field", ("vendor", "total")),
        ('{"vendor": "<vendor name>", "total": 1}', "placeholder", ("vendor",)),
        ('{"vendor": "Mill Mill Mill Mill", "total": 1}', "loop", ("vendor",)),
        ('{"vendor": "Acme Tools", "total": 1250}', "copied_example", ("vendor", "total")),
        ("[]", "wrong_type", ()),
    ],
)
def test_a_schema_alone(project, output, code, fields):
    verdict = judge(project(SCHEMA + EXAMPLE).route("bill"), output, BILL)
    assert (verdict.code, verdict.fields) == (code, fields)


def test_expected_is_compared_field_by_field(project):
    task = Task(BILL.input, expected={"vendor": "Oak Mill", "total": "80.50", "due": None})
    assert field_matches(GOOD, task) == {"vendor": False, "total": True, "due": True}
    assert field_matches("oops", task) == {"vendor": False, "total": False, "due": False}
    assert field_matches('{"n": true}', Task("", expected={"n": 1})) == {"n": False}
    verdict = judge(project(SCHEMA).route("bill"), GOOD, task)
    assert (verdict.code, verdict.fields) == ("wrong_value", ("vendor",))


def test_a_pydantic_models_own_validators_run(project):
    source = """
        from pydantic import BaseModel, field_validator
        class Bill(BaseModel):
            vendor: str
            total: float
            @field_validator("total")
            @classmethod
            def whole(cls, total):
                assert total == int(total), "whole amounts only"
                return total
    """
    verdict = judge(project('schema = "own_checks:Bill"', source).route("bill"), GOOD, BILL)
    assert verdict.fields == ("total",)
    assert "whole amounts only" in verdict.reason


@pytest.mark.parametrize(
    ("source", "code", "reason"),
    [
        ("def check(output): return 'Birch' in output", "ok", "passed"),
        ("def check(output, task): return 'Oak' in task.input", "rejected", "own_checks:check"),
        ("def check(output, task, organ): assert organ.name == 'bill'", "ok", "passed"),
        ("def check(output): assert not output, 'too wordy'", "rejected", "too wordy"),
        ("def check(output):\n  if not output: return True", "rejected", "rejected"),
        ("def check(output): return json.loads(output)['due']", "verifier_raised", "KeyError"),
        (
            "from gigachad import Verdict\ndef check(output): return Verdict(False, 'vat', 'no')",
            "vat",
            "no",
        ),
        ("def check(output):\n def size(): return len(output)\n assert size()", "ok", ""),
    ],
)
def test_a_plain_function(project, source, code, reason):
    verdict = judge(project(CHECK, source).route("bill"), GOOD, BILL)
    assert verdict.code == code
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("declaration", "source", "message"),
    [
        (CHECK, "def check(output): return typo", "NameError.*line 2"),
        (CHECK, "def check(output): return 'wrong'", "returned str"),
        (CHECK, "def check(): pass", "must take"),
        (CHECK, "", "cannot load"),
        ('schema = { type = "objet" }', "", r"organs\.bill\.schema\.type"),
        ('schema = { "$ref" = "other.json" }', "", "cannot resolve"),
    ],
)
def test_a_broken_verifier_is_an_error_and_not_a_miss(project, declaration, source, message):
    with pytest.raises(GigachadError, match=message):
        judge(project(declaration, source).route("bill"), GOOD, BILL)


def test_the_fingerprint_follows_the_source_and_the_schema(project):
    versions = [(CHECK, "True"), (CHECK, "False"), (CHECK + SCHEMA, "False")]
    prints = {
        fingerprint(project(declaration, f"def check(output): return {result}").route("bill"))
        for declaration, result in versions
    }
    assert len(prints) == 3


ROWS = [
    {"input": BILL.input, "expected": json.loads(GOOD)},
    {"input": "Pay Cedar Ltd 19 today.", "expected": {"vendor": "Cedar Ltd", "total": "19"}},
    {"input": "Dune Co wants 7.", "expected": {"total": 7}},
]
GROUNDED = """
    def check(output, task):
        bill = json.loads(output)
        assert bill["vendor"].istitle() and bill["vendor"] in task.input[:-1]
        assert f"{bill['total']:g}" in task.input
"""


@pytest.mark.parametrize(
    ("declaration", "source", "rows", "kinds"),
    [
        (SCHEMA, "", ROWS, set()),
        (CHECK + SCHEMA, GROUNDED, (), set()),
        (SCHEMA, "", (), {"changed_number"}),
        (CHECK, "def check(output): return True", (), {"stub", "loop", "truncation"}),
        (CHECK + SCHEMA, "def check(output): return True", ROWS, {"function_alone"}),
        (CHECK, "def check(output): return 'total' in json.loads(output)", ROWS, {"stub"}),
    ],
)
def test_the_audit_passes_a_strict_route_and_fails_a_lenient_one(
    project, declaration, source, rows, kinds
):
    audit = audit_route(project(declaration + EXAMPLE, source, rows), "bill")
    assert kinds <= {kind for kind, count in audit.wrong.items() if count.errors}
    assert audit.passed == (not kinds), audit.problems


def test_the_audit_fails_a_route_that_rejects_good_answers(project):
    audit = audit_route(project(CHECK + EXAMPLE, "def check(output): return False"), "bill")
    assert "too strict" in audit.problems[0]


def test_a_route_with_no_good_answer_is_not_measured(project):
    audit = audit_route(project(SCHEMA), "bill")
    assert (audit.measured, audit.passed) == (False, False)
