import asyncio
import html
import json
import socket
import threading
import time
from collections import Counter
from email.utils import formatdate
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from asking import ask, ask_all, question
from gigachad.backends.openai import client
from gigachad.backends.registry import open_backend
from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.model import Model
from mock_server import MockServer, Reply, answer, echo

KEY = 'sk-9f/Zq+"mock"&key=='


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in ("KEY", "CONCURRENCY", "TIMEOUT"):
        monkeypatch.delenv(f"GIGACHAD_API_{name}", raising=False)
    monkeypatch.setattr(client, "PAUSES", (0.01, 0.01, 0.01))


@pytest.fixture
def server():
    with MockServer() as server:
        yield server


@pytest.fixture
def serve(server, monkeypatch):
    def backend_for(script=echo, **environment):
        server.script = (lambda _: script) if isinstance(script, Reply) else script
        for name, value in environment.items():
            monkeypatch.setenv(f"GIGACHAD_API_{name.upper()}", str(value))
        return open_backend(Model(server.spec))

    return backend_for


@pytest.fixture
def pauses(monkeypatch):
    """The waits between tries, noted and not waited."""
    noted, sleep = [], asyncio.sleep

    async def note(seconds):
        if seconds:
            noted.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", note)
    return noted


@pytest.fixture
def clock(monkeypatch):
    """The client's time stands still unless the test moves it, however slow the machine is."""
    clock = SimpleNamespace(now=1.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(client, "time", clock)
    return clock


def questions(count):
    return [question(str(number)) for number in range(count)]


def in_turn(*replies):
    script = iter(replies)
    return lambda _: next(script)


def text_part(text):
    return {"type": "text", "text": text}


def test_every_sampling_setting_is_sent(serve, server):
    ask(serve(), "hi", seed=7, stop=("\n",))
    body = server.bodies[0]
    assert (body["model"], body["messages"]) == ("mock", [{"role": "user", "content": "hi"}])
    off = {"temperature": 0, "top_p": 1, "top_k": -1, "min_p": 0, "presence_penalty": 0}
    off |= {"repeat_penalty": 1, "repetition_penalty": 1, "max_tokens": 12, "seed": 7}
    assert {name: body[name] for name in off} == off
    assert not {"stop", "response_format"} & body.keys()


def test_a_schema_and_chosen_settings_are_sent(serve, server):
    schema = {"type": "object"}
    ask(serve(), schema=schema, temperature=0.7, top_k=5, repetition_penalty=1.2, seed=2**64 - 1)
    body = server.bodies[0]
    assert body["response_format"]["json_schema"]["schema"] == schema
    assert (body["temperature"], body["top_k"], body["repeat_penalty"]) == (0.7, 5, 1.2)
    assert 0 <= body["seed"] < 2**31


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 3}, (9, 3)),
        ({"prompt_tokens": None}, (None, None)),
        (None, (None, None)),
    ],
)
def test_usage_may_be_missing(serve, usage, counts):
    completion = ask(serve(answer("yes", usage=usage)))
    assert (completion.text, completion.error) == ("yes", None)
    assert (completion.prompt_tokens, completion.completion_tokens) == counts


@pytest.mark.parametrize(
    ("reply", "text", "finish_reason"),
    [
        (answer(""), "", "stop"),
        (answer("caf\u00e9 \ud800"), "caf\u00e9 \ud800", "stop"),
        (answer("half", "length"), "half", "length"),
        (answer("half", "length", timings={"predicted_n": 12}), "half", "length"),
        (answer("half", None, usage={"completion_tokens": 12}), "half", "length"),
        (answer("whole", None, usage={"completion_tokens": 3}), "whole", "stop"),
        (Reply({"choices": [{"message": {"content": "whole"}}]}), "whole", "stop"),
        (
            answer("no no", None, usage={"prompt_tokens": 0, "completion_tokens": 0}),
            "no no",
            "length",
        ),
        (answer("no no", None), "no no", "length"),
        (Reply({"error": "prediction aborted, token repeat limit reached"}, 500), "", "length"),
        (answer("whole", "eos"), "whole", "stop"),
        (answer("whole", "eos_token"), "whole", "stop"),
        (answer("whole", "stop_sequence"), "whole", "stop"),
        (answer("half", "MAX_TOKENS"), "half", "length"),
        (answer([text_part("a "), text_part("b END c")]), "a b ", "stop"),
        (
            answer([{"type": "thinking", "thinking": [text_part("END")]}, text_part("a")]),
            "<think>END</think>a",
            "stop",
        ),
        (answer([{"type": "thinking", "thinking": "so"}], "length"), "<think>so", "length"),
        (answer("a END b", "length"), "a ", "stop"),
        (answer("<think>END</think>a END b"), "<think>END</think>a ", "stop"),
        (answer("<think>a END b", "length"), "<think>a END b", "length"),
        (answer("a END", reasoning_content="END"), "<think>END</think>a ", "stop"),
        (answer(None, "length", reasoning="END so"), "<think>END so", "length"),
    ],
)
def test_how_an_answer_ends(serve, reply, text, finish_reason):
    completion = ask(serve(reply), stop=("END",))
    assert (completion.text, completion.finish_reason) == (text, finish_reason)


