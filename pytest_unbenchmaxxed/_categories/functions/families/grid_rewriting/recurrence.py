"""How often a grid that is shuffled for up to 10^15 rounds comes near a target: the hard tasks.

After a round each cell holds a function of one earlier cell, so the cells fall into closed groups, each
with one cycle. The reference keeps a cell's history as bit masks. Once settled, a group matches the
target on one residue of its period or on none, and the Chinese remainder theorem joins the groups.
"""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    Rule,
    bullets,
    fill,
    lines,
    paragraphs,
)

_ROUND = """
    LETTERS = $letters

    def one_round(height, width, moves):
        # For each cell, the cell its letter comes from, and what each letter becomes on the way.
        cells = [(cell, LETTERS) for cell in range(height * width)]
        for kind, top, left, bottom, right in moves:
            h, w = bottom - top + 1, right - left + 1
            places = [(top + i) * width + left + j for i in range(h) for j in range(w)]
            old = [cells[place] for place in places]
            for k, place in enumerate(places):
                i, j = divmod(k, w)
                $moves
        return cells
"""

_REFERENCE = """
    from math import gcd

    $round

    def meet(a, b):
        if a is None or b is None:
            return None
        (r, m), (s, n) = a, b
        g = gcd(m, n)
        if (s - r) % g:
            return None
        return r + m * ((s - r) // g * pow(m // g, -1, n // g) % (n // g)), m * n // g

    def ones(mask):
        return [t for t, bit in enumerate(bin(mask)[:1:-1]) if bit == "1"]

    def solve(grid, moves, target, rounds):
        start, goal = "".join(grid), "".join(target)
        cells = one_round(len(grid), len(grid[0]), moves)
        heirs = [[] for _ in cells]
        for cell, (source, _) in enumerate(cells):
            heirs[source].append(cell)
        settled, seen, groups = 3 * len(cells), set(), []
        wrong = worse = 0
        for root in range(len(cells)):
            if root in seen:
                continue
            while root not in seen:
                seen.add(root)
                root = cells[root][0]
            cell, becomes, history = root, LETTERS, ""
            while cell != root or not history:
                history += becomes[LETTERS.index(start[cell])]
                cell, change = cells[cell]
                becomes = change.translate(str.maketrans(LETTERS, becomes))
            period, table = 6 * len(history), str.maketrans(LETTERS, becomes)
            while len(history) < settled + period:
                history += history.translate(table)
                becomes = becomes.translate(table)
                table = str.maketrans(LETTERS, becomes)
            history = history[settled + period - 1 :: -1]
            digits = [str.maketrans(LETTERS, bits) for bits in ("100", "010", "001")]
            queue = [(root, [int(history.translate(each), 2) for each in digits])]
            everything, once, twice = (1 << len(history)) - 1, 0, 0
            for cell, masks in queue:
                seen.add(cell)
                miss = everything & ~masks[LETTERS.index(goal[cell])]
                once, twice = once | miss, twice | once & miss
                for heir in heirs[cell]:
                    if heir != root:
                        passed = [int(letter == start[heir]) for letter in LETTERS]
                        for letter, mask in zip(cells[heir][1], masks):
                            passed[LETTERS.index(letter)] |= mask << 1
                        queue.append((heir, passed))
            wrong, worse = wrong | once, worse | twice | wrong & once
            hits = ones((everything & ~once) >> settled)
            match = (hits[0], period // len(hits)) if hits else None
            groups.append((match, period, (once & ~twice) >> settled))

        # A set of times is a list of progressions (first, step).
        early = (1 << settled) - 1
        exact = [(t, rounds + 1) for t in ones(early & ~wrong)]
        near = [(t, rounds + 1) for t in ones(early & wrong & ~worse)]
        later = [(0, 1)]
        for match, _, _ in reversed(groups):
            later.append(meet(later[-1], match))
        earlier = (0, 1)
        for (match, period, misses), rest in zip(groups, later[-2::-1]):
            if others := meet(earlier, rest):
                r, m = others
                laps = period // gcd(m, period)
                times = [r + m * k for k in range(laps)]
                near += [(settled + t, m * laps) for t in times if misses >> t % period & 1]
            earlier = meet(earlier, match)
        if earlier:
            exact.append((settled + earlier[0], earlier[1]))
        exact, near = [
            [(t, step, (rounds - t) // step + 1) for t, step in times if t <= rounds]
            for times in (exact, near)
        ]
        return [sum(n for _, _, n in exact), sum(n for _, _, n in near), $question]
"""

