"""What is sent to each kind of server, and the most that it can cost."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_unbenchmaxxed._llm.catalog import Rates, Row
from pytest_unbenchmaxxed._llm.endpoints import MILLION, Endpoint, Model, Prices
from pytest_unbenchmaxxed._llm.options import RequestOptions
from pytest_unbenchmaxxed._records import Message

OPENROUTER_OUTPUT_CAP = 32_000
# Room for what a server adds: its chat template, and its instructions on calling tools.
_TEMPLATE_TOKENS = 256
_TOOL_TEMPLATE_TOKENS = 1024

Tool = Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    model: Model
    body: bytes = field(repr=False)
    worst_case: float | None
    follows_tool_result: bool


@dataclass(frozen=True)
class Terms:
    """How one model is called: the user's options, narrowed by its row in OpenRouter's catalog."""

    model: Model
    options: RequestOptions
    row: Row | None

    @property
    def output_cap(self) -> int | None:
        if self.model.endpoint.dialect != "openrouter":
            return self.options.max_tokens
        cap = self.options.max_tokens or OPENROUTER_OUTPUT_CAP
        return min(cap, (self.row and self.row.output_limit) or cap)

    @property
    def effort(self) -> str | None:
        return None if self.row and self.row.lacks("reasoning") else self.model.effort

    @property
    def temperature(self) -> float | None:
        return None if self.row and self.row.lacks("temperature") else self.options.temperature

    @property
    def prices(self) -> Prices | None:
        return self._own_prices or (self.row.pricing.listed if self.row and self.row.pricing else None)

    @property
    def has_unlisted_fees(self) -> bool:
        """Web search, which a preset can switch on too, is billed beside the tokens."""
        name = self.model.name
        return self.model.endpoint.dialect == "openrouter" and (":online" in name or "@preset/" in name)

    def request(self, messages: Sequence[Message], tools: Sequence[Tool], *, cap_price: bool) -> Request:
        prompt = {"messages": list(messages)} | ({"tools": list(tools)} if tools else {})
        # No tokenizer makes more than one token of a byte, and escaped JSON is never shorter than UTF-8.
        tokens = len(json.dumps(prompt)) + (_TOOL_TEMPLATE_TOKENS if tools else _TEMPLATE_TOKENS)
        rates = self._dearest_rates(tokens)
        if self.model.endpoint.dialect == "openrouter":
            fields = self._openrouter_fields(rates if cap_price else None)
        else:
            fields = self._openai_fields()
        fields |= {"model": self.model.name, "stream": True, "temperature": self.temperature}
        body = {name: value for name, value in fields.items() if value is not None} | prompt
        follows_tool_result = bool(messages) and messages[-1].get("role") == "tool"
        return Request(
            self.model, json.dumps(body).encode(), self._worst_case(rates, tokens), follows_tool_result
        )

    @property
    def _own_prices(self) -> Prices | None:
        prices = self.model.endpoint.prices
        return prices.get(self.model.name) or prices.get(None)

    def _dearest_rates(self, prompt_tokens: int) -> Rates | None:
        pricing = self.row.pricing if self.row else None
        listed = pricing.dearest(prompt_tokens) if pricing and pricing.listed else None
        own = self._own_prices
        if own is None:
            return listed
        listed = listed or Rates()
        # A cache write is priced as a multiple of the provider's own input price.
        premium = (listed.input_cache_write or 0) / listed.prompt if listed.prompt else 0
        update = {"prompt": own.input, "completion": own.output, "input_cache_write": own.input * premium}
        return listed.model_copy(update=update)

    def _worst_case(self, rates: Rates | None, prompt_tokens: int) -> float | None:
        if rates is None or self.has_unlisted_fees:
            return None
        prices = Prices(
            max(rates.prompt or 0, rates.input_cache_write or 0),
            max(rates.completion or 0, rates.internal_reasoning or 0),
        )
        if self.output_cap is None and prices.output:
            return None
        return prices.cost(prompt_tokens, self.output_cap or 0) + (rates.request or 0)

    def _openrouter_fields(self, ceiling: Rates | None) -> dict[str, Any]:
        routing: dict[str, Any] = {
            "data_collection": "allow" if self.options.allow_data_collection else "deny"
        }
        if self.options.provider:
            routing |= {"order": list(self.options.provider), "allow_fallbacks": False}
        if ceiling:
            # The catalog shows one provider's prices; without this a dearer one could break the budget.
            rates = {"prompt": ceiling.prompt, "completion": ceiling.completion}
            routing["max_price"] = {name: round((rate or 0) * MILLION, 12) for name, rate in rates.items()}
        return {
            "max_tokens": self.output_cap,
            "reasoning": self.effort and {"effort": self.effort},
            "provider": routing,
            # Otherwise a small model is silently given a prompt with its middle cut out.
            "plugins": [{"id": "context-compression", "enabled": False}],
        }

    def _openai_fields(self) -> dict[str, Any]:
        dialect = self.model.endpoint.dialect
        fields: dict[str, Any] = {
            "max_completion_tokens" if dialect == "openai" else "max_tokens": self.output_cap,
            "reasoning_effort": self.effort,
            "stream_options": {"include_usage": True},
        }
        if self.effort == "none" and dialect in ("vllm", "llamacpp"):
            # There the chat template decides, and templates know the switch by one of two names.
            fields["chat_template_kwargs"] = {"enable_thinking": False, "thinking": False}
            if dialect == "vllm":
                del fields["reasoning_effort"]
        return fields


def headers_for(endpoint: Endpoint) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
    if endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    if endpoint.dialect == "openrouter":
        # A cached reply would make every trial the same; the metadata names the provider.
        headers |= {"X-OpenRouter-Cache": "false", "X-OpenRouter-Metadata": "enabled"}
    return headers
