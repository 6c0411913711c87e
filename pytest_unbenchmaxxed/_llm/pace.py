"""How many calls one endpoint takes at once, learnt from how its attempts end. It has no clock of its own.

The limit starts at `STEADY` and doubles with each round of replies. After a setback it is probed gently, and
then ever faster. Only clear evidence takes it below `STEADY`.
"""

import math
import threading
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal

from pytest_unbenchmaxxed._config.values import STEADY

MOST = 64
MOST_TURNS, MOST_PAID_TURNS = 10, 2
# A refusal comes at once, so a call that has lasted this long was taken on.
_ACCEPTED_SECONDS = 1.0
_SLOWER = math.log(1.25)
_RESERVE = 0.1
"""The share of a rate limit that is left to the key's other users."""
_MEMORY, _FEWEST_SAMPLES = 24, 8

Ending = Literal["answered", "late", "refused", "silent", "failed", "other"]
"""`refused` is a rate limit, `silent` a time-out with no token, and `failed` any other passing failure."""


@dataclass(frozen=True)
class Report:
    """How an attempt ended."""

    ending: Ending
    seconds: float = 0.0
    waited: float = 0.0
    """The part of `seconds` before the first token."""
    size: int = 1
    """Bytes received, which stand for the work done."""
    requests_left: float = math.inf
    share_left: float = 1.0
    """Of the rate limit that is nearest to being used up."""


@dataclass(eq=False)
class Flight:
    model: str
    timeout: float
    began: float
    limit: int
    load: int
    """Calls in flight when it began, itself included."""
    peak: int
    number: int


@dataclass
class Turns:
    """How often one call has been sent back to the queue. After its last turn, only its retries are left."""

    taken: int = 0
    paid: int = 0

    def take(self, ending: Ending, *, free: bool) -> bool:
        """Whether it gets another, after an attempt for which our own crowding is to blame."""
        # A late reply would stand as a miss. Each one halves the pace's ceiling, so there can be only a few.
        if ending != "late" and (self.taken >= MOST_TURNS or (not free and self.paid >= MOST_PAID_TURNS)):
            return False
        self.taken += 1
        self.paid += not free
        return True


