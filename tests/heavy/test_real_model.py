"""A real model behind a real server. It scores about zero; the plumbing is what is tested."""

import json
import os
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._llm import Client, Endpoints, RequestOptions

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The server may download its weights, so it runs without the tests' loopback guard.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with subprocess.Popen([Path(__file__).with_name("smollm-server.sh"), str(port)], env=variables) as server:
        try:
            while not is_up(port):
                assert server.poll() is None, "the model server did not start"
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_up(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def ask(url, prompt, max_tokens):
    model = Endpoints({}, url, ["base-url input=1 output=2"]).model(MODEL)
    with closing(Client(RequestOptions(max_tokens=max_tokens, temperature=0.0), Budget(1))) as client:
        client.check([model])
        return client.complete(model, [{"role": "user", "content": prompt}])


def test_a_short_answer_ends_by_itself(url):
    reply = ask(url, "What is the capital of France?", 60)
    assert "Paris" in reply.text
    assert reply.cut is None
    usage = reply.usage
    assert usage.input_tokens > 7 and 0 < usage.output_tokens < 60
    assert usage.cost_usd == pytest.approx((usage.input_tokens + 2 * usage.output_tokens) / 1e6)


def test_a_long_answer_is_truncated(url):
    reply = ask(url, "Write a long story about a lighthouse.", 8)
    assert reply.text
    assert (reply.cut, reply.usage.output_tokens) == ("truncated", 8)


def test_as_a_contestant(url, pytester):
    flags = ["--ubx-models", MODEL, "--ubx-n", "2", "--ubx-max-tokens", "60"]
    assert pytester.runpytest_subprocess("--ubx-base-url", url, *flags).ret == 0
    [path] = pytester.path.glob("reports/*.json")
    [contestant] = json.loads(path.read_text(encoding="utf-8"))["contestants"]
    assert contestant["complete"]
    assert sum(contestant["verdicts"].values()) == 60
    assert "fault" not in contestant["verdicts"]
    assert 0 < contestant["output_tokens"] <= 120


def test_as_the_teacher(url, pytester):
    flags = ["--ubx-teacher", MODEL, "--ubx-no-review", "--ubx-generate", "--ubx-n", "1"]
    result = pytester.runpytest_subprocess("--ubx-base-url", url, "--ubx-max-tokens", "60", *flags)
    assert result.ret == 11
    assert "could not fill the suite" in result.stdout.str().lower()
