"""The tables that `ubx.toml` may hold. These models check them, and give their JSON schema."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from pytest_unbenchmaxxed._config import credentials

CONTESTANT_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
OF_REQUESTS = ("system", "system_file", "temperature", "max_tokens", "extra")
"""The keys of a contestant that only a call to a model can carry."""
_LITERAL_KEY = "holds a key, and this file gets shared"

Dollars = Annotated[float, Field(ge=0)]
Scalar = str | int | float | bool


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        # Tracebacks print reprs, and tables hold prompts and headers.
        return []


class PriceTable(Table):
    """US dollars a million tokens."""

    input: Dollars | None = Field(None, description="USD a million input tokens")
    output: Dollars | None = Field(None, description="USD a million output tokens")
    cached: Dollars | None = Field(None, description="USD a million tokens read from the server's cache")
    cache_write: Dollars | None = Field(None, description="USD a million tokens written to that cache")


class EndpointTable(PriceTable):
    """A model server. NAME:MODEL then names a model on it."""

    kind: str | None = Field(None, description="The API that it speaks")
    url: str | None = Field(None, description="Its base address, without a query")
    key: str | None = Field(None, description="The name of the variable that holds its key")
    query: dict[str, Scalar | date] = Field({}, description="Added to the address of every request")
    headers: dict[str, Scalar | date] = Field(
        {}, description="Sent with every request; ${NAME} stands for a variable"
    )
    prices: dict[str, PriceTable] = Field({}, description="By model, where they differ from the endpoint's")

    @field_validator("key")
    @classmethod
    def _names_a_variable(cls, text: str) -> str:
        name = found[1] if (found := credentials.VARIABLE.fullmatch(text)) else text
        if not credentials.is_variable_name(name):
            raise ValueError(
                'takes the upper-case name of a variable, such as "CORP_KEY", and never a key itself: '
                "put the key in the environment or in .env"
            )
        return name.removeprefix("$")

    @field_validator("query", "headers")
    @classmethod
    def _holds_no_key(cls, pairs: dict[str, object]) -> dict[str, object]:
        for name, value in pairs.items():
            by_name = credentials.names_credential(name) and not credentials.VARIABLE.search(str(value))
            if by_name or credentials.looks_like_key(str(value)):
                raise Within(name, f'{_LITERAL_KEY}: write "${{NAME}}", and set that variable')
        return pairs

    @property
    def variables(self) -> set[str]:
        """The names of those that it reads."""
        texts = "\n".join(map(str, (*self.query.values(), *self.headers.values())))
        return {*credentials.VARIABLE.findall(texts), *filter(None, [self.key])}


class ContestantTable(Table):
    """A set-up that --ubx-models and --ubx-baseline can name. It has either a model or a function."""

    model: str | None = Field(None, description="Anything that --ubx-models takes, another contestant too")
    system: str | None = Field(None, description="The system prompt")
    system_file: str | None = Field(None, description="A UTF-8 file that holds the system prompt")
    temperature: float | None = Field(None, ge=0, le=2, description="In place of the run's")
    max_tokens: int | None = Field(None, ge=1, description="The output cap, in place of the run's")
    timeout: float | None = Field(None, gt=0, description="Seconds for an answer, in place of the run's")
    extra: dict[str, Any] = Field({}, description="Further fields of each request")
    function: str | None = Field(None, description="MODULE:NAME, importable from this folder")
    max_cost: Dollars | None = Field(
        None, description="The most USD that one call of the function can cost, for the budget"
    )

    @field_validator("model")
    @classmethod
    def _is_one_name(cls, text: str) -> str:
        if not re.fullmatch(r"[^\s,]+", text.strip()):
            raise ValueError('should be one name, such as "corp:main@high"')
        return text.strip()

    @field_validator("function")
    @classmethod
    def _is_importable(cls, text: str) -> str:
        module, _, name = text.strip().partition(":")
        if module.endswith(".py") or not all(map(str.isidentifier, f"{module}.{name}".split("."))):
            raise ValueError('should be MODULE:NAME, such as "own_agent:answer" for own_agent.py')
        return text.strip()

    @field_validator("extra")
    @classmethod
    def _is_sendable(cls, extra: dict[str, Any]) -> dict[str, Any]:
        for name, value in extra.items():
            try:
                json.dumps(value, allow_nan=False)
            except (TypeError, ValueError):
                raise Within(name, "cannot be sent as JSON: put a date in quotes, and use no nan") from None
        for path, value in leaves(extra):
            if re.search(r"(?i)api[-_]?key$", path[-1]) or credentials.looks_like_key(str(value)):
                raise Within(path[0], f"{_LITERAL_KEY}: name its variable in the endpoint's `key`")
        return extra

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        given = self.model_fields_set
        if not given & {"model", "function"}:
            raise ValueError('needs a model, as in model = "corp:main", or a function')
        for one, other in (("model", "function"), ("system", "system_file")):
            if {one, other} <= given:
                raise Within(other, f"does not go with {one}: keep one of them")
        return self


class Within(ValueError):
    """A table's trouble that lies with one of its keys."""

    def __init__(self, key: str, trouble: str) -> None:
        super().__init__(trouble)
        self.key = key


def leaves(table: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that is no table, with its path."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from (((key, *path), leaf) for path, leaf in leaves(value))
        else:
            yield (key,), value