FLAGGED = {"error": {"message": "m requires moderation", "metadata": {"flagged_input": "0"}}}
OVERFLOW = {"error": {"type": "exceed_context_size_error", "message": "exceeds the context"}}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(OVERFLOW, 400), "HTTP 400: exceeds the context"),
        (Reply(OVERFLOW, 500), "HTTP 500: exceeds the context"),
        (Reply({"message": "maximum context length"}, 400), "400: maximum context length"),
        (Reply({"detail": "bad schema"}, 422), "422: bad schema"),
        (answer("half", "length", timings={"predicted_n": 5}), "after 5 of the 12 tokens"),
        (answer(None, refusal="not that"), "refused: not that"),
        (answer("so", "content_filter"), "content_filter"),
        (answer([{"type": "refusal", "refusal": "not that"}]), "refused: not that"),
        (Reply(FLAGGED, 403), "HTTP 403: m requires moderation"),
        (answer(None, "tool_calls"), "no content"),
        (answer(None), "no content"),
        (answer(5), "malformed"),
        (answer("yes", usage={"prompt_tokens": -1}), "malformed"),
        (Reply({"choices": []}), "malformed"),
        (Reply({"error": "out of memory"}), "out of memory"),
        (Reply(b"<html>"), "malformed"),
        (Reply(b""), "malformed"),
        (Reply(b'{"a": "\xff"}'), "malformed"),
        (Reply(b"[" * 100_000), "malformed"),
        (Reply(b" " * (17 << 20)), "over 16 MiB"),
    ],
)
def test_a_fault_fails_its_own_request_and_is_not_retried(serve, server, reply, cause):
    backend = serve(lambda call: reply if call.text == "0" else echo(call))
    bad, good = ask_all(backend, questions(2))
    assert (bad.finish_reason, bad.text) == ("error", "")
    assert cause in bad.error
    assert len(bad.error) < 600
    assert good.text == "about 1"
    assert len(server.bodies) == 2


@pytest.mark.parametrize(("environment", "bound"), [({}, 32), ({"concurrency": 3}, 3)])
def test_requests_overlap_up_to_the_bound(serve, server, environment, bound):
    together, seen = threading.Barrier(bound, lambda: seen.append(len(server.bodies)), 20), []

    def script(call):
        together.wait()
        return echo(call)

    completions = ask_all(serve(script, **environment), questions(2 * bound))
    assert [each.text for each in completions] == [f"about {n}" for n in range(2 * bound)]
    assert seen == [bound, 2 * bound]


def test_passing_faults_are_retried(serve):
    script = in_turn(Reply(b"loading", 503), None, Reply(b"", 429), answer("at last"))
    assert ask(serve(script)).text == "at last"


@pytest.mark.parametrize(("status", "tries"), [(429, 9), (503, 9), (500, 4)])
def test_retries_are_bounded(serve, server, pauses, status, tries):
    assert f"HTTP {status}: no" in ask(serve(Reply(b"no", status))).error
    assert len(server.bodies) == tries


LOADING = Reply({"error": {"message": "Loading model", "type": "unavailable_error"}}, 503)


@pytest.mark.parametrize(
    ("reply", "seconds"), [(Reply(b"", 429), 5), (Reply(b"", 429), 60), (LOADING, 170)]
)
def test_a_server_is_waited_for_unasked(serve, pauses, monkeypatch, reply, seconds):
    monkeypatch.setattr(client, "PAUSES", client.BUSY_PAUSES[:3])
    assert ask(serve(lambda _: reply if sum(pauses) < seconds else answer("yes"))).text == "yes"


def test_a_server_that_never_loads_is_given_up(serve, pauses):
    with pytest.raises(BackendError, match="Loading model; GIGACHAD_API_TIMEOUT allows"):
        ask(serve(LOADING, timeout=0.5))
    assert sum(pauses) == pytest.approx(0.5, abs=0.02)


CROWDED = Reply({"error": {"code": 500, "message": "Context size has been exceeded."}}, 500)


def test_slots_that_share_a_context_are_given_fewer_requests(serve):
    room = threading.Semaphore(2)

    def script(call):
        if not room.acquire(blocking=False):
            return CROWDED
        time.sleep(0.02)
        room.release()
        return CROWDED if call.text == "0" else echo(call)

    too_long, *others = ask_all(serve(script), questions(32))
    assert "Context size has been exceeded" in too_long.error
    assert [each.text for each in others] == [f"about {n}" for n in range(1, 32)]


