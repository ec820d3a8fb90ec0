from pathlib import Path

import pytest

from gigachad.core.request import Completion
from gigachad.probes.determinism import first_difference

SUITE = Path(__file__).parents[2] / "suites" / "test_determinism.py"
MODELS = """
import itertools, multiprocessing, os

calls = itertools.count()

def steady(request):
    return f"{request.task} {request.seed}"

def drifting(request):
    return f"the count is {next(calls)}"

def promising(request):
    return drifting(request)

def per_process(request):
    return str(os.getpid())

def dying(request):
    return os._exit(1) if multiprocessing.parent_process() else "alive"

def broken(request):
    raise RuntimeError("out of memory")

steady.repeatable = steady.batch_invariant = promising.repeatable = per_process.repeatable = True
"""


@pytest.fixture
def measure(project):
    project.write("drift.py", MODELS)
    project.write("test_determinism.py", SUITE.read_text())
    return lambda model, checks: project.pytester.runpytest_subprocess(
        "-m", "determinism", f"--gigachad-model=python:drift:{model}", "-k", checks
    )


def test_a_steady_model_passes_every_check(measure):
    measure("steady", "test_determinism").assert_outcomes(passed=6)


@pytest.mark.parametrize(("model", "red"), [("drifting", False), ("promising", True)])
def test_drift_is_shown_but_red_only_where_repeating_is_declared(measure, model, red):
    result = measure(model, "twice")
    assert result.ret == int(red)
    assert "request 1 differs at character 13: after 'the count is ', '0' or '3'" in str(
        result.stdout
    )


def test_a_model_that_changes_between_processes_is_caught(measure):
    result = measure("per_process", "twice or new_process")
    result.assert_outcomes(passed=1, failed=1)
    assert "new_process (declared): request 1 differs" in str(result.stdout)


@pytest.mark.parametrize(("model", "cause"), [("broken", "out of memory"), ("dying", "died")])
def test_a_backend_error_is_red_without_a_traceback(measure, model, cause):
    result = measure(model, "new_process")
    result.assert_outcomes(failed=1)
    assert cause in str(result.stdout)
    assert "raise " not in str(result.stdout)


def test_the_first_different_token_is_named_even_if_the_text_is_equal():
    same, split = Completion("ab", token_ids=(1, 2)), Completion("ab", token_ids=(1, 3))
    assert first_difference([same], [same]) is None
    assert first_difference([same, same], [same, split]).startswith("request 2 differs at token 1")
