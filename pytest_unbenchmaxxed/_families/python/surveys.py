"""The hard tasks of `range_queries`: sums over every stretch of 10^11 values, between edits that last.

The reference keeps the list as arithmetic progressions. A value leads as many stretches as its reach
to the left times its reach to the right. Along a progression one reach is 1, and the other is the floor
of a linear function, which Euclid's algorithm sums.
"""

import random
from collections.abc import Callable, Iterator
from math import comb
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import Cases, Draft, Pool, Rule, bullets, paragraphs, python_task

MODULUS = 1_000_000_007

Runs = list[tuple[int, int, int]]
"""Progressions, each with its count, its first value and its step."""
Sums = tuple[int, int, int]


class RangeEdit(NamedTuple):
    """Both functions take the range, and then the operands that `form` names."""

    form: str
    of_values: Callable[..., list[int]]
    of_runs: Callable[..., Runs]


def compose(rng: random.Random) -> Draft:
    extreme, sign = rng.choice([("greatest", 1), ("smallest", -1)])
    first = rng.random() < 0.5
    edits = [rng.choice(pool()) for pool in (slopes, bounds, moves)]
    (p, q), unit = rng.sample(range(1, 30), 2), rng.randint(2, 4)
    forms = [rule.code.form for rule in edits]
    of_runs = {rule.code.form.split()[0]: rule.code.of_runs for rule in edits}
    of_values = {rule.code.form.split()[0]: rule.code.of_values for rule in edits}

    def solve(progressions: Runs, operations: list[str]) -> list[list[int]]:
        runs, answers = progressions, []
        for kind, *numbers in map(str.split, operations):
            a, b, *extra = map(int, numbers)
            rest, tail = split(runs, b + 1)
            head, part = split(rest, a)
            if kind == "survey":
                value, before, after = survey(scaled(part if first else backwards(part), sign), unit, *extra)
                cost = p * before + q * after if first else p * after + q * before
                answers.append([sign * value % MODULUS, cost % MODULUS])
            else:
                runs = head + of_runs[kind](part, *extra) + tail
        return answers

    def naive(progressions: Runs, operations: list[str]) -> list[list[int]]:
        values, answers = spelled_out(progressions), []
        for kind, *numbers in map(str.split, operations):
            a, b, *extra = map(int, numbers)
            if kind != "survey":
                values[a : b + 1] = of_values[kind](values[a : b + 1], *extra)
                continue
            total = cost = 0
            for start in range(a, b + 1):
                leader = start
                for end in range(start, min(b + 1, start + extra[0])):
                    lead = sign * (values[end] - values[leader])
                    if lead > 0 if first else lead >= 0:
                        leader = end
                    if (end - start + 1) % unit == 0:
                        total, cost = total + values[leader], cost + p * (leader - start) + q * (end - leader)
            answers.append([total % MODULUS, cost % MODULUS])
        return answers

    spec = paragraphs(
        "Write `solve(progressions, operations)`, which edits and surveys ranges of a very long list of "
        "integers.",
        "`progressions` holds 1 to 10 lists `[count, first, step]`. Each stands for `count` values: first, "
        "first + step, first + 2 * step, and so on. One after another they make up the list, whose positions "
        "are numbered from 0. `count` is from 1 to 10^10, `first` from -10^16 to 10^16, and `step` from "
        "-100,000 to 100,000.",
        "`operations` is a list of 0 to 36 strings, carried out in order, of which at most 3 are surveys. "
        "Each is a name followed by integers in decimal, all separated by single spaces. It concerns the "
        "range of positions a to b, both included, where a <= b and both are positions of the list. An x is "
        "from -10^15 to 10^15, and a y from -100,000 to 100,000. Edits last.",
        bullets(
            [f"`{rule.code.form}`: {rule.sentence}" for rule in edits]
            + ["`survey a b w`: changes nothing, and is answered as follows; w is from 1 to 10^11."]
        ),
        "A stretch is one or more consecutive positions. Its leader is the position in it with the "
        f"{extreme} value; of several, the {'first' if first else 'last'}. The answer to a survey is a list "
        f"of two sums over all stretches within its range whose length is a multiple of {unit} and at most "
        f"w: the sum of the leader's value, and the sum of the stretch's cost, which is {p} for each of its "
        f"positions before the leader plus {q} for each after it. Give each sum mod {MODULUS:,}, as an "
        f"integer from 0 to {MODULUS - 1:,}.",
        "Return the list of the answers to the surveys, in order. The list can be far too long to store or "
        "to go through.",
    )
    title = f"Surveys of the {rng.choice(['causeway', 'aqueduct', 'cable', 'towpath', 'sea wall'])}"
    return python_task(title, spec, solve, lambda rng: cases(rng, forms, sign), naive)


def spelled_out(runs: Runs) -> list[int]:
    return [first + step * k for count, first, step in runs for k in range(count)]


def backwards(runs: Runs) -> Runs:
    return [(count, first + step * (count - 1), -step) for count, first, step in reversed(runs)]


def scaled(runs: Runs, sign: int) -> Runs:
    return [(count, sign * first, sign * step) for count, first, step in runs]


