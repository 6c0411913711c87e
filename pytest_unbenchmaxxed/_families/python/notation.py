"""What `expressions` and its hard level `pieces` share: levels of operators, signs, brackets and a reader."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import Pool, Rule, bullets, numbered, paragraphs

SYMBOLS = "@#&?:;%="
GRAMMAR = (
    "one or more operands with a binary operator between each two. "
    "An operand is a number, written in decimal digits, or a group: an expression in round brackets, "
    "which has the value of that expression. The special rules below add to this."
)

Levels = list[tuple[list[str], bool]]
"""From the tightest level to the loosest: its operators, and whether they group from the right."""
Binding = tuple[int, bool]
"""How tightly an operator binds, and whether it groups from the right."""
Formula = Callable[[int, int], int]
Tokens = Iterator[tuple[int, str]]
"""Each token with its position."""
Operate = Callable[[int, str, int, int, int], int]
"""An operator's result, from its position, its symbol, its number in its chain, and the two operands."""
SpecialRules = dict[str, Rule[Any]]
"""By the place where each acts."""


class CurlyEffect(NamedTuple):
    rebind: Callable[[int, bool], Binding] | None = None
    swaps: bool = False


class Notation(NamedTuple):
    prefix: str
    postfix: str
    """These two signs are empty if the notation lacks them."""
    swaps_in_curly: bool
    binding: Callable[[str, str], Binding]
    """From an operator as written, and its innermost opening bracket."""
    signed: Callable[[str, int, str], int]
    """An operand's value with the signs before and after it."""
    read: Callable[[Tokens, str, Callable[[int, str], int], Operate], int]
    """The value up to the end of the open bracket. The caller's function reads a number or a group."""
    random_signs: Callable[[random.Random, str], str]
    random_spaces: Callable[[random.Random, str], str]


def notation(modulus: int, levels: Levels, signs: Sequence[str], drawn: SpecialRules) -> Notation:
    code = {name: rule.code for name, rule in drawn.items()}
    prefix, postfix = signs[0] if "prefix" in code else "", signs[1] if "postfix" in code else ""
    conversions = {sign: code[name] for sign, name in [(prefix, "prefix"), (postfix, "postfix")] if sign}
    curly, spacing, sign_order = code.get("curly", CurlyEffect()), code.get("spacing"), code.get("sign order")
    bindings = {each: (len(levels) - i, right) for i, (level, right) in enumerate(levels) for each in level}

    def binding(token: str, bracket: str) -> Binding:
        level, from_right = bindings[token.strip()]
        if curly.rebind and bracket == "{":
            level, from_right = curly.rebind(level, from_right)
        return spacing(token, level) if spacing else level, from_right

    def signed(before: str, value: int, after: str) -> int:
        if conversions:
            for sign in sign_order(before, after) if sign_order else before + after:
                value = conversions[sign](value) % modulus
        return value

    def read(tokens: Tokens, bracket: str, operand: Callable[[int, str], int], operate: Operate) -> int:
        def apply(i: int, place: int, a: int, b: int) -> int:
            if curly.swaps and bracket == "{":
                a, b = b, a
            return operate(operators[i][0], operators[i][1].strip(), place, a, b)

        operands: list[int] = []
        operators: list[tuple[int, str]] = []
        before, value, after = "", 0, ""
        for position, token in itertools.chain(tokens, [(0, ")")]):
            if prefix and token == prefix:
                before += token
            elif postfix and token == postfix:
                after += token
            elif token in ")]}" or token.strip() in bindings:
                operands.append(signed(before, value, after))
                if token in ")]}":
                    break
                before = after = ""
                operators.append((position, token))
            else:
                value = operand(position, token)
        return evaluate(
            operands, [binding(token, bracket) for _, token in operators], apply, 0, len(operators)
        )

    def random_signs(rng: random.Random, text: str) -> str:
        counts = [0] * 8 + [1, 1, 1, 2]
        return prefix * rng.choice(counts) + text + postfix * rng.choice(counts)

    def random_spaces(rng: random.Random, symbol: str) -> str:
        return f" {symbol} " if spacing and rng.random() < 0.3 else symbol

    return Notation(prefix, postfix, curly.swaps, binding, signed, read, random_signs, random_spaces)


