"""Numbers and user text as messages, scores and reports all write them."""

import math
from collections.abc import Sequence

from pytest_unbenchmaxxed._records import SAMPLES
from pytest_unbenchmaxxed._scorecard import GateVerdict, Interval

UNKNOWN = "-"
MISSES = {
    "wrong": "the result is not the expected one",
    "suboptimal": "the solution is valid, but not good enough for this test",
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
    "out-of-requests": "the agent used up its model calls (--ubx-agent-requests)",
}
CAUSES = {
    "wrong": "wrong result",
    "suboptimal": "solution not good enough",
    "infeasible": "solution breaks a rule",
    "crash": "crash",
    "timeout": "code too slow",
    "memory": "out of memory",
    "no-code": "no answer in the reply",
    "truncated": "reply cut at the output cap",
    "refused": "refused",
    "late": "reply too late",
    "filtered": "blocked by a content filter",
    "overflow": "context overflowed",
    "out-of-requests": "agent ran out of requests",
    "fault": "not judged, so not a miss",
}
"""The same in a few words."""
VERDICTS: dict[GateVerdict, str] = {
    "pass": "pass",
    "inconclusive": "undecided",
    "fail": "fail",
    "invalid": "invalid",
}
BOUND, HANDED = "a bound, not a solver", "handed most of the best solutions"
"""The marks of the reference and the mutant on `search` tasks."""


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
        "or name a listed one; if the server turns unknown names away, "
        'give its endpoint kind = "openai" in ubx.toml'
    )


def points(score: float | None, decimals: int = 0) -> str:
    """A score as people read it. Only a perfect one shows as 100, and only nothing as 0."""
    if score is None:
        return UNKNOWN
    if score == 1:
        return "100"
    step = 10.0**-decimals
    return f"{min(max(_rounded(score, decimals), step * (score > 0)), 100 - step):.{decimals}f}"


def interval(bounds: Interval | None, between: str = " to ", decimals: int = 0) -> str:
    if not bounds:
        return UNKNOWN
    # A bound that is next to nothing must not read as a point that is assured.
    low = bounds[0] if _rounded(bounds[0], decimals) else 0
    return f"{points(low, decimals)}{between}{points(bounds[1], decimals)}"


def short_id(contestant_id: str) -> str:
    """Tells namesakes apart. The ids of all files of samples start alike."""
    return contestant_id.removeprefix(f"{SAMPLES}-")[:6]


def change(difference: float | None, decimals: int = 0) -> str:
    """A difference of scores, in points."""
    if difference is None:
        return UNKNOWN
    size = _rounded(abs(difference), decimals)
    return f"{math.copysign(size, difference):+.{decimals}f}" if size else f"{0:.{decimals}f}"


def change_interval(bounds: Interval | None, decimals: int = 0) -> str:
    return " to ".join(change(bound, decimals) for bound in bounds) if bounds else UNKNOWN


def threshold(share: float | None) -> str:
    """A margin or a minimum in points, exactly as it was set."""
    return UNKNOWN if share is None else f"{round(100 * share, 9) + 0.0:g}"


def _rounded(share: float, decimals: int) -> float:
    """In hundredths. A half goes up, as in the viewer."""
    scale = 10.0**decimals
    return math.floor(round(100 * share * scale, 6) + 0.5) / scale


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def task(number: int) -> str:
    return f"t{number:02}"
