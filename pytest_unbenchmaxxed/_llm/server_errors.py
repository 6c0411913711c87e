"""Reads a server's error, whatever its shape. Its words may quote a task: they are matched, never shown."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_MAX_CHARACTERS = 8000
_MAX_DEPTH = 8
_STATUS_KEYS = ("code", "http_status", "status_code", "status")
_WORD_KEYS = {
    *("error", "errors", "message", "msg", "detail", "details", "raw", "title"),
    *("code", "type", "error_type", "error_code", "provider_code", "status", "reason", "quotaId"),
    "status_msg",
}
_FIELD_KEYS = {"param", "loc", "field"}
# Under these keys and after these marks come the request, the model's output or a list of all fields.
_ECHO_KEYS = {"input", "body", "request", "messages", "failed_generation", "flagged_input"}
_ECHO = re.compile(
    r"""['"](input|failed_generation|flagged_input)\\?['"]:|input_value=|raw=|expected one of"""
)
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|[smh])(?:(?:ec|econd|in|inute|our)s?)?(?![a-z])")
_WAIT = re.compile(rf"(?:(?:retry|try again) (?:in|after)|please wait) ((?:{_DURATION.pattern} ?)+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class ErrorReply:
    status: int | None = None
    """The HTTP status that the body itself gives."""
    words: str = field(default="", repr=False)
    """Its messages and typed names in lower case, one a line. A field that it points at is in quotes."""
    retryable: bool | None = None
    retry_after: float | None = None
    relayed: bool = False
    """A router passes it on from one of its hosts, which it pays with its own account."""
    attempt: str = field(default="", repr=False)
    """The model's output that the server could not parse."""


def read_error_text(text: str) -> ErrorReply:
    try:
        return read_error(json.loads(text))
    except (ValueError, RecursionError):
        # A proxy's page holds any number of words that mean nothing here.
        return read_error("" if text.lstrip().startswith("<") else text)


def read_error(error: object) -> ErrorReply:
    """`error` is parsed JSON: an error, a body or an array that holds one, or just a message."""
    leaves = list(_leaves("error", error, 0))
    values = dict(reversed(leaves))
    lines = ["content_filter"] if values.get("flagged_input") else []
    for key, value in leaves:
        if key in _FIELD_KEYS and isinstance(value, str):
            lines.append(f"'{value[:_MAX_CHARACTERS]}'")
        elif key in _WORD_KEYS and isinstance(value, str):
            lines.append(_ECHO.split(value[:_MAX_CHARACTERS])[0])
    words = "\n".join(dict.fromkeys(lines))[:_MAX_CHARACTERS].lower()
    codes = (str(value) for name in _STATUS_KEYS for key, value in leaves if key == name)
    retryable = values.get("retryable")
    return ErrorReply(
        status=next((int(code) for code in codes if re.fullmatch("[345][0-9][0-9]", code)), None),
        words=words,
        retryable=retryable if isinstance(retryable, bool) else None,
        retry_after=_wait(values.get("retry_after", values.get("retryDelay")), words),
        relayed=bool(values.get("provider_name")) and not values.get("is_byok"),
        attempt=str(values.get("failed_generation") or ""),
    )


def _leaves(key: str, value: object, depth: int) -> Iterator[tuple[str, object]]:
    if not isinstance(value, dict | list):
        yield key, value
    elif key not in _ECHO_KEYS and depth < _MAX_DEPTH:
        for inner, each in value.items() if isinstance(value, dict) else ((key, each) for each in value):
            yield from _leaves(inner, each, depth + 1)


def _wait(given: object, words: str) -> float | None:
    if seconds := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)s?", str(given)):
        return float(seconds[1])
    said = _WAIT.search(words)
    return sum(float(n) * _SECONDS[unit] for n, unit in _DURATION.findall(said[1])) if said else None
