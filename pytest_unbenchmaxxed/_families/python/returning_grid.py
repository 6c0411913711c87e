"""The hard tasks of `grid_rewriting`: how often, in up to 10^15 rounds, a grid comes near a target.

After a round each cell holds a function of one earlier cell, so the cells fall into closed groups, each
with one cycle. The reference keeps a cell's history as bit masks. Once settled, a group matches the
target on one residue of its period or on none, and the Chinese remainder theorem joins the groups.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from math import gcd
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import Cases, Draft, Pool, Rule, bullets, paragraphs, python_task

MODULUS = 1_000_000_007

Moves = list[list[Any]]
Round = list[tuple[int, str]]
"""For each cell, the cell that its letter comes from, and what each of the letters becomes on the way."""
Residue = tuple[int, int] | None
Times = list[range]


class GridMove(NamedTuple):
    """Cell k, in reading order, of h rows of w takes the letter of cell `source(k, h, w)`, recoloured."""

    name: str
    source: Callable[[int, int, int], int]
    old: str = ""
    new: str = ""


def compose(rng: random.Random) -> Draft:
    letters = "".join(sorted(rng.sample("abcdehkmnstuxz", 3)))
    drawn = [rng.choice(pool()) for pool in (shifts, shuffles, copies)]
    dye, *fades = recolourings("".join(rng.sample(letters, 3)), "".join(rng.sample(letters, 3)))
    drawn += [dye, rng.choice(fades)]
    question = rng.choice(questions(rng.randint(2, 9)))
    kinds = {rule.code.name: rule.code for rule in drawn}

    def one_round(height: int, width: int, moves: Moves) -> Round:
        cells = [(cell, letters) for cell in range(height * width)]
        for kind, top, left, bottom, right in moves:
            move, h, w = kinds[kind], bottom - top + 1, right - left + 1
            places = [(top + i) * width + left + j for i in range(h) for j in range(w)]
            old, table = [cells[place] for place in places], str.maketrans(move.old, move.new)
            for k, place in enumerate(places):
                source, becomes = old[move.source(k, h, w)]
                cells[place] = source, becomes.translate(table)
        return cells

    def solve(grid: list[str], moves: Moves, target: list[str], rounds: int) -> list[int]:
        cells = one_round(len(grid), len(grid[0]), moves)
        exact, near = close_times(cells, letters, "".join(grid), "".join(target), rounds + 1)
        return [sum(map(len, exact)), sum(map(len, near)), question.code(exact, near)]

    def naive(grid: list[str], moves: Moves, target: list[str], rounds: int) -> list[int]:
        rows, exact, near = list(grid), list[range](), list[range]()
        for time in range(rounds + 1):
            differing = sum(a != b for a, b in zip("".join(rows), "".join(target)))
            if differing <= 1:
                (near if differing else exact).append(range(time, time + 1))
            for kind, top, left, bottom, right in moves:
                block = moved(kinds[kind], [row[left : right + 1] for row in rows[top : bottom + 1]])
                for r, part in enumerate(block, top):
                    rows[r] = rows[r][:left] + part + rows[r][right + 1 :]
        return [len(exact), len(near), question.code(exact, near)]

    spec = paragraphs(
        "Write `solve(grid, moves, target, rounds)`, which finds out how often a grid that is rewritten for "
        "a very long time comes close to a target.",
        "`grid` is a list of 1 to 24 strings of the same length, from 1 to 24: its rows, from top to bottom. "
        f"Each cell is one of the letters {', '.join(f'`{each}`' for each in letters)}. `target` is another "
        "such grid, of the same shape. Rows and columns are numbered from 0, starting at the top left.",
        "`moves` is a list of 0 to 20 moves `[kind, top, left, bottom, right]`, with top <= bottom and "
        "left <= right. A move rewrites the rectangle of rows top to bottom and columns left to right, both "
        "ends included, which lies within the grid. It changes all its cells at once, and none outside it. "
        "Reading order is row by row from the top, and from left to right in a row. The kinds are:",
        bullets(f'`"{rule.code.name}"`: {rule.sentence}' for rule in drawn),
        "A round makes all the moves, in order. `rounds` is an integer from 0 to 10^15. A time is an integer "
        "t from 0 to `rounds`. It is exact if the grid after t whole rounds equals `target`, and near if "
        "the two differ in exactly one cell. At time 0 the grid is as given.",
        "Return a list of three integers: the number of exact times, the number of near times, and "
        f"{question.sentence}.",
        "The grid can take far too many rounds to repeat itself for them to be made one by one.",
    )
    title = f"The returning {rng.choice(['quilt', 'carpet', 'reef', 'lattice', 'tapestry'])}"
    names = list(kinds)
    return python_task(title, spec, solve, lambda rng: cases(rng, letters, names, one_round), naive)


def moved(move: GridMove, block: list[str]) -> list[str]:
    h, w, text = len(block), len(block[0]), "".join(block).translate(str.maketrans(move.old, move.new))
    return in_rows([text[move.source(k, h, w)] for k in range(h * w)], w)


def in_rows(flat: list[str], width: int) -> list[str]:
    return ["".join(flat[start : start + width]) for start in range(0, len(flat), width)]


def groups(cells: Round, letters: str, start: str, goal: str, settled: int) -> Iterator[tuple[int, int, int]]:
    """Each group's period, and masks of the times at which at least one, and two, of its cells are wrong."""
    heirs: list[list[int]] = [[] for _ in cells]
    for cell, (source, _) in enumerate(cells):
        heirs[source].append(cell)
    seen = set()
    for root in range(len(cells)):
        if root in seen:
            continue
        while root not in seen:
            seen.add(root)
            root = cells[root][0]
        cell, becomes, history = root, letters, ""
        while cell != root or not history:
            history += becomes[letters.index(start[cell])]
            cell, change = cells[cell]
            becomes = change.translate(str.maketrans(letters, becomes))
        period = 6 * len(history)
        while len(history) < settled + period:
            table = str.maketrans(letters, becomes)
            history, becomes = history + history.translate(table), becomes.translate(table)
        history = history[settled + period - 1 :: -1]
        digits = [str.maketrans(letters, bits) for bits in ("100", "010", "001")]
        queue = [(root, [int(history.translate(each), 2) for each in digits])]
        everything, once, twice = (1 << len(history)) - 1, 0, 0
        for cell, masks in queue:
            seen.add(cell)
            miss = everything & ~masks[letters.index(goal[cell])]
            once, twice = once | miss, twice | once & miss
            for heir in heirs[cell]:
                if heir != root:
                    passed = [int(letter == start[heir]) for letter in letters]
                    for letter, mask in zip(cells[heir][1], masks):
                        passed[letters.index(letter)] |= mask << 1
                    queue.append((heir, passed))
        yield period, once, twice


