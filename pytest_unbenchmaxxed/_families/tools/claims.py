"""A storehouse's claims, settled by a policy whose inputs are scattered over records and notices."""

import functools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pytest_unbenchmaxxed._families.kit import Draft, Pool, Rule, invent_names, numbered, paragraphs
from pytest_unbenchmaxxed._families.tools import Ability, Data, Use, integer, simulation_task, text
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe

Clause = Callable[["Hearing"], str | None]
"""A step of the policy. It returns the reason if it declines the claim."""
Records = Callable[[str], Data]

CHECKS = 8
KINDS = ("fuel", "cloth", "seed")
OPTIONAL = ("merged", "replaced", "embargo", "quota", "bulk", "discount", "sponsor")


class Hearing:
    """One claim on its way through the policy. An approval is entered in the records."""

    def __init__(self, claim: Data, accounts: Records, items: Records, notices: list[Data]) -> None:
        self.accounts, self.items = accounts, items
        self.account = self.payer = accounts(claim["member"])
        self.item = items(claim["item"])
        self.quantity: int = claim["quantity"]
        self.charge = 0
        self.in_force = [each for each in notices if each["first_day"] <= claim["day"] <= each["last_day"]]

    def notices(self, effect: str) -> list[int]:
        return [
            each[effect] for each in self.in_force if each["kind"] == self.item["kind"] and effect in each
        ]

    def unit_price(self) -> int:
        return sum(self.notices("surcharge"), int(self.item["price"]))

    def decide(self, policy: Sequence[Clause]) -> Data:
        for clause in policy:
            if reason := clause(self):
                return {"reason": reason}
        self.payer["balance"] -= self.charge
        self.item["stock"] -= self.quantity
        self.account["received"] += self.quantity
        return {
            "payer": self.payer["id"],
            "item": self.item["name"],
            "quantity": self.quantity,
            "charge": self.charge,
        }


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    level = DIFFICULTIES.index(recipe.difficulty)
    place, *names = invent_names(rng, 24)
    chosen = {"price", rng.choice(("partial", "whole")), *rng.sample(OPTIONAL, (1, 4, 7)[level])}
    chosen |= set() if "sponsor" in chosen else {"funds"}
    order = rng.choice(orders())
    pool = clauses(rng.randint(3, 5), rng.choice(("up", "down")))
    rules = [rule for rule in pool if rule.code.__name__ in chosen]
    policy, goods = [rule.code for rule in rules], [name.lower() for name in names]
    performers = {action: each.perform for action, each in ACTIONS.items()}
    count = CHECKS * (1, 1, 2)[level]

    def decisions(use: Use) -> Data:
        """Fetches each record once, and keeps it up to date itself."""
        accounts = functools.cache(lambda key: dict(use("account", id=key), id=key, received=0))
        items = functools.cache(lambda key: dict(use("item", name=key), name=key))
        notices = use("notices")
        revoked = [each.get("revokes") for each in notices]
        notices = [each for each in notices if "kind" in each and each["id"] not in revoked]
        pages = [use("claims", page=1)]
        pages += [use("claims", page=page) for page in range(2, pages[0]["pages"] + 1)]
        claims = [claim for page in pages for claim in page["claims"] if claim["status"] == "open"]
        claims.sort(key=order.code)
        return {claim["id"]: Hearing(claim, accounts, items, notices).decide(policy) for claim in claims}

    def solve(use: Use) -> None:
        for claim, decision in decisions(use).items():
            use("decline" if "reason" in decision else "approve", claim=claim, **decision)

    def initial_state(rng: random.Random) -> Data:
        """Redraws until few claims are declined, since a decline is easy to guess."""
        state: Data = {"decided": {}}
        while True:
            state["accounts"] = draw_accounts(chosen, level, rng)
            state["items"] = draw_items(goods, (3, 3, 5)[level], "replaced" in chosen, rng)
            state["claims"] = draw_claims(list(state["accounts"]), list(state["items"]), count, rng)
            state["notices"] = draw_notices(level, "embargo" in chosen, rng)
            state["expected"] = decisions(lambda action, **arguments: performers[action](state, **arguments))
            if count // 8 <= sum("reason" in each for each in state["expected"].values()) <= count // 4:
                return state

    spec = paragraphs(
        f"You are the clerk of the storehouse of {place}. Decide every open claim by the policy "
        "below. A decision is final, and the tools record it without checking it against the policy.",
        f"Claims are judged one at a time, {order.sentence}. An approved claim uses up stock and "
        "balance for the claims after it, and the records show each approval at once; a declined one uses up "
        "nothing. A notice is in force for a claim if the claim's day is within the notice's days, both ends "
        "included, and no notice revokes it. For each claim, take these steps in order, and stop at the "
        "first decline:",
        numbered(rule.sentence for rule in rules),
        "If it was not declined, approve it with the resulting payer, item, quantity and charge.",
    )
    return simulation_task(rng, "claims", place, spec, ACTIONS, initial_state, judge, solve)


