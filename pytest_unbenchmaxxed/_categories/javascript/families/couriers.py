"""Trips between the stations of a tree. Hard tasks split each trip into the fewest days."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._records import Difficulty

_STATIONS = {"easy": 30, "medium": 30_000, "hard": 70_000}
_LANDS = ["valley", "fjord", "mine", "cave", "ridge", "forest", "crater", "terrace"]

_PROGRAM = """
function solve($parameters) {
  const n = parents.length;
  const effortOf = (from, to) => {
    const inward = to < from;
    let effort = lengths[Math.max(from, to)];
    $effort
    return effort;
  };
  $search
  const answers = starts.map((start, i) => trip(start, ends[i]));
  $result
}
"""

# Skew-binary jump pointers find the last station of a chain that passes a test, in logarithmic time.
_ANCESTORS = """
const chains = (next) => {
  const steps = new Int32Array(n), jump = new Int32Array(n);
  for (let at = 0; at < n; at++) {
    const to = next[at];
    if (to < 0) {
      jump[at] = at;
      continue;
    }
    steps[at] = steps[to] + 1;
    const far = jump[to];
    jump[at] = steps[to] - steps[far] === steps[far] - steps[jump[far]] ? jump[far] : to;
  }
  const climb = (at, allowed) => {
    while (next[at] >= 0 && allowed(next[at])) at = allowed(jump[at]) ? jump[at] : next[at];
    return at;
  };
  return { steps, climb };
};
const tree = chains(parents);
const depth = tree.steps;
const size = new Int32Array(n).fill(1), entry = new Int32Array(n), free = new Int32Array(n).fill(1);
for (let at = n - 1; at > 0; at--) size[parents[at]] += size[at];
const up = [0], down = [0];
for (let at = 1; at < n; at++) {
  const parent = parents[at];
  entry[at] = entry[parent] + free[parent];
  free[parent] += size[at];
  up.push(up[parent] + effortOf(at, parent));
  down.push(down[parent] + effortOf(parent, at));
}
const meeting = (start, end) => {
  const misses = (at) => entry[end] < entry[at] || entry[end] >= entry[at] + size[at];
  return misses(start) ? parents[tree.climb(start, misses)] : start;
};
"""

_FARES = """
$setup
const trip = (start, end) => {
  const top = meeting(start, end);
  let fare = up[start] - up[top] + down[end] - down[top];
  $fare
  return fare;
};
"""

# Greedy days from both ends are optimal until the top of the path is in reach. The rest takes 1 to 3 days.
_DAYS = """
const innAbove = [-1];
for (let at = 1; at < n; at++) innAbove.push(isInn(parents[at]) ? parents[at] : innAbove[parents[at]]);
const inns = chains(innAbove);
const daysAlong = (sums) => {
  const next = sums.map((sum, at) => {
    const inn = inns.climb(at, (other) => sum - sums[other] <= stamina);
    return inn === at ? -1 : inn;
  });
  const { steps, climb } = chains(next);
  return (origin, top) => {
    const isFar = (at) => sums[at] - sums[top] > stamina;
    const near = isFar(origin) ? next[climb(origin, isFar)] : origin;
    return near < 0 ? [-1, 0] : [near, steps[origin] - steps[near]];
  };
};
const forward = daysAlong(up), backward = daysAlong(down);
const trip = (start, end) => {
  if (start === end) return 0;
  const top = meeting(start, end);
  const [from, early] = forward(start, top), [to, late] = backward(end, top);
  if (from < 0 || to < 0) return -1;
  const crosses = (a, b) => up[a] - up[top] + down[b] - down[top] <= stamina;
  if (crosses(from, to)) return early + late + 1;
  const onPath = (at) => depth[at] >= depth[top];
  const before = inns.climb(from, onPath), after = inns.climb(to, onPath);
  if (crosses(before, to) || crosses(from, after)) return early + late + 2;
  return crosses(before, after) ? early + late + 3 : -1;
};
"""

_WALK = """
const trip = (start, end) => {
  const there = [start], back = [end];
  while (there.at(-1) !== back.at(-1)) {
    const side = there.at(-1) > back.at(-1) ? there : back;
    side.push(parents[side.at(-1)]);
  }
  const path = [...there, ...back.reverse().slice(1)];
  const efforts = path.slice(1).map((to, i) => effortOf(path[i], to));
  $walk
};
"""

_WALK_FARE = """
let fare = efforts.reduce((sum, effort) => sum + effort, 0);
$walked
return fare;
"""

_WALK_DAYS = """
let days = 0;
for (let at = 0; at < efforts.length; days++) {
  let stop = at, spent = 0;
  for (let i = at; i < efforts.length && (spent += efforts[i]) <= stamina; i++) {
    if (i + 1 === efforts.length || isInn(path[i + 1])) stop = i + 1;
  }
  if (stop === at) return -1;
  at = stop;
}
return days;
"""

_GENERATOR = """
function makeCase(rng, n, trips, longest) {
  const arms = n > 100 ? 2 : rng.randint(1, 3);
  const forks = n > 100 ? 0.03 : 0.25;
  const parents = [-1], lengths = [0];
  for (let at = 1; at < n; at++) {
    parents.push(Math.max(0, at - arms * (rng.random() < forks ? 2 : 1)));
    lengths.push(rng.randint(1, longest));
  }
  const kinds = parents.map(() => rng.choice("$letters")).join("");
  const stations = () => Array.from({ length: trips }, () => rng.randint(0, n - 1));
  const starts = stations(), ends = stations();
  const stamina = n > 100 ? rng.randint(2000, 9000) : rng.randint(2 * longest + 4, 5 * longest + 16);
  return [$parameters];
}

