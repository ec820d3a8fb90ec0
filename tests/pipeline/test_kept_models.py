"""`gigachad.run` keeps its models loaded between calls."""

import pytest

import gigachad
from gigachad.pipeline import kept_models


class Counted(gigachad.Backend):
    def __init__(self, events):
        self.events = events
        events.append("load")

    def fingerprint(self):
        return {}

    def generate(self, requests, cancel):
        for place, request in enumerate(requests):
            if request.task == "stop":
                raise KeyboardInterrupt
            yield place, gigachad.Completion(f'"{request.task}"')

    def close(self):
        self.events.append("free")


@pytest.fixture
def events(tmp_path, monkeypatch):
    config = "profiles.default = { model = 'cpu:small', fallback = 'none' }\n"
    config += "organs.echo = { prompt = '', schema.type = 'string' }"
    (tmp_path / "gigachad.toml").write_text(config)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIGACHAD_STATE", str(tmp_path / "state"))
    seen = []
    monkeypatch.setattr(kept_models, "open_backend", lambda model: Counted(seen))
    yield seen
    gigachad.unload()


def test_a_model_loads_once_until_it_is_unloaded(events):
    assert [gigachad.run(text, "echo")["final"] for text in "ab"] == ['"a"', '"b"']
    assert events == ["load"]
    gigachad.unload()
    gigachad.run("c", "echo")
    assert events == ["load", "free", "load"]


def test_another_model_is_not_given_the_kept_one(events):
    for model in ("cpu:small", "cpu:other", "cpu:small"):
        gigachad.run("a", "echo", model=model)
    assert events == ["load", "load"]


def test_a_model_that_was_interrupted_is_not_kept(events):
    with pytest.raises(KeyboardInterrupt):
        gigachad.run("stop", "echo")
    assert gigachad.run("a", "echo")["ok"]
    assert events == ["load", "free", "load"]


def test_weights_that_are_retrained_in_place_are_loaded_again(events, tmp_path):
    (tmp_path / "small").mkdir()
    for weights in (b"old", b"newer"):
        (tmp_path / "small" / "model.safetensors").write_bytes(weights)
        gigachad.run("a", "echo")
        gigachad.run("a", "echo")
    assert events == ["load", "free", "load"]


def test_a_retrained_fallback_is_tried_again(events, tmp_path):
    def falls_back():
        # A quotation mark makes every answer invalid.
        return gigachad.run('"', "echo", fallback="cpu:large")["used_7b_fallback"]

    (tmp_path / "large").mkdir()
    (tmp_path / "large" / "model.safetensors").write_bytes(b"old")
    assert [falls_back() for _ in range(4)] == [True, True, True, False]
    (tmp_path / "large" / "model.safetensors").write_bytes(b"newer")
    assert falls_back()
