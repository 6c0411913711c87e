"""A grid whose every cell grows into a block each round: the hard tasks.

What a cell grows into depends on little: its letter, the two to its left, its row and column
modulo 3, and the round. The reference folds a window over those states, with a cache.
"""

import itertools
import random
from typing import NamedTuple

from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    Rule,
    bullets,
    fill,
    lines,
    numbered,
    paragraphs,
)

_GROW = """
    TALL, WIDE = $tall, $wide
    BLOCKS = $blocks

    def grow(letter, neighbour, r, c, number):
        block = BLOCKS[letter]
        $twists
        return block
"""

_REFERENCE = """
    from functools import cache, reduce

    $grow

    def solve(grid, rounds, window):
        def leaf(text):
            return $leaf

        def join(a, b):
            return $join

        def states(rows, r, c):
            # Each row begins with the two letters to the left of its first cell.
            return [
                [(row[j : j + 3], (r + i) % $row_period, (c + j) % $column_period)
                 for j in range(len(row) - 2)]
                for i, row in enumerate(rows)
            ]

        @cache
        def children(state, parity):
            text, r, c = state
            own = grow(text[2], text[1], r, c, parity)
            beside = ["  "] * TALL if text[1] == " " else grow(text[1], text[0], r, c - 1, parity)
            return states([a[-2:] + b for a, b in zip(beside, own)], r * TALL, c * WIDE)

        def gather(table, done, top, left, bottom, right):
            tall, wide = TALL ** (rounds - done), WIDE ** (rounds - done)
            across = [
                (j, max(0, left - j * wide), min(wide - 1, right - j * wide))
                for j in range(left // wide, right // wide + 1)
            ]
            parts = []
            for i in range(top // tall, bottom // tall + 1):
                upper, lower = max(0, top - i * tall), min(tall - 1, bottom - i * tall)
                parts += [fold(table[i][j], done, upper, first, lower, last) for j, first, last in across]
            return reduce(join, parts)

        @cache
        def fold(state, done, top, left, bottom, right):
            if done == rounds:
                return leaf(state[0])
            return gather(children(state, (done + 1) % 2), done + 1, top, left, bottom, right)

        def survey(top, left, bottom, right):
            return gather(states(["  " + row for row in grid], 0, 0), 0, top, left, bottom, right)

        $window
        $result
"""

_NAIVE = """
    $grow

    def solve(grid, rounds, window):
        for number in range(1, rounds + 1):
            grown = []
            for r, row in enumerate(grid):
                blocks = [grow(row[c], row[c - 1] if c else None, r, c, number) for c in range(len(row))]
                grown += ["".join(parts) for parts in zip(*blocks)]
            grid = grown
        $window
        rows = [row[left : right + 1] for row in grid[top : bottom + 1]]
        $result
"""

_GENERATOR = """
    def generate_tests(rng):
        def span(size, share):
            slack = int((size - 1) * (1 - share) / 2)
            return rng.randint(0, slack), size - 1 - rng.randint(0, slack)

        def case(height, width, rounds, share):
            grid = ["".join(rng.choices($letters, k=width)) for _ in range(height)]
            top, bottom = span(height * $tall**rounds, share)
            left, right = span(width * $wide**rounds, share)
            return [grid, rounds, $window]

        yield case(1, 1, 0, 1)
        yield case(1, 1, 3, 1)
        yield case(3, 6, 0, 0.5)
        yield case(4, 1, 2, 0)
        for _ in range(8):
            yield case(2, rng.randint(2, 4), rng.randint(1, 2), 0.7)
        for _ in range(28):
            yield case(rng.randint(1, 3), rng.randint(3, 9), rng.choice([2, 3, 3]), rng.choice([0.3, 0.7, 1]))
        yield case(36, 36, $rounds, 0.3)
        yield case(rng.randint(32, 36), rng.randint(32, 36), $rounds - 1, 0.5)
"""


class _Window(NamedTuple):
    sentence: str
    unpack: str
    draw: str


_RECTANGLE = _Window(
    "`window` is a list of four integers `[top, left, bottom, right]`, with top <= bottom and left <= right. "
    "It stands for the cells of the final grid in rows top to bottom and columns left to right, both ends "
    "included, and lies within that grid.",
    "top, left, bottom, right = window",
    "[top, left, bottom, right]",
)
_STRIP = _Window(
    "`window` is a list of three integers `[row, left, right]`, with left <= right. It stands for the cells "
    "of the final grid in that row and columns left to right, both ends included, and lies within that grid.",
    "top, left, right = window\nbottom = top",
    "[rng.randint(top, bottom), left, right]",
)


class _Question(NamedTuple):
    """`leaf` sums up one cell from `text`, its letter after the two to its left; `join` merges two sums."""

    window: _Window
    sentence: str
    leaf: str
    join: str
    result: str
    naive: str


