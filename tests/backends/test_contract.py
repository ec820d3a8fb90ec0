"""What the pipeline relies on, asked of every backend."""

import json
from threading import Event

import jsonschema
import pytest
from msgspec.structs import replace

from asking import ask_all, question
from gigachad.backends.registry import open_backend
from gigachad.core.model import Model
from gigachad.core.records import Header, Node
from gigachad.core.trace import TraceWriter
from gigachad.parsing.tool_calls import call_schema, read_tool_calls
from mock_server import MockServer, Reply, answer
from tiny_gguf import make_gguf
from tiny_models import make_model

FIELDS = {"colour": {"enum": ["red", "green"]}, "lit": {"type": "boolean"}}
SCHEMA = {"properties": FIELDS, "required": list(FIELDS), "additionalProperties": False}
PLAIN = [question(f"task {n} " + "x" * n, max_tokens=8 + n % 3) for n in range(6)]
SAMPLED = [question(temperature=1.0, seed=seed) for seed in (1, 2**63 + 5, 1)]
CONSTRAINED = question(schema={"type": "object", **SCHEMA}, max_tokens=60)
TOO_LONG = question("x" * 5000)
UNUSUAL = [question(text) for text in ("", "<|im_end|>", "\x00\u202e\U0001f600")]
TOOLS = [
    {"type": "function", "function": {"name": "lamp", "parameters": {"type": "object", **SCHEMA}}}
]
CALL = {"id": "call_1", "type": "function", "function": {"name": "lamp", "arguments": "{}"}}
TURNS = [
    {"role": "user", "content": "Light it."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": "Which colour?"},
]
MUST_CALL = replace(question(max_tokens=99), messages=TURNS, tools=TOOLS, schema=call_schema(TOOLS))
MODEL_SOURCE = """
def model(request):
    if request.tools:
        return '{"name": "lamp", "arguments": {"colour": "red", "lit": true}}'
    return say(request.task, request.schema, request.decoding.temperature and request.seed)

def say(text, schema, seed):
    if len(text) > 4000:
        raise ValueError("too long")
    return '{"colour": "red", "lit": true}' if schema else f"{seed} on {text}"
"""


def scripted(call):
    scope, body = {}, call.body
    exec(MODEL_SOURCE, scope)
    if body.get("tools"):
        return answer(scope["model"](MUST_CALL))
    try:
        seed = body["temperature"] and body["seed"]
        return answer(scope["say"](call.text, body.get("response_format"), seed))
    except ValueError as error:
        return Reply({"error": {"message": str(error)}}, 400)


def record(path, spec):
    requests = [*PLAIN, *SAMPLED, CONSTRAINED, MUST_CALL, *UNUSUAL]
    header = Header(time="", version="", profile="", model=spec, fallback=None, seed=0)
    writer = TraceWriter(path, header)
    case = {"suite": "s", "task": "t", "run": 0, "parents": (), "task_id": "t", "time": ""}
    case |= {"route": "probe", "organ": "probe", "stage": "organ"}
    for request, completion in zip(
        requests, ask_all(open_backend(Model(spec)), requests), strict=True
    ):
        writer.write(Node(id=request.key, request=request.key, output=completion.text, **case))
    writer.close()


@pytest.fixture(
    scope="module",
    params=["cpu", "exllamav2", "gguf", "openai", "python", "replay", "transformers"],
)
def model(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("contract")
    with MockServer(scripted) as server:
        if kind == "exllamav2":
            from exllama_on_cpu import exllamav2

            exllamav2()
        if kind in ("cpu", "exllamav2", "transformers"):
            make_model(folder)
        elif kind == "gguf":
            make_gguf(folder / "tiny.gguf")
        elif kind == "python":
            (folder / "contract_model.py").write_text(MODEL_SOURCE)
        elif kind == "replay":
            record(folder / "trace.jsonl", server.spec)
        specs = {"openai": server.spec, "python": "python:contract_model:model"}
        specs["gguf"] = "gguf:tiny.gguf"
        yield Model(specs.get(kind, f"{kind}:{folder}"), root=str(folder))


@pytest.fixture
def backend(model):
    backend = open_backend(model)
    yield backend
    backend.close()


def texts(backend, requests):
    completions = ask_all(backend, requests)
    assert [each.error for each in completions] == [None] * len(requests)
    return [each.text for each in completions]


def test_each_request_gets_one_well_formed_completion(backend):
    for request, completion in zip(PLAIN, ask_all(backend, PLAIN), strict=True):
        limit = request.decoding.max_tokens
        assert isinstance(completion.text, str)
        assert completion.finish_reason in ("stop", "length")
        assert (completion.error, completion.reused) == (None, False)
        assert completion.latency_ms >= 0
        assert completion.prompt_tokens is None or completion.prompt_tokens > len(request.task)
        assert completion.completion_tokens is None or 0 < completion.completion_tokens <= limit
        assert completion.finish_reason == "stop" or completion.completion_tokens == limit


def test_an_answer_belongs_to_its_index(backend):
    forwards, backwards = texts(backend, PLAIN), texts(backend, PLAIN[::-1])[::-1]
    assert len(set(forwards)) == len(PLAIN)
    # Rounding may change a token on a backend that promises nothing, but not most answers.
    same = sum(a == b for a, b in zip(forwards, backwards, strict=True))
    assert same >= (len(PLAIN) if backend.batch_invariant else 4)


def test_what_is_declared_holds(backend, model):
    assert {type(backend.repeatable), type(backend.batch_invariant)} == {bool}
    together = texts(backend, PLAIN + SAMPLED)
    if backend.repeatable:
        assert texts(open_backend(model), PLAIN + SAMPLED) == together
    if backend.batch_invariant:
        assert [texts(backend, [request])[0] for request in PLAIN + SAMPLED] == together


def test_the_seed_decides_a_sample(backend):
    first, other, again = texts(backend, SAMPLED)
    assert first != other
    assert first[:2] == again[:2]


def test_a_schema_reaches_the_model(backend):
    jsonschema.validate(json.loads(texts(backend, [CONSTRAINED])[0]), CONSTRAINED.schema)


def test_a_conversation_may_end_in_a_call_that_follows_its_tool(backend):
    _, [call] = read_tool_calls(texts(backend, [MUST_CALL])[0])
    assert call.name == "lamp"
    jsonschema.validate(call.arguments, CONSTRAINED.schema)


def test_any_text_may_be_a_task(backend):
    assert len(set(texts(backend, UNUSUAL))) == len(UNUSUAL)


def test_a_fault_fails_one_request_and_is_no_answer(backend):
    before, failed, after = ask_all(backend, [PLAIN[0], TOO_LONG, PLAIN[1]])
    assert (failed.finish_reason, failed.text, bool(failed.error)) == ("error", "", True)
    assert (before.error, after.error) == (None, None)


def test_no_requests_give_no_completions(backend):
    assert ask_all(backend, []) == []


def test_cancelling_stops_the_rest_and_does_no_harm(backend):
    cancel, arrived = Event(), []
    for _, completion in backend.generate(PLAIN * 50, cancel):
        arrived.append(completion)
        cancel.set()
    assert 0 < len(arrived) < 100
    assert not any(each.error for each in arrived)
    assert list(backend.generate(PLAIN, cancel)) == []
    assert len(texts(backend, PLAIN)) == len(PLAIN)


def test_the_fingerprint_is_stable_text_without_paths(backend, model):
    before = dict(backend.fingerprint())
    texts(backend, PLAIN[:1])
    assert before == backend.fingerprint() == open_backend(model).fingerprint()
    assert before["weights"]
    assert all(isinstance(part, str) and model.root not in part for part in before.values())


def test_closing_is_safe_before_use_and_twice(backend):
    backend.close()
    assert len(texts(backend, PLAIN[:1])) == 1
    backend.close()
    backend.close()
