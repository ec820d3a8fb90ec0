"""Every route's check and scorers, a project's own included, on right and wrong answers."""

import os
from pathlib import Path

import pytest

from gigachad import audit_route, load_config


def pytest_generate_tests(metafunc):
    metafunc.parametrize("route", load_config(Path(__file__).parent).routes)


@pytest.fixture
def models(pytestconfig):
    """When to ask scorers that need a model. A bare `pytest` never does."""
    if os.environ.get("GIGACHAD_AUDIT_MODELS") == "1":
        return "always"
    return "labelled" if "audit" in pytestconfig.getoption("markexpr") else "never"


@pytest.mark.audit
def test_verifier(route, models, gigachad_config, record_property):
    audit = audit_route(gigachad_config, route, models=models)
    record_property("gigachad_report", audit.report())
    if audit.problems:
        pytest.fail("\n".join(audit.problems), pytrace=False)
    if not audit.measured:
        pytest.skip(
            f"{route} has nothing to audit: it needs a check and an example, or tasks with"
            " `expected` and a scorer that loads no model"
        )
