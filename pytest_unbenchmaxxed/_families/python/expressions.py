"""An arithmetic notation whose operators, levels and syntax are drawn. Hard tasks are `pieces`."""

import itertools
import math
import random
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import Cases, Draft, Pool, Rule, bullets, paragraphs, python_task
from pytest_unbenchmaxxed._families.python import pieces
from pytest_unbenchmaxxed._families.python.notation import (
    GRAMMAR,
    SYMBOLS,
    Formula,
    curly_rules,
    describe,
    draw_conversion,
    draw_levels,
    draw_signs,
    gives,
    notation,
    prime_from,
    sample_rules,
    spacing_rules,
)
from pytest_unbenchmaxxed._records import Recipe

USERS = ["surveyors", "bell-ringers", "beekeepers", "navigators", "weavers", "clockmakers", "glassblowers"]

Evaluation = Callable[[int], tuple[int, list[int], list[int]]]
"""From `x`: the text's value, and its groups' values and operators' results from left to right."""


class TextQuestion(NamedTuple):
    """If there is a parameter besides the text, it gives the values of `x`."""

    ask: Callable[[Evaluation, Any], object]
    parameter: str = ""
    bound: str = ""
    random_argument: Callable[[random.Random, int], object] | None = None


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    if recipe.difficulty == "hard":
        return pieces.compose(rng, draw_title(rng))
    medium = recipe.difficulty == "medium"
    modulus = prime_from(rng.randint(101, 9000))
    symbols = rng.sample(SYMBOLS, rng.randint(3, 4) if medium else rng.randint(2, 3))
    question = rng.choice(questions())
    signs, offered = draw_signs(rng)
    start = "Square brackets `[ ]` also make a group. If the expression inside has the value `v`,"
    offered["square"] = draw_conversion(rng, f"{start} the value of the group is", ".")
    offered["curly"], offered["spacing"] = rng.choice(curly_rules()), spacing_rules()[0]
    offered["depth"], offered["echo"] = (
        depth_rules(rng.randint(1, 9))[0],
        rng.choice(echoes(rng.randint(1, 50))),
    )
    # It would be unclear whether an operator that is left out has a place in the result.
    if "each binary operator" not in question.sentence:
        offered["omission"] = omissions(rng.choice(symbols))[0]
    drawn = sample_rules(rng, offered, rng.randint(4, 5) if medium else 1, signs)
    levels = draw_levels(rng, symbols)
    constants = [*rng.sample(range(2, 10), 3), *rng.sample(range(1, 40), 2)]
    meanings = [
        rng.choice(plain_formulas(*constants)),
        *rng.sample(odd_formulas(*constants), len(symbols) - 1),
    ]
    rng.shuffle(meanings)
    operators = dict(zip(symbols, meanings))
    formulas = {symbol: rule.code for symbol, rule in operators.items()}
    square, deepen, echo, restore = (
        drawn[name].code if name in drawn else None for name in ("square", "depth", "echo", "omission")
    )
    brackets = ["()", *["[]"] * ("square" in drawn), *["{}"] * ("curly" in drawn)]
    language, parameter = notation(modulus, levels, signs, drawn), question.code.parameter

    def evaluation(text: str, x: int) -> tuple[int, list[int], list[int]]:
        tokens = enumerate(re.findall(r"\d+| \S |\S", restore(text) if restore else text))
        numbers: list[int] = []
        groups: dict[int, int] = {}
        results: dict[int, int] = {}
        depth = 0

        def operand(position: int, token: str) -> int:
            nonlocal depth
            if parameter and token == "x":
                return x
            if echo and token == "_":
                return int(echo(numbers, groups.values()))
            if token.isdigit():
                numbers.append(int(token))
                return deepen(numbers[-1], depth) % modulus if deepen else numbers[-1]
            depth += 1
            value = language.read(tokens, token, operand, operate)
            depth -= 1
            groups[position] = square(value) % modulus if square and token == "[" else value
            return groups[position]

        def operate(position: int, symbol: str, place: int, a: int, b: int) -> int:
            results[position] = formulas[symbol](a, b) % modulus
            return results[position]

        whole = language.read(tokens, "(", operand, operate)
        return whole, [groups[at] for at in sorted(groups)], [results[at] for at in sorted(results)]

    def solve(text: str, *given: Any) -> object:
        return question.code.ask(lambda x: evaluation(text, x), given[0] if parameter else None)

    def random_atom(rng: random.Random) -> str:
        if echo and rng.random() < 0.15:
            return "_"
        if parameter and rng.random() < 0.25:
            return "x"
        return str(rng.randint(0, 2 if rng.random() < 0.2 else rng.choice([9, 99])))

    def random_text(rng: random.Random, size: int, depth: int = 0) -> str:
        if size == 1 and rng.random() < 0.9:
            return language.random_signs(rng, random_atom(rng))
        parts, text = size if depth >= 8 else min(size, rng.randint(2, 6 + size // 20)), ""
        for start, stop in itertools.pairwise([0, *sorted(rng.sample(range(1, size), parts - 1)), size]):
            if depth >= 8 or (stop - start == 1 and rng.random() < 0.93):
                part = random_atom(rng)
            else:
                pair = rng.choice(brackets)
                part = pair[0] + random_text(rng, stop - start, depth + 1) + pair[1]
            part = language.random_signs(rng, part)
            omitted = restore and len(restore(text[-1:] + part[0])) == 3 and rng.random() < 0.5
            text += part if omitted or not text else language.random_spaces(rng, rng.choice(symbols)) + part
        return text

    def generate_tests(rng: random.Random) -> Cases:
        def case(text: str, count: int = 3) -> list[Any]:
            return (
                [text, question.code.random_argument(rng, count)] if question.code.random_argument else [text]
            )

        yield case(str(rng.randint(0, 99)), 1)
        yield case("((" + random_text(rng, 1) + "))", 2)
        yield case(random_text(rng, 2), 0)
        yield case(random_text(rng, 12, depth=8))
        for _ in range(10):
            yield case(random_text(rng, rng.randint(3, 5)), rng.randint(2, 3))
        for _ in range(26):
            yield case(random_text(rng, rng.randint(7, 30)))
        for _ in range(2 * medium):
            yield case(random_text(rng, rng.randint(400, 600)))

    spec = paragraphs(
        f"Write a function `solve(text{parameter and ', '}{parameter})` for an invented arithmetic notation.",
        f"The string `text` is an expression: {GRAMMAR}",
        describe(modulus, f"the prime {modulus}", operators, levels),
        "**Special rules.**",
        bullets(rule.sentence for rule in drawn.values()),
        f"**Result.** {question.sentence}",
        f"**Bounds.** `text` is always well formed and has 1 to {10000 if medium else 1000} characters, with "
        "no spaces or other characters beyond those described. The numbers given in it are from 0 to 99, "
        f"with no leading zeros. Brackets nest at most 12 deep. {question.code.bound}",
    )
    return python_task(draw_title(rng), spec, solve, generate_tests)


def draw_title(rng: random.Random) -> str:
    return f"The {rng.choice(USERS)}' notation"


@Pool
def plain_formulas(p: int = 2, q: int = 3, r: int = 4, c: int = 10, d: int = 20) -> Iterator[Rule[Formula]]:
    """Here and in `odd_formulas`, none is associative, so grouping always matters."""
    yield Rule(f"`{p} * a + {q} * b`", lambda a, b: p * a + q * b, gives(24, 34))
    yield Rule(f"`{r} * a - b + {d}`", lambda a, b: r * a - b + d, gives(40, 32))
    yield Rule(f"`a + {r} * b + {c}`", lambda a, b: a + r * b + c, gives(32, 47))
    yield Rule(f"`{q} * b - a`", lambda a, b: q * b - a, gives(6, 19))
    yield Rule(f"`a * b + {d}`", lambda a, b: a * b + d, gives(44, 60))


@Pool
def odd_formulas(p: int = 2, q: int = 3, r: int = 4, c: int = 10, d: int = 20) -> Iterator[Rule[Formula]]:
    yield Rule(f"`{p} * abs(a - b) + b`", lambda a, b: p * abs(a - b) + b, gives(8, 14))
    yield Rule(f"`{q} * max(a, b) - min(a, b)`", lambda a, b: q * max(a, b) - min(a, b), gives(14, 19))
    yield Rule(f"`a * a + {r} * b`", lambda a, b: a * a + r * b, gives(52, 57))
    yield Rule(
        f"`a + b + {c}` if `a < b`, and otherwise `a - b`",
        lambda a, b: a + b + c if a < b else a - b,
        gives(2, 23),
    )
    yield Rule(
        f"`a / 2 + b` if `a` is even, and otherwise `{p} * a - b`",
        lambda a, b: p * a - b if a % 2 else a // 2 + b,
        gives(7, 2),
    )
    yield Rule(
        f"`{q} * b` plus the quotient of `a` by `b + 1`, rounded down",
        lambda a, b: q * b + a // (b + 1),
        gives(13, 24),
    )
    yield Rule(
        f"`{r} * a` plus the remainder of `b` divided by `a + 2`",
        lambda a, b: r * a + b % (a + 2),
        gives(28, 21),
    )
    yield Rule(f"the bitwise exclusive or of `a + {d}` and `b`", lambda a, b: (a + d) ^ b, gives(30, 17))
    yield Rule(
        f"`a + {p} * b` minus the greatest common divisor of `a` and `b` (that of `k` and 0 is `k`)",
        lambda a, b: a + p * b - math.gcd(a, b),
        gives(12, 20),
    )
    yield Rule(
        "the number written as the decimal digits of `b` followed by those of `a + 1`",
        lambda a, b: int(str(b) + str(a + 1)),
        gives(47, 86),
    )


@Pool
def depth_rules(step: int = 3) -> Iterator[Rule[Callable[[int, int], int]]]:
    yield Rule(
        "A number written inside `d` pairs of brackets (of any kind) has the value of its digits plus "
        f"`{step} * d`. This applies only to numbers written in digits.",
        lambda number, depth: number + step * depth,
        lambda deepen: deepen(10, 2) == 16,
    )


@Pool
def echoes(default: int = 9) -> Iterator[Rule[Callable[[list[int], Any], int]]]:
    """From the numbers and the closed groups so far."""
    start, end = "`_` is also an operand. It has the value of", f"or {default} if there is none."
    yield Rule(
        f"{start} the group whose closing bracket is the nearest one to its left in the text (without the "
        f"effect of anything written outside that group's brackets), {end}",
        lambda numbers, groups: next(reversed(groups), default),
        lambda echo: [echo([1, 2], [3, 4]), echo([1], [])] == [4, 9],
    )
    yield Rule(
        f"{start} the nearest number to its left in the text (exactly as its digits say, whatever other "
        f"rules do to that number), {end}",
        lambda numbers, groups: next(reversed(numbers), default),
        lambda echo: [echo([1, 2], [3, 4]), echo([], [])] == [2, 9],
    )


@Pool
def omissions(symbol: str = "@") -> Iterator[Rule[Callable[[str], str]]]:
    yield Rule(
        "Where a digit or a closing bracket is directly followed by an opening bracket, the operator "
        f"`{symbol}` has been left out: read the text as if it stood there, with no spaces.",
        lambda text: re.sub(r"(?<=[\d)\]}])(?=[(\[{])", symbol, text),
        lambda restore: restore("2((3)[4])#(5)") == "2@((3)@[4])#(5)",
    )


@Pool
def questions() -> Iterator[Rule[TextQuestion]]:
    def answers(given: object, expected: object) -> Callable[[TextQuestion], bool]:
        """For a text worth `x + 5`, with a group worth 1 and operators that give 2 and 3."""
        return lambda question: question.ask(lambda x: (x + 5, [1], [2, 3]), given) == expected

    def of_groups(evaluation: Evaluation, given: None) -> list[int]:
        whole, groups, _ = evaluation(0)
        return [*groups, whole]

    def of_operators(evaluation: Evaluation, given: None) -> list[int]:
        whole, _, results = evaluation(0)
        return [*results, whole]

    yield Rule(
        "Return the value of `text`.", TextQuestion(lambda evaluation, _: evaluation(0)[0]), answers(None, 5)
    )
    yield Rule(
        "Return a list with the value of each group, in the order of their opening brackets, "
        "followed by the value of the whole text. A group's value does not include the effect of "
        "anything written outside its brackets.",
        TextQuestion(of_groups),
        answers(None, [1, 5]),
    )
    yield Rule(
        "Return a list with the reduced result of each binary operator, in the order in which the "
        "operators stand in the text from left to right, followed by the value of the whole text.",
        TextQuestion(of_operators),
        answers(None, [2, 3, 5]),
    )
    yield Rule(
        "The letter `x` is also an operand. Return a list with the value of `text` for each value of "
        "`x` in the list `values`, in order.",
        TextQuestion(
            lambda evaluation, values: [evaluation(x)[0] for x in values],
            "values",
            "`values` holds 0 to 3 integers from 0 to 99.",
            lambda rng, count: [rng.randint(0, 99) for _ in range(count)],
        ),
        answers([4, 1], [9, 6]),
    )
    yield Rule(
        "The letter `x` is also an operand. It starts as `first`. Evaluate `text` three times, each "
        "time afresh, and after each evaluation set `x` to the result. Return the list of the three results.",
        TextQuestion(
            lambda evaluation, x: [x := evaluation(x)[0] for _ in range(3)],
            "first",
            "`first` is an integer from 0 to 99.",
            lambda rng, count: rng.randint(0, 99),
        ),
        answers(1, [6, 11, 16]),
    )
