"""The only code that speaks to model servers."""

from pytest_unbenchmaxxed._llm.client import ONLY_REASONING, Client
from pytest_unbenchmaxxed._llm.endpoints import (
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
from pytest_unbenchmaxxed._llm.makers import maker_of
from pytest_unbenchmaxxed._llm.openrouter import OPENROUTER_OUTPUT_CAP
from pytest_unbenchmaxxed._llm.request import RESERVED_FIELDS, SAMPLING, RequestOptions
from pytest_unbenchmaxxed._llm.tool_calls import sendable

__all__ = [
    "BASE_URL",
    "CHOOSABLE_KINDS",
    "EFFORTS",
    "ONLY_REASONING",
    "OPENAI_URL",
    "OPENROUTER_OUTPUT_CAP",
    "RESERVED_FIELDS",
    "SAMPLING",
    "Client",
    "Endpoint",
    "Endpoints",
    "Model",
    "Prices",
    "RequestOptions",
    "Tuning",
    "maker_of",
    "sendable",
]
