"""Fills the prompts in `prompts/`."""

import functools
from importlib import resources
from string import Template


def render(name: str, **fields: object) -> str:
    return _template(name).substitute(fields)


@functools.cache
def _template(name: str) -> Template:
    file = resources.files("pytest_unbenchmaxxed._categories.functions") / "prompts" / f"{name}.md"
    return Template(file.read_text(encoding="utf-8").strip())
