"""`gigachad sweep`, on a backend whose spec says how many tasks it gets right."""

import csv
import io
import json
import subprocess
import sys

import pytest

from gigachad.cli import main

BACKEND = """
import gigachad
EVENTS = []

class Dial(gigachad.Backend):
    '''`dial:12` is right on tasks 0 to 11; on 2 more if asked to be careful, 1 fewer at int4.'''
    repeatable = takes_precision = True

    def __init__(self, model):
        super().__init__(model)
        if model.target == "absent":
            raise OSError("no such weights")
        EVENTS.append(f"open {model.target}")

    def answer(self, request):
        print("chatter")
        number, (level, _, fault) = int(request.task), self.model.target.partition("!")
        level = int(level) + 2 * ("careful" in request.messages[0]["content"])
        level -= self.model.precision == "int4"
        if fault and number == 19:
            return gigachad.Completion.failed(fault)
        return gigachad.Completion(str(number) if number < level else "no", "stop", 7, 3, 250.0)

    def close(self):
        EVENTS.append(f"close {self.model.target}")

def coin(request):
    return request.task if request.seed % 2 else "no"

def brief(output):
    return 1 / len(output)

def is_number(output):
    return output.isdigit()

def anything(output):
    return True

def drifting():
    EVENTS.append("read")
    yield {"input": str(len(EVENTS)), "expected": "1"}
"""
CONFIG = """
[profiles.default]
model = "dial:10"
fallback = "dial:20"
[organs.plain]
prompt = "Repeat."
verifier = "dial:is_number"
[organs.careful]
extends = "plain"
prompt = "Repeat, and be careful."
[organs.lenient]
extends = "plain"
verifier = "dial:anything"
[organs.own_scorer]
extends = "plain"
scorers = ["dial:anything"]
[organs.leaky]
extends = "plain"
examples = [{ input = "3", output = "3" }]
[suites.drifting]
tasks = "dial:drifting"
[suites.echo]
tasks = "tasks.jsonl"
route = "plain"
"""


def write_tasks(path, row=lambda n: {}):
    rows = ({"id": f"t{n}", "input": str(n), "expected": str(n)} | row(n) for n in range(20))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def sweep(tmp_path, monkeypatch, capsys):
    (tmp_path / "dial.py").write_text(BACKEND)
    (metadata := tmp_path / "dial-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: dial\nVersion: 1\n")
    # What an entry point loads is kept by its text, and each test needs its own module.
    module = f"dial_{tmp_path.name}"
    (tmp_path / f"{module}.py").write_text("from dial import Dial")
    (metadata / "entry_points.txt").write_text(f"[gigachad.backends]\ndial = {module}:Dial")
    write_tasks(tmp_path / "tasks.jsonl")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(*words, suite="echo", more="", status=0):
        (tmp_path / "gigachad.toml").write_text(CONFIG + more)
        code, said = main(["sweep", suite, *words]), capsys.readouterr()
        assert code == status, said.err
        if status == 2:
            return said.err
        return json.loads(said.out) if "--format=json" in words else said.out

    yield run
    sys.modules.pop("dial", None)


def events():
    return sys.modules["dial"].EVENTS


def models(*targets):
    return [f"--model=dial:{target}" for target in targets]


ORGANS = ["--organ=plain", "--organ=careful"]


def test_every_combination_is_ranked_against_the_best(sweep):
    result = sweep(*models(4, 16), *ORGANS, "--format=json")
    rows = result["rows"]
    passes = [row["scores"]["pass_rate"] for row in rows]
    assert [(row["rank"], row["model"], row["organ"]) for row in rows] == [
        (1, "dial:16", "careful"),
        (2, "dial:16", "plain"),
        (3, "dial:4", "careful"),
        (4, "dial:4", "plain"),
    ]
    assert [figure["rate"] for figure in passes] == [0.9, 0.8, 0.3, 0.2]
    assert [figure["difference"] for figure in passes] == [None, -0.1, -0.6, -0.7]
    assert [figure["real"] for figure in passes] == [None, False, True, True]
    assert (result["comparisons"], passes[3]["p"]) == (6, pytest.approx(6 * 2 / 2**14))
    assert all(row["scores"]["scores.exact"] == row["scores"]["pass_rate"] for row in rows)
    assert {(row["tokens_per_case"], row["seconds_per_case"]) for row in rows} == {(10, 0.25)}


