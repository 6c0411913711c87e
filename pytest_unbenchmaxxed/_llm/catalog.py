"""The models that an endpoint lists. Many servers answer to any name with what they have loaded."""

import difflib
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from pytest_unbenchmaxxed._llm.endpoints import EFFORTS

_SUFFIX = re.compile(
    r"""(
      [-:@]latest | \.gguf | [-.]gguf | -\d{5}-of-\d{5}
    | [-@](\d{4}-?\d\d-?\d\d)
    | [-.:@_]((ud-)?[it]?q\d\w*|b?fp?(16|32)|(mx|nv)?fp[48]|int[48]|[48]bit|awq|gptq|mlx)
    )$""",
    re.VERBOSE,
)
# llama.cpp's cache joins a repository's name and a file's with `_`.
_FOLDER_END = re.compile(r"[/\\]|-gguf_")


class Catalog:
    def __init__(self, rows: Iterable[Any]) -> None:
        self.rows: dict[str, dict[str, Any]] = {
            row["id"]: row for row in rows if isinstance(row, dict) and isinstance(row.get("id"), str)
        }

    def __bool__(self) -> bool:
        return bool(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.rows

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.rows if name.isprintable() and len(name) < 200)

    def hint(self, name: str) -> str:
        """What may have been meant by a name that is not listed, as the end of a sentence."""
        stem = name.rpartition("@")[0]
        if stem in self or stem.partition(":")[0] in self:
            return f"; an effort after @ is one of {', '.join(EFFORTS)}"
        near = self.near(name)
        return f"; did you mean {' or '.join(near)}?" if near else ""

    def near(self, name: str) -> list[str]:
        name = name.lower()
        ids = {known.lower(): known for known in self.names}
        close = [known for known in ids if known.rpartition("/")[2] == name.rpartition("/")[2]]
        close += difflib.get_close_matches(name, ids)
        return [ids[known] for known in dict.fromkeys(close)][:3]


def is_listed(name: str, ids: Iterable[str]) -> bool:
    ids = [each.lower() for each in ids]
    return bool(meant_by(name, ids)) or any("*" in each and fnmatchcase(name.lower(), each) for each in ids)


def meant_by(name: str, ids: Iterable[str]) -> set[str]:
    """An id may say more than the name, such as its folder, date or quantization, but nothing else."""
    name, ids = name.lower(), {each.lower() for each in ids}
    # Ollama takes `:latest` for granted.
    return {name} & ids or {each for each in ids if name in (f"{each}:latest", *_short_forms(each))}


def _short_forms(listed: str) -> set[str]:
    forms = {listed := listed.rstrip("/\\")}
    while match := _SUFFIX.search(listed):
        forms.add(listed := listed[: match.start()])
    return forms | {form[cut.end() :] for form in forms for cut in _FOLDER_END.finditer(form)}
