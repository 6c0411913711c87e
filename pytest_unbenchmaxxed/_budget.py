"""A hard cap on what a run spends: every call sets its worst case aside before it is sent."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from pytest_unbenchmaxxed._errors import Halt
from pytest_unbenchmaxxed._records import Loss

_ROUNDING_USD = 1e-12
_CHECK_SECONDS = 0.2
# The next overrun may well be larger than the largest so far.
_OVERRUN_MARGIN = 2


@dataclass(eq=False)
class Reservation:
    worst_case: float | None
    model: str = ""
    doubt: float = 0.0
    """What the call could cost beyond its worst case, if the server's reasoning ignores the output cap."""
    cost: float | None = None
    at_most: float | None = None
    answered: bool = False

    def settle(self, cost: float | None, *, at_most: float | None = None, answered: bool = True) -> None:
        """Says what the call really cost. Unsettled, or settled with None, it costs its worst case.

        Where `cost` rests on a guessed discount, `at_most` is the cost without it, which the limit counts.
        """
        self.cost, self.at_most, self.answered = cost, at_most, answered


class Budget:
    """Thread-safe. Calls are let in by order of arrival, so cheap ones cannot starve a dear one.

    A bill above a call's worst case raises the worst case of later calls, and of those in flight.
    """

    def __init__(self, limit_usd: float | None) -> None:
        self.limit_usd = limit_usd
        self.spent = 0.0
        """USD, including `assumed`."""
        self.assumed = 0.0
        """The part of `spent` that is the worst case of calls whose real cost never arrived."""
        self.unpriced_calls = 0
        """Calls with neither a cost nor a worst case, which `spent` leaves out."""
        self.unbilled_replies = 0
        """Replies whose cost never arrived."""
        self.on_loss: Callable[[Loss], None] = lambda loss: None
        """Is told of every attempt that may have been paid for and is part of no reply's cost."""
        self._discounts = 0.0
        self._overruns: dict[str, float] = {}
        self._changed = threading.Condition()
        self._waiting: deque[Reservation] = deque()
        self._running: set[Reservation] = set()

    @contextmanager
    def reserve(
        self,
        worst_case: float | None,
        check: Callable[[], None] = lambda: None,
        *,
        model: str = "",
        doubt: float = 0.0,
    ) -> Iterator[Reservation]:
        """Waits while running calls may leave enough; raises `Halt` if the call can never fit.

        `check` is called now and then during the wait, and may raise to give it up.
        """
        reservation = Reservation(worst_case, model, doubt)
        if self.limit_usd is not None:
            self._admit(reservation, self.limit_usd, check)
        try:
            yield reservation
        finally:
            charged = self._charge(reservation)
            if reservation.cost is None and not reservation.answered:
                self.write_off(Loss(usd=charged, assumed=True))

    @property
    def overruns(self) -> dict[str, float]:
        """By model, the most that one call was billed above its worst case. An earlier run's can be set."""
        with self._changed:
            return {model: usd for model, usd in self._overruns.items() if usd}

    @overruns.setter
    def overruns(self, known: dict[str, float]) -> None:
        self._overruns = dict(known)

    def write_off(self, loss: Loss) -> None:
        """Passes on a charge that bought no reply."""
        if loss.usd != 0:
            with suppress(Halt):  # A full disk is reported by the next answer that is saved.
                self.on_loss(loss)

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
        if reservation.worst_case is None:
            raise Halt("--ubx-budget cannot cap a call with no known price; give its prices in ubx.toml")
        left = limit - self.spent - self._discounts + _ROUNDING_USD
        if self._needed(reservation) > left:
            raise Halt(self._used_up(reservation, limit))
        if self._waiting[0] is not reservation:
            return False
        return not self._running or math.fsum(map(self._held, (reservation, *self._running))) <= left

    def _needed(self, reservation: Reservation) -> float:
        if not reservation.worst_case:
            return 0.0
        # A model that has sent no bill yet is taken to be as bad as the worst one.
        overrun = self._overruns.get(reservation.model, max(self._overruns.values(), default=0.0))
        return reservation.worst_case + _OVERRUN_MARGIN * overrun

    def _held(self, reservation: Reservation) -> float:
        """Doubt only keeps calls from running side by side, and ends with a bill that keeps to the cap."""
        trusted = self._overruns.get(reservation.model) == 0
        return self._needed(reservation) + (0.0 if trusted else reservation.doubt)

    def _used_up(self, reservation: Reservation, limit: float) -> str:
        spent = f"${self.spent:.4f} is spent"
        fix = (
            "raise --ubx-budget (a lower --ubx-max-tokens needs less, "
            "but is another request, so saved answers would be bought anew)"
        )
        if self._overruns.get(reservation.model):
            fix = f"{reservation.model} bills beyond its output cap: raise --ubx-budget"
        if self._discounts:
            spent += f" (${self.spent + self._discounts:.4f} with cached input at the full price)"
            fix += ", or give the endpoint's `cached` price in ubx.toml"
        return (
            f"the budget of ${limit:g} is used up: {spent} and the next call could "
            f"cost ${self._needed(reservation):.4f}; {fix}"
        )

    def _charge(self, reservation: Reservation) -> float | None:
        cost, worst_case, model = reservation.cost, reservation.worst_case, reservation.model
        with self._changed:
            self._running.discard(reservation)
            overrun = self._overruns.get(model, 0.0)
            if cost is not None:
                at_most = reservation.at_most or cost
                self._discounts += at_most - cost
                if worst_case is not None and at_most > worst_case + _ROUNDING_USD:
                    overrun = max(overrun, at_most - worst_case)
            elif worst_case is not None:
                cost = worst_case + overrun
                self.assumed += cost
                self.unbilled_replies += reservation.answered
            else:
                self.unpriced_calls += 1
            if overrun or (reservation.answered and cost):
                self._overruns[model] = overrun
            self.spent += cost or 0.0
            self._changed.notify_all()
        return cost
