"""Ranges that are filtered, reshaped and summed up by drawn steps: the easy and medium tasks."""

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
from pytest_unbenchmaxxed._records import Difficulty

_READING = """
    from collections import Counter
    from itertools import accumulate, groupby

    def positions(a, b, n):
        $positions

    def reading(part):
        $steps
        $summary
"""

_EASY = """
    $reading

    def solve(values, queries):
        return [reading([values[i] for i in positions(a, b, len(values))]) for a, b in queries]
"""

_MEDIUM = """
    $reading

    def solve(values, operations):
        values, n, answers = list(values), len(values), []
        for kind, a, b, *extra in operations:
            $before
            places = positions(a, b, n)
            part = [values[i] for i in places]
            if kind == "read":
                answers.append(reading(part))
                $after
            else:
                [x] = extra
                $updates
            for i, value in zip(places, part):
                values[i] = $limit
        return answers
"""

_GENERATOR = """
    def generate_tests(rng):
        def request(n):
            a, b = rng.randrange(n), rng.randrange(n)
            $request

        def case(n, count, low, high):
            values = [rng.randint(low, high) for _ in range(n)]
            $ending

        yield case(3, 0, -9, 9)
        yield case(1, 3, -9, 9)
        yield case(6, 4, 0, 0)
        yield case(8, 5, -99, -90)
        for _ in range(8):
            yield case(rng.randint(6, 8), 3, -3, 9)
        for _ in range(28):
            low, high = rng.choice([(-3, 4), (0, 6), (-9, 12), (-20, 30), (-99, 99)])
            yield case(rng.randint(8, 24), rng.randint(7, 14), low, high)
        $large
"""

_EASY_REQUESTS = {
    "request": "return [a, b]",
    "ending": "return [values, [request(n) for _ in range(count)]]",
    "large": "",
}


class _Link(NamedTuple):
    """How a reading affects what follows: code for before any operation, and for after a reading."""

    sentence: str
    before: str = ""
    after: str = ""


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    medium = difficulty == "medium"
    span, summary = _span(rng), _summary(rng)
    steps = [rng.choice(_filters(rng)), *rng.sample(_reshapings(rng), 2 if medium else 1)]
    rng.shuffle(steps)
    reading = fill(
        _READING,
        positions=span.code,
        steps=lines(step.code for step in steps),
        summary=summary.code,
    )
    explanation = paragraphs(
        f"The range from a to b is a sequence of positions. {span.sentence}",
        "To take the reading of a range, copy its values, in the range's order, and put the copy through "
        "these steps. Each works on what the step before left.",
        numbered(
            [
                *(step.sentence for step in steps),
                f"The reading is {summary.sentence}",
            ]
        ),
        "Division rounds toward minus infinity, "
        "and `v mod m` lies between 0 and m - 1 even when v is negative.",
    )
    spec, reference, generator = _medium(rng, explanation, reading) if medium else _easy(explanation, reading)
    title = f"Readings from the {rng.choice(['tide', 'seismic', 'pollen', 'beacon', 'glacier'])} log"
    return Composition("range_queries", title, spec, reference, generator)


def _easy(explanation: str, reading: str) -> tuple[str, str, str]:
    spec = paragraphs(
        "Write `solve(values, queries)`, which takes readings of ranges of a list.",
        "`values` is a list of n integers from -99 to 99, at positions 0 to n - 1, where n is from 1 to 24. "
        "`queries` is a list of 0 to 14 pairs `[a, b]` of positions. Queries do not change `values`.",
        explanation,
        "Return a list of integers: for each query, in order, the reading of the range from a to b.",
    )
    return spec, fill(_EASY, reading=reading), fill(_GENERATOR, **_EASY_REQUESTS)


def _medium(rng: random.Random, explanation: str, reading: str) -> tuple[str, str, str]:
    updates = dict(rng.sample(_updates(), 3))
    link, limit = _link(rng), _limit(rng)
    spec = paragraphs(
        "Write `solve(values, operations)`, which changes ranges of a list and takes readings of them.",
        "`values` is a list of n integers from -99 to 99, at positions 0 to n - 1, where n is from 1 to 600. "
        "`operations` is a list of 0 to 160 operations, carried out in order. Each is one of the lists below "
        "and concerns the range from a to b, where a and b are positions and x is an integer from 1 to 9. "
        '"First", "next" and the like follow the order of the range.',
        bullets(
            [
                '`["read", a, b]`: take the reading of the range.',
                *(f'`["{kind}", a, b, x]`: {rule.sentence}' for kind, rule in updates.items()),
            ]
        ),
        f"{link.sentence} At the very end of every operation, readings included, {limit.sentence}",
        explanation,
        "Return the list of readings, in order, as integers.",
    )
    reference = fill(
        _MEDIUM,
        reading=reading,
        before=link.before,
        after=link.after,
        updates=lines(
            fill("if kind == $kind:\n    $code", kind=repr(kind), code=rule.code)
            for kind, rule in updates.items()
        ),
        limit=limit.code,
    )
    generator = fill(
        _GENERATOR,
        request=f"""
            if rng.random() < 0.4:
                return ["read", a, b]
            return [rng.choice({list(updates)}), a, b, rng.randint(1, 9)]
        """,
        ending="""
            last = [["read", rng.randint(0, n // 4), n - 1]] if count else []
            return [values, [request(n) for _ in range(count - 1)] + last]
        """,
        large="yield case(600, 160, -99, 99)\nyield case(rng.randint(550, 600), 150, -20, 30)",
    )
    return spec, reference, generator


