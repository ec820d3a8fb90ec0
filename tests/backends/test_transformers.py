"""The backend against the library's own loop, one prompt at a time."""

import itertools
import json
import weakref
from threading import Event

import numpy as np
import pytest
from msgspec.structs import replace
from safetensors.numpy import load_file, save_file

from asking import ask, ask_all, question
from exllama_models import add_adapter
from gigachad.backends.registry import open_backend, readiness
from gigachad.backends.transformers import loading
from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.model import Model
from tiny_models import SPECIAL, VARIANTS, make_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
SMALL = {"hidden_size": 64, "intermediate_size": 64}
FAMILIES = VARIANTS | {
    "llama": ("llama", {}),
    "learned positions": ("gpt2", {"tie_word_embeddings": False, "max_position_embeddings": 160}),
    "alibi": ("bloom", {"tie_word_embeddings": False}),
    "recurrent": ("mamba", {"tie_word_embeddings": False}),
    "hybrid": ("lfm2", {"layer_types": ["conv", "full_attention"], "tie_word_embeddings": False}),
    "experts": ("mixtral", {"num_local_experts": 4}),
    "fused": ("phi3", {}),
}


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    """Unless a test asks for a GPU."""
    monkeypatch.setenv("GIGACHAD_DEVICE", "cpu")


def load(folder):
    return open_backend(Model(f"transformers:{folder}"))


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def on_a_gpu(monkeypatch):
    if not torch.cuda.is_available():
        pytest.skip("torch finds no GPU")
    monkeypatch.setenv("GIGACHAD_DEVICE", "cuda")


@pytest.mark.parametrize("name", FAMILIES)
def test_a_batch_gives_each_prompts_own_greedy_answer(tmp_path, name):
    family, config = FAMILIES[name]
    assert_greedy(make_model(tmp_path, family, **SMALL | config), load(tmp_path))


@pytest.mark.parametrize("name", FAMILIES)
def test_so_it_does_on_a_gpu(tmp_path, on_a_gpu, name):
    family, config = FAMILIES[name]
    model, backend = make_model(tmp_path, family, **SMALL | config), load(tmp_path)
    assert_greedy(model, backend)
    assert backend._batcher.replays or name not in ("llama", "qwen3", "smollm3")


def test_so_do_the_steps_that_a_gpu_replays(tmp_path):
    model, backend = make_model(tmp_path, **SMALL), load(tmp_path)
    backend._batcher.replays, backend._network.generate = True, None
    assert_greedy(model, backend)


def test_an_adapter_shares_its_bases_weights_and_leaves_it_as_it_was(tmp_path):
    model, adapter = make_model(tmp_path / "base", **SMALL), tmp_path / "adapter"
    plain = load(tmp_path / "base")
    before = next(plain.logits([5, 6, 7]))
    add_adapter(adapter, model)
    tuned = open_backend(Model(f"transformers:{tmp_path / 'base'}", adapter=str(adapter)))
    assert_greedy(model, tuned)
    pairs = zip(plain._network.parameters(), tuned._network.parameters(), strict=True)
    assert all(one is other for one, other in pairs)
    assert np.array_equal(next(plain.logits([5, 6, 7])), before)
    assert not np.allclose(next(tuned.logits([5, 6, 7])), before)
    weights = weakref.ref(next(plain._network.parameters()))
    del pairs
    plain.close()
    assert_greedy(model, tuned)
    tuned.close()
    assert weights() is None


def test_a_gpu_replays_an_adapter(tmp_path, on_a_gpu):
    model, adapter = make_model(tmp_path / "base", **SMALL), tmp_path / "adapter"
    add_adapter(adapter, model)
    backend = open_backend(Model(f"transformers:{tmp_path / 'base'}", adapter=str(adapter)))
    assert_greedy(model, backend)
    assert backend._batcher.replays


@pytest.mark.parametrize("habit", ["waits", "counts"])
def test_a_model_that_decides_in_python_is_not_replayed(tmp_path, on_a_gpu, habit):
    make_model(tmp_path, **SMALL)
    backend, calls = load(tmp_path), itertools.count()
    hooks = {
        "waits": lambda _module, _given, out: out * (out.max().item() > 0),
        "counts": lambda _module, _given, out: out + next(calls),
    }
    backend._network.get_input_embeddings().register_forward_hook(hooks[habit])
    assert ask(backend).error is None
    assert not backend._batcher.replays


def assert_greedy(model, backend):
    opening = "the same long opening " * 3
    requests = [question(opening + text) for text in ("a", "b", "longer " * 9, "")]
    requests.append(question(opening, max_tokens=60, repetition_penalty=1.3))
    for request, completion in zip(requests, ask_all(backend, requests), strict=True):
        prompt = backend.chat.encode(request.messages)
        expected = model.generate(
            torch.tensor([prompt]),
            max_new_tokens=request.decoding.max_tokens,
            repetition_penalty=request.decoding.repetition_penalty,
        )
        assert list(completion.token_ids) == expected[0, len(prompt) :].tolist()


