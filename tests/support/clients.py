"""A `Client` joined to a scripted server."""

from contextlib import closing, contextmanager
from dataclasses import dataclass

# httpx imports it late and remembers its exceptions, while `pytester` unloads what a test first imports.
import httpcore  # noqa: F401

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._llm import Client, Endpoints, RequestOptions
from tests.support.model_server import ModelServer, catalog_row, in_turn

KEY = "key-MARKER"
HELLO = [{"role": "user", "content": "prompt-MARKER"}]
CATALOG = (catalog_row("acme/one", efforts=["high", "low", "none"]),)


@dataclass
class Rig:
    server: ModelServer
    client: Client
    endpoints: Endpoints

    def ask(self, model="acme/one", messages=HELLO, tools=()):
        return self.client.complete(self.endpoints.model(model), messages, tools)

    def check(self, *models, tools=False):
        models = [self.endpoints.model(text) for text in models]
        return self.client.check(models, need_tools=models if tools else ())


@contextmanager
def rig(*script, catalog=CATALOG, budget=None, lines=(), key=KEY, **options):
    """The server is both `openrouter` and `local`. `script` is behaviours, or one `respond` function."""
    respond = script[0] if script and callable(script[0]) else in_turn(*script or ["hello"])
    client = Client(RequestOptions(**{"retries": 0} | options), Budget(budget))
    with ModelServer(respond, catalog) as server, closing(client):
        variables = {"OPENROUTER_BASE_URL": server.url, "OPENROUTER_API_KEY": key}
        yield Rig(server, client, Endpoints(variables, None, [f"local url={server.url}", *lines]))
