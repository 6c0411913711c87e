"""A bank whose fees, refusals, rewards and nightly routine are drawn: the easy and medium tasks."""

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

_REFERENCE = """
    def solve(opening, entries):
        balance = list(opening)
        accounts = range(len(balance))
        paid = [[] for _ in accounts]
        today = [[] for _ in accounts]
        refusals = [0 for _ in accounts]
        $setup

        def pay(a, b, x):
            $fee
            if $refusals:
                refusals[a] += 1
                return False
            balance[a] -= x + fee
            if b is not None:
                balance[b] += x
            paid[a].append(x)
            today[a].append(x)
            $reward
            return True

        for kind, *details in entries:
            if kind == "deposit":
                a, x = details
                $deposit
            elif kind == "night":
                $night
                today = [[] for _ in accounts]
            else:
                a, x = details[0], details[-1]
                b = details[1] if kind == "transfer" else None
                if not pay(a, b, x):
                    $refused
            $watch
        return $result
"""

_GENERATOR = """
    def generate_tests(rng):
        def case(accounts, length, unit, deposits=3, nights=2):
            def amount():
                return min(100, unit * rng.randint(1, 12))

            entries = []
            kinds = ["deposit", "withdraw", "transfer", "night"]
            for kind in rng.choices(kinds, [deposits, 3, 4 if accounts > 1 else 0, nights], k=length):
                if kind == "night":
                    entries.append([kind])
                else:
                    parties = rng.sample(range(accounts), 2 if kind == "transfer" else 1)
                    entries.append([kind, *parties, amount()])
            level = rng.choice([1, 2, 3])
            return [[level * amount() for _ in range(accounts)], entries]

        yield case(rng.randint(1, 3), 0, 5)
        yield case(1, 12, 3)
        yield [[0, 0, 0], case(3, 12, 2)[1]]
        yield [[rng.randint(20, 90)] * 3, [["night"]] * 2 + case(3, 8, 5)[1]]
        for _ in range(7):
            opening, entries = case(2, rng.randint(3, 5), rng.choice([3, 5]))
            yield [opening, entries + [["night"]]]
        for _ in range(29):
            unit = rng.choice([1, 2, 3, 5, 5, 10])
            yield case(rng.randint(2, 4), rng.randint(15, 36), unit, rng.choice([2, 4]), rng.choice([1, 2]))
        $large
"""


class _Clause(NamedTuple):
    """A rule that keeps state of its own, or that also acts elsewhere than in its own place."""

    sentence: str = ""
    code: str = ""
    setup: str = ""
    night: Rule = Rule()


class _Question(NamedTuple):
    sentence: str
    result: str
    setup: str = ""
    watch: str = ""


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    medium = difficulty == "medium"
    fee, question = _fee(rng), _question(rng)
    guards = [_funds(rng), *rng.sample(_guards(rng), 2 if medium else 1)]
    deposit = _deposit(rng) if medium else _Clause("x is added to the balance of a.", "balance[a] += x")
    refused = _refused(rng) if medium else _Clause("A refused payment changes no balance.", "pass")
    reward = _reward(rng) if medium else Rule()
    night = rng.sample(_night(rng), 2 if medium else 1)
    night += [clause.night for clause in (deposit, refused) if clause.night.code]
    rng.shuffle(night)
    spec = paragraphs(
        "Write `solve(opening, entries)`, which keeps the books of a small bank.",
        f"`opening` is a list of 1 to {12 if medium else 4} integers from 0 to 300: the starting balances of "
        f"accounts 0, 1, and so on. `entries` is a list of 0 to {1200 if medium else 36} entries, processed "
        "in order. Each is one of the lists below, where a and b are different account numbers and the "
        "amount x is an integer from 1 to 100.",
        bullets(
            [
                f'`["deposit", a, x]`: {deposit.sentence}',
                '`["withdraw", a, x]`: a payment of x by account a, which leaves the bank.',
                '`["transfer", a, b, x]`: a payment of x by account a to account b.',
                '`["night"]`: the nightly routine runs, and after it a new day begins. The first day begins '
                "before the first entry, and the routine runs only on this entry.",
            ]
        ),
        "A payment is handled in these steps:",
        numbered(
            [
                f"Its fee is worked out. {fee.sentence}",
                "It is refused if any of these holds, and is otherwise accepted:\n"
                + "\n".join(f"   - {guard.sentence}" for guard in guards),
                "If it is accepted, x plus the fee is taken from a, and for a transfer x is added to b. "
                "The fee goes to no account.",
                reward.sentence,
                refused.sentence,
            ]
        ),
        "The nightly routine has these steps, each finished for all accounts before the next:"
        if medium
        else f"In the nightly routine: {night[0].sentence}",
        numbered(step.sentence for step in night) if medium else "",
        "A payment belongs to the account that pays, never to the one that receives. Balances may be "
        "negative, and charges and nightly moves apply whatever the balance; they are not payments.",
        question.sentence,
    )
    reference = fill(
        _REFERENCE,
        setup=lines([deposit.setup, refused.setup, question.setup]),
        fee=fee.code,
        refusals=" or ".join(f"({guard.code})" for guard in guards),
        reward=reward.code,
        deposit=deposit.code,
        night=lines(step.code for step in night),
        refused=refused.code,
        watch=question.watch,
        result=question.result,
    )
    large = "yield case(12, 1200, 5, 5, 0.4)\nyield case(rng.randint(4, 9), rng.randint(800, 1200), 3, 5, 1)"
    title = f"The books of the {rng.choice(['Harbour', 'Orchard', 'Quarry', 'Lantern', 'Weavers'])} bank"
    return Composition("ledger", title, spec, reference, fill(_GENERATOR, large=large if medium else ""))


