"""Sums over every stretch of a list of 10^11 values, between edits that last: the hard tasks.

The reference keeps the list as arithmetic progressions. A value leads as many stretches as its reach
to the left times its reach to the right. Along a progression one reach is 1, and the other is the floor
of a linear function, which Euclid's algorithm sums.
"""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    Rule,
    bullets,
    fill,
    lines,
    paragraphs,
)

_REFERENCE = """
    from math import comb

    UNIT = $unit

    def floors(a, b, c, n):
        # The sums of f, k * f and f * f for k from 0 to n, where f = (a * k + b) // c.
        p, q, a, b = a // c, b // c, a % c, b % c
        m = (a * n + b) // c
        f = g = h = 0
        if m:
            u, v, w = floors(c, c - b - 1, a, m - 1)
            f, g, h = n * m - u, (m * n * (n + 1) - w - u) // 2, n * m * m - 2 * v - u
        ones, ks, squares = n + 1, n * (n + 1) // 2, n * (n + 1) * (2 * n + 1) // 6
        return (
            f + p * ks + q * ones,
            g + p * squares + q * ks,
            h + 2 * p * g + 2 * q * f + p * p * squares + 2 * p * q * ks + q * q * ones,
        )

    def backwards(runs):
        return [(count, first + step * (count - 1), -step) for count, first, step in reversed(runs)]

    def split(runs, at):
        head, tail = [], []
        for count, first, step in runs:
            kept = max(0, min(count, at))
            at -= count
            if kept:
                head.append((kept, first, step))
            if kept < count:
                tail.append((count - kept, first + step * kept, step))
        return head, tail

    def scaled(runs, sign):
        return [(count, sign * first, sign * step) for count, first, step in runs]

    def capped(runs, x):
        made = []
        for count, first, step in runs:
            at = (x - first) // step + 1 if step else count
            for [(n, v, s)] in filter(None, split([(count, first, step)], at)):
                made.append((n, v, s) if max(v, v + s * (n - 1)) <= x else (n, x, 0))
        return made

    def reaches(count, first, step, earlier, unit, most):
        # For a run that never falls: the distance back to an earlier value at least as great, in whole
        # units but at most `most`, summed as in `floors`.
        done = gap = f = g = h = 0

        def settle(bound, a, b, c):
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

    def around(left, right, longest):
        # The stretches with fewer than `left` values before one leader and fewer than `right` after it.
        number = before = after = 0
        for i in range(UNIT):
            j = UNIT - 1 - i
            lefts, rights = len(range(i, left, UNIT)), len(range(j, right, UNIT))
            for p, q, sign in (0, 0, 1), (lefts, 0, -1), (0, rights, -1), (lefts, rights, 1):
                room = max(0, longest // UNIT - p - q)
                flat, tall = sign * comb(room + 1, 2), sign * comb(room + 1, 3)
                number += flat
                before += i * flat + UNIT * (tall + p * flat)
                after += j * flat + UNIT * (tall + q * flat)
        return number, before, after

    def survey(runs, longest):
        # The leader is the first greatest value. Sums of its value, and of the places before and after it.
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
                number, ahead, behind = around(left, right, longest)
                value, before, after = value + first * number, before + ahead, after + behind
            elif step > 0:
                f, g, h = reaches(count, first, step, earlier, UNIT, longest // UNIT)
                value, before = value + first * f + step * g, before + UNIT * (h + f) // 2 - f
            else:
                last = first + step * (count - 1)
                f, g, h = reaches(count, last + 1, -step, later, UNIT, longest // UNIT)
                value, after = value + last * f - step * g, after + UNIT * (h + f) // 2 - f
        return value, before, after

    def solve(progressions, operations):
        runs, answers = progressions, []
        for operation in operations:
            kind, *numbers = operation.split()
            a, b, *extra = map(int, numbers)
            rest, tail = split(runs, b + 1)
            head, part = split(rest, a)
            if kind == "survey":
                value, $sides = survey(scaled($oriented, $sign), extra[0])
                answers.append([$sign * value % $modulus, ($measure) % $modulus])
            $edits
            runs = head + part + tail
        return answers
"""

