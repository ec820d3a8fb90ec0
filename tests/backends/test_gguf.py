"""`gguf:FILE`, against the real llama-server where it is on PATH."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from threading import Event, Timer

import httpx
import pytest
from msgspec.structs import replace

from asking import ask, ask_all, question
from gigachad.backends.registry import open_backend, readiness
from gigachad.core.errors import BackendError
from gigachad.core.model import Model, Options
from gigachad.parsing.tool_calls import call_schema, read_tool_calls
from gigachad.pipeline.repair.schemas import bounded
from tiny_gguf import make_gguf

CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
OWNER = """
import sys
from asking import ask
from gigachad.backends.registry import open_backend
from gigachad.core.model import Model

backend = open_backend(Model(sys.argv[1]))
ask(backend)
print("ready", flush=True)
sys.stdin.read()
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")


@pytest.fixture
def file(tmp_path):
    return make_gguf(tmp_path / "tiny.gguf")


@pytest.fixture
def backend(file):
    with closing(open_backend(Model(f"gguf:{file}"))) as backend:
        yield backend


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    file = make_gguf(tmp_path_factory.mktemp("gguf") / "tiny.gguf")
    with closing(open_backend(Model(f"gguf:{file}"))) as backend:
        yield backend


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Put a shell script on PATH in the server's place, and give a file that it may be run on."""

    def install(script="exit 1"):
        (tmp_path / "llama-server").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "llama-server").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        (tmp_path / "a.gguf").write_bytes(b"GGUF a")
        return tmp_path / "a.gguf"

    return install