def _fee(rng: random.Random) -> Rule:
    k, share, level = rng.randint(2, 5), rng.randint(4, 9), 5 * rng.randint(3, 8)
    return rng.choice(
        [
            Rule(
                f"It is x / {share} rounded up, but at most {k + 2}.", f"fee = min({k + 2}, -(-x // {share}))"
            ),
            Rule(
                f"It is {k} times the number of payments by a that have been accepted so far this day.",
                f"fee = {k} * len(today[a])",
            ),
            Rule(
                f"It is {k} if the balance of a minus x is below {level}, and otherwise 0.",
                f"fee = {k} if balance[a] - x < {level} else 0",
            ),
            Rule(
                f"It is {k} for a withdrawal. For a transfer it is {k + 2} if the balance of b is greater "
                "than that of a, and otherwise 0.",
                f"fee = {k} if b is None else {k + 2} if balance[b] > balance[a] else 0",
            ),
            Rule(
                "It is 1 plus the number of times a payment by a has been refused so far, "
                f"but at most {k + 1}.",
                f"fee = min({k + 1}, 1 + refusals[a])",
            ),
            Rule(
                f"It is {k} if x is greater than the amount of every payment by a accepted so far (so also "
                "if there is none), and otherwise 1.",
                f"fee = {k} if x > max(paid[a], default=0) else 1",
            ),
        ]
    )


def _funds(rng: random.Random) -> Rule:
    k = rng.randint(2, 6)
    start = "Taking x plus the fee would leave a with"
    return rng.choice(
        [
            Rule(f"{start} a negative balance.", "balance[a] - x - fee < 0"),
            Rule(f"{start} less than -{5 * k}.", f"balance[a] - x - fee < -{5 * k}"),
            Rule("The balance of a is less than x. (The fee alone may overdraw it.)", "balance[a] < x"),
            Rule(
                f"{start} less than -{k} times the number of its payments accepted so far.",
                f"balance[a] - x - fee < -{k} * len(paid[a])",
            ),
            Rule(
                f"{start} less than 0, for a withdrawal, or less than -{5 * k}, for a transfer.",
                f"balance[a] - x - fee < (0 if b is None else -{5 * k})",
            ),
        ]
    )


