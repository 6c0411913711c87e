"""Threads, unfinished runs, and the ways in which processes end."""

import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from pytest_unbenchmaxxed import UsageError
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.inside import confinement
from tests.support.programs import need_a_sandbox
from tests.support.sandboxes import KINDS, PODMAN, children, descendants, is_alive, opened, outcomes

ECHO = "def solve(n): return n"
# Slow enough that the server pauses the run after every call.
COUNTER = "import itertools, time\nc = itertools.count()\ndef solve(): time.sleep(0.012); return next(c)"
SPIN = "def solve(n):\n    while n: pass"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def script(body, kind="native"):
    if kind == "native":
        need_a_sandbox()
    prelude = "from pytest_unbenchmaxxed._sandbox import open_sandbox\n"
    prelude += f"sandbox = open_sandbox({kind!r}, **{PODMAN})\n"
    command = [sys.executable, "-u", "-c", prelude + body]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as host:
        try:
            yield host
        finally:
            host.kill()


def test_threads_get_their_own_results(sandbox):
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda n: outcomes(sandbox, f"def solve(k): return k + {n}", 0, 1), range(40))
        assert list(results) == [[n, n + 1] for n in range(40)]


def test_more_unfinished_runs_than_cores_each_keep_their_state(sandbox):
    runs = [sandbox.run(COUNTER, "solve", ["[]"] * 3, [1] * 3) for _ in range(os.cpu_count() + 2)]
    for step in "012":
        assert {next(run).value for run in runs} == {step}


def test_no_inputs_give_no_calls(sandbox):
    assert outcomes(sandbox, ECHO) == []


@pytest.mark.needs("landlock")
def test_an_abandoned_run_is_ended_and_closing_leaves_no_process():
    before = descendants(os.getpid())
    with closing(opened("native")) as sandbox:
        assert descendants(os.getpid()) == before
        for _ in range(5):
            with closing(sandbox.run(COUNTER, "solve", ["[]"] * 100, [1] * 100)) as run:
                next(run)
        assert outcomes(sandbox, ECHO, 1) == [1]
        started = descendants(os.getpid()) - before
        eventually(lambda: sum(map(is_alive, started)) <= 5)  # The supervisor, the zygote and 3 spares.
    assert not any(map(is_alive, started))
    with pytest.raises(Fault, match="closed"):
        outcomes(sandbox, ECHO, 1)


def test_closing_interrupts_a_run_in_another_thread():
    sandbox = opened("native")
    outcomes(sandbox, ECHO, 1)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(outcomes, sandbox, SPIN, 1, limit=1000)
        time.sleep(0.05)
        sandbox.close()
        with pytest.raises(Fault):
            running.result()


@pytest.mark.needs("landlock")
@pytest.mark.parametrize("depth", [0, 1, 2], ids=["supervisor", "zygote", "child"])
def test_a_process_killed_from_outside_is_a_fault_and_is_replaced(depth):
    before = children(os.getpid())
    with closing(opened("native")) as sandbox:
        run = sandbox.run(COUNTER, "solve", ["[]"] * 9, [1] * 9)
        next(run)
        victims = children(os.getpid()) - before
        for _ in range(depth):
            victims = set().union(*map(children, victims))
        for pid in victims:
            os.kill(pid, signal.SIGKILL)
        with pytest.raises(Fault):
            list(run)
        assert outcomes(sandbox, ECHO, 1) == [1]


@pytest.mark.parametrize("kind", [*KINDS, "none"])
def test_nothing_outlives_a_killed_host(kind):
    body = f"""
for call in sandbox.run({SPIN!r} + "\\n    sum(range(10**7))", "solve", ["[0]", "[1]"], [1000, 1000]):
    print(call.status)
"""

    def containers():
        return set(subprocess.check_output(["podman", "ps", "-aq"]).split()) if kind == "container" else set()

    before = containers()
    with script(body, kind) as host:
        assert host.stdout.readline() == "ok\n"
        started, new_containers = descendants(host.pid), containers() - before
        assert started
    eventually(lambda: not any(map(is_alive, started)) and not new_containers & containers())


