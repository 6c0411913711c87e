"""Does --ubx-watch stay quiet on a steady model, and notice a drop? Seeded; its figures are in docs/watch.md.

    python -m benchmarks.watch_simulation [HISTORIES]

Exits 1 if a steady model raises an alarm in over 5% of histories, if the median drop from 0.8 to 0.6 takes
over 5 nights to notice, or if a collapse on the third night is missed.
"""

import sys

import numpy as np

from benchmarks.gate_simulation import task_scores
from pytest_unbenchmaxxed._scoring.drops import follow

HISTORIES = 2000
TASKS = 30
STEADY_NIGHTS = 10


def nights(rng, levels, kind="all-or-nothing", tasks=TASKS):
    """Each night's score. With `same tasks`, each task keeps its own chance, and a drop scales them all."""
    levels = np.asarray(levels)
    if kind == "same tasks":
        chances = rng.beta(levels[0], 1 - levels[0], tasks)
        return (rng.random((len(levels), tasks)) < np.outer(levels / levels[0], chances)).mean(axis=1)
    if kind == "partial":
        return task_scores(rng, (len(levels), tasks), levels[:, None], kind).mean(axis=1)
    return rng.binomial(tasks, levels) / tasks


def drops(rng, levels, kind="all-or-nothing", tasks=TASKS):
    return follow(nights(rng, levels, kind, tasks), [tasks] * len(levels)).drops


def false_alarms(histories, level, kind="all-or-nothing", tasks=TASKS, length=100):
    rng = np.random.default_rng([1, round(level * 100), tasks, length])
    return np.mean([bool(drops(rng, [level] * length, kind, tasks)) for _ in range(histories)])


def delays(histories, before, after, kind="all-or-nothing", steady=STEADY_NIGHTS, length=30):
    """Nights to notice, where the drop's own night is 1, and the share dated to within one night."""
    rng = np.random.default_rng([2, round(before * 100), round(after * 100), steady])
    waits, dated = [], []
    for _ in range(histories):
        scores = nights(rng, [before] * steady + [after] * length, kind)
        first = next(iter(follow(scores, [TASKS] * len(scores)).drops), None)
        if first and first.noticed < steady:
            continue
        waits.append(first.noticed - steady + 1 if first else np.inf)
        if first:
            (told,) = follow(scores[: first.noticed + 1], [TASKS] * (first.noticed + 1)).drops
            dated.append(abs(told.began - steady) <= 1)
    return np.array(waits), np.mean(dated)


def main(histories=HISTORIES):
    kept = True
    print("A steady model: histories with a false alarm")
    for level, kind, tasks, length in (
        *((level, "all-or-nothing", TASKS, 100) for level in (0.2, 0.5, 0.8, 0.95)),
        (0.8, "all-or-nothing", 12, 100),
        (0.8, "all-or-nothing", 200, 100),
        (0.8, "partial", TASKS, 100),
        (0.8, "same tasks", TASKS, 100),
        (0.8, "all-or-nothing", TASKS, 365),
    ):
        share = false_alarms(histories, level, kind, tasks, length)
        kept &= share <= 0.05 or length > 100
        print(f"  {level}, {kind}, {tasks} tasks, {length} nights: {share:.1%}", flush=True)
    print("A drop: nights to notice it")
    for before, after, kind, steady in (
        *((0.8, 0.6, kind, STEADY_NIGHTS) for kind in ("all-or-nothing", "partial", "same tasks")),
        (0.8, 0.4, "all-or-nothing", STEADY_NIGHTS),
        (0.8, 0.7, "all-or-nothing", 30),
        (0.8, 0.0, "all-or-nothing", 2),
        (0.8, 0.1, "all-or-nothing", 2),
    ):
        waits, dated = delays(histories, before, after, kind, steady)
        median, most = np.quantile(waits, [0.5, 0.9], method="higher")
        kept &= {0.6: median <= 5, 0.0: waits.max() == 1}.get(after, True)
        print(
            f"  {before} to {after}, {kind}, after {steady} nights: median {median:g}, nine in ten {most:g}, "
            f"on its own night {np.mean(waits == 1):.1%}, dated to within a night {dated:.0%}",
            flush=True,
        )
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
