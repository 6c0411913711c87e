"""The terms on which a model is called: what is sent, what it may cost, and what is wrong with them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import httpx

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm.catalog import Catalog, is_listed
from pytest_unbenchmaxxed._llm.endpoints import Model, Prices
from pytest_unbenchmaxxed._llm.history import CACHE_MARK, cache_marks
from pytest_unbenchmaxxed._llm.tool_calls import Tool
from pytest_unbenchmaxxed._llm.wire import CAP_FIELDS, Ask
from pytest_unbenchmaxxed._records import Message

# Room for what a server adds: its chat template, and its instructions on calling tools.
_TEMPLATE_TOKENS = 256
_TOOL_TEMPLATE_TOKENS = 1024
# How far a model may reason where the output cap does not cover reasoning.
_UNCAPPED_REASONING_TOKENS = 128_000
RESERVED_FIELDS = frozenset(
    {"model", "models", "messages", "input", "prompt", "system", "instructions", "tools", "functions"}
    | {*CAP_FIELDS, "max_output_tokens", "max_new_tokens", "n_predict", "n", "best_of"}
    | {"stream", "stream_options", "store", "background", "conversation", "previous_response_id"}
    | {"provider", "plugins"}
)
"""What `extra` may not set, since it would undo the question, the budget or the tasks' privacy."""


@dataclass(frozen=True)
class RequestOptions:
    """Each field holds the setting of its name. A new one counts as `SAMPLING` unless it is excepted."""

    max_tokens: int | None = None
    temperature: float | None = None
    timeout: float = 300.0
    """Seconds allowed for the first token, and again from there to the last."""
    retries: int = 4
    allow_data_collection: bool = False
    provider: tuple[str, ...] = ()
    """The only OpenRouter providers that may answer, in order of preference."""

    def tuned(self, model: Model) -> "RequestOptions":
        """The options in force for this model."""
        own = {each.name: getattr(model.tuning, each.name, None) for each in fields(self)}
        given: dict[str, Any] = {name: value for name, value in own.items() if value is not None}
        return replace(self, **given)


_PATIENCE = ("timeout", "retries")
_ROUTING = ("allow_data_collection", "provider")
SAMPLING = tuple(each.name for each in fields(RequestOptions) if each.name not in _PATIENCE + _ROUTING)
"""The options that shape a model's reply, and so are part of a contestant's id. None leaves one unsent."""


@dataclass(frozen=True, repr=False)
class Request:
    model: Model
    ask: Ask
    url: httpx.URL
    headers: Mapping[str, str]
    body: bytes
    fields: frozenset[str]
    optional: frozenset[str]
    worst_case: float | None
    doubt: float
    """USD beyond the worst case, should the server's reasoning ignore the output cap."""

    @property
    def follows_tool_result(self) -> bool:
        return bool(self.ask.messages) and self.ask.messages[-1].get("role") == "tool"

    @property
    def mid_episode(self) -> bool:
        return any(message.get("role") == "assistant" for message in self.ask.messages)

    @cached_property
    def text(self) -> str:
        """The messages' text in lower case, to know it again in a server's error."""
        return "\n".join(str(message.get("content")) for message in self.ask.messages).lower()


