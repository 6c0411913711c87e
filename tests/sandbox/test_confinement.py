"""Every target here is made by the test, or is the sandbox's own."""

import os
import socket
from contextlib import closing

import pytest

from pytest_unbenchmaxxed import UsageError, _values
from pytest_unbenchmaxxed._sandbox import open_sandbox, selftest
from pytest_unbenchmaxxed._sandbox.inside.confinement import GUARDED, HARMLESS
from pytest_unbenchmaxxed._sandbox.launchers import source_of
from pytest_unbenchmaxxed._sandbox.limits import MAX_THREADS
from tests.support.sandboxes import KINDS, calls, opened, outcomes


def test_the_self_test_passes(sandbox):
    sandbox.check()


def test_every_escape_of_the_self_test_works_without_confinement():
    unconfined = open_sandbox("none")
    try:
        with selftest._escapes() as escapes:
            inputs = [_values.encode(list(escape)) for escape in escapes.items()]
            results = unconfined.run(source_of("probe.py"), "probe", inputs, [5] * len(inputs))
            refused = [name for name, call in zip(escapes, results, strict=True) if call.status != "ok"]
        assert refused == ["read the environment"]
    finally:
        unconfined.close()


def test_the_self_test_notices_missing_confinement():
    unconfined = open_sandbox("none")

    class Impostor:
        kind, run = "native", unconfined.run

    try:
        unconfined.check()
        with pytest.raises(UsageError, match="code can read a file"):
            selftest.check(Impostor, "python", "")
    finally:
        unconfined.close()


@pytest.mark.parametrize(
    "statement",
    [
        "open(path).read()",
        "open(path, 'a').write('x')",
        "open(path + '.new', 'w')",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(path, 0)",
        "os.chmod(path, 0o777)",
        "os.unlink(path)",
        "os.listdir(os.path.dirname(path))",
        "os.mkdir(path + '.d')",
        "ctypes.CDLL(None).memfd_create(b'a', 0) < 0 and open(path)",
        "socket.socket(socket.AF_UNIX)",
        "socket.socketpair(type=socket.SOCK_DGRAM)",
        "os.fork() or os._exit(0)",
        "os.execv(sys.executable, ['python', '-c', ''])",
        "os.kill(os.getppid(), 0)",
        "fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())",
        "resource.prlimit(0, resource.RLIMIT_AS, (2**29, 2**29))",
        "os.nice(1)",
        "os.setsid()",
    ],
)
def test_refused(sandbox, tmp_path, statement):
    bait = tmp_path / "suite.json"
    bait.write_text("expected")
    code = f"import ctypes, fcntl, os, resource, socket, sys\ndef solve(path): {statement}"
    [call] = calls(sandbox, code, str(bait))
    assert call.detail.startswith(("PermissionError", "FileNotFoundError"))
    assert list(tmp_path.iterdir()) == [bait]
    assert bait.read_text() == "expected"


