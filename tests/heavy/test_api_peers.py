"""The wire formats against code that is not ours: the makers' SDKs, and LiteLLM's proxy.

Run `install-api-peers.sh`, then this under `loopback-only.sh`.
"""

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
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._llm import Client, Endpoints, RequestOptions
from tests.support.api_server import ApiServer, refusal
from tests.support.apis import EPISODE, PRICES, api_rig, play
from tests.support.clients import KEY, Rig
from tests.support.model_server import HttpError, Say, in_turn

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

PEERS = Path(__file__).parents[2] / ".tools/apis/bin"
DATED = {"azure_endpoint": "ROOT", "azure_deployment": "m", "api_version": "2026-01-01"}
DEPLOYED = "url=ROOT/openai/deployments/m query=api-version=2026-01-01"
GATEWAY_KEY = "sk-gateway-test-key-0123456789abcdef"
# LiteLLM works out a cost from these, where its format has a place for one, and we do where it has none.
RATES = {
    "input_cost_per_token": PRICES["input"] / 1e6,
    "output_cost_per_token": PRICES["output"] / 1e6,
    "cache_read_input_token_cost": PRICES["cached"] / 1e6,
    "cache_creation_input_token_cost": PRICES["written"] / 1e6,
}
UPSTREAMS = {
    "claude-opus-4-6": {"model": "anthropic/claude-opus-4-6", "api_base": "ROOT"},
    "gpt-5": {"model": "openai/gpt-5", "api_base": "ROOT/v1"},
}


@pytest.fixture(autouse=True, scope="module")
def installed():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through loopback-only.sh"
    assert (PEERS / "litellm").exists(), "run install-api-peers.sh"


