"""Chooses the commits or issues that a teacher will see, and caps them."""

from datetime import date
from pathlib import Path

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._teachers.inspiration.commits import read_commits
from pytest_unbenchmaxxed._teachers.inspiration.issues import read_issues
from pytest_unbenchmaxxed._teachers.inspiration.note import Note
from pytest_unbenchmaxxed._teachers.inspiration.redaction import REMOVED, Redactor, credited

MAX_ITEM = 1000
MAX_TOTAL = 100_000
_MAX_TITLE = 200
_MAX_PATHS = 8
_MAX_PATH_TEXT = 250
_READ = 10_000


def read_inspiration(path: Path, since: date | None, limit: int) -> tuple[str, ...]:
    """At most `limit` one-line items from days after `since` (UTC), newest first. Never empty."""
    kind, notes = _read(path)
    people = {name for note in notes for name in (*note.people, *credited(note.body))}
    redact = Redactor(people)
    usable = sorted((note for note in notes if not note.trivial), key=lambda note: note.written, reverse=True)
    recent = [note for note in usable if since is None or note.written.date() > since]
    if usable and not recent:
        raise UsageError(
            f"--ubx-inspire: {path} has no {kind} after {since}; the newest usable one is from "
            f"{usable[0].written.date()}, so give an earlier --ubx-since"
        )
    items: dict[str, None] = {}
    for note in recent:
        item = _item(note, redact)
        if len(items) == limit or sum(map(len, items)) + len(item) > MAX_TOTAL:
            break
        if item:
            items[item] = None
    if not items:
        raise UsageError(f"--ubx-inspire: {path} has no {kind} that describes any work; name another source")
    return tuple(items)


def _read(path: Path) -> tuple[str, list[Note]]:
    try:
        return ("commit", read_commits(path)) if path.is_dir() else ("issue", read_issues(path))
    except FileNotFoundError:
        raise UsageError(
            f"--ubx-inspire: {path} does not exist; name a local git repository, "
            "or a file from `gh issue list --json title,body,createdAt`"
        ) from None
    except OSError as error:
        raise UsageError(f"--ubx-inspire: cannot read {path}: {error.strerror}") from None


def _item(note: Note, redact: Redactor) -> str:
    """Cut after redaction, since half a secret is no longer recognised."""
    title, body, paths = (
        redact(_cut(text, _READ)) for text in (note.title, note.body, ", ".join(note.paths[:_MAX_PATHS]))
    )
    if not any(map(str.isalpha, (title + body).replace(REMOVED, ""))):
        return ""
    files = f" | Files: {_cut(paths, _MAX_PATH_TEXT)}" if paths else ""
    return _cut(" | ".join(filter(None, [_cut(title, _MAX_TITLE), body])), MAX_ITEM - len(files)) + files


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    kept = text[: limit - 1]
    # Between words, unless the language has no spaces.
    last_space = max(kept.rfind(" "), kept.rfind("\n"))
    return f"{kept[:last_space] if last_space > limit // 2 else kept}…"
