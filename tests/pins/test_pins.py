"""A recipe keeps its spec, and the reference its outputs. `-m heavy -k ledger` checks one family in full."""

import pytest

from pytest_unbenchmaxxed import Recipe
from pytest_unbenchmaxxed._families import FAMILIES
from tests.pins import pinning
from tests.support.programs import need

NAMES = [f"{category}/{family}" for category, families in FAMILIES.items() for family in families]


def check(name, difficulty, pins, sandbox):
    category = pinning.category_named(name.split("/")[0])
    need(*{"javascript": ["node"], "repo": ["bubblewrap"]}.get(category.name, []))
    seen = {}
    for pin in pins:
        recipe = Recipe(seed=pin["seed"], difficulty=difficulty, turn=pin["turn"])
        seen[pin["seed"]] = pinning.observe(category, recipe, pin["inputs"], sandbox)
    assert seen
    assert seen == {pin["seed"]: pin["seen"] for pin in pins}


# These take a second or more to build, so the quickest family stands for its category.
SLOW = {name for name in NAMES if name.startswith(("repo/", "search/"))} - {"repo/logs", "search/trucks"}


@pytest.mark.parametrize("name", [name for name in NAMES if name not in SLOW])
def test_one_task_of_a_family_is_as_pinned(name, sandbox):
    difficulty = "medium" if name.split("/")[0] in pinning.FUNCTIONS else "easy"
    check(name, difficulty, pinning.load(name)[difficulty][:1], sandbox)


@pytest.mark.heavy
@pytest.mark.parametrize("difficulty", pinning.DIFFICULTIES)
@pytest.mark.parametrize("name", NAMES)
def test_every_task_is_as_pinned(name, difficulty, sandbox):
    check(name, difficulty, pinning.load(name)[difficulty], sandbox)
