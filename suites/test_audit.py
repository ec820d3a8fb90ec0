"""The check and scorers of each route that gigachad.toml declares, on right and wrong answers."""

import os
import tomllib
from pathlib import Path

import pytest

from gigachad import audit_route, load_config

INSTALLED_ROUTES_TOO = True


def pytest_generate_tests(metafunc):
    config = load_config(Path(__file__).parent)
    own = tomllib.loads((config.root / "gigachad.toml").read_text("utf-8-sig")).get("organs", ())
    metafunc.parametrize("route", [r for r in config.routes if INSTALLED_ROUTES_TOO or r in own])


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
