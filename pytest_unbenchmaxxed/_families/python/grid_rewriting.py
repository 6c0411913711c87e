"""A grid rewritten by drawn phases, round after round. Hard tasks are `returning_grid`."""

import random
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise

from pytest_unbenchmaxxed._families.kit import Cases, Draft, Pool, Rule, numbered, paragraphs, python_task
from pytest_unbenchmaxxed._families.python import returning_grid
from pytest_unbenchmaxxed._records import Recipe

Cell = tuple[int, int]

NEIGHBOURHOODS = [
    ("4 places directly above, below, left and right of it", [(-1, 0), (1, 0), (0, -1), (0, 1)]),
    ("4 places diagonally next to it", [(-1, -1), (-1, 1), (1, -1), (1, 1)]),
    ("8 places around it", [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]),
    ("3 places directly above, left and right of it", [(0, -1), (0, 1), (-1, 0)]),
    ("4 places exactly two steps above, below, left and right of it", [(-2, 0), (2, 0), (0, -2), (0, 2)]),
]


class Mosaic(dict[Cell, str]):
    def __init__(self, rows: list[str]) -> None:
        self.height, self.width = len(rows), len(rows[0])
        self.rows = [[(r, c) for c in range(self.width)] for r in range(self.height)]
        self.columns = [[(r, c) for r in range(self.height)] for c in range(self.width)]
        self.update(((r, c), rows[r][c]) for row in self.rows for r, c in row)

    def read(self, line: list[Cell]) -> str:
        return "".join([self[cell] for cell in line])

    def text(self) -> list[str]:
        return [self.read(row) for row in self.rows]


# A phase turns the letter `old` into `new`, and `other` is a third. In the examples they are a, b and c.
Phase = Callable[[Mosaic], None]
LineRule = Rule[Callable[[str], str]]


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    if recipe.difficulty == "hard":
        return returning_grid.compose(rng)
    medium = recipe.difficulty == "medium"
    symbols = rng.sample("abcdehkmnstuxz", 4 if medium else 3)
    kinds = rng.sample([neighbours, patterns, sightings, runs, regions, censuses], 4 if medium else 2)
    # Each phase makes what the next one consumes, so that the grid stays busy.
    drawn = [draw_phase(rng, kind, *(symbols * 2)[i : i + 3]) for i, kind in enumerate(kinds)]
    move = draw_phase(rng, rng.choice([slides, shifts, spins]), *rng.sample(symbols, 3))
    drawn.insert(rng.randrange(len(drawn)), move)
    sentences, phases = [sentence for sentence, _ in drawn], [phase for _, phase in drawn]
    if medium:
        rare, (parity, rest) = rng.randrange(len(drawn)), rng.choice([("odd", 1), ("even", 0)])
        sentences[rare] = f"(Only in {parity}-numbered rounds.) {sentences[rare]}"
    question = rng.choice(questions("".join(sorted(symbols))))

    def solve(grid: list[str], rounds: int) -> object:
        mosaic, history = Mosaic(grid), [grid]
        for number in range(1, rounds + 1):
            for i, phase in enumerate(phases):
                if not medium or i != rare or number % 2 == rest:
                    phase(mosaic)
            history.append(mosaic.text())
        return question.code(history)

    def generate_tests(rng: random.Random) -> Cases:
        def case(height: int, width: int, rounds: int) -> list[object]:
            weights = [rng.choice([2, 2, 3, 5]) for _ in symbols]
            return [["".join(rng.choices(symbols, weights, k=width)) for _ in range(height)], rounds]

        yield from (case(1, 1, 2), case(1, rng.randint(5, 9), 2), case(rng.randint(5, 9), 1, 2))
        yield from (case(2, 3, 0), [[rng.choice(symbols) * 4] * 3, 3])
        for _ in range(8):
            yield case(rng.randint(3, 4), rng.randint(4, 5), rng.randint(1, 2))
        for _ in range(27):
            yield case(rng.randint(4, 8), rng.randint(5, 9), rng.randint(1, 4))
        if medium:
            yield from (case(36, 36, 3), case(rng.randint(32, 36), rng.randint(32, 36), 4))

    side, letters = 36 if medium else 9, ", ".join(f"`{each}`" for each in sorted(symbols))
    spec = paragraphs(
        "Write `solve(grid, rounds)`, which rewrites a grid of letters.",
        f"`grid` is a list of 1 to {side} strings of the same length, from 1 to {side}: its rows, from top "
        f"to bottom. Each cell is one of the letters {letters}. Rows and columns are numbered from 0, "
        "starting at the top left. `rounds` is an integer from 0 to 4.",
        "The grid goes through that many rounds, numbered from 1. A round consists of these phases, in this "
        "order. Each phase works on the grid that the one before left, and changes only what it says. "
        "The grid does not wrap around unless a phase says so.",
        numbered(sentences),
        question.sentence,
    )
    title = f"The {rng.choice(['moss', 'frost', 'coral', 'lichen', 'dune', 'ember'])} mosaic"
    return python_task(title, spec, solve, generate_tests)


