"""What an endpoint's `/models` says. Only OpenRouter's rows hold more than an id."""

import difflib
from collections.abc import Iterable
from datetime import date
from typing import Annotated, Any

from pydantic import Field

from pytest_unbenchmaxxed._llm.endpoints import Prices
from pytest_unbenchmaxxed._llm.wire import Amount, Count, Maybe
from pytest_unbenchmaxxed._records import Record

Size = Annotated[int, Field(gt=0)]


class Rates(Record):
    """USD a token. A router's `-1` reads as unknown."""

    prompt: Maybe[Amount] = None
    completion: Maybe[Amount] = None
    input_cache_write: Maybe[Amount] = None
    internal_reasoning: Maybe[Amount] = None
    request: Maybe[Amount] = None
    min_prompt_tokens: Maybe[Count] = None


class Pricing(Rates):
    overrides: Maybe[list[Rates]] = None

    @property
    def listed(self) -> Prices | None:
        return (
            None if self.prompt is None or self.completion is None else Prices(self.prompt, self.completion)
        )

    def dearest(self, prompt_tokens: int) -> Rates:
        """The highest of each rate that a prompt of up to this size can meet, at any time of day."""
        tiers = [
            self,
            *(tier for tier in self.overrides or () if (tier.min_prompt_tokens or 0) <= prompt_tokens),
        ]
        return Rates(**{name: max(getattr(tier, name) or 0 for tier in tiers) for name in Rates.model_fields})


class TopProvider(Record):
    context_length: Maybe[Size] = None
    max_completion_tokens: Maybe[Size] = None


class Reasoning(Record):
    mandatory: Maybe[bool] = None
    supported_efforts: Maybe[list[str]] = None
    supports_max_tokens: Maybe[bool] = None


class Row(Record):
    id: str
    context_length: Maybe[Size] = None
    pricing: Maybe[Pricing] = None
    top_provider: Maybe[TopProvider] = None
    supported_parameters: Maybe[list[str]] = None
    reasoning: Maybe[Reasoning] = None
    knowledge_cutoff: Maybe[date] = None

    def lacks(self, parameter: str) -> bool:
        return self.supported_parameters is not None and parameter not in self.supported_parameters

    @property
    def output_limit(self) -> int | None:
        top = self.top_provider or TopProvider()
        context = top.context_length or self.context_length
        limit = top.max_completion_tokens
        if context and (limit is None or limit >= context):
            # Asking for the whole context leaves no room for the prompt, and is turned away.
            return context * 3 // 4
        return limit


class Catalog:
    def __init__(self, rows: Iterable[Any]) -> None:
        named = [row for row in rows if isinstance(row, dict) and isinstance(row.get("id"), str)]
        self._rows = {row["id"]: row for row in named}
        self._by_slug = {str(row.get("canonical_slug")): row for row in reversed(named)}

    def __bool__(self) -> bool:
        return bool(self._rows)

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self._rows if name.isprintable() and len(name) < 200)

    def row(self, name: str) -> Row | None:
        """Routing suffixes such as `:nitro`, and presets, have no rows of their own."""
        name = name.partition("@preset/")[0]
        for candidate in (name, name.rpartition(":")[0], name.partition(":")[0]):
            if row := self._rows.get(candidate) or self._by_slug.get(candidate):
                return Row.model_validate(row)
        return None

    def near(self, name: str) -> list[str]:
        name = name.lower()
        ids = {known.lower(): known for known in self.names}
        close = [known for known in ids if known.rpartition("/")[2] == name.rpartition("/")[2]]
        close += difflib.get_close_matches(name, ids)
        return [ids[known] for known in dict.fromkeys(close)][:3]
