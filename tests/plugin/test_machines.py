"""Workers with folders and caches of their own stand in for other machines."""

import shutil

import pytest

from projects import MIXED, refusal

RUNS = "--gigachad-runs=2"


@pytest.fixture
def serial(project):
    project.tasks(MIXED)
    project.record(RUNS)
    project.log()
    project.run(RUNS)
    return project.findings, project.calls()


@pytest.fixture
def machines(project, tmp_path_factory):
    """Each has the project's code, but no tasks and no baselines."""
    folders = [tmp_path_factory.mktemp("machine") for _ in range(2)]
    for folder in folders:
        for name in ("pytest.ini", "gigachad.toml", "model.py", "test_words.py"):
            shutil.copy(project.root / name, folder)
    return folders


def tx(folder, more=""):
    return f"--tx=popen//chdir={folder}//env:GIGACHAD_CACHE={folder}/cache{more}"


def calls_on(project, folder):
    return [tuple(call) for call in project.log(folder / "calls.log")]


def test_each_machine_serves_a_share_with_one_copy_of_the_model(project, serial, machines):
    first, second = machines
    assert project.spawn(RUNS, "--dist=load", tx(first), tx(first), tx(second)).ret == 0
    assert project.findings == serial[0]
    shares = [calls_on(project, folder) for folder in machines]
    assert sorted(shares[0] + shares[1]) == sorted(serial[1].elements())
    assert min(map(len, shares)) > serial[1].total() / 3
    assert not project.log()
    for folder in machines:
        assert len(project.log(folder / "loads.log")) == 1
        assert not [*folder.rglob("*.json"), *folder.rglob("*.jsonl")]


def test_a_machine_lost_halfway_is_red_and_the_others_finish_its_work(project, serial, machines):
    lost = tx(machines[0], "//env:KILL_AT=3")
    assert project.spawn(RUNS, "--dist=load", lost, "--tx=popen").ret == 1
    assert project.findings[:3] == serial[0][:3]
    assert list(project.red) == ["words.asserts"]
    assert len(calls_on(project, machines[0])) == 2
    assert len(project.log()) == serial[1].total() - 2


def test_a_model_that_differs_between_machines_is_refused(project, machines):
    with (machines[0] / "model.py").open("a") as file:
        file.write("RETRAINED = True")
    result = project.spawn("--dist=load", *map(tx, machines))
    assert "differs between machines, in: source" in refusal(result)


def test_the_cpu_engine_gives_the_same_rows_from_each_machines_own_cache(
    project, machines, tiny_checkpoint
):
    shutil.copytree(tiny_checkpoint, project.root / "tiny")
    project.configure(
        "[repair]\ncandidates = [2]\n[organs.wound]\nmax_tokens = 6",
        "match =",
        "max_tokens = 6\nmatch =",
    )
    options = [RUNS, "--gigachad-model=cpu:tiny"]
    project.spawn(*options)
    found = project.findings
    assert "words.errors" not in project.red
    shutil.copytree(project.root / "tiny", machines[0] / "tiny")
    project.spawn(*options, "--dist=load", tx(machines[0]), "--tx=popen")
    assert project.findings[:3] == found[:3]
    assert list((machines[0] / "cache").rglob("*.onnx"))


def test_with_its_only_machine_lost_a_run_ends_in_errors(project, machines):
    result = project.spawn("--dist=load", tx(machines[0], "//env:KILL_AT=3"))
    assert result.ret == 1
    assert [row["code"] for row in project.rows] == ["ok", "ok", "error"]
    assert "has gone" in project.red["words.errors"]


def test_x_stops_the_other_machines(project, machines):
    project.tasks(["error", *["organ"] * 1000])
    for folder in machines:
        (folder / "slow").touch()
    assert project.spawn("-x", "--dist=load", *map(tx, machines)).ret == 2
    assert "words.missing" in project.red
