import json
import re
import shutil
from pathlib import Path

import pytest

from gigachad.backends import checkpoint
from gigachad.config import load_config
from gigachad.tools.ledger import assess, organ_fingerprint
from invoice_project import gigachad, run_pytest, write_project
from tiny_models import make_model

BASELINE, SUMMARY = "baselines/default/bills.json", "run/summary.json"
CLAIM = {
    "text": "Bills are read",
    "figure": "5/6",
    "command": "pytest -m bills",
    "evidence": BASELINE,
    "path": ["runs.-1.passed", "runs.0.total"],
    "format": "{}/{}",
}
BENCHMARK = {"evidence": "bench.json", "path": "ratio", "format": "{:.1f}x", "figure": "2.5x"}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    write_project(folder)
    done = run_pytest(folder, "-m", "bills", "--gigachad-update", "--gigachad-out=run")
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.fixture
def scripted(recorded, tmp_path, monkeypatch):
    shutil.copytree(recorded, tmp_path, dirs_exist_ok=True)
    (tmp_path / "reports").mkdir(exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real(scripted):
    """The same results, as if from models that do not exist and so cannot be loaded."""
    for name in (BASELINE, SUMMARY, "gigachad.toml"):
        edit(name, "python:clerks:", "cpu:./absent-")
        edit(name, r'\.function"', '.engine"', needed=False)


def edit(name, pattern, replacement, needed=True):
    text, count = re.subn(pattern, replacement, Path(name).read_text())
    assert count or not needed
    Path(name).write_text(text)


def declare(table):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in table.items())
    Path("reports/claims.toml").write_text("[claims.bills]\n" + "".join(lines))


def classed(table=CLAIM, **changes):
    declare(table | changes)
    [entry] = assess(load_config())
    return entry.standing, "; ".join(entry.remarks)


def benchmark(figures, **changes):
    Path("bench.json").write_text(json.dumps({"ratio": 2.47} | figures))
    return classed(CLAIM | BENCHMARK, **changes)


def test_a_scripted_model_makes_a_claim_scaffold(scripted):
    assert classed() == ("scaffold", "scripted models")


def test_real_models_make_it_measured(real):
    assert classed() == ("measured runtime", "")
    rate = {"format": "{:.1%}", "figure": "83.3%"}
    assert classed(path="pass_rate.rate", **rate) == ("measured runtime", "")
    assert classed(evidence=SUMMARY, path="suites.bills.pass_rate.rate", **rate)[1] == ""
    outcomes = ["runs.0.outcomes.wound", "runs.0.organ_passed"]
    assert classed(path=outcomes, figure="1/2") == ("measured runtime", "")


def test_a_scripted_fallback_alone_makes_it_scaffold(real):
    edit(BASELINE, "cpu:./absent-large", "python:clerks:large")
    assert classed()[0] == "scaffold"


@pytest.mark.parametrize(
    ("figures", "standing"),
    [
        ({}, "measured runtime"),
        ({"pruned": [{"killed": 3}]}, "measured model surgery"),
        ({"fingerprint": {"model.adapter": "ab"}}, "measured model surgery"),
        ({"killed": 3, "stand_in": True}, "scaffold"),
        ({"stand_in": False}, "measured runtime"),
        ({"rows": [{"models": ["cpu:a", "replay:trace"]}]}, "scaffold"),
    ],
)
def test_a_benchmark_is_classed_by_what_it_holds(scripted, figures, standing):
    assert benchmark(figures)[0] == standing


def test_a_benchmark_may_rest_on_a_prompt_alone(scripted):
    prompt = organ_fingerprint(load_config(), ["bill"])["bill.prompt"]
    figures = {"model": "cpu:a", "fingerprint": {"bill.prompt": prompt}}
    assert benchmark(figures) == ("measured runtime", "")
    edit("gigachad.toml", "Give the", "State the")
    assert benchmark(figures) == ("unsafe", "stale: bill.prompt changed")


