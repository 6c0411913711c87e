"""OpenAI's chat-completions format, with the additions that other servers make to it."""

import json
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from pytest_unbenchmaxxed._llm.history import (
    CONTENT_BLOCKS,
    HINTS,
    MARKED,
    OUTPUT_ITEMS,
    SIGNED_IN_CHAT,
    without,
)
from pytest_unbenchmaxxed._llm.server_errors import read_error
from pytest_unbenchmaxxed._llm.tool_calls import Fragment
from pytest_unbenchmaxxed._llm.wire import (
    CAP_FIELDS,
    Amount,
    Ask,
    Bill,
    Count,
    Finish,
    IncomingReply,
    Maybe,
    Pairs,
    WireFormat,
    at,
)
from pytest_unbenchmaxxed._records import Message, Record

_OTHER_CAP = dict(zip(CAP_FIELDS, reversed(CAP_FIELDS), strict=True))
_OPTIONAL = frozenset({"stream", "stream_options", "store", *_OTHER_CAP})
_REASONING = frozenset({"reasoning", "reasoning_content", *SIGNED_IN_CHAT})
_FOREIGN = HINTS | {CONTENT_BLOCKS, OUTPUT_ITEMS}
_FINISHES: dict[Finish, str] = {
    "malformed": "malformed_(function|tool)_call|unexpected_tool_call",
    "truncated": "length|max_(output_)?tokens|context_window_exceeded",
    "refused": "content_filter|refusal|safety|sensitive|recitation|prohibited_content|blocklist|guardrail",
    "calls": "tool_calls",
}
_SERVER_GAVE_UP = re.compile("error|abort(ed)?|cancell?ed|insufficient_system_resource|network_error")


@dataclass(frozen=True)
class ChatFormat(WireFormat):
    """The format as one kind of server takes it."""

    cap: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    may_store: bool = False
    """The server, or one behind it, may keep prompts unless it is told not to."""
    usage_on_request: bool = True
    reasoning_off: tuple[Literal["effort", "template"], ...] = ("effort",)
    """How `@none` is said."""
    reaches_claude: bool = False
    """It may be a gateway to Anthropic's models, which takes their cache marks."""

    def calls_url(self, url: str, model: str, query: Pairs) -> str:
        return f"{url}/chat/completions"

    def caches_on_request(self, maker: str) -> bool:
        return self.reaches_claude and maker == "claude"

    def body(self, ask: Ask, refused: frozenset[str]) -> dict[str, Any]:
        off = self.reasoning_off if ask.effort == "none" else ("effort",)
        fields = {
            "model": ask.model,
            "stream": True,
            "stream_options": {"include_usage": True}
            if self.usage_on_request and "stream" not in refused
            else None,
            "store": False if self.may_store else None,
            _OTHER_CAP[self.cap] if self.cap in refused else self.cap: ask.output_cap,
            "temperature": ask.temperature,
            "reasoning_effort": ask.effort if "effort" in off else None,
            # Chat templates know the switch by one of two names.
            "chat_template_kwargs": {"enable_thinking": False, "thinking": False}
            if "template" in off
            else None,
            "messages": [_sent(each, refused, n in ask.cache_marks) for n, each in enumerate(ask.messages)],
            "tools": list(ask.tools) or None,
        }
        dropped = refused.difference(_OTHER_CAP)
        return {name: value for name, value in without(fields, dropped).items() if value is not None}

    def optional_fields(self, body: Mapping[str, Any]) -> frozenset[str]:
        sent_back = {name for message in body["messages"] for name in message}
        # At the top of the body, `reasoning` is the effort.
        return _OPTIONAL.intersection(body) | _REASONING.intersection(sent_back).difference(body)

    def reader(self, incoming: IncomingReply) -> Callable[[str], None]:
        return partial(self._read, incoming)

    def _read(self, incoming: IncomingReply, data: str) -> None:
        if data.strip() == "[DONE]":
            incoming.ended = True
            return
        event = json.loads(data)
        if _is_bare_error(event):
            incoming.error = read_error(event)
            return
        chunk = _Chunk.model_validate(event)
        counts = chunk.usage or chunk.groq_usage
        if counts and (counts.counts_something or incoming.bill == Bill()):
            incoming.bill = counts.bill(chunk.cache_n or 0)
        incoming.model = chunk.model or incoming.model
        routed = (route.provider for route in chunk.routes or () if route.selected)
        incoming.provider = chunk.provider or next(routed, incoming.provider)
        choice = chunk.choices[0] if chunk.choices else _Choice()
        if delta := choice.delta or choice.message:
            _add_delta(delta, incoming)
        _add_ending(choice, chunk.error or choice.error or chunk.groq_error, incoming)


