// Rules on the effort of a step. A step is inward exactly if it goes to a lower number.

// For the examples: what an effort of 5 becomes on the steps 0 to 1, 1 to 0 and 1 to 2, with the kinds "abb".
const costs = (rule) => [[0, 1], [1, 0], [1, 2]].map((step) => rule(5, ...step, "abb")).join();

/** If the step is {way}, double the effort. */
const doubling = ({ way }) => (effort, from, to) => (way === (to < from ? "inward" : "outward") ? 2 * effort : effort);
example(() => costs(doubling({ way: "inward" })) === "5,10,5" && costs(doubling({ way: "outward" })) === "10,5,10");

/** If it arrives at a station of kind `{entered}`, add {toll}. */
const entryToll = ({ entered, toll }) => (effort, from, to, kinds) => (kinds[to] === entered ? effort + toll : effort);
example(() => costs(entryToll({ entered: "a", toll: 2 })) === "5,7,5");

/** If it leaves a station of kind `{left}`, halve the effort, rounding up. */
const halving = ({ left }) => (effort, from, to, kinds) => (kinds[from] === left ? Math.ceil(effort / 2) : effort);
example(() => costs(halving({ left: "a" })) === "3,5,5");

/** If its two stations are of the same kind, subtract {relief}, but do not go below 1. */
const sameKind = ({ relief }) => (effort, from, to, kinds) =>
  kinds[from] === kinds[to] ? Math.max(1, effort - relief) : effort;
example(() => costs(sameKind({ relief: 2 })) === "5,5,3" && costs(sameKind({ relief: 6 })) === "5,5,1");

/** If it is outward and leaves a station whose number is a multiple of {modulus} (as 0 is), add {fee}. */
const exitFee = ({ modulus, fee }) => (effort, from, to) => (to > from && from % modulus === 0 ? effort + fee : effort);
example(() => costs(exitFee({ modulus: 2, fee: 3 })) === "8,5,5");

// Rules on the fare. A trip has `inward` and `outward` steps, the kinds of its `first` and `last` stations, and
// can tell its `longest()` link and how many stations it `visits(kind)`.

/** If the trip has both inward and outward steps, add {turn}. */
const turning = ({ turn }) => (fare, trip) => (trip.inward > 0 && trip.outward > 0 ? fare + turn : fare);
example(() => [0, 1].map((inward) => turning({ turn: 3 })(10, { inward, outward: 2 })).join() === "10,13");

/**
 * Add {stamp} for every two stations of kind `{counted}` on the path, its ends included. One that is left over
 * adds nothing.
 */
const stamping = ({ stamp, counted }) => (fare, trip) => fare + stamp * Math.floor(trip.visits(counted) / 2);
example(() => stamping({ stamp: 3, counted: "a" })(10, { visits: (kind) => ({ a: 5 })[kind] }) === 16);

/** If the trip has more than {freeSteps}, add {extra} for each further step. */
const longTrip = ({ free, extra }) => (fare, trip) => fare + extra * Math.max(0, trip.inward + trip.outward - free);
example(() => [0, 4].map((inward) => longTrip({ free: 3, extra: 4 })(10, { inward, outward: 1 })).join() === "10,18");

/** If the trip has any steps, add the length (not the effort) of the longest link on its path. */
const longestLink = (fare, trip) => fare + trip.longest();
example(() => longestLink(10, { longest: () => 7 }) === 17);

/**
 * If the trip starts and ends at stations of different kinds, round the fare up to a multiple of {unit} (it
 * stays as it is if it is one already).
 */
const roundingUp = ({ unit }) => (fare, trip) => (trip.first !== trip.last ? Math.ceil(fare / unit) * unit : fare);
example(() => [..."ab"].map((last) => roundingUp({ unit: 4 })(9, { first: "a", last })).join() === "9,12");

// Which stations are inns.

const innsAmong = (isInn) => [0, 1, 2, 3].filter((at) => isInn(at, "abbb", [-1, 0, 1, 0])).join();

/** its kind is not `{kind}` */
const notOfKind = ({ kind }) => (at, kinds) => kinds[at] !== kind;
example(() => innsAmong(notOfKind({ kind: "a" })) === "1,2,3");

