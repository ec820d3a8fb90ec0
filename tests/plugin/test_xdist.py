import json
import os
import shutil

import pytest

from projects import MIXED, TEST, refusal

OPTIONS = ["--gigachad-runs=3", "--gigachad-policy=pick"]
SHUFFLE = """
import random
def pytest_collection_modifyitems(items):
    random.Random(1).shuffle(items)
"""
ONCE = """
import os
def once():
    try:
        open("crashed", "x").close()
    except FileExistsError:
        return
    os._exit(1)
"""
KILL_BEFORE_FIRST_TESTS = """
import os, pathlib
def pytest_configure(config):
    if hasattr(config, "workerinput"):
        pathlib.Path(config.workerinput["workerid"]).write_text(str(os.getpid()))
def pytest_xdist_node_collection_finished(node):
    if node.gateway.id == "gw0":
        os.kill(int(pathlib.Path("gw0").read_text()), 9)
        node.gateway.join()
"""


@pytest.fixture
def serial(project):
    project.tasks(MIXED)
    project.record(*OPTIONS)
    project.log()
    project.run(*OPTIONS)
    project.log("loads.log")
    found = project.findings, project.calls()
    shutil.rmtree(project.out)
    return found


@pytest.mark.parametrize("dist", ["load", "loadscope", "loadfile", "loadgroup", "worksteal"])
def test_every_mode_agrees_with_a_serial_run_in_any_order(project, serial, dist):
    if dist != "loadfile":
        project.write("conftest.py", SHUFFLE)
    project.write("test_again.py", TEST + "pytestmark = pytest.mark.xdist_group('g')")
    assert project.run(*OPTIONS, "-n2", f"--dist={dist}").ret == 0
    assert (project.findings, project.calls()) == serial
    assert project.log("loads.log") == [os.getpid()]
    assert list(project.root.rglob("trace.jsonl*")) == [project.out / "trace.jsonl"]


def test_a_shuffled_serial_run_agrees(project, serial):
    project.write("conftest.py", SHUFFLE)
    project.run(*OPTIONS)
    assert (project.findings, project.calls()) == serial


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (ONCE + TEST.replace("outcome.check()", "once()"), []),
        (ONCE + TEST + "once()", []),
        (TEST.replace("outcome.check()", "__import__('os')._exit(1)"), ["--max-worker-restart=0"]),
    ],
    ids=["in a test", "in collection", "every worker"],
)
def test_a_crashed_worker_is_red_and_loses_nothing(project, serial, test, words):
    project.write("test_words.py", test)
    assert project.spawn(*OPTIONS, "-n2", *words).ret == 1
    assert project.findings[0] == serial[0][0]
    assert "crashed" in project.red["words.asserts"]


@pytest.mark.parametrize("restarts", [0, 1])
def test_a_worker_that_dies_as_it_is_sent_tests_loses_nothing(project, serial, restarts):
    project.write("conftest.py", KILL_BEFORE_FIRST_TESTS)
    assert project.spawn(*OPTIONS, "-n1", f"--max-worker-restart={restarts}").ret == 1
    assert project.findings[0] == serial[0][0]
    assert "gw0 crashed" in project.red["words.asserts"]


def test_a_run_whose_workers_all_crash_in_collection_ends_and_is_not_green(project):
    project.write("test_words.py", "import os\nos._exit(1)")
    assert project.spawn("-n1", "--max-worker-restart=0").ret != 0


def test_x_stops_the_model(project):
    project.tasks(["error", *["organ"] * 1000])
    project.write("slow", "")
    assert project.run("-n2", "-x").ret == pytest.ExitCode.INTERRUPTED
    assert "out of memory" in project.red["words.errors"]
    assert "words.missing" in project.red


@pytest.mark.parametrize(
    ("option", "cause"),
    [("model=python:absent:f", "cannot load"), ("tasks=words=absent.jsonl", "absent.jsonl")],
)
def test_an_error_at_the_start_is_one_line(project, option, cause):
    assert cause in refusal(project.run("-n1", f"--gigachad-{option}"))


def test_code_is_judged_in_the_sandbox_from_the_controllers_thread(project):
    project.configure("", '"echo"\npolicy = "escalate"', '"code_skeleton"')
    rows = [
        {
            "input": f"Write double(x), take {n}.",
            "entry_point": "double",
            "tests": f"assert double(2) == {n}",
        }
        for n in (4, 5)
    ]
    project.write("words.jsonl", "\n".join(map(json.dumps, rows)))
    project.write("model.py", "small = lambda request: 'def double(x):\\n    return 2 * x'")
    project.spawn("-n1")
    if "words.errors" in project.red and not shutil.which("bwrap"):
        pytest.skip(project.red["words.errors"])
    assert [row["code"] for row in project.rows] == ["ok", "tests_failed"]
