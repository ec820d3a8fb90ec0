import json
import shutil
import sys
from pathlib import Path

import pytest

from gigachad import GigachadError
from gigachad.config import load_config
from gigachad.probes.audit import audit_route

SHAPE_ONLY = """
from gigachad.routes.ariz.check import verify_ariz
def check(output, task, organ):
    return verify_ariz(output, task, organ).shape
"""


@pytest.fixture
def swapped(tmp_path, monkeypatch):
    """A built-in route under another verifier."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def audit(route, source):
        (tmp_path / "lenient.py").write_text(source)
        (tmp_path / "gigachad.toml").write_text(
            f'[organs.{route}]\nextends = "{route}"\nverifier = "lenient:check"'
        )
        return audit_route(load_config(tmp_path), route)

    yield audit
    sys.modules.pop("lenient", None)


@pytest.mark.parametrize(
    "route",
    ["json_repair", "claim_extractor", "renderer", "cache_matcher", "router", "identity", "chat"],
)
def test_a_verifier_that_accepts_everything_fails(swapped, route):
    audit = swapped(route, "def check(output): return True")
    assert audit.false_accepts.errors > 1
    assert "lenient" in audit.problems[0]


def test_a_verifier_of_shape_alone_fails(swapped):
    audit = swapped("ariz", SHAPE_ONLY)
    accepted = {kind for kind, count in audit.wrong.items() if count.errors}
    assert {"copied_example", "echo", "loop", "repeated_field", "stub"} <= accepted
    assert "dropped_field" not in accepted


def test_what_only_a_key_could_tell_is_named(tmp_path):
    audit = audit_route(load_config(tmp_path), "triz_operator")
    assert audit.passed
    assert "cannot tell: another_task" in audit.report()


SCORERS = """
def anything(output, task):
    return True

def any_city(output, task):
    return output in ("Lima", "Oslo", "Rome")

def judge(output, task):
    raise SystemExit("a model was loaded")

judge.uses_model = True

