"""Questions about ranges of a list: a few with updates, or on hard tasks thousands about its stretches."""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._categories.functions.families.range_queries import readings, stretches
from pytest_unbenchmaxxed._records import Difficulty


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    return stretches.compose(rng) if difficulty == "hard" else readings.compose(rng, difficulty)