def test_a_difference_that_stands_alone_does_not_stand_among_many(sweep):
    def real(*targets):
        rows = sweep(*models(*targets), "--format=json")["rows"]
        return rows[-1]["scores"]["pass_rate"]["real"]

    assert (real(16, 10), real(16, 13, 10)) == (True, False)


def test_each_scorer_has_its_own_figures_and_ties_share_a_rank(sweep):
    more = 'scorers = ["exact", { name = "dial:brief", as = "brief" }]'
    result = sweep(*models(0, 20, 30), "--format=json", more=more)
    assert [row["rank"] for row in result["rows"]] == [1, 1, 3]
    worst = result["rows"][-1]["scores"]["scores.brief"]
    assert (worst["rate"], worst["difference"], worst["real"]) == (0.5, -0.25, True)
    assert result["comparisons"] == 6
    assert "| right = exact | from the best | real? | brief |" in sweep(
        *models(0, 20), "--format=markdown", more=more
    )


def test_each_model_is_loaded_once_and_closed_before_the_next(sweep):
    sweep(*models(4, 16), *ORGANS)
    assert events() == ["open 4", "close 4", "open 16", "close 16"]


def test_organs_with_models_of_their_own_are_grouped_by_them(sweep):
    more = '[organs.other]\nextends = "plain"\nmodel = "dial:5"'
    sweep("--organ=plain", "--organ=other", "--organ=careful", more=more)
    assert events() == ["open 10", "close 10", "open 5", "close 5"]


def test_the_fallback_is_loaded_once_and_its_share_is_shown(sweep):
    said = sweep(*models(4, 16), more='policy = "escalate"\n[repair]\nwound = false')
    assert events() == ["open 4", "open 20", "close 4", "open 16", "close 20", "close 16"]
    assert "dial:4: 16 cases went to the fallback model" in said


def test_a_model_that_takes_no_precision_runs_once(sweep):
    words = ["--model=dial:20", "--model=python:dial:coin", "--precision=int4", "--precision=fp32"]
    rows = sweep(*words, "--format=json")["rows"]
    assert [(row["precision"], row["noisy"]) for row in rows] == [
        ("fp32", False),
        ("int4", False),
        (None, True),
    ]


def test_a_noisy_model_says_how_many_runs_it_had(sweep):
    said = sweep("--model=dial:20", "--model=python:dial:coin", "--runs=3")
    assert "20 tasks x 3 runs" in said
    assert "python:dial:coin: noisy, with 3 runs of each task" in said
    assert said.count("noisy") == 1


def test_more_runs_feign_no_evidence(sweep):
    def scores(runs):
        return sweep(*models(16, 13), f"--runs={runs}", "--format=json")["rows"][1]["scores"]

    assert scores(1) == scores(5)


def test_the_seed_reaches_the_model(sweep):
    def rate(seed):
        (row,) = sweep("--model=python:dial:coin", f"--seed={seed}", "--format=json")["rows"]
        return row["scores"]["pass_rate"]["rate"]

    assert rate(0) == rate(0)
    assert len({rate(seed) for seed in range(4)}) > 1


def test_a_variant_with_an_error_is_not_ranked(sweep):
    result = sweep(*models("20!crash", "absent", 5), "--format=json", status=1)
    good, partial, absent = result["rows"]
    assert (good["rank"], good["model"], result["comparisons"]) == (1, "dial:5", 0)
    assert (partial["rank"], partial["scores"], absent["rank"]) == (None, {}, None)
    assert partial["error"] == "1 of 20 cases failed to run; the first, t19: crash"
    assert "no such weights" in absent["error"]


@pytest.mark.parametrize("kind", ["text", "markdown", "csv"])
def test_every_variant_may_fail(sweep, kind):
    assert "no such weights" in sweep(*models("absent"), f"--format={kind}", status=1)


