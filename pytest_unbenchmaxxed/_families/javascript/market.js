// Rules on the gain of stall i.

// For the examples: the gains of three stalls with the values -7, 5 and 2, and the guilds "ABA".
const gainsUnder = (rule) => [-7, 5, 2].map((value, i, values) => rule(value, i, values, "ABA")).join();

/** If it belongs to guild `{taxed}`, divide the gain by {share} and round towards zero. */
const dividing = ({ taxed, share }) => (gain, i, values, guilds) =>
  guilds[i] === taxed ? Math.trunc(gain / share) : gain;
example(() => gainsUnder(dividing({ taxed: "A", share: 2 })) === "-3,5,1");

/** If it belongs to guild `{favoured}` and the gain is negative, change its sign. */
const neverLosing = ({ favoured }) => (gain, i, values, guilds) => (guilds[i] === favoured ? Math.abs(gain) : gain);
example(() => gainsUnder(neverLosing({ favoured: "A" })) === "7,5,2");

/** If its position is a multiple of {period} (as 0 is), subtract {tax}. */
const periodic = ({ period, tax }) => (gain, i) => (i % period === 0 ? gain - tax : gain);
example(() => gainsUnder(periodic({ period: 2, tax: 3 })) === "-10,5,-1");

/**
 * If it has a neighbour in the row on both sides, visited or not, and its value is strictly greater than the
 * values of both, add {bonus}.
 */
const localPeak = ({ bonus }) => (gain, i, values) =>
  values[i] > values[i - 1] && values[i] > values[i + 1] ? gain + bonus : gain;
example(() => gainsUnder(localPeak({ bonus: 3 })) === "-7,8,2");

// Fees for a move from one guild to another. A move that is not allowed costs Infinity.

const feesUnder = (rule) => ["AA", "AB", "BA"].map(([from, to]) => rule(from, to)).join();

/** If the two stalls are of different guilds, there is a fee of {switching}. */
const switchFee = ({ switching }) => (from, to) => (from !== to ? switching : 0);
example(() => feesUnder(switchFee({ switching: 3 })) === "0,3,3");

/** If the two stalls are of the same guild, there is a fee of {staying}. */
const stayFee = ({ staying }) => (from, to) => (from === to ? staying : 0);
example(() => feesUnder(stayFee({ staying: 3 })) === "3,0,0");

/** The two stalls must be of different guilds. */
const mustSwitch = (from, to) => (from === to ? Infinity : 0);
example(() => feesUnder(mustSwitch) === "Infinity,0,0");

/** A move from a stall of guild `{first}` to a stall of guild `{second}` is not allowed. */
const feud = ({ first, second }) => (from, to) => (from === first && to === second ? Infinity : 0);
example(() => feesUnder(feud({ first: "A", second: "B" })) === "0,Infinity,0");

/** If stall `i` is of guild `{jealous}` and stall `j` is not, there is a fee of {leaving}. */
const leavingFee = ({ jealous, leaving }) => (from, to) => (from === jealous && to !== jealous ? leaving : 0);
example(() => feesUnder(leavingFee({ jealous: "A", leaving: 3 })) === "0,3,0");

// The fee for a move from stall i to stall j, by the further arguments of `solve`.

/** `j - i` must be at most `reach`. */
const withinReach = (i, j, reach) => (j - i > reach ? Infinity : 0);
example(() => withinReach(1, 4, 3) === 0 && withinReach(1, 5, 3) === Infinity);

/**
 * The rise, `levels[j] - levels[i]`, {slope.sentence}. There is a fee of {rise} for each level that the move goes
 * up, or of {fall} for each level that it goes down.
 */
const byLevel = ({ slope, rise, fall }) => (i, j, levels, climb) => {
  const { up, down } = slope(climb), change = levels[j] - levels[i];
  if (change >= up[0] && change <= up[1]) return rise * change;
  return -change >= down[0] && -change <= down[1] ? fall * -change : Infinity;
};
example(() => [1, 2].map((j) => byLevel({ slope: gentleUp, rise: 3, fall: 4 })(0, j, [5, 7, 4], 2)).join() === "6,4");

// The fewest and the most levels that a move may go up, and down. The examples list the rises from -3 to 3.

const risesUnder = (slope) =>
  [-3, -2, -1, 0, 1, 2, 3].filter((to) => byLevel({ slope, rise: 1, fall: 1 })(0, 1, [0, to], 2) < Infinity).join();

/** must be at most `climb` */
const gentleUp = (climb) => ({ up: [0, climb], down: [0, Infinity] });
example(() => risesUnder(gentleUp) === "-3,-2,-1,0,1,2");

/** must be from `-climb` to `climb`, both included */
const gentleBothWays = (climb) => ({ up: [0, climb], down: [0, climb] });
example(() => risesUnder(gentleBothWays) === "-2,-1,0,1,2");

/** must not be 0, and must be at least `-climb` */
const neverFlat = (climb) => ({ up: [1, Infinity], down: [1, climb] });
example(() => risesUnder(neverFlat) === "-2,-1,1,2,3");

