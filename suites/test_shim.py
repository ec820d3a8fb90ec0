import pytest

from gigachad import fuzz_shim


@pytest.mark.fuzz
def test_shim(pytestconfig):
    fuzz_shim(seed=pytestconfig.getoption("--gigachad-seed") or 0)
