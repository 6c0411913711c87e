"""Workspaces under a real Podman. Run `podman-image.sh` first."""

from contextlib import closing

import pytest

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import load_harnesses
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._sandbox import open_sandbox
from tests.heavy.environments import conda_forge
from tests.support.agents import fake_cli, served_agent
from tests.support.model_server import Say, in_turn
from tests.support.workspace_checks import ConfinedWorkspace, sh

pytestmark = [pytest.mark.heavy, pytest.mark.needs("podman")]

IMAGE = "localhost/ubx-sandbox-test"
OPTIONS = ["--pull=never", "--runtime=runc", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]


def in_podman(*options, image=IMAGE):
    return open_sandbox("container", engine="podman", image=image, run_options=[*OPTIONS, *options])


def podman(*options, image=IMAGE):
    return in_podman(*options, image=image).workspaces


def with_python(version, folder):
    """Options that give the image another Python."""
    prefix = conda_forge(folder / "python", f"python={version}")
    return f"--volume={prefix}:/opt/python:ro", "--env=PATH=/opt/python/bin:/usr/bin"


@pytest.fixture(scope="module")
def workspaces():
    return podman()


class TestContainer(ConfinedWorkspace):
    pass


def test_an_agent_in_a_container_reaches_the_proxy(tmp_path):
    profile = fake_cli(tmp_path)
    workspaces = podman(f"--volume={tmp_path}/bin/seventh:/usr/bin/seventh:ro")
    script = in_turn(Say(tool_calls=[("sh", {"line": "echo 42 > out"})]), "Done.")
    with served_agent(profile, script, workspaces) as (agent, _):
        agent.check()
        assert agent.solve(Workspace(prompt="Go.")).answer.files == {"out": "42\n"}


def test_a_cli_missing_from_the_image_is_named(workspaces):
    refused = pytest.raises(UsageError, match=r"needs the command pi; .*docker/Dockerfile")
    with served_agent(load_harnesses()["pi"], in_turn(""), workspaces) as (agent, _), refused:
        agent.check()


def test_a_missing_image_is_named():
    with pytest.raises(UsageError, match="localhost/ubx-absent"):
        podman(image="localhost/ubx-absent").check()


def test_an_image_with_another_python_than_the_hosts_and_no_pytest_works(tmp_path):
    with closing(in_podman(*with_python("3.14", tmp_path))) as sandbox:
        sandbox.check()
        code = "import sys\ndef version(): return sys.version_info[:2]"
        assert sandbox.evaluate(code, "version", [[]]) == [("ok", (3, 14))]
        with sandbox.workspaces.create({"test_it.py": "def test(): pass"}) as box:
            output = sh(box, "pytest").stdout
    assert "Python 3.14" in output and "1 passed" in output


def test_an_image_with_python_3_10_is_named(tmp_path):
    with closing(in_podman(*with_python("3.10", tmp_path))) as sandbox:
        for check in (sandbox.check, sandbox.workspaces.check):
            with pytest.raises(UsageError, match=r"the image has Python 3\.10, and 3\.11 or later is needed"):
                check()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--env=PATH=/nowhere", "python3.*not found"),
        ("--volume=/dev/null:/usr/bin/bash", "the image has no bash"),
        ("--volume=/dev/null:/usr/bin/node", "Node 18 or later was not found in the image"),
    ],
)
def test_what_else_an_image_lacks_is_named(option, message):
    with closing(in_podman(option)) as sandbox, pytest.raises(UsageError, match=message):
        sandbox.workspaces.check()
        sandbox.check("javascript")
