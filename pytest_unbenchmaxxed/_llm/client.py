"""Calls models from any number of threads, with retries, inside the budget."""

import math
import os
import random
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Any, TypeVar

import httpx
import tenacity

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._errors import BadSettings, Fault, Halt, KeyRejected, UsageError
from pytest_unbenchmaxxed._llm import anthropic, openrouter
from pytest_unbenchmaxxed._llm.catalog import Catalog, is_listed
from pytest_unbenchmaxxed._llm.cut_prompts import CutPrompts
from pytest_unbenchmaxxed._llm.endpoints import ANTHROPIC_URL, Endpoint, Model, Prices
from pytest_unbenchmaxxed._llm.exchange import Exchange, get_json
from pytest_unbenchmaxxed._llm.failures import (
    LARGER_CONTEXT,
    NEEDS_RESPONSES,
    PROXY,
    RATE_LIMITED,
    STALE_REASONING,
    WRONG_ADDRESS,
    Failure,
)
from pytest_unbenchmaxxed._llm.history import CACHE_MARK, signatures, without_signed
from pytest_unbenchmaxxed._llm.network import CANCELLED, Network, proxy_variable
from pytest_unbenchmaxxed._llm.pace import Ending, Pace, Report, Turns
from pytest_unbenchmaxxed._llm.request import Request, RequestOptions, Terms
from pytest_unbenchmaxxed._llm.tool_calls import Tool, sendable
from pytest_unbenchmaxxed._llm.wire import CAP_FIELDS, Bill
from pytest_unbenchmaxxed._records import Cut, Loss, Message, Reply, Usage

T = TypeVar("T")
_BACKOFF = tenacity.wait_random_exponential(multiplier=1, min=0.25, max=30)
_CATALOG_SECONDS = 20
_CATALOG_RETRIES = 2
_OPTIONAL_CATALOG_SECONDS = 5
# A refusal comes at once, while a first token can take minutes.
_HEAD_START_SECONDS = 1.0
# What one of an endpoint's models refuses of these, another may need.
_FIELDS_OF_A_MODEL = frozenset({"include", CACHE_MARK})

THROUGH_RESPONSES = "asked through the Responses API, as the server demands"
DROPPED_REASONING = (
    "earlier reasoning was left out where the server refused it, as it does once a history changes"
)
ONLY_REASONING = "replies held reasoning and no answer: the server's reasoning parser is the likely cause"
GUESSED_CACHE_PRICE = "cached input is costed at a tenth of the input price; `cached` in ubx.toml sets it"


class Crowded(Exception):
    """Our other calls spoilt this one. The pace has been lowered, and it should wait its turn again."""


@dataclass
class _Lessons:
    """What this run has learnt about one endpoint."""

    first_call: threading.Lock = field(default_factory=threading.Lock)
    tried: threading.Event = field(default_factory=threading.Event)
    refused: frozenset[str] = frozenset()
    """The optional fields that it turns away."""
    refused_for: dict[str, frozenset[str]] = field(default_factory=dict)
    """Those that it turns away for one model, by its name."""
    need_responses: set[tuple[Model, bool]] = field(default_factory=set)
    """The models that it serves only through the Responses API, with tools or without."""
    stale: frozenset[str] = frozenset()
    """The signatures of the reasoning that it no longer accepts."""
    working: set[tuple[Model, bool]] = field(default_factory=set)
    """The models that have replied, with tools or without."""


@dataclass(repr=False)
class _Call:
    """One call, across its attempts."""

    terms: Terms
    messages: Sequence[Message]
    tools: Sequence[Tool]
    lessons: _Lessons
    pace: Pace | None
    turns: Turns | None
    costs: list[float | None] = field(default_factory=list)
    setbacks: set[str] = field(default_factory=set)

    @property
    def sort(self) -> tuple[Model, bool]:
        return self.terms.model, bool(self.tools)

    def request(self) -> Request:
        terms, model, lessons = self.terms, self.terms.model, self.lessons
        if self.sort in lessons.need_responses and (endpoint := model.endpoint.as_responses):
            terms = replace(terms, model=replace(model, endpoint=endpoint))
        refused = lessons.refused.union(lessons.refused_for.get(model.name, ()))
        return terms.request(without_signed(self.messages, lessons.stale), self.tools, refused)

    def answers_of_others(self) -> int:
        return self.pace.answers[self.terms.model.label] if self.pace else 0

    def requeues(self, ending: Ending) -> bool:
        return self.turns is not None and self.turns.take(ending, free=self.costs[-1] == 0)

    def again(self, setback: str) -> bool:
        """Whether the call has met this setback before."""
        met = setback in self.setbacks
        self.setbacks.add(setback)
        return met


