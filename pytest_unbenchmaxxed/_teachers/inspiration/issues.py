"""Reads what `gh issue list --json` writes."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._teachers.inspiration.note import Note

MAX_BYTES = 50_000_000
_FIELDS = ("title", "body", "createdAt")
_EXPORT = f"export it with `gh issue list --json {','.join(_FIELDS)}`"


def read_issues(path: Path) -> list[Note]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UsageError(f"--ubx-inspire: {path} is over {MAX_BYTES:,} bytes; export fewer issues (--limit)")
    try:
        rows = json.loads(content)
    except (ValueError, RecursionError):
        raise UsageError(f"--ubx-inspire: {path} is not JSON; {_EXPORT}") from None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise UsageError(f"--ubx-inspire: {path} is not a list of issues; {_EXPORT}")
    return [_note(row, f"--ubx-inspire: {path}, entry {number}") for number, row in enumerate(rows, 1)]


def _note(row: dict[str, Any], where: str) -> Note:
    missing = [name for name in _FIELDS if name not in row or not isinstance(row[name], str | None)]
    if missing:
        raise UsageError(f"{where} has no {' or '.join(missing)}; {_EXPORT}")
    try:
        written = datetime.fromisoformat(row["createdAt"] or "")
        written = written.replace(tzinfo=written.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(f"{where}: createdAt is not a date; {_EXPORT}") from None
    return Note(written, row["title"] or "", row["body"] or "", _people(row))


def _people(row: dict[str, Any]) -> tuple[str, ...]:
    """Known only if the export has `author` or `assignees`."""
    assignees = row.get("assignees")
    accounts = [row.get("author"), *(assignees if isinstance(assignees, list) else ())]
    names = [each.get(key) for each in accounts if isinstance(each, dict) for key in ("name", "login")]
    return tuple(name for name in names if isinstance(name, str))
