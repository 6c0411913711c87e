"""A bank whose fees, refusals, rewards and nightly routine are drawn. Hard tasks are `standing_orders`."""

import random
from collections.abc import Callable, Iterator, Sequence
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
from pytest_unbenchmaxxed._families.python import standing_orders
from pytest_unbenchmaxxed._records import Recipe


class Bank:
    def __init__(self, opening: Sequence[int]) -> None:
        self.balance = list(opening)
        self.accounts = range(len(opening))
        self.paid: list[list[int]] = [[] for _ in opening]
        self.today: list[list[int]] = [[] for _ in opening]
        self.refusals = [0 for _ in opening]
        self.held: list[tuple[int, int]] = []
        self.waiting: list[tuple[int, int | None, int]] = []


# As in the spec, account a pays x to account b. In a withdrawal, b is None.
Fee = Callable[[Bank, int, int | None, int], int]
Guard = Callable[[Bank, int, int | None, int, int], object]
Action = Callable[[Bank, int, int | None, int], object]
Step = Callable[[Bank], None]
Question = Callable[[Bank, list[list[int]]], object]


class Handling(NamedTuple):
    """What is done at once, and what that adds to the nightly routine."""

    act: Action
    step: Step | None = None
    step_sentence: str = ""


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    if recipe.difficulty == "hard":
        return standing_orders.compose(rng)
    medium = recipe.difficulty == "medium"

    def pay(bank: Bank, a: int, b: int | None, x: int) -> bool:
        due = fee.code(bank, a, b, x)
        if any(refuses(bank, a, b, x, due) for refuses in checks):
            bank.refusals[a] += 1
            return False
        accept(bank, a, b, x, due)
        if reward:
            reward.code(bank, a, b, x)
        return True

    def solve(opening: list[int], entries: list[list[Any]]) -> object:
        bank, history = Bank(opening), [opening]
        for kind, *details in entries:
            if kind == "deposit":
                deposit.code.act(bank, details[0], None, details[1])
            elif kind == "night":
                for step in steps:
                    step(bank)
                bank.today = [[] for _ in opening]
            else:
                a, b, x = details[0], details[1] if kind == "transfer" else None, details[-1]
                accepted = pay(bank, a, b, x)
                if refused and not accepted:
                    refused.code.act(bank, a, b, x)
            history.append(bank.balance[:])
        return question.code(bank, history)

    fee = rng.choice(fees(rng.randint(2, 5), rng.randint(4, 9), 5 * rng.randint(3, 8)))
    question = rng.choice(questions())
    guards = [rng.choice(funds(rng.randint(2, 6)))]
    others = limits(10 * rng.randint(4, 7), 10 * rng.randint(8, 14), 5 * rng.randint(1, 3))
    guards += rng.sample(others, 2 if medium else 1)
    deposit = rng.choice(deposits(5 * rng.randint(2, 6), rng.randint(3, 6))[1:]) if medium else deposits()[0]
    refused = rng.choice(refusals(rng.randint(2, 7), pay)) if medium else None
    reward = rng.choice(rewards(rng.randint(3, 6))) if medium else None
    routines = nightly(rng.randint(2, 6), rng.randint(6, 12), 10 * rng.randint(4, 9))
    night = [(rule.sentence, rule.code) for rule in rng.sample(routines, 2 if medium else 1)]
    night += [
        (rule.code.step_sentence, rule.code.step) for rule in (deposit, refused) if rule and rule.code.step
    ]
    rng.shuffle(night)
    checks, steps = [guard.code for guard in guards], [step for _, step in night]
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
                reward.sentence if reward else "",
                refused.sentence if refused else "A refused payment changes no balance.",
            ]
        ),
        "The nightly routine has these steps, each finished for all accounts before the next:"
        if medium
        else f"In the nightly routine: {night[0][0]}",
        numbered(sentence for sentence, _ in night) if medium else "",
        "A payment belongs to the account that pays, never to the one that receives. Balances may be "
        "negative, and charges and nightly moves apply whatever the balance; they are not payments.",
        question.sentence,
    )
    title = f"The books of the {rng.choice(['Harbour', 'Orchard', 'Quarry', 'Lantern', 'Weavers'])} bank"
    return python_task(title, spec, solve, lambda rng: cases(rng, medium))


