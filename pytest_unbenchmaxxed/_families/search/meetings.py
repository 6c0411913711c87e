"""Scheduling: fit meetings, each of which needs several people at once, into a day with no gap.

The plant keeps everyone busy all day. Each meeting can start at nearly any time, so unlike a job shop's, that
schedule cannot be read off from its beginning.
"""

import itertools
import random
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

LATEST_START = 1_000_000


class Rules(NamedTuple):
    objective: Literal["overtime", "squares", "cancel"]
    largest_group: int
    longest: int
    top_rate: int
    followers_a_hundred: int


def draw(rng: random.Random) -> Rules:
    objective: Any = rng.choice(["overtime", "squares", "cancel"])
    return Rules(
        objective=objective,
        largest_group=rng.randint(3, 5),
        longest=rng.randint(3, 6),
        top_rate=rng.choice([1, rng.randint(3, 9)]),
        followers_a_hundred=rng.choice([0, rng.randint(15, 40)]),
    )


def day_of(rules: Rules, people: int) -> int:
    """Long enough for about 18 meetings each: with few, the ways to begin the day could all be tried."""
    return min(people // 2, 17) * (rules.longest + 1) // 2


def describe(rules: Rules, sizes: Sequence[int]) -> str:
    cancel = rules.objective == "cancel"
    overtime = "A person's overtime is how long after `day` their last meeting ends, or 0 if it ends by then."
    objective = {
        "overtime": [overtime, "Each person costs `rate * overtime`."],
        "squares": [overtime, "Each person costs `rate * overtime ** 2`."],
        "cancel": [
            "Every meeting that is held must end by `day`.",
            "A cancelled meeting costs its length times the sum of its people's rates.",
        ],
    }[rules.objective]
    following = "For each pair in `order`, `b` may not start before `a` ends." + (
        " If `a` is cancelled, `b` must be too." * cancel
    )
    return paragraphs(
        "Meetings between people are scheduled. Both are numbered from 0. An instance has:",
        bullets(
            [
                "`day`: the time at which the working day ends. It starts at 0.",
                "`rates`: each person's rate.",
                "`meetings`: a list of `[length, people]`, where `people` is the list of those who must "
                "attend.",
                "`order`: a list of pairs of meetings, as `[a, b]`." if rules.followers_a_hundred else "",
            ]
        ),
        "A solution is a list with each meeting's start, a whole number from 0"
        + (", or -1 to cancel it." if cancel else f" to {LATEST_START:,}."),
        bullets(
            [
                "A meeting ends at its start plus its length. Nobody may be in two meetings at once, but "
                "one may start just as another ends.",
                following if rules.followers_a_hundred else "",
                *objective,
            ]
        ),
        f"The hidden instances have {listed(sizes)} people, and days of "
        f"{listed([day_of(rules, size) for size in sizes])} respectively. A secret schedule is made first, "
        "in which everyone is busy all day: whenever people become free, they are split at random into new "
        f"meetings of 2 to {rules.largest_group} people, or now and then of 1, with random lengths from 1 to "
        f"{rules.longest}. "
        + (
            f"About {rules.followers_a_hundred}% of the meetings are the `b` of one pair, with a random "
            "earlier meeting as `a`. "
            if rules.followers_a_hundred
            else ""
        )
        + "The meetings are then shuffled. "
        + ("All rates are 1." if rules.top_rate == 1 else f"Rates are random, from 1 to {rules.top_rate}."),
    )


def plant(rules: Rules, size: int, rng: random.Random) -> tuple[Instance, Any]:
    day = day_of(rules, size)
    free_at, last_met = [0] * size, list(range(-size, 0))
    made: list[tuple[int, int, list[int]]] = []
    for now in range(day):
        free = shuffled((person for person in range(size) if free_at[person] == now), rng)
        # Those who just met are many among the free. Held apart, they meet again no more than by chance.
        again = len(free) / size / 2
        while free:
            wanted, group = rng.randint(2, rules.largest_group), [free.pop()]
            while free and (len(group) < wanted or (len(free) == 1 and len(group) < rules.largest_group)):
                met = {last_met[person] for person in group}
                weights = [again if last_met[person] in met else 1 for person in free]
                group.append(free.pop(rng.choices(range(len(free)), weights)[0]))
            length = rng.randint(1, min(rules.longest, day - now))
            for person in group:
                free_at[person], last_met[person] = now + length, len(made)
            made.append((now, length, sorted(group)))
    rng.shuffle(made)
    instance: Instance = {
        "day": day,
        "rates": [rng.randint(1, rules.top_rate) for _ in range(size)],
        "meetings": [[length, group] for _, length, group in made],
    }
    if rules.followers_a_hundred:
        instance["order"] = []
        for b, (start, _, _) in enumerate(made):
            earlier = [a for a, (begun, length, _) in enumerate(made) if begun + length <= start]
            if earlier and rng.randrange(100) < rules.followers_a_hundred:
                instance["order"].append([rng.choice(earlier), b])
    return instance, [start for start, _, _ in made]


def cost(rules: Rules, instance: Instance, solution: Any) -> int:
    day, rates, meetings = instance["day"], instance["rates"], instance["meetings"]
    starts = entries(solution, len(meetings), "the solution")
    diaries: list[list[tuple[int, int]]] = [[] for _ in rates]
    total = 0
    for meeting, (length, people) in enumerate(meetings):
        low, high = (-1, day - length) if rules.objective == "cancel" else (0, LATEST_START)
        start = within(starts[meeting], low, high, f"the start of meeting {meeting}")
        for person in people:
            if start < 0:
                total += length * rates[person]
            else:
                diaries[person].append((start, start + length))
    for a, b in instance.get("order", []):
        if starts[b] >= 0 and (starts[a] < 0 or starts[b] < starts[a] + meetings[a][0]):
            raise ValueError(f"meeting {b} does not follow meeting {a}")
    for person, diary in enumerate(diaries):
        if any(next_one[0] < one[1] for one, next_one in itertools.pairwise(sorted(diary))):
            raise ValueError(f"person {person} is in two meetings at once")
        overtime = max([day, *(end for _, end in diary)]) - day
        total += rates[person] * (overtime**2 if rules.objective == "squares" else overtime)
    return total


def greedy(rules: Rules, instance: Instance) -> Any:
    """Gives the meetings, largest first, the earliest start that suits all their people."""
    meetings = instance["meetings"]
    follows = {b: a for a, b in instance.get("order", [])}
    busy = [0] * len(instance["rates"])
    starts: dict[int, int] = {}

    def book(meeting: int) -> int:
        if meeting not in starts:
            length, people = meetings[meeting]
            before = follows.get(meeting)
            start = 0 if before is None else book(before) + meetings[before][0]
            span, taken = (1 << length) - 1, 0
            for person in people:
                taken |= busy[person]
            while overlap := taken >> start & span:
                start += overlap.bit_length()
            starts[meeting] = start
            if rules.objective != "cancel" or start + length <= instance["day"]:
                for person in people:
                    busy[person] |= span << start
        return starts[meeting]

    work = [length * len(people) for length, people in meetings]
    for meeting in sorted(range(len(work)), key=lambda each: -work[each]):
        book(meeting)
    return [
        -1 if rules.objective == "cancel" and starts[meeting] + length > instance["day"] else starts[meeting]
        for meeting, (length, _) in enumerate(meetings)
    ]


CROWD = Crowd(
    {
        "cancel": (0.926, 0.844, 0.686, 0.601),
        "overtime": (0.865, 0.766, 0.593, 0.481),
        "squares": (0.817, 0.58, 0.391, 0.295),
    },
    {
        "always": 1.44,
        "any followers_a_hundred": 0.15,
        "largest_group": -1.07,
        "size": 0.09,
        "top_rate": -0.06,
    },
)
FAMILY = Family("Meetings", (16, 26, 50, 62, 74, 88, 104, 120), 7, CROWD, draw, describe, plant, cost, greedy)
compose = FAMILY.compose
