"""The hard tasks of `ledger`: two standing orders that run on one account for up to 10^15 days.

Euclid's algorithm turns the calendar into a short grammar. A part of it in which no bound acts is an
affine map, and is skipped. A part in which one acts can end at only two balances, so a cache does the rest.
"""

import random
from collections.abc import Callable, Iterator
from functools import cache
from math import gcd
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

MODULUS = 1_000_000_007

Orders = list[list[Any]]
Flags = tuple[bool, bool]
Notes = tuple[int, ...]
Log = list[tuple[int, bool, int]]
"""For each entry of the kind that is asked about: its day, whether a bound acted, and the balance after."""
Clash = Callable[[list[Any], list[Any]], list[Any]]


class Effect(NamedTuple):
    """Given x and the limit, `shape` is (sign, add, low, high): b becomes sign * b + add, kept in bounds."""

    kind: str
    shape: Callable[[int, int], tuple[int, int, int, int]]


class Adjustment(NamedTuple):
    """Turns a flag of its own, at first false, and an entry's kind and x into new ones."""

    apply: Callable[[bool, str, int], tuple[bool, str, int]]
    marker: str = ""
    """The kind of entry that it adds."""
    cancels: bool = False


class Query(NamedTuple):
    """The reference takes notes on each entry and joins them. The naive solution reads a whole log."""

    read: Callable[[Log], int]
    mark: Callable[[Orders, int, bool, bool, bool, int, int], Notes]
    """From the order; whether it fell due, is asked about, and met a bound; the balance and its sign."""
    join: Callable[[Orders, Notes, Notes], Notes]
    shift: Callable[[Notes, int, int], Notes] = lambda notes, sign, add: notes
    """Puts sign * b + add for the balance b. Notes start with the count of bounded entries and the result."""