/** its kind is `{kind}` or its number is a multiple of {modulus} (as 0 is) */
const kindOrNumber = ({ kind, modulus }) => (at, kinds) => kinds[at] === kind || at % modulus === 0;
example(() => innsAmong(kindOrNumber({ kind: "a", modulus: 3 })) === "0,3");

/** it is station 0, or its kind differs from that of its parent */
const unlikeParent = (at, kinds, parents) => at === 0 || kinds[at] !== kinds[parents[at]];
example(() => innsAmong(unlikeParent) === "0,1,3");

// Questions.

/** Return an array with the {measure} of each trip, in order. */
const eachTrip = (results) => results;
example(() => eachTrip([4, -1, 4]).join() === "4,-1,4");

/**
 * Return the sum, over all trips `j` counted from 0, of `j + 1` times the {measure} of trip `j`.{note} With no
 * trips, return 0.
 */
const weightedSum = (results) => results.reduce((sum, result, j) => sum + (j + 1) * result, 0);
example(() => weightedSum([4, -1, 4]) === 14);

/**
 * Return an object with two keys: `total`, the sum of the {measure}s of all trips, and `worst`, the index from 0
 * of the trip with the greatest {measure}, the lowest index on a tie.{note} With no trips, they are 0 and -1.
 */
const totalAndWorst = (results) => ({
  total: results.reduce((sum, result) => sum + result, 0),
  worst: results.indexOf(results.reduce((best, result) => Math.max(best, result), -Infinity)),
});
example(() => JSON.stringify(totalAndWorst([-1, 4, 4])) === '{"total":7,"worst":1}');

const solver = ({ efforts, way, answer }) => (parents, lengths, kinds, starts, ends, stamina) => {
  const effortOf = (from, to) => efforts.reduce((so, rule) => rule(so, from, to, kinds), lengths[Math.max(from, to)]);
  const measure = way({ parents, lengths, kinds, stamina, effortOf });
  return answer(starts.map((start, i) => measure(start, ends[i])));
};

// The reference. Skew-binary jump pointers find the last station of a chain that passes a test, in logarithmic time.
const chains = (next) => {
  const steps = new Int32Array(next.length), jump = Int32Array.from(next.keys());
  next.forEach((to, at) => {
    if (to < 0) return;
    steps[at] = steps[to] + 1;
    const far = jump[to];
    jump[at] = steps[to] - steps[far] === steps[far] - steps[jump[far]] ? jump[far] : to;
  });
  const climb = (at, allowed) => {
    while (next[at] >= 0 && allowed(next[at])) at = allowed(jump[at]) ? jump[at] : next[at];
    return at;
  };
  return { steps, climb };
};

// `up` and `down` hold the efforts between each station and station 0, and `meeting` finds the top of a path.
const surveyed = (parents, effortOf) => {
  const n = parents.length, tree = chains(parents), up = [0], down = [0];
  const size = new Int32Array(n).fill(1), entry = new Int32Array(n), free = new Int32Array(n).fill(1);
  for (let at = n - 1; at > 0; at--) size[parents[at]] += size[at];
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
  return { depth: tree.steps, up, down, meeting };
};

const faresByJumps = ({ fares }) => ({ parents, lengths, kinds, effortOf }) => {
  const { depth, up, down, meeting } = surveyed(parents, effortOf), longerAbove = [], tallies = {};
  parents.forEach((other, at) => {
    while (other >= 0 && lengths[other] <= lengths[at]) other = longerAbove[other];
    longerAbove.push(other);
  });
  const records = chains(longerAbove);
  const tally = (kind, sums = []) => {
    parents.forEach((parent, at) => sums.push((sums[parent] ?? 0) + (kinds[at] === kind)));
    return sums;
  };
  return (start, end) => {
    const top = meeting(start, end), inward = depth[start] - depth[top], outward = depth[end] - depth[top];
    const record = (from) => (from === top ? 0 : lengths[records.climb(from, (at) => depth[at] > depth[top])]);
    const longest = () => Math.max(record(start), record(end));
    const visits = (kind, sums = (tallies[kind] ??= tally(kind))) =>
      sums[start] + sums[end] - 2 * sums[top] + (kinds[top] === kind);
    const trip = { inward, outward, first: kinds[start], last: kinds[end], longest, visits };
    return fares.reduce((fare, rule) => rule(fare, trip), up[start] - up[top] + down[end] - down[top]);
  };
};