def _guards(rng: random.Random) -> list[Rule]:
    daily, ceiling, jump = 10 * rng.randint(4, 7), 10 * rng.randint(8, 14), 5 * rng.randint(1, 3)
    return [
        Rule(
            f"x and the amounts of the payments by a accepted this day add up to more than {daily}, "
            "fees not counted.",
            f"x + sum(today[a]) > {daily}",
        ),
        Rule("Two payments by a have already been accepted this day.", "len(today[a]) >= 2"),
        Rule(
            f"x is more than {jump} above the amount of the latest accepted payment by a, if there is one.",
            f"paid[a] and x > paid[a][-1] + {jump}",
        ),
        Rule(
            "x equals the amount of one of the latest three accepted payments by a (of all, "
            "if it has fewer).",
            "x in paid[a][-3:]",
        ),
        Rule(
            f"It is a transfer, and the balance of b plus x is more than {ceiling}.",
            f"b is not None and balance[b] + x > {ceiling}",
        ),
        Rule(
            "It is a withdrawal, and every other account has a greater balance than a. "
            "This does not apply if there is no other account.",
            "b is None and len(balance) > 1 and sum(other <= balance[a] for other in balance) == 1",
        ),
        Rule(
            "It is a transfer, and more payments by b than by a have been accepted this day.",
            "b is not None and len(today[b]) > len(today[a])",
        ),
    ]


def _deposit(rng: random.Random) -> _Clause:
    k, share = 5 * rng.randint(2, 6), rng.randint(3, 6)
    return rng.choice(
        [
            _Clause(
                f"x is added to the balance of a, but no more than {k} of it; the rest is held for a, "
                "outside its balance, until the nightly routine releases it.",
                f"balance[a] += min(x, {k})\nheld.append((a, max(0, x - {k})))",
                "held = []",
                Rule(
                    "All money held from deposits is added to the accounts it is held for.",
                    "for a, x in held:\n    balance[a] += x\nheld = []",
                ),
            ),
            _Clause(
                f"x is added to the balance of a. If the balance was below {k} before, "
                f"x / {share} rounded down is added as well.",
                f"balance[a] += x + (x // {share} if balance[a] < {k} else 0)",
            ),
            _Clause(
                f"x / {share} rounded down is added to the account with the lowest balance before this entry "
                "(of several, the lowest-numbered; it may be a). The rest of x is added to a.",
                f"balance[balance.index(min(balance))] += x // {share}\nbalance[a] += x - x // {share}",
            ),
            _Clause(
                "x is added to the balance of a, less a charge of 2 for each payment by a accepted this day. "
                "The charge is at most x.",
                "balance[a] += max(0, x - 2 * len(today[a]))",
            ),
        ]
    )


def _refused(rng: random.Random) -> _Clause:
    k = rng.randint(2, 7)
    retry = (
        "Each waiting payment is tried again, {}, through the steps of a payment, as part of the day that is "
        "ending. If it is refused again, that counts as another refusal, and it is dropped for good."
    )
    waits = "If it is refused, no balance changes, and it waits for the next nightly routine."
    return rng.choice(
        [
            _Clause(f"If it is refused, a is charged {k} and no fee.", f"balance[a] -= {k}"),
            _Clause(
                "If it is refused, no fee is due. But if this is the 2nd, 4th, 6th, ... refused payment "
                f"by a, then a is charged {k}.",
                f"if refusals[a] % 2 == 0:\n    balance[a] -= {k}",
            ),
            _Clause(
                "If it is refused, no balance changes, and a payment of x / 2 rounded up between the same "
                "parties is tried at once, through these same steps. If that is refused too, it counts as "
                "another refusal, and there is no third try.",
                "pay(a, b, (x + 1) // 2)",
            ),
            *(
                _Clause(
                    waits,
                    "waiting.append((a, b, x))",
                    "waiting = []",
                    Rule(retry.format(order), f"for a, b, x in {code}:\n    pay(a, b, x)\nwaiting = []"),
                )
                for order, code in [
                    ("oldest first", "waiting"),
                    (
                        "smallest amount first and oldest first on a tie",
                        "sorted(waiting, key=lambda p: p[2])",
                    ),
                ]
            ),
        ]
    )


