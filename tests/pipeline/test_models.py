"""Which models are opened, asked, reused and replayed."""

import shutil

import gigachad.backends.cpu.backend  # noqa: F401  Once pytester has unloaded it, it cannot load.
from projects import MIXED


def test_the_fallback_is_not_touched_until_it_is_needed(project):
    project.write("heavy.py", "open('imported', 'w').close()\nfrom model import large")
    project.configure("", "model:large", "heavy:large")
    project.tasks(["organ", "shim", "wound"])
    assert project.record().ret == 0
    assert project.run("--gigachad-fallback=cpu:./no/such/folder").ret == 0
    assert not (project.root / "imported").exists()
    project.tasks(["fallback"])
    project.run()
    assert (project.root / "imported").exists()
    assert project.trace.fingerprints["words"].parts["fallback.function"] == "heavy:large"


def test_a_noisy_fallback_makes_a_result_unrepeatable_once_it_answers(project):
    project.write("noisy.py", "import model\ndef large(request): return model.large(request)")
    project.configure("", "model:large", "noisy:large")
    project.tasks(["fallback"])
    for resume in ([], ["--gigachad-resume"]):
        project.run(*resume)
        fingerprint = project.trace.fingerprints["words"]
        assert (fingerprint.organ_repeatable, fingerprint.repeatable) == (True, False)


def test_no_7b_fallback_takes_the_chain_out_of_the_candidates(project, monkeypatch):
    project.tasks(["fallback"])
    options = ["--gigachad-runs=3", "--gigachad-policy=pick"]
    project.run(*options, "--gigachad-fallback=none")
    by_option = project.findings[:3]
    monkeypatch.setenv("NO_7B_FALLBACK", "1")
    project.run(*options)
    assert project.findings[:3] == by_option
    assert [row["selected_chain"] for row in project.rows] == ["organ_only", "organ_repair", None]
    assert "fallback" not in {stage for stage, _, _ in project.log()}
    assert not any("organ_7b" in c.candidate_conductances for c in project.trace.choices.values())


def test_a_result_without_the_fallback_is_not_the_profiles_baseline(project):
    project.record("--gigachad-fallback=none")
    assert "--gigachad-baselines" in project.red["words.update"]
    project.configure("fallback = false")
    assert project.record("--gigachad-fallback=none").ret == 0


def test_naming_the_profiles_model_overrides_an_organs_own(project):
    assert project.record("--gigachad-model=python:model:small").ret == 0
    project.configure("", "match =", 'model = "python:model:smaller"\nmatch =')
    project.record("--gigachad-model=python:model:small")
    assert "words.update" in project.red


def test_a_replay_gives_the_whole_run_again_and_refuses_what_it_never_saw(project):
    project.tasks(MIXED)
    project.run("--gigachad-runs=2")
    recorded = project.findings[:3]
    project.out.rename(project.root / "old")
    project.log()
    replay = [f"--gigachad-{role}=replay:old/trace.jsonl" for role in ("model", "fallback")]
    project.run("--gigachad-runs=2", *replay)
    assert project.findings[:3] == recorded
    assert not project.log()
    project.run("--gigachad-runs=3", *replay)
    assert [row["code"] == "error" for row in project.rows] == [False, False, True] * len(MIXED)
    assert "did not record" in project.red["words.errors"]


def test_only_a_greedy_cpu_request_is_reused_within_a_fresh_run(project, tiny_checkpoint):
    shutil.copytree(tiny_checkpoint, project.root / "tiny")

    def reused(*words, more=""):
        project.configure(more, "match =", "max_tokens = 4\nmatch =")
        project.run("--gigachad-runs=2", "--gigachad-policy=organ_only", "--gigachad-fresh", *words)
        assert "words.errors" not in project.red
        return {
            run: {n.reused for n in project.trace.nodes.values() if n.run == run} for run in (0, 1)
        }

    for _ in range(2):
        assert reused("--gigachad-model=cpu:tiny") == {0: {False}, 1: {True}}
    finals = [row["final"] for row in project.rows]
    assert finals[::2] == finals[1::2]
    assert reused("--gigachad-model=cpu:tiny", more="temperature = 1.0") == {0: {False}, 1: {False}}
    assert reused() == {0: {False}, 1: {False}}


def test_a_model_that_edits_its_request_changes_nothing_else(project):
    project.tasks(MIXED)
    project.run("--gigachad-runs=2")
    before = project.findings[:3], [node.prompt for node in project.trace.nodes.values()]
    project.write(
        "editor.py",
        "import model\ndef small(request):\n"
        "    request.messages[0]['content'] += '!'\n"
        "    request.messages.append({'role': 'assistant', 'content': '{'})\n"
        "    (request.schema or {}).clear()\n"
        "    return model.small(request)",
    )
    project.run("--gigachad-runs=2", "--gigachad-model=python:editor:small")
    assert (project.findings[:3], [node.prompt for node in project.trace.nodes.values()]) == before
