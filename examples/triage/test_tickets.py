import pytest


@pytest.mark.tickets
def test_ticket(outcome):
    outcome.check()