def compose(rng: random.Random) -> Draft:
    moves = effects()[:2] + rng.sample(effects()[2:], 2)
    first, second = rng.sample(adjustments(rng.randint(2, 9), rng.randint(2, 9), rng.randint(6, 10)), 2)
    lead = rng.sample([0, 1], 2)[0]
    clash = rng.choice(clashes(lead))
    asked, noun, verdict, meaning = rng.choice(
        [
            ("withdraw", "withdrawal", "short", "its x is greater than the balance just before it"),
            ("deposit", "deposit", "excessive", "its x plus the balance just before it exceeds `limit`"),
        ]
    )
    question = rng.choice(questions(noun, verdict))
    shapes = dict(move.code for move in moves)
    markers = [rule.code.marker for rule in (first, second) if rule.code.marker]
    extras = list(shapes)[2:]

    def adjust(flags: Flags, kind: str, x: int = 0) -> tuple[Flags, str, int]:
        one, kind, x = first.code.apply(flags[0], kind, x)
        if first.code.cancels and kind == "cancelled":
            return (one, flags[1]), kind, x
        two, kind, x = second.code.apply(flags[1], kind, x)
        return (one, two), kind, x

    def solve(limit: int, opening: int, orders: Orders, days: int) -> list[int]:
        parts, whole = calendar(orders, days, clash.code)

        def effect(part: int, flags: Flags) -> tuple[int, str, Flags, int, int, int, int]:
            order, entry = parts[part]
            flags, kind, x = (flags, entry, 0) if isinstance(entry, str) else adjust(flags, *entry)
            return order, kind, flags, *(shapes[kind](x, limit) if kind in shapes else (1, 0, 0, limit))

        @cache
        def calm(part: int, flags: Flags) -> tuple[Flags, int, int, int, int, Notes]:
            """What the part does to a balance from `low` to `high`, on which no bound acts."""
            a, b = parts[part]
            if not isinstance(b, int):
                order, kind, flags, sign, add, low, high = effect(part, flags)
                low, high = (low - add, high - add) if sign > 0 else (add - high, add - low)
                notes = question.code.mark(orders, order, kind == "due", kind == asked, False, add, sign)
                return flags, sign, add, low, high, notes
            flags, sign, add, low, high, head = calm(a, flags)
            flags, turn, more, least, most, tail = calm(b, flags)
            least, most = (least - add, most - add) if sign > 0 else (add - most, add - least)
            notes = question.code.join(orders, head, question.code.shift(tail, sign, add))
            return flags, sign * turn, turn * add + more, max(low, least), min(high, most), notes

        @cache
        def run(part: int, flags: Flags, balance: int) -> tuple[Flags, int, Notes]:
            after, sign, add, low, high, notes = calm(part, flags)
            if low <= balance <= high:
                return after, sign * balance + add, question.code.shift(notes, 0, balance)
            a, b = parts[part]
            if not isinstance(b, int):
                order, kind, flags, sign, add, low, high = effect(part, flags)
                balance, own = min(high, max(low, sign * balance + add)), kind == asked
                return flags, balance, question.code.mark(orders, order, False, own, own, balance, 0)
            flags, balance, head = run(a, flags, balance)
            flags, balance, tail = run(b, flags, balance)
            return flags, balance, question.code.join(orders, head, tail)

        _, balance, notes = run(whole, (False, False), opening)
        return [balance, notes[0] % MODULUS, notes[1] % MODULUS]

    def naive(limit: int, opening: int, orders: Orders, days: int) -> list[int]:
        flags, balance, log = (False, False), opening, []
        due = [start for start, _, _ in orders]
        while (day := min(due)) <= days:
            zero, one = [list(orders[i][2]) if due[i] == day else [] for i in (0, 1)]
            for entry in clash.code(zero, one) if due[0] == due[1] else zero + one:
                flags, kind, x = adjust(flags, *entry)
                bounded = x > balance if asked == "withdraw" else balance + x > limit
                if kind in shapes:
                    balance = settle(shapes[kind](x, limit), balance)
                if kind == asked:
                    log.append((day, bounded, balance))
            due = [due[i] + orders[i][1] if due[i] == day else due[i] for i in (0, 1)]
        return [balance, sum(bounded for _, bounded, _ in log) % MODULUS, question.code.read(log) % MODULUS]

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
            [move.sentence for move in moves]
            + [f'`["{marker}"]`: leaves the balance as it is; see the rules below.' for marker in markers]
        ),
        "The entries that are processed, of both orders and all days, form one long statement. Before an "
        "entry of the statement acts on the balance, it passes through these two rules, in this order. They "
        "remember across days and orders, and never change an order itself.",
        numbered([first.sentence, second.sentence]),
        "Rule 1 sees an entry as it is written, and rule 2 as rule 1 left it. The balance and the result "
        "see it as rule 2 left it."
        + (
            " A cancelled entry does not act on the balance, and the result takes no note of it. If rule 1 "
            "cancels it, then for rule 2 it was never in the statement. If rule 2 cancels it, it has still "
            "had its full effect on rule 1."
            if first.code.cancels or second.code.cancels
            else ""
        ),
        f"A {noun} is {verdict} if {meaning}. Return a list of three integers: the final balance, the number "
        f"of {verdict} {noun}s mod {MODULUS:,}, and {question.sentence}",
        "The statement can be far too long to go through, and so can the time until the calendar repeats.",
    )
    title = f"Standing orders on the {rng.choice(['travel card', 'tea fund', 'water credit', 'toll pass'])}"
    return python_task(title, spec, solve, lambda rng: cases(rng, extras, markers), naive)


