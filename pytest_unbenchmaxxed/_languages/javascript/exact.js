// Follows a reference whose dividends call it: see `numbers.guard_remainders`.
;function ubx_exact(value) {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && isFinite(value)) {
    throw new RangeError("ubx: rounded");
  }
  return value;
}
