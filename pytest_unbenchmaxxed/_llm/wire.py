"""What a wire format is, what it is asked, and the reply that it fills in.

To add one, write a module like `chat_completions`, and give it a kind in `endpoints.KINDS`.
"""

import json
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

import httpx
from httpx_sse import EventSource
from pydantic import (
    AliasChoices,
    AliasPath,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from pytest_unbenchmaxxed._llm.server_errors import ErrorReply, read_error_text
from pytest_unbenchmaxxed._llm.tool_calls import CallAssembler, Fragment, Tool
from pytest_unbenchmaxxed._records import Cut, Message

CAP_FIELDS = ("max_tokens", "max_completion_tokens")
"""The output cap's names. Where one is refused the other is sent, so a call never goes without."""
MAX_REPLY_CHARACTERS = 4_000_000
EVENT_STREAM = "text/event-stream"
_MAX_NAME_CHARACTERS = 200
_API_PATHS = {
    "api.groq.com": "/openai/v1",
    "api.fireworks.ai": "/inference/v1",
    "generativelanguage.googleapis.com": "/v1beta/openai",
    "openrouter.ai": "/api/v1",
}
# Older llama.cpp reports a failure in a field of its own, which a reader of events drops.
_ERROR_FIELD = re.compile(rb"^error:", re.MULTILINE)
Finish = Literal["stop", "calls", "truncated", "refused", "malformed"]
"""Why the model stopped. `malformed`: the server could not parse its tool call."""
Join = Callable[[dict[str, Any], dict[str, Any]], bool]
"""Adds a fragment to the block before it, if it belongs there, and says whether it did."""
Pairs = tuple[tuple[str, str], ...]
T = TypeVar("T")
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, lt=2**53)]


@dataclass(frozen=True)
class Ask:
    """What one call asks of a model. None leaves a setting to the server.

    Messages and tools have the shape of OpenAI's chat completions, which any other format translates.
    """

    model: str
    messages: Sequence[Message] = field(repr=False)
    tools: Sequence[Tool] = field(repr=False)
    output_cap: int | None
    effort: str | None
    temperature: float | None
    cache_marks: frozenset[int] = frozenset()
    """The places of the messages up to which the server should cache the prompt."""


@dataclass(frozen=True)
class Bill:
    """What the server counted. None means that it did not say."""

    input_tokens: int | None = None
    """Including the cached ones."""
    output_tokens: int | None = None
    """Including reasoning, hidden or not."""
    cached_tokens: int = 0
    cost: float | None = None
    written_tokens: int = 0
    """The part of the input that was written to the cache."""


class IncomingReply:
    """A reply as it arrives, in no wire format."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self.started = False
        """A token has come: text, reasoning, a refusal or a tool call."""
        self.reasoned = False
        self.thinks_unseen = False
        """Reasoning has begun of which the server may send nothing until it ends."""
        self.finish: Finish | None = None
        self.ended = False
        """The server has said that nothing more will come."""
        self.error: ErrorReply | None = None
        self.bill = Bill()
        self.model: str | None = None
        self.provider: str | None = None
        self._size = 0
        self._text: list[str] = []
        self._refused = False
        self._thoughts: dict[str, list[str]] = defaultdict(list)
        self._blocks: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._calls = CallAssembler(tools)

    def add_text(self, text: str) -> None:
        self._text.append(text)
        self.grow(len(text))

    def start_paragraph(self) -> None:
        """Keeps texts apart that reasoning or a call came between, so that a code fence starts its line."""
        if any(self._text):
            self._text.append("\n\n")

    def replace_text(self, text: str) -> None:
        self._size -= sum(map(len, self._text))
        self._text.clear()
        self.add_text(text)

    def add_refusal(self, text: str) -> None:
        self._refused |= bool(text)
        self.grow(len(text))

    def add_thought(self, text: str, field: str | None = None) -> None:
        """With tool results, servers want reasoning back in the `field` of the message that it came in."""
        if text and field:
            self._thoughts[field].append(text)
        self.reasoned |= bool(text)
        self.grow(len(text))

    def add_block(self, field: str, block: dict[str, Any], size: int, join: Join) -> None:
        """Keeps a signed or encrypted block of reasoning, which every later turn carries in `field`."""
        blocks = self._blocks[field]
        if not (blocks and join(blocks[-1], block)):
            blocks.append(dict(block))
        self.reasoned = True
        self.grow(size)

    def keep(self, field: str, blocks: list[dict[str, Any]]) -> None:
        """The whole reply in its format's own blocks, which every later turn carries in `field`."""
        self._blocks[field] = blocks

    def add_call(self, fragment: Fragment) -> None:
        self._calls.add(fragment)
        self.grow(len(fragment.arguments) or 1)

    def grow(self, characters: int) -> None:
        self._size += characters
        self.started |= bool(characters)

    @property
    def text(self) -> str:
        return "".join(self._text)[:MAX_REPLY_CHARACTERS]

    @property
    def oversize(self) -> bool:
        return self._size > MAX_REPLY_CHARACTERS

    @property
    def cut(self) -> Cut | None:
        if self._refused or self.finish == "refused":
            return "refused"
        return "truncated" if self.oversize or self.finish == "truncated" else None

    @property
    def malformed(self) -> bool:
        """A server that drops a call which it cannot parse may still say that the model made one."""
        dropped = self.finish == "calls" and self.started and not self._calls and not self.text.strip()
        return self.finish == "malformed" or dropped

    @property
    def served_models(self) -> tuple[str, ...]:
        return _publishable(self.model)

    @property
    def providers(self) -> tuple[str, ...]:
        return _publishable(self.provider)

    def message(self, turn: int) -> Message:
        """`turn` keeps the ids that are made up for calls apart from those of other turns."""
        message: Message = {"role": "assistant", "content": self.text}
        if self.malformed:
            message["tool_calls"] = [self._calls.unparsed(self.error.attempt if self.error else "", turn)]
        elif self._calls:
            message["tool_calls"] = self._calls.calls(turn)
        if "tool_calls" in message:
            message |= {field: "".join(parts) for field, parts in self._thoughts.items()}
        message |= self._blocks
        storable: Message = json.loads(_mend_surrogates(json.dumps(message, ensure_ascii=False)))
        return storable


