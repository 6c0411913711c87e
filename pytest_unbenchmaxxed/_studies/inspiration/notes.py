"""Reads a repository's commits, or a file of issues, as notes."""

import json
import os
import re
import secrets
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._errors import UsageError


@dataclass(frozen=True, repr=False)
class Note:
    written: datetime
    """In UTC."""
    title: str
    body: str
    people: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    trivial: bool = False


MAX_COMMITS = 5000
_SECONDS = 120
_LAST_SECOND = 253_402_300_799

# A pager, file monitor, hook, signature checker or diff driver would be a program of the repository's choice.
_LOG = (
    "git", "--no-pager", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}",
    "-c", "log.follow=false", "-c", "log.showRoot=true",
    "log", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-notes", "--no-renames",
    "--no-color", "--no-merges", "--full-history", "--name-only", "-z", "--encoding=UTF-8",
    f"--max-count={MAX_COMMITS}",
)  # fmt: skip
# So would the transport through which a partial clone fetches what it lacks.
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_FAILURES = {
    "not a git repository": "is not a git repository; name one, or a file from `gh issue list --json`",
    "dubious ownership": "belongs to another user; clone it, or add it to git's safe.directory",
    "does not have any commits": "has no commits on its current branch; check out one that has",
}

_TRIVIAL = re.compile(
    r"""(?:fixup|squash|amend)! | (?:chore|style|ci|build|deps)(?:\(.*\))?!?: | wip\b | revert\ "
    | merge\ (?:branch|pull|remote|tag)\b | (?:initial|first)\ commit | .*\btypos?\b
    | (?:bump|upgrade|update|pin)\ (?:the\ )?(?:version|dep(?:s|endenc\w+)|readme|changelog|lock\ ?file)\b
    | bump\ .*\d | (?:release|version|prepare)?\ ?v?\d+\.\d+\S*$
    | (?:(?:fix|run|apply|minor|small|code)\ )*
      (?:lint\w*|(?:re)?format\w*|whitespace|clean\ ?up|fix(?:es)?|tests?|ci|black|prettier|ruff)\W*$""",
    re.I | re.X,
)
_HOUSEKEEPING = re.compile(
    r"(?:^|/)(?:\.|(?:licen[cs]e|changelog)(?:\.md|\.txt)?$|go\.sum$)|[-.]lock(?:\.\w+)?$", re.I
)
_SHORTEST_MESSAGE = 10


def read_commits(path: Path) -> list[Note]:
    """Of the current branch; for a folder inside a repository, only those that touch it."""
    # Random, so that no commit message can hold it.
    separator = secrets.token_hex(16)
    log = _git_log(path, f"--format={separator}%at%x00%an%x00%cn%x00%s%x00%b", "--", ".")
    return [_commit_note(*record.split("\0")) for record in log.split(separator)[1:]]


def _git_log(path: Path, *arguments: str) -> str:
    # Inside a git hook, GIT_DIR and its like would point at another repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            [_LOG[0], "-C", str(path), *_LOG[1:], *arguments],
            env=inherited | _ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except OSError:
        raise UsageError("--ubx-inspire: cannot run git; install it, or name a file of issues") from None
    except subprocess.TimeoutExpired:
        raise UsageError(
            f"--ubx-inspire: git took over {_SECONDS} s on {path}; use a shallow clone"
        ) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace")
        unknown = "cannot be read by git; see what `git log --name-only` says there, or use a full clone"
        cause = next((cause for sign, cause in _FAILURES.items() if sign in said), unknown)
        raise UsageError(f"--ubx-inspire: {path} {cause}")
    return done.stdout.decode(errors="replace")


def _commit_note(seconds: str, author: str, committer: str, subject: str, body: str, *touched: str) -> Note:
    paths = tuple(path for each in touched if (path := each.strip()) and not _HOUSEKEEPING.search(path))
    trivial = (
        not paths
        or author.endswith("[bot]")
        or len(subject + body.strip()) < _SHORTEST_MESSAGE
        or _TRIVIAL.match(subject) is not None
    )
    # The author's date, since a rebase does not make old work new.
    written = datetime.fromtimestamp(min(int(seconds or 0), _LAST_SECOND), UTC)
    return Note(written, subject, body, (author, committer), paths, trivial)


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
    return [_issue_note(row, f"--ubx-inspire: {path}, entry {number}") for number, row in enumerate(rows, 1)]


def _issue_note(row: dict[str, Any], where: str) -> Note:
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
