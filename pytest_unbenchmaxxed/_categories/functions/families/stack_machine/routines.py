"""A machine whose stack holds the routines it has yet to run, for up to 10^15 steps: the hard tasks.

What happens until a value and all it pushed are gone depends only on that value, the register and the
sight, so the reference works it out once. Two kinds of cycle are left to skip: along the copies of one
value, and down a recursion that never returns. A flip of the whole stack is one pending bit.
"""

import random
from typing import NamedTuple

from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    Rule,
    bullets,
    fill,
    lines,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._categories.functions.families.stack_machine.names import draw_names

_REFERENCE = """
    from collections import namedtuple
    from functools import reduce

    Effect = namedtuple("Effect", "steps depth peak flip register tally")

    def chain(a, b):
        return $chain

    def join(a, b):
        return Effect(
            a.steps + b.steps, a.depth + b.depth, max(a.peak, a.depth + b.peak),
            a.flip ^ b.flip, b.register, chain(a.tally, b.tally),
        )

    def repeat(now, lap, allowed):
        if not allowed(join(now, lap)):
            return now
        now = repeat(now, join(lap, lap), allowed)
        after = join(now, lap)
        return after if allowed(after) else now

    def cover(sights, value, count):
        # The sight of the stack as it is stored, and as it would be if flipped.
        if not count:
            return sights
        return tuple($sight for sight, v in zip(sights, (value, value ^ 1)))

    def solve(routines, start, limit, capacity):
        code = [[(name, [*map(int, rest)]) for name, *rest in map(str.split, each)] for each in routines]
        finished = {}

        def step(register, value, sights):
            sight, runs, removed, flip, tally = sights[0], [], 0, 0, $unit
            for name, numbers in code[value]:
                $instructions
            depth = sum(count for _, count in runs) - removed - 1
            return Effect(1, depth, max(0, depth), flip, register, tally), runs

        def finish(key):
            if key not in finished:
                finished[key] = None
                first, runs = step(*key)
                effect, stuck = drain(first, -1, runs, key[2], lambda effect: True)
                finished[key] = None if stuck else effect
            return finished[key]

        def drain(now, floor, runs, below, fits):
            layers = []
            for value, count in runs:
                layers.append((floor, value, below))
                floor, below = floor + count, cover(below, value, count)
            for base, value, below in reversed(layers):
                seen, trail = {}, []
                while now.depth > base:
                    sights = cover(below, value, now.depth - base - 1)
                    key = now.register, value ^ now.flip, sights[::-1] if now.flip else sights
                    if key in seen:
                        lap = reduce(join, trail[seen[key] :])
                        now = repeat(now, lap, lambda after: after.depth > base + 1 and fits(after))
                        seen = {}
                    seen[key] = len(trail)
                    trail.append(finish(key))
                    if trail[-1] is None or not fits(after := join(now, trail[-1])):
                        return now, key
                    now = after
            return now, None

        def fits(effect):
            return effect.steps <= limit and effect.peak <= capacity

        depth = sum(count for _, count in start)
        now, key = drain(Effect(0, depth, depth, 0, 0, $unit), 0, start, (0, 0), fits)
        floor, runs, flip, pile, seen, trail = 0, start, 0, [], {}, []
        while True:
            goes_on = key is not None and now.steps < limit and now.depth <= capacity
            for value, count in runs:
                count = max(0, min(count, now.depth - goes_on - floor))
                pile.append((value ^ flip, floor, count, 1, 0))
                floor += count
            if not goes_on:
                break
            if (key, now.flip) in seen:
                since, piled = seen[key, now.flip]
                lap, before = reduce(join, trail[since:]), now.steps
                now = repeat(now, lap, fits)
                laps = (now.steps - before) // lap.steps
                pile[piled:] = [(*run[:3], laps + 1, lap.depth) for run in pile[piled:]]
                floor, runs, flip, seen = now.depth - 1, [(key[1], 1)], now.flip, {}
                continue
            seen[key, now.flip] = len(trail), len(pile)
            floor, flip = now.depth - 1, now.flip
            first, runs = step(*key)
            part, key = drain(first, -1, runs, key[2], lambda effect: fits(join(now, effect)))
            trail.append(part)
            now = join(now, part)
        pile = [(value ^ now.flip, *place) for value, *place in pile]
        return [now.steps, max(0, now.depth), $tally, $question]
"""