def processes_on(file):
    """By id, the command lines that were given this test's own file."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if str(file) in (words := path.read_text(errors="replace").split("\0")):
                found[int(path.parent.name)] = words
    return found


def server_on(file):
    [found] = [item for item in processes_on(file).items() if "-I" not in item[1]]
    return found


def all_end(file):
    deadline = time.monotonic() + 30
    while processes_on(file) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not processes_on(file)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "not a GGUF file"),
        (b"version https://git-lfs.github.com/spec/v1", "a Git LFS pointer"),
        (b"GGUF", "needs llama-server on PATH"),
    ],
)
def test_what_cannot_run_is_named(tmp_path, monkeypatch, content, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    if content is not None:
        (tmp_path / "a.gguf").write_bytes(content)
    model = Model("gguf:a.gguf", root=str(tmp_path))
    backend = open_backend(model)
    for step in (backend.fingerprint, lambda: ask(backend), lambda: readiness(model)):
        with pytest.raises(BackendError, match=cause):
            step()


def test_the_fingerprint_is_the_content_of_every_part(program, tmp_path):
    program()

    def fingerprint(name, *contents):
        for number, content in enumerate(contents, 1):
            (tmp_path / f"{name}-{number:05}-of-00002.gguf").write_bytes(b"GGUF" + content)
        return open_backend(Model(f"gguf:{tmp_path}/{name}-00001-of-00002.gguf")).fingerprint()

    assert (
        fingerprint("a", b"1", b"2") == fingerprint("b", b"1", b"2") != fingerprint("a", b"1", b"3")
    )
    with pytest.raises(BackendError, match=r"c-00002-of-00002\.gguf: No such file"):
        fingerprint("c", b"1")


def test_a_server_that_fails_is_quoted_without_its_key(program):
    file = program('seq 100; echo "no memory for $LLAMA_API_KEY" >&2; exit 3')
    with pytest.raises(BackendError, match=r"(?s)exited \(3\).*100\n  no memory for \[key\]$"):
        ask(open_backend(Model(f"gguf:{file}")))


@on_linux
def test_a_start_that_hangs_is_ended_by_the_timeout_or_by_cancelling(program, monkeypatch):
    file, cancel = program("while :; do sleep 0.1; done"), Event()
    Timer(0.3, cancel.set).start()
    assert list(open_backend(Model(f"gguf:{file}")).generate([question()], cancel)) == []
    assert all_end(file)
    monkeypatch.setenv("GIGACHAD_API_TIMEOUT", "0.3")
    with pytest.raises(BackendError, match=r"not ready after 0\.3 s"):
        ask(open_backend(Model(f"gguf:{file}")))
    assert all_end(file)


def test_a_damaged_file_gives_the_servers_reason(backend, file):
    file.write_bytes(file.read_bytes()[:-5000])
    with pytest.raises(BackendError, match=r"(?s)llama-server exited.*load"):
        ask(backend)


@on_linux
def test_a_death_in_the_middle_of_a_run(backend, file):
    ask(backend)
    os.kill(server_on(file)[0], signal.SIGKILL)
    with pytest.raises(BackendError, match="killed by signal 9; its log ends"):
        ask(backend)
    assert ask(backend).error is None


@on_linux
def test_it_is_private_and_ends_when_closed(backend, file, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_API_PREFIX", "/elsewhere")
    assert ask(backend).error is None
    _, words = server_on(file)
    host, port = (words[words.index(option) + 1] for option in ("--host", "--port"))
    assert host == "127.0.0.1"
    asked = httpx.post(f"http://127.0.0.1:{port}/v1/chat/completions", json={}, trust_env=False)
    assert asked.status_code == 401
    backend.close()
    assert not processes_on(file)


@on_linux
@pytest.mark.parametrize("end", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_it_ends_with_its_owner(file, end):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, f"gguf:{file}"],
        cwd=Path(__file__).parents[1],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as owner:
        assert owner.stdout.readline() == b"ready\n"
        assert len(processes_on(file)) == 2
        if end:
            os.killpg(owner.pid, end)
            owner.wait(30)
    assert all_end(file)


@on_linux
def test_it_ends_with_its_keeper(backend, file):
    ask(backend)
    [keeper] = processes_on(file).keys() - {server_on(file)[0]}
    os.kill(keeper, signal.SIGKILL)
    assert all_end(file)


def test_every_slot_has_the_whole_context(file):
    with closing(open_backend(Model(f"gguf:{file}", options=Options(slots=3, context=512)))) as b:
        *fitting, too_long = ask_all(b, [question(f"{n}" * 450) for n in (1, 2, 3, 4, 55)])
    assert [each.completion_tokens for each in fitting] == [12] * 4
    assert "`context` in this model's [models] table" in too_long.error


@pytest.mark.parametrize(
    "field",
    [
        bounded({"type": "string"}, 1024),
        bounded({"type": "array", "items": {"type": "string"}}, 20_000),
        {"type": "string", "minLength": 2500},
        {"type": "string", "maxLength": 1999},
        {"type": "array", "items": {"type": "number"}, "maxItems": 499},
        {"type": "array", "items": {"type": "integer"}, "minItems": 2500},
        {"type": "string", "pattern": r"^\d{1,3000}\s[\w.]+$"},
    ],
)
def test_large_bounds_leave_the_grammar_working(running, field):
    schema = {"type": "object", "properties": {"zq": field}, "required": ["zq"]}
    completion = ask(running, schema=schema, max_tokens=80)
    assert (completion.error, '"zq"' in completion.text) == (None, True)


def test_a_template_without_tools_is_given_them_as_text(running):
    plain = question(max_tokens=200)
    history = [
        *plain.messages,
        {"role": "assistant", "tool_calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]},
        {"role": "tool", "content": "rain"},
    ]
    forced = replace(plain, tools=TOOLS, schema=call_schema(TOOLS))
    bare, called, later = ask_all(running, [plain, forced, replace(forced, messages=history)])
    assert called.prompt_tokens > bare.prompt_tokens + len(json.dumps(CITY))
    assert later.prompt_tokens > called.prompt_tokens + len("weather Oslo rain")
    [call] = read_tool_calls(called.text)[1]
    assert (call.name, call.arguments["city"] in ("Oslo", "Lima")) == ("weather", True)
