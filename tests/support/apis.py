"""A `Client` joined to a scripted server that speaks every API, and an episode to play on it."""

from contextlib import closing, contextmanager

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._llm import Client, Endpoints, RequestOptions
from tests.support.api_server import ApiServer
from tests.support.clients import KEY, Rig
from tests.support.model_server import Say, in_turn

OWN_APIS = ("anthropic", "responses", "azure", "azure-responses")
PRICES = {"input": 3, "output": 15, "cached": 0.3, "written": 3.75}
_SCHEMA = {"type": "object", "properties": {"place": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "look", "description": "Looks.", "parameters": _SCHEMA}}]
OPENING = [{"role": "system", "content": "Work alone."}, {"role": "user", "content": "Find the caf\xe9."}]
EPISODE = (
    Say("Looking.", reasoning="Where?", tool_calls=[("look", {"place": "caf\xe9 \U0001f600"}), ("look", {})]),
    Say(reasoning="Again.", tool_calls=[("look", {"place": "roof"})]),
    Say("Found it.\n```\nroof\n```", reasoning="Done."),
)


@contextmanager
def api_rig(*script, catalog=None, budget=None, lines=(), **options):
    """Each kind has an endpoint of its name at the server, with `PRICES`."""
    respond = script[0] if script and callable(script[0]) else in_turn(*script or ["hello"])
    client = Client(RequestOptions(**{"retries": 0} | options), Budget(budget))
    with ApiServer(respond, catalog, KEY) as server, closing(client):
        own = [
            f"{kind} url={server.url} kind={kind} key=KEY input=3 output=15 cached=0.3"
            for kind in (*OWN_APIS, "openai", "plain")
        ]
        variables = {"KEY": KEY, "OPENROUTER_BASE_URL": server.url, "OPENROUTER_API_KEY": KEY}
        lines = [line.replace("ROOT", server.url.removesuffix("/v1")) for line in lines]
        yield Rig(server, client, Endpoints(variables, None, [*own, *lines]))


def play(it, model, messages=OPENING):
    """Answers each call until the model makes none, and gives its replies."""
    messages, replies = list(messages), []
    while not replies or "tool_calls" in replies[-1].message:
        replies.append(reply := it.ask(model, list(messages), TOOLS))
        messages.append(reply.message)
        for call in reply.message.get("tool_calls", ()):
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Nothing here."})
    return replies
