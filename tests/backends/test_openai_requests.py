"""What is sent: to servers that refuse fields, with large bounds, and with tools."""

import json
import re

import pytest
from msgspec.structs import replace

from asking import ask, ask_all, question
from gigachad.backends.registry import open_backend
from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.model import Model, Options
from gigachad.parsing.tool_calls import ToolCall, call_schema, read_tool_calls
from gigachad.pipeline.repair.schemas import bounded
from mock_server import MockServer, Reply, answer, echo

STANDARD = {"model", "messages", "stream", "seed", "temperature", "top_p", "reasoning_effort"}
STANDARD |= {"frequency_penalty", "presence_penalty", "max_tokens", "max_completion_tokens"}
CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
WITH_TOOLS = replace(question(stop=("\n", "Oslo")), tools=TOOLS)
MUST_CALL = replace(WITH_TOOLS, schema=call_schema(TOOLS))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("GIGACHAD_API_KEY", raising=False)
    with MockServer() as server:
        yield server


@pytest.fixture
def serve(server):
    def backend_for(script=echo, request=None, **options):
        server.script = (lambda _: script) if isinstance(script, Reply) else script
        options = Options(request=json.dumps(request or {}), **options)
        return open_backend(Model(server.spec, options=options))

    return backend_for


def refusal(message):
    return Reply({"error": {"message": message, "type": "invalid_request_error"}}, 400)


def sglang(call):
    top_k = call.body["top_k"]
    return echo(call) if top_k == -1 or top_k >= 1 else refusal("must be -1 (disable)")


def azure(call):
    if others := sorted(call.body.keys() - (STANDARD - {"max_completion_tokens"})):
        return refusal(f"Unrecognized request arguments supplied: {', '.join(others)}")
    return echo(call)


def openai(call):
    if others := sorted(call.body.keys() - STANDARD):
        return refusal(f"Unknown parameter: '{others[0]}'.")
    if "max_tokens" in call.body:
        return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    return echo(call)


def reasoner(call):
    if call.body.get("temperature", 1) != 1:
        return refusal("Unsupported value: 'temperature' does not support 0 with this model.")
    return openai(call)


def mistral(call):
    others = call.body.keys() - (STANDARD - {"seed"})
    faults = [{"type": "extra_forbidden", "loc": ["body", name]} for name in others]
    return Reply({"message": {"detail": faults}}, 422) if faults else echo(call)


@pytest.mark.parametrize("script", [sglang, azure, openai, mistral])
def test_a_strict_server_is_asked_for_the_same_in_its_own_terms(serve, server, script):
    backend = serve(script)
    completions = ask_all(backend, [question(str(n)) for n in range(3)])
    assert [each.text for each in completions] == ["about 0", "about 1", "about 2"]
    server.bodies.clear()
    assert ask(backend, top_p=0.5).error is None
    [body] = server.bodies
    limit = "max_completion_tokens" if script is openai else "max_tokens"
    assert (body[limit], body["temperature"], body["top_p"]) == (12, 0, 0.5)


@pytest.mark.parametrize(
    ("script", "setting"),
    [(openai, {"top_k": 5}), (azure, {"repetition_penalty": 1.2}), (reasoner, {"temperature": 0})],
)
def test_a_chosen_setting_is_dropped_only_on_request(serve, script, setting):
    backend = serve(script)
    ask(backend)
    assert f"omit = {json.dumps([*setting])}" in ask(backend, **setting).error
    assert ask(serve(script, omit=tuple(setting)), **setting).text == "about hello"


def test_a_refusal_that_quotes_the_request_teaches_nothing(serve, server):
    backend = serve(lambda c: refusal(f"too long: {c.body}") if c.text == "long" else echo(c))
    assert "too long" in ask(backend, "long").error
    ask(backend)
    assert server.bodies[-1].keys() == server.bodies[0].keys()


def test_extra_fields_are_sent_and_fingerprinted(serve, server):
    extra = {"reasoning_effort": "low", "min_p": 0.1, "chat_template_kwargs": {"a": 1, "b": 1}}
    ask_all(serve(request=extra), [replace(question(), template_options={"b": False})])
    assert (
        server.bodies[0].items() >= (extra | {"chat_template_kwargs": {"a": 1, "b": False}}).items()
    )
    others = [{}, {"request": {"reasoning_effort": "high"}}, {"omit": ("seed",)}]
    assert len({str(serve(**o).fingerprint()) for o in [{"request": extra}, *others]}) == 4


