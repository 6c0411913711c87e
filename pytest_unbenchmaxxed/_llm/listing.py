"""Whether a server's list of models holds a name. Many answer to any name with what they have loaded."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_SUFFIX = re.compile(
    r"""(
      [-:@]latest | \.gguf | [-.]gguf | -\d{5}-of-\d{5}
    | [-@](\d{4}-?\d\d-?\d\d)
    | [-.:]((ud-)?i?q\d\w*|b?fp?16|fp8)
    )$""",
    re.VERBOSE,
)


def is_listed(name: str, ids: Iterable[str]) -> bool:
    """An id may say more than the name, such as its folder, date or quantization, but nothing else."""
    name = name.lower()
    return any(name in _short_forms(each.lower()) or _matches(name, each.lower()) for each in ids)


def _matches(name: str, listed: str) -> bool:
    """Gateways list patterns, and Ollama takes `:latest` for granted."""
    return name == f"{listed}:latest" or ("*" in listed and fnmatchcase(name, listed))


def _short_forms(listed: str) -> set[str]:
    forms = {listed}
    while match := _SUFFIX.search(listed):
        forms.add(listed := listed[: match.start()])
    return forms | {form[cut.end() :] for form in forms for cut in re.finditer(r"[/\\]", form)}
