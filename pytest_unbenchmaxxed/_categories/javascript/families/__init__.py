"""The built-in teacher for JavaScript. Its inputs are sized for Node, which runs a quadratic loop fast."""

import random
from collections.abc import Callable

from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._categories.javascript.families import couriers, logbook, market, serials
from pytest_unbenchmaxxed._records import Difficulty, Recipe
from pytest_unbenchmaxxed._seeds import stream

FAMILIES: dict[str, Callable[[random.Random, Difficulty], Composition]] = {
    "logbook": logbook.compose,
    "couriers": couriers.compose,
    "serials": serials.compose,
    "market": market.compose,
}


def compose(recipe: Recipe) -> Composition:
    name = list(FAMILIES)[recipe.turn % len(FAMILIES)]
    return FAMILIES[name](stream(recipe.seed, "family", name), recipe.difficulty)
