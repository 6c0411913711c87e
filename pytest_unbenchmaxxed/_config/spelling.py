"""Which setting a name means, when it is not written as the manual has it."""

import re
from difflib import SequenceMatcher, get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from pytest_unbenchmaxxed._config.settings import OPTIONS, Option

_PREFIX = re.compile(r"(pytest)?(ubx|uxb|bux|unbenchmaxx?ed)")
_FILLER = {
    *("max", "maximum", "n", "num", "number", "of", "count", "limit", "cap", "total", "default", "level"),
    *("usd", "s", "sec", "secs", "seconds", "ms", "name", "names", "model", "list", "file", "mode"),
}
"""Words that people add to a setting's name without meaning anything else."""


@cache
def letters(name: str) -> str:
    """What all spellings of a name share."""
    return re.sub(r"[\W_]", "", name.lower())


def is_slip(written: str, meant: str) -> bool:
    """Whether a letter or two went wrong. Short words lie too close together to allow for that."""
    return (
        sorted(written) == sorted(meant)
        or written == f"{meant}s"
        or (len(meant) > 4 and abs(len(written) - len(meant)) < 2 and _likeness(written, meant) > 0.8)
    )


def is_prefixed(name: str) -> bool:
    return bool(_PREFIX.match(letters(name)))


def spelt(name: str) -> Option[Any] | None:
    """The setting that has this name, but for case and separators."""
    return _BY_LETTERS.get(letters(name))


def resembled(name: str) -> Option[Any] | None:
    """The setting that was probably meant. None for a name that another program may well use."""
    whole, words = letters(name), re.findall(r"[^\W_]+", name.lower())
    if not (prefix := _PREFIX.match(whole)):
        for option in OPTIONS:
            # A slip in the prefix itself, or in a variable that has none.
            own = letters(option.variable)
            if (not own.startswith("ubx") or whole.endswith(own[3:])) and _is_one_off(whole, own):
                return option if option.guarded or not own.startswith("ubx") else None
        return None
    rest = whole[prefix.end() :]
    bare = "".join(word for word in words if word not in _FILLER)[prefix.end() :]
    for matches in (str.__eq__, is_slip, fnmatchcase):
        for written in filter(None, (rest, bare)):
            for option in OPTIONS:
                spellings = (letters(option.name), *option.traits.get("alike", "").split())
                if any(matches(written, spelling) for spelling in spellings):
                    return option
    return None


def nearest(name: str) -> Option[Any]:
    """For a name that can only be meant for us."""
    close = get_close_matches(letters(name), _BY_LETTERS, n=1, cutoff=0)
    return spelt(name) or resembled(name) or _BY_LETTERS[close[0]]


def _is_one_off(written: str, meant: str) -> bool:
    return is_slip(written, meant) and (sorted(written) == sorted(meant) or _likeness(written, meant) > 0.87)


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


_BY_LETTERS = {letters(name): option for option in OPTIONS for name in (option.key, option.variable)}
