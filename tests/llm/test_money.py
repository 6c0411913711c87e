"""What a call is billed, and what the budget learns from it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._records import Loss, Reply, Usage
from pytest_unbenchmaxxed._store import PaidCall, Suite
from tests.support.clients import rig
from tests.support.model_server import BrokenStream, HttpError, KeepAlives, Raw, Say, catalog_row, delta

PRICED = ["local input=2 output=10"]


def billed(prompt, completion, **more):
    usage = {"prompt_tokens": prompt, "completion_tokens": completion} | more
    return Raw([delta("stop", content="a"), {"choices": [], "usage": usage}])


@pytest.mark.parametrize(
    ("reply", "tokens", "millionths"),
    [
        (billed(300, 50, total_tokens=9350), (300, 9050), 91_100),
        (billed(300, 50, completion_tokens_details={"reasoning_tokens": 9000}), (300, 9050), 91_100),
        (
            billed(300, 50, total_tokens=350, completion_tokens_details={"reasoning_tokens": 40}),
            (300, 50),
            1100,
        ),
        (billed(300, 50, total_tokens=0), (300, 50), 1100),
        (billed(1000, 10, prompt_tokens_details={"cached_tokens": 900}), (1000, 10), 750),
        (billed(1000, 10, prompt_cache_hit_tokens=900, prompt_tokens_details=None), (1000, 10), 750),
        (billed(1000, 10, cached_tokens=900, total_tokens=1010), (1000, 10), 750),
        (billed(1000, 10, num_cached_tokens=900), (1000, 10), 750),
        (billed(1000, 10, cache_read_input_tokens=900), (1000, 10), 750),
        (billed(100, 10, cache_read_input_tokens=900, total_tokens=1010), (1000, 10), 750),
        (billed(600, 10, cache_read_input_tokens=400, total_tokens=1010), (1000, 10), 1500),
        (
            Raw(
                [
                    delta("stop", content="a")
                    | {"x_groq": {"usage": {"prompt_tokens": 5, "completion_tokens": 1}}}
                ]
            ),
            (5, 1),
            20,
        ),
        (billed(0, 0, total_tokens=0), (0, 0), None),
    ],
)
def test_tokens_and_cost(reply, tokens, millionths):
    with rig(reply, lines=["local input=2 output=10 cached=0.5"]) as it:
        usage = it.ask("local:m").usage
    assert (usage.input_tokens, usage.output_tokens, usage.notes) == (*tokens, ())
    assert usage.cost_usd == (millionths and pytest.approx(millionths / 1e6))


CACHED = billed(100_000, 100, prompt_tokens_details={"cached_tokens": 98_000})


def test_a_guessed_discount_is_reported_but_the_budget_does_not_rely_on_it():
    with rig(CACHED, lines=PRICED, budget=0.3, max_tokens=100) as it:
        usage = it.ask("local:m", [{"role": "user", "content": "x" * 100_000}]).usage
        assert usage.cost_usd == it.client.budget.spent == pytest.approx(0.0246)
        assert "a tenth" in usage.notes[0]
        with pytest.raises(Halt, match=r"\$0.2010 with cached input at the full price.*`cached` price"):
            it.ask("local:m", [{"role": "user", "content": "x" * 100_000}])


@pytest.mark.parametrize(("pricing", "cost"), [({"input_cache_read": "0.0000005"}, 0.054), ({}, 0.201)])
def test_the_catalog_gives_the_cached_rate(pricing, cost):
    with rig(CACHED, catalog=[catalog_row("acme/one", input=2, output=10, pricing=pricing)]) as it:
        assert it.ask().usage.cost_usd == pytest.approx(cost)


def test_the_budget_holds_when_hidden_reasoning_ignores_the_cap():
    reply = billed(300, 50, total_tokens=9350)
    with rig(reply, lines=PRICED, budget=0.5, max_tokens=100) as it, ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(it.ask, f"local:m{number % 2}") for number in range(16)]
        assert "beyond its output cap" in {str(call.exception()) for call in calls if call.exception()}.pop()
        assert it.client.budget.spent == pytest.approx(0.0911 * len(it.server.requests))
        assert 0.3 < it.client.budget.spent <= 0.5


def test_an_overrun_raises_what_calls_in_flight_hold():
    budget, give_up_when_waiting = Budget(1), iter([None]).__next__
    with budget.reserve(0.01, model="m"):
        with budget.reserve(0.01, model="m") as dear:
            dear.settle(0.25)
        with (
            pytest.raises(RuntimeError, match="StopIteration"),
            budget.reserve(0.01, give_up_when_waiting, model="m"),
        ):
            pass


@pytest.mark.parametrize(
    ("script", "attempts", "lost"),
    [
        ([KeepAlives()], 1, [(0.064, True)]),
        ([Say(delay=60)], 2, [(0.064, True)] * 2),
        ([Raw([{"usage": {"cost": 0.01}}])], 3, [(0.03, False)]),
        ([HttpError(500)], 3, []),
    ],
)
def test_failed_attempts_are_few_and_are_written_off(script, attempts, lost, monkeypatch):
    losses = []
    with rig(*script, retries=2, timeout=5 if attempts == 3 else 0.5) as it:
        monkeypatch.setattr(it.client, "_sleep", lambda seconds: None)
        it.client.budget.on_loss = losses.append
        with pytest.raises(Fault):
            it.ask()
        assert len(it.server.requests) == attempts
    assert [(round(loss.usd, 3), loss.assumed) for loss in losses] == lost


@pytest.mark.parametrize("failure", [BrokenStream(), HttpError(504)])
def test_a_broken_attempt_with_no_worst_case_is_an_unknown_loss(failure):
    losses = []
    with rig(failure, lines=PRICED) as it, pytest.raises(Fault):
        it.client.budget.on_loss = losses.append
        it.ask("local:m")
    assert losses == [Loss(usd=None, assumed=True)]


@pytest.mark.parametrize(
    ("pinned", "budget", "ceiling"),
    [((), 9, (3, 8)), (("Mid",), 9, (2, 4)), (("other",), 9, (3, 8)), ((), 0.2, (2, 4))],
)
def test_the_price_ceiling_admits_every_provider_that_the_budget_can_pay(pinned, budget, ceiling):
    hosts = {"cheap": (1, 2), "mid/fp8": (2, 4), "dear": (3, 8)}
    with rig(Say("a", usage=False), budget=budget, provider=pinned) as it:
        it.server.providers["acme/one"] = [
            {"tag": tag, "pricing": catalog_row("", input=rates[0], output=rates[1])["pricing"]}
            for tag, rates in hosts.items()
        ]
        it.ask()
        assert tuple(it.server.requests[0].body["provider"]["max_price"].values()) == ceiling
        assert it.client.budget.spent == pytest.approx(32_000 * ceiling[1] / 1e6, rel=0.02)


def test_replies_that_lead_nowhere_stay_in_the_suites_total(tmp_path):
    suite = Suite(tmp_path)
    for number in range(2):
        suite.add_to_journal(
            "key", number, PaidCall(request="", reply=Reply(message={}, usage=Usage(cost_usd=0.25)))
        )
    assert len(suite.unfinished_replies()) == 2
    suite.abandon_journal("key")
    assert (suite.unfinished_replies(), suite.losses()) == ([], [Loss(usd=0.5)])