def _reward(rng: random.Random) -> Rule:
    k = rng.randint(3, 6)
    start = "If it is accepted,"
    return rng.choice(
        [
            Rule(
                f"{start} and is the 3rd, 6th, 9th, ... accepted payment by a, the smallest amount among "
                "this payment and the two accepted payments by a before it is added to a.",
                "if len(paid[a]) % 3 == 0:\n    balance[a] += min(paid[a][-3:])",
            ),
            Rule(
                f"{start} the difference between x and the next multiple of {k + 3} above it (0 if x is such "
                "a multiple) is then moved from a to account 0, whatever the balance of a.",
                f"balance[a] -= -x % {k + 3}\nbalance[0] += -x % {k + 3}",
            ),
            Rule(
                f"{start} and is the first payment by a accepted this day, "
                f"x / {k} rounded down is added to a.",
                f"if len(today[a]) == 1:\n    balance[a] += x // {k}",
            ),
            Rule(
                f"{start} and is a transfer that leaves b with a greater balance than a, then {k} is moved "
                "from b to a, whatever the balance of b.",
                f"if b is not None and balance[b] > balance[a]:\n    balance[b] -= {k}\n    "
                f"balance[a] += {k}",
            ),
        ]
    )


def _night(rng: random.Random) -> list[Rule]:
    k, share, level = rng.randint(2, 6), rng.randint(6, 12), 10 * rng.randint(4, 9)
    return [
        Rule(
            f"Every account with a positive balance gains that balance / {share} rounded down, "
            f"but at most {k + 4}.",
            f"for a in accounts:\n    balance[a] += max(0, min({k + 4}, balance[a] // {share}))",
        ),
        Rule(
            f"Every account that has had no payment accepted this day is charged {k}.",
            f"for a in accounts:\n    if not today[a]:\n        balance[a] -= {k}",
        ),
        Rule(
            "The difference between the highest and the lowest balance, "
            f"divided by {k + 1} and rounded down, "
            "is moved from the account with the highest balance to the one with the lowest. For each, a tie "
            "goes to the lowest-numbered account.",
            f"""
            rich, poor = balance.index(max(balance)), balance.index(min(balance))
            moved = (balance[rich] - balance[poor]) // {k + 1}
            balance[rich] -= moved
            balance[poor] += moved
            """,
        ),
        Rule(
            f"Going from account 0 to the last but one, whatever an account holds above {level} at its turn "
            "is moved to the account with the next number.",
            f"""
            for a in accounts[:-1]:
                moved = max(0, balance[a] - {level})
                balance[a] -= moved
                balance[a + 1] += moved
            """,
        ),
        Rule(
            "The account whose payments accepted this day have the greatest total amount (of several, the "
            f"highest-numbered) gains {k + 3}. If no payment was accepted this day, none does.",
            f"if any(today):\n    balance[max(accounts, key=lambda a: (sum(today[a]), a))] += {k + 3}",
        ),
        Rule(
            f"Every account whose balance is below {level // 2} is charged {k}, and every other one gains 1.",
            f"for a in accounts:\n    balance[a] += -{k} if balance[a] < {level // 2} else 1",
        ),
    ]


def _question(rng: random.Random) -> _Question:
    return rng.choice(
        [
            _Question("Return the final balances as a list of integers, in account order.", "balance"),
            _Question(
                "Return a list with one list of three integers for each account: its number, its final "
                "balance, and how many times a payment by it was refused. Sort it by final balance, highest "
                "first, and on a tie by account number, lowest first.",
                "sorted(([a, balance[a], refusals[a]] for a in accounts), key=lambda row: -row[1])",
            ),
            _Question(
                "Return a list with one pair `[lowest, highest]` for each account, in account order: the "
                "extremes of its balance, looking only at the start and after each completed entry.",
                "[[min(seen), max(seen)] for seen in zip(*history)]",
                "history = [opening]",
                "history.append(balance[:])",
            ),
            _Question(
                "Return a list with one integer for each entry: the highest balance minus the lowest, once "
                "that entry is completed, plus the balance of account 0 at that time.",
                "figures",
                "figures = []",
                "figures.append(max(balance) - min(balance) + balance[0])",
            ),
            _Question(
                'Return an object with two keys: "balances", the list of final balances, and "spent", a list '
                "that gives for each account the total amount of its accepted payments, "
                "fees not counted. Both lists are in account order.",
                '{"balances": balance, "spent": [sum(amounts) for amounts in paid]}',
            ),
            _Question(
                "Return a list with one integer for each account, in account order: the sum of the balances "
                "it had after each completed entry (0 if there are no entries).",
                "sums",
                "sums = [0 for _ in accounts]",
                "sums = [total + now for total, now in zip(sums, balance)]",
            ),
        ]
    )
