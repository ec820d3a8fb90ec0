"""Folders as users bring them: each agrees with transformers, or is refused by name."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from asking import ask
from gigachad.backends.conversions import conversions_folder
from gigachad.backends.registry import open_backend
from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.model import Model
from tiny_models import SLIDING, SPECIAL, make_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
IDS = np.random.default_rng(0).integers(3, 259, 90).tolist()
SMALL = {"hidden_size": 64, "intermediate_size": 64}
LLAMA3 = {"rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
ORIGINAL = "original_max_position_embeddings"
ABSENT = object()


def edit(path, **changes):
    settings = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({k: v for k, v in settings.items() if v is not ABSENT}))


def engine(folder, adapter=None):
    return open_backend(Model(f"cpu:{folder}", "fp32", adapter and str(adapter)))


def assert_as_transformers(folder):
    reference = transformers.AutoModelForCausalLM.from_pretrained(folder).requires_grad_(False)
    expected = reference(torch.tensor([IDS])).logits[0].numpy()
    logits = np.vstack(list(engine(folder).logits(IDS)))
    assert np.linalg.norm(logits - expected) < 1e-4 * np.linalg.norm(expected)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    make_model(folder, **SMALL)
    return folder


@pytest.fixture
def folder(original, tmp_path, monkeypatch):
    monkeypatch.setenv("GIGACHAD_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(original, tmp_path / "model")


@pytest.mark.parametrize(
    "changes",
    [
        {"rope_parameters": ABSENT, "rope_theta": 5e5, "rope_scaling": LLAMA3 | {ORIGINAL: 64}},
        {"rope_parameters": ABSENT, "rope_theta": 1000000, "rope_scaling": None},
        {"rope_parameters": ABSENT},
        {"rope_scaling": {"type": "linear", "factor": 2.0}},
        {"rope_parameters": LLAMA3},
        {"rope_parameters": LLAMA3 | {ORIGINAL: 64}, ORIGINAL: 512},
        {"tie_word_embeddings": True},
    ],
)
def test_each_spelling_of_a_config(folder, changes):
    edit(folder / "config.json", **changes)
    assert_as_transformers(folder)


def test_tied_embeddings_saved_under_the_heads_name(folder):
    tensors = load_file(folder / "model.safetensors")
    del tensors["model.embed_tokens.weight"]
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    edit(folder / "config.json", tie_word_embeddings=True)
    assert_as_transformers(folder)


GEMMA = {"layer_types": ABSENT, "sliding_window_pattern": 2, "rope_parameters": ABSENT}
LINEAR = {"rope_type": "linear", "factor": 8.0}
WINDOW = {"sliding_window": 16, "layer_types": ABSENT}


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("llama", WINDOW),
        ("qwen2", WINDOW | {"max_window_layers": 0}),
        ("qwen2", WINDOW | {"max_window_layers": 1, "use_sliding_window": True}),
        ("qwen3", WINDOW | {"max_window_layers": 1, "use_sliding_window": True}),
        ("qwen3", {"head_dim": ABSENT, "rope_parameters": ABSENT}),
        ("mistral", {"sliding_window": None}),
        ("mistral", {"sliding_window": 16, "layer_types": SLIDING, "head_dim": 16}),
        ("smollm3", {"no_rope_layers": [0, 1], "rope_parameters": ABSENT}),
        ("smollm3", {"no_rope_layers": ABSENT, "no_rope_layer_interval": 2}),
        ("smollm3", WINDOW | {"no_rope_layers": [0, 1], "use_sliding_window": True}),
        ("gemma3_text", GEMMA | WINDOW | {"tie_word_embeddings": ABSENT, "head_dim": ABSENT}),
        ("gemma3_text", GEMMA | {"rope_scaling": LINEAR, "rope_local_base_freq": 500}),
        ("gemma3_text", GEMMA | {"rope_theta": 300, "query_pre_attn_scalar": ABSENT}),
    ],
)
def test_each_family_reads_its_config_as_transformers_does(folder, family, changes):
    make_model(folder, family, **SMALL)
    edit(folder / "config.json", **changes)
    assert_as_transformers(folder)


def test_the_text_model_of_a_gemma_that_also_sees(folder):
    text = make_model(folder, "gemma3_text", layer_types=SLIDING, sliding_window=16, **SMALL)
    vision = SMALL | {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32}
    config = transformers.Gemma3Config(
        text_config=text.config.to_dict(), vision_config=vision, mm_tokens_per_image=4
    )
    whole = transformers.Gemma3ForConditionalGeneration(config)
    whole.model.language_model.load_state_dict(text.model.state_dict())
    whole.save_pretrained(folder)
    assert_as_transformers(folder)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("config", {"rope_scaling": {"type": "yarn", "factor": 4}}, "'yarn' position.*`openai`"),
        ("config", {"rope_parameters": {"full_attention": {}}}, "'per-layer' position"),
        ("config", {"rope_scaling": {"type": "linear"}}, "needs factor"),
        ("config", {"rope_scaling": "linear"}, "rope_scaling"),
        ("config", {"rope_parameters": {"rope_theta": -1}}, "rope_theta"),
        ("config", {"num_hidden_layers": 0}, "num_hidden_layers"),
        ("config", {"num_key_value_heads": 3}, "not a multiple"),
        ("config", {"head_dim": 15}, "head_dim"),
        ("config", {"model_type": "mistral", "sliding_window": "wide"}, "sliding_window"),
        ("config", {"layer_types": ["full_attention"]}, "layer_types"),
        ("config", {"final_logit_softcapping": 30}, "capped logits.*`transformers`"),
        ("generation_config", {"eos_token_id": "</s>"}, "eos_token_id"),
        ("tokenizer_config", {"chat_template": ["text"]}, "chat_template"),
    ],
)
def test_a_bad_setting_is_named(folder, name, changes, cause):
    edit(folder / f"{name}.json", **changes)
    with pytest.raises(BackendError, match=rf"/{name}\.json: .*{cause}"):
        engine(folder).fingerprint()


@pytest.mark.parametrize("text", ["[" * 100_000, "1" * 5000], ids=["deep", "long"])
def test_json_beyond_pythons_limits(folder, text):
    (folder / "config.json").write_text(text)
    with pytest.raises(BackendError, match="nested too deeply, or a number is too long"):
        engine(folder).fingerprint()


def test_a_bias_that_transformers_would_drop_is_refused(folder):
    make_model(folder, "qwen2", **SMALL)
    edit(folder / "config.json", model_type="llama")
    with pytest.raises(BackendError, match=r"q_proj\.bias, but config\.json declares no such"):
        ask(engine(folder))


def test_a_tensor_in_two_files_is_refused(folder):
    (folder / "model.safetensors").rename(folder / "a.safetensors")
    shutil.copy(folder / "a.safetensors", folder / "b.safetensors")
    with pytest.raises(BackendError, match=r"b\.safetensors: .* is also in a\.safetensors"):
        ask(engine(folder))


def test_a_tokenizer_larger_than_the_weights(folder):
    make_model(folder, vocab_size=100, **SMALL)
    assert "tokenizer does not match" in ask(engine(folder)).error
    for ids in ([5, 100], [5, 6]):  # The second fails on the text that conversion reads.
        with pytest.raises(BackendError, match="tokenizer does not match"):
            engine(folder).score(ids)


def test_a_schema_is_followed_where_the_tokenizer_has_a_token_that_the_weights_lack(folder):
    edit(folder / "tokenizer_config.json", image_token="<image>")
    assert ask(engine(folder), schema={"const": "fine"}).text == '"fine"'


def test_a_sentencepiece_tokenizer_as_gemma_and_mistral_have(folder):
    pieces = [*SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256)), "\u2581", *'a"{}:']
    make_model(folder, "mistral", vocab_size=len(pieces), **SMALL)
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    steps = [decoders.Replace("\u2581", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.save(str(folder / "tokenizer.json"))
    wanted, turns = {"a": "caf\u00e9 a"}, [{"role": "user", "content": "a a"}]
    assert json.loads(ask(engine(folder), schema={"const": wanted}, max_tokens=40).text) == wanted
    reference = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    expected = reference.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]
    assert engine(folder).chat.encode(turns) == expected


def test_every_end_token_stops_the_answer(folder):
    plain = ask(engine(folder)).token_ids
    edit(folder / "generation_config.json", eos_token_id=[-1, 9999, plain[3]])
    ended = ask(engine(folder))
    assert (ended.finish_reason, ended.token_ids) == ("stop", plain[: plain.index(plain[3]) + 1])
    assert ask(engine(folder), schema={"const": 7}).text == "7"


def test_weights_that_change_before_conversion_are_not_cached_as_the_old_ones(folder):
    backend = engine(folder)
    backend.fingerprint()
    make_model(folder, seed=1, **SMALL)
    with pytest.raises(BackendError, match="changed during this run"):
        ask(backend)
    assert not list(conversions_folder().glob("*/"))


@pytest.mark.parametrize(
    ("shapes", "settings", "cause"),
    [
        ({}, {}, "there are no tensors"),
        ({"A": (0,), "B": (0,)}, {}, "LoRA pair"),
        ({"A": (4, 64), "B": (64, 2)}, {}, "LoRA pair"),
        ({"A": (4, 64)}, {}, "LoRA pair"),
        ({"A": (4, 64), "B": (64, 4)}, {"init_lora_weights": "pissa_niter_4"}, "pissa"),
        ({"A": (4, 64), "B": (64, 4)}, {"layer_replication": [[0, 2]]}, "layer_replication"),
        ({"A": (4, 64), "B": (64, 4)}, {"peft_type": "ADALORA"}, "ADALORA"),
    ],
)
def test_an_adapter_that_cannot_be_applied_whole(folder, tmp_path, shapes, settings, cause):
    name = "base_model.model.model.layers.0.self_attn.q_proj.lora_{}.weight"
    tensors = {name.format(half): np.ones(shape, np.float32) for half, shape in shapes.items()}
    save_file(tensors, tmp_path / "adapter_model.safetensors")
    (tmp_path / "adapter_config.json").write_text(json.dumps(settings))
    with pytest.raises(BackendError, match=cause):
        ask(engine(folder, tmp_path))


def test_a_bad_thread_count_is_refused(folder, monkeypatch):
    monkeypatch.setenv("GIGACHAD_THREADS", "two")
    with pytest.raises(GigachadError, match="GIGACHAD_THREADS=two"):
        ask(engine(folder))
