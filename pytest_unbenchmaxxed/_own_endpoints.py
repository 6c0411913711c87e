"""Adds the endpoints of `ubx.toml` to those of the other sources."""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_unbenchmaxxed._config.credentials import VARIABLE
from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._config.tables import EndpointTable, PriceTable
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Endpoints

Step = tuple[tuple[str, ...], dict[str, str], dict[str, Any]]
"""The keys that a mistake would lie with, and the arguments of `Endpoints.define`."""


def endpoints_of(settings: Settings) -> Endpoints:
    """A table outranks the ini's lines of its name, field by field."""
    endpoints = Endpoints(settings.variables, settings.base_url, settings.endpoints)
    for name, table in settings.toml.endpoints.items():
        for keys, fields, more in _steps(table, settings.variables):
            try:
                endpoints.define(name, fields, f"endpoints.{name}", **more)
            except UsageError as error:
                raise UsageError(f"{settings.toml.where('endpoints', name, *keys)}: {error}") from None
    return endpoints


def unset_variables(settings: Settings, endpoint: str) -> list[str]:
    """Those that its headers and query need. Like a key, they are missed only when a call is to be made."""
    tables = (table for name, table in settings.toml.endpoints.items() if name.lower() == endpoint)
    return sorted({name for table in tables for name in table.variables - {table.key, *settings.variables}})


def _steps(table: EndpointTable, variables: Mapping[str, str]) -> Iterator[Step]:
    if table.url is None:
        yield (), {}, {}
    for key in ("url", "kind", "key"):
        if (text := getattr(table, key)) is not None:
            yield (key,), {key: text}, {}
    for key in ("query", "headers"):
        for name, value in getattr(table, key).items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            yield (key, name), {}, {key: {name: VARIABLE.sub(lambda at: variables.get(at[1], ""), text)}}
    if prices := _prices(table):
        yield (next(iter(prices)),), prices, {}
    for model, own in table.prices.items():
        yield ("prices", model), _prices(own) | {"model": model}, {}


def _prices(table: PriceTable) -> dict[str, str]:
    given = table.model_dump(include=set(PriceTable.model_fields), exclude_none=True)
    return {name: str(usd) for name, usd in given.items()}
