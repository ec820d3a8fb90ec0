"""Likelihoods against transformers, one whole text at a time. On a GPU where there is one."""

import math
from threading import Event

import pytest
from tokenizers import Tokenizer, processors

from asking import ask_all, question
from exllama_models import add_adapter, quantise
from exllama_on_cpu import exllamav2
from gigachad import Backend, BackendError, Model, Request, complete
from gigachad.backends.chat import ChatTokenizer
from gigachad.backends.registry import open_backend
from tiny_models import VARIANTS, make_model

torch = pytest.importorskip("torch")
SMALL = {"hidden_size": 64, "intermediate_size": 64}
CHOICES = (" red", " reed", " re", " a much longer choice", " red", " é")
OPENING = "An example that every question shares. " * 8  # It ends within the second page.


def weighing(text, choices=CHOICES, opening=""):
    messages = [{"role": "user", "content": opening + text}]
    return Request(
        organ="probe", task=text, messages=messages, choices=choices, shared=len(opening)
    )


MIXED = [
    weighing("Which?", opening=OPENING),
    weighing("Which one, then?", (" A", " B", " C"), OPENING),
    weighing("", ("x", "y"), OPENING),
    weighing("And which? " * 25, opening=OPENING),
    weighing("Which one, then?", (" no", " yes"), OPENING),
    weighing("?"),
    weighing("Short:", opening="Q: "),
    weighing("Small:", (" one", " two" * 12), opening="Q: "),
    weighing("A longer one:", opening="Q: "),
]
LONG = weighing("Far into a long prompt. " * 22, (" end" * 70, " a", " end" * 69 + " b"), "Q: ")


@pytest.fixture
def load(monkeypatch):
    monkeypatch.setenv("GIGACHAD_GPU_CACHE_TOKENS", "2048")
    opened = []

    def backend_for(kind, folder, precision="fp32", adapter=None):
        if kind == "exllamav2":
            exllamav2()
        opened.append(open_backend(Model(f"{kind}:{folder}", precision, adapter and str(adapter))))
        return opened[-1]

    yield backend_for
    for backend in opened:
        backend.close()


def assert_matches(model, backend, requests, start=()):
    """A token's error is 16-bit rounding on exllamav2, and otherwise that of 32 bits."""
    tolerance = 0.03 if backend.model.kind == "exllamav2" else 2e-4
    for request, completion in zip(requests, complete(backend, requests), strict=True):
        prompt = len(start) + len(backend.chat.encode_text(request.text.rstrip()))
        for choice, found in zip(request.choices, completion.likelihoods, strict=True):
            ids = torch.tensor([*start, *backend.chat.encode_text(request.text + choice)])
            each = model(ids[None, :-1]).logits[0].log_softmax(-1)[range(len(ids) - 1), ids[1:]]
            own = each[prompt - 1 :]
            assert found == pytest.approx(own.sum().item(), abs=tolerance * math.sqrt(len(own)))
        assert completion.prompt_tokens == prompt
        assert completion.latency_ms > 0


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    return folder, make_model(folder)


@pytest.fixture(params=["cpu", "exllamav2", "transformers"])
def kind(request):
    return request.param


def test_each_choice_gets_the_likelihood_of_its_whole_text(load, llama, kind):
    backend = load(kind, llama[0])
    [before] = ask_all(backend, [question(OPENING, max_tokens=1)])
    assert_matches(llama[1], backend, [*MIXED, LONG])
    # Generation keeps pages of its own in the same cache.
    assert ask_all(backend, [question(OPENING, max_tokens=1)])[0].text == before.text


def test_an_adapter_is_honoured(load, tmp_path, kind):
    model = make_model(tmp_path / "base")
    if kind == "exllamav2":
        quantise(tmp_path / "base", model, "exl2")
    add_adapter(tmp_path / "lora", model)
    assert_matches(model, load(kind, tmp_path / "base", adapter=tmp_path / "lora"), MIXED[4:])


