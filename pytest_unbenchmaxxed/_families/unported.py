"""Reaches the families that are not on the kit yet. This file goes with the last of them."""

import importlib
import random
from importlib.util import find_spec
from types import ModuleType

from pytest_unbenchmaxxed._records import Recipe
from pytest_unbenchmaxxed._replies import fenced

_HOMES = {
    "python": "functions.families.{}",
    "javascript": "javascript.families.{}",
    "worlds": "worlds.families",
    "tools": "tools.families",
    "writing": "writing.composing",
    "repo": "repo.jobs",
}


def module(category: str, family: str) -> ModuleType | None:
    """None as soon as the family has a module on the kit."""
    package = f"pytest_unbenchmaxxed._families.{category}"
    if find_spec(package) and find_spec(f"{package}.{family}"):
        return None
    return importlib.import_module(f"pytest_unbenchmaxxed._categories.{_HOMES[category].format(family)}")


def compose(old: ModuleType, category: str, family: str, rng: random.Random, recipe: Recipe) -> str:
    if category not in ("python", "javascript"):
        return str(old.compose(recipe))
    task = old.compose(rng, recipe.difficulty)
    blocks = {"Reference": task.reference, "Generator": task.generator, "Naive": task.naive}
    return f"# {task.title}\n\nCategory: {category}\nFamily: {family}\n\n## Spec\n\n{task.spec}\n" + "".join(
        f"\n## {name}\n\n{fenced(code.strip(), category)}\n" for name, code in blocks.items() if code
    )
