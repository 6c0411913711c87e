"""A run as a loop of waves: choose some answers, get their tasks, buy them, grade them, and look."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._grading.grader import Grader, Judgement
from pytest_unbenchmaxxed._records import Seat, Submission, Usage
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.hosts import unlisted
from pytest_unbenchmaxxed._run.plan import Plan
from pytest_unbenchmaxxed._run.preflight import preflight
from pytest_unbenchmaxxed._run.supply import Supplier
from pytest_unbenchmaxxed._run.work import Work, missing_work
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._wording import count

Look = Callable[[Sequence[Seat], Mapping[Seat, Judgement]], Sequence[Seat]]
"""Given the seats that wait and the verdicts so far, chooses the next wave. An empty one ends the run."""


def all_at_once(waiting: Sequence[Seat], judged: Mapping[Seat, Judgement]) -> Sequence[Seat]:
    return waiting


class Run:
    """Carries out a plan. Afterwards, `answer` has what there is for each seat."""

    def __init__(self, plan: Plan, board: Board) -> None:
        self.plan = plan
        self.problems: list[str] = []
        """Why the run is incomplete: one line each, safe to publish."""
        self.reused = 0
        self.usage: dict[Seat, Usage] = {}
        """Of the answers that were handed out for grading."""
        self.grader = Grader(plan.tasks.slots, plan.tasks.get, self.answer, lambda: plan.means.sandbox)
        self._board = board
        self._faults: dict[Seat, str] = {}
        self._judged: dict[Seat, Judgement] = {}

    def go(self, seats: Sequence[Seat], look: Look = all_at_once) -> None:
        """Gets the answers for `seats`, or all tasks if the plan has no contestant. May raise `UsageError`.

        The last wave is left for the caller to grade, since no look follows it and pytest may have workers.
        """
        plan, suite, board = self.plan, self.plan.suite, self._board
        if plan.settings.dry_run or not suite.exists():
            preflight(work := missing_work(plan, seats), board)
            if plan.settings.dry_run:
                board.say("dry run: nothing was asked or saved")
                return
        plan.means.store.create()
        with suite.locked("paying", lambda: board.say(f"waiting for another run on suite {suite.id}")):
            if suite.exists():
                suite.require_writable()
                preflight(work := missing_work(plan, seats), board)
            try:
                plan.save()
            except Halt as halt:
                self._give_up(seats, str(halt), [str(halt)])
                return
            board.say(
                f"a suite of {count(len(plan.tasks.slots), 'task')}; `{suite.resume_command}` resumes it"
            )
            self.reused = work.reused
            if plan.rules and (doubts := unlisted(work)):
                self._give_up(work.seats, "not asked, since the gate could only be invalid", doubts)
                return
            budget = plan.means.budget
            budget.on_loss, budget.overruns = suite.save_loss, suite.overruns()
            with suite.reserving_room():
                try:
                    self._loop(work, seats, look)
                finally:
                    suite.save_overruns(budget.overruns)

    def answer(self, seat: Seat) -> Submission | Judgement:
        """Its judgement if it was graded between waves, since that one counts. May raise `Fault`."""
        if seat in self._judged:
            return self._judged[seat]
        if seat in self._faults:
            raise Fault(self._faults[seat])
        if (submission := self.plan.answers.get(seat)) is None:
            raise Fault("the saved answer is gone")
        self.usage[seat] = submission.usage
        return submission

    def _loop(self, work: Work, waiting: Sequence[Seat], look: Look) -> None:
        supplier = Supplier(work, self._board)
        self._faults = supplier.faults
        if not self.plan.contestants:
            supplier.supply(work)
        while waiting and not supplier.stop and (wave := dict.fromkeys(look(waiting, self._judged))):
            supplier.supply(work.for_wave(wave))
            if waiting := [seat for seat in waiting if seat not in wave]:
                with ThreadPoolExecutor(cores()) as pool:
                    self._judged |= dict(zip(wave, pool.map(self.grader.grade, wave), strict=True))
        self._give_up(
            waiting, str(supplier.stop or "not asked, since the run had ended"), supplier.problems()
        )

    def _give_up(self, seats: Sequence[Seat], fault: str, problems: Sequence[str]) -> None:
        self._faults |= dict.fromkeys(seats, fault)
        self.problems += problems
