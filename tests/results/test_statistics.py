from itertools import combinations, product

import pytest

from gigachad.results.paired import Noise, Pair, judge_loss
from gigachad.results.stats import difference_interval, estimate_by_task, pass_at, wilson


@pytest.mark.parametrize(
    ("passed", "tasks", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (20, 20, (0.8389, 1))],
)
def test_wilson_intervals(passed, tasks, interval):
    assert wilson(passed / tasks, tasks) == pytest.approx(interval, abs=1e-4)


def test_more_runs_do_not_narrow_an_interval():
    assert estimate_by_task([[True] * 50, [False] * 50]) == estimate_by_task([[True], [False]])


@pytest.mark.parametrize("difference", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize("tasks", [1, 30, 1000])
def test_the_interval_of_a_difference_holds_it_and_is_never_a_point(difference, tasks):
    low, high = difference_interval([difference] * tasks)
    assert low <= difference <= high
    assert low < high


@pytest.mark.parametrize(("k", "passed"), list(product((1, 3, 6), (0, 2, 6))))
def test_pass_at_k_is_the_share_of_subsets_with_a_pass(k, passed):
    subsets = list(combinations([True] * passed + [False] * (6 - passed), k))
    assert pass_at(k, passed, 6) == pytest.approx(sum(map(any, subsets)) / len(subsets))


@pytest.mark.parametrize(
    ("new", "decided"),
    [
        ([[1]] * 30, True),
        ([[0]] + [[1]] * 29, False),
        ([[0, 0]] * 15 + [[1, 1]] * 15, True),
        ([[0, 1]] * 4 + [[1, 1]] * 26, False),
    ],
)
def test_runs_that_agree_decide_and_others_do_not(new, decided):
    pairs = [Pair([1, 1, 1], runs) for runs in new]
    assert judge_loss(pairs, 0.05, Noise(old=True, new=True)).decided == decided


def test_the_standard_error_is_that_of_a_difference_of_means():
    finding = judge_loss([Pair([1, 0, 1, 0], [1, 1, 0])] * 25, 0.05, Noise(old=True, new=True))
    assert finding.error == pytest.approx(((1 / 3 / 4 + 1 / 3 / 3) / 25) ** 0.5)


def test_a_loss_just_over_the_margin_is_drawn_on_while_it_may_be_chance():
    """The new side alone looks precise, by the luck of three runs."""
    pairs = [Pair([1, 1, 0], [0, 0, 0])] * 3 + [Pair([1, 1, 1], [1, 1, 1])] * 27
    finding = judge_loss(pairs, 0.05, Noise(old=True, new=True))
    assert (finding.worse, finding.decided) == (True, False)
