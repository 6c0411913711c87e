"""A project with its hidden checks: each runs on its own copy, and what it observes is compared."""

import contextlib
import difflib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._languages.python.mutants import mutants
from pytest_unbenchmaxxed._records import Outcome, Record, Task
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.workspace import EXECUTABLES, Space, is_inside
from pytest_unbenchmaxxed._seeds import derive, stream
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


CPU_SECONDS = 5
REFERENCE_CPU_SECONDS = 1
WALL_SECONDS = 30.0

# SIGXCPU. Windows has no name for it, and runs its workspaces in a Linux container.
_OUT_OF_CPU = 24
_WIPE = 'chmod -R u+rwX . 2>/dev/null; exec rm -rf -- "$PWD"'
_TRIED_SLIPS = 25
_WORST_SHARE = 0.75


class CheckRunner:
    """Keeps one sandbox for as long as it works, since starting one costs more than a check."""

    def __init__(self, sandbox: Sandbox, cpu_seconds: int, hash_seed: int) -> None:
        self._sandbox = sandbox
        self._limit = f"ulimit -S -t {cpu_seconds}; ulimit -H -t {cpu_seconds + 1}\n"
        self._env = {"PYTHONHASHSEED": str(hash_seed), "PYTHONDONTWRITEBYTECODE": "1", "TZ": "UTC"}
        self._stack = contextlib.ExitStack()
        self._space: Space | None = None

    def observe(self, files: Mapping[str, str], check: Check) -> Observation:
        """Runs the check on a copy of `files`, which nothing of an earlier check can reach."""
        if not check.run:
            return Observation(contents=_contents(files, check))
        seen, space = self._run(files, check)
        return seen.model_copy(update={"contents": _contents(space.read(), check)}) if check.read else seen

    def apply(self, files: Files, change: Change) -> tuple[Observation, Files]:
        """How the change's script ended, and the workspace that it leaves."""
        if not change.script:
            return Observation(), files | change.files
        seen, space = self._run(files, Check(run=f"set -e\n{change.script}", files=change.files))
        return seen, space.read()

    def close(self) -> None:
        self._space = None
        self._stack.close()

    def _run(self, files: Mapping[str, str], check: Check) -> tuple[Observation, Space]:
        space = self._emptied(files) or self._fresh(files)
        space.write(check.files)
        command = ["bash", "-c", self._limit + check.run]
        ended = space.run(command, stdin=check.stdin, env=self._env, timeout=WALL_SECONDS)
        timed_out = ended.timed_out or ended.status in (-_OUT_OF_CPU, 128 + _OUT_OF_CPU)
        if timed_out:
            # A runaway may have filled the disk.
            self._space = None
        return Observation(
            status=ended.status, stdout=ended.stdout, stderr=ended.stderr, timed_out=timed_out
        ), space

    def _emptied(self, files: Mapping[str, str]) -> Space | None:
        """None if an earlier check has spoilt the sandbox."""
        space = self._space
        try:
            if space is None or space.run(["sh", "-c", _WIPE], timeout=WALL_SECONDS).status:
                return None
            space.write(files)
        except Halt:
            raise
        except Fault:
            return None
        return space

    def _fresh(self, files: Mapping[str, str]) -> Space:
        self.close()
        self._space = self._stack.enter_context(self._sandbox.workspaces.create(files))
        return self._space


@contextlib.contextmanager
def open_runner(sandbox: Sandbox, *, reference: bool = False, hash_seed: int = 0) -> Iterator[CheckRunner]:
    """A `reference` gets less time than an answer, so that a right answer has room."""
    runner = CheckRunner(sandbox, REFERENCE_CPU_SECONDS if reference else CPU_SECONDS, hash_seed)
    with contextlib.closing(runner):
        yield runner


def _contents(files: Mapping[str, str], check: Check) -> tuple[str | None, ...]:
    parts = (name.partition("#") for name in check.read)
    return tuple(json_entry(files.get(path), key) if key else files.get(path) for path, _, key in parts)


def slips(before: Files, after: Files, seed: str) -> Iterator[Files]:
    """One mutated Python file each, in seeded order; slips in the lines that were changed come first."""
    found = []
    for path, code in sorted(after.items()):
        if path.endswith(".py") and code != before.get(path):
            changed = _changed_lines(before.get(path, ""), code)
            with contextlib.suppress(SyntaxError):
                for mutant in mutants(code):
                    pairs = enumerate(zip(code.split("\n"), mutant.split("\n"), strict=False))
                    line = next((number for number, (old, new) in pairs if old != new), -1)
                    found.append((line not in changed, path, mutant))
    stream(seed, "slip").shuffle(found)
    found.sort(key=lambda each: each[0])
    return ({path: mutant} for _, path, mutant in found[:_TRIED_SLIPS])


def slipped_reference(project: Project, seed: str, sandbox: Sandbox) -> Files:
    """One that fails some checks but far from all; failing that, the nearest to it."""
    best, least = project.files, 1.0
    with open_runner(sandbox, reference=True) as runner:
        for slip in slips(project.files, project.change.files, seed):
            change = project.change.model_copy(update={"files": project.change.files | slip})
            ended, files = runner.apply(project.files, change)
            share = 1.0 if ended.status else _failed_share(project, files, runner)
            if 0 < share < least:
                best, least = files, share
            if least <= _WORST_SHARE:
                break
    return best


def _failed_share(project: Project, files: Files, runner: CheckRunner) -> float:
    """All, for a slip that loops, which would be slow to grade."""
    failed = 0
    for check, expected in zip(project.checks, project.expected, strict=True):
        seen = runner.observe(files, check)
        if seen.timed_out:
            return 1.0
        failed += not is_same(expected, seen)
    return failed / len(project.checks)


def _changed_lines(before: str, after: str) -> set[int]:
    steps = difflib.SequenceMatcher(None, before.split("\n"), after.split("\n")).get_opcodes()
    return {line for step, _, _, start, end in steps if step != "equal" for line in range(start, end)}
