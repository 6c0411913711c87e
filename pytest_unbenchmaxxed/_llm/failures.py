"""The one table from what went wrong with an attempt to its cause, its fix and what the run does next."""

import re
import ssl
import time
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Literal

import httpx

from pytest_unbenchmaxxed._llm.endpoints import BASE_URL, Endpoint
from pytest_unbenchmaxxed._llm.history import CACHE_MARK, signatures
from pytest_unbenchmaxxed._llm.request import Request
from pytest_unbenchmaxxed._llm.server_errors import ErrorReply
from pytest_unbenchmaxxed._llm.wire import CAP_FIELDS

Action = Literal[
    "retry",
    "retry-once",
    "fault",
    "halt",
    "key",
    "settings",
    "truncated",
    "refused",
    "filtered",
    "overflow",
    "malformed",
]
"""`fault` ends this call, `halt` the run, and `key` and `settings` the run with exit 4.

The others are the contestant's own doing: a verdict, or a malformed call that it is told about.
"""

MAX_RETRY_AFTER_SECONDS = 120
_HOUR_SECONDS = 3600
LATER = "try again later or raise --ubx-retries"
PROXY = "the proxy's variable"
"""In a fix, the client puts the name of that variable in its place."""
LARGER_CONTEXT = (
    "raise the server's context length (Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx; llama.cpp: --ctx-size; "
    "vLLM: --max-model-len)"
)


@dataclass(frozen=True)
class Failure:
    action: Action
    what: str
    fix: str
    status: str = ""
    retry_after: float | None = None
    free: bool = False
    """The server said no, or was never reached, so nothing was billed."""
    unwanted: frozenset[str] = frozenset()
    """Optional fields that the server refused. The call is made again without them."""

    @property
    def reason(self) -> str:
        return f"{self.what} ({self.status})" if self.status else self.what


WRONG_ADDRESS = Failure("settings", "this address serves no chat API", "check it; it often ends in /v1")
UNREADABLE = Failure("retry", "the reply is not a chat completion", f"check the address, or {LATER}")
NEEDS_RESPONSES = Failure(
    "settings",
    "the model takes this call only through the Responses API",
    "give its endpoint the kind responses",
)
STALE_REASONING = Failure("fault", "the server does not accept the model's earlier reasoning", "try again")
_BAD_KEY = Failure("key", "the key was rejected", "")
_PROXY_LOGIN = Failure(
    "settings",
    "the proxy wants a login",
    f"put a valid one in {PROXY}, as http://USER:PASSWORD@HOST:PORT, or list the server in $NO_PROXY",
)
SERVER_FAILED = Failure("retry", "the server failed", LATER)
RATE_LIMITED = Failure("retry", "rate limited", "lower --ubx-concurrency or raise --ubx-retries")
_NO_CREDIT = Failure(
    "halt",
    "the account or key has too little credit",
    "add credit, raise the key's limit or lower --ubx-max-tokens",
)
_DAILY_LIMIT = Failure(
    "halt", "the account's daily limit is reached", "wait for the next day, or use a paid plan or model"
)
_OVERFLOW = Failure(
    "overflow",
    "the prompt and the output cap overflow the context",
    f"lower --ubx-max-tokens, or {LARGER_CONTEXT}",
)
_MALFORMED = Failure("malformed", "the server could not parse the model's tool call", "")

_NO_STATUS = 0
_ANY = range(600)
_REFUSALS = {_NO_STATUS, *range(400, 500)} - {408, 429}
_BAD_REQUEST = (400, 422)
# Gateways pass some refusals on as a 500.
_UP_TO_500 = range(501)
_GATEWAY_TIMEOUTS = (504, 524)
_UNKNOWN = (
    "unsupported|n.t support|unknown|unrecogni[sz]ed|unexpected|unused|not permitted"
    "|not allowed|extra.(input|field|forbidden)|additional propert|cannot find|no such|remove"
    "|must be verified"
)
# These are refused by other names than their own.
_REFUSED_AS = {
    CACHE_MARK: r"cache_control|cache.?point|prompt caching|content.{0,40}(be a|valid|expected( a)?) string",
    "include": r"encrypted.content is not supported|reasoning\.encrypted_content|['\"`]include['\"`]",
}


