"""What a failed attempt means. Servers' words are matched against, never passed on: they may quote a task."""

import ssl
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime

import httpx

from pytest_unbenchmaxxed._errors import Fault, Halt, KeyRejected
from pytest_unbenchmaxxed._llm.endpoints import BASE_URL, Endpoint
from pytest_unbenchmaxxed._llm.wire import Availability, Error

MAX_RETRY_AFTER_SECONDS = 120
LATER = "try again later or raise --ubx-retries"
_STATUSES = frozenset(map(str, range(300, 600)))
_FIELD_FIXES = {
    "temperature": "leave out --ubx-temperature",
    "reasoning_effort": "leave out or change the @effort",
    "max_tokens": "lower --ubx-max-tokens, or set the endpoint's kind= in ubx_endpoints",
    "max_completion_tokens": "lower --ubx-max-tokens",
    "tools": "choose a model that can call tools",
}


@dataclass(frozen=True)
class Failure:
    what: str
    fix: str
    transient: bool = False
    raises: type[Fault] = Fault
    status: str = ""
    retry_after: float | None = None
    free: bool = False
    """The server said no, or was never reached, so nothing was billed."""

    @property
    def reason(self) -> str:
        return f"{self.what} ({self.status})" if self.status else self.what


def from_transport(error: Exception) -> Failure:
    if _caused_by(error, ssl.SSLCertVerificationError):
        return Failure("the certificate is not trusted", "point $SSL_CERT_FILE at its issuer", free=True)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return Failure("could not connect", "check the address and that the server runs", True, free=True)
    return Failure("the connection broke", LATER, transient=True)


def from_error(endpoint: Endpoint, error: Error, status: int, headers: httpx.Headers) -> Failure:
    """`status` is 200 for an error inside a reply, which then goes by its own code."""
    codes = (status, error.code, error.http_status)
    code = next((int(str(code)) for code in codes if str(code) in _STATUSES), 502)
    hints = error.availability or Availability()
    wait = _retry_after(headers)
    wait = hints.retry_after if wait is None else wait
    failure = _account_failure(endpoint, error, code, wait) or _request_failure(error, code)
    if hints.retryable is not None and failure.raises is Fault:
        failure = replace(failure, transient=hints.retryable)
    if failure.transient and wait and wait > MAX_RETRY_AFTER_SECONDS:
        failure = Failure(
            f"the server asks for a wait of over {MAX_RETRY_AFTER_SECONDS} s", "try again later"
        )
    shown = f"HTTP {code}" if code == status else f"error {code} inside HTTP {status}"
    return replace(failure, status=shown, retry_after=wait, free=True)


def _account_failure(endpoint: Endpoint, error: Error, code: int, wait: float | None) -> Failure | None:
    message = (error.message or "").lower()
    # A restricted key may be good for answers and not for listing models.
    if (code == 401 and "missing scopes" not in message) or "invalid_api_key" in error.kinds:
        return _key_failure(endpoint)
    if code == 402 and wait is not None:
        return Failure("too much credit is tied up in running calls", "lower --ubx-concurrency", True)
    if code == 402 or "insufficient_quota" in error.kinds or (code == 403 and "key limit" in message):
        fix = "add credit, raise the key's limit or lower --ubx-max-tokens"
        return Failure("the account or key has too little credit", fix, raises=Halt)
    if code == 429 and "free-models-per-day" in message:
        return Failure("the daily limit for free models is reached", "wait or use a paid model", raises=Halt)
    return None


def _key_failure(endpoint: Endpoint) -> Failure:
    if endpoint.key_variable:
        return Failure("the key was rejected", f"check ${endpoint.key_variable}", raises=KeyRejected)
    fix = "set $UBX_API_KEY" if endpoint.name == BASE_URL else "add key=VARIABLE to its line in ubx_endpoints"
    return Failure("the server wants a key", fix, raises=KeyRejected)


def _request_failure(error: Error, code: int) -> Failure:
    kinds, message = error.kinds, (error.message or "").lower()
    if code == 429:
        return Failure("rate limited", "lower --ubx-concurrency or raise --ubx-retries", transient=True)
    if "privacy_restricted" in kinds or (code == 404 and "data policy" in message):
        fix = "choose another model, or let providers keep the tasks with --ubx-allow-data-collection"
        return Failure("no provider meets the data policy", fix)
    if kinds & {"content_policy_violation", "content_filter"} or (
        error.metadata and error.metadata.flagged_input
    ):
        return Failure("a content filter outside the model blocked the call", "try another --ubx-provider")
    if "context_length_exceeded" in kinds or (code == 400 and "context" in message):
        return Failure("the prompt and the output cap overflow the context", "lower --ubx-max-tokens")
    if code in (408, 409, 425) or code >= 500:
        return Failure("the server failed", LATER, transient=True)
    if "constraint_filtered" in kinds or (code == 404 and ("endpoints" in message or "providers" in message)):
        fix = "check --ubx-provider; under --ubx-budget, allow dearer providers with prices in ubx_endpoints"
        return Failure("no provider fits the request", fix)
    if code == 404 or "model_not_found" in kinds:
        return Failure(
            "no such model or path", "check the model's name, and the address, which often ends in /v1"
        )
    if code < 400:
        return Failure("the server redirects, and redirects are not followed", "give the final address")
    if code == 403:
        return Failure("access was denied", "check the key's permissions, guardrails and region")
    if error.param in _FIELD_FIXES:
        return Failure(f"the server does not accept this {error.param}", _FIELD_FIXES[error.param])
    fix = "check the model's name, its @effort, --ubx-max-tokens and --ubx-temperature"
    return Failure("the request was turned away", fix)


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
