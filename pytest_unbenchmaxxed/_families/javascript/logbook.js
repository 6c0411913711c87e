// The examples' log. Its six stretches have the sums 2, -1, 4, 1, 3 and 5.
const SAMPLE = {
  values: [3, -1, 2], marks: "ABB", weights: [2, -1, 4],
  quota: 1, load: 3, spread: 3, floor: 1, ceiling: 3, par: 1, slack: 1,
};
const weighs = (rule, weights) => SAMPLE.values.map((value, i) => rule(value, i, SAMPLE)).join() === weights;
const admits = (rule, count) => [everyStretch, sweep({ counter: rangeCounter })].every((search) => {
  return howMany(search(SAMPLE, [rule, { holds: () => true, key: () => 0, matches: () => [0, 0] }])) === count;
});

// Rules on weights.

/** If its mark is `{inverted}`, multiply the weight by -{factor}. */
const inversion = ({ inverted, factor }) => (weight, i, log) => (log.marks[i] === inverted ? weight * -factor : weight);
example(() => weighs(inversion({ inverted: "B", factor: 3 }), "3,3,-6"));

/** If there is an entry just before it in the log and that has the same mark, add {bonus}. */
const echo = ({ bonus }) => (weight, i, log) => (log.marks[i - 1] === log.marks[i] ? weight + bonus : weight);
example(() => weighs(echo({ bonus: 5 }), "3,-1,7"));

/** If there is an entry just after it in the log and that has a greater value, subtract {fee}. */
const beforeRise = ({ fee }) => (weight, i, log) => (log.values[i + 1] > log.values[i] ? weight - fee : weight);
example(() => weighs(beforeRise({ fee: 5 }), "3,-6,2"));

/**
 * If its position is a multiple of {period} (as 0 is), divide the weight by {factor} and round down, towards
 * negative infinity.
 */
const periodic = ({ period, factor }) => (weight, i) => (i % period === 0 ? Math.floor(weight / factor) : weight);
example(() => weighs(periodic({ period: 2, factor: 3 }), "1,-1,0"));

/** If its mark is `{capped}` and the weight is above {cap}, the weight becomes {cap}. */
const capping = ({ capped, cap }) => (weight, i, log) => (log.marks[i] === capped ? Math.min(weight, cap) : weight);
example(() => weighs(capping({ capped: "B", cap: 1 }), "3,-1,1"));

// Conditions. `holds` judges one stretch, for the direct solution, and the rest is for the reference.
// A stretch can only lose these by growing. `earliest` is asked, for each end in turn, for the first start.

/** At most `quota` of its entries have the mark `{rationed}`. */
const withinQuota = ({ rationed }) => ({
  holds: (stretch, log) => (stretch.marked[rationed] ?? 0) <= log.quota,
  earliest: ({ marks, quota }, seen = []) => (end) => {
    if (marks[end] === rationed) seen.push(end);
    return seen.length > quota ? seen[seen.length - quota - 1] + 1 : 0;
  },
});
example(() => admits(withinQuota({ rationed: "B" }), 4));

/** The absolute values of its values (not of its weights) add up to at most `load`. */
const withinLoad = {
  holds: (stretch, log) => stretch.load <= log.load,
  earliest: ({ values, load }, carried = 0, start = 0) => (end) => {
    carried += Math.abs(values[end]);
    while (carried > load) carried -= Math.abs(values[start++]);
    return start;
  },
};
example(() => admits(withinLoad, 4));

/** Its greatest value exceeds its least value by at most `spread` (values, not weights). */
const withinSpread = {
  holds: (stretch, log) => stretch.most - stretch.least <= log.spread,
  earliest: ({ values, spread }, peaks = [], dips = [], peak = 0, dip = 0, start = 0) => (end) => {
    while (peaks.length > peak && values[peaks.at(-1)] <= values[end]) peaks.pop();
    while (dips.length > dip && values[dips.at(-1)] >= values[end]) dips.pop();
    peaks.push(end);
    dips.push(end);
    while (values[peaks[peak]] - values[dips[dip]] > spread) {
      start = (peaks[peak] < dips[dip] ? peaks[peak++] : dips[dip++]) + 1;
    }
    return start;
  },
};
example(() => admits(withinSpread, 4));

// A stretch can only gain these by growing. `latest` is asked for the last start.

/** It has at least {shortest} entries. */
const longEnough = ({ shortest }) => ({
  holds: (stretch) => stretch.length >= shortest,
  latest: () => (end) => end + 1 - shortest,
});
example(() => admits(longEnough({ shortest: 2 }), 3));

/** At least one of its entries has the mark `{wanted}`. */
const hasMark = ({ wanted }) => ({
  holds: (stretch) => wanted in stretch.marked,
  latest: ({ marks }, start = -1) => (end) => (marks[end] === wanted ? (start = end) : start),
});
example(() => admits(hasMark({ wanted: "B" }), 5));