class _Function(Record):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _ToolCall(Record):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Maybe[dict[str, Any]] = None
    """Gemini's thought signature, which the next turn must carry."""


class _ContentPart(Record):
    type: str = "text"
    text: str = ""


class _Delta(Record):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None
    reasoning: Maybe[str] = None
    reasoning_content: Maybe[str] = None
    reasoning_details: Maybe[list[dict[str, Any]]] = None
    thinking_blocks: Maybe[list[dict[str, Any]]] = None
    reasoning_items: Maybe[list[dict[str, Any]]] = None
    """LiteLLM's places for Anthropic's and for OpenAI's reasoning."""
    tool_calls: list[_ToolCall] | None = None


class _Choice(Record):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    native_finish_reason: Maybe[str] = None
    error: Any = None


class _Counts(Record):
    prompt: Maybe[Count] = at("prompt_tokens", "input_tokens")
    completion: Maybe[Count] = at("completion_tokens", "output_tokens")
    total: Maybe[Count] = at("total_tokens")
    reasoning: Maybe[Count] = at("completion_tokens_details.reasoning_tokens", "reasoning_tokens")
    cached: Maybe[Count] = at(
        "prompt_tokens_details.cached_tokens",
        "prompt_token_details.cached_tokens",
        "input_tokens_details.cached_tokens",
    )
    cache_hits: Maybe[Count] = at(
        "prompt_cache_hit_tokens",
        "cache_read_input_tokens",
        "cached_tokens",
        "num_cached_tokens",
        "cached_prompt_tokens",
        "cached_content_token_count",
        "cachedContentTokenCount",
    )
    cache_writes: Maybe[Count] = at("cache_creation_input_tokens")
    written: Maybe[Count] = at("prompt_tokens_details.cache_write_tokens")
    cost: Maybe[Amount] = None
    is_byok: Maybe[bool] = None
    upstream_cost: Maybe[Amount] = at("cost_details.upstream_inference_cost")

    @property
    def counts_something(self) -> bool:
        return bool(self.prompt or self.completion or self.cost)

    def bill(self, cached_elsewhere: int) -> Bill:
        prompt, output = self.prompt, self.completion
        cached = max(self.cached or 0, self.cache_hits or 0, cached_elsewhere)
        cache = cached + (self.cache_writes or 0)
        # Most servers count the cache's tokens as part of the prompt, and some beside it.
        if prompt is not None and (cache > prompt or self.total == prompt + cache + (output or 0)):
            prompt += cache
        # xAI and Gemini bill reasoning as output, and leave it out of the completion.
        if output is not None and (self.reasoning or 0) > output and self.cost is None:
            output += self.reasoning or 0
        if prompt and self.total and self.total >= prompt:
            output = max(output or 0, self.total - prompt)
        upstream = (self.upstream_cost or 0.0) if self.is_byok else 0.0
        cost = None if self.cost is None else self.cost + upstream
        return Bill(prompt, output, cached, cost, self.cache_writes or self.written or 0)


class _Route(Record):
    provider: str
    selected: bool = False


class _Chunk(Record):
    """One event of a stream, or a whole reply from a server that does not stream."""

    model: Maybe[str] = None
    provider: Maybe[str] = None
    routes: Maybe[list[_Route]] = at("openrouter_metadata.endpoints.available")
    choices: list[_Choice] | None = None
    usage: Maybe[_Counts] = None
    groq_usage: Maybe[_Counts] = at("x_groq.usage")
    cache_n: Maybe[Count] = at("timings.cache_n")
    error: Any = None
    groq_error: Any = at("x_groq.error")


