"""A run as a loop of waves (get tasks, buy answers, grade, look), and the scorecard at its end."""

import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cached_property

from pytest_unbenchmaxxed import _replies
from pytest_unbenchmaxxed._config.settings import BY_NAME
from pytest_unbenchmaxxed._contestants.contestant import Setup
from pytest_unbenchmaxxed._errors import Fault, Halt, UsageError
from pytest_unbenchmaxxed._grading.grader import Grader, Judgement, Ledger
from pytest_unbenchmaxxed._grading.meanwhile import Meanwhile
from pytest_unbenchmaxxed._records import SAMPLES, Graded, Look, Loss, Result, Seat, Submission, Usage
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.hosts import unlisted
from pytest_unbenchmaxxed._run.plan import Plan, Work, missing_work
from pytest_unbenchmaxxed._run.preflight import preflight, unequal_limits
from pytest_unbenchmaxxed._run.results import (
    earlier_looks,
    result_of,
    save_new_look,
    save_results,
    unrecorded_looks,
)
from pytest_unbenchmaxxed._run.stopping import EarlyStop
from pytest_unbenchmaxxed._run.supply import Supplier
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._scorecard import Scorecard
from pytest_unbenchmaxxed._scoring.tally import Evidence, build_scorecard
from pytest_unbenchmaxxed._sources.growing import can_grow
from pytest_unbenchmaxxed._wording import count

NOT_NEEDED = "not needed: the gate was sure without it"
NOT_REACHED = "not asked: the run ended on a fault"
NOT_REACHED_BEFORE = "not needed: an earlier gate was sure without this task"
NOT_REMEMBERED = ("private_dir", "report_dir", "sandbox", "container_engine", "container_image")
"""The flags that a further command on the suite must repeat."""