def draw_accounts(chosen: set[str], level: int, rng: random.Random) -> Data:
    live = [f"M{number}" for number in rng.sample(range(100, 500), (4, 4, 6)[level])]
    accounts: Data = {}
    for key in live:
        optional = {
            "quota": rng.randint(12, 26),
            "discount": rng.choice((0, 5, 10, 15, 35)),
            "sponsor": rng.choice([each for each in live if each != key]),
        }
        accounts[key] = {"balance": rng.randint(90, 520)} | {k: v for k, v in optional.items() if k in chosen}
    for number in rng.sample(range(500, 1000), (level + 1) * ("merged" in chosen)):
        accounts[f"M{number}"] = accounts[rng.choice(live)] | {"merged_into": rng.choice(list(accounts))}
        accounts[f"M{number}"]["balance"] = rng.randint(90, 520)
    return accounts


def draw_items(goods: list[str], live: int, replaced: bool, rng: random.Random) -> Data:
    items: Data = {}
    for name in rng.sample(goods, live + 2 * replaced):
        item: Data = {"kind": rng.choice(KINDS), "price": rng.randint(7, 29), "stock": rng.randint(10, 32)}
        if len(items) >= live:
            item |= {"replaced_by": rng.choice(list(items)), "replacement_factor": rng.randint(1, 2)}
        items[name] = item
    return items


def draw_claims(members: list[str], items: list[str], count: int, rng: random.Random) -> Data:
    numbers, days = rng.sample(range(100, 1000), count + 2), rng.sample(range(1, 41), count + 2)
    return {
        f"C{number}": {"id": f"C{number}", "day": day, "status": status, "quantity": rng.randint(2, 9)}
        | {"member": rng.choice(members), "item": rng.choice(items)}
        for number, day, status in sorted(zip(numbers, days, ["open"] * count + ["withdrawn"] * 2))
    }


def draw_notices(level: int, embargoes: bool, rng: random.Random) -> list[Data]:
    effects: list[Data] = [{"surcharge": rng.randint(1, 6)} for _ in range((2, 4, 7)[level])]
    effects += [{"embargo": True}] * 2 * embargoes
    rng.shuffle(effects)
    notices: list[Data] = []
    for number, effect in enumerate(effects, 1):
        first = rng.randint(1, 28)
        days = {"first_day": first, "last_day": first + rng.randint(4, 8 if "embargo" in effect else 20)}
        notices.append({"id": f"N{number}", "kind": rng.choice(KINDS)} | days | effect)
    for revoked in rng.sample(notices, level):
        notices.append({"id": f"N{len(notices) + 1}", "revokes": revoked["id"]})
    return notices


def list_claims(state: Data, page: int) -> Data:
    claims = list(state["claims"].values())
    pages = (len(claims) + 5) // 6
    if not 1 <= page <= pages:
        return {"error": f"the pages are 1 to {pages}"}
    return {"page": page, "pages": pages, "claims": claims[6 * page - 6 : 6 * page]}


def record(state: Data, claim: str, **decision: Any) -> Data:
    if state["claims"].get(claim, {}).get("status") != "open":
        return {"error": "there is no such open claim"}
    if "reason" not in decision:
        if decision["payer"] not in state["accounts"] or decision["item"] not in state["items"]:
            return {"error": "there is no such account or item"}
        state["accounts"][decision["payer"]]["balance"] -= decision["charge"]
        state["items"][decision["item"]]["stock"] -= decision["quantity"]
    state["claims"][claim]["status"] = status = "declined" if "reason" in decision else "approved"
    state["decided"][claim] = decision
    return {"claim": claim, "status": status}


