"""The operators, syntax and questions that an expression language is drawn from."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause

_WHOLE = "nodes, numbers, operators, groups = parse(text)"


def _formula(code: str) -> tuple[str, str]:
    return f"`{code}`", code


def binary_operators(rng: random.Random, symbols: list[str]) -> list[Clause]:
    """None of them is associative, so grouping always matters."""
    p, q, r = rng.sample(range(2, 10), 3)
    c, d = rng.sample(range(1, 40), 2)
    sums = [f"{p} * a + {q} * b", f"{r} * a - b + {d}", f"a + {r} * b + {c}", f"{q} * b - a", f"a * b + {d}"]
    others = [
        (f"`{p} * abs(a - b) + b`", f"{p} * abs(a - b) + b"),
        _formula(f"{q} * max(a, b) - min(a, b)"),
        _formula(f"a * a + {r} * b"),
        (f"`a + b + {c}` if `a < b`, and otherwise `a - b`", f"a + b + {c} if a < b else a - b"),
        (f"`a / 2 + b` if `a` is even, and otherwise `{p} * a - b`", f"{p} * a - b if a % 2 else a // 2 + b"),
        (f"`{q} * b` plus the quotient of `a` by `b + 1`, rounded down", f"{q} * b + a // (b + 1)"),
        (f"`{r} * a` plus the remainder of `b` divided by `a + 2`", f"{r} * a + b % (a + 2)"),
        (f"the bitwise exclusive or of `a + {d}` and `b`", f"(a + {d}) ^ b"),
        (
            f"`a + {p} * b` minus the greatest common divisor of `a` and `b` (that of `k` and 0 is `k`)",
            f"a + {p} * b - gcd(a, b)",
        ),
        (
            "the number written as the decimal digits of `b` followed by those of `a + 1`",
            "int(str(b) + str(a + 1))",
        ),
    ]
    meanings = [_formula(rng.choice(sums)), *rng.sample(others, len(symbols) - 1)]
    rng.shuffle(meanings)
    return [
        Clause(f"`a{symbol}b` is {words}.", binary=f'"{symbol}": lambda a, b: {code},')
        for symbol, (words, code) in zip(symbols, meanings, strict=True)
    ]


def _function(rng: random.Random) -> tuple[str, str]:
    p, c = rng.randint(2, 9), rng.randint(1, 40)
    straight = [_formula(f"{p} * v + {c}"), _formula(f"{c} - {p} * v"), _formula(f"{p} * (v - {c})")]
    curved = [
        _formula(f"v * v + {c}"),
        (f"{c} plus half of `v`, rounded down", f"{c} + v // 2"),
        (f"`{p} * v` plus the sum of the decimal digits of `v`", f"{p} * v + sum(map(int, str(v)))"),
        (f"{c} plus the number whose decimal digits are those of `v` reversed", f"{c} + int(str(v)[::-1])"),
    ]
    return rng.choice(straight + curved)


def affix(rng: random.Random, symbol: str, side: str) -> Clause:
    words, code = _function(rng)
    place, joined = ("before", f'"{symbol}" + text') if side == "prefix" else ("after", f'text + "{symbol}"')
    return Clause(
        f"An operand may have one or more `{symbol}` signs directly {place} it. Each turns the value `v` "
        f"into {words}. They apply before any binary operator.",
        unary=f'"{symbol}": lambda v: {code},',
        decorate=f"for _ in range(rng.choice([0] * 8 + [1, 1, 1, 2])):\n    text = {joined}",
        **{side: symbol},
    )


def affix_order(rng: random.Random, prefix: str, postfix: str) -> Clause:
    first, second = rng.sample([prefix, postfix], 2)
    return Clause(
        f"On an operand that has both, every `{first}` applies before any `{second}`.",
        postfix_first=str(first == postfix),
    )


def square_brackets(rng: random.Random) -> Clause:
    words, code = _function(rng)
    return Clause(
        "Square brackets `[ ]` also make a group. If the expression inside has the value `v`, the value of "
        f"the group is {words}.",
        brackets="[]",
        close=f'if bracket == "[":\n    node = apply(lambda v: {code}, node)',
    )


def curly_brackets(rng: random.Random) -> Clause:
    effect, slots = rng.choice(
        [
            (
                "the order of the levels is reversed, so that the loosest level binds tightest (each level "
                "keeps its direction of grouping)",
                {"binding": 'if bracket == "{":\n    level = -level'},
            ),
            (
                "every level groups in the opposite direction",
                {"binding": 'if bracket == "{":\n    from_right = not from_right'},
            ),
            (
                "the levels are ignored: they all count as one level, which groups from the left",
                {"binding": 'if bracket == "{":\n    level, from_right = 0, False'},
            ),
            (
                "grouping is as usual, but the operands change places: `a` is the right one and `b` the left",
                {"combine": 'if brackets[-1] == "{":\n    a, b = b, a'},
            ),
        ]
    )
    return Clause(
        "Curly brackets `{ }` also make a group, with the value of the expression inside. For the binary "
        f"operators whose innermost enclosing brackets are curly, {effect}.",
        brackets="{}",
        **slots,
    )


def spacing() -> Clause:
    return Clause(
        "A binary operator may be written with one space on each side. It means the same, but binds more "
        "loosely than every operator written without spaces, whatever any other rule says. Among themselves, "
        "spaced operators follow the same rules of level and direction as unspaced ones in the same place.",
        spacing="if len(token) > 1:\n    level -= 20",
        spelling='if rng.random() < 0.3:\n    return f" {symbol} "',
    )


def depth_bonus(rng: random.Random) -> Clause:
    step = rng.randint(1, 9)
    return Clause(
        f"A number written inside `d` pairs of brackets (of any kind) has the value of its digits plus "
        f"`{step} * d`. This applies only to numbers written in digits.",
        number=f"node = apply(lambda v, depth=len(brackets) - 1: v + {step} * depth, node)",
    )


def juxtaposition(symbol: str) -> Clause:
    return Clause(
        "Where a digit or a closing bracket is directly followed by an opening bracket, the operator "
        f"`{symbol}` has been left out: read the text as if it stood there, with no spaces.",
        rewrite=rf'text = re.sub(r"(?<=[\d)\]}}])(?=[(\[{{])", "{symbol}", text)',
        spelling="""
            if left[-1] in "0123456789)]}" and right[0] in "([{" and rng.random() < 0.5:
                return ""
        """,
    )


def echo(rng: random.Random) -> Clause:
    default = rng.randint(1, 50)
    meaning, slots = rng.choice(
        [
            (
                "the group whose closing bracket is the nearest one to its left in the text (without the "
                "effect of anything written outside that group's brackets)",
                {"closed": "latest.append(node.value)"},
            ),
            (
                "the nearest number to its left in the text (exactly as its digits say, whatever other rules "
                "do to that number)",
                {"number": "latest.append(int(token))"},
            ),
        ]
    )
    return Clause(
        f"`_` is also an operand. It has the value of {meaning}, or {default} if there is none.",
        setup=f"latest = [{default}]",
        atom='if token == "_":\n    return constant(latest[-1])',
        special_atom='if rng.random() < 0.15:\n    return "_"',
        **slots,
    )


def plain_question(rng: random.Random) -> Clause:
    return rng.choice(
        [
            Clause("Return the value of `text`.", result=f"{_WHOLE}\nreturn nodes[-1].value"),
            Clause(
                "Return a list with the value of each group, in the order of their opening brackets, "
                "followed by the value of the whole text. A group's value does not include the effect of "
                "anything written outside its brackets.",
                result=f"{_WHOLE}\nreturn [node.value for node in groups] + [nodes[-1].value]",
            ),
            Clause(
                "Return a list with the reduced result of each binary operator, in the order in which the "
                "operators stand in the text from left to right, followed by the value of the whole text.",
                result=f"{_WHOLE}\nreturn [node.value for node in operators] + [nodes[-1].value]",
                counts_operators="",
            ),
            Clause(
                "The letter `x` is also an operand. Return a list with the value of `text` for each value of "
                "`x` in the list `values`, in order.",
                parameter="values",
                bound="`values` holds 0 to 3 integers from 0 to 99.",
                variable=", x",
                atom='if token == "x":\n    return constant(x)',
                special_atom='if rng.random() < 0.25:\n    return "x"',
                arguments="values = [rng.randint(0, 99) for _ in range(min(3, count))]",
                result="return [parse(text, x)[0][-1].value for x in values]",
            ),
            Clause(
                "The letter `x` is also an operand. It starts as `first`. Evaluate `text` three times, each "
                "time afresh, and after each evaluation set `x` to the result. Return the list of the three "
                "results.",
                parameter="first",
                bound="`first` is an integer from 0 to 99.",
                variable=", x",
                atom='if token == "x":\n    return constant(x)',
                special_atom='if rng.random() < 0.25:\n    return "x"',
                arguments="first = rng.randint(0, 99)",
                result="""
                    results = [first]
                    for _ in range(3):
                        results.append(parse(text, results[-1])[0][-1].value)
                    return results[1:]
                """,
            ),
        ]
    )