class Pace:
    """Thread-safe. A `hosted` service refuses what it cannot take, and its latency is not our doing."""

    def __init__(self, *, hosted: bool, most: int = MOST) -> None:
        self._hosted, self._most = hosted, most
        self.answers = Counter[str]()
        """By model."""
        self._limit = float(STEADY)
        self._flying: set[Flight] = set()
        self._started = 0
        self._since_setback = math.inf
        """In rounds of replies."""
        self._not_before = 0.0
        self._loads: deque[int] = deque(maxlen=_MEMORY)
        self._safe_loads: deque[float] = deque(maxlen=_MEMORY)
        self._calm: dict[str, deque[Report]] = defaultdict(lambda: deque(maxlen=_MEMORY))
        self._crowded: deque[tuple[int, float]] = deque(maxlen=_MEMORY)
        self._lock = threading.Lock()

    @property
    def limit(self) -> int:
        return int(self._limit)

    def start(self, model: str, timeout: float, now: float) -> Flight:
        with self._lock:
            load = len(self._flying) + 1
            self._started += 1
            self._flying.add(flight := Flight(model, timeout, now, self.limit, load, load, self._started))
            for each in self._flying:
                each.peak = max(each.peak, load)
            return flight

    def finish(self, flight: Flight, report: Report, now: float, retry_after: float | None = None) -> bool:
        """Whether our own crowding is to blame. Then the call should wait its turn again, at no retry."""
        with self._lock:
            self._flying.discard(flight)
            if report.ending == "answered":
                self._learn(flight, report, now)
                return False
            if (lower := self._fitting(flight, report, now)) is None:
                return False
            self._back_off(lower)
            self._not_before = max(self._not_before, now + (retry_after or 0))
            # A hosted model that is silent may be reasoning at our cost, and would do so again.
            return not (self._hosted and report.ending == "silent")

    def _fitting(self, flight: Flight, report: Report, now: float) -> float | None:
        """The limit under which this might not have happened."""
        others, raised = len(self._flying), flight.limit > STEADY
        if report.ending == "refused":
            busy = self._loads or any(now - each.began >= _ACCEPTED_SECONDS for each in self._flying)
            if others and busy and max(self._loads, default=0) <= others:
                return others
            if not others:
                # It is not about how many are in flight.
                self._limit = STEADY
            return max(STEADY, others) if raised else None
        if report.ending == "failed" and raised:
            return max(STEADY, flight.limit * (0.75 if self._since_setback else 0.5))
        if report.ending == "silent" and not self._hosted and 0 < max(self._loads, default=0) < flight.load:
            return flight.load // 2
        slowed = report.ending == "late" and not self._hosted and self._wrote_slowly(flight, report)
        if flight.peak > STEADY and (slowed or report.ending == "silent"):
            if slowed:
                self._most = min(self._most, max(STEADY, flight.peak // 2))
            return max(STEADY, flight.peak // 2)
        return None

    def _back_off(self, limit: float) -> None:
        self._limit, self._since_setback = min(self._limit, limit), 0

    def _learn(self, flight: Flight, report: Report, now: float) -> None:
        self.answers[flight.model] += 1
        self._loads.append(flight.load)
        # Were the server a mere queue, this load would still have left half of the time to spare.
        longest = max(report.waited, report.seconds - report.waited, 1e-6)
        self._safe_loads.append(max(flight.load, min(flight.peak, STEADY)) * flight.timeout / 2 / longest)
        safe = median(self._safe_loads) if self._hosted else min(self._safe_loads)
        if report.share_left < _RESERVE:
            self._back_off(max(STEADY, flight.limit / 2))
        elif not self._hosted and (capacity := self._capacity(flight, report)):
            self._back_off(max(STEADY, capacity))
        elif now >= self._not_before:
            self._since_setback += 1 / max(self._limit, 2 * STEADY)
            grown = self._limit + min(1, self._since_setback**2 / self._limit)
            # A limit that is not in use is not proven.
            grown = min(grown, max(self._limit, 2 * flight.peak), self._most)
            # The headers do not know of the calls that began after this one.
            room = min(safe, len(self._flying) + report.requests_left - (self._started - flight.number))
            self._limit = min(grown, max(room, min(self._limit, STEADY)))

    def _capacity(self, flight: Flight, report: Report) -> float | None:
        """If replies have become surely slower under load: a little more than the server works on at once."""
        calm = self._calm[flight.model]
        if flight.load <= STEADY:
            # The first calls of a wave start alone, and are crowded a moment later.
            if min(flight.limit, flight.peak) <= STEADY:
                calm.append(report)
        elif calm:
            self._crowded.append((flight.load, _effort(report) - fmean(map(_effort, calm))))
        if len(self._crowded) < _FEWEST_SAMPLES:
            return None
        loads, excesses = zip(*self._crowded, strict=True)
        excess = fmean(excesses)
        spread = math.sqrt(fmean((each - excess) ** 2 for each in excesses))
        error = spread * math.sqrt(1 / len(excesses) + 1 / sum(map(len, self._calm.values())))
        if excess - 2 * error < _SLOWER:
            return None
        self._crowded.clear()
        return float(median(loads)) * math.exp(_SLOWER + error - excess)

    def _wrote_slowly(self, flight: Flight, report: Report) -> bool:
        calm = [_writing(each) for each in self._calm[flight.model] if each.seconds > each.waited]
        return not calm or _writing(report) - median(calm) > _SLOWER / 2


def _effort(report: Report) -> float:
    return math.log(max(report.seconds, 1e-6) / max(report.size, 1))


def _writing(report: Report) -> float:
    return math.log(max(report.seconds - report.waited, 1e-6) / max(report.size, 1))