def test_flagged_inputs_do_not_condemn_the_server(serve):
    backend = serve(lambda c: echo(c) if c.text == "9" else Reply(FLAGGED, 403), concurrency=1)
    assert [each.text for each in ask_all(backend, questions(10))] == [""] * 9 + ["about 9"]


@pytest.mark.parametrize(
    ("schema", "reply", "text"),
    [
        ({}, answer("", reasoning_content='{"a": 1}'), '{"a": 1}'),
        ({}, answer("[2]", reasoning_content="[1]"), "<think>[1]</think>[2]"),
        ({}, answer("", reasoning_content="maybe [1]"), "<think>maybe [1]</think>"),
        ({}, answer("", "length", reasoning_content="[1]"), "<think>[1]"),
        (None, answer("", reasoning_content="[1]"), "<think>[1]</think>"),
    ],
)
def test_reasoning_is_the_answer_only_where_a_schema_shaped_it(serve, schema, reply, text):
    assert ask(serve(reply), schema=schema).text == text


@pytest.mark.parametrize(
    ("header", "pause"), [("7", 7), ("soon", 0.25), ("-3", 0.25), ("nan", 0.25)]
)
def test_retry_after_is_respected(serve, pauses, header, pause):
    assert ask(serve(in_turn(Reply(b"", 429, {"Retry-After": header}), answer("yes")))).text
    assert pauses == [pause]


def test_retry_after_may_be_a_date(serve, pauses):
    date = formatdate(time.time() + 55, usegmt=True)
    assert ask(serve(in_turn(Reply(b"", 503, {"Retry-After": date}), answer("yes")))).text
    assert 20 < pauses[0] <= 55


def test_a_long_wait_is_an_error_and_not_a_hang(serve, server):
    assert "wait of 3600 s" in ask(serve(Reply(b"", 429, {"Retry-After": "3600"}))).error
    assert len(server.bodies) == 1


def test_waiting_for_a_turn_uses_no_retries(serve, monkeypatch):
    monkeypatch.setattr(client, "BUSY_PAUSES", client.PAUSES)
    refused, turn = Counter(), threading.Semaphore(0)

    def script(call):
        if call.text != "0":
            turn.acquire(timeout=20)
        elif refused["0"] < 8:
            # Each refusal comes after the client has had an answer to another request.
            refused["0"] += 1
            asked = len(call.server.bodies)
            turn.release()
            while len(call.server.bodies) == asked:
                time.sleep(0.005)
            return Reply(b"", 429)
        else:
            turn.release(20)
        return echo(call)

    assert ask_all(serve(script, concurrency=2), questions(12))[0].text == "about 0"


def test_a_hung_request_times_out_alone(serve, clock):
    backend = serve(lambda c: c.wait_for_hang_up() if c.text == "0" else echo(c), timeout=0.05)
    arrivals = backend.generate(questions(2), threading.Event())
    assert next(arrivals)[1].text == "about 1"
    clock.now += 1
    assert "GIGACHAD_API_TIMEOUT" in next(arrivals)[1].error


def test_a_queue_that_moves_is_no_timeout(serve, clock):
    slot = threading.Semaphore(1)
    backend = serve(lambda call: slot.acquire(timeout=60) and echo(call), timeout=0.05)
    for _, completion in backend.generate(questions(5), threading.Event()):
        assert completion.error is None
        clock.now += 0.04
        time.sleep(0.06)  # Those that wait look at the clock again.
        slot.release()


@pytest.mark.parametrize(
    "script",
    [
        lambda call: call.wait_for_hang_up(),
        lambda call: None,
        Reply(b"down", 502),
        Reply(b"", 401),
        Reply(b"forbidden", 403),
        Reply({"error": {"code": "insufficient_quota"}}, 429),
        Reply(b"no such model", 404),
    ],
)
def test_a_dead_server_ends_the_run(serve, server, script):
    backend = serve(script, timeout=0.3, concurrency=5)
    with pytest.raises(BackendError, match=server.url):
        ask_all(backend, questions(1000))
    assert len(server.bodies) < 60
    server.script = echo
    with pytest.raises(BackendError, match=server.url):
        ask(backend)


def test_tasks_that_always_fail_do_not_condemn_the_server(serve, server):
    def script(call):
        while int(call.text) < 8 and len(server.bodies) < 10:
            time.sleep(0.005)
        return Reply(b"", 500) if int(call.text) < 8 else echo(call)

    completions = ask_all(serve(script, concurrency=9), questions(10))
    assert [bool(each.error) for each in completions] == [True] * 8 + [False] * 2


