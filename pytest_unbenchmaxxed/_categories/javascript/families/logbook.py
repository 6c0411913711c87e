"""Counts the stretches of a log that obey several conditions. Hard tasks bound a sum of signed weights."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    fill,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._records import Difficulty

_ENTRIES = {"easy": 40, "medium": 50_000, "hard": 100_000}
_KEEPERS = ["lighthouse", "observatory", "lock", "brewery", "apiary", "foundry", "ferry", "greenhouse"]

_PROGRAM = """
function solve($parameters) {
  const n = values.length;
  const letters = [..."$letters"];
  const weights = values.map((value, i) => {
    let weight = value;
    $weigh
    return weight;
  });
  const fits = (first, last) => $fits;
  const counts = new Array(n).fill(0);
  $search
  const total = counts.reduce((sum, count) => sum + count, 0);
  $result
}
"""

# The starts that the limits and needs allow for one end are a range, and both its bounds only move forward.
_SWEEP = """
const sums = [0];
weights.forEach((weight, i) => sums.push(sums[i] + weight));
$keys
$index
$setup
let low = 0, added = 0, dropped = 0;
for (let end = 0; end < n; end++) {
  let high = end;
  $advance
  for (; added <= high; added++) record(marks[added], keys[added], 1);
  for (; dropped < Math.min(low, added); dropped++) record(marks[dropped], keys[dropped], -1);
  const key = keys[end + 1];
  for (const letter of letters) {
    if (fits(letter, marks[end])) counts[end] += $lookup;
  }
}
"""

_TALLIES = """
const tallies = Object.fromEntries(letters.map((letter) => [letter, new Map()]));
const equal = (letter, key) => tallies[letter].get(key) ?? 0;
const record = (letter, key, change) => tallies[letter].set(key, equal(letter, key) + change);
"""

_FENWICK = """
const sorted = Float64Array.from(keys).sort();
const rank = (key) => {
  let from = 0, to = sorted.length;
  while (from < to) {
    const middle = (from + to) >> 1;
    if (sorted[middle] <= key) from = middle + 1;
    else to = middle;
  }
  return from;
};
const trees = Object.fromEntries(letters.map((letter) => [letter, new Int32Array(n + 2)]));
const record = (letter, key, change) => {
  const tree = trees[letter];
  for (let at = rank(key); at < tree.length; at += at & -at) tree[at] += change;
};
const atMost = (letter, key) => {
  const tree = trees[letter];
  let count = 0;
  for (let at = rank(key); at > 0; at -= at & -at) count += tree[at];
  return count;
};
"""

_EVERY_STRETCH = """
for (let start = 0; start < n; start++) {
  let sum = 0;
  $fresh
  for (let end = start; end < n; end++) {
    const length = end - start + 1;
    sum += weights[end];
    $extend
    if (fits(marks[start], marks[end]) && $holds) counts[end]++;
  }
}
"""

_GENERATOR = """
function makeCase(rng, n, size) {
  const long = n > 100;
  const values = Array.from({ length: n }, () => rng.randint(-size, size));
  const marks = Array.from({ length: n }, () => rng.choice("$letters")).join("");
  // Limits that are seldom reached keep the stretches of a long log long.
  const share = long ? rng.uniform(0.7, 0.9) : rng.uniform(0.3, 1.1);
  if (long) values[rng.randint(0, n / 10)] = 99;
  $draw
  return [$parameters];
}

