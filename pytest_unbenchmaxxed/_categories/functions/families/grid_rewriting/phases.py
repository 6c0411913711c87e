"""A grid rewritten by drawn phases, round after round: the easy and medium tasks."""

import random
from typing import NamedTuple

from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    Rule,
    fill,
    lines,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._records import Difficulty

_REFERENCE = """
    def solve(grid, rounds):
        height, width = len(grid), len(grid[0])
        cells = {(r, c): grid[r][c] for r in range(height) for c in range(width)}
        rows = [[(r, c) for c in range(width)] for r in range(height)]
        columns = [[(r, c) for r in range(height)] for c in range(width)]

        def read(line):
            return "".join(cells[place] for place in line)

        history = [dict(cells)]
        for number in range(1, rounds + 1):
            $phases
            history.append(dict(cells))
        $result
"""

_GENERATOR = """
    def generate_tests(rng):
        symbols = $symbols

        def case(height, width, rounds):
            weights = [rng.choice([2, 2, 3, 5]) for _ in symbols]
            return [["".join(rng.choices(symbols, weights, k=width)) for _ in range(height)], rounds]

        yield case(1, 1, 2)
        yield case(1, rng.randint(5, 9), 2)
        yield case(rng.randint(5, 9), 1, 2)
        yield case(2, 3, 0)
        yield [[rng.choice(symbols) * 4] * 3, 3]
        for _ in range(8):
            yield case(rng.randint(3, 4), rng.randint(4, 5), rng.randint(1, 2))
        for _ in range(27):
            yield case(rng.randint(4, 8), rng.randint(5, 9), rng.randint(1, 4))
        $large
"""

_DIRECTIONS = [
    ("every row, from left to right", "rows"),
    ("every row, from right to left", "[row[::-1] for row in rows]"),
    ("every column, from top to bottom", "columns"),
    ("every column, from bottom to top", "[column[::-1] for column in columns]"),
]

_NEIGHBOURHOODS = [
    ("4 places directly above, below, left and right of it", [(-1, 0), (1, 0), (0, -1), (0, 1)]),
    ("4 places diagonally next to it", [(-1, -1), (-1, 1), (1, -1), (1, 1)]),
    ("8 places around it", [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]),
    ("3 places directly above, left and right of it", [(0, -1), (0, 1), (-1, 0)]),
    ("4 places exactly two steps above, below, left and right of it", [(-2, 0), (2, 0), (0, -2), (0, 2)]),
]


class _Roles(NamedTuple):
    """The symbols of one phase: it turns `old` into `new`, and `other` is a third."""

    old: str
    new: str
    other: str


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    medium = difficulty == "medium"
    symbols = rng.sample("abcdehkmnstuxz", 4 if medium else 3)
    phases, question = _phases(rng, symbols, medium), _question(rng, symbols)
    side = 36 if medium else 9
    spec = paragraphs(
        "Write `solve(grid, rounds)`, which rewrites a grid of letters.",
        f"`grid` is a list of 1 to {side} strings of the same length, from 1 to {side}: its rows, "
        "from top to "
        f"bottom. Each cell is one of the letters {', '.join(f'`{each}`' for each in sorted(symbols))}. Rows "
        "and columns are numbered from 0, starting at the top left. `rounds` is an integer from 0 to 4.",
        "The grid goes through that many rounds, numbered from 1. A round consists of these phases, in this "
        "order. Each phase works on the grid that the one before left, and changes only what it says. "
        "The grid does not wrap around unless a phase says so.",
        numbered(phase.sentence for phase in phases),
        question.sentence,
    )
    large = "yield case(36, 36, 3)\nyield case(rng.randint(32, 36), rng.randint(32, 36), 4)"
    return Composition(
        "grid_rewriting",
        f"The {rng.choice(['moss', 'frost', 'coral', 'lichen', 'dune', 'ember'])} mosaic",
        spec,
        fill(_REFERENCE, phases=lines(phase.code for phase in phases), result=question.code),
        fill(_GENERATOR, symbols=symbols, large=large if medium else ""),
    )


def _phases(rng: random.Random, symbols: list[str], medium: bool) -> list[Rule]:
    """Each phase makes what the next one consumes, so that the grid stays busy."""
    rewrites = [_neighbours, _pattern, _sight, _runs, _regions, _census]
    kinds = rng.sample(rewrites, 4 if medium else 2)
    phases = [kind(rng, _Roles(*(symbols * 2)[i : i + 3])) for i, kind in enumerate(kinds)]
    move = rng.choice([_slide, _shift, _spin])(rng, _Roles(*rng.sample(symbols, 3)))
    phases.insert(rng.randrange(len(phases)), move)
    if medium:
        i = rng.randrange(len(phases))
        parity, rest = rng.choice([("odd", 1), ("even", 0)])
        phases[i] = Rule(
            f"(Only in {parity}-numbered rounds.) {phases[i].sentence}",
            fill(f"if number % 2 == {rest}:\n    $phase", phase=phases[i].code),
        )
    return phases


