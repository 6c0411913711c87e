"""Runs checks, each on its own copy of a workspace."""

import contextlib
from collections.abc import Iterator, Mapping

from pytest_unbenchmaxxed._categories.repo.comparing import entry
from pytest_unbenchmaxxed._categories.repo.project import Change, Check, Files, Seen
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.workspace import Space

CPU_SECONDS = 5
REFERENCE_CPU_SECONDS = 1
WALL_SECONDS = 30.0

# SIGXCPU. Windows has no name for it, and runs its workspaces in a Linux container.
_OUT_OF_CPU = 24
_WIPE = 'chmod -R u+rwX . 2>/dev/null; exec rm -rf -- "$PWD"'


class Runner:
    """Keeps one sandbox for as long as it works, since starting one costs more than a check."""

    def __init__(self, sandbox: Sandbox, cpu_seconds: int, hash_seed: int) -> None:
        self._sandbox = sandbox
        self._limit = f"ulimit -S -t {cpu_seconds}; ulimit -H -t {cpu_seconds + 1}\n"
        self._env = {"PYTHONHASHSEED": str(hash_seed), "PYTHONDONTWRITEBYTECODE": "1", "TZ": "UTC"}
        self._stack = contextlib.ExitStack()
        self._space: Space | None = None

    def observe(self, files: Mapping[str, str], check: Check) -> Seen:
        if not check.run:
            return Seen(contents=_contents(files, check))
        seen, space = self._run(files, check)
        return seen.model_copy(update={"contents": _contents(space.read(), check)}) if check.read else seen

    def apply(self, files: Files, change: Change) -> tuple[Seen, Files]:
        """How the change's script ended, and the workspace that it leaves."""
        if not change.script:
            return Seen(), files | change.files
        seen, space = self._run(files, Check(run=f"set -e\n{change.script}", files=change.files))
        return seen, space.read()

    def close(self) -> None:
        self._space = None
        self._stack.close()

    def _run(self, files: Mapping[str, str], check: Check) -> tuple[Seen, Space]:
        space = self._emptied(files) or self._fresh(files)
        space.write(check.files)
        command = ["bash", "-c", self._limit + check.run]
        ended = space.run(command, stdin=check.stdin, env=self._env, timeout=WALL_SECONDS)
        timed_out = ended.timed_out or ended.status in (-_OUT_OF_CPU, 128 + _OUT_OF_CPU)
        if timed_out:
            # A runaway may have filled the disk.
            self._space = None
        return Seen(status=ended.status, stdout=ended.stdout, stderr=ended.stderr, timed_out=timed_out), space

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
def open_runner(sandbox: Sandbox, *, reference: bool = False, hash_seed: int = 0) -> Iterator[Runner]:
    runner = Runner(sandbox, REFERENCE_CPU_SECONDS if reference else CPU_SECONDS, hash_seed)
    with contextlib.closing(runner):
        yield runner


def _contents(files: Mapping[str, str], check: Check) -> tuple[str | None, ...]:
    parts = (name.partition("#") for name in check.read)
    return tuple(entry(files.get(path), key) if key else files.get(path) for path, _, key in parts)
