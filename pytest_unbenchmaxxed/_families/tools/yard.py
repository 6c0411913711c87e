"""Crates in stacks, to be dug out and loaded onto wagons without ruining any that are needed."""

import copy
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pytest_unbenchmaxxed._families.kit import Draft, Pool, Rule, bullets, invent_names, paragraphs
from pytest_unbenchmaxxed._families.tools import Ability, Data, Use, integer, simulation_task, text
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe

Pile = list[Data]
"""Crates, from the bottom to the top."""

WAGONS = 8
GOODS = ("salt", "lime", "wool", "resin", "tea")


class Hazard(NamedTuple):
    name: str
    amends: Callable[[Data, str], str] | None = None
    """Given the papers and a listed crate, the crate that is wanted."""
    ruins: Callable[[Data, Pile], Pile] | None = None
    """Given the papers and a pile, the crates that its top crate ruins."""
    refuses: Callable[[Data, Data], str | None] | None = None
    """Why a stack does not take a crate."""
    sends_off: Callable[[int], int] | None = None
    """How many wagons have left once this one is loaded."""


class Yard(NamedTuple):
    level: int
    stacks: list[str]
    hazards: list[Hazard]

    def has(self, name: str) -> bool:
        return any(hazard.name == name for hazard in self.hazards)

    def refusal(self, stack: Data, crate: Data) -> str | None:
        if len(stack["bottom_to_top"]) >= stack["capacity"]:
            return "the target stack is full"
        return next((hazard.refuses(stack, crate) for hazard in self.hazards if hazard.refuses), None)

    def victims(self, papers: Data, pile: Pile) -> Pile:
        return [crate for hazard in self.hazards if hazard.ruins for crate in hazard.ruins(papers, pile)]

    def loads(self, papers: Data) -> list[list[str]]:
        amends = next((hazard.amends for hazard in self.hazards if hazard.amends), None)
        return [[amends(papers, x) if amends else x for x in crates] for crates in papers["wagons"].values()]


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    level = DIFFICULTIES.index(recipe.difficulty)
    place, *names = invent_names(rng, 24)
    *others, queue = hazards()
    rules = rng.sample(others, (1, 2, 4)[level])
    if level == 2 or rng.random() < 0.7 * level:
        rules.append(queue)
    yard = Yard(level, names[: rng.randint(4 + level, 5 + level)], [rule.code for rule in rules])
    source = text("The stack whose top crate is lifted.")
    actions = {
        "papers": Ability(
            "papers waybill manifest",
            "Read the papers: the stacks' names and each wagon's crates.",
            lambda state: state["papers"],
            {},
        ),
        "survey": Ability(
            "survey scan inspect",
            "List a stack's limits and its crates.",
            lambda state, stack: state["stacks"].get(stack, {"error": "there is no such stack"}),
            {"stack": text("Its name.")},
        ),
        "move": Ability(
            "restack shunt swing",
            "Move a crate to another stack.",
            lambda state, source, target: move(yard, state, source, target),
            {"source": source, "target": text("The stack it is put on.")},
        ),
        "load": Ability(
            "load ship consign",
            "Load a crate on a wagon.",
            lambda state, source, wagon: load(yard, state, source, wagon),
            {"source": source, "wagon": integer(f"From 1 to {WAGONS}.")},
        ),
    }

    def judge(state: Data) -> list[tuple[str, bool]]:
        return [
            (
                f"wagon {number} holding {', '.join(wanted)}, unruined",
                [crate["id"] for crate in held] == wanted and not any("ruined" in crate for crate in held),
            )
            for number, (wanted, held) in enumerate(zip(yard.loads(state["papers"]), state["loaded"]), 1)
        ]

    def solve(use: Use) -> None:
        papers = use("papers")
        stacks = {name: use("survey", stack=name) for name in papers["stacks"]}
        for action, arguments in route(yard, papers, stacks):
            use(action, **arguments)

    spec = paragraphs(
        f"You work the crane in the yard of {place}. Crates stand in stacks, and only the top crate "
        f"of a stack can be lifted. Load each of the {WAGONS} wagons with exactly the crates that the papers "
        "list for it, in the listed order, none of them ruined. Loading cannot be undone, nor can ruin, and "
        "the crane warns of neither. Each stack has a capacity, the most crates that it takes. What becomes "
        "of unlisted crates does not matter, as long as they stay off the wagons. All wagons can be loaded "
        "correctly.",
        bullets(rule.sentence for rule in rules),
    )
    return simulation_task(rng, "yard", place, spec, actions, lambda rng: draw_state(yard, rng), judge, solve)


