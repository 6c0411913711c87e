"""What the notations of every difficulty have in common: their grammar, values and levels of operators."""

import itertools
import math
import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause
from pytest_unbenchmaxxed._categories.functions.families.composition import bullets, numbered, paragraphs

Levels = list[tuple[list[str], bool]]
"""From the tightest level to the loosest: its operators, and whether they group from the right."""

SYMBOLS = "@#&?:;%="
GRAMMAR = (
    "one or more operands with a binary operator between each two. "
    "An operand is a number, written in decimal digits, or a group: an expression in round brackets, "
    "which has the value of that expression. The special rules below add to this."
)


def prime_from(number: int) -> int:
    while any(number % divisor == 0 for divisor in range(2, math.isqrt(number) + 1)):
        number += 1
    return number


def draw_levels(rng: random.Random, symbols: list[str]) -> Levels:
    cuts = [0, *sorted(rng.sample(range(1, len(symbols)), rng.randint(1, len(symbols) - 1))), len(symbols)]
    return [(symbols[start:stop], rng.random() < 0.4) for start, stop in itertools.pairwise(cuts)]


def bindings(levels: Levels) -> dict[str, tuple[int, bool]]:
    return {
        symbol: (len(levels) - index, from_right)
        for index, (symbols, from_right) in enumerate(levels)
        for symbol in symbols
    }


def values(modulus: int, named: str) -> str:
    return (
        f"Every value is an integer from 0 to {modulus - 1}. The result of each operator and of "
        f"each special rule is computed exactly and then at once reduced modulo {named} into "
        f"that range, so that -1 becomes {modulus - 1}."
    )


def describe(operators: list[Clause], levels: Levels) -> str:
    return paragraphs(
        "**Binary operators.** With `a` the value of the left operand and `b` that of the right:",
        bullets(operator.sentence for operator in operators),
        "They bind in these levels, from the tightest to the loosest:",
        numbered(
            " and ".join(f"`{symbol}`" for symbol in symbols)
            + f", grouping from the {'right' if from_right else 'left'}"
            for symbols, from_right in levels
        ),
        "In a chain of operators of one level, grouping from the left applies the leftmost first, and "
        "grouping from the right applies the rightmost first.",
    )
