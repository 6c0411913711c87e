"""Moves and a tailored solver for `surveys`."""

import functools
import operator
import random
import time
from typing import Any

from benchmarks.search_ladder.template import Walk, progress
from pytest_unbenchmaxxed._families.search.frame import Instance
from pytest_unbenchmaxxed._families.search.surveys import Rules, greedy

FORBIDDEN = 10_000


def constraints(rules: Rules, instance: Instance) -> tuple[list[list[int]], list[int], list[int]]:
    """Each offer's sites with its firm as one more, and what one survey too few or too many costs at each."""
    values, firms = instance["values"], instance.get("firms", [])
    members = [
        [*sites, len(values) + firms[offer]] if firms else sites
        for offer, sites in enumerate(instance["offers"])
    ]
    under = [FORBIDDEN if rules.objective == "cover" else value * rules.short_factor for value in values]
    over = [FORBIDDEN if rules.objective == "pack" else value for value in values]
    return members, under + [0] * len(set(firms)), over + [rules.surcharge] * len(set(firms))


def holders_of(members: list[list[int]], count: int) -> list[list[int]]:
    holders: list[list[int]] = [[] for _ in range(count)]
    for offer, sites in enumerate(members):
        for site in sites:
            holders[site].append(offer)
    return holders


class Moves(Walk):
    def __init__(self, rules: Rules, instance: Instance) -> None:
        Walk.__init__(self, greedy(rules, instance), 0.75 * (rules.top_value + 1))
        self.covering = rules.objective == "cover"
        self.members, self.under, self.over = constraints(rules, instance)
        self.holders = holders_of(self.members, len(self.under))
        self.surplus = [sum(self.values[offer] for offer in each) - rules.need for each in self.holders]

    def rise(self, offer: int) -> int:
        surplus, over, under = self.surplus, self.over, self.under
        if self.values[offer]:
            return sum([-over[site] if surplus[site] > 0 else under[site] for site in self.members[offer]])
        return sum([-under[site] if surplus[site] < 0 else over[site] for site in self.members[offer]])

    def put(self, index: int, value: Any) -> None:
        self.cost += self.rise(index)
        self.values[index] = value
        for site in self.members[index]:
            self.surplus[site] += 2 * value - 1

    def move(self) -> None:
        drawn = random.choices(range(len(self.under)), k=12)
        wrong = next((site for site in drawn if self.surplus[site] < 0), drawn[0])
        untaken = [each for each in random.sample(self.holders[wrong], 5) if not self.values[each]]
        if not untaken:
            return
        added = min(untaken, key=self.rise)
        self.change(added, 1)
        crowded = [site for site in self.members[added] if self.surplus[site] > 0]
        rivals = [
            each for site in crowded for each in self.holders[site] if self.values[each] and each != added
        ]
        if rivals:
            dropped = min(rivals, key=self.rise)
            self.change(dropped, 0)
            for site in self.members[dropped]:
                if self.covering and self.surplus[site] < 0 and self.under[site]:
                    self.change(
                        min((each for each in self.holders[site] if not self.values[each]), key=self.rise), 1
                    )
        for rival in rivals:
            if self.values[rival] and self.rise(rival) < 0:
                self.change(rival, 0)


def exact_covers(members: list[list[int]], holders: list[list[int]], need: int, seconds: float) -> list[int]:
    """Depth first, by the site with the fewest offers left. Empty if they are not found in time."""
    deadline = time.process_time() + seconds
    holding = [sum(1 << offer for offer in offers) for offers in holders]
    apart = [~functools.reduce(operator.or_, (holding[site] for site in sites)) for sites in members]

    def extend(sites: set[int], left: int) -> list[int] | None:
        if not sites:
            return []
        for offer in holders[min(sites, key=lambda site: (holding[site] & left).bit_count())]:
            if left >> offer & 1 and time.process_time() < deadline:
                rest = extend(sites.difference(members[offer]), left & apart[offer])
                if rest is not None:
                    return [offer, *rest]
        return None

    taken: list[int] = []
    for _ in range(need):
        if not (
            cover := extend(set(range(len(holders))), ~sum(1 << offer for offer in taken) % 2 ** len(members))
        ):
            return []
        taken += cover
    return taken


def tailored(rules: Rules, instance: Instance, seconds: float) -> Any:
    """An exact search if the instance is small; else tabu search on a table of what each flip would cost."""
    members, under, over = constraints(rules, instance)
    holders = holders_of(members, len(under))
    if len(under) < 160:
        if covers := exact_covers(members, holders, rules.need, seconds / 2):
            return [int(offer in covers) for offer in range(len(members))]
        seconds /= 2
    taken, surplus = [0] * len(members), [-rules.need] * len(under)
    # A hard rule may be broken, and is then mended first. Covering goes better with some gaps.
    typical = sum(instance["values"]) / len(instance["values"])
    hard = {site for site in range(len(under)) if FORBIDDEN in (under[site], over[site])}
    lack = [2 * typical if each == FORBIDDEN else each for each in under]
    excess = [typical if each == FORBIDDEN else each for each in over]
    adding = [-sum(lack[site] for site in sites) for sites in members]
    chosen: list[list[int]] = [[] for _ in under]
    wrong = {site for site in range(len(under)) if under[site]}
    cost = sum(under) * rules.need

    def flip(offer: int) -> None:
        nonlocal cost
        step = -1 if taken[offer] else 1
        taken[offer] += step
        for site in members[offer]:
            lower = surplus[site] + min(step, 0)
            cost += step * (-under[site] if lower < 0 else over[site])
            surplus[site] += step
            (chosen[site].append if step > 0 else chosen[site].remove)(offer)
            (wrong.add if surplus[site] > 0 or (surplus[site] < 0 and under[site]) else wrong.discard)(site)
            if lower == -1:
                change = step * (lack[site] + excess[site])
                for other in holders[site]:
                    adding[other] += change

    def dropping(offer: int) -> float:
        return sum([-excess[site] if surplus[site] > 0 else lack[site] for site in members[offer]])

    for offer, value in enumerate(greedy(rules, instance)):
        if value:
            flip(offer)
    best, least, free_at, turn = list(taken), cost, [0] * len(members), 0
    for used in progress(seconds * 0.97):
        gaps_allowed = len(hard) // 8 if rules.objective == "cover" and used % 0.25 < 0.22 else 0
        for _ in range(20):
            if not wrong:
                return taken
            turn += 1
            broken = [
                site for site in wrong & hard if (under if surplus[site] < 0 else over)[site] == FORBIDDEN
            ]
            sites = broken if len(broken) > gaps_allowed else random.sample(list(wrong), min(len(wrong), 24))
            flips = [
                (adding[offer] if surplus[site] < 0 else dropping(offer), random.random(), offer)
                for site in sites
                for offer in (
                    sorted(holders[site], key=adding.__getitem__)[:3] if surplus[site] < 0 else chosen[site]
                )
                if free_at[offer] < turn and taken[offer] == (surplus[site] > 0)
            ]
            if flips:
                offer = min(flips)[2]
                flip(offer)
                free_at[offer] = turn + random.randint(1, 3 if taken[offer] else 12)
                if cost < least:
                    best, least = list(taken), cost
    return best