function* generate_tests(rng) {
  for (const n of [0, 1, 2]) yield makeCase(rng, n, 3);
  yield makeCase(rng, 8, 0);
  for (let i = 0; i < 16; i++) yield makeCase(rng, rng.randint(6, 10), rng.choice([3, 6, 9]));
  for (let i = 0; i < 22; i++) yield makeCase(rng, rng.randint(11, 40), rng.choice([2, 5, 9, 20]));
  $large
}
"""


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    letters = sorted(rng.sample("ABCDEFGHKLMNPRSTUVWXYZ", 3))
    easy, hard = difficulty == "easy", difficulty == "hard"
    weights = rng.sample(_weights(rng, letters), 1 if easy else 2)
    conditions = [
        *rng.sample(_limits(rng, letters), 2 if hard else 1),
        *([] if easy else [rng.choice(_needs(rng, letters))]),
        *([rng.choice(_ends(rng, letters))] if hard else []),
        rng.choice(_ranges() if hard else _equalities(rng)),
    ]
    question = rng.choice(_questions(letters))
    clauses = [*weights, *conditions, question]
    parameters = ", ".join(["values", "marks", *gather(clauses, "parameter")])
    shared = {"parameters": parameters, "letters": "".join(letters)}
    fits = "".join(gather(clauses, "fits")) or "true"
    sweep = assemble(_SWEEP, clauses, index=_FENWICK if hard else _TALLIES)
    naive = assemble(_EVERY_STRETCH, clauses, holds=" && ".join(gather(clauses, "holds")))
    most = _ENTRIES[difficulty]
    large = "" if easy else f"for (const size of [9, 40]) yield makeCase(rng, {most}, size);"
    keeper = rng.choice(_KEEPERS)
    spec = paragraphs(
        f"Write a function `solve({parameters})` that counts the notable stretches of the {keeper}'s log.",
        "The log has `n` entries, at positions from 0. Entry `i` has the value `values[i]`, an integer, and "
        "the mark `marks[i]`: `marks` is a string of `n` letters, each `{}`, `{}` or `{}`.".format(*letters),
        "**Weights.** The weight of an entry starts as its value and is then changed as follows"
        + (":" if easy else ", in order:"),
        numbered(rule.sentence for rule in weights),
        "**Stretches.** A stretch is one or more consecutive entries. Stretches that start or end at "
        "different positions are different, whatever they hold. A stretch is notable if all of these hold:",
        bullets(rule.sentence for rule in conditions),
        f"**Result.** {question.sentence}",
        f"**Bounds.** `n` is from 0 to {most}. A value is from -99 to 99. "
        + " ".join(gather(clauses, "bound")),
    )
    return Composition(
        family="logbook",
        title=f"The {keeper}'s log",
        spec=spec,
        reference=assemble(_PROGRAM, clauses, search=sweep, fits=fits, **shared),
        generator=assemble(_GENERATOR, clauses, large=large, **shared),
        naive=assemble(_PROGRAM, clauses, search=naive, fits=fits, **shared),
    )


def _weights(rng: random.Random, letters: list[str]) -> list[Clause]:
    first, second = rng.sample(letters, 2)
    bonus, fee, period, factor, cap = (rng.randint(*r) for r in [(1, 7), (1, 7), (2, 7), (2, 4), (2, 7)])
    return [
        Clause(
            f"If its mark is `{first}`, multiply the weight by -{factor}.",
            weigh=f'if (marks[i] === "{first}") weight *= -{factor};',
        ),
        Clause(
            f"If there is an entry just before it in the log and that has the same mark, add {bonus}.",
            weigh=f"if (i > 0 && marks[i - 1] === marks[i]) weight += {bonus};",
        ),
        Clause(
            f"If there is an entry just after it in the log and that has a greater value, subtract {fee}.",
            weigh=f"if (i + 1 < n && values[i + 1] > value) weight -= {fee};",
        ),
        Clause(
            f"If its position is a multiple of {period} (as 0 is), divide the weight by {factor} and round "
            "down, towards negative infinity.",
            weigh=f"if (i % {period} === 0) weight = Math.floor(weight / {factor});",
        ),
        Clause(
            f"If its mark is `{second}` and the weight is above {cap}, the weight becomes {cap}.",
            weigh=f'if (marks[i] === "{second}") weight = Math.min(weight, {cap});',
        ),
    ]


def _limits(rng: random.Random, letters: list[str]) -> list[Clause]:
    """Conditions that a stretch can only lose by growing."""
    rationed = rng.choice(letters)
    return [
        Clause(
            f"At most `quota` of its entries have the mark `{rationed}`.",
            parameter="quota",
            bound="`quota` is an integer from 0 to 100000.",
            draw="const quota = Math.floor((share * n) / 3);",
            setup="const rationed = [];",
            advance=f"""
                if (marks[end] === "{rationed}") rationed.push(end);
                if (rationed.length > quota) low = Math.max(low, rationed[rationed.length - quota - 1] + 1);
            """,
            fresh="let used = 0;",
            extend=f'if (marks[end] === "{rationed}" && ++used > quota) break;',
        ),
        Clause(
            "The absolute values of its values (not of its weights) add up to at most `load`.",
            parameter="load",
            bound="`load` is an integer from 0 to 10000000.",
            draw="const load = Math.floor(share * values.reduce((sum, value) => sum + Math.abs(value), 0));",
            setup="let carried = 0, tail = 0;",
            advance="""
                carried += Math.abs(values[end]);
                while (carried > load) carried -= Math.abs(values[tail++]);
                low = Math.max(low, tail);
            """,
            fresh="let carried = 0;",
            extend="if ((carried += Math.abs(values[end])) > load) break;",
        ),
        Clause(
            "Its greatest value exceeds its least value by at most `spread` (values, not weights).",
            parameter="spread",
            bound="`spread` is an integer from 0 to 200.",
            draw="const spread = long ? 2 * size : rng.randint(size, 2 * size);",
            setup="const peaks = [], dips = [];\nlet peak = 0, dip = 0;",
            advance="""
                while (peaks.length > peak && values[peaks.at(-1)] <= values[end]) peaks.pop();
                while (dips.length > dip && values[dips.at(-1)] >= values[end]) dips.pop();
                peaks.push(end);
                dips.push(end);
                while (values[peaks[peak]] - values[dips[dip]] > spread) {
                  low = Math.max(low, (peaks[peak] < dips[dip] ? peaks[peak++] : dips[dip++]) + 1);
                }
            """,
            fresh="let most = -Infinity, least = Infinity;",
            extend="""
                most = Math.max(most, values[end]);
                least = Math.min(least, values[end]);
                if (most - least > spread) break;
            """,
        ),
    ]


def _needs(rng: random.Random, letters: list[str]) -> list[Clause]:
    """Conditions that a stretch can only gain by growing."""
    wanted, shortest = rng.choice(letters), rng.randint(2, 4)
    return [
        Clause(
            f"It has at least {shortest} entries.",
            advance=f"high = end + 1 - {shortest};",
            holds=f"length >= {shortest}",
        ),
        Clause(
            f"At least one of its entries has the mark `{wanted}`.",
            setup="let latest = -1;",
            advance=f'if (marks[end] === "{wanted}") latest = end;\nhigh = latest;',
            fresh="let seen = false;",
            extend=f'seen ||= marks[end] === "{wanted}";',
            holds="seen",
        ),
        Clause(
            "It has both an entry whose weight is above 0 and one whose weight is below 0.",
            setup="let above = -1, below = -1;",
            advance="""
                if (weights[end] > 0) above = end;
                if (weights[end] < 0) below = end;
                high = Math.min(above, below);
            """,
            fresh="let above = false, below = false;",
            extend="above ||= weights[end] > 0;\nbelow ||= weights[end] < 0;",
            holds="above && below",
        ),
    ]


def _ends(rng: random.Random, letters: list[str]) -> list[Clause]:
    opening, closing = rng.sample(letters, 2)
    return [
        Clause("Its first and last entries have different marks.", fits="first !== last"),
        Clause(
            "The mark of its first entry is not later in the alphabet than that of its last entry.",
            fits="first <= last",
        ),
        Clause(
            f"If its first entry has the mark `{opening}`, then its last entry has the mark `{closing}`.",
            fits=f'first !== "{opening}" || last === "{closing}"',
        ),
    ]


def _equalities(rng: random.Random) -> list[Clause]:
    modulus = rng.randint(2, 5)
    rest = rng.randrange(1, modulus)
    residues = "const keys = sums.map((sum, i) => ((($sum) % $modulus) + $modulus) % $modulus);"
    return [
        Clause(
            f"The sum of its weights is `{modulus} * k + {rest}` for some integer `k`, which may be "
            "negative.",
            keys=fill(residues, sum="sum", modulus=modulus),
            lookup=f"equal(letter, (key + {modulus - rest}) % {modulus})",
            holds=f"(sum - {rest}) % {modulus} === 0",
        ),
        Clause(
            f"The sum of its weights minus its number of entries is a multiple of {modulus} (0 and negative "
            "multiples count).",
            keys=fill(residues, sum="sum - i", modulus=modulus),
            lookup="equal(letter, key)",
            holds=f"(sum - length) % {modulus} === 0",
        ),
    ]


def _ranges() -> list[Clause]:
    return [
        Clause(
            "The sum of its weights is at least `floor` and at most `ceiling`.",
            parameter="floor, ceiling",
            bound="`floor` and `ceiling` are integers from -1000000 to 1000000, and `floor <= ceiling`.",
            draw="""
                const width = long ? 200 * size : 3 * size;
                const floor = rng.randint(-width, size);
                const ceiling = floor + rng.randint(size, 2 * width);
            """,
            keys="const keys = sums;",
            lookup="atMost(letter, key - floor) - atMost(letter, key - ceiling - 1)",
            holds="sum >= floor && sum <= ceiling",
        ),
        Clause(
            "The exact average of its weights is strictly greater than `par`.",
            parameter="par",
            bound="`par` is an integer from -99 to 99.",
            draw="const par = rng.randint(-2, long ? 0 : 2);",
            keys="const keys = sums.map((sum, i) => sum - par * i);",
            lookup="atMost(letter, key - 1)",
            holds="sum > par * length",
        ),
        Clause(
            "The sum of its weights differs from its number of entries by at most `slack`.",
            parameter="slack",
            bound="`slack` is an integer from 0 to 1000000.",
            draw="const slack = rng.randint(0, long ? 500 * size : 3 * size);",
            keys="const keys = sums.map((sum, i) => sum - i);",
            lookup="atMost(letter, key + slack) - atMost(letter, key - slack - 1)",
            holds="Math.abs(sum - length) <= slack",
        ),
    ]


def _questions(letters: list[str]) -> list[Clause]:
    return [
        Clause("Return the number of notable stretches.", result="return total;"),
        Clause(
            "Return the array `[total, position]`: the number of notable stretches, and the position at "
            "which the most of them end. On a tie take the lowest position; if `total` is 0, take -1.",
            result="""
                const most = counts.reduce((best, count) => Math.max(best, count), 0);
                return [total, total === 0 ? -1 : counts.indexOf(most)];
            """,
        ),
        Clause(
            'Return an object with the three keys `"{}"`, `"{}"` and `"{}"`: '.format(*letters)
            + "for each mark, the number of notable stretches whose last entry has it, which may be 0.",
            result="""
                const byMark = Object.fromEntries(letters.map((letter) => [letter, 0]));
                counts.forEach((count, end) => (byMark[marks[end]] += count));
                return byMark;
            """,
        ),
        Clause(
            "Return the array `[total, ends]`: the number of notable stretches, and the number of positions "
            "at which at least one of them ends.",
            result="return [total, counts.filter((count) => count > 0).length];",
        ),
    ]
