import pytest

from invoice_project import run_pytest, write_project
from plain_project import run_green_and_red


@pytest.fixture(scope="session")
def regressed_run(tmp_path_factory):
    """The folder of a run in which each stage solves a task, and one task is lost."""
    folder = tmp_path_factory.mktemp("reported")
    write_project(folder)
    options = ("-m", "bills", "--gigachad-runs=2", "--gigachad-out=run")
    recorded = run_pytest(folder, *options, "--gigachad-update")
    assert recorded.returncode == 0, recorded.stdout + recorded.stderr
    assert run_pytest(folder, *options, WORSE="1").returncode == 1
    return folder / "run"


@pytest.fixture(scope="session")
def plain_runs(tmp_path_factory):
    return run_green_and_red(tmp_path_factory.mktemp("plain"))