def _sent(message: Message, refused: frozenset[str], marked: bool) -> Message:
    sent = without(message, _FOREIGN | (refused & _REASONING))
    if marked and (sent.get("content") or "").strip():
        sent["content"] = [{"type": "text", "text": sent["content"], **MARKED}]
    return sent


def _is_bare_error(event: object) -> bool:
    """Gemini wraps its error in an array; older vLLM and FastAPI send the error itself.

    MiniMax reports one in `base_resp`, whose code is otherwise 0.
    """
    if isinstance(event, list):
        return any(isinstance(each, dict) and "error" in each for each in event)
    match event:
        case {"object": "error"}:
            return True
        case {"base_resp": {"status_code": code}, **rest}:
            return bool(code) and not rest.get("choices")
    return isinstance(event, dict) and event.keys() == {"detail"}


def _add_delta(delta: _Delta, incoming: IncomingReply) -> None:
    for part in (
        delta.content if isinstance(delta.content, list) else [_ContentPart(text=delta.content or "")]
    ):
        if part.type == "text":
            incoming.add_text(part.text)
        else:
            incoming.add_thought(part.text or part.type)
    incoming.add_refusal(delta.refusal or "")
    incoming.add_thought(delta.reasoning or "", "reasoning")
    incoming.add_thought(delta.reasoning_content or "", "reasoning_content")
    for detail in delta.reasoning_details or ():
        size = len(str(detail.get("text") or detail.get("summary") or detail))
        incoming.add_block("reasoning_details", detail, size, _join_details)
    for block in delta.thinking_blocks or ():
        size = len(str(block.get("thinking") or block))
        incoming.add_block("thinking_blocks", without(block, ["index"]), size, _join_thinking)
    for item in delta.reasoning_items or ():
        incoming.add_block("reasoning_items", item, len(str(item)), operator.eq)
    for call in delta.tool_calls or ():
        function = call.function or _Function()
        arguments = function.arguments
        text = json.dumps(arguments) if isinstance(arguments, dict) else arguments or ""
        extras = {"extra_content": call.extra_content} if call.extra_content else {}
        incoming.add_call(Fragment(call.index, call.id or "", function.name or "", text, extras))


def _join_details(last: dict[str, Any], fragment: dict[str, Any]) -> bool:
    """A signature covers a whole block of reasoning, so its fragments are joined."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(fragment.get("type")))
    if (
        not field
        or last.get("signature")
        or any(last.get(key) != fragment.get(key) for key in ("type", "index"))
    ):
        return False
    text = f"{last.get(field) or ''}{fragment.get(field) or ''}"
    last |= {key: value for key, value in fragment.items() if value} | {field: text}
    return True


def _join_thinking(last: dict[str, Any], fragment: dict[str, Any]) -> bool:
    if last.get("signature") or not last.get("type") == fragment.get("type") == "thinking":
        return False
    before, more = last.get("thinking") or "", fragment.get("thinking") or ""
    # The signature may come with the whole text once more.
    last |= fragment | {
        "thinking": before if fragment.get("signature") and more == before else f"{before}{more}"
    }
    return True


def _add_ending(choice: _Choice, error: object, incoming: IncomingReply) -> None:
    said = (choice.finish_reason or "").lower()
    finish = next((kind for kind, words in _FINISHES.items() if re.search(words, said)), None)
    if re.search(_FINISHES["malformed"], (choice.native_finish_reason or "").lower()):
        finish = "malformed"
    if error or _SERVER_GAVE_UP.fullmatch(said):
        found = read_error(error)
        incoming.error = replace(found, words=f"{found.words}\n{(choice.native_finish_reason or '').lower()}")
        # Beside an error, a plain stop only closes the stream.
        finish = None if finish == "calls" else finish
    elif said:
        finish = finish or "stop"
    # A later stop does not undo a cut.
    if finish and incoming.finish in (None, "stop", "calls"):
        incoming.finish = finish