_NAIVE = """
    def solve(progressions, operations):
        values = [first + step * k for count, first, step in progressions for k in range(count)]
        answers = []
        for operation in operations:
            kind, *numbers = operation.split()
            a, b, *extra = map(int, numbers)
            part = values[a : b + 1]
            if kind == "survey":
                total = measured = 0
                for start in range(len(part)):
                    leader = start
                    for end in range(start, len(part)):
                        if part[end] $beats part[leader]:
                            leader = end
                        before, after, length = leader - start, end - leader, end - start + 1
                        if length % $unit == 0 and length <= extra[0]:
                            total += part[leader]
                            measured += $measure
                answers.append([total % $modulus, measured % $modulus])
            $edits
            values[a : b + 1] = part
        return answers
"""

_GENERATOR = """
    def generate_tests(rng):
        forms = $forms

        def case(pieces, longest, steepest, height, edits, surveys, shape="rough"):
            progressions = []
            for i in range(pieces):
                count = rng.randint(1 + longest // 3, longest) if longest > 1 else 1
                first, step = rng.randint(-height, height), rng.randint(-steepest, steepest)
                if shape == "bowl":
                    # Long slopes face each other, so that every value sees across to a different one.
                    step = rng.randint(steepest // 3, steepest) * $sign * (1 if i % 4 > 1 else -1)
                    first = progressions[-1][1] + progressions[-1][0] * progressions[-1][2] if i else 0
                progressions.append([count, first, step])
            n = sum(count for count, _, _ in progressions)
            kinds = rng.choices(forms, k=edits) + [["survey", "w"]] * (surveys - 1)
            rng.shuffle(kinds)
            operations = []
            for kind, *operands in kinds + [["survey", "w"]] * min(1, surveys):
                a = rng.randrange(n)
                b = rng.randint(a, min(n - 1, a + n // rng.choice([1, 3, 9])))
                if kind == "survey" and rng.random() < 0.9:
                    a, b = rng.randint(0, n // 5), n - 1 - rng.randint(0, n // 5)
                bounds = {"x": (-height, height), "y": (-steepest, steepest), "d": (0, b - a)}
                bounds["w"] = rng.choice([(1 + n // 20, 1 + n // 4), (1 + n // 6, n)])
                numbers = [a, b, *(rng.randint(*bounds[operand]) for operand in operands)]
                operations.append(" ".join([kind, *map(str, numbers)]))
            return [progressions, operations]

        yield case(2, 3, 2, 5, 1, 0)
        yield case(1, 1, 3, 9, 2, 2)
        yield case(3, 4, 0, 0, 0, 2)
        yield case(6, 1, 0, 2, 1, 2)
        for _ in range(8):
            yield case(2, 4, 3, 6, rng.randint(1, 2), 1)
        for _ in range(28):
            steepest, height = rng.choice([(1, 2), (2, 6), (5, 15), (9, 40)])
            shape = rng.choice(["rough", "bowl"])
            yield case(rng.randint(3, 6), rng.choice([7, 16]), steepest, height, rng.randint(2, 7), 3, shape)
        for shape, steepest, height in (("bowl", 10**5, 3 * 10**14), ("rough", 10**5, 3 * 10**14)):
            yield case(10, 10**10, steepest, height, 27, 3, shape)
        yield case(10, 10**10, 2, 1, 33, 3)
"""

_MODULUS = 1_000_000_007

_Edit = tuple[list[str], Rule]
"""The name and the operands' letters, and what the edit does to `part`."""


