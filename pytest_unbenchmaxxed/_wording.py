"""Numbers and user text as every report writes them."""

import math
from collections.abc import Sequence

from pytest_unbenchmaxxed._scorecard import Interval, Metric, Row

UNKNOWN = "-"


def plain(text: str, keep: str = "") -> str:
    """With no control, escape or direction character but those to `keep`: the others are spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int = 10) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def not_listed(label: str, listed: Sequence[str]) -> str:
    return (
        f"the server of {label} lists only {some(listed)}, so another model may answer in its name: load it "
        "or name a listed one; if the server turns unknown names away, give it kind=openai in ubx_endpoints"
    )


def score(value: float | None) -> str:
    """1.00 is kept for a perfect score."""
    if value is None:
        return UNKNOWN
    return f"{value if value == 1 else min(value, 0.99):.2f}"


def interval(bounds: Interval | None, between: str = " to ") -> str:
    return f"{score(bounds[0])}{between}{bounds[1]:.2f}" if bounds else UNKNOWN


def precise(value: float | None, *, signed: bool = False) -> str:
    """A gate's number, with a third decimal since it may lie close to its threshold."""
    return UNKNOWN if value is None else f"{value:{'+' if signed and value else ''}.3f}"


def precise_interval(bounds: Interval | None, *, signed: bool = False) -> str:
    return " to ".join(precise(bound, signed=signed) for bound in bounds) if bounds else UNKNOWN


def change(value: float) -> str:
    """A difference of scores."""
    return f"{value:+.2f}" if round(value, 2) else "0.00"


def change_interval(bounds: Interval | None) -> str:
    return " to ".join(f"{bound:+.2f}" for bound in bounds) if bounds else UNKNOWN


def to_points(rate: float) -> float:
    """Out of 100 and never rounded up; the inner rounding only removes float dust."""
    return math.floor(round(rate * 10_000, 6)) / 100


def points(rate: float | None) -> str:
    return UNKNOWN if rate is None else f"{to_points(rate):.2f}"


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def seconds(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.1f} s"


def whole(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def task(number: int) -> str:
    return f"t{number:02}"


def metric(name: Metric | None) -> str:
    return "solved rate" if name == "solved-rate" else "score"


def setup(row: Row) -> dict[str, str]:
    """What a score must never be quoted without."""
    return {
        "model": row.model,
        "effort": f"{row.effort_in_force} (asked: {row.effort})"
        if row.effort_in_force
        else row.effort or "default",
        "harness": row.harness,
        "version": row.harness_version,
        "tools": row.tool_access,
    }


def marks(row: Row) -> list[str]:
    """The caveats that stand next to a row's score."""
    is_author = row.authored_tasks or row.reviewed_tasks
    applies = {
        "incomplete": not row.complete,
        "partial": row.partial,
        "earlier run": not row.this_run,
        "also the teacher": row.authored_tasks,
        "also the reviewer": row.reviewed_tasks,
        "same family as a teacher or reviewer": row.shares_author_family and not is_author,
        "answered by several models": len(row.served_models) > 1,
        "not listed by its server": bool(row.listed_instead),
        "no sandbox": row.sandbox == "none",
    }
    return [mark for mark, holds in applies.items() if holds] + list(row.notes)
