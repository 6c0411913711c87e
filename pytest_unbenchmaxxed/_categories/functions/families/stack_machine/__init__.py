"""Invented stack machines: a short program, or on hard tasks routines that run for ages."""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._categories.functions.families.stack_machine import routines, words
from pytest_unbenchmaxxed._records import Difficulty


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    return routines.compose(rng) if difficulty == "hard" else words.compose(rng, difficulty)
