"""Moves and a tailored solver for `channels`."""

import random
from typing import Any

from benchmarks.search_ladder.template import Walk, anneal, progress, threshold
from pytest_unbenchmaxxed._families.search.channels import Rules, around_each, greedy
from pytest_unbenchmaxxed._families.search.frame import Instance


class Moves(Walk):
    def __init__(self, rules: Rules, instance: Instance, start: Any = None) -> None:
        typical = (rules.top_weight + 1) / 2 * (1.6 if rules.objective == "squares" else 1)
        Walk.__init__(self, [-1] * instance["masts"], 0.6 * typical ** (1 + (rules.objective == "squares")))
        self.rules, self.around = rules, around_each(rules, instance)
        self.weights = instance.get("weights")
        self.limit = instance.get("limit", instance["masts"])
        self.noise = [0] * instance["masts"]
        for mast, channel in enumerate(start or greedy(rules, instance)):
            self.put(mast, channel)

    def clashes(self, mast: int) -> list[tuple[int, int]]:
        values, count, own = self.values, self.rules.channels, self.values[mast]
        return [
            (other, weight)
            for other, difference, weight in (self.around[mast] if own >= 0 else [])
            if (values[other] + difference) % count == own and values[other] >= 0
        ]

    def put(self, index: int, value: Any) -> None:
        if self.weights:
            self.cost += self.weights[index] * ((value < 0) - (self.values[index] < 0))
            self.values[index] = value
            return
        power = 2 if self.rules.objective == "squares" else 1
        for sign in (-1, 1):
            for other, weight in self.clashes(index):
                for mast in (index, other):
                    self.cost += (self.noise[mast] + sign * weight) ** power - self.noise[mast] ** power
                    self.noise[mast] += sign * weight
            self.values[index] = value

    def move(self) -> None:
        drawn = random.choices(range(len(self.values)), k=8)
        mast = next((each for each in drawn if self.noise[each] or self.values[each] < 0), drawn[0])
        former, count = self.values[mast], self.rules.channels
        noise = [random.random() + 99 * (channel == former) for channel in range(count)]
        for other, difference, weight in self.around[mast]:
            if self.values[other] >= 0:
                noise[(self.values[other] + difference) % count] += (
                    self.weights[other] if self.weights else weight
                )
        channel = noise.index(min(noise))
        self.change(mast, channel)
        if self.weights:
            for other, _ in self.clashes(mast):
                self.change(other, -1)
        if self.rules.limited and self.values.count(channel) > self.limit:
            other = random.choice([each for each, given in enumerate(self.values) if given == channel])
            self.change(other, -1 if self.weights else former)


def tailored(rules: Rules, instance: Instance, seconds: float) -> Any:
    """Annealing at a tuned temperature, on a table of what each channel would cost each mast."""
    count, masts, around = rules.channels, instance["masts"], around_each(rules, instance)
    weights, limit = instance.get("weights"), instance.get("limit", masts)
    squares = rules.objective == "squares"
    table = [[0] * count for _ in range(masts)]
    effects = [
        [
            (
                table[other],
                -difference % count - count,
                weights[mast] if weights else w * (w + 1) if squares else w,
            )
            for other, difference, w in around[mast]
        ]
        for mast in range(masts)
    ]
    channel = [-1] * masts
    members: list[list[int]] = [[] for _ in range(count)] + [list(range(masts))]

    def put(mast: int, new: int) -> None:
        old, channel[mast] = channel[mast], new
        members[old].remove(mast)
        members[new].append(mast)
        if old >= 0:
            for row, shift, weight in effects[mast]:
                row[old + shift] -= weight
        if new >= 0:
            for row, shift, weight in effects[mast]:
                row[new + shift] += weight

    for mast, given in enumerate(greedy(rules, instance)):
        put(mast, given)
    typical = sum(each[2] for row in effects for each in row) / sum(map(len, effects))
    if weights:
        cost = sum(weights[mast] for mast in members[-1])
        best, least, draw = list(channel), cost, random.random
        for used in progress(seconds * 0.93):
            temperature = typical * (0.33 - 0.15 * used)
            for _ in range(200):
                if not (off := members[-1]):
                    return channel
                mast, new = off[int(draw() * len(off))], int(draw() * count)
                ejected = [random.choice(members[new])] if len(members[new]) >= limit else []
                rise = (table[mast][new] or sum(weights[each] for each in ejected)) - weights[mast]
                if rise <= 0 or (rise < 6 * temperature and rise < threshold(temperature)):
                    clashing = [
                        other
                        for other, difference, _ in around[mast]
                        if channel[other] >= 0 and (channel[other] + difference) % count == new
                    ]
                    ejected *= all(channel[other] != new for other in clashing)
                    for other in clashing + ejected:
                        put(other, -1)
                        cost += weights[other]
                    put(mast, new)
                    cost -= weights[mast]
                    if cost < least:
                        best, least = list(channel), cost
        return best
    for used in progress(seconds * (0.7 if squares else 0.85)):
        temperature = typical * (0.24 - 0.17 * used) * (0.75 if squares else 1)
        fine = typical * (0.1 + 3 * used**4)
        for mast, row in enumerate(table):
            old = channel[mast]
            bar = row[old] + threshold(temperature) + fine * (len(members[old]) > limit)
            allowed = [c for c, each in enumerate(row) if each < bar and c != old]
            if allowed and row[new := random.choice(allowed)] + fine * (len(members[new]) >= limit) < bar:
                put(mast, new)
    while crowded := [mast for mast in range(masts) if len(members[channel[mast]]) > limit]:
        roomy = [c for c in range(count) if len(members[c]) < limit]
        put(*min((table[m][c] - table[m][channel[m]], m, c) for m in crowded for c in roomy)[1:])
    return anneal(Moves(rules, instance, channel), seconds * (0.22 if squares else 0.07), heat=0.08)
