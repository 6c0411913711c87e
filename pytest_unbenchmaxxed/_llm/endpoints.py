"""Where models live, and how `[ENDPOINT:]MODEL[@EFFORT]` names one."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl

import httpx

from pytest_unbenchmaxxed._config.credentials import names_credential
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm.azure import AzureChatFormat, AzureResponsesFormat, deployment_in
from pytest_unbenchmaxxed._llm.chat_completions import ChatFormat
from pytest_unbenchmaxxed._llm.makers import maker_of
from pytest_unbenchmaxxed._llm.messages import MessagesFormat
from pytest_unbenchmaxxed._llm.responses import ResponsesFormat
from pytest_unbenchmaxxed._llm.wire import Pairs, WireFormat

KINDS: dict[str, WireFormat] = {
    "openrouter": ChatFormat(usage_on_request=False, reaches_claude=True),
    "openai": ChatFormat(cap="max_completion_tokens", may_store=True),
    "ollama": ChatFormat(),
    "vllm": ChatFormat(reasoning_off=("template",)),
    "llamacpp": ChatFormat(reasoning_off=("effort", "template")),
    "plain": ChatFormat(may_store=True, reaches_claude=True),
    "responses": ResponsesFormat(),
    "anthropic": MessagesFormat(),
    "azure": AzureChatFormat(cap="max_completion_tokens", may_store=True),
    "azure-responses": AzureResponsesFormat(),
}
"""Each kind of server, as `kind=` names it, and the wire format that it speaks.

