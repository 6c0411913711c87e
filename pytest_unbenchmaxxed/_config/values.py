"""Readers, which turn a setting's text into its value. Their `ValueError` says what the text should be."""

import json
import math
import os
import re
import shlex
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args

QUOTES = "\"'\u201c\u201d\u201e\u2018\u2019\u201a\xab\xbb`"
"""Straight ones, and those that word processors and chat programs put in their place."""
STEADY = 4
"""The calls at once that `auto` starts from, and that any server is trusted to take."""
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


def visible(text: str) -> str:
    return text.translate(_INVISIBLE)


def unquoted(text: str) -> str:
    """Without the blanks and the one pair of quotes around it."""
    text = visible(text).strip()
    if len(text) > 1 and {text[0], text[-1]} <= set(QUOTES) and not set(QUOTES) & set(text[1:-1]):
        return text[1:-1].strip()
    return text


def items(text: str, separators: str) -> list[str]:
    """The members of a list, which may be written as in JSON, Python or YAML."""
    if text[:1] + text[-1:] in ("[]", "()", "{}"):
        text = text[1:-1]
    return [item for piece in re.split(separators, text) if (item := unquoted(piece))]


def names(text: str) -> tuple[str, ...]:
    # Beside commas, a semicolon is part of a name.
    found = items(text, r"[\s,]+" if "," in text else r"[\s;\uff0c\u3001]+")
    # Each name is paid for, so what is left of a broken list must not pass for one.
    for name in found:
        paired = all(name.count(opening) == name.count(closing) for opening, closing in ("[]", "()", "{}"))
        if set(name) & set(QUOTES) or name[0] in "[({#" or not paired or not re.search(r"[^\W_]", name):
            raise ValueError("names with commas between them, such as a,b")
    return tuple(dict.fromkeys(found))


def some_names(text: str) -> tuple[str, ...]:
    if not (found := names(text)):
        raise ValueError("at least one name")
    return found


def lower_names(text: str) -> tuple[str, ...]:
    return some_names(text.lower())


def path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def file_stem(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,59}", text):
        raise ValueError("a name of up to 60 letters, digits, dots, dashes and underscores, such as nightly")
    return text


def paths(text: str) -> tuple[Path, ...]:
    return tuple(map(path, items(text, r"[,\n]")))


def arguments(text: str) -> tuple[str, ...]:
    try:
        return tuple(map(str, json.loads(text)) if text.startswith("[") else shlex.split(text))
    except ValueError:
        raise ValueError("words as in a shell, with every quote closed, or a JSON list") from None


def lines(text: str) -> tuple[str, ...]:
    if text.startswith("[") and text.endswith("]"):
        return tuple(double or single for double, single in re.findall(r""""([^"]*)"|'([^']*)'""", text)) or (
            *filter(str.strip, text[1:-1].splitlines()),
        )
    return tuple(filter(None, map(unquoted, text.splitlines())))


def boolean(text: str) -> bool:
    if text.lower() in ("true", "t", "yes", "y", "on", "1"):
        return True
    if text.lower() in ("false", "f", "no", "n", "off", "0"):
        return False
    raise ValueError("true or false")


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError("a date, such as 2026-01-31") from None


def choice(literal: object) -> Callable[[str], Any]:
    """One of the words of a `Literal` type."""

    def read(text: str) -> str:
        if (word := text.lower().replace("_", "-")) not in get_args(literal):
            raise ValueError(f"one of {', '.join(get_args(literal))}")
        return word

    read.__annotations__["return"] = literal  # `tables` takes a setting's type from there.
    return read


def whole(least: int, most: float = math.inf) -> Callable[[str], int]:
    def read(text: str) -> int:
        # Not `32.000`, by which half the world means thousands.
        digits = re.fullmatch(r"\+?(\d{1,18}(?:_\d+)*)(?:\.00?)?", text)
        if not digits or not least <= int(digits[1]) <= most:
            raise ValueError(f"a whole number {_bounds(least, most)}, in digits alone")
        return int(digits[1])

    return read


def places(text: str) -> int | Literal["auto"]:
    try:
        return "auto" if text.lower() == "auto" else whole(1, 512)(text)
    except ValueError as error:
        raise ValueError(f"{error}, or auto") from None


def number(least: float, most: float = math.inf) -> Callable[[str], float]:
    def read(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and least <= value <= most):
            comma = ", with a decimal point and no comma" if "," in text else ""
            raise ValueError(f"a number {_bounds(least, most)}{comma}")
        return value

    return read


def share(text: str) -> float:
    """Reports show it in points, so that is what people may type."""
    try:
        return number(0, 1)(text)
    except ValueError as error:
        raise ValueError(f"{error}, where 0.1 is 10 points") from None


def seconds(text: str) -> float:
    if not (value := number(0)(text)):
        raise ValueError("more than 0")
    return value


def dollars(text: str) -> float:
    return number(0)(re.sub(r"^(us|\\)?\$+|^usd|(\$|usd)$", "", text.lower()))


def _bounds(least: float, most: float) -> str:
    return f"of at least {least}" if most == math.inf else f"from {least} to {most}"
