from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_unbenchmaxxed._errors import Fault, Halt
from tests.support.clients import HELLO, KEY, rig
from tests.support.model_server import BrokenStream, ErrorIn200, HttpError, Raw, Reset, Say, catalog_row

NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}


def sent(model="acme/one", tools=(), **options):
    with rig(**options) as it:
        it.ask(model, tools=tools)
        return it.server.requests[0]


def test_openrouter_gets_its_own_fields():
    tools = [{"type": "function", "function": {"name": "f"}}]
    request = sent("acme/one@low", tools)
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert request.body == {
        "model": "acme/one",
        "messages": HELLO,
        "tools": tools,
        "stream": True,
        "max_tokens": 32_000,
        "reasoning": {"effort": "low"},
        "provider": {"data_collection": "deny", "require_parameters": True},
        "plugins": [{"id": "context-compression", "enabled": False}],
    }


def test_routing_options():
    routing = sent(allow_data_collection=True, provider=("a", "b")).body["provider"]
    assert routing == {"data_collection": "allow", "order": ["a", "b"], "allow_fallbacks": False}


@pytest.mark.parametrize(
    ("kind", "model", "cap", "fields"),
    [
        ("plain", "m", None, {"store": False}),
        ("plain", "m@low", 9, {"max_tokens": 9, "reasoning_effort": "low", "store": False}),
        ("openai", "m@none", 9, {"max_completion_tokens": 9, "reasoning_effort": "none", "store": False}),
        ("ollama", "m", 9, {"max_tokens": 9}),
        ("vllm", "m@none", None, NO_THINKING),
        ("llamacpp", "m@none", None, NO_THINKING | {"reasoning_effort": "none"}),
    ],
)
def test_other_servers_get_only_what_they_accept(kind, model, cap, fields):
    request = sent(f"local:{model}", lines=[f"local kind={kind}"], max_tokens=cap, provider=("a",))
    common = {"model": "m", "messages": HELLO, "stream": True, "stream_options": {"include_usage": True}}
    assert request.body == common | fields
    assert not [name for name in request.headers if name == "Authorization" or "OpenRouter" in name]


@pytest.mark.parametrize(
    ("row", "asked", "cap"),
    [
        ({"max_output": 4096}, None, 4096),
        ({"max_output": None}, None, 32_000),
        ({"max_output": 8000, "context": 8000}, None, 6000),
        ({}, 50_000, 50_000),
        ({}, 99_000, 64_000),
    ],
)
def test_output_cap(row, asked, cap):
    assert sent(catalog=[catalog_row("acme/one", **row)], max_tokens=asked).max_tokens == cap


def test_the_budget_holds_when_every_call_bills_its_worst():
    def dearest(request):
        return Say("a", input_tokens=len(request.prompt.encode()), output_tokens=10**9, delay=0.01)

    messages = [{"role": "user", "content": "é" * 200}]
    with rig(dearest, budget=0.1, max_tokens=1000) as it, ThreadPoolExecutor(32) as pool:
        calls = [pool.submit(it.ask, messages=messages) for _ in range(100)]
        assert {type(call.exception()) for call in calls} == {type(None), Halt}
        assert 0.09 < it.server.billed <= 0.1
        assert it.client.budget.spent == pytest.approx(it.server.billed)


@pytest.mark.parametrize(
    ("fault", "assumed"),
    [
        (BrokenStream(), True),
        (Reset(), True),
        (ErrorIn200(text="a"), True),
        (ErrorIn200(), False),
        (HttpError(500), False),
    ],
)
def test_what_a_failed_attempt_is_charged(fault, assumed):
    with rig(fault, budget=1) as it:
        with pytest.raises(Fault):
            it.ask()
        assert it.client.budget.spent == pytest.approx(0.064 * assumed, rel=0.01)


def test_a_paid_failure_is_part_of_the_replys_cost():
    with rig(Raw([{"usage": {"cost": 0.01}}]), Say("a", cost=0.02), retries=1) as it:
        assert it.ask().usage.cost_usd == it.client.budget.spent == pytest.approx(0.03)


def test_the_worst_case_takes_the_dearest_rates_that_can_apply():
    overrides = [
        {"completion": "0.000004"},
        {"min_prompt_tokens": 9000, "prompt": "0.000002", "input_cache_write": "0.000003"},
        {"min_prompt_tokens": 90_000, "prompt": "1"},
    ]
    catalog = [catalog_row("acme/one", pricing={"overrides": overrides, "request": "0.5"})]
    with rig(Say("a", usage=False), catalog=catalog, budget=9) as it:
        it.ask(messages=[{"role": "user", "content": "x" * 10_000}])
        assert it.server.requests[0].body["provider"]["max_price"] == {"prompt": 2, "completion": 4}
        assert 0 < it.client.budget.spent - (10_000 * 3e-6 + 32_000 * 4e-6 + 0.5) < 0.002


def test_the_users_prices_admit_dearer_providers():
    request = sent(budget=9, lines=["openrouter model=acme/one input=5 output=7"])
    assert request.body["provider"]["max_price"] == {"prompt": 5, "completion": 7}


@pytest.mark.parametrize(
    ("row", "effort", "in_force", "note"),
    [
        ({"efforts": ["high", "low"]}, "high", None, "effort within an output cap of 32,000 tokens"),
        ({"efforts": ["high"]}, "low", "high", "@low ran as @high"),
        ({"efforts": []}, "low", "on", "@low only switches reasoning on"),
        ({}, "low", "default", "@low ignored: the model has no efforts"),
    ],
)
def test_the_effort_in_force_is_recorded_and_required(row, effort, in_force, note):
    with rig(catalog=[catalog_row("acme/one", **row)]) as it:
        usage = it.ask(f"acme/one@{effort}").usage
    assert (usage.effort_in_force, usage.notes[0]) == (in_force, note)
    assert ("require_parameters" in it.server.requests[0].body["provider"]) == bool(row)


def test_required_parameters_are_those_that_the_model_lists():
    catalog = [catalog_row("acme/one", supported_parameters=["max_completion_tokens", "tools"])]
    body = sent(tools=[{"function": {"name": "f"}}], catalog=catalog).body
    assert (body["max_completion_tokens"], body["provider"]["require_parameters"]) == (32_000, True)
    assert "max_tokens" not in body