def compose(rng: random.Random) -> Composition:
    extreme, sign, beats = rng.choice([("greatest", 1, ">"), ("smallest", -1, "<")])
    first = rng.random() < 0.5
    edits, measure, unit = _edits(rng), _measure(rng), rng.randint(2, 4)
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
            [
                *(f"`{' '.join([name, 'a b', *rest])}`: {rule.sentence}" for (name, *rest), rule in edits),
                "`survey a b w`: changes nothing, and is answered as follows; w is from 1 to 10^11.",
            ]
        ),
        "A stretch is one or more consecutive positions. Its leader is the position in it with the "
        f"{extreme} value; of several, the {'first' if first else 'last'}. The answer to a survey is a list "
        f"of two sums over all stretches within its range whose length is a multiple of {unit} and at most "
        f"w: the sum of the leader's value, and the sum of {measure.sentence}. Give each sum mod "
        f"{_MODULUS:,}, as an integer from 0 to {_MODULUS - 1:,}.",
        "Return the list of the answers to the surveys, in order. The list can be far too long to store or "
        "to go through.",
    )
    shared = {"modulus": _MODULUS, "unit": unit, "measure": measure.code}
    reference = fill(
        _REFERENCE,
        sign=sign,
        oriented="part" if first else "backwards(part)",
        sides="before, after" if first else "after, before",
        edits=lines(_branch(form, rule.code) for form, rule in edits),
        **shared,
    )
    naive = fill(
        _NAIVE,
        beats=beats if first else f"{beats}=",
        edits=lines(_branch(form, rule.naive) for form, rule in edits),
        **shared,
    )
    title = f"Surveys of the {rng.choice(['causeway', 'aqueduct', 'cable', 'towpath', 'sea wall'])}"
    generator = fill(_GENERATOR, forms=[form for form, _ in edits], sign=sign)
    return Composition("range_queries", title, spec, reference, generator, naive)


def _branch(form: list[str], code: str) -> str:
    name, *operands = form
    unpack = f"[{', '.join(operands)}] = extra" if operands else ""
    return fill("if kind == $name:\n    $body", name=repr(name), body=lines([unpack, code]))


def _measure(rng: random.Random) -> Rule:
    p, q = rng.sample(range(1, 30), 2)
    return Rule(
        f"the stretch's cost, which is {p} for each of its positions before the leader plus {q} for each "
        "after it",
        f"{p} * before + {q} * after",
    )


def _edits(rng: random.Random) -> list[_Edit]:
    return [rng.choice(pool) for pool in (_slopes(), _bounds(), _moves())]


def _slopes() -> list[_Edit]:
    def sloped(sentence: str, sign: int, place: str) -> Rule:
        """`place` is the k of the value `i` positions after a."""
        rate = "y" if place == "i" else "-y"
        return Rule(
            sentence,
            f"""
            i, made = 0, []
            for count, first, step in scaled(part, {sign}):
                made.append((count, first + x + y * ({place}), step + {rate}))
                i += count
            part = made
            """,
            f"part = [{sign} * v + x + y * ({place}) for i, v in enumerate(part)]",
        )

    each = "the value v at each position p of the range becomes"
    return [
        (["ramp", "x", "y"], sloped(f"{each} v + x + y * (p - a).", 1, "i")),
        (["tilt", "x", "y"], sloped(f"{each} v + x + y * (b - p).", 1, "b - a - i")),
        (["invert", "x", "y"], sloped(f"{each} x + y * (p - a) - v.", -1, "i")),
    ]


def _bounds() -> list[_Edit]:
    return [
        (
            ["cap", "x"],
            Rule(
                "every value of the range that is above x becomes x.",
                "part = capped(part, x)",
                "part = [min(v, x) for v in part]",
            ),
        ),
        (
            ["lift", "x"],
            Rule(
                "every value of the range that is below x becomes x.",
                "part = scaled(capped(scaled(part, -1), -x), -1)",
                "part = [max(v, x) for v in part]",
            ),
        ),
    ]


def _moves() -> list[_Edit]:
    return [
        (
            ["reverse"],
            Rule("the order of the range's values is reversed.", "part = backwards(part)", "part.reverse()"),
        ),
        (
            ["roll", "d"],
            Rule(
                "the first d values of the range move to its end, keeping their order; d is from 0 to b - a.",
                "front, back = split(part, d)\npart = back + front",
                "part = part[d:] + part[:d]",
            ),
        ),
        (
            ["fold", "d"],
            Rule(
                "the first d values of the range move to its end, in reverse order; d is from 0 to b - a.",
                "front, back = split(part, d)\npart = back + backwards(front)",
                "part = part[d:] + part[:d][::-1]",
            ),
        ),
    ]