def compose(rng: random.Random) -> Composition:
    letters = sorted(rng.sample("abcdehkmnstuxz", 3))
    tall, wide = rng.choice([(2, 2), (2, 3), (3, 2)])
    blocks = _blocks(rng, letters, tall, wide)
    axis = rng.choice(["row", "column"])
    period = 5 - (tall if axis == "row" else wide)
    twists, question = _twists(rng, letters, axis, period), _question(rng, letters)
    rounds = 24 if question.window is _STRIP else 12
    spec = paragraphs(
        "Write `solve(grid, rounds, window)`, which examines part of a grid of letters that has grown huge.",
        "`grid` is a list of 1 to 36 strings of the same length, from 1 to 36: its rows, from top to bottom. "
        f"Each cell is one of the letters {', '.join(f'`{each}`' for each in letters)}. Rows and columns are "
        f"always numbered from 0, starting at the top left. `rounds` is an integer from 0 to {rounds}.",
        "The grid goes through that many rounds, numbered from 1. In a round, "
        "all cells are replaced at once, "
        f"each by a block of {tall} rows and {wide} columns: the block of the cell in row r and column c has "
        f"its top left corner in row {tall}r and column {wide}c of the new grid. A cell's block starts out "
        "as given here for its letter, with the rows from top to bottom:",
        bullets(f"`{letter}`: {', '.join(f'`{row}`' for row in block)}" for letter, block in blocks.items()),
        "Then each of these changes that applies is made to the block, in this order. Their conditions are "
        "about the cell being replaced, in the grid as it was when the round began.",
        numbered(twist.sentence for twist in twists),
        question.window.sentence,
        question.sentence,
        "The final grid, and even the window, can be far too large to build or to visit cell by cell.",
    )
    grow = fill(_GROW, tall=tall, wide=wide, blocks=blocks, twists=lines(twist.code for twist in twists))
    reference = fill(
        _REFERENCE,
        grow=grow,
        leaf=question.leaf,
        join=question.join,
        row_period=period if axis == "row" else 1,
        column_period=period if axis == "column" else 1,
        window=question.window.unpack,
        result=question.result,
    )
    return Composition(
        "grid_rewriting",
        f"The growing {rng.choice(['quilt', 'carpet', 'reef', 'lattice', 'tapestry'])}",
        spec,
        reference,
        fill(_GENERATOR, letters=letters, tall=tall, wide=wide, rounds=rounds, window=question.window.draw),
        fill(_NAIVE, grow=grow, window=question.window.unpack, result=question.naive),
    )


def _blocks(rng: random.Random, letters: list[str], tall: int, wide: int) -> dict[str, list[str]]:
    """Different blocks that hold every letter and have no symmetry, so that every change shows."""
    fitting = []
    for cells in itertools.product(letters, repeat=tall * wide):
        block = ["".join(cells[r * wide : (r + 1) * wide]) for r in range(tall)]
        mirrored = [row[::-1] for row in block]
        if len(set(cells)) == len(letters) and block not in (mirrored, block[::-1], mirrored[::-1]):
            fitting.append(block)
    return dict(zip(letters, rng.sample(fitting, len(letters)), strict=True))


def _twists(rng: random.Random, letters: list[str], axis: str, period: int) -> list[Rule]:
    rest, parity = rng.randrange(period), rng.randrange(2)
    x, y = rng.sample(letters, 2)
    beside = "there is a cell directly to its left and that holds"
    conditions = [
        rng.choice(
            [
                Rule(f"{beside} the same letter", "neighbour == letter"),
                Rule(f"{beside} `{x}`", f"neighbour == {x!r}"),
                Rule(
                    f"{beside} a letter later in the alphabet than its own",
                    f"neighbour in {letters} and neighbour > letter",
                ),
            ]
        ),
        Rule(f"its {axis} number mod {period} is {rest}", f"{axis[0]} % {period} == {rest}"),
        Rule(
            f"the round's number is {'odd' if parity else 'even'} and the cell does not hold `{y}`",
            f"number % 2 == {parity} and letter != {y!r}",
        ),
    ]
    rng.shuffle(conditions)
    return [
        Rule(f"If {when.sentence}, {change.sentence}.", f"if {when.code}:\n    block = {change.code}")
        for when, change in zip(conditions, _changes(rng, letters), strict=True)
    ]


