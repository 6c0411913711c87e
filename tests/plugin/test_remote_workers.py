"""Grading on execnet socket servers that have no key and no `.private/`."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.agents import native_workspaces
from tests.support.project import wait_until

SERVE = """
import execnet.script.socketserver as server
from execnet.gateway_base import get_execmodel

server.execmodel = get_execmodel("main_thread_only")
listener = server.bind_and_listen("127.0.0.1:0", server.execmodel)
open("port", "w").write(f"{listener.getsockname()[1]}\\n")
server.startserver(listener, loop=False)
"""
DIE = """
import os, signal

def pytest_runtest_logfinish(nodeid):
    if nodeid.endswith("h03]"):
        os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def machines(project, tmp_path_factory):
    native_workspaces()
    # Another machine's disk: the project's folder is empty there.
    elsewhere = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", project.path, "--die-with-parent"]
    with ExitStack() as stack:

        def start(conftest=""):
            folder = tmp_path_factory.mktemp("machine")
            (folder / "conftest.py").write_text(conftest)
            environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH")}
            process = subprocess.Popen([*elsewhere, sys.executable, "-c", SERVE], cwd=folder, env=environment)
            stack.enter_context(process)
            stack.callback(process.kill)
            port = folder / "port"
            wait_until(lambda: port.exists() and port.read_text().endswith("\n"))
            return f"--tx=socket=127.0.0.1:{port.read_text().strip()}//chdir={folder}"

        yield start


def run(project, *flags):
    """Not through pytester, whose `--basetemp` would name a folder on this machine."""
    with project.start(*flags) as process:
        output = process.communicate()[0]
    print(output)
    return process.returncode, output


def test_remote_workers_give_the_same_verdicts(project, machines):
    project.run(*project.tasks(4), "--ubx-models", "bolt/half,acme/good", "--junitxml=junit.xml")
    status, output = run(
        project, "--ubx-suite", "latest", machines(), machines(), "-v", "--junitxml=remote.xml"
    )
    assert status == 0
    assert "[gw0]" in output and "[gw1]" in output
    assert project.verdicts("remote.xml") == project.verdicts()


@pytest.mark.parametrize("survivors", [1, 0])
@pytest.mark.heavy
def test_a_machine_that_dies_makes_the_run_incomplete(project, machines, survivors):
    workers = [machines(DIE), *(machines() for _ in range(survivors))]
    status, output = run(
        project, *project.tasks(4), "--ubx-models", "acme/good", *workers, "--junitxml=junit.xml"
    )
    assert status == 11 and "incomplete" in output
    assert project.scores == {"acme/good": None}
    assert list(project.verdicts().values()).count("fault") == (1 if survivors else 21)
    assert len(project.cases()) == 24
