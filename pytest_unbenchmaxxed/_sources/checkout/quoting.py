"""The lines of code that a file quotes, be it a patch, a session, a notebook or a page."""

import html
import json
import re
from contextlib import suppress

from pytest_unbenchmaxxed._sandbox.copies import telling_lines

_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_TAG = re.compile(r"<[^<>]*>")
_LINE_NUMBER = re.compile(r"^[ \t]*\d+", re.M)


def quoted_lines(text: str) -> set[str]:
    return {line.lstrip("+->. ") for line in telling_lines(text)}


def as_read(name: str, text: str) -> str:
    """A notebook or a page without the escapes and the markup that break up its code. Empty for any other."""
    if name.endswith((".html", ".htm")):
        return _LINE_NUMBER.sub("", html.unescape(_TAG.sub("", text)))
    with suppress(ValueError):
        if name.endswith((".ipynb", ".json", ".jsonl")):
            return "\n".join(map(json.loads, _STRING.findall(text)))
    return ""
