"""Whether a server's list of models holds a name. Many answer to any name with what they have loaded."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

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
