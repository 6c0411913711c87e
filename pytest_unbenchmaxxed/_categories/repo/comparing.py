"""Judges what a check saw against what it saw of the reference. This happens outside the sandbox."""

import json
from typing import Any

from pytest_unbenchmaxxed._categories.repo.project import Seen
from pytest_unbenchmaxxed._records import Outcome
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._values import matches

_NOT_JSON = object()


def entry(content: str | None, key: str) -> str | None:
    """One entry of a JSON object, in a list so that it is always compared as JSON."""
    value = _json(content or "")
    return json.dumps([value[key]]) if isinstance(value, dict) and key in value else None


def is_same(expected: Seen, actual: Seen) -> bool:
    pairs = zip((expected.stdout, *expected.contents), (actual.stdout, *actual.contents), strict=True)
    return not actual.timed_out and actual.status == expected.status and all(_same(*pair) for pair in pairs)


def judge(expected: Seen, actual: Seen, seconds: float) -> Outcome:
    if is_same(expected, actual):
        return Outcome(verdict="pass", seconds=seconds)
    if actual.timed_out:
        return Outcome(verdict="timeout", seconds=seconds)
    if actual.status not in (0, expected.status):
        exhausted = actual.stderr.rstrip().endswith("MemoryError")
        return Outcome(verdict="memory" if exhausted else "crash", seconds=seconds)
    return Outcome(verdict="wrong", seconds=seconds, fingerprint="" if is_blank(actual) else digest(actual))


def is_blank(seen: Seen) -> bool:
    return not any(text and text.strip() for text in (seen.stdout, *seen.contents))


def digest(seen: Seen) -> str:
    return derive(seen.status, [_lines(text or "") for text in (seen.stdout, *seen.contents)])[:16]


def _same(expected: str | None, actual: str | None) -> bool:
    if expected is None or actual is None:
        return expected is actual
    wanted, given = _lines(expected), _lines(actual)
    if wanted == given or _same_json(expected, actual):
        return True
    return len(wanted) == len(given) and all(
        one == other or _same_json(one, other) for one, other in zip(wanted, given, strict=True)
    )


def _same_json(expected: str, actual: str) -> bool:
    """Only lists and objects: a line such as `1.50` is text."""
    wanted = _json(expected)
    if not isinstance(wanted, list | dict):
        return False
    given = _json(actual)
    return given is not _NOT_JSON and matches(wanted, given)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.removeprefix("\ufeff").rstrip().split("\n")]


def _json(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return _NOT_JSON
