import json
import sys
import textwrap

import pytest

from gigachad import GigachadError, Task
from gigachad.checks import check, check_fingerprint
from gigachad.config import load_config
from gigachad.probes.audit import audit_route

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
    verdict = check(project(f"reject_filler = true{SCHEMA}{EXAMPLE}").route("bill"), output, BILL)
    assert (verdict.code, verdict.fields) == (code, fields)


@pytest.mark.parametrize("vendor", ["TODO", "string", "Acme Tools"])
def test_filler_is_rejected_only_on_request(project, vendor):
    output = json.dumps({"vendor": vendor, "total": 1250})
    assert check(project(SCHEMA + EXAMPLE).route("bill"), output, BILL)


FORMATS = {
    "date": "2025-03-09",
    "date-time": "2025-03-09T14:30:00Z",
    "duration": "P1DT2H",
    "email": "a.b+c@example.org",
    "hostname": "example.org",
    "idn-email": "é@bücher.example",
    "idn-hostname": "bücher.example",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "iri": "https://bücher.example/é?q=1",
    "iri-reference": "../é",
    "json-pointer": "/a/0",
    "regex": "a+",
    "relative-json-pointer": "1/a",
    "time": "14:30:00Z",
    "uri": "https://example.org/a?b=1",
    "uri-reference": "../a",
    "uri-template": "/a/{b}",
    "uuid": "123e4567-e89b-12d3-a456-426614174000",
}


@pytest.mark.parametrize("draft", ["", '"$schema" = "http://json-schema.org/draft-07/schema#",'])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_checked(project, name, draft):
    organ = project(f'schema = {{ {draft} format = "{name}" }}').route("bill")
    assert check(organ, json.dumps(FORMATS[name]), BILL)
    assert check(organ, "7", BILL), "a format speaks only of text"
    assert not check(organ, json.dumps("custard @ {(dawn"), BILL)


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
    verdict = check(project('schema = "own_checks:Bill"', source).route("bill"), GOOD, BILL)
    assert verdict.fields == ("total",)
    assert "whole amounts only" in verdict.reason


@pytest.mark.parametrize(
    ("source", "code", "reason"),
    [
        ("def check(output): return 'Birch' in output", "ok", "passed"),
        ("def check(output, task): return 'Oak' in task.input", "rejected", "own_checks:check"),
        ("def check(output, task, organ): assert organ.name == 'bill'", "ok", "passed"),
        ("def check(output): assert not output, 'too wordy'", "rejected", "too wordy"),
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
    verdict = check(project(CHECK, source).route("bill"), GOOD, BILL)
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
        check(project(declaration, source).route("bill"), GOOD, BILL)


def test_the_fingerprint_follows_the_source_and_the_schema(project):
    versions = [(CHECK, "True"), (CHECK, "False"), (CHECK + SCHEMA, "False")]
    prints = {
        check_fingerprint(project(declaration, f"def check(output): return {result}").route("bill"))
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
        ("", "", ROWS, set()),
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
