"""The project and its models, for tests that need more than an outcome."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from gigachad.core.settings import Config
from gigachad.pipeline.models import Models
from pytest_gigachad.options import Options

OPTIONS = pytest.StashKey[Options]()


@pytest.fixture(scope="session")
def gigachad_config(pytestconfig: pytest.Config) -> Config:
    """The project's organs, suites and gates."""
    return pytestconfig.stash[OPTIONS].project


@pytest.fixture(scope="session")
def gigachad_lineup(pytestconfig: pytest.Config) -> Iterator[Models]:
    """The profile's models, with the command line's overrides."""
    with closing(pytestconfig.stash[OPTIONS].models) as models:
        yield models