@dataclass(frozen=True)
class Terms:
    """How one model is called at a server that tells nothing about it: just as the user says."""

    model: Model
    options: RequestOptions
    budgeted: bool = field(default=False, kw_only=True)

    @property
    def output_cap(self) -> int | None:
        return self.options.max_tokens

    @property
    def temperature(self) -> float | None:
        return self.options.temperature

    @property
    def sampling(self) -> dict[str, Any]:
        """What is really sent for each of `SAMPLING`."""
        asked = {name: getattr(self.options, name) for name in SAMPLING}
        return asked | {"max_tokens": self.output_cap, "temperature": self.temperature}

    @property
    def effort_in_force(self) -> str | None:
        return self.model.effort

    @property
    def prices(self) -> Prices | None:
        prices = self.model.endpoint.prices
        return prices.get(self.model.name) or prices.get(None)

    @property
    def notes(self) -> tuple[str, ...]:
        """Where what is in force differs from what the label says."""
        return ()

    def check_name(self, catalog: Catalog) -> Iterator[str]:
        name = self.model.name
        if name not in catalog and not is_listed(name, catalog.names):
            hint = catalog.hint(name)
            yield f"{self.model.endpoint.name} does not list {name}, so another model may answer{hint}"

    def check_options(self, needs_tools: bool) -> Iterator[str]:
        """Yields warnings, and raises `UsageError` for what cannot work."""
        yield from ()

    def require_bounded_cost(self, catalog_trouble: str | None) -> None:
        model = self.model
        if self.prices is None:
            cause = f"{catalog_trouble}; try again, or add" if catalog_trouble else "no price is known; add"
            raise UsageError(
                f"--ubx-budget cannot cap {model.label}: {cause} the line '{model.endpoint.name} "
                f"model={model.name} input=USD output=USD' (per million tokens) "
                f"to ubx_endpoints in pytest's ini, or input and output to [endpoints.{model.endpoint.name}] "
                "in ubx.toml"
            )
        if self.output_cap is None and self.prices.output:
            raise UsageError(
                f"--ubx-budget cannot cap {model.label}: its output has no limit; add --ubx-max-tokens"
            )

    def request(self, messages: Sequence[Message], tools: Sequence[Tool], refused: frozenset[str]) -> Request:
        """`refused` are the optional fields that the endpoint has turned away."""
        endpoint, prices, tuning = self.model.endpoint, self.prices, self.model.tuning
        messages = _with_system(tuning.system, messages)
        wire, name = endpoint.wire, self.model.name
        caches = wire.caches_on_request(self.model.maker) and CACHE_MARK not in refused | tuning.extra.keys()
        marks = cache_marks(messages, in_loop=bool(tools)) if caches else frozenset()
        sent = wire.name_sent(endpoint.url, name)
        ask = Ask(sent, messages, tools, self.output_cap, self.model.effort, self.temperature, marks)
        # No tokenizer makes more than one token of a byte, and escaped JSON is never shorter than UTF-8.
        tokens = len(json.dumps([messages, tools])) + (_TOOL_TEMPLATE_TOKENS if tools else _TEMPLATE_TOKENS)
        tokens += len(json.dumps(tuning.extra)) if tuning.extra else 0
        body = _merged(self._body(ask, refused, tokens), tuning.extra)
        return Request(
            model=self.model,
            ask=ask,
            url=endpoint.with_query(wire.calls_url(endpoint.url, name, endpoint.query)),
            headers={"Content-Type": "application/json", **self._headers()},
            body=json.dumps(body).encode(),
            fields=frozenset(body),
            optional=wire.optional_fields(body).difference(tuning.extra).union([CACHE_MARK] if marks else []),
            worst_case=self._worst_case(ask, tokens),
            doubt=_UNCAPPED_REASONING_TOKENS * prices.output if prices else 0.0,
        )

    def _headers(self) -> Mapping[str, str]:
        return self.model.endpoint.headers

    def _body(self, ask: Ask, refused: frozenset[str], prompt_tokens: int) -> dict[str, Any]:
        return self.model.endpoint.wire.body(ask, refused)

    def _worst_case(self, ask: Ask, prompt_tokens: int) -> float | None:
        prices = self.prices
        if prices is None or (self.output_cap is None and prices.output):
            return None
        written = prices.written if ask.cache_marks else prices.cache_write
        return (
            prompt_tokens * max(prices.input, prices.cached or 0, written or 0)
            + (self.output_cap or 0) * prices.output
        )


def _with_system(system: str | None, messages: Sequence[Message]) -> Sequence[Message]:
    """Many chat templates take only one system message."""
    if not system:
        return messages
    if messages and messages[0]["role"] == "system":
        return [messages[0] | {"content": f"{system}\n\n{messages[0]['content']}"}, *messages[1:]]
    return [{"role": "system", "content": system}, *messages]


def _merged(body: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """A table adds to the one that is there, so `reasoning = {summary = "auto"}` keeps the effort."""
    merged = dict(body)
    for name, value in extra.items():
        if isinstance(value, Mapping) and isinstance(body.get(name), Mapping):
            value = _merged(body[name], value)
        elif isinstance(value, list) and isinstance(body.get(name), list):
            value = [*body[name], *(each for each in value if each not in body[name])]
        merged[name] = value
    return merged
