"""`max_kl` and the gates on perplexity, through pytest."""

import shutil

import pytest

from drift_project import CONFIG, write_project
from gigachad.probes.drift.meter import Meter
from gigachad.report import render
from gigachad.results.summary import summarise

ORDINARY = """
import pytest

@pytest.mark.gigachad("words")
@pytest.mark.parametrize("text", ["Rope", "Who?"])
def test_reply(text, llm, grade):
    grade(llm([{"role": "user", "content": text}], max_tokens=8).text, expected="never")
"""


@pytest.fixture
def gated(checkpoints, project):
    def record(limits="max_kl = 0.01"):
        write_project(project.root, checkpoints, f"[gates.words]\n{limits}\n")
        assert project.record().ret == 0
        return project

    return record


def test_int8_is_green_where_int4_and_other_weights_are_red(gated):
    project = gated()
    assert project.run("--gigachad-precision=int8").ret == 0
    assert project.summary["suites"]["words"]["drift"][0]["divergence"]["kl"] > 0
    for option in ("--gigachad-precision=int4", "--gigachad-model=cpu:moved"):
        said = project.run(option)
        assert (said.ret, list(project.red)) == (1, ["words.max_kl"])
    assert "from cpu:base at fp32, on 4 tasks; allowed: 0.01" in project.red["words.max_kl"]
    said.stdout.fnmatch_lines(["token that moved most*"])
    shutil.rmtree("base")
    stored = summarise(project.trace)
    assert stored["suites"]["words"]["drift"][0]["divergence"]["tasks"] == 4
    assert '"worst_tokens":[{' in render(project.trace, stored)


def test_an_unchanged_model_is_not_asked_wherever_it_now_lies(gated, monkeypatch):
    project = gated("max_kl = 0\nmax_perplexity_growth = 0")
    for name in ("divergence", "_perplexity"):
        monkeypatch.setattr(Meter, name, lambda *_: pytest.fail("it was measured"))
    shutil.move("base", "elsewhere")
    assert project.run("--gigachad-model=cpu:elsewhere").ret == 0
    assert project.gates["words.max_kl"]["detail"] == "KL 0: the model is the baseline's"


def test_a_baseline_whose_model_is_gone_is_red_until_it_is_recorded_again(gated):
    project = gated("max_kl = 100")
    project.run("--gigachad-model=cpu:foreign")
    assert "different tokenizers" in project.red["words.max_kl"]
    shutil.copy("moved/model.safetensors", "base")
    project.run()
    assert "has changed since it was recorded, in its weights" in project.red["words.max_kl"]
    shutil.rmtree("base")
    project.edit("gigachad.toml", "cpu:base", "cpu:moved")
    project.edit("baselines/default/words.json", "cpu:base", "cpu:./base")
    project.run()
    assert "cannot be loaded" in project.red["words.max_kl"]
    assert "record one with: pytest -m words" in project.red["words.max_kl"]
    assert (project.record().ret, project.run().ret) == (0, 0)


def test_a_backend_without_logits_is_red_even_if_nothing_changed(project):
    project.configure("[gates.words]\nmax_kl = 1")
    project.record()
    project.run()
    assert "needs logits, which the python backend lacks" in project.red["words.max_kl"]
    assert "unset gates.words.max_kl" in project.red["words.max_kl"]


def test_perplexity_is_held_to_a_limit_and_to_the_baselines(gated):
    project = gated("max_perplexity = 1e6\nmax_perplexity_growth = 1e6")
    project.record("--gigachad-model=cpu:moved", "--gigachad-baselines=baselines")
    assert project.run().ret == 0
    [found] = project.summary["suites"]["words"]["drift"]
    old, new = found["reference_perplexity"], found["perplexity"]
    assert new > old
    limits = f"max_perplexity = {new * 0.99}\nmax_perplexity_growth = {(new / old - 1) * 0.99}"
    project.write("gigachad.toml", f"{CONFIG}[gates.words]\n{limits}")
    project.run()
    assert sorted(project.red) == ["words.max_perplexity", "words.max_perplexity_growth"]
    project.edit("gigachad.toml", "[gates.words]", '[gates.words]\nperplexity_text = "absent.txt"')
    project.run()
    assert "absent.txt: No such file" in project.red["words.max_perplexity"]


def test_an_unchanged_organ_does_not_dilute_a_changed_one(gated):
    project = gated()
    project.edit("gigachad.toml", "[suites", '[organs.other]\nextends = "say"\n[suites')
    project.edit("words.jsonl", '"id": "sum"', '"id": "sum", "route": "other"')
    project.record()
    project.edit("gigachad.toml", "[organs.other]", '[organs.other]\nmodel = "cpu:moved"')
    project.run()
    assert "on 1 task; allowed" in project.red["words.max_kl"]
    assert "say: KL 0" in project.red["words.max_kl"]


def test_a_run_that_is_cut_short_is_not_green(gated):
    project = gated()
    project.edit("test_words.py", "outcome.check()", "pytest.exit('enough', 0)")
    project.run("--gigachad-model=cpu:moved")
    assert "not measured" in project.red["words.max_kl"]


def test_xdist_gives_the_same_figures_for_both_kinds_of_test(gated):
    pytest.importorskip("xdist")
    project = gated()
    project.write("test_app.py", ORDINARY.replace('"words"', '"app"'))
    project.edit("gigachad.toml", "[gates.words]", "[gates.app]\nmax_kl = 0.01\n[gates.words]")
    both = ("-m", "words or app")
    assert project.record(*both).ret == 0
    project.run(*both, "--gigachad-model=cpu:moved")
    serial = project.trace.drifts
    assert project.spawn(*both, "--gigachad-model=cpu:moved", "-n1").ret == 1
    assert project.trace.drifts == serial
    assert sorted(project.red) == ["app.max_kl", "words.max_kl"]
    assert serial["app"].models[0].divergence.tasks == 2
