"""The only code that speaks to model servers."""

from pytest_unbenchmaxxed._llm.client import ONLY_REASONING, Client, Crowded
from pytest_unbenchmaxxed._llm.endpoints import (
    ANTHROPIC_URL,
    BASE_URL,
    CHOOSABLE_KINDS,
    EFFORTS,
    OPENAI_URL,
    Endpoint,
    Endpoints,
    Model,
    Prices,
    Tuning,
)
from pytest_unbenchmaxxed._llm.history import CACHE_MARK, FAILED, HINTS, without
from pytest_unbenchmaxxed._llm.makers import maker_of
from pytest_unbenchmaxxed._llm.request import RESERVED_FIELDS, SAMPLING, RequestOptions
from pytest_unbenchmaxxed._llm.tool_calls import sendable

__all__ = [
    "ANTHROPIC_URL",
    "BASE_URL",
    "CACHE_MARK",
    "CHOOSABLE_KINDS",
    "EFFORTS",
    "FAILED",
    "HINTS",
    "ONLY_REASONING",
    "OPENAI_URL",
    "RESERVED_FIELDS",
    "SAMPLING",
    "Client",
    "Crowded",
    "Endpoint",
    "Endpoints",
    "Model",
    "Prices",
    "RequestOptions",
    "Tuning",
    "maker_of",
    "sendable",
    "without",
]
