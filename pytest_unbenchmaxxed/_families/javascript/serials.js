// Rules on neighbours. Each tells whether a digit may not follow the last.

/** No two neighbouring digits are equal. */
const repeats = (last, digit) => last === digit;
example(() => repeats(3, 3) && !repeats(3, 4));

/** Neighbouring digits differ by at most {reach}. */
const leaps = ({ reach }) => (last, digit) => Math.abs(last - digit) > reach;
example(() => leaps({ reach: 2 })(4, 1) && !leaps({ reach: 2 })(1, 3));

/** No two neighbouring digits add up to {total}. */
const addsUp = ({ total }) => (last, digit) => last + digit === total;
example(() => addsUp({ total: 5 })(2, 3) && !addsUp({ total: 5 })(3, 3));

/** No digit is more than {drop} below the digit just before it. */
const plunges = ({ drop }) => (last, digit) => last - digit > drop;
example(() => plunges({ drop: 1 })(4, 2) && !plunges({ drop: 1 })(2, 4));

/** A {second} never comes directly after a {first}. */
const follows = ({ first, second }) => (last, digit) => last === first && digit === second;
example(() => follows({ first: 1, second: 2 })(1, 2) && !follows({ first: 1, second: 2 })(2, 1));

/** A digit that comes directly after an odd digit is at most {reach}. */
const highAfterOdd = ({ reach }) => (last, digit) => last % 2 === 1 && digit > reach;
example(() => highAfterOdd({ reach: 2 })(1, 3) && !highAfterOdd({ reach: 2 })(2, 3));

// Rules that keep a small tally, from 0. `add` gives the next tally, or null once the serial is lost.

/** The digit {rationed} occurs at most {quotaInWords}. */
const rationing = ({ rationed, quota }) => ({
  add: (used, digit) => (digit !== rationed ? used : used < quota ? used + 1 : null),
});
example(() => obeys(rationing({ rationed: 3, quota: 1 }), [3, 1]));
example(() => !obeys(rationing({ rationed: 3, quota: 1 }), [3, 1, 3]));

/** The digit {counted} occurs an {parityInWords} number of times (0 is even). */
const evenOrOdd = ({ counted, parity }) => ({
  add: (odd, digit) => (digit === counted ? 1 - odd : odd),
  accepts: (odd) => odd === parity,
});
example(() => obeys(evenOrOdd({ counted: 2, parity: 0 }), [2, 1, 2]));
example(() => !obeys(evenOrOdd({ counted: 2, parity: 1 }), [1]));

/** The sum of the digits is not a multiple of {modulus}. */
const digitSum = ({ modulus }) => ({
  add: (total, digit) => (total + digit) % modulus,
  accepts: (total) => total !== 0,
});
example(() => obeys(digitSum({ modulus: 3 }), [3, 1]) && !obeys(digitSum({ modulus: 3 }), [4, 2]));

/** The serial itself, divided by {divisor}, does not leave the remainder {rest}. */
const remainder = ({ divisor, rest }) => ({
  add: (left, digit, last, base) => (left * base + digit) % divisor,
  accepts: (left) => left !== rest,
});
example(() => !obeys(remainder({ divisor: 4, rest: 1 }), [1, 3], 10));
example(() => obeys(remainder({ divisor: 4, rest: 1 }), [1, 3], 5));

/** A digit is strictly smaller than the digit just before it in at most {mostPlaces}. */
const fewFalls = ({ most }) => ({
  add: (falls, digit, last) => (digit >= last ? falls : falls < most ? falls + 1 : null),
});
example(() => obeys(fewFalls({ most: 1 }), [2, 1, 1]) && !obeys(fewFalls({ most: 1 }), [2, 1, 0]));

// The points of a digit, at most 3. Before the first digit, the last is -1.

/** the sum of the points of its digits, where the digits 0 to {top} earn {tableInWords} points, in that order */
const byTable = ({ table }) => (last, digit) => table[digit];
example(() => byTable({ table: [2, 0, 3] })(1, 2) === 3);

/**
 * {rise} for each digit that is greater than the digit just before it, plus {fall} for each that is smaller
 * than the digit just before it (the first digit earns nothing)
 */
const bySlope = ({ rise, fall }) => (last, digit) => (last < 0 || last === digit ? 0 : digit > last ? rise : fall);
example(() => [-1, 1, 2, 3].map((last) => bySlope({ rise: 3, fall: 1 })(last, 2)).join() === "0,3,0,1");

const noPoints = () => 0;

// The scores that a serial of so many digits can have, best first.

/** the lowest score to the highest */
const lowestFirst = (width) => [...Array(3 * width + 1).keys()];
example(() => lowestFirst(1).join() === "0,1,2,3");

/** the highest score to the lowest */
const highestFirst = (width) => lowestFirst(width).reverse();
example(() => highestFirst(1).join() === "3,2,1,0");

const unranked = () => [0];

// Questions.

