"""Runs a repository's tests, keeps those that always pass, and learns which functions they reach."""

import queue
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from pytest_unbenchmaxxed._categories.repo.checkout.bench import Bench, Job, Report, Variant, open_bench
from pytest_unbenchmaxxed._categories.repo.checkout.survey import Snapshot, Survey, Test
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._sources.checkout import obstacles
from pytest_unbenchmaxxed._sources.checkout.layout import Layout
from pytest_unbenchmaxxed._sources.checkout.quoting import as_read, quoted_lines
from pytest_unbenchmaxxed._wording import count

VERSION = 2
"""Raise it when a saved survey should be made again."""
MOST_TESTS = 3000
MOST_SECONDS = 60.0
"""Of CPU time in the tests themselves. No further batch starts after that."""
SLOWEST_SECONDS = 3.0
NOT_SAMPLED = "outside the sample"
RANDOM = "with random examples"
SKIPPED = "skipped"

_BATCH = 200
_MOST_PARAMETERS = 20
_TRACED_SECONDS = 6.0
_COLLECTING_SECONDS = 600.0
# A small, quick suite runs more often, since a flaky test would be in many of its tasks.
_SMALL_SUITE, _QUICK_SECONDS, _FURTHER_RUNS = 200, 2.0, 10
_SAYING_SECONDS = 5.0
_COPIED_SHARE = 0.6
_PRELOADED = ("numpy", "scipy", "pandas", "hypothesis", "trio")
_REASONS = {"fail": "failing", "skip": SKIPPED, "crash": "crashing", "timeout": "slow"}


class Unusable(Exception):
    """`why` may be printed; `details` are private."""

    def __init__(self, why: str, details: str = "") -> None:
        super().__init__(why)
        self.why = why
        self.details = details


