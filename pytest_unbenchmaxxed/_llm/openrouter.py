"""What is particular to OpenRouter: its catalog of prices and efforts, and its choice of providers."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Annotated, Any

from pydantic import Field, ValidationError

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm.catalog import Catalog
from pytest_unbenchmaxxed._llm.endpoints import DEFAULT_OUTPUT_CAP, EFFORTS, MILLION, Model, Prices
from pytest_unbenchmaxxed._llm.request import SAMPLING, Terms
from pytest_unbenchmaxxed._llm.wire import Amount, Ask, Count, Maybe
from pytest_unbenchmaxxed._records import Record

_ROUTING_SUFFIXES = {"nitro", "floor", "online", "exacto", "extended"}
Size = Annotated[int, Field(gt=0)]


class Rates(Record):
    """USD a token. A router's `-1` reads as unknown."""

    prompt: Maybe[Amount] = None
    completion: Maybe[Amount] = None
    input_cache_read: Maybe[Amount] = None
    input_cache_write: Maybe[Amount] = None
    internal_reasoning: Maybe[Amount] = None
    request: Maybe[Amount] = None
    min_prompt_tokens: Maybe[Count] = None


class Pricing(Rates):
    overrides: Maybe[list[Rates]] = None

    @property
    def listed(self) -> Prices | None:
        if self.prompt is None or self.completion is None:
            return None
        cached = self.prompt if self.input_cache_read is None else self.input_cache_read
        return Prices(self.prompt, self.completion, cached, max(self.prompt, self.input_cache_write or 0))

    def tiers(self, prompt_tokens: int) -> list[Rates]:
        """The rates that a prompt of up to this size can meet, at any time of day."""
        return [
            self,
            *(tier for tier in self.overrides or () if (tier.min_prompt_tokens or 0) <= prompt_tokens),
        ]


class Provider(Record):
    """One host of a model."""

    tag: Maybe[str] = None
    provider_name: Maybe[str] = None
    pricing: Maybe[Pricing] = None
    context_length: Maybe[Size] = None
    max_completion_tokens: Maybe[Size] = None

    @property
    def names(self) -> set[str]:
        tag = (self.tag or "").lower()
        return {tag, tag.partition("/")[0], (self.provider_name or "").lower()}


class Reasoning(Record):
    mandatory: Maybe[bool] = None
    supported_efforts: Maybe[list[str]] = None
    supports_max_tokens: Maybe[bool] = None

    @property
    def levels(self) -> list[str]:
        return [effort for effort in EFFORTS[1:] if effort in (self.supported_efforts or ())]


class CatalogRow(Record):
    """A model's row in the catalog."""

    id: str
    context_length: Maybe[Size] = None
    pricing: Maybe[Pricing] = None
    top_provider: Maybe[Provider] = None
    supported_parameters: Maybe[list[str]] = None
    reasoning: Maybe[Reasoning] = None
    knowledge_cutoff: Maybe[date] = None

    @property
    def output_limit(self) -> int | None:
        top = self.top_provider or Provider()
        context = top.context_length or self.context_length
        limit = top.max_completion_tokens
        if context and (limit is None or limit >= context):
            # Asking for the whole context leaves no room for the prompt, and is turned away.
            return context * 3 // 4
        return limit


def find_row(catalog: Catalog, name: str) -> CatalogRow | None:
    """Routing suffixes such as `:nitro`, and presets, have no rows of their own."""
    name = name.partition("@preset/")[0]
    for candidate in (name, name.rpartition(":")[0], name.partition(":")[0]):
        by_slug = (row for row in catalog.rows.values() if row.get("canonical_slug") == candidate)
        if row := catalog.rows.get(candidate) or next(by_slug, None):
            return CatalogRow.model_validate(row)
    return None


def refuse_unknown_prefix(model: Model) -> None:
    """Without the catalog, a mistyped endpoint would pass for a model."""
    prefix, colon, _ = model.name.partition(":")
    if colon and "/" not in prefix:
        raise UsageError(
            f"{prefix!r} in {model.name!r} is no endpoint or harness, and OpenRouter's names hold a slash: "
            f"mend the prefix, add [endpoints.{prefix}] to ubx.toml, or name your server with --ubx-base-url"
        )


def providers_path(row: CatalogRow) -> str:
    return f"/models/{row.id}/endpoints"


