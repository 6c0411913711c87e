"""Workspaces under a real Podman. Run `podman-image.sh` first."""

import pytest

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import load_harnesses
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces
from tests.support.agents import fake_cli, served_agent
from tests.support.model_server import Say, in_turn
from tests.support.workspace_checks import ConfinedWorkspace

pytestmark = pytest.mark.heavy

IMAGE = "localhost/ubx-sandbox-test"
OPTIONS = ["--pull=never", "--runtime=runc", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]


def podman(*options, image=IMAGE):
    return open_workspaces("container", engine="podman", image=image, run_options=[*OPTIONS, *options])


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
