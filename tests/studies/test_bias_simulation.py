"""A quick version of benchmarks/bias_simulation.py."""

import pytest

from benchmarks import bias_simulation as simulation


@pytest.mark.parametrize("name", simulation.CASES)
def test_a_home_advantage_is_found_where_planted_and_only_there(name):
    case = simulation.CASES[name]
    findings = simulation.home_findings(case, 900, 50)
    assert findings.mean == pytest.approx(case.planted, abs=0.02)
    assert findings.found >= 0.85 if case.planted else findings.found <= 0.12


def test_a_small_tournament_claims_nothing():
    assert simulation.home_findings(simulation.Tournament(ease=1.0), 12, 100).covered >= 0.94


def test_a_memoriser_has_a_high_index_and_a_solver_none():
    memoriser, solver = (simulation.index_findings(planted, 164, 100) for planted in (0.3, 0.0))
    assert (memoriser.mean, solver.mean) == pytest.approx((0.3, 0), abs=0.01)
    assert memoriser.found == 1
    assert solver.found <= 0.08


def test_only_an_interval_over_pairs_covers_a_suite_of_twins():
    paired, unpaired = (simulation.score_coverage(164, 200, paired=each) for each in (True, False))
    assert unpaired < 0.9 < 0.94 <= paired
