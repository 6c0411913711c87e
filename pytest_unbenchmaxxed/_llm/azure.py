"""Azure's forms of OpenAI's two formats: the same bodies, at other addresses and with another header.

An address is that of a resource, of its versionless `/openai/v1`, or of one deployment.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, unquote

from pytest_unbenchmaxxed._llm.chat_completions import ChatFormat
from pytest_unbenchmaxxed._llm.responses import ResponsesFormat
from pytest_unbenchmaxxed._llm.wire import Pairs

_DEPLOYMENT = re.compile(r"/deployments/([^/]+)$")
_ENTRA_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")


class _AtAzure:
    def models_url(self, url: str) -> str | None:
        """Its list holds what could be deployed, while calls name what is."""
        return None

    def likely_url(self, url: str) -> str | None:
        return None

    def headers(self, url: str, key: str | None) -> Mapping[str, str]:
        if not key:
            return {}
        return {"Authorization": f"Bearer {key}"} if _ENTRA_TOKEN.fullmatch(key) else {"api-key": key}


@dataclass(frozen=True)
class AzureChatFormat(_AtAzure, ChatFormat):
    def calls_url(self, url: str, model: str, query: Pairs) -> str:
        if not deployment_in(url):
            url = _base(url, query)
            url += "" if url.endswith("/v1") else f"/deployments/{quote(model, safe='')}"
        return f"{url}/chat/completions"


@dataclass(frozen=True)
class AzureResponsesFormat(_AtAzure, ResponsesFormat):
    def calls_url(self, url: str, model: str, query: Pairs) -> str:
        return f"{_base(_DEPLOYMENT.sub('', url), query)}/responses"

    def name_sent(self, url: str, model: str) -> str:
        """This API has no address for a deployment, and finds it by the body's `model`."""
        return deployment_in(url) or model


def deployment_in(url: str) -> str | None:
    found = _DEPLOYMENT.search(url)
    return unquote(found[1]) if found else None


def _base(url: str, query: Pairs) -> str:
    if url.endswith("/v1"):
        return url
    dated = dict(query).get("api-version", "")[:1].isdigit()
    return url.removesuffix("/openai") + ("/openai" if dated else "/openai/v1")
