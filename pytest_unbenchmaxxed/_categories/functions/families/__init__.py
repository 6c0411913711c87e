"""The built-in teacher: each family composes a task from rules that carry their sentence and their code."""

import random
from collections.abc import Callable

from pytest_unbenchmaxxed._categories.functions.families import (
    cache_policy,
    expressions,
    grid_rewriting,
    ledger,
    range_queries,
    routing,
    scheduling,
    stack_machine,
)
from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._records import Difficulty, Recipe
from pytest_unbenchmaxxed._seeds import stream

FAMILIES: dict[str, Callable[[random.Random, Difficulty], Composition]] = {
    "stack_machine": stack_machine.compose,
    "routing": routing.compose,
    "scheduling": scheduling.compose,
    "expressions": expressions.compose,
    "cache_policy": cache_policy.compose,
    "ledger": ledger.compose,
    "grid_rewriting": grid_rewriting.compose,
    "range_queries": range_queries.compose,
}


def compose(recipe: Recipe) -> Composition:
    name = list(FAMILIES)[recipe.turn % len(FAMILIES)]
    return FAMILIES[name](stream(recipe.seed, "family", name), recipe.difficulty)
