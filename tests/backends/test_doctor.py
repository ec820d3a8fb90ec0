import huggingface_hub
import pytest

from gigachad.backends.exllamav2 import library
from gigachad.cli import doctor, main
from gigachad.sandbox import Availability
from mock_server import MockServer
from tiny_models import make_model


@pytest.fixture
def examine(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: pytest.fail("fetch"))
    monkeypatch.setattr(library, "obstacle", lambda: "it needs torch")
    monkeypatch.setattr(doctor, "availability", lambda: Availability(False, "no Landlock"))

    def run(*words, model=None, more=""):
        if model:
            config = f'profile = "mine"\n[profiles.mine]\nmodel = "{model}"\n{more}'
            (tmp_path / "gigachad.toml").write_text(config)
        return main(["doctor", *words]), "".join(capsys.readouterr())

    return run


def test_a_fresh_machine_is_told_what_each_profile_needs(examine):
    status, said = examine()
    assert status == 0
    assert "Profile default (in use)" in said
    assert "??  organs: cpu:HuggingFaceTB/" in said
    assert "ok  organs" not in said
    assert "(about 3.4 GB at 16 bits); now: hf download HuggingFaceTB/SmolLM2-1.7B" in said
    assert "NO  organs: exllamav2:Qwen/Qwen2.5-0.5B-Instruct cannot run: it needs torch" in said
    assert "NO  sandbox for model-written code: no Landlock" in said
    assert f"pytest {pytest.__version__}" in said


def test_the_status_is_that_of_the_chosen_profile(examine):
    assert examine("--profile", "gpu")[0] == 1
    status, said = examine("--profile", "tinny")
    assert (status, "did you mean 'tiny'" in said) == (2, True)


def test_a_fetched_model_is_found_unless_it_is_incomplete(examine, tmp_path):
    repo = tmp_path / "hub" / "models--lab--organ"
    make_model(repo / "snapshots" / "abc")
    (repo / "refs").mkdir()
    (repo / "refs" / "main").write_text("abc")
    assert "ok  organs: cpu:lab/organ is on disk" in examine(model="cpu:lab/organ")[1]
    (repo / "snapshots" / "abc" / "model.safetensors").unlink()
    assert "??  organs: cpu:lab/organ will be fetched" in examine()[1]
    (repo / "snapshots" / "abc" / "config.json").write_text('{"model_type": "mamba"}')
    status, said = examine()
    assert (status, "cannot run the 'mamba' architecture" in said) == (1, True)


@pytest.mark.parametrize(
    ("model", "more", "cause"),
    [
        ("cpu:./absent", "", "not a folder"),
        ("cpu:mamba", "", "cannot run the 'mamba' architecture"),
        ("cpu:organ.gguf", "", "gguf:organ.gguf"),
        ("replay:absent.jsonl", "", "does not exist"),
        ("cpu:lab/organ", '[organs.mine]\nprompt = ""\nadapter = "lora"', "no adapter_config.json"),
    ],
)
def test_a_model_that_cannot_run(examine, tmp_path, model, more, cause):
    (tmp_path / "mamba").mkdir()
    (tmp_path / "mamba" / "config.json").write_text('{"model_type": "mamba"}')
    status, said = examine(model=model, more=more)
    assert (status, cause in said) == (1, True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("model.safetensors", "not a readable safetensors"), ("tokenizer_config.json", "no chat")],
)
def test_a_folder_whose_files_are_there_but_unusable(examine, tmp_path, name, cause):
    make_model(tmp_path / "organ")
    (tmp_path / "organ" / name).write_text("{}")
    status, said = examine(model="cpu:organ")
    assert (status, cause in said) == (1, True)


def test_weights_that_are_not_what_the_config_describes(examine, tmp_path):
    make_model(tmp_path / "organ")
    config = tmp_path / "organ" / "config.json"
    config.write_text(config.read_text().replace('"llama"', '"qwen3"'))
    status, said = examine(model="cpu:organ")
    assert (status, "q_norm.weight is missing" in said) == (1, True)


def test_a_server_is_not_contacted_and_no_secret_is_shown(examine, monkeypatch):
    monkeypatch.setenv("GIGACHAD_API_KEY", "s3cret-key")
    with MockServer() as server:
        connections = []
        server.verify_request = lambda *_: connections.append(1)
        status, said = examine(model=server.spec)
        refused, complaint = examine(model=server.spec.replace("//", "//me:s3cret@"))
    assert (status, bool(refused), connections) == (0, True, [])
    assert "GIGACHAD_API_KEY is set" in said
    assert "??  organs: openai:" in said
    assert "??  organs: python:" in examine(model="python:mine:model")[1]
    assert "s3cret" not in said + complaint


def test_a_models_own_key_variable_is_looked_for(examine, monkeypatch):
    monkeypatch.delenv("HOSTED", raising=False)
    with MockServer() as server:
        more = f'[models."{server.spec}"]\nkey_variable = "HOSTED"'
        status, said = examine(model=server.spec, more=more)
    assert (status, "HOSTED is not set" in said) == (1, True)
