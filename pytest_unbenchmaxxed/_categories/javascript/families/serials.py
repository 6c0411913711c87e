"""Numbers whose digits obey rules, over ranges far too long to list. Sums of them need BigInt."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import Composition, bullets, paragraphs
from pytest_unbenchmaxxed._records import Difficulty

_GOODS = ["banknote", "ticket", "engine", "violin", "telescope", "lantern", "clock", "compass"]

# `take` walks the prefixes in order, and takes all the numbers under one at once if they are all wanted.
_BY_PREFIX = """
function solve($parameters) {
  const base = $base;
  const step = ({ $fields }, digit) => {
    $step
    last = digit;
    return { $fields };
  };
  const accepts = ({ $fields }) => $accepts;
  const points = (last, digit) => $points;

  const known = new Map();
  const endings = (state, left, score) => {
    if (score < 0 || left === 0) return { count: score === 0 && accepts(state) ? 1 : 0, sum: 0n };
    const key = [left, score, ...Object.values(state)].join();
    if (known.has(key)) return known.get(key);
    const found = { count: 0, sum: 0n };
    for (let digit = 0; digit < base; digit++) {
      const next = step(state, digit);
      if (!next) continue;
      const { count, sum } = endings(next, left - 1, score - points(state.last, digit));
      found.count += count;
      found.sum += sum + BigInt(digit) * BigInt(base) ** BigInt(left - 1) * BigInt(count);
    }
    known.set(key, found);
    return found;
  };

  let count = 0, sum = 0n;
  const take = (prefix, state, left, span, score) => {
    const first = prefix * span;
    if (count === $wanted || first > high || first + span <= low) return;
    if (first >= low && first + span - 1 <= high) {
      const entry = endings(state, left, score);
      if (count + entry.count <= $wanted) {
        count += entry.count;
        sum += entry.sum + BigInt(first) * BigInt(entry.count);
        return;
      }
    }
    if (prefix === 0) take(0, state, left - 1, span / base, score);
    for (let digit = prefix === 0 ? 1 : 0; digit < base; digit++) {
      const next = step(state, digit);
      if (next) take(prefix * base + digit, next, left - 1, span / base, score - points(state.last, digit));
    }
  };
  let width = 0, span = 1;
  for (; span <= high; span *= base) width++;
  for (const score of $scores) take(0, { $fresh }, width, span, score);
  $result
}
"""

_ONE_BY_ONE = """
function solve($parameters) {
  const base = $base;
  let found = [];
  for (let serial = low; serial <= high; serial++) {
    const digits = [...serial.toString(base)].map(Number);
    const pairs = digits.slice(1).map((digit, i) => [digits[i], digit]);
    $check
    found.push({ serial, score: $score });
  }
  $rank
  const count = found.length;
  const sum = found.reduce((total, { serial }) => total + BigInt(serial), 0n);
  $result
}
"""

_GENERATOR = """
function makeCase(rng, low, high) {
  const wanted = Math.ceil((high - low + 1) ** rng.uniform(0.1, 0.7));
  return [$parameters];
}

