"""A hard cap on what a run spends: every call sets its worst case aside before it is sent."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pytest_unbenchmaxxed._errors import Halt

_ROUNDING_USD = 1e-12
_CHECK_SECONDS = 0.2


@dataclass(eq=False)
class Reservation:
    worst_case: float | None
    cost: float | None = None

    def settle(self, cost: float | None) -> None:
        """Says what the call really cost. Unsettled, or settled with None, it costs its worst case."""
        self.cost = cost


class Budget:
    """Thread-safe. Calls are let in by order of arrival, so cheap ones cannot starve a dear one."""

    def __init__(self, limit_usd: float | None) -> None:
        self.limit_usd = limit_usd
        self.spent = 0.0
        """USD, including `assumed`."""
        self.assumed = 0.0
        """The part of `spent` that is the worst case of calls whose real cost never arrived."""
        self.unpriced_calls = 0
        """Calls with neither a cost nor a worst case, which `spent` leaves out."""
        self._changed = threading.Condition()
        self._waiting: deque[Reservation] = deque()
        self._running: set[Reservation] = set()

    @contextmanager
    def reserve(
        self, worst_case: float | None, check: Callable[[], None] = lambda: None
    ) -> Iterator[Reservation]:
        """Waits while running calls may leave enough; raises `Halt` if the call can never fit.

        `check` is called now and then during the wait, and may raise to give it up.
        """
        reservation = Reservation(worst_case)
        if self.limit_usd is not None:
            self._admit(reservation, self.limit_usd, check)
        try:
            yield reservation
        finally:
            self._charge(reservation)

    def _admit(self, reservation: Reservation, limit: float, check: Callable[[], None]) -> None:
        with self._changed:
            self._waiting.append(reservation)
            try:
                check()
                while not self._may_start(reservation, limit):
                    self._changed.wait(_CHECK_SECONDS)
                    check()
                self._running.add(reservation)
            finally:
                self._waiting.remove(reservation)
                self._changed.notify_all()

    def _may_start(self, reservation: Reservation, limit: float) -> bool:
        needed = reservation.worst_case
        if needed is None:
            raise Halt("--ubx-budget cannot cap a call with no known price; give prices in ubx_endpoints")
        left = limit - self.spent + _ROUNDING_USD
        if needed > left:
            raise Halt(
                f"the budget of ${limit:g} is used up: ${self.spent:.4f} is spent and the next call could "
                f"cost ${needed:.4f}; raise --ubx-budget (a lower --ubx-max-tokens needs less, "
                "but is another request, so saved answers would be bought anew)"
            )
        if self._waiting[0] is not reservation:
            return False
        return needed <= left - math.fsum(other.worst_case or 0.0 for other in self._running)

    def _charge(self, reservation: Reservation) -> None:
        with self._changed:
            self._running.discard(reservation)
            if reservation.cost is not None:
                self.spent += reservation.cost
            elif reservation.worst_case is not None:
                self.spent += reservation.worst_case
                self.assumed += reservation.worst_case
            else:
                self.unpriced_calls += 1
            self._changed.notify_all()