def draw_phase(rng: random.Random, kind: object, old: str, new: str, other: str) -> tuple[str, Phase]:
    if kind is neighbours:
        places = rng.choice(NEIGHBOURHOODS)
        amount, counted = rng.choice(amounts(len(places[1]) // 2)), rng.choice([new, other])
        at_once, in_turn = neighbours(old, new, counted, places, amount, rng.choice(edges(counted)))
        rule = in_turn if counted == new and rng.random() < 0.6 else at_once
    elif kind is regions:
        rule = rng.choice(regions(old, new, other, rng.randint(2, 4)))
    elif kind is censuses:
        rule = rng.choice(censuses(old, new, other))
    elif kind is spins:
        rule = rng.choice(spins(old, rng.choice(["clockwise", "anticlockwise"])))
    else:
        assert isinstance(kind, Pool)
        way = rng.choice(directions())
        variants = kind(f"Read {way.sentence}", old, new, other)
        rewrite = rng.choice(variants) if len(variants) > 1 else variants[0]

        def along_lines(grid: Mosaic) -> None:
            for line in way.code(grid):
                grid.update(zip(line, rewrite.code(grid.read(line))))

        return rewrite.sentence, along_lines
    return rule.sentence, rule.code


@Pool
def directions() -> Iterator[Rule[Callable[[Mosaic], list[list[Cell]]]]]:
    def reads(*lines: str) -> Callable[[Callable[[Mosaic], list[list[Cell]]]], bool]:
        grid = Mosaic(["ab", "cd"])
        return lambda way: tuple(map(grid.read, way(grid))) == lines

    yield Rule("every row, from left to right", lambda g: g.rows, reads("ab", "cd"))
    yield Rule("every row, from right to left", lambda g: [x[::-1] for x in g.rows], reads("ba", "dc"))
    yield Rule("every column, from top to bottom", lambda g: g.columns, reads("ac", "bd"))
    yield Rule("every column, from bottom to top", lambda g: [x[::-1] for x in g.columns], reads("ca", "db"))


@Pool
def patterns(read: str = "", old: str = "a", new: str = "b", other: str = "c") -> Iterator[LineRule]:
    def replacing(before: str, after: str, worked: str) -> LineRule:
        return Rule(
            f"{read}. Wherever two consecutive cells read `{before}` in that direction, they are "
            f"rewritten to read `{after}`, and reading goes on with the cell after those two.",
            lambda line: line.replace(before, after),
            lambda rewrite: rewrite("aaacab") == worked,
        )

    yield replacing(old + old, new + other, "bcacab")
    yield replacing(old + other, other + new, "aacbab")
    yield replacing(other + old, new + new, "aaabbb")
    yield replacing(old + new, new + other, "aaacbc")


@Pool
def sightings(read: str = "", old: str = "a", new: str = "b", other: str = "c") -> Iterator[LineRule]:
    def seeing(condition: str, test: Callable[[str], bool], worked: str) -> LineRule:
        return Rule(
            f"{read}. A cell with `{old}` becomes `{new}` if, in its own line and that direction, "
            f"{condition}. All cells are judged on the grid as it was when the phase began.",
            lambda line: "".join(new if x == old and test(line[:i]) else x for i, x in enumerate(line)),
            lambda rewrite: rewrite("caabaccca") == worked,
        )

    yield seeing(
        f"more `{other}` than `{old}` come before it", lambda s: s.count(other) > s.count(old), "cbabacccb"
    )
    yield seeing(f"an odd number of `{other}` come before it", lambda s: s.count(other) % 2 == 1, "cbbbbccca")
    nearest = f"the nearest cell before it that is not `{old}` exists and is `{other}`"
    yield seeing(nearest, lambda s: s.rstrip(old).endswith(other), "cbbbacccb")


@Pool
def runs(read: str = "", old: str = "a", new: str = "b", other: str = "c") -> Iterator[LineRule]:
    def marking(outcome: str, changes: Callable[[int, int], bool], worked: str) -> LineRule:
        """`changes` is asked about cell i, from 0, of a run of n."""

        def rewrite(line: str) -> str:
            found = [(x, len(list(run))) for x, run in groupby(line)]
            return "".join(new if x == old and changes(i, n) else x for x, n in found for i in range(n))

        start = f"{read}, and find each unbroken run of `{old}` that cannot be made longer."
        sentence = f"{start} For each such run, {outcome} `{new}`."
        return Rule(sentence, rewrite, lambda code: code("acaacaaa") == worked)

    yield marking("if its length is even, all its cells become", lambda i, n: n % 2 == 0, "acbbcaaa")
    yield marking("all its cells but the first become", lambda i, n: i > 0, "acabcabb")
    yield marking(
        "if it has two or more cells, its last cell becomes", lambda i, n: 0 < i == n - 1, "acabcaab"
    )
    yield marking("its 1st, 3rd, 5th, ... cells become", lambda i, n: i % 2 == 0, "bcbacbab")


@Pool
def slides(read: str = "", mover: str = "a", gap: str = "b", other: str = "c") -> Iterator[LineRule]:
    def slide(line: str) -> str:
        return slide(line.replace(mover + gap, gap + mover)) if mover + gap in line else line

    yield Rule(
        f"{read}. The `{mover}` cells slide in that direction: each changes places with the next "
        f"cell for as long as that is `{gap}`, until none of them can move.",
        slide,
        lambda rewrite: rewrite("aabbcab") == "bbaacba",
    )


@Pool
def shifts(read: str = "", counted: str = "a", *others: str) -> Iterator[LineRule]:
    yield Rule(
        f"{read}. A line's letters all move in that direction, one cell for each of its "
        f"`{counted}`. Letters that pass the end come in again at the start.",
        lambda line: line[-line.count(counted) :] + line[: -line.count(counted)],
        lambda rewrite: rewrite("aabcc") == "ccaab",
    )


def turns(before: str, after: str) -> Callable[[Phase], bool]:
    """A phase's example: two grids, each with spaces between its rows."""

    def example(phase: Phase) -> bool:
        phase(grid := Mosaic(before.split()))
        return grid.text() == after.split()

    return example


@Pool
def amounts(many: int = 2) -> Iterator[Rule[Callable[[int], bool]]]:
    yield Rule(f"at least {many}", lambda n: n >= many, lambda test: test(2) and not test(1))
    yield Rule("exactly 1", lambda n: n == 1, lambda test: test(1) and not test(3))
    yield Rule("odd", lambda n: n % 2 == 1, lambda test: test(3) and not test(2))


@Pool
def edges(counted: str = "b") -> Iterator[Rule[Callable[[Mosaic, int, int], object]]]:
    def sees(letter: str | None) -> Callable[[Callable[[Mosaic, int, int], object]], bool]:
        return lambda look: look(Mosaic(["ac"]), 1, -1) == letter

    yield Rule("Places outside the grid hold nothing.", lambda g, r, c: g.get((r, c)), sees(None))
    yield Rule(
        f"Places outside the grid count as `{counted}`.", lambda g, r, c: g.get((r, c), counted), sees("b")
    )
    yield Rule(
        "The grid wraps around in both directions, and if several places fall on one cell, "
        "each of them counts.",
        lambda g, r, c: g[r % g.height, c % g.width],
        sees("c"),
    )


ODD, NOTHING_OUTSIDE = amounts()[2], edges()[0]


@Pool
def neighbours(
    old: str = "a",
    new: str = "b",
    counted: str = "b",
    places: tuple[str, list[Cell]] = NEIGHBOURHOODS[0],
    amount: Rule[Callable[[int], bool]] = ODD,
    edge: Rule[Callable[[Mosaic, int, int], object]] = NOTHING_OUTSIDE,
) -> Iterator[Rule[Phase]]:
    def changes(grid: Mosaic) -> Iterator[tuple[Cell, str]]:
        for r, c in list(grid):
            around = (edge.code(grid, r + down, c + right) for down, right in places[1])
            if grid[r, c] == old and amount.code(list(around).count(counted)):
                yield (r, c), new

    start = f"Every `{old}` becomes `{new}` if the number of `{counted}` in the {places[0]} is"
    start = f"{start} {amount.sentence}. {edge.sentence}"
    yield Rule(
        f"{start} All cells are judged on the grid as it was when the phase began.",
        lambda grid: grid.update(list(changes(grid))),
        turns("baa cca", "bba cca"),
    )

    def in_turn(grid: Mosaic) -> None:
        for cell, letter in changes(grid):
            grid[cell] = letter

    yield Rule(
        f"{start} Cells are judged once each, row by row from the top and from left to right in a row, "
        "and each sees the changes made before it.",
        in_turn,
        turns("baa cca", "bbb ccb"),
    )


@Pool
def regions(old: str = "a", new: str = "b", other: str = "c", k: int = 2) -> Iterator[Rule[Phase]]:
    def sides(r: int, c: int) -> list[Cell]:
        return [(r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1)]

    def turning(condition: str, test: Callable[[Mosaic, list[Cell]], bool], worked: str) -> Rule[Phase]:
        def phase(grid: Mosaic) -> None:
            unseen = {cell for cell in grid if grid[cell] == old}
            while unseen:
                region = [unseen.pop()]
                for cell in region:
                    region += unseen.intersection(sides(*cell))
                    unseen.difference_update(sides(*cell))
                if test(grid, region):
                    grid.update(dict.fromkeys(region, new))

        return Rule(
            f"`{old}` cells that share a side, directly or through other `{old}` cells, form a region; a "
            f"lone one is a region too. Every region that {condition} turns into `{new}` entirely.",
            phase,
            turns("aacba cbaba bbbba", worked),
        )

    yield turning(f"has at least {k} cells", lambda g, region: len(region) >= k, "bbcbb cbabb bbbbb")
    yield turning("has an even number of cells", lambda g, region: len(region) % 2 == 0, "bbcba cbaba bbbba")
    yield turning(
        "has no cell in the first or last row or column",
        lambda g, region: all(0 < r < g.height - 1 and 0 < c < g.width - 1 for r, c in region),
        "aacba cbbba bbbba",
    )
    yield turning(
        f"shares a side with at least {k} different `{other}` cells",
        lambda g, region: len({x for cell in region for x in sides(*cell) if g.get(x) == other}) >= k,
        "bbcba cbaba bbbba",
    )
    yield turning(
        "has cells in more different rows than different columns",
        lambda g, region: len({r for r, _ in region}) > len({c for _, c in region}),
        "aacbb cbabb bbbbb",
    )


@Pool
def censuses(old: str = "a", new: str = "b", other: str = "c") -> Iterator[Rule[Phase]]:
    def comparing(word: str, test: Callable[[int, int], bool], worked: str) -> Rule[Phase]:
        def phase(g: Mosaic) -> None:
            rows, columns = ([g.read(line).count(other) for line in lines] for lines in (g.rows, g.columns))
            g.update({(r, c): new for r, c in g if g[r, c] == old and test(rows[r], columns[c])})

        sentence = f"Every `{old}` whose row holds {word} `{other}` than its column does becomes `{new}`."
        return Rule(sentence, phase, turns("ca aa", worked))

    yield comparing("more", lambda row, column: row > column, "cb aa")
    yield comparing("fewer", lambda row, column: row < column, "ca ba")


@Pool
def spins(counted: str = "a", way: str = "clockwise") -> Iterator[Rule[Phase]]:
    turn = 1 if way == "clockwise" else -1

    def spinning(amount: str, test: Callable[[int], bool], worked: str) -> Rule[Phase]:
        def phase(grid: Mosaic) -> None:
            for r in range(0, grid.height - 1, 2):
                for c in range(0, grid.width - 1, 2):
                    ring = [(r, c), (r, c + 1), (r + 1, c + 1), (r + 1, c)]
                    if test(grid.read(ring).count(counted)):
                        grid.update(zip(ring[turn:] + ring[:turn], grid.read(ring)))

        return Rule(
            "Cut the grid into 2 by 2 squares, starting at the top left; an odd last row or column belongs "
            f"to no square. The letters of every square that holds {amount} `{counted}` move one cell {way} "
            "within it.",
            phase,
            turns("abaacba bbbbbbc", worked),
        )

    yield spinning("exactly one", lambda n: n == 1, "baaacba bbbbbbc")
    yield spinning("at least two", lambda n: n >= 2, "abbacba bbbabbc")
    yield spinning("no", lambda n: n == 0, "abaabca bbbbbbc")


@Pool
def questions(letters: str = "abc") -> Iterator[Rule[Callable[[list[list[str]]], object]]]:
    """Each reads the starting grid, and the grid after each round."""
    past = [["aa", "aa"], ["ab", "ab"], ["aa", "ab"]]
    yield Rule(
        "Return the final grid, as a list of strings.",
        lambda history: history[-1],
        lambda ask: ask(past) == ["aa", "ab"],
    )
    yield Rule(
        "Return a list with one list of integers for each row of the final grid, from the top: how "
        "many of each letter the row holds, in alphabetical order of the letters, zeros included.",
        lambda history: [[row.count(letter) for letter in letters] for row in history[-1]],
        lambda ask: ask(past) == [[2, 0, 0], [1, 1, 0]],
    )

    def changes(letters: str | tuple[str, ...]) -> int:
        return sum(a != b for a, b in pairwise(letters))

    yield Rule(
        "Return a list of strings shaped like the grid, with one digit for each cell: the number of "
        "rounds at whose end the cell held another letter than at that round's start.",
        lambda history: ["".join(str(changes(cell)) for cell in zip(*row)) for row in zip(*history)],
        lambda ask: ask(past) == ["02", "01"],
    )

    def sums(history: list[list[str]]) -> dict[str, int]:
        final = "".join(history[-1])
        return {x: sum(i for i, held in enumerate(final, 1) if held == x) for x in dict.fromkeys(final)}

    yield Rule(
        "Number the cells 1, 2, 3, ..., row by row from the top and from left to right in a row. "
        "Return an object that maps each letter present in the final grid to the sum of the numbers "
        "of the cells that hold it.",
        sums,
        lambda ask: ask(past) == {"a": 6, "b": 4},
    )
    yield Rule(
        "Return a list with one integer for the starting grid, followed by one for the grid after "
        "each round: the number of pairs of cells that share a side and hold different letters, "
        "each pair counted once.",
        lambda history: [sum(map(changes, rows)) + sum(map(changes, zip(*rows))) for rows in history],
        lambda ask: ask(past) == [0, 2, 2],
    )
