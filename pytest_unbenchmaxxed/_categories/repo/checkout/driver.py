"""Runs a repository's tests in the sandbox. It is passed as source to the user's Python, which may be 3.7.

It reads jobs as JSON, runs pytest for each in a fork, and prints the events of each. See `bench.Job`.
"""

from __future__ import annotations

import contextlib
import gc
import glob
import importlib
import inspect
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

ROOT = os.getcwd() + "/"
MOST_STEPS = 50_000
MOST_RESTARTS = 20
ERROR_CHARACTERS = 3000
PLAIN_TYPES = (type(None), bool, int, float, str, bytes)
# Each would reorder, repeat or time the tests, run them elsewhere, or take over the tracing.
BLOCKED = ("unbenchmaxxed", "randomly", "random_order", "sugar")
BLOCKED_FLAGS = ("--randomly-", "--random-order", "--force-sugar", "--old-summary")
OVERRIDES = {
    "numprocesses": ["-n0", "--dist=no"],
    "no_cov": ["--no-cov"],
    "reruns": ["--reruns=0"],
    "timeout_method": ["--timeout=0"],
}


def relative(path: str) -> str:
    return os.path.relpath(os.path.realpath(path), ROOT)


def without_blocked_flags(args: list[str]) -> list[str]:
    """The project's `addopts` may hold those of a plugin that is blocked here."""
    return [
        arg
        for before, arg in zip(["", *args], args)  # noqa: B905
        if not arg.startswith(BLOCKED_FLAGS)
        and not (before.startswith(BLOCKED_FLAGS) and before.endswith(("-seed", "-bucket")))
    ]


class Reach:
    """Notes which functions of the sources are called, under how many others, and by which."""

    def __init__(self, sources: list[str]) -> None:
        self.sources = set(sources)
        self.files: dict[str, str | None] = {}
        self.seen: dict[int, CodeType] = {}
        self.found: list[Any] = []

    def place(self, code: CodeType) -> tuple[str, int] | None:
        if code.co_filename not in self.files:
            path = relative(code.co_filename)
            self.files[code.co_filename] = path if path in self.sources else None
        file = self.files[code.co_filename]
        return (file, code.co_firstlineno) if file and code.co_flags & inspect.CO_OPTIMIZED else None

    def __call__(self, frame: FrameType, event: str, argument: Any) -> None:
        code = frame.f_code
        if id(code) in self.seen:
            return
        self.seen[id(code)] = code
        place = self.place(code)
        if place:
            above: list[tuple[str, int]] = []
            back = frame.f_back
            while back:
                above += filter(None, [self.place(back.f_code)])
                back = back.f_back
            self.found.append([place, len(above) + 1, above[0] if above else None])

    def take(self) -> list[Any]:
        found, self.found, self.seen = self.found, [], {}
        return found


class Conduct:
    """Notes what some functions do: their instructions, their errors and the types that go in and out."""

    def __init__(self, spans: list[tuple[str, int, int]]) -> None:
        self.spans = spans
        self.watched: dict[int, tuple[CodeType, str]] = {}
        self.found: set[tuple[str, object]] = set()
        self.steps = 0
        self.draws: object = None

    def name(self, code: CodeType) -> str:
        if id(code) not in self.watched:
            near = [file for file, first, last in self.spans if first <= code.co_firstlineno <= last]
            file = relative(code.co_filename) if near else ""
            self.watched[id(code)] = (
                code,
                f"{file}:{code.co_firstlineno}{code.co_name}" if file in near else "",
            )
        return self.watched[id(code)][1]

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        name = self.name(code)
        if not name or self.steps > MOST_STEPS:
            return None
        self.steps += 1
        if event in ("call", "return"):
            before, self.draws = self.draws, random.getstate()
            # Between two calls from outside, it is the test that draws.
            if self.draws != before and (
                event == "return" or (frame.f_back and self.name(frame.f_back.f_code))
            ):
                self.found.add((name, "drew"))
        if event == "call":
            frame.f_trace, frame.f_trace_opcodes = self, True
            self.found.add(
                (name, ("called by the lost code", bool(frame.f_back and self.name(frame.f_back.f_code))))
            )
            given = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            self.found.update((name, (each, kind_of(frame.f_locals.get(each)))) for each in given)
        elif event == "return":
            self.found.add((name, kind_of(argument)))
        elif event != "exception":
            self.found.add((name, frame.f_lasti))
        elif argument[0] not in (StopIteration, GeneratorExit):
            self.found.add((name, (frame.f_lasti, "raised", argument[0].__name__)))
        return self

    def take(self) -> list[Any]:
        found, self.found, self.steps = self.found, set(), 0
        return sorted(map(repr, found))