def test_a_server_that_is_not_listening():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        backend = open_backend(Model(f"openai:m@http://127.0.0.1:{reserved.getsockname()[1]}/v1"))
        with pytest.raises(BackendError, match="is the server running"):
            ask_all(backend, questions(1000))


def test_cancelling_hangs_up(serve, server):
    cancel, hung_up = threading.Event(), threading.Event()

    def script(call):
        cancel.set()
        call.wait_for_hang_up()
        hung_up.set()

    assert list(serve(script, concurrency=1).generate(questions(5), cancel)) == []
    assert hung_up.wait(20)
    assert len(server.bodies) == 1


@pytest.mark.parametrize(("key", "header"), [(f" {KEY}\n", f"Bearer {KEY}"), ("", None)])
def test_the_key_is_sent_as_a_header(serve, key, header):
    backend = serve(lambda call: answer(str(call.headers["Authorization"] == header)), key=key)
    assert ask(backend).text == "True"


def garbled(call, text):
    call.wfile.write(f"{text}\r\n\r\n".encode())


@pytest.mark.parametrize(
    "script",
    [
        lambda _, text: answer(text),
        lambda _, text: answer("", text),
        lambda _, text: answer(None, refusal=text),
        lambda _, text: Reply({"echo": text}),
        lambda _, text: Reply({"error": {"message": text}}, 400),
        lambda _, text: Reply(b"x" * 480 + text.encode(), 500),
        lambda _, text: Reply({"error": text[:18]}, 401),
        lambda _, text: Reply({"error": text[:18]}, 400),
        lambda _, text: Reply({"error": text}, 404),
        garbled,
    ],
)
def test_an_echoed_key_is_hidden(serve, script):
    echoed = " ".join([KEY, quote(KEY, safe=""), html.escape(KEY), json.dumps(KEY)])
    backend = serve(lambda call: script(call, echoed), key=KEY)
    try:
        shown = repr(ask(backend))
    except BackendError as error:
        shown = str(error)
    assert "GIGACHAD_API_KEY" in shown or "[GIGACHAD" in shown
    assert "sk-9f" not in shown + repr(backend.fingerprint())


def test_a_dummy_key_leaves_answers_alone(serve):
    assert ask(serve(answer("none"), key="none")).text == "none"
    assert "none" not in ask(serve(answer("Bearer none"), key="none")).text


@pytest.mark.parametrize("key", ["sk-9f\nrest", "sk-9f\u00e9", "sk-9f\x1b[0m"])
def test_a_malformed_key_is_refused_unquoted(serve, key):
    with pytest.raises(GigachadError, match="GIGACHAD_API_KEY") as refusal:
        serve(key=key)
    assert "sk-9f" not in str(refusal.value)


def test_a_redirect_is_not_followed(serve):
    with MockServer() as other:
        backend = serve(Reply(b"", 307, {"Location": f"{other.url}/chat/completions"}), key=KEY)
        with pytest.raises(BackendError, match="redirects are not followed"):
            ask(backend)
    assert other.bodies == []


def test_a_local_server_is_not_reached_through_a_proxy(serve, monkeypatch):
    with MockServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert ask(serve()).text == "about hello"
    assert proxy.bodies == []


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("m@http://me:s3cret@HOST/v1", "GIGACHAD_API_KEY"),
        ("m@http://me:s3cret/x@HOST/v1", "GIGACHAD_API_KEY"),
        ("m@http://HOST/v1?key=s3cret", "GIGACHAD_API_KEY"),
        ("http://me:s3cret@HOST/v1", "NAME@URL"),
        ("m", "NAME@URL"),
        ("@http://HOST/v1", "NAME@URL"),
        ("m@HOST/v1", "NAME@URL"),
        ("m@http://HOST", "end in /v1"),
        ("m@http://HOSTx/v1", "host or port"),
        ("m@http:///v1", "host or port"),
    ],
)
def test_a_bad_spec_is_refused_unquoted(server, target, cause):
    spec = "openai:" + target.replace("HOST", f"127.0.0.1:{server.server_port}")
    with pytest.raises(GigachadError, match=cause) as refusal:
        open_backend(Model(spec))
    assert "s3cret" not in str(refusal.value)


def test_a_name_may_hold_colons_and_at_signs(server):
    ask(open_backend(Model(f"openai:org/model:7b@q4@{server.url}/")))
    assert server.bodies[0]["model"] == "org/model:7b@q4"


@pytest.mark.parametrize(
    "setting", [{"concurrency": 0}, {"concurrency": 1.5}, {"timeout": "nan"}, {"timeout": "soon"}]
)
def test_a_bad_limit_is_refused(serve, setting):
    with pytest.raises(GigachadError, match=r"GIGACHAD_API_\w+=.*above 0"):
        serve(**setting)