@dataclass(frozen=True)
class _Case:
    """An error, and the call that met it."""

    status: int
    words: str
    wait: float | None
    request: Request | None
    relayed: bool

    def says(self, pattern: str) -> bool:
        """Words that only repeat the prompt do not count."""
        sent = self.request.text if self.request else ""
        quotes = (self.words[max(0, m.start() - 8) : m.end() + 8] for m in re.finditer(pattern, self.words))
        return any(len(quote) < 16 or quote not in sent for quote in quotes)

    def sent(self, *fields: str) -> bool:
        return self.request is not None and not self.request.fields.isdisjoint(fields)

    @property
    def named_extras(self) -> list[str]:
        """The fields of the contestant's `extra` that the error names, at any depth."""
        extra = self.request.model.tuning.extra if self.request else {}
        return [
            name
            for name, value in extra.items()
            # Where a table adds to one of ours, only its own keys are the user's.
            if any(self.says(rf"\b{re.escape(each.lower())}\b") for each in _own_keys(name, value))
        ]

    @property
    def at_azure(self) -> bool:
        return self.request is not None and self.request.model.endpoint.is_azure


def _own_keys(name: str, value: object) -> list[str]:
    return list(value) if name in ("reasoning", "output_config") and isinstance(value, dict) else [name]


@dataclass(frozen=True)
class _Rule:
    statuses: Container[int]
    words: str
    """A pattern that the error must hold; empty for any."""
    failure: Failure
    when: Callable[[_Case], bool] = lambda case: True


def _refused_setting(words: str, name: str, fix: str, *fields: str) -> _Rule:
    failure = Failure("settings", f"the server does not accept {name}", fix)
    return _Rule(_REFUSALS - {403}, words, failure, lambda case: case.sent(*fields))


_REFUSED_EXTRA = Failure("settings", "the server does not accept a field of `extra`", "")


