"""OpenAI's Responses format. Nothing is stored at the server, so each call carries the whole history."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pytest_unbenchmaxxed._llm.history import OUTPUT_ITEMS, is_intact, without
from pytest_unbenchmaxxed._llm.server_errors import read_error
from pytest_unbenchmaxxed._llm.tool_calls import Fragment, Tool
from pytest_unbenchmaxxed._llm.wire import (
    Amount,
    Ask,
    Bill,
    Count,
    IncomingReply,
    Maybe,
    Pairs,
    WireFormat,
    at,
)
from pytest_unbenchmaxxed._records import Message, Record

Item = dict[str, Any]
# `store` is not among them: without it, this API keeps the tasks.
_OPTIONAL = frozenset({"stream", "include"})
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_OUT_OF_ROOM = ("max_output_tokens", "max_tokens", "max_messages", "reasoning_deadline_exceeded")


@dataclass(frozen=True)
class ResponsesFormat(WireFormat):
    def calls_url(self, url: str, model: str, query: Pairs) -> str:
        return f"{url}/responses"

    def body(self, ask: Ask, refused: frozenset[str]) -> dict[str, Any]:
        fields = {
            "model": ask.model,
            "stream": True,
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "max_output_tokens": ask.output_cap,
            "temperature": ask.temperature,
            "reasoning": ask.effort and {"effort": ask.effort},
            "input": [item for message in ask.messages for item in _items(message)],
            "tools": list(map(_tool, ask.tools)) or None,
        }
        return {
            name: value for name, value in without(fields, refused & _OPTIONAL).items() if value is not None
        }

    def optional_fields(self, body: Mapping[str, Any]) -> frozenset[str]:
        return _OPTIONAL.intersection(body)

    def reader(self, incoming: IncomingReply) -> Callable[[str], None]:
        return _Reader(incoming).read


def _tool(tool: Tool) -> Item:
    """Unless told otherwise this API makes a schema strict, and so every argument required."""
    return {"type": "function", "parameters": None, "strict": False, **tool["function"]}


def _items(message: Message) -> list[Item]:
    text = message.get("content") or ""
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": text}]
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls", ())
    ]
    own: list[Item] = message.get(OUTPUT_ITEMS, [])
    reasoning = [item for item in own if item["type"] == "reasoning"]
    messages = [item for item in own if item["type"] == "message"]
    texts = [part["text"] for item in messages for part in item["content"]]
    # Reasoning that is only an id was not stored, and the server refuses the items that it led to without it.
    whole = all(item.get("encrypted_content") or item.get("content") for item in reasoning)
    if own and whole and is_intact(message, texts, len(own) - len(reasoning) - len(messages)):
        return [item | calls.pop(0) if item["type"] == "function_call" else item for item in own]
    said: Item = {"type": "message", "role": message["role"], "content": text}
    if messages and "phase" in messages[-1]:
        said["phase"] = messages[-1]["phase"]
    speaks = bool(text) or message["role"] != "assistant"
    return [*(item for item in reasoning if item.get("encrypted_content")), *[said] * speaks, *calls]


class _Part(Record):
    type: str = ""
    text: str | None = None
    refusal: str | None = None


class _Item(Record):
    type: str
    id: str | None = None
    content: list[_Part] | None = None
    phase: Maybe[str] = None
    summary: Maybe[list[dict[str, Any]]] = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None

    @property
    def text(self) -> str:
        return "".join(part.text or "" for part in self.content or ())

    def sendable(self) -> Item:
        """A call's name and arguments are left to the history, where a malformed one is mended."""
        item = self.model_dump(include={"type", "id", "phase", "encrypted_content"}, exclude_none=True)
        if self.type == "message":
            content = [{"type": "output_text", "text": self.text, "annotations": []}]
            item |= {"role": "assistant", "status": "completed", "content": content}
        elif self.type == "reasoning":
            item["summary"] = self.summary or []
            if self.text:
                item["content"] = [{"type": "reasoning_text", "text": self.text}]
        return item