class Client:
    """`prices`, `output_cap` and `knowledge_cutoff` fetch the list of models if `check` has not."""

    def __init__(
        self, options: RequestOptions, budget: Budget, variables: Mapping[str, str] | None = None
    ) -> None:
        self.options = options
        self.budget = budget
        self._variables = os.environ if variables is None else variables
        self._network = Network(variables)
        self._catalogs: dict[Endpoint, Catalog | Failure] = {}
        self._providers: dict[tuple[Endpoint, str], Sequence[openrouter.Provider]] = {}
        self._catalog_lock = threading.Lock()
        self._lessons: dict[Endpoint, _Lessons] = {}
        self._lessons_lock = threading.Lock()
        self._cut_prompts = CutPrompts()
        self._halts: list[Halt] = []
        self._halted = threading.Event()

    def require_keys(self, models: Iterable[Model]) -> None:
        for model in models:
            _require_key(model)

    def check(self, models: Iterable[Model], *, need_tools: Collection[Model] = ()) -> list[str]:
        """Raises `UsageError` for what cannot work, and returns warnings. Costs nothing."""
        models = list(dict.fromkeys([*models, *need_tools]))
        self.require_keys(models)
        _refuse_shared_deployment(models)
        warnings = [warning for model in models for warning in self._check(model, model in need_tools)]
        warnings += _find_twins(map(self._terms, models))
        if self.options.provider and models and not any(each.endpoint.is_openrouter for each in models):
            warnings.append("--ubx-provider is ignored, since no model is on OpenRouter")
        return list(dict.fromkeys(warnings))

    def prices(self, model: Model) -> Prices | None:
        return self._terms(model).prices

    def output_cap(self, model: Model) -> int | None:
        return self._terms(model).output_cap

    def sampling(self, model: Model) -> dict[str, Any]:
        return self._terms(model).sampling

    def listed(self, model: Model) -> tuple[str, ...]:
        """The names that the model's endpoint lists; none if it gives no list."""
        catalog = self._catalog(model.endpoint)
        return catalog.names if isinstance(catalog, Catalog) else ()

    def lists(self, model: Model) -> bool:
        return is_listed(model.name, self.listed(model))

    def knowledge_cutoff(self, model: Model) -> date | None:
        row = self._row(model)
        return row.knowledge_cutoff if row else None

    def complete(
        self,
        model: Model,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        pace: Pace | None = None,
        turns: Turns | None = None,
    ) -> Reply:
        """Raises `Fault` when no reply could be had. After a `Halt`, every later call raises it too.

        `messages` may hold malformed tool calls, and so may the reply.
        A `pace` is told of each attempt, and while `turns` are left its finding can raise `Crowded`.
        """
        self.raise_if_halted()
        _require_key(model)
        with self._lessons_lock:
            lessons = self._lessons.setdefault(model.endpoint, _Lessons())
        call = _Call(self._terms(model), sendable(messages, tools), tools, lessons, pace, turns)
        # The first call gets a head start, so that a wrong address or a dead account is met only once.
        if not lessons.first_call.acquire(blocking=False):
            lessons.tried.wait(_HEAD_START_SECONDS)
            lessons.tried.set()
        try:
            return self._complete(call)
        except BaseException as error:
            if isinstance(error, Halt):
                self.halt(error)
            self.budget.write_off(Loss(usd=sum(filter(None, call.costs))))
            raise
        finally:
            lessons.tried.set()

    def cancel(self) -> None:
        self.halt(Halt(CANCELLED))
        self._network.cancel()

    def close(self) -> None:
        self.cancel()
        self._network.close()

    def halt(self, halt: Halt) -> None:
        """Every later attempt raises it. Running ones go on: they are paid for, and can still be saved."""
        self._halts.append(halt)
        self._halted.set()

    def raise_if_halted(self) -> None:
        if self._halts:
            raise type(self._halts[0])(*self._halts[0].args)

    def _check(self, model: Model, needs_tools: bool) -> Iterator[str]:
        catalog, terms, trouble = self._catalog(model.endpoint), self._terms(model), None
        if isinstance(catalog, Catalog):
            yield from terms.check_name(catalog)
        elif catalog.action == "key":
            rejection = f"{model.name} at {model.endpoint.name}: {catalog.reason}; {catalog.fix}"
            if model.endpoint.name in ("openrouter", "openai") or model.endpoint.url == ANTHROPIC_URL:
                raise UsageError(rejection)
            # A gateway may say so of every path that it does not serve.
            yield f"{rejection}, unless only its list of models is closed"
        elif model.endpoint.is_openrouter:
            openrouter.refuse_unknown_prefix(model)
            trouble = f"OpenRouter's catalog could not be read: {catalog.reason}"
            yield f"{trouble}; model names, efforts and prices are unchecked"
        yield from terms.check_options(needs_tools)
        if terms.budgeted:
            terms.require_bounded_cost(trouble)

    def _terms(self, model: Model) -> Terms:
        options, budgeted = self.options.tuned(model), self.budget.limit_usd is not None
        if model.endpoint.kind == "anthropic":
            catalog = self._catalog(model.endpoint)
            listed = anthropic.find_model(catalog if isinstance(catalog, Catalog) else None, model.name)
            return anthropic.AnthropicTerms(model, options, listed, budgeted=budgeted)
        if not model.endpoint.is_openrouter:
            return Terms(model, options, budgeted=budgeted)
        row = self._row(model)
        providers = self._providers_of(model.endpoint, row) if row and budgeted else ()
        return openrouter.OpenRouterTerms(
            model, options, row, providers, self.budget.limit_usd or math.inf, budgeted=budgeted
        )

    def _row(self, model: Model) -> openrouter.CatalogRow | None:
        catalog = self._catalog(model.endpoint) if model.endpoint.is_openrouter else None
        return openrouter.find_row(catalog, model.name) if isinstance(catalog, Catalog) else None

    def _providers_of(self, endpoint: Endpoint, row: openrouter.CatalogRow) -> Sequence[openrouter.Provider]:
        with self._catalog_lock:
            if (endpoint, row.id) not in self._providers:
                body = self._get(endpoint, endpoint.url + openrouter.providers_path(row))
                self._providers[endpoint, row.id] = openrouter.read_providers(body)
            return self._providers[endpoint, row.id]

    def _catalog(self, endpoint: Endpoint) -> Catalog | Failure:
        with self._catalog_lock:
            if endpoint not in self._catalogs:
                self._catalogs[endpoint] = self._fetch_catalog(endpoint)
            return self._catalogs[endpoint]

    def _fetch_catalog(self, endpoint: Endpoint) -> Catalog | Failure:
        url = endpoint.wire.models_url(endpoint.url)
        body = self._get(endpoint, url) if url else None
        if isinstance(body, Failure):
            return body
        catalog = Catalog(endpoint.wire.models(body) if isinstance(body, dict) else ())
        return catalog or Failure("fault", "it lists no model", "check the address")

    def _get(self, endpoint: Endpoint, url: str) -> object:
        seconds, retries = _OPTIONAL_CATALOG_SECONDS, 0
        # These lists decide what is sent.
        if endpoint.is_openrouter or endpoint.url == ANTHROPIC_URL:
            seconds, retries = _CATALOG_SECONDS, min(self.options.retries, _CATALOG_RETRIES)
        fetch = partial(get_json, endpoint=endpoint, url=url, timeout=seconds)
        return self._retry(lambda: self._network.run(fetch), retries)

    def _complete(self, call: _Call) -> Reply:
        answers = call.answers_of_others()
        result = self._retry(lambda: self._try(call), self.options.retries)
        if isinstance(result, Failure):
            refused = result.action == "retry" and result.what == RATE_LIMITED.what
            if refused and call.answers_of_others() > answers and call.requeues("refused"):
                # It only lost the race for a rate limit that others get through.
                self._sleep(result.retry_after or 0)
                raise Crowded
            raise _exception(call, result, self._variables)
        call.lessons.working.add(call.sort)
        return result

    def _try(self, call: _Call) -> Reply | Failure:
        """Attempts until there is a reply, or a failure that uses up a retry or ends the call."""
        while True:
            exchange = self._attempt(call)
            failure = exchange.failure
            if failure is None:
                return self._cut_prompt(call, exchange) or _reply(call, exchange, exchange.cut)
            if failure.action == "overflow" and exchange.request.mid_episode:
                return _reply(call, exchange, "overflow")
            if failure.action == "filtered":
                if call.again("filtered"):
                    return _reply(call, exchange, "filtered")
            elif failure.action == "retry-once":
                return replace(failure, action="fault" if call.again(failure.what) else "retry")
            elif not self._adapt(call, failure):
                return failure

    def _adapt(self, call: _Call, failure: Failure) -> bool:
        """Learns from a refusal how else to ask the same, if there is a way that this call has not tried."""
        lessons, model = call.lessons, call.terms.model
        with self._lessons_lock:
            if failure.what == NEEDS_RESPONSES.what and model.endpoint.as_responses:
                lessons.need_responses.add(call.sort)
                return not call.again(failure.what)
            if failure.what == STALE_REASONING.what:
                # Later reasoning is bound to the history without these, so they stay out.
                lessons.stale |= signatures(call.messages)
                return not call.again(failure.what)
            new = frozenset(name for name in failure.unwanted if not call.again(name))
            own = new & _FIELDS_OF_A_MODEL
            lessons.refused_for[model.name] = own.union(lessons.refused_for.get(model.name, ()))
            # A gateway's models may differ on the cap's name, so the last refusal of one stands.
            swapped = set() if new.isdisjoint(CAP_FIELDS) else set(CAP_FIELDS)
            lessons.refused = (lessons.refused - swapped) | (new - own)
        return bool(new)

    def _attempt(self, call: _Call) -> Exchange:
        self.raise_if_halted()
        request = call.request()
        exchange = Exchange(
            request,
            call.terms.options.timeout,
            call.lessons.tried.set,
            address_works=bool(call.lessons.working),
        )
        with self.budget.reserve(
            request.worst_case, self.raise_if_halted, model=request.model.label, doubt=request.doubt
        ) as reservation:
            crowded = self._send(call, exchange)
            prices = call.terms.prices
            call.costs.append(_cost(exchange, prices))
            at_most = _cost(exchange, prices.without_guess() if prices else None)
            reservation.settle(call.costs[-1], at_most=at_most, answered=exchange.failure is None)
        if crowded and call.requeues(exchange.report.ending):
            raise Crowded
        return exchange

    def _send(self, call: _Call, exchange: Exchange) -> bool:
        """Whether it was crowded out."""
        if call.pace is None:
            self._network.run(exchange.run)
            return False
        flight = call.pace.start(call.terms.model.label, call.terms.options.timeout, time.monotonic())
        try:
            self._network.run(exchange.run)
        except BaseException:
            call.pace.finish(flight, Report("other"), time.monotonic())
            raise
        wait = exchange.failure.retry_after if exchange.failure else None
        return call.pace.finish(flight, exchange.report, time.monotonic(), wait)

    def _cut_prompt(self, call: _Call, exchange: Exchange) -> Failure | None:
        endpoint, prices, bill = call.terms.model.endpoint, call.terms.prices, exchange.incoming.bill
        paid = endpoint.kind != "ollama" and bool(bill.cost or (prices and prices.input))
        if endpoint.refuses_long_prompts or not self._cut_prompts.was_cut(exchange.request, bill, paid=paid):
            return None
        return Failure("fault", "the server cut the prompt to fit its context", LARGER_CONTEXT)

    def _retry(self, attempt: Callable[[], T], retries: int) -> T:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(
                lambda result: isinstance(result, Failure) and result.action == "retry"
            ),
            stop=tenacity.stop_after_attempt(retries + 1),
            wait=_pause,
            sleep=self._sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(attempt)

    def _sleep(self, seconds: float) -> None:
        self._halted.wait(seconds)


