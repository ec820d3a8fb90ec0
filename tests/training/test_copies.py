import random
from pathlib import Path

import pytest

from gigachad.tasks.tasks import load_tasks
from gigachad.tools.training import copies
from gigachad.tools.training.copies import CopyFinder

TASKS = Path(__file__).parents[2] / "suites" / "tasks"
ARIZ, TRAIN, FRESH = (
    [task.input for task in load_tasks(TASKS / f"{name}.jsonl") if task.route in (None, "ariz")]
    for name in ("ariz", "train", "rescue_pool")
)
WING = ARIZ[0]


@pytest.fixture(scope="module")
def finder():
    return CopyFinder(ARIZ)


def found(finder, *texts):
    return [copy.task for copy in finder.find(texts)]


def test_no_shipped_ariz_task_is_near_another():
    everything = [*ARIZ, *TRAIN, *FRESH]
    finder = CopyFinder(everything)
    assert len(set(everything)) == 300
    assert [found(finder, task) for task in everything] == [[task] for task in everything]


@pytest.mark.parametrize(("share", "least"), [(0, 100), (0.1, 100), (0.2, 100), (0.3, 23)])
def test_copies_with_words_replaced(finder, share, least):
    """docs/training.md quotes these counts."""
    caught, chance = 0, random.Random(0)
    for task in ARIZ:
        words = task.split()
        for place in chance.sample(range(len(words)), round(share * len(words))):
            words[place] = "changed"
        caught += task in found(finder, " ".join(words))
    assert caught >= least


@pytest.mark.parametrize(
    "text",
    [
        "A large area adds drag in cruise, but an aircraft wing needs a large area to land.",
        "An airplane wing needs a big area for slow landings, but a big area adds drag in cruise.",
        "An aircraft wing really needs a very large area for slow, safe landings, but such a large"
        " area also adds drag in cruise. Please resolve it.",
        WING.replace("a", "ａ").replace("drag", "dr\u200bag").replace(" ", "\xa0"),
        " ".join([*TRAIN, WING, *FRESH]),
    ],
    ids=["reordered", "synonyms", "padded", "lookalikes", "buried"],
)
def test_disguises(finder, text):
    assert found(finder, text) == [WING]


def test_words_scattered_over_a_document_are_no_copy(finder):
    words = WING.split()
    scattered = (f"{' '.join(words[at : at + 3])} {TRAIN[at]}" for at in range(0, len(words), 3))
    assert found(finder, *scattered) == []


def test_a_shared_template_is_no_copy():
    def invoice(number):
        return f"Extract the buyer and total from this invoice: firm{number} owes {number} euros."

    finder = CopyFinder(map(invoice, range(100, 140)))
    assert found(finder, invoice(500)) == []
    assert found(finder, invoice(120)) == [invoice(120)]


def test_a_question_without_the_instructions_below_it():
    question = "Write a function to find the shared elements of two tuples."
    task = f"{question}\nYour code should pass this test:\nassert both((3, 4), (7, 4)) == (4,)"
    assert found(CopyFinder([task, *ARIZ]), question) == [task]


def test_scripts_without_spaces():
    task = "水壶必须快速烧开，但更强的加热元件会烧断保险丝。"
    assert found(CopyFinder([task]), "问题：水壶必须迅速烧开，但更强的加热元件会烧断保险丝") == [
        task
    ]


def test_a_short_task_must_stand_alone():
    finder = CopyFinder(["Who are you?", "{a:1,b:2,}", "[,]"])
    assert found(finder, "Tell me who are you going with.", "a 1 b 2", "") == []
    assert len(found(finder, "User: who are you", "Fix this:\n{a: 1, b: 2,}", "[,]")) == 3


def test_work_is_linear_even_where_everything_matches(finder, monkeypatch):
    scanned, scan = [], copies._best_stretch
    monkeypatch.setattr(
        copies,
        "_best_stretch",
        lambda probe, words: scanned.append(len(words)) or scan(probe, words),
    )
    finder.find([f"{WING} " * 500])
    assert 0 < sum(scanned) < 4 * 500 * len(WING.split())
