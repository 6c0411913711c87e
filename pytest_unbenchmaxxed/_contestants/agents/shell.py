"""The least that lets a plain model work in a workspace: one tool, which runs a command."""

from functools import partial
from typing import Any

from pytest_unbenchmaxxed._calls import Journal
from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents.trial import AgentOptions, Trial, run_trial
from pytest_unbenchmaxxed._contestants.agents.wires import function, parse_arguments
from pytest_unbenchmaxxed._contestants.contestant import Conversation, CutShort, Log
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._records import Answer, Cut, Message, Submission
from pytest_unbenchmaxxed._sandbox.workspace import Workspaces

# Saved answers stay good until the instructions, the tool or its limits change.
SHELL_LOOP_VERSION = "1"
COMMAND_SECONDS = 120
MAX_OUTPUT = 16_000
INSTRUCTIONS = (
    "You work alone in a Linux folder that holds the task's files, with no network. "
    "Use the shell tool to do the task. When it is done, reply without calling the tool."
)
USAGE = 'The only tool is shell, and its arguments are {"command": "..."}.'
SHELL = function(
    "shell",
    "Run a bash command in the task's folder. Files last between calls; processes and variables do not.",
    {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
)


def shell_loop(
    workspace: Workspace,
    model: Model,
    workspaces: Workspaces,
    options: AgentOptions,
    journal: Journal,
    log: Log,
) -> Submission:
    """One trial, until the model calls no tool or meets a limit of `options`, which is then the `cut`."""

    def work(trial: Trial) -> Submission:
        chat = Conversation(trial.replay.ask)
        cut = _Loop(trial, chat, options).work(workspace.prompt)
        answer = Answer() if cut else trial.collect(chat.replies[-1].text)
        return Submission(answer=answer, cut=cut, usage=chat.usage, timeout=options.timeout)

    open_space = partial(workspaces.create, workspace.files, environment=workspace.environment)
    return run_trial(work, open_space, workspace, model, journal, log)


class _Loop:
    def __init__(self, trial: Trial, chat: Conversation, options: AgentOptions) -> None:
        self._space = trial.space
        self._clock = trial.replay.clock
        self._chat = chat
        self._options = options

    def work(self, prompt: str) -> Cut | None:
        messages: list[Message] = [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": prompt},
        ]
        self._clock.start()
        for _ in range(self._options.max_requests):
            try:
                messages.append(message := self._chat(list(messages), [SHELL]))
            except CutShort:
                return self._chat.replies[-1].cut
            for call in message.get("tool_calls", ()):
                if self._seconds_left() > 0:
                    messages.append({"role": "tool", "tool_call_id": call["id"], "content": self._run(call)})
            if self._seconds_left() <= 0:
                return "late"
            if not message.get("tool_calls"):
                return None
        return "out-of-requests"

    def _seconds_left(self) -> float:
        return self._options.timeout - self._clock.seconds

    def _run(self, call: dict[str, Any]) -> str:
        arguments = parse_arguments(call)
        if mistake := _mistake(call["function"]["name"], arguments):
            return f"Nothing was run: {mistake}. {USAGE}"
        command = arguments["command"]
        limit = min(COMMAND_SECONDS, self._seconds_left())
        # Read from stdin, since an argument cannot hold a large file.
        script = 'exec 2>&1; eval "$(cat)"'
        done = self._space.run(["bash", "-c", script], stdin=command, timeout=limit, max_output=MAX_OUTPUT)
        ending = f"killed after {limit:.0f} s" if done.timed_out else f"exit status {done.status}"
        return f"{done.stdout}\n[{ending}]".lstrip("\n")


def _mistake(name: str, arguments: dict[str, Any]) -> str | None:
    if name != "shell":
        return "there is no such tool"
    if "invalid_json" in arguments:
        return "the arguments are not a valid JSON object"
    return None if isinstance(arguments.get("command"), str) else "command is missing or is not a string"
