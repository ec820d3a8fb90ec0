"""`gigachad train`, on a tiny random model."""

import json
from pathlib import Path
from threading import Event

import pytest

from gigachad import Task, load_config
from gigachad.backends.chat import ChatTokenizer
from gigachad.backends.registry import open_backend
from gigachad.core.model import Model
from gigachad.core.trace import read_trace
from gigachad.tools.training import fitting, train
from gigachad.tools.training.learner import Learner
from gigachad.tools.training.rows import Row
from stored_runs import declare, project, write_rows
from tiny_models import make_model

torch, peft = pytest.importorskip("torch"), pytest.importorskip("peft")
SIZES = {"hidden_size": 64, "intermediate_size": 96, "initializer_range": 0.3}
CONFIG = """
[profiles.default]
model = "cpu:base"
fallback = "none"
precision = "fp32"

[organs.reply]
prompt = "Say whether it will do."
max_tokens = 12
examples = [{ input = "a hat", output = "no" }]

[organs.tagged]
prompt = "Tag it."
max_tokens = 16
schema = { type = "object", required = ["ok"], properties.ok.type = "boolean" }

[suites.exam]
tasks = "exam.jsonl"
route = "reply"
"""
QUICK = ("--data", "rows.jsonl", "--no-compare", "--steps", 6)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    make_model(folder := tmp_path_factory.mktemp("base"), **SIZES)
    return folder


@pytest.fixture
def gigachad(tmp_path, monkeypatch, capsys, base):
    monkeypatch.setenv("GIGACHAD_DEVICE", "cpu")
    run = project(tmp_path, monkeypatch, capsys)
    Path("base").symlink_to(base)
    declare(CONFIG)
    write_rows("rows.jsonl", [{"input": f"item {n}", "expected": "yes"} for n in range(20)])
    write_rows("exam.jsonl", [{"input": f"item {n}", "expected": "yes"} for n in range(30, 36)])
    return run


@pytest.fixture
def taught(monkeypatch):
    """The rows of each run, as text."""
    seen, fit = [], train.fit

    def spy(learner, rows, *rest):
        decode = ChatTokenizer(Path("base")).decode
        seen[:] = [(decode(row.prompt), decode(row.answer)) for side in rows for row in side]
        return fit(learner, rows, *rest)

    monkeypatch.setattr(train, "fit", spy)
    return seen


def weights(folder):
    return Path(folder, "adapter_model.safetensors").read_bytes()


def test_an_adapter_that_gains_is_green_and_loads_in_peft(gigachad, base):
    ran = gigachad("train", "reply", "out", "--data", "rows.jsonl", "--learning-rate", 0.01)
    assert ran.status == 0, ran
    assert "0.0% -> 100.0%" in ran.out
    assert ran.row("pass", "exam.min_gain")
    assert "left" in ran.err
    record = json.loads(Path("out/training.json").read_text())
    assert record["rows"] == {"learnt": 18, "held_back": 2}
    assert [(each["file"], each["rows"]) for each in record["sources"]] == [("rows.jsonl", 20)]
    assert not list(Path().glob(".out*"))
    assert str(base) not in Path("out/adapter_config.json").read_text()
    transformers, ids = pytest.importorskip("transformers"), list(range(10, 40))
    theirs = peft.PeftModel.from_pretrained(
        transformers.AutoModelForCausalLM.from_pretrained(base), "out"
    )
    [ours] = open_backend(Model("cpu:base", "fp32", "out")).logits(ids)
    torch.testing.assert_close(
        torch.from_numpy(ours), theirs(torch.tensor([ids])).logits[0], atol=1e-2, rtol=1e-2
    )


def test_an_adapter_that_gains_nothing_is_red_and_kept(gigachad):
    ran = gigachad("train", "reply", "out", "--data", "rows.jsonl", "--steps", 1)
    assert ran.status == 1
    assert ran.row("FAIL", "exam.min_gain")
    assert weights("out")


def test_it_learns_the_very_prompt_that_the_organ_is_sent(gigachad, taught):
    gigachad("train", "reply", "out", *QUICK)
    chat = ChatTokenizer(Path("base"))
    request = load_config().route("reply").request(Task("item 3"))
    assert (chat.decode(chat.encode(request.messages)), "yes<|im_end|>") in taught
    assert len(taught) == 20


def test_the_wound_learns_the_very_prompt_that_it_is_sent(gigachad, taught):
    rows = [{"input": f"thing {n}", "route": "tagged", "expected": {"ok": True}} for n in range(4)]
    write_rows("rows.jsonl", rows)
    assert gigachad("train", "wound", "out", *QUICK).status == 0
    declare('[suites.same]\ntasks = "rows.jsonl"\npolicy = "escalate"\n')
    gigachad("sweep", "same", "--out", "run")
    chat, [trace] = ChatTokenizer(Path("base")), map(read_trace, Path("run").rglob("trace.jsonl"))
    drafts = [node for node in trace.nodes.values() if node.id.endswith("draft.0.0")]
    sent = {(chat.decode(chat.encode(node.prompt)), '{"ok": true}<|im_end|>') for node in drafts}
    assert len(sent) == 4
    assert set(taught) == sent


