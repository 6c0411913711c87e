"""Suites that are too easy or too hard to rank their contestants."""

import shlex
from collections.abc import Iterator, Sequence
from statistics import fmean

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._records import SAMPLES, SEARCH
from pytest_unbenchmaxxed._scorecard import Row, Scorecard, TooEasy
from pytest_unbenchmaxxed._scoring.checks import FLOOR_SOLVED, floor_of

CEILING = 0.9


def range_notes(card: Scorecard) -> Iterator[str]:
    fresh, models = card.origin == "fresh", _models(card)
    if top := _at_the_top(models):
        note = f"This suite is too easy to rank {_names(top)}: each scores {wording.points(CEILING)} or more."
        if fresh and any(slot.difficulty != "hard" for slot in card.slots):
            note += " Try --ubx-difficulty auto, or hard."
        command = _on_search_tasks(card, top)
        yield f"{note} For tasks with no ceiling in reach: {command}" if command else note
    floor = fmean(floor_of(slot.category) for slot in card.slots) if card.slots else 0
    low = [row for row in models if (row.score or 0) <= floor and (row.solved_rate or 0) <= FLOOR_SOLVED]
    if bottom := _not_told_apart(low):
        advice = " Try --ubx-difficulty auto, or easy." * fresh
        yield f"This suite is too hard to rank {_names(bottom)}: each scores next to nothing.{advice}"


def too_easy_for(card: Scorecard, baseline: str | None) -> TooEasy | None:
    """For the gate against the baseline of this id, which any candidate near the ceiling would pass."""
    top = _at_the_top([row for row in _models(card) if row.this_run])
    base = next((row for row in top if row.id == baseline), None)
    if base and (command := _on_search_tasks(card, top, "--ubx-baseline", base.label)):
        return TooEasy(labels=tuple(row.label for row in top), command=command)
    return None


def _models(card: Scorecard) -> list[Row]:
    return [row for row in card.contestants if row.rank and row.harness != "control"]


def _names(rows: Sequence[Row]) -> str:
    return wording.some([row.label for row in rows])


def _at_the_top(rows: Sequence[Row]) -> list[Row]:
    return _not_told_apart([row for row in rows if (row.score or 0) >= CEILING])


def _not_told_apart(rows: Sequence[Row]) -> list[Row]:
    def level(one: Row, other: Row) -> bool:
        return one is not other and one.id not in other.clearly_above and other.id not in one.clearly_above

    return [row for row in rows if any(level(row, other) for other in rows)]


def _on_search_tasks(card: Scorecard, rows: Sequence[Row], *flags: str) -> str | None:
    if all(slot.category == SEARCH for slot in card.slots):
        return None
    # An earlier row's label may have its differences added, and a file of samples cannot be asked.
    labels = dict.fromkeys(row.label.partition(" (")[0] for row in rows)
    if any(row.harness == SAMPLES for row in rows):
        labels, flags = dict.fromkeys(("MODEL_A", "MODEL_B")), ()
    # Without it the tasks would go to OpenRouter. The address itself is not for publishing.
    server = ("--ubx-base-url", "URL") * any(row.endpoint == "base-url" for row in rows)
    return shlex.join(["pytest", "--ubx-models", ",".join(labels), *flags, *server, "--ubx-category", SEARCH])