def test_an_extra_field_is_never_dropped(serve):
    assert "min_p" in ask(serve(openai, request={"min_p": 0})).error


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"request": {"temperature": 1}}, "may not hold `temperature`"),
        ({"request": {"model": "other"}}, "may not hold `model`"),
        ({"request": {"chat_template_kwargs": 1}}, "must be a table"),
        ({"omit": ("temprature",)}, "did you mean 'temperature'"),
        ({"omit": ("messages",)}, "unknown field"),
    ],
)
def test_options_cannot_change_what_is_measured_unseen(serve, options, cause):
    with pytest.raises(GigachadError, match=cause):
        serve(**options)


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (bounded({"type": "string"}, 1024), {"type": "string"}),
        ({"maxLength": 1999, "maxItems": 499}, {"maxLength": 1999, "maxItems": 499}),
        ({"minLength": 3000, "maxLength": 4000}, {"minLength": 1999}),
        ({"minItems": 600, "maxItems": 1e9}, {"minItems": 499}),
        (
            {"$defs": {"const": {"anyOf": [{"maxLength": 2000}]}}},
            {"$defs": {"const": {"anyOf": [{}]}}},
        ),
        ({"const": {"maxLength": 5000}}, {"const": {"maxLength": 5000}}),
        ({"properties": {"maxLength": {"maxItems": 500}}}, {"properties": {"maxLength": {}}}),
        ({"pattern": r"^a{2,3000}b{2,3}[{9000}]$"}, {"pattern": r"^a{2,}b{2,3}[{9000}]$"}),
        ({"pattern": r"^\d[\d.]\D\\d$"}, {"pattern": r"^[0-9][0-9.][^0-9]\\d$"}),
    ],
)
def test_bounds_are_kept_within_what_a_grammar_holds(serve, server, given, sent):
    before = json.dumps(given)
    tool = {"name": "f", "parameters": given}
    ask(serve(), schema=given)
    ask_all(serve(), [replace(question(), tools=[tool])])
    assert server.bodies[0]["response_format"]["json_schema"]["schema"] == sent
    assert server.bodies[1]["tools"][0]["function"]["parameters"] == sent
    assert json.dumps(given) == before


def called(*arguments, content=None, finish_reason="tool_calls", **more):
    calls = [{"id": "c", "function": {"name": "weather", "arguments": each}} for each in arguments]
    return answer(content, finish_reason, tool_calls=calls, **more)


def test_tools_are_offered_and_with_a_schema_required(serve, server):
    backend = serve(called("{}"))
    for request in (WITH_TOOLS, MUST_CALL):
        ask_all(backend, [request])
    assert [body["tools"] for body in server.bodies] == [TOOLS, TOOLS]
    assert [body.get("tool_choice") for body in server.bodies] == [None, "required"]
    assert not any({"response_format", "chat_template_kwargs"} & b.keys() for b in server.bodies)


@pytest.mark.parametrize(
    ("reply", "prose", "arguments"),
    [
        (called('{"city": "Oslo"}', {"city": "</tool_call>"}), "", ["Oslo", "</tool_call>"]),
        (called("", content="Wait.", finish_reason="stop"), "Wait.", [None]),
        (called('{"city": "Oslo"}', reasoning_content="<tool_call>"), "", ["Oslo"]),
    ],
)
def test_calls_come_back_as_text(serve, reply, prose, arguments):
    [completion] = ask_all(serve(reply), [MUST_CALL])
    calls = [ToolCall("weather", {"city": city} if city else {}) for city in arguments]
    assert (read_tool_calls(completion.text), completion.finish_reason) == ((prose, calls), "stop")


@pytest.mark.parametrize("arguments", ['{"city": "Os', "[1]", '{"a": 1, "a": 2}'])
def test_broken_arguments_are_a_wrong_answer_and_no_error(serve, arguments):
    [completion] = ask_all(serve(called(arguments)), [WITH_TOOLS])
    assert completion.error is None
    with pytest.raises(Refusal):
        read_tool_calls(completion.text)


def test_a_server_that_ignores_a_required_call_is_not_the_models_fault(serve):
    free, forced = ask_all(serve(answer("Sunny.")), [WITH_TOOLS, MUST_CALL])
    assert free.text == "Sunny."
    assert "a tool call was required" in forced.error


def test_earlier_calls_and_results_are_sent_as_the_api_wants_them(serve, server):
    native = {"id": "x", "type": "function", "function": {"name": "weather", "arguments": "{ }"}}
    turns = [
        {"role": "user", "content": "Oslo?"},
        {"role": "assistant", "tool_calls": [{"name": "weather", "arguments": {"a": 1}}, native]},
        {"role": "tool", "content": "rain", "tool_call_id": "x"},
        {"role": "tool", "content": "cold"},
    ]
    ask_all(serve(), [replace(WITH_TOOLS, messages=turns)])
    user, assistant, rain, cold = server.bodies[0]["messages"]
    made, kept = assistant["tool_calls"]
    assert (user, rain, kept) == (turns[0], turns[2], native)
    assert made["function"] == {"name": "weather", "arguments": '{"a": 1}'}
    assert re.fullmatch(r"\w{9}", made["id"])
    assert cold["tool_call_id"] == made["id"]
