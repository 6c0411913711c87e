"""The terms on which a model is called: what is sent, what it may cost, and what is wrong with them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm.catalog import Catalog, is_listed
from pytest_unbenchmaxxed._llm.endpoints import Model, Prices
from pytest_unbenchmaxxed._llm.tool_calls import Tool
from pytest_unbenchmaxxed._llm.wire import Ask
from pytest_unbenchmaxxed._records import Message

# Room for what a server adds: its chat template, and its instructions on calling tools.
_TEMPLATE_TOKENS = 256
_TOOL_TEMPLATE_TOKENS = 1024
# How far a model may reason where the output cap does not cover reasoning.
_UNCAPPED_REASONING_TOKENS = 128_000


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


_PATIENCE = ("timeout", "retries")
_ROUTING = ("allow_data_collection", "provider")
SAMPLING = tuple(each.name for each in fields(RequestOptions) if each.name not in _PATIENCE + _ROUTING)
"""The options that shape a model's reply, and so are part of a contestant's id. None leaves one unsent."""


@dataclass(frozen=True, repr=False)
class Request:
    model: Model
    ask: Ask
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
                "to ubx_endpoints in pytest's ini"
            )
        if self.output_cap is None and self.prices.output:
            raise UsageError(
                f"--ubx-budget cannot cap {model.label}: its output has no limit; add --ubx-max-tokens"
            )

    def request(self, messages: Sequence[Message], tools: Sequence[Tool], refused: frozenset[str]) -> Request:
        """`refused` are the optional fields that the endpoint has turned away."""
        endpoint, prices = self.model.endpoint, self.prices
        ask = Ask(self.model.name, messages, tools, self.output_cap, self.model.effort, self.temperature)
        # No tokenizer makes more than one token of a byte, and escaped JSON is never shorter than UTF-8.
        tokens = len(json.dumps([messages, tools])) + (_TOOL_TEMPLATE_TOKENS if tools else _TEMPLATE_TOKENS)
        body = self._body(ask, refused, tokens)
        return Request(
            model=self.model,
            ask=ask,
            headers={"Content-Type": "application/json", **self._headers()},
            body=json.dumps(body).encode(),
            fields=frozenset(body),
            optional=endpoint.wire.optional_fields(body),
            worst_case=self._worst_case(tokens),
            doubt=_UNCAPPED_REASONING_TOKENS * prices.output if prices else 0.0,
        )

    def _headers(self) -> Mapping[str, str]:
        return self.model.endpoint.headers

    def _body(self, ask: Ask, refused: frozenset[str], prompt_tokens: int) -> dict[str, Any]:
        return self.model.endpoint.wire.body(ask, refused)

    def _worst_case(self, prompt_tokens: int) -> float | None:
        prices = self.prices
        if prices is None or (self.output_cap is None and prices.output):
            return None
        return prompt_tokens * max(prices.input, prices.cached or 0) + (self.output_cap or 0) * prices.output
