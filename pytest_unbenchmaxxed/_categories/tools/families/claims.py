"""A storehouse's claims, settled by a policy whose inputs are scattered over records and notices."""

import functools
import random
from collections.abc import Callable
from typing import Any

Data = dict[str, Any]

CHECKS = 8
KINDS = ("fuel", "cloth", "seed")
REASONS = ["embargo", "quota", "stock", "funds"]
ORDERS = {
    "day": "from the earliest day to the latest",
    "quantity": "from the largest claimed quantity to the smallest, and the earlier day first among equals",
}
CLAUSES = {
    "merged": "If the member's account was merged into another, use that account instead, for everything; it "
    "may itself have been merged.",
    "replaced": "If the item was replaced by another, use that item instead, for everything, and multiply "
    "the quantity by the replacement factor; that item may itself have been replaced.",
    "embargo": "If a notice in force puts an embargo on the item's kind, decline for embargo.",
    "quota": "An account may receive at most its quota of units, over all its approved claims together. Cut "
    "the quantity to what is left of it; if nothing is left, decline for quota.",
    "partial": "Cut the quantity to the stock that is left; if none is left, decline for stock.",
    "whole": "If less stock is left than the quantity, decline for stock.",
    "price": "The charge is the quantity times the unit price. The unit price is the item's price plus every "
    "surcharge on its kind from notices in force.",
    "bulk": "For each full {bulk} units of the quantity, take one unit price off the charge.",
    "discount": "Take the account's discount, a percentage, off the charge, and round the result {rounding} "
    "to a whole number.",
    "sponsor": "The account pays if its balance is at least the charge. Otherwise its sponsor, if it has "
    "one, pays all of it, provided the sponsor's balance is at least the charge. Otherwise decline for "
    "funds.",
    "funds": "The account pays if its balance is at least the charge. Otherwise decline for funds.",
}
OPTIONAL = ("merged", "replaced", "embargo", "quota", "bulk", "discount", "sponsor")


def draw_rules(rng: random.Random, level: int, names: list[str]) -> Data:
    chosen = {"price", rng.choice(("partial", "whole")), *rng.sample(OPTIONAL, (1, 4, 7)[level])}
    chosen |= set() if "sponsor" in chosen else {"funds"}
    return {
        "level": level,
        "clauses": [clause for clause in CLAUSES if clause in chosen],
        "order": rng.choice(sorted(ORDERS)),
        "bulk": rng.randint(3, 5),
        "rounding": rng.choice(("up", "down")),
        "goods": [name.lower() for name in names],
    }


def describe(rules: Data) -> str:
    steps = [f"{number}. {CLAUSES[each].format(**rules)}" for number, each in enumerate(rules["clauses"], 1)]
    return (
        f"You are the clerk of the storehouse of {rules['place']}. Decide every open claim by the policy "
        "below. A decision is final, and the tools record it without checking it against the policy.\n\n"
        f"Claims are judged one at a time, {ORDERS[rules['order']]}. An approved claim uses up stock and "
        "balance for the claims after it, and the records show each approval at once; a declined one uses up "
        "nothing. A notice is in force for a claim if the claim's day is within the notice's days, both ends "
        "included, and no notice revokes it. For each claim, take these steps in order, and stop at the "
        "first decline:\n\n"
        + "\n".join(steps)
        + "\n\nIf it was not declined, approve it with the resulting payer, item, quantity and charge."
    )


def actions(rules: Data) -> Data:
    def field(kind: str, description: str) -> Data:
        return {"type": kind, "description": description}

    claim, item = field("string", "The claim's id."), field("string", "The item's name.")
    approval = {
        "claim": claim,
        "payer": field("string", "The id of the account that pays."),
        "item": item,
        "quantity": field("integer", "The units handed out."),
        "charge": field("integer", "The whole charge."),
    }
    reason = field("string", "Why it is declined.") | {"enum": REASONS}
    return {
        "claims": (
            "docket claims queue",
            "List one page of the claims.",
            {"page": field("integer", "From 1.")},
        ),
        "account": (
            "account member dossier",
            "Look up an account.",
            {"id": field("string", "The account's id.")},
        ),
        "item": ("item ware catalogue", "Look up an item.", {"name": item}),
        "notices": ("notices bulletin gazette", "Read all notices.", {}),
        "approve": ("approve grant release", "Approve an open claim.", approval),
        "decline": ("decline refuse deny", "Decline an open claim.", {"claim": claim, "reason": reason}),
    }


