"""Fills the prompts that a category keeps in its `prompts/` folder."""

import functools
from importlib import resources
from string import Template


def fill(category_folder: str, name: str, /, **fields: object) -> str:
    return _template(category_folder, name).substitute(fields)


@functools.cache
def _template(category_folder: str, name: str) -> Template:
    file = resources.files("pytest_unbenchmaxxed._categories") / category_folder / "prompts" / f"{name}.md"
    return Template(file.read_text(encoding="utf-8").strip())
