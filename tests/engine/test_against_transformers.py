import json
from threading import Event

import numpy as np
import pytest
from safetensors.numpy import save_file

from gigachad.backends.cpu import backend, quantise
from gigachad.backends.registry import open_backend
from gigachad.core.errors import BackendError
from gigachad.core.model import Model
from gigachad.core.request import Decoding, Request
from tiny_models import VARIANTS, make_model

torch = pytest.importorskip("torch")
IDS = np.random.default_rng(0).integers(3, 259, 800).tolist()
LLAMA3 = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}


def logits_of(folder, precision="fp32", adapter=None):
    return np.vstack(list(open_backend(Model(f"cpu:{folder}", precision, adapter)).logits(IDS)))


def error_against(model, logits):
    expected = model(torch.tensor([IDS])).logits[0].numpy()
    return np.linalg.norm(logits - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("family", "config"),
    [
        ("llama", {}),
        ("llama", {"tie_word_embeddings": True, "shard": "1MB", "dtype": "bfloat16"}),
        ("llama", {"num_key_value_heads": 4, "attention_bias": True, "mlp_bias": True}),
        ("llama", {"head_dim": 24, "intermediate_size": 100, "num_key_value_heads": 1}),
        ("llama", {"rope_parameters": LLAMA3}),
        ("llama", {"rope_parameters": {"rope_type": "linear", "rope_theta": 1e4, "factor": 2.0}}),
        ("qwen2", {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6}}),
        ("qwen2", {"tie_word_embeddings": True, "dtype": "float16"}),
        *VARIANTS.values(),
    ],
)
def test_logits_match_at_every_position(tmp_path, family, config):
    model = make_model(tmp_path, family, **config)
    assert error_against(model, logits_of(tmp_path)) < 1e-4
    assert 1e-4 < error_against(model, logits_of(tmp_path, "int8")) < 0.06
    assert 0.06 < error_against(model, logits_of(tmp_path, "int4")) < 0.45


def test_unsigned_weights_give_the_same_bits_as_signed(tmp_path, monkeypatch):
    make_model(tmp_path)
    native = logits_of(tmp_path, "int8")
    for module in (quantise, backend):
        monkeypatch.setattr(module, "signed_weights_are_exact", lambda: False)
    assert np.array_equal(logits_of(tmp_path, "int8"), native)


@pytest.mark.parametrize(("family", "config"), [("llama", {}), *VARIANTS.values()])
@pytest.mark.parametrize("penalty", [1.0, 1.3])
def test_greedy_tokens_match(tmp_path, family, config, penalty):
    model = make_model(tmp_path, family, **config)
    engine = open_backend(Model(f"cpu:{tmp_path}", "fp32"))
    messages = [{"role": "system", "content": "Be brief. " * 5}, {"role": "user", "content": "Hi"}]
    decoding = Decoding(max_tokens=50, repetition_penalty=penalty)
    request = Request(organ="o", task="", messages=messages, decoding=decoding)
    [(_, completion)] = engine.generate([request], Event())
    prompt = engine.chat.encode(messages)
    expected = model.generate(
        torch.tensor([prompt]), max_new_tokens=50, do_sample=False, repetition_penalty=penalty
    )
    assert list(completion.token_ids) == expected[0, len(prompt) :].tolist()


def test_score_is_the_negative_log_likelihood(tmp_path):
    model = make_model(tmp_path)
    loss = model(torch.tensor([IDS]), labels=torch.tensor([IDS])).loss.item()
    score = open_backend(Model(f"cpu:{tmp_path}", "fp32")).score(IDS)
    assert score / (len(IDS) - 1) == pytest.approx(loss, rel=1e-4)


def write_adapter(folder, module, **config):
    random = np.random.default_rng(1)
    down, up = random.normal(0, 0.1, (4, 256)), random.normal(0, 0.1, (128, 4))
    folder.mkdir()
    halves = {"A": down.astype(np.float32), "B": up.astype(np.float32)}
    tensors = {f"base_model.model.{module}.lora_{h}.weight": t for h, t in halves.items()}
    save_file(tensors, folder / "adapter_model.safetensors")
    (folder / "adapter_config.json").write_text(json.dumps({"r": 4, "lora_alpha": 8} | config))
    return torch.tensor(up @ down).float()


@pytest.mark.parametrize(
    ("config", "scale"),
    [({}, 2), ({"use_rslora": True}, 4), ({"alpha_pattern": {"v_proj": 12}}, 3)],
)
def test_an_adapter_is_applied_and_fingerprinted(tmp_path, config, scale):
    model = make_model(tmp_path / "base")
    change = write_adapter(tmp_path / "lora", "model.layers.1.self_attn.v_proj", **config)
    model.model.layers[1].self_attn.v_proj.weight += scale * change
    assert error_against(model, logits_of(tmp_path / "base", adapter=str(tmp_path / "lora"))) < 1e-4
    assert error_against(model, logits_of(tmp_path / "base")) > 1e-2
    adapted = Model(f"cpu:{tmp_path / 'base'}", adapter=str(tmp_path / "lora"))
    assert "adapter" in open_backend(adapted).fingerprint()


def test_an_adapter_for_another_model_is_refused(tmp_path):
    make_model(tmp_path / "base")
    write_adapter(tmp_path / "lora", "model.layers.7.self_attn.v_proj")
    with pytest.raises(BackendError, match=r"layers\.7.*not LoRA on a projection of this model"):
        logits_of(tmp_path / "base", adapter=str(tmp_path / "lora"))
