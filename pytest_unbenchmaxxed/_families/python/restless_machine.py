"""The hard tasks of `stack_machine`: the stack holds the routines yet to run, for up to 10^15 steps.

What happens until a value and all it pushed are gone depends only on that value, the register and the
sight, so the reference works it out once. Two kinds of cycle are left to skip: along the copies of one
value, and down a recursion that never returns. A flip of the whole stack is one pending bit.
"""

import random
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import (
    Cases,
    Draft,
    Pool,
    Rule,
    bullets,
    numbered,
    paragraphs,
    python_task,
)

MODULUS = 1_000_003

Pair = tuple[int, int]
Runs = list[Pair]
"""Values from the bottom up, each with its number of copies."""
Pile = list[tuple[int, int, int, int, int]]
"""A whole stack, in parts of `count` copies of v above `base` values, `laps` times, `rise` apart."""
Situation = tuple[int, int, Pair]
"""The register, the popped value, and the sight of what is left, both as it is and if flipped."""
Execute = Callable[[list[str], int, int], tuple[int, Runs, int, int, list[int]]]


class Stride(NamedTuple):
    """What some steps do. `depth` and `peak` count from the size of the stack before them."""

    steps: int
    depth: int
    peak: int
    flip: int
    register: int
    tally: Pair


class StackSight(NamedTuple):
    """`cover` gives the new sight once `count` copies of v are put on a stack that had the old one."""

    read: Callable[[Runs], int]
    cover: Callable[[int, int, int], int]


class TallyLaw(NamedTuple):
    """To the reference a change is a pair: `unit` is none, `chain` joins two, `result` applies one to 0."""

    add: Callable[[int, int], int]
    change: Callable[[int], Pair]
    unit: Pair
    chain: Callable[[Pair, Pair], Pair]
    result: Callable[[Pair], int]


class StackMeasure(NamedTuple):
    """Each takes the final stack, and the most values that the stack ever held."""

    of_values: Callable[[list[int], int], int]
    of_pile: Callable[[Pile, int], int]


def compose(rng: random.Random, words: list[str]) -> Draft:
    sight = rng.choice(sights(rng.choice(["even", "odd"])))
    tally = rng.choice(tallies(rng.randint(2, 9), rng.randint(5, 7)))
    question = rng.choice(questions(rng.randint(3, 5)))
    chooses, cuts = rng.sample(conditions(rng.randrange(3)), 2)
    stirring, turning = rng.choice(updates()[2:]), rng.choice(updates()[:2])
    machine, *names = rng.sample(words, 8)
    push, choose, cut, flip, turn, stir, score = names

    def execute(routine: list[str], register: int, seen: int) -> tuple[int, Runs, int, int, list[int]]:
        """The new register; runs to push; then whether to flip, and how many values to remove; scores."""
        runs, flipped, scores = [], 0, list[int]()
        for name, *operands in map(str.split, routine):
            numbers = [int(operand) for operand in operands]
            if name in (push, choose):
                v = numbers[0] if name == push or chooses.code(register, seen) else numbers[1]
                runs.append((v ^ flipped, numbers[-1]))
            elif name == cut and cuts.code(register, seen):
                return register, runs, flipped, numbers[0], scores
            elif name == flip:
                flipped ^= 1
            elif name in (turn, stir):
                register = (turning.code if name == turn else stirring.code)(register, seen, *numbers)
            elif name == score:
                scores.append(numbers[0] + register)
        return register, runs, flipped, 0, scores

    def naive(routines: list[list[str]], start: Runs, limit: int, capacity: int) -> list[int]:
        stack, steps, register, total = start, 0, 0, 0
        peak = sum(count for _, count in stack)
        while stack and steps < limit and peak <= capacity:
            routine, stack = routines[stack[-1][0]], without_top(stack, 1)
            register, runs, flipped, removed, scores = execute(routine, register, sight.code.read(stack))
            stack = without_top([(v ^ flipped, count) for v, count in stack + runs], removed)
            steps, total = steps + 1, reduce(tally.code.add, scores, total)
            peak = max(peak, sum(count for _, count in stack))
        values = [v for v, count in stack for _ in range(count)]
        return [steps, len(values), total, question.code.of_values(values, peak) % MODULUS]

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
        bullets(
            [
                f"`{push} v n`: push n copies of v.",
                f"`{choose} v w n`: if {chooses.sentence}, push n copies of v; otherwise push n copies of w.",
                f"`{cut} n`: if {cuts.sentence}, remove the top n values of the stack (all, if there are "
                "fewer), whenever they were pushed, and end the step, skipping the rest of the routine. "
                "Otherwise do nothing.",
                f"`{flip}`: every even value on the whole stack goes up by 1 and every odd one down by 1, "
                "all at once.",
                f"`{turn} x`: the register becomes {turning.sentence}.",
                f"`{stir} x`: the register becomes {stirring.sentence}.",
                f"`{score} x`: the tally becomes {tally.sentence}.",
            ]
        ),
        "Return a list of four integers for the moment at which the machine stops: the number of steps made, "
        f"the number of values on the stack, the tally, and {question.sentence} mod {MODULUS:,}.",
        "Routines may push themselves and each other, and the steps can be far too many to make one by one.",
    )
    solve = reference(execute, sight.code, tally.code, question.code)
    title = f"The restless {machine.title()} machine"
    return python_task(title, spec, solve, lambda rng: cases(rng, names), naive)


