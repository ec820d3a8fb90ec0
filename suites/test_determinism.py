import pytest

from gigachad import Determinism


@pytest.fixture(scope="module")
def determinism(gigachad_lineup):
    return Determinism(gigachad_lineup)


@pytest.mark.determinism
@pytest.mark.parametrize("check", Determinism.CHECKS)
def test_determinism(check, determinism, record_property):
    finding = determinism.measure(check)
    record_property("gigachad_report", str(finding))
    if finding.difference and finding.declared:
        pytest.fail(str(finding), pytrace=False)
    if finding.difference:
        pytest.xfail(str(finding))