def _span(rng: random.Random) -> Rule:
    return rng.choice(
        [
            Rule(
                "It runs upward from the smaller of a and b to the larger, both included.",
                "return range(min(a, b), max(a, b) + 1)",
            ),
            Rule(
                "It runs from a to b, both included: upward if a <= b, and otherwise downward.",
                "return range(a, b + 1) if a <= b else range(a, b - 1, -1)",
            ),
            Rule(
                "It runs upward from a to b, both included. If a > b, it runs from a to n - 1 and goes on "
                "from 0 to b.",
                "return range(a, b + 1) if a <= b else [*range(a, n), *range(b + 1)]",
            ),
            Rule(
                "It starts at a and runs upward, going on at 0 after n - 1, and stops just before it would "
                "reach b. If a equals b, it takes in all n positions, starting at a.",
                "return range(a, b) if a < b else [*range(a, n), *range(b)]",
            ),
            Rule(
                "If a <= b, it runs upward from a to b, both included. Otherwise it is every position that "
                "is not strictly between b and a, in ascending order.",
                "return range(a, b + 1) if a <= b else [*range(b + 1), *range(a, n)]",
            ),
        ]
    )


def _filters(rng: random.Random) -> list[Rule]:
    k, gap, empty = rng.randint(3, 5), rng.randint(2, 4), rng.choice([0, -1, -100])
    return [
        Rule(
            f"Remove every value v with v mod {k} equal to that of the last value, but keep the last itself.",
            f"part = [v for v in part[:-1] if (v - part[-1]) % {k}] + part[-1:]",
        ),
        Rule(
            "Keep only the last occurrence of each value, leaving those in their order.",
            "part = list(dict.fromkeys(reversed(part)))[::-1]",
        ),
        Rule(
            f"Go through the values in order. Keep the first, and keep each later one only if it differs by "
            f"at least {gap} from the latest one kept.",
            f"""
            kept = part[:1]
            for v in part[1:]:
                if abs(v - kept[-1]) >= {gap}:
                    kept.append(v)
            part = kept
            """,
        ),
        Rule(
            "Remove, all at once, every value that is greater than both of its neighbours. The first and the "
            "last value stay.",
            """
            peaks = {i for i in range(1, len(part) - 1) if part[i - 1] < part[i] > part[i + 1]}
            part = [v for i, v in enumerate(part) if i not in peaks]
            """,
        ),
        Rule(
            "Remove every occurrence of the greatest value. If that leaves nothing, skip the other steps: "
            f"the reading is {empty}.",
            f"""
            greatest = max(part)
            part = [v for v in part if v != greatest]
            if not part:
                return {empty}
            """,
        ),
        Rule(
            "Keep only the values that are at least the exact mean of the sequence.",
            "total = sum(part)\npart = [v for v in part if v * len(part) >= total]",
        ),
        Rule(
            f"Remove, all at once, every value that comes directly after a value v with v mod {k} = 0, "
            "whether or not that one is removed too.",
            f"part = part[:1] + [v for before, v in zip(part, part[1:]) if before % {k}]",
        ),
    ]


def _reshapings(rng: random.Random) -> list[Rule]:
    k = rng.randint(2, 4)
    return [
        Rule(
            "Replace every value but the first by itself minus the value before it, all at once.",
            "part = part[:1] + [v - before for before, v in zip(part, part[1:])]",
        ),
        Rule(
            "Replace each longest possible run of consecutive values that are all even, or all odd, by the "
            "sum of that run.",
            "part = [sum(run) for _, run in groupby(part, lambda v: v % 2)]",
        ),
        Rule(
            f"Multiply the values by 1, 2, and so on up to {k + 1}, in order, then start again from 1.",
            f"part = [v * (i % {k + 1} + 1) for i, v in enumerate(part)]",
        ),
        Rule(
            "Take the values two at a time from the start, and replace each pair by its sum / 2. "
            "A last value without a partner stays.",
            "part = [sum(part[i : i + 2]) // len(part[i : i + 2]) for i in range(0, len(part), 2)]",
        ),
        Rule(
            "Replace each value by a running total. The total starts at 0; each value in turn is added to "
            f"it, and if it is then below -{k} it is set to 0, before it replaces that value.",
            f"part = list(accumulate(part, lambda t, v: t + v if t + v >= -{k} else 0, initial=0))[1:]",
        ),
        Rule(
            "Move the values that are less than the first one to the front, keeping the order among those "
            f"that move and among those that stay, and add {k} to each that moves.",
            f"part = [v + {k} for v in part if v < part[0]] + [v for v in part if v >= part[0]]",
        ),
        Rule(
            "Add to each value the number of times it occurs in the sequence, all at once.",
            "counts = Counter(part)\npart = [v + counts[v] for v in part]",
        ),
    ]


