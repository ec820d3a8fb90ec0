"""Tiny random models that differ in known ways, and a project that asks them."""

import json
import shutil
from importlib import import_module

import pytest

from gigachad.backends.protocol import complete
from gigachad.backends.registry import open_backend
from gigachad.core.model import Model
from gigachad.core.request import Decoding, Request
from tiny_models import make_model

SYSTEM, LIMIT = "Answer as briefly as you can, and in plain words.", 12
INPUTS = {"long": "Why is the sea salty? " * 14, "rope": "Rope", "sum": "2 + 2", "ask": "Who?"}
CONFIG = f"""\
[profiles.default]
model = "cpu:base"
precision = "fp32"
[organs.say]
prompt = "{SYSTEM}"
max_tokens = {LIMIT}
[suites.words]
tasks = "words.jsonl"
route = "say"
"""


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """A folder with `base`, `moved` and `foreign`, and the first two as transformers has them."""
    torch, folder = pytest.importorskip("torch"), tmp_path_factory.mktemp("drift")
    small = {"hidden_size": 64, "intermediate_size": 64, "initializer_range": 0.2}
    base, moved = (make_model(folder / name, **small) for name in ("base", "moved"))
    for parameter in moved.parameters():
        parameter += 0.03 * torch.randn_like(parameter)
    for name, model in (("base", base), ("moved", moved)):
        model.lm_head.weight[:2] = 0  # A control token in an answer would fail the gate on leaks.
        model.save_pretrained(folder / name)
    shutil.copytree(folder / "base", folder / "foreign")
    definition = json.loads((path := folder / "foreign/tokenizer.json").read_text())
    vocabulary = definition["model"]["vocab"]
    vocabulary["Q"], vocabulary["Z"] = vocabulary["Z"], vocabulary["Q"]
    path.write_text(json.dumps(definition))
    # pytester unloads what a run imports, and the engine's libraries cannot be imported twice.
    import_module("gigachad.probes.drift.gating")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIGACHAD_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
        turns, decoding = [{"role": "user", "content": "Hi"}], Decoding(max_tokens=1)
        request = Request(organ="say", task="Hi", messages=turns, decoding=decoding)
        complete(open_backend(Model(f"cpu:{folder / 'base'}")), [request])
    return folder, base, moved


def write_project(root, checkpoints, more=""):
    shutil.copytree(checkpoints[0], root, dirs_exist_ok=True)
    (root / "gigachad.toml").write_text(CONFIG + more)
    write_tasks(root, INPUTS)


def write_tasks(root, inputs, **columns):
    rows = ({"id": n, "input": text, "expected": "never"} | columns for n, text in inputs.items())
    (root / "words.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
