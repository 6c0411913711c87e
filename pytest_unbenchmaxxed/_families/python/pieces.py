"""The hard tasks of `expressions`: pieces paste each other in, so the grouping runs across a vast text.

Any stretch of text has a small summary: the unfinished operands at its two ends, and what the loosest chain
between them does to a value that passes along it. The summaries of neighbouring stretches join.
That works because, once the remainders by `cycle` are fixed, an operator's result is linear in either
operand and in its place in the chain. `cycle` divides the modulus, so reducing keeps those remainders.
"""

import math
import random
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from pytest_unbenchmaxxed._families.kit import Cases, Draft, Pool, Rule, bullets, paragraphs, python_task
from pytest_unbenchmaxxed._families.python.notation import (
    GRAMMAR,
    SYMBOLS,
    Formula,
    Notation,
    Tokens,
    curly_rules,
    describe,
    draw_levels,
    draw_signs,
    gives,
    notation,
    prime_from,
    sample_rules,
    spacing_rules,
)

TOKEN = r"<[^>]*>|\d+| \S |\S"
MARKER = r"<(\d+)(\D?)(\d*)>"
OPERAND = 99
"""The level of a stretch that has no operator."""

Summary = Any
"""None, `(OPERAND, signs before, value, signs after)`, or `(level, head, passage, last operator, tail)`."""
Passage = tuple[int, list[tuple[int, int, int]]] | None
"""A count of operators, which after `done` others turn `value` into `slope * value + drift * done + base`.

It lists the slope, drift and base for each pair of remainders of `value` and `done`.
"""
Solver = Callable[[list[str], list[list[int]]], object]


class PastedText:
    """A token; or an opening bracket and its inside; or no token and two halves."""

    def __init__(self, token: str, *parts: "PastedText") -> None:
        self.token, self.parts = token, parts
        self.numbers: int = token.isdigit() + sum([part.numbers for part in parts])
        self.summaries: dict[str, Summary] = {}


