"""Exit statuses."""

from collections.abc import Iterable

from pytest_unbenchmaxxed._errors import BUG

DONE = 0
GATE_FAILED = 1
INTERRUPTED = 2
INTERNAL_ERROR = 3
NOTHING_SELECTED = 5
INCONCLUSIVE = 10
INCOMPLETE = 11
BLOCKED = {"fail": GATE_FAILED, "inconclusive": INCONCLUSIVE, "invalid": INCOMPLETE}


def unfinished(reasons: Iterable[str]) -> int:
    return INTERNAL_ERROR if any(BUG in reason for reason in reasons) else INCOMPLETE
