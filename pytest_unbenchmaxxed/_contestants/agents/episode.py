"""Lets an agent play a task that is posed through tools, by a command in its workspace.

The category poses the task as it would to a model, outside the workspace, and each use of the command is
that model's next reply. So the agent learns only what a model would, and the same limits hold.
"""

import inspect
import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._categories.protocol import Chat, Workspace
from pytest_unbenchmaxxed._contestants.agents import tool_command
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Answer, Message
from pytest_unbenchmaxxed._sandbox.workspace import EXECUTABLES

Pose = Callable[[Chat], Answer]
MAX_CALL_CHARACTERS = 100_000
NO_MORE_CALLS = '{"error": "no calls are left, so this one was not made"}'
LAST_CALL = '{"note": "that was the last call that counts"}'
_HOW = """\
The task's tools are not among your own. Call one from the shell, in this folder, with its arguments as JSON:

    ./tool NAME '{"argument": "value"}'

It prints the result. Only these count as the task's tool calls. Shell commands that you start together may \
run in any order, so put calls whose order matters in one command. The task's tools:"""


class _Turn(NamedTuple):
    """What the category says to its model."""

    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]]


class _Abandoned(BaseException):
    """Unwinds a category's `pose`, whatever errors that catches."""


def command_files(port: int) -> dict[str, str]:
    source = f'#!/usr/bin/env python3\n{inspect.getsource(tool_command)}\n\nmain("127.0.0.1:{port}")\n'
    return {"tool": source, EXECUTABLES: "tool"}


def workspace_of(pose: Pose) -> Workspace:
    """What a model would be told first, with the way to call the tools."""
    with Episode(pose) as episode:
        messages, tools = episode.opening
    offers = "\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in tools)
    return Workspace(prompt="\n\n".join([*(each["content"] for each in messages), _HOW, offers]))


class Episode:
    """One play of a task, from its start. Calls may come from any thread, and are made one at a time."""

    def __init__(self, pose: Pose) -> None:
        self._calls = 0
        self._pose = pose
        self._lock = threading.Lock()
        self._replies: SimpleQueue[Message | None] = SimpleQueue()
        self._turns: SimpleQueue[_Turn | None] = SimpleQueue()
        self._answer: Future[Answer] = Future()
        self._thread = threading.Thread(target=self._play, daemon=True)

    def __enter__(self) -> "Episode":
        self._thread.start()
        if (opening := self._turns.get()) is None:
            self._answer.result()
            raise Fault("the task's category asked its contestant nothing")
        self.opening = opening
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._replies.put(None)
            self._thread.join()

    @property
    def fault(self) -> BaseException | None:
        return self._answer.exception() if self._answer.done() else None

    def call(self, request: str) -> str:
        """`request` is a tool's name, and on the next lines its arguments. Gives what the agent is shown."""
        name, _, arguments = request[:MAX_CALL_CHARACTERS].partition("\n")
        with self._lock:
            if self._answer.done():
                return NO_MORE_CALLS
            self._calls += 1
            function = {"name": name, "arguments": arguments or "{}"}
            call = {"id": f"call_{self._calls}", "type": "function", "function": function}
            if turn := self._say({"role": "assistant", "content": "", "tool_calls": [call]}):
                return _since_reply(turn.messages)
            return (not self.fault and _since_reply(self._answer.result().transcript)) or LAST_CALL

    def finish(self, last_message: str) -> Answer:
        with self._lock:
            if not self._answer.done() and self._say({"role": "assistant", "content": last_message}):
                raise Fault(
                    "the task's category asks again after the last message, which no agent can answer"
                )
            return self._answer.result()

    def _say(self, reply: Message) -> _Turn | None:
        """None once the category has its answer."""
        self._replies.put(reply)
        return self._turns.get()

    def _play(self) -> None:
        with suppress(_Abandoned):
            try:
                self._answer.set_result(self._pose(self._chat))
            except Exception as error:  # Raised again in the trial's own thread.
                self._answer.set_exception(error)
        if not self._answer.done():
            self._answer.set_result(Answer())
        self._turns.put(None)

    def _chat(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]] = ()) -> Message:
        self._turns.put(_Turn(list(messages), tools))
        if (reply := self._replies.get()) is None:
            raise _Abandoned
        return reply


def _since_reply(messages: Sequence[Message]) -> str:
    replies = [n for n, message in enumerate(messages, 1) if message["role"] == "assistant"]
    return "\n".join(str(message["content"]) for message in messages[max(replies, default=0) :])
