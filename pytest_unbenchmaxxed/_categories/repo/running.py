"""Runs checks, each on its own copy of a workspace: an answer's, the reference's, or one with a slip."""

import contextlib
import difflib
from collections.abc import Iterator, Mapping

from pytest_unbenchmaxxed._categories.repo.project import (
    Change,
    Check,
    Files,
    Observation,
    Project,
    is_same,
    json_entry,
)
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._languages.python.mutants import mutants
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.workspace import Space
from pytest_unbenchmaxxed._seeds import stream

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