def cities():
    yield {"input": "Capital of Peru?", "expected": "Lima"}
    yield {"input": "Capital of Norway?", "expected": "Oslo"}
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    """An organ with one suite, and by default no check."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def audit(scorers=(), rows=None, organ="", **options):
        (tmp_path / "own_scorers.py").write_text(SCORERS)
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows or ())))
        tasks = "rows.jsonl" if rows else "own_scorers:cities"
        suite = f'[suites.s]\ntasks = "{tasks}"\nroute = "own"\nscorers = {json.dumps(scorers)}'
        (tmp_path / "gigachad.toml").write_text(f'{suite}\n[organs.own]\nprompt = "p"\n{organ}')
        return audit_route(load_config(tmp_path), "own", **options)

    yield audit
    sys.modules.pop("own_scorers", None)


def keyed(*keys):
    return [
        {"input": f"Question {'abc'[n]}, on {key}?", "expected": key} for n, key in enumerate(keys)
    ]


@pytest.mark.parametrize(
    ("scorer", "rows"),
    [
        ("exact", None),
        ("exact", keyed("TODO", "done", "...")),
        ("contains", keyed(["Lima", "Lima, Peru"], "Oslo", "Lima")),
        ("label", keyed("spam", "ham", "Spam")),
        ("choice", keyed("A", "B", "A")),
        ("f1", keyed("the red fort", "a blue whale")),
        ("answer", keyed("Ada Lovelace", "1815", "the Thames")),
        ("number", keyed("3 and 4 make 7. #### 7", "9 less 2. #### 7", "#### 12")),
        ("regex", keyed(r"^\d{4}-\d\d$", "Lima")),
    ],
)
def test_an_organ_with_no_check_is_audited_through_its_scorer(own, scorer, rows):
    audit = own([scorer], rows)
    assert audit.passed, audit.problems
    assert audit.scored[f"{scorer}: nonsense"].cases >= 2


@pytest.mark.parametrize(
    ("scorer", "kind"), [("anything", "nonsense"), ("any_city", "another_task")]
)
def test_a_lenient_scorer_fails(own, scorer, kind):
    audit = own([f"own_scorers:{scorer}"])
    assert audit.scored[f"own_scorers:{scorer}: {kind}"].errors
    assert any("scorer is lenient" in problem for problem in audit.problems)


def test_a_placeholder_or_an_examples_answer_may_be_the_key(own):
    organ = """schema = { type = "object", required = ["status"] }
    examples = [{ input = "Not begun.", output = { status = "TODO" } }]"""
    statuses = ("TODO", "To be determined", "done")
    audit = own(rows=keyed(*({"status": status} for status in statuses)), organ=organ)
    assert audit.passed, audit.problems
    assert audit.false_rejects.cases == 4


def test_an_organ_with_no_check_and_no_key_is_not_measured(own):
    audit = own(rows=[{"input": "Hello."}], organ='examples = [{ input = "Hi", output = "Hi!" }]')
    assert (audit.measured, audit.problems) == (False, [])


def test_a_scorer_that_needs_a_model_is_asked_only_on_request(own):
    audit = own(["own_scorers:judge"])
    assert (audit.measured, audit.left_out) == (False, {"own_scorers:judge"})
    labelled = [{"input": "Peru?", "expected": "Lima", "output": "Lima", "ok": True}]
    assert not own(["own_scorers:judge"], labelled, models="never").agreement
    for rows, models in ((None, "always"), (labelled, "labelled")):
        with pytest.raises(GigachadError, match="a model was loaded"):
            own(["own_scorers:judge"], rows, models=models)


def test_agreement_with_labelled_rows(own):
    cells = [("Lima", True)] * 20 + [("It is Lima", "TRUE")] * 5
    cells += [("Lima", False)] * 10 + [("Oslo", "false")] * 15 + [("Oslo", None)]
    rows = [
        {"id": n, "input": "Peru?", "expected": "Lima", "output": output, "ok": ok}
        for n, (output, ok) in enumerate(cells)
    ]
    audit = own(["exact", "contains"], rows)
    exact, contains = audit.agreement
    assert (exact.rows, exact.false_accepts, exact.false_rejects) == (50, 10, 5)
    assert (exact.rate, exact.kappa, contains.kappa) == pytest.approx((0.7, 0.4, 0.6))
    assert "70.0% (56.2-80.9)" in audit.report()


def test_an_installed_route_brings_its_own_bank_and_damage(tmp_path, monkeypatch):
    files = {
        "shout-1.dist-info/METADATA": "Name: shout\nVersion: 1",
        "shout-1.dist-info/entry_points.txt": "[gigachad.routes]\nshout = shout_route",
        "shout_route/__init__.py": "def loud(output, task): return output.lower() == task.input",
        "shout_route/organ.toml": 'prompt = "Shout."\nverifier = "shout_route:loud"',
        "shout_route/bank.jsonl": '{"input": "hush", "answer": "HUSH"}',
        "shout_route/audit.py": "def wrong(good, task, organ): yield 'quiet', good.title()",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    audit = audit_route(load_config(tmp_path), "shout")
    assert (audit.good["bank"].cases, audit.wrong["quiet"].errors) == (1, 1)


@pytest.mark.parametrize("name", ["test_audit.py", "test_fuzz.py"])
def test_a_project_below_the_root_has_its_routes_checked(pytester, name):
    pytester.makeini("[pytest]")
    project = pytester.mkdir("project")
    (project / "gigachad.toml").write_text('[organs.own]\nprompt = ""\nschema = {type = "object"}')
    shutil.copy(Path(__file__).parents[2] / "suites" / name, project)
    pytester.runpytest_subprocess("project", "--co", "-q").stdout.fnmatch_lines(["*[[]own[]]"])