def kind_of(value: object) -> str:
    return type(value).__name__ if any(type(value) is each for each in PLAIN_TYPES) else "object"


def codes(code: CodeType, path: str = "") -> Iterator[tuple[str, CodeType]]:
    """All that it defines, under names that an edit within a function leaves as they are."""
    names: list[str] = []
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names.append(inner.co_name)
            name = f"{path}/{inner.co_name}{names.count(inner.co_name)}"
            yield name, inner
            yield from codes(inner, name)


class Swapper:
    """Gives loaded functions the code of an edited file. That saves starting pytest for each edit."""

    def __init__(self, files: set[str]) -> None:
        self.names: dict[tuple[str, str, int], str] = {}
        for file in files:
            with open(ROOT + file, "rb") as source:
                for name, code in codes(self.compiled(file, source.read())):
                    self.names[file, code.co_name, code.co_firstlineno] = name
        alive = [each for each in gc.get_objects() if type(each) is FunctionType] if files else []
        places = {name: relative(name) for name in {each.__code__.co_filename for each in alive}}
        # Two lambdas on one line cannot be told apart.
        named = (each for each in alive if each.__code__.co_name != "<lambda>")
        self.functions = [(places[each.__code__.co_filename], each) for each in named]

    def compiled(self, file: str, source: bytes) -> CodeType:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return compile(source, ROOT + file, "exec", dont_inherit=True)

    def swap(self, files: dict[str, str]) -> None:
        new = {file: dict(codes(self.compiled(file, text.encode("latin-1")))) for file, text in files.items()}
        for file, function in self.functions:
            if file in new:
                name = self.names.get((file, function.__code__.co_name, function.__code__.co_firstlineno), "")
                function.__code__ = new[file].get(name, function.__code__)