class Run:
    """Carries out a plan. Afterwards, `answer` has what there is for each seat."""

    def __init__(self, plan: Plan, board: Board) -> None:
        self.plan = plan
        self.problems: list[str] = []
        """Why the run is incomplete: one line each, safe to publish."""
        self.reused = 0
        self.usage: dict[Seat, Usage] = {}
        """Of the answers that were handed out for grading."""
        self.evidence: Evidence | None = None
        """What its scorecard was made from."""
        self.grader = Grader(plan.tasks.slots, plan.tasks.get, self.answer, lambda: plan.means.sandbox)
        self.skipped: dict[Seat, str] = {}
        """The seats that the run did without, and why."""
        self.grades_here = True
        """False where the user has named the workers that are to grade."""
        self._board = board
        self._faults: dict[Seat, str] = {}
        self._judged: dict[Seat, Judgement] = {}

    @cached_property
    def looks(self) -> list[Look]:
        """Those before this run."""
        return earlier_looks(self.plan)

    def go(self, seats: Sequence[Seat]) -> None:
        """Gets the answers for `seats`, or all tasks if the plan has no contestant. May raise `UsageError`.

        Unless the run may stop early, grading is left to the caller, since pytest may have workers.
        """
        plan, suite, board = self.plan, self.plan.suite, self._board
        if plan.settings.dry_run or not suite.exists():
            preflight(self._selected(missing_work(plan, seats), seats), board)
            if plan.settings.dry_run:
                board.say("dry run: nothing was asked or saved")
                return
        plan.means.store.create()
        with suite.locked("paying", lambda: board.say(f"waiting for another run on suite {suite.id}")):
            work = self._selected(missing_work(plan, seats), seats)
            stop = EarlyStop(plan, plan.rules, self.looks) if plan.rules and self._may_stop(seats) else None
            if suite.exists():
                suite.require_writable()
                work = self._without_the_decided(work, stop) if stop else work
                preflight(work, board)
            renewals = suite.renewals()
            try:
                self._save(work, seats)
            except Halt as halt:
                self._give_up(seats, str(halt), [str(halt)])
                return
            board.say(
                f"a suite of {count(len(plan.tasks.slots), 'task')}; `{suite.resume_command}` resumes it"
            )
            self.reused = work.reused
            if plan.rules and (doubts := unequal_limits(work, seats) + unlisted(work)):
                self._give_up(work.seats, "not asked, since the gate could only be invalid", doubts)
                if stop:
                    self.skipped = dict.fromkeys(set(seats) - stop.needed() - set(work.seats), NOT_NEEDED)
                return
            budget = plan.means.budget
            budget.on_loss, budget.overruns = suite.save_loss, suite.overruns()
            with suite.reserving_room():
                try:
                    self._supply(work, stop)
                except UsageError:
                    # A command that was refused outright, as for its key, has not asked for anything again.
                    if plan.settings.ask_again and not self._any_answered(work):
                        plan.answers.set_renewals(renewals)
                    raise
                finally:
                    suite.save_overruns(budget.overruns)

    def answer(self, seat: Seat) -> Submission | Judgement:
        """Its judgement if it was graded while buying, since that one counts. May raise `Fault`."""
        if seat in self.skipped:
            return Judgement(skipped=self.skipped[seat])
        if seat in self._judged:
            return self._judged[seat]
        if seat in self._faults:
            raise Fault(self._faults[seat])
        if (submission := self.plan.answers.get(seat)) is None:
            raise Fault("the saved answer is gone")
        self.usage[seat] = submission.usage
        return submission

    def _may_stop(self, seats: Sequence[Seat]) -> bool:
        return self.plan.stops_early and len(seats) == len(self.plan.seats())

    def _selected(self, work: Work, seats: Sequence[Seat]) -> Work:
        """Where no gate can end the run, a ceiling that was never meant to be reached is not paid for."""
        plan = self.plan
        if not (plan.size_is_ceiling and seats) or self._may_stop(seats):
            return work
        # That a task is written, or that a file of samples covers it, does not say that it was needed.
        reached = {
            answer.slot
            for result in plan.suite.results()
            for answer in result.answers
            if result.contestant.harness != SAMPLES and set(answer.verdicts) - {None, "fault"}
        }
        asked = [seat for seat in seats if not plan.contestants[seat.contestant].given]
        self.skipped = {seat: NOT_REACHED_BEFORE for seat in asked if seat.slot not in reached}
        if asked and len(self.skipped) == len(asked):
            raise UsageError(
                "no gate has needed these tasks yet, and only a gate on all the tests can stop early: "
                f"to ask for them anyway, pass --ubx-n {len(plan.tasks.slots)} without --ubx-stop-early"
            )
        return work.for_wave(set(seats) - self.skipped.keys())

    def _without_the_decided(self, work: Work, stop: EarlyStop) -> Work:
        """Grades what is saved first, so that a gate which is sure already needs no key and no network."""
        self.plan.means.sandbox.check()
        self._look(stop, stop.saved(set(work.seats)))
        return work.for_wave({seat for seat in work.seats if seat.contestant in stop.open})

    def _save(self, work: Work, seats: Sequence[Seat]) -> None:
        plan, _ = self.plan, self.looks  # Read before this run adds its own.
        unrecorded = unrecorded_looks(plan)
        plan.save()
        for look in unrecorded:
            plan.suite.save_look(look)
        if plan.settings.ask_again:
            plan.answers.ask_again([seat for seat in work.seats if plan.tasks.has(seat.slot)])
        if self._may_stop(seats):
            # The board shows how the gate stands, so even a run that is killed has looked.
            ids = dict.fromkeys((each.identity.id for each in plan.contestants), 0)
            save_new_look(plan, Look(made=datetime.now(UTC), tasks=ids, stop_early=True))

    def _supply(self, work: Work, stop: EarlyStop | None) -> None:
        supplier = Supplier(work, self._board)
        self._faults = supplier.faults
        if stop is None:
            self._buy(supplier, work)
            self.problems += supplier.problems()
            return
        with self._board.kept_open():
            while not supplier.stop and (wave := stop.next_wave()):
                self._buy(supplier, work.for_wave(set(wave)))
                self._look(stop, wave)
        # What went wrong beyond the deciding task takes nothing from the verdict.
        self.problems += supplier.problems() if stop.open else []
        needed, missing = stop.needed(), set(work.seats)
        self.skipped = {
            seat: NOT_REACHED if seat.contestant in stop.open else NOT_NEEDED
            for seat in self.plan.seats()
            if seat not in needed
        }
        self.reused = sum(self.plan.contestants[seat.contestant].is_paid for seat in needed - missing)

    def _any_answered(self, work: Work) -> bool:
        return any(self.plan.tasks.has(seat.slot) and self.plan.answers.stands(seat) for seat in work.seats)

    def _buy(self, supplier: Supplier, work: Work) -> None:
        # One core is left to the calls. An agent's time is wall time, which grading beside it would use up.
        is_free = self.grades_here and not any(each.is_agent for each in self.plan.contestants)
        meanwhile = Meanwhile(self.grader.grade, min(cores() - 1, len(work.seats)) if is_free else 0)
        try:
            supplier.supply(work, meanwhile.offer)
        finally:
            self._judged |= meanwhile.finish()

    def _look(self, stop: EarlyStop, wave: Sequence[Seat]) -> None:
        with ThreadPoolExecutor(cores()) as pool:
            judged = dict(zip(wave, pool.map(self.grader.grade, wave), strict=True))
        self._judged |= judged
        stop.look(judged, self.usage)
        self._board.near(stop.nearness)

    def _give_up(self, seats: Sequence[Seat], fault: str, problems: Sequence[str]) -> None:
        self._faults |= dict.fromkeys(seats, fault)
        self.problems += problems


