"""Tiny, lopsided and saturated results still give finite numbers."""

import numpy as np
import pytest

from pytest_unbenchmaxxed._studies.calibration import irt
from pytest_unbenchmaxxed._studies.tournaments import home_advantages


def extreme(rng, tasks, contestants):
    return (rng.random((tasks, contestants)) < rng.choice([0, 0.02, 0.5, 0.98, 1], contestants)).astype(float)


@pytest.mark.parametrize("seed", range(4))
def test_a_home_advantage_lies_within_its_interval(seed):
    rng, found = np.random.default_rng(seed), []
    for _ in range(40):
        teachers, contestants = rng.integers(2, 5, 2)
        at_home = rng.integers(4, size=(teachers, 1)) == rng.integers(3, size=contestants)
        scores = [extreme(rng, rng.choice([1, 2, 30, 2000]), contestants) for _ in range(teachers)]
        found += filter(None, home_advantages(scores, at_home))
    assert len(found) > 20
    assert all(-1 <= each.interval[0] <= each.difference <= each.interval[1] <= 1 for each in found)


@pytest.mark.parametrize("seed", range(12))
def test_a_fit_is_finite(seed):
    rng = np.random.default_rng(seed)
    tasks, contestants = (1, 3, 60)[seed % 3], (1, 2, 7, 20)[seed % 4]
    features = irt.Features(np.ones((tasks, 1)), np.zeros(tasks), np.array([3.0]))
    trials = rng.integers(4, size=(tasks, contestants)).astype(float)
    fit = irt.fit(extreme(rng, tasks, contestants), trials, features)
    assert all(np.isfinite(value).all() for value in vars(fit).values())
    assert fit.ability.mean() == pytest.approx(0, abs=1e-9)
    assert (irt.separation(fit.difficulty, fit.spread, fit.ability) > 0).all()
