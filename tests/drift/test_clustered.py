import numpy as np
import pytest

from gigachad.results.clustered import clustered_mean, student_95


@pytest.mark.parametrize(("degrees", "t"), [(1, 12.706), (7, 2.365), (23, 2.069), (1000, 1.962)])
def test_students_quantiles_are_the_tables(degrees, t):
    assert student_95(degrees) == pytest.approx(t, abs=2e-3)


def test_intervals_cover_when_the_tokens_of_a_task_move_together():
    random, trials, covered = np.random.default_rng(0), 1000, np.zeros(2)
    for _ in range(trials):
        sizes = random.integers(10, 200, 24)
        drift = clustered_mean(random.gamma(2, 0.005, 24) * sizes, sizes).positive_interval
        agreed = random.binomial(sizes, random.beta(9, 1, 24))
        share = clustered_mean(agreed, sizes).share_interval
        covered += [drift[0] < 0.01 < drift[1], share[0] < 0.9 < share[1]]
    assert all(0.92 <= share <= 0.97 for share in covered / trials)


def test_full_agreement_is_not_certain():
    low, high = clustered_mean([30, 40, 50], [30, 40, 50]).share_interval
    assert low < 0.95 < high == 1
