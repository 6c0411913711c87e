"""Whole runs in this process, against a scripted server, without pytest's items."""

from contextlib import closing, contextmanager

from pytest_unbenchmaxxed._config.sources import Sources
from pytest_unbenchmaxxed._grading.grader import Ledger
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.plan import draw_up
from pytest_unbenchmaxxed._run.results import save_look
from pytest_unbenchmaxxed._run.resuming import settle
from pytest_unbenchmaxxed._run.waves import Run, score
from pytest_unbenchmaxxed._studies import STUDIES


@contextmanager
def started(folder, server, say=lambda line: None, **flags):
    settings = settle(Sources({"base_url": server.url, **flags}, {}, {}, (), folder))
    with closing(Means(settings)) as means:
        yield Run(draw_up(means, STUDIES), Board(say, means.budget))


def scorecard(run):
    ledger = Ledger({seat: run.plan.tasks.slots[seat.slot].tests for seat in run.plan.seats()})
    for seat in run.plan.seats():
        judgement = run.grader.grade(seat)
        for test in range(1, run.plan.tasks.slots[seat.slot].tests + 1):
            verdict = judgement.outcome(test).verdict
            ledger.record(seat, test, verdict, "", judgement.fault if verdict == "fault" else "")
    card = score(run, ledger)
    save_look(run.plan, card)
    return card


def whole_run(folder, server, **flags):
    """Gives the scorecard."""
    with started(folder, server, **flags) as run:
        run.go(run.plan.seats())
        return scorecard(run)
