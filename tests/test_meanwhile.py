"""Grading while other answers are still being bought."""

import threading

import pytest

from pytest_unbenchmaxxed import Outcome
from pytest_unbenchmaxxed._grading.grader import Grader, Judgement
from pytest_unbenchmaxxed._grading.meanwhile import Meanwhile
from pytest_unbenchmaxxed._records import Seat
from pytest_unbenchmaxxed._run import waves
from tests.support.model_server import ModelServer
from tests.support.runs import scorecard, started
from tests.support.scripted import cast, task_file


def test_only_whole_judgements_are_kept_and_none_is_waited_for():
    passed, stuck, release = (
        Judgement(outcomes=[Outcome(verdict="pass")]),
        threading.Event(),
        threading.Event(),
    )
    judgements = {1: passed, 2: Judgement(fault="gone"), 3: Judgement(outcomes=[Outcome(verdict="fault")])}

    def grade(seat, stop):
        if seat.slot not in judgements:
            stuck.set()
            release.wait()
        return judgements.get(seat.slot, passed)

    meanwhile = Meanwhile(grade, 1)
    for slot in range(1, 6):
        meanwhile.offer(Seat(0, slot, 1))
    assert stuck.wait(60)
    assert meanwhile.finish() == {Seat(0, 1, 1): passed}
    release.set()


@pytest.mark.usefixtures("sandbox")
def test_an_answer_is_graded_while_another_is_awaited(tmp_path, monkeypatch):
    (tmp_path / "task.md").write_text(task_file(2))
    monkeypatch.setattr(waves, "cores", lambda: 2)
    graded, in_time = threading.Event(), []

    def respond(request):
        if request.model == "b/bad":
            in_time.append(graded.wait(60))
        return cast(request)

    with (
        ModelServer(respond) as server,
        started(tmp_path, server, tasks="task.md", tests="6", models="a/good,b/bad") as run,
    ):
        grade = run.grader.grade
        monkeypatch.setattr(run.grader, "grade", lambda *given: (grade(*given), graded.set())[0])
        run.go(run.plan.seats())
        stop = threading.Event()
        stop.set()
        fresh = Grader(
            run.plan.tasks.slots, run.plan.tasks.get, run.plan.answers.get, lambda: run.plan.means.sandbox
        )
        assert fresh.grade(Seat(0, 1, 1), stop).fault == "grading was stopped"
        assert [row.score for row in scorecard(run).contestants] == [1, 0]
    assert in_time == [True]
