"""Numbers and user text as messages, scores and reports all write them."""

import math
from collections.abc import Sequence

from pytest_unbenchmaxxed._scorecard import Interval, Metric

UNKNOWN = "-"
MISSES = {
    "wrong": "the result is not the expected one",
    "suboptimal": "the solution costs more than this rung allows",
    "infeasible": "the solution breaks a rule of the problem",
    "crash": "the code raised an exception or exited",
    "timeout": "the code ran past its time limit",
    "memory": "the code ran past its memory limit",
    "no-code": "the reply holds no answer in the form asked for",
    "truncated": "the reply hit the output cap",
    "refused": "the model refused",
    "late": "the model was still writing at --ubx-timeout",
    "filtered": "the provider's content filter blocked the call twice",
    "overflow": "the conversation outgrew the model's context",
}


def plain(text: str, keep: str = "") -> str:
    """With no control, escape or direction character but those to `keep`: the others are spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int = 10, separator: str = ", ") -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(names[:most]) + rest


def not_listed(label: str, listed: Sequence[str]) -> str:
    return (
        f"the server of {label} lists only {some(listed)}, so another model may answer in its name: load it "
        "or name a listed one; if the server turns unknown names away, give it kind=openai in ubx_endpoints"
    )


def precise(value: float | None, *, signed: bool = False) -> str:
    """A gate's number, with a third decimal since it may lie close to its threshold."""
    return UNKNOWN if value is None else f"{value:{'+' if signed and value else ''}.3f}"


def precise_interval(bounds: Interval | None, *, signed: bool = False) -> str:
    return " to ".join(precise(bound, signed=signed) for bound in bounds) if bounds else UNKNOWN


def to_points(rate: float) -> float:
    """Out of 100 and never rounded up; the inner rounding only removes float dust."""
    return math.floor(round(rate * 10_000, 6)) / 100


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def task(number: int) -> str:
    return f"t{number:02}"


def metric(name: Metric | None) -> str:
    return "solved rate" if name == "solved-rate" else "score"