def test_requests_share_each_step_and_read_their_opening_once(tmp_path):
    make_model(tmp_path, **SMALL)
    backend, shapes = load(tmp_path), []
    embeddings = backend._network.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, given: shapes.append(tuple(given[0].shape)))
    ask_all(backend, [question("x" * 100 + "y" * n, max_tokens=3) for n in range(5)])
    assert shapes == [(1, 105), (5, 18), (5, 1), (5, 1)]


def test_it_answers_as_the_engine_does_whatever_the_models_own_settings(tmp_path):
    make_model(tmp_path, **SMALL)
    own = {"do_sample": True, "top_k": 2, "repetition_penalty": 5.0, "min_new_tokens": 40}
    edit(tmp_path / "generation_config.json", suppress_tokens=list(range(3, 200)), **own)
    requests = [
        question(),
        question(temperature=0.8, top_p=0.9, seed=5),
        question(schema={"const": "one END two"}, stop=("END",)),
        question(schema={"type": "nonsense"}),
    ]
    ours, engines = (
        [replace(each, latency_ms=0) for each in ask_all(backend, requests)]
        for backend in (load(tmp_path), open_backend(Model(f"cpu:{tmp_path}", "fp32")))
    )
    assert ours == engines
    assert [each.finish_reason for each in ours] == ["length", "length", "stop", "error"]


def test_logits_and_the_score(tmp_path):
    model, backend = make_model(tmp_path, **SMALL), load(tmp_path)
    ids = torch.randint(3, 259, (1, 300))
    expected = model(ids, labels=ids)
    logits = np.vstack(list(backend.logits(ids[0].tolist())))
    np.testing.assert_allclose(logits, expected.logits[0], atol=1e-4)
    assert backend.score(ids[0].tolist()) == pytest.approx(expected.loss.item() * 299, rel=1e-4)
    with pytest.raises(BackendError, match="do not fit"):
        backend.score([3] * 3000)


def test_cancelling_ends_a_batch_between_two_tokens(tmp_path):
    make_model(tmp_path, **SMALL)
    backend, cancel, steps = load(tmp_path), Event(), []
    backend._network.register_forward_hook(lambda *_: steps.append(1) or cancel.set())
    assert list(backend.generate([question(max_tokens=99)], cancel)) == []
    assert len(steps) <= 2


def test_pickled_weights_and_a_tokenizer_in_older_files(tmp_path):
    model = make_model(tmp_path, **SMALL)
    expected = ask(load(tmp_path)).token_ids
    (tmp_path / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    vocabulary = json.loads((tmp_path / "tokenizer.json").read_text())["model"]["vocab"]
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(BackendError, match="tokenizer"):
        ask(load(tmp_path))
    (tmp_path / "vocab.json").write_text(json.dumps(vocabulary))
    (tmp_path / "merges.txt").write_text("")
    names = {"tokenizer_class": "GPT2Tokenizer", "additional_special_tokens": SPECIAL}
    edit(tmp_path / "tokenizer_config.json", **names)
    assert ask(load(tmp_path)).token_ids == expected


def test_a_missing_tensor_is_not_left_random(tmp_path):
    make_model(tmp_path, **SMALL)
    tensors = load_file(tmp_path / "model.safetensors")
    del tensors["model.layers.1.mlp.up_proj.weight"]
    save_file(tensors, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(BackendError, match=r"up_proj\.weight is missing"):
        ask(load(tmp_path))


@pytest.mark.parametrize("kind", ["bert", "t5", "vit", "bart"])
def test_a_model_that_is_not_causal_is_refused(tmp_path, kind):
    transformers.AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(BackendError, match="not a causal language model"):
        load(tmp_path).fingerprint()


def test_a_models_own_code_is_never_run(tmp_path):
    make_model(tmp_path, **SMALL)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit(tmp_path / "config.json", auto_map=classes)
    assert ask(load(tmp_path)).error is None
    edit(tmp_path / "config.json", model_type="novel")
    with pytest.raises(BackendError, match="own code is never run"):
        ask(load(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    with pytest.raises(BackendError, match=r"pytest-gigachad\[transformers\]"):
        load("lab/organ").fingerprint()
    assert readiness(Model("transformers:lab/organ"))[0] is False


def test_a_device_that_torch_cannot_use(tmp_path, monkeypatch):
    make_model(tmp_path, **SMALL)
    monkeypatch.setenv("GIGACHAD_DEVICE", "abacus")
    with pytest.raises(GigachadError, match="GIGACHAD_DEVICE=abacus"):
        ask(load(tmp_path))