# The first rule that fits decides.
_RULES = (
    _Rule([407], "", _PROXY_LOGIN),
    # The model's own doing. These come first, since they quote its output.
    _Rule(
        _ANY,
        r"tool_use_failed|output_parse_failed|malformed[_ ](function|tool)[_ ]call|failed to call a function"
        r"|(error parsing|(failed|unable) to parse|could not parse) (the )?(tool|function)[_ ]call"
        r"|tool.call (parsing|validation) failed|model (produced|generated) (an )?invalid (tool|function)"
        r"|invalid[_ ]tool[_ ]generation|invalid sequence as part of tooluse|now finding less tool calls",
        _MALFORMED,
    ),
    _Rule(
        [_NO_STATUS, 500],
        "xml syntax error|failed to parse input at pos|model produced output that does not match",
        _MALFORMED,
        lambda case: case.sent("tools"),
    ),
    _Rule(_ANY, "(?m)^refusal$", Failure("refused", "the model refused", "")),
    _Rule(
        _ANY,
        "max_tokens_exceeded|could not finish the message because max_tokens",
        Failure("truncated", "the reply hit the output cap", ""),
    ),
    # The account. A router has other hosts, and Alibaba calls its limit for a minute a quota.
    _Rule([429], "", RATE_LIMITED, lambda case: case.relayed or case.says("error-code#token-limit")),
    _Rule(range(501, 600), "", SERVER_FAILED, lambda case: case.relayed),
    _Rule(
        [402],
        "",
        Failure("retry", "too much credit is tied up in running calls", "lower --ubx-concurrency"),
        lambda case: case.wait is not None,
    ),
    _Rule(_ANY, "(requests|tokens)(permodel)?perday|per_model_per_day|free-models-per-day", _DAILY_LIMIT),
    _Rule(
        [_NO_STATUS, 403, 429],
        r"per[-_ ]?day|daily (\w+ ){0,2}(limit|quota)|\b[rt]pd\b",
        _DAILY_LIMIT,
        # A rolling day frees a little at a time, and some servers list all of their limits.
        lambda case: (
            not case.says(r"per[-_ ]?(min|sec)|\b[rt]pm\b")
            if case.wait is None
            else case.wait > MAX_RETRY_AFTER_SECONDS
        ),
    ),
    _Rule([429], "", _DAILY_LIMIT, lambda case: (case.wait or 0) > _HOUR_SECONDS),
    _Rule(
        [429],
        r"limit: 0\b",
        Failure("halt", "the account has no quota for this model", "change the plan or the model"),
    ),
    _Rule(
        _ANY,
        r"(?<!retry.)(?<!thinking.)(?<!reasoning.)budget[_ ]?exceeded"
        r"|exceeded[_ ]?budget|budget has been exceeded|over budget|crossed budget"
        r"|spend(ing)?[_ ](limit|cap)|(api|workspace|monthly|weekly|session) usage limit|usage_limit_reached"
        r"|billing[_ ]hard[_ ]limit|key limit exceeded|monthly (\w+ )?(limit|quota)",
        Failure(
            "halt",
            "the account's or key's spending limit is reached",
            "raise that limit or budget at the provider or gateway",
        ),
    ),
    _Rule([402], "", _NO_CREDIT),
    _Rule(
        _UP_TO_500,
        r"insufficient[_ ](\w+[_ ])?(quota|balance|credit|funds)|credit balance|credit.limit"
        r"|billing_(error|not_active)"
        r"|(out of|available|any|more) credits|credits are (depleted|exhausted)|payment.required|arrearage"
        r"|exceeded_current_quota|account (\S+ )?(is|has been) (suspended|deactivated|not active)"
        r"|account_deactivated|organization_on_hold|organization has been (disabled|restricted)"
        "|\u4f59\u989d\u4e0d\u8db3",  # "Insufficient balance", from Zhipu and other Chinese hosts
        _NO_CREDIT,
    ),
    _Rule(
        _ANY,
        "exceeded your current quota",
        _NO_CREDIT,
        # Google says the same of its limits for a minute.
        lambda case: case.wait is None and not case.says("resource_exhausted|per.?minute|gemini"),
    ),
    # A restricted key may be good for answers and not for listing models.
    _Rule([401], "", _BAD_KEY, lambda case: case.request is not None or not case.says("missing scopes")),
    _Rule(
        _REFUSALS,
        r"(invalid|incorrect)[_ ](x-)?api[-_ ]key|api[_ ]key[_ ](is )?(not valid|invalid|expired)"
        r"|pass a valid api key",
        _BAD_KEY,
    ),
    _Rule(
        [413, 429],
        r"request too large.*(per min|tpm)",
        Failure(
            "fault",
            "one call is over the account's limit of tokens a minute",
            "lower --ubx-max-tokens or raise that limit",
        ),
    ),
    _Rule([429], "", RATE_LIMITED),
    _Rule(_ANY, "rate_limit_(exceeded|error)|throttl", RATE_LIMITED),
    # This prompt.
    _Rule(
        _REFUSALS,
        r"content[_ ]?(filter|policy|management policy|exists risk|violates)"
        r"|responsibleaipolicy|prohibited_content"
        r"|data_inspection_failed|violat\w+ (our|the) usage polic|was flagged|moderation_blocked"
        r"|considered high risk|unsafe or sensitive content|(bio|cyber|misalignment)_policy",
        Failure(
            "filtered",
            "a content filter outside the model blocked the call",
            "try another endpoint or --ubx-provider",
        ),
    ),
    _Rule(
        [_NO_STATUS, 404],
        "constraint_filtered|no endpoints found|no allowed providers|no_endpoints",
        Failure(
            "settings",
            "no provider fits the request",
            "check --ubx-provider, the @effort, --ubx-temperature, --ubx-max-tokens, "
            "--ubx-budget and any prices in ubx.toml or ubx_endpoints",
        ),
        lambda case: not case.says("data policy|privacy_restricted"),
    ),
    _Rule(
        _UP_TO_500,
        r"context[_ ]?(length|window|limit)|(available|configured|exceed\w*)[_ ]context[_ ]size"
        r"|context.?overflow|(prompt|input|conversation) (is )?too (long|large)"
        r"|maximum (prompt|model|allowed input|sequence) length|max_model_len"
        r"|input token count.*exceeds|reduce the length of the messages|exceeded model token limit"
        r"|inputs.? (tokens \+|must have less than)|range of input length|too many input tokens"
        r"|(input length|prompt token count).*exceeds|string_(too_long|above_max_length)"
        r"|max_tokens must be at least 1, got -|exceeds? (the )?(model.s )?(max\w* )?context"
        r"|prompt exceeds max\w* length",
        _OVERFLOW,
    ),
    _Rule([400], "context size|context is full", _OVERFLOW),
    _Rule([413], "", _OVERFLOW),
    # llama.cpp's calls share one context, so this one may fit later.
    _Rule(
        _ANY,
        "context size",
        Failure("retry", "the server's context is full", f"lower --ubx-concurrency, or {LARGER_CONTEXT}"),
    ),
    # The settings.
    _Rule(
        [_NO_STATUS, 404],
        "privacy_restricted|data policy",
        Failure(
            "settings",
            "no provider meets the data policy",
            "choose another model, or let providers keep the tasks with --ubx-allow-data-collection",
        ),
    ),
    _Rule(
        [_NO_STATUS, 500],
        "tools param requires --jinja",
        Failure("settings", "the server does not accept tools", "start llama.cpp with --jinja"),
    ),
    _Rule([408, 409, 424, 425, 498, 499, *range(500, 600)], "", SERVER_FAILED),
    _Rule(
        range(300, 400),
        "",
        Failure("settings", "the server redirects, and redirects are not followed", "give the final address"),
    ),
    _Rule(
        _REFUSALS,
        r"(use|only (supported|available) (in|on|via|through)) (the )?(/?v1/responses|responses api)"
        r"|chatcompletion operation does not work|not a chat model",
        NEEDS_RESPONSES,
        lambda case: case.sent("messages"),
    ),
    _Rule(
        _REFUSALS,
        r"signature.{0,12}thinking|thinking.{0,60}cannot be modified|encrypted.content.*(verified|decrypted)"
        r"|invalid_encrypted_content|without its required|item with id .rs_",
        STALE_REASONING,
        lambda case: case.request is not None and bool(signatures(case.request.ask.messages)),
    ),
    _Rule(_BAD_REQUEST, "", _REFUSED_EXTRA, lambda case: bool(case.named_extras)),
    _refused_setting(
        r"(?m)^'store'$",
        "`store: false`, and so would keep the tasks",
        "use an endpoint that does",
        "input",
    ),
    _refused_setting("temperature", "this temperature", "leave out --ubx-temperature", "temperature"),
    _refused_setting(
        "reasoning.?effort|chat_template_kwargs|support thinking|reasoning is mandatory|think value"
        r"|output_config|\beffort\b|thinking\.(type|enabled|adaptive)|adaptive thinking|budget_tokens",
        "this effort",
        "leave out or change the @effort",
        *("reasoning_effort", "reasoning", "chat_template_kwargs", "thinking", "output_config"),
    ),
    _refused_setting(
        "max_(completion_|new_|output_)?tokens",
        "this output cap",
        "lower --ubx-max-tokens",
        *CAP_FIELDS,
        "max_output_tokens",
    ),
    _refused_setting(
        r"(?m)^'tools'$|support (tool|function)|tool.call.parser|enable-auto-tool-choice"
        r"|(tools?|function)( use| calling)?\W+(is |are )?not (supported|enabled)",
        "tools",
        "choose a model that can call tools (vLLM needs --enable-auto-tool-choice and --tool-call-parser)",
        "tools",
    ),
    _Rule(
        _REFUSALS,
        r"model_(not_found|decommissioned|deprecated|unavailable)|deploymentnotfound|free_variant_ended"
        r"|(invalid|unknown|no such)[_ ]model|not a valid model"
        r"|\bmodels?\b.*(not (be )?found|not exist)|(?m:^model: )",
        Failure(
            "settings",
            "the server has no such model",
            "check the model's name, and that it is installed or deployed",
        ),
    ),
    _Rule(
        _REFUSALS,
        "location is not supported|unsupported_country_region",
        Failure("settings", "the server does not serve this region", "use another endpoint"),
    ),
    _Rule(
        _REFUSALS,
        "api.version|resource not found",
        Failure(
            "settings",
            "Azure does not serve this address",
            "end it in /openai/v1, or give an api-version that Azure supports in the endpoint's query",
        ),
        lambda case: case.at_azure,
    ),
    _Rule([404, 405], "", WRONG_ADDRESS),
    _Rule(
        _REFUSALS,
        "unexpected endpoint|(unknown|invalid) (url|endpoint|path|route)|(?m:^not found$)",
        WRONG_ADDRESS,
    ),
    _Rule(
        [403], "", Failure("fault", "access was denied", "check the key's permissions, guardrails and region")
    ),
    _Rule([_NO_STATUS], "", SERVER_FAILED),
    _Rule(
        _ANY,
        "",
        Failure(
            "fault",
            "the request was turned away",
            "check the model's name, its @effort, --ubx-max-tokens and --ubx-temperature",
        ),
    ),
)


