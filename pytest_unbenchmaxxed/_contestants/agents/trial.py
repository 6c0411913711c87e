"""What every trial in a workspace has in common, whoever works in it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from pytest_unbenchmaxxed._calls import Journal
from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents.replay import Replay
from pytest_unbenchmaxxed._contestants.contestant import Log
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._records import Answer, Submission
from pytest_unbenchmaxxed._sandbox.workspace import Finished, Space

SETUP_SECONDS = 300
LOGGED_CHARACTERS = 100_000


@dataclass(frozen=True)
class AgentOptions:
    timeout: float = 300.0
    max_requests: int = 50
    logins: tuple[Path, ...] = ()


@dataclass(frozen=True, repr=False)
class Trial:
    """A workspace that is ready for work, and the way to the model."""

    workspace: Workspace
    space: Space
    replay: Replay
    log: Log

    def collect(self, last_message: str) -> Answer:
        files = self.space.read()
        if self.workspace.answer_file:
            return Answer(text=files.get(self.workspace.answer_file, ""))
        return Answer(text=last_message, files=files)


def run_trial(
    work: Callable[[Trial], Submission],
    open_space: Callable[[], AbstractContextManager[Space]],
    workspace: Workspace,
    model: Model,
    journal: Journal,
    log: Log,
) -> Submission:
    """Saved replies that lead straight to a fault would do so at every resume, so they are given up."""
    dead_end = False
    while True:
        with open_space() as space:
            # Not sooner: the fault may have been Ctrl-C, after which no workspace opens.
            if dead_end:
                journal.forget()
            replay = Replay(journal, model, [workspace.prompt, *_set_up(space, workspace, log).values()])
            try:
                return work(Trial(workspace, space, replay, log))
            except Fault as fault:
                if isinstance(fault, Halt) or not (dead_end := replay.repeated_last_run):
                    raise


def _set_up(space: Space, workspace: Workspace, log: Log) -> dict[str, str]:
    """Gives the files that the agent will find."""
    if not workspace.setup:
        return workspace.files
    done = space.run(["bash", "-lc", workspace.setup], timeout=SETUP_SECONDS)
    if done.status:
        raise Fault(f"the task's setup script failed; {keep_output(log, 'setup', done)}")
    return space.read()


def keep_output(log: Log, name: str, done: Finished) -> str:
    """Save what a program printed, and say where in words that are safe to publish."""
    streams = (("stdout", done.stdout), ("stderr", done.stderr))
    printed = "".join(f"--- {stream}\n{_shortened(text)}\n" for stream, text in streams)
    try:
        path = log(name, f"exit status {done.status}\n{printed}")
    except OSError as error:
        return f"its output could not be saved: {error.strerror}"
    if path.is_absolute() and not path.is_relative_to(Path.cwd()):
        inside = path.parts[-1 - path.parts[::-1].index("suites") :]
        return f"its output is in {Path(*inside)} in the private folder"
    return f"its output is in {path.absolute().relative_to(Path.cwd())}"


def _shortened(text: str) -> str:
    half = LOGGED_CHARACTERS // 2
    return text if len(text) <= LOGGED_CHARACTERS else f"{text[:half]}\n[output cut]\n{text[-half:]}"
