"""Thousands of questions about the sound stretches within ranges of a list: the hard tasks.

Every measure can only fall when a stretch is shortened, so one sliding window finds how far a sound
stretch reaches from each position. Each question then has its own index over those reaches.
"""

import random
from typing import NamedTuple

from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    Rule,
    bullets,
    fill,
    lines,
    paragraphs,
)

_REFERENCE = """
    from bisect import bisect_left
    from collections import defaultdict, deque
    from itertools import accumulate

    def solve(values, limits, queries):
        n = len(values)
        sums = [0, *accumulate(values)]
        reach, end = [], 0
        $setup
        for start in range(n):
            while end < n:
                v = values[end]
                if end > start and ($broken):
                    break
                $enter
                end += 1
            reach.append(end)
            v = values[start]
            $leave
        $question
        return [answer(a, b + 1) for a, b in queries]
"""

_MEASURES = """
    from collections import Counter

    def measures(part):
        return [
            $measures
        ]
"""

_NAIVE = """
    $measures

    def solve(values, limits, queries):
        def sound(part):
            return len(part) == 1 or all(measure <= limit for measure, limit in zip(measures(part), limits))

        def answer(part):
            $question

        return [answer(values[a : b + 1]) for a, b in queries]
"""

_GENERATOR = """
    $measures

    def generate_tests(rng):
        def limits(values, length):
            # Each limit is what some real stretch measures, so that all of them bind, and exactly.
            starts = [rng.randint(0, max(0, len(values) - length)) for _ in range(3)]
            return [measures(values[start : start + length])[i] for i, start in enumerate(starts)]

        def case(n, count, top, length):
            values = [rng.randint(0, top) for _ in range(n)]
            queries = [sorted([rng.randrange(n), rng.randrange(n)]) for _ in range(count - 1)]
            return [values, limits(values, length), queries + [[0, n - 1]]]

        yield case(3, 1, 9, 2)[:2] + [[]]
        yield case(1, 1, 9, 1)
        yield case(7, 4, 0, 3)
        values, _, queries = case(8, 4, 999, 1)
        yield [values, [0, 0, 0], queries]
        values, _, queries = case(12, 4, 999, 1)
        yield [values, [1000000000] * 3, queries]
        for _ in range(8):
            yield case(rng.randint(6, 8), 2, 9, 4)
        for _ in range(27):
            yield case(rng.randint(14, 36), rng.randint(5, 9), rng.choice([4, 7, 12, 30]), rng.randint(4, 9))
        for length in (8, 400):
            values, level = [], rng.randint(300, 700)
            for move in rng.choices(range(-6, 7), k=5000):
                level = min(999, abs(level + move))
                values.append(level)
            queries = zip(rng.choices(range(1500), k=4000), rng.choices(range(3500, 5000), k=4000))
            yield [values, limits(values, length), [[a, b] for a, b in queries]]
"""


class _Measure(NamedTuple):
    """`whole` measures the list `part`. `grown` measures the window once `v`, at `end`, has entered it."""

    sentence: str
    whole: str
    grown: str
    setup: str = ""
    enter: str = ""
    leave: str = ""


def compose(rng: random.Random) -> Composition:
    measures = [rng.choice(pool) for pool in (_sizes(rng), _extremes(), _repeats(rng))]
    rng.shuffle(measures)
    question = _question(rng)
    spec = paragraphs(
        "Write `solve(values, limits, queries)`, which answers many questions about ranges of a list.",
        "`values` is a list of n integers from 0 to 999, at positions 0 to n - 1, "
        "where n is from 1 to 5,000. "
        "`limits` is a list of three integers from 0 to 1,000,000,000. `queries` is a list of 0 to 4,000 "
        "pairs `[a, b]` with 0 <= a <= b < n. Each stands for the range of positions a to b, both included.",
        "A stretch is one or more consecutive positions, with their values. A stretch of one position is "
        "always sound. A longer stretch is sound if it meets all of these conditions:",
        bullets(f"{each.sentence} is at most `limits[{i}]`." for i, each in enumerate(measures)),
        question.sentence,
        "Return the list of the answers, in the order of the queries. Going through the range of every "
        "query is too slow for the largest inputs.",
    )
    reference = fill(
        _REFERENCE,
        setup=lines(each.setup for each in measures),
        broken=" or ".join(f"{each.grown} > limits[{i}]" for i, each in enumerate(measures)),
        enter=lines(each.enter for each in measures),
        leave=lines(each.leave for each in measures),
        question=question.code,
    )
    whole = fill(_MEASURES, measures=lines(f"{each.whole}," for each in measures))
    return Composition(
        "range_queries",
        f"Sound stretches of the {rng.choice(['causeway', 'aqueduct', 'cable', 'towpath', 'sea wall'])}",
        spec,
        reference,
        fill(_GENERATOR, measures=whole),
        fill(_NAIVE, measures=whole, question=question.naive),
    )