def _summary(rng: random.Random) -> Rule:
    k = rng.randint(2, 3)
    return rng.choice(
        [
            Rule(
                "the first value, minus the second, plus the third, and so on with alternating signs.",
                "return sum(part[::2]) - sum(part[1::2])",
            ),
            Rule(
                "the median (of two middle values, the smaller) times the number of values.",
                "return sorted(part)[(len(part) - 1) // 2] * len(part)",
            ),
            Rule(
                f"the sum of the {k} greatest values, repeats counted (of all, if there are fewer), minus "
                "the last value.",
                f"return sum(sorted(part)[-{k}:]) - part[-1]",
            ),
            Rule(
                "the greatest sum of one or more consecutive values.",
                "return max(accumulate(part, lambda best, v: v + max(best, 0)))",
            ),
            Rule(
                "the sum of each value times its place in the sequence, where the first has place 1.",
                "return sum(place * v for place, v in enumerate(part, 1))",
            ),
            Rule(
                "the commonest value (of several, the one that occurs first) plus the sum of all values.",
                "return Counter(part).most_common(1)[0][0] + sum(part)",
            ),
            Rule(
                "the sum of the absolute differences between neighbouring values, plus the smallest value.",
                "return sum(abs(p - q) for p, q in zip(part, part[1:])) + min(part)",
            ),
        ]
    )


def _updates() -> list[tuple[str, Rule]]:
    return [
        (
            "ramp",
            Rule(
                "add x to the first value, x - 1 to the next, and so on down to 1; later values stay.",
                "part = [v + max(0, x - i) for i, v in enumerate(part)]",
            ),
        ),
        (
            "roll",
            Rule(
                "x times, take the last value of the range and put it first, moving the others along by one.",
                "part = [part[(i - x) % len(part)] for i in range(len(part))]",
            ),
        ),
        (
            "trim",
            Rule(
                "subtract x from every value that is greater than the first value of the range.",
                "part = [v - x if v > part[0] else v for v in part]",
            ),
        ),
        (
            "flip",
            Rule(
                "reverse the order of the values in the range, and replace each value v by x - v.",
                "part = [x - v for v in reversed(part)]",
            ),
        ),
        (
            "sort",
            Rule(
                "rearrange the values by ascending v mod (x + 1); values that tie keep their order.",
                "part.sort(key=lambda v: v % (x + 1))",
            ),
        ),
        (
            "pour",
            Rule(
                "from the first value to the last but one, in turn: if the value is now above x, it becomes "
                "x and the excess is added to the next value.",
                """
                for i in range(len(part) - 1):
                    excess = max(0, part[i] - x)
                    part[i] -= excess
                    part[i + 1] += excess
                """,
            ),
        ),
        (
            "boost",
            Rule(
                "the 1st, 3rd, 5th, ... value v of the range becomes 2 * v + x.",
                "part[::2] = [2 * v + x for v in part[::2]]",
            ),
        ),
    ]


def _link(rng: random.Random) -> _Link:
    k = rng.randint(2, 7)
    return rng.choice(
        [
            _Link(
                "Once there has been a reading, every later operation first replaces its a by (a + r) mod n, "
                "where r is the latest reading.",
                before="if answers:\n    a = (a + answers[-1]) % n",
            ),
            _Link(
                "While the latest reading is odd, every operation first exchanges its a and b, and then "
                "replaces the new a by a / 2. Before the first reading, none does.",
                before="if answers and answers[-1] % 2:\n    a, b = b // 2, a",
            ),
            _Link(
                "After a reading r has been taken, the first value of its range is set to r.",
                after="part[0] = answers[-1]",
            ),
            _Link(
                f"After a reading has been taken, {k} is subtracted from the greatest value in its range "
                "(of several, from the first).",
                after=f"part[part.index(max(part))] -= {k}",
            ),
            _Link(
                f"After a reading r has been taken, r mod {k + 1} is added to every value in its range.",
                after=f"part = [v + answers[-1] % {k + 1} for v in part]",
            ),
        ]
    )


def _limit(rng: random.Random) -> Rule:
    k = 5 * rng.randint(4, 12)
    return rng.choice(
        [
            Rule(
                f"each value in its range that is above {k} becomes {k}, and each below -{k} becomes -{k}.",
                f"max(-{k}, min({k}, value))",
            ),
            Rule(
                f"each value v in its range becomes ((v + {k}) mod {2 * k}) - {k}.",
                f"(value + {k}) % {2 * k} - {k}",
            ),
            Rule(
                f"each value v in its range with |v| above {k} becomes v mod 10.",
                f"value % 10 if abs(value) > {k} else value",
            ),
        ]
    )
