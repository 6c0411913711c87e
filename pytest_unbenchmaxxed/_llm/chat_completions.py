"""OpenAI's chat-completions format, with the additions that other servers make to it."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import httpx
from pydantic import AliasChoices, AliasPath, Field

from pytest_unbenchmaxxed._llm.server_errors import ErrorReply, read_error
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
    server_sent_events,
)
from pytest_unbenchmaxxed._records import Record

_OTHER_CAP = dict(zip(CAP_FIELDS, reversed(CAP_FIELDS), strict=True))
_OPTIONAL = frozenset({"stream", "stream_options", "store", *_OTHER_CAP})
_REASONING = frozenset({"reasoning", "reasoning_content", "reasoning_details"})
_FINISHES: dict[Finish, str] = {
    "malformed": "malformed_(function|tool)_call|unexpected_tool_call",
    "truncated": "length|max_(output_)?tokens|context_window_exceeded",
    "refused": "content_filter|refusal|safety|sensitive|recitation|prohibited_content|blocklist|guardrail",
    "calls": "tool_calls",
}
_SERVER_GAVE_UP = re.compile("error|abort(ed)?|cancell?ed|insufficient_system_resource|network_error")
_API_PATHS = {
    "api.groq.com": "/openai/v1",
    "api.fireworks.ai": "/inference/v1",
    "generativelanguage.googleapis.com": "/v1beta/openai",
    "openrouter.ai": "/api/v1",
}


@dataclass(frozen=True)
class ChatFormat:
    """The format as one kind of server takes it."""

    cap: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    may_store: bool = False
    """The server, or one behind it, may keep prompts unless it is told not to."""
    usage_on_request: bool = True
    reasoning_off: tuple[Literal["effort", "template"], ...] = ("effort",)
    """How `@none` is said."""
    path: str = "/chat/completions"
    models_path: str = "/models"
    stream_type: str = "text/event-stream"

    def likely_url(self, url: str) -> str | None:
        given = httpx.URL(url)
        path = re.sub(r"/(api(/chat|/generate)?|chat|completions|models)$", "", given.path.rstrip("/"))
        versioned = re.match(r".*?/v\d\w*(/openai)?(?=/|$)", path)
        likely = _API_PATHS.get(given.host) or (versioned[0] if versioned else f"{path}/v1")
        return None if likely == given.path else str(given.copy_with(path=likely))

    def models(self, body: Mapping[str, Any]) -> Sequence[Any]:
        rows = body.get("data")
        # One page of a list cannot show that a model is missing.
        return rows if isinstance(rows, list) and not body.get("has_more") else ()

    def headers(self, key: str | None) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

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
            "messages": [_without(message, refused & _REASONING) for message in ask.messages],
            "tools": list(ask.tools) or None,
        }
        dropped = refused.difference(_OTHER_CAP)
        return {name: value for name, value in _without(fields, dropped).items() if value is not None}

    def optional_fields(self, body: Mapping[str, Any]) -> frozenset[str]:
        sent_back = {name for message in body["messages"] for name in message}
        # At the top of the body, `reasoning` is the effort.
        return _OPTIONAL.intersection(body) | _REASONING.intersection(sent_back).difference(body)

    def events(self, lines: AsyncIterator[bytes]) -> AsyncGenerator[str | ErrorReply, None]:
        return server_sent_events(lines)

    def read(self, data: str, incoming: IncomingReply) -> None:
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
    tool_calls: list[_ToolCall] | None = None


class _Choice(Record):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    native_finish_reason: Maybe[str] = None
    error: Any = None


def _at(*paths: str) -> Any:
    """A field that is read from the first of these dotted paths that is there."""
    return Field(None, validation_alias=AliasChoices(*(AliasPath(*path.split(".")) for path in paths)))


class _Counts(Record):
    prompt: Maybe[Count] = _at("prompt_tokens", "input_tokens")
    completion: Maybe[Count] = _at("completion_tokens", "output_tokens")
    total: Maybe[Count] = _at("total_tokens")
    reasoning: Maybe[Count] = _at("completion_tokens_details.reasoning_tokens", "reasoning_tokens")
    cached: Maybe[Count] = _at(
        "prompt_tokens_details.cached_tokens",
        "prompt_token_details.cached_tokens",
        "input_tokens_details.cached_tokens",
    )
    cache_hits: Maybe[Count] = _at(
        "prompt_cache_hit_tokens",
        "cache_read_input_tokens",
        "cached_tokens",
        "num_cached_tokens",
        "cached_prompt_tokens",
        "cached_content_token_count",
        "cachedContentTokenCount",
    )
    cache_writes: Maybe[Count] = _at("cache_creation_input_tokens")
    cost: Maybe[Amount] = None
    is_byok: Maybe[bool] = None
    upstream_cost: Maybe[Amount] = _at("cost_details.upstream_inference_cost")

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
        return Bill(prompt, output, cached, None if self.cost is None else self.cost + upstream)


class _Route(Record):
    provider: str
    selected: bool = False


class _Chunk(Record):
    """One event of a stream, or a whole reply from a server that does not stream."""

    model: Maybe[str] = None
    provider: Maybe[str] = None
    routes: Maybe[list[_Route]] = _at("openrouter_metadata.endpoints.available")
    choices: list[_Choice] | None = None
    usage: Maybe[_Counts] = None
    groq_usage: Maybe[_Counts] = _at("x_groq.usage")
    cache_n: Maybe[Count] = _at("timings.cache_n")
    error: Any = None
    groq_error: Any = _at("x_groq.error")


def _without(fields: Mapping[str, Any], names: frozenset[str]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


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