@pytest.mark.parametrize("kind", KINDS)
def test_ctrl_c_does_not_reach_the_code(kind):
    body = f"""
import os, signal
signal.signal(signal.SIGINT, lambda *_: None)
for call in sandbox.run({COUNTER!r}, "solve", ["[]"] * 3, [1] * 3):
    print(call.value)
    os.killpg(0, signal.SIGINT)
"""
    with script(body, kind) as host:
        assert host.stdout.read().split() == ["0", "1", "2"]


def test_an_interrupted_run_leaves_no_reply_for_the_next():
    body = f"""
import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    list(sandbox.run({SPIN!r}, "solve", ["[1]"], [1000]))
except KeyboardInterrupt:
    print(next(sandbox.run({ECHO!r}, "solve", ["[5]"], [1])).value)
"""
    with script(body) as host:
        assert host.stdout.read() == "5\n"


def test_too_low_a_hard_limit_on_memory_stops_the_run():
    body = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20, 400 * 2**20))
try:
    sandbox.check()
except Exception as error:
    print(repr(error))
"""
    with script(body) as host:
        assert "UsageError('in the native sandbox, code gets too little memory" in host.stdout.read()


@pytest.mark.parametrize(("limit", "option"), [("RLIMIT_AS", "-v"), ("RLIMIT_DATA", "-d")])
def test_under_a_low_ulimit_code_runs_but_running_out_of_memory_is_no_verdict(limit, option):
    body = f"""
import resource
resource.setrlimit(resource.{limit}, (900_000 * 1024, 900_000 * 1024))
sandbox.check()
for size in 1000, 950 * 2**20, 1000:
    try:
        print(sandbox.evaluate("def solve(n): return len(bytes(n))", "solve", [[size]]))
    except Exception as error:
        print(error)
"""
    fault = f"code ran out of memory, and `ulimit {option}` is 900000: raise it to 1048576 or more"
    with script(body) as host:
        assert host.stdout.read().splitlines() == ["[('ok', 1000)]", fault, "[('ok', 1000)]"]


@pytest.mark.needs("node")
def test_a_ulimit_too_low_for_node_is_named():
    body = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (600_000 * 1024, 600_000 * 1024))
try:
    sandbox.check("javascript")
except Exception as error:
    print(repr(error))
"""
    with script(body) as host:
        assert re.match(r"UsageError.*`ulimit -v`", host.stdout.read())


def test_the_package_imports_and_explains_itself_without_posix():
    code = """
import os, subprocess, sys, tempfile, pathlib
sys.modules.update(resource=None, fcntl=None, ctypes=None)
from pytest_unbenchmaxxed._sandbox import open_sandbox
sys.platform, os.name, os.environ["PATH"] = "win32", "nt", ""
for choice in "native", "none":
    try: open_sandbox(choice)
    except Exception as error: print(type(error).__name__, error)
"""
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert [line.startswith("UsageError") and "--ubx-sandbox container" in line for line in lines] == [
        True
    ] * 2


def test_auto_is_native_then_container_and_never_none(monkeypatch, tmp_path):
    assert open_sandbox("auto").kind == "native"
    monkeypatch.setattr(confinement, "has_landlock", lambda: False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match=r"no Landlock.*install bubblewrap.*install Docker or Podman"):
        open_sandbox("auto")
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho No permissions to create a namespace >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(UsageError, match=r"no Landlock.*No permissions to create a namespace"):
        open_sandbox("auto")
    (tmp_path / "podman").touch(0o755)
    assert open_sandbox("auto").kind == "container"


def test_an_engine_that_does_not_answer_is_passed_over_and_a_failed_start_is_quoted(monkeypatch, tmp_path):
    scripts = {"docker": "exit 1", "podman": '[ "$1" = version ] || { echo no such image >&2; exit 125; }'}
    for name, text in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with (
        closing(open_sandbox("container")) as sandbox,
        pytest.raises(UsageError, match="no such image; check"),
    ):
        sandbox.check()


@pytest.mark.needs("landlock")
def test_a_missing_node_names_the_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match=r"Node 18 or later was not found: install"):
        open_sandbox("native").check("javascript")