def evaluate(
    operands: list[int], bindings: list[Binding], apply: Callable[..., int], first: int, last: int
) -> int:
    """The value from operand `first` to operand `last`, split at the chain of its loosest operators."""
    if first == last:
        return operands[first]
    loosest, from_right = min(bindings[first:last])
    chain = [i for i in range(first, last) if bindings[i][0] == loosest]
    bounds = itertools.pairwise([first - 1, *chain, last])
    values = [evaluate(operands, bindings, apply, start + 1, stop) for start, stop in bounds]
    if from_right:
        chain.reverse()
        values.reverse()
    result = values[0]
    for place, i in enumerate(chain, 1):
        result = (
            apply(i, place, values[place], result) if from_right else apply(i, place, result, values[place])
        )
    return result


def prime_from(number: int) -> int:
    while any(number % divisor == 0 for divisor in range(2, math.isqrt(number) + 1)):
        number += 1
    return number


def draw_levels(rng: random.Random, symbols: list[str]) -> Levels:
    cuts = [0, *sorted(rng.sample(range(1, len(symbols)), rng.randint(1, len(symbols) - 1))), len(symbols)]
    return [(symbols[start:stop], rng.random() < 0.4) for start, stop in itertools.pairwise(cuts)]


def draw_conversion(rng: random.Random, before: str, after: str) -> Rule[Callable[[int], int]]:
    """Its words stand between `before` and `after`."""
    rule = rng.choice(conversions(rng.randint(2, 9), rng.randint(1, 40)))
    return replace(rule, sentence=f"{before} {rule.sentence}{after}")


def draw_signs(rng: random.Random) -> tuple[list[str], SpecialRules]:
    signs, rules = rng.sample("~!^", 2), {}
    for name, place, sign in zip(["prefix", "postfix"], ["before", "after"], signs):
        start = f"An operand may have one or more `{sign}` signs directly {place} it."
        rules[name] = draw_conversion(
            rng, f"{start} Each turns the value `v` into", ". They apply before any binary operator."
        )
    return signs, rules


def sample_rules(rng: random.Random, offered: SpecialRules, count: int, signs: list[str]) -> SpecialRules:
    """If both signs are among them, a rule for their order follows."""
    drawn = dict(rng.sample(list(offered.items()), count))
    if "prefix" in drawn and "postfix" in drawn:
        drawn["sign order"] = rng.sample(sign_orders(*signs), 2)[0]
    return drawn


def describe(modulus: int, named: str, operators: Mapping[str, Rule[Formula]], levels: Levels) -> str:
    return paragraphs(
        f"**Values.** Every value is an integer from 0 to {modulus - 1}. The result of each operator and of "
        f"each special rule is computed exactly and then at once reduced modulo {named} into "
        f"that range, so that -1 becomes {modulus - 1}.",
        "**Binary operators.** With `a` the value of the left operand and `b` that of the right:",
        bullets(f"`a{symbol}b` is {rule.sentence}." for symbol, rule in operators.items()),
        "They bind in these levels, from the tightest to the loosest:",
        numbered(
            " and ".join(f"`{symbol}`" for symbol in symbols)
            + f", grouping from the {'right' if from_right else 'left'}"
            for symbols, from_right in levels
        ),
        "In a chain of operators of one level, grouping from the left applies the leftmost first, and "
        "grouping from the right applies the rightmost first.",
    )


def gives(first: int, second: int) -> Callable[[Formula], bool]:
    """For the examples: a formula's results for `a, b = 6, 4` and for `a, b = 5, 8`."""
    return lambda formula: (formula(6, 4), formula(5, 8)) == (first, second)