class Recorder:
    """The plugin. pytest is imported late, since it may itself need the workspace's code."""

    def __init__(self, job: dict[str, Any], tests: list[str] | None, events: int) -> None:
        self.job, self.tests, self.events = job, tests, events
        self.names = {part.partition("[")[0] for test in tests or () for part in test.split("::")}
        self.tracer: Reach | Conduct | None = Reach(job["reach"]) if job["reach"] else None
        self.reports: list[Any] = []
        self.process = os.getpid()

    def tell(self, **event: Any) -> None:
        # A test may fork, and its child go on with the session.
        if os.getpid() != self.process:
            os._exit(0)
        os.write(self.events, json.dumps(event).encode() + b"\n")

    @contextlib.contextmanager
    def watching(self, seconds: float, trace: bool) -> Iterator[None]:
        """The timer counts CPU time, so a busy machine fails no test. Its signal ends the process."""
        random.seed(self.job["seed"])
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(self.job["seed"])
        signal.setitimer(signal.ITIMER_PROF, seconds)
        if not (trace and self.tracer):
            yield
            return
        # Python 3.12 reports instructions only if some frame asked for them beforehand.
        sys._getframe().f_trace_opcodes = isinstance(self.tracer, Conduct)
        threading.settrace(self.tracer)
        sys.settrace(self.tracer)
        try:
            yield
        finally:
            sys.settrace(None)

    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Iterator[None]:
        known = early_config.known_args_namespace
        args[:] = without_blocked_flags(args)
        args += [flag for name, flags in OVERRIDES.items() if hasattr(known, name) for flag in flags]
        known.no_cov = True
        yield

    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[Any] | None:
        """Collecting a long file takes longer than running a few of its tests."""
        is_test = name.lower().startswith("test") or inspect.isclass(obj)
        return [] if self.tests and is_test and name not in self.names else None

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.tell(
                uncollected=report.nodeid,
                error=str(report.longrepr)[-ERROR_CHARACTERS:],
                skipped=report.skipped,
            )

    def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
        yield
        if self.tests is not None:
            by_id = {item.nodeid: item for item in items}
            items[:] = [by_id[test] for test in self.tests if test in by_id]
            return
        for item in items:
            if isinstance(item, sys.modules["pytest"].Function):
                code = getattr(inspect.unwrap(item.function), "__code__", None)
                self.tell(
                    collected=item.nodeid,
                    place=code and [relative(code.co_filename), code.co_firstlineno],
                    random=hasattr(item.function, "is_hypothesis_test"),
                )
        self.tell(at_import=self.tracer.take() if self.tracer else [])

    def pytest_runtestloop(self, session: Any) -> bool | None:
        """Each variant runs in a fork of the collected session."""
        if not self.job["variants"]:
            return None
        swapper = Swapper({file for variant in self.job["variants"] for file in variant["files"]})
        by_id = {item.nodeid: item for item in session.items}
        gc.freeze()
        for number, variant in enumerate(self.job["variants"]):
            self.tell(variant=number)
            child = os.fork()
            if not child:
                try:
                    os.setsid()
                    self.process, self.job = (
                        os.getpid(),
                        dict(self.job, seed=number, seconds=variant["seconds"]),
                    )
                    self.tracer = Conduct(variant["watch"]) if variant["watch"] else None
                    swapper.swap(variant["files"])
                    items = [by_id[test] for test in variant["tests"] if test in by_id]
                    for place, item in enumerate(items, 1):
                        item.config.hook.pytest_runtest_protocol(item=item, nextitem=[*items, None][place])
                finally:
                    os._exit(0)
            self.tell(late=wait_for(child, self.events, self.job["idle_seconds"] / 2))
        return True

    def pytest_sessionfinish(self) -> None:
        """What would follow only reports and tidies up, and takes longer than most tests."""
        if self.job["reach"]:
            modules = list(sys.modules.items())
            places = {
                name: object.__getattribute__(each, "__dict__").get("__file__")
                for name, each in modules
                if hasattr(each, "__dict__")
            }
            self.tell(
                imported={name: relative(file) for name, file in places.items() if isinstance(file, str)}
            )
        if self.reports or self.job["variants"]:
            os._exit(0)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self.tell(started=item.nodeid)
        self.reports, began = [], time.process_time()
        with self.watching(self.job["seconds"], trace=True):
            yield
        if not any(report.when == "teardown" for report in self.reports):
            return
        failed = [report.longrepr for report in self.reports if report.failed]
        said = failed or [report.longrepr for report in self.reports if report.skipped]
        skipped = any(report.skipped or hasattr(report, "wasxfail") for report in self.reports)
        ran = any(report.when == "call" for report in self.reports)
        crash = getattr(failed[0], "reprcrash", None) if failed else None
        self.tell(
            test=item.nodeid,
            status="fail" if failed else "skip" if skipped or not ran else "pass",
            seconds=time.process_time() - began,
            error=str(said[0])[-ERROR_CHARACTERS:] if said else "",
            message=crash.message[:ERROR_CHARACTERS] if crash else "",
            trace=self.tracer.take() if self.tracer else [],
        )

    def run(self, folder: str, scratch: str) -> None:
        with self.watching(self.job["starting_seconds"], trace=self.tests is None):
            pytest: Any = importlib.import_module("pytest")
            for hook in ("load_initial_conftests", "collection_modifyitems", "runtest_protocol"):
                pytest.hookimpl(hookwrapper=True, tryfirst=True)(getattr(Recorder, "pytest_" + hook))
            for hook in ("pycollect_makeitem", "runtestloop", "sessionfinish"):
                pytest.hookimpl(tryfirst=True)(getattr(Recorder, "pytest_" + hook))
            files = dict.fromkeys(test.partition("::")[0] for test in self.tests or self.job["paths"])
            arguments = [f"--rootdir={folder}", "-o", f"cache_dir={scratch}/cache", f"--basetemp={scratch}/t"]
            arguments += ["-q", "--color=no", "--continue-on-collection-errors", "--disable-warnings"]
            arguments += [f"--maxfail={int(self.job['stop'] == 'failure')}"]
            # It warns of plugins that were loaded before it could rewrite their assertions.
            arguments += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]
            arguments += ["--tb=short"] if self.job["explain"] else ["--tb=native", "--assert=plain"]
            arguments += ["--collect-only", "-qq"] if self.tests is None else []
            arguments += [word for name in BLOCKED for word in ("-p", "no:" + name)]
            pytest.main([*arguments, *(os.path.join(folder, file) for file in files)], plugins=[self])