_NAIVE = """
    def solve(routines, start, limit, capacity):
        stack = [list(run) for run in start]
        steps = register = tally = 0
        depths = [sum(count for _, count in stack)]

        def remove(count):
            while stack and stack[-1][1] <= count:
                count -= stack.pop()[1]
            if stack:
                stack[-1][1] -= count

        while stack and steps < limit and depths[-1] <= capacity:
            value = stack[-1][0]
            remove(1)
            $sight
            for line in routines[value]:
                name, *numbers = line.split()
                numbers = [int(number) for number in numbers]
                $instructions
            steps += 1
            depths.append(sum(count for _, count in stack))
        values = [value for value, count in stack for _ in range(count)]
        return [steps, len(values), tally, $question]
"""

_GENERATOR = """
    def generate_tests(rng):
        push, choose, cut, flip, turn, stir, score = $names

        def routine(targets, pushes, count, extras, cuts):
            body = rng.choices([flip, turn, stir, score, score], k=extras)
            body = [name if name == flip else f"{name} {rng.randint(0, 9)}" for name in body]
            for _ in range(pushes if targets else 0):
                v, w = rng.choices(targets, k=2)
                line = rng.choice([f"{push} {v}", f"{choose} {v} {w}"])
                body.insert(rng.randint(0, len(body)), f"{line} {count()}")
            if rng.random() < cuts:
                body.insert(rng.randint(len(body) // 2, len(body)), f"{cut} {rng.randint(1, 4)}")
            return body

        def small(size, limit, most, loops, capacity):
            def count():
                return rng.choice([1, 2, rng.randint(1, most)])

            routines = [
                routine(range(size if rng.random() < loops else v - v % 2), rng.randint(1, 2), count,
                        rng.randint(1, 3), 0.4)
                for v in range(size)
            ]
            start = [[rng.randrange(size // 2, size), rng.randint(1, most)] for _ in range(rng.randint(1, 3))]
            return [routines, start, limit, capacity]

        def large(shape):
            # The low routines always return. The shape decides what the top ones make of them.
            size, low = 40, {"tower": 40, "runs": 40, "climb": 20, "circle": 26}[shape]
            wide = {"runs": 0.12, "climb": 0.03}.get(shape, 0)

            def count():
                return rng.randint(10**3, 10**6) if rng.random() < wide else rng.randint(1, 4)

            routines = []
            for v in range(size):
                level = min(low, v - v % 2)
                body = routine(range(max(0, level - 4), level), 3, count, 3, 0.3 if v < low - 4 else 0)
                if v >= low:
                    copies = rng.randint(1, 999) if shape == "climb" else 1
                    onward = rng.choices(range(low, size), k=2)
                    body[:0] = [f"{choose} {onward[0]} {onward[1]} {copies}", f"{push} {v % 2} 40"]
                elif shape == "runs" and rng.random() < 0.2:
                    body.append(f"{cut} {rng.randint(5, 2000)}")
                routines.append(body)
            start = [[rng.randrange(size - 4, size), 10**12 - rng.randrange(10**9)]]
            start += [[rng.randrange(low // 2), rng.randint(1, 10**4)] for _ in range(rng.randint(2, 6))]
            capacity = rng.choice([10**15, start[0][1] + rng.randint(10**8, 10**9)])
            return [routines, start, rng.randint(10**14, 10**15), capacity]

        yield small(2, 0, 3, 1, 20)
        yield small(4, 9, 9, 1, 1)
        yield [small(2, 5, 3, 1, 9)[0], [], 5, 9]
        yield [[[], []], [[1, rng.randint(1, 9)]], 6, 9]
        for _ in range(8):
            yield small(2, rng.randint(3, 7), 3, 0.7, rng.randint(8, 20))
        for _ in range(28):
            capacity = rng.choice([rng.randint(15, 60), rng.randint(60, 400), 9999])
            yield small(rng.choice([4, 6]), rng.randint(30, 300), rng.choice([3, 9, 40]),
                        rng.choice([0, 0.2, 0.6]), capacity)
        for shape in ("tower", "runs", "climb", "circle", "climb", "runs"):
            yield large(shape)
"""

_MODULUS = 1_000_003