def read_providers(body: Any) -> tuple[Provider, ...]:
    """Empty if the body is not that of `providers_path`."""
    try:
        return tuple(map(Provider.model_validate, body["data"]["endpoints"]))
    except (LookupError, TypeError, ValidationError):
        return ()


@dataclass(frozen=True)
class OpenRouterTerms(Terms):
    """The user's options, narrowed by the model's row in the catalog."""

    row: CatalogRow | None
    providers: Sequence[Provider] = ()
    budget_usd: float = math.inf

    @property
    def output_cap(self) -> int:
        cap = self.options.max_tokens or DEFAULT_OUTPUT_CAP
        return min(cap, (self.row and self.row.output_limit) or cap)

    @property
    def temperature(self) -> float | None:
        return None if self._lacks("temperature") else self.options.temperature

    @property
    def effort_in_force(self) -> str | None:
        """`on` where the model offers no choice."""
        effort, reasoning = self._effort_sent, self._reasoning
        if effort is None or effort == "none" or reasoning is None:
            return effort
        if reasoning.levels:
            return min(reasoning.levels, key=lambda level: abs(EFFORTS.index(level) - EFFORTS.index(effort)))
        # The catalog's null accepts every effort, while a missing list offers none.
        accepts_all = "supported_efforts" in reasoning.model_fields_set or reasoning.supports_max_tokens
        return effort if accepts_all else "on"

    @property
    def prices(self) -> Prices | None:
        listed = self.row.pricing.listed if self.row and self.row.pricing else None
        return super().prices or listed

    @property
    def notes(self) -> tuple[str, ...]:
        asked, effort, cap = self.model.effort, self.effort_in_force, f"{self.output_cap:,} tokens"
        applies = {
            f"@{asked} ignored: the model has no efforts": asked and effort is None,
            f"@{asked} only switches reasoning on": effort == "on",
            f"@{asked} ran as @{effort}": effort not in (asked, None, "on"),
            # For many models an effort is a share of the cap.
            f"effort within an output cap of {cap}": effort not in (None, "none"),
            f"output cap lowered to {cap}": self.output_cap < (self.options.max_tokens or 0),
            "temperature ignored: the model takes none": self.temperature != self.options.temperature,
        }
        return tuple(note for note, holds in applies.items() if holds)

    def check_name(self, catalog: Catalog) -> Iterator[str]:
        name, row = self.model.name, self.row
        if name in catalog or name.startswith("@preset/"):
            return
        if row is None:
            hint = catalog.hint(name) or "; see openrouter.ai/models, or name your server with --ubx-base-url"
            raise UsageError(f"OpenRouter has no model {name}{hint}")
        suffixes = name.partition("@preset/")[0].split(":")[1:]
        if set(suffixes) - _ROUTING_SUFFIXES - set(row.id.split(":")):
            yield f"OpenRouter lists {row.id} but not {name}; the call may fail or be billed as that"

    def check_options(self, needs_tools: bool) -> Iterator[str]:
        name, options = self.model.name, self.options
        if needs_tools and self._lacks("tools"):
            raise UsageError(f"{name} cannot call tools; choose another model or another --ubx-category")
        if self.row and name.startswith("~"):
            yield f"{name} moves to each new release; name a fixed model to compare runs"
        if self.temperature != options.temperature:
            yield f"{name} takes no temperature, so --ubx-temperature is ignored for it"
        if options.max_tokens and self.output_cap != options.max_tokens:
            yield f"{name} writes at most {self.output_cap} tokens, so --ubx-max-tokens is lowered for it"
        yield from self._check_effort()

    def require_bounded_cost(self, catalog_trouble: str | None) -> None:
        if self._has_unlisted_fees:
            raise UsageError(
                f"--ubx-budget cannot cap the search or preset fees of {self.model.name}; use the plain model"
            )
        super().require_bounded_cost(catalog_trouble)

    def _check_effort(self) -> Iterator[str]:
        name, asked, reasoning = self.model.name, self.model.effort, self._reasoning
        if asked == "none" and reasoning and reasoning.mandatory:
            lowest = next(iter(reasoning.levels), "low")
            raise UsageError(f"{name} always reasons, so @none is impossible; use @{lowest} or no effort")
        if self._effort_sent != asked:
            yield f"{name} has no reasoning effort, so @{asked} is ignored"
        elif self.effort_in_force == "on":
            yield f"{name} lists no effort levels, so @{asked} may only switch reasoning on"
        elif reasoning and self.effort_in_force != asked:
            yield (
                f"{name} lacks the effort {asked} (it has {', '.join(reasoning.levels)}); "
                f"OpenRouter will remap @{asked} to the nearest, @{self.effort_in_force}"
            )

    def _lacks(self, parameter: str) -> bool:
        supported = self.row.supported_parameters if self.row else None
        return supported is not None and parameter not in supported

    @property
    def _reasoning(self) -> Reasoning | None:
        return self.row.reasoning if self.row else None

    @property
    def _effort_sent(self) -> str | None:
        return None if self._lacks("reasoning") else self.model.effort

    @property
    def _has_unlisted_fees(self) -> bool:
        """Web search, which a preset can switch on too, is billed beside the tokens."""
        return ":online" in self.model.name or "@preset/" in self.model.name

    def _headers(self) -> Mapping[str, str]:
        # A cached reply would make every trial the same; the metadata names the provider.
        return {**super()._headers(), "X-OpenRouter-Cache": "false", "X-OpenRouter-Metadata": "enabled"}

    def _body(self, ask: Ask, refused: frozenset[str], prompt_tokens: int) -> dict[str, Any]:
        if self._lacks("max_tokens") and not self._lacks("max_completion_tokens"):
            refused |= {"max_tokens"}
        body = super()._body(replace(ask, effort=None), refused, prompt_tokens)
        if self._effort_sent:
            body["reasoning"] = {"effort": self._effort_sent}
        # Otherwise a small model is silently given a prompt with its middle cut out.
        body["plugins"] = [{"id": "context-compression", "enabled": False}]
        return body | {"provider": self._routing(body, prompt_tokens)}

    def _routing(self, body: Mapping[str, Any], prompt_tokens: int) -> dict[str, Any]:
        routing: dict[str, Any] = {
            "data_collection": "allow" if self.options.allow_data_collection else "deny"
        }
        if self.options.provider:
            routing |= {"order": list(self.options.provider), "allow_fallbacks": False}
        # A provider may otherwise ignore what is being measured. Where none lists a cap, none would be left.
        takes_cap = not (self._lacks("max_tokens") and self._lacks("max_completion_tokens"))
        if takes_cap and body.keys() & {"reasoning", "tools", *SAMPLING} - {"max_tokens"}:
            routing["require_parameters"] = True
        if self.budgeted and (ceiling := self._dearest_rates(prompt_tokens)):
            # Without this, a provider that is dearer than the worst case could break the budget.
            rates = {"prompt": ceiling.prompt, "completion": ceiling.completion}
            routing["max_price"] = {name: round((rate or 0) * MILLION, 12) for name, rate in rates.items()}
        return routing

    def _dearest_rates(self, prompt_tokens: int) -> Rates | None:
        """The highest of each rate among the providers that may answer, unless the user sets a ceiling."""
        wanted = {name.lower() for name in self.options.provider}
        pinned = [provider for provider in self.providers if provider.names & wanted]
        pricings = [each.pricing for each in pinned or (self.row, *self.providers) if each]
        hosts = [each.tiers(prompt_tokens) for each in pricings if each and each.listed]
        # One host too dear for even a single call must not keep the run from all the others.
        affordable = [
            host for host in hosts if all(self._cost(tier, prompt_tokens) <= self.budget_usd for tier in host)
        ]
        tiers = [tier for host in affordable or hosts for tier in host]
        listed = Rates(
            **{
                name: max((getattr(tier, name) or 0 for tier in tiers), default=0)
                for name in Rates.model_fields
            }
        )
        if (own := super().prices) is None:
            return listed if tiers else None
        # A cache write is priced as a multiple of the provider's own input price.
        premium = (listed.input_cache_write or 0) / listed.prompt if listed.prompt else 0
        update = {"prompt": own.input, "completion": own.output, "input_cache_write": own.input * premium}
        return listed.model_copy(update=update)

    def _worst_case(self, ask: Ask, prompt_tokens: int) -> float | None:
        rates = self._dearest_rates(prompt_tokens)
        return None if rates is None or self._has_unlisted_fees else self._cost(rates, prompt_tokens)

    def _cost(self, rates: Rates, prompt_tokens: int) -> float:
        prices = Prices(
            max(rates.prompt or 0, rates.input_cache_write or 0),
            max(rates.completion or 0, rates.internal_reasoning or 0),
        )
        return prices.cost(prompt_tokens, self.output_cap) + (rates.request or 0)