/** Return the sum of the {which} serials, or 0 if there are none. {exact} */
const theSum = (count, sum) => sum;
example(() => theSum(2, 7n) === 7n);

/**
 * Return the array `[count, sum]`: how many serials are {which}, and their sum (0 if there are none).
 * {exact}
 */
const countAndSum = (count, sum) => [count, sum];
example(() => countAndSum(2, 7n).join() === "2,7");

/** Return the exact average of the {which} serials, rounded down to an integer, or -1 if there are none. */
const average = (count, sum) => (count === 0 ? -1 : sum / BigInt(count));
example(() => average(2, 7n) === 3n && average(0, 0n) === -1);

// The reference. `take` walks the prefixes in order, and takes all the numbers under one at once if they are
// all wanted. A state is the last digit, and then each rule's tally.
const byPrefix = ({ base, banned, tallies, points, ranking, answer }) => (low, high, wanted = Infinity) => {
  const step = (state, digit) => {
    const last = state[0], next = [digit];
    if (last >= 0 && banned(last, digit)) return null;
    for (const { add } of tallies) next.push(add(state[next.length], digit, last, base));
    return next.includes(null) ? null : next;
  };
  const accepted = ([, ...counts]) => tallies.every(({ accepts }, i) => !accepts || accepts(counts[i]));

  const known = new Map();
  const endings = (state, left, score) => {
    if (score < 0 || left === 0) return { count: score === 0 && accepted(state) ? 1 : 0, sum: 0n };
    const key = `${left} ${score} ${state}`;
    if (known.has(key)) return known.get(key);
    const found = { count: 0, sum: 0n };
    for (let digit = 0; digit < base; digit++) {
      const next = step(state, digit);
      if (!next) continue;
      const { count, sum } = endings(next, left - 1, score - points(state[0], digit));
      found.count += count;
      found.sum += sum + BigInt(digit) * BigInt(base) ** BigInt(left - 1) * BigInt(count);
    }
    known.set(key, found);
    return found;
  };

  let count = 0, sum = 0n;
  const take = (prefix, state, left, span, score) => {
    const first = prefix * span;
    if (count === wanted || first > high || first + span <= low) return;
    if (first >= low && first + span - 1 <= high) {
      const entry = endings(state, left, score);
      if (count + entry.count <= wanted) {
        count += entry.count;
        sum += entry.sum + BigInt(first) * BigInt(entry.count);
        return;
      }
    }
    if (prefix === 0) take(0, state, left - 1, span / base, score);
    for (let digit = prefix === 0 ? 1 : 0; digit < base; digit++) {
      const next = step(state, digit);
      if (next) take(prefix * base + digit, next, left - 1, span / base, score - points(state[0], digit));
    }
  };
  let width = 0, span = 1;
  for (; span <= high; span *= base) width++;
  for (const score of ranking(width)) take(0, [-1, ...tallies.map(() => 0)], width, span, score);
  return answer(count, sum);
};

function obeys({ add, accepts }, digits, base) {
  const tally = digits.reduce((so, digit, i) => (so === null ? so : add(so, digit, digits[i - 1] ?? -1, base)), 0);
  return tally !== null && (!accepts || accepts(tally));
}

const oneByOne = ({ base, banned, tallies, points, ranking, answer }) => (low, high, wanted = Infinity) => {
  const scores = ranking(high.toString(base).length), found = [];
  for (let serial = low; serial <= high; serial++) {
    const digits = [...serial.toString(base)].map(Number);
    if (digits.some((digit, i) => i > 0 && banned(digits[i - 1], digit))) continue;
    if (!tallies.every((tally) => obeys(tally, digits, base))) continue;
    const score = digits.reduce((total, digit, i) => total + points(digits[i - 1] ?? -1, digit), 0);
    found.push({ serial, rank: scores.indexOf(score) });
  }
  const chosen = found.sort((a, b) => a.rank - b.rank).slice(0, wanted);
  return answer(chosen.length, chosen.reduce((total, { serial }) => total + BigInt(serial), 0n));
};

const cases = ({ base, ranked, tops }) => function* (rng) {
  const makeCase = (low, high) => {
    const wanted = Math.ceil((high - low + 1) ** rng.uniform(0.1, 0.7));
    return ranked ? [low, high, wanted] : [low, high];
  };
  const power = base ** rng.randint(1, 3);
  yield makeCase(1, rng.randint(1, base));
  yield makeCase(power, power);
  yield makeCase(rng.randint(1, power), power);
  yield makeCase(power, power * rng.randint(2, 5) - 1);
  for (let i = 0; i < 36; i++) {
    const reach = rng.choice([40, 40, 300, 2500]);
    const low = rng.randint(1, reach);
    yield makeCase(low, low + rng.randint(reach / 10, reach));
  }
  for (const top of tops) {
    const high = rng.randint(top / 2, top);
    yield makeCase(rng.randint(1, Math.floor(high / 20)), high);
  }
};
