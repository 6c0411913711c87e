"""Questions about ranges of a list: a short one, or on hard tasks one far too long to store."""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._categories.functions.families.range_queries import leaders, readings
from pytest_unbenchmaxxed._records import Difficulty


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    return leaders.compose(rng) if difficulty == "hard" else readings.compose(rng, difficulty)
