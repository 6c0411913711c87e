from itertools import combinations, product
from math import prod
from statistics import fmean

import pytest

from pytest_unbenchmaxxed._scoring.pass_at import estimate


def test_the_estimate_is_the_share_of_draws_that_hold_a_solved_trial():
    for solved, k in product(range(7), range(1, 7)):
        draws = combinations([True] * solved + [False] * (6 - solved), k)
        assert estimate(6, solved, k) == pytest.approx(fmean(map(any, draws)))


def test_the_estimate_is_unbiased():
    runs = list(product([0, 1], repeat=7))
    mean = sum(prod(0.3 if won else 0.7 for won in run) * estimate(7, sum(run), 3) for run in runs)
    assert mean == pytest.approx(1 - 0.7**3)
