"""Every what-if of one long statement: the hard tasks.

A run of entries maps a balance b to `clamp(sign * b + add, low, high)`, once for each setting of
the flags that the adjustments keep. The reference builds that map for every suffix.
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

_ADJUST = """
    def adjust(flags, kind, x=0):
        first, second = flags
        $adjustments
        return (first, second), kind, x
"""

_REFERENCE = """
    $adjust

    def solve(limit, opening, entries):
        def effect(flags, entry):
            flags, kind, x = adjust(flags, *entry)
            sign, add, low, high = 1, 0, 0, limit
            $effects
            return flags, sign, add, low, high

        def apply(summary, balance):
            flags, sign, add, low, high = summary
            return flags, min(high, max(low, sign * balance + add))

        def step(state, entry):
            return apply(effect(state[0], entry), state[1])

        def prepend(head, table):
            flags, sign, add, low, high = head
            tail = table[flags]
            ends = sorted([apply(tail, low)[1], apply(tail, high)[1]])
            return tail[0], tail[1] * sign, tail[1] * add + tail[2], ends[0], ends[1]

        def rest(state, start):
            return apply(suffixes[start][state[0]], state[1])

        settings = [(False, False), (False, True), (True, False), (True, True)]
        suffixes = [{flags: (flags, 1, 0, 0, limit) for flags in settings}]
        for entry in reversed(entries):
            suffixes.append({flags: prepend(effect(flags, entry), suffixes[-1]) for flags in settings})
        suffixes.reverse()
        before = [(settings[0], opening)]
        for entry in entries:
            before.append(step(before[-1], entry))
        $question
"""

_NAIVE = """
    $adjust

    def solve(limit, opening, entries):
        def closing(statement):
            flags, balance = (False, False), opening
            for entry in statement:
                flags, kind, x = adjust(flags, *entry)
                $effects
            return balance

        $question