def _changes(rng: random.Random, letters: list[str]) -> list[Rule]:
    x, y, z = rng.sample(letters, 3)
    moves = [
        Rule("each row of the block is reversed", "[row[::-1] for row in block]"),
        Rule("the order of the block's rows is reversed", "block[::-1]"),
        Rule("the block's top row is reversed", "[block[0][::-1], *block[1:]]"),
    ]
    recolourings = [
        Rule(
            f"every `{x}` in the block becomes `{y}` and every `{y}` becomes `{x}`, at once",
            f"[row.translate(str.maketrans({x + y!r}, {y + x!r})) for row in block]",
        ),
        Rule(
            f"every `{x}` in the block becomes `{y}`, every `{y}` becomes `{z}` and every `{z}` becomes "
            f"`{x}`, at once",
            f"[row.translate(str.maketrans({x + y + z!r}, {y + z + x!r})) for row in block]",
        ),
        Rule(
            "the block's top left cell is set to the letter of the cell being replaced",
            "[letter + block[0][1:], *block[1:]]",
        ),
    ]
    changes = [rng.choice(recolourings[:2]), *rng.sample([*moves, recolourings[2]], 2)]
    rng.shuffle(changes)
    return changes


def _question(rng: random.Random, letters: list[str]) -> _Question:
    x, y, z = rng.sample(letters, 3)
    gain, loss = rng.randint(2, 3), rng.randint(1, 2)
    worth = {x: gain, y: -loss, z: -1}
    add = "[p + q for p, q in zip(a, b)]"
    return rng.choice(
        [
            _Question(
                _RECTANGLE,
                "Return a list of three integers: how many cells of the window hold each letter, in "
                "alphabetical order of the letters.",
                f"[int(text[2] == letter) for letter in {letters}]",
                add,
                "return survey(top, left, bottom, right)",
                f'return ["".join(rows).count(letter) for letter in {letters}]',
            ),
            _Question(
                _RECTANGLE,
                "Return the number of pairs of cells that lie side by side in one row, both inside the "
                "window, and hold different letters.",
                "int(text[1] != text[2])",
                "a + b",
                "return survey(top, left + 1, bottom, right) if left < right else 0",
                "return sum(p != q for row in rows for p, q in zip(row, row[1:]))",
            ),
            _Question(
                _RECTANGLE,
                "Look at every three consecutive cells of one row that are all inside the window; such "
                "triples may overlap. Return a list of three integers: how many triples hold exactly one, "
                "exactly two and exactly three different letters.",
                "[int(len(set(text)) == kinds) for kinds in (1, 2, 3)]",
                add,
                "return survey(top, left + 2, bottom, right) if left + 2 <= right else [0, 0, 0]",
                """
                kinds = [len(set(triple)) for row in rows for triple in zip(row, row[1:], row[2:])]
                return [kinds.count(1), kinds.count(2), kinds.count(3)]
                """,
            ),
            _Question(
                _STRIP,
                f"Return the number of ways to choose three cells of the window, not necessarily adjacent, "
                f"that read `{x}{y}{z}` from left to right, modulo 1,000,003.",
                f"[int(text[2] == letter) for letter in {[x, y, z]}] + [0, 0, 0]",
                "[a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3] + a[0] * b[1], "
                "a[4] + b[4] + a[1] * b[2], a[5] + b[5] + a[3] * b[2] + a[0] * b[4]]",
                "return survey(top, left, bottom, right)[5] % 1000003",
                f"""
                row = rows[0]
                middles = [i for i in range(len(row)) if row[i] == {y!r}]
                return sum(row[:i].count({x!r}) * row[i:].count({z!r}) for i in middles) % 1000003
                """,
            ),
            _Question(
                _STRIP,
                f"A cell with `{x}` is worth {gain}, one with `{y}` is worth -{loss} and one with `{z}` is "
                "worth -1. Return a list of two integers: the total worth of the window, and the greatest "
                "total worth of one or more consecutive cells within it.",
                f"[{worth}[text[2]]] * 4",
                "[a[0] + b[0], max(a[1], a[0] + b[1]), max(b[2], b[0] + a[2]), max(a[3], b[3], a[2] + b[1])]",
                "total, _, _, best = survey(top, left, bottom, right)\nreturn [total, best]",
                f"""
                worths = [{worth}[letter] for letter in rows[0]]
                endings = worths[:1]
                for worth in worths[1:]:
                    endings.append(worth + max(0, endings[-1]))
                return [sum(worths), max(endings)]
                """,
            ),
            _Question(
                _STRIP,
                f"Read the window from left to right as a number in base 3, with `{x}` for 0, "
                f"`{y}` for 1 and "
                f"`{z}` for 2; the leftmost digit is the most significant. Return it modulo 1,000,003.",
                f"{x + y + z!r}.index(text[2]), 3",
                "(a[0] * b[1] + b[0]) % 1000003, a[1] * b[1] % 1000003",
                "return survey(top, left, bottom, right)[0]",
                f"return int(rows[0].translate(str.maketrans({x + y + z!r}, '012')), 3) % 1000003",
            ),
        ]
    )