def test_a_benchmark_goes_stale_by_its_own_fingerprint(scripted):
    assert "not checked for staleness" in benchmark({"model": "cpu:a"})[1]
    figures = {"model": "cpu:a", "fingerprint": organ_fingerprint(load_config(), ["bill"])}
    assert benchmark(figures) == ("measured runtime", "")
    edit("gigachad.toml", "Give the", "State the")
    assert benchmark(figures) == ("unsafe", "stale: bill.prompt changed")


@pytest.mark.parametrize(
    ("file", "old", "new", "part"),
    [
        ("gigachad.toml", "Give the", "State the", "bill.prompt"),
        ("gigachad.toml", "prompt =", "max_tokens = 9\nprompt =", "bill.decoding"),
        ("gigachad.toml", "route =", "temperature = 1\nroute =", "bill.decoding"),
        ("gigachad.toml", '"number"', '"integer"', "bill.verifier"),
        ("gigachad.toml", r"\Z", "[repair]\nwound = false", "wound.candidates"),
        ("gigachad.toml", "absent-small", "other", "the model of the profile default"),
        ("gigachad.toml", r"\.bills\]", ".renamed]", "unknown suite 'bills'"),
        ("bills.jsonl", ".*never.*\n", "", "tasks"),
        (BASELINE, r'"content": "', '"content": "0', "tasks"),
    ],
)
def test_a_change_makes_evidence_stale(real, file, old, new, part):
    edit(file, old, new)
    standing, remarks = classed()
    assert standing == "unsafe"
    assert remarks.startswith("stale: ")
    assert part in remarks


def record_parts(parts):
    baseline = json.loads(Path(BASELINE).read_text())
    baseline["fingerprint"] |= parts
    Path(BASELINE).write_text(json.dumps(baseline))


def test_retrained_weights_make_evidence_stale(real):
    make_model(folder := Path("absent-small"))
    record_parts({"model.weights": checkpoint.fingerprint(folder)["weights"]})
    assert classed() == ("measured runtime", "")
    make_model(folder, seed=1)
    assert classed() == ("unsafe", "stale: model.weights changed")


def test_a_new_retrained_or_dropped_adapter_makes_evidence_stale(real):
    stale = ("unsafe", "stale: bill.adapter changed")
    (folder := Path("tuned")).mkdir()
    for name in checkpoint.ADAPTER_FILES:
        (folder / name).write_text("old")
    edit("gigachad.toml", "prompt =", 'adapter = "tuned"\nprompt =')
    assert classed() == stale
    record_parts({"bill.weights": "ab", "bill.adapter": checkpoint.adapter_digest(folder)})
    assert classed() == ("measured model surgery", "")
    (folder / checkpoint.ADAPTER_FILES[1]).write_text("newer")
    assert classed() == stale
    edit("gigachad.toml", 'adapter = "tuned"', "")
    assert classed() == stale


def test_a_run_on_another_task_file(real):
    shutil.copy("bills.jsonl", "held_out.jsonl")
    edit("bills.jsonl", ".*never.*\n", "")
    assert classed(tasks="held_out.jsonl") == ("measured runtime", "")


def test_a_partial_run_is_noted(real):
    edit(BASELINE, r'(?s) *"needs-never.*?]},\n(?= {4}"needs)', "")
    assert classed(figure="5/5") == ("measured runtime", "only 5 of 6 tasks were run")


def test_a_lenient_verifier_makes_it_unsafe(real):
    Path("lenient_check.py").write_text("def check(output):\n    return True\n")
    edit("gigachad.toml", "prompt =", 'verifier = "lenient_check:check"\nprompt =')
    assert "the bill verifier fails its audit" in classed()[1]
    assert benchmark({}, routes=["bill"]) == ("unsafe", "the bill verifier fails its audit")


