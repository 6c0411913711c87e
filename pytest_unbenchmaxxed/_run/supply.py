"""A wave's paid work: writes its tasks and buys its answers, concurrently, saving each as it arrives."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from pytest_unbenchmaxxed._calls import Buyer, Journal, Turnstile
from pytest_unbenchmaxxed._contestants.contestant import Question
from pytest_unbenchmaxxed._errors import BadSettings, Fault, Halt, UsageError, describe_bug
from pytest_unbenchmaxxed._records import FUNCTION, REPOSITORY, Seat, Slot
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.crew import Crew
from pytest_unbenchmaxxed._run.hosts import A_FUNCTION
from pytest_unbenchmaxxed._run.lanes import own_turnstiles, require_room
from pytest_unbenchmaxxed._run.plan import Work
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._sources.checkout import opening
from pytest_unbenchmaxxed._sources.teaching import Unfilled, Writer
from pytest_unbenchmaxxed._wording import count

HOPELESS_SLOTS = 3
"""A teacher that fails this many slots before it fills one is not paid to fail the rest."""


class Supplier:
    """One serves all the waves of a run. What it says went wrong is safe to publish."""

    def __init__(self, work: Work, board: Board) -> None:
        self.faults: dict[Seat, str] = {}
        self.stop: Exception | None = None
        """Why no further call is made."""
        self._plan = plan = work.plan
        self._board = board
        self._buyer = Buyer(plan.suite, plan.means.client, plan.settings.places, own_turnstiles(work, board))
        self._writer = Writer(plan.tasks, self._buyer, plan.means.sandbox, board, self._go_on)
        self._lock = threading.Lock()
        self._unwritten: dict[int, Exception] = {}
        self._filled = Counter(slot.teacher for slot in plan.manifest.slots if plan.tasks.has(slot.number))
        self._failed = Counter[str]()
        self._outdated: dict[int, set[str]] = defaultdict(set)
        for seat in work.seats:
            if self._is_outdated(seat):
                self._outdated[seat.contestant].add(plan.answers.key(seat))

    def supply(self, work: Work, on_bought: Callable[[Seat], None]) -> None:
        """Returns when each task and answer is saved or has a fault. Bad settings raise `UsageError`."""
        if not (work.slots or work.seats):
            return
        plan, buyer = self._plan, self._buyer
        require_room(work, plan.settings.places)
        turnstiles = {buyer.turnstile_for(model) for model in (None, *work.models)}
        # While some writers are in the sandbox, others keep every place at the turnstile taken.
        paid_writers = {each: _crew_for(each, spare=cores()) for each in turnstiles}
        paid_answers = {each: _crew_for(each) for each in turnstiles}
        free_writers, free_answers = Crew(lambda: cores() + 1), Crew(cores)
        # Writers first: they are the ones that hand the other pools their work.
        pools = (*paid_writers.values(), free_writers, *paid_answers.values(), free_answers)
        seats: dict[int, list[Seat]] = defaultdict(list)
        for seat in work.seats:
            seats[seat.slot].append(seat)

        def ask_all(number: int) -> None:
            for seat in seats.get(number, ()):
                who = plan.contestants[seat.contestant]
                crew = paid_answers[buyer.turnstile_for(who.model)] if who.is_paid else free_answers
                crew.submit(self._ask, seat, on_bought)

        def write(slot: Slot) -> None:
            if error := self._write(slot):
                self.faults |= dict.fromkeys(seats.get(slot.number, ()), f"the task was not written: {error}")
            else:
                ask_all(slot.number)

        unwritten = {slot.number for slot in work.slots}
        with self._board.showing(
            self._plan.tasks.slots, unwritten, Counter(seat.slot for seat in work.seats)
        ):
            try:
                for slot in work.slots:
                    author = next(iter(plan.tasks.authors_of(slot)), None)
                    (paid_writers[buyer.turnstile_for(author)] if author else free_writers).submit(
                        write, slot
                    )
                for number in sorted(seats.keys() - unwritten):
                    ask_all(number)
                _drain(pools)
            except BaseException:
                self._halt(Halt("the run was interrupted"))
                self._plan.means.cancel()
                for pool in pools:
                    pool.shutdown(cancel_futures=True)
                raise
        if isinstance(self.stop, BadSettings | UsageError):
            raise UsageError(str(self.stop))

    def problems(self) -> list[str]:
        """What keeps the whole run from being complete."""
        problems = [str(self.stop)] if self.stop else []
        if self._unwritten:
            reasons = Counter[str]()
            for error in self._unwritten.values():
                reasons.update(error.reasons if isinstance(error, Unfilled) else [str(error)])
            why = "; ".join(f"{reason} ({times}x)" for reason, times in reasons.most_common(4))
            missing = f"{len(self._unwritten)} of {count(len(self._plan.tasks.slots), 'task')}"
            problems.append(f"could not fill the suite, {missing} missing: {why}")
        return problems

    def _write(self, slot: Slot) -> Exception | None:
        def fill() -> None:
            if self._failed[slot.teacher] >= HOPELESS_SLOTS and not self._filled[slot.teacher]:
                raise Unfilled([])
            from_repository = slot.teacher == REPOSITORY
            brief = opening.brief(slot, self._plan.tasks) if from_repository else self._writer.brief(slot)
            for study in self._plan.studies:
                brief = study.brief(brief, slot, self._plan.tasks)
            self._writer.fill(slot, brief)

        error = self._guarded(fill)
        with self._lock:
            self._filled[slot.teacher] += error is None
            self._failed[slot.teacher] += isinstance(error, Unfilled)
        if error:
            self._unwritten[slot.number] = error
            self._board.stage(slot.number, "failed")
        else:
            self._board.accepted(slot.number)
        return error

    def _ask(self, seat: Seat, on_bought: Callable[[Seat], None]) -> None:
        if error := self._guarded(partial(self._answer, seat)):
            self.faults[seat] = str(error)
        elif self._plan.contestants[seat.contestant].is_paid:
            on_bought(seat)
        self._board.answered(seat.slot, fault=error is not None)

    def _answer(self, seat: Seat) -> None:
        plan, suite = self._plan, self._plan.suite
        contestant, key = plan.contestants[seat.contestant], plan.answers.key(seat)
        if contestant.is_paid:
            plan.tasks.category(seat.slot).check_task(plan.tasks.get(seat.slot), plan.means.sandbox)
        if suite.has_answer(key) and not self._is_outdated(seat):  # One that lapsed.
            suite.drop_journal(key)
            suite.set_answer_aside(key)
        if contestant.model:
            self._buyer.expose_to(contestant.model)
        elif contestant.identity.harness == FUNCTION:
            suite.mark_seen(A_FUNCTION, contestant.identity.model, data_collection=False)
        journal = Journal(self._buyer, key)
        heading = f"{contestant.identity.label}, t{seat.slot:02}, trial {seat.trial}"
        submission = contestant.answer(
            Question(
                category=plan.tasks.category(seat.slot),
                task=plan.tasks.get(seat.slot),
                seed=derive(plan.manifest.seed, "answer", seat.slot, seat.trial),
                sandbox=plan.means.sandbox,
                journal=journal,
                log=lambda name, text: suite.add_to_log(name, f"=== {heading}: {text}"),
            )
        )
        # Not before the first new answer: a rejected key must not cost the old ones.
        with self._lock:
            for outdated in self._outdated.get(seat.contestant, ()):
                suite.set_answer_aside(outdated)
            self._outdated.pop(seat.contestant, None)
        usage = submission.usage.model_copy(update={"listed_instead": contestant.listed_instead(plan.means)})
        suite.save_answer(
            key,
            submission.model_copy(
                update={
                    "timeout": contestant.timeout or plan.settings.timeout,
                    "usage": usage,
                    "renewal": plan.answers.renewal(seat),
                }
            ),
        )
        journal.finish()

    def _is_outdated(self, seat: Seat) -> bool:
        answers = self._plan.answers
        if not (answers.renewals.answers and self._plan.tasks.has(seat.slot)):
            return False
        saved = answers.get(seat)
        return answers.is_outdated(seat, saved) if saved else bool(answers.renewal(seat))

    def _guarded(self, job: Callable[[], None]) -> Exception | None:
        """Runs one job, and returns what went wrong, in words that are safe to publish."""
        try:
            self._go_on()
            job()
        except (Halt, UsageError) as error:
            self._halt(error)
            return error
        except Fault as error:
            return error
        except Exception as error:
            return Fault(describe_bug(error))
        return None

    def _go_on(self) -> None:
        if self.stop:
            raise Halt(str(self.stop))

    def _halt(self, reason: Exception) -> None:
        """Calls in flight are paid for, so they may finish. Those that wait to start or retry do not."""
        with self._lock:
            self.stop = self.stop or reason
        self._plan.means.client.halt(Halt(str(self.stop)))


def _crew_for(turnstile: Turnstile, spare: int = 0) -> Crew:
    return Crew(lambda: 2 * turnstile.places + spare)


def _drain(pools: Sequence[Crew]) -> None:
    """Waits for the pools in order, and stays awake to Ctrl-C."""
    drained = threading.Event()

    def shut_down() -> None:
        for pool in pools:
            pool.shutdown()
        drained.set()

    threading.Thread(target=shut_down).start()
    # A signal that the kernel hands to another thread does not end a wait, and is only acted on after it.
    while not drained.wait(0.1):
        pass