def score(run: Run, ledger: Ledger) -> Scorecard:
    """Saves the results too. Hold the suite's `reporting` lock."""
    plan, suite, budget = run.plan, run.plan.suite, run.plan.means.budget
    problems = list(run.problems)
    current, shown = save_results(plan, _results(run, ledger), problems)
    options = plan.means.options
    run.evidence = evidence = Evidence(
        manifest=plan.manifest,
        attempts=suite.attempts(),
        results=shown,
        current=current,
        authors={text: Setup(text, model, options).identity for text, model in plan.tasks.authors.items()},
        endpoints_seen=len(suite.endpoints_seen()),
        sandbox=plan.means.sandbox.kind,
        partial=any(result.partial for result in current),
        problems=list(dict.fromkeys(problems)),
        run_cost_usd=None if budget.unpriced_calls or budget.unbilled_replies else budget.spent,
        run_assumed_usd=budget.assumed,
        losses=[*suite.losses(), *(Loss(usd=each.usage.cost_usd) for each in suite.unfinished_replies())],
        reused_answers=run.reused,
        data_collection_allowed=plan.settings.allow_data_collection or suite.privacy_relaxed(),
        now=datetime.now(UTC),
        reader=_replies.VERSION,
        sealed=plan.tasks.sealed,
        looks=run.looks,
        growing=_growing(plan),
    )
    return build_scorecard(evidence, plan.rules, [study.section for study in plan.studies])


def _results(run: Run, ledger: Ledger) -> list[Result]:
    def asked(index: int) -> list[Graded]:
        answers = ledger.graded(index, run.usage)
        return [each for each in answers if Seat(index, each.slot, each.trial) not in run.skipped]

    return [result_of(run.plan, index, asked(index), run.looks) for index in range(len(run.plan.contestants))]


def _growing(plan: Plan) -> str | None:
    settings = plan.settings
    if not can_grow(plan.manifest) or any(each.given for each in plan.contestants):
        return None
    flags = [
        f"{BY_NAME[name].flag}={settings.given[name]}" for name in NOT_REMEMBERED if name in settings.typed
    ]
    return " ".join([plan.suite.resume_command, *map(shlex.quote, flags)])
