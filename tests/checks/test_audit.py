import shutil
import sys
from pathlib import Path

import pytest

from gigachad.config import load_config
from gigachad.probes.audit import audit_route
from gigachad.probes.audit.result import KNOWN_MISSES

SHAPE_ONLY = """
from gigachad.routes.ariz.check import verify_ariz
def check(output, task, organ):
    return verify_ariz(output, task, organ).shape
"""


@pytest.fixture
def swapped(tmp_path, monkeypatch):
    """A built-in route under another verifier."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def audit(route, source):
        (tmp_path / "lenient.py").write_text(source)
        (tmp_path / "gigachad.toml").write_text(f'[organs.{route}]\nverifier = "lenient:check"')
        return audit_route(load_config(tmp_path), route)

    yield audit
    sys.modules.pop("lenient", None)


@pytest.mark.parametrize(
    "route",
    ["json_repair", "claim_extractor", "renderer", "cache_matcher", "router", "identity", "chat"],
)
def test_a_verifier_that_accepts_everything_fails(swapped, route):
    audit = swapped(route, "def check(output): return True")
    assert audit.false_accepts.errors > 1
    assert "lenient" in audit.problems[0]


def test_a_verifier_of_shape_alone_fails(swapped):
    audit = swapped("ariz", SHAPE_ONLY)
    accepted = {kind for kind, count in audit.wrong.items() if count.errors}
    assert {"another_task", "echo", "keyword_stuffing", "repeated_field"} <= accepted
    assert "dropped_field" not in accepted


def test_known_misses_are_counted_and_printed(tmp_path):
    audit = audit_route(load_config(tmp_path), "triz_operator")
    assert audit.passed
    assert audit.false_rejects.errors == audit.good[KNOWN_MISSES].errors > 0
    assert KNOWN_MISSES in audit.report()
    assert f"rejects {audit.false_rejects.errors} of" in audit.shortfall


@pytest.mark.parametrize("name", ["test_audit.py", "test_fuzz.py"])
def test_a_project_below_the_root_has_its_routes_checked(pytester, name):
    pytester.makeini("[pytest]")
    project = pytester.mkdir("project")
    (project / "gigachad.toml").write_text('[organs.own]\nprompt = ""\nschema = {type = "object"}')
    shutil.copy(Path(__file__).parents[2] / "suites" / name, project)
    pytester.runpytest_subprocess("project", "--co", "-q").stdout.fnmatch_lines(["*[[]own[]]"])
