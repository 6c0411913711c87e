"""Do the gate's statistics keep their promises? Seeded; its figures are in docs/gate.md.

    python benchmarks/gate_simulation.py

Exits 1 if an interval covers under 94% in any cell, or a candidate one margin worse passes over 3%.
"""

import functools
import itertools
import sys

import numpy as np

from pytest_unbenchmaxxed._scoring.intervals import Sample, decide

SUITES = 4000
SIZES = (12, 50, 200)
SCORES = (0.05, 0.2, 0.5, 0.8, 0.9, 0.95, 0.98)
CREDITS = ("all-or-nothing", "partial")
MARGIN = 0.1
TESTS = 30


def task_scores(rng, shape, score, credit):
    """Scores whose true mean is `score`. With partial credit, a missed task still passes some tests."""
    if credit == "all-or-nothing":
        return (rng.random(shape) < score).astype(float)
    when_missed = score / 2
    solved = rng.random(shape) < (score - when_missed) / (1 - when_missed)
    chance = rng.beta(2 * when_missed, 2 * (1 - when_missed), shape)
    return np.where(solved, 1.0, rng.binomial(TESTS, chance) / TESTS)


@functools.lru_cache(maxsize=4096)
def _interval(sorted_scores):
    return Sample.of_scores(np.frombuffer(sorted_scores)).interval()


@functools.lru_cache(maxsize=4096)
def _verdict(sorted_differences):
    return decide(Sample.of_differences(np.frombuffer(sorted_differences), [0]).interval(), -MARGIN)


def share_of(verdict, differences):
    return np.mean([_verdict(suite.tobytes()) == verdict for suite in np.sort(differences)])


def coverage(tasks, score, credit, suites):
    """How often the interval holds the true score."""
    rng = np.random.default_rng([1, tasks, round(score * 100)])
    intervals = [
        _interval(row.tobytes()) for row in np.sort(task_scores(rng, (suites, tasks), score, credit))
    ]
    return np.mean([low <= score <= high for low, high in intervals])


def false_passes(tasks, score, credit, related, suites):
    """How often a candidate that is exactly one margin worse than a baseline of `score` passes.

    A related candidate is the baseline with some tasks lost, so a lucky suite shows no difference at all.
    """
    rng = np.random.default_rng([2, tasks, round(score * 100)])
    baseline = task_scores(rng, (suites, tasks), score, credit)
    if related:
        candidate = baseline * (rng.random(baseline.shape) >= MARGIN / score)
    else:
        candidate = task_scores(rng, baseline.shape, score - MARGIN, credit)
    return share_of("pass", candidate - baseline)


def power(tasks, wins, losses, verdict, suites):
    """How often the gate says `verdict` when the candidate wins and loses these shares of tasks outright."""
    rng = np.random.default_rng([3, tasks])
    return share_of(
        verdict, rng.choice([1.0, -1.0, 0.0], (suites, tasks), p=[wins, losses, 1 - wins - losses])
    )


def print_table(corner, sizes, rows):
    print(f"\n| {corner} | " + " | ".join(f"{tasks} tasks" for tasks in sizes) + " |")
    print("|---" + "|--:" * len(sizes) + "|")
    for name, cells in rows.items():
        print(f"| {name} | " + " | ".join(f"{cell:.1%}" for cell in cells) + " |", flush=True)


def main():
    covered = {
        credit: [min(coverage(tasks, score, credit, SUITES) for score in SCORES) for tasks in SIZES]
        for credit in CREDITS
    }
    print_table("Coverage, worst cell", SIZES, covered)

    baselines = list(itertools.product([score for score in SCORES if score > MARGIN], (True, False)))
    passed = {
        credit: [max(false_passes(n, score, credit, kin, SUITES) for score, kin in baselines) for n in SIZES]
        for credit in CREDITS
    }
    print_table("False passes, worst cell", SIZES, passed)

    sizes = (12, 50, 100, 200, 400)
    cases = {
        "Equal, never disagree: pass": (0, 0, "pass"),
        "Equal, disagree on 10% of tasks: pass": (0.05, 0.05, "pass"),
        "Equal, disagree on 20%: pass": (0.1, 0.1, "pass"),
        "Equal, disagree on 30%: pass": (0.15, 0.15, "pass"),
        "0.1 better, disagree on 20%: pass": (0.15, 0.05, "pass"),
        "0.2 worse, disagree on 30%: fail": (0.05, 0.25, "fail"),
        "0.4 worse, disagree on 50%: fail": (0.05, 0.45, "fail"),
    }
    print_table(
        "Candidate", sizes, {k: [power(n, *case, SUITES) for n in sizes] for k, case in cases.items()}
    )
    return int(np.min(list(covered.values())) < 0.94 or np.max(list(passed.values())) > 0.03)


if __name__ == "__main__":
    sys.exit(main())
