"""What a reply's headers say is left of the key's rate limits."""

import math
import re
from collections.abc import Mapping

# OpenAI's and Groq's `x-ratelimit-remaining-tokens`, Anthropic's `anthropic-ratelimit-tokens-remaining`.
_REMAINING = re.compile(r"(x-|anthropic-)?rate-?limit-(.+-)?remaining(-.+)?")


def allowance(headers: Mapping[str, str]) -> tuple[float, float]:
    """The requests that are left, and the least share that is left of any limit. Names are in lower case."""
    requests, share = math.inf, 1.0
    for name in filter(_REMAINING.fullmatch, headers):
        if (left := _number(headers[name])) is None:
            continue
        if "tokens" not in name:
            requests = min(requests, left)
        if whole := _number(headers.get(name.replace("remaining", "limit"), "")):
            share = min(share, left / whole)
    return requests, share


def _number(text: str) -> int | None:
    """Some servers write -1 for no limit, and some add the window's length after the number."""
    digits = re.match(r"\s*(\d{1,15})\b", text)
    return int(digits[1]) if digits else None
