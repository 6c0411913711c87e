"""The best choice of stalls along a street. Hard tasks price each move by the change of level."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._records import Difficulty

_STALLS = {"easy": 30, "medium": 50_000, "hard": 100_000}
_WARES = ["spice", "silk", "fish", "flower", "book", "pottery", "wool", "night"]

_PROGRAM = """
function solve($parameters) {
  const n = values.length;
  const letters = [..."$letters"];
  const gains = values.map((value, i) => {
    let gain = value;
    $gain
    return gain;
  });
  const change = (from, to) => {
    let fee = 0;
    $change
    return fee;
  };
  const gap = $gap, pace = $pace;
  const best = [];
  $search
  $result
}
"""

_QUEUES = """
const worth = (i) => best[i] + pace * i;
const queues = letters.map(() => ({ stalls: [], head: 0 }));
for (let i = 0; i < n; i++) {
  if (i >= gap) {
    const { stalls, head } = queues[letters.indexOf(guilds[i - gap])];
    while (stalls.length > head && worth(stalls.at(-1)) <= worth(i - gap)) stalls.pop();
    stalls.push(i - gap);
  }
  let before = 0;
  queues.forEach((queue, guild) => {
    while (queue.head < queue.stalls.length && i - queue.stalls[queue.head] > reach) queue.head++;
    if (queue.head === queue.stalls.length) return;
    const fees = pace * i + change(letters[guild], guilds[i]);
    before = Math.max(before, worth(queue.stalls[queue.head]) - fees);
  });
  best.push(before + gains[i]);
}
"""

# Every fee is linear, so it splits into a part for each stall. Trees over the levels hold the best parts.
_TREES = """
const rise = $rise, fall = $fall;
const size = levels.reduce((top, level) => Math.max(top, level), 0) + 1;
const makeTree = () => new Float64Array(2 * size).fill(-Infinity);
const raise = (tree, level, worth) => {
  for (let at = level + size; at > 0 && tree[at] < worth; at >>= 1) tree[at] = worth;
};
const greatest = (tree, low, high) => {
  let found = -Infinity;
  let from = Math.max(low, 0) + size, to = Math.min(high + 1, size) + size;
  for (; from < to; from >>= 1, to >>= 1) {
    if (from & 1) found = Math.max(found, tree[from++]);
    if (to & 1) found = Math.max(found, tree[--to]);
  }
  return found;
};
const lower = letters.map(makeTree), higher = letters.map(makeTree);
for (let i = 0; i < n; i++) {
  if (i >= gap) {
    const j = i - gap, guild = letters.indexOf(guilds[j]);
    raise(lower[guild], levels[j], best[j] + pace * j + rise * levels[j]);
    raise(higher[guild], levels[j], best[j] + pace * j - fall * levels[j]);
  }
  const level = levels[i];
  let before = 0;
  letters.forEach((letter, guild) => {
    const rising = greatest(lower[guild], $from_below) - rise * level;
    const falling = greatest(higher[guild], $from_above) + fall * level;
    before = Math.max(before, Math.max(rising, falling) - pace * i - change(letter, guilds[i]));
  });
  best.push(before + gains[i]);
}
"""

_EVERY_PAIR = """
for (let i = 0; i < n; i++) {
  let before = 0;
  for (let j = i - gap; j >= 0; j--) {
    let fee = pace * (i - j) + change(guilds[j], guilds[i]);
    $move
    before = Math.max(before, best[j] - fee);
  }
  best.push(before + gains[i]);
}
"""

_GENERATOR = """
function makeCase(rng, n, size, height) {
  const long = n > 100;
  // Where good stalls are rare, the best move is often a far one.
  const rare = long && size > 100;
  const draw = () => (rare && rng.random() < 0.998 ? -rng.randint(1, 9) : rng.randint(-size, 3 * size));
  const values = Array.from({ length: n }, draw);
  const guilds = values.map(() => rng.choice("$letters")).join("");
  const levels = values.map(() => rng.randint(1, height));
  const reach = long ? rng.randint(n / 5, n / 2) : rng.randint(1, 7);
  const climb = rng.randint(1, long ? height / 100 : height - 1);
  return [$parameters];
}

