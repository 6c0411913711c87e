import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_unbenchmaxxed._scoring.intervals import Sample, decide, fewest_tasks

SHARES = st.lists(st.fractions(0, 1, max_denominator=3000).map(float), min_size=1, max_size=40)


def differences(wins, losses, ties):
    return Sample.of_differences([1] * wins + [0] * (losses + ties), [0] * wins + [1] * losses + [0] * ties)


def test_twelve_of_twelve_is_not_certainty():
    assert Sample.of_scores([1] * 12).interval() == (pytest.approx(0.025 ** (1 / 12)), 1)
    assert Sample.of_scores([0] * 12).interval() == (0, pytest.approx(1 - 0.025 ** (1 / 12)))


@pytest.mark.parametrize(("solved", "tasks"), [(1, 2), (1, 12), (6, 12), (11, 12), (40, 50), (199, 200)])
def test_all_or_nothing_gives_clopper_pearson(solved, tasks):
    def chance(rate, counts):
        return sum(math.comb(tasks, k) * rate**k * (1 - rate) ** (tasks - k) for k in counts)

    low, high = Sample.of_scores([1] * solved + [0] * (tasks - solved)).interval()
    assert 0.024 < chance(low, range(solved, tasks + 1)) < 0.0251
    assert 0.024 < chance(high, range(solved + 1)) < 0.0251


@pytest.mark.parametrize(
    "values",
    [
        [0.3, 0.9],
        [1] * 11 + [0.9],
        [0] * 49 + [1 / 30],
        [0] * 10 + [-1, 0.5],
        list(np.linspace(-0.4, 0.9, 25)),
    ],
)
def test_the_formula_agrees_with_really_resampling(values):
    weights = np.random.default_rng(0).dirichlet(np.ones(len(values) + 1), 100_000)
    low, high = Sample.of_differences(values, [0] * len(values)).interval()
    assert np.mean(weights @ [*values, -1] < low) == pytest.approx(0.025, abs=0.002)
    assert np.mean(weights @ [*values, 1] > high) == pytest.approx(0.025, abs=0.002)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(SHARES, st.sampled_from([1, 1, 10, 2000]))
def test_an_interval_holds_the_mean_and_ignores_order(scores, copies):
    sample = Sample.of_scores(scores * copies)
    low, high = sample.interval()
    assert 0 <= low <= sample.mean <= high <= 1
    assert low < high
    assert Sample.of_scores(scores[::-1] * copies).interval() == (low, high)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(SHARES)
def test_swapping_sides_mirrors_the_interval(scores):
    other = scores[1:] + scores[:1]
    low, high = Sample.of_differences(scores, other).interval()
    assert Sample.of_differences(other, scores).interval() == (-high, -low)


def test_float_dust_is_a_tie():
    assert Sample.of_differences([0.1 + 0.2, 1, 0], [0.3, 0, 1]).signs() == (1, 1, 1)


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((-0.09, 0.2), "pass"),
        ((-0.11, 0.2), "inconclusive"),
        ((-0.3, -0.09), "inconclusive"),
        ((-0.3, -0.11), "fail"),
    ],
)
def test_the_whole_interval_must_be_on_one_side(interval, verdict):
    assert decide(interval, -0.1) == verdict


@pytest.mark.parametrize("margin", [0.01, 0.05, 0.1, 0.3, 0.5])
def test_fewest_tasks_is_exact(margin):
    tasks = fewest_tasks(margin)
    assert decide(differences(0, 0, tasks).interval(), -margin) == "pass"
    assert decide(differences(0, 0, tasks - 1).interval(), -margin) == "inconclusive"