function* generate_tests(rng) {
  const power = $base ** rng.randint(1, 3);
  yield makeCase(rng, 1, rng.randint(1, $base));
  yield makeCase(rng, power, power);
  yield makeCase(rng, rng.randint(1, power), power);
  yield makeCase(rng, power, power * rng.randint(2, 5) - 1);
  for (let i = 0; i < 36; i++) {
    const reach = rng.choice([40, 40, 300, 2500]);
    const low = rng.randint(1, reach);
    yield makeCase(rng, low, low + rng.randint(reach / 10, reach));
  }
  $large
}
"""

_LARGE = """
for (const top of [1e12, 1e14]) {
  const high = rng.randint(top / 2, top);
  yield makeCase(rng, rng.randint(1, Math.floor(high / 20)), high);
}
"""

_EXACT = "The sum must be exact, and may be far past 2^53."


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    easy, hard = difficulty == "easy", difficulty == "hard"
    base = rng.randint(5, 7 if hard else 10)
    tallies = rng.sample(_tallies(rng, base), 2 if difficulty == "medium" else 1)
    rules = [rng.choice(_neighbours(rng, base)), *tallies]
    score = rng.choice(_scores(rng, base)) if hard else Clause(points="0", score="0")
    order = rng.choice(_ORDERS) if hard else Clause(scores="[0]")
    question = rng.choice(_questions("chosen" if hard else "valid", "" if easy else _EXACT))
    clauses = [*rules, score, order, question]
    parameters = "low, high, wanted" if hard else "low, high"
    fields = gather(clauses, "field")
    shared = {"parameters": parameters, "base": base}
    goods = rng.choice(_GOODS)
    spec = paragraphs(
        f"Write a function `solve({parameters})` that audits a range of {goods} serials.",
        "A serial is an integer from `low` to `high`, both included. Its digits are those of its "
        f"base-{base} form, without leading zeros, read from the most significant. A serial is valid if all "
        "of these hold:",
        bullets(rule.sentence for rule in rules),
        f"**Ranking.** The score of a serial is {score.sentence}. The valid serials are ranked from "
        f"{order.sentence}; among equal scores, the smaller serial comes first. The first `wanted` of them "
        "are chosen, or all of them if there are fewer."
        if hard
        else "",
        f"**Result.** {question.sentence}",
        f"**Bounds.** The arguments are integers with `1 <= low <= high <= {5000 if easy else '10^14'}`"
        + (" and `1 <= wanted <= 10^14`." if hard else "."),
    )
    reference = assemble(
        _BY_PREFIX,
        clauses,
        fields=", ".join(["last", *fields]),
        fresh=", ".join(["last: -1", *(f"{field}: 0" for field in fields)]),
        accepts=" && ".join(gather(clauses, "accepts")) or "true",
        wanted="wanted" if hard else "Infinity",
        **shared,
    )
    return Composition(
        family="serials",
        title=f"An audit of {goods} serials",
        spec=spec,
        reference=reference,
        generator=assemble(_GENERATOR, clauses, large="" if easy else _LARGE, **shared),
        naive=assemble(_ONE_BY_ONE, clauses, **shared),
    )


def _neighbours(rng: random.Random, base: int) -> list[Clause]:
    first, second = rng.sample(range(base), 2)
    reach, total, drop = rng.randint(2, base - 3), rng.randint(2, 2 * base - 4), rng.randint(1, 2)
    banned = [
        ("No two neighbouring digits are equal.", "last === digit"),
        (f"Neighbouring digits differ by at most {reach}.", f"Math.abs(last - digit) > {reach}"),
        (f"No two neighbouring digits add up to {total}.", f"last + digit === {total}"),
        (f"No digit is more than {drop} below the digit just before it.", f"last - digit > {drop}"),
        (f"A {second} never comes directly after a {first}.", f"last === {first} && digit === {second}"),
        (
            f"A digit that comes directly after an odd digit is at most {reach}.",
            f"last % 2 === 1 && digit > {reach}",
        ),
    ]
    return [
        Clause(
            sentence,
            step=f"if (last >= 0 && {test}) return null;",
            check=f"if (pairs.some(([last, digit]) => {test})) continue;",
        )
        for sentence, test in banned
    ]


def _tallies(rng: random.Random, base: int) -> list[Clause]:
    """Rules that each add one small counter to the state."""
    rationed, wanted = rng.sample(range(base), 2)
    quota, most, modulus, divisor = (rng.randint(*r) for r in [(1, 2), (1, 3), (3, 5), (3, 5)])
    rest = rng.randrange(divisor)
    parity = rng.randrange(2)
    return [
        Clause(
            f"The digit {rationed} occurs at most {('once', 'twice')[quota - 1]}.",
            field="used",
            step=f"if (digit === {rationed} && ++used > {quota}) return null;",
            check=f"if (digits.filter((digit) => digit === {rationed}).length > {quota}) continue;",
        ),
        Clause(
            f"The digit {wanted} occurs an {('even', 'odd')[parity]} number of times (0 is even).",
            field="parity",
            step=f"if (digit === {wanted}) parity = 1 - parity;",
            accepts=f"parity === {parity}",
            check=f"if (digits.filter((digit) => digit === {wanted}).length % 2 !== {parity}) continue;",
        ),
        Clause(
            f"The sum of the digits is not a multiple of {modulus}.",
            field="total",
            step=f"total = (total + digit) % {modulus};",
            accepts="total !== 0",
            check=f"if (digits.reduce((sum, digit) => sum + digit) % {modulus} === 0) continue;",
        ),
        Clause(
            f"The serial itself, divided by {divisor}, does not leave the remainder {rest}.",
            field="rest",
            step=f"rest = (rest * base + digit) % {divisor};",
            accepts=f"rest !== {rest}",
            check=f"if (serial % {divisor} === {rest}) continue;",
        ),
        Clause(
            f"A digit is strictly smaller than the digit just before it in at most {most} "
            f"place{'s' * (most > 1)}.",
            field="falls",
            step=f"if (digit < last && ++falls > {most}) return null;",
            check=f"if (pairs.filter(([last, digit]) => digit < last).length > {most}) continue;",
        ),
    ]


def _scores(rng: random.Random, base: int) -> list[Clause]:
    """No digit earns more than 3 points."""
    table = [0, 1, 2, 3, *(rng.randint(0, 3) for _ in range(base - 4))]
    rng.shuffle(table)
    rise, fall = rng.sample(range(1, 4), 2)
    return [
        Clause(
            f"the sum of the points of its digits, where the digits 0 to {base - 1} earn "
            f"{', '.join(map(str, table))} points, in that order",
            points=f"{table}[digit]",
            score=f"digits.reduce((total, digit) => total + {table}[digit], 0)",
        ),
        Clause(
            f"{rise} for each digit that is greater than the digit just before it, plus {fall} for each that "
            "is smaller than the digit just before it (the first digit earns nothing)",
            points=f"(last < 0 || last === digit ? 0 : digit > last ? {rise} : {fall})",
            score=f"{rise} * pairs.filter(([a, b]) => a < b).length"
            f" + {fall} * pairs.filter(([a, b]) => a > b).length",
        ),
    ]


_ORDERS = [
    Clause(
        "the lowest score to the highest",
        scores="Array(3 * width + 1).keys()",
        rank="found = found.sort((a, b) => a.score - b.score).slice(0, wanted);",
    ),
    Clause(
        "the highest score to the lowest",
        scores="[...Array(3 * width + 1).keys()].reverse()",
        rank="found = found.sort((a, b) => b.score - a.score).slice(0, wanted);",
    ),
]


def _questions(which: str, exact: str) -> list[Clause]:
    return [
        Clause(
            f"Return the sum of the {which} serials, or 0 if there are none. {exact}", result="return sum;"
        ),
        Clause(
            f"Return the array `[count, sum]`: how many serials are {which}, and their sum (0 if there are "
            f"none). {exact}",
            result="return [count, sum];",
        ),
        Clause(
            f"Return the exact average of the {which} serials, rounded down to an integer, or -1 if there "
            "are none.",
            result="return count === 0 ? -1 : sum / BigInt(count);",
        ),
    ]