def close_times(cells: Round, letters: str, start: str, goal: str, end: int) -> tuple[Times, Times]:
    """The exact times and the near times before `end`."""
    settled, wrong, worse, cycles = 3 * len(cells), 0, 0, []
    for period, once, twice in groups(cells, letters, start, goal, settled):
        wrong, worse = wrong | once, worse | twice | wrong & once
        hits = ones(((1 << period) - 1) & ~(once >> settled))
        cycles.append(((hits[0], period // len(hits)) if hits else None, period, (once & ~twice) >> settled))
    early = (1 << settled) - 1
    exact = [range(t, end, end) for t in ones(early & ~wrong)]
    near = [range(t, end, end) for t in ones(early & wrong & ~worse)]
    later: list[Residue] = [(0, 1)]
    for match, _, _ in reversed(cycles):
        later.append(meet(later[-1], match))
    earlier: Residue = (0, 1)
    for (match, period, misses), rest in zip(cycles, later[-2::-1]):
        if others := meet(earlier, rest):
            r, m = others
            lap = m * period // gcd(m, period)
            near += [range(settled + t, end, lap) for t in range(r, r + lap, m) if misses >> t % period & 1]
        earlier = meet(earlier, match)
    if earlier:
        exact.append(range(settled + earlier[0], end, earlier[1]))
    return exact, near


def meet(a: Residue, b: Residue) -> Residue:
    if a is None or b is None or (b[0] - a[0]) % gcd(a[1], b[1]):
        return None
    (r, m), (s, n), g = a, b, gcd(a[1], b[1])
    return r + m * ((s - r) // g * pow(m // g, -1, n // g) % (n // g)), m * n // g


def ones(mask: int) -> list[int]:
    return [t for t, bit in enumerate(bin(mask)[:1:-1]) if bit == "1"]


def cases(rng: random.Random, letters: str, names: list[str], one_round: Callable[..., Round]) -> Cases:
    shift, shuffle, copy, cycle, merge = names

    def after(flat: list[str], cells: Round, rounds: int) -> list[str]:
        while rounds:
            if rounds % 2:
                flat = [becomes[letters.index(flat[source])] for source, becomes in cells]
            tables = {becomes: str.maketrans(letters, becomes) for becomes in {b for _, b in cells}}
            chained = {(a, b): a.translate(tables[b]) for a in tables for b in tables}
            cells = [(cells[s][0], chained[cells[s][1], becomes]) for s, becomes in cells]
            rounds //= 2
        return list(flat)

    def move(kind: str, height: int, width: int, most: int) -> list[Any]:
        h, w = rng.randint(1, min(height, most)), rng.randint(min(2, width), min(width, most))
        top, left = rng.randint(0, height - h), rng.randint(0, width - w)
        return [kind, top, left, top + h - 1, left + w - 1]

    def case(size: Sequence[int], moves: Moves, rounds: int, moment: int, changes: int, plain: bool) -> Any:
        """The target is the grid at some moment, changed. A plain last row is near at all times."""
        grid, width = rng.choices(letters, k=size[0] * size[1]), size[1]
        if plain:
            grid[-width:] = rng.choice(letters) + letters[0] * (width - 1)
        target = after(grid, one_round(*size, moves), moment)
        if plain:
            target[-width:] = letters[0] * width
        for _ in range(changes):
            target[rng.randrange(len(target))] = rng.choice(letters)
        return [in_rows(grid, width), moves, in_rows(target, width), rounds]

    def small(height: int, width: int, length: int, rounds: int) -> Any:
        moves = [move(kind, height, width, 4) for kind in rng.choices(names, [5, 3, 2, 3, 1], k=length)]
        moment = rng.choice([rng.randint(0, 3), rng.randint(0, rounds), rounds])
        return case((height, width), moves, rounds, moment, rng.choice([0, 0, 1]), False)

    yield from (small(1, 1, 2, 9), small(2, 3, 2, 0), small(2, 2, 0, 5), small(4, 1, 3, 30))
    for _ in range(8):
        yield small(2, rng.randint(2, 3), rng.randint(2, 3), rng.randint(5, 30))
    for _ in range(28):
        yield small(rng.randint(2, 4), rng.randint(3, 5), rng.randint(3, 7), rng.randint(40, 300))
    # Rows of coprime lengths keep the whole grid from repeating. Above them lies one tangle.
    for changes, losses in (0, 0), (1, 2), (0, 3):
        widths = rng.sample([11, 13, 16, 17, 19, 23], 6) + [rng.randint(2, 24) for _ in range(2)]
        moves: Moves = [[shift, 16 + i, 0, 16 + i, w - 1] for i, w in enumerate(widths)]
        tangle = [move(rng.choice([shift, shift, shuffle, cycle]), 16, 24, 24) for _ in range(7)]
        tangle += [move(rng.choice([copy, merge]), 16, 24, 2) for _ in range(losses)]
        rng.shuffle(tangle)
        moves += [[shift, 0, 0, 15, 23], *tangle]
        plain = changes == 0 and rng.random() < 0.5
        yield case((24, 24), moves, rng.randint(10**14, 10**15), rng.randint(10**8, 10**9), changes, plain)


def makes(*rows: str) -> Callable[[GridMove], bool]:
    """A move's example: what it makes of the rows abc and def."""
    return lambda move: moved(move, ["abc", "def"]) == list(rows)


@Pool
def shifts() -> Iterator[Rule[GridMove]]:
    yield Rule(
        "each letter moves to the rectangle's next cell in reading order, and the last to the first.",
        GridMove("crawl", lambda k, h, w: k - 1),
        makes("fab", "cde"),
    )
    yield Rule(
        "each letter moves to the rectangle's previous cell in reading order, and the first to the last.",
        GridMove("rewind", lambda k, h, w: (k + 1) % (h * w)),
        makes("bcd", "efa"),
    )
    yield Rule(
        "the letters of the rectangle's top row move 1 cell to the right, those of the next row 2, and "
        "so on. Letters that pass its right edge come in again at its left edge.",
        GridMove("shear", lambda k, h, w: k // w * w + (k - k // w - 1) % w),
        makes("cab", "efd"),
    )


@Pool
def shuffles() -> Iterator[Rule[GridMove]]:
    turn = GridMove("turn", lambda k, h, w: -1 - k)
    yield Rule("the rectangle is turned by 180 degrees.", turn, makes("fed", "cba"))
    yield Rule(
        "the rectangle's 2nd, 4th, 6th, ... letters in reading order, followed by its 1st, 3rd, 5th, "
        "..., are written back in reading order.",
        GridMove("deal", lambda k, h, w: 2 * k + 1 if k < h * w // 2 else 2 * (k - h * w // 2)),
        makes("bdf", "ace"),
    )
    yield Rule(
        "the rectangle's letters are read column by column from the left, each from the top, and "
        "written back in reading order.",
        GridMove("weave", lambda k, h, w: k % h * w + k // h),
        makes("adb", "ecf"),
    )


@Pool
def copies() -> Iterator[Rule[GridMove]]:
    yield Rule(
        "every cell but those in the rectangle's left column takes the letter of the cell to its left.",
        GridMove("smear", lambda k, h, w: k - 1 if k % w else k),
        makes("aab", "dde"),
    )
    yield Rule(
        "the rectangle's bottom right cell takes the letter of its top left cell, which keeps it too.",
        GridMove("stamp", lambda k, h, w: 0 if k == h * w - 1 else k),
        makes("abc", "dea"),
    )
    yield Rule(
        "the rectangle's left column takes the letters of its right column, which keeps them too.",
        GridMove("echo", lambda k, h, w: k if k % w else k + w - 1),
        makes("cbc", "fef"),
    )


@Pool
def recolourings(cycle: str = "abc", fading: str = "abc") -> Iterator[Rule[GridMove]]:
    """Every task has the first, and one of the others."""

    def recolouring(name: str, old: str, new: str, worked: str) -> Rule[GridMove]:
        changes = " and ".join(f"every `{a}` becomes `{b}`" for a, b in zip(old, new))
        move = GridMove(name, lambda k, h, w: k, old, new)
        return Rule(f"in the rectangle, {changes}.", move, makes(worked, "def"))

    p, q, r = fading[0], fading[1], fading[2]
    yield recolouring("dye", cycle, cycle[1:] + cycle[0], "bca")
    yield recolouring("fade", p, q, "bbc")
    yield recolouring("fade", p + q, q + r, "bcc")
    yield recolouring("fade", p + q + r, q + p + p, "baa")


@Pool
def questions(k: int = 2) -> Iterator[Rule[Callable[[Times, Times], int]]]:
    yield Rule(
        f"the sum of all near times plus {k} times the sum of all exact times, mod {MODULUS:,}",
        lambda exact, near: sum((t[0] + t[-1]) * len(t) // 2 for t in near + exact * k if t) % MODULUS,
        lambda ask: ask([range(1, 9, 3)], [range(5, 6)]) == 29,
    )
    nth = {2: "2nd", 3: "3rd"}.get(k, f"{k}th")
    yield Rule(
        f"the {nth} latest of the times that are exact or near, or -1 if there are fewer than {k}",
        lambda exact, near: sorted([-1] * k + [t for times in exact + near for t in times[-k:]])[-k],
        lambda ask: ask([range(1, 9, 3)], [range(5, 6)]) == 5,
    )