def test_tests_are_scaffold_and_nothing_is_unsafe(scripted):
    bare = {"text": "It works"}
    assert classed(bare) == ("unsafe", "no evidence")
    assert classed(bare, test="test_bills.py::test_bill[a::b]") == ("scaffold", "")
    assert classed(bare, test="test_bills.py::test_gone")[0] == "unsafe"
    assert classed(bare, test="gone.py")[0] == "unsafe"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"figure": "6/6"}, "the evidence says 5/6, not 6/6"),
        ({"evidence": "gone.json"}, "figure: gone.json: No such file"),
        ({"path": "pass_rates.rate"}, "did you mean 'pass_rate'?"),
        ({"path": "pass_rate"}, "it holds rate, interval, tasks"),
        ({"path": "runs.3.passed"}, "unknown key '3'"),
        ({"format": "5/6"}, "it must show each value"),
        ({"format": "{}/{}/{}"}, "does not fit"),
        ({"quote": "{figure}"}, "README.md: No such file"),
    ],
)
def test_a_disagreement_fails_even_where_the_ledger_is_current(real, capsys, changes, message):
    declare(CLAIM | changes)
    assert gigachad(capsys, "ledger")[0] == 1
    status, printed = gigachad(capsys, "ledger", "--check")
    assert status == 1
    assert message in printed
    assert "out of date" not in printed
    ledger = Path("reports/TRUTH_LEDGER.md").read_text()
    assert "| unsafe | Bills are read |" in ledger
    assert Path.cwd().name not in ledger


def test_a_rate_is_not_rounded_up_to_perfect(scripted):
    assert "rounds to 100%" in benchmark({"ratio": 0.997}, format="{:.0%}", figure="100%")[1]


def test_a_key_may_hold_dots(scripted):
    figures = {"1": {"7B": 9}, "1.7B": {"ratio": 2.5}}
    assert benchmark(figures, path="1.7B.ratio") == ("measured runtime", "")


@pytest.mark.parametrize(
    ("quote", "readme", "agrees"),
    [
        ("reads {figure} bills", "It reads\r\n  5/6 bills.", True),
        ("reads {figure} bills", "It reads 6/6 bills, and 5/6 memos.", False),
        ("{figure}", "It reads 5/6.", True),
        ("{figure}", "15/6, 0.5/6, 5/60 and 5/6.5", False),
    ],
)
def test_the_readme_must_quote_the_figure(real, quote, readme, agrees):
    Path("README.md").write_text(readme)
    assert classed(quote=quote)[0] == ("measured runtime" if agrees else "unsafe")


def test_check_notices_a_ledger_that_is_out_of_date(real, capsys):
    declare(CLAIM | {"text": "a | b <img>"})
    ledger = Path("reports/TRUTH_LEDGER.md")
    assert (gigachad(capsys, "ledger", "--check")[0], ledger.exists()) == (1, False)
    assert gigachad(capsys, "ledger")[0] == gigachad(capsys, "ledger", "--check")[0] == 0
    assert r"| measured runtime | a \| b \<img> | 5/6 | pytest -m bills |" in ledger.read_text()
    edit("gigachad.toml", "Give the", "State the")
    status, printed = gigachad(capsys, "ledger", "--check")
    assert status == 1
    assert "stale: bill.prompt changed" in printed
    assert "out of date" in printed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected tables such as [claims.NAME]"),
        ("[claim.a]", "claims.toml:1: claim: unknown key 'claim'; did you mean 'claims'?"),
        (
            '[claims.a]\ntext = "a"\nclass = "measured"',
            "claims.toml:3: claims.a.class: unknown key",
        ),
        ('\n[claims.a]\ntext = "a"\nfigure = 5', "claims.toml:2: claims.a: Expected `str`"),
        ('[claims.a]\ntext = "a"\nevidence = "e.json"', "needs `figure`"),
        ('[claims.a]\ntext = "a"\ntest = "t.py"\nfigure = "5"', "a test gives no figure"),
        ('[claims.a]\ntext = "a"\nfigure = "5"\nquote = "five"', "{figure} where that stands"),
        ('[claims.a]\ntext = "a"\nroutes = ["bil"]', "did you mean 'bill'?"),
        ("[claims.a]\ntext =", "claims.toml: Invalid value"),
    ],
)
def test_a_bad_claims_file_is_explained(scripted, capsys, text, message):
    Path("reports/claims.toml").write_text(text)
    status, printed = gigachad(capsys, "ledger")
    assert status == 2
    assert message in printed