def compose(rng: random.Random, title: str) -> Draft:
    cycle = rng.randint(2, 3)
    modulus = math.lcm(cycle, rng.choice([1, 2, 5])) * prime_from(rng.randint(10**7, 6 * 10**7))
    symbols = rng.sample(SYMBOLS, rng.randint(3, 4))
    levels = draw_levels(rng, symbols)
    constants = [*rng.sample([2, 3, 4, 5, 7, 11], 3), *rng.sample(range(1, 40), 2)]
    straight = straight_formulas(*constants)
    rng.shuffle(straight)
    branches = rng.sample(branch_formulas(*constants), 2)
    meanings = rng.sample(branching_formulas(cycle, constants[0], constants[1], branches), 2)
    meanings += straight[: len(symbols) - 2]
    rng.shuffle(meanings)
    operators = dict(zip(symbols, meanings))
    formulas = {symbol: rule.code for symbol, rule in operators.items()}
    step, singled_out = rng.randint(2, 9), rng.choice(symbols)
    twist, bonus = rng.choice(twists(cycle, singled_out)), bonuses(step, singled_out)[rng.random() >= 0.5]
    signs, offered = draw_signs(rng)
    offered["spacing"] = spacing_rules()[0]
    drawn = {"curly": rng.choice(curly_rules())} | sample_rules(rng, offered, rng.randint(2, 3), signs)
    language = notation(modulus, levels, signs, drawn)

    def operate(symbol: str, place: int, a: int, b: int) -> int:
        used, a, b = twist.code(symbol, place, a, b)
        return formulas[used](a, b) + bonus.code(symbol, place)

    def read(tokens: Tokens, bracket: str = "(") -> int:
        return language.read(
            tokens,
            bracket,
            lambda _, token: int(token) if token.isdigit() else read(tokens, token),
            lambda _, symbol, place, a, b: operate(symbol, place, a, b) % modulus,
        )

    def naive(pieces: list[str], queries: list[list[int]]) -> object:
        return {
            "pieces": [read(enumerate(full_text(pieces, i))) for i in range(len(pieces))],
            "queries": [read(enumerate(shortened(full_text(pieces, i), k))) for i, k in queries],
        }

    symbol = symbols[0]
    spec = paragraphs(
        "Write a function `solve(pieces, queries)` for an invented arithmetic notation.",
        f"An expression is {GRAMMAR}",
        describe(modulus, str(modulus), operators, levels),
        "**Chains.** A chain is a largest set of binary operators that bind equally tightly, have the same "
        "innermost pair of enclosing brackets (or none), and are not separated by a more loosely binding "
        "operator of that same pair. The operators of each chain are numbered 1, 2, 3, ... in the order in "
        "which they are applied.",
        bullets([twist.sentence, bonus.sentence]),
        "**Special rules.**",
        bullets(rule.sentence for rule in drawn.values()),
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
    solve = by_summaries(language, operate, cycle, modulus)
    return python_task(title, spec, solve, generator(language, symbols), naive)


def by_summaries(language: Notation, operate: Callable[..., int], cycle: int, modulus: int) -> Solver:
    remainders = [(rest, done) for rest in range(cycle) for done in range(cycle)]

    def passage(operator: tuple[str, bool, bool], known: int) -> Passage:
        """Through one operator, whose other operand is known."""
        symbol, from_right, swapped = operator

        def result(value: int, done: int) -> int:
            if from_right == swapped:
                return operate(symbol, done + 1, value, known)
            return operate(symbol, done + 1, known, value)

        table = []
        for rest, done in remainders:
            here = result(rest, done)
            slope = (result(rest + cycle, done) - here) // cycle
            drift = (result(rest, done + cycle) - here) // cycle
            table.append((slope, drift, here - slope * rest - drift * done))
        return 1, table

    def then(first: Passage, second: Passage) -> Passage:
        if first is None or second is None:
            return first or second
        count, table = first[0], []
        for (rest, done), (slope, drift, base) in zip(remainders, first[1]):
            a, b, c = second[1][(slope * rest + drift * done + base) % cycle * cycle + (done + count) % cycle]
            table.append(
                (a * slope % modulus, (a * drift + b) % modulus, (a * base + b * count + c) % modulus)
            )
        return count + second[0], table

    def join(left: Summary, right: Summary) -> Summary:
        if left is None or right is None:
            return left or right
        if left[0] < right[0]:
            return (*left[:4], join(left[4], right))
        if right[0] < left[0]:
            return (right[0], join(left, right[1]), *right[2:])
        if left[0] == OPERAND:
            return OPERAND, left[1] + right[1], left[2] + right[2], left[3] + right[3]
        known, from_right = value_of(join(left[4], right[1])), left[3][1]
        first, second = (right, left) if from_right else (left, right)
        return (
            left[0],
            left[1],
            then(then(first[2], passage(first[3], known)), second[2]),
            second[3],
            right[4],
        )

    def value_of(summary: Summary) -> int:
        if summary[0] == OPERAND:
            return language.signed(*summary[1:])
        _, head, middle, (symbol, from_right, swapped), tail = summary
        ends, count = [value_of(head), value_of(tail)], 0
        if middle:
            count, table = middle
            slope, _, base = table[ends[from_right] % cycle * cycle]
            ends[from_right] = (slope * ends[from_right] + base) % modulus
        return operate(symbol, count + 1, *(ends[::-1] if swapped else ends)) % modulus

    def whole(text: PastedText, bracket: str) -> Summary:
        if bracket not in text.summaries:
            text.summaries[bracket] = summarise(text.token, text.parts, bracket)
        return text.summaries[bracket]

    def summarise(token: str, parts: tuple[PastedText, ...], bracket: str) -> Summary:
        if not token:
            return join(whole(parts[0], bracket), whole(parts[1], bracket))
        if parts or token.isdigit():
            return OPERAND, "", value_of(whole(parts[0], token)) if parts else int(token), ""
        if language.prefix and token == language.prefix:
            return OPERAND, token, 0, ""
        if language.postfix and token == language.postfix:
            return OPERAND, "", 0, token
        level, from_right = language.binding(token, bracket)
        return (
            level,
            None,
            None,
            (token.strip(), from_right, language.swaps_in_curly and bracket == "{"),
            None,
        )

    def cut(text: PastedText, bracket: str, count: int) -> Summary:
        """Of the text up to its number `count`."""
        if not text.parts:
            return whole(text, bracket)
        if text.token:
            return OPERAND, "", value_of(cut(text.parts[0], text.token, count)), ""
        left, right = text.parts
        if count <= left.numbers:
            return cut(left, bracket, count)
        return join(whole(left, bracket), cut(right, bracket, count - left.numbers))

    def solve(pieces: list[str], queries: list[list[int]]) -> object:
        sys.setrecursionlimit(20000)
        texts: list[PastedText] = []
        for piece in pieces:
            texts.append(parse(iter(re.findall(TOKEN, piece)), texts))
        return {
            "pieces": [value_of(whole(text, "(")) for text in texts],
            "queries": [value_of(cut(texts[i], "(", k)) for i, k in queries],
        }

    return solve


def parse(tokens: Iterator[str], earlier: list[PastedText]) -> PastedText:
    """Reads up to the end of the open bracket."""
    parts = []
    while (token := next(tokens, ")")) not in ")}":
        if token in "({":
            parts.append(PastedText(token, parse(tokens, earlier)))
        elif token[0] == "<" and (marker := re.match(MARKER, token)):
            parts.append(repeat(earlier[int(marker[1])], marker[2], int(marker[3] or 1)))
        else:
            parts.append(PastedText(token))
    return paste(parts)


def paste(texts: list[PastedText]) -> PastedText:
    half = len(texts) // 2
    return PastedText("", paste(texts[:half]), paste(texts[half:])) if half else texts[0]


def repeat(text: PastedText, symbol: str, copies: int) -> PastedText:
    parts, block = [text], PastedText("", PastedText(symbol), text)
    for bit in reversed(bin(copies - 1)[2:]):
        if bit == "1":
            parts.append(block)
        block = PastedText("", block, block)
    return paste(parts)


def full_text(pieces: list[str], i: int) -> Iterator[str]:
    for token in re.findall(TOKEN, pieces[i]):
        if marker := re.match(MARKER, token):
            for copy in range(int(marker[3] or 1)):
                if copy:
                    yield marker[2]
                yield from full_text(pieces, int(marker[1]))
        else:
            yield token


def shortened(tokens: Iterator[str], count: int) -> Iterator[str]:
    """The reader closes the brackets that are left open."""
    while count:
        yield (token := next(tokens))
        count -= token.isdigit()


def generator(language: Notation, symbols: list[str]) -> Callable[[random.Random], Cases]:
    def marker(
        rng: random.Random, sizes: list[int], usual: list[str], room: int, most: int
    ) -> tuple[str, int]:
        fitting = [i for i, size in enumerate(sizes) if size <= room]
        if not fitting:
            return str(rng.randint(0, 99)), 1
        i = rng.choice(fitting[-rng.choice([1, 2, 9]) :])
        copies = rng.randint(1, min(most, room // sizes[i]))
        repeated = f"{rng.choice(usual)}{copies}" if copies > 1 or rng.random() < 0.1 else ""
        return f"<{i}{repeated}>", copies * sizes[i]

    def piece(
        rng: random.Random,
        sizes: list[int],
        terms: int,
        room: int,
        copies: int,
        only: list[str] | None = None,
    ) -> tuple[str, int]:
        """A text, and the count of numbers in its full text. It may be held to `only` some operators."""
        text, size, share = "", 0, max(1, room // terms)
        for _ in range(terms):
            roll = rng.random()
            if roll < 0.15 and terms > 1:
                pair = rng.choice(["()", "{}", "{}"])
                inside, count = piece(rng, sizes, rng.randint(1, min(3, terms - 1)), share, copies)
                term = pair[0] + inside + pair[1]
            elif roll < 0.55:
                term, count = marker(rng, sizes, only or symbols, share, copies if rng.random() < 0.4 else 1)
            else:
                term, count = str(rng.randint(0, rng.choice([9, 99, 99]))), 1
            if text:
                text += rng.choice(only) if only else language.random_spaces(rng, rng.choice(symbols))
            text, size = text + language.random_signs(rng, term), size + count
        return text, size

    def generate_tests(rng: random.Random) -> Cases:
        def case(count: int, terms: int, room: int, copies: int, queries: int, variety: int = 4) -> list[Any]:
            # With little variety one chain runs through many pieces; with much, chains end inside them.
            usual = rng.sample(symbols, min(variety, len(symbols)))
            pieces: list[str] = []
            sizes: list[int] = []
            while len(pieces) < count:
                only = None if variety == 4 or rng.random() < 0.15 else usual
                # The room grows from piece to piece, so that late pieces can still repeat their neighbours.
                allowed = max(terms * 3, room >> (2 * (count - 1 - len(pieces)) if room > 10**6 else 0))
                length = rng.randint(1, terms) if rng.random() < 0.25 else terms
                text, size = piece(rng, sizes, length, allowed, copies, only)
                if len(text) <= 400 and size <= 10**15:
                    pieces.append(text)
                    sizes.append(size)
            asked = [rng.randrange(count // 2, count) for _ in range(queries)]
            return [
                pieces,
                [[i, sizes[i] if rng.random() < 0.1 else rng.randint(1, sizes[i])] for i in asked],
            ]

        yield case(1, 1, 1, 1, 0)
        yield case(1, 8, 8, 1, 2)
        yield case(4, 1, 9, 3, 2)
        yield case(5, 2, 40, 5, 3, 1)
        for _ in range(14):
            yield case(rng.randint(2, 3), 3, 15, 3, rng.randint(1, 2))
        for _ in range(22):
            yield case(rng.randint(3, 5), rng.randint(3, 4), 200, 9, rng.randint(2, 3), rng.choice([1, 2, 4]))
        for variety in rng.sample([1, 2, 4], 2):
            while True:
                pieces, queries = case(rng.randint(22, 24), 9, 10**15, 10**6, 5, variety)
                if sum(map(len, pieces)) >= 1000 and max(k for _, k in queries) > 10**10:
                    yield [pieces, queries]
                    break

    return generate_tests


@Pool
def straight_formulas(
    p: int = 2, q: int = 3, r: int = 4, c: int = 10, d: int = 20
) -> Iterator[Rule[Formula]]:
    yield Rule(f"`a * b + {p} * a + b + {c}`", lambda a, b: a * b + p * a + b + c, gives(50, 68))
    yield Rule(f"`{q} * a * b - b + a`", lambda a, b: q * a * b - b + a, gives(74, 117))
    yield Rule(f"`{r} * a - b + {d}`", lambda a, b: r * a - b + d, gives(40, 32))
    yield Rule(f"`a + {p} * b`", lambda a, b: a + p * b, gives(14, 21))


@Pool
def branch_formulas(p: int = 2, q: int = 3, r: int = 4, c: int = 10, d: int = 20) -> Iterator[Rule[Formula]]:
    yield Rule(f"`{q} * a + b + {c}`", lambda a, b: q * a + b + c, gives(32, 33))
    yield Rule(f"`{r} * b - a`", lambda a, b: r * b - a, gives(10, 27))
    yield Rule(f"`a * b + a + {d}`", lambda a, b: a * b + a + d, gives(50, 65))
    yield Rule(f"`a - {p} * b`", lambda a, b: a - p * b, gives(-2, -11))


@Pool
def branching_formulas(
    cycle: int = 3, p: int = 2, q: int = 3, branches: list[Rule[Formula]] | None = None
) -> Iterator[Rule[Formula]]:
    one, other = branches or branch_formulas()[:2]
    yield Rule(
        f"{one.sentence} if `a` is a multiple of {cycle} (as 0 is), and otherwise {other.sentence}",
        lambda a, b: other.code(a, b) if a % cycle else one.code(a, b),
        gives(32, 27),
    )
    yield Rule(
        f"{other.sentence} if `a mod {cycle}` equals `b mod {cycle}`, and otherwise {one.sentence}",
        lambda a, b: one.code(a, b) if (a - b) % cycle else other.code(a, b),
        lambda formula: [formula(5, 4), formula(5, 8)] == [29, 27],
    )
    yield Rule(
        f"`{p} * a + b * (1 + (a mod {cycle}))`", lambda a, b: p * a + b * (1 + a % cycle), gives(16, 34)
    )
    yield Rule(
        f"`a * ({q} + (b mod {cycle})) - b * (1 + (a mod {cycle}))`",
        lambda a, b: a * (q + b % cycle) - b * (1 + a % cycle),
        gives(20, 1),
    )


@Pool
def twists(cycle: int = 2, other: str = "#") -> Iterator[Rule[Callable[..., tuple[str, int, int]]]]:
    """The symbol whose formula is used, and its operands."""
    start = f"If an operator's number is a multiple of {cycle},"
    yield Rule(
        f"{start} its `a` and `b` are exchanged just before its formula is used, after whatever other rules "
        "do to them.",
        lambda symbol, place, a, b: (symbol, a, b) if place % cycle else (symbol, b, a),
        lambda twist: [twist("@", place, 5, 7) for place in (1, 2)] == [("@", 5, 7), ("@", 7, 5)],
    )
    yield Rule(
        f"{start} it uses the formula of `{other}` in place of its own. This changes nothing else about it.",
        lambda symbol, place, a, b: (symbol if place % cycle else other, a, b),
        lambda twist: [twist("@", place, 5, 7) for place in (1, 2)] == [("@", 5, 7), ("#", 5, 7)],
    )


@Pool
def bonuses(step: int = 3, favoured: str = "#") -> Iterator[Rule[Callable[[str, int], int]]]:
    start = f"To the result of operator number `k`, `{step} * k` is added"
    yield Rule(f"{start}.", lambda symbol, place: step * place, lambda bonus: bonus("@", 2) == 6)
    yield Rule(
        f"{start} if its symbol is `{favoured}`; otherwise `k` is subtracted from it.",
        lambda symbol, place: step * place if symbol == favoured else -place,
        lambda bonus: [bonus("#", 2), bonus("@", 2)] == [6, -2],
    )