def _neighbours(rng: random.Random, roles: _Roles) -> Rule:
    old, new, other = roles
    places, offsets = rng.choice(_NEIGHBOURHOODS)
    many = len(offsets) // 2
    amount, test = rng.choice(
        [(f"at least {many}", f">= {many}"), ("exactly 1", "== 1"), ("odd", "% 2 == 1")]
    )
    counted = rng.choice([new, other])
    edge, look = rng.choice(
        [
            ("Places outside the grid hold nothing.", "seen.get((r + dr, c + dc))"),
            (f"Places outside the grid count as `{counted}`.", f"seen.get((r + dr, c + dc), {counted!r})"),
            (
                "The grid wraps around in both directions, and if several places fall on one cell, "
                "each of them counts.",
                "seen[(r + dr) % height, (c + dc) % width]",
            ),
        ]
    )
    timing, seen = "All cells are judged on the grid as it was when the phase began.", "dict(cells)"
    if counted == new and rng.random() < 0.6:
        timing = (
            "Cells are judged once each, row by row from the top and from left to right in a row, "
            "and each sees the changes made before it."
        )
        seen = "cells"
    return Rule(
        f"Every `{old}` becomes `{new}` if the number of `{counted}` in the {places} is {amount}. "
        f"{edge} {timing}",
        f"""
        seen = {seen}
        for r, c in cells:
            if cells[r, c] == {old!r}:
                count = [{look} for dr, dc in {offsets}].count({counted!r})
                if count {test}:
                    cells[r, c] = {new!r}
        """,
    )


def _pattern(rng: random.Random, roles: _Roles) -> Rule:
    old, new, other = roles
    reading, code = rng.choice(_DIRECTIONS)
    before, after = rng.choice(
        [
            (old + old, new + other),
            (old + other, other + new),
            (other + old, new + new),
            (old + new, new + other),
        ]
    )
    return Rule(
        f"Read {reading}. Wherever two consecutive cells read `{before}` in that direction, they are "
        f"rewritten to read `{after}`, and reading goes on with the cell after those two.",
        f"for line in {code}:\n    cells.update(zip(line, read(line).replace({before!r}, {after!r})))",
    )


def _sight(rng: random.Random, roles: _Roles) -> Rule:
    old, new, other = roles
    reading, code = rng.choice(_DIRECTIONS)
    condition, test = rng.choice(
        [
            (
                f"more `{other}` than `{old}` come before it",
                f"text[:i].count({other!r}) > text[:i].count({old!r})",
            ),
            (f"an odd number of `{other}` come before it", f"text[:i].count({other!r}) % 2 == 1"),
            (
                f"the nearest cell before it that is not `{old}` exists and is `{other}`",
                f"text[:i].rstrip({old!r}).endswith({other!r})",
            ),
        ]
    )
    return Rule(
        f"Read {reading}. A cell with `{old}` becomes `{new}` if, in its own line and that direction, "
        f"{condition}. All cells are judged on the grid as it was when the phase began.",
        f"""
        for line in {code}:
            text = read(line)
            for i, place in enumerate(line):
                if text[i] == {old!r} and {test}:
                    cells[place] = {new!r}
        """,
    )


def _runs(rng: random.Random, roles: _Roles) -> Rule:
    old, new, _ = roles
    reading, code = rng.choice(_DIRECTIONS)
    outcome, change = rng.choice(
        [
            ("if its length is even, all its cells become", "run if len(run) % 2 == 0 else []"),
            ("all its cells but the first become", "run[1:]"),
            ("if it has two or more cells, its last cell becomes", "run[1:][-1:]"),
            ("its 1st, 3rd, 5th, ... cells become", "run[::2]"),
        ]
    )
    return Rule(
        f"Read {reading}, and find each unbroken run of `{old}` that cannot be made longer. "
        f"For each such run, {outcome} `{new}`.",
        f"""
        for line in {code}:
            run = []
            for place in [*line, None]:
                if cells.get(place) == {old!r}:
                    run.append(place)
                elif run:
                    cells.update(dict.fromkeys({change}, {new!r}))
                    run = []
        """,
    )


