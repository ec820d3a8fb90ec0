"""Every route's verifier, a project's own included, against answers known to be right or wrong."""

from pathlib import Path

import pytest

from gigachad import audit_route, load_config


def pytest_generate_tests(metafunc):
    metafunc.parametrize("route", load_config(Path(__file__).parent).routes)


@pytest.mark.audit
def test_verifier(route, gigachad_config, record_property):
    audit = audit_route(gigachad_config, route)
    record_property("gigachad_report", audit.report())
    if audit.problems:
        pytest.fail("\n".join(audit.problems), pytrace=False)
    if not audit.measured:
        pytest.skip(f"{route} has no good answer to start from: add an example, or `expected`")
    if audit.shortfall:
        pytest.xfail(audit.shortfall)