def calendar(orders: Orders, days: int, clash: Clash) -> tuple[list[tuple[int, Any]], int]:
    """The parts, and the number of the whole. Part 0 is empty; any other is (order, entry), or two parts."""
    parts: list[tuple[int, Any]] = [(0, "")]

    def part(a: int, b: object) -> int:
        parts.append((a, b))
        return len(parts) - 1

    def pair(a: int, b: int) -> int:
        return part(a, b) if a and b else a or b

    def row(items: list[int]) -> int:
        if len(items) < 2:
            return sum(items)
        return pair(row(items[: len(items) // 2]), row(items[len(items) // 2 :]))

    @cache
    def power(part: int, n: int) -> int:
        if n < 2:
            return part * n
        half = power(part, n // 2)
        return pair(pair(half, half), power(part, n % 2))

    def line(p: int, q: int, r: int, n: int, up: int, right: int) -> int:
        if p >= q:
            p, right = p % q, pair(power(up, p // q), right)
        m = (p * n + r) // q
        if m == 0:
            return power(right, n)
        middle = line(q, p, (q - r - 1) % p, m - 1, right, up)
        return row([power(right, (q - r - 1) // p), up, middle, power(right, n - (q * m - r - 1) // p)])

    def count(order: int, after: int, until: int) -> int:
        first, period, _ = orders[order]
        return int((until - first) // period - (after - first) // period)

    def between(after: int, until: int) -> int:
        n = count(1, after, until)
        if n == 0:
            return power(a, count(0, after, until))
        day = first1 + count(1, 0, after) * q
        middle = line(q, p, (day - first0) % p, n - 1, a, b)
        return row([power(a, count(0, after, day)), b, middle, power(a, count(0, day + (n - 1) * q, until))])

    (first0, p, _), (first1, q, _) = orders
    ticks = [part(order, "due") for order in (0, 1)]
    zero, one = [[part(order, entry) for entry in orders[order][2]] for order in (0, 1)]
    a, b = row(ticks[:1] + zero), row(ticks[1:] + one)
    g = gcd(p, q)
    meeting = first0 + p * ((first1 - first0) // g * pow(p // g, -1, q // g) % (q // g))
    if (first1 - first0) % g or meeting > days:
        return parts, between(0, days)
    both, cycle = row(ticks + clash(zero, one)), p * q // g
    laps = (days - meeting) // cycle
    lap = pair(between(meeting, meeting + cycle - 1), both)
    return parts, row(
        [between(0, meeting - 1), both, power(lap, laps), between(meeting + laps * cycle, days)]
    )


def cases(rng: random.Random, extras: list[str], markers: list[str]) -> Cases:
    def entry(kind: str, most: int, limit: int) -> list[Any]:
        if kind in ("top-up", "sweep"):
            x = rng.randint(0, limit // 4)
            return [kind, x if kind == "top-up" else limit - x]
        return [kind, rng.randint(1, most)] if kind in ("deposit", "withdraw") else [kind]

    def case(lengths: tuple[int, int], limit: int, most: int, pace: list[int], days: int) -> list[Any]:
        orders = []
        for period, lean in zip(pace, rng.sample(["deposit", "withdraw"], 2)):
            kinds = rng.choices(["deposit", "withdraw"] * 3 + [lean] * 2 + others, k=rng.randint(*lengths))
            listed = [entry(kind, most, limit) for kind in kinds]
            orders.append([rng.randint(1, period), period, listed])
        return [limit, rng.randint(0, limit), orders, days]

    def periods(low: int, high: int) -> list[int]:
        return [rng.randint(low, high), rng.randint(low, high)]

    others = extras + markers
    yield case((1, 2), 50, 9, periods(1, 5), 0)
    yield case((1, 3), 20, 30, [1, 1], 4)
    yield case((1, 3), 1, 2, periods(1, 5), 12)
    yield case((0, 1), 30, 20, periods(1, 5), 12)
    for _ in range(8):
        yield case((1, 2), rng.randint(15, 40), 20, periods(2, 4), rng.randint(6, 12))
    for _ in range(28):
        pace = periods(1, rng.choice([6, 13, 30]))
        days = min(pace) * rng.randint(8, 50)
        yield case((2, 6), rng.choice([20, 30, 60, 150]), 20, pace, days)
    # A narrow account meets its bounds all the time. A wide one first drifts for ages, never repeating.
    for wide, high, factor in ((0, 10**7, 1), (1, 10**7, 1), (1, 10**5, 6), (0, 10**4, 35)):
        pace = [factor * period for period in periods(high // 4, high)]
        days = rng.randint(10**14, 10**15)
        limit = min(10**15, days // max(pace) * 10**5) if wide else rng.randint(2 * 10**6, 10**7)
        others = markers if wide and factor == 1 else extras + markers
        made = case((80, 90), limit, 10**6, pace, days)
        if rng.random() < 0.8:
            made[2][1][0] = (made[2][0][0] + rng.randrange(pace[1]) * pace[0] - 1) % pace[1] + 1
        yield made


def settle(shape: tuple[int, int, int, int], balance: int) -> int:
    sign, add, low, high = shape
    return min(high, max(low, sign * balance + add))


@Pool
def effects() -> Iterator[Rule[Effect]]:
    """Every task has the first two. The examples have x = 30 and a limit of 100."""

    def gives(*balances: int) -> Callable[[Effect], bool]:
        return lambda effect: tuple(settle(effect.shape(30, 100), each) for each in (20, 80)) == balances

    yield Rule(
        '`["deposit", x]`: x is added to the balance; whatever would exceed `limit` is lost.',
        Effect("deposit", lambda x, limit: (1, x, 0, limit)),
        gives(50, 100),
    )
    yield Rule(
        '`["withdraw", x]`: x is taken from the balance, or the whole balance if that is less.',
        Effect("withdraw", lambda x, limit: (1, -x, 0, limit)),
        gives(0, 50),
    )
    yield Rule(
        '`["top-up", x]`: a balance below x becomes x. Here x is from 0 to `limit`.',
        Effect("top-up", lambda x, limit: (1, 0, x, limit)),
        gives(30, 80),
    )
    yield Rule(
        '`["sweep", x]`: a balance above x becomes x. Here x is from 0 to `limit`.',
        Effect("sweep", lambda x, limit: (1, 0, 0, x)),
        gives(20, 30),
    )
    yield Rule(
        '`["swap"]`: the balance b becomes `limit` - b.',
        Effect("swap", lambda x, limit: (-1, limit, 0, limit)),
        gives(80, 20),
    )


def amounts(adjustment: Adjustment, *entries: int | str) -> list[int]:
    """For the examples: a deposit is x, a withdrawal -x, and what moves no money comes out as 0."""
    flag, found = False, []
    for each in entries:
        kind, x = (each, 0) if isinstance(each, str) else ("deposit" if each > 0 else "withdraw", abs(each))
        flag, kind, x = adjustment.apply(flag, kind, x)
        found.append({"deposit": x, "withdraw": -x}.get(kind, 0))
    return found


@Pool
def adjustments(fee: int = 2, bonus: int = 3, level: int = 8) -> Iterator[Rule[Adjustment]]:
    yield Rule(
        f"A withdrawal that comes directly after another withdrawal has its x increased by {fee}.",
        Adjustment(
            lambda again, kind, x: (kind == "withdraw", kind, x + fee * (again and kind == "withdraw"))
        ),
        lambda rule: amounts(rule, -5, -5, 5, -5) == [-5, -7, 5, -5],
    )
    yield Rule(
        f"The 2nd, 4th, 6th, ... deposit has its x increased by {bonus}.",
        Adjustment(
            lambda odd, kind, x: (not odd, kind, x + bonus * odd) if kind == "deposit" else (odd, kind, x)
        ),
        lambda rule: amounts(rule, 5, -5, 5, 5) == [5, -5, 8, 5],
    )

    def lock(locked: bool, kind: str, x: int) -> tuple[bool, str, int]:
        return locked != (kind == "lock"), "cancelled" if locked and kind == "withdraw" else kind, x

    yield Rule(
        "The account starts unlocked. Each `lock` entry locks it if it is unlocked, and unlocks it "
        "otherwise. A withdrawal while it is locked is cancelled.",
        Adjustment(lock, "lock", cancels=True),
        lambda rule: amounts(rule, "lock", -5, 5, "lock", -5) == [0, 0, 5, 0, -5],
    )

    def voucher(held: bool, kind: str, x: int) -> tuple[bool, str, int]:
        return (False, kind, 2 * x) if held and kind == "deposit" else (held or kind == "voucher", kind, x)

    yield Rule(
        "A `voucher` entry gives the account a voucher, unless it holds one; it starts without. A deposit "
        "made while it holds one has its x doubled, and uses the voucher up.",
        Adjustment(voucher, "voucher"),
        lambda rule: amounts(rule, "voucher", "voucher", 5, 5) == [0, 0, 10, 5],
    )

    def void(voided: bool, kind: str, x: int) -> tuple[bool, str, int]:
        return (False, "cancelled", x) if voided else (kind == "void", kind, x)

    yield Rule(
        "The entry directly after a `void` entry is cancelled, whatever its kind. A `void` entry that "
        "is cancelled in this way cancels nothing.",
        Adjustment(void, "void", cancels=True),
        lambda rule: amounts(rule, "void", 5, "void", "void", 5) == [0, 0, 0, 0, 5],
    )

    def halve(odd: bool, kind: str, x: int) -> tuple[bool, str, int]:
        return (
            x % 2 == 1 if kind == "deposit" else odd,
            kind,
            (x + 1) // 2 if odd and kind == "withdraw" else x,
        )

    yield Rule(
        "If the latest deposit so far had an odd x when it reached this rule, a withdrawal has its x "
        "halved, rounding up. Withdrawals before the first deposit are not halved.",
        Adjustment(halve),
        lambda rule: amounts(rule, -5, 3, -5, 4, -5) == [-5, 3, -3, 4, -5],
    )

    def mirror(mirrored: bool, kind: str, x: int) -> tuple[bool, str, int]:
        opposite = {"deposit": "withdraw", "withdraw": "deposit"}.get(kind, kind)
        return mirrored != (kind == "mirror"), opposite if mirrored else kind, x

    yield Rule(
        "The account starts in normal mode, and each `mirror` entry switches between normal and mirrored "
        "mode. In mirrored mode, a deposit becomes a withdrawal of the same x and a withdrawal becomes "
        "a deposit.",
        Adjustment(mirror, "mirror"),
        lambda rule: amounts(rule, "mirror", 5, -3, "mirror", 5) == [0, -5, 3, 0, 5],
    )

    def watch(watched: bool, kind: str, x: int) -> tuple[bool, str, int]:
        if watched and kind == "deposit":
            return False, "cancelled", x
        return watched or (kind == "withdraw" and x > level), kind, x

    yield Rule(
        f"The account starts unwatched. A withdrawal with x above {level} makes it watched, if it is not "
        "already. A deposit while it is watched is cancelled, and makes it unwatched.",
        Adjustment(watch, cancels=True),
        lambda rule: amounts(rule, -8, 5, -9, 5, 5) == [-8, 5, -9, 0, 5],
    )


@Pool
def clashes(lead: int = 0) -> Iterator[Rule[Clash]]:
    yield Rule(
        f"only the entries of order {lead} are processed; order {1 - lead} misses that turn.",
        lambda zero, one: one if lead else zero,
        lambda clash: clash([1, 2, 3], [8, 9]) == [1, 2, 3],
    )
    yield Rule(
        f"the entries of order {lead} are processed, and then those of order {1 - lead} from last to first.",
        lambda zero, one: one + zero[::-1] if lead else zero + one[::-1],
        lambda clash: clash([1, 2, 3], [8, 9]) == [1, 2, 3, 9, 8],
    )

    def take_turns(zero: list[Any], one: list[Any]) -> list[Any]:
        own, other = (one, zero) if lead else (zero, one)
        return [item for i in range(90) for item in own[i : i + 1] + other[i : i + 1]]

    yield Rule(
        f"the orders take turns at processing their next entry, order {lead} first. Once one has no "
        "entries left, the other processes the rest of its own.",
        take_turns,
        lambda clash: clash([1, 2, 3], [8, 9]) == [1, 8, 2, 9, 3],
    )


@Pool
def questions(noun: str = "withdrawal", verdict: str = "short") -> Iterator[Rule[Query]]:
    past = [(2, True, 0), (4, False, 7), (4, False, 3), (6, True, 0)]

    def mark_day(
        orders: Orders, order: int, due: bool, own: bool, hit: bool, balance: int, sign: int
    ) -> Notes:
        """Then, for each order: how often it fell due, and how many of its entries were bounded."""
        zero, one = order == 0, order == 1
        return hit, hit * (orders[order][0] - orders[order][1]), due * zero, due * one, hit * zero, hit * one

    def join_days(orders: Orders, a: Notes, b: Notes) -> Notes:
        later = a[2] * b[4] * orders[0][1] + a[3] * b[5] * orders[1][1]
        return a[0] + b[0], a[1] + b[1] + later, a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5]

    yield Rule(
        f"the sum of the day numbers of all {verdict} {noun}s (a day counts once for each) mod {MODULUS:,}.",
        Query(lambda log: sum(day for day, bounded, _ in log if bounded), mark_day, join_days),
        lambda question: question.read(past) == 8,
    )

    def join_rows(orders: Orders, a: Notes, b: Notes) -> Notes:
        """After the longest row come the rows at the start and at the end."""
        start, end = a[2] if a[0] else a[2] + b[2], b[3] if b[0] else a[3] + b[3]
        return a[0] + b[0], max(a[1], b[1], a[3] + b[2]), start, end

    yield Rule(
        f"the greatest number of {noun}s in a row that are not {verdict} (0 if there are none), "
        f"mod {MODULUS:,}. Only a {noun} that is {verdict} breaks a row.",
        Query(
            lambda log: max(map(len, "".join(".!"[bounded] for _, bounded, _ in log).split("!"))),
            lambda orders, order, due, own, hit, balance, sign: (hit, *[own and not hit] * 3),
            join_rows,
        ),
        lambda question: question.read(past) == 2,
    )
    yield Rule(
        f"the sum, over all {noun}s whether {verdict} or not, of the balance just after each, "
        f"mod {MODULUS:,}.",
        Query(
            lambda log: sum(balance for _, _, balance in log),
            lambda orders, order, due, own, hit, balance, sign: (hit, balance * own, sign * own),
            lambda orders, a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]),
            lambda notes, sign, add: (notes[0], notes[1] + notes[2] * add, notes[2] * sign),
        ),
        lambda question: question.read(past) == 10,
    )
