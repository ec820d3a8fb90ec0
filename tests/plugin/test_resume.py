import resource
import signal

import pytest

from projects import MIXED, TEST, refusal

RUNS = "--gigachad-runs=2"
RESUME = "--gigachad-resume"


@pytest.fixture
def unbroken(project):
    project.tasks(MIXED)
    project.record(RUNS)
    project.log()
    project.run(RUNS)
    return project.findings, project.calls()


@pytest.mark.parametrize(("call", "workers"), [(1, 0), (6, 0), (25, 0), (25, 2)])
def test_after_a_kill_the_rows_are_the_same_and_nothing_is_generated_twice(
    project, unbroken, call, workers
):
    assert project.spawn(RUNS, f"-n{workers}", env={"KILL_AT": str(call)}).ret == -signal.SIGKILL
    assert not (project.out / "summary.json").exists()
    assert project.run(RUNS, RESUME).ret == 0
    assert (project.findings, project.calls()) == unbroken


def test_a_trace_cut_at_any_byte_resumes(project, unbroken):
    findings, calls = unbroken
    path = project.out / "trace.jsonl"
    whole = path.read_bytes()
    ends = [place for place, byte in enumerate(whole) if byte == ord("\n")]
    some = ends[:3] + ends[12 :: len(ends) // 4] + ends[-2:-1]
    for cut in [0, 9, *some, *(end - 9 for end in some[2:])]:
        path.write_bytes(whole[:cut])
        kept = sum(bool(n.model) for n in project.trace.nodes.values()) if cut > ends[0] else 0
        assert project.run(RUNS, RESUME).ret == 0
        assert project.findings == findings
        assert len(project.log()) == calls.total() - kept


def test_errors_are_asked_again(project, unbroken, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("BROKEN_FROM", "20")
        assert project.run(RUNS).ret == 1
    assert project.run(RUNS, RESUME).ret == 0
    assert (project.findings, project.calls()) == unbroken


def test_a_full_disk_is_one_line_and_the_run_resumes(project, unbroken):
    room = (project.out / "trace.jsonl").stat().st_size // 2
    baseline = project.root / "baselines" / "default" / "words.json"
    before = baseline.read_bytes()
    result = project.spawn(
        RUNS,
        "--gigachad-update",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "cannot write" in refusal(result)
    assert baseline.read_bytes() == before
    assert project.run(RUNS, RESUME).ret == 0
    assert project.findings == unbroken[0]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda project: project.configure("", "Reply", "Answer"), "echo.prompt"),
        (lambda project: project.tasks(["fallback", "organ"]), "tasks"),
        (lambda project: project.write("big.py", "from model import small as f"), "fallback."),
        (lambda project: ["--gigachad-seed=1"], "seed"),
        (lambda project: ["--gigachad-policy=pick"], "policy"),
        (lambda project: ["--gigachad-model=python:model:smaller"], "model.function"),
    ],
)
def test_a_changed_fingerprint_is_refused_and_nothing_is_touched(project, change, named):
    project.write("big.py", "import model\ndef f(request): return model.large(request)")
    project.configure("", "model:large", "big:f")
    project.tasks(["fallback"])
    project.run()
    project.unfinish()
    before = {path: path.read_bytes() for path in project.out.iterdir()}
    assert named in refusal(project.run(RESUME, *change(project) or ()))
    assert {path: path.read_bytes() for path in project.out.iterdir()} == before


def test_another_suite_resumed_on_another_model_is_not_taken_for_the_profiles(project):
    project.configure('[suites.other]\ntasks = "words.jsonl"\nroute = "echo"')
    project.write("test_other.py", TEST.replace("words", "other"))
    project.run()
    project.unfinish()
    project.record(RESUME, "-m", "other", "--gigachad-model=python:model:smaller")
    assert "models differ" in project.red["other.update"]
    assert project.summary["model"] == project.trace.header.model == "python:model:smaller"


def test_a_new_run_sets_an_old_trace_aside(project):
    project.run()
    first = (project.out / "trace.jsonl").read_bytes()
    project.run()
    assert (project.out / "trace.jsonl.1").read_bytes() == first
    assert len(project.log()) == 6
