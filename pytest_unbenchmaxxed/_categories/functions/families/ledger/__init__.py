"""Ledgers: a bank with interacting rules, or on hard tasks every what-if of one long statement."""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._categories.functions.families.ledger import bank, what_if
from pytest_unbenchmaxxed._records import Difficulty


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    return what_if.compose(rng) if difficulty == "hard" else bank.compose(rng, difficulty)
