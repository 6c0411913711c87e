"""Search families and tasks."""

import importlib

from pytest_unbenchmaxxed import Recipe
from pytest_unbenchmaxxed._families import FAMILIES
from tests.support.categories import installed


def family_named(name):
    return importlib.import_module(f"pytest_unbenchmaxxed._families.search.{name}").FAMILY


def task_of(name, sandbox, seed="one", difficulty="easy"):
    category = installed("search")
    recipe = Recipe(seed=seed, difficulty=difficulty, turn=FAMILIES["search"].index(name))
    return category.build(category.compose(recipe), recipe, category.test_count(30), sandbox)
