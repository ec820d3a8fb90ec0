import pytest


@pytest.mark.mmlu
def test_mmlu(outcome):
    outcome.check()
