"""Puts a reply together from the chunks of its stream."""

import json
from typing import Any

from pytest_unbenchmaxxed._llm.endpoints import Prices
from pytest_unbenchmaxxed._llm.wire import Bill, Chunk, Delta, Error, FunctionDelta, ToolCallDelta
from pytest_unbenchmaxxed._records import Cut, Message

MAX_REPLY_CHARACTERS = 4_000_000
_MAX_NAME_CHARACTERS = 200
_SERVER_GAVE_UP = {
    *("error", "abort", "aborted", "cancelled", "canceled"),
    *("insufficient_system_resource", "network_error"),
}
_OUT_OF_ROOM = {"length", "model_length", "max_tokens"}
_LENGTH_ERRORS = {"max_tokens_exceeded", "context_length_exceeded"}


class Draft:
    def __init__(self) -> None:
        self.started = False
        """A token has come: text, reasoning, a refusal or a tool call."""
        self.finish: str | None = None
        self.error: Error | None = None
        self.bill = Bill()
        self.model: str | None = None
        self.provider: str | None = None
        self._size = 0
        self._texts: dict[str, list[str]] = {"content": [], "refusal": [], "reasoning_content": []}
        self._details: list[dict[str, Any]] = []
        self._calls: list[list[ToolCallDelta]] = []

    def add(self, chunk: Chunk) -> None:
        self.bill = chunk.usage or self.bill
        self.model = chunk.model or self.model
        self.provider = _provider(chunk) or self.provider
        error = chunk.error
        for choice in (chunk.choices or [])[:1]:
            if delta := choice.delta or choice.message:
                self._add_delta(delta)
            self.finish = (choice.finish_reason or "").lower() or self.finish
            error = error or choice.error
        if error or self.finish in _SERVER_GAVE_UP:
            self.error = error if isinstance(error, Error) else Error(message=error)

    @property
    def oversize(self) -> bool:
        return self._size > MAX_REPLY_CHARACTERS

    @property
    def in_code_block(self) -> bool:
        return "".join(self._texts["content"]).count("```") % 2 == 1

    @property
    def cut(self) -> Cut | None:
        if self.error:
            # Any other error, a filter's included, is not the model's doing.
            if "refusal" in self.error.kinds:
                return "refused"
            return "truncated" if self.started and self.error.kinds & _LENGTH_ERRORS else None
        if self._texts["refusal"] or self.finish in ("content_filter", "refusal"):
            return "refused"
        return "truncated" if self.oversize or self.finish in _OUT_OF_ROOM else None

    @property
    def served_models(self) -> tuple[str, ...]:
        return _publishable(self.model)

    @property
    def providers(self) -> tuple[str, ...]:
        return _publishable(self.provider)

    def cost(self, prices: Prices | None) -> float | None:
        bill = self.bill
        if bill.cost is not None:
            upstream = bill.is_byok and bill.cost_details and bill.cost_details.upstream_inference_cost
            return bill.cost + (upstream or 0.0)
        if prices == Prices(0, 0):
            return 0.0
        # Some servers fill the counts with zeros, which would make every call free.
        if prices is None or not bill.prompt_tokens or bill.completion_tokens is None:
            return None
        return prices.cost(bill.prompt_tokens, bill.completion_tokens)

    def message(self) -> Message:
        content = "".join(self._texts["content"])[:MAX_REPLY_CHARACTERS]
        message: Message = {"role": "assistant", "content": content}
        if self._calls:
            message["tool_calls"] = [_tool_call(parts, index) for index, parts in enumerate(self._calls)]
            # Servers that use this field want it back along with the tool results.
            if thoughts := "".join(self._texts["reasoning_content"]):
                message["reasoning_content"] = thoughts
        if self._details:
            message["reasoning_details"] = _merged(self._details)
        storable: Message = json.loads(_mend_surrogates(json.dumps(message, ensure_ascii=False)))
        return storable

    def _add_delta(self, delta: Delta) -> None:
        content = delta.content
        if isinstance(content, list):
            self.started |= any(part.type != "text" for part in content)
            content = "".join(part.text for part in content if part.type == "text")
        texts = {"content": content, "refusal": delta.refusal, "reasoning_content": delta.reasoning_content}
        for name, text in texts.items():
            if text:
                self._texts[name].append(text)
                self._size += len(text)
        for detail in delta.reasoning_details or ():
            self._details.append(detail)
            self._size += len(str(detail.get("text") or detail.get("summary") or detail))
        for call in delta.tool_calls or ():
            self._parts_of(call).append(call)
            self._size += len(_arguments(call.function)) or 1
        self.started |= bool(self._size or delta.reasoning)

    def _parts_of(self, call: ToolCallDelta) -> list[ToolCallDelta]:
        """Some servers give every call the same index, or none; a new id tells those apart."""
        for parts in reversed(self._calls):
            if call.index in (None, parts[0].index) and call.id in (None, "", parts[0].id):
                return parts
        self._calls.append([])
        return self._calls[-1]


def _provider(chunk: Chunk) -> str | None:
    if chunk.provider or not chunk.openrouter_metadata:
        return chunk.provider
    return next((r.provider for r in chunk.openrouter_metadata.endpoints.available if r.selected), None)


def _publishable(name: str | None) -> tuple[str, ...]:
    return (name,) if name and name.isprintable() and len(name) <= _MAX_NAME_CHARACTERS else ()


def _arguments(function: FunctionDelta | None) -> str:
    arguments = function.arguments if function else None
    return json.dumps(arguments) if isinstance(arguments, dict) else arguments or ""


def _tool_call(parts: list[ToolCallDelta], index: int) -> dict[str, Any]:
    name = next((part.function.name for part in parts if part.function and part.function.name), "")
    arguments = "".join(_arguments(part.function) for part in parts) or "{}"
    call = {
        "id": parts[0].id or f"call_{index}",
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    }
    extra = next((part.extra_content for part in parts if part.extra_content), None)
    return call | ({"extra_content": extra} if extra else {})


def _merged(fragments: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Joins the fragments of each block of reasoning, since a signature covers a whole block."""
    blocks: list[dict[str, Any]] = []
    for fragment in fragments:
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(fragment.get("type")))
        last = blocks[-1] if blocks else {}
        same_block = all(last.get(key) == fragment.get(key) for key in ("type", "index"))
        if field and same_block and not last.get("signature"):
            text = f"{last.get(field) or ''}{fragment.get(field) or ''}"
            last |= {key: value for key, value in fragment.items() if value} | {field: text}
        else:
            blocks.append(dict(fragment))
    return blocks


def _mend_surrogates(text: str) -> str:
    """Rejoins a pair that two chunks split, and replaces a lone half, which UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
