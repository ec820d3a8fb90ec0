import json
import shutil
import signal
import tracemalloc
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from safetensors import deserialize
from safetensors.numpy import save_file

import physarum_reference as reference
from gigachad.cli import main
from gigachad.core.progress import progress
from gigachad.tools.surgery import model as surgery
from tiny_models import make_model

DTYPES = {"BF16": ml_dtypes.bfloat16, "F16": np.float16, "F32": np.float32}
PROJECTIONS = [
    *(f"model.layers.0.self_attn.{name}_proj.weight" for name in "qkvo"),
    *(f"model.layers.0.mlp.{name}_proj.weight" for name in ("gate", "up", "down")),
]
OTHERS = ["model.embed_tokens.weight", "lm_head.weight", "model.layers.0.self_attn.q_proj.bias"]


def normal(names, dtype=np.float32, shape=(20, 50)):
    random = np.random.default_rng(0)
    return {name: random.standard_normal(shape, np.float32).astype(dtype) for name in names}


def save(folder, tensors):
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})


def load(folder):
    return {
        name: np.frombuffer(entry["data"], DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for path in folder.glob("*.safetensors")
        for name, entry in deserialize(path.read_bytes())
    }


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(autouse=True)
def captured_progress(monkeypatch):
    """The plugin sends progress past pytest's capture."""
    monkeypatch.setattr(progress, "stream", None)


@pytest.fixture
def model(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    save(folder, normal(PROJECTIONS + OTHERS))
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def prune(capsys):
    def run(*words):
        assert main(["prune", *map(str, words)]) == 0
        return capsys.readouterr()

    return run


@pytest.fixture
def refusal(capsys, tmp_path):
    """The message of a command that must fail and leave every file as it was."""

    def run(*words):
        before = snapshot(tmp_path)
        assert main(["prune", *map(str, words)]) == 2
        assert snapshot(tmp_path) == before
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize("dtype", DTYPES.values())
def test_projections_follow_the_rule_and_all_else_is_kept(prune, model, out, dtype):
    tensors = normal(PROJECTIONS + OTHERS, dtype)
    save(model, tensors)
    before = snapshot(model)
    prune(f"cpu:{model}", out, "--block=16", "--iterations=9", "--beta=1", "--threshold=0.2")
    for name in PROJECTIONS:
        tensors[name][reference.killed(tensors[name].astype(np.float64), 16, 9, 1, 0.2)] = 0
    assert snapshot(model) == before
    save(model, tensors)
    assert (out / "model.safetensors").read_bytes() == (model / "model.safetensors").read_bytes()


@pytest.mark.parametrize("method", ["physarum", "magnitude"])
def test_sparsity_is_exact_and_each_share_names_its_denominator(prune, model, out, method):
    printed = prune(model, out, "--sparsity=0.22", f"--method={method}")
    assert {int((load(out)[name] == 0).sum()) for name in PROJECTIONS} == {220}
    assert f"{method} killed 1,540 of 7,000 weights in 7 projections" in printed.out
    assert "22.00% of projection weights, 15.40% of the whole model" in printed.out
    assert "pruning projection 1 of 7" in printed.err


def test_zeros_that_were_there_are_counted_apart(prune, model, out, tmp_path):
    record = json.loads(prune(model, out, "--sparsity=0.5", "--json").out)
    assert record == json.loads((out / "pruning.json").read_text())
    assert (record["killed"], record["zeros_before"], record["zeros"]) == (3500, 0, 3500)
    again = prune(out, tmp_path / "again", "--sparsity=0.1").out
    assert "3,500 were zero before; 3,500 are zero now: 50.00% of projection weights" in again


def test_companions_are_copied_and_unpruned_weights_are_not(prune, model, out, tmp_path):
    (tmp_path / "blob").write_text("linked, as in the Hugging Face cache")
    (model / "tokenizer.json").symlink_to(tmp_path / "blob")
    kept = ["LICENSE", "tokenizer.model", "additional_chat_templates/tools.jinja"]
    stale = ["pytorch_model.bin", "pytorch_model.bin.index.json", "model.safetensors.index.json"]
    for name in [*kept, *stale, "consolidated.safetensors", "q4.gguf", "onnx/model.onnx"]:
        (model / name).parent.mkdir(exist_ok=True)
        (model / name).write_text("{}")
    out.mkdir()
    prune(model, out)
    written = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    assert written == {*kept, "config.json", "tokenizer.json", "model.safetensors", "pruning.json"}
    assert not (out / "tokenizer.json").is_symlink()


def test_memory_follows_the_largest_projection_and_not_the_shard(prune, model, out, tmp_path):
    prune(model, tmp_path / "warm")
    names = [f"layers.{layer}.up_proj.weight" for layer in range(40)]
    save(model, normal(names, shape=(256, 256)) | {"embed": np.ones(10_000_000, np.float32)})
    tracemalloc.start()
    prune(model, out, "--sparsity=0.22")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 << 20


def test_transformers_and_the_cpu_backend_load_a_sharded_copy(prune, tmp_path, out, capsys):
    make_model(tmp_path / "real", "qwen2", shard="1MB", dtype="bfloat16")
    import transformers

    prune(tmp_path / "real", out, "--sparsity=0.5")
    assert len(list(out.glob("*.safetensors"))) > 1
    for name, weights in transformers.AutoModelForCausalLM.from_pretrained(out).named_parameters():
        assert (weights == 0).float().mean() == (0.5 if name.endswith("proj.weight") else 0), name
    (tmp_path / "text").write_text("So we beat on, boats against the current.")
    perplexities = set()
    for folder in (tmp_path / "real", out):
        assert main(["perplexity", str(folder), str(tmp_path / "text"), "--json"]) == 0
        perplexities.add(json.loads(capsys.readouterr().out)["perplexity"])
    assert len(perplexities) == 2


@pytest.mark.parametrize("target", ["model", "model/pruned", "link", "model/../model", "."])
def test_the_input_is_never_written_to(refusal, model, tmp_path, target):
    (tmp_path / "link").symlink_to(model)
    assert "choose another" in refusal(model, tmp_path / target)


def test_an_existing_file_is_kept(refusal, model, out):
    out.write_text("notes")
    assert "already exists" in refusal(model, out)
    assert str(out) in refusal(model, out / "below")


def test_a_mount_point_is_refused_before_any_work(refusal, model, out, monkeypatch):
    out.mkdir()
    monkeypatch.setattr(type(out), "is_mount", lambda path: path == out)
    assert f"use {out / 'model'}" in refusal(model, out)


@pytest.mark.parametrize("options", [[], ["--method=magnitude", "--sparsity=0.1"]])
def test_nan_in_the_last_tensor_leaves_nothing(refusal, model, out, options):
    tensors = normal(PROJECTIONS, ml_dtypes.bfloat16)
    tensors[max(PROJECTIONS)][3, 4] = np.nan
    save(model, tensors)
    assert "v_proj.weight: the weight at row 3, column 4 is nan" in refusal(model, out, *options)


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        (normal(OTHERS), "no tensor is a q, k, v, o, gate, up or down projection"),
        (normal(PROJECTIONS, np.int8), "prune before quantising"),
        (normal(PROJECTIONS, shape=(2, 3, 4)), "of shape [2, 3, 4]"),
    ],
)
def test_models_that_cannot_be_pruned(refusal, model, out, tensors, message):
    save(model, tensors)
    assert message in refusal(model, out)


