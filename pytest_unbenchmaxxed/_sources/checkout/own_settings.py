"""Takes this plugin's settings out of a repository's pytest configuration.

No workspace has the plugin, so a strict pytest would refuse them there. They may also hold the seed.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

_FILES = re.compile(r"\.?pytest\.(?:ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg")
_KEY = re.compile(r"""^([ \t]*)["']?ubx_\w+["']?[ \t]*[=:]""", re.M)
_FLAG = re.compile(r"""--ubx-[\w-]+(?:(?:=|["'],\s*["']|[ \t]+)(?!-)[^\s"']+)?""")
# In a list, an empty text in a flag's place would be taken for a path.
_NO_EFFECT = "--color=auto"


def without_own_settings(name: str, text: str) -> str:
    """The text of any file, as a workspace gets it."""
    if not _FILES.fullmatch(PurePosixPath(name).name):
        return text
    while key := _KEY.search(text):
        end = _end_of_toml(text, key) if name.endswith(".toml") else _end_of_ini(text, key)
        text = text[: key.start()] + text[end:]
    return _FLAG.sub(_NO_EFFECT, text)


def _end_of_toml(text: str, key: re.Match[str]) -> int:
    for end in _line_ends(text, key.end()):
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(text[key.start() : end])
            return end
    return next(_line_ends(text, key.end()))


def _end_of_ini(text: str, key: re.Match[str]) -> int:
    """A value goes on over the lines that are indented further, and past gaps and comments."""
    value = re.compile(rf".*\n?(?:(?:[ \t\r]*\n|[#;].*\n)*{key[1]}[ \t]+\S.*\n?)*").match(text, key.end())
    assert value
    return value.end()


def _line_ends(text: str, start: int) -> Iterator[int]:
    return (found.end() for found in re.compile(r"\n|\Z").finditer(text, start))
