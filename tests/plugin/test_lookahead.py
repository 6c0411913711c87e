"""Grading ahead of pytest, in a run without workers."""

import threading
from contextlib import closing

from pytest_unbenchmaxxed._grading.grader import AHEAD, Lookahead
from tests.support.project import wait_until


def test_a_slow_answer_does_not_hold_up_the_next_ones():
    others_done, graded = threading.Event(), []

    def grade(place):
        if place == 0:
            assert others_done.wait(60)
        graded.append(place)
        if place == 9:
            others_done.set()
        return -place

    with closing(Lookahead(grade, [0, 0, *range(10)], width=2)) as ahead:
        assert [ahead(place) for place in range(10)] == [-place for place in range(10)]
    assert graded == [*range(1, 10), 0]


def test_a_run_that_stops_early_leaves_the_far_answers_alone():
    graded, before = [], set(threading.enumerate())
    with closing(Lookahead(graded.append, range(10 * AHEAD), width=2)) as ahead:
        threads = set(threading.enumerate()) - before
        ahead(0)
        wait_until(lambda: len(graded) > AHEAD)
    wait_until(lambda: not any(thread.is_alive() for thread in threads))
    assert sorted(graded) == list(range(AHEAD + 1))