/** must be either negative or at least `climb` */
const steepUp = (climb) => ({ up: [climb, Infinity], down: [1, Infinity] });
example(() => risesUnder(steepUp) === "-3,-2,-1,2,3");

// Questions.

/** Return the sum of the records of all the stalls. */
const sumOfRecords = (records) => records.reduce((sum, record) => sum + record, 0);
example(() => sumOfRecords([4, -1, 4]) === 7);

/**
 * Return the array `[record, position]` for the stall with the greatest record; on a tie, for the one at the
 * highest position.
 */
const bestStall = (records) => {
  const record = records.reduce((most, each) => Math.max(most, each));
  return [record, records.lastIndexOf(record)];
};
example(() => bestStall([4, -1, 4]).join() === "4,2");

/**
 * Return an object with the three keys `"{letters[0]}"`, `"{letters[1]}"` and `"{letters[2]}"`: for each guild,
 * the greatest record of its stalls, or `null` if it has no stall.
 */
const bestByGuild = ({ letters }) => (records, guilds) => {
  const best = Object.fromEntries(letters.map((letter) => [letter, null]));
  records.forEach((record, i) => (best[guilds[i]] = Math.max(best[guilds[i]] ?? record, record)));
  return best;
};
example(() => JSON.stringify(bestByGuild({ letters: [..."ABC"] })([4, -1, 2], "ABA")) === '{"A":4,"B":-1,"C":null}');

// A search keeps the stalls of one guild that it is told to `add`, each with its worth: its record, plus the part
// of the fee for distance that a later start saves. `best(j)` is the most that a move to stall j leaves of one.
const solver = ({ letters, gap, pace, adjustments, changes, search, answer }) => (values, guilds, ...given) => {
  const searches = letters.map(() => search(...given)), records = [];
  values.forEach((value, j) => {
    const i = j - gap;
    if (i >= 0) searches[letters.indexOf(guilds[i])].add(i, records[i] + pace * i);
    let before = 0;
    letters.forEach((letter, guild) => {
      const fees = changes.reduce((sum, rule) => sum + rule(letter, guilds[j]), pace * j);
      before = Math.max(before, searches[guild].best(j) - fees);
    });
    records.push(before + adjustments.reduce((gain, rule) => rule(gain, j, values, guilds), value));
  });
  return answer(records, guilds);
};

const queues = (reach, queue = [], head = 0) => ({
  add(i, worth) {
    while (queue.length > head && queue.at(-1).worth <= worth) queue.pop();
    queue.push({ i, worth });
  },
  best(j) {
    while (head < queue.length && j - queue[head].i > reach) head++;
    return head < queue.length ? queue[head].worth : -Infinity;
  },
});

// The fee for levels is linear, so it splits into a part for each stall. Trees over the levels hold the best parts.
const trees = ({ slope, rise, fall }) => (levels, climb) => {
  const { up, down } = slope(climb), size = levels.reduce((top, level) => Math.max(top, level), 0) + 1;
  const lower = new Float64Array(2 * size).fill(-Infinity), higher = lower.slice();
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
  return {
    add(i, worth) {
      raise(lower, levels[i], worth + rise * levels[i]);
      raise(higher, levels[i], worth - fall * levels[i]);
    },
    best: (j, level = levels[j]) => Math.max(
      greatest(lower, level - up[1], level - up[0]) - rise * level,
      greatest(higher, level + down[0], level + down[1]) + fall * level,
    ),
  };
};

const everyPair = ({ move }) => (...given) => {
  const stalls = [];
  return {
    add: (i, worth) => stalls.push({ i, worth }),
    best: (j) => stalls.reduce((most, { i, worth }) => Math.max(most, worth - move(i, j, ...given)), -Infinity),
  };
};

const cases = ({ letters, hilly, most, large }) => function* (rng) {
  const makeCase = (n, size, height) => {
    // Where good stalls are rare, the best move is often a far one.
    const long = n > 100, rare = long && size > 100;
    const draw = () => (rare && rng.random() < 0.998 ? -rng.randint(1, 9) : rng.randint(-size, 3 * size));
    const values = Array.from({ length: n }, draw);
    const guilds = values.map(() => rng.choice(letters)).join("");
    const levels = values.map(() => rng.randint(1, height));
    const reach = long ? rng.randint(n / 5, n / 2) : rng.randint(1, 7);
    const climb = rng.randint(1, long ? height / 100 : height - 1);
    return hilly ? [values, guilds, levels, climb] : [values, guilds, reach];
  };
  for (const n of [1, 2, 3]) yield makeCase(n, 6, 3);
  yield makeCase(6, 0, 2);
  for (let i = 0; i < 16; i++) yield makeCase(rng.randint(5, 8), rng.choice([6, 12]), 5);
  for (let i = 0; i < 22; i++) yield makeCase(rng.randint(9, 30), rng.choice([4, 12, 30]), rng.choice([3, 6, 12]));
  for (const size of large) yield makeCase(most, size, 30000);
};