def without_top(stack: Runs, count: int) -> Runs:
    stack = stack[:]
    while stack and count:
        v, copies = stack.pop()
        if copies > count:
            return [*stack, (v, copies - count)]
        count -= copies
    return stack


def reference(
    execute: Execute, sight: StackSight, tally: TallyLaw, measure: StackMeasure
) -> Callable[..., list[int]]:
    def join(a: Stride, b: Stride) -> Stride:
        peak, change = max(a.peak, a.depth + b.peak), tally.chain(a.tally, b.tally)
        return Stride(a.steps + b.steps, a.depth + b.depth, peak, a.flip ^ b.flip, b.register, change)

    def repeat(now: Stride, lap: Stride, allowed: Callable[[Stride], bool]) -> Stride:
        if not allowed(join(now, lap)):
            return now
        now = repeat(now, join(lap, lap), allowed)
        return after if allowed(after := join(now, lap)) else now

    def cover(seen: Pair, v: int, count: int) -> Pair:
        return (sight.cover(seen[0], v, count), sight.cover(seen[1], v ^ 1, count)) if count else seen

    def solve(routines: list[list[str]], start: Runs, limit: int, capacity: int) -> list[int]:
        finished: dict[Situation, Stride | None] = {}

        def step(register: int, v: int, seen: Pair) -> tuple[Stride, Runs]:
            register, runs, flip, removed, scores = execute(routines[v], register, seen[0])
            depth = sum(count for _, count in runs) - removed - 1
            change = reduce(tally.chain, map(tally.change, scores), tally.unit)
            return Stride(1, depth, max(0, depth), flip, register, change), runs

        def finish(key: Situation) -> Stride | None:
            """Until the value and all it pushed are gone. None if they never are."""
            if key not in finished:
                finished[key] = None
                first, runs = step(*key)
                whole, stuck = drain(first, -1, runs, key[2], lambda stride: True)
                finished[key] = None if stuck else whole
            return finished[key]

        def drain(
            now: Stride, floor: int, runs: Runs, below: Pair, fits: Callable[[Stride], bool]
        ) -> tuple[Stride, Situation | None]:
            """Finishes the values of the runs from the top, up to one that does not end or does not fit."""
            layers = []
            for v, count in runs:
                layers.append((floor, v, below))
                floor, below = floor + count, cover(below, v, count)
            for base, v, below in reversed(layers):
                met: dict[Situation, int] = {}
                trail: list[Stride] = []
                while now.depth > base:
                    seen = cover(below, v, now.depth - base - 1)
                    key = now.register, v ^ now.flip, seen[::-1] if now.flip else seen
                    if key in met:
                        lap, met = reduce(join, trail[met[key] :]), {}
                        now = repeat(now, lap, lambda after: after.depth > base + 1 and fits(after))  # noqa: B023
                    met[key], whole = len(trail), finish(key)
                    if whole is None or not fits(after := join(now, whole)):
                        return now, key
                    trail.append(whole)
                    now = after
            return now, None

        def fits(stride: Stride) -> bool:
            return stride.steps <= limit and stride.peak <= capacity

        depth = sum(count for _, count in start)
        now, key = drain(Stride(0, depth, depth, 0, 0, tally.unit), 0, start, (0, 0), fits)
        floor, runs, flip = 0, start, 0
        pile: Pile = []
        met: dict[tuple[Situation, int], Pair] = {}
        trail: list[Stride] = []
        while True:
            goes_on = key is not None and now.steps < limit and now.depth <= capacity
            for v, count in runs:
                count = max(0, min(count, now.depth - goes_on - floor))
                pile.append((v ^ flip, floor, count, 1, 0))
                floor += count
            if key is None or not goes_on:
                break
            if (key, now.flip) in met:
                since, piled = met[key, now.flip]
                lap, before = reduce(join, trail[since:]), now.steps
                now = repeat(now, lap, fits)
                laps = (now.steps - before) // lap.steps
                pile[piled:] = [(*run[:3], laps + 1, lap.depth) for run in pile[piled:]]
                floor, runs, flip, met = now.depth - 1, [(key[1], 1)], now.flip, {}
                continue
            met[key, now.flip] = len(trail), len(pile)
            floor, flip = now.depth - 1, now.flip
            first, runs = step(*key)
            part, key = drain(first, -1, runs, key[2], lambda stride: fits(join(now, stride)))  # noqa: B023
            trail.append(part)
            now = join(now, part)
        measured = measure.of_pile([(run[0] ^ now.flip, *run[1:]) for run in pile], now.peak)
        return [now.steps, max(0, now.depth), tally.result(now.tally), measured % MODULUS]

    return solve