class _Usage(Record):
    input_tokens: Maybe[Count] = None
    output_tokens: Maybe[Count] = None
    cached: Maybe[Count] = at("input_tokens_details.cached_tokens")
    written: Maybe[Count] = at("input_tokens_details.cache_write_tokens")
    cost: Maybe[Amount] = None


class _Response(Record):
    status: str | None = None
    model: Maybe[str] = None
    output: list[_Item] | None = None
    usage: Maybe[_Usage] = None
    reason: Maybe[str] = at("incomplete_details.reason")
    error: Any = None


class _Event(Record):
    type: str = ""
    output_index: int = 0
    delta: Maybe[str] = None
    item: _Item | None = None
    response: _Response | None = None
    error: Any = None


class _Reader:
    """Deltas show life and bound the size. Calls and reasoning are read from the finished items."""

    def __init__(self, incoming: IncomingReply) -> None:
        self._incoming = incoming
        self._writing: int | None = None
        self._done: dict[int, _Item] = {}

    def read(self, data: str) -> None:
        incoming = self._incoming
        if data.strip() == "[DONE]":  # Some gateways add it, even to a stream that broke behind them.
            return
        raw = json.loads(data)
        event = _Event.model_validate(raw)
        if not event.type and "output" in raw:
            self._end(_Response.model_validate(raw), "")
        elif event.error or event.type == "error":
            incoming.error = read_error(raw)
        elif event.type in _ENDINGS and event.response:
            self._end(event.response, event.type.removeprefix("response."))
        elif event.type == "response.output_item.added" and event.item:
            incoming.thinks_unseen = event.item.type == "reasoning"
            incoming.add_thought(event.item.type if incoming.thinks_unseen else "")
        elif event.type == "response.output_item.done" and event.item:
            self._done[event.output_index] = event.item
        elif event.delta:
            self._add_delta(event.type, event.output_index, event.delta)
        elif not event.type:
            raise ValueError("this is no event of the Responses API")

    def _add_delta(self, kind: str, index: int, delta: str) -> None:
        incoming = self._incoming
        if kind == "response.output_text.delta":
            if index != self._writing:
                incoming.start_paragraph()
            self._writing = index
            incoming.add_text(delta)
        elif kind == "response.refusal.delta":
            incoming.add_refusal(delta)
        elif "reasoning" in kind:
            incoming.add_thought(delta)
        else:
            incoming.grow(len(delta))

    def _end(self, response: _Response, ending: str) -> None:
        incoming, usage = self._incoming, response.usage or _Usage()
        incoming.ended, incoming.model = True, response.model
        incoming.bill = Bill(
            usage.input_tokens, usage.output_tokens, usage.cached or 0, usage.cost, usage.written or 0
        )
        # Some servers leave the items out of the last event, and others send them only there.
        items = response.output or [self._done[index] for index in sorted(self._done)]
        self._add_items([item for item in items if item.type in ("message", "reasoning", "function_call")])
        status = (
            response.status if response.status != "completed" and response.status else ending or "completed"
        )
        if status == "completed" and not response.error:
            incoming.finish = "stop"
        elif status == "incomplete" and response.reason in (None, *_OUT_OF_ROOM):
            incoming.finish = "truncated"
        elif status == "incomplete" and response.reason == "content_filter":
            incoming.finish = "refused"
        else:
            incoming.error = read_error(response.error)

    def _add_items(self, items: list[_Item]) -> None:
        incoming = self._incoming
        if texts := [item.text for item in items if item.type == "message" and item.text]:
            incoming.replace_text("\n\n".join(texts))
        for index, item in enumerate(items):
            if item.type == "function_call":
                incoming.add_call(Fragment(index, item.call_id or "", item.name or "", item.arguments or ""))
            elif item.type == "reasoning":
                incoming.add_thought(item.encrypted_content or item.type)
            else:
                incoming.add_refusal("".join(part.refusal or "" for part in item.content or ()))
        if any(item.type == "reasoning" or item.phase for item in items):
            incoming.keep(OUTPUT_ITEMS, [item.sendable() for item in items])