def accept(bank: Bank, a: int, b: int | None, x: int, fee: int = 0) -> None:
    bank.balance[a] -= x + fee
    if b is not None:
        bank.balance[b] += x
    bank.paid[a].append(x)
    bank.today[a].append(x)


def add(bank: Bank, a: int, x: int) -> None:
    bank.balance[a] += x


def move(bank: Bank, a: int, b: int, x: int) -> None:
    bank.balance[a] -= x
    bank.balance[b] += x


def cases(rng: random.Random, large: bool) -> Cases:
    def case(accounts: int, length: int, unit: int, deposits: int = 3, nights: float = 2) -> list[Any]:
        def amount() -> int:
            return min(100, unit * rng.randint(1, 12))

        entries: list[list[Any]] = []
        kinds = ["deposit", "withdraw", "transfer", "night"]
        for kind in rng.choices(kinds, [deposits, 3, 4 if accounts > 1 else 0, nights], k=length):
            if kind == "night":
                entries.append([kind])
            else:
                entries.append([kind, *rng.sample(range(accounts), 2 if kind == "transfer" else 1), amount()])
        level = rng.choice([1, 2, 3])
        return [[level * amount() for _ in range(accounts)], entries]

    yield case(rng.randint(1, 3), 0, 5)
    yield case(1, 12, 3)
    yield [[0, 0, 0], case(3, 12, 2)[1]]
    yield [[rng.randint(20, 90)] * 3, [["night"]] * 2 + case(3, 8, 5)[1]]
    for _ in range(7):
        opening, entries = case(2, rng.randint(3, 5), rng.choice([3, 5]))
        yield [opening, [*entries, ["night"]]]
    for _ in range(29):
        unit = rng.choice([1, 2, 3, 5, 5, 10])
        yield case(rng.randint(2, 4), rng.randint(15, 36), unit, rng.choice([2, 4]), rng.choice([1, 2]))
    if large:
        yield case(12, 1200, 5, 5, 0.4)
        yield case(rng.randint(4, 9), rng.randint(800, 1200), 3, 5, 1)


def sample(*paid: int, refused: int = 0) -> Bank:
    """For the examples: balances of 30 and 60, where account 0 has had these payments today."""
    bank = Bank([30, 60])
    bank.paid[0], bank.today[0], bank.refusals[0] = list(paid), list(paid), refused
    return bank


def after(
    bank: Bank, action: Callable[..., object], *arguments: int | None, then: Step | None = None
) -> list[int]:
    """For the examples: the balances that an action, and then a nightly step, leave."""
    action(bank, *arguments)
    if then:
        then(bank)
    return bank.balance


