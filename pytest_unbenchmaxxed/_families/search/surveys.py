"""Covering: choose offers so that each site is surveyed exactly as often as it needs.

The offers are several random partitions of the sites, mixed. Any of them is as good as the plant, so nothing
marks it. Each site is in more offers than an offer has sites, which is where message passing stops working.
"""

import heapq
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pytest_unbenchmaxxed._families.kit import bullets, paragraphs
from pytest_unbenchmaxxed._families.search.frame import (
    Family,
    Instance,
    entries,
    listed,
    shuffled,
    within,
)
from pytest_unbenchmaxxed._families.search.rungs import Crowd


class Rules(NamedTuple):
    objective: Literal["cover", "pack", "balance"]
    need: int
    offer_sizes: tuple[int, ...]
    offers_a_site: int
    top_value: int
    short_factor: int
    surcharge: int
    """0 where there are no firms."""


def draw(rng: random.Random) -> Rules:
    middle = rng.choice([5, 6, 7])
    objective: Any = rng.choice(["cover", "pack", "balance"])
    top_value = rng.choice([1, rng.randint(4, 9)])
    return Rules(
        objective=objective,
        need=rng.choice([1, 1, 2]),
        offer_sizes=rng.choice([(middle,), (middle - 1, middle, middle + 1)]),
        offers_a_site=rng.randint(2 * middle + 2, 3 * middle + 1),
        top_value=top_value,
        short_factor=rng.randint(1, 3) if objective == "balance" else 1,
        surcharge=rng.choice([0, rng.randint(1, 2) * (top_value + 1) // 2]),
    )


def describe(rules: Rules, sizes: Sequence[int]) -> str:
    times = "once" if rules.need == 1 else "twice"
    over = f"A site that is surveyed more than {times} costs its value for each survey too many."
    under = f"A site costs {rules.short_factor} times its value for each survey that it lacks."
    under = under.replace("1 times ", "")
    objective = {
        "cover": [f"Every site must be surveyed at least {times}.", over],
        "pack": [f"No site may be surveyed more than {times}.", under],
        "balance": ["Any choice of offers is allowed.", over, under],
    }[rules.objective]
    first = "first" if rules.need == 1 else "first two"
    return paragraphs(
        f"Sites, numbered from 0, are each to be surveyed {times}. An offer surveys a set of sites, and can "
        "be taken once or not at all. An instance has:",
        bullets(
            [
                "`values`: each site's value.",
                "`offers`: for each offer, the list of its sites.",
                "`firms`: for each offer, the number of the firm that makes it." if rules.surcharge else "",
            ]
        ),
        "A solution is a list with an entry for each offer: 1 to take it, and 0 to leave it.",
        bullets(
            [
                *objective,
                f"Each offer taken from a firm, beyond its {first}, costs {rules.surcharge}."
                if rules.surcharge
                else "",
            ]
        ),
        f"The hidden instances have {listed([site_count(rules, size) for size in sizes])} sites. "
        + (
            "All values are 1. "
            if rules.top_value == 1
            else f"Values are random, from 1 to {rules.top_value}. "
        )
        + f"The sites are split at random into offers of {' to '.join(map(str, rules.offer_sizes[::2]))} "
        f"sites, {rules.offers_a_site} times over, so each site is in {rules.offers_a_site} offers. "
        + ("Each firm makes one offer of each split. " if rules.surcharge else "")
        + "All the offers are then shuffled together.",
    )


def site_count(rules: Rules, size: int) -> int:
    """`size` is the number of offers in one partition."""
    return sum(rules.offer_sizes[offer % len(rules.offer_sizes)] for offer in range(size))


def plant(rules: Rules, size: int, rng: random.Random) -> tuple[Instance, Any]:
    sites = site_count(rules, size)
    made = []
    for partition in range(rules.offers_a_site if size > 3 else rules.need + 2):
        left = shuffled(range(sites), rng)
        for offer, firm in enumerate(shuffled(range(size), rng)):
            members = [left.pop() for _ in range(rules.offer_sizes[offer % len(rules.offer_sizes)])]
            made.append((sorted(members), firm, int(partition < rules.need)))
    rng.shuffle(made)
    instance: Instance = {
        "values": [rng.randint(1, rules.top_value) for _ in range(sites)],
        "offers": [members for members, _, _ in made],
    }
    if rules.surcharge:
        instance["firms"] = [firm for _, firm, _ in made]
    return instance, [taken for _, _, taken in made]


def cost(rules: Rules, instance: Instance, solution: Any) -> int:
    choices = entries(solution, len(instance["offers"]), "the solution")
    taken = [offer for offer, choice in enumerate(choices) if within(choice, 0, 1, f"entry {offer}")]
    surveys = Counter(site for offer in taken for site in instance["offers"][offer])
    total = 0
    for site, value in enumerate(instance["values"]):
        surplus = surveys[site] - rules.need
        if surplus < 0 and rules.objective == "cover":
            raise ValueError(f"site {site} is surveyed too seldom")
        if surplus > 0 and rules.objective == "pack":
            raise ValueError(f"site {site} is surveyed too often")
        total += value * max(surplus, -surplus * rules.short_factor)
    if rules.surcharge:
        orders = Counter(instance["firms"][offer] for offer in taken)
        total += sum(rules.surcharge * max(count - rules.need, 0) for count in orders.values())
    return total


def greedy(rules: Rules, instance: Instance) -> Any:
    """Keeps taking the offer that has the largest share of its value in sites that still lack a survey."""
    values, offers = instance["values"], instance["offers"]
    lacking = [rules.need] * len(values)
    least = {"cover": 0, "pack": 0.999, "balance": 1 / (1 + rules.short_factor)}[rules.objective]
    solution = [0] * len(offers)
    queue = [(-1.0, offer) for offer in range(len(offers))]
    while queue:
        known, offer = heapq.heappop(queue)
        sites = offers[offer]
        useful = sum(values[site] for site in sites if lacking[site] > 0) / sum(
            values[site] for site in sites
        )
        if useful <= least:
            continue
        if useful < -known:
            heapq.heappush(queue, (-useful, offer))
            continue
        solution[offer] = 1
        for site in sites:
            lacking[site] -= 1
    return solution


CROWD = Crowd(
    {
        "balance": (0.826, 0.708, 0.627, 0.421),
        "cover": (0.878, 0.805, 0.58, 0.44),
        "pack": (0.798, 0.551, 0.501, 0.331),
    },
    {
        "always": 1.97,
        "any surcharge": -0.19,
        "need": 0.7,
        "offers_a_site": -0.74,
        "short_factor": -0.09,
        "size": -0.15,
        "surcharge": 0.09,
    },
)
FAMILY = Family("Surveys", (11, 18, 48, 64, 84, 108, 140, 180), 3, CROWD, draw, describe, plant, cost, greedy)
compose = FAMILY.compose
