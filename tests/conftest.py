import pytest

from gigachad.core.progress import progress


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's converted models or conductance store."""
    monkeypatch.setenv("GIGACHAD_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("GIGACHAD_STATE", str(tmp_path_factory.mktemp("state")))
    monkeypatch.delenv("NO_7B_FALLBACK", raising=False)


@pytest.fixture(autouse=True)
def captured_progress(monkeypatch):
    monkeypatch.setattr(progress, "stream", None)
