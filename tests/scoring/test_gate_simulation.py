"""A quick version of benchmarks/gate_simulation.py."""

import pytest

from benchmarks import gate_simulation as simulation


@pytest.mark.parametrize("score", [0.05, 0.5, 0.98])
@pytest.mark.parametrize("tasks", simulation.SIZES)
@pytest.mark.parametrize(("credit", "suites"), [("all-or-nothing", 2000), ("partial", 400)])
def test_the_interval_covers_the_true_score(tasks, score, credit, suites):
    assert simulation.coverage(tasks, score, credit, suites) >= 0.94


@pytest.mark.parametrize("related", [True, False])
@pytest.mark.parametrize("tasks", simulation.SIZES)
@pytest.mark.parametrize(("credit", "suites"), [("all-or-nothing", 1000), ("partial", 300)])
def test_a_candidate_one_margin_worse_rarely_passes(tasks, related, credit, suites):
    assert simulation.false_passes(tasks, 0.9, credit, related, suites) <= 0.03


def test_enough_tasks_decide():
    assert simulation.power(200, 0.05, 0.05, "pass", 300) > 0.95
    assert simulation.power(200, 0.05, 0.45, "fail", 300) > 0.95
