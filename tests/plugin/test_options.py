import pytest

from projects import refusal


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("runs=0", "from 1 to 1000"),
        ("runs=1001", "from 1 to 1000"),
        ("runs=five", "invalid int value"),
        ("seed=1.5", "invalid int value"),
        ("policy=best", "invalid choice"),
        ("precision=int2", "invalid choice"),
        ("precision=int4", "would change nothing in python:model:small"),
        ("profile=tinny", "did you mean 'tiny'"),
        ("profile=", "empty"),
        ("model=", "empty"),
        ("model=gpt2", "cpu:REPO_OR_FOLDER"),
        ("model=pyton:a:b", "did you mean 'python'"),
        ("model=python:model:absent", "cannot load model:absent"),
        ("model=python:model", "MODULE:NAME"),
        ("model=replay:absent.jsonl", "absent.jsonl: No such file"),
        ("model=openai:name", "URL"),
        ("fallback=nothing", "cpu:REPO_OR_FOLDER"),
        ("adapter=lora", "ORGAN=PATH"),
        ("adapter=ecko=lora", "did you mean 'echo'"),
        ("adapter=echo=lora", "cannot load the adapter"),
        ("tasks=words", "SUITE=PATH"),
        ("tasks=word=a.jsonl", "did you mean 'words'"),
        ("tasks=words=absent.jsonl", "absent.jsonl: No such file"),
        ("out=model.py", "cannot write"),
        ("out=" + "x" * 300, "cannot write"),
        ("out=", "empty"),
        ("baselines=", "empty"),
        ("resume", "needs --gigachad-out"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_option_is_one_line(project, option, cause):
    result = project.pytest("-m", "words", f"--gigachad-{option}")
    result.errlines[:] = [line for line in result.errlines if not line.startswith("ERROR: usage")]
    assert cause in refusal(result)
    assert not (project.root / "reports").exists()


def test_a_bad_config_is_one_line(project):
    project.configure("polcy = 'pick'")
    assert "gigachad.toml:14: suites.words.polcy: unknown key" in refusal(project.run())


def test_paths_are_relative_to_where_pytest_was_started(project, monkeypatch):
    (project.root / "below").mkdir()
    monkeypatch.chdir("below")
    assert project.record("..").ret == 0
    assert (project.root / "below" / "out" / "summary.json").exists()
    assert (project.root / "baselines" / "default" / "words.json").exists()
