import json

import pytest

from drift_project import checkpoints, write_project  # noqa: F401
from gigachad.cli import main
from projects import project  # noqa: F401


@pytest.fixture
def command(checkpoints, tmp_path, monkeypatch, capsys):  # noqa: F811
    """Runs `gigachad` in the project, and gives its JSON, its text or its complaint."""
    write_project(tmp_path, checkpoints)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIGACHAD_DEVICE", "cpu")

    def run(line, status=0):
        capsys.readouterr()
        code, said = main(line.split()), capsys.readouterr()
        assert code == status, said.err
        if status == 2:
            return said.err.splitlines()[-1]
        return json.loads(said.out) if "json" in line.split()[-1] else said.out

    return run
