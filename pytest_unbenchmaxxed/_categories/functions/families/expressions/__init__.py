"""An expression language with invented operators. Hard tasks ask about many changes to one deep text."""

import itertools
import math
import random
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._categories.functions.families.expressions import programs, rules
from pytest_unbenchmaxxed._records import Difficulty

_LARGE = {
    "easy": "",
    "medium": "for _ in range(2):\n    yield make_case(rng, expression(rng, rng.randint(400, 600)), 3)",
    "hard": "for _ in range(2):\n    yield deep_case(rng, rng.randint(900, 1000), 2000)",
}
_LIMITS = {"easy": (1000, 12), "medium": (10000, 12), "hard": (20000, 1000)}
"""The longest text and the deepest nesting."""
_USERS = ["surveyors", "bell-ringers", "beekeepers", "navigators", "weavers", "clockmakers", "glassblowers"]


@dataclass(frozen=True, repr=False)
class _Language:
    modulus: int
    symbols: list[str]
    levels: list[tuple[list[str], bool]]
    """From the tightest level to the loosest: its operators, and whether they group from the right."""
    operators: list[Clause]
    syntax: list[Clause]
    question: Clause

    @property
    def clauses(self) -> list[Clause]:
        return [*self.operators, *self.syntax, self.question]

    @property
    def parameters(self) -> str:
        return ", ".join(["text", *gather(self.clauses, "parameter")])


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    language = _draw(rng, difficulty)
    hard = difficulty == "hard"
    methods = language.question.slots
    return Composition(
        family="expressions",
        title=f"The {rng.choice(_USERS)}' notation",
        spec=_spec(language, *_LIMITS[difficulty]),
        reference=_program(language, programs.SHUNTING_YARD, methods.get("fast", "")),
        generator=assemble(
            programs.GENERATOR,
            language.clauses,
            modulus=language.modulus,
            symbols=language.symbols,
            brackets=["()", *gather(language.clauses, "brackets")],
            parameters=language.parameters,
            large_case=programs.DEEP_CASE if hard else "",
            large=_LARGE[difficulty],
        ),
        naive=_program(language, programs.RECURSIVE_DESCENT, methods["slow"]) if hard else None,
    )


def _draw(rng: random.Random, difficulty: Difficulty) -> _Language:
    easy, hard = difficulty == "easy", difficulty == "hard"
    modulus = _prime_from(rng.randint(100_000, 990_000) if hard else rng.randint(101, 9000))
    symbols = rng.sample("@#&?:;%=", rng.randint(2, 3) if easy else rng.randint(3, 4))
    question = rules.query_question(rng, symbols, modulus) if hard else rules.plain_question(rng)
    prefix, postfix = rng.sample("~!^", 2)
    pool = [
        rules.affix(rng, prefix, "prefix", linear=hard),
        rules.affix(rng, postfix, "postfix", linear=hard),
        rules.square_brackets(rng, linear=hard),
        rules.curly_brackets(rng),
        rules.spacing(),
        rules.depth_bonus(rng),
    ]
    if not hard:
        pool.append(rules.echo(rng))
        if "counts_operators" not in question.slots:
            pool.append(rules.juxtaposition(rng.choice(symbols)))
    syntax = rng.sample(pool, 1 if easy else 3 if hard else rng.randint(4, 5))
    if gather(syntax, "prefix") and gather(syntax, "postfix"):
        syntax.append(rules.affix_order(rng, prefix, postfix))
    cuts = [0, *sorted(rng.sample(range(1, len(symbols)), rng.randint(1, len(symbols) - 1))), len(symbols)]
    levels = [(symbols[start:stop], rng.random() < 0.4) for start, stop in itertools.pairwise(cuts)]
    operators = rules.binary_operators(rng, symbols, linear=hard)
    return _Language(modulus, symbols, levels, operators, syntax, question)


def _prime_from(number: int) -> int:
    while any(number % divisor == 0 for divisor in range(2, math.isqrt(number) + 1)):
        number += 1
    return number


def _program(language: _Language, parser: str, method: str) -> str:
    clauses = language.clauses
    return assemble(
        programs.SOLUTION,
        clauses,
        modulus=language.modulus,
        levels={
            symbol: (len(language.levels) - index, from_right)
            for index, (symbols, from_right) in enumerate(language.levels)
            for symbol in symbols
        },
        parameters=language.parameters,
        parser=assemble(parser, clauses, postfix_first="".join(gather(clauses, "postfix_first")) or "True"),
        method=method,
    )


def _spec(language: _Language, longest: int, deepest: int) -> str:
    modulus = language.modulus
    return paragraphs(
        f"Write a function `solve({language.parameters})` for an invented arithmetic notation.",
        "The string `text` is an expression: one or more operands with a binary operator between each two. "
        "An operand is a number, written in decimal digits, or a group: an expression in round brackets, "
        "which has the value of that expression. The special rules below add to this.",
        f"**Values.** Every value is an integer from 0 to {modulus - 1}. The result of each operator and of "
        f"each special rule is computed exactly and then at once reduced modulo the prime {modulus} into "
        f"that range, so that -1 becomes {modulus - 1}.",
        "**Binary operators.** With `a` the value of the left operand and `b` that of the right:",
        bullets(operator.sentence for operator in language.operators),
        "They bind in these levels, from the tightest to the loosest:",
        numbered(
            " and ".join(f"`{symbol}`" for symbol in symbols)
            + f", grouping from the {'right' if from_right else 'left'}"
            for symbols, from_right in language.levels
        ),
        "In a chain of operators of one level, grouping from the left applies the leftmost first, and "
        "grouping from the right applies the rightmost first.",
        "**Special rules.**",
        bullets(rule.sentence for rule in language.syntax),
        f"**Result.** {language.question.sentence}",
        f"**Bounds.** `text` is always well formed and has 1 to {longest} characters, with no spaces or "
        "other characters beyond those described. The numbers given in it are from 0 to 99, "
        f"with no leading zeros. Brackets nest at most {deepest} deep. "
        + " ".join(gather(language.clauses, "bound")),
    )
