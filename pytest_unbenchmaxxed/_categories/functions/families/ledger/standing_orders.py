"""Two standing orders that run on one account for up to 10^15 days: the hard tasks.

Euclid's algorithm turns the calendar into a short grammar. A part of it in which no bound acts is an
affine map, and is skipped. A part in which one acts can end at only two balances, so a cache does the rest.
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
from pytest_unbenchmaxxed._categories.functions.families.ledger.adjustments import adjustments

_ADJUST = """
    def adjust(flags, kind, x=0):
        first, second = flags
        $adjustments
        return (first, second), kind, x
"""

_REFERENCE = """
    from functools import cache
    from math import gcd

    $adjust

    def calendar(orders, days):
        # Part 0 is empty. Any other is a leaf (order, entry), or a pair of parts.
        parts = [(0, None)]

        def pair(a, b):
            if a and b:
                parts.append((a, b))
                return len(parts) - 1
            return a or b

        def row(items):
            if len(items) < 2:
                return sum(items)
            return pair(row(items[: len(items) // 2]), row(items[len(items) // 2 :]))

        @cache
        def power(part, n):
            if n < 2:
                return part * n
            half = power(part, n // 2)
            return pair(pair(half, half), power(part, n % 2))

        def leaf(order, entry):
            parts.append((order, entry))
            return len(parts) - 1

        def line(p, q, r, n, up, right):
            if p >= q:
                p, right = p % q, pair(power(up, p // q), right)
            m = (p * n + r) // q
            if m == 0:
                return power(right, n)
            middle = line(q, p, (q - r - 1) % p, m - 1, right, up)
            return row([power(right, (q - r - 1) // p), up, middle, power(right, n - (q * m - r - 1) // p)])

        def count(order, after, until):
            first, period, _ = orders[order]
            return (until - first) // period - (after - first) // period

        def between(after, until):
            n = count(1, after, until)
            if n == 0:
                return power(a, count(0, after, until))
            day = first1 + count(1, 0, after) * q
            middle = line(q, p, (day - first0) % p, n - 1, a, b)
            ending = power(a, count(0, day + (n - 1) * q, until))
            return row([power(a, count(0, after, day)), b, middle, ending])

        (first0, p, _), (first1, q, _) = orders
        ticks = [leaf(order, ["due"]) for order in (0, 1)]
        zero, one = [[leaf(order, entry) for entry in orders[order][2]] for order in (0, 1)]
        a, b = row(ticks[:1] + zero), row(ticks[1:] + one)
        g = gcd(p, q)
        clash = first0 + p * ((first1 - first0) // g * pow(p // g, -1, q // g) % (q // g))
        if (first1 - first0) % g or clash > days:
            return parts, between(0, days)
        both, cycle = row(ticks + $clash), p * q // g
        laps = (days - clash) // cycle
        lap = pair(between(clash, clash + cycle - 1), both)
        ending = between(clash + laps * cycle, days)
        return parts, row([between(0, clash - 1), both, power(lap, laps), ending])

    def solve(limit, opening, orders, days):
        parts, whole = calendar(orders, days)

        def mark(order, kind, cut, balance, slope):
            return $mark

        def join(a, b):
            return $join

        def shift(a, sign, add):
            return $shift

        def effect(part, flags):
            order, entry = parts[part]
            kind, x = entry and entry[0], 0
            if kind not in (None, "due"):
                flags, kind, x = adjust(flags, *entry)
            sign, add, low, high = 1, 0, 0, limit
            $effects
            return order, kind, flags, sign, add, low, high

        @cache
        def calm(part, flags):
            # What the part does to a balance from `low` to `high`, on which no bound acts.
            a, b = parts[part]
            if not isinstance(b, int):
                order, kind, flags, sign, add, low, high = effect(part, flags)
                low, high = (low - add, high - add) if sign > 0 else (add - high, add - low)
                return flags, sign, add, low, high, mark(order, kind, 0, add, sign)
            flags, sign, add, low, high, head = calm(a, flags)
            flags, turn, more, least, most, tail = calm(b, flags)
            least, most = (least - add, most - add) if sign > 0 else (add - most, add - least)
            notes = join(head, shift(tail, sign, add))
            return flags, sign * turn, turn * add + more, max(low, least), min(high, most), notes

        @cache
        def run(part, flags, balance):
            after, sign, add, low, high, notes = calm(part, flags)
            if low <= balance <= high:
                return after, sign * balance + add, shift(notes, 0, balance)
            a, b = parts[part]
            if not isinstance(b, int):
                order, kind, flags, sign, add, low, high = effect(part, flags)
                wanted = sign * balance + add
                balance = min(high, max(low, wanted))
                return flags, balance, mark(order, kind, abs(wanted - balance), balance, 0)
            flags, balance, head = run(a, flags, balance)
            flags, balance, tail = run(b, flags, balance)
            return flags, balance, join(head, tail)

        _, balance, notes = run(whole, (False, False), opening)
        return [balance, $result]
"""

_NAIVE = """
    $adjust

    def solve(limit, opening, orders, days):
        flags, balance, log = (False, False), opening, []
        due = [first for first, _, _ in orders]
        while min(due) <= days:
            day = min(due)
            zero, one = [orders[i][2] if due[i] == day else [] for i in (0, 1)]
            for entry in $clash if due[0] == due[1] else zero + one:
                flags, kind, x = adjust(flags, *entry)
                bounded = (kind == "withdraw" and x > balance) or (kind == "deposit" and balance + x > limit)
                $effects
                log.append((day, kind, bounded, balance))
            due = [due[i] + orders[i][1] if due[i] == day else due[i] for i in (0, 1)]
        return [balance, $result]
"""

_GENERATOR = """
    def generate_tests(rng):
        extras, markers = $extras, $markers

        def entries(length, lean, most, limit, others):
            made = []
            for kind in rng.choices(["deposit", "withdraw"] * 3 + [lean] * 2 + others, k=length):
                if kind in ("deposit", "withdraw"):
                    made.append([kind, rng.randint(1, most)])
                elif kind in ("top-up", "sweep"):
                    x = rng.randint(0, limit // 4)
                    made.append([kind, x if kind == "top-up" else limit - x])
                else:
                    made.append([kind])
            return made

        def case(length, limit, most, periods, days, others, shortest=1):
            orders = []
            for period, lean in zip(periods, rng.sample(["deposit", "withdraw"], 2)):
                listed = entries(rng.randint(shortest, length), lean, most, limit, others)
                orders.append([rng.randint(1, period), period, listed])
            return [limit, rng.randint(0, limit), orders, days]

        def periods(low, high):
            return [rng.randint(low, high), rng.randint(low, high)]

        others = extras + markers
        yield case(2, 50, 9, periods(1, 5), 0, others)
        yield case(3, 20, 30, [1, 1], 4, others)
        yield case(3, 1, 2, periods(1, 5), 12, others)
        yield case(1, 30, 20, periods(1, 5), 12, others, 0)
        for _ in range(8):
            yield case(2, rng.randint(15, 40), 20, periods(2, 4), rng.randint(6, 12), others)
        for _ in range(28):
            pace = periods(1, rng.choice([6, 13, 30]))
            days = min(pace) * rng.randint(8, 50)
            yield case(6, rng.choice([20, 30, 60, 150]), 20, pace, days, others, 2)
        # A narrow account meets its bounds all the time. A wide one first drifts for ages, never repeating.
        for wide, high, factor in ((0, 10**7, 1), (1, 10**7, 1), (1, 10**5, 6), (0, 10**4, 35)):
            pace = [factor * period for period in periods(high // 4, high)]
            days = rng.randint(10**14, 10**15)
            limit = min(10**15, days // max(pace) * 10**5) if wide else rng.randint(2 * 10**6, 10**7)
            rare = markers if wide and factor == 1 else others
            made = case(90, limit, 10**6, pace, days, rare, 80)
            if rng.random() < 0.8:
                made[2][1][0] = (made[2][0][0] + rng.randrange(pace[1]) * pace[0] - 1) % pace[1] + 1
            yield made
"""

_MODULUS = 1_000_000_007

_CANCEL = 'return (first, second), "cancelled", 0'

_MOVES = {
    "deposit": Rule(
        '`["deposit", x]`: x is added to the balance; whatever would exceed `limit` is lost.',
        "add = x",
        "balance = min(limit, balance + x)",
    ),
    "withdraw": Rule(
        '`["withdraw", x]`: x is taken from the balance, or the whole balance if that is less.',
        "add = -x",
        "balance -= min(x, balance)",
    ),
}

_EXTRAS = {
    "top-up": Rule(
        '`["top-up", x]`: a balance below x becomes x. Here x is from 0 to `limit`.',
        "low = x",
        "balance = max(balance, x)",
    ),
    "sweep": Rule(
        '`["sweep", x]`: a balance above x becomes x. Here x is from 0 to `limit`.',
        "high = x",
        "balance = min(balance, x)",
    ),
    "swap": Rule(
        '`["swap"]`: the balance b becomes `limit` - b.',
        "sign, add = -1, limit",
        "balance = limit - balance",
    ),
}


class _Question(NamedTuple):
    """`mark` makes notes on an entry and `join` merges two. `shift` puts sign * b + add for balance b."""

    sentence: str
    mark: str
    join: str
    result: str
    naive: str
    shift: str = "a"


def compose(rng: random.Random) -> Composition:
    extras = rng.sample(list(_EXTRAS), 2)
    effects = _MOVES | {kind: _EXTRAS[kind] for kind in extras}
    rules, clash, question = rng.sample(adjustments(rng), 2), _clash(rng), _question(rng)
    markers = [each.marker for each in rules if each.marker]
    spec = paragraphs(
        "Write `solve(limit, opening, orders, days)`, which runs two standing orders on an account for a "
        "very long time.",
        "`limit` is an integer from 1 to 10^15, and the balance starts at `opening`, from 0 to `limit`. The "
        "account runs on days 1 to `days`, where `days` is from 0 to 10^15. `orders` holds order 0 and order "
        "1. Each is a list `[first, period, entries]`, with 1 <= first <= period <= 10^7, and is due on the "
        "days first, first + period, first + 2 * period, and so on.",
        "On a day when just one order is due, all its entries are processed, in order. On a day when both "
        f"are due, {clash.sentence}",
        "`entries` is a list of 0 to 90 entries, each one of the lists below. The x of a deposit or "
        "withdrawal is an integer from 1 to 1,000,000.",
        bullets(
            [
                *(effect.sentence for effect in effects.values()),
                *(f'`["{marker}"]`: leaves the balance as it is; see the rules below.' for marker in markers),
            ]
        ),
        "The entries that are processed, of both orders and all days, form one long statement. Before an "
        "entry of the statement acts on the balance, it passes through these two rules, in this order. They "
        "remember across days and orders, and never change an order itself.",
        numbered(each.sentence for each in rules),
        "Rule 1 sees an entry as it is written, and rule 2 as rule 1 left it. The balance and the result "
        "see it as rule 2 left it."
        + (
            " A cancelled entry does not act on the balance, and the result takes no note of it. If rule 1 "
            "cancels it, then for rule 2 it was never in the statement. If rule 2 cancels it, it has still "
            "had its full effect on rule 1."
            if any("$cancel" in each.code for each in rules)
            else ""
        ),
        question.sentence,
        "The statement can be far too long to go through, and so can the time until the calendar repeats.",
    )
    adjust = fill(
        _ADJUST,
        adjustments=lines(
            fill(each.code, flag=flag, cancel=_CANCEL)
            for flag, each in zip(["first", "second"], rules, strict=True)
        ),
    )
    fast = lines(f"if kind == {kind!r}:\n    {rule.code}" for kind, rule in effects.items())
    slow = lines(f"if kind == {kind!r}:\n    {rule.naive}" for kind, rule in effects.items())
    return Composition(
        "ledger",
        f"Standing orders on the {rng.choice(['travel card', 'tea fund', 'water credit', 'toll pass'])}",
        spec,
        fill(_REFERENCE, adjust=adjust, effects=fast, clash=clash.code, **question._asdict()),
        fill(_GENERATOR, extras=extras, markers=markers),
        fill(_NAIVE, adjust=adjust, effects=slow, clash=clash.code, result=question.naive),
    )


def _clash(rng: random.Random) -> Rule:
    (i, own), (j, other) = rng.sample([(0, "zero"), (1, "one")], 2)
    return rng.choice(
        [
            Rule(f"only the entries of order {i} are processed; order {j} misses that turn.", own),
            Rule(
                f"the entries of order {i} are processed, and then those of order {j} from last to first.",
                f"{own} + {other}[::-1]",
            ),
            Rule(
                f"the orders take turns at processing their next entry, order {i} first. Once one has no "
                "entries left, the other processes the rest of its own.",
                f"[item for i in range(90) for item in {own}[i : i + 1] + {other}[i : i + 1]]",
            ),
        ]
    )


def _question(rng: random.Random) -> _Question:
    kind, noun, verdict, meaning = rng.choice(
        [
            ("withdraw", "withdrawal", "short", "its x is greater than the balance just before it"),
            ("deposit", "deposit", "excessive", "its x plus the balance just before it exceeds `limit`"),
        ]
    )
    start = f"A {noun} is {verdict} if {meaning}. Return a list of three integers: the final balance,"
    own, hit = f"kind == {kind!r}", f"int(kind == {kind!r} and cut > 0)"
    hits = f"for day, kind, bounded, _ in log if {own} and bounded"
    counted = f"{start} the number of {verdict} {noun}s mod {_MODULUS:,}, and"
    return rng.choice(
        [
            _Question(
                f"{counted} the sum of the day numbers of all {verdict} {noun}s (a day counts once for each) "
                f"mod {_MODULUS:,}.",
                f'[(kind == "due") * (order == i) for i in (0, 1)] + [{hit} * (order == i) for i in (0, 1)] '
                f"+ [{hit} * (orders[order][0] - orders[order][1])]",
                "a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], "
                "a[4] + b[4] + a[0] * b[2] * orders[0][1] + a[1] * b[3] * orders[1][1]",
                f"(notes[2] + notes[3]) % {_MODULUS}, notes[4] % {_MODULUS}",
                f"sum(1 {hits}) % {_MODULUS}, sum(day {hits}) % {_MODULUS}",
            ),
            _Question(
                f"{counted} the greatest number of {noun}s in a row that are not {verdict} (0 if there are "
                f"none), mod {_MODULUS:,}. Only a {noun} that is {verdict} breaks a row.",
                f"[{hit}] + [int({own} and cut == 0)] * 3",
                "a[0] + b[0], a[1] if a[0] else a[1] + b[1], b[2] if b[0] else a[2] + b[2], "
                "max(a[3], b[3], a[2] + b[1])",
                f"notes[0] % {_MODULUS}, notes[3] % {_MODULUS}",
                f"sum(1 {hits}) % {_MODULUS}, "
                f'max(map(len, "".join(".!"[bounded] for _, kind, bounded, _ in log if {own}).split("!"))) '
                f"% {_MODULUS}",
            ),
            _Question(
                f"{counted} the sum, over all {noun}s whether {verdict} or not, of the balance just after "
                f"each, mod {_MODULUS:,}.",
                f"{hit}, balance * ({own}), slope * ({own})",
                "a[0] + b[0], a[1] + b[1], a[2] + b[2]",
                f"notes[0] % {_MODULUS}, notes[1] % {_MODULUS}",
                f"sum(1 {hits}) % {_MODULUS}, sum(after for _, kind, _, after in log if {own}) % {_MODULUS}",
                "a[0], a[1] + a[2] * add, a[2] * sign",
            ),
        ]
    )
