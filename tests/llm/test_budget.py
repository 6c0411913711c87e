import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._errors import Halt


def spend(budget, worst_case, cost, **options):
    with budget.reserve(worst_case, **options) as reservation:
        reservation.settle(cost)


def test_an_unknown_cost_is_the_worst_case():
    budget = Budget(10)
    spend(budget, 2, 0.5)
    spend(budget, 2, None)
    with pytest.raises(KeyError), budget.reserve(3):
        raise KeyError
    assert (budget.spent, budget.assumed, budget.unpriced_calls) == (5.5, 5, 0)


def test_an_unpriced_call_is_counted_without_a_limit_and_refused_with_one():
    budget = Budget(None)
    spend(budget, None, None)
    assert (budget.spent, budget.unpriced_calls) == (0, 1)
    with pytest.raises(Halt, match="no known price"):
        spend(Budget(1), None, 0)


def test_the_limit_can_be_spent_exactly():
    budget = Budget(0.3)
    for _ in range(3):
        spend(budget, 0.1, 0.1)
    spend(budget, 0, 0)
    with pytest.raises(Halt, match="raise --ubx-budget"):
        spend(budget, 0.0001, 0)


@pytest.mark.parametrize(("first_cost", "fits"), [(0.1, True), (0.7, False)])
def test_a_call_waits_for_what_a_running_one_leaves(first_cost, fits):
    budget, checks = Budget(1), threading.Semaphore(0)
    with ThreadPoolExecutor(1) as pool:
        with budget.reserve(0.7) as first:
            second = pool.submit(spend, budget, 0.7, 0.7, check=checks.release)
            assert checks.acquire(timeout=60) and checks.acquire(timeout=60)
            assert not second.done()
            first.settle(first_cost)
        assert (second.exception() is None) == fits
    assert budget.spent == pytest.approx(first_cost + 0.7 * fits)


def test_a_wait_that_is_given_up_costs_nothing():
    budget, checks = Budget(1), iter([None])
    with budget.reserve(1) as first:
        with pytest.raises(RuntimeError, match="StopIteration"):
            spend(budget, 1, 1, check=checks.__next__)
        first.settle(0)
    spend(budget, 1, 0.25)
    assert budget.spent == 0.25
