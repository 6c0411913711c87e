"""What a run's calls will cost, with the assumptions behind the figure."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from pytest_unbenchmaxxed._contestants.functions import OwnFunction
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._records import Usage
from pytest_unbenchmaxxed._run.plan import Plan, Work
from pytest_unbenchmaxxed._store import Store
from pytest_unbenchmaxxed._wording import count, money

RECENT_SUITES = 20
REASONING_TOKENS = {
    "none": 0,
    "minimal": 300,
    "low": 1_000,
    None: 2_400,
    "medium": 3_400,
    "high": 7_400,
    "xhigh": 13_400,
    "max": 19_400,
}
"""Round figures for one hard question, by effort. They are assumptions, and the estimate says so."""


class Step(NamedTuple):
    """A kind of paid work, and round figures for each of its calls."""

    noun: str
    calls: int
    input_tokens: int
    visible_tokens: int
    reasoning_share: float = 1.0


TEACHING = Step("draft", 1, 2_500, 3_600)
REVIEWING = Step("review", 2, 2_000, 600)
WITH_TOOLS = Step("answer", 10, 10_000, 200, reasoning_share=0.125)
_PROMPT_TOKENS = 1_500


class _Who(NamedTuple):
    """What makes an earlier answer a guide to the next one."""

    model: str
    effort: str | None
    harness: str
    category: str


class _Job(NamedTuple):
    label: str
    model: Model
    step: Step
    who: _Who | None


@dataclass
class _Share:
    """One model's part of the estimate."""

    pieces: int = 0
    input_tokens: float = 0.0
    cached_tokens: float = 0.0
    output_tokens: float = 0.0
    cost: float | None = None
    guessed: int = 0
    earlier_answers: int = 0


@dataclass(frozen=True)
class Estimate:
    lines: list[str]
    cost: float
    """Of the models with a known price."""
    counts_calls: bool = True


def estimate(work: Work) -> Estimate:
    plan = work.plan
    jobs, functions = Counter(_jobs(work)), list(_function_calls(work))
    if functions and not jobs:
        return Estimate(functions, 0)
    if not jobs:
        logins = any(contestant.own_login for contestant in work.contestants)
        free = "0 model calls: this run is free"
        line = "agents with their own login make calls that are not counted" if logins else free
        return Estimate([line], 0, counts_calls=False)
    history = _history(plan.means.store)
    shares: dict[tuple[str, str], _Share] = defaultdict(_Share)
    for job, pieces in jobs.items():
        _add(shares[job.label, job.step.noun], plan, job, pieces, history.get(job.who, []) if job.who else [])
    calls = sum(job.step.calls * pieces for job, pieces in jobs.items())
    cost = math.fsum(share.cost or 0 for share in shares.values())
    total = "about " * any(job.step in (TEACHING, REVIEWING, WITH_TOOLS) for job in jobs)
    total += count(calls, "model call")
    if any(share.cost is not None for share in shares.values()):
        total += f", estimated cost {money(cost)}"
    if unpriced := sorted({label for (label, _), share in shares.items() if share.cost is None}):
        total += f"; no price is known for {', '.join(unpriced)}"
    if plan.settings.budget is not None:
        total += f"; budget ${plan.settings.budget:g}"
    return Estimate([total, *(_grounds(*names, share) for names, share in shares.items()), *functions], cost)


def _jobs(work: Work) -> Iterator[_Job]:
    plan = work.plan
    for slot in work.slots:
        for role, author in plan.tasks.roles_of(slot).items():
            yield _Job(author.label, author, TEACHING if role == "teacher" else REVIEWING, None)
    for seat in work.seats:
        contestant, category = plan.contestants[seat.contestant], plan.tasks.category(seat.slot)
        if contestant.model and not contestant.own_login:
            identity = contestant.identity
            in_one_call = Step("answer", 1, _PROMPT_TOKENS, category.answer_tokens, category.reasoning_share)
            step = WITH_TOOLS if contestant.uses_tools(category) else in_one_call
            who = _Who(identity.model, identity.effort, identity.harness, category.name)
            yield _Job(identity.label, contestant.model, step, who)


def _function_calls(work: Work) -> Iterator[str]:
    for index, calls in Counter(seat.contestant for seat in work.seats).items():
        if isinstance(function := work.plan.contestants[index], OwnFunction):
            most = function.max_cost
            cost = "whose cost is not known beforehand" if most is None else f"up to {money(calls * most)}"
            yield f"{count(calls, 'call')} of the function {function.identity.label}, {cost}"


def _history(store: Store) -> dict[_Who, list[Usage]]:
    history = defaultdict(list)
    for suite in store.recent(RECENT_SUITES):
        with suppress(UsageError):  # Another suite's damage need not stop this one.
            categories = {slot.number: slot.category for slot in suite.manifest().slots}
            for result in suite.results():
                each = result.contestant
                for answer in result.answers:
                    if answer.usage and answer.usage.input_tokens and answer.usage.output_tokens:
                        who = _Who(each.model, each.effort, each.harness, categories[answer.slot])
                        history[who].append(answer.usage)
    return history


def _add(share: _Share, plan: Plan, job: _Job, pieces: int, earlier: list[Usage]) -> None:
    step, client = job.step, plan.means.client
    cap = client.output_cap(job.model) or math.inf
    if earlier:
        sent = fmean(usage.input_tokens or 0 for usage in earlier)
        share.cached_tokens += pieces * fmean(usage.cached_tokens for usage in earlier)
        written = fmean(min(usage.output_tokens or 0, cap * step.calls) for usage in earlier)
    else:
        sent = step.calls * step.input_tokens
        reasoning = REASONING_TOKENS[job.model.effort] * step.reasoning_share
        written = step.calls * min(step.visible_tokens + reasoning, cap)
        share.guessed += pieces
    share.pieces += pieces
    share.earlier_answers += len(earlier)
    share.input_tokens += pieces * sent
    share.output_tokens += pieces * written
    if prices := client.prices(job.model):
        share.cost = prices.cost(
            round(share.input_tokens), round(share.output_tokens), round(share.cached_tokens)
        )


def _grounds(label: str, noun: str, share: _Share) -> str:
    cost = "" if share.cost is None else f", {money(share.cost)}"
    sent, written = share.input_tokens / share.pieces, share.output_tokens / share.pieces
    measured = f"the mean of {count(share.earlier_answers, 'earlier answer')}"
    source = "assumed" if not share.earlier_answers else f"partly {measured}" if share.guessed else measured
    tokens = f"{sent:,.0f} tokens in and {written:,.0f} out"
    return f"  {label}: {count(share.pieces, noun)}{cost}, at {tokens} ({source})"