def split(runs: Runs, at: int) -> tuple[Runs, Runs]:
    head, tail = [], []
    for count, first, step in runs:
        kept = max(0, min(count, at))
        at -= count
        if kept:
            head.append((kept, first, step))
        if kept < count:
            tail.append((count - kept, first + step * kept, step))
    return head, tail


def survey(runs: Runs, unit: int, longest: int) -> Sums:
    """With the first greatest value as leader: the sums of it, and of the places before and after it."""
    parts = []
    for count, first, step in runs:
        head, tail = split([(count, first, step)], count - 1 if step > 0 else 1)
        parts += head + tail
    mirror = backwards(parts)
    value = before = after = 0
    for i, (count, first, step) in enumerate(parts):
        earlier, later = mirror[len(parts) - i :], parts[i + 1 :]
        if count == 1:
            left = reaches(1, first, 0, earlier, 1, longest)[0]
            right = reaches(1, first + 1, 0, later, 1, longest)[0]
            number, ahead, behind = around(left, right, unit, longest)
            value, before, after = value + first * number, before + ahead, after + behind
        elif step > 0:
            f, g, h = reaches(count, first, step, earlier, unit, longest // unit)
            value, before = value + first * f + step * g, before + unit * (h + f) // 2 - f
        else:
            last = first + step * (count - 1)
            f, g, h = reaches(count, last + 1, -step, later, unit, longest // unit)
            value, after = value + last * f - step * g, after + unit * (h + f) // 2 - f
    return value, before, after


def around(left: int, right: int, unit: int, longest: int) -> Sums:
    """The stretches with fewer than `left` values before one leader and fewer than `right` after it."""
    number = before = after = 0
    for i in range(unit):
        j = unit - 1 - i
        lefts, rights = len(range(i, left, unit)), len(range(j, right, unit))
        for p, q, sign in (0, 0, 1), (lefts, 0, -1), (0, rights, -1), (lefts, rights, 1):
            room = max(0, longest // unit - p - q)
            flat, tall = sign * comb(room + 1, 2), sign * comb(room + 1, 3)
            number += flat
            before += i * flat + unit * (tall + p * flat)
            after += j * flat + unit * (tall + q * flat)
    return number, before, after


def reaches(count: int, first: int, step: int, earlier: Runs, unit: int, most: int) -> Sums:
    """For a run that never falls: `floors` of the units back to a value at least as great, up to `most`."""
    done = gap = f = g = h = 0

    def settle(bound: int, a: int, b: int, c: int) -> None:
        nonlocal done, f, g, h
        if done < count and first + step * done <= bound:
            stop = min(count, (bound - first) // step + 1) if step else count
            full = min(stop, max(done, -((b - most * c * unit) // a)))
            for end, line in (full, (a, b + a * done, c * unit)), (stop, (0, most, 1)):
                if done < end:
                    u, v, w = floors(*line, end - done - 1)
                    done, f, g, h = end, f + u, g + v + done * u, h + w

    for n, near, rise in earlier:
        settle(near, 1, gap + 1, 1)
        if rise > 0:
            settle(near + rise * (n - 1), step + rise, first - near - 1 + rise * (gap + 2), rise)
        if done == count:
            break
        gap += n
    settle(first + step * count, 1, gap + 1, 1)
    return f, g, h


def floors(a: int, b: int, c: int, n: int) -> Sums:
    """The sums of f, k * f and f * f for k from 0 to n, where f = (a * k + b) // c."""
    p, q, a, b = a // c, b // c, a % c, b % c
    m = (a * n + b) // c
    u, v, w = floors(c, c - b - 1, a, m - 1) if m else (0, 0, 0)
    f, g, h = n * m - u, (m * n * (n + 1) - w - u) // 2, n * m * m - 2 * v - u
    ones, ks, squares = n + 1, n * (n + 1) // 2, n * (n + 1) * (2 * n + 1) // 6
    h += 2 * p * g + 2 * q * f + p * p * squares + 2 * p * q * ks + q * q * ones
    return f + p * ks + q * ones, g + p * squares + q * ks, h


def cases(rng: random.Random, forms: list[str], sign: int) -> Cases:
    def case(
        pieces: int, longest: int, steep: int, height: int, edits: int, asks: int, shape: str = ""
    ) -> Any:
        runs: list[list[int]] = []
        for i in range(pieces):
            count = rng.randint(1 + longest // 3, longest) if longest > 1 else 1
            first, step = rng.randint(-height, height), rng.randint(-steep, steep)
            if shape == "bowl":
                # Long slopes face each other, so that every value sees across to a different one.
                step = rng.randint(steep // 3, steep) * sign * (1 if i % 4 > 1 else -1)
                first = runs[-1][1] + runs[-1][0] * runs[-1][2] if i else 0
            runs.append([count, first, step])
        n = sum(count for count, _, _ in runs)
        kinds = rng.choices(forms, k=edits) + ["survey a b w"] * (asks - 1)
        rng.shuffle(kinds)
        operations = []
        for kind, _, _, *operands in map(str.split, kinds + ["survey a b w"] * min(1, asks)):
            a = rng.randrange(n)
            b = rng.randint(a, min(n - 1, a + n // rng.choice([1, 3, 9])))
            if kind == "survey" and rng.random() < 0.9:
                a, b = rng.randint(0, n // 5), n - 1 - rng.randint(0, n // 5)
            spans = {"x": (-height, height), "y": (-steep, steep), "d": (0, b - a)}
            spans["w"] = rng.choice([(1 + n // 20, 1 + n // 4), (1 + n // 6, n)])
            numbers = [a, b, *(rng.randint(*spans[operand]) for operand in operands)]
            operations.append(" ".join([kind, *map(str, numbers)]))
        return [runs, operations]

    yield from (case(2, 3, 2, 5, 1, 0), case(1, 1, 3, 9, 2, 2))
    yield from (case(3, 4, 0, 0, 0, 2), case(6, 1, 0, 2, 1, 2))
    for _ in range(8):
        yield case(2, 4, 3, 6, rng.randint(1, 2), 1)
    for _ in range(28):
        (steep, height), shape = rng.choice([(1, 2), (2, 6), (5, 15), (9, 40)]), rng.choice(["rough", "bowl"])
        yield case(rng.randint(3, 6), rng.choice([7, 16]), steep, height, rng.randint(2, 7), 3, shape)
    for shape in "bowl", "rough":
        yield case(10, 10**10, 10**5, 3 * 10**14, 27, 3, shape)
    yield case(10, 10**10, 2, 1, 33, 3)


def gives(after: list[int], *operands: int) -> Callable[[RangeEdit], bool]:
    """An edit's example: what both its functions make of the values 1, 3, 5, 4."""
    runs = [(3, 1, 2), (1, 4, 0)]
    return lambda edit: (
        edit.of_values(spelled_out(runs), *operands) == spelled_out(edit.of_runs(runs, *operands)) == after
    )


@Pool
def slopes() -> Iterator[Rule[RangeEdit]]:
    def ramp(part: list[int], x: int, y: int) -> list[int]:
        return [v + x + y * i for i, v in enumerate(part)]

    def ramped(runs: Runs, x: int, y: int) -> Runs:
        made = []
        for count, first, step in runs:
            made.append((count, first + x, step + y))
            x += y * count
        return made

    each = "the value v at each position p of the range becomes"
    yield Rule(
        f"{each} v + x + y * (p - a).",
        RangeEdit("ramp a b x y", ramp, ramped),
        gives([11, 14, 17, 17], 10, 1),
    )
    yield Rule(
        f"{each} v + x + y * (b - p).",
        RangeEdit(
            "tilt a b x y",
            lambda part, x, y: ramp(part[::-1], x, y)[::-1],
            lambda runs, x, y: backwards(ramped(backwards(runs), x, y)),
        ),
        gives([14, 15, 16, 14], 10, 1),
    )
    yield Rule(
        f"{each} x + y * (p - a) - v.",
        RangeEdit(
            "invert a b x y",
            lambda part, x, y: ramp([-v for v in part], x, y),
            lambda runs, x, y: ramped(scaled(runs, -1), x, y),
        ),
        gives([9, 8, 7, 9], 10, 1),
    )


@Pool
def bounds() -> Iterator[Rule[RangeEdit]]:
    def capped(runs: Runs, x: int) -> Runs:
        made = []
        for count, first, step in runs:
            at = (x - first) // step + 1 if step else count
            for [(n, v, s)] in filter(None, split([(count, first, step)], at)):
                made.append((n, v, s) if max(v, v + s * (n - 1)) <= x else (n, x, 0))
        return made

    yield Rule(
        "every value of the range that is above x becomes x.",
        RangeEdit("cap a b x", lambda part, x: [min(v, x) for v in part], capped),
        gives([1, 3, 3, 3], 3),
    )
    yield Rule(
        "every value of the range that is below x becomes x.",
        RangeEdit(
            "lift a b x",
            lambda part, x: [max(v, x) for v in part],
            lambda runs, x: scaled(capped(scaled(runs, -1), -x), -1),
        ),
        gives([3, 3, 5, 4], 3),
    )


@Pool
def moves() -> Iterator[Rule[RangeEdit]]:
    yield Rule(
        "the order of the range's values is reversed.",
        RangeEdit("reverse a b", lambda part: part[::-1], backwards),
        gives([4, 5, 3, 1]),
    )
    yield Rule(
        "the first d values of the range move to its end, keeping their order; d is from 0 to b - a.",
        RangeEdit(
            "roll a b d",
            lambda part, d: part[d:] + part[:d],
            lambda runs, d: split(runs, d)[1] + split(runs, d)[0],
        ),
        gives([5, 4, 1, 3], 2),
    )
    yield Rule(
        "the first d values of the range move to its end, in reverse order; d is from 0 to b - a.",
        RangeEdit(
            "fold a b d",
            lambda part, d: part[d:] + part[:d][::-1],
            lambda runs, d: split(runs, d)[1] + backwards(split(runs, d)[0]),
        ),
        gives([5, 4, 3, 1], 2),
    )