def test_text_from_elsewhere_is_inert(sweep, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "hunter2hunter2")
    more = '[organs."=1+1"]\nextends = "plain"'
    words = [*models(5, "5!<b>|\x1b[2J hunter2hunter2"), "--organ==1+1"]
    table = sweep(*words, "--format=csv", more=more, status=1)
    good, bad = csv.DictReader(io.StringIO(table))
    assert (good["organ"], good["pass_rate"], bad["pass_rate"]) == ("'=1+1", "0.25", "")
    page = sweep(*words, "--format=markdown", more=more, status=1)
    assert r"t19: \<b>\|" in page
    assert not any(text in table + page for text in ("\x1b", "hunter2"))


@pytest.mark.parametrize("named", [range(20), range(5)])
def test_an_organ_also_replaces_the_route_where_rows_name_it(sweep, tmp_path, named):
    write_tasks(tmp_path / "own.jsonl", lambda n: {"route": "plain"} if n in named else {})
    rows = sweep(*models(2), *ORGANS, "--tasks=own.jsonl", "--format=json")["rows"]
    rates = [(row["organ"], row["scores"]["pass_rate"]["rate"]) for row in rows]
    assert rates == [("careful", 0.2), ("plain", 0.1)]
    assert "few-shot example" in sweep("--organ=leaky", "--tasks=own.jsonl", status=2)


def test_rows_of_several_routes_are_not_given_to_one_organ(sweep, tmp_path):
    write_tasks(tmp_path / "tasks.jsonl", lambda n: {"route": ("plain", "lenient")[n % 2]})
    assert "rows of echo name lenient" in sweep(*ORGANS, status=2)
    assert "lenient, plain" in sweep(*models(4, 16))


def test_a_lenient_check_cannot_win(sweep, tmp_path):
    rows = sweep("--organ=plain", "--organ=lenient", "--format=json")["rows"]
    assert [row["rank"] for row in rows] == [1, 1]
    write_tasks(tmp_path / "tasks.jsonl", lambda n: {"expected": None})
    assert "different checks" in sweep("--organ=plain", "--organ=lenient", status=2)
    said = sweep(*ORGANS)
    assert "checked" in said
    assert "pass by the check alone: 20 of 20" in said


@pytest.mark.parametrize(
    ("suite", "words", "cause"),
    [
        ("ecko", [], "did you mean 'echo'"),
        ("echo", ["--organ=plain", "--organ=carful"], "did you mean 'careful'"),
        ("echo", ["--organ=plain", "--organ=own_scorer"], "different scorers"),
        ("echo", ["--organ=plain", "--organ=leaky"], "few-shot example"),
        ("drifting", ORGANS, "different tasks"),
        ("echo", models(4, 4), "given twice"),
        ("echo", [*models(4), "--model=dail:4"], "did you mean 'dial'"),
        ("echo", ["--model="], "the model is empty"),
        ("echo", ["--model=python:dial:coin", "--precision=int4"], "would change nothing"),
        ("echo", ["--runs=0"], "--runs must be"),
        ("echo", ["--profile=tiy"], "did you mean 'tiny'"),
        ("echo", ["--tasks=absent.csv"], "absent.csv"),
    ],
)
def test_a_mistake_is_refused_before_any_model_runs(sweep, tmp_path, suite, words, cause):
    assert cause in sweep(*words, suite=suite, status=2)
    assert not (tmp_path / "reports").exists()


@pytest.mark.parametrize("out", [[], ["--out=."]])
def test_git_sees_no_results_and_compare_reads_them(sweep, tmp_path, capsys, out):
    subprocess.run(["git", "init", "--quiet"], check=True)
    result = sweep(*models(4, 16), *out, "--format=json")
    (stored,) = tmp_path.rglob("sweep.json")
    assert json.loads(stored.read_text()) == result
    status = subprocess.check_output(["git", "status", "--short", "-uall"], text=True)
    assert "tasks.jsonl" in status
    assert not any(word in status for word in ("sweep.", "variant", ".gitignore", ".lock"))
    assert main(["compare", *(row["results"] for row in result["rows"])]) == 0
    assert "-60.0" in capsys.readouterr().out
