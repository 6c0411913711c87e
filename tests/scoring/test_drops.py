import numpy as np
import pytest

from benchmarks import watch_simulation
from pytest_unbenchmaxxed._scoring.drops import follow


def alarms(passed, tasks=30):
    """For each night, the night on which its standing drop began, or 0."""
    scores = np.array(passed) / tasks
    drops = (follow(scores[:end], [tasks] * end).standing for end in range(1, len(passed) + 1))
    return [drop.began + 1 if drop else 0 for drop in drops]


@pytest.mark.parametrize(
    ("passed", "expected"),
    [
        ([24, 25, 0], [0, 0, 3]),
        ([30, 0, 0], [0, 0, 2]),
        ([30, 0, 30, 30, 0], [0, 0, 0, 0, 5]),
        ([24, 25, 0, 0, 23, 24, 2], [0, 0, 3, 3, 0, 0, 7]),
        ([30, 30, 0, 10, 10, 10], [0, 0, 3, 3, 3, 3]),
        ([24] * 10 + [18] * 5 + [0, 18], [0] * 13 + [11] * 4),
        ([0, 25, 25, 0], [0, 0, 0, 4]),
        ([0] * 5, [0] * 5),
        ([30] * 5 + [29], [0] * 6),
        ([9] * 40 + [27] * 4 + [9], [0] * 44 + [45]),
    ],
    ids=[
        "collapse",
        "not before the third night",
        "over before it could be told",
        "recovery and relapse",
        "partial recovery",
        "a second fall",
        "a broken first night",
        "always wrong",
        "one slip",
        "back from a higher level",
    ],
)
def test_when_the_alarm_sounds(passed, expected):
    assert alarms(passed) == expected


def test_a_lasting_drop_never_becomes_the_level():
    course = follow([0.8] * 10 + [0.6] * 300, [30] * 310)
    assert course.standing.began == 10 and course.level == pytest.approx(0.8)


def test_a_night_weighs_as_much_as_its_tasks():
    assert not follow([0.8, 0.8, 0.0], [30, 30, 2]).drops
    assert follow([0.8, 0.8, 0.6], [300, 300, 300]).standing


def test_the_reach_holds_in_a_small_simulation():
    assert watch_simulation.false_alarms(60, 0.8) <= 0.05
    waits, _ = watch_simulation.delays(60, 0.8, 0.6, length=10)
    assert np.median(waits) <= 5
