from itertools import combinations, product
from math import prod
from statistics import fmean

import pytest

from pytest_unbenchmaxxed._report import content
from pytest_unbenchmaxxed._scoring.pass_at import estimate
from tests.support.scorecards import identity, result, scorecard


def test_the_estimate_is_the_share_of_draws_that_hold_a_solved_trial():
    for solved, k in product(range(7), range(1, 7)):
        draws = combinations([True] * solved + [False] * (6 - solved), k)
        assert estimate(6, solved, k) == pytest.approx(fmean(map(any, draws)))


def test_the_estimate_is_unbiased():
    runs = list(product([0, 1], repeat=7))
    mean = sum(prod(0.3 if won else 0.7 for won in run) * estimate(7, sum(run), 3) for run in runs)
    assert mean == pytest.approx(1 - 0.7**3)


def test_a_printed_interval_holds_a_value_that_is_near_100():
    card = scorecard(result(identity("a"), [[10, 10]] * 163 + [[10, 0]]))
    [line] = content.pass_at(card).lines
    assert line.cells[:2] == ["99.7% (97-99.9)", "100% (98-100)"]


def test_versions_of_one_file_of_samples_get_labels_of_their_own():
    versions = [identity("new", id=f"samples-{digit * 16}", harness="samples") for digit in "abcd"]
    card = scorecard(*(result(who, [10, 0, 10]) for who in versions))
    assert len({row.label for row in card.contestants}) == 4