def test_exllamav2_without_pages(load, llama, monkeypatch):
    backend = load("exllamav2", llama[0])
    monkeypatch.setattr("gigachad.backends.exllamav2.paging.suits", lambda _: False)
    monkeypatch.setattr("exllamav2.attn.has_flash_attn_with_paged", False)
    assert_matches(llama[1], backend, MIXED[1:3] + MIXED[5:])


@pytest.mark.parametrize(
    ("kind", "family", "config"),
    [
        ("cpu", *VARIANTS["gemma3"]),
        ("transformers", *VARIANTS["gemma3"]),
        ("transformers", "gpt2", {}),
        ("transformers", "bloom", {}),
        ("transformers", "lfm2", {"layer_types": ["conv", "full_attention"]}),
    ],
)
def test_windows_positions_and_recurrent_states(load, tmp_path, kind, family, config):
    model = make_model(tmp_path, family, **SMALL | config)
    assert_matches(model, load(kind, tmp_path), [*MIXED[1:3], *MIXED[4:], LONG])


@pytest.mark.parametrize("precision", ["fp32", "int8", "int4"])
def test_on_the_cpu_no_bit_depends_on_the_batch(load, llama, precision):
    backend, requests = load("cpu", llama[0], precision), [*MIXED, weighing("?", ("a", "b"))]
    alone = [complete(backend, [request])[0].likelihoods for request in requests]
    assert [each.likelihoods for each in complete(backend, requests * 3)] == alone * 3


def test_the_opening_and_each_question_are_read_once(load, llama, kind, monkeypatch):
    backend, shapes = load(kind, llama[0]), []
    if kind == "transformers":
        embeddings = backend._network.get_input_embeddings()
        embeddings.register_forward_pre_hook(lambda _, given: shapes.append(given[0].shape))
    else:
        on_cpu = kind == "cpu"
        owner = backend._network if on_cpu else backend._engine()._model
        real = getattr(owner, name := "forward" if on_cpu else "forward_chunk")

        def counted(tokens, *more, **options):
            shapes.append(torch.as_tensor(tokens).shape)
            return real(tokens, *more, **options)

        monkeypatch.setattr(owner, name, counted)
    opening, choices = "o" * 100, ("aaa", "bbb", "ccc", "ddd")
    complete(backend, [weighing(str(n) * 40, choices, opening) for n in range(5)])
    assert sum(map(math.prod, shapes)) <= 100 + 5 * (40 + 4 * 3)
    assert {rows for rows, _ in shapes[1:]} == {5}


def test_a_fault_fails_one_question_and_cancelling_stops_the_rest(load, llama, kind):
    backend = load(kind, llama[0])
    requests = [MIXED[6], weighing("x" * 3000), weighing("x", ("", "y")), question(max_tokens=1)]
    good, long, empty, generated = ask_all(backend, requests)
    assert (good.error, generated.error, generated.likelihoods) == (None, None, None)
    assert "does not fit" in long.error
    assert "a token of each choice" in empty.error
    cancel = Event()
    arrived = [cancel.set() for _ in backend.weigh([MIXED[6]] * 300, cancel)]
    assert 0 < len(arrived) < 300


def test_the_tokenizers_start_is_added_but_not_its_end(load, tmp_path):
    model = make_model(tmp_path, **SMALL)
    assert ChatTokenizer(tmp_path).start_ids == []
    tokenizer = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    marks = [("<|im_start|>", 1), ("<|im_end|>", 2)]
    tokenizer.post_processor = processors.TemplateProcessing(
        "<|im_start|> $A <|im_end|>", special_tokens=marks
    )
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    assert_matches(model, load("cpu", tmp_path), MIXED[5:], start=[1])


def test_another_backend_offers_them_or_says_that_it_has_none():
    class Lengths(Backend):
        has_likelihoods = True

        def likelihoods(self, text, choices):
            return [-len(text + choice) if choice != "?" else math.nan for choice in choices]

    model, asked = Model("python:any:thing"), weighing("ab", ("c", "de"))
    good, bad = ask_all(Lengths(model), [asked, weighing("ab", ("c", "?"))])
    assert good.likelihoods == (-3, -4)
    assert "2 finite likelihoods" in bad.error
    with pytest.raises(BackendError, match="gives no likelihoods"):
        complete(Backend(model), [asked])