@Pool
def fees(k: int = 3, share: int = 5, level: int = 20) -> Iterator[Rule[Fee]]:
    yield Rule(
        f"It is x / {share} rounded up, but at most {k + 2}.",
        lambda bank, a, b, x: min(k + 2, -(-x // share)),
        lambda fee: [fee(sample(), 0, 1, x) for x in (11, 90)] == [3, 5],
    )
    yield Rule(
        f"It is {k} times the number of payments by a that have been accepted so far this day.",
        lambda bank, a, b, x: k * len(bank.today[a]),
        lambda fee: fee(sample(5, 9), 0, 1, 10) == 6,
    )
    yield Rule(
        f"It is {k} if the balance of a minus x is below {level}, and otherwise 0.",
        lambda bank, a, b, x: k if bank.balance[a] - x < level else 0,
        lambda fee: [fee(sample(), 0, 1, x) for x in (10, 11)] == [0, 3],
    )
    yield Rule(
        f"It is {k} for a withdrawal. For a transfer it is {k + 2} if the balance of b is greater "
        "than that of a, and otherwise 0.",
        lambda bank, a, b, x: k if b is None else k + 2 if bank.balance[b] > bank.balance[a] else 0,
        lambda fee: [fee(sample(), a, b, 10) for a, b in ((0, None), (0, 1), (1, 0))] == [3, 5, 0],
    )
    yield Rule(
        f"It is 1 plus the number of times a payment by a has been refused so far, but at most {k + 1}.",
        lambda bank, a, b, x: min(k + 1, 1 + bank.refusals[a]),
        lambda fee: [fee(sample(refused=times), 0, 1, 10) for times in (1, 9)] == [2, 4],
    )
    yield Rule(
        f"It is {k} if x is greater than the amount of every payment by a accepted so far (so also "
        "if there is none), and otherwise 1.",
        lambda bank, a, b, x: k if x > max(bank.paid[a], default=0) else 1,
        lambda fee: [fee(sample(9, 5), 0, 1, x) for x in (9, 10)] == [1, 3],
    )


def least_refused(guard: Guard, bank: Bank, b: int | None = 1) -> int | None:
    """For the examples: the least payment by account 0, at a fee of 2, that a guard refuses."""
    return next((x for x in range(1, 101) if guard(bank, 0, b, x, 2)), None)


@Pool
def funds(k: int = 2) -> Iterator[Rule[Guard]]:
    start = "Taking x plus the fee would leave a with"
    yield Rule(
        f"{start} a negative balance.",
        lambda bank, a, b, x, fee: bank.balance[a] - x - fee < 0,
        lambda guard: least_refused(guard, sample()) == 29,
    )
    yield Rule(
        f"{start} less than -{5 * k}.",
        lambda bank, a, b, x, fee: bank.balance[a] - x - fee < -5 * k,
        lambda guard: least_refused(guard, sample()) == 39,
    )
    yield Rule(
        "The balance of a is less than x. (The fee alone may overdraw it.)",
        lambda bank, a, b, x, fee: bank.balance[a] < x,
        lambda guard: least_refused(guard, sample()) == 31,
    )
    yield Rule(
        f"{start} less than -{k} times the number of its payments accepted so far.",
        lambda bank, a, b, x, fee: bank.balance[a] - x - fee < -k * len(bank.paid[a]),
        lambda guard: least_refused(guard, sample(5, 9)) == 33,
    )
    yield Rule(
        f"{start} less than 0, for a withdrawal, or less than -{5 * k}, for a transfer.",
        lambda bank, a, b, x, fee: bank.balance[a] - x - fee < (0 if b is None else -5 * k),
        lambda guard: [least_refused(guard, sample(), b) for b in (None, 1)] == [29, 39],
    )


@Pool
def limits(daily: int = 40, ceiling: int = 80, jump: int = 5) -> Iterator[Rule[Guard]]:
    yield Rule(
        f"x and the amounts of the payments by a accepted this day add up to more than {daily}, "
        "fees not counted.",
        lambda bank, a, b, x, fee: x + sum(bank.today[a]) > daily,
        lambda guard: least_refused(guard, sample(5, 9)) == 27,
    )
    yield Rule(
        "Two payments by a have already been accepted this day.",
        lambda bank, a, b, x, fee: len(bank.today[a]) >= 2,
        lambda guard: [least_refused(guard, bank) for bank in (sample(5), sample(5, 9))] == [None, 1],
    )
    yield Rule(
        f"x is more than {jump} above the amount of the latest accepted payment by a, if there is one.",
        lambda bank, a, b, x, fee: bank.paid[a] and x > bank.paid[a][-1] + jump,
        lambda guard: least_refused(guard, sample(20, 9)) == 15,
    )
    yield Rule(
        "x equals the amount of one of the latest three accepted payments by a (of all, if it has fewer).",
        lambda bank, a, b, x, fee: x in bank.paid[a][-3:],
        lambda guard: least_refused(guard, sample(2, 4, 6, 8)) == 4,
    )
    yield Rule(
        f"It is a transfer, and the balance of b plus x is more than {ceiling}.",
        lambda bank, a, b, x, fee: b is not None and bank.balance[b] + x > ceiling,
        lambda guard: [least_refused(guard, sample(), b) for b in (None, 1)] == [None, 21],
    )
    yield Rule(
        "It is a withdrawal, and every other account has a greater balance than a. "
        "This does not apply if there is no other account.",
        lambda bank, a, b, x, fee: (
            b is None and len(bank.balance) > 1 and sum(each <= bank.balance[a] for each in bank.balance) == 1
        ),
        lambda guard: [least_refused(guard, bank, None) for bank in (sample(), Bank([30]))] == [1, None],
    )
    yield Rule(
        "It is a transfer, and more payments by b than by a have been accepted this day.",
        lambda bank, a, b, x, fee: b is not None and len(bank.today[b]) > len(bank.today[a]),
        lambda guard: [guard(sample(5), a, 1 - a, 10, 2) for a in (0, 1)] == [False, True],
    )


@Pool
def deposits(k: int = 40, share: int = 4) -> Iterator[Rule[Handling]]:
    """The first is that of easy tasks."""
    yield Rule(
        "x is added to the balance of a.",
        Handling(lambda bank, a, b, x: add(bank, a, x)),
        lambda deposit: after(sample(), deposit.act, 0, None, 50) == [80, 60],
    )

    def hold(bank: Bank, a: int, b: int | None, x: int) -> None:
        bank.balance[a] += min(x, k)
        bank.held.append((a, max(0, x - k)))

    def release(bank: Bank) -> None:
        while bank.held:
            add(bank, *bank.held.pop())

    yield Rule(
        f"x is added to the balance of a, but no more than {k} of it; the rest is held for a, "
        "outside its balance, until the nightly routine releases it.",
        Handling(hold, release, "All money held from deposits is added to the accounts it is held for."),
        lambda rule: (
            [after(sample(), rule.act, 0, None, 50, then=step)[0] for step in (None, rule.step)] == [70, 80]
        ),
    )
    yield Rule(
        f"x is added to the balance of a. If the balance was below {k} before, "
        f"x / {share} rounded down is added as well.",
        Handling(lambda bank, a, b, x: add(bank, a, x + (x // share if bank.balance[a] < k else 0))),
        lambda deposit: after(sample(), deposit.act, 0, None, 50) == [92, 60],
    )

    def split(bank: Bank, a: int, b: int | None, x: int) -> None:
        bank.balance[bank.balance.index(min(bank.balance))] += x // share
        bank.balance[a] += x - x // share

    yield Rule(
        f"x / {share} rounded down is added to the account with the lowest balance before this entry "
        "(of several, the lowest-numbered; it may be a). The rest of x is added to a.",
        Handling(split),
        lambda deposit: after(sample(), deposit.act, 1, None, 50) == [42, 98],
    )
    yield Rule(
        "x is added to the balance of a, less a charge of 2 for each payment by a accepted this day. "
        "The charge is at most x.",
        Handling(lambda bank, a, b, x: add(bank, a, max(0, x - 2 * len(bank.today[a])))),
        lambda deposit: after(sample(5, 9), deposit.act, 0, None, 50) == [76, 60],
    )


@Pool
def refusals(k: int = 3, pay: Action = accept) -> Iterator[Rule[Handling]]:
    yield Rule(
        f"If it is refused, a is charged {k} and no fee.",
        Handling(lambda bank, a, b, x: add(bank, a, -k)),
        lambda refused: after(sample(refused=1), refused.act, 0, 1, 11) == [27, 60],
    )
    yield Rule(
        "If it is refused, no fee is due. But if this is the 2nd, 4th, 6th, ... refused payment "
        f"by a, then a is charged {k}.",
        Handling(lambda bank, a, b, x: add(bank, a, -k if bank.refusals[a] % 2 == 0 else 0)),
        lambda refused: [after(sample(refused=n), refused.act, 0, 1, 11)[0] for n in (1, 2)] == [30, 27],
    )
    yield Rule(
        "If it is refused, no balance changes, and a payment of x / 2 rounded up between the same "
        "parties is tried at once, through these same steps. If that is refused too, it counts as "
        "another refusal, and there is no third try.",
        Handling(lambda bank, a, b, x: pay(bank, a, b, (x + 1) // 2)),
        lambda refused: after(sample(), refused.act, 0, 1, 11) == [24, 66],
    )

    def waiting(order: str, by_amount: bool, paid: list[int]) -> Rule[Handling]:
        def retry(bank: Bank) -> None:
            for a, b, x in sorted(bank.waiting, key=lambda each: each[2]) if by_amount else bank.waiting:
                pay(bank, a, b, x)
            bank.waiting = []

        def example(refused: Handling) -> bool:
            refused.act(bank := sample(), 0, 1, 9)
            return after(bank, refused.act, 0, 1, 5, then=refused.step) == [16, 74] and bank.paid[0] == paid

        step = (
            f"Each waiting payment is tried again, {order}, through the steps of a payment, as part of the "
            "day that is ending. If it is refused again, that counts as another refusal, and it is dropped "
            "for good."
        )
        return Rule(
            "If it is refused, no balance changes, and it waits for the next nightly routine.",
            Handling(lambda bank, a, b, x: bank.waiting.append((a, b, x)), retry, step),
            example,
        )

    yield waiting("oldest first", by_amount=False, paid=[9, 5])
    yield waiting("smallest amount first and oldest first on a tie", by_amount=True, paid=[5, 9])


@Pool
def rewards(k: int = 4) -> Iterator[Rule[Action]]:
    yield Rule(
        "If it is accepted, and is the 3rd, 6th, 9th, ... accepted payment by a, the smallest amount among "
        "this payment and the two accepted payments by a before it is added to a.",
        lambda bank, a, b, x: add(bank, a, min(bank.paid[a][-3:]) if len(bank.paid[a]) % 3 == 0 else 0),
        lambda reward: after(sample(7, 5, 9), reward, 0, 1, 9) == [35, 60],
    )
    yield Rule(
        f"If it is accepted, the difference between x and the next multiple of {k + 3} above it (0 if x is "
        "such a multiple) is then moved from a to account 0, whatever the balance of a.",
        lambda bank, a, b, x: move(bank, a, 0, -x % (k + 3)),
        lambda reward: after(sample(), reward, 1, None, 9) == [35, 55],
    )
    yield Rule(
        "If it is accepted, and is the first payment by a accepted this day, "
        f"x / {k} rounded down is added to a.",
        lambda bank, a, b, x: add(bank, a, x // k if len(bank.today[a]) == 1 else 0),
        lambda reward: after(sample(9), reward, 0, 1, 9) == [32, 60],
    )
    yield Rule(
        f"If it is accepted, and is a transfer that leaves b with a greater balance than a, then {k} is "
        "moved from b to a, whatever the balance of b.",
        lambda bank, a, b, x: (
            move(bank, b, a, k) if b is not None and bank.balance[b] > bank.balance[a] else None
        ),
        lambda reward: after(sample(9), reward, 0, 1, 9) == [34, 56],
    )


@Pool
def nightly(k: int = 3, share: int = 6, level: int = 80) -> Iterator[Rule[Step]]:
    def each_gains(amount: Callable[[Bank, int], int]) -> Step:
        def step(bank: Bank) -> None:
            for a in bank.accounts:
                bank.balance[a] += amount(bank, a)

        return step

    yield Rule(
        f"Every account with a positive balance gains that balance / {share} rounded down, "
        f"but at most {k + 4}.",
        each_gains(lambda bank, a: max(0, min(k + 4, bank.balance[a] // share))),
        lambda step: after(Bank([-9, 35, 60]), step) == [-9, 40, 67],
    )
    yield Rule(
        f"Every account that has had no payment accepted this day is charged {k}.",
        each_gains(lambda bank, a: 0 if bank.today[a] else -k),
        lambda step: after(sample(9), step) == [30, 57],
    )

    def even_out(bank: Bank) -> None:
        high, low = max(bank.balance), min(bank.balance)
        move(bank, bank.balance.index(high), bank.balance.index(low), (high - low) // (k + 1))

    yield Rule(
        f"The difference between the highest and the lowest balance, divided by {k + 1} and rounded down, "
        "is moved from the account with the highest balance to the one with the lowest. For each, a tie "
        "goes to the lowest-numbered account.",
        even_out,
        lambda step: after(Bank([30, 60, 60]), step) == [37, 53, 60],
    )

    def spill(bank: Bank) -> None:
        for a in bank.accounts[:-1]:
            move(bank, a, a + 1, max(0, bank.balance[a] - level))

    yield Rule(
        f"Going from account 0 to the last but one, whatever an account holds above {level} at its turn "
        "is moved to the account with the next number.",
        spill,
        lambda step: after(Bank([100, 70, 75]), step) == [80, 80, 85],
    )

    def prize(bank: Bank) -> None:
        if any(bank.today):
            add(bank, max(bank.accounts, key=lambda a: (sum(bank.today[a]), a)), k + 3)

    yield Rule(
        "The account whose payments accepted this day have the greatest total amount (of several, the "
        f"highest-numbered) gains {k + 3}. If no payment was accepted this day, none does.",
        prize,
        lambda step: [after(bank, step) for bank in (sample(9), sample())] == [[36, 60], [30, 60]],
    )
    yield Rule(
        f"Every account whose balance is below {level // 2} is charged {k}, and every other one gains 1.",
        each_gains(lambda bank, a: -k if bank.balance[a] < level // 2 else 1),
        lambda step: after(Bank([39, 40]), step) == [36, 41],
    )


@Pool
def questions() -> Iterator[Rule[Question]]:
    """`history` is the balances at the start, and after each entry."""
    past = [[50, 45], [20, 70], [30, 60]]
    yield Rule(
        "Return the final balances as a list of integers, in account order.",
        lambda bank, history: bank.balance,
        lambda ask: ask(sample(), past) == [30, 60],
    )
    yield Rule(
        "Return a list with one list of three integers for each account: its number, its final "
        "balance, and how many times a payment by it was refused. Sort it by final balance, highest "
        "first, and on a tie by account number, lowest first.",
        lambda bank, history: sorted(
            ([a, bank.balance[a], bank.refusals[a]] for a in bank.accounts), key=lambda row: -row[1]
        ),
        lambda ask: ask(sample(refused=2), past) == [[1, 60, 0], [0, 30, 2]],
    )
    yield Rule(
        "Return a list with one pair `[lowest, highest]` for each account, in account order: the "
        "extremes of its balance, looking only at the start and after each completed entry.",
        lambda bank, history: [[min(seen), max(seen)] for seen in zip(*history)],
        lambda ask: ask(sample(), past) == [[20, 50], [45, 70]],
    )
    yield Rule(
        "Return a list with one integer for each entry: the highest balance minus the lowest, once "
        "that entry is completed, plus the balance of account 0 at that time.",
        lambda bank, history: [max(now) - min(now) + now[0] for now in history[1:]],
        lambda ask: ask(sample(), past) == [70, 60],
    )
    yield Rule(
        'Return an object with two keys: "balances", the list of final balances, and "spent", a list '
        "that gives for each account the total amount of its accepted payments, "
        "fees not counted. Both lists are in account order.",
        lambda bank, history: {"balances": bank.balance, "spent": [sum(amounts) for amounts in bank.paid]},
        lambda ask: ask(sample(5, 9), past) == {"balances": [30, 60], "spent": [14, 0]},
    )
    yield Rule(
        "Return a list with one integer for each account, in account order: the sum of the balances "
        "it had after each completed entry (0 if there are no entries).",
        lambda bank, history: [sum(now[a] for now in history[1:]) for a in bank.accounts],
        lambda ask: ask(sample(), past) == [50, 130],
    )
