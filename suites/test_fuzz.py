"""The check of each route that gigachad.toml declares, on generated answers."""

import tomllib
from pathlib import Path

import pytest

from gigachad import fuzz_route, load_config

INSTALLED_ROUTES_TOO = True


def pytest_generate_tests(metafunc):
    config = load_config(Path(__file__).parent)
    own = tomllib.loads((config.root / "gigachad.toml").read_text("utf-8-sig")).get("organs", ())
    metafunc.parametrize("route", [r for r in config.routes if INSTALLED_ROUTES_TOO or r in own])


@pytest.mark.fuzz
def test_route(route, gigachad_config, pytestconfig):
    fuzz_route(gigachad_config, route, seed=pytestconfig.getoption("--gigachad-seed") or 0)