@dataclass(repr=False)
class _Batch:
    """What came of running some tests."""

    passed: dict[str, tuple[float, Sequence[Any]]] = field(default_factory=dict)
    """The seconds and the trace of each."""
    left_out: dict[str, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    imported: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0


class Surveyor:
    def __init__(
        self, snapshot: Snapshot, layout: Layout, sandbox: Sandbox, say: Callable[[str], None]
    ) -> None:
        self._snapshot = snapshot
        self._layout = layout
        self._sandbox = sandbox
        self._say = say
        self._left_out = Counter[str]()
        self._errors: list[str] = []
        self._imported: dict[str, str] = {}

    def survey(self) -> Survey:
        """Raises `Unusable`."""
        self._say("surveying the repository: collecting its tests")
        collection = self._collect()
        places = {
            event["collected"]: event["place"]
            for event in collection.having("collected")
            if not event["random"]
        }
        self._left_out[RANDOM] = len(collection.having("collected")) - len(places)
        test_files = {*self._layout.tests, *(self._file_of(test) for test in places)}
        self._snapshot = snapshot = Snapshot.model_validate(
            vars(self._snapshot)
            | {
                "sources": tuple(path for path in self._snapshot.sources if path not in test_files),
                "preload": tuple(
                    name
                    for name in _PRELOADED
                    if name in self._imported and name not in self._layout.packages
                ),
            }
        )
        passed = self._run(_batches(list(places)))
        self._left_out[NOT_SAMPLED] = (
            len(places) - len(passed) - (self._left_out.total() - self._left_out[RANDOM])
        )
        if not passed:
            raise self._unusable(f"it has no test that always passes here ({listed(self._left_out)})")
        self._require_own_code()
        tests = [
            Test(
                id=test,
                written=self._written(test, places[test], test_files),
                seconds=round(passed[test][0], 3),
                reach=self._reach(passed[test][1]),
            )
            for test in places
            if test in passed
        ]
        at_import = self._reach(
            [each for event in collection.having("at_import") for each in event["at_import"]]
        )
        reached = {key for test in tests for key in test.reach}
        files, quoted = self._without_copies(reached, test_files)
        exposed = self._sandbox.workspaces.furnishing(snapshot.environment).exposed
        targets = [
            key
            for key in sorted(reached - quoted)
            if snapshot.import_path(key.rpartition("::")[0]) not in exposed
        ]
        if not targets:
            raise self._unusable(
                "its passing tests call no function that could be damaged: "
                "they must run, in their own process, a module that holds no test and has no other copy"
            )
        return Survey(
            **snapshot.model_dump(exclude={"files", "sources"}),
            files=files,
            sources=tuple(path for path in snapshot.sources if path in files),
            tests=tuple(tests),
            test_files=tuple(sorted(test_files)),
            targets=tuple(targets),
            calls=tuple(sorted({call for _, trace in passed.values() for call in self._calls(trace)})),
            at_import=tuple(sorted(at_import)),
            left_out=dict(+self._left_out),
            remarks=tuple(self._remarks(collection)),
        )

    def _collect(self) -> Report:
        snapshot = self._snapshot
        inside = [
            path for path in map(PurePosixPath, self._layout.tests) if path.is_relative_to(snapshot.folder)
        ]
        # pytest passes over these names unless it is given them.
        plain = [
            str(path.relative_to(snapshot.folder))
            for path in inside
            if path.stem in ("test", "tests") and str(path) in snapshot.files
        ]
        with open_bench(self._sandbox, snapshot) as bench:
            for paths in [[], plain] if plain else [[]]:
                (report,) = bench.run(
                    Job(
                        None,
                        paths=paths,
                        reach=snapshot.sources,
                        starting_seconds=_COLLECTING_SECONDS,
                        idle_seconds=_COLLECTING_SECONDS,
                    )
                )
                self._errors += [event["error"] for event in report.having("uncollected")]
                if report.having("collected"):
                    self._imported = {
                        name: file
                        for event in report.having("imported")
                        for name, file in event["imported"].items()
                    }
                    return report
        if report.having("at_import") and not self._errors:
            raise Unusable("it has no tests: pytest finds none among the tracked files, doctests aside")
        self._errors += [event["output"] for event in report.having("output")]
        raise self._unusable("pytest cannot load its tests")

    def _run(self, batches: list[list[str]]) -> dict[str, tuple[float, Sequence[Any]]]:
        """In order, until the time is used up."""
        passed: dict[str, tuple[float, Sequence[Any]]] = {}
        total, done, seconds, said = sum(map(len, batches)), 0, 0.0, time.monotonic()
        self._say(f"surveying the repository: {count(total, 'test')} to run")
        width = min(cores(), len(batches)) or 1
        with ExitStack() as stack:
            pool = ThreadPoolExecutor(width)
            # The benches close first, which ends the batches that are no longer wanted.
            stack.callback(pool.shutdown, cancel_futures=True)
            benches = queue.SimpleQueue[Bench]()
            for _ in range(width):
                benches.put(stack.enter_context(open_bench(self._sandbox, self._snapshot)))

            def run(tests: list[str]) -> _Batch:
                bench = benches.get()
                try:
                    return self._try(bench, tests, small=total <= _SMALL_SUITE)
                finally:
                    benches.put(bench)

            for tests, batch in zip(batches, pool.map(run, batches), strict=True):
                passed |= batch.passed
                self._left_out.update(batch.left_out.values())
                self._errors += batch.errors
                self._imported |= batch.imported
                done, seconds = done + len(tests), seconds + batch.seconds
                if seconds > MOST_SECONDS and passed:
                    break
                if done < total and time.monotonic() - said > _SAYING_SECONDS:
                    said = time.monotonic()
                    self._say(f"surveying the repository: {done:,} of {count(total, 'test')}")
        return passed

    def _try(self, bench: Bench, tests: list[str], *, small: bool) -> _Batch:
        """Once with a trace; then backwards, under other seeds."""
        (traced,) = bench.run(
            Job(tests, stop="never", seconds=_TRACED_SECONDS, reach=self._snapshot.sources or ("",))
        )
        batch = _Batch(seconds=sum(each.seconds for each in traced.ended.values()))
        for event in traced.having("imported"):
            batch.imported |= event["imported"]
        for test in traced.missed:
            batch.errors.append(f"=== {test}\n{traced.why(test)}")
            batch.left_out[test] = obstacles.reason(traced.why(test), _REASONS[traced.status(test)])
        if not (good := [test for test in tests if test not in batch.left_out]):
            return batch
        jobs = [Job(good[::-1], stop="never", seconds=SLOWEST_SECONDS, seed=1)]
        jobs += [Job(good, variants=[Variant(good)] * _FURTHER_RUNS)] * (
            small and batch.seconds < _QUICK_SECONDS
        )
        backwards, *further = bench.run(*jobs, hash_seed=1)
        again = [backwards, *(each for report in further for each in report.variants if each.is_whole)]
        for test in good:
            if statuses := {report.status(test) for report in again} - {"pass"}:
                batch.left_out[test] = _REASONS["timeout"] if "timeout" in statuses else "flaky"
            else:
                batch.passed[test] = again[0].ended[test].seconds, traced.ended[test].trace
        return batch

    def _require_own_code(self) -> None:
        regular = {
            name
            for name, root in self._layout.packages.items()
            if {f"{root / name}.py", f"{root / name}/__init__.py"} & self._snapshot.files.keys()
        }
        if strays := [
            f"{name}: {file}"
            for name, file in self._imported.items()
            if name in regular and file.startswith("../")
        ]:
            raise Unusable("its tests import another copy of its code: uninstall that one", "\n".join(strays))

    def _file_of(self, test: str) -> str:
        return str(PurePosixPath(self._snapshot.folder, test.partition("::")[0]))

    def _key(self, place: Sequence[Any] | None) -> str:
        function = place and place[0] in self._snapshot.files and self._snapshot.module(place[0]).at(place[1])
        return function.key if function else ""

    def _written(self, test: str, place: Sequence[Any] | None, test_files: set[str]) -> str:
        key = self._key(place) if place and place[0] in test_files else ""
        name = test.partition("[")[0].rpartition("::")[2]
        return key if key and self._snapshot.function(key).node.name == name else ""

    def _reach(self, trace: Sequence[Any]) -> dict[str, int]:
        depths: dict[str, int] = {}
        for place, depth, _ in trace:
            if key := self._key(place):
                depths[key] = min(depth, depths.get(key, depth))
        return depths

    def _calls(self, trace: Sequence[Any]) -> Iterator[tuple[str, str]]:
        pairs = ((self._key(caller), self._key(place)) for place, _, caller in trace)
        return (pair for pair in pairs if all(pair) and pair[0] != pair[1])

    def _without_copies(self, reached: set[str], test_files: set[str]) -> tuple[dict[str, str], set[str]]:
        """The files without unused copies under other names, and the functions that another file quotes."""
        files, holders = self._snapshot.files, defaultdict(list)
        for name, text in files.items():
            for line in quoted_lines(text) | quoted_lines(as_read(name, text)):
                holders[line].append(name)

        def holding(text: str, own: str) -> set[str]:
            lines = quoted_lines(text)
            shared = Counter(name for line in lines for name in holders[line] if name != own)
            return {name for name, found in shared.items() if found >= _COPIED_SHARE * len(lines)}

        paths = {key.rpartition("::")[0] for key in reached}
        copies = {name for path in paths for name in holding(files[path], path)}
        copies -= {*paths, *test_files, *self._imported.values()}
        functions = map(self._snapshot.function, reached)
        quoted = {
            each.key for each in functions if holding("\n".join(each.code_lines), each.module.path) - copies
        }
        return {name: text for name, text in files.items() if name not in copies}, quoted

    def _remarks(self, collection: Report) -> Iterator[str]:
        unloaded = sum(not event["skipped"] for event in collection.having("uncollected"))
        if unloaded:
            yield f"pytest cannot load {count(unloaded, 'test file')}"
        yield from obstacles.diagnosis(self._errors, self._layout.own_names())

    def _unusable(self, what: str) -> Unusable:
        causes = obstacles.diagnosis(self._errors, self._layout.own_names())
        return Unusable("; ".join([what, *causes]), "\n\n".join(self._errors[:200]))


def listed(left_out: Counter[str] | dict[str, int]) -> str:
    return ", ".join(f"{tests:,} {reason}" for reason, tests in Counter(left_out).most_common() if tests)


def _batches(tests: list[str]) -> list[list[str]]:
    """A sample, in batches that keep a file's tests together. It depends on no secret."""
    if len(tests) > MOST_TESTS:
        families = _grouped(tests, "[")
        kept = {
            each
            for name, family in families.items()
            for each in stream(name).sample(family, min(len(family), _MOST_PARAMETERS))
        }
        tests = [test for test in tests if test in kept]
    # In a large suite, smaller pieces spread the sample over more files.
    size = _BATCH if len(tests) <= MOST_TESTS else _BATCH // 5
    pieces = [
        file[start : start + size]
        for file in _grouped(tests, "::").values()
        for start in range(0, len(file), size)
    ]
    stream("survey").shuffle(pieces)
    batches: list[list[str]] = []
    for piece in pieces:
        if not batches or len(batches[-1]) + len(piece) > _BATCH:
            if sum(map(len, batches)) >= MOST_TESTS:
                break
            batches.append([])
        batches[-1] += piece
    return batches


def _grouped(tests: Iterable[str], before: str) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for test in tests:
        groups[test.partition(before)[0]].append(test)
    return groups