"""

_GENERATOR = """
    def generate_tests(rng):
        kinds = ["deposit", "withdraw"] * 3 + $kinds

        def entry(limit, most, margin):
            kind = rng.choice(kinds)
            if kind in ("deposit", "withdraw"):
                return [kind, rng.randint(1, most)]
            if kind in ("top-up", "sweep"):
                x = rng.randint(0, margin)
                return [kind, x if kind == "top-up" else limit - x]
            return [kind]

        def case(length, limit, most):
            return [limit, rng.randint(0, limit), [entry(limit, most, limit // 2) for _ in range(length)]]

        yield case(0, 50, 9)
        yield case(1, 50, 60)
        yield case(8, 1, 2)
        for _ in range(8):
            yield case(rng.randint(3, 5), rng.randint(30, 99), 20)
        for _ in range(29):
            limit = rng.choice([30, 60, 100, 300, 1000])
            yield case(rng.randint(8, 26), limit, rng.choice([12, 20, limit // 3]))
        # Hitting a bound early would make all what-ifs merge, and a replay could stop there.
        for wild in (8, 60):
            limit = rng.randint(900000, 1000000)
            calm = [entry(limit, 1000, limit // 10) for _ in range(3000 - wild)]
            end = [entry(limit, limit // 12, limit // 3) for _ in range(wild)]
            yield [limit, limit // 2 + rng.randint(-9999, 9999), calm + end]
"""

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


class _Adjustment(NamedTuple):
    """Its code keeps one `$flag`, at first false, and may `$cancel` the entry. `marker` is its own entry."""

    sentence: str
    code: str
    marker: str = ""


def compose(rng: random.Random) -> Composition:
    extras = rng.sample(list(_EXTRAS), 2)
    effects = _MOVES | {kind: _EXTRAS[kind] for kind in extras}
    adjustments, question = rng.sample(_adjustments(rng), 2), _question(rng)
    markers = [each.marker for each in adjustments if each.marker]
    spec = paragraphs(
        "Write `solve(limit, opening, entries)`, which works out how an account would have closed had its "
        "statement been slightly different.",
        "`limit` is an integer from 1 to 1,000,000, and `opening` an integer from 0 to `limit`. `entries` is "
        "a statement: a list of 0 to 3,000 entries, at positions 0, 1, and so on. Each entry is one of the "
        "lists below. The x of a deposit or withdrawal is an integer from 1 to 100,000.",
        bullets(
            [
                *(effect.sentence for effect in effects.values()),
                *(f'`["{marker}"]`: leaves the balance as it is; see the rules below.' for marker in markers),
            ]
        ),
        "A statement is run by starting from the balance `opening`, with no memory of any other run, and "
        "processing its entries in order. The balance at the end is its closing balance. Before an entry "
        "acts on the balance, it passes through these two rules, in this order:",
        numbered(each.sentence for each in adjustments),
        "Rule 1 sees an entry as it is written, rule 2 as rule 1 left it, and the balance as rule 2 left it."
        + (
            " A cancelled entry does not act on the balance. If rule 1 cancels it, then for rule 2 it was "
            "never in the statement. If rule 2 cancels it, it has still had its full effect on rule 1."
            if any("$cancel" in each.code for each in adjustments)
            else ""
        ),
        f"{question.sentence} Each change is made to the original statement alone.",
        "Running every changed statement from start to end is too slow for the longest statements.",
    )
    adjust = fill(
        _ADJUST,
        adjustments=lines(
            fill(each.code, flag=flag, cancel=_CANCEL)
            for flag, each in zip(["first", "second"], adjustments, strict=True)
        ),
    )
    fast = lines(f"if kind == {kind!r}:\n    {rule.code}" for kind, rule in effects.items())
    slow = lines(f"if kind == {kind!r}:\n    {rule.naive}" for kind, rule in effects.items())
    return Composition(
        "ledger",
        f"What if: the {rng.choice(['travel card', 'tea fund', 'water credit', 'toll pass'])} statement",
        spec,
        fill(_REFERENCE, adjust=adjust, effects=fast, question=question.code),
        fill(_GENERATOR, kinds=extras + markers),
        fill(_NAIVE, adjust=adjust, effects=slow, question=question.naive),
    )


def _adjustments(rng: random.Random) -> list[_Adjustment]:
    fee, bonus, level = rng.randint(2, 9), rng.randint(2, 9), rng.randint(6, 10)
    return [
        _Adjustment(
            f"A withdrawal that comes directly after another withdrawal has its x increased by {fee}.",
            f"""
            if $flag and kind == "withdraw":
                x += {fee}
            $flag = kind == "withdraw"
            """,
        ),
        _Adjustment(
            f"The 2nd, 4th, 6th, ... deposit has its x increased by {bonus}.",
            f"""
            if kind == "deposit":
                if $flag:
                    x += {bonus}
                $flag = not $flag
            """,
        ),
        _Adjustment(
            "The account starts unlocked. Each `lock` entry locks it if it is unlocked, and unlocks it "
            "otherwise. A withdrawal while it is locked is cancelled.",
            """
            if kind == "lock":
                $flag = not $flag
            if $flag and kind == "withdraw":
                $cancel
            """,
            "lock",
        ),
        _Adjustment(
            "A `voucher` entry gives the account a voucher, unless it holds one; it starts without. "
            "A deposit "
            "made while it holds one has its x doubled, and uses the voucher up.",
            """
            if kind == "voucher":
                $flag = True
            if $flag and kind == "deposit":
                x, $flag = 2 * x, False
            """,
            "voucher",
        ),
        _Adjustment(
            "The entry directly after a `void` entry is cancelled, whatever its kind. A `void` entry that "
            "is cancelled in this way cancels nothing.",
            """
            if $flag:
                $flag = False
                $cancel
            $flag = kind == "void"
            """,
            "void",
        ),
        _Adjustment(
            "If the latest deposit so far had an odd x when it reached this rule, a withdrawal has its x "
            "halved, rounding up. Withdrawals before the first deposit are not halved.",
            """
            if kind == "deposit":
                $flag = x % 2 == 1
            if $flag and kind == "withdraw":
                x = (x + 1) // 2
            """,
        ),
        _Adjustment(
            "The account starts in normal mode, and each `mirror` entry switches between normal and mirrored "
            "mode. In mirrored mode, a deposit becomes a withdrawal of the same x and a withdrawal becomes "
            "a deposit.",
            """
            if kind == "mirror":
                $flag = not $flag
            if $flag:
                kind = {"deposit": "withdraw", "withdraw": "deposit"}.get(kind, kind)
            """,
            "mirror",
        ),
        _Adjustment(
            f"The account starts unwatched. A withdrawal with x above {level} makes it watched, if it is not "
            "already. A deposit while it is watched is cancelled, and makes it unwatched.",
            f"""
            if kind == "withdraw" and x > {level}:
                $flag = True
            if $flag and kind == "deposit":
                $flag = False
                $cancel
            """,
        ),
    ]


def _question(rng: random.Random) -> Rule:
    each = "for i in range(len(entries))"
    start = "Return a list of integers with one for each position i, in order: the closing balance if"
    k = rng.randint(2, 3)
    return rng.choice(
        [
            Rule(
                f"{start} the entry at i is removed.",
                f"return [rest(before[i], i + 1)[1] {each}]",
                f"return [closing(entries[:i] + entries[i + 1 :]) {each}]",
            ),
            Rule(
                f"{start} the {k} entries from position i on are removed (all from i on, "
                "if there are fewer).",
                f"return [rest(before[i], min(i + {k}, len(entries)))[1] {each}]",
                f"return [closing(entries[:i] + entries[i + {k} :]) {each}]",
            ),
            Rule(
                f"{start} a copy of the entry at i is inserted directly after it.",
                f"return [rest(before[i + 1], i)[1] {each}]",
                f"return [closing(entries[: i + 1] + entries[i:]) {each}]",
            ),
            Rule(
                f"{start} all entries before position i are removed.",
                f"return [rest(before[0], i)[1] {each}]",
                f"return [closing(entries[i:]) {each}]",
            ),
            Rule(
                f"{start} the entry at i is taken out and put at the end.",
                f"return [step(rest(before[i], i + 1), entries[i])[1] {each}]",
                f"return [closing(entries[:i] + entries[i + 1 :] + [entries[i]]) {each}]",
            ),
            Rule(
                f"{start} the entries from position i to the end are followed by a second copy of them.",
                f"return [rest(before[-1], i)[1] {each}]",
                f"return [closing(entries + entries[i:]) {each}]",
            ),
        ]
    )