def through_sdks(jobs):
    script = Path(__file__).with_name("official_sdks.py")
    done = subprocess.run([PEERS / "python", script], input=json.dumps(jobs), capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


def as_read(reply):
    made = [call["function"] for call in reply.message.get("tool_calls", ())]
    calls = [[each["name"], json.loads(each["arguments"])] for each in made]
    return [reply.text, calls, reply.usage.input_tokens, reply.usage.output_tokens]


@pytest.mark.parametrize(
    ("endpoint", "client", "options"),
    [
        ("kind=anthropic url=ROOT", "Anthropic", {"base_url": "ROOT"}),
        ("kind=responses url=ROOT/v1", "OpenAI", {"base_url": "ROOT/v1"}),
        ("kind=openai url=ROOT/v1", "OpenAI", {"base_url": "ROOT/v1"}),
        (f"kind=azure {DEPLOYED}", "AzureOpenAI", DATED),
        (f"kind=azure-responses {DEPLOYED}", "AzureOpenAI", DATED),
    ],
    ids=["anthropic", "responses", "openai", "azure", "azure-responses"],
)
def test_the_official_sdk_takes_our_requests_sends_them_where_we_do_and_reads_the_same(
    endpoint, client, options
):
    # Chat completions have reasoning only at other makers' servers.
    chats = endpoint.split()[0] in ("kind=openai", "kind=azure")
    script = [Say(say.text, tool_calls=say.tool_calls) for say in EPISODE] if chats else EPISODE
    turns = {}

    def respond(request):
        return script[turns.setdefault(len(request.turns), len(turns))]

    with api_rig(respond, lines=[f"own key=KEY {endpoint}"], max_tokens=2000) as it:
        replies = play(it, "own:m@high")
        ours, root = list(it.server.requests), it.server.url.removesuffix("/v1")
        options = {name: value.replace("ROOT", root) for name, value in options.items()} | {"api_key": KEY}
        jobs = [{"api": each.api, "body": each.body, "client": client, "options": options} for each in ours]
        spoilt = json.loads(json.dumps(jobs[-1]).replace('"role": "user"', '"role": "user", "odd": 1'))
        *results, control = through_sdks([*jobs, spoilt])
    assert results == [{"read": as_read(reply)} for reply in replies]
    assert control["objections"], "the check of types must be able to fail"
    for theirs in it.server.requests:
        assert theirs.path == ours[0].path
        assert all(ours[0].headers[name] == value for name, value in theirs.headers.items() if KEY in value)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    """A client, LiteLLM's proxy under each kind's name, and the scripted server behind that."""
    folder = tmp_path_factory.mktemp("litellm")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, client = f"http://127.0.0.1:{port}", Client(RequestOptions(retries=0, max_tokens=4000), Budget(None))
    with ApiServer(None, key=KEY) as server, closing(client), (folder / "log").open("w") as log:
        models = [
            {"model_name": name, "litellm_params": each | RATES | {"api_key": KEY}}
            for name, each in UPSTREAMS.items()
        ]
        settings = {
            "model_list": models,
            "general_settings": {"master_key": GATEWAY_KEY},
            "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        }
        (folder / "config.yaml").write_text(
            json.dumps(settings).replace("ROOT", server.url.removesuffix("/v1"))
        )
        command = [PEERS / "litellm", "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process:
            try:
                while not _is_up(url):
                    assert process.poll() is None, (folder / "log").read_text()
                    time.sleep(0.5)
                places = {
                    "plain": "/v1",
                    "anthropic": "",
                    "responses": "/v1",
                    "azure": "/openai/deployments/gpt-5",
                }
                lines = [
                    f"{kind} kind={kind} url={url}{place} key=KEY input=3 output=15 cached=0.3"
                    for kind, place in places.items()
                ]
                yield Rig(server, client, Endpoints({"KEY": GATEWAY_KEY}, None, lines))
            finally:
                process.kill()


def _is_up(url):
    try:
        return httpx.get(f"{url}/health/liveliness").is_success
    except httpx.TransportError:
        return False


def scripted(gateway, *behaviours):
    server = gateway.server
    server.respond = in_turn(*behaviours)
    for record in (server.requests, server.counts, server.cache):
        record.clear()
    return server


ROUTES = [
    *(f"{kind}:{name}" for kind in ("plain", "anthropic", "responses") for name in UPSTREAMS),
    "azure:gpt-5",
]


@pytest.mark.parametrize("model", ROUTES)
def test_an_episode_through_litellm_is_read_as_it_was_written(gateway, model):
    server = scripted(gateway, *EPISODE)
    assert gateway.check(model) == []
    replies = play(gateway, f"{model}@high")
    assert list(map(as_read, replies)) == [
        [say.text, list(map(list, say.tool_calls)), sum(counts[:3]), counts[3]]
        for say, counts in zip(EPISODE, server.counts, strict=True)
    ]
    assert sum(reply.usage.cost_usd for reply in replies) == pytest.approx(server.cost(**PRICES))
    assert not any(reply.usage.notes for reply in replies)


@pytest.mark.parametrize("model", ["plain:claude-opus-4-6", "anthropic:claude-opus-4-6", "responses:gpt-5"])
def test_reasoning_and_the_cache_survive_litellm(gateway, model):
    server = scripted(gateway, *EPISODE)
    play(gateway, f"{model}@high")
    assert sum(block.get("type") in ("thinking", "reasoning") for block in server.requests[-1].blocks) == 2
    first, second, _ = server.counts
    assert second[1] == first[2] > 0


@pytest.mark.parametrize("model", ["plain:claude-opus-4-6", "anthropic:claude-opus-4-6", "responses:gpt-5"])
@pytest.mark.parametrize(
    ("error", "kind", "words"),
    [
        (refusal("Your credit balance is too low to access the API."), Halt, "add credit"),
        (refusal("prompt is too long: 9 tokens > 8 maximum"), Fault, "overflow"),
        (HttpError(429), Fault, "rate limited"),
        (HttpError(529), Fault, "the server failed"),
    ],
    ids=["credit", "overflow", "rate", "overload"],
)
def test_a_failure_behind_litellm_keeps_its_cause(gateway, model, error, kind, words):
    scripted(gateway, error)
    with closing(Client(RequestOptions(retries=0), Budget(None))) as client, pytest.raises(kind, match=words):
        Rig(gateway.server, client, gateway.endpoints).ask(model)


@pytest.mark.parametrize(
    ("model", "finish"),
    [
        *((model, "max_tokens") for model in ROUTES if "claude" in model),
        ("responses:gpt-5", "max_output_tokens"),
    ],
)
def test_a_cut_behind_litellm_is_a_cut(gateway, model, finish):
    scripted(gateway, Say("so", finish=finish))
    assert gateway.ask(model).cut == "truncated"