def run_once(job: dict[str, Any], tests: list[str] | None, folder: str) -> list[dict[str, Any]]:
    scratch = tempfile.mkdtemp()
    with tempfile.TemporaryFile() as events, tempfile.TemporaryFile() as output:
        child = os.fork()
        if not child:
            try:
                os.setsid()
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
                os.chdir(folder)
                sys.path.insert(0, folder)
                sys.argv[:] = ["pytest"]
                os.environ["TMPDIR"] = tempfile.tempdir = scratch
                Recorder(job, tests, events.fileno()).run(folder, scratch)
            except BaseException:
                traceback.print_exc()
            finally:
                with contextlib.suppress(BaseException):
                    sys.stdout.flush()
                    sys.stderr.flush()
                os._exit(0)
        late = wait_for(child, events.fileno(), job["idle_seconds"], job["starting_seconds"])
        events.seek(0)
        told = [json.loads(line) for line in events if line.endswith(b"}\n")]
        output.seek(max(0, os.fstat(output.fileno()).st_size - ERROR_CHARACTERS))
        told.append({"output": output.read().decode(errors="replace"), "late": late})
    shutil.rmtree(scratch, ignore_errors=True)
    return told


def wait_for(child: int, events: int, idle: float, starting: float = 0) -> bool:
    """Whether it ran out of time. Code that waits for ever uses no CPU, so the clock has a say too."""
    size, deadline = os.fstat(events).st_size, time.monotonic() + starting + idle
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended or time.monotonic() > deadline:
            break
        if os.fstat(events).st_size != size:
            size, deadline = os.fstat(events).st_size, time.monotonic() + idle
        time.sleep(0.01)
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    if not ended:
        os.waitpid(child, 0)
    return not ended or (os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF)


def run_job(job: dict[str, Any], folder: str) -> list[dict[str, Any]]:
    events = last = run_once(job, job["tests"], folder)
    for _ in range(MOST_RESTARTS if job["stop"] == "never" and job["tests"] else 0):
        begun = {event.get("started") for event in events}
        left = [test for test in job["tests"] if test not in begun]
        if not left or len(last) < 2 or "started" not in last[-2]:
            break
        last = run_once(job, left, folder)
        events = events + last
    return events


def listing() -> set[str]:
    found: set[str] = set()
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        found.update(os.path.join(folder, name) for name in subfolders + names)
    return found


def replace(files: dict[str, str]) -> dict[str, str]:
    """Gives what they held. Compiled files go by size and whole seconds, and would miss a small edit."""
    before = {}
    for name, text in files.items():
        with open(ROOT + name, "r+b") as file:
            before[name] = file.read().decode("latin-1")
            file.seek(0)
            file.truncate(file.write(text.encode("latin-1")))
        folder, module = os.path.split(glob.escape(ROOT + os.path.splitext(name)[0]))
        for compiled in glob.glob(f"{folder}/__pycache__/{module}.*"):
            os.remove(compiled)
    return before


def preload(names: list[str]) -> bool:
    """False if one of them needs the workspace's code, which must be loaded anew for each job."""
    whole = sys.path[:]
    sys.path[:] = [entry for entry in whole if not (entry + "/").startswith(ROOT)]
    try:
        for name in names:
            importlib.import_module(name)
        for name in getattr(sys.modules.get("_pytest.config"), "default_plugins", ()):
            importlib.import_module("_pytest." + name)
    except Exception:
        return False
    finally:
        sys.path[:] = whole
    return True


def main() -> None:
    orders = json.load(sys.stdin)
    if not preload(orders["preload"]):
        sys.stdout.write("\nnull")
        return
    sys.stdout.flush()
    # Each fork would otherwise copy all that is loaded, as soon as it collects its garbage.
    gc.freeze()
    files, results = listing(), []
    for job in orders["jobs"]:
        before = replace(job["files"])
        results.append(run_job(job, os.path.normpath(ROOT + orders["folder"])))
        replace(before)
        for stray in listing() - files:
            shutil.rmtree(stray, ignore_errors=True)
            with contextlib.suppress(OSError):
                os.remove(stray)
    sys.stdout.write("\n" + json.dumps(results))


if __name__ == "__main__":
    main()
