import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from gigachad.config import load_config
from gigachad.tools import starter
from invoice_project import gigachad, run_pytest

CHECKOUT = Path(__file__).parents[2]
SHIPPED = starter.manifest().suite_files + starter.manifest().check_files


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_project_is_the_one_that_the_baselines_were_recorded_in(tmp_path, capsys):
    assert gigachad(capsys, "init", tmp_path / "new" / "project")[0] == 0
    written = contents(tmp_path / "new" / "project")
    copied = {name for name in SHIPPED if (CHECKOUT / name).exists()}
    assert written.keys() == copied | {"gigachad.toml", ".gitignore", "pytest.ini"}
    assert all(written[name] == (CHECKOUT / name).read_bytes() for name in copied)
    ours, theirs = load_config(CHECKOUT), load_config(tmp_path / "new" / "project")
    assert theirs.suites == {name: ours.suites[name] for name in starter.manifest().suites}
    assert theirs.gates == {
        name: ours.gates[name] for name in starter.manifest().suites if name in ours.gates
    }
    assert theirs.repair == ours.repair
    for organ in ("ariz", "wound"):
        assert theirs.organs[organ].messages("") == ours.organs[organ].messages("")


def test_a_bare_pytest_selects_no_model_and_ariz_has_its_tasks(tmp_path, capsys):
    gigachad(capsys, "init", tmp_path)
    bare = run_pytest(tmp_path, "--collect-only")
    files = {line.partition("::")[0] for line in bare.stdout.splitlines() if "::" in line}
    assert (bare.returncode, files) == (0, {"suites/test_audit.py", "suites/test_fuzz.py"})
    ariz = run_pytest(tmp_path, "--collect-only", "-m", "ariz", "--gigachad-runs=5")
    assert ariz.stdout.count("::test_ariz[") == 150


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
    assert not {"pytest.ini", "suites/test_ariz.py"} & contents(tmp_path).keys()
    assert "suites/test_audit.py" in contents(tmp_path)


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
    assert {name for name in listed if name.startswith(("suites", "baselines"))} == set(SHIPPED)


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
