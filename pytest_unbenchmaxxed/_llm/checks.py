"""What can be found wrong with a model before anything is paid for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm.catalog import Catalog, Reasoning
from pytest_unbenchmaxxed._llm.endpoints import EFFORTS, Model
from pytest_unbenchmaxxed._llm.listing import is_listed
from pytest_unbenchmaxxed._llm.request import Terms

_ROUTING_SUFFIXES = {"nitro", "floor", "online", "exacto", "extended"}


def require_key(model: Model) -> None:
    endpoint = model.endpoint
    if endpoint.key_variable and not endpoint.key:
        other = ", or name your own server with --ubx-base-url" * (not model.names_endpoint)
        raise UsageError(
            f"{model.label} needs a key: set {endpoint.key_variable} in the environment or in .env{other}"
        )
    if endpoint.key and not re.fullmatch(r"[!-~]+", endpoint.key):
        raise UsageError(f"{endpoint.key_variable} holds a space or a character no key has; paste it again")


def check_name(model: Model, catalog: Catalog) -> Iterator[str]:
    name, endpoint = model.name, model.endpoint
    if name in catalog or name.startswith("@preset/"):
        return
    if endpoint.dialect != "openrouter":
        if not is_listed(name, catalog.names):
            yield f"{endpoint.name} does not list {name}, so another model may answer{_hint(model, catalog)}"
        return
    row = catalog.row(name)
    if row is None:
        hint = _hint(model, catalog) or "; see openrouter.ai/models, or name your server with --ubx-base-url"
        raise UsageError(f"OpenRouter has no model {name}{hint}")
    suffixes = name.partition("@preset/")[0].split(":")[1:]
    if set(suffixes) - _ROUTING_SUFFIXES - set(row.id.split(":")):
        yield f"OpenRouter lists {row.id} but not {name}; the call may fail or be billed as {row.id}"


def refuse_unknown_prefix(model: Model) -> None:
    """Without OpenRouter's catalog, a mistyped endpoint would pass for a model there."""
    prefix, colon, _ = model.name.partition(":")
    if colon and "/" not in prefix:
        raise UsageError(
            f"{prefix!r} in {model.name!r} is no endpoint or harness, and OpenRouter's names hold a slash: "
            "mend the prefix, add it to ubx_endpoints, or name your server with --ubx-base-url"
        )


def _hint(model: Model, catalog: Catalog) -> str:
    if "@" in model.name and catalog.row(model.name.rpartition("@")[0]):
        return f"; an effort after @ is one of {', '.join(EFFORTS)}"
    near = catalog.near(model.name)
    return f"; did you mean {' or '.join(near)}?" if near else ""


def check_options(terms: Terms, needs_tools: bool) -> Iterator[str]:
    model, options = terms.model, terms.options
    if needs_tools and terms.row and terms.row.lacks("tools"):
        raise UsageError(f"{model.name} cannot call tools; choose another model or another --ubx-category")
    if terms.row and model.name.startswith("~"):
        yield f"{model.name} moves to each new release; name a fixed model to compare runs"
    if terms.temperature != options.temperature:
        yield f"{model.name} takes no temperature, so --ubx-temperature is ignored for it"
    if options.max_tokens and terms.output_cap != options.max_tokens:
        yield f"{model.name} writes at most {terms.output_cap} tokens, so --ubx-max-tokens is lowered for it"
    yield from _check_effort(terms)


def _check_effort(terms: Terms) -> Iterator[str]:
    model = terms.model
    reasoning = terms.row.reasoning if terms.row else None
    if model.effort == "none" and reasoning and reasoning.mandatory:
        lowest = next(iter(_levels(reasoning)), "low")
        raise UsageError(f"{model.name} always reasons, so @none is impossible; use @{lowest} or no effort")
    if terms.effort != model.effort:
        yield f"{model.name} has no reasoning effort, so @{model.effort} is ignored"
    elif _effort_run(terms) == "on":
        yield f"{model.name} lists no effort levels, so @{model.effort} may only switch reasoning on"
    elif reasoning and _effort_run(terms) != model.effort:
        yield (
            f"{model.name} lacks the effort {model.effort} (it has {', '.join(_levels(reasoning))}); "
            f"OpenRouter will remap @{model.effort} to the nearest, @{_effort_run(terms)}"
        )


def _levels(reasoning: Reasoning) -> list[str]:
    return [effort for effort in EFFORTS[1:] if effort in (reasoning.supported_efforts or ())]


def _effort_run(terms: Terms) -> str | None:
    """The effort that the model is expected to run at; `on` where it offers no choice."""
    effort, reasoning = terms.effort, terms.row.reasoning if terms.row else None
    if effort is None or effort == "none" or reasoning is None:
        return effort
    if levels := _levels(reasoning):
        return min(levels, key=lambda level: abs(EFFORTS.index(level) - EFFORTS.index(effort)))
    # The catalog's null accepts every effort, while a missing list offers none.
    accepts_all = "supported_efforts" in reasoning.model_fields_set or reasoning.supports_max_tokens
    return effort if accepts_all else "on"


def find_twins(all_terms: Iterable[Terms]) -> Iterator[str]:
    labels = defaultdict(list)
    for terms in all_terms:
        labels[terms.model.endpoint, terms.model.name, _effort_run(terms)].append(terms.model.label)
    for same in labels.values():
        if len(same) > 1:
            yield f"{' and '.join(same)} are likely to be one setting, run and paid for more than once"


def require_bounded_cost(terms: Terms, catalog_trouble: str | None) -> None:
    model = terms.model
    if terms.has_unlisted_fees:
        raise UsageError(
            f"--ubx-budget cannot cap the search or preset fees of {model.name}; use the plain model"
        )
    if terms.prices is None:
        cause = f"{catalog_trouble}; try again, or add" if catalog_trouble else "no price is known; add"
        raise UsageError(
            f"--ubx-budget cannot cap {model.label}: {cause} the line '{model.endpoint.name} "
            f"model={model.name} input=USD output=USD' (per million tokens) to ubx_endpoints in pytest's ini"
        )
    if terms.output_cap is None and terms.prices.output:
        raise UsageError(
            f"--ubx-budget cannot cap {model.label}: its output has no limit; add --ubx-max-tokens"
        )
