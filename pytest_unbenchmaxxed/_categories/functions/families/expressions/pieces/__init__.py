"""Hard expressions: pieces of text paste each other in, so the grouping runs across an astronomical text."""

import math
import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import Composition, bullets, paragraphs
from pytest_unbenchmaxxed._categories.functions.families.expressions import notation, rules
from pytest_unbenchmaxxed._categories.functions.families.expressions.pieces import chains, programs


def compose(rng: random.Random, title: str) -> Composition:
    # Operators branch on remainders by `cycle`. It divides the modulus, so reducing keeps those remainders.
    cycle = rng.randint(2, 3)
    modulus = math.lcm(cycle, rng.choice([1, 2, 5])) * notation.prime_from(rng.randint(10**7, 6 * 10**7))
    symbols = rng.sample(notation.SYMBOLS, rng.randint(3, 4))
    levels = notation.draw_levels(rng, symbols)
    operators = chains.operators(rng, symbols, cycle)
    counted = chains.counted_rules(rng, symbols, cycle)
    syntax = _syntax(rng)
    clauses = [*operators, *counted, *syntax]
    shared = assemble(programs.SHARED, clauses, modulus=modulus, levels=notation.bindings(levels))
    postfix_first = "".join(gather(clauses, "postfix_first")) or "True"
    reference, naive = (
        assemble(program, clauses, shared=shared, cycle=cycle, postfix_first=postfix_first)
        for program in (programs.SUMMARIES, programs.WRITTEN_OUT)
    )
    return Composition(
        family="expressions",
        title=title,
        spec=_spec(modulus, symbols[0], notation.describe(operators, levels), counted, syntax),
        reference=reference,
        generator=assemble(
            programs.GENERATOR, clauses, symbols=symbols, brackets=["()", *gather(clauses, "brackets")]
        ),
        naive=naive,
    )


def _syntax(rng: random.Random) -> list[Clause]:
    prefix, postfix = rng.sample("~!^", 2)
    pool = [rules.affix(rng, prefix, "prefix"), rules.affix(rng, postfix, "postfix"), rules.spacing()]
    syntax = [rules.curly_brackets(rng), *rng.sample(pool, rng.randint(2, 3))]
    if gather(syntax, "prefix") and gather(syntax, "postfix"):
        syntax.append(rules.affix_order(rng, prefix, postfix))
    return syntax


def _spec(modulus: int, symbol: str, operators: str, counted: list[Clause], syntax: list[Clause]) -> str:
    return paragraphs(
        "Write a function `solve(pieces, queries)` for an invented arithmetic notation.",
        f"An expression is {notation.GRAMMAR}",
        "**Values.** " + notation.values(modulus, str(modulus)),
        operators,
        "**Chains.** A chain is a largest set of binary operators that bind equally tightly, have the same "
        "innermost pair of enclosing brackets (or none), and are not separated by a more loosely binding "
        "operator of that same pair. The operators of each chain are numbered 1, 2, 3, ... in the order in "
        "which they are applied.",
        bullets(rule.sentence for rule in counted),
        "**Special rules.**",
        bullets(rule.sentence for rule in syntax),
        "**Pieces.** The strings in `pieces` are numbered from 0. Each is an expression, except that a "
        "marker may stand wherever a number could. The full text of a piece is what results from replacing "
        "each marker:",
        bullets(
            [
                "`<i>` by the full text of piece `i`, which is always an earlier piece;",
                f"a marker like `<i{symbol}n>`, with any binary operator and no spaces, by `n` copies of the "
                "full text of the earlier piece `i` with that operator between each two.",
            ]
        ),
        "This is plain pasting of characters, and adds no brackets. Only the full text is read as an "
        f"expression. If piece 0 is `1{symbol}2`, the full text of `7{symbol}<0{symbol}2>` is "
        f"`7{symbol}1{symbol}2{symbol}1{symbol}2`.",
        "**Result.** A query `[i, k]` takes the full text of piece `i`, drops every character after its "
        "`k`-th number (counting from 1), and then adds the closing brackets of all groups left open. Return "
        'a map with two items: `"pieces"`, the list of the values of the full texts of all pieces, and '
        '`"queries"`, the list of the values of the texts that the queries make, both in order.',
        "**Bounds.** There are 1 to 24 pieces. Each is well formed and has 1 to 400 characters, with no "
        "spaces or other characters beyond those described. Outside markers, numbers are from 0 to 99, with "
        "no leading zeros. In a marker, `n` is from 1 to 1000000. A full text holds at most 10^15 numbers. "
        "There are 0 to 5 queries; in each, `i` is a piece and its full text has a `k`-th number.",
    )
