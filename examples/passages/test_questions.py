import pytest


@pytest.mark.questions
def test_question(outcome):
    outcome.check()