_NAIVE = """
    def solve(grid, moves, target, rounds):
        rows, exact, near = list(grid), [], []
        for time in range(rounds + 1):
            differing = sum(a != b for row, goal in zip(rows, target) for a, b in zip(row, goal))
            if differing <= 1:
                (near if differing else exact).append(time)
            for kind, top, left, bottom, right in moves:
                block = [row[left : right + 1] for row in rows[top : bottom + 1]]
                text, w = "".join(block), len(block[0])
                $moves
                for r in range(top, bottom + 1):
                    rows[r] = rows[r][:left] + text[:w] + rows[r][right + 1 :]
                    text = text[w:]
        return [len(exact), len(near), $question]
"""

_GENERATOR = """
    $round

    def generate_tests(rng):
        shift, shuffle, copy, cycle, merge = $names

        def after(letters, cells, rounds):
            while rounds:
                if rounds % 2:
                    letters = [becomes[LETTERS.index(letters[source])] for source, becomes in cells]
                tables = {becomes: str.maketrans(LETTERS, becomes) for becomes in {b for _, b in cells}}
                chained = {(a, b): a.translate(tables[b]) for a in tables for b in tables}
                cells = [(cells[s][0], chained[cells[s][1], becomes]) for s, becomes in cells]
                rounds //= 2
            return letters

        def move(kind, height, width, most):
            h, w = rng.randint(1, min(height, most)), rng.randint(min(2, width), min(width, most))
            top, left = rng.randint(0, height - h), rng.randint(0, width - w)
            return [kind, top, left, top + h - 1, left + w - 1]

        def case(height, width, moves, rounds, moment, changes, plain=()):
            grid = rng.choices(LETTERS, k=height * width)
            for row in plain:
                grid[row * width : (row + 1) * width] = [rng.choice(LETTERS)] + [LETTERS[0]] * (width - 1)
            target = list(after(grid, one_round(height, width, moves), moment))
            for row in plain[:1]:
                target[row * width : (row + 1) * width] = [LETTERS[0]] * width
            for _ in range(changes):
                target[rng.randrange(len(target))] = rng.choice(LETTERS)
            grid, target = [
                ["".join(flat[r * width : (r + 1) * width]) for r in range(height)] for flat in (grid, target)
            ]
            return [grid, moves, target, rounds]

        def small(height, width, length, rounds):
            kinds = rng.choices([shift, shuffle, copy, cycle, merge], [5, 3, 2, 3, 1], k=length)
            moves = [move(kind, height, width, 4) for kind in kinds]
            moment = rng.choice([rng.randint(0, 3), rng.randint(0, rounds), rounds])
            return case(height, width, moves, rounds, moment, rng.choice([0, 0, 1]))

        yield small(1, 1, 2, 9)
        yield small(2, 3, 2, 0)
        yield small(2, 2, 0, 5)
        yield small(4, 1, 3, 30)
        for _ in range(8):
            yield small(2, rng.randint(2, 3), rng.randint(2, 3), rng.randint(5, 30))
        for _ in range(28):
            yield small(rng.randint(2, 4), rng.randint(3, 5), rng.randint(3, 7), rng.randint(40, 300))
        # Rows of coprime lengths keep the whole grid from repeating. Above them lies one tangle.
        for changes, losses in (0, 0), (1, 2), (0, 3):
            widths = rng.sample([11, 13, 16, 17, 19, 23], 6) + [rng.randint(2, 24) for _ in range(2)]
            moves = [[shift, 16 + i, 0, 16 + i, w - 1] for i, w in enumerate(widths)]
            tangle = [move(rng.choice([shift, shift, shuffle, cycle]), 16, 24, 24) for _ in range(7)]
            tangle += [move(rng.choice([copy, merge]), 16, 24, 2) for _ in range(losses)]
            rng.shuffle(tangle)
            moves += [[shift, 0, 0, 15, 23], *tangle]
            plain = [23] if changes == 0 and rng.random() < 0.5 else []
            yield case(24, 24, moves, rng.randint(10**14, 10**15), rng.randint(10**8, 10**9), changes, plain)
"""

_MODULUS = 1_000_000_007

_Move = tuple[str, Rule]
"""A name and its rule. `code` fills `cells[place]`, in row i and column j; `naive` rewrites `text`."""


def compose(rng: random.Random) -> Composition:
    letters = "".join(sorted(rng.sample("abcdehkmnstuxz", 3)))
    moves = [
        *(rng.choice(pool) for pool in (_shifts(), _shuffles(), _copies())),
        *_recolourings(rng, letters),
    ]
    question = _question(rng)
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
        bullets(f'`"{name}"`: {rule.sentence}' for name, rule in moves),
        "A round makes all the moves, in order. `rounds` is an integer from 0 to 10^15. A time is an integer "
        "t from 0 to `rounds`. It is exact if the grid after t whole rounds equals `target`, and near if "
        "the two differ in exactly one cell. At time 0 the grid is as given.",
        "Return a list of three integers: the number of exact times, the number of near times, and "
        f"{question.sentence}.",
        "The grid can take far too many rounds to repeat itself for them to be made one by one.",
    )
    one_round = fill(_ROUND, letters=repr(letters), moves=lines(_branch(name, x.code) for name, x in moves))
    return Composition(
        "grid_rewriting",
        f"The returning {rng.choice(['quilt', 'carpet', 'reef', 'lattice', 'tapestry'])}",
        spec,
        fill(_REFERENCE, round=one_round, question=question.code),
        fill(_GENERATOR, round=one_round, names=[name for name, _ in moves]),
        fill(_NAIVE, moves=lines(_branch(name, rule.naive) for name, rule in moves), question=question.naive),
    )


