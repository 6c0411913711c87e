"""A run as a loop of waves (get tasks, buy answers, grade, look), and the scorecard at its end."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from pytest_unbenchmaxxed import _replies
from pytest_unbenchmaxxed._contestants.contestant import Setup
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._grading.grader import Grader, Judgement, Ledger
from pytest_unbenchmaxxed._records import Loss, Result, Seat, Submission, Usage
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.hosts import unlisted
from pytest_unbenchmaxxed._run.plan import Plan, Work, missing_work
from pytest_unbenchmaxxed._run.preflight import preflight
from pytest_unbenchmaxxed._run.resuming import conditions_of, conditions_to_save
from pytest_unbenchmaxxed._run.supply import Supplier
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._scorecard import Scorecard
from pytest_unbenchmaxxed._scoring.tally import Evidence, build_scorecard
from pytest_unbenchmaxxed._store import Suite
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
        self.evidence: Evidence | None = None
        """What its scorecard was made from."""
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


def score(run: Run, ledger: Ledger) -> Scorecard:
    """Saves the results too. Hold the suite's `reporting` lock."""
    plan, suite, budget = run.plan, run.plan.suite, run.plan.means.budget
    current, problems = _results(run, ledger), list(run.problems)
    shown = _save(current, suite, problems)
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
    )
    return build_scorecard(evidence, plan.rules, [study.section for study in plan.studies])


def _results(run: Run, ledger: Ledger) -> list[Result]:
    plan = run.plan
    return [
        Result(
            contestant=contestant.identity,
            trials=plan.trials_of(index),
            answers=(graded := ledger.graded(index, run.usage)),
            partial=any(None in answer.verdicts for answer in graded),
            sandbox=plan.means.sandbox.kind,
            finished=datetime.now(UTC),
            conditions=conditions_to_save(plan.settings, plan.trials),
            reader=_replies.VERSION,
        )
        for index, contestant in enumerate(plan.contestants)
    ]


def _save(current: Sequence[Result], suite: Suite, problems: list[str]) -> list[Result]:
    """Gives the results to show. One that is partial or has faults never replaces a better one."""
    earlier = {
        result.contestant.id: result.model_copy(update={"conditions": conditions_of(result, suite)})
        for result in suite.results()
    }
    shown = []
    for result in current:
        saved = earlier.pop(result.contestant.id, None)
        replaces = saved is None or _standing(result) >= _standing(saved)
        has_verdicts = any(any(answer.verdicts) for answer in result.answers)
        if replaces and has_verdicts:
            try:
                suite.save_result(result)
            except Halt as halt:
                problems.append(str(halt))
        if saved and result.partial and not replaces:
            shown.append(saved)
        elif has_verdicts:
            shown.append(result)
    return [*shown, *earlier.values()]


def _standing(result: Result) -> tuple[bool, bool]:
    return not result.partial, not result.faults
