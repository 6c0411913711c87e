"""Assignment: give masts channels so that no link between two of them is disturbed.

The plant uses all channels equally, and links are as many as just rule out other perfect assignments. That is
well under the number at which message passing finds a plant.
"""

import itertools
import math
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
    objective: Literal["noise", "squares", "off"]
    channels: int
    barred: int
    """How many differences each link bars; 0 where all links bar only equal channels."""
    top_weight: int
    limited: bool


def draw(rng: random.Random) -> Rules:
    barred = rng.randint(0, 3)
    objective: Any = rng.choice(["noise", "squares", "off"])
    return Rules(
        objective=objective,
        channels=rng.randint(9, 11) + 3 * max(barred - 1, 0),
        barred=barred,
        top_weight=rng.choice([1, rng.randint(3, 9)]),
        limited=rng.random() < 0.4,
    )


def links_a_mast(rules: Rules) -> int:
    threshold = 2 * math.log(rules.channels) / -math.log(1 - max(rules.barred, 1) / rules.channels)
    return round(0.99 * threshold)


def describe(rules: Rules, sizes: Sequence[int]) -> str:
    off = rules.objective == "off"
    fields = ["a", "b", *([] if off else ["weight"]), *(["barred"] if rules.barred else [])]
    clash = (
        f"`(channel of a - channel of b) % {rules.channels}` is in its list `barred`"
        if rules.barred
        else "its two masts have the same channel"
    )
    objective = {
        "noise": ["Each link that clashes costs its weight."],
        "squares": [
            "A mast's noise is the sum of the weights of its links that clash. "
            "Each mast costs the square of its noise."
        ],
        "off": [
            "No link may clash. A link of a mast that is off never does.",
            "A mast that is off costs its weight.",
        ],
    }[rules.objective]
    return paragraphs(
        f"Radio masts, numbered from 0, each get one of {rules.channels} channels, from 0 to "
        f"{rules.channels - 1}. An instance has:",
        bullets(
            [
                "`masts`: their number.",
                f"`links`: a list of `[{', '.join(fields)}]`, where `a` and `b` are masts. "
                "No two links join the same masts.",
                "`weights`: each mast's weight." if off else "",
                "`limit`: how many masts a channel can hold." if rules.limited else "",
            ]
        ),
        f"A solution is a list with each mast's channel{', or -1 for a mast that is switched off' * off}.",
        bullets(
            [
                f"A link clashes if {clash}.",
                *objective,
                "No channel may be given to more than `limit` masts." if rules.limited else "",
            ]
        ),
        f"The hidden instances have {listed(sizes)} masts. Channels are first dealt out evenly, in secret. "
        f"Links then join random pairs of masts, about {links_a_mast(rules)} to a mast, and none of them "
        "clashes under that deal. "
        + (f"Each bars {rules.barred} of the differences, at random. " if rules.barred else "")
        + (f"`limit` is masts / {rules.channels}, rounded up. " if rules.limited else "")
        + (
            "All weights are 1."
            if rules.top_weight == 1
            else f"Weights are random, from 1 to {rules.top_weight}."
        ),
    )


def plant(rules: Rules, size: int, rng: random.Random) -> tuple[Instance, Any]:
    order = shuffled(range(rules.channels), rng)
    channel = shuffled((order[mast % rules.channels] for mast in range(size)), rng)
    pairs = [
        (a, b) for a, b in itertools.combinations(range(size), 2) if rules.barred or channel[a] != channel[b]
    ]
    links = []
    for a, b in rng.sample(pairs, min(size * links_a_mast(rules) // 2, len(pairs) * 3 // 4)):
        link: list[Any] = [a, b] if rules.objective == "off" else [a, b, rng.randint(1, rules.top_weight)]
        if rules.barred:
            steps = rng.sample(range(1, rules.channels), rules.barred)
            link.append(sorted((channel[a] - channel[b] + step) % rules.channels for step in steps))
        links.append(link)
    instance: Instance = {"masts": size, "links": sorted(links)}
    if rules.objective == "off":
        instance["weights"] = [rng.randint(1, rules.top_weight) for _ in range(size)]
    if rules.limited:
        instance["limit"] = max(-(-size // rules.channels), 2)
    return instance, channel


def cost(rules: Rules, instance: Instance, solution: Any) -> int:
    lowest = -1 if rules.objective == "off" else 0
    channel = [
        within(given, lowest, rules.channels - 1, f"the channel of mast {mast}")
        for mast, given in enumerate(entries(solution, instance["masts"], "the solution"))
    ]
    if rules.limited:
        for given, masts in Counter(channel).items():
            if given >= 0 and masts > instance["limit"]:
                raise ValueError(f"channel {given} has {masts} masts")
    noise = [0] * len(channel)
    for link in instance["links"]:
        a, b = link[:2]
        barred = link[-1] if rules.barred else [0]
        if channel[a] >= 0 and channel[b] >= 0 and (channel[a] - channel[b]) % rules.channels in barred:
            if rules.objective == "off":
                raise ValueError(f"the link between masts {a} and {b} clashes")
            noise[a] += link[2]
            noise[b] += link[2]
    if rules.objective == "off":
        return sum(weight for weight, given in zip(instance["weights"], channel, strict=True) if given < 0)
    return sum(each * each for each in noise) if rules.objective == "squares" else sum(noise) // 2


def around_each(rules: Rules, instance: Instance) -> list[list[tuple[int, int, int]]]:
    """For each mast: another, the difference of their channels at which they clash, and a weight."""
    around: list[list[tuple[int, int, int]]] = [[] for _ in range(instance["masts"])]
    for link in instance["links"]:
        a, b = link[:2]
        weight = 1 if rules.objective == "off" else link[2]
        for difference in link[-1] if rules.barred else [0]:
            around[a].append((b, difference, weight))
            around[b].append((a, -difference, weight))
    return around


def greedy(rules: Rules, instance: Instance) -> Any:
    """Gives the masts, busiest first, the channel that clashes least with those given so far."""
    masts, around = instance["masts"], around_each(rules, instance)
    channel = [-1] * masts
    room = [instance["limit"] if rules.limited else masts] * rules.channels
    for mast in sorted(range(masts), key=lambda mast: -len(around[mast])):
        noise = [0] * rules.channels
        for other, difference, weight in around[mast]:
            if channel[other] >= 0:
                noise[(channel[other] + difference) % rules.channels] += weight
        least, best = min((noise[each], each) for each in range(rules.channels) if room[each])
        if rules.objective != "off" or not least:
            channel[mast] = best
            room[best] -= 1
    return channel


def spoil(rules: Rules, plant: Any) -> Any:
    return [-1 if rules.objective == "off" else plant[1], *plant[1:]]


CROWD = Crowd(
    {
        "noise": (0.7, 0.375, 0.187, 0.158),
        "off": (0.816, 0.214, 0.224, 0.171),
        "squares": (0.575, 0.247, 0.114, 0.102),
    },
    {
        "always": -0.01,
        "any barred": 0.23,
        "any limited": 0.17,
        "barred": -0.05,
        "channels": -0.11,
        "top_weight": 0.07,
    },
)
FAMILY = Family(
    "Channels", (60, 100, 320, 370, 420, 480, 540, 600), 6, CROWD, draw, describe, plant, cost, greedy, spoil
)
compose = FAMILY.compose