@pytest.mark.parametrize("keep", [0, 5, 100, -1])
def test_a_truncated_shard(refusal, model, out, keep):
    shard = model / "model.safetensors"
    shard.write_bytes(shard.read_bytes()[:keep])
    assert "not a whole safetensors file" in refusal(model, out)


@pytest.mark.parametrize(
    ("shard", "message"), [("gone.safetensors", "No such file"), ("../x", "not beside the index")]
)
def test_an_index_that_points_elsewhere(refusal, model, out, shard, message):
    (model / "model.safetensors").rename(model.parent / "x")
    (model / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"w": shard}}))
    assert message in refusal(model, out)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--sparsity=22", "such as 0.22 for 22%"),
        ("--sparsity=nan", "sparsity is nan"),
        ("--sparsity=-0.1", "sparsity is -0.1"),
        ("--block=0", "block must be"),
    ],
)
def test_bad_options(refusal, model, out, option, message):
    assert message in refusal(model, out, option)


def test_a_full_disk_is_noticed_first(refusal, model, out, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    assert "are free" in refusal(model, out)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_nothing(model, out, tmp_path, monkeypatch, number, status):
    monkeypatch.setattr(surgery, "select", lambda *_: signal.raise_signal(number))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(SystemExit) as stop:
        raise SystemExit(main(["prune", str(model), str(out)]))
    signal.signal(signal.SIGINT, previous)
    assert (stop.value.code, list(tmp_path.iterdir())) == (status, [model])