class WireFormat(ABC):
    """How requests, replies and the list of models are written. Several kinds of server may share one.

    A reply is a stream of server-sent events, or is read whole. The defaults are OpenAI's ways.
    """

    @abstractmethod
    def calls_url(self, url: str, model: str, query: Pairs) -> str:
        """Where this model's calls go, given the endpoint's address. The `query` is added later."""

    def models_url(self, url: str) -> str | None:
        """Where the server lists its models, if it does."""
        return f"{url}/models"

    def likely_url(self, url: str) -> str | None:
        """The address that was probably meant, if this one does not end as the format's addresses do."""
        given = httpx.URL(url)
        path = re.sub(r"/(api(/chat|/generate)?|chat|completions|models)$", "", given.path.rstrip("/"))
        versioned = re.match(r".*?/v\d\w*(/openai)?(?=/|$)", path)
        likely = _API_PATHS.get(given.host) or (versioned[0] if versioned else f"{path}/v1")
        return None if likely == given.path else str(given.copy_with(path=likely))

    def models(self, body: Mapping[str, Any]) -> Sequence[Any]:
        """The whole list in the reply from `models_url`, or none of it. Each row's `id` names a model."""
        rows = body.get("data")
        # One page of a list cannot show that a model is missing.
        return rows if isinstance(rows, list) and not body.get("has_more") else ()

    def name_sent(self, url: str, model: str) -> str:
        return model

    def headers(self, url: str, key: str | None) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def caches_on_request(self, maker: str) -> bool:
        """Whether this maker's models need `Ask.cache_marks`. Others cache by themselves, or not at all."""
        return False

    @abstractmethod
    def body(self, ask: Ask, refused: frozenset[str]) -> dict[str, Any]:
        """A request for a streamed reply, without the optional fields that the server has `refused`."""

    @abstractmethod
    def optional_fields(self, body: Mapping[str, Any]) -> frozenset[str]:
        """The fields of this body that can be left out or renamed without changing what is measured."""

    @abstractmethod
    def reader(self, incoming: IncomingReply) -> Callable[[str], None]:
        """What adds each event of a stream, or a whole reply, to `incoming`.

        It raises `ValueError` if that is unreadable. An error goes through `read_error`.
        """


async def server_sent_events(lines: AsyncIterator[bytes]) -> AsyncGenerator[str | ErrorReply, None]:
    """Splits a stream, which comes some whole lines at a time."""
    content = (_ERROR_FIELD.sub(b"event: error\ndata:", each) async for each in lines)
    response = httpx.Response(200, headers={"content-type": EVENT_STREAM}, content=content)
    async with aclosing(EventSource(response).aiter_sse()) as events:
        async for event in events:
            yield read_error_text(event.data) if event.event == "error" else event.data


def at(*paths: str) -> Any:
    """A field that is read from the first of these dotted paths that is there."""
    return Field(None, validation_alias=AliasChoices(*(AliasPath(*path.split(".")) for path in paths)))


def _publishable(name: str | None) -> tuple[str, ...]:
    return (name,) if name and name.isprintable() and len(name) <= _MAX_NAME_CHARACTERS else ()


def _mend_surrogates(text: str) -> str:
    """Rejoins a pair that two chunks split, and replaces a lone half, which UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _none_if_invalid(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


Maybe = Annotated[T | None, WrapValidator(_none_if_invalid)]
"""For servers' JSON. What decides a verdict is strict; an odd value elsewhere reads as unknown."""
