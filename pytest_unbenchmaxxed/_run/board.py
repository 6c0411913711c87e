"""Shows the work as it goes: a live board on a terminal, plain lines elsewhere. Never task content."""

import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._records import Slot
from pytest_unbenchmaxxed._wording import count, plain

ROWS = 14
PLAIN_SECONDS = 10
"""Without a terminal, progress is printed at most this often."""
STYLES = {"waiting": "dim", "ready": "green", "failed": "red", "answering": "cyan"}


class Nearness(NamedTuple):
    """How near one check of the gate is to its verdict."""

    name: str
    tasks: int
    verdict: str | None
    to_pass: float
    to_fail: float
    """The shares of the evidence that they take."""

    def __str__(self) -> str:
        if self.verdict:
            return f"{self.name}: {self.verdict} after {count(self.tasks, 'task')}"
        way = f"{math.floor(100 * max(self.to_pass, self.to_fail))}% of the way"
        goal = "a fail" if self.to_fail > self.to_pass else "a pass"
        return f"{self.name}: {way} to {goal} after {count(self.tasks, 'task')}"


class Board:
    def __init__(self, write_line: Callable[[str], None], budget: Budget) -> None:
        self._write_line = write_line
        self._budget = budget
        self._lock = threading.RLock()
        self._live = False
        self._slots: Mapping[int, Slot] = {}
        self._stages: dict[int, str] = {}
        self._rejections: dict[int, list[str]] = {}
        self._expected = Counter[int]()
        self._answered = Counter[int]()
        self._faults = 0
        self._last_line = 0.0
        self._open = False
        self._waves = 0
        """Those that have shared the board; none in a run that does all at once."""
        self._nearness: Sequence[Nearness] = ()

    def say(self, line: str) -> None:
        with self._lock:
            self._write_line(f"ubx: {plain(line)}")

    def warn(self, line: str) -> None:
        self.say(f"warning: {line}")

    @contextmanager
    def showing(
        self, slots: Mapping[int, Slot], unwritten: set[int], answers: Counter[int]
    ) -> Iterator[None]:
        """Adds a wave's work to that of the earlier ones."""
        with self._lock:
            self._slots = slots
            self._waves += self._open
            self._expected.update(answers)
            self._stages |= {
                number: "waiting" if number in unwritten else "answering" for number in {*unwritten, *answers}
            }
        with self.kept_open():
            yield

    def near(self, nearness: Sequence[Nearness]) -> None:
        """Without a terminal, a line says when a check has got a fifth of the way further, or is decided."""

        def step(each: Nearness) -> object:
            return each.name, each.verdict or math.floor(5 * max(each.to_pass, each.to_fail))

        with self._lock:
            told, self._nearness = set(map(step, self._nearness)), nearness
            for each in nearness:
                if step(each) not in told and not self._live:
                    self.say(f"gate: {each}")

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """One board, and one closing line, for all the waves that are shown meanwhile."""
        if self._open:
            yield
            return
        self._open, self._last_line = True, time.monotonic()
        self._live = sys.stdout.isatty()
        try:
            if self._live:
                with Live(console=Console(), get_renderable=self._draw, transient=True):
                    yield
            else:
                yield
        finally:
            self._live = self._open = False
            if self._stages:
                self.say(self._totals())

    def stage(self, slot: int, stage: str) -> None:
        with self._lock:
            self._stages[slot] = stage

    def accepted(self, slot: int) -> None:
        self.stage(slot, "answering" if self._expected[slot] else "ready")
        self._event(slot, "accepted", always=len(self._slots) <= 50)

    def rejected(self, slot: int, reason: str) -> None:
        with self._lock:
            self._rejections.setdefault(slot, []).append(reason)
        self._event(slot, f"rejected: {reason}", always=True)

    def answered(self, slot: int, *, fault: bool) -> None:
        with self._lock:
            self._answered[slot] += 1
            self._faults += fault
            if self._answered[slot] == self._expected[slot]:
                self._stages[slot] = "ready"
        self._event(slot, "", always=False)

    def _event(self, number: int, what: str, *, always: bool) -> None:
        with self._lock:
            if self._live:
                return
            if always:
                slot = self._slots[number]
                self.say(f"t{number:02} {slot.category} {slot.difficulty}: {what}")
            if time.monotonic() - self._last_line > PLAIN_SECONDS:
                self._last_line = time.monotonic()
                self.say(self._totals())

    def _totals(self) -> str:
        with self._lock:
            unwritten = sum(stage not in ("answering", "ready") for stage in self._stages.values())
            parts = [f"tasks {len(self._stages) - unwritten}/{len(self._stages)}"]
            parts.append(f"rejected {sum(map(len, self._rejections.values()))}")
            if self._expected:
                parts.append(f"answers {self._answered.total() - self._faults}/{self._expected.total()}")
            if self._faults:
                parts.append(f"faults {self._faults}")
        budget = self._budget
        spend = f"spent ${budget.spent:.4f}"
        if budget.assumed:
            spend = f"spent up to ${budget.spent:.4f} (calls with no bill count at their worst case)"
        if budget.unpriced_calls:
            unpriced = f"{count(budget.unpriced_calls, 'call')} of unknown price"
            spend = f"{spend} and {unpriced}" if budget.spent else unpriced
        so_far = f"up to wave {self._waves}: " if self._waves else ""
        return so_far + ", ".join([*parts, spend])

    def _draw(self) -> Group:
        table = Table(box=None, header_style="bold", pad_edge=False)
        for heading in ("task", "category", "level", "stage", "answers", "rejections"):
            table.add_column(heading, no_wrap=heading != "rejections", min_width=len(heading))
        with self._lock:
            ready = [number for number, stage in self._stages.items() if stage == "ready"]
            others = sorted(self._stages.keys() - ready, key=lambda n: (self._stages[n] == "waiting", n))
            busiest = [*others, *reversed(ready)][:ROWS]
            for number in sorted(busiest):
                slot, stage, reasons = self._slots[number], self._stages[number], self._rejections.get(number)
                table.add_row(
                    f"t{number:02}",
                    Text(slot.category),
                    slot.difficulty,
                    Text(stage.ljust(9), STYLES.get(stage, "yellow")),
                    f"{self._answered[number]}/{self._expected[number]}" if self._expected[number] else "",
                    Text(f"{len(reasons)}: {plain(reasons[-1])}" if reasons else "", no_wrap=True),
                )
        spinner = Spinner("dots", Text(self._totals(), "bold"))
        spinner.start_time = 0.0
        gate = Table.grid(padding=(0, 1))
        for each in self._nearness:
            way, colour = max((each.to_pass, "green"), (each.to_fail, "red"))
            bar = ProgressBar(1, 1 if each.verdict else way, 20, complete_style=colour, finished_style=colour)
            gate.add_row(bar, Text(plain(str(each))))
        return Group(table, gate, spinner)
