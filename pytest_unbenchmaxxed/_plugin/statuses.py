"""The exit statuses."""

from collections.abc import Iterable

from pytest_unbenchmaxxed._errors import BUG

DONE = 0
GATE_FAILED = 1
INTERRUPTED = 2
INTERNAL_ERROR = 3
BAD_USAGE = 4
NOTHING_SELECTED = 5
INCONCLUSIVE = 10
INCOMPLETE = 11
BLOCKED = {"fail": GATE_FAILED, "inconclusive": INCONCLUSIVE, "invalid": INCOMPLETE}
MEANINGS = {
    INTERRUPTED: "it was interrupted",
    INTERNAL_ERROR: "it met an internal error",
    BAD_USAGE: "a setting or a key is wrong",
    NOTHING_SELECTED: "no test was selected",
    INCOMPLETE: "it is incomplete, or its gate is invalid",
}
"""Of those that are no verdict."""


def unfinished_status(reasons: Iterable[str]) -> int:
    return INTERNAL_ERROR if any(BUG in reason for reason in reasons) else INCOMPLETE