def route(yard: Yard, papers: Data, stacks: Data) -> list[tuple[str, Data]]:
    """Digs out the crates in turn, putting obstacles where they are least in the way. Empty on failure."""
    stacks = copy.deepcopy(stacks)
    piles: dict[str, Pile] = {name: stack["bottom_to_top"] for name, stack in stacks.items()}
    wanted = [(crate, wagon) for wagon, crates in enumerate(yard.loads(papers), 1) for crate in crates]
    due = {crate: turn for turn, (crate, _) in enumerate(wanted)}
    calls: list[tuple[str, Data]] = []
    for crate, wagon in wanted:
        source = next(name for name, pile in piles.items() if any(each["id"] == crate for each in pile))
        while (top := piles[source].pop())["id"] != crate:
            safe = [
                name
                for name, pile in piles.items()
                if name != source
                and not yard.refusal(stacks[name], top)
                and not any(each["id"] in due for each in yard.victims(papers, [*pile, top]))
            ]
            if not safe:
                return []
            target = max(safe, key=lambda name: min((due.get(x["id"], 99) for x in piles[name]), default=99))
            piles[target].append(top)
            calls.append(("move", {"source": source, "target": target}))
        calls.append(("load", {"source": source, "wagon": wagon}))
    return calls


def draw_state(yard: Yard, rng: random.Random) -> Data:
    fewest, most = ((12, 20), (22, 32), (36, 50))[yard.level]
    while True:
        ids = [f"K{number}" for number in rng.sample(range(100, 1000), (12, 17, 24)[yard.level])]
        papers = draw_papers(yard, ids, rng)
        stacks = draw_stacks(yard, ids, papers, rng)
        if stacks and fewest <= len(route(yard, papers, stacks)) <= most:
            return {"papers": papers, "stacks": stacks, "loaded": [[] for _ in range(WAGONS)], "gone": 0}


def draw_papers(yard: Yard, ids: list[str], rng: random.Random) -> Data:
    spare = rng.sample(ids, len(ids))
    doubles = rng.sample(range(WAGONS), 4 * yard.level)
    wagons = {str(wagon + 1): [spare.pop() for _ in range(1 + (wagon in doubles))] for wagon in range(WAGONS)}
    papers: Data = {"stacks": yard.stacks, "wagons": wagons}
    if yard.has("clash"):
        goods = rng.sample(GOODS, 4)
        papers["clashes"] = [sorted(goods[:2]), sorted(goods[2:])]
    if yard.has("amend"):
        first, second = rng.sample([crate for crates in wagons.values() for crate in crates], 2)
        changes = [(first, spare[0]), (second, spare[1]), (spare[0], rng.choice((spare[2], second)))]
        papers["amendments"] = [{"replace": old, "with": new} for old, new in changes]
    return papers


