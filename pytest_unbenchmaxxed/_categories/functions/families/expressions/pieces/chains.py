"""What the operators of a hard task do, alone and by their place in a chain.

Once the remainders by `cycle` of one operand and of the place are fixed, the result is linear in both.
"""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause


def operators(rng: random.Random, symbols: list[str], cycle: int) -> list[Clause]:
    p, q, r = rng.sample([2, 3, 4, 5, 7, 11], 3)
    c, d = rng.sample(range(1, 40), 2)
    straight = [f"a * b + {p} * a + b + {c}", f"{q} * a * b - b + a", f"{r} * a - b + {d}", f"a + {p} * b"]
    rng.shuffle(straight)
    one, other = rng.sample([f"{q} * a + b + {c}", f"{r} * b - a", f"a * b + a + {d}", f"a - {p} * b"], 2)
    branching = [
        (
            f"`{one}` if `a` is a multiple of {cycle} (as 0 is), and otherwise `{other}`",
            f"{other} if a % {cycle} else {one}",
        ),
        (
            f"`{other}` if `a mod {cycle}` equals `b mod {cycle}`, and otherwise `{one}`",
            f"{one} if (a - b) % {cycle} else {other}",
        ),
        (f"`{p} * a + b * (1 + (a mod {cycle}))`", f"{p} * a + b * (1 + a % {cycle})"),
        (
            f"`a * ({q} + (b mod {cycle})) - b * (1 + (a mod {cycle}))`",
            f"a * ({q} + b % {cycle}) - b * (1 + a % {cycle})",
        ),
    ]
    meanings = [*rng.sample(branching, 2), *((f"`{code}`", code) for code in straight[: len(symbols) - 2])]
    rng.shuffle(meanings)
    return [
        Clause(f"`a{symbol}b` is {words}.", binary=f'"{symbol}": lambda a, b: {code},')
        for symbol, (words, code) in zip(symbols, meanings, strict=True)
    ]


def counted_rules(rng: random.Random, symbols: list[str], cycle: int) -> list[Clause]:
    step, symbol = rng.randint(2, 9), rng.choice(symbols)
    periodic = f"If an operator's number is a multiple of {cycle},"
    when = f"if place % {cycle} == 0:\n    "
    return [
        rng.choice(
            [
                Clause(
                    f"{periodic} its `a` and `b` are exchanged just before its formula is used, after "
                    "whatever other rules do to them.",
                    before=f"{when}a, b = b, a",
                ),
                Clause(
                    f"{periodic} it uses the formula of `{symbol}` in place of its own. This changes nothing "
                    "else about it.",
                    before=f'{when}formula = BINARY["{symbol}"]',
                ),
            ]
        ),
        Clause(
            f"To the result of operator number `k`, `{step} * k` is added.", after=f"result += {step} * place"
        )
        if rng.random() < 0.5
        else Clause(
            f"To the result of operator number `k`, `{step} * k` is added if its symbol is `{symbol}`; "
            "otherwise `k` is subtracted from it.",
            after=f'result += {step} * place if symbol == "{symbol}" else -place',
        ),
    ]
