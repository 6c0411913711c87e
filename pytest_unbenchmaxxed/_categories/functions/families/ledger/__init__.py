"""Ledgers: a bank with interacting rules, or on hard tasks two standing orders that run for ages."""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import Composition
from pytest_unbenchmaxxed._categories.functions.families.ledger import bank, standing_orders
from pytest_unbenchmaxxed._records import Difficulty


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    return standing_orders.compose(rng) if difficulty == "hard" else bank.compose(rng, difficulty)
