"""Servers in a whole run: which model answered, and which host gets which key."""

import json

import pytest

from gigachad.cli import main
from gigachad.config import load_config
from gigachad.core.errors import GigachadError
from gigachad.pipeline.models import Models, Overrides
from mock_server import MockServer, Reply, answer
from projects import CONFIG, refusal

RIGHT, SECRET = '{"word": "yes"}', "s3cret-value-1"


class Served(MockServer):
    """It notes the keys that it is shown, and answers rightly only when asked for `large`."""

    def __init__(self):
        super().__init__(self.reply)
        self.names, self.keys = {}, set()

    def reply(self, call):
        self.keys.add(call.headers["Authorization"])
        asked = call.body["model"]
        return answer(RIGHT if asked == "large" else "no", model=self.names.get(asked, asked))

    def model(self, name):
        return f"openai:{name}@{self.url}"


@pytest.fixture
def servers(monkeypatch):
    monkeypatch.setenv("GIGACHAD_API_KEY", SECRET)
    with Served() as first, Served() as second:
        yield first, second


def configure(project, model, fallback, more=""):
    text = CONFIG.replace("python:model:small", model).replace("python:model:large", fallback)
    project.write("gigachad.toml", text + more)


def parts(project):
    return project.trace.fingerprints["words"].parts


def test_the_model_that_answers_is_fingerprinted(project, servers):
    server, _ = servers
    server.names = {"small": "small-2024-07-18"}
    configure(project, server.model("small"), server.model("large"))
    assert project.record().ret == 0
    assert parts(project)["model.answers_as"] == "small-2024-07-18"
    assert parts(project)["fallback.answers_as"] == "large"
    server.names = {"small": "other.gguf"}
    project.run().stdout.fnmatch_lines(["*model.answers_as*other.gguf*"])


def test_so_it_is_under_an_ordinary_test(project, servers):
    server, _ = servers
    server.names = {"small": "other.gguf"}
    configure(project, server.model("small"), "none")
    test = "def test_it(llm, grade):\n    grade(llm('Well?').text, expected='no')\n"
    project.write("test_words.py", f"import pytest\n@pytest.mark.gigachad('app')\n{test}")
    assert project.pytest("-m", "app", "--gigachad-out=out", "--gigachad-update").ret == 0
    assert project.trace.fingerprints["app"].parts["model.answers_as"] == "other.gguf"


@pytest.mark.parametrize(
    "name", ["/home/me/a.gguf", "C:\\me\\a.gguf", "URL/a.gguf", "HOST", SECRET]
)
def test_a_baseline_holds_no_address_path_or_key(project, servers, name):
    server, _ = servers
    host = f"127.0.0.1:{server.server_port}"
    server.names = {"small": name.replace("URL", server.url).replace("HOST", host)}
    more = f'[models."{server.model("small")}"]\nrequest = {{ relay = "{server.url}" }}\n'
    configure(project, server.model("small"), server.model("large"), more)
    assert project.record().ret == 0
    [baseline] = project.root.glob("baselines/*/words.json")
    assert {"model.answers_as", "model.request"} <= parts(project).keys()
    for private in ("127.0.0.1", "/me", "\\me", SECRET):
        assert private not in baseline.read_text()


def test_a_fallback_that_is_the_candidate_is_refused(project, servers):
    server, _ = servers
    server.names = {"small": "only.gguf", "large": "only.gguf"}
    configure(project, server.model("small"), server.model("large"))
    result = project.record()
    assert result.ret not in (0, pytest.ExitCode.INTERNAL_ERROR)
    assert "the same model: both answer as only.gguf" in result.stdout.str() + result.stderr.str()
    assert not list(project.root.glob("baselines/*/*"))


@pytest.mark.parametrize(
    ("names", "request_field"), [(("/a/m.gguf", "/b/m.gguf"), ""), (("m", "m"), "effort = 9")]
)
def test_models_that_only_look_alike_are_not_refused(project, servers, names, request_field):
    server, _ = servers
    server.names = dict(zip(("small", "large"), names, strict=True))
    more = f'[models."{server.model("large")}"]\nrequest = {{ {request_field} }}\n'
    configure(project, server.model("small"), server.model("large"), more)
    assert project.record().ret == 0