ACTIONS = {
    "claims": Ability(
        "docket claims queue", "List one page of the claims.", list_claims, {"page": integer("From 1.")}
    ),
    "account": Ability(
        "account member dossier",
        "Look up an account.",
        lambda state, id: state["accounts"].get(id, {"error": "there is no such account"}),
        {"id": text("The account's id.")},
    ),
    "item": Ability(
        "item ware catalogue",
        "Look up an item.",
        lambda state, name: state["items"].get(name, {"error": "there is no such item"}),
        {"name": text("The item's name.")},
    ),
    "notices": Ability("notices bulletin gazette", "Read all notices.", lambda state: state["notices"], {}),
    "approve": Ability(
        "approve grant release",
        "Approve an open claim.",
        record,
        {
            "claim": text("The claim's id."),
            "payer": text("The id of the account that pays."),
            "item": text("The item's name."),
            "quantity": integer("The units handed out."),
            "charge": integer("The whole charge."),
        },
    ),
    "decline": Ability(
        "decline refuse deny",
        "Decline an open claim.",
        record,
        {
            "claim": text("The claim's id."),
            "reason": text("Why it is declined.") | {"enum": ["embargo", "quota", "stock", "funds"]},
        },
    ),
}


def judge(state: Data) -> list[tuple[str, bool]]:
    expected = list(state["expected"].items())
    size = len(expected) // CHECKS
    return [
        (
            "; ".join(f"claim {key} decided as {decision}" for key, decision in group),
            all(state["decided"].get(key) == decision for key, decision in group),
        )
        for group in (expected[start : start + size] for start in range(0, len(expected), size))
    ]


@Pool
def orders() -> Iterator[Rule[Callable[[Data], Any]]]:
    claims = [{"day": 2, "quantity": 5}, {"day": 3, "quantity": 9}, {"day": 1, "quantity": 5}]
    yield Rule(
        "from the earliest day to the latest",
        lambda claim: claim["day"],
        lambda key: [each["day"] for each in sorted(claims, key=key)] == [1, 2, 3],
    )
    yield Rule(
        "from the largest claimed quantity to the smallest, and the earlier day first among equals",
        lambda claim: (-claim["quantity"], claim["day"]),
        lambda key: [each["day"] for each in sorted(claims, key=key)] == [3, 1, 2],
    )


def heard(
    clause: Clause, field: str, day: int = 5, charge: int = 0, received: int = 2, stock: int = 4
) -> Any:
    """For the examples: a field of the decision on M1's claim for 7 oil, or the reason for declining it."""
    account = {"balance": 50, "quota": 5, "received": received, "discount": 15}
    records: dict[str, Data] = {
        "M1": account | {"id": "M1", "sponsor": "M2", "merged_into": "M2"},
        "M2": account | {"id": "M2", "balance": 90},
        "oil": {"name": "oil", "kind": "fuel", "price": 10, "stock": stock}
        | {"replaced_by": "tar", "replacement_factor": 2},
        "tar": {"name": "tar", "stock": 0},
    }
    notices = [
        {"kind": "fuel", "first_day": 1, "last_day": 5, "surcharge": 1},
        {"kind": "fuel", "first_day": 6, "last_day": 9, "embargo": True},
    ]
    claim = {"member": "M1", "item": "oil", "quantity": 7, "day": day}
    hearing = Hearing(claim, records.__getitem__, records.__getitem__, notices)
    hearing.charge = charge
    decision = hearing.decide([clause])
    return decision.get("reason") or decision[field]


