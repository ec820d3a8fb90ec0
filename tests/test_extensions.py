"""The extension points, used from other packages: the example's, and faulty ones."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from threading import Event

import pytest

import gigachad
from gigachad.backends.registry import open_backend, readiness

EXAMPLE = Path(__file__).parents[1] / "examples/extension"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Installed apart, so that no other test meets its route."""
    folder = tmp_path_factory.mktemp("site")
    flags = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", f"--target={folder}"]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, EXAMPLE], check=True)
    return folder


def test_the_example_records_is_green_and_goes_red_when_made_worse(site, tmp_path):
    project = shutil.copytree(EXAMPLE / "project", tmp_path / "project")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": path}
    rules = (project / "rules.py").read_text()

    def run(*words, average="AVG"):
        (project / "rules.py").write_text(rules.replace("AVG", average))
        command = [sys.executable, "-m", "pytest", "-m", "shop", *words]
        done = subprocess.run(command, cwd=project, env=environment, stdout=subprocess.PIPE)
        print(done.stdout.decode())
        status = json.loads((project / "status.json").read_text())
        (project / "status.json").unlink()
        return done.returncode, status["shop"]["rate"], set(status["failed"])

    assert run("--gigachad-update") == (0, 1, set())
    assert run() == (0, 1, set())
    code, rate, failed = run(average="COUNT")  # It runs, so only the scorer can tell.
    assert (code, rate) == (1, 0.75)
    assert "shop.pass_rate" in failed
    assert "queries_run" not in failed
    assert "queries_run" in run(average="MEAN")[2]


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("```sql\nselect x from t order by x desc;\n```", 1),
        ("SELECT x FROM t WHERE x = 1", 0.5),
        ("SELECT x FROM t UNION ALL SELECT x FROM t", 0.5),
        ("", 0),
        ("DELETE FROM t RETURNING x", 0),
        ("SELECT x FROM t; SELECT 1", 0),
        (f"SELECT count(*) FROM {', '.join(f't AS t{n}' for n in range(40))}", 0),
    ],
)
def test_the_examples_scorer(site, monkeypatch, answer, value):
    monkeypatch.syspath_prepend(site)
    database = "CREATE TABLE t (x); INSERT INTO t VALUES (1), (2);"
    score = gigachad.score(
        "same_rows", answer, {"expected": "SELECT x FROM t", "database": database}
    )
    assert (score.ok, score.value) == (value == 1, value)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(group, target, files):
        files = {"__init__.py": ""} | files
        for name, text in files.items():
            (tmp_path / "outsider").mkdir(exist_ok=True)
            (tmp_path / "outsider" / name).write_text(text)
        (metadata := tmp_path / "outsider-1.dist-info").mkdir()
        (metadata / "METADATA").write_text("Name: outsider\nVersion: 1\n")
        # What an entry point loads is kept by its name, so each test has its own.
        (metadata / "entry_points.txt").write_text(f"[gigachad.{group}]\n{tmp_path.name}={target}")
        monkeypatch.syspath_prepend(tmp_path)
        return tmp_path.name

    yield install
    sys.modules.pop("outsider", None)


def test_a_routes_schema_file_is_read_from_its_package(install, tmp_path):
    files = {"organ.toml": 'prompt = "p"\nschema = "s.json"', "s.json": '{"type": "array"}'}
    name = install("routes", "outsider", files)
    assert gigachad.load_config(tmp_path).organs[name].schema == {"type": "array"}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('prompt = "p"\nverifer = "a:b"', "verifer.*verifier"),
        ('prompt = "p"\nmax_tokens = "many"', "max_tokens: Expected `int`"),
        ('prompt = "p"\nextends = "other"', "extends"),
        ('prompt = "p"\nschema = "absent.json"', "absent.json"),
        ("max_tokens = 3", "prompt"),
        ("prompt = ", "Invalid value"),
    ],
)
def test_a_routes_fault_is_named_as_its_own(install, tmp_path, table, cause):
    name = install("routes", "outsider", {"organ.toml": table})
    with pytest.raises(gigachad.GigachadError, match=f"^the installed route '{name}'.*{cause}"):
        gigachad.load_config(tmp_path)


@pytest.mark.parametrize("use", [open_backend, readiness])
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("class Mine: pass", "not a subclass of gigachad.Backend"),
        ("import absent_library", "cannot load outsider:Mine.*absent_library"),
        (
            "import gigachad\nclass Mine(gigachad.Backend):\n"
            "    __init__ = readiness = lambda *_: 1 / 0",
            "backend raised ZeroDivisionError",
        ),
    ],
)
def test_a_backends_fault_is_named(install, use, source, cause):
    kind = install("backends", "outsider:Mine", {"__init__.py": source})
    with pytest.raises(gigachad.GigachadError, match=cause):
        use(gigachad.Model(f"{kind}:x"))


def answers(answer, *texts):
    backend = type("Mine", (gigachad.Backend,), {"answer": staticmethod(answer)})(None)
    requests = [gigachad.Request(organ="o", task=text, messages=[]) for text in texts]
    return [completion for _, completion in backend.generate(requests, Event())]


def test_an_exception_fails_one_request_and_the_others_are_timed():
    bad, good = answers(lambda request: gigachad.Completion(str(int(request.task))), "x", "7")
    assert bad.error.startswith("Mine.answer raised ValueError")
    assert (good.text, good.error) == ("7", None)
    assert good.latency_ms > 0


@pytest.mark.parametrize("reply", ["text", None, gigachad.Completion(b"bytes")])
def test_an_answer_of_another_type_is_refused(reply):
    with pytest.raises(gigachad.BackendError, match=r"must return Completion\(text\)"):
        answers(lambda _: reply, "x")
