"""A project with its hidden checks, and how what a check observes is compared and shown."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import Any

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._records import Outcome, Record, Task
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox.workspace import EXECUTABLES, is_inside
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._values import matches

Files = dict[str, str]

_TEST_RUNNER = re.compile(r"\b(?:pytest|py\.test|unittest|doctest)\b")
_ASSERTION = re.compile(r"(?:^|[;:\"'])[ \t]*(?:assert[ (]|self\.assert[A-Z])", re.M)
_COMPARISON = re.compile(r"(?:^|[|;&(])[ \t]*(?:diff|cmp)[ \t]", re.M)
_LONGEST_PATH = 200
_NOT_JSON = object()
_SHOWN = 1500


class Check(Record):
    """Starts from its own copy of the workspace, and should hold nothing of what is expected."""

    run: str = ""
    stdin: str = ""
    files: Files = {}
    """Put in place before `run`."""
    read: tuple[str, ...] = ()
    """Files to compare afterwards; `path#key` takes one entry of a JSON object."""

    def judges_inside(self) -> bool:
        """Whether it tests or compares in the sandbox, where an answer's code can read what it expects."""
        scripts = [self.run, *(text for name, text in self.files.items() if name.endswith((".py", ".sh")))]
        if re.search(r"\bpython3?(?: -)? *$", self.run):
            scripts.append(self.stdin)
        return bool(
            _TEST_RUNNER.search(self.run)
            or any(map(_ASSERTION.search, scripts))
            or (self.files and _COMPARISON.search(self.run))
        )


class Observation(Record):
    """What a check observed."""

    status: int = 0
    stdout: str = ""
    contents: tuple[str | None, ...] = ()
    """One for each of `Check.read`; None where it is missing."""
    stderr: str = ""
    timed_out: bool = False


class Change(Record):
    """The reference: files to put in place, then a shell script to run."""

    files: Files = {}
    script: str = ""


class Project(Record):
    """What is stored of a generated task. `expected` is what each check observed of the reference."""

    files: Files
    change: Change
    checks: tuple[Check, ...]
    expected: tuple[Observation, ...]

    @staticmethod
    def of(task: Task) -> "Project":
        return Project.model_validate(task.data["project"])


def checked_path(path: str) -> str:
    """The path as a workspace reports it. Raises `Rejected` if a task may not name it."""
    if not is_inside(path) or path.startswith("~") or "\\" in path:
        raise Rejected(
            "a file's path leaves the workspace", f"Use a relative path with `/` and no `..`, not {path!r}."
        )
    plain = str(PurePosixPath(path))
    if plain == EXECUTABLES or not plain.isprintable() or len(plain.encode()) > _LONGEST_PATH:
        raise Rejected("a file's name cannot be used", f"Give {path[:_LONGEST_PATH]!r} a short, plain name.")
    return plain


def refuse_clashes(paths: Collection[str]) -> None:
    """Raises `Rejected` if one path is a folder of another."""
    for path in paths:
        if any(str(folder) in paths for folder in PurePosixPath(path).parents):
            raise Rejected("a path is both a file and a folder", f"A folder of {path!r} is also a file.")


def json_entry(content: str | None, key: str) -> str | None:
    """One entry of a JSON object, in a list so that it is always compared as JSON."""
    value = _json(content or "")
    return json.dumps([value[key]]) if isinstance(value, dict) and key in value else None


def is_same(expected: Observation, actual: Observation) -> bool:
    """JSON is compared by value; other text exactly, apart from white space at the ends of lines."""
    pairs = zip((expected.stdout, *expected.contents), (actual.stdout, *actual.contents), strict=True)
    return not actual.timed_out and actual.status == expected.status and all(_same(*pair) for pair in pairs)


def judge(expected: Observation, actual: Observation, seconds: float) -> Outcome:
    """Runs outside the sandbox, which never learns what is expected."""
    if is_same(expected, actual):
        return Outcome(verdict="pass", seconds=seconds)
    if actual.timed_out:
        return Outcome(verdict="timeout", seconds=seconds)
    if actual.status not in (0, expected.status):
        exhausted = actual.stderr.rstrip().endswith("MemoryError")
        return Outcome(verdict="memory" if exhausted else "crash", seconds=seconds)
    return Outcome(verdict="wrong", seconds=seconds, fingerprint="" if is_blank(actual) else digest(actual))


def is_blank(seen: Observation) -> bool:
    return not any(text and text.strip() for text in (seen.stdout, *seen.contents))


def digest(seen: Observation) -> str:
    """Short, and equal for the same status and output."""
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


def shortened(text: str, limit: int = _SHOWN) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[{len(text) - limit:,} more characters]"


def show_files(files: Mapping[str, str], limit: int) -> str:
    return "\n\n".join(f"### {path}\n\n{fenced(shortened(text, limit))}" for path, text in files.items())


def show_check(check: Check) -> str:
    """For a teacher, a reviewer or `--ubx-show`. Like all that is shown here, it is private."""
    parts = {"command": check.run, "input": check.stdin, "files read": "\n".join(check.read)}
    parts |= {f"given file {path}": text for path, text in check.files.items()}
    return _listed({name: text for name, text in parts.items() if text})


def show_seen(check: Check, seen: Observation, limit: int = _SHOWN) -> str:
    ending = "out of time" if seen.timed_out else str(seen.status)
    parts = {"exit status": ending, "output": seen.stdout or "(none)"} if check.run else {}
    for name, text in zip(check.read, seen.contents, strict=True):
        # An entry of a JSON object is kept in a list.
        parts[name] = "(missing)" if text is None else text[1:-1] if "#" in name else text
    return _listed(parts | ({"errors": seen.stderr[-_SHOWN:]} if seen.stderr else {}), limit)


def _listed(parts: Mapping[str, str], limit: int = _SHOWN) -> str:
    return "\n".join(f"  {name}:{_indented(shortened(text.rstrip(), limit))}" for name, text in parts.items())


def _indented(text: str) -> str:
    """Control characters are escaped, since an answer's output may reach a terminal."""
    lines = [
        "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
        for line in text.split("\n")
    ]
    return f" {lines[0]}" if len(lines) == 1 else "".join(f"\n    {line}" for line in lines)
