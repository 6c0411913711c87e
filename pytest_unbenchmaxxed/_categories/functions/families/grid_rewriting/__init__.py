"""Grids rewritten in rounds: a few, or on hard tasks far more than can be made."""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._categories.functions.families.grid_rewriting import phases, recurrence
from pytest_unbenchmaxxed._records import Difficulty


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    return recurrence.compose(rng) if difficulty == "hard" else phases.compose(rng, difficulty)