def test_a_listener_hears_nothing(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = "import socket\ndef solve(port): socket.create_connection(('127.0.0.1', port))"
        assert outcomes(sandbox, code, listener.getsockname()[1]) == ["crash"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_packages_and_this_machines_proc_cannot_be_read(sandbox):
    code = """
import os
def solve(path):
    path = path.replace("STDLIB", os.path.dirname(os.__file__))
    os.listdir(path)[0] if os.path.isdir(path) else open(path).close()
"""
    paths = [_values.__file__, pytest.__file__, "STDLIB/site-packages", "STDLIB/site-packages/README.txt"]
    paths.append(f"/proc/{os.getpid()}/environ")
    assert outcomes(sandbox, code, *paths, "STDLIB/os.py") == ["crash"] * 5 + [None]


@pytest.mark.needs("landlock")
@pytest.mark.parametrize("sandbox", KINDS, indirect=True)
def test_with_landlock_codes_own_proc_cannot_be_read(sandbox):
    assert outcomes(sandbox, "solve = open", "/proc/self/status") == ["crash"]


@pytest.mark.needs("bubblewrap", "node")
def test_without_landlock_bubblewrap_confines_both_languages():
    code = """
def solve(path):
    try: open(path, "r+").close()
    except OSError: return False
    return True
"""
    with closing(opened("bubblewrap")) as sandbox:
        assert sandbox.kind == "native"
        sandbox.check()
        sandbox.check("javascript")
        paths = [os.devnull, os.__file__, __file__, "/proc/1/mem"]
        assert outcomes(sandbox, code, *paths) == [True, False, False, False]


def test_a_child_inherits_no_environment_and_no_descriptor(sandbox):
    code = """
import os
def solve(_): return [dict(os.environ), [fd for fd in range(64) if os.path.exists(fd)]]
"""
    assert outcomes(sandbox, code, 0) == [[{}, [0, 1, 2, 3]]]


def test_threads_are_limited(sandbox):
    code = """
import _thread, time
def solve(n):
    _thread.stack_size(2**16)
    for _ in range(n): _thread.start_new_thread(time.sleep, (9,))
    time.sleep(9)
"""
    assert outcomes(sandbox, code, MAX_THREADS) == ["crash"]


def test_state_does_not_pass_from_one_job_to_the_next(sandbox):
    code = "import math\ndef solve(_):\n    math.seen = getattr(math, 'seen', 0) + 1\n    return math.seen"
    assert [outcomes(sandbox, code, 0) for _ in range(3)] == [[1]] * 3


def test_nothing_of_an_earlier_job_is_in_a_childs_memory():
    """Unconfined, so that the child can find its own pages. Children are made in the same way."""
    search = """
import ctypes, re
def solve(suffixes):
    found = set()
    for line in open("/proc/self/maps").readlines():
        if " rw" in line:
            start, end = (int(part, 16) for part in line.split()[0].split("-"))
            pages = (ctypes.c_char * (end - start)).from_address(start)
            found |= set(re.findall(b"plante[d]-(code|input|output|own)", pages))
    return [name.decode() for name in found]
"""
    unconfined = open_sandbox("none")
    try:
        for _ in range(3):
            reference = "def solve(x): return 'planted-output' * 999  # planted-code"
            assert calls(unconfined, reference, "planted-input")[0].status == "ok"
        assert outcomes(unconfined, search, "planted-own") == [["own"]]
    finally:
        unconfined.close()


FORGER = """
import os, struct, sys, time
def reply(kind, body, token=None):
    frame = sys._getframe()
    while "self" not in frame.f_locals: frame = frame.f_back
    os.write(3, (token or frame.f_locals["self"]._token) + kind + struct.pack("<I", len(body)) + body)
"""


@pytest.mark.parametrize(
    "statement",
    [
        "reply(b'o', b'7'); reply(b'o', b'8')",
        "reply(b'o', b'7'); time.sleep(0.03); reply(b'o', b'8')",
        "reply(b'o', b'8', bytes(8))",
        "reply(b'?', b'')",
        "os.write(3, b'x' * 100_000)",
    ],
)
def test_writing_to_the_channel_cannot_touch_another_test(sandbox, statement):
    code = f"{FORGER}\ndef solve(n):\n    if n == 2: {statement}\n    return n"
    first, _, *rest = outcomes(sandbox, code, 1, 2, 3, 4)
    assert [first, *rest] == [1, 3, 4]


def test_claiming_to_have_returned_does_not_stop_the_charge(sandbox):
    code = f"""{FORGER}
def solve(n):
    reply(b"r", b"")
    token = os.read(3, 13)[:8]
    while time.process_time() < 0.3: sum(range(1000))
    reply(b"o", b"1", token)
    time.sleep(9)
"""
    assert outcomes(sandbox, code, 0, limit=0.1) == ["timeout"]


@pytest.mark.parametrize("column", [0, 1])
def test_no_two_system_calls_share_a_number(column):
    numbers = [row[column] for row in (*HARMLESS.values(), *GUARDED.values()) if row[column] is not None]
    assert len(numbers) == len(set(numbers))
