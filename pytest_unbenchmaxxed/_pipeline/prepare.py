"""Writes the missing tasks and gets the missing answers, concurrently, saving each as it arrives."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from pytest_unbenchmaxxed._contestants.contestant import Question
from pytest_unbenchmaxxed._contestants.conversation import Conversation
from pytest_unbenchmaxxed._errors import BadSettings, Fault, Halt, UsageError, describe_bug
from pytest_unbenchmaxxed._pipeline.answers import Seat
from pytest_unbenchmaxxed._pipeline.board import Board, count
from pytest_unbenchmaxxed._pipeline.calls import Calls, Turnstile
from pytest_unbenchmaxxed._pipeline.hosts import unlisted
from pytest_unbenchmaxxed._pipeline.preflight import preflight
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._pipeline.threads import require_threads
from pytest_unbenchmaxxed._pipeline.work import Work, missing_work
from pytest_unbenchmaxxed._pipeline.writing import Unfilled, Writer
from pytest_unbenchmaxxed._records import BUILTIN, Slot
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._seeds import derive

HOPELESS_SLOTS = 3
"""A teacher that fails this many slots before it fills one is not paid to fail the rest."""


@dataclass
class Prepared:
    """What is missing after the pipeline, and why. All of it is safe to publish."""

    faults: dict[Seat, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    reused: int = 0


def prepare(run: Run, seats: Sequence[Seat], board: Board) -> Prepared:
    if run.settings.dry_run or not run.suite.exists():
        preflight(run, work := missing_work(run, seats), board)
        if run.settings.dry_run:
            board.say("dry run: nothing was asked or saved")
            return Prepared()
    run.store.create()
    with run.suite.locked("paying", lambda: board.say(f"waiting for another run on suite {run.suite.id}")):
        if run.suite.exists():
            run.suite.require_writable()
            preflight(run, work := missing_work(run, seats), board)
        try:
            run.save()
        except Halt as halt:
            return Prepared(dict.fromkeys(seats, str(halt)), [str(halt)])
        board.say(f"a suite of {count(len(run.slots), 'task')}; `{run.suite.resume_command}` resumes it")
        # The gate could only be invalid, so nothing is bought for it.
        if run.rules and (doubts := list(unlisted(run, work))):
            return Prepared(dict.fromkeys(work.all_seats(), "not asked, since the gate is invalid"), doubts)
        budget = run.means.budget
        budget.on_loss, budget.overruns = run.suite.save_loss, run.suite.overruns()
        with run.suite.reserving_room():
            try:
                return _Pipeline(run, work, board).go()
            finally:
                run.suite.save_overruns(budget.overruns)


def _drain(pools: Sequence[ThreadPoolExecutor]) -> None:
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


class _Pipeline:
    def __init__(self, run: Run, work: Work, board: Board) -> None:
        self._run = run
        self._work = work
        self._board = board
        self._prepared = Prepared(reused=work.reused)
        self._turnstile = Turnstile(run.settings.concurrency)
        self._stop: Exception | None = None
        self._lock = threading.Lock()
        self._unwritten: dict[int, Exception] = {}
        self._filled = Counter(slot.teacher for slot in run.manifest.slots if run.has_task(slot.number))
        self._failed = Counter[str]()
        self._outdated: dict[int, set[str]] = defaultdict(set)
        for seat in work.all_seats() if run.settings.ask_again else ():
            if run.has_task(seat.slot):
                self._outdated[seat.contestant].add(run.answers.key(seat))
        places = run.settings.concurrency
        # While some writers are in the sandbox, others keep every place at the turnstile taken.
        self._paid_writers = ThreadPoolExecutor(2 * places + cores())
        self._free_writers = ThreadPoolExecutor(cores() + 1)
        self._paid_answers = ThreadPoolExecutor(2 * places)
        self._free_answers = ThreadPoolExecutor(cores())

    def go(self) -> Prepared:
        run, work = self._run, self._work
        if not (work.slots or work.seats):
            return self._prepared
        places, spare = run.settings.concurrency, 4 * cores()
        threads = min(2 * places, len(work.slots)) + min(2 * places, len(work.all_seats())) + spare
        require_threads(threads, places)
        unwritten = {slot.number for slot in work.slots}
        writer = Writer(run, self._turnstile, self._board, self._go_on)
        # Writers first: they are the ones that hand the other pools their work.
        pools = (self._paid_writers, self._free_writers, self._paid_answers, self._free_answers)
        with self._board.showing(run.slots, unwritten, Counter(seat.slot for seat in work.all_seats())):
            try:
                for slot in work.slots:
                    pool = self._free_writers if slot.teacher == BUILTIN else self._paid_writers
                    pool.submit(self._write, writer, slot)
                for number in sorted(work.seats.keys() - unwritten):
                    self._ask_all(number)
                _drain(pools)
            except BaseException:
                self._halt(Halt("the run was interrupted"), cancel=True)
                for pool in pools:
                    pool.shutdown(cancel_futures=True)
                raise
        if isinstance(self._stop, BadSettings | UsageError):
            raise UsageError(str(self._stop))
        self._sum_up()
        return self._prepared

    def _write(self, writer: Writer, slot: Slot) -> None:
        def fill() -> None:
            if self._failed[slot.teacher] >= HOPELESS_SLOTS and not self._filled[slot.teacher]:
                raise Unfilled([])
            writer.fill(slot)

        error = self._guarded(fill)
        with self._lock:
            self._filled[slot.teacher] += error is None
            self._failed[slot.teacher] += isinstance(error, Unfilled)
        if error is None:
            self._board.accepted(slot.number)
            self._ask_all(slot.number)
            return
        self._unwritten[slot.number] = error
        self._board.stage(slot.number, "failed")
        for seat in self._work.seats.get(slot.number, ()):
            self._prepared.faults[seat] = f"the task was not written: {error}"

    def _ask_all(self, slot: int) -> None:
        for seat in self._work.seats.get(slot, ()):
            paid = self._run.contestants[seat.contestant].model is not None
            (self._paid_answers if paid else self._free_answers).submit(self._ask, seat)

    def _ask(self, seat: Seat) -> None:
        if error := self._guarded(partial(self._answer, seat)):
            self._prepared.faults[seat] = str(error)
        self._board.answered(seat.slot, fault=error is not None)

    def _answer(self, seat: Seat) -> None:
        run, contestant = self._run, self._run.contestants[seat.contestant]
        key = run.answers.key(seat)
        # The journal of an earlier answer's calls would repeat it.
        if run.settings.ask_again:
            run.suite.abandon_journal(key)
        elif run.suite.answer(key):  # One that no longer stands.
            run.suite.drop_journal(key)
            run.suite.set_answer_aside(key)
        if contestant.model:
            run.expose_to(contestant.model)
        calls = Calls(run, self._turnstile, key)
        heading = f"{contestant.identity.label}, t{seat.slot:02}, trial {seat.trial}"
        submission = contestant.answer(
            Question(
                category=run.categories[run.slots[seat.slot].category],
                task=run.task(seat.slot),
                seed=derive(run.manifest.seed, "answer", seat.slot, seat.trial),
                sandbox=run.means.sandbox,
                converse=lambda model: Conversation(partial(calls.complete, model)),
                journal=calls,
                log=lambda name, text: run.suite.add_to_log(name, f"=== {heading}: {text}"),
            )
        )
        # Not before the first new answer: a rejected key must not cost the old ones.
        with self._lock:
            for outdated in self._outdated.get(seat.contestant, ()):
                run.suite.set_answer_aside(outdated)
            self._outdated.pop(seat.contestant, None)
        usage = submission.usage.model_copy(update={"listed_instead": run.listed_instead(contestant)})
        run.suite.save_answer(
            key, submission.model_copy(update={"timeout": run.settings.timeout, "usage": usage})
        )
        calls.finish()

    def _guarded(self, job: Callable[[], None]) -> Exception | None:
        """Runs one job, and returns what went wrong, in words that are safe to publish."""
        try:
            self._go_on()
            job()
        except (Halt, UsageError) as error:
            # Calls in flight are paid for, so they may finish.
            self._halt(error, cancel=False)
            return error
        except Fault as error:
            return error
        except Exception as error:
            return Fault(describe_bug(error))
        return None

    def _go_on(self) -> None:
        if self._stop:
            raise Halt(str(self._stop))

    def _halt(self, reason: Exception, *, cancel: bool) -> None:
        with self._lock:
            self._stop = self._stop or reason
        if cancel:
            self._run.means.cancel()

    def _sum_up(self) -> None:
        if self._stop:
            self._prepared.problems.append(str(self._stop))
        if self._unwritten:
            reasons = Counter[str]()
            for error in self._unwritten.values():
                reasons.update(error.reasons if isinstance(error, Unfilled) else [str(error)])
            why = "; ".join(f"{reason} ({times}x)" for reason, times in reasons.most_common(4))
            missing = f"{len(self._unwritten)} of {count(len(self._run.slots), 'task')}"
            self._prepared.problems.append(f"could not fill the suite, {missing} missing: {why}")