def test_a_run_is_resumed_only_on_the_model_that_began_it(project, servers):
    server, _ = servers
    configure(project, server.model("large"), "none")
    server.script = lambda call: Reply(b"", 400) if "0 organ" in call.text else server.reply(call)
    assert project.record().ret != 0
    server.script, server.names = server.reply, {"large": "other"}
    swapped = project.record("--gigachad-resume")
    assert swapped.ret != 0
    assert "answered as large and then as other" in swapped.stdout.str()
    server.names = {}
    resumed = project.record("--gigachad-resume")
    assert (resumed.ret, "2 completions reused" in resumed.stdout.str()) == (0, True)


def test_one_host_gets_the_shared_key(project, servers):
    server, _ = servers
    configure(project, server.model("small"), server.model("large"))
    assert (project.record().ret, server.keys) == (0, {f"Bearer {SECRET}"})


@pytest.mark.parametrize("variable", [None, "HOSTED", "GIGACHAD_API_KEY"])
def test_between_two_hosts_a_key_goes_only_where_it_is_named(
    project, servers, monkeypatch, variable
):
    own, hosted = servers
    monkeypatch.setenv("HOSTED", SECRET)
    more = f'[models."{hosted.model("large")}"]\nkey_variable = "{variable}"\n' if variable else ""
    configure(project, own.model("small"), hosted.model("large"), more)
    assert project.record().ret == 0
    assert (own.keys, hosted.keys) == ({None}, {variable and f"Bearer {SECRET}"})


def test_a_key_does_not_follow_an_override_and_the_denial_says_why(project, servers):
    own, other = servers
    configure(project, own.model("large"), "none")
    other.script = lambda call: other.reply(call) and Reply(b"", 401)
    result = project.run(f"--gigachad-model={other.model('large')}")
    assert (result.ret != 0, other.keys) == (True, {None})
    assert "key_variable" in result.stdout.str()


def test_a_named_key_is_hidden_whatever_its_name(project, servers, monkeypatch):
    server, _ = servers
    monkeypatch.setenv("HOSTED", "an0ther-value")
    more = f'[models."{server.model("large")}"]\nkey_variable = "HOSTED"\n'
    configure(project, server.model("large"), "none", more)
    server.script = lambda call: Reply({"error": call.headers["Authorization"]}, 400)
    shown = project.run().stdout.str() + json.dumps(project.summary)
    assert ("[HOSTED]" in shown, "an0ther" in shown) == (True, False)
    monkeypatch.delenv("HOSTED")
    assert "HOSTED is not set" in refusal(project.run())


@pytest.mark.parametrize(
    ("spec", "line", "cause"),
    [
        ("SPEC", 'key_variable = "hf_s3cret"', "toml:.* name of an environment variable"),
        ("SPEC", 'key = "s3cret"', "toml:.* unknown key"),
        ("SPEC", 'request = "low"', "expected a table"),
        ("SPEC", "request = { on = 2024-01-01 }", "no dates"),
        ("SPEC", "slots = 2", "the openai backend takes no slots"),
        ("cpu:a/b", "request = { a = 1 }", "the cpu backend takes no request"),
        ("opnai:m@http://me:s3cret@127.0.0.1/v1", "", "did you mean 'openai'"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, servers, spec, line, cause):
    spec = spec.replace("SPEC", servers[0].spec)
    text = f'[profiles.default]\nfallback = "none"\n[models."{spec}"]\n{line}\n'
    (tmp_path / "gigachad.toml").write_text(text)
    with pytest.raises(GigachadError, match=cause) as refused:
        Models(load_config(tmp_path), Overrides(model=spec))
    assert "s3cret" not in str(refused.value)


def test_a_sweep_over_two_hosts_sends_the_shared_key_to_neither(project, servers):
    words = [word for server in servers for word in ("--model", server.model("large"))]
    assert main(["sweep", "words", *words]) == 0
    assert [server.keys for server in servers] == [{None}, {None}]
