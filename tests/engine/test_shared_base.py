"""Adapters run beside one converted base."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from gigachad.backends.conversions import conversions_folder
from gigachad.backends.cpu.network import Cache
from gigachad.backends.registry import open_backend
from gigachad.core.model import Model
from tiny_models import VARIANTS, make_model

torch = pytest.importorskip("torch")
IDS = np.random.default_rng(0).integers(3, 259, 40).tolist()


def adapt(folder, model, rank, seed=0):
    """Write LoRA on every projection, and merge it into `model`."""
    random, tensors = np.random.default_rng(seed), {}
    for name, layer in model.named_modules():
        if name.endswith("_proj"):
            down = random.normal(0, 0.1, (rank, layer.in_features)).astype(np.float32)
            up = random.normal(0, 0.2 / rank**0.5, (layer.out_features, rank)).astype(np.float32)
            layer.weight += 2 * torch.from_numpy(up @ down)
            tensors[f"base_model.model.{name}.lora_A.weight"] = down
            tensors[f"base_model.model.{name}.lora_B.weight"] = up
    folder.mkdir()
    save_file(tensors, folder / "adapter_model.safetensors")
    (folder / "adapter_config.json").write_text(json.dumps({"r": rank, "lora_alpha": 2 * rank}))
    return str(folder)


def logits_of(engine):
    return np.vstack(list(engine.logits(IDS)))


@pytest.mark.parametrize(("variant", "rank"), [*zip(VARIANTS, (1, 8, 16, 50, 130), strict=True)])
def test_it_gives_what_the_merged_weights_give(tmp_path, variant, rank):
    model = make_model(tmp_path / "base", VARIANTS[variant][0], **VARIANTS[variant][1])
    adapter = adapt(tmp_path / "lora", model, rank)
    found = logits_of(open_backend(Model(f"cpu:{tmp_path / 'base'}", "fp32", adapter)))
    expected = model(torch.tensor([IDS])).logits[0].numpy()
    assert np.linalg.norm(found - expected) / np.linalg.norm(expected) < 1e-4


def test_two_adapters_share_one_conversion_and_one_copy_in_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("GIGACHAD_CACHE", str(tmp_path / "cache"))
    model = make_model(tmp_path / "base")
    first, second = (
        open_backend(Model(f"cpu:{tmp_path / 'base'}", adapter=adapt(tmp_path / n, model, rank)))
        for n, rank in (("first", 4), ("second", 20))
    )
    alone = logits_of(first)
    assert not np.allclose(logits_of(second), alone, atol=0.1)
    assert np.array_equal(logits_of(first), alone)
    assert first._network._session is second._network._session
    assert sum(path.is_dir() for path in conversions_folder().iterdir()) == 1


@pytest.mark.parametrize("rank", [1, 8, 50, 130])
def test_logits_have_the_same_bits_in_any_batch_on_any_threads(tmp_path, monkeypatch, rank):
    adapter = adapt(tmp_path / "lora", make_model(tmp_path / "base"), rank)

    def first_logits(threads, slots, width):
        monkeypatch.setenv("GIGACHAD_THREADS", str(threads))
        network = open_backend(Model(f"cpu:{tmp_path / 'base'}", "fp32", adapter))._network
        tokens = np.random.default_rng(slots).integers(3, 259, (slots, width))
        tokens[-1, 0] = 7
        cache = Cache(network.shape, slots, 64)
        return network.forward(tokens, [0] * slots, cache, network.no_prefix, [(slots - 1) * width])

    alone = first_logits(1, 1, 1)
    for layout in [(2, 2, 1), (2, 7, 3), (1, 30, 1), (16, 1, 1), (16, 17, 1), (8, 9, 60)]:
        assert np.array_equal(first_logits(*layout), alone), layout
