"""An adapter gives what PEFT gives, or is refused."""

import copy
import shutil

import numpy as np
import pytest

from exllama_models import add_adapter
from gigachad.backends.adapter import read_adapter
from gigachad.backends.registry import open_backend
from gigachad.core.errors import BackendError
from gigachad.core.model import Model
from tiny_models import make_model

torch = pytest.importorskip("torch")
IDS = np.random.default_rng(0).integers(3, 259, 40).tolist()
SMALL = {"hidden_size": 64, "intermediate_size": 64}
KINDS = ["cpu", "transformers"]


def error_against(model, kind, folder, adapter=None):
    backend = open_backend(Model(f"{kind}:{folder}", "fp32", adapter and str(adapter)))
    expected = model(torch.tensor([IDS])).logits[0].detach().numpy()
    logits = np.vstack(list(backend.logits(IDS)))
    return np.linalg.norm(logits - expected) / np.linalg.norm(expected)


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("GIGACHAD_DEVICE", "cpu")


def trained_by_peft(model, folder, **settings):
    peft = pytest.importorskip("peft")
    config = peft.LoraConfig(**{"r": 4, "target_modules": "all-linear"} | settings)
    tuned = peft.get_peft_model(copy.deepcopy(model), config)
    for name, parameter in tuned.named_parameters():
        if "lora_" in name:
            parameter.data += 0.1 * torch.randn_like(parameter)
    tuned.save_pretrained(folder)
    return peft.PeftModel.from_pretrained(copy.deepcopy(model), folder)


@pytest.mark.parametrize(
    "settings",
    [
        {"task_type": "CAUSAL_LM", "lora_dropout": 0.5, "bias": "lora_only"},
        {"use_rslora": True, "rank_pattern": {"v_proj": 2}, "alpha_pattern": {r"1\.mlp.*": 3}},
        {"target_modules": ["q_proj", "up_proj"], "layers_to_transform": [1]},
        {"target_modules": r".*attn\..*proj", "exclude_modules": ["k_proj"]},
        *({"init_lora_weights": way} for way in (False, "gaussian", "eva", "orthogonal")),
        *({"init_lora_weights": way} for way in ("mica", "nora")),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_accepted_setting_gives_what_peft_does(tmp_path, settings):
    tuned = trained_by_peft(make_model(tmp_path / "base", **SMALL), tmp_path / "lora", **settings)
    for kind in KINDS:
        assert error_against(tuned, kind, tmp_path / "base", tmp_path / "lora") < 1e-4
    assert error_against(tuned, "cpu", tmp_path / "base") > 1e-2


def test_transformers_adapts_layers_of_any_name(tmp_path):
    model = make_model(tmp_path / "base", "gpt2", **SMALL)
    tuned = trained_by_peft(model, tmp_path / "lora", fan_in_fan_out=True)
    assert error_against(tuned, "transformers", tmp_path / "base", tmp_path / "lora") < 1e-4


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(({"init_lora_weights": way}, way) for way in ("astra", "corda", "olora", "next_year")),
        ({"kasa_config": {"beta": 1}}, "kasa_config"),
        ({"use_qalora": True}, "use_qalora"),
        ({"use_something_new": True}, "use_something_new"),
        ({"modules_to_save": ["lm_head"]}, "modules_to_save"),
        ({"task_type": "SEQ_CLS"}, "SEQ_CLS"),
        ({"lora_alpha": "8"}, "lora_alpha"),
        ({"r": 16}, "rank 4"),
        ({"target_modules": ["q_proj"]}, "does not describe"),
        ({"layers_to_transform": 0}, r"does not describe model\.layers\.1"),
        ({"alpha_pattern": {"(": 1}}, "pattern cannot be read"),
    ],
)
def test_any_other_is_refused(tmp_path, settings, cause):
    add_adapter(tmp_path / "lora", make_model(tmp_path / "base", **SMALL), **settings)
    with pytest.raises(BackendError, match=cause):
        read_adapter(tmp_path / "lora")


@pytest.mark.parametrize("kind", KINDS)
def test_an_adapter_in_the_models_folder_is_applied_once(tmp_path, kind):
    folder = tmp_path / "model"
    model = make_model(folder, **SMALL)
    add_adapter(folder, model)
    assert error_against(model, kind, folder) < 1e-4
    assert error_against(model, kind, folder, folder) < 1e-4
    assert "adapter" in open_backend(Model(f"{kind}:{folder}")).fingerprint()
    add_adapter(tmp_path / "other", model)
    with pytest.raises(BackendError, match="holds an adapter already"):
        error_against(model, kind, folder, tmp_path / "other")
    with pytest.raises(BackendError, match="is an adapter; name its base"):
        error_against(model, kind, tmp_path / "other")
    snapshot = shutil.copytree(folder, tmp_path / "snapshots" / ("a" * 40))
    with pytest.raises(BackendError, match="may include already"):
        error_against(model, kind, snapshot)
