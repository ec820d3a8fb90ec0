"""`gigachad drift`, against the same figures computed in transformers."""

import copy
import gc
import json
import shutil
import tracemalloc
from pathlib import Path

import pytest
from tokenizers import Tokenizer

from drift_project import INPUTS, LIMIT, SYSTEM, write_tasks
from gigachad.backends.cpu.network import Network

torch = pytest.importorskip("torch")


def by_transformers(reference, candidate):
    """By task, each answer token's KL and whether the top tokens agree."""
    tokenizer, found = pytest.importorskip("transformers").AutoTokenizer.from_pretrained("base"), {}
    for name, text in INPUTS.items():
        turns = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": text}]
        prompt = tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )["input_ids"]
        whole = reference.generate(prompt, max_new_tokens=LIMIT, do_sample=False, pad_token_id=0)
        old, new = (
            model(whole).logits[0, prompt.shape[1] - 1 : -1].detach().log_softmax(-1)
            for model in (reference, candidate)
        )
        kl = torch.nn.functional.kl_div(new, old, log_target=True, reduction="none").sum(-1)
        found[name] = kl, (old.argmax(-1) == new.argmax(-1)).float()
    return found


def assert_agrees(found, expected):
    kl, agreed = (torch.cat(column) for column in zip(*expected.values(), strict=True))
    assert found["tokens"] == len(kl)
    assert found["kl"] == pytest.approx(float(kl.mean()), rel=1e-3)
    assert found["top_token_agreement"] == pytest.approx(float(agreed.mean()))
    assert found["worst_tokens"][0]["kl"] == pytest.approx(float(kl.max()), rel=1e-3)


@pytest.mark.parametrize("kind", ["cpu", "transformers"])
def test_it_agrees_with_transformers(command, checkpoints, kind):
    found = command(f"drift base {kind}:moved --suite words --json")
    assert_agrees(found, expected := by_transformers(*checkpoints[1:]))
    assert 0 < found["kl_interval"][0] < found["kl"] < found["kl_interval"][1]
    assert found["top_token_agreement"] < 1
    worst = sorted(expected, key=lambda name: -expected[name][0].mean())
    assert [shift["task"] for shift in found["worst_tasks"]] == worst
    token = found["worst_tokens"][0]
    assert expected[token["task"]][0].argmax() == token["position"]


def test_an_adapter_drifts_as_in_peft(command, checkpoints):
    peft, base = pytest.importorskip("peft"), checkpoints[1]
    settings = peft.LoraConfig(r=2, target_modules=["v_proj"], init_lora_weights=False)
    (tuned := peft.get_peft_model(copy.deepcopy(base), settings)).save_pretrained("tuned")
    found = command("drift base base --suite words --adapter tuned --json")
    assert_agrees(found, by_transformers(base, tuned))


def test_in_multiple_choice_the_answer_is_the_references_likeliest(command, checkpoints):
    def log_chances(model, choice):
        ids = tokenizer.encode(f"Question: Who?\nAnswer: {choice}").ids
        size, rows = len(choice) + 1, model(torch.tensor([ids[:-1]])).logits[0].log_softmax(-1)
        return rows[-size:], rows[-size:][range(size), ids[-size:]].sum()

    (_, base, moved), choices = checkpoints, ["nobody at all", "me", "never"]
    tokenizer = Tokenizer.from_file("base/tokenizer.json")
    write_tasks(Path(), {"ask": "Who?"}, choices=choices, route="multiple_choice")
    likeliest = max(choices, key=lambda choice: log_chances(base, choice)[1])
    old, new = (log_chances(model, likeliest)[0] for model in (base, moved))
    expected = (old.exp() * (old - new)).sum(-1), (old.argmax(-1) == new.argmax(-1)).float()
    assert_agrees(command("drift base moved --suite words --json"), {"ask": expected})


def test_only_the_candidate_takes_the_precision(command):
    same, int8, int4 = (
        command(f"drift base base --suite words --precision {precision} --json")
        for precision in ("fp32", "int8", "int4")
    )
    assert (same["kl"], same["top_token_agreement"], same["worst_tokens"]) == (0, 1, [])
    assert 0 < 5 * int8["kl"] < int4["kl"]
    assert (int4["reference"], int4["candidate"]) == ("cpu:base at fp32", "cpu:base at int4")


def test_a_changed_chat_template_is_drift_but_a_tokenizer_saved_again_is_not(command):
    shutil.copytree("base", "copy")
    path = Path("copy/tokenizer.json")
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4))
    assert command("drift base copy --suite words --json")["kl"] == 0
    path = Path("copy/tokenizer_config.json")
    path.write_text(path.read_text().replace("assistant", "robot"))
    assert command("drift base copy --suite words --json")["kl"] > 0.01


def test_one_task_has_no_interval_however_often_it_is_copied(command):
    write_tasks(Path(), {"\x1b[2J": "Rope", "again": "Rope"})
    said = command("drift base moved --suite words")
    assert "in answer to 1 task; one task gives no interval" in said
    assert "\x1b" not in said


def test_the_shared_opening_is_read_once_by_each_model(command, monkeypatch):
    read, lengths = Network.read, []

    def counting(self, ids, *rest, **options):
        lengths.append(len(ids))
        return read(self, ids, *rest, **options)

    monkeypatch.setattr(Network, "read", counting)
    write_tasks(Path(), {name: name for name in "abcdef"})
    command("drift base moved --suite words --json")
    assert sum(length > len(SYSTEM) for length in lengths) == 2


def test_memory_does_not_grow_with_the_tasks(command):
    def peak(count):
        write_tasks(Path(), {f"t{number}": f"{number:03}" for number in range(count)})
        gc.collect()
        tracemalloc.start()
        try:
            command("drift base moved --suite words --json")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    command("drift base moved --suite words --json")
    one_tasks_logits = LIMIT * 259 * 4
    assert peak(192) - peak(64) < 128 * one_tasks_logits / 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("base foreign --suite words", "different tokenizers"),
        ("base python:model:small --suite words", "needs logits, which the python backend lacks"),
        ("base transformers:base --suite words --precision int4", "would change nothing"),
        ("base ./absent --suite words", "not a folder"),
        ("base base --suite wrds", "did you mean 'words'"),
        ("base base --suite words --adapter absent", "absent"),
    ],
)
def test_what_cannot_be_compared_is_refused(command, words, cause):
    assert cause in command(f"drift {words}", status=2)


def test_ruined_weights_get_no_figure(command, checkpoints):
    ruined = copy.deepcopy(checkpoints[1])
    ruined.model.norm.weight[0] = float("nan")
    ruined.save_pretrained("moved")
    assert "NaN or infinite" in command("drift base transformers:moved --suite words", status=2)
