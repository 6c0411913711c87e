"""Moves and a tailored solver for `boards`."""

import itertools
import random
from typing import Any

from benchmarks.search_ladder.template import Walk, progress, threshold
from pytest_unbenchmaxxed._families.search.boards import Rules, beside, distance, greedy, wire_cost
from pytest_unbenchmaxxed._families.search.frame import Instance


class Moves(Walk):
    """Values are cells by number."""

    def __init__(self, rules: Rules, instance: Instance) -> None:
        shape = instance["shape"]
        self.cells = list(itertools.product(*map(range, shape)))
        number = {cell: index for index, cell in enumerate(self.cells)}
        side = len(self.cells) ** (1 / len(shape))
        hottest = (
            {"length": 0.5, "squares": side / 5, "count": 0.3}[rules.objective] * (rules.top_weight + 1) / 2
        )
        Walk.__init__(self, [number[tuple(cell)] for cell in greedy(rules, instance)], hottest)
        self.near = [[number[other] for other in beside(rules, shape, cell)] for cell in self.cells]
        first = [wire_cost(rules, distance(rules, shape, cell, self.cells[0])) for cell in self.cells]
        self.prices, block = [first], len(first)
        for length in shape:
            # Moving along an axis turns each block of a row around by one of its slices.
            step, starts = block // length, range(0, len(first), block)
            self.prices = [
                list(
                    itertools.chain(
                        *(row[at + block - turn : at + block] + row[at : at + block - turn] for at in starts)
                    )
                )
                for row in self.prices
                for turn in range(0, block, step)
            ]
            block = step
        self.wired: list[list[tuple[int, int]]] = [[] for _ in self.cells]
        for a, b, weight in instance["wires"]:
            self.wired[a].append((b, weight))
            self.wired[b].append((a, weight))
        self.hot, self.heat = set(instance.get("hot", [])), rules.heat

    def own_cost(self, part: int) -> int:
        values, cell = self.values, self.values[part]
        cost = sum([weight * self.prices[cell][values[other]] for other, weight in self.wired[part]])
        if part in self.hot:
            cost += self.heat * sum(values[other] in self.near[cell] for other in self.hot)
        return cost

    def put(self, index: int, value: Any) -> None:
        self.cost -= self.own_cost(index)
        self.values[index] = value
        self.cost += self.own_cost(index)

    def move(self) -> None:
        a = random.randrange(len(self.values))
        anchor, _ = random.choice(self.wired[a])
        b = self.values.index(random.choice(self.near[self.values[anchor]]))
        first, second = self.values[a], self.values[b]
        self.change(a, second)
        self.change(b, first)

    def solution(self, values: list[Any]) -> Any:
        return [self.cells[cell] for cell in values]


def tailored(rules: Rules, instance: Instance, seconds: float) -> Any:
    """Annealing from a melt, on tables that price a swap before it is made."""
    board = Moves(rules, instance)
    cell_of, near, prices, wired, hot = board.values, board.near, board.prices, board.wired, board.hot
    part_at = sorted(range(len(cell_of)), key=cell_of.__getitem__)
    ends = [(part, other) for part, wires in enumerate(wired) for other, _ in wires]
    warmth = [rules.heat * sum(part_at[each] in hot for each in cells) for cells in near]
    side = len(cell_of) ** (1 / len(instance["shape"]))
    hottest = {"length": side / 9, "squares": side**2 / 40, "count": 0.35}[rules.objective] + 0.1
    typical, draw = (rules.top_weight + 1) / 2, random.random
    for used in progress(seconds * 0.88):
        temperature = typical * hottest * (0.12 / hottest) ** used**0.7
        for a, anchor in random.choices(ends, k=300):
            around = near[cell_of[anchor]]
            there, here = around[int(draw() * len(around))], cell_of[a]
            b, old, new, rise = part_at[there], prices[here], prices[there], 0
            for other, weight in wired[a]:
                if other != b:
                    rise += weight * (new[cell_of[other]] - old[cell_of[other]])
            for other, weight in wired[b]:
                if other != a:
                    rise += weight * (old[cell_of[other]] - new[cell_of[other]])
            if carried := (a in hot) - (b in hot):
                rise += carried * (warmth[there] - warmth[here]) - rules.heat * (here in near[there])
            if rise <= 0 or (rise < 8 * temperature and rise < threshold(temperature)):
                cell_of[a], cell_of[b], part_at[there], part_at[here] = there, here, a, b
                for cell, sign in ((there, carried), (here, -carried)) if carried else ():
                    for each in near[cell]:
                        warmth[each] += sign * rules.heat
    return board.solution(cell_of)