class Policy:
    """Decides claims from records that it fetches once each, and keeps up to date itself."""

    def __init__(self, rules: Data, use: Callable[..., Any]) -> None:
        self.rules, self.clauses = rules, rules["clauses"]
        self.account = functools.cache(lambda key: dict(use("account", id=key), id=key, received=0))
        self.item = functools.cache(lambda key: dict(use("item", name=key), name=key))
        notices = use("notices")
        revoked = [each.get("revokes") for each in notices]
        self.notices = [each for each in notices if "kind" in each and each["id"] not in revoked]
        pages = [use("claims", page=1)]
        pages += [use("claims", page=page) for page in range(2, pages[0]["pages"] + 1)]
        self.claims = [claim for page in pages for claim in page["claims"] if claim["status"] == "open"]

    def decisions(self) -> Data:
        weight = self.rules["order"] == "quantity"
        ordered = sorted(self.claims, key=lambda claim: (-weight * claim["quantity"], claim["day"]))
        return {claim["id"]: self.decide(claim) for claim in ordered}

    def decide(self, claim: Data) -> Data:
        account, item, quantity = self.account(claim["member"]), self.item(claim["item"]), claim["quantity"]
        while "merged_into" in account:
            account = self.account(account["merged_into"])
        while "replaced_by" in item:
            item, quantity = self.item(item["replaced_by"]), quantity * item["replacement_factor"]
        notices = [each for each in self.notices if each["first_day"] <= claim["day"] <= each["last_day"]]
        notices = [each for each in notices if each["kind"] == item["kind"]]
        if any(each.get("embargo") for each in notices):
            return {"reason": "embargo"}
        if "quota" in self.clauses and not (
            quantity := min(quantity, account["quota"] - account["received"])
        ):
            return {"reason": "quota"}
        if item["stock"] < (quantity if "whole" in self.clauses else 1):
            return {"reason": "stock"}
        quantity = min(quantity, item["stock"])
        charge = self.charge(account, quantity, item["price"] + sum(each["surcharge"] for each in notices))
        payer = account
        if payer["balance"] < charge and "sponsor" in account:
            payer = self.account(account["sponsor"])
        if payer["balance"] < charge:
            return {"reason": "funds"}
        payer["balance"] -= charge
        item["stock"] -= quantity
        account["received"] += quantity
        return {"payer": payer["id"], "item": item["name"], "quantity": quantity, "charge": charge}

    def charge(self, account: Data, quantity: int, price: int) -> int:
        paid = quantity - (quantity // self.rules["bulk"] if "bulk" in self.clauses else 0)
        hundredths: int = paid * price * (100 - account.get("discount", 0))
        return (hundredths + (99 if self.rules["rounding"] == "up" else 0)) // 100


def draw_state(rules: Data, rng: random.Random) -> Data:
    """Redraws until few claims are declined, since a decline is easy to guess."""
    while True:
        accounts, items = draw_accounts(rules, rng), draw_items(rules, rng)
        count = CHECKS * (1, 1, 2)[rules["level"]]
        statuses = ["open"] * count + ["withdrawn"] * 2
        drawn = zip(
            rng.sample(range(100, 1000), count + 2),
            rng.sample(range(1, 41), count + 2),
            statuses,
            strict=True,
        )
        claims = {
            f"C{number}": {"id": f"C{number}", "day": day, "status": status, "quantity": rng.randint(2, 9)}
            | {"member": rng.choice(list(accounts)), "item": rng.choice(list(items))}
            for number, day, status in sorted(drawn)
        }
        state: Data = {
            "accounts": accounts,
            "items": items,
            "claims": claims,
            "notices": draw_notices(rules, rng),
        }
        expected = Policy(
            rules, lambda action, of=state, **arguments: act(rules, of, action, arguments)
        ).decisions()
        if count // 8 <= sum("reason" in each for each in expected.values()) <= count // 4:
            return state | {"expected": expected, "decided": {}}


def draw_accounts(rules: Data, rng: random.Random) -> Data:
    clauses, level = rules["clauses"], rules["level"]
    live = [f"M{number}" for number in rng.sample(range(100, 500), (4, 4, 6)[level])]
    accounts: Data = {}
    for key in live:
        optional = {
            "quota": rng.randint(12, 26),
            "discount": rng.choice((0, 5, 10, 15, 35)),
            "sponsor": rng.choice([each for each in live if each != key]),
        }
        accounts[key] = {"balance": rng.randint(90, 520)} | {
            k: v for k, v in optional.items() if k in clauses
        }
    for number in rng.sample(range(500, 1000), (level + 1) * ("merged" in clauses)):
        accounts[f"M{number}"] = accounts[rng.choice(live)] | {"merged_into": rng.choice(list(accounts))}
        accounts[f"M{number}"]["balance"] = rng.randint(90, 520)
    return accounts


def draw_items(rules: Data, rng: random.Random) -> Data:
    live = (3, 3, 5)[rules["level"]]
    items: Data = {}
    for name in rng.sample(rules["goods"], live + 2 * ("replaced" in rules["clauses"])):
        item: Data = {"kind": rng.choice(KINDS), "price": rng.randint(7, 29), "stock": rng.randint(10, 32)}
        if len(items) >= live:
            item |= {"replaced_by": rng.choice(list(items)), "replacement_factor": rng.randint(1, 2)}
        items[name] = item
    return items


def draw_notices(rules: Data, rng: random.Random) -> list[Data]:
    effects: list[Data] = [{"surcharge": rng.randint(1, 6)} for _ in range((2, 4, 7)[rules["level"]])]
    effects += [{"embargo": True}] * 2 * ("embargo" in rules["clauses"])
    rng.shuffle(effects)
    notices = []
    for number, effect in enumerate(effects, 1):
        first = rng.randint(1, 28)
        days = {"first_day": first, "last_day": first + rng.randint(4, 8 if "embargo" in effect else 20)}
        notices.append({"id": f"N{number}", "kind": rng.choice(KINDS)} | days | effect)
    revoked = rng.sample([each["id"] for each in notices], rules["level"])
    return notices + [
        {"id": f"N{number}", "revokes": key} for number, key in enumerate(revoked, len(notices) + 1)
    ]


def act(rules: Data, state: Data, action: str, arguments: Data) -> Any:
    if action == "notices":
        return state["notices"]
    if action == "account":
        return state["accounts"].get(arguments["id"], {"error": "there is no such account"})
    if action == "item":
        return state["items"].get(arguments["name"], {"error": "there is no such item"})
    if action != "claims":
        return record(state, dict(arguments))
    claims, page = list(state["claims"].values()), arguments["page"]
    pages = (len(claims) + 5) // 6
    if not 1 <= page <= pages:
        return {"error": f"the pages are 1 to {pages}"}
    return {"page": page, "pages": pages, "claims": claims[6 * page - 6 : 6 * page]}


def record(state: Data, decision: Data) -> Data:
    claim = state["claims"].get(decision.pop("claim"))
    if not claim or claim["status"] != "open":
        return {"error": "there is no such open claim"}
    if "reason" not in decision:
        if decision["payer"] not in state["accounts"] or decision["item"] not in state["items"]:
            return {"error": "there is no such account or item"}
        state["accounts"][decision["payer"]]["balance"] -= decision["charge"]
        state["items"][decision["item"]]["stock"] -= decision["quantity"]
    claim["status"] = "declined" if "reason" in decision else "approved"
    state["decided"][claim["id"]] = decision
    return {"claim": claim["id"], "status": claim["status"]}


def judge(rules: Data, state: Data) -> list[tuple[str, bool]]:
    expected = list(state["expected"].items())
    size = len(expected) // CHECKS
    groups = [expected[start : start + size] for start in range(0, len(expected), size)]
    return [
        (
            "; ".join(f"claim {key} decided as {decision}" for key, decision in group),
            all(state["decided"].get(key) == decision for key, decision in group),
        )
        for group in groups
    ]


def solve(rules: Data, use: Callable[..., Any]) -> None:
    for claim, decision in Policy(rules, use).decisions().items():
        use("decline" if "reason" in decision else "approve", claim=claim, **decision)
