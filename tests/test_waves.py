"""A run without pytest's items: it buys in waves, grades between them, and can end early."""

from contextlib import closing, contextmanager

import pytest

from pytest_unbenchmaxxed import UsageError
from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._grading.grader import Ledger
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.plan import draw_up
from pytest_unbenchmaxxed._run.waves import Run, score
from tests.support.model_server import HttpError, ModelServer, Say
from tests.support.scripted import cast

TAUGHT = {"teacher": "x/teacher", "no_review": "true", "difficulty": "easy", "n": "3", "tests": "5"}
CHECKED = "**grading method:** state check\n\n## Check\n```bash\ntest -e done\n```\n"


@contextmanager
def run_of(folder, respond=cast, **flags):
    with ModelServer(respond) as server:
        settings = resolve(Sources({"base_url": server.url, **flags}, {}, {}, (), folder))
        with closing(Means(settings)) as means:
            yield Run(draw_up(means), Board(lambda line: None, means.budget)), server


def scorecard(run):
    ledger = Ledger({seat: run.plan.tasks.slots[seat.slot].tests for seat in run.plan.seats()})
    for seat in run.plan.seats():
        judgement = run.grader.grade(seat)
        for test in range(1, run.plan.tasks.slots[seat.slot].tests + 1):
            verdict = judgement.outcome(test).verdict
            ledger.record(seat, test, verdict, "", judgement.fault if verdict == "fault" else "")
    return score(run, ledger)


def task_by_task(waiting, judged):
    return [seat for seat in waiting if seat.slot == waiting[0].slot]


def test_each_look_sees_the_verdicts_so_far_and_they_add_up_to_a_scorecard(tmp_path):
    looks = []

    def look(waiting, judged):
        looks.append((len(server.requests), [each.outcome(1).verdict for each in judged.values()]))
        return task_by_task(waiting, judged)

    with run_of(tmp_path, models="x/good,x/bad", **TAUGHT) as (run, server):
        run.go(run.plan.seats(), look)
        card = scorecard(run)
    assert looks == [(0, []), (3, ["pass", "wrong"]), (6, ["pass", "wrong"] * 2)]
    assert {row.label: row.score for row in card.contestants} == {"x/good": 1, "x/bad": 0}
    assert (card.complete, card.reader, card.contestants[0].notes) == (True, 2, ())


def test_a_run_that_ends_early_writes_and_buys_nothing_more(tmp_path):
    with run_of(tmp_path, models="x/good", **TAUGHT) as (run, server):
        run.go(run.plan.seats(), lambda waiting, judged: [] if judged else task_by_task(waiting, judged))
        assert [request.model for request in server.requests] == ["x/teacher", "x/good"]
        assert [run.plan.tasks.has(number) for number in (1, 2, 3)] == [True, False, False]
        assert scorecard(run).contestants[0].faults == {"not asked, since the run had ended": 10}


def test_a_halt_ends_the_loop(tmp_path):
    with run_of(tmp_path, lambda request: HttpError(402), models="x/good", **TAUGHT) as (run, server):
        run.go(run.plan.seats(), task_by_task)
    assert len(server.requests) == 1 and "credit" in run.problems[0]


@pytest.fixture
def pack(tmp_path):
    for name, text in {
        "tasks/c/a.md": "## Instruction\nMake the file done.\n",
        "expected/c/a.md": CHECKED,
    }.items():
        (tmp_path / "pack" / name).parent.mkdir(parents=True)
        (tmp_path / "pack" / name).write_text(text)
    return "pack"


@pytest.mark.needs("bubblewrap")
def test_a_score_whose_check_the_answer_can_read_is_not_sealed(tmp_path, pack):
    def work(request):
        first = request.body["messages"][-1]["role"] == "user"
        return Say("", tool_calls=[("shell", {"command": "touch done"})]) if first else "Done."

    with run_of(tmp_path, work, tasks=pack, models="x/any") as (run, _):
        run.go(run.plan.seats())
        card = scorecard(run)
    assert (card.contestants[0].score, card.contestants[0].notes) == (1, ("not sealed",))
    assert any("not sealed" in note for note in card.notes)


@pytest.mark.needs("bubblewrap")
def test_a_control_that_needs_a_missing_solution_is_refused_unpaid(tmp_path, pack):
    with (
        run_of(tmp_path, tasks=pack, models="x/paid,Control:Mutant") as (run, server),
        pytest.raises(UsageError, match="control:mutant needs a solution for t01"),
    ):
        run.go(run.plan.seats())
    assert not server.requests
