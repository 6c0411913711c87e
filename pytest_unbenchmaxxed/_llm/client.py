"""Calls models from any number of threads, with retries, inside the budget."""

import random
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from typing import TypeVar

import tenacity

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._errors import Halt, KeyRejected, UsageError
from pytest_unbenchmaxxed._llm import checks
from pytest_unbenchmaxxed._llm.catalog import Catalog
from pytest_unbenchmaxxed._llm.draft import Draft
from pytest_unbenchmaxxed._llm.endpoints import Endpoint, Model, Prices
from pytest_unbenchmaxxed._llm.exchange import Exchange, get_json
from pytest_unbenchmaxxed._llm.failures import Failure
from pytest_unbenchmaxxed._llm.listing import is_listed
from pytest_unbenchmaxxed._llm.network import CANCELLED, Network
from pytest_unbenchmaxxed._llm.options import RequestOptions
from pytest_unbenchmaxxed._llm.request import Request, Terms, Tool
from pytest_unbenchmaxxed._records import Message, Reply, Usage

T = TypeVar("T")
_BACKOFF = tenacity.wait_random_exponential(multiplier=1, min=0.25, max=30)
_CATALOG_SECONDS = 20
_CATALOG_RETRIES = 2
_OPTIONAL_CATALOG_SECONDS = 5