def _require_key(model: Model) -> None:
    endpoint = model.endpoint
    if endpoint.key_variable and not endpoint.key:
        other = ", or name your own server with --ubx-base-url" * (not model.names_endpoint)
        raise UsageError(
            f"{model.label} needs a key: set {endpoint.key_variable} in the environment or in .env{other}"
        )
    if endpoint.key and not re.fullmatch(r"[!-~]+", endpoint.key):
        raise UsageError(f"{endpoint.key_variable} holds a space or a character no key has; paste it again")


def _refuse_shared_deployment(models: Iterable[Model]) -> None:
    """Otherwise a model could be compared with itself, under two names."""
    first: dict[tuple[str, object], Model] = {}
    for model in models:
        endpoint = model.endpoint
        other = first.setdefault((endpoint.url, endpoint.own_headers), model)
        if endpoint.deployment and other.name.lower() != model.name.lower():
            raise UsageError(
                f"{other.label} and {model.label} would both be answered by the deployment "
                f"{endpoint.deployment}: take /deployments/... off the endpoint's address, "
                "and name each model as its deployment is named"
            )


def _find_twins(all_terms: Iterable[Terms]) -> Iterator[str]:
    labels = defaultdict(list)
    for terms in all_terms:
        model = terms.model
        labels[model.endpoint, model.name, model.tuning, terms.effort_in_force].append(model.label)
    for same in labels.values():
        if len(same) > 1:
            yield f"{' and '.join(same)} are likely to be one setting, run and paid for more than once"


