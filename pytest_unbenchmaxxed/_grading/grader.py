"""Grades answers and collects their verdicts. Whatever goes wrong is a fault that quotes nothing."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import Any, Protocol, cast

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._errors import Fault, UsageError, describe_bug
from pytest_unbenchmaxxed._records import Graded, Outcome, Record, Seat, Submission, Task, Usage, Verdict
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox

FAULT = Outcome(verdict="fault")


def check_early(sandbox: Sandbox) -> None:
    """Runs the self-test while pytest collects. A failure comes up again in the check that counts."""

    def check() -> None:
        with suppress(UsageError, Fault):
            sandbox.check()

    threading.Thread(target=check, daemon=True).start()


class Judgement(Record):
    """One answer's outcomes."""

    outcomes: Sequence[Outcome] = ()
    fault: str = "the reference failed on the grading machine"
    """The reason for every test that has no outcome, or the outcome `fault`."""
    skipped: str = ""
    """Why the answer was not asked for, if the run could do without it."""

    def outcome(self, test: int) -> Outcome:
        return self.outcomes[test - 1] if self.outcomes else FAULT


class Gradable(Protocol):
    """What grading needs to know of a slot."""

    @property
    def category(self) -> str: ...

    @property
    def tests(self) -> int: ...


class _Stoppable:
    """A sandbox whose runs end in a fault at the next call, once `stop` is set."""

    def __init__(self, sandbox: Sandbox, stop: threading.Event) -> None:
        self._sandbox, self._stop = sandbox, stop

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sandbox, name)

    def run(self, *arguments: Any, **options: Any) -> Iterator[Call]:
        with closing(self._sandbox.run(*arguments, **options)) as calls:
            for call in calls:
                if self._stop.is_set():
                    raise Fault("grading was stopped")
                yield call


class Grader:
    """Safe to share between threads."""

    def __init__(
        self,
        slots: Mapping[int, Gradable],
        tasks: Callable[[int], Task],
        answers: Callable[[Seat], Submission | Judgement],
        sandbox: Callable[[], Sandbox],
    ) -> None:
        """Each of the three functions raises `Fault` for what cannot be had."""
        self._slots = slots
        self._tasks = tasks
        self._answers = answers
        self._sandbox = sandbox

    def grade(self, seat: Seat, stop: threading.Event | None = None) -> Judgement:
        """What goes wrong becomes the judgement's `fault`, and is not raised. So does a `stop`."""
        try:
            found = self._answers(seat)
            return (
                found
                if isinstance(found, Judgement)
                else Judgement(outcomes=self._outcomes(seat, found, stop))
            )
        except (Fault, UsageError) as error:
            return Judgement(fault=str(error))
        except Exception as error:
            return Judgement(fault=describe_bug(error))

    def _outcomes(self, seat: Seat, submission: Submission, stop: threading.Event | None) -> list[Outcome]:
        slot = self._slots[seat.slot]
        if submission.cut:
            return [Outcome(verdict=submission.cut)] * slot.tests
        category = registry.category(slot.category)
        sandbox = cast(Sandbox, _Stoppable(self._sandbox(), stop)) if stop else self._sandbox()
        outcomes = category.grade(self._tasks(seat.slot), submission.answer, sandbox)
        if len(outcomes) != slot.tests:
            raise Fault(f"the {slot.category} category gave {len(outcomes)} outcomes for {slot.tests} tests")
        return outcomes


# Enough that one slow answer does not leave the other cores idle.
AHEAD = 64


class Lookahead:
    """In a run without workers, grades the next answers while the caller reports on this one."""

    def __init__(self, grade: Callable[[Seat], Judgement], order: Iterable[Seat], width: int) -> None:
        """At most `width` answers are graded at once. Ask for them in `order`."""
        self._grade = grade
        self._judgements = {seat: Future[Judgement]() for seat in dict.fromkeys(order)}
        self._waiting = deque(self._judgements.items())
        self._room = threading.Semaphore(AHEAD)
        for _ in range(width):
            self._add_thread()

    def __call__(self, seat: Seat) -> Judgement:
        if seat not in self._judgements:
            return self._grade(seat)
        self._room.release()
        try:
            return self._judgements.pop(seat).result()
        except BaseException:
            # An answer that pytest-timeout gave up on keeps its thread, and must not hold up the others.
            self._add_thread()
            raise

    def close(self) -> None:
        """Starts no further answer."""
        self._waiting.clear()
        self._room.release(AHEAD)

    def _add_thread(self) -> None:
        # No pool, which would wait for such a thread at the exit.
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while self._room.acquire():
            try:
                seat, judgement = self._waiting.popleft()
            except IndexError:
                return
            judgement.set_result(self._grade(seat))


class Ledger:
    """For one thread. A test's later verdict replaces the earlier; an answer keeps its first fault."""

    def __init__(self, tests: Mapping[Seat, int]) -> None:
        """`tests` is the number of hidden tests of each answer. They are counted from 1."""
        self._verdicts: dict[Seat, list[Verdict | None]] = {seat: [None] * n for seat, n in tests.items()}
        self._fingerprints = {seat: [""] * n for seat, n in tests.items()}
        self.faults: dict[Seat, str] = {}
        self.arrived = 0

    def verdict(self, seat: Seat, test: int) -> Verdict | None:
        return self._verdicts[seat][test - 1]

    def verdicts(self, seat: Seat) -> Sequence[Verdict | None]:
        return self._verdicts[seat]

    def record_all(
        self, seat: Seat, verdicts: Sequence[Verdict], fingerprints: Sequence[str], fault: str
    ) -> None:
        self.arrived += self._verdicts[seat].count(None)
        self._verdicts[seat][:] = verdicts
        self._fingerprints[seat][:] = fingerprints or [""] * len(verdicts)
        if fault:
            self.faults.setdefault(seat, fault)

    def record(self, seat: Seat, test: int, verdict: Verdict, fingerprint: str, fault: str) -> None:
        self.arrived += self.verdict(seat, test) is None
        self._verdicts[seat][test - 1] = verdict
        self._fingerprints[seat][test - 1] = fingerprint
        if fault:
            self.faults.setdefault(seat, fault)

    def graded(self, contestant: int, usage: Mapping[Seat, Usage]) -> tuple[Graded, ...]:
        return tuple(
            Graded(
                slot=seat.slot,
                trial=seat.trial,
                verdicts=tuple(verdicts),
                fingerprints=tuple(self._fingerprints[seat]) if any(self._fingerprints[seat]) else (),
                usage=usage.get(seat),
                fault=self.faults.get(seat),
            )
            for seat, verdicts in self._verdicts.items()
            if seat.contestant == contestant
        )
