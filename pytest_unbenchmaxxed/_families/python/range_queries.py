"""Ranges of a list that are filtered, reshaped and summed up by drawn steps. Hard tasks are `surveys`."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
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
from pytest_unbenchmaxxed._families.python import surveys
from pytest_unbenchmaxxed._records import Recipe

Values = list[int]
Step = Callable[[Values], Values | int]
"""One that returns a number ends the reading with it."""


class ReadingLink(NamedTuple):
    """What a reading r does to the a and b of later operations, and to the values of its own range."""

    aim: Callable[[int, int, int, int], tuple[int, int]] = lambda a, b, n, r: (a, b)
    mark: Callable[[Values, int], Values] = lambda part, r: part


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    if recipe.difficulty == "hard":
        return surveys.compose(rng)
    medium = recipe.difficulty == "medium"
    span, summary = rng.choice(spans()), rng.choice(summaries(rng.randint(2, 3)))
    drawn = [rng.choice(filters(rng.randint(3, 5), rng.randint(2, 4), rng.choice([0, -1, -100])))]
    drawn += rng.sample(reshapings(rng.randint(2, 4)), 2 if medium else 1)
    rng.shuffle(drawn)
    steps = [rule.code for rule in drawn]

    def reading(part: Values) -> int:
        for step in steps:
            if isinstance(made := step(part), int):
                return made
            part = made
        return summary.code(part)

    def answer_queries(values: Values, queries: list[list[int]]) -> list[int]:
        return [reading([values[i] for i in span.code(a, b, len(values))]) for a, b in queries]

    def carry_out(values: Values, operations: list[list[Any]]) -> list[int]:
        values, answers = list(values), list[int]()
        for kind, a, b, *extra in operations:
            if answers:
                a, b = link.code.aim(a, b, len(values), answers[-1])
            places = span.code(a, b, len(values))
            part = [values[i] for i in places]
            if kind == "read":
                answers.append(reading(part))
            part = link.code.mark(part, answers[-1]) if kind == "read" else changes[kind](part, *extra)
            for i, value in zip(places, part):
                values[i] = limit.code(value)
        return answers

    explanation = paragraphs(
        f"The range from a to b is a sequence of positions. {span.sentence}",
        "To take the reading of a range, copy its values, in the range's order, and put the copy through "
        "these steps. Each works on what the step before left.",
        numbered([*(rule.sentence for rule in drawn), f"The reading is {summary.sentence}"]),
        "Division rounds toward minus infinity, and `v mod m` lies between 0 and m - 1 even when v is "
        "negative.",
    )
    edits = rng.sample(updates(), 3) if medium else []
    changes, kinds = dict(rule.code for rule in edits), [rule.code[0] for rule in edits]
    if medium:
        link, limit = rng.choice(links(rng.randint(2, 7))), rng.choice(limits(5 * rng.randint(4, 12)))
        listed = [f'`["{kind}", a, b, x]`: {rule.sentence}' for kind, rule in zip(kinds, edits)]
        spec = paragraphs(
            "Write `solve(values, operations)`, which changes ranges of a list and takes readings of them.",
            "`values` is a list of n integers from -99 to 99, at positions 0 to n - 1, where n is from 1 to "
            "600. `operations` is a list of 0 to 160 operations, carried out in order. Each is one of the "
            "lists below and concerns the range from a to b, where a and b are positions and x is an integer "
            'from 1 to 9. "First", "next" and the like follow the order of the range.',
            bullets(['`["read", a, b]`: take the reading of the range.', *listed]),
            f"{link.sentence} At the very end of every operation, readings included, {limit.sentence}",
            explanation,
            "Return the list of readings, in order, as integers.",
        )
    else:
        spec = paragraphs(
            "Write `solve(values, queries)`, which takes readings of ranges of a list.",
            "`values` is a list of n integers from -99 to 99, at positions 0 to n - 1, where n is from 1 to "
            "24. `queries` is a list of 0 to 14 pairs `[a, b]` of positions. Queries do not change `values`.",
            explanation,
            "Return a list of integers: for each query, in order, the reading of the range from a to b.",
        )
    title = f"Readings from the {rng.choice(['tide', 'seismic', 'pollen', 'beacon', 'glacier'])} log"
    return python_task(title, spec, carry_out if medium else answer_queries, lambda rng: cases(rng, kinds))


def cases(rng: random.Random, kinds: list[str]) -> Cases:
    """Without kinds of update, as on easy tasks, a request is a bare pair."""

    def request(n: int) -> list[Any]:
        a, b = rng.randrange(n), rng.randrange(n)
        if not kinds:
            return [a, b]
        return ["read", a, b] if rng.random() < 0.4 else [rng.choice(kinds), a, b, rng.randint(1, 9)]

    def case(n: int, count: int, low: int, high: int) -> list[Any]:
        values = [rng.randint(low, high) for _ in range(n)]
        last = [["read", rng.randint(0, n // 4), n - 1]] if kinds and count else []
        return [values, [request(n) for _ in range(count - len(last))] + last]

    yield from (case(3, 0, -9, 9), case(1, 3, -9, 9), case(6, 4, 0, 0), case(8, 5, -99, -90))
    for _ in range(8):
        yield case(rng.randint(6, 8), 3, -3, 9)
    for _ in range(28):
        low, high = rng.choice([(-3, 4), (0, 6), (-9, 12), (-20, 30), (-99, 99)])
        yield case(rng.randint(8, 24), rng.randint(7, 14), low, high)
    if kinds:
        yield from (case(600, 160, -99, 99), case(rng.randint(550, 600), 150, -20, 30))


@Pool
def spans() -> Iterator[Rule[Callable[[int, int, int], Sequence[int]]]]:
    yield Rule(
        "It runs upward from the smaller of a and b to the larger, both included.",
        lambda a, b, n: range(min(a, b), max(a, b) + 1),
        lambda span: list(span(3, 1, 5)) == [1, 2, 3],
    )
    yield Rule(
        "It runs from a to b, both included: upward if a <= b, and otherwise downward.",
        lambda a, b, n: range(a, b + 1) if a <= b else range(a, b - 1, -1),
        lambda span: list(span(3, 1, 5)) == [3, 2, 1],
    )
    yield Rule(
        "It runs upward from a to b, both included. If a > b, it runs from a to n - 1 and goes on "
        "from 0 to b.",
        lambda a, b, n: range(a, b + 1) if a <= b else [*range(a, n), *range(b + 1)],
        lambda span: list(span(3, 1, 5)) == [3, 4, 0, 1],
    )
    yield Rule(
        "It starts at a and runs upward, going on at 0 after n - 1, and stops just before it would "
        "reach b. If a equals b, it takes in all n positions, starting at a.",
        lambda a, b, n: range(a, b) if a < b else [*range(a, n), *range(b)],
        lambda span: list(span(3, 3, 5)) == [3, 4, 0, 1, 2],
    )
    yield Rule(
        "If a <= b, it runs upward from a to b, both included. Otherwise it is every position that "
        "is not strictly between b and a, in ascending order.",
        lambda a, b, n: range(a, b + 1) if a <= b else [*range(b + 1), *range(a, n)],
        lambda span: list(span(3, 1, 5)) == [0, 1, 3, 4],
    )


@Pool
def filters(k: int = 3, gap: int = 2, empty: int = -1) -> Iterator[Rule[Step]]:
    yield Rule(
        f"Remove every value v with v mod {k} equal to that of the last value, but keep the last itself.",
        lambda part: [v for v in part[:-1] if (v - part[-1]) % k] + part[-1:],
        lambda step: step([-2, 5, 7, 4]) == [5, 4],
    )
    yield Rule(
        "Keep only the last occurrence of each value, leaving those in their order.",
        lambda part: list(dict.fromkeys(reversed(part)))[::-1],
        lambda step: step([1, 2, 1, 3]) == [2, 1, 3],
    )

    def spaced(part: Values) -> Values:
        kept = part[:1]
        for v in part[1:]:
            if abs(v - kept[-1]) >= gap:
                kept.append(v)
        return kept

    yield Rule(
        "Go through the values in order. Keep the first, and keep each later one only if it differs by "
        f"at least {gap} from the latest one kept.",
        spaced,
        lambda step: step([1, 2, 3, 2, 0]) == [1, 3, 0],
    )
    yield Rule(
        "Remove, all at once, every value that is greater than both of its neighbours. The first and the "
        "last value stay.",
        lambda part: [v for u, v, w in zip(part[:1] + part, part, part[1:] + part[-1:]) if not u < v > w],
        lambda step: step([9, 1, 5, 2, 4, 4]) == [9, 1, 2, 4, 4],
    )
    yield Rule(
        "Remove every occurrence of the greatest value. If that leaves nothing, skip the other steps: "
        f"the reading is {empty}.",
        lambda part: [v for greatest in [max(part)] for v in part if v != greatest] or empty,
        lambda step: [step([5, 1, 5]), step([5, 5])] == [[1], -1],
    )
    yield Rule(
        "Keep only the values that are at least the exact mean of the sequence.",
        lambda part: [v for total in [sum(part)] for v in part if v * len(part) >= total],
        lambda step: step([5, 1, 3]) == [5, 3],
    )
    yield Rule(
        f"Remove, all at once, every value that comes directly after a value v with v mod {k} = 0, "
        "whether or not that one is removed too.",
        lambda part: part[:1] + [v for before, v in pairwise(part) if before % k],
        lambda step: step([3, 6, 1, 2]) == [3, 2],
    )


@Pool
def reshapings(k: int = 2) -> Iterator[Rule[Step]]:
    yield Rule(
        "Replace every value but the first by itself minus the value before it, all at once.",
        lambda part: part[:1] + [v - before for before, v in pairwise(part)],
        lambda step: step([3, 7, 2]) == [3, 4, -5],
    )
    yield Rule(
        "Replace each longest possible run of consecutive values that are all even, or all odd, by the "
        "sum of that run.",
        lambda part: [sum(run) for _, run in groupby(part, lambda v: v % 2)],
        lambda step: step([3, 7, 2, 1]) == [10, 2, 1],
    )
    yield Rule(
        f"Multiply the values by 1, 2, and so on up to {k + 1}, in order, then start again from 1.",
        lambda part: [v * (i % (k + 1) + 1) for i, v in enumerate(part)],
        lambda step: step([5, 5, 5, 5]) == [5, 10, 15, 5],
    )
    yield Rule(
        "Take the values two at a time from the start, and replace each pair by its sum / 2. "
        "A last value without a partner stays.",
        lambda part: [sum(part[i : i + 2]) // len(part[i : i + 2]) for i in range(0, len(part), 2)],
        lambda step: step([-7, 2, 5]) == [-3, 5],
    )
    yield Rule(
        "Replace each value by a running total. The total starts at 0; each value in turn is added to "
        f"it, and if it is then below -{k} it is set to 0, before it replaces that value.",
        lambda part: list(accumulate(part, lambda t, v: t + v if t + v >= -k else 0, initial=0))[1:],
        lambda step: step([-2, -1, 4]) == [-2, 0, 4],
    )
    yield Rule(
        "Move the values that are less than the first one to the front, keeping the order among those "
        f"that move and among those that stay, and add {k} to each that moves.",
        lambda part: [v + k for v in part if v < part[0]] + [v for v in part if v >= part[0]],
        lambda step: step([5, 4, 7, 1]) == [6, 3, 5, 7],
    )
    yield Rule(
        "Add to each value the number of times it occurs in the sequence, all at once.",
        lambda part: [v + counts[v] for counts in [Counter(part)] for v in part],
        lambda step: step([5, 6, 5]) == [7, 7, 7],
    )


@Pool
def summaries(k: int = 2) -> Iterator[Rule[Callable[[Values], int]]]:
    yield Rule(
        "the first value, minus the second, plus the third, and so on with alternating signs.",
        lambda part: sum(part[::2]) - sum(part[1::2]),
        lambda read: read([5, 1, 3]) == 7,
    )
    yield Rule(
        "the median (of two middle values, the smaller) times the number of values.",
        lambda part: sorted(part)[(len(part) - 1) // 2] * len(part),
        lambda read: read([5, 1, 9, 3]) == 12,
    )
    yield Rule(
        f"the sum of the {k} greatest values, repeats counted (of all, if there are fewer), minus "
        "the last value.",
        lambda part: sum(sorted(part)[-k:]) - part[-1],
        lambda read: read([5, 5, 4, 1]) == 9,
    )
    yield Rule(
        "the greatest sum of one or more consecutive values.",
        lambda part: max(accumulate(part, lambda best, v: v + max(best, 0))),
        lambda read: read([-4, 5, -1, 3, -2]) == 7,
    )
    yield Rule(
        "the sum of each value times its place in the sequence, where the first has place 1.",
        lambda part: sum(place * v for place, v in enumerate(part, 1)),
        lambda read: read([5, 1, 3]) == 16,
    )
    yield Rule(
        "the commonest value (of several, the one that occurs first) plus the sum of all values.",
        lambda part: Counter(part).most_common(1)[0][0] + sum(part),
        lambda read: read([9, 5, 1, 1, 5]) == 26,
    )
    yield Rule(
        "the sum of the absolute differences between neighbouring values, plus the smallest value.",
        lambda part: sum(abs(p - q) for p, q in pairwise(part)) + min(part),
        lambda read: read([5, 1, 4]) == 8,
    )


@Pool
def updates() -> Iterator[Rule[tuple[str, Callable[[Values, int], Values]]]]:
    """Each is a name and a function. The examples have x = 2."""

    def gives(*after: int) -> Callable[[tuple[str, Callable[[Values, int], Values]]], bool]:
        return lambda update: update[1]([4, 7, 0, 5, 3], 2) == list(after)

    yield Rule(
        "add x to the first value, x - 1 to the next, and so on down to 1; later values stay.",
        ("ramp", lambda part, x: [v + max(0, x - i) for i, v in enumerate(part)]),
        gives(6, 8, 0, 5, 3),
    )
    yield Rule(
        "x times, take the last value of the range and put it first, moving the others along by one.",
        ("roll", lambda part, x: [part[(i - x) % len(part)] for i in range(len(part))]),
        gives(5, 3, 4, 7, 0),
    )
    yield Rule(
        "subtract x from every value that is greater than the first value of the range.",
        ("trim", lambda part, x: [v - x if v > part[0] else v for v in part]),
        gives(4, 5, 0, 3, 3),
    )
    yield Rule(
        "reverse the order of the values in the range, and replace each value v by x - v.",
        ("flip", lambda part, x: [x - v for v in reversed(part)]),
        gives(-1, -3, 2, -5, -2),
    )
    yield Rule(
        "rearrange the values by ascending v mod (x + 1); values that tie keep their order.",
        ("sort", lambda part, x: sorted(part, key=lambda v: v % (x + 1))),
        gives(0, 3, 4, 7, 5),
    )

    def pour(part: Values, x: int) -> Values:
        filled = list(accumulate(part, lambda before, v: v + max(0, before - x)))
        return [min(v, x) for v in filled[:-1]] + filled[-1:]

    yield Rule(
        "from the first value to the last but one, in turn: if the value is now above x, it becomes "
        "x and the excess is added to the next value.",
        ("pour", pour),
        gives(2, 2, 2, 2, 11),
    )
    yield Rule(
        "the 1st, 3rd, 5th, ... value v of the range becomes 2 * v + x.",
        ("boost", lambda part, x: [v if i % 2 else 2 * v + x for i, v in enumerate(part)]),
        gives(10, 7, 2, 5, 8),
    )


@Pool
def links(k: int = 2) -> Iterator[Rule[ReadingLink]]:
    yield Rule(
        "Once there has been a reading, every later operation first replaces its a by (a + r) mod n, "
        "where r is the latest reading.",
        ReadingLink(aim=lambda a, b, n, r: ((a + r) % n, b)),
        lambda link: link.aim(1, 5, 8, -3) == (6, 5),
    )
    yield Rule(
        "While the latest reading is odd, every operation first exchanges its a and b, and then "
        "replaces the new a by a / 2. Before the first reading, none does.",
        ReadingLink(aim=lambda a, b, n, r: (b // 2, a) if r % 2 else (a, b)),
        lambda link: [link.aim(1, 5, 8, r) for r in (3, 4)] == [(2, 1), (1, 5)],
    )
    yield Rule(
        "After a reading r has been taken, the first value of its range is set to r.",
        ReadingLink(mark=lambda part, r: [r, *part[1:]]),
        lambda link: link.mark([1, 5, 5], 7) == [7, 5, 5],
    )

    def lower(part: Values, r: int) -> Values:
        part[part.index(max(part))] -= k
        return part

    yield Rule(
        f"After a reading has been taken, {k} is subtracted from the greatest value in its range "
        "(of several, from the first).",
        ReadingLink(mark=lower),
        lambda link: link.mark([1, 5, 5], 7) == [1, 3, 5],
    )
    yield Rule(
        f"After a reading r has been taken, r mod {k + 1} is added to every value in its range.",
        ReadingLink(mark=lambda part, r: [v + r % (k + 1) for v in part]),
        lambda link: link.mark([1, 5, 5], 7) == [2, 6, 6],
    )


@Pool
def limits(k: int = 20) -> Iterator[Rule[Callable[[int], int]]]:
    yield Rule(
        f"each value in its range that is above {k} becomes {k}, and each below -{k} becomes -{k}.",
        lambda v: max(-k, min(k, v)),
        lambda limit: [limit(20), limit(-23)] == [20, -20],
    )
    yield Rule(
        f"each value v in its range becomes ((v + {k}) mod {2 * k}) - {k}.",
        lambda v: (v + k) % (2 * k) - k,
        lambda limit: [limit(20), limit(-23)] == [-20, 17],
    )
    yield Rule(
        f"each value v in its range with |v| above {k} becomes v mod 10.",
        lambda v: v % 10 if abs(v) > k else v,
        lambda limit: [limit(20), limit(-23)] == [20, 7],
    )
