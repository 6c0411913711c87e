"""Takes people and likely secrets out of a note, before it is stored or sent."""

import re
import unicodedata
from collections.abc import Iterable

REMOVED = "[removed]"

_CREDIT = re.compile(
    r"^[ \t]*(?:[\w-]{1,40}-(?:by|to)|cc|author|from(?=:.*@))[ \t]*:[ \t]*(?P<name>[^<\n]*).*$", re.I | re.M
)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_PRIVATE = re.compile(
    r"""-----BEGIN\ [A-Z ]+-----.*?(?:-----END\ [A-Z ]+-----|\Z)
    # An address can hold a password, a token or an internal host.
    | \b[A-Za-z][\w+.-]{0,30}://\S+
    | (?<![\w.+%-])[\w.+%\[\]-]{1,80}@[\w-]+(?:\.[\w-]+)*
    | (?<!\w)@[\w-]+
    | (?:(?<=/home/)|(?<=/Users/)|(?<=\\Users\\))[^\s/\\]+
    | \b(?i:authorization):\ *(?:\w+\ )?\S+
    | \b(?i:bearer)\ (?=\S*\d)\S{8,}
    | \b(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|AIza|AKIA|ASIA|eyJ)
      [\w.-]{12,}""",
    re.S | re.X,
)
_ASSIGNED_SECRET = re.compile(
    r"""(
        (?: (?: pass(?:word|wd|phrase) | pwd | secret | token | credentials? | _pass
              | (?:api|access|private)[-_ ]?key | [-_]key )
            (?:[-_]\w{1,30})? ["'`*]{0,2} [ \t]* (?: := | => | [:=] )
          | --(?:password|token|secret)[ ]
          | \bpassword[ ](?:is|was)[ ]
        ) [*]{0,2} \s*
    )
    (?: "[^"\n]*" | '[^'\n]*' | \S+ )""",
    re.I | re.X,
)
_LONG_RUN = re.compile(r"[A-Za-z0-9+/=_-]{20,}")
_RANDOM_SWITCHES = 0.3


def credited(text: str) -> list[str]:
    """The names in lines such as `Signed-off-by:`."""
    return [found["name"].strip() for found in _CREDIT.finditer(text)]


class Redactor:
    def __init__(self, people: Iterable[str]) -> None:
        names = {name for each in people if len(name := " ".join(_visible(each).split())) > 1}
        self._full = {name: name.split()[0].casefold() for name in names}
        # Alone, part of a name counts only with its capital: "mark" and "will" are words too.
        self._parts = {part for name in names for part in name.split() if len(part) > 2 and part.istitle()}

    def __call__(self, text: str) -> str:
        """The text on one line, without people and likely secrets. It goes by patterns, and can miss."""
        text = _CREDIT.sub("", _COMMENT.sub(" ", _visible(text)))
        text = _ASSIGNED_SECRET.sub(rf"\1{REMOVED}", _PRIVATE.sub(REMOVED, text))
        text = _LONG_RUN.sub(lambda run: REMOVED if _looks_random(run[0]) else run[0], text)
        return self._without_people(" ".join(text.split()))

    def _without_people(self, text: str) -> str:
        folded = text.casefold()
        full = sorted((name for name, first in self._full.items() if first in folded), key=len, reverse=True)
        patterns = [f"(?i:{'[ ._-]?'.join(map(re.escape, name.split()))})" for name in full]
        patterns += [re.escape(part) for part in self._parts if part in text]
        if not patterns:
            return text
        return re.sub(rf"(?<![A-Za-z])(?:{'|'.join(patterns)})(?![A-Za-z])", REMOVED, text)


def _visible(text: str) -> str:
    """Invisible characters could split a secret in two, or hide words from whoever checks the text."""
    lines = unicodedata.normalize("NFC", text).splitlines()
    return "\n".join("".join(c for c in line if c.isprintable() or c.isspace()) for line in lines)


def _looks_random(run: str) -> bool:
    """Keys and hashes keep switching between digits, small letters and capitals; paths and names do not."""
    if re.search(r"[0-9a-fA-F]{20}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}", run):
        return True
    if any(re.search(r"\d\D+\d", piece) for piece in re.findall(r"[A-Za-z0-9]{20,}", run)):
        return True
    switches = len(re.findall(r"(?=[a-z][A-Z\d]|[A-Z]\d|\d[A-Za-z]|[A-Z]{2}[a-z])", run))
    return switches >= _RANDOM_SWITCHES * len(run)
