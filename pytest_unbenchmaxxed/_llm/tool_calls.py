"""Tool calls: put together from a stream's fragments, and made fit to be sent back."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_unbenchmaxxed._records import Message

Tool = Mapping[str, Any]

_INVALID_NAME = "invalid_name"
_UNPARSED = "(the server could not parse this call)"
# What servers send where a call has no arguments, or none yet.
_BLANKS = ("", '""', "null")
_PLACEHOLDERS = (*_BLANKS, "{}")


@dataclass(frozen=True, repr=False)
class Fragment:
    index: int | None = None
    id: str = ""
    name: str = ""
    arguments: str = ""
    extras: Mapping[str, Any] = field(default_factory=dict)
    """What the next turn must carry along with the call, such as a signature."""


@dataclass(repr=False)
class _IncomingCall:
    index: int | None
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def whole(self) -> bool:
        return bool(self.pieces) and self.pieces[-1].rstrip().endswith("}") and _is_object(self.arguments)

    @property
    def open(self) -> bool:
        """The next fragment could be a value inside these arguments."""
        return self.pieces[-1].rstrip().endswith((":", "[", ","))

    @property
    def blank(self) -> bool:
        return all(piece.strip() in _BLANKS for piece in self.pieces)

    @property
    def arguments(self) -> str:
        """Undoes what servers add between fragments. What the model itself got wrong stays wrong."""
        joined = "".join(self.pieces)
        if _is_object(joined):
            return joined
        real = [n for n, piece in enumerate(self.pieces) if piece.strip() not in _PLACEHOLDERS]
        if not real:
            return "{}"
        *earlier, last = pieces = self.pieces[real[0] : real[-1] + 1]
        # Some servers end with the whole arguments once more, or send all of them so far each time.
        repeats = "".join(earlier) == last or all(map(last.startswith, earlier))
        mended = last if repeats else "".join(pieces)
        return mended if _is_object(mended) else joined


class CallAssembler:
    """Servers may give every call the same index or id, or none, and may repeat the name in each fragment."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._offered = _names(tools)
        self._calls: list[_IncomingCall] = []

    def __bool__(self) -> bool:
        return bool(self._calls)

    def add(self, fragment: Fragment) -> None:
        call = self._latest(fragment)
        if call is None or self._opens_another(fragment, call):
            self._calls.append(call := _IncomingCall(fragment.index))
        call.id = call.id or fragment.id
        if not call.name or self._continues_name(fragment, call):
            call.name += fragment.name
        call.pieces += filter(None, [fragment.arguments])
        call.extras |= fragment.extras

    def calls(self, turn: int) -> list[Message]:
        """Each has an id of its own."""
        made: dict[str, Message] = {}
        for before, call in zip([None, *self._calls], self._calls, strict=False):
            closes_the_last = before and (before.index, before.name) == (call.index, call.name)
            if not (closes_the_last and call.blank and not call.id):
                identifier = call.id if call.id and call.id not in made else _own_id(turn, len(made))
                made[identifier] = _written(identifier, self._meant(call.name), call.arguments) | call.extras
        return list(made.values())

    def unparsed(self, attempt: str, turn: int) -> Message:
        """Stands for a call that the server rejected, so that the model is told and no tool runs."""
        meant = [name for name in self._offered if name in attempt]
        name = max(meant, key=len) if meant else next(iter(self._offered), _INVALID_NAME)
        return _written(_own_id(turn, 0), name, _UNPARSED)

    def _meant(self, name: str) -> str:
        """A server's parser may leave its chat format's namespace, counter or control token on a name."""
        bare = re.sub(r"^functions\.|(?::\d+|<\|.*)$", "", name.strip())
        return bare if name not in self._offered and bare in self._offered else name

    def _latest(self, fragment: Fragment) -> _IncomingCall | None:
        at_index = None
        for call in reversed(self._calls):
            same_index = fragment.index in (None, call.index) or call.index is None
            if fragment.id and fragment.id == call.id and (same_index or not fragment.name):
                return call
            if same_index and not fragment.id:
                return call
            at_index = at_index or (call if same_index else None)
        return at_index

    def _opens_another(self, fragment: Fragment, call: _IncomingCall) -> bool:
        if fragment.id and call.id and fragment.id != call.id:
            return bool(fragment.name) or (call.whole and fragment.arguments.strip() not in _BLANKS[1:])
        if not (fragment.name and call.name) or self._continues_name(fragment, call):
            return False
        if fragment.name != call.name:
            return True
        if fragment.id and fragment.id == call.id:
            repeated = call.arguments in ("{}", fragment.arguments)
            return call.whole and _is_object(fragment.arguments) and not repeated
        # A whole call may follow one that the model got wrong.
        return call.whole or (len(call.pieces) == 1 and _is_object(fragment.arguments) and not call.open)

    def _continues_name(self, fragment: Fragment, call: _IncomingCall) -> bool:
        longer = call.name + fragment.name
        return (
            not call.pieces
            and fragment.name not in self._offered
            and any(name.startswith(longer) for name in self._offered)
        )


def sendable(messages: Sequence[Message], tools: Sequence[Tool]) -> list[Message]:
    """A server may refuse a history that holds a malformed call, which would turn a miss into a fault."""
    offered = _names(tools)

    def mended(call: Message) -> Message:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        arguments = json.dumps(arguments) if isinstance(arguments, dict) else str(arguments)
        function = {
            "name": name
            if name in offered or re.fullmatch(r"[A-Za-z][\w-]{0,63}", name, re.ASCII)
            else _INVALID_NAME,
            "arguments": arguments if _is_object(arguments) else "{}",
        }
        return call | {"function": function}

    return [
        message | {"tool_calls": list(map(mended, message["tool_calls"]))}
        if message.get("tool_calls")
        else message
        for message in messages
    ]


def _names(tools: Sequence[Tool]) -> list[str]:
    return [tool["function"]["name"] for tool in tools if "function" in tool]


def _own_id(turn: int, position: int) -> str:
    """Mistral's models take nine letters and digits, and no other form."""
    return f"c{turn:04}n{position:03}"


def _written(identifier: str, name: str, arguments: str) -> Message:
    return {"id": identifier, "type": "function", "function": {"name": name, "arguments": arguments}}


def _is_object(text: str) -> bool:
    try:
        # Python reads NaN, which is no JSON; `int` raises on it.
        return isinstance(json.loads(text, parse_constant=int), dict)
    except (ValueError, RecursionError):
        return False
