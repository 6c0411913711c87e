import json
import logging
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from pytest_unbenchmaxxed._errors import Fault, Halt, KeyRejected
from pytest_unbenchmaxxed._llm import Client
from tests.support.clients import rig
from tests.support.model_server import (
    BrokenStream,
    EmptyStream,
    ErrorIn200,
    HttpError,
    KeepAlives,
    ModelServer,
    Raw,
    Reset,
    Say,
    delta,
)

BODY = "body-MARKER"


def error(status, **fields):
    return HttpError(status, {"error": {"message": BODY} | fields})


TRANSIENT = [
    *(HttpError(status, BODY, headers={"X-Echo": BODY}) for status in (408, 429, 500, 502, 503, 529)),
    HttpError(402, BODY, retry_after=1),
    error(404, availability={"retryable": True}),
    ErrorIn200(502, BODY),
    ErrorIn200("server_error", BODY, text=BODY),
    Reset(),
    BrokenStream(BODY),
    EmptyStream(),
    Raw(["[DONE]"]),
    Raw([delta(content=BODY)]),
    Raw([delta(refusal=BODY)]),
    Raw([delta(content="a"), BODY, delta("stop")]),
    Raw([delta("error", content=BODY), "[DONE]"]),
    Raw([delta("cancelled", content=BODY), "[DONE]"]),
    Raw([delta(content=f"```python\n{BODY}"), "[DONE]"]),
    Raw([delta(content="a"), {"object": "error", "message": BODY, "code": 500}, "[DONE]"]),
    Raw(f'data: {json.dumps(delta(content="a"))}\n\nerror: "{BODY}"\n\ndata: [DONE]\n\n'.encode()),
    Raw([{"error": BODY}]),
    Raw([{"choices": BODY}]),
    Raw(b"\n\n", "application/json"),
    Raw(f"<p>{BODY}".encode(), "text/html"),
]


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(Client, "_sleep", pauses.append)
    return pauses


@pytest.mark.parametrize("fault", TRANSIENT)
def test_transient_faults_are_retried_and_leak_nothing(fault, caplog):
    caplog.set_level(logging.DEBUG)
    with rig(fault, "fine", fault, retries=1) as it:
        assert it.ask().text == "fine"
        with pytest.raises(Fault, match=r"^acme/one at openrouter: .*after 2 attempts; ") as raised:
            it.ask()
        assert len(it.server.requests) == 4
    assert type(raised.value) is Fault
    assert "MARKER" not in caplog.text + "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (error(400), "HTTP 400.*check the model's name"),
        (error(400, param="temperature"), "leave out --ubx-temperature"),
        (error(400, param=BODY), "turned away"),
        (error(400, code="context_length_exceeded"), "lower --ubx-max-tokens"),
        (error(403), "access was denied"),
        (error(404), "/v1"),
        (error(404, availability={"code": "privacy_restricted"}), "--ubx-allow-data-collection"),
        (error(404, availability={"code": "constraint_filtered"}), "--ubx-provider"),
        (error(503, availability={"retryable": False}), "HTTP 503"),
        (HttpError(429, retry_after=3600), "wait of over 120 s"),
    ],
)
def test_after_a_reply_final_faults_cost_one_request_and_that_call_only(fault, fix):
    with rig("fine", fault, "fine", retries=3, temperature=0) as it:
        it.ask()
        with pytest.raises(Fault, match=fix) as raised:
            it.ask()
        assert "MARKER" not in str(raised.value)
        assert it.ask().text == "fine"


@pytest.mark.parametrize(
    ("fault", "kind", "fix"),
    [
        (error(401), KeyRejected, "OPENROUTER_API_KEY"),
        (error(402), Halt, "add credit"),
        (ErrorIn200(402), Halt, "add credit"),
        (error(429, code="insufficient_quota"), Halt, "add credit"),
        (error(429, message="Rate limit exceeded: free-models-per-day"), Halt, "daily limit"),
    ],
)
def test_after_a_halt_nothing_more_is_sent(fault, kind, fix):
    with rig(fault, "fine", retries=3) as it:
        for model in ("acme/one", "local:m"):
            with pytest.raises(Halt, match=fix) as raised:
                it.ask(model)
            assert type(raised.value) is kind
        assert len(it.server.requests) == 1


def test_retry_after_is_honoured_in_each_form(pauses):
    script = [
        HttpError(429, retry_after=8),
        HttpError(429, headers={"retry-after-ms": "8000"}),
        error(429, availability={"retry_after": 8}),
        HttpError(503, retry_after=formatdate(time.time() + 100, usegmt=True)),
        HttpError(429, retry_after="soon"),
    ]
    with rig(*script, "fine", retries=5) as it:
        it.ask()
    assert all(8 <= pause <= 10 for pause in pauses[:3]) and len(set(pauses[:3])) == 3
    assert 30 < pauses[3] <= 125
    assert 0 < pauses[4] <= 16


def test_a_server_that_is_down_costs_nothing():
    with ModelServer(str) as gone:
        lines = [f"gone url={gone.url} input=1 output=1"]
    with rig(lines=lines, budget=1, max_tokens=10) as it:
        with pytest.raises(Fault, match="could not connect"):
            it.ask("gone:m")
        assert it.client.budget.spent == 0


def test_a_redirect_is_not_followed():
    with ModelServer(str) as other:
        moved = HttpError(307, headers={"Location": f"{other.url}/chat/completions"})
        with rig(moved) as it, pytest.raises(Fault, match="redirects"):
            it.ask()
    assert other.requests == []


def test_a_loopback_server_is_not_reached_through_a_proxy(monkeypatch):
    with ModelServer(str) as proxy, rig() as it:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert it.ask().text == "hello"
    assert proxy.requests == []


def test_calls_run_all_at_once():
    together = threading.Barrier(128, timeout=60)

    def respond(request):
        together.wait()
        return request.prompt

    with rig(respond) as it, ThreadPoolExecutor(128) as pool:
        prompts = [str(number) for number in range(128)]
        replies = pool.map(lambda text: it.ask(messages=[{"role": "user", "content": text}]), prompts)
        assert [reply.text for reply in replies] == prompts
        assert len(it.server.catalog_requests) == 1


@pytest.mark.parametrize("behaviour", [KeepAlives(), Say(delay=900), HttpError(429, retry_after=120)])
def test_cancel_ends_running_sleeping_and_waiting_calls(behaviour, monkeypatch):
    monkeypatch.undo()
    arrived = threading.Event()

    def respond(request):
        arrived.set()
        return behaviour

    with ThreadPoolExecutor(3) as pool, rig(respond, budget=0.1, retries=9, timeout=900) as it:
        calls = [pool.submit(it.ask) for _ in range(3)]
        assert arrived.wait(60)
        it.client.cancel()
        assert [type(call.exception(60)) for call in calls] == [Halt] * 3
        with pytest.raises(Halt, match="cancelled"):
            it.ask()