@Pool
def conversions(p: int = 2, c: int = 3) -> Iterator[Rule[Callable[[int], int]]]:
    yield Rule(f"`{p} * v + {c}`", lambda v: p * v + c, lambda convert: convert(13) == 29)
    yield Rule(f"`{c} - {p} * v`", lambda v: c - p * v, lambda convert: convert(13) == -23)
    yield Rule(f"`{p} * (v - {c})`", lambda v: p * (v - c), lambda convert: convert(13) == 20)
    yield Rule(f"`v * v + {c}`", lambda v: v * v + c, lambda convert: convert(13) == 172)
    yield Rule(f"{c} plus half of `v`, rounded down", lambda v: c + v // 2, lambda convert: convert(13) == 9)
    yield Rule(
        f"`{p} * v` plus the sum of the decimal digits of `v`",
        lambda v: p * v + sum(map(int, str(v))),
        lambda convert: convert(13) == 30,
    )
    yield Rule(
        f"{c} plus the number whose decimal digits are those of `v` reversed",
        lambda v: c + int(str(v)[::-1]),
        lambda convert: convert(130) == 34,
    )


@Pool
def sign_orders(prefix: str = "~", postfix: str = "!") -> Iterator[Rule[Callable[[str, str], str]]]:
    yield Rule(
        f"On an operand that has both, every `{prefix}` applies before any `{postfix}`.",
        lambda before, after: before + after,
        lambda order: order("~~", "!") == "~~!",
    )
    yield Rule(
        f"On an operand that has both, every `{postfix}` applies before any `{prefix}`.",
        lambda before, after: after + before,
        lambda order: order("~~", "!") == "!~~",
    )


@Pool
def curly_rules() -> Iterator[Rule[CurlyEffect]]:
    def groups(expected: str) -> Callable[[CurlyEffect], bool]:
        """How `{1#2@3@4}` is read, where `@` binds tighter and groups from the right."""

        def example(effect: CurlyEffect) -> bool:
            drawn = {"curly": Rule("", effect, example)}
            read: Any = notation(101, [(["@"], True), (["#"], False)], "~!", drawn).read
            text = read(enumerate("1#2@3@4}"), "{", lambda _, token: token, lambda *it: f"({it[3]}{it[4]})")
            return bool(text == expected)

        return example

    start = (
        "Curly brackets `{ }` also make a group, with the value of the expression inside. For the binary "
        "operators whose innermost enclosing brackets are curly,"
    )
    yield Rule(
        f"{start} the order of the levels is reversed, so that the loosest level binds tightest (each level "
        "keeps its direction of grouping).",
        CurlyEffect(lambda level, from_right: (-level, from_right)),
        groups("((12)(34))"),
    )
    yield Rule(
        f"{start} every level groups in the opposite direction.",
        CurlyEffect(lambda level, from_right: (level, not from_right)),
        groups("(1((23)4))"),
    )
    yield Rule(
        f"{start} the levels are ignored: they all count as one level, which groups from the left.",
        CurlyEffect(lambda level, from_right: (0, False)),
        groups("(((12)3)4)"),
    )
    yield Rule(
        f"{start} grouping is as usual, but the operands change places: `a` is the right one and `b` the "
        "left.",
        CurlyEffect(swaps=True),
        groups("(((43)2)1)"),
    )


@Pool
def spacing_rules() -> Iterator[Rule[Callable[[str, int], int]]]:
    yield Rule(
        "A binary operator may be written with one space on each side. It means the same, but binds more "
        "loosely than every operator written without spaces, whatever any other rule says. Among themselves, "
        "spaced operators follow the same rules of level and direction as unspaced ones in the same place.",
        lambda token, level: level - 20 if len(token) > 1 else level,
        lambda tightness: tightness(" # ", 1) < tightness(" @ ", 4) < tightness("@", -4),
    )