def _regions(rng: random.Random, roles: _Roles) -> Rule:
    old, new, other = roles
    k = rng.randint(2, 4)
    condition, test = rng.choice(
        [
            (f"has at least {k} cells", f"len(region) >= {k}"),
            ("has an even number of cells", "len(region) % 2 == 0"),
            (
                "has no cell in the first or last row or column",
                "all(0 < r < height - 1 and 0 < c < width - 1 for r, c in region)",
            ),
            (f"shares a side with at least {k} different `{other}` cells", f"len(rim) >= {k}"),
            (
                "has cells in more different rows than different columns",
                "len({r for r, _ in region}) > len({c for _, c in region})",
            ),
        ]
    )
    return Rule(
        f"`{old}` cells that share a side, directly or through other `{old}` cells, form a region; "
        "a lone one "
        f"is a region too. Every region that {condition} turns into `{new}` entirely.",
        f"""
        visited = set()
        for start in cells:
            if cells[start] == {old!r} and start not in visited:
                region, rim = [start], set()
                visited.add(start)
                for r, c in region:
                    for place in (r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1):
                        if cells.get(place) == {other!r}:
                            rim.add(place)
                        elif cells.get(place) == {old!r} and place not in visited:
                            visited.add(place)
                            region.append(place)
                if {test}:
                    cells.update(dict.fromkeys(region, {new!r}))
        """,
    )


def _census(rng: random.Random, roles: _Roles) -> Rule:
    old, new, other = roles
    condition, test = rng.choice(
        [
            ("more", "in_row[r] > in_column[c]"),
            ("fewer", "in_row[r] < in_column[c]"),
        ]
    )
    return Rule(
        f"Every `{old}` whose row holds {condition} `{other}` than its column does becomes `{new}`.",
        f"""
        in_row = [read(row).count({other!r}) for row in rows]
        in_column = [read(column).count({other!r}) for column in columns]
        for r, c in cells:
            if cells[r, c] == {old!r} and {test}:
                cells[r, c] = {new!r}
        """,
    )


def _slide(rng: random.Random, roles: _Roles) -> Rule:
    mover, gap, _ = roles
    reading, code = rng.choice(_DIRECTIONS)
    return Rule(
        f"Read {reading}. The `{mover}` cells slide in that direction: each changes places with the next "
        f"cell for as long as that is `{gap}`, until none of them can move.",
        f"""
        for line in {code}:
            text = read(line)
            while {mover + gap!r} in text:
                text = text.replace({mover + gap!r}, {gap + mover!r})
            cells.update(zip(line, text))
        """,
    )


def _shift(rng: random.Random, roles: _Roles) -> Rule:
    reading, code = rng.choice(_DIRECTIONS)
    return Rule(
        f"Read {reading}. A line's letters all move in that direction, one cell for each of its "
        f"`{roles.old}`. Letters that pass the end come in again at the start.",
        f"""
        for line in {code}:
            text = read(line)
            steps = text.count({roles.old!r})
            cells.update(zip(line[steps:] + line[:steps], text))
        """,
    )


def _spin(rng: random.Random, roles: _Roles) -> Rule:
    way, turn = rng.choice([("clockwise", 1), ("anticlockwise", -1)])
    amount, test = rng.choice([("exactly one", "== 1"), ("at least two", ">= 2"), ("no", "== 0")])
    return Rule(
        "Cut the grid into 2 by 2 squares, starting at the top left; an odd last row or column belongs to no "
        f"square. The letters of every square that holds {amount} `{roles.old}` move one cell {way} "
        "within it.",
        f"""
        for r in range(0, height - 1, 2):
            for c in range(0, width - 1, 2):
                ring = [(r, c), (r, c + 1), (r + 1, c + 1), (r + 1, c)]
                text = read(ring)
                if text.count({roles.old!r}) {test}:
                    cells.update(zip(ring[{turn}:] + ring[:{turn}], text))
        """,
    )


def _question(rng: random.Random, symbols: list[str]) -> Rule:
    order = sorted(symbols)
    return rng.choice(
        [
            Rule("Return the final grid, as a list of strings.", "return [read(row) for row in rows]"),
            Rule(
                "Return a list with one list of integers for each row of the final grid, from the top: how "
                "many of each letter the row holds, in alphabetical order of the letters, zeros included.",
                f"return [[read(row).count(letter) for letter in {order}] for row in rows]",
            ),
            Rule(
                "Return a list of strings shaped like the grid, with one digit for each cell: the number of "
                "rounds at whose end the cell held another letter than at that round's start.",
                """
                steps = list(zip(history, history[1:]))
                return ["".join(str(sum(a[p] != b[p] for a, b in steps)) for p in row) for row in rows]
                """,
            ),
            Rule(
                "Number the cells 1, 2, 3, ..., row by row from the top and from left to right in a row. "
                "Return an object that maps each letter present in the final grid to the sum of the numbers "
                "of the cells that hold it.",
                """
                sums = {}
                for number, letter in enumerate(cells.values(), 1):
                    sums[letter] = sums.get(letter, 0) + number
                return sums
                """,
            ),
            Rule(
                "Return a list with one integer for the starting grid, followed by one for the grid after "
                "each round: the number of pairs of cells that share a side and hold different letters, "
                "each pair counted once.",
                """
                pairs = [pair for line in rows + columns for pair in zip(line, line[1:])]
                return [sum(seen[a] != seen[b] for a, b in pairs) for seen in history]
                """,
            ),
        ]
    )
