"""Grids rewritten in rounds: in place, or on hard tasks growing far past what can be stored."""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._categories.functions.families.grid_rewriting import growth, phases
from pytest_unbenchmaxxed._records import Difficulty


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    return growth.compose(rng) if difficulty == "hard" else phases.compose(rng, difficulty)