function* generate_tests(rng) {
  for (const n of [1, 2, 3]) yield makeCase(rng, n, 6, 3);
  yield makeCase(rng, 6, 0, 2);
  for (let i = 0; i < 16; i++) yield makeCase(rng, rng.randint(5, 8), rng.choice([6, 12]), 5);
  for (let i = 0; i < 22; i++) {
    yield makeCase(rng, rng.randint(9, 30), rng.choice([4, 12, 30]), rng.choice([3, 6, 12]));
  }
  $large
}
"""

_REACH = Clause(
    "`j - i` must be at most `reach`.",
    bound="`reach` is an integer from 1 to 50000.",
    move="if (i - j > reach) break;",
)


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    letters = sorted(rng.sample("ABCDEFGHKLMNPRSTUVWXYZ", 3))
    easy, hard = difficulty == "easy", difficulty == "hard"
    gains = rng.sample(_gains(rng, letters), 1 if easy else 2)
    gap, pace = rng.randint(1, 3), 0 if easy else rng.randint(1, 2)
    moves = [
        Clause(f"`j - i` must be at least {gap}." if gap > 1 else ""),
        _levels(rng) if hard else _REACH,
        Clause(f"There is a fee of `{f'{pace} * (j - i)' if pace > 1 else 'j - i'}`." if pace else ""),
        *rng.sample(_changes(rng, letters), 1 if easy else 2),
    ]
    question = rng.choice(_questions(letters))
    clauses = [*gains, *moves, question]
    parameters = "values, guilds, " + ("levels, climb" if hard else "reach")
    shared = {"parameters": parameters, "letters": "".join(letters), "gap": gap, "pace": pace}
    most = _STALLS[difficulty]
    large = "" if easy else f"for (const size of [30, 3000]) yield makeCase(rng, {most}, size, 30000);"
    wares = rng.choice(_WARES)
    spec = paragraphs(
        f"Write a function `solve({parameters})` that finds the best tours of a {wares} market.",
        "There are `n` stalls in a row, at positions from 0. Stall `i` has the value `values[i]`"
        + (", stands at the level `levels[i]`" if hard else "")
        + " and belongs to the guild `guilds[i]`: `guilds` is a string of `n` letters, each "
        + "`{}`, `{}` or `{}`.".format(*letters),
        "**Gains.** The gain of a stall starts as its value and is then changed as follows"
        + (":" if easy else ", in order:"),
        numbered(rule.sentence for rule in gains),
        "**Tours.** A tour visits one or more stalls in increasing order of position, and may start and end "
        "at any stall. Each move, from a visited stall `i` to the next visited stall `j`, is subject to all "
        "of these rules, and pays every fee that applies:",
        bullets(rule.sentence for rule in moves),
        "The profit of a tour is the sum of the gains of the stalls it visits, minus the fees of its moves. "
        "It may be negative. The record of a stall is the greatest profit of any tour that ends there.",
        f"**Result.** {question.sentence}",
        f"**Bounds.** `n` is from 1 to {most}. A value is an integer from -9000 to 9000. "
        + " ".join(gather(clauses, "bound")),
    )
    fast, slow = assemble(_TREES if hard else _QUEUES, clauses), assemble(_EVERY_PAIR, clauses)
    return Composition(
        family="market",
        title=f"Tours of the {wares} market",
        spec=spec,
        reference=assemble(_PROGRAM, clauses, search=fast, **shared),
        generator=assemble(_GENERATOR, clauses, large=large, **shared),
        naive=assemble(_PROGRAM, clauses, search=slow, **shared),
    )


def _gains(rng: random.Random, letters: list[str]) -> list[Clause]:
    taxed, favoured = rng.sample(letters, 2)
    tax, bonus, period, share = (rng.randint(*r) for r in [(2, 9), (2, 9), (2, 6), (2, 3)])
    return [
        Clause(
            f"If it belongs to guild `{taxed}`, divide the gain by {share} and round towards zero.",
            gain=f'if (guilds[i] === "{taxed}") gain = Math.trunc(gain / {share});',
        ),
        Clause(
            f"If it belongs to guild `{favoured}` and the gain is negative, change its sign.",
            gain=f'if (guilds[i] === "{favoured}") gain = Math.abs(gain);',
        ),
        Clause(
            f"If its position is a multiple of {period} (as 0 is), subtract {tax}.",
            gain=f"if (i % {period} === 0) gain -= {tax};",
        ),
        Clause(
            "If it has a neighbour in the row on both sides, visited or not, and its value is strictly "
            f"greater than the values of both, add {bonus}.",
            gain=f"if (i > 0 && i < n - 1 && value > values[i - 1] && value > values[i + 1])\n"
            f"  gain += {bonus};",
        ),
    ]


def _changes(rng: random.Random, letters: list[str]) -> list[Clause]:
    first, second = rng.sample(letters, 2)
    jealous = rng.choice(letters)
    switch, stay, leave = (rng.randint(2, 9) for _ in range(3))
    by_likeness = [
        Clause(
            f"If the two stalls are of different guilds, there is a fee of {switch}.",
            change=f"if (from !== to) fee += {switch};",
        ),
        Clause(
            f"If the two stalls are of the same guild, there is a fee of {stay}.",
            change=f"if (from === to) fee += {stay};",
        ),
        Clause("The two stalls must be of different guilds.", change="if (from === to) return Infinity;"),
    ]
    return [
        rng.choice(by_likeness),
        Clause(
            f"A move from a stall of guild `{first}` to a stall of guild `{second}` is not allowed.",
            change=f'if (from === "{first}" && to === "{second}") return Infinity;',
        ),
        Clause(
            f"If stall `i` is of guild `{jealous}` and stall `j` is not, there is a fee of {leave}.",
            change=f'if (from === "{jealous}" && to !== "{jealous}") fee += {leave};',
        ),
    ]


def _levels(rng: random.Random) -> Clause:
    rise, fall = rng.sample(range(1, 5), 2)
    limit, below, above, banned = rng.choice(
        [
            ("must be at most `climb`", "level - climb, level", "level, size", "rise > climb"),
            (
                "must be from `-climb` to `climb`, both included",
                "level - climb, level",
                "level, level + climb",
                "Math.abs(rise) > climb",
            ),
            (
                "must not be 0, and must be at least `-climb`",
                "0, level - 1",
                "level + 1, level + climb",
                "rise === 0 || rise < -climb",
            ),
            (
                "must be either negative or at least `climb`",
                "0, level - climb",
                "level + 1, size",
                "rise >= 0 && rise < climb",
            ),
        ]
    )
    return Clause(
        f"The rise, `levels[j] - levels[i]`, {limit}. There is a fee of {rise} for each level that the move "
        f"goes up, or of {fall} for each level that it goes down.",
        bound="A level is an integer from 1 to 30000, and so is `climb`.",
        rise=str(rise),
        fall=str(fall),
        from_below=below,
        from_above=above,
        move=f"""
            const rise = levels[i] - levels[j];
            if ({banned}) continue;
            fee += rise > 0 ? {rise} * rise : {fall} * -rise;
        """,
    )


def _questions(letters: list[str]) -> list[Clause]:
    return [
        Clause(
            "Return the sum of the records of all the stalls.",
            result="return best.reduce((sum, record) => sum + record, 0);",
        ),
        Clause(
            "Return the array `[record, position]` for the stall with the greatest record; on a tie, for the "
            "one at the highest position.",
            result="""
                const record = best.reduce((most, each) => Math.max(most, each));
                return [record, best.lastIndexOf(record)];
            """,
        ),
        Clause(
            'Return an object with the three keys `"{}"`, `"{}"` and `"{}"`: '.format(*letters)
            + "for each guild, the greatest record of its stalls, or `null` if it has no stall.",
            result="""
                const byGuild = Object.fromEntries(letters.map((letter) => [letter, null]));
                best.forEach((each, i) => (byGuild[guilds[i]] = Math.max(byGuild[guilds[i]] ?? each, each)));
                return byGuild;
            """,
        ),
    ]
