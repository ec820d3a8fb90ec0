"""The shim and every route's verifier, a project's own included, on generated answers."""

from pathlib import Path

import pytest

from gigachad import fuzz_route, fuzz_shim, load_config

pytestmark = pytest.mark.fuzz


def pytest_generate_tests(metafunc):
    if "route" in metafunc.fixturenames:
        metafunc.parametrize("route", load_config(Path(__file__).parent).routes)


@pytest.fixture
def seed(pytestconfig):
    return pytestconfig.getoption("--gigachad-seed") or 0


def test_shim(seed):
    fuzz_shim(seed=seed)


def test_route(route, gigachad_config, seed):
    fuzz_route(gigachad_config, route, seed=seed)
