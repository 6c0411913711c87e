"""Crates in stacks, to be dug out and loaded onto wagons without ruining any that are needed."""

import copy
import random
from collections.abc import Callable
from typing import Any

Data = dict[str, Any]

WAGONS = 8
GOODS = ("salt", "lime", "wool", "resin", "tea")
HAZARDS = {
    "crush": "A crate in a stack is ruined as soon as the total weight of all crates above it exceeds its "
    "strength.",
    "clash": "The papers name pairs of goods that clash. If a crate is put in a stack directly on one whose "
    "goods clash with its own, both are ruined.",
    "hoist": "Each stack has a hoist limit, and refuses a crate that is heavier than that.",
    "amend": "The papers also hold amendments, each of which replaces one crate on the list with another. "
    "They apply in their order, so an amendment may itself be amended.",
}


def draw_rules(rng: random.Random, level: int, names: list[str]) -> Data:
    hazards = rng.sample(sorted(HAZARDS), (1, 2, 4)[level])
    return {
        "level": level,
        "hazards": hazards,
        "queue": level == 2 or rng.random() < 0.7 * level,
        "stacks": names[: rng.randint(*((4, 5), (5, 6), (6, 7))[level])],
    }


def describe(rules: Data) -> str:
    queue = (
        "Wagons leave in turn: as soon as you load a crate on a wagon, all wagons with lower numbers leave."
    )
    notes = [*(HAZARDS[hazard] for hazard in rules["hazards"]), *[queue] * rules["queue"]]
    return (
        f"You work the crane in the yard of {rules['place']}. Crates stand in stacks, and only the top crate "
        f"of a stack can be lifted. Load each of the {WAGONS} wagons with exactly the crates that the papers "
        "list for it, in the listed order, none of them ruined. Loading cannot be undone, nor can ruin, and "
        "the crane warns of neither. Each stack has a capacity, the most crates that it takes. What becomes "
        "of unlisted crates does not matter, as long as they stay off the wagons. All wagons can be loaded "
        "correctly.\n\n" + "\n".join(f"- {note}" for note in notes)
    )


def actions(rules: Data) -> Data:
    def stack(description: str) -> Data:
        return {"type": "string", "description": description}

    source = stack("The stack whose top crate is lifted.")
    wagon = {"type": "integer", "description": f"From 1 to {WAGONS}."}
    return {
        "papers": (
            "papers waybill manifest",
            "Read the papers: the stacks' names and each wagon's crates.",
            {},
        ),
        "survey": (
            "survey scan inspect",
            "List a stack's limits and its crates.",
            {"stack": stack("Its name.")},
        ),
        "move": (
            "restack shunt swing",
            "Move a crate to another stack.",
            {"source": source, "target": stack("The stack it is put on.")},
        ),
        "load": ("load ship consign", "Load a crate on a wagon.", {"source": source, "wagon": wagon}),
    }


def refusal(stack: Data, crate: Data) -> str | None:
    if len(stack["bottom_to_top"]) >= stack["capacity"]:
        return "the target stack is full"
    return "the crate is too heavy for that hoist" if crate["weight"] > stack.get("hoist_limit", 99) else None


def victims(crates: list[Data], clashes: list[list[str]]) -> list[Data]:
    """The crates of a stack that its top crate ruins."""
    found = [
        crate
        for place, crate in enumerate(crates)
        if sum(each["weight"] for each in crates[place + 1 :]) > crate.get("strength", 999)
    ]
    return found + crates[-2:] * (sorted(each["goods"] for each in crates[-2:]) in clashes)


def loads(papers: Data) -> list[list[str]]:
    wagons = list(papers["wagons"].values())
    for change in papers.get("amendments", ()):
        wagons = [
            [change["with"] if each == change["replace"] else each for each in crates] for crates in wagons
        ]
    return wagons


def route(papers: Data, stacks: Data) -> list[tuple[str, Data]] | None:
    """Digs out the crates in turn, putting each obstacle where it will be least in the way."""
    stacks = copy.deepcopy(stacks)
    piles: dict[str, list[Data]] = {name: stack["bottom_to_top"] for name, stack in stacks.items()}
    wanted = [(crate, wagon) for wagon, crates in enumerate(loads(papers), 1) for crate in crates]
    due = {crate: turn for turn, (crate, _) in enumerate(wanted)}
    calls: list[tuple[str, Data]] = []
    for crate, wagon in wanted:
        source = next(name for name, pile in piles.items() if any(each["id"] == crate for each in pile))
        while (top := piles[source].pop())["id"] != crate:
            safe = [
                name
                for name, pile in piles.items()
                if name != source
                and not refusal(stacks[name], top)
                and not any(each["id"] in due for each in victims([*pile, top], papers.get("clashes", [])))
            ]
            if not safe:
                return None
            target = max(
                safe, key=lambda name: min((due.get(each["id"], 99) for each in piles[name]), default=99)
            )
            piles[target].append(top)
            calls.append(("move", {"source": source, "target": target}))
        calls.append(("load", {"source": source, "wagon": wagon}))
    return calls