def draw_stacks(yard: Yard, ids: list[str], papers: Data, rng: random.Random) -> Data | None:
    stacks: Data = {
        name: {"capacity": len(ids) // len(yard.stacks) + rng.randint(1, 3)} for name in yard.stacks
    }
    for stack in stacks.values():
        stack |= {"hoist_limit": rng.randint(6, 9)} if yard.has("hoist") else {}
        stack["bottom_to_top"] = []
    for key in ids:
        crate = {"id": key, "goods": rng.choice(GOODS), "weight": rng.randint(1, 8)}
        fitting = [
            stack["bottom_to_top"]
            for stack in stacks.values()
            if not yard.refusal(stack, crate) and not yard.victims(papers, [*stack["bottom_to_top"], crate])
        ]
        if not fitting:
            return None
        rng.choice(fitting).append(crate)
    for stack in stacks.values() if yard.has("crush") else ():
        above = 0
        for crate in reversed(stack["bottom_to_top"]):
            crate["strength"] = above + rng.randint(2, 14)
            above += crate["weight"]
    return stacks


def misuse(stacks: Data, source: str, *targets: str) -> str | None:
    if any(name not in stacks for name in (source, *targets)):
        return "there is no such stack"
    if not stacks[source]["bottom_to_top"]:
        return "the source stack is empty"
    return "source and target are the same" if source in targets else None


def move(yard: Yard, state: Data, source: str, target: str) -> Data:
    stacks = state["stacks"]
    if error := misuse(stacks, source, target):
        return {"error": error}
    lifted, pile = stacks[source]["bottom_to_top"], stacks[target]["bottom_to_top"]
    if error := yard.refusal(stacks[target], lifted[-1]):
        return {"error": error}
    pile.append(lifted.pop())
    ruined = yard.victims(state["papers"], pile)
    for crate in ruined:
        crate["ruined"] = True
    return {"moved": pile[-1]["id"], "ruined": sorted({crate["id"] for crate in ruined})}


def load(yard: Yard, state: Data, source: str, wagon: int) -> Data:
    if error := misuse(state["stacks"], source):
        return {"error": error}
    if not state["gone"] < wagon <= WAGONS:
        return {"error": "that wagon is not in the yard"}
    state["gone"] = sum(hazard.sends_off(wagon) for hazard in yard.hazards if hazard.sends_off)
    state["loaded"][wagon - 1].append(state["stacks"][source]["bottom_to_top"].pop())
    return {"wagon": wagon, "holds": [crate["id"] for crate in state["loaded"][wagon - 1]]}


def ruined_by(hazard: Hazard, *goods: str) -> list[int]:
    """For the examples: the ruined places among crates of weight 2 and strength 4. Salt and tea clash."""
    pile = [{"id": place, "goods": each, "weight": 2, "strength": 4} for place, each in enumerate(goods)]
    return [crate["id"] for crate in Yard(0, [], [hazard]).victims({"clashes": [["salt", "tea"]]}, pile)]


@Pool
def hazards() -> Iterator[Rule[Hazard]]:
    def amended(papers: Data, crate: str) -> str:
        for change in papers["amendments"]:
            crate = change["with"] if crate == change["replace"] else crate
        return crate

    changes = [
        {"replace": "K2", "with": "K9"},
        {"replace": "K1", "with": "K2"},
        {"replace": "K2", "with": "K3"},
    ]
    yield Rule(
        "The papers also hold amendments, each of which replaces one crate on the list with another. "
        "They apply in their order, so an amendment may itself be amended.",
        Hazard("amend", amends=amended),
        lambda it: bool(it.amends and it.amends({"amendments": changes}, "K1") == "K3"),
    )

    def clashing(papers: Data, pile: Pile) -> Pile:
        return pile[-2:] if sorted(crate["goods"] for crate in pile[-2:]) in papers["clashes"] else []

    yield Rule(
        "The papers name pairs of goods that clash. If a crate is put in a stack directly on one whose "
        "goods clash with its own, both are ruined.",
        Hazard("clash", ruins=clashing),
        lambda it: (
            ruined_by(it, "wool", "tea", "salt") == [1, 2] and not ruined_by(it, "tea", "wool", "salt")
        ),
    )

    def crushed(papers: Data, pile: Pile) -> Pile:
        # While the stacks are drawn, crates have no strength yet.
        return [
            crate
            for place, crate in enumerate(pile)
            if "strength" in crate and sum(each["weight"] for each in pile[place + 1 :]) > crate["strength"]
        ]

    yield Rule(
        "A crate in a stack is ruined as soon as the total weight of all crates above it exceeds its "
        "strength.",
        Hazard("crush", ruins=crushed),
        lambda it: ruined_by(it, "wool", "wool", "wool", "wool") == [0],
    )

    def too_heavy(stack: Data, crate: Data) -> str | None:
        return "the crate is too heavy for that hoist" if crate["weight"] > stack["hoist_limit"] else None

    yield Rule(
        "Each stack has a hoist limit, and refuses a crate that is heavier than that.",
        Hazard("hoist", refuses=too_heavy),
        lambda it: [x for x in (6, 7) if it.refuses and it.refuses({"hoist_limit": 6}, {"weight": x})] == [7],
    )
    yield Rule(
        "Wagons leave in turn: as soon as you load a crate on a wagon, all wagons with lower numbers leave.",
        Hazard("queue", sends_off=lambda wagon: wagon - 1),
        lambda it: bool(it.sends_off and it.sends_off(3) == 2),
    )