def _pause(state: tenacity.RetryCallState) -> float:
    asked: float | None = state.outcome.result().retry_after if state.outcome else None
    # The jitter keeps calls that were turned away together from coming back together.
    return _BACKOFF(state) if asked is None else asked * random.uniform(1, 1.25)


def _exception(call: _Call, failure: Failure, variables: Mapping[str, str]) -> Fault:
    model = call.terms.model
    proxy = proxy_variable(httpx.URL(model.endpoint.url), variables)
    fix = failure.fix.replace(PROXY, f"${proxy}") if proxy else failure.fix
    for name in ("temperature", "max_tokens", "timeout"):
        if getattr(model.tuning, name) is not None:
            fix = fix.replace(f"--ubx-{name.replace('_', '-')}", f"the contestant's own {name}")
    kinds: dict[str, type[Fault]] = {"halt": Halt, "key": KeyRejected}
    # Settings that have already worked are not the cause.
    if call.sort not in call.lessons.working:
        kinds["settings"] = BadSettings
        # Reports never hold this one, so it may show an address.
        if failure.what == WRONG_ADDRESS.what:
            likely = model.endpoint.likely_url
            fix = f"the address is likely to be {likely}" if likely else f"{fix}; also check the model's name"
        elif proxy and failure.action == "settings" and PROXY in failure.fix:
            fix += f" (the proxy is {re.split('[/@]', variables[proxy].strip().rstrip('/'))[-1]})"
    tries = f", after {len(call.costs)} attempts" if len(call.costs) > 1 else ""
    message = f"{model.name} at {model.endpoint.name}: {failure.reason}{tries}; {fix}"
    return kinds.get(failure.action, Fault)(message)


