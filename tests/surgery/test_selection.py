import ml_dtypes
import numpy as np
import pytest

import gigachad_kernels
import physarum_reference as reference
from gigachad.tools.surgery import selection
from gigachad.tools.surgery.selection import Plan, lowest, select

WEIGHTS = np.random.default_rng(0).standard_normal((90, 70)).astype(ml_dtypes.bfloat16)


@pytest.mark.parametrize("count", [0, 1, 17, 50, 99, 100])
def test_ties_are_split_to_give_the_exact_count(monkeypatch, count):
    monkeypatch.setattr(selection, "_CHUNK", 8)
    scores = np.random.default_rng(count).integers(0, 3, (10, 10))
    expected = np.argsort(scores, axis=None, kind="stable")[:count]
    assert np.flatnonzero(lowest(scores, count)).tolist() == sorted(expected)


def test_sparsity_takes_the_lowest_conductances_in_one_pass(monkeypatch):
    calls, conductance = [], gigachad_kernels.conductance
    monkeypatch.setattr(
        gigachad_kernels, "conductance", lambda *a, **k: calls.append(1) or conductance(*a, **k)
    )
    killed = select(WEIGHTS, Plan(sparsity=0.22))
    scores = reference.conductance(WEIGHTS.astype(np.float64))
    assert (killed.sum(), len(calls)) == (1386, 1)
    assert scores[killed].max() < scores[~killed].min()


@pytest.mark.parametrize("sparsity", [None, 0.22])
def test_the_control_takes_as_many_weights_and_the_smallest(sparsity):
    control = select(WEIGHTS, Plan("magnitude", sparsity))
    rule = select(WEIGHTS, Plan("physarum", sparsity))
    magnitudes = np.abs(WEIGHTS.astype(np.float32))
    assert control.sum() == rule.sum()
    assert (control != rule).any()
    assert magnitudes[control].max() <= magnitudes[~control].min()
