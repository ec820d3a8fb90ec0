import pytest


@pytest.mark.shop
def test_shop(outcome):
    outcome.check()
