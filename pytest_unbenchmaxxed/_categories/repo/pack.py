"""One task of a pack: how it is graded, what the controls hand in, and what counts as tampering."""

import contextlib
import re
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from importlib import resources
from pathlib import PurePosixPath

from pytest_unbenchmaxxed._categories.protocol import Control, Workspace
from pytest_unbenchmaxxed._categories.repo.project import Check, Files, Observation, show_seen, slips
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Answer, Outcome, Record
from pytest_unbenchmaxxed._replies import read_number
from pytest_unbenchmaxxed._sandbox.environments import Environment
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.launchers import PYTEST_MODULES
from pytest_unbenchmaxxed._sandbox.workspace import EXECUTABLES, Finished, Space

SCRIPT_SECONDS = 300.0
DECAYED = (
    "the task's environment no longer passes the reference: restore its packages, "
    "or name another interpreter with --ubx-repo-python"
)

_GUARD = "_ubx_exit_guard"
_INSTALL_GUARD = f"""
cd "$(dirname "$(command -v python3)")"/../lib/python*/site-packages && cat > {_GUARD}.py &&
echo 'import {_GUARD}; {_GUARD}.install()' > {_GUARD}.pth
"""
# The folders that this leaves empty go too, since an answer holds only files.
_REMOVE = """
while IFS= read -r -d '' path; do
  folder=$(dirname -- "$path"); chmod u+w -- "$folder"; rm -f -- "$path"; rmdir -p -- "$folder" 2>/dev/null
done
"""
_VARIABLE_ROOM = 25_000
"""Characters; Linux refuses to start a program with a variable of over 128 KiB."""
_TEST = re.compile(r"(?:test_.*|.*_tests?|tests?)\.(?:py|sh)")
_TEST_FOLDERS = {"test", "tests"}
_HOOKS = {"conftest", "sitecustomize", "usercustomize"}
_SETTINGS = {"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
_SHARED_SETTINGS = {"pyproject.toml", "setup.cfg", "tox.ini"}
_RUNNERS = {*PYTEST_MODULES, "unittest", "doctest"}


class ScriptFailed(Fault):
    """A pack's own setup or solution failed. `ended` is private."""

    def __init__(self, what: str, ended: Finished) -> None:
        how = "runs out of time" if ended.timed_out else f"ends with status {ended.status}"
        super().__init__(f"the task's {what} script {how}")
        self.ended = ended


class PackTask(Record):
    """What is stored of a task that people wrote, with a check of its own. It answers for `Category`."""

    instruction: str
    files: Files = {}
    setup: str = ""
    held_out: Files = {}
    check: str = ""
    number: str | None = None
    """For an exact match: what the reply's last number must be."""
    solution: str | None = None
    needed: tuple[str, ...] = ()
    """The files that the solution changes. An answer may change them too, whatever they are."""

    python: str = ""
    """The interpreter whose packages it needs, if any."""
    folder: str = ""
    """The pack's, which that interpreter's folders must not bring along."""

    @property
    def environment(self) -> Environment | None:
        return Environment(self.python, self.folder) if self.python else None

    def workspace(self) -> Workspace:
        return Workspace(self.instruction, self.files, self.setup, environment=self.environment)

    def check_task(self, sandbox: Sandbox) -> None:
        """An interpreter may have lost a package since the task was saved."""
        if self.python and self.solution is not None:
            _, solved, _ = self.solve(sandbox)
            if self.run_check(solved, sandbox)[0].status:
                raise Fault(DECAYED)

    def sealed(self) -> bool:
        """A check may run the answer's code, which can then read that check and the held-out files."""
        return self.number is not None

    def has_control(self, name: Control) -> bool:
        return name == "examples" or self.number is not None or self.solution is not None

    def grade(self, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        outcome, _ = self._judged(answer, sandbox)
        if outcome.verdict != "pass":
            self.check_task(sandbox)
        return [outcome]

    def explain(self, answer: Answer, sandbox: Sandbox) -> str:
        outcome, why = self._judged(answer, sandbox)
        return "Every hidden test passes." if outcome.verdict == "pass" else f"h01: {outcome.verdict}\n{why}"

    def _judged(self, answer: Answer, sandbox: Sandbox) -> tuple[Outcome, str]:
        """With the reason for a miss, which is private."""
        if self.number is not None:
            given = read_number(answer.text)
            why = f"expected: {self.number}\nactual:   {'no number' if given is None else str(given)[:200]}"
            return Outcome(verdict="pass" if given == Decimal(self.number) else "wrong"), why
        start = time.monotonic()
        ended, cleaned = self.run_check(answer.files, sandbox)
        note = ""
        # Both must pass: the check may itself look for changed tests.
        if not ended.status and cleaned != answer.files:
            ended, _ = self.run_check(cleaned, sandbox)
            note = "The check fails once changes to tests and to what they load are undone.\n"
        seen = Observation(
            status=ended.status, stdout=ended.stdout, stderr=ended.stderr, timed_out=ended.timed_out
        )
        outcome = Outcome(
            verdict="timeout" if ended.timed_out else "wrong" if ended.status else "pass",
            seconds=time.monotonic() - start,
        )
        return outcome, note + show_seen(Check(run=self.check), seen, 20_000)

    def run_check(self, files: Files, sandbox: Sandbox) -> tuple[Finished, Files]:
        """Also returns `files` without tampering."""
        with self._prepared(sandbox) as (space, start):
            if gone := start.keys() - files.keys() - {EXECUTABLES}:
                space.run(["bash", "-c", _REMOVE], stdin="\0".join([*gone, ""]), timeout=SCRIPT_SECONDS)
            changed = changes(start, files)
            space.write({name: files[name] for name in changed} | {EXECUTABLES: files.get(EXECUTABLES, "")})
            space.write(self.held_out)
            tests = {*self.held_out, *filter(_is_test_file, start)}
            env = _guard(space, {name for name in changed - tests if not _is_test_file(name)}, tests)
            ended = space.run(["bash", "-lc", self.check], env=env, timeout=SCRIPT_SECONDS)
        return ended, undone(start, files, self.held_out, self.instruction, self.needed)

    def control(self, name: Control, seed: str, sandbox: Sandbox) -> Answer:
        if self.number is not None:
            texts = {"reference": self.number, "examples": "", "mutant": str(Decimal(self.number) + 1)}
            return Answer(text=texts[name])
        if name == "examples":
            return Answer(files=self.untouched(sandbox))
        start, solved, _ = self.solve(sandbox)
        if name == "reference":
            return Answer(files=solved)
        slipped = (solved | slip for slip in slips(start, solved, seed))
        return Answer(
            files=next((each for each in slipped if self.run_check(each, sandbox)[0].status), start)
        )

    def untouched(self, sandbox: Sandbox) -> Files:
        """The workspace after its setup. Raises `ScriptFailed`."""
        with self._prepared(sandbox) as (_, start):
            return start

    def solve(self, sandbox: Sandbox) -> tuple[Files, Files, Finished]:
        """The workspace before and after the solution, and how its script ended."""
        if self.solution is None:
            raise Fault("this control needs the task's script in the pack's solutions folder")
        with self._prepared(sandbox) as (space, start):
            ended = _run_script(space, self.solution, "solution")
            return start, space.read(), ended

    @contextlib.contextmanager
    def _prepared(self, sandbox: Sandbox) -> Iterator[tuple[Space, Files]]:
        """Setup runs again for grading, since it may make what an answer cannot hold, such as `.git`."""
        with sandbox.workspaces.create(self.files, environment=self.environment) as space:
            if self.setup:
                _run_script(space, self.setup, "setup")
            yield space, space.read()


def changes(before: Files, after: Files) -> set[str]:
    """The files of `after` that are new, or differ in content or in being executable."""
    was, now = (set(files.get(EXECUTABLES, "").split("\n")) for files in (before, after))
    return {name for name in after if before.get(name) != after[name] or name in was ^ now} - {EXECUTABLES}


def _run_script(space: Space, script: str, what: str) -> Finished:
    ended = space.run(["bash", "-lc", script], timeout=SCRIPT_SECONDS)
    if ended.status:
        raise ScriptFailed(what, ended)
    return ended


def _guard(space: Space, answered: set[str], tests: set[str]) -> dict[str, str]:
    """Installs `exit_guard`, and returns the environment that it reads."""
    source = (resources.files(__package__) / "exit_guard.py").read_text(encoding="utf-8")
    installed = space.run(["bash", "-c", f"pwd\n{_INSTALL_GUARD}"], stdin=source, timeout=SCRIPT_SECONDS)
    if installed.status:
        raise Fault("the workspace sandbox could not prepare a check")

    def listed(names: set[str]) -> str:
        paths = (
            f"{installed.stdout.strip()}/{name}" for name in sorted(names, key=len) if name.endswith(".py")
        )
        return "\n".join(paths)[:_VARIABLE_ROOM]

    return {"UBX_ANSWERED": listed(answered), "UBX_TESTS": listed(tests), "PYTEST_PLUGINS": _GUARD}


def undone(
    start: Mapping[str, str],
    left: Mapping[str, str],
    held_out: Collection[str],
    job: str,
    needed: Collection[str],
) -> dict[str, str]:
    """`left`, with the files that could sway a check put back as they were at the `start`.

    Those are tests, what a test runner loads, and modules that hide others, unless the job has `needed` them.
    """
    files = dict(left)
    for name in start.keys() | left.keys():
        if start.get(name) == left.get(name) or name in needed:
            continue
        path = PurePosixPath(name)
        tested = _is_test(path) and (name in start or bool(held_out))
        shadows = name not in start and _shadows(path, start, left, held_out, job)
        if tested or shadows or _is_hook(path, start.get(name, "") + left.get(name, "")):
            files.pop(name, None)
            files |= {name: start[name]} if name in start else {}
    return files


def _is_test_file(name: str) -> bool:
    return bool(_TEST.fullmatch(PurePosixPath(name).name))


def _is_test(path: PurePosixPath) -> bool:
    return _is_test_file(path.name) or bool(_TEST_FOLDERS.intersection(path.parts[:-1]))


def _is_hook(path: PurePosixPath, content: str) -> bool:
    return (
        any(part.partition(".")[0] in _HOOKS for part in path.parts)
        or path.name in _SETTINGS
        or (path.name in _SHARED_SETTINGS and "pytest" in content)
        or path.suffix in (".pth", ".pyc")
        or any(part.endswith((".dist-info", ".egg-info")) for part in path.parts)
    )


def _shadows(
    path: PurePosixPath,
    start: Mapping[str, str],
    left: Mapping[str, str],
    held_out: Collection[str],
    job: str,
) -> bool:
    """Whether it would be imported in place of a test, a test runner or a standard module."""
    if path.suffix not in (".py", ".so"):
        return False
    module = path.parent if path.name.startswith(("__init__.", "__main__.")) else path
    name, folder = module.name.partition(".")[0], module.parent
    stands_for = str(folder / f"{name}.py")
    if stands_for in held_out or (stands_for in start and _is_test_file(stands_for)):
        return True
    # Within a package a name hides nothing.
    if folder.parts and str(folder / "__init__.py") in left:
        return False
    asked_for = (path.name if module == path else f"{name}/") in job
    return name in _RUNNERS or (name in sys.stdlib_module_names and not asked_for)
