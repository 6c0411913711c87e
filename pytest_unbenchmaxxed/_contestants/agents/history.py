"""Keeps what a model wants back in later turns and a CLI's wire cannot carry, such as signed reasoning."""

import itertools
import re

from pytest_unbenchmaxxed._records import Message

_OUR_ID = re.compile(r"call_ubx\d{6}")
_CARRIED = ("role", "content", "tool_calls")


class History:
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._calls: dict[str, tuple[Message, Message]] = {}
        self._by_text: dict[str, Message] = {}

    def remember(self, message: Message) -> Message:
        """The message for the CLI. Its calls get ids of our own, since some servers repeat theirs."""
        extras = {key: value for key, value in message.items() if key not in _CARRIED}
        text, calls = message.get("content") or "", []
        for call in message.get("tool_calls", ()):
            ours = f"call_ubx{next(self._numbers):06}"
            self._calls[ours] = (call, extras)
            calls.append({"id": ours, "type": "function", "function": call["function"]})
        if not calls:
            self._by_text[text.strip()] = extras
        return {"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})

    def restore(self, message: Message) -> Message:
        if message["role"] == "tool":
            call, _ = self._find(message["tool_call_id"])
            return message | {"tool_call_id": call["id"]}
        if message["role"] != "assistant":
            return message
        if "tool_calls" not in message:
            return message | self._by_text.get(message["content"].strip(), {})
        found = [self._find(call["id"]) for call in message["tool_calls"]]
        # The CLI's arguments stand: it may have shortened them, or mended broken ones.
        calls = [
            sent | original | {"function": sent["function"]}
            for sent, (original, _) in zip(message["tool_calls"], found, strict=True)
        ]
        return message | found[0][1] | {"tool_calls": calls}

    def _find(self, identifier: str) -> tuple[Message, Message]:
        """A CLI may add a prefix to an id."""
        match = _OUR_ID.search(identifier)
        return self._calls.get(match[0] if match else "", ({"id": identifier}, {}))
