"""Telling a credential from other text, by its name or by its looks."""

import re

_NAME = re.compile(
    r"(^|[-_.])((api|app|access|secret)?(key|token)|auth|authorization|secret|password|cookie|credentials?)$"
    r"|^(sig|signature|code)$",
    re.IGNORECASE,
)
_LOOKS = re.compile(
    r"\b(sk|gsk|xai|hf|pplx|nvapi)[-_](?=[\w-]*\d)[\w-]{16,}|\bAIza[\w-]{30,}"
    r"|\beyJ[\w-]{16,}\.|^(?i:bearer) +[^\s$]+$"
)
VARIABLE = re.compile(r"\$\{(\w+)\}")


def names_credential(name: str) -> bool:
    """Of a header or a query's field. `X-Portkey-Config` and `X-Max-Tokens` name none."""
    return bool(_NAME.search(name.strip()))


def looks_like_key(text: str) -> bool:
    return bool(_LOOKS.search(text))


def is_variable_name(text: str) -> bool:
    """Some keys are in capitals too, but no name has a long run of letters and digits."""
    name = text.removeprefix("$")
    runs = re.findall(r"[A-Z0-9]{20,}", name)
    return bool(re.fullmatch(r"[A-Z_][A-Z0-9_]*", name)) and all(run.isalpha() for run in runs)