def _cost(exchange: Exchange, prices: Prices | None) -> float | None:
    """None if it is not known."""
    incoming, bill = exchange.incoming, exchange.incoming.bill
    if prices == Prices(0, 0) and bill.cost is None:
        return 0.0
    # The counts of a reply that broke off are those of its start.
    if incoming.started and not (incoming.finish or incoming.ended or incoming.error):
        return None
    if bill.cost is not None:
        return bill.cost
    # Some servers fill the counts with zeros, which would make every call free.
    if (
        prices
        and bill.input_tokens
        and bill.output_tokens is not None
        and (bill.output_tokens or not incoming.started)
    ):
        return prices.cost(bill.input_tokens, bill.output_tokens, bill.cached_tokens, bill.written_tokens)
    return 0.0 if exchange.free else None


def _reply(call: _Call, exchange: Exchange, cut: Cut | None) -> Reply:
    terms, incoming, prices = call.terms, exchange.incoming, call.terms.prices
    message = incoming.message(len(call.messages))
    bill = Bill(0, 0) if exchange.free and incoming.bill == Bill() else incoming.bill
    answered = cut or message["content"].strip() or "tool_calls" in message
    applies = {
        ONLY_REASONING: incoming.reasoned and not answered and not exchange.request.follows_tool_result,
        THROUGH_RESPONSES: exchange.request.model != terms.model,
        DROPPED_REASONING: call.lessons.stale
        and not call.lessons.stale.isdisjoint(signatures(call.messages)),
        GUESSED_CACHE_PRICE: bill.cached_tokens and bill.cost is None and prices and prices.guesses_cached,
    }
    usage = Usage(
        input_tokens=bill.input_tokens,
        output_tokens=bill.output_tokens,
        cached_tokens=bill.cached_tokens,
        cost_usd=None if call.costs[-1] is None else sum(filter(None, call.costs), 0.0),
        seconds=exchange.seconds,
        waited=exchange.waited,
        served_models=incoming.served_models,
        providers=incoming.providers,
        **terms.sampling,
        effort_in_force=None
        if terms.effort_in_force == terms.model.effort
        else terms.effort_in_force or "default",
        tool_calls=len(message.get("tool_calls", ())),
        notes=(*terms.notes, *(note for note, holds in applies.items() if holds)),
    )
    return Reply(message=message, cut=cut, usage=usage)
