"""Invented stack machines: one value at a time, or on hard tasks many thousands at a time."""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._categories.functions.families.stack_machine import bulk, words
from pytest_unbenchmaxxed._records import Difficulty


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    return bulk.compose(rng) if difficulty == "hard" else words.compose(rng, difficulty)
