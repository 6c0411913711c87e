"""Moves and a tailored solver for `trucks`."""

import itertools
import math
import operator
import random
import time
from typing import Any

from benchmarks.search_ladder.template import Walk, anneal, progress
from pytest_unbenchmaxxed._families.search.frame import Instance
from pytest_unbenchmaxxed._families.search.trucks import Rules, greedy


class Moves(Walk):
    def __init__(self, rules: Rules, instance: Instance) -> None:
        self.rules, self.crates = rules, instance["crates"]
        scale = instance["capacity"] / rules.crates_a_truck / 25
        Walk.__init__(
            self,
            [-1] * len(self.crates),
            scale * {"overload": 1, "squares": 5 * scale, "leave": 8}[rules.objective],
        )
        self.overloads = [[-instance["capacity"]] * rules.measures for _ in range(instance["trucks"])]
        self.prices = [0] * instance["trucks"]
        self.loads: list[list[int]] = [[] for _ in self.prices] + [list(range(len(self.crates)))]
        self.foes: list[set[int]] = [set() for _ in self.crates]
        for a, b in instance.get("clashes", []):
            self.foes[a].add(b)
            self.foes[b].add(a)
        self.power = 2 if rules.objective == "squares" else 1
        for crate, truck in enumerate(greedy(rules, instance)):
            self.put(crate, truck)

    def put(self, index: int, value: Any) -> None:
        self.loads[self.values[index]].remove(index)
        self.loads[value].append(index)
        for truck, sign, combine in ((self.values[index], -1, operator.sub), (value, 1, operator.add)):
            if truck < 0:
                self.cost += sign * sum(self.crates[index])
                continue
            overloads = self.overloads[truck] = list(map(combine, self.overloads[truck], self.crates[index]))
            price = sum([each**self.power for each in overloads if each > 0])
            self.cost += price - self.prices[truck]
            self.cost += sign * self.rules.fine * len(self.foes[index].intersection(self.loads[truck]))
            self.prices[truck] = price
        self.values[index] = value

    def move(self) -> None:
        leave = self.rules.objective == "leave"
        a = random.choice(
            self.loads[-1] if self.loads[-1] and random.random() < 0.3 else range(len(self.crates))
        )
        here, there = self.values[a], random.randrange(len(self.prices))
        full = self.rules.counted and len(self.loads[there]) >= self.rules.crates_a_truck
        if self.loads[there] and (full or random.random() < 0.9):
            self.change(random.choice(self.loads[there]), here)
        self.change(a, there)
        for truck in (here, there):
            while leave and truck >= 0 and self.prices[truck]:
                self.change(random.choice(self.loads[truck]), -1)


def exact_load(codes: list[int], left: list[int], count: int, full: int) -> set[int]:
    """By meeting in the middle, among a few dozen crates. Empty if none is found soon."""
    own, crate_of = [codes[crate] for crate in left], {codes[crate]: crate for crate in left}
    halves = {sum(each): each for each in itertools.islice(itertools.combinations(own, count // 2), 200_000)}
    for other in itertools.islice(itertools.combinations(own[::-1], count - count // 2), 700_000):
        if (half := halves.get(full - sum(other))) and len({*half, *other}) == count:
            return {crate_of[code] for code in (*half, *other)}
    return set()


def tailored(rules: Rules, instance: Instance, seconds: float) -> Any:
    """Fills trucks one by one with two pairs whose rounded sums match, and anneals the last few."""
    started, crates, count = time.process_time(), instance["crates"], rules.crates_a_truck
    ones = sum(1 << 16 * place for place in range(rules.measures))
    codes = [sum(each << 16 * place for place, each in enumerate(crate)) for crate in crates]
    clashes = {tuple(pair) for pair in instance.get("clashes", [])}
    left, loads, cell, leave = list(range(len(crates))), [], 64, rules.objective == "leave"

    def error(load: set[int]) -> float:
        gaps = [sum(each) - instance["capacity"] for each in zip(*map(crates.__getitem__, load), strict=True)]
        if len(load) < count or (leave and max(gaps) > 0):
            return math.inf
        fines: int = rules.fine * len(clashes.intersection(itertools.combinations(sorted(load), 2)))
        return fines + math.hypot(*gaps)

    while (
        instance["trucks"] <= 5
        and left
        and (whole := exact_load(codes, left, count, ones * instance["capacity"]))
    ):
        loads.append(whole)
        left = [crate for crate in left if crate not in whole]
    for _ in range(instance["trucks"] - 5):
        some, mask = random.sample(left, min(len(left), 110)), ones * (2**16 - cell)
        pairs = {codes[a] + codes[b]: (a, b) for a, b in itertools.combinations(some, 2)}
        rounded = {code & mask: pair for code, pair in pairs.items()}
        found = []
        for _ in progress(seconds * 0.5 / instance["trucks"]):
            first = random.sample(left, count - 4)
            rest = ones * (instance["capacity"] - leave * cell // 2) - sum(codes[crate] for crate in first)
            for code in [code for code in pairs if rest - code & mask in rounded]:
                found.append({*first, *pairs[code], *rounded[rest - code & mask]})
        if found and error(load := min(found[:300], key=error)) < math.inf:
            loads.append(load)
            left = [crate for crate in left if crate not in load]
        cell = min(cell * 2, 256) if len(found) < 3 else cell // 2 if len(found) > 300 else cell
    truck_of = {crate: truck for truck, load in enumerate(loads) for crate in load}
    number = {crate: index for index, crate in enumerate(left)}
    remainder = {
        "trucks": instance["trucks"] - len(loads),
        "capacity": instance["capacity"],
        "crates": [crates[crate] for crate in left],
        "clashes": [[number[a], number[b]] for a, b in clashes if a in number and b in number],
    }
    seconds -= time.process_time() - started
    rest_of = anneal(Moves(rules, remainder), seconds) if left else []
    for crate, truck in zip(left, rest_of, strict=True):
        truck_of[crate] = truck if truck < 0 else truck + len(loads)
    return [truck_of[crate] for crate in range(len(codes))]