def from_error(
    endpoint: Endpoint,
    error: ErrorReply,
    status: int,
    headers: httpx.Headers,
    request: Request | None = None,
) -> Failure:
    """`status` is 200 for an error inside a reply, which then goes by its own code."""
    code = min(status, 599) if status >= 300 else error.status or _NO_STATUS
    wait = _retry_after(headers)
    case = _Case(code, error.words, error.retry_after if wait is None else wait, request, error.relayed)
    failure = next(
        rule.failure
        for rule in _RULES
        if code in rule.statuses and (not rule.words or case.says(rule.words)) and rule.when(case)
    )
    if failure is _BAD_KEY:
        failure = _key_failure(endpoint)
    elif failure.action in ("retry", "fault", "settings"):
        if failure is _REFUSED_EXTRA:
            failure = replace(failure, fix=f"remove or change {', '.join(case.named_extras)}")
        failure = _as_the_server_advises(failure, error.retryable, case.wait)
        if request:
            failure = replace(
                failure, unwanted=frozenset(filter(partial(_refuses, case, request), request.optional))
            )
    shown = f"HTTP {status}" if code in (status, _NO_STATUS) else f"error {code} inside HTTP {status}"
    # Behind a gateway that gave up, the model may have run to its end. OpenRouter does not charge for that.
    ran = failure.action in ("malformed", "truncated") or (
        code in _GATEWAY_TIMEOUTS and not endpoint.is_openrouter
    )
    return replace(failure, status=shown, retry_after=case.wait, free=not ran)


