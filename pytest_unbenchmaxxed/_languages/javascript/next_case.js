// Follows a task's generator: see `Language.generator_wrapper`. The sandbox calls it for one case at a time.
;function ubx_next_case(seed, cap) {
  // sfc32, whose 128 bits of state are the seed.
  const makeRng = (number) => {
    let [a, b, c, d] = seed.match(/.{8}/g).map((hex) => parseInt(hex, 16));
    a ^= number;
    const word = () => {
      const sum = (a + b + d) | 0;
      d = (d + 1) | 0;
      a = b ^ (b >>> 9);
      b = (c + (c << 3)) | 0;
      c = (((c << 21) | (c >>> 11)) + sum) | 0;
      return sum >>> 0;
    };
    for (let i = 0; i < 20; i++) word();

    const random = () => ((word() >>> 5) * 2 ** 26 + (word() >>> 6)) / 2 ** 53;
    const uniform = (low, high) => low + random() * (high - low);
    const randint = (low, high) => {
      if (!Number.isSafeInteger(low) || !Number.isSafeInteger(high) || low > high) {
        throw new RangeError(`rng.randint(${low}, ${high}) needs two integers below 2^53, the lower first`);
      }
      return Math.min(high, low + Math.floor(random() * (high - low + 1)));
    };
    const choice = (items) => {
      if (!items.length) throw new RangeError("rng.choice needs an array or string that is not empty");
      return items[randint(0, items.length - 1)];
    };
    const shuffle = (items) => {
      for (let i = items.length - 1; i > 0; i--) {
        const j = randint(0, i);
        [items[i], items[j]] = [items[j], items[i]];
      }
      return items;
    };
    const sample = (items, count) => {
      const all = [...items];
      if (!(count >= 0 && count <= all.length)) throw new RangeError("rng.sample has too few items");
      return shuffle(all).slice(0, count);
    };
    return Object.assign(() => random(), { random, uniform, randint, choice, shuffle, sample });
  };

  // Two runs are moments apart. A clock of their own makes even the year differ, so that its use is caught.
  const scrambleClock = () => {
    const offset = Math.floor(Math.random() * 1e13);
    const realNow = Date.now;
    Date.now = () => realNow() + offset;
    globalThis.Date = new Proxy(Date, {
      construct: (real, parts, target) => Reflect.construct(real, parts.length ? parts : [Date.now()], target),
    });
  };

  function* allCases() {
    scrambleClock();
    for (let number = 0; ; number++) {
      const cases = ubx_next_case.generate(makeRng(number));
      if (!cases?.[Symbol.iterator]) throw new TypeError("generate_tests must yield or return arrays of arguments");
      let count = 0;
      for (const each of cases) {
        yield Array.isArray(each) ? each : "not an array";
        if (++count === cap) break;
      }
      yield null;
    }
  }

  return (ubx_next_case.cases ??= allCases()).next().value;
}
ubx_next_case.generate =
  typeof generate_tests === "function" ? generate_tests : (module.exports.generate_tests ?? module.exports);
