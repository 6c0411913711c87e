"""What every trial in a workspace has in common, whoever works in it."""

from dataclasses import dataclass
from pathlib import Path

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Answer
from pytest_unbenchmaxxed._sandbox.workspace import Space

SETUP_SECONDS = 300


@dataclass(frozen=True)
class AgentOptions:
    timeout: float = 300.0
    max_requests: int = 50
    logins: tuple[Path, ...] = ()


def set_up(space: Space, workspace: Workspace) -> None:
    if workspace.setup and space.run(["bash", "-lc", workspace.setup], timeout=SETUP_SECONDS).status:
        raise Fault("the task's setup script failed")


def collect(space: Space, workspace: Workspace, last_message: str) -> Answer:
    files = space.read()
    if workspace.answer_file:
        return Answer(text=files.get(workspace.answer_file, ""))
    return Answer(text=last_message, files=files)
