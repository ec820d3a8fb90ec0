import io
import json
import subprocess
import sys

import pytest

import gigachad
from gigachad.cli import main
from gigachad.core.task import task_id
from gigachad.core.trace import read_trace


@pytest.fixture
def run(project, capsys):
    def run(*words):
        status = main(["run", *words])
        envelope = json.loads(capsys.readouterr().out)
        assert status == (0 if envelope["ok"] else 1)
        return envelope

    return run


@pytest.mark.parametrize(
    ("kind", "organs", "failed"),
    [
        ("organ", ["echo"], []),
        ("shim", ["echo", "shim"], ["organ"]),
        ("wound", ["echo", "shim", "wound"], ["organ", "shim"]),
        ("fallback", ["echo", "shim", "wound"], ["organ", "shim", "wound"]),
    ],
)
def test_the_envelope_says_who_answered(run, kind, organs, failed):
    envelope = run("--task", "echo", "--input", f"7 {kind}")
    assert (envelope["ok"], envelope["resolved_by"]) == (True, kind)
    assert json.loads(envelope["final"]) == {"word": "7"}
    assert (envelope["task_id"], envelope["route"]) == (task_id(f"7 {kind}"), "echo")
    assert (envelope["organs_used"], list(envelope["failures"])) == (organs, failed)
    assert envelope["used_7b_fallback"] == (kind == "fallback")
    assert envelope["verifier"]["code"] == "ok"
    assert envelope["dag"][-1]["conductance_after"] == 0.2
    assert envelope["dag"][0]["prompt"][-1]["content"] == f"7 {kind}"
    assert envelope["choices"][0]["selected_chain"] == "organ_only"


def test_a_failure_gives_every_stages_reason(run):
    envelope = run("--chat", "7 never")
    assert (envelope["ok"], envelope["resolved_by"], envelope["route"]) == (False, None, "echo")
    assert list(envelope["failures"]) == ["organ", "shim", "wound", "fallback"]
    assert all(envelope["failures"].values())


def test_three_failures_are_remembered_until_retry_or_a_new_fingerprint(run, project):
    def stages(*words):
        return {node["stage"] for node in run("--chat", "7 never", *words)["dag"]}

    for _ in range(3):
        assert stages() >= {"wound", "fallback"}
    assert stages() == {"organ"}
    assert "conductance is -0.49" in run("--chat", "7 never")["failures"]["organ_repair"]
    assert stages("--retry") >= {"wound", "fallback"}
    project.configure("", "the number", "that number")
    assert stages() >= {"wound", "fallback"}


def test_a_probe_asks_the_organ_alone_and_teaches_nothing(run):
    assert [n["stage"] for n in run("--organ-probe", "echo", "--input", "7 shim")["dag"]] == [
        "organ"
    ]
    assert run("--chat", "7 shim")["dag"][0]["conductance_before"] == 0


def test_an_error_teaches_nothing(run):
    for _ in range(2):
        envelope = run("--chat", "7 error")
    assert "out of memory" in envelope["error"]
    assert set(envelope["choices"][0]["candidate_conductances"].values()) == {0}


def test_chat_needs_the_fallback_and_no_other_model(run, monkeypatch):
    words = ["--chat", "Hello say Good morning to you.", "--model", "cpu:./no/such/folder"]
    envelope = run(*words)
    assert (envelope["route"], envelope["final"]) == ("chat", "Good morning to you.")
    monkeypatch.setenv("NO_7B_FALLBACK", "1")
    envelope = run(*words)
    assert (envelope["route"], envelope["ok"], envelope["dag"]) == ("unsupported", False, [])
    assert not run("--chat", "7 fallback")["used_7b_fallback"]


def test_the_envelope_is_alone_on_standard_output_and_keeps_any_text(run, project, monkeypatch):
    project.write("loud.py", "def f(request):\n    print('hello')\n    return '\\ud800\\x1b'")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("7 café".encode())))
    envelope = run("--chat", "-", "--model", "python:loud:f", "--fallback", "none")
    assert (envelope["final"], envelope["task_id"]) == ("\ud800\x1b", task_id("7 café"))


def test_the_same_call_exists_in_python(project):
    envelope = gigachad.run("7 wound", "echo")
    assert envelope["resolved_by"] == "wound"
    assert json.loads(json.dumps(envelope)) == envelope
    [result] = read_trace(project.root / envelope["trace"]).results.values()
    assert result.final == envelope["final"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--task", "echo"], "--input"),
        (["--chat", "a", "--input", "b"], "either"),
        (["--chat", " "], "empty"),
        (["--chat", "caf\udce9"], "not UTF-8"),
        (["--task", "ecko", "--input", "a"], "did you mean 'echo'"),
        (["--task", "", "--input", "a"], "unknown route"),
        (["--organ-probe", "wound", "--input", "a"], "never answers alone"),
        (["--chat", "7 a", "--profile", "tinny"], "did you mean 'tiny'"),
        (["--chat", "7 a", "--model", "python:absent:f"], "cannot load absent:f"),
    ],
)
def test_bad_input_is_one_line(project, capsys, words, cause):
    assert main(["run", *words]) == 2
    out, error = capsys.readouterr()
    assert not out
    assert cause in error
    assert error.count("\n") == 1


def test_a_request_that_needs_no_model_imports_nothing_heavy(project):
    script = (
        "import sys; from gigachad.cli import main\n"
        "main(['run', '--chat', 'Hello', '--fallback', 'none'])\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert json.loads(done.stdout)["route"] == "unsupported"
    assert not {"numpy", "jsonschema", "pytest", "httpx", "sqlite3"} & set(done.stderr.split())
