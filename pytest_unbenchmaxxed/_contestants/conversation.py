"""The calls that make up one answer."""

from collections.abc import Callable, Sequence
from typing import Any

from pytest_unbenchmaxxed._records import Message, Reply, Usage


class CutShort(Exception):
    """A reply was truncated, refused or late, which ends the answer."""


class Conversation:
    """A `Chat` that keeps every reply, for their usage."""

    def __init__(self, call: Callable[[Sequence[Message], Sequence[dict[str, Any]]], Reply]) -> None:
        self._call = call
        self.replies: list[Reply] = []

    def __call__(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]] = ()) -> Message:
        reply = self._call(messages, tools)
        self.replies.append(reply)
        if reply.cut:
            raise CutShort
        return dict(reply.message)

    @property
    def usage(self) -> Usage:
        return Usage.total([reply.usage for reply in self.replies])
