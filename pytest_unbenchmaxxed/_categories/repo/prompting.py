"""Fills the prompts in `prompts/`."""

from importlib import resources
from string import Template


def render(name: str, **fields: object) -> str:
    file = resources.files("pytest_unbenchmaxxed._categories.repo") / "prompts" / f"{name}.md"
    return Template(file.read_text(encoding="utf-8").strip()).substitute(fields)