A name is part of its contestants' ids, so changing one would make users pay for their answers again.
"""
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
BASE_URL = "base-url"
OPENAI_URL = "https://api.openai.com/v1"
ANTHROPIC_URL = "https://api.anthropic.com/v1"
DEFAULT_OUTPUT_CAP = 32_000
MILLION = 1_000_000

_SHIPPED: dict[str, tuple[str, str | None]] = {
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "openai": (OPENAI_URL, "OPENAI_API_KEY"),
    "anthropic": (ANTHROPIC_URL, "ANTHROPIC_API_KEY"),
    "ollama": ("http://localhost:11434/v1", None),
}
_AS_RESPONSES = {"openai": "responses", "azure": "azure-responses"}
_AZURE_KINDS = ("azure", "azure-responses")
_STRICT_KINDS = ("openrouter", "openai", *_AZURE_KINDS)
_STRICT_HOSTS = (
    ".openai.com",
    *(".azure.com", ".anthropic.com", ".googleapis.com", ".x.ai", ".deepseek.com", ".mistral.ai"),
    *(
        ".groq.com",
        ".together.xyz",
        ".together.ai",
        ".fireworks.ai",
        ".router.huggingface.co",
        ".openrouter.ai",
    ),
)
_PRICE_FIELDS = ("model", "input", "output", "cached", "cache_write")
_FIELDS = ("url", "kind", "key", "query", *_PRICE_FIELDS)
_FRAMING_HEADERS = (
    "host",
    "content-length",
    "content-type",
    "transfer-encoding",
    "connection",
    "accept-encoding",
)
# OpenRouter's own request fields go to the `openrouter` endpoint only.
CHOOSABLE_KINDS = tuple(kind for kind in KINDS if kind != "openrouter")
# What most providers charge for cached input, as a share of the input price.
_USUAL_CACHED_SHARE = 0.1
# What those that count writes to the cache charge for one.
_USUAL_WRITE_PREMIUM = 1.25


@dataclass(frozen=True)
class Prices:
    """USD a token."""

    input: float
    output: float
    cached: float | None = field(default=None, compare=False)
    """For input that the server had cached. If it is not known, the usual discount is guessed."""
    cache_write: float | None = field(default=None, compare=False)
    """For input that the server says it wrote to its cache; by default, at the usual premium."""

    @property
    def written(self) -> float:
        return self.input * _USUAL_WRITE_PREMIUM if self.cache_write is None else self.cache_write

    @property
    def guesses_cached(self) -> bool:
        return self.cached is None and self.input > 0

    def without_guess(self) -> "Prices":
        return replace(self, cached=self.input) if self.guesses_cached else self

    def cost(
        self, input_tokens: int, output_tokens: int, cached_tokens: int = 0, written_tokens: int = 0
    ) -> float:
        """`input_tokens` includes those read from the cache, and those written to it."""
        cached = self.input * _USUAL_CACHED_SHARE if self.cached is None else self.cached
        written_tokens = max(0, min(written_tokens, input_tokens - cached_tokens))
        plain = input_tokens - cached_tokens - written_tokens
        return (
            plain * self.input
            + cached_tokens * cached
            + written_tokens * self.written
            + output_tokens * self.output
        )


@dataclass(frozen=True)
class Endpoint:
    name: str
    url: str
    kind: str = "plain"
    key_variable: str | None = None
    """The variable that must hold a key; None where the endpoint can do without."""
    key: str | None = field(default=None, repr=False, compare=False)
    prices: Mapping[str | None, Prices] = field(default_factory=dict, compare=False)
    """The user's prices by model name; None stands for every other model."""
    url_is_given: bool = field(default=False, compare=False)
    """The user wrote this address in `ubx_endpoints`."""
    query: Pairs = field(default=(), repr=False)
    own_headers: Pairs = field(default=(), repr=False)
    """The user's, by lower-case name. Their values are secret, as are those of `query`."""

    @property
    def particulars(self) -> list[tuple[str, Pairs]]:
        """The query and headers that could choose another model. Credentials change, and choose none."""
        parts = {"query": self.query, "headers": self.own_headers}
        kept = {
            part: tuple(pair for pair in pairs if not names_credential(pair[0]))
            for part, pairs in parts.items()
        }
        return [(part, pairs) for part, pairs in kept.items() if pairs]

    @property
    def refuses_unknown_names(self) -> bool:
        """If so a name that it answers to is real, though its list may leave out aliases and deployments."""
        return self.kind in _STRICT_KINDS or self.is_hosted

    @property
    def is_hosted(self) -> bool:
        """By one of the large providers."""
        return f".{httpx.URL(self.url).host}".endswith(_STRICT_HOSTS)

    @property
    def refuses_long_prompts(self) -> bool:
        """Any other server may cut one to fit."""
        return self.kind in _STRICT_KINDS or httpx.URL(self.url).host in (
            "api.openai.com",
            "api.anthropic.com",
        )

    @property
    def default_cap(self) -> int | None:
        """Anthropic needs an output cap, and OpenRouter holds back credit for the largest one."""
        return DEFAULT_OUTPUT_CAP if self.kind in ("openrouter", "anthropic") else None

    @property
    def is_azure(self) -> bool:
        return self.kind in _AZURE_KINDS

    @property
    def deployment(self) -> str | None:
        """The one model that this address serves, whatever name it is sent."""
        return deployment_in(self.url) if self.is_azure else None

    @property
    def as_responses(self) -> "Endpoint | None":
        """The same server's Responses API, for the calls that it takes only there."""
        return replace(self, kind=_AS_RESPONSES[self.kind]) if self.kind in _AS_RESPONSES else None

    def kinds_alike(self, effort: str | None) -> tuple[str, ...]:
        """The other kinds that ask a model for the same thing at this effort."""
        alike = ["plain", "ollama", "openai"]
        if effort != "none":  # These two each switch reasoning off in a way of their own.
            alike += ["vllm", "llamacpp"]
        return tuple(kind for kind in alike if kind != self.kind) if self.kind in alike else ()

    @property
    def is_openrouter(self) -> bool:
        return self.kind == "openrouter"

    @property
    def wire(self) -> WireFormat:
        return KINDS[self.kind]

    @property
    def headers(self) -> dict[str, str]:
        own = dict(self.own_headers)
        ours = {"Accept-Encoding": "identity", **self.wire.headers(self.url, self.key)}
        return {name: value for name, value in ours.items() if name.lower() not in own} | own

    def with_query(self, url: str) -> httpx.URL:
        return httpx.URL(url).copy_merge_params(dict(self.query)) if self.query else httpx.URL(url)

    @property
    def likely_url(self) -> str | None:
        return self.wire.likely_url(self.url)


@dataclass(frozen=True, repr=False)
class Tuning:
    """A contestant's own settings, which go with every call of its model. None leaves one to the run."""

    system: str | None = None
    """Goes before any system prompt of a harness."""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Further fields of the request, as JSON values. None of `RESERVED_FIELDS`."""
    temperature: float | None = None
    max_tokens: int | None = None
    timeout: float | None = None

    @property
    def particulars(self) -> list[tuple[str, str]]:
        """What is sent and has no place among the run's options."""
        extra = json.dumps(self.extra, sort_keys=True) if self.extra else None
        return [(name, value) for name, value in (("system", self.system), ("extra", extra)) if value]


