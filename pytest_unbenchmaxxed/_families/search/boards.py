"""Layout: place parts on a board so that every wire joins neighbouring cells.

The board wraps around, so no cell is special. Wires are a random spanning tree and some that close short
loops in it. Long loops would let the graph's distances give the grid back.
"""

import itertools
import math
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


class Rules(NamedTuple):
    objective: Literal["length", "squares", "count"]
    board: Literal["flat", "diagonal", "solid"]
    wires_a_hundred: int
    top_weight: int
    heat: int
    """0 where no part is hot."""


def draw(rng: random.Random) -> Rules:
    objective: Any = rng.choice(["length", "squares", "count"])
    board: Any = rng.choice(["flat", "diagonal", "solid"])
    top_weight = rng.choice([1, rng.randint(3, 9)])
    return Rules(
        objective=objective,
        board=board,
        wires_a_hundred={"flat": 100, "diagonal": 140, "solid": 110}[board] + rng.randint(0, 12),
        top_weight=top_weight,
        heat=rng.choice([0, rng.randint(1, 2) * (top_weight + 1) // 2]),
    )


def shape_of(rules: Rules, size: int) -> list[int]:
    """The most even board with about `size` cells."""
    if rules.board != "solid":
        side = round(size**0.5)
        return [side, round(size / side)]
    side = round(size ** (1 / 3))
    return [side, side, round(size / side**2)]


def describe(rules: Rules, sizes: Sequence[int]) -> str:
    objective = {
        "length": "A wire of distance d costs `weight * (d - 1)`.",
        "squares": "A wire of distance d costs `weight * (d - 1) ** 2`.",
        "count": "A wire costs its weight if its distance is more than 1, however much more.",
    }[rules.objective]
    cell = "[x, y, z]" if rules.board == "solid" else "[x, y]"
    return paragraphs(
        "Parts, numbered from 0, are placed on a board that has exactly one cell for each. An instance has:",
        bullets(
            [
                "`shape`: the board's length along each axis. Coordinates count from 0.",
                "`wires`: a list of `[a, b, weight]`, where `a` and `b` are parts. No two join the same "
                "parts.",
                "`hot`: the list of the parts that are hot." if rules.heat else "",
            ]
        ),
        f"A solution is a list with each part's cell, as `{cell}`.",
        bullets(
            [
                "No two parts may share a cell.",
                "The board wraps around: along an axis of length n, the gap between p and q is "
                "`min(abs(p - q), n - abs(p - q))`.",
                f"The distance between two parts is the {'largest' if rules.board == 'diagonal' else 'sum'} "
                "of their gaps along the axes.",
                objective,
                f"Each pair of hot parts at distance 1 costs {rules.heat}." if rules.heat else "",
            ]
        ),
        f"The hidden instances have the shapes {listed([shape_of(rules, size) for size in sizes])}. "
        "The parts are first placed at random, in secret. Wires join random pairs that are then at distance "
        f"1: a tree that connects all parts, and then more, up to {rules.wires_a_hundred} wires for 100 "
        "parts, between parts that are at most three wires apart in that tree. "
        + ("An eighth of the parts are hot, none of them beside another. " if rules.heat else "")
        + (
            "All weights are 1."
            if rules.top_weight == 1
            else f"Weights are random, from 1 to {rules.top_weight}."
        ),
    )


def distance(rules: Rules, shape: Sequence[int], one: Sequence[int], other: Sequence[int]) -> int:
    gaps = [min(abs(p - q), n - abs(p - q)) for n, p, q in zip(shape, one, other, strict=True)]
    return max(gaps) if rules.board == "diagonal" else sum(gaps)


def wire_cost(rules: Rules, length: int) -> int:
    return {"length": length - 1, "squares": (length - 1) ** 2, "count": int(length > 1)}[rules.objective]


def beside(rules: Rules, shape: Sequence[int], cell: Sequence[int]) -> list[tuple[int, ...]]:
    steps = itertools.product((-1, 0, 1), repeat=len(shape))
    straight = (step for step in steps if rules.board == "diagonal" or sum(map(abs, step)) == 1)
    near = {tuple((p + move) % n for n, p, move in zip(shape, cell, step, strict=True)) for step in straight}
    return sorted(near - {tuple(cell)})


def plant(rules: Rules, size: int, rng: random.Random) -> tuple[Instance, Any]:
    shape = shape_of(rules, size)
    cells = shuffled(itertools.product(*map(range, shape)), rng)
    part_at = {cell: part for part, cell in enumerate(cells)}
    near = [[part_at[other] for other in beside(rules, shape, cell)] for cell in cells]
    piece = [[part] for part in range(len(cells))]
    tree, spare = [], []
    for a, b in shuffled(((a, b) for a, others in enumerate(near) for b in others if a < b), rng):
        if piece[a] is piece[b]:
            spare.append((a, b))
            continue
        tree.append((a, b))
        small, large = sorted((piece[a], piece[b]), key=len)
        large += small
        for part in small:
            piece[part] = large
    branches = [{part} for part in range(len(cells))]
    for a, b in tree:
        branches[a].add(b)
        branches[b].add(a)
    short = [(a, b) for a, b in spare if any(branches[part] & branches[b] for part in branches[a])]
    pairs = (tree + shuffled(short, rng))[: len(cells) * rules.wires_a_hundred // 100]
    instance: Instance = {
        "shape": shape,
        "wires": [[a, b, rng.randint(1, rules.top_weight)] for a, b in sorted(pairs)],
    }
    if rules.heat:
        hot: set[int] = set()
        for part in shuffled(range(len(cells)), rng):
            if len(hot) < math.ceil(len(cells) / 8) and hot.isdisjoint(near[part]):
                hot.add(part)
        instance["hot"] = sorted(hot)
    return instance, [list(cell) for cell in cells]


def cost(rules: Rules, instance: Instance, solution: Any) -> int:
    shape = instance["shape"]
    cells = []
    for part, given in enumerate(entries(solution, math.prod(shape), "the solution")):
        pairs = zip(shape, entries(given, len(shape), f"the cell of part {part}"), strict=True)
        cells.append(tuple(within(p, 0, n - 1, f"a coordinate of part {part}") for n, p in pairs))
    if len(set(cells)) < len(cells):
        raise ValueError("two parts share a cell")
    total: int = sum(
        weight * wire_cost(rules, distance(rules, shape, cells[a], cells[b]))
        for a, b, weight in instance["wires"]
    )
    for a, b in itertools.combinations(instance.get("hot", []), 2):
        total += rules.heat * (distance(rules, shape, cells[a], cells[b]) == 1)
    return total


def greedy(rules: Rules, instance: Instance) -> Any:
    """Follows the wires breadth first, and puts each part in the free cell nearest to its neighbour."""
    shape = instance["shape"]
    grid = list(itertools.product(*map(range, shape)))
    near = {cell: beside(rules, shape, cell) for cell in grid}
    wired: list[list[int]] = [[] for _ in grid]
    for a, b, _ in sorted(instance["wires"], key=lambda wire: -wire[2]):
        wired[a].append(b)
        wired[b].append(a)
    cell_of, free, order = {0: grid[0]}, set(grid[1:]), [0]
    for part in order:
        for other in wired[part]:
            if other not in cell_of:
                ring, seen = [cell_of[part]], {cell_of[part]}
                for cell in ring:
                    if cell in free:
                        break
                    ring += [each for each in near[cell] if each not in seen]
                    seen.update(near[cell])
                cell_of[other] = cell
                free.remove(cell)
                order.append(other)
    return [list(cell_of[part]) for part in range(len(grid))]


CROWD = Crowd(
    {
        "count": (0.532, 0.34, 0.294, 0.068),
        "length": (0.552, 0.314, 0.294, 0.06),
        "squares": (0.39, 0.257, 0.151, 0.033),
    },
    {
        "always": -1.52,
        "any heat": -0.05,
        "board diagonal": 0.31,
        "board flat": -0.16,
        "board solid": -0.14,
        "size": -0.3,
        "wires_a_hundred": 0.32,
    },
)
FAMILY = Family(
    "Boards", (25, 42, 196, 270, 350, 450, 570, 720), 16, CROWD, draw, describe, plant, cost, greedy
)
compose = FAMILY.compose