/** It has both an entry whose weight is above 0 and one whose weight is below 0. */
const bothSigns = {
  holds: (stretch) => stretch.above && stretch.below,
  latest: ({ weights }, above = -1, below = -1) => (end) => {
    if (weights[end] > 0) above = end;
    if (weights[end] < 0) below = end;
    return Math.min(above, below);
  },
};
example(() => admits(bothSigns, 3));

const onEnds = (fits) => ({ fits, holds: (stretch) => fits(stretch.first, stretch.last) });

/** Its first and last entries have different marks. */
const unlikeEnds = onEnds((first, last) => first !== last);
example(() => admits(unlikeEnds, 2));

/** The mark of its first entry is not later in the alphabet than that of its last entry. */
const orderedEnds = onEnds((first, last) => first <= last);
example(() => admits(orderedEnds, 6) && !orderedEnds.fits("B", "A"));

/** If its first entry has the mark `{opening}`, then its last entry has the mark `{closing}`. */
const pairedEnds = ({ opening, closing }) => onEnds((first, last) => first !== opening || last === closing);
example(() => admits(pairedEnds({ opening: "A", closing: "B" }), 5));

// Every task has one condition on the sum. The first i weights, with their sum, have a `key`. From the key at
// a stretch's end, `matches` gives the least and the greatest that the key at its start may be.

const modulo = (number, modulus) => ((number % modulus) + modulus) % modulus;

/** The sum of its weights is `{modulus} * k + {rest}` for some integer `k`, which may be negative. */
const leavesRest = ({ modulus, rest }) => ({
  holds: (stretch) => (stretch.sum - rest) % modulus === 0,
  key: (sum) => modulo(sum, modulus),
  matches: (key) => [modulo(key - rest, modulus), modulo(key - rest, modulus)],
});
example(() => admits(leavesRest({ modulus: 3, rest: 2 }), 3));

/** The sum of its weights minus its number of entries is a multiple of {modulus} (0 and negative multiples count). */
const multipleOverLength = ({ modulus }) => ({
  holds: (stretch) => (stretch.sum - stretch.length) % modulus === 0,
  key: (sum, i) => modulo(sum - i, modulus),
  matches: (key) => [key, key],
});
example(() => admits(multipleOverLength({ modulus: 2 }), 2));

/** The sum of its weights is at least `floor` and at most `ceiling`. */
const sumBetween = {
  holds: (stretch, log) => stretch.sum >= log.floor && stretch.sum <= log.ceiling,
  key: (sum) => sum,
  matches: (key, log) => [key - log.ceiling, key - log.floor],
};
example(() => admits(sumBetween, 3));

/** The exact average of its weights is strictly greater than `par`. */
const abovePar = {
  holds: (stretch, log) => stretch.sum > log.par * stretch.length,
  key: (sum, i, log) => sum - log.par * i,
  matches: (key) => [-Infinity, key - 1],
};
example(() => admits(abovePar, 4));

/** The sum of its weights differs from its number of entries by at most `slack`. */
const nearLength = {
  holds: (stretch, log) => Math.abs(stretch.sum - stretch.length) <= log.slack,
  key: (sum, i) => sum - i,
  matches: (key, log) => [key - log.slack, key + log.slack],
};
example(() => admits(nearLength, 3));

// Questions. Each is given the number of notable stretches that end at each position.

/** Return the number of notable stretches. */
const howMany = (counts) => counts.reduce((sum, count) => sum + count, 0);
example(() => howMany([0, 2, 2]) === 4);

/**
 * Return the array `[total, position]`: the number of notable stretches, and the position at which the most
 * of them end. On a tie take the lowest position; if `total` is 0, take -1.
 */
const busiestEnd = (counts) => {
  const most = counts.reduce((best, count) => Math.max(best, count), 0);
  return [howMany(counts), most === 0 ? -1 : counts.indexOf(most)];
};
example(() => busiestEnd([0, 2, 2]).join() === "4,1" && busiestEnd([0]).join() === "0,-1");

/**
 * Return an object with the three keys `"{letters[0]}"`, `"{letters[1]}"` and `"{letters[2]}"`: for each mark,
 * the number of notable stretches whose last entry has it, which may be 0.
 */
const byLastMark = ({ letters }) => (counts, marks) =>
  Object.fromEntries(letters.map((letter) => [letter, howMany(counts.filter((_, end) => marks[end] === letter))]));
example(() => JSON.stringify(byLastMark({ letters: [..."ABC"] })([1, 2, 2], "ABB")) === '{"A":1,"B":4,"C":0}');

/**
 * Return the array `[total, ends]`: the number of notable stretches, and the number of positions at which at
 * least one of them ends.
 */
const distinctEnds = (counts) => [howMany(counts), counts.filter((count) => count > 0).length];
example(() => distinctEnds([0, 2, 3]).join() === "5,2");

