"""A quick version of benchmarks/calibration_simulation.py."""

from benchmarks import calibration_simulation as simulation


def test_planted_parameters_are_recovered():
    found = simulation.recovery(20, stores=5)
    assert found.ability > 0.97
    assert found.difficulty > 0.9
    assert found.discrimination > 0.4
    assert min(found.abilities_covered, found.difficulties_covered) > 0.85
    assert found.inverted_found >= 0.8
    assert found.false_flags == 0


def test_a_small_field_raises_no_false_alarm():
    assert simulation.recovery(5, stores=5).false_flags == 0


def test_auto_needs_fewer_tasks_than_mixed():
    auto, mixed = simulation.auto_against_mixed(simulation.RIVALS["Strong"], past_tasks=60, stores=7)
    assert auto < 0.8 * mixed