function* generate_tests(rng) {
  yield makeCase(rng, 1, 1, 1);
  yield makeCase(rng, 2, 3, 9);
  yield makeCase(rng, 3, 0, 9);
  for (let i = 0; i < 18; i++) yield makeCase(rng, rng.randint(5, 9), rng.randint(3, 4), 9);
  for (let i = 0; i < 20; i++) {
    yield makeCase(rng, rng.randint(10, 30), rng.randint(8, 30), rng.choice([3, 9, 20]));
  }
  $large
}
"""


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    letters = sorted(rng.sample("abcdefghkmnprstuvwxyz", 3))
    easy, hard = difficulty == "easy", difficulty == "hard"
    efforts = rng.sample(_efforts(rng, letters), 2)
    fares = [] if hard else rng.sample(_fares(rng, letters), 1 if easy else 3)
    inn = rng.choice(_inns(rng, letters))
    question = rng.choice(_questions("duration" if hard else "fare"))
    clauses = [*efforts, *fares, question]
    parameters = "parents, lengths, kinds, starts, ends" + (", stamina" if hard else "")
    resting = f"const isInn = (at) => {inn.slots['test']};\n" if hard else ""
    fast = resting + _ANCESTORS.strip() + "\n" + assemble(_DAYS if hard else _FARES, clauses)
    slow = resting + assemble(_WALK, clauses, walk=assemble(_WALK_DAYS if hard else _WALK_FARE, clauses))
    most = _STATIONS[difficulty]
    large = "" if easy else f"for (const longest of [5, 20]) yield makeCase(rng, {most}, {most}, longest);"
    land = rng.choice(_LANDS)
    spec = paragraphs(
        f"Write a function `solve({parameters})` that plans the trips of the {land}'s couriers.",
        "There are `n` stations, numbered from 0. Each station `i` other than 0 is joined to station "
        "`parents[i]`, which is less than `i`, by a two-way link of length `lengths[i]`. `parents[0]` is -1 "
        "and `lengths[0]` is 0; they stand for no link. `kinds` is a string of `n` letters, each "
        "`{}`, `{}` or `{}`: the kind of each station.".format(*letters),
        "Trip `j` goes from station `starts[j]` to station `ends[j]` along the only path that repeats no "
        "station; if the two are the same, the path is that one station. A step follows one link. It is "
        "inward if it goes from a station `i` to `parents[i]`, and outward otherwise.",
        "**Effort.** The effort of a step starts as the length of its link and is then changed as follows, "
        "in order:",
        numbered(rule.sentence for rule in efforts),
        *(_days_paragraphs(inn) if hard else _fare_paragraphs(fares)),
        f"**Result.** {question.sentence}",
        f"**Bounds.** `n` is from 1 to {most}, and a path may pass through all the stations. There are 0 to "
        f"{most} trips. The length of a link is an integer from 1 to 20."
        + (" `stamina` is an integer from 1 to 10000." if hard else ""),
    )
    return Composition(
        family="couriers",
        title=f"Couriers of the {land}",
        spec=spec,
        reference=assemble(_PROGRAM, clauses, parameters=parameters, search=fast),
        generator=assemble(_GENERATOR, clauses, parameters=parameters, letters="".join(letters), large=large),
        naive=assemble(_PROGRAM, clauses, parameters=parameters, search=slow),
    )


def _fare_paragraphs(fares: list[Clause]) -> list[str]:
    return [
        "**Fares.** The fare of a trip starts as the sum of the efforts of its steps and is then changed as "
        "follows" + (", in order:" if len(fares) > 1 else ":"),
        numbered(rule.sentence for rule in fares),
    ]


def _days_paragraphs(inn: Clause) -> list[str]:
    return [
        "**Days.** A courier splits a trip into days, and never turns back or leaves the path.",
        bullets(
            [
                "A day is one or more whole steps, whose efforts add up to at most `stamina`.",
                f"Every day but the last must end at an inn. A station is an inn if {inn.sentence}.",
                "The duration of a trip is the least number of days in which it can be made: 0 if it has no "
                "steps, and -1 if it cannot be made.",
            ]
        ),
    ]


def _efforts(rng: random.Random, letters: list[str]) -> list[Clause]:
    entered, left = rng.sample(letters, 2)
    toll, fee, relief, modulus = (rng.randint(*r) for r in [(1, 7), (1, 7), (2, 6), (2, 5)])
    way, test = rng.choice([("inward", "inward"), ("outward", "!inward")])
    return [
        Clause(f"If the step is {way}, double the effort.", effort=f"if ({test}) effort *= 2;"),
        Clause(
            f"If it arrives at a station of kind `{entered}`, add {toll}.",
            effort=f'if (kinds[to] === "{entered}") effort += {toll};',
        ),
        Clause(
            f"If it leaves a station of kind `{left}`, halve the effort, rounding up.",
            effort=f'if (kinds[from] === "{left}") effort = Math.ceil(effort / 2);',
        ),
        Clause(
            f"If its two stations are of the same kind, subtract {relief}, but do not go below 1.",
            effort=f"if (kinds[from] === kinds[to]) effort = Math.max(1, effort - {relief});",
        ),
        Clause(
            f"If it is outward and leaves a station whose number is a multiple of {modulus} (as 0 is), "
            f"add {fee}.",
            effort=f"if (!inward && from % {modulus} === 0) effort += {fee};",
        ),
    ]


def _fares(rng: random.Random, letters: list[str]) -> list[Clause]:
    counted = rng.choice(letters)
    turn, stamp, free, extra, unit = (rng.randint(*r) for r in [(3, 25), (2, 12), (1, 3), (2, 9), (3, 10)])
    return [
        Clause(
            f"If the trip has both inward and outward steps, add {turn}.",
            fare=f"if (top !== start && top !== end) fare += {turn};",
            walked=f"if (there.length > 1 && back.length > 1) fare += {turn};",
        ),
        Clause(
            f"Add {stamp} for every two stations of kind `{counted}` on the path, its ends included. "
            "One that is left over adds nothing.",
            setup=f"""
                const stamps = (at) => (kinds[at] === "{counted}" ? 1 : 0);
                const stamped = [stamps(0)];
                for (let at = 1; at < n; at++) stamped.push(stamped[parents[at]] + stamps(at));
            """,
            fare=f"""
                const collected = stamped[start] + stamped[end] - 2 * stamped[top] + stamps(top);
                fare += {stamp} * Math.floor(collected / 2);
            """,
            walked=f'fare += {stamp} * (path.filter((at) => kinds[at] === "{counted}").length >> 1);',
        ),
        Clause(
            f"If the trip has more than {free} step{'s' * (free > 1)}, add {extra} for each further step.",
            fare=f"fare += {extra} * Math.max(0, depth[start] + depth[end] - 2 * depth[top] - {free});",
            walked=f"fare += {extra} * efforts.slice({free}).length;",
        ),
        Clause(
            "If the trip has any steps, add the length (not the effort) of the longest link on its path.",
            setup="""
                const longerAbove = new Int32Array(n).fill(-1);
                for (let at = 1; at < n; at++) {
                  let other = parents[at];
                  while (other >= 0 && lengths[other] <= lengths[at]) other = longerAbove[other];
                  longerAbove[at] = other;
                }
                const records = chains(longerAbove);
                const longest = (from, top) =>
                  from === top ? 0 : lengths[records.climb(from, (at) => depth[at] > depth[top])];
            """,
            fare="fare += Math.max(longest(start, top), longest(end, top));",
            walked="fare += Math.max(0, ...path.slice(1).map((to, i) => lengths[Math.max(path[i], to)]));",
        ),
        Clause(
            f"If the trip starts and ends at stations of different kinds, round the fare up to a multiple of "
            f"{unit} (it stays as it is if it is one already).",
            fare=f"if (kinds[start] !== kinds[end]) fare = Math.ceil(fare / {unit}) * {unit};",
            walked=f"while (kinds[start] !== kinds[end] && fare % {unit} !== 0) fare++;",
        ),
    ]


def _inns(rng: random.Random, letters: list[str]) -> list[Clause]:
    kind, modulus = rng.choice(letters), rng.randint(3, 5)
    return [
        Clause(f"its kind is not `{kind}`", test=f'kinds[at] !== "{kind}"'),
        Clause(
            f"its kind is `{kind}` or its number is a multiple of {modulus} (as 0 is)",
            test=f'kinds[at] === "{kind}" || at % {modulus} === 0',
        ),
        Clause(
            "it is station 0, or its kind differs from that of its parent",
            test="at === 0 || kinds[at] !== kinds[parents[at]]",
        ),
    ]


def _questions(measure: str) -> list[Clause]:
    as_given = " A duration of -1 counts as the number -1." if measure == "duration" else ""
    return [
        Clause(f"Return an array with the {measure} of each trip, in order.", result="return answers;"),
        Clause(
            f"Return the sum, over all trips `j` counted from 0, of `j + 1` times the {measure} of trip `j`."
            f"{as_given} With no trips, return 0.",
            result="return answers.reduce((sum, answer, j) => sum + (j + 1) * answer, 0);",
        ),
        Clause(
            f"Return an object with two keys: `total`, the sum of the {measure}s of all trips, and `worst`, "
            f"the index from 0 of the trip with the greatest {measure}, the lowest index on a tie.{as_given} "
            "With no trips, they are 0 and -1.",
            result="""
                const greatest = answers.reduce((best, answer) => Math.max(best, answer), -Infinity);
                const total = answers.reduce((sum, answer) => sum + answer, 0);
                return { total, worst: answers.indexOf(greatest) };
            """,
        ),
    ]