def _sizes(rng: random.Random) -> list[_Measure]:
    k = rng.randint(2, 5)

    def between(sentence: str, cost: str) -> _Measure:
        return _Measure(
            sentence,
            f"sum({cost} for p, q in zip(part, part[1:]))",
            "costs[end] - costs[start]",
            f"costs = [0, *accumulate({cost} for p, q in zip(values, values[1:]))]",
        )

    return [
        _Measure("The sum of its values", "sum(part)", "sums[end + 1] - sums[start]"),
        _Measure(
            f"The sum of its odd values, plus {k} for each even value,",
            f"sum(v if v % 2 else {k} for v in part)",
            "costs[end + 1] - costs[start]",
            f"costs = [0, *accumulate(v if v % 2 else {k} for v in values)]",
        ),
        between("The sum of the absolute differences between its neighbouring values", "abs(p - q)"),
        between("The number of its values that are less than the one directly before them in it", "(q < p)"),
        between(
            "The total climb (the sum of the amounts by which its values exceed the one directly before "
            "them in it, where they do)",
            "max(0, q - p)",
        ),
    ]


def _extremes() -> list[_Measure]:
    def tracked(sentence: str, whole: str, grown: str) -> _Measure:
        queues = [(name, sign) for name, sign in (("highs", "<"), ("lows", ">")) if name in grown]
        return _Measure(
            sentence,
            whole,
            grown,
            lines(f"{name} = deque()" for name, _ in queues),
            lines(
                f"while {name} and {name}[-1] {sign} v:\n    {name}.pop()\n{name}.append(v)"
                for name, sign in queues
            ),
            lines(f"if {name}[0] == v:\n    {name}.popleft()" for name, _ in queues),
        )

    high, low = "max(v, highs[0])", "min(v, lows[0])"
    total, length = "sums[end + 1] - sums[start]", "(end + 1 - start)"
    return [
        tracked("Its greatest value minus its smallest", "max(part) - min(part)", f"{high} - {low}"),
        tracked("Its greatest value times its length", "max(part) * len(part)", f"{high} * {length}"),
        tracked(
            "The total that would have to be added to raise all its values to its greatest",
            "max(part) * len(part) - sum(part)",
            f"{high} * {length} - ({total})",
        ),
        tracked(
            "The total that would have to be taken away to lower all its values to its smallest",
            "sum(part) - min(part) * len(part)",
            f"{total} - {low} * {length}",
        ),
        tracked(
            "Its greatest value minus its smallest, plus its length,",
            "max(part) - min(part) + len(part)",
            f"{high} - {low} + {length}",
        ),
    ]


def _repeats(rng: random.Random) -> list[_Measure]:
    k = rng.randint(3, 6)

    def counted(sentence: str, whole: str, key: str, gain: str) -> _Measure:
        """`gain` is what `v` adds to the measure, given the counts of the window's other values."""
        return _Measure(
            sentence,
            whole,
            f"tally + {gain}",
            "counts, tally = defaultdict(int), 0",
            f"tally += {gain}\ncounts[{key}] += 1",
            f"counts[{key}] -= 1\ntally -= {gain}",
        )

    pairs = "The number of unordered pairs of different positions in it"
    return [
        counted("The number of different values in it", "len(set(part))", "v", "(counts[v] == 0)"),
        counted(
            "The sum of the different values in it, each counted once,",
            "sum(set(part))",
            "v",
            "(0 if counts[v] else v)",
        ),
        counted(
            "The number of different values that occur at least twice in it",
            "sum(count > 1 for count in Counter(part).values())",
            "v",
            "(counts[v] == 1)",
        ),
        counted(
            f"{pairs} that hold equal values",
            "sum(count * (count - 1) // 2 for count in Counter(part).values())",
            "v",
            "counts[v]",
        ),
        counted(
            f"{pairs} whose values add up to a multiple of {k}, such as 0,",
            f"sum(seen[-v % {k}] - (2 * v % {k} == 0) for seen in [Counter(v % {k} for v in part)] "
            "for v in part) // 2",
            f"v % {k}",
            f"counts[-v % {k}]",
        ),
    ]


_EVERY_STRETCH = "spans = [(i, j) for j in range(len(part) + 1) for i in range(j) if sound(part[i:j])]"

_BY_START = """
    def worth(start, stop):
        return $worth

    whole = [0, *accumulate(worth(start, stop) for start, stop in enumerate(reach))]
    $tables

    def answer(a, stop):
        cut = max(a, bisect_left(reach, stop))
        return whole[cut] - whole[a] + $clipped
"""

_LONGEST = """
    table = [[($worth, -start) for start, stop in enumerate(reach)]]
    while 2 ** len(table) <= n:
        table.append(list(map(max, table[-1], table[-1][2 ** (len(table) - 1) :])))

    def answer(a, stop):
        start = max(a, bisect_left(reach, stop))
        best = $worth, -start
        if start > a:
            level = (start - a).bit_length() - 1
            best = max(best, table[level][a], table[level][start - 2**level])
        return [best[0], -best[1] - a]
"""