def cases(rng: random.Random, names: list[str]) -> Cases:
    push, choose, cut, flip, turn, stir, score = names

    def routine(targets: range, pushes: int, count: Callable[[], int], extras: int, cuts: float) -> list[str]:
        body = rng.choices([flip, turn, stir, score, score], k=extras)
        body = [name if name == flip else f"{name} {rng.randint(0, 9)}" for name in body]
        for _ in range(pushes if targets else 0):
            v, w = rng.choices(targets, k=2)
            line = rng.choice([f"{push} {v}", f"{choose} {v} {w}"])
            body.insert(rng.randint(0, len(body)), f"{line} {count()}")
        if rng.random() < cuts:
            body.insert(rng.randint(len(body) // 2, len(body)), f"{cut} {rng.randint(1, 4)}")
        return body

    def small(size: int, limit: int, most: int, loops: float, capacity: int) -> list[Any]:
        def count() -> int:
            return rng.choice([1, 2, rng.randint(1, most)])

        reaches = (range(size if rng.random() < loops else v - v % 2) for v in range(size))
        routines = [routine(targets, rng.randint(1, 2), count, rng.randint(1, 3), 0.4) for targets in reaches]
        start = [[rng.randrange(size // 2, size), rng.randint(1, most)] for _ in range(rng.randint(1, 3))]
        return [routines, start, limit, capacity]

    def large(shape: str) -> list[Any]:
        # The low routines always return. The shape decides what the top ones make of them.
        size, low = 40, {"tower": 40, "runs": 40, "climb": 20, "circle": 26}[shape]
        wide = {"runs": 0.12, "climb": 0.03}.get(shape, 0)

        def count() -> int:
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
        size, limit = rng.choice([4, 6]), rng.randint(30, 300)
        yield small(size, limit, rng.choice([3, 9, 40]), rng.choice([0, 0.2, 0.6]), capacity)
    yield from map(large, ("tower", "runs", "climb", "circle", "climb", "runs"))


@Pool
def conditions(k: int = 1) -> Iterator[Rule[Callable[[int, int], bool]]]:
    """Of the register r and the sight s. Each example lists where it holds, for a sight of 1."""

    def holds(*registers: int) -> Callable[[Callable[[int, int], bool]], bool]:
        return lambda test: tuple(r for r in range(3) if test(r, 1)) == registers

    yield Rule("the register equals the sight", lambda r, s: r == s, holds(1))
    yield Rule("the register is greater than the sight", lambda r, s: r > s, holds(2))
    yield Rule(f"(register + sight) mod 3 is {k}", lambda r, s: (r + s) % 3 == k, holds(0))
    yield Rule("the register plus the sight is odd", lambda r, s: (r + s) % 2 == 1, holds(0, 2))


@Pool
def updates() -> Iterator[Rule[Callable[[int, int, int], int]]]:
    """Of the register r. The first two leave out the sight s."""

    def gives(*registers: int) -> Callable[[Callable[[int, int, int], int]], bool]:
        return lambda update: (update(1, 1, 4), update(2, 0, 0)) == registers

    yield Rule("(register + x) mod 3", lambda r, s, x: (r + x) % 3, gives(2, 2))
    yield Rule("(2 * register + x) mod 3", lambda r, s, x: (2 * r + x) % 3, gives(0, 1))
    yield Rule("(register + sight + x) mod 3", lambda r, s, x: (r + s + x) % 3, gives(0, 2))
    yield Rule("(2 * register + sight + x) mod 3", lambda r, s, x: (2 * r + s + x) % 3, gives(1, 1))
    yield Rule("(register * sight + x) mod 3", lambda r, s, x: (r * s + x) % 3, gives(2, 0))


@Pool
def sights(kind: str = "even") -> Iterator[Rule[StackSight]]:
    other, rest = ("odd", 0) if kind == "even" else ("even", 1)

    def trailing(stack: Runs) -> int:
        others = [i for i, (v, _) in enumerate(stack) if v % 2 != rest]
        return sum(count for _, count in stack[max(others, default=-1) + 1 :]) % 3

    yield Rule(
        f"the number of {kind} values on it, mod 2",
        StackSight(
            lambda stack: sum(count for v, count in stack if v % 2 == rest) % 2,
            lambda old, v, count: (old + count * (v % 2 == rest)) % 2,
        ),
        lambda sight: sight.read([(2, 1), (3, 1), (6, 2)]) == sight.cover(1, 6, 2) == 1,
    )
    yield Rule(
        f"the number of values above its topmost {other} value (of all its values, if none is {other}), "
        "mod 3",
        StackSight(trailing, lambda old, v, count: (old + count) % 3 if v % 2 == rest else 0),
        lambda sight: sight.read([(2, 1), (3, 1), (6, 2)]) == sight.cover(0, 6, 2) == 2,
    )
    yield Rule(
        "its top value mod 3, or 0 if it is empty",
        StackSight(lambda stack: stack[-1][0] % 3 if stack else 0, lambda old, v, count: v % 3),
        lambda sight: sight.read([(2, 1), (3, 1), (6, 2)]) == sight.cover(0, 6, 2) == 0,
    )


@Pool
def tallies(factor: int = 2, toll: int = 5) -> Iterator[Rule[TallyLaw]]:
    """A score is x + register. The examples have the scores 8, 1 and 9."""

    def gives(total: int) -> Callable[[TallyLaw], bool]:
        return lambda law: (
            reduce(law.add, [8, 1, 9], 0)
            == law.result(reduce(law.chain, map(law.change, [8, 1, 9]), law.unit))
            == total
        )

    yield Rule(
        f"({factor} * tally + x + register) mod {MODULUS:,}",
        TallyLaw(
            lambda tally, score: (factor * tally + score) % MODULUS,
            lambda score: (factor, score),
            (1, 0),
            lambda a, b: (a[0] * b[0] % MODULUS, (a[1] * b[0] + b[1]) % MODULUS),
            lambda change: change[1],
        ),
        gives(43),
    )
    yield Rule(
        f"tally + x + register - {toll}, or 0 if that is negative",
        TallyLaw(
            lambda tally, score: max(0, tally + score - toll),
            lambda score: (score - toll, 0),
            (0, 0),
            lambda a, b: (a[0] + b[0], max(a[1] + b[0], b[1])),
            max,
        ),
        gives(4),
    )


@Pool
def questions(k: int = 3) -> Iterator[Rule[StackMeasure]]:
    def gives(answer: int) -> Callable[[StackMeasure], bool]:
        values, pile = [2, 2, 5, 2, 2, 5], [(2, 0, 2, 2, 3), (5, 2, 1, 2, 3)]
        return lambda measure: measure.of_values(values, 9) == measure.of_pile(pile, 9) == answer

    yield Rule(
        "the sum over the stack of each value times its position, where the bottom is position 1,",
        StackMeasure(
            lambda values, peak: sum(place * v for place, v in enumerate(values, 1)),
            lambda pile, peak: sum(
                v * count * laps * (2 * base + count + 1 + rise * (laps - 1)) // 2
                for v, base, count, laps, rise in pile
            ),
        ),
        gives(69),
    )
    yield Rule(
        f"the sum of the values at the positions of the stack that are multiples of {k}, where the "
        "bottom is position 1,",
        StackMeasure(
            lambda values, peak: sum(values[k - 1 :: k]),
            lambda pile, peak: sum(
                v * (((base + i * rise) % k + count) // k) * len(range(i, laps, k))
                for v, base, count, laps, rise in pile
                for i in range(k)
            ),
        ),
        gives(10),
    )
    yield Rule(
        "the sum of the values on the stack plus the greatest number of values that it held at the "
        "start or after any step, that total taken",
        StackMeasure(
            lambda values, peak: sum(values) + peak,
            lambda pile, peak: sum(v * count * laps for v, _, count, laps, _ in pile) + peak,
        ),
        gives(27),
    )
