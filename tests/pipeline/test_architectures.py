from contextlib import closing

import pytest

from gigachad.config import load_config
from gigachad.core.errors import BackendError, GigachadError
from gigachad.core.task import Task
from gigachad.pipeline.models import Models, Overrides
from gigachad.pipeline.suites import load_suite
from gigachad.probes.architectures import Architectures

GUESSER = """
from gigachad.core.request import Completion

def small(request):
    assert request.task == "0 organ"
    return Completion('{"word": "%s"}' % request.seed, completion_tokens=5)
"""


def measure(project, **overrides):
    config = load_config(project.root)
    with closing(Models(config, Overrides(**overrides))) as models:
        rows = Architectures(models, load_suite(config, "words")).measure()
    return {row["architecture"]: row for row in rows}


def test_each_architecture_gets_credit_for_its_own_stages_alone(project):
    project.tasks(["organ", "shim", "wound", "fallback", "never"])
    rows = measure(project)
    assert {name: (row["passed"], row["tasks"]) for name, row in rows.items()} == {
        "small organs alone": (1, 5),
        "organs with rescue": (3, 5),
        "one small sample": (1, 5),
        "best of 8 small samples": (1, 5),
        "swarm of 6 small samples": (1, 5),
        "organs with fallback": (2, 5),
        "large model alone": (1, 5),
    }
    assert Architectures.as_table(list(rows.values())).count("not reported") == 7


@pytest.mark.parametrize(("word", "passed"), [("0", 1), ("3", 0)])
def test_the_answer_key_never_chooses_for_the_swarm(project, word, passed):
    project.write("guesser.py", GUESSER)
    project.tasks(["organ"], expected={"word": word})
    rows = measure(project, model="python:guesser:small", fallback="none")
    swarm = rows["swarm of 6 small samples"]
    assert (swarm["checked"], swarm["passed"], swarm["tokens"], len(rows)) == (1, passed, 30, 5)
    best = rows["best of 8 small samples"]
    assert (best["passed"], best["tokens"]) == (passed, 5)


def test_a_backend_error_is_never_a_miss(project):
    project.tasks(["organ", "error"])
    with pytest.raises(BackendError, match="out of memory"):
        measure(project)


def test_no_tasks_is_an_error(project):
    models = Models(load_config(project.root), Overrides())
    with pytest.raises(GigachadError, match="nothing to compare"):
        Architectures(models, [Task("Hello.", route="unsupported")])