_PIECES = """
    onward = [min(n, stop + $gap) for stop in reach] + [n]
    jumps = [onward]
    while 2 ** len(jumps) <= n:
        jumps.append([jumps[-1][start] for start in jumps[-1]])
    totals = [0] * (n + 1)
    for start in reversed(range(n)):
        stop = reach[start]
        totals[start] = $worth + $sign * totals[onward[start]]

    def answer(a, end):
        start, count = a, 0
        for level in reversed(range(len(jumps))):
            if jumps[level][start] < end:
                start, count = jumps[level][start], count + 2**level
        stop = min(end, reach[start])
        return [count + 1, totals[a] + ($sign) ** count * ($worth - totals[start])]
"""

_PIECES_NAIVE = """
    worths = []
    while part:
        length = 1
        while length < len(part) and sound(part[: length + 1]):
            length += 1
        piece, part = part[:length], part[length + $gap :]
        worths.append($worth)
    return [len(worths), sum(worth * ($sign) ** i for i, worth in enumerate(worths))]
"""


def _question(rng: random.Random) -> Rule:
    return rng.choice([_every_stretch, _best_stretch, _pieces, _pieces])(rng)


def _every_stretch(rng: random.Random) -> Rule:
    start = "The answer to a query is an integer:"
    within = "sound stretches that lie within its range"
    return rng.choice(
        [
            Rule(
                f"{start} the number of {within}.",
                fill(
                    _BY_START, worth="stop - start", tables="", clipped="(stop - cut) * (stop - cut + 1) // 2"
                ),
                f"{_EVERY_STRETCH}\nreturn len(spans)",
            ),
            Rule(
                f"{start} the sum of the lengths of all {within}.",
                fill(
                    _BY_START,
                    worth="(stop - start) * (stop - start + 1) // 2",
                    tables="",
                    clipped="(stop - cut) * (stop - cut + 1) * (stop - cut + 2) // 6",
                ),
                f"{_EVERY_STRETCH}\nreturn sum(j - i for i, j in spans)",
            ),
            Rule(
                f"{start} take the sum of the values of each of the {within}, and add up those sums.",
                "twice = [0, *accumulate(sums)]\n"
                + fill(
                    _BY_START,
                    worth="twice[stop + 1] - twice[start + 1] - (stop - start) * sums[start]",
                    tables="weighted = [0, *accumulate(i * total for i, total in enumerate(sums))]",
                    clipped="2 * (weighted[stop + 1] - weighted[cut]) "
                    "- (cut + stop) * (twice[stop + 1] - twice[cut])",
                ),
                f"{_EVERY_STRETCH}\nreturn sum(sum(part[i:j]) for i, j in spans)",
            ),
        ]
    )


def _best_stretch(rng: random.Random) -> Rule:
    worth = rng.choice(
        [
            Rule("length", "stop - start", "j - i"),
            Rule("sum of values", "sums[stop] - sums[start]", "sum(part[i:j])"),
        ]
    )
    return Rule(
        f"For a query, find the sound stretch with the greatest {worth.sentence} that lies within its range; "
        "of several, the one that starts first. The answer is a list of two integers: "
        f"that {worth.sentence}, "
        "and the stretch's first position minus a.",
        fill(_LONGEST, worth=worth.code),
        f"""
        {_EVERY_STRETCH}
        i, j = min(spans, key=lambda span: [(-({worth.naive}), i) for i, j in [span]])
        return [{worth.naive}, i]
        """,
    )


def _pieces(rng: random.Random) -> Rule:
    gap, sign = rng.randint(0, 2), rng.choice([1, -1])
    worth = rng.choice(
        [
            Rule("the square of its length", "(stop - start) ** 2", "length**2"),
            Rule("its first value plus its last", "values[start] + values[stop - 1]", "piece[0] + piece[-1]"),
            Rule(
                "its length times the sum of its values",
                "(stop - start) * (sums[stop] - sums[start])",
                "length * sum(piece)",
            ),
        ]
    )
    onward = ["directly after it", "after skipping one position", "after skipping two positions"][gap]
    total = (
        "the sum of their worths"
        if sign > 0
        else "the worth of the first, minus that of the second, plus that of the third, and so on"
    )
    return Rule(
        "For a query, cut its range into pieces. The first piece starts at a. A piece is the longest sound "
        f"stretch from its start that does not go past b. The next piece starts {onward}, unless that start "
        f"would be past b. The worth of a piece is {worth.sentence} (a piece may be a single value). "
        f"The answer is a list of two integers: the number of pieces, and {total}.",
        fill(_PIECES, gap=gap, sign=sign, worth=worth.code),
        fill(_PIECES_NAIVE, gap=gap, sign=sign, worth=worth.naive),
    )
