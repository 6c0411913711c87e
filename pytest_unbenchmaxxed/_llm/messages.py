"""Anthropic's Messages format."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from pytest_unbenchmaxxed._llm.history import CONTENT_BLOCKS, FAILED, MARKED, is_intact
from pytest_unbenchmaxxed._llm.server_errors import read_error
from pytest_unbenchmaxxed._llm.tool_calls import Fragment, Tool
from pytest_unbenchmaxxed._llm.wire import Ask, Bill, Count, Finish, IncomingReply, Maybe, Pairs, WireFormat
from pytest_unbenchmaxxed._records import Message, Record

Block = dict[str, Any]
# The version that gateways speak too, and that still has a temperature.
API_VERSION = "2023-06-01"
_THINKING = ("thinking", "redacted_thinking")
_FINISHES: dict[str, Finish] = {
    "tool_use": "calls",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "pause_turn": "truncated",
    "refusal": "refused",
}


@dataclass(frozen=True)
class MessagesFormat(WireFormat):
    def calls_url(self, url: str, model: str, query: Pairs) -> str:
        return f"{_versioned(url)}/messages"

    def models_url(self, url: str) -> str | None:
        return f"{_versioned(url)}/models?limit=1000"

    def likely_url(self, url: str) -> str | None:
        return None

    def headers(self, url: str, key: str | None) -> Mapping[str, str]:
        headers = {"anthropic-version": API_VERSION} | ({"x-api-key": key} if key else {})
        # Anthropic's clients have sent the key in either header, so a gateway may know just one.
        is_gateway = not httpx.URL(url).host.endswith((".anthropic.com", ".azure.com"))
        return headers | dict(super().headers(url, key)) if is_gateway else headers

    def caches_on_request(self, maker: str) -> bool:
        return True

    def body(self, ask: Ask, refused: frozenset[str]) -> dict[str, Any]:
        system: list[Block] = []
        turns: list[Message] = []
        for position, message in enumerate(ask.messages):
            blocks = _blocks(message)
            if position in ask.cache_marks and blocks and blocks[-1]["type"] not in _THINKING:
                blocks[-1] = blocks[-1] | MARKED
            role = "assistant" if message["role"] == "assistant" else "user"
            if message["role"] == "system" and not turns:
                system += blocks
            elif turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            elif blocks:
                turns.append({"role": role, "content": blocks})
        tools = list(map(_tool, ask.tools))
        if tools and ask.cache_marks:
            tools[-1] |= MARKED
        reasons = ask.effort not in (None, "none")
        fields = {
            "model": ask.model,
            "stream": None if "stream" in refused else True,
            "max_tokens": ask.output_cap,
            "temperature": ask.temperature,
            "thinking": ask.effort and {"type": "adaptive" if reasons else "disabled"},
            "output_config": {"effort": ask.effort} if reasons else None,
            "system": system or None,
            "messages": turns,
            "tools": tools or None,
        }
        return {name: value for name, value in fields.items() if value is not None}

    def optional_fields(self, body: Mapping[str, Any]) -> frozenset[str]:
        return frozenset({"stream"}.intersection(body))

    def reader(self, incoming: IncomingReply) -> Callable[[str], None]:
        return _Reader(incoming).read


def _versioned(url: str) -> str:
    """Anthropic's clients take an address without the version, and OpenAI's one with it."""
    return url if re.search(r"/v\d+$", url) else f"{url}/v1"


def _tool(tool: Tool) -> Block:
    function = tool["function"]
    described = {"description": function["description"]} if function.get("description") else {}
    schema = {"type": "object", **(function.get("parameters") or {})}
    return {"name": function["name"], **described, "input_schema": schema}


def _text(text: str | None) -> list[Block]:
    """A blank block is refused."""
    return [{"type": "text", "text": text}] if text and text.strip() else []


def _blocks(message: Message) -> list[Block]:
    content = message.get("content")
    if message["role"] == "tool":
        result: Block = {"type": "tool_result", "tool_use_id": message["tool_call_id"]}
        if message.get(FAILED):
            return [result | {"content": content if _text(content) else "(no output)", "is_error": True}]
        return [result | {"content": content} if _text(content) else result]
    calls = [
        {
            "type": "tool_use",
            "id": call["id"],
            "name": call["function"]["name"],
            "input": json.loads(call["function"]["arguments"]),
        }
        for call in message.get("tool_calls", ())
    ]
    own: list[Block] = message.get(CONTENT_BLOCKS, [])
    texts = [block["text"] for block in own if block["type"] == "text"]
    if own and is_intact(message, texts, sum(block["type"] == "tool_use" for block in own)):
        # A signature holds only for a block in its own place.
        kept = (block for block in own if block["type"] != "text" or _text(block["text"]))
        return [calls.pop(0) if block["type"] == "tool_use" else block for block in kept]
    return [*(block for block in own if block["type"] in _THINKING), *_text(content), *calls]


class _Usage(Record):
    input_tokens: Maybe[Count] = None
    """Without the cache's."""
    output_tokens: Maybe[Count] = None
    cache_read_input_tokens: Maybe[Count] = None
    cache_creation_input_tokens: Maybe[Count] = None