@pytest.mark.parametrize("shared", [0, 60])
def test_the_loss_and_its_gradient_are_those_of_the_answers_alone(base, monkeypatch, shared):
    monkeypatch.setattr("gigachad.tools.training.learner._has_fast_bf16", lambda *_: False)
    learner, opening = Learner(base, rank=2, seed=0), list(range(50, 50 + shared))
    for weight in learner.weights:
        weight.data.normal_(0, 0.05)
    rows = [Row([*opening, 5, 6], [7, 8, 2]), Row([*opening, 9, 10, 11, 12, 13], [14, 2])]
    learner.learn(rows)
    ours = [weight.grad.clone() for weight in learner.weights]
    learner.model.zero_grad()
    total = 0
    for prompt, answer in rows:
        ids, labels = [prompt + answer], [[-100] * len(prompt) + answer]
        ids, labels = (torch.tensor(each, device=learner.model.device) for each in (ids, labels))
        total += learner.model(ids, labels=labels).loss * len(answer) / 5
    total.backward()
    assert learner.loss(rows) == pytest.approx(total.item(), rel=1e-4)
    torch.testing.assert_close(ours, [each.grad for each in learner.weights], atol=1e-3, rtol=1e-3)


def test_a_killed_run_goes_on_and_ends_in_the_same_bytes(gigachad, monkeypatch):
    gigachad("train", "reply", "whole", *QUICK)
    gigachad("train", "reply", "other", *QUICK, "--seed", 1)
    batch, killed, steps = fitting._batch, Event(), []

    def stopping(rows, settings, step):
        if step == 3 and not killed.is_set():
            killed.set()
            raise KeyboardInterrupt
        steps.append(step)
        return batch(rows, settings, step)

    monkeypatch.setattr(fitting, "_batch", stopping)
    assert gigachad("train", "reply", "out", *QUICK).status == 130
    assert not Path("out").exists()
    assert "resuming after step 3 of 6" in gigachad("train", "reply", "out", *QUICK).err
    assert steps == list(range(6))
    assert weights("out") == weights("whole") != weights("other")


def test_it_stops_when_the_held_back_loss_does_and_keeps_the_best(gigachad, monkeypatch):
    losses = iter([3.0, 2.0, 1.0, 1.5, 1.6])
    monkeypatch.setattr(Learner, "loss", lambda *_: next(losses))
    gigachad("train", "reply", "out", *QUICK)
    record = json.loads(Path("out/training.json").read_text())
    assert (record["kept_step"], list(record["held_back_loss"])) == (2, list("01234"))


def test_it_goes_on_from_an_adapter(gigachad):
    gigachad("train", "reply", "first", *QUICK)
    gigachad("train", "reply", "second", *QUICK, "--from", "first")
    first, second = (json.loads(Path(n, "training.json").read_text()) for n in ("first", "second"))
    assert second["held_back_loss"]["0"] == pytest.approx(first["held_back_loss"]["6"], abs=0.05)
    assert "--rank" in gigachad("train", "reply", "x", *QUICK, "--from", "first", "--rank", 4).err


def test_overlap_with_a_scored_suite_is_refused_by_its_line(gigachad):
    write_rows("rows.jsonl", [{"input": f"Item {n}.", "expected": "yes"} for n in (1, 2, 31, 4)])
    ran = gigachad("train", "reply", "out", *QUICK)
    assert (ran.status, list(Path().glob("*out*"))) == (2, [])
    assert "rows.jsonl:3: " in ran.err
    assert "scored suite exam" in ran.err
    assert "Left out 1: a copy" in gigachad("train", "reply", "out", *QUICK, "--drop-overlap").err


def test_every_row_is_learnt_or_accounted_for(gigachad, taught):
    rows = [{"input": "a", "expected": ["yes", "aye"]}, {"input": "b", "expected": 3}]
    rows += [{"input": "c"}, {"input": "d", "expected": "far too long an answer"}]
    rows += [{"input": "e", "route": "tagged", "expected": {"ok": True}}]
    write_rows("rows.jsonl", rows)
    ran = gigachad("train", "reply", "out", *QUICK)
    assert sorted(answer for _, answer in taught) == ["3<|im_end|>", "yes<|im_end|>"]
    for cause in ("no `expected`", "an answer longer than", "a task of another route"):
        assert f"Left out 1: {cause}" in ran.err


def test_unscored_suites_are_the_default_source(gigachad, taught):
    declare('[suites.practice]\ntasks = "rows.jsonl"\nroute = "reply"\nscored = false\n')
    gigachad("train", "reply", "out", "--no-compare", "--steps", 1)
    assert len(taught) == 20


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("replly", "out"), "reply"),
        (("reply", "out"), "fewer than 2 tasks"),
        (("reply", "rows.jsonl", *QUICK), "already exists"),
        (("reply", "out", "--data", "gone.csv"), "gone.csv"),
        (("tagged", "out", "--data", "rows.jsonl"), "no scored suite asks tagged"),
        (("reply", "out", *QUICK, "--model", "python:m:f"), "takes no adapter"),
        (("reply", "out", *QUICK, "--learning-rate", "nan"), "--learning-rate must be"),
    ],
)
def test_bad_input_is_refused_before_any_step(gigachad, words, cause):
    ran = gigachad("train", *words)
    assert (ran.status, list(Path().glob("*out*"))) == (2, [])
    assert cause in ran.err