@dataclass(frozen=True)
class Model:
    endpoint: Endpoint
    name: str
    effort: str | None = None
    names_endpoint: bool = field(default=True, repr=False, compare=False)
    """False where the name alone already means this endpoint."""
    tuning: Tuning = field(default=Tuning(), repr=False)

    @property
    def maker(self) -> str:
        return maker_of(self.name)

    @property
    def label(self) -> str:
        prefix = f"{self.endpoint.name}:" if self.names_endpoint else ""
        return prefix + self.name + (f"@{self.effort}" if self.effort else "")


class Endpoints:
    """The shipped endpoints, the one of `--ubx-base-url`, and those of the ini's `ubx_endpoints`."""

    def __init__(self, variables: Mapping[str, str], base_url: str | None, lines: Sequence[str]) -> None:
        self._variables = variables
        self._default = BASE_URL if base_url else "openrouter"
        self._endpoints = _shipped(variables, base_url)
        for number, line in enumerate(filter(str.strip, lines), 1):
            source = f"ubx_endpoints, line {number}"
            name, fields = _parse_line(line, source)
            if name == "anthropic" and fields.keys() >= {"url", "key"}:
                # Nothing of the shipped endpoint is left, so this is a new one like any other.
                fields.setdefault("kind", "plain")
            self.define(
                name, fields, source, query=dict(parse_qsl(fields.get("query", ""), keep_blank_values=True))
            )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._endpoints)

    def model(self, text: str, default_effort: str | None = None) -> Model:
        prefix, rest = self._split_endpoint(text.strip())
        name, effort = _split_effort(rest)
        if not name or not name.isprintable():
            raise UsageError(f"{text!r} names no model; write [ENDPOINT:]MODEL[@EFFORT]")
        if prefix == BASE_URL and self._default != BASE_URL:
            raise UsageError(f"{text!r} needs --ubx-base-url")
        endpoint = self._endpoints[prefix or self._default]
        key = self._variables.get(endpoint.key_variable or "", "").strip() or None
        plain = endpoint.name == self._default and self._split_endpoint(name)[0] is None
        return Model(replace(endpoint, key=key), name, effort or _known_effort(default_effort), not plain)

    def _split_endpoint(self, text: str) -> tuple[str | None, str]:
        prefix, colon, rest = text.partition(":")
        prefix = prefix.strip().lower()
        return (prefix, rest.strip()) if colon and prefix in self._endpoints else (None, text)

    def define(
        self,
        name: str,
        fields: Mapping[str, str],
        source: str,
        *,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Adds an endpoint, or adds to one. `fields` are those of a line of `ubx_endpoints`.

        Raises `UsageError`, which quotes no value.
        """
        name = _endpoint_name(name, source)
        if "url" in fields and name in (BASE_URL, "openrouter"):
            mover = "--ubx-base-url" if name == BASE_URL else "$OPENROUTER_BASE_URL"
            raise UsageError(f"{source}: the address of {name} is set by {mover}; remove url=")
        if name not in self._endpoints and "url" not in fields:
            raise UsageError(f"{source}: {name} is a new endpoint, so it needs url=http://HOST:PORT/v1")
        endpoint = self._endpoints.get(name, Endpoint(name, ""))
        if "url" in fields:
            endpoint = replace(endpoint, url=_normal_url(fields["url"], source), url_is_given=True)
        if "kind" in fields:
            endpoint = replace(endpoint, kind=_kind(name, fields["kind"], source))
        if "key" in fields:
            endpoint = replace(endpoint, key_variable=_key_variable(name, fields["key"], source))
        if query:
            endpoint = replace(endpoint, query=tuple(sorted({**dict(endpoint.query), **query}.items())))
        if headers:
            own = dict(endpoint.own_headers) | dict(_header(*pair, source) for pair in headers.items())
            endpoint = replace(endpoint, own_headers=tuple(sorted(own.items())))
        if fields.keys() & _PRICE_FIELDS:
            cache = (
                _price(fields, each, source) if each in fields else None for each in ("cached", "cache_write")
            )
            prices = Prices(_price(fields, "input", source), _price(fields, "output", source), *cache)
            endpoint = replace(endpoint, prices={**endpoint.prices, fields.get("model"): prices})
        self._endpoints[name] = endpoint


def _shipped(variables: Mapping[str, str], base_url: str | None) -> dict[str, Endpoint]:
    endpoints: dict[str, Endpoint] = {
        name: Endpoint(name, url, name, key) for name, (url, key) in _SHIPPED.items()
    }
    if moved := variables.get("OPENROUTER_BASE_URL", "").strip():
        url = _normal_url(moved, "$OPENROUTER_BASE_URL")
        endpoints["openrouter"] = replace(endpoints["openrouter"], url=url)
    url = _normal_url(base_url, "--ubx-base-url") if base_url else ""
    variable = "UBX_API_KEY" if variables.get("UBX_API_KEY", "").strip() else None
    # api.openai.com turns the plain kind's `max_tokens` away.
    kind = "openai" if url == OPENAI_URL else "plain"
    return endpoints | {BASE_URL: Endpoint(BASE_URL, url, kind, variable)}


def _split_effort(text: str) -> tuple[str, str | None]:
    name, at, tail = text.rpartition("@")
    effort = tail.strip().lower()
    return (name.strip(), effort) if at and effort in EFFORTS else (text, None)


def _known_effort(text: str | None) -> str | None:
    effort = (text or "").strip().lower()
    if effort and effort not in EFFORTS:
        raise UsageError(f"{text!r} is not an effort; choose from {', '.join(EFFORTS)}")
    return effort or None


def _normal_url(text: str, source: str) -> str:
    """No message quotes the address, since it may hold a password."""
    malformed = UsageError(f"{source}: the address must look like http://HOST:PORT/v1 or https://HOST/v1")
    try:
        url = httpx.URL(text.strip())
        host = url.host
    except (httpx.InvalidURL, UnicodeError):
        raise malformed from None
    if url.scheme not in ("http", "https") or not host or re.search(r"\s", text.strip()):
        raise malformed
    if url.port is not None and not 0 < url.port < 65536:
        raise malformed
    if url.userinfo or url.query or url.fragment:
        raise UsageError(
            f"{source}: remove the user, password, query or fragment from the address; "
            "a key belongs in an environment variable, and a query in the endpoint's `query`"
        )
    return re.sub(r"/(chat/completions|responses|messages)$", "", str(url).rstrip("/?#"))


def _header(name: str, value: str, source: str) -> tuple[str, str]:
    name, value = name.strip().lower(), value.strip()
    if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        raise UsageError(f"{source}: a header's name holds only letters, digits, - and _")
    if name in _FRAMING_HEADERS:
        raise UsageError(f"{source}: the header {name} is set for each request; remove it")
    if not re.fullmatch(r"[ -~]*", value):
        raise UsageError(f"{source}: the value of the header {name} must be one line of ASCII")
    return name, value


def _endpoint_name(text: str, source: str) -> str:
    name = text.lower().removesuffix(":")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name == "control":
        raise UsageError(
            f"{source}: start with a name of letters, digits, - and _ (not 'control'), "
            "as in: local url=http://127.0.0.1:8080/v1"
        )
    return name


def _parse_line(line: str, source: str) -> tuple[str, dict[str, str]]:
    """No message quotes a value, since it may be a pasted key."""
    name, *words = re.sub(r"\s*=\s*", "=", re.split(r"\s#", line)[0]).split() or [""]
    name = _endpoint_name(name, source)
    fields: dict[str, str] = {}
    for position, word in enumerate(words, 2):
        key, _, value = word.partition("=")
        key, value = key.lower(), value.removesuffix(",").strip("\"'")
        if key not in _FIELDS or not value:
            raise UsageError(f"{source}: word {position} must be FIELD=VALUE, of: {', '.join(_FIELDS)}")
        if key in fields:
            raise UsageError(f"{source}: {key}= is given twice; use one line for each model's prices")
        fields[key] = value
    return name, fields


def _kind(name: str, kind: str, source: str) -> str:
    kind = kind.lower().replace(".", "").replace("_", "-")
    if name == "openrouter":
        raise UsageError(f"{source}: the kind of openrouter is fixed; remove kind=")
    if kind not in CHOOSABLE_KINDS:
        raise UsageError(f"{source}: kind= must be one of {', '.join(CHOOSABLE_KINDS)}")
    return kind


def _key_variable(name: str, text: str, source: str) -> str:
    variable = text.removeprefix("$")
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
        raise UsageError(f"{source}: key= takes the upper-case name of an environment variable, not a key")
    if variable == "OPENROUTER_API_KEY" and name != "openrouter":
        raise UsageError(f"{source}: $OPENROUTER_API_KEY goes to openrouter only; name another variable")
    return variable


def _price(fields: Mapping[str, str], name: str, source: str) -> float:
    try:
        price = float(fields.get(name, "").removeprefix("$"))
    except ValueError:
        price = math.nan
    if not 0 <= price < math.inf:
        wanted = "both input= and output=" if name in ("input", "output") else f"{name}="
        raise UsageError(f"{source}: give {wanted} in USD per million tokens, such as 0.25")
    return price / MILLION