def from_transport(error: Exception) -> Failure:
    if _caused_by(error, ssl.SSLCertVerificationError):
        return Failure(
            "settings", "the certificate is not trusted", "point $SSL_CERT_FILE at its issuer", free=True
        )
    if isinstance(error, httpx.ProxyError):
        if re.search(r"\b407\b|(?i:authentication|password)", str(error)):
            return replace(_PROXY_LOGIN, status="HTTP 407", free=True)
        fix = f"check {PROXY}, or list the server in $NO_PROXY"
        return Failure("retry", "the proxy could not or would not connect", fix, free=True)
    if isinstance(error, httpx.ConnectError) and "WRONG_VERSION_NUMBER" in str(error):
        return Failure(
            "settings", "the server does not speak HTTPS", "start its address with http://", free=True
        )
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return Failure("retry", "could not connect", "check the address and that the server runs", free=True)
    return Failure("retry", "the connection broke", LATER)


def _as_the_server_advises(failure: Failure, retryable: bool | None, wait: float | None) -> Failure:
    if retryable:
        failure = replace(failure, action="retry")
    elif retryable is False and failure.action == "retry":
        failure = replace(failure, action="fault")
    if failure.action == "retry" and wait and wait > MAX_RETRY_AFTER_SECONDS:
        return Failure(
            "fault", f"the server asks for a wait of over {MAX_RETRY_AFTER_SECONDS} s", "try again later"
        )
    return failure


def _refuses(case: _Case, request: Request, name: str) -> bool:
    """Whether the server does not know an optional field. Disliking its value is another matter."""
    if name in _REFUSED_AS:
        return case.status in (*_BAD_REQUEST, _NO_STATUS) and case.says(_REFUSED_AS[name])
    # A plain word counts only where a refusal writes it as a field's name.
    as_field = (
        rf"""(["'`.]|: |(field|parameter|argument|property) ){name}\b(?![ .](effort|options))|\b{name}:"""
    )
    if "_" in name:
        named = case.status in (*_BAD_REQUEST, _NO_STATUS, 500) and case.says(rf"\b{name}\b")
    else:
        named = case.status in _BAD_REQUEST and case.says(as_field)
    objection = {
        # A server that insists on storing prompts gets none.
        "store": r"store.{0,25}\b(true|false|required)\b|\b(true|false)\b.{0,25}store",
        "stream": "stream_options",
        **dict.fromkeys(
            CAP_FIELDS, rf"too (large|high|big)|at most|(less|greater) than|\b{request.ask.output_cap}\b"
        ),
    }.get(name)
    if not named or (objection and case.says(objection)):
        return False
    return name == "stream_options" or case.says(_UNKNOWN)


def _key_failure(endpoint: Endpoint) -> Failure:
    if endpoint.key_variable:
        return replace(_BAD_KEY, fix=f"check ${endpoint.key_variable}")
    own = f'add key = "VARIABLE" to {endpoint.name} in ubx.toml, or key=VARIABLE in ubx_endpoints'
    fix = "set $UBX_API_KEY" if endpoint.name == BASE_URL else own
    return Failure("key", "the server wants a key", fix)


def _retry_after(headers: httpx.Headers) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / per_second)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _caused_by(error: BaseException | None, kind: type[BaseException]) -> bool:
    return error is not None and (
        isinstance(error, kind) or _caused_by(error.__cause__ or error.__context__, kind)
    )