def draw_state(rules: Data, rng: random.Random) -> Data:
    fewest, most = ((12, 20), (22, 32), (36, 50))[rules["level"]]
    while True:
        ids = [f"K{number}" for number in rng.sample(range(100, 1000), (12, 17, 24)[rules["level"]])]
        papers = draw_papers(rules, ids, rng)
        stacks = draw_stacks(rules, ids, papers.get("clashes", []), rng)
        if stacks and fewest <= len(route(papers, stacks) or ()) <= most:
            return {"papers": papers, "stacks": stacks, "loaded": [[] for _ in range(WAGONS)], "gone": 0}


def draw_papers(rules: Data, ids: list[str], rng: random.Random) -> Data:
    spare = rng.sample(ids, len(ids))
    doubles = rng.sample(range(WAGONS), 4 * rules["level"])
    wagons = {str(wagon + 1): [spare.pop() for _ in range(1 + (wagon in doubles))] for wagon in range(WAGONS)}
    papers: Data = {"stacks": rules["stacks"], "wagons": wagons}
    if "clash" in rules["hazards"]:
        goods = rng.sample(GOODS, 4)
        papers["clashes"] = [sorted(goods[:2]), sorted(goods[2:])]
    if "amend" in rules["hazards"]:
        first, second = rng.sample([crate for crates in wagons.values() for crate in crates], 2)
        changes = [(first, spare[0]), (second, spare[1]), (spare[0], rng.choice((spare[2], second)))]
        papers["amendments"] = [{"replace": old, "with": new} for old, new in changes]
    return papers


def draw_stacks(rules: Data, ids: list[str], clashes: list[list[str]], rng: random.Random) -> Data | None:
    names, hazards = rules["stacks"], rules["hazards"]
    stacks: Data = {name: {"capacity": len(ids) // len(names) + rng.randint(1, 3)} for name in names}
    for stack in stacks.values():
        stack |= {"hoist_limit": rng.randint(6, 9)} if "hoist" in hazards else {}
        stack["bottom_to_top"] = []
    for key in ids:
        crate = {"id": key, "goods": rng.choice(GOODS), "weight": rng.randint(1, 8)}
        fitting = [
            stack["bottom_to_top"]
            for stack in stacks.values()
            if not refusal(stack, crate) and not victims([*stack["bottom_to_top"], crate], clashes)
        ]
        if not fitting:
            return None
        rng.choice(fitting).append(crate)
    for stack in stacks.values() if "crush" in hazards else ():
        above = 0
        for crate in reversed(stack["bottom_to_top"]):
            crate["strength"] = above + rng.randint(2, 14)
            above += crate["weight"]
    return stacks


def act(rules: Data, state: Data, action: str, arguments: Data) -> Any:
    stacks = state["stacks"]
    if action == "papers":
        return state["papers"]
    if any(value not in stacks for name, value in arguments.items() if name != "wagon"):
        return {"error": "there is no such stack"}
    if action == "survey":
        return stacks[arguments["stack"]]
    pile = stacks[arguments["source"]]["bottom_to_top"]
    if not pile:
        return {"error": "the source stack is empty"}
    if action == "load":
        return load(rules, state, pile, arguments["wagon"])
    target = stacks[arguments["target"]]
    if (
        error := "source and target are the same"
        if target["bottom_to_top"] is pile
        else refusal(target, pile[-1])
    ):
        return {"error": error}
    target["bottom_to_top"].append(pile.pop())
    ruined = victims(target["bottom_to_top"], state["papers"].get("clashes", []))
    for crate in ruined:
        crate["ruined"] = True
    return {"moved": target["bottom_to_top"][-1]["id"], "ruined": sorted({crate["id"] for crate in ruined})}


def load(rules: Data, state: Data, pile: list[Data], wagon: int) -> Data:
    if not state["gone"] < wagon <= WAGONS:
        return {"error": "that wagon is not in the yard"}
    state["gone"] = (wagon - 1) * rules["queue"]
    state["loaded"][wagon - 1].append(pile.pop())
    return {"wagon": wagon, "holds": [crate["id"] for crate in state["loaded"][wagon - 1]]}


def judge(rules: Data, state: Data) -> list[tuple[str, bool]]:
    return [
        (
            f"wagon {number} holding {', '.join(wanted)}, unruined",
            [crate["id"] for crate in held] == wanted and not any("ruined" in crate for crate in held),
        )
        for number, (wanted, held) in enumerate(zip(loads(state["papers"]), state["loaded"], strict=True), 1)
    ]


def solve(rules: Data, use: Callable[..., Any]) -> None:
    papers = use("papers")
    for action, arguments in (
        route(papers, {name: use("survey", stack=name) for name in papers["stacks"]}) or ()
    ):
        use(action, **arguments)