class Client:
    """`prices`, `output_cap` and `knowledge_cutoff` fetch OpenRouter's catalog if `check` has not."""

    def __init__(
        self, options: RequestOptions, budget: Budget, variables: Mapping[str, str] | None = None
    ) -> None:
        self.options = options
        self.budget = budget
        self._network = Network(variables)
        self._catalogs: dict[Endpoint, Catalog | Failure] = {}
        self._catalog_lock = threading.Lock()
        self._halts: list[Halt] = []
        self._halted = threading.Event()

    def require_keys(self, models: Iterable[Model]) -> None:
        for model in models:
            checks.require_key(model)

    def check(self, models: Iterable[Model], *, need_tools: Collection[Model] = ()) -> list[str]:
        """Raises `UsageError` for what cannot work, and returns warnings. Costs nothing."""
        models = list(dict.fromkeys([*models, *need_tools]))
        self.require_keys(models)
        warnings = [warning for model in models for warning in self._check(model, model in need_tools)]
        warnings += checks.find_twins(map(self._terms, models))
        if self.options.provider and models and not any(map(_on_openrouter, models)):
            warnings.append("--ubx-provider is ignored, since no model is on OpenRouter")
        return list(dict.fromkeys(warnings))

    def prices(self, model: Model) -> Prices | None:
        return self._terms(model).prices

    def output_cap(self, model: Model) -> int | None:
        return self._terms(model).output_cap

    def temperature(self, model: Model) -> float | None:
        return self._terms(model).temperature

    def listed(self, model: Model) -> tuple[str, ...]:
        """The names that the model's endpoint lists; none if it gives no list."""
        catalog = self._catalog(model.endpoint)
        return catalog.names if isinstance(catalog, Catalog) else ()

    def lists(self, model: Model) -> bool:
        return is_listed(model.name, self.listed(model))

    def knowledge_cutoff(self, model: Model) -> date | None:
        row = self._terms(model).row
        return row.knowledge_cutoff if row else None

    def complete(self, model: Model, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> Reply:
        """Raises `Fault` when no reply could be had. After a `Halt`, every later call raises it too."""
        self._raise_if_halted()
        checks.require_key(model)
        try:
            return self._complete(self._terms(model), messages, tools)
        except Halt as halt:
            self._halt(halt)
            raise

    def cancel(self) -> None:
        self._halt(Halt(CANCELLED))
        self._network.cancel()

    def close(self) -> None:
        self.cancel()
        self._network.close()

    def _halt(self, halt: Halt) -> None:
        # Running calls go on: they are paid for, and their answers can still be saved.
        self._halts.append(halt)
        self._halted.set()

    def _raise_if_halted(self) -> None:
        if self._halts:
            raise type(self._halts[0])(*self._halts[0].args)

    def _check(self, model: Model, needs_tools: bool) -> Iterator[str]:
        catalog, trouble = self._catalog(model.endpoint), None
        if isinstance(catalog, Catalog):
            yield from checks.check_name(model, catalog)
        elif catalog.raises is KeyRejected:
            rejection = f"{model.name} at {model.endpoint.name}: {catalog.reason}; {catalog.fix}"
            if model.endpoint.name in ("openrouter", "openai"):
                raise UsageError(rejection)
            # A gateway may say so of every path that it does not serve.
            yield f"{rejection}, unless only its list of models is closed"
        elif _on_openrouter(model):
            checks.refuse_unknown_prefix(model)
            trouble = f"OpenRouter's catalog could not be read: {catalog.reason}"
            yield f"{trouble}; model names, efforts and prices are unchecked"
        yield from checks.check_options(self._terms(model), needs_tools)
        if self.budget.limit_usd is not None:
            checks.require_bounded_cost(self._terms(model), trouble)

    def _terms(self, model: Model) -> Terms:
        catalog = self._catalog(model.endpoint) if _on_openrouter(model) else None
        return Terms(model, self.options, catalog.row(model.name) if isinstance(catalog, Catalog) else None)

    def _catalog(self, endpoint: Endpoint) -> Catalog | Failure:
        with self._catalog_lock:
            if endpoint not in self._catalogs:
                self._catalogs[endpoint] = self._fetch_catalog(endpoint)
            return self._catalogs[endpoint]

    def _fetch_catalog(self, endpoint: Endpoint) -> Catalog | Failure:
        seconds, retries = _OPTIONAL_CATALOG_SECONDS, 0
        if endpoint.dialect == "openrouter":
            seconds, retries = _CATALOG_SECONDS, min(self.options.retries, _CATALOG_RETRIES)
        fetch = partial(get_json, endpoint=endpoint, path="/models", timeout=seconds)
        body = self._retry(lambda: self._network.run(fetch), retries)
        if isinstance(body, Failure):
            return body
        rows = body.get("data") if isinstance(body, dict) else None
        return Catalog(rows if isinstance(rows, list) else ()) or Failure(
            "it lists no model", "check the address"
        )

    def _complete(self, terms: Terms, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        request = terms.request(messages, tools, cap_price=self.budget.limit_usd is not None)
        costs: list[float | None] = []
        result = self._retry(lambda: self._attempt(request, terms.prices, costs), self.options.retries)
        if isinstance(result, Failure):
            model = terms.model
            tries = f", after {len(costs)} attempts" if len(costs) > 1 else ""
            raise result.raises(
                f"{model.name} at {model.endpoint.name}: {result.reason}{tries}; {result.fix}"
            )
        message = result.draft.message()
        usage = _usage(terms, result.draft, costs, result.seconds, len(message.get("tool_calls", ())))
        usage = usage.model_copy(update={"waited": result.waited})
        return Reply(message=message, cut=result.cut, usage=usage)

    def _attempt(
        self, request: Request, prices: Prices | None, costs: list[float | None]
    ) -> Exchange | Failure:
        self._raise_if_halted()
        exchange = Exchange(request, self.options.timeout)
        with self.budget.reserve(request.worst_case, check=self._raise_if_halted) as reservation:
            self._network.run(exchange.run)
            failure = exchange.failure
            cost = exchange.draft.cost(prices)
            costs.append(0.0 if cost is None and failure and failure.free else cost)
            reservation.settle(costs[-1])
        return failure or exchange

    def _retry(self, attempt: Callable[[], T], retries: int) -> T:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda result: isinstance(result, Failure) and result.transient),
            stop=tenacity.stop_after_attempt(retries + 1),
            wait=_pause,
            sleep=self._sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(attempt)

    def _sleep(self, seconds: float) -> None:
        self._halted.wait(seconds)


def _on_openrouter(model: Model) -> bool:
    return model.endpoint.dialect == "openrouter"


def _pause(state: tenacity.RetryCallState) -> float:
    asked: float | None = state.outcome.result().retry_after if state.outcome else None
    # The jitter keeps calls that were turned away together from coming back together.
    return _BACKOFF(state) if asked is None else asked * random.uniform(1, 1.25)


def _usage(terms: Terms, draft: Draft, costs: list[float | None], seconds: float, tool_calls: int) -> Usage:
    return Usage(
        input_tokens=draft.bill.prompt_tokens,
        output_tokens=draft.bill.completion_tokens,
        cost_usd=None if costs[-1] is None else sum(cost or 0.0 for cost in costs),
        seconds=seconds,
        served_models=draft.served_models,
        providers=draft.providers,
        max_tokens=terms.output_cap,
        temperature=terms.temperature,
        tool_calls=tool_calls,
    )
