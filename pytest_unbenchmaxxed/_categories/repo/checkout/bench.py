"""A sandbox that holds a repository's files, and runs its tests on edits of them."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import Any, Literal

from pytest_unbenchmaxxed._categories.repo.checkout.survey import Snapshot
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.workspace import Space, to_bytes

Status = Literal["pass", "fail", "skip", "crash", "timeout"]

_DRIVER = (resources.files(__package__) / "driver.py").read_text(encoding="utf-8")
# Until a job starts, nothing in the workspace may stand in for a standard module.
_STARTER = "import sys; del sys.path[0]; exec(compile(sys.argv[1], '<driver>', 'exec'))"
_SECONDS = 3600.0
_MAX_OUTPUT = 128 << 20
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True, repr=False)
class Variant:
    """Some of a job's tests, on edits within functions. These take effect only after all imports."""

    tests: Sequence[str]
    files: Mapping[str, str] = field(default_factory=dict)
    seconds: float = 5.0
    watch: Sequence[tuple[str, int, int]] = ()
    """The files and lines in which to trace all that happens."""


@dataclass(frozen=True, repr=False)
class Job:
    """One run of pytest."""

    tests: Sequence[str] | None
    """In the order to run them. None only collects, from `paths` or else wherever pytest looks."""
    files: Mapping[str, str] = field(default_factory=dict)
    """New texts for files that are there, for this job only."""
    paths: Sequence[str] = ()
    stop: Literal["failure", "crash", "never"] = "crash"
    seconds: float = 5.0
    """CPU time for each test."""
    starting_seconds: float = 60.0
    idle_seconds: float = 30.0
    """Time by the clock for each test."""
    seed: int = 0
    """For the `random` modules, before each test."""
    reach: Sequence[str] = ()
    """The modules in which to trace calls."""
    variants: Sequence[Variant] = ()
    """If given, they run in place of the tests. Each costs far less than a job."""
    explain: bool = False
    """Have pytest's detailed messages, which cost time."""


@dataclass(frozen=True, repr=False)
class Ended:
    """How one test ended. Its texts are private."""

    status: Status
    seconds: float = 0.0
    error: str = ""
    message: str = ""
    trace: Sequence[Any] = ()


class Report:
    def __init__(
        self, tests: Sequence[str], events: list[dict[str, Any]], variants: Sequence[Variant] = ()
    ) -> None:
        self.events = events
        self.ended: dict[str, Ended] = {}
        """Of the tests that began."""
        running, parts, part = None, defaultdict(list), None
        for event in events:
            parts[part := event.get("variant", part)].append(event)
            running = event.get("started", running)
            if "test" in event:
                self.ended[event["test"]] = Ended(**{key: event[key] for key in event.keys() - {"test"}})
            elif "late" in event and running:
                self.ended.setdefault(running, Ended("timeout" if event["late"] else "crash"))
        self.missed = [test for test in tests if self.status(test) != "pass"]
        self.variants = [Report(each.tests, parts[number]) for number, each in enumerate(variants)]

    def having(self, key: str) -> list[dict[str, Any]]:
        return [event for event in self.events if key in event]

    def status(self, test: str) -> Status:
        late = any(event["late"] for event in self.having("late")) if test not in self.ended else False
        return self.ended[test].status if test in self.ended else "timeout" if late else "crash"

    @property
    def is_whole(self) -> bool:
        """Every test came to an end of its own."""
        return all(self.status(test) in ("fail", "skip") for test in self.missed)

    def why(self, test: str) -> str:
        """Private."""
        if test in self.ended:
            return self.ended[test].error or f"The test ended with: {self.ended[test].status}"
        errors = [event["error"] for event in self.having("uncollected")]
        return "\n".join(errors[:1] or [event["output"] for event in self.having("output")])


class Broken(Fault):
    """The tests, or the code under them, spoilt the sandbox."""


class Bench:
    """For one thread at a time."""

    def __init__(self, space: Space, snapshot: Snapshot) -> None:
        self._space = space
        self._folder = snapshot.folder
        self._preload = ["pytest", *snapshot.preload]

    def run(self, *jobs: Job, hash_seed: int = 0) -> list[Report]:
        """Starting takes longer than most jobs do, so give several at once."""
        sent = [_sent(job) | {"variants": list(map(_sent, job.variants))} for job in jobs]
        done = self._space.run(
            ["python3", "-c", _STARTER, _DRIVER],
            stdin=json.dumps({"folder": self._folder, "preload": self._preload, "jobs": sent}),
            env={"PYTHONHASHSEED": str(hash_seed), "TZ": "UTC", **_ONE_THREAD},
            timeout=_SECONDS,
            max_output=_MAX_OUTPUT,
        )
        try:
            results = json.loads(done.stdout.rpartition("\n")[2])
            if results is None:
                self._preload = self._preload[:1] if len(self._preload) > 1 else []
                return self.run(*jobs, hash_seed=hash_seed)
            return [
                Report(job.tests or (), events, job.variants)
                for job, events in zip(jobs, results, strict=True)
            ]
        except (ValueError, TypeError):
            raise Broken(f"the repository's tests could not be run (exit status {done.status})") from None


def _sent(work: Job | Variant) -> dict[str, Any]:
    return vars(work) | {
        "files": {name: to_bytes(text).decode("latin-1") for name, text in work.files.items()}
    }


@contextlib.contextmanager
def open_bench(
    sandbox: Sandbox, snapshot: Snapshot, changes: Mapping[str, str] | None = None
) -> Iterator[Bench]:
    files = {**snapshot.files, **(changes or {})}
    with sandbox.workspaces.create(files, environment=snapshot.environment) as space:
        yield Bench(space, snapshot)
