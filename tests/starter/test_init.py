import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from itertools import product
from pathlib import Path

import pytest

from gigachad.config import load_config
from gigachad.tools import starter
from invoice_project import gigachad, run_pytest

CHECKOUT = Path(__file__).parents[2]
MANIFEST = starter.manifest()
SHIPPED = {name: Path(part.folder, name) for part in MANIFEST.parts for name in part.files}
"""By its path in a new project, each file's path in this one."""


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_project_is_the_one_that_the_baselines_were_recorded_in(tmp_path, capsys):
    assert gigachad(capsys, "init", tmp_path / "new" / "project")[0] == 0
    written = contents(tmp_path / "new" / "project")
    copied = {name: CHECKOUT / path for name, path in SHIPPED.items() if (CHECKOUT / path).exists()}
    made = {"gigachad.toml", ".gitignore", "pytest.ini"}
    assert written.keys() == {*copied, *MANIFEST.checks, *made}
    assert all(written[name] == path.read_bytes() for name, path in copied.items())
    ours, theirs = load_config(CHECKOUT), load_config(tmp_path / "new" / "project")
    samples, lab = load_config(CHECKOUT / "examples/starter"), ("ariz", "ariz100")
    assert theirs.suites == samples.suites | {name: ours.suites[name] for name in lab}
    assert theirs.gates == {name: ours.gates[name] for name in lab if name in ours.gates}
    assert theirs.repair == ours.repair
    for organ in ("ariz", "wound"):
        assert theirs.organs[organ].messages("") == ours.organs[organ].messages("")


def routes_tried(printed):
    return re.findall(r"suites/test_(audit|fuzz).py::\w+\[(\w+)\]", printed)


def test_a_bare_pytest_is_green_on_their_routes_alone_and_needs_no_model(tmp_path, capsys):
    project, empty = tmp_path / "project", tmp_path / "empty"
    gigachad(capsys, "init", project)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(empty), "HF_HUB_CACHE": str(empty)}
    bare = run_pytest(project, "-rp", "-W", "error", GIGACHAD_CACHE=str(empty), **offline)
    assert bare.returncode == 0, bare.stdout
    own = product(("audit", "fuzz"), ("sample_classifier", "sample_extractor"))
    assert routes_tried(bare.stdout) == list(own)
    assert re.search(r"\b4 passed, \d+ deselected", bare.stdout)
    assert not empty.exists()


def test_this_repository_tries_every_route():
    listed = run_pytest(CHECKOUT, "--collect-only", "-m", "audit or fuzz").stdout
    assert routes_tried(listed) == list(product(("audit", "fuzz"), load_config(CHECKOUT).routes))


def test_the_commands_that_it_suggests_have_their_tasks(tmp_path, capsys):
    printed = gigachad(capsys, "init", tmp_path)[1]
    samples, lab = (part.command.split()[1:] for part in MANIFEST.parts)
    assert all(part.command in printed for part in MANIFEST.parts)
    assert run_pytest(tmp_path, "--collect-only", *lab).stdout.count("::test_ariz[") == 150
    (tmp_path / "stub.py").write_text("def model(request):\n    return 'positive'\n")
    scripted = ("--gigachad-model=python:stub:model", "--gigachad-baselines=scripted")
    done = run_pytest(tmp_path, *samples, *scripted, "--gigachad-out=out", "-W", "error")
    assert done.returncode == 0, done.stdout
    suites = json.loads((tmp_path / "out/summary.json").read_text())["suites"]
    rates = {name: (s["runs"][0]["passed"], s["runs"][0]["total"]) for name, s in suites.items()}
    assert rates == {"sample_reviews": (6, 12), "sample_bookings": (0, 10), "sample_app": (0, 4)}


def test_nothing_is_overwritten(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gigachad(capsys, "init")
    for name in (".gitignore", "suites/test_ariz.py", "gigachad.toml"):
        (tmp_path / name).write_text((tmp_path / name).read_text() + "# mine\n")
    before = contents(tmp_path)
    (tmp_path / "suites/test_fuzz.py").unlink()
    status, printed = gigachad(capsys, "init")
    assert (status, printed.count("wrote "), contents(tmp_path)) == (0, 1, before)


def test_a_dangling_link_is_not_written_through(tmp_path, capsys):
    (tmp_path / ".gitignore").symlink_to(tmp_path / "elsewhere")
    assert gigachad(capsys, "init", tmp_path)[0] == 0
    assert not (tmp_path / "elsewhere").exists()


def test_an_existing_project_keeps_its_settings_and_gets_no_test_that_must_fail(tmp_path, capsys):
    (tmp_path / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    (tmp_path / "gigachad.toml").write_text("")
    assert "ARIZ suites were left out" in gigachad(capsys, "init", tmp_path)[1]
    mine = {"pyproject.toml", "gigachad.toml"}
    assert contents(tmp_path).keys() - mine == {".gitignore", *MANIFEST.checks}
    assert run_pytest(tmp_path).returncode == 0


def test_a_test_file_of_the_same_name_is_still_collected(tmp_path, capsys):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_audit.py").write_text("def test_mine():\n    pass\n")
    gigachad(capsys, "init", tmp_path)
    listed = run_pytest(tmp_path, "--collect-only")
    assert (listed.returncode, "test_mine" in listed.stdout) == (0, True)
    assert routes_tried(listed.stdout)


@pytest.mark.parametrize(("paths", "told"), [("tests", True), ("tests suites", False)])
def test_testpaths_that_would_hide_the_suites_are_pointed_out(tmp_path, capsys, paths, told):
    (tmp_path / "pytest.ini").write_text(f"[pytest]\ntestpaths = {paths}\n")
    assert ("Add suites to testpaths" in gigachad(capsys, "init", tmp_path)[1]) == told


@pytest.mark.parametrize("name", ["file", "file/inside"])
def test_a_file_in_the_way_is_named(tmp_path, capsys, name):
    (tmp_path / "file").write_text("mine")
    status, printed = gigachad(capsys, "init", tmp_path / name)
    assert (status, contents(tmp_path)) == (2, {"file": b"mine"})
    assert str(tmp_path / name) in printed


def test_the_wheel_lists_what_init_copies():
    build = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    listed = build["targets"]["wheel"]["only-include"]
    needed = {*MANIFEST.checks, "suites/starter.toml", "examples/starter/gigachad.toml"}
    needed |= {path.as_posix() for path in SHIPPED.values()}
    assert {name for name in listed if name.startswith(("suites", "baselines", "exam"))} == needed


def test_a_wheel_writes_the_same_project(tmp_path, capsys):
    wheels = pytest.importorskip("hatchling.builders.wheel", reason="hatchling is not installed")
    [wheel] = wheels.WheelBuilder(str(CHECKOUT)).build(directory=tmp_path, versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    code = "import gigachad.cli as cli; print(cli.__file__); cli.main(['init', 'from_wheel'])"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert printed.decode().startswith(str(tmp_path / "site"))
    gigachad(capsys, "init", tmp_path / "from_checkout")
    assert contents(tmp_path / "from_wheel") == contents(tmp_path / "from_checkout")