def _branch(name: str, code: str) -> str:
    return fill("if kind == $name:\n    $code", name=repr(name), code=code)


def _taking(name: str, sentence: str, source: str, text: str) -> _Move:
    """`source` is where, in the rectangle's reading order, a cell takes its letter from."""
    return name, Rule(sentence, f"cells[place] = old[{source}]", f"text = {text}")


def _shifts() -> list[_Move]:
    return [
        _taking(
            "crawl",
            "each letter moves to the rectangle's next cell in reading order, and the last to the first.",
            "k - 1",
            "text[-1] + text[:-1]",
        ),
        _taking(
            "rewind",
            "each letter moves to the rectangle's previous cell in reading order, and the first to the last.",
            "(k + 1) % (h * w)",
            "text[1:] + text[0]",
        ),
        _taking(
            "shear",
            "the letters of the rectangle's top row move 1 cell to the right, those of the next row 2, and "
            "so on. Letters that pass its right edge come in again at its left edge.",
            "i * w + (j - i - 1) % w",
            '"".join(row[-n % w :] + row[: -n % w] for n, row in enumerate(block, 1))',
        ),
    ]


def _shuffles() -> list[_Move]:
    return [
        _taking("turn", "the rectangle is turned by 180 degrees.", "-1 - k", "text[::-1]"),
        _taking(
            "deal",
            "the rectangle's 2nd, 4th, 6th, ... letters in reading order, followed by its 1st, 3rd, 5th, "
            "..., are written back in reading order.",
            "2 * k + 1 if k < h * w // 2 else 2 * (k - h * w // 2)",
            "text[1::2] + text[::2]",
        ),
        _taking(
            "weave",
            "the rectangle's letters are read column by column from the left, each from the top, and "
            "written back in reading order.",
            "k % h * w + k // h",
            '"".join(map("".join, zip(*block)))',
        ),
    ]


def _copies() -> list[_Move]:
    return [
        _taking(
            "smear",
            "every cell but those in the rectangle's left column takes the letter of the cell to its left.",
            "k - 1 if j else k",
            '"".join(row[0] + row[:-1] for row in block)',
        ),
        _taking(
            "stamp",
            "the rectangle's bottom right cell takes the letter of its top left cell, which keeps it too.",
            "k % (h * w - 1) if k else 0",
            "text[:-1] + text[0]",
        ),
        _taking(
            "echo",
            "the rectangle's left column takes the letters of its right column, which keeps them too.",
            "k if j else k + w - 1",
            '"".join(row[-1] + row[1:] for row in block)',
        ),
    ]


def _recolourings(rng: random.Random, letters: str) -> list[_Move]:
    def recolouring(name: str, old: str, new: str) -> _Move:
        changes = " and ".join(f"every `{a}` becomes `{b}`" for a, b in zip(old, new, strict=True))
        return name, Rule(
            f"in the rectangle, {changes}.",
            f"cells[place] = old[k][0], old[k][1].translate({str.maketrans(old, new)})",
            f'text = "".join({dict(zip(old, new, strict=True))}.get(letter, letter) for letter in text)',
        )

    x, y, z = rng.sample(letters, 3)
    p, q, r = rng.sample(letters, 3)
    fading = rng.choice([(p, q), (p + q, q + r), (p + q + r, q + p + p)])
    return [recolouring("dye", x + y + z, y + z + x), recolouring("fade", *fading)]


def _question(rng: random.Random) -> Rule:
    k = rng.randint(2, 9)
    nth = {2: "2nd", 3: "3rd"}.get(k, f"{k}th")
    return rng.choice(
        [
            Rule(
                f"the sum of all near times plus {k} times the sum of all exact times, mod {_MODULUS:,}",
                f"sum(t * n + step * n * (n - 1) // 2 for t, step, n in near + exact * {k}) % {_MODULUS}",
                f"(sum(near) + {k} * sum(exact)) % {_MODULUS}",
            ),
            Rule(
                f"the {nth} latest of the times that are exact or near, or -1 if there are fewer than {k}",
                f"sorted([t + step * i for t, step, n in exact + near for i in range(n)[-{k}:]] "
                f"+ [-1] * {k})[-{k}]",
                f"([-1] * {k} + sorted(exact + near))[-{k}]",
            ),
        ]
    )
