from itertools import product
from math import comb

import numpy as np
import pytest

from gigachad.tools.sweep.ranking import LEVEL, corrected_p
from gigachad.tools.sweep.significance import holm, sign_flip_p


@pytest.mark.parametrize(("lost", "gained"), [(0, 0), (1, 0), (6, 0), (9, 2), (5, 5), (120, 180)])
def test_on_passes_it_is_mcnemars_exact_test(lost, gained):
    tail = sum(comb(lost + gained, k) for k in range(min(lost, gained) + 1)) / 2 ** (lost + gained)
    assert sign_flip_p([-1] * lost + [0] * 7 + [1] * gained) == pytest.approx(min(1, 2 * tail))


def test_many_tasks_get_nearly_the_exact_chance():
    exact = 2 * sum(comb(400, k) for k in range(171)) / 2**400
    assert sign_flip_p([-1] * 170 + [1] * 230) == pytest.approx(exact, rel=0.03)


def test_on_graded_scores_it_agrees_with_trying_every_sign():
    differences = [0.5, 0.25, -0.2, 1, 0.1, 0.75, -0.25, 0.4, 0.6]
    sums = [np.dot(signs, differences) for signs in product((-1, 1), repeat=len(differences))]
    expected = np.mean(np.abs(sums) >= sum(differences) - 1e-9)
    assert sign_flip_p(differences) == pytest.approx(expected)


def test_rounding_is_no_difference():
    assert sign_flip_p([0.1 + 0.2 - 0.3] * 50) == 1


def test_holm():
    corrected = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005, "e": 0.9})
    assert corrected == pytest.approx({"a": 0.04, "b": 0.09, "c": 0.09, "d": 0.025, "e": 0.9})


def sweeps(rates, count):
    """Each is ranked best first, over 60 tasks."""
    random = np.random.default_rng(0)
    for _ in range(count):
        passes = (random.random((len(rates), 60)) < np.array(rates)[:, None]).astype(float)
        yield sorted(passes.tolist(), key=sum, reverse=True)


def test_equal_variants_are_seldom_told_apart_though_the_best_is_picked():
    corrected = plain = 0
    for column in sweeps([0.5] * 6, 200):
        corrected += min(corrected_p({"pass": column}).values()) <= LEVEL
        plain += sign_flip_p(np.subtract(column[-1], column[0]).tolist()) <= LEVEL
    assert corrected <= 200 * LEVEL
    assert plain > 200 * 3 * LEVEL


def test_a_far_worse_variant_is_found():
    columns = sweeps([0.8] * 5 + [0.4], 50)
    assert sum(corrected_p({"pass": column})["pass", 0, 5] <= LEVEL for column in columns) >= 45
