"""Everything about a paid contestant that could change an answer."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pytest_unbenchmaxxed._llm import OPENROUTER_OUTPUT_CAP, Model, RequestOptions
from pytest_unbenchmaxxed._records import Identity
from pytest_unbenchmaxxed._seeds import derive

# Not the package's version: saved answers stay good until the way of asking changes.
API_VERSION = "1"
_SAME_REQUEST = ("plain", "ollama", "openai", "vllm", "llamacpp")
"""Kinds of endpoint that ask a model for the same thing. The last two differ at the effort `none`."""


@dataclass(frozen=True)
class Setup:
    """Its `identity` needs neither key nor network, and does not depend on the suite."""

    label: str
    model: Model
    options: RequestOptions
    harness: str = "api"
    version: str = API_VERSION
    tool_access: str = "none"
    notes: tuple[str, ...] = ()
    harness_settings: object = field(default=None, repr=False)
    own_login: bool = False

    @cached_property
    def identity(self) -> Identity:
        notes = self.notes
        if self._routed and self.options.provider:
            notes += (f"provider pinned to {', '.join(self.options.provider)}",)
        if self._routed and self.options.allow_data_collection:
            notes += ("data collection allowed",)
        return Identity(
            id=next(self.ids()),
            label=self.label,
            model=self.model.name,
            endpoint="own login" if self.own_login else self.model.endpoint.name,
            effort=self.model.effort,
            harness=self.harness,
            harness_version=self.version,
            tool_access=self.tool_access,
            family=self.model.family,
            notes=notes,
        )

    @property
    def output_cap(self) -> int | None:
        """As asked for, before a model's own limit lowers it."""
        return self.options.max_tokens or (OPENROUTER_OUTPUT_CAP if self._routed else None)

    def ids(self) -> Iterator[str]:
        """Its id, and then those under which the same request may be saved."""
        dialect = self.model.endpoint.dialect
        if self._routed and self.output_cap == OPENROUTER_OUTPUT_CAP:
            yield self._id(dialect, None)
        yield self._id(dialect, self.output_cap)
        alike = _SAME_REQUEST[:-2] if self.model.effort == "none" else _SAME_REQUEST
        if dialect in alike:
            yield from (self._id(other, self.output_cap) for other in alike if other != dialect)

    @property
    def _routed(self) -> bool:
        return self.model.endpoint.dialect == "openrouter"

    def _id(self, dialect: str, cap: int | None) -> str:
        model, options = self.model, self.options
        asked = (model.endpoint.url, dialect, model.name, model.effort, cap, options.temperature)
        routing = (options.provider, options.allow_data_collection) if self._routed else None
        return derive(asked, routing, self.harness, self.version, self.harness_settings)[:16]
