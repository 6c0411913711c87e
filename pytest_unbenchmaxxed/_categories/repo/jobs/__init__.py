"""The built-in teacher: four kinds of job, taken in turn."""

import importlib

from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._turns import IMPORTING_OR_PARSING

CHECKS = 12
KINDS = ("bug", "feature", "migration", "logs")


def kind_of(recipe: Recipe) -> str:
    return KINDS[recipe.turn % len(KINDS)]


def compose(recipe: Recipe) -> str:
    kind = kind_of(recipe)
    # Workers only grade, and are spared the import of every kind.
    with IMPORTING_OR_PARSING:
        module = importlib.import_module(f"{__name__}.{kind}")
    draft = module.draft(stream(recipe.seed, "repo", kind), DIFFICULTIES.index(recipe.difficulty))
    return str(draft.task_file(kind, recipe.difficulty))