@Pool
def clauses(lot: int = 3, rounding: str = "up") -> Iterator[Rule[Clause]]:
    """In the policy's order. They are drawn by the names of their functions."""

    def merged(hearing: Hearing) -> None:
        while "merged_into" in hearing.account:
            hearing.account = hearing.payer = hearing.accounts(hearing.account["merged_into"])

    yield Rule(
        "If the member's account was merged into another, use that account instead, for everything; it "
        "may itself have been merged.",
        merged,
        lambda clause: heard(clause, "payer") == "M2",
    )

    def replaced(hearing: Hearing) -> None:
        while "replaced_by" in hearing.item:
            hearing.quantity *= hearing.item["replacement_factor"]
            hearing.item = hearing.items(hearing.item["replaced_by"])

    yield Rule(
        "If the item was replaced by another, use that item instead, for everything, and multiply "
        "the quantity by the replacement factor; that item may itself have been replaced.",
        replaced,
        lambda clause: [heard(clause, "item"), heard(clause, "quantity")] == ["tar", 14],
    )

    def embargo(hearing: Hearing) -> str | None:
        return "embargo" if hearing.notices("embargo") else None

    yield Rule(
        "If a notice in force puts an embargo on the item's kind, decline for embargo.",
        embargo,
        lambda clause: [heard(clause, "quantity", day=day) for day in (5, 6)] == [7, "embargo"],
    )

    def quota(hearing: Hearing) -> str | None:
        hearing.quantity = min(hearing.quantity, hearing.account["quota"] - hearing.account["received"])
        return None if hearing.quantity else "quota"

    yield Rule(
        "An account may receive at most its quota of units, over all its approved claims together. Cut "
        "the quantity to what is left of it; if nothing is left, decline for quota.",
        quota,
        lambda clause: [heard(clause, "quantity", received=units) for units in (2, 5)] == [3, "quota"],
    )

    def partial(hearing: Hearing) -> str | None:
        hearing.quantity = min(hearing.quantity, hearing.item["stock"])
        return None if hearing.quantity else "stock"

    yield Rule(
        "Cut the quantity to the stock that is left; if none is left, decline for stock.",
        partial,
        lambda clause: [heard(clause, "quantity", stock=units) for units in (4, 0)] == [4, "stock"],
    )

    def whole(hearing: Hearing) -> str | None:
        return "stock" if hearing.item["stock"] < hearing.quantity else None

    yield Rule(
        "If less stock is left than the quantity, decline for stock.",
        whole,
        lambda clause: [heard(clause, "quantity", stock=units) for units in (7, 6)] == [7, "stock"],
    )

    def price(hearing: Hearing) -> None:
        hearing.charge = hearing.quantity * hearing.unit_price()

    yield Rule(
        "The charge is the quantity times the unit price. The unit price is the item's price plus every "
        "surcharge on its kind from notices in force.",
        price,
        lambda clause: [heard(clause, "charge", day=day) for day in (5, 6)] == [77, 70],
    )

    def bulk(hearing: Hearing) -> None:
        hearing.charge -= hearing.quantity // lot * hearing.unit_price()

    yield Rule(
        f"For each full {lot} units of the quantity, take one unit price off the charge.",
        bulk,
        lambda clause: heard(clause, "charge", charge=77) == 55,
    )

    def discount(hearing: Hearing) -> None:
        hundredths = hearing.charge * (100 - hearing.account["discount"])
        hearing.charge = (hundredths + (99 if rounding == "up" else 0)) // 100

    yield Rule(
        f"Take the account's discount, a percentage, off the charge, and round the result {rounding} "
        "to a whole number.",
        discount,
        lambda clause: [heard(clause, "charge", charge=x) for x in (20, 25)] == [17, 22],
    )

    def sponsor(hearing: Hearing) -> str | None:
        if hearing.payer["balance"] < hearing.charge:
            hearing.payer = hearing.accounts(hearing.account["sponsor"])
        return funds(hearing)

    def funds(hearing: Hearing) -> str | None:
        return "funds" if hearing.payer["balance"] < hearing.charge else None

    yield Rule(
        "The account pays if its balance is at least the charge. Otherwise its sponsor, if it has "
        "one, pays all of it, provided the sponsor's balance is at least the charge. Otherwise decline for "
        "funds.",
        sponsor,
        lambda clause: [heard(clause, "payer", charge=x) for x in (50, 90, 91)] == ["M1", "M2", "funds"],
    )
    yield Rule(
        "The account pays if its balance is at least the charge. Otherwise decline for funds.",
        funds,
        lambda clause: [heard(clause, "payer", charge=x) for x in (50, 51)] == ["M1", "funds"],
    )
