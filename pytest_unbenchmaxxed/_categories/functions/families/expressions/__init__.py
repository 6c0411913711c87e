"""An expression language with invented operators. Hard tasks build one vast text from pieces."""

import random
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    paragraphs,
)
from pytest_unbenchmaxxed._categories.functions.families.expressions import notation, pieces, programs, rules
from pytest_unbenchmaxxed._records import Difficulty

_LARGE = {
    "easy": "",
    "medium": "for _ in range(2):\n    yield make_case(rng, expression(rng, rng.randint(400, 600)), 3)",
}
_LIMITS = {"easy": (1000, 12), "medium": (10000, 12)}
"""The longest text and the deepest nesting."""
_USERS = ["surveyors", "bell-ringers", "beekeepers", "navigators", "weavers", "clockmakers", "glassblowers"]


@dataclass(frozen=True, repr=False)
class _Language:
    modulus: int
    symbols: list[str]
    levels: notation.Levels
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
    if difficulty == "hard":
        return pieces.compose(rng, _title(rng))
    language = _draw(rng, easy=difficulty == "easy")
    return Composition(
        family="expressions",
        title=_title(rng),
        spec=_spec(language, *_LIMITS[difficulty]),
        reference=_program(language),
        generator=assemble(
            programs.GENERATOR,
            language.clauses,
            modulus=language.modulus,
            symbols=language.symbols,
            brackets=["()", *gather(language.clauses, "brackets")],
            parameters=language.parameters,
            large=_LARGE[difficulty],
        ),
    )


def _title(rng: random.Random) -> str:
    return f"The {rng.choice(_USERS)}' notation"


def _draw(rng: random.Random, *, easy: bool) -> _Language:
    modulus = notation.prime_from(rng.randint(101, 9000))
    symbols = rng.sample(notation.SYMBOLS, rng.randint(2, 3) if easy else rng.randint(3, 4))
    question = rules.plain_question(rng)
    prefix, postfix = rng.sample("~!^", 2)
    pool = [
        rules.affix(rng, prefix, "prefix"),
        rules.affix(rng, postfix, "postfix"),
        rules.square_brackets(rng),
        rules.curly_brackets(rng),
        rules.spacing(),
        rules.depth_bonus(rng),
        rules.echo(rng),
    ]
    if "counts_operators" not in question.slots:
        pool.append(rules.juxtaposition(rng.choice(symbols)))
    syntax = rng.sample(pool, 1 if easy else rng.randint(4, 5))
    if gather(syntax, "prefix") and gather(syntax, "postfix"):
        syntax.append(rules.affix_order(rng, prefix, postfix))
    levels = notation.draw_levels(rng, symbols)
    operators = rules.binary_operators(rng, symbols)
    return _Language(modulus, symbols, levels, operators, syntax, question)


def _program(language: _Language) -> str:
    clauses = language.clauses
    return assemble(
        programs.SOLUTION,
        clauses,
        modulus=language.modulus,
        levels=notation.bindings(language.levels),
        parameters=language.parameters,
        parser=assemble(
            programs.SHUNTING_YARD, clauses, postfix_first="".join(gather(clauses, "postfix_first")) or "True"
        ),
    )


def _spec(language: _Language, longest: int, deepest: int) -> str:
    modulus = language.modulus
    return paragraphs(
        f"Write a function `solve({language.parameters})` for an invented arithmetic notation.",
        f"The string `text` is an expression: {notation.GRAMMAR}",
        "**Values.** " + notation.values(modulus, f"the prime {modulus}"),
        notation.describe(language.operators, language.levels),
        "**Special rules.**",
        bullets(rule.sentence for rule in language.syntax),
        f"**Result.** {language.question.sentence}",
        f"**Bounds.** `text` is always well formed and has 1 to {longest} characters, with no spaces or "
        "other characters beyond those described. The numbers given in it are from 0 to 99, "
        f"with no leading zeros. Brackets nest at most {deepest} deep. "
        + " ".join(gather(language.clauses, "bound")),
    )