// Greedy days from both ends are optimal until the top of the path is in reach. The rest takes 1 to 3 days.
const daysByJumps = ({ inn }) => ({ parents, kinds, stamina, effortOf }) => {
  const { depth, up, down, meeting } = surveyed(parents, effortOf), innAbove = [-1];
  for (const parent of parents.slice(1)) innAbove.push(inn(parent, kinds, parents) ? parent : innAbove[parent]);
  const inns = chains(innAbove);
  const daysAlong = (sums) => {
    const next = sums.map((sum, at) => {
      const stop = inns.climb(at, (other) => sum - sums[other] <= stamina);
      return stop === at ? -1 : stop;
    });
    const { steps, climb } = chains(next);
    return (origin, top) => {
      const isFar = (at) => sums[at] - sums[top] > stamina;
      const near = isFar(origin) ? next[climb(origin, isFar)] : origin;
      return near < 0 ? [-1, 0] : [near, steps[origin] - steps[near]];
    };
  };
  const forward = daysAlong(up), backward = daysAlong(down);
  return (start, end) => {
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
};

// The direct solutions.
const walk = (parents, effortOf, start, end) => {
  const there = [start], back = [end];
  while (there.at(-1) !== back.at(-1)) {
    const side = there.at(-1) > back.at(-1) ? there : back;
    side.push(parents[side.at(-1)]);
  }
  const path = [...there, ...back.reverse().slice(1)], efforts = path.slice(1).map((to, i) => effortOf(path[i], to));
  return { path, efforts, inward: there.length - 1, outward: back.length - 1 };
};

const faresOnFoot = ({ fares }) => ({ parents, lengths, kinds, effortOf }) => (start, end) => {
  const { path, efforts, inward, outward } = walk(parents, effortOf, start, end);
  const longest = () => Math.max(0, ...path.slice(1).map((to, i) => lengths[Math.max(path[i], to)]));
  const visits = (kind) => path.filter((at) => kinds[at] === kind).length;
  const trip = { inward, outward, first: kinds[start], last: kinds[end], longest, visits };
  return fares.reduce((fare, rule) => rule(fare, trip), efforts.reduce((sum, effort) => sum + effort, 0));
};

const daysOnFoot = ({ inn }) => ({ parents, kinds, stamina, effortOf }) => (start, end) => {
  const { path, efforts } = walk(parents, effortOf, start, end);
  let days = 0;
  for (let at = 0; at < efforts.length; days++) {
    let stop = at, spent = 0;
    for (let i = at; i < efforts.length && (spent += efforts[i]) <= stamina; i++) {
      if (i + 1 === efforts.length || inn(path[i + 1], kinds, parents)) stop = i + 1;
    }
    if (stop === at) return -1;
    at = stop;
  }
  return days;
};

const cases = ({ letters, tiring, most, large }) => function* (rng) {
  const makeCase = (n, trips, longest) => {
    const arms = n > 100 ? 2 : rng.randint(1, 3), forks = n > 100 ? 0.03 : 0.25;
    const parents = [-1], lengths = [0];
    for (let at = 1; at < n; at++) {
      parents.push(Math.max(0, at - arms * (rng.random() < forks ? 2 : 1)));
      lengths.push(rng.randint(1, longest));
    }
    const kinds = parents.map(() => rng.choice(letters)).join("");
    const stations = () => Array.from({ length: trips }, () => rng.randint(0, n - 1));
    const given = [parents, lengths, kinds, stations(), stations()];
    const stamina = n > 100 ? rng.randint(2000, 9000) : rng.randint(2 * longest + 4, 5 * longest + 16);
    return tiring ? [...given, stamina] : given;
  };
  yield* [makeCase(1, 1, 1), makeCase(2, 3, 9), makeCase(3, 0, 9)];
  for (let i = 0; i < 18; i++) yield makeCase(rng.randint(5, 9), rng.randint(3, 4), 9);
  for (let i = 0; i < 20; i++) yield makeCase(rng.randint(10, 30), rng.randint(8, 30), rng.choice([3, 9, 20]));
  for (const longest of large) yield makeCase(most, most, longest);
};