class _Tally(NamedTuple):
    """A change of tally is a pair: `unit` changes nothing, `chain` joins two, `result` applies one to 0."""

    sentence: str
    change: str
    naive: str
    unit: str
    chain: str
    result: str


_Instruction = tuple[str, Rule]
"""The operands' letters, and what the instruction does."""


def compose(rng: random.Random) -> Composition:
    sight, tally, question = _sight(rng), _tally(rng), _question(rng)
    drawn = _instructions(rng, tally)
    machine, *names = draw_names(rng, len(drawn) + 1)
    forms = [[name, *operands] for name, (operands, _) in zip(names, drawn, strict=True)]
    rules = [rule for _, rule in drawn]
    spec = paragraphs(
        "Write `solve(routines, start, limit, capacity)`, which runs an invented stack machine for a very "
        "long time.",
        "`routines` is a list of m routines, numbered from 0, where m is even and from 2 to 40. A routine is "
        "a list of 0 to 10 instructions. Every value on the stack is the number of a routine. `start` is a "
        "list of 0 to 8 pairs `[v, n]`: the stack begins with n copies of v for each pair, the first pair at "
        "the bottom. `limit` is an integer from 0 to 10^15, and `capacity` one from 1 to 10^15. The machine "
        "also has two integers, the register and the tally, which both start at 0.",
        "The machine stops as soon as, at the start or after a whole step, the stack is empty, or it holds "
        "more than `capacity` values, or `limit` steps have been made. Until then it makes steps. In a step:",
        numbered(
            [
                "The top value is popped.",
                f"The sight is worked out from the stack that is left: it is {sight.sentence}. It stays the "
                "same for the rest of the step.",
                "The instructions of the routine whose number was popped are executed, in order.",
            ]
        ),
        "An instruction is a string: its name, then its operands in decimal, separated by single spaces. "
        "Here and in `start`, v and w are from 0 to m - 1, n is from 1 to 10^12, and x is from 0 to 9.",
        bullets(f"`{' '.join(form)}`: {rule.sentence}" for form, rule in zip(forms, rules, strict=True)),
        "Return a list of four integers for the moment at which the machine stops: the number of steps made, "
        f"the number of values on the stack, the tally, and {question.sentence}.",
        "Routines may push themselves and each other, and the steps can be far too many to make one by one.",
    )
    reference = fill(
        _REFERENCE,
        chain=tally.chain,
        unit=tally.unit,
        tally=tally.result,
        sight=sight.code,
        instructions=lines(map(_branch, forms, [rule.code for rule in rules])),
        question=question.code,
    )
    naive = fill(
        _NAIVE,
        sight=sight.naive,
        instructions=lines(map(_branch, forms, [rule.naive or rule.code for rule in rules])),
        question=question.naive,
    )
    title = f"The restless {machine.title()} machine"
    return Composition("stack_machine", title, spec, reference, fill(_GENERATOR, names=names), naive)


def _branch(form: list[str], code: str) -> str:
    name, *operands = form
    unpack = f"[{', '.join(operands)}] = numbers" if operands else ""
    return fill("if name == $name:\n    $body", name=repr(name), body=lines([unpack, code]))


def _instructions(rng: random.Random, tally: _Tally) -> list[_Instruction]:
    """In the order in which the generator names them."""
    choice, cut = rng.sample(_conditions(rng), 2)
    stir = rng.choice(["register + sight + x", "2 * register + sight + x", "register * sight + x"])
    turn = rng.choice(["register + x", "2 * register + x"])
    return [
        ("vn", Rule("push n copies of v.", "runs.append((v ^ flip, n))", "stack.append([v, n])")),
        (
            "vwn",
            Rule(
                f"if {choice.sentence}, push n copies of v; otherwise push n copies of w.",
                f"runs.append(((v if {choice.code} else w) ^ flip, n))",
                f"stack.append([v if {choice.code} else w, n])",
            ),
        ),
        (
            "n",
            Rule(
                f"if {cut.sentence}, remove the top n values of the stack (all, if there are fewer), "
                "whenever they were pushed, and end the step, skipping the rest of the routine. "
                "Otherwise do nothing.",
                f"if {cut.code}:\n    removed = n\n    break",
                f"if {cut.code}:\n    remove(n)\n    break",
            ),
        ),
        (
            "",
            Rule(
                "every even value on the whole stack goes up by 1 and every odd one down by 1, all at once.",
                "flip ^= 1",
                "stack[:] = [[v - 1 if v % 2 else v + 1, count] for v, count in stack]",
            ),
        ),
        *(
            ("x", Rule(f"the register becomes ({value}) mod 3.", f"register = ({value}) % 3"))
            for value in (turn, stir)
        ),
        ("x", Rule(tally.sentence, f"tally = chain(tally, {tally.change})", f"tally = {tally.naive}")),
    ]