const solver = ({ names, weighings, conditions, search, answer }) => (values, marks, ...given) => {
  const log = { values, marks, ...Object.fromEntries(names.map((name, i) => [name, given[i]])) };
  log.weights = values.map((value, i) => weighings.reduce((weight, rule) => rule(weight, i, log), value));
  return answer(search(log, conditions), marks);
};

// The reference. The starts that one end allows are a range, and both its bounds only move forward.
const sweep = ({ counter }) => (log, conditions) => {
  const having = (part) => conditions.filter((rule) => rule[part]).map((rule) => rule[part]);
  const lows = having("earliest").map((make) => make(log)), highs = having("latest").map((make) => make(log));
  const [key] = having("key"), [matches] = having("matches"), [fits = () => true] = having("fits");
  let sum = 0, added = 0, dropped = 0;
  const keys = [0, ...log.weights].map((weight, i) => key((sum += weight), i, log));
  const letters = [...new Set(log.marks)], makeCounter = counter(keys);
  const starts = Object.fromEntries(letters.map((letter) => [letter, makeCounter()]));
  return log.weights.map((_, end) => {
    const low = lows.reduce((start, bound) => Math.max(start, bound(end)), 0);
    const high = highs.reduce((start, bound) => Math.min(start, bound(end)), end);
    for (; added <= high; added++) starts[log.marks[added]].record(keys[added], 1);
    for (; dropped < Math.min(low, added); dropped++) starts[log.marks[dropped]].record(keys[dropped], -1);
    const [least, most] = matches(keys[end + 1], log);
    let count = 0;
    for (const letter of letters) if (fits(letter, log.marks[end])) count += starts[letter].between(least, most);
    return count;
  });
};

// For conditions that match a single key.
const exactCounter = () => (tally = new Map()) => ({
  record: (key, change) => tally.set(key, (tally.get(key) ?? 0) + change),
  between: (key) => tally.get(key) ?? 0,
});

// Fenwick trees over the ranks of the keys.
const rangeCounter = (keys) => {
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
  const atMost = (tree, at) => (at > 0 ? tree[at] + atMost(tree, at - (at & -at)) : 0);
  return (tree = new Int32Array(keys.length + 1)) => ({
    record(key, change) {
      for (let at = rank(key); at < tree.length; at += at & -at) tree[at] += change;
    },
    between: (least, most) => atMost(tree, rank(most)) - atMost(tree, rank(least - 1)),
  });
};

const everyStretch = (log, conditions) => {
  const { values, marks, weights } = log, counts = values.map(() => 0);
  const limits = conditions.filter((rule) => rule.earliest), others = conditions.filter((rule) => !rule.earliest);
  values.forEach((value, start) => {
    const stretch = { first: marks[start], marked: {}, length: 0, sum: 0, load: 0, most: value, least: value };
    const isMet = (rule) => rule.holds(stretch, log);
    for (let end = start; end < values.length; end++) {
      stretch.last = marks[end];
      stretch.marked[marks[end]] = (stretch.marked[marks[end]] ?? 0) + 1;
      stretch.length++;
      stretch.sum += weights[end];
      stretch.load += Math.abs(values[end]);
      stretch.most = Math.max(stretch.most, values[end]);
      stretch.least = Math.min(stretch.least, values[end]);
      stretch.above ||= weights[end] > 0;
      stretch.below ||= weights[end] < 0;
      if (!limits.every(isMet)) break;
      if (others.every(isMet)) counts[end]++;
    }
  });
  return counts;
};

const cases = ({ letters, names, most, large }) => function* (rng) {
  const makeCase = (n, size) => {
    const long = n > 100, width = long ? 200 * size : 3 * size, given = {};
    const values = Array.from({ length: n }, () => rng.randint(-size, size));
    const marks = values.map(() => rng.choice(letters)).join("");
    // Limits that are seldom reached keep the stretches of a long log long.
    const share = long ? rng.uniform(0.7, 0.9) : rng.uniform(0.3, 1.1);
    if (long) values[rng.randint(0, n / 10)] = 99;
    const draws = {
      quota: () => Math.floor((share * n) / 3),
      load: () => Math.floor(share * values.reduce((sum, value) => sum + Math.abs(value), 0)),
      spread: () => (long ? 2 * size : rng.randint(size, 2 * size)),
      floor: () => rng.randint(-width, size),
      ceiling: () => given.floor + rng.randint(size, 2 * width),
      par: () => rng.randint(-2, long ? 0 : 2),
      slack: () => rng.randint(0, long ? 500 * size : 3 * size),
    };
    return [values, marks, ...names.map((name) => (given[name] = draws[name]()))];
  };
  for (const n of [0, 1, 2]) yield makeCase(n, 3);
  yield makeCase(8, 0);
  for (let i = 0; i < 16; i++) yield makeCase(rng.randint(6, 10), rng.choice([3, 6, 9]));
  for (let i = 0; i < 22; i++) yield makeCase(rng.randint(11, 40), rng.choice([2, 5, 9, 20]));
  for (const size of large) yield makeCase(most, size);
};