class _Piece(Record):
    """A content block, or what an event adds to one or to the message."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str | None = None
    stop_reason: str | None = None


class _Event(Record):
    """One event of a stream, or a whole message."""

    type: str = ""
    index: int = 0
    message: Maybe["_Event"] = None
    content_block: _Piece | None = None
    delta: _Piece | None = None
    model: Maybe[str] = None
    content: list[_Piece] | None = None
    stop_reason: str | None = None
    usage: Maybe[_Usage] = None
    error: Any = None


class _Reader:
    def __init__(self, incoming: IncomingReply) -> None:
        self._incoming = incoming
        self._blocks: dict[int, Block] = {}
        self._counts: dict[str, int] = {}

    def read(self, data: str) -> None:
        incoming = self._incoming
        if data.strip() == "[DONE]":  # Some gateways add it.
            return
        event = _Event.model_validate(json.loads(data))
        if event.error or event.type == "error":
            incoming.error = read_error(event.error)
        elif event.type == "message_start" and event.message:
            self._begin(event.message)
        elif event.content_block:
            self._open(event.index, event.content_block)
        elif event.type == "content_block_delta" and event.delta:
            self._extend(event.index, event.delta)
        elif event.type == "message_delta":
            self._end(event.delta.stop_reason if event.delta else None, event.usage)
        elif event.type == "message_stop":
            incoming.ended = True
        elif event.content is not None:
            self._begin(event)
            self._end(event.stop_reason, event.usage)
        elif not event.type:
            raise ValueError("this is no event of the Messages API")

    def _begin(self, message: _Event) -> None:
        self._incoming.model = message.model
        # The count of output so far would pass for the bill of a reply that breaks off.
        self._count(message.usage, exclude={"output_tokens"})
        for index, block in enumerate(message.content or ()):
            self._open(index, block)

    def _open(self, index: int, piece: _Piece) -> None:
        incoming, kind = self._incoming, piece.type
        before = self._blocks.get(index - 1, {}).get("type")
        self._blocks[index] = block = {"type": kind}
        incoming.thinks_unseen = kind in _THINKING
        if kind == "tool_use":
            arguments = json.dumps(piece.input) if piece.input else ""
            incoming.add_call(Fragment(index, piece.id or "", piece.name or "", arguments))
        elif kind == "text":
            block["text"] = ""
            if before != "text":
                incoming.start_paragraph()
        elif kind in _THINKING:
            block |= {"thinking": "", "signature": ""} if kind == "thinking" else {"data": piece.data or ""}
            incoming.add_thought(piece.data or kind)
        self._extend(index, piece)

    def _extend(self, index: int, piece: _Piece) -> None:
        incoming, block = self._incoming, self._blocks.setdefault(index, {"type": "text", "text": ""})
        if piece.text:
            incoming.add_text(piece.text)
        if piece.thinking or piece.signature:
            incoming.add_thought(f"{piece.thinking or ''}{piece.signature or ''}")
        if piece.partial_json and block["type"] == "tool_use":
            incoming.add_call(Fragment(index, arguments=piece.partial_json))
        for name in block.keys() & {"text", "thinking", "signature"}:
            block[name] += getattr(piece, name) or ""

    def _end(self, reason: str | None, usage: _Usage | None) -> None:
        self._count(usage)
        if reason:
            self._incoming.finish = _FINISHES.get(reason, "stop")
        blocks = [
            block for block in self._blocks.values() if block["type"] in ("text", "tool_use", *_THINKING)
        ]
        if any(block["type"] in _THINKING for block in blocks):
            self._incoming.keep(CONTENT_BLOCKS, blocks)

    def _count(self, usage: _Usage | None, exclude: set[str] | None = None) -> None:
        """Counts are totals so far. Some servers fill the later ones with zeros."""
        given = usage.model_dump(exclude=exclude, exclude_none=True) if usage else {}
        self._counts |= {name: value for name, value in given.items() if value or name not in self._counts}
        counts = _Usage(**self._counts)
        read, written = counts.cache_read_input_tokens or 0, counts.cache_creation_input_tokens or 0
        sent = None if counts.input_tokens is None else counts.input_tokens + read + written
        self._incoming.bill = Bill(sent, counts.output_tokens, read, written_tokens=written)