def _conditions(rng: random.Random) -> list[Rule]:
    k = rng.randrange(3)
    return [
        Rule("the register equals the sight", "register == sight"),
        Rule("the register is greater than the sight", "register > sight"),
        Rule(f"(register + sight) mod 3 is {k}", f"(register + sight) % 3 == {k}"),
        Rule("the register plus the sight is odd", "(register + sight) % 2 == 1"),
    ]


def _sight(rng: random.Random) -> Rule:
    """Its code gives the sight once `count` copies of `v` lie on a stack with the sight `sight`."""
    kind, other, rest = rng.choice([("even", "odd", 0), ("odd", "even", 1)])
    return rng.choice(
        [
            Rule(
                f"the number of {kind} values on it, mod 2",
                f"(sight + count * (v % 2 == {rest})) % 2",
                f"sight = sum(count for v, count in stack if v % 2 == {rest}) % 2",
            ),
            Rule(
                f"the number of values above its topmost {other} value (of all its values, if none is "
                f"{other}), mod 3",
                f"((sight + count) % 3 if v % 2 == {rest} else 0)",
                f"""
                others = [i for i, (v, _) in enumerate(stack) if v % 2 != {rest}]
                sight = sum(count for _, count in stack[max(others, default=-1) + 1 :]) % 3
                """,
            ),
            Rule(
                "its top value mod 3, or 0 if it is empty",
                "v % 3",
                "sight = stack[-1][0] % 3 if stack else 0",
            ),
        ]
    )


def _tally(rng: random.Random) -> _Tally:
    factor, toll = rng.randint(2, 9), rng.randint(5, 7)
    return rng.choice(
        [
            _Tally(
                f"the tally becomes ({factor} * tally + x + register) mod {_MODULUS:,}.",
                f"({factor}, x + register)",
                f"({factor} * tally + x + register) % {_MODULUS}",
                "(1, 0)",
                f"a[0] * b[0] % {_MODULUS}, (a[1] * b[0] + b[1]) % {_MODULUS}",
                "now.tally[1]",
            ),
            _Tally(
                f"the tally becomes tally + x + register - {toll}, or 0 if that is negative.",
                f"(x + register - {toll}, 0)",
                f"max(0, tally + x + register - {toll})",
                "(0, 0)",
                "a[0] + b[0], max(a[1] + b[0], b[1])",
                "max(now.tally)",
            ),
        ]
    )


def _question(rng: random.Random) -> Rule:
    """The final stack is `pile`: `count` copies of `v` above `base` values, `laps` times, `rise` apart."""
    each = "for v, base, count, laps, rise in pile"
    k = rng.randint(3, 5)
    return rng.choice(
        [
            Rule(
                "the sum over the stack of each value times its position, where the bottom is position 1, "
                f"mod {_MODULUS:,}",
                "sum(v * count * laps * (2 * base + count + 1 + rise * (laps - 1)) // 2 "
                f"{each}) % {_MODULUS}",
                f"sum(place * v for place, v in enumerate(values, 1)) % {_MODULUS}",
            ),
            Rule(
                f"the sum of the values at the positions of the stack that are multiples of {k}, where the "
                f"bottom is position 1, mod {_MODULUS:,}",
                f"sum(v * (((base + i * rise) % {k} + count) // {k}) * ((laps - i + {k - 1}) // {k}) "
                f"{each} for i in range({k})) % {_MODULUS}",
                f"sum(values[{k - 1} :: {k}]) % {_MODULUS}",
            ),
            Rule(
                "the sum of the values on the stack plus the greatest number of values that it held at the "
                f"start or after any step, that total taken mod {_MODULUS:,}",
                f"(sum(v * count * laps {each}) + now.peak) % {_MODULUS}",
                f"(sum(values) + max(depths)) % {_MODULUS}",
            ),
        ]
    )
