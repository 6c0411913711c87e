"""What does stopping early save, and does the error rate hold? Seeded; its figures are in docs/gate.md.

    python -m benchmarks.stopping_simulation

Runs are judged by the gate's own code, and pay for their last wave in full. Exits 1 if a target is missed.
"""

import functools
import itertools
import sys

import numpy as np

from benchmarks.gate_simulation import MARGIN, task_scores
from pytest_unbenchmaxxed._run.stopping import wave_size
from pytest_unbenchmaxxed._scoring import betting
from pytest_unbenchmaxxed._scoring.checks import Check, Looking, Side
from pytest_unbenchmaxxed._scoring.intervals import Sample

RUNS = 4000
CEILING = 400
CONCURRENCY = 4
EARLY = Looking(None, stop_early=True)
MOST_FALSE_PASSES = 0.03
# Shares of tasks won and lost, the right verdict, and two targets: mean tasks, share of right verdicts.
CASES = {
    "Identical": (0, 0, "pass", 65, 1),
    "Equal, disagree on 10%": (0.05, 0.05, "pass", 125, 0.98),
    "Equal, disagree on 20%": (0.1, 0.1, "pass", CEILING, 0),
    "Equal, disagree on 30%": (0.15, 0.15, "pass", CEILING, 0),
    "0.1 better, disagree on 20%": (0.15, 0.05, "pass", 60, 0.98),
    "0.2 worse, disagree on 30%": (0.05, 0.25, "fail", CEILING, 0),
    "0.4 worse, disagree on 50%": (0.05, 0.45, "fail", 50, 0.98),
    "Always wrong, against 0.8": (0, 0.8, "fail", 25, 1),
}
BASELINES = list(itertools.product((0.5, 0.8, 0.98), ("all-or-nothing", "partial"), (True, False)))
FIRST_LOOKS = (36, 100, 200)


def side(scores):
    return Side(scores, (scores == 1).astype(float), np.zeros(len(scores)), np.zeros(len(scores)))


def judge(candidate, baseline, looking):
    return Check(side(candidate), side(baseline), -MARGIN, looking)


def bought(needed):
    """The tasks of all the waves up to the one that holds the deciding task."""
    done = 0
    while done < needed:
        done += wave_size(done, CONCURRENCY)
    return min(done, CEILING)


def savings(wins, losses, verdict, runs):
    """The tasks that each run pays for, and how often its verdict is the right one."""
    rng = np.random.default_rng([4, round(wins * 100), round(losses * 100)])
    draws = rng.random((runs, CEILING))
    # A fifth of the tasks is too hard for both.
    ties = (draws < 0.8) & (draws >= wins + losses)
    candidates, baselines = ties | (draws < wins), ties | ((draws >= wins) & (draws < wins + losses))
    found = [
        judge(1.0 * one, 1.0 * other, EARLY).finding for one, other in zip(candidates, baselines, strict=True)
    ]
    return np.array([bought(each.tasks) for each in found]), np.mean(
        [each.verdict == verdict for each in found]
    )


def one_margin_worse(score, credit, related, runs):
    """Pairs of a candidate and a baseline. A related candidate is the baseline with some tasks lost."""
    rng = np.random.default_rng([5, round(score * 100)])
    baseline = task_scores(rng, (runs, CEILING), score, credit)
    if related:
        return zip(baseline * (rng.random(baseline.shape) >= MARGIN / score), baseline, strict=True)
    return zip(task_scores(rng, baseline.shape, score - MARGIN, credit), baseline, strict=True)


@functools.lru_cache(maxsize=4096)
def _passes_fixed_look(sorted_differences):
    return Sample.of_differences(np.frombuffer(sorted_differences), [0]).lower() >= -MARGIN


def ever_passes(candidate, baseline):
    """When stopping early, and after each of the `FIRST_LOOKS` when the suite then grows task by task.

    Any pass on the way is taken, even after a fail. A `Check` for each would take ten times as long.
    """
    differences = candidate - baseline
    evidence = betting.evidence(differences, -MARGIN, -1.0)
    return [evidence.max() >= betting.enough(EARLY.tail)] + [
        _passes_fixed_look(np.sort(differences[:tasks]).tobytes())
        or evidence[tasks:].max() >= betting.enough(Looking(tasks).tail)
        for tasks in FIRST_LOOKS
    ]


def false_passes(cell, runs):
    return np.mean([ever_passes(*pair) for pair in one_margin_worse(*cell, runs)], axis=0)


def coverage(cell, runs):
    """How often the interval at which a run stops holds the true difference."""
    intervals = [judge(*pair, EARLY).interval for pair in one_margin_worse(*cell, runs)]
    return np.mean([low <= -MARGIN <= high for low, high in intervals])


def main():
    missed = []
    print("| Candidate | Verdict | Reached | Mean tasks | 9 runs in 10 need at most |\n|---|---|--:|--:|--:|")
    for name, (wins, losses, verdict, most_tasks, least_right) in CASES.items():
        tasks, right = savings(wins, losses, verdict, RUNS)
        print(f"| {name} | {verdict} | {right:.1%} | {tasks.mean():.0f} | {np.quantile(tasks, 0.9):.0f} |")
        missed += [name] * bool(tasks.mean() > most_tasks or right < least_right)
    print(f"\nFalse passes, in the worst of {len(BASELINES)} kinds of baseline:")
    passed = np.max([false_passes(cell, RUNS) for cell in BASELINES], axis=0)
    for first_look, worst in zip((None, *FIRST_LOOKS), passed, strict=True):
        name = f"growing at will from {first_look} tasks" if first_look else "stopping early"
        print(f"  {name}: {worst:.1%}", flush=True)
        missed += [name] * bool(worst > MOST_FALSE_PASSES)
    covered = min(coverage(cell, RUNS // 8) for cell in BASELINES)
    print(f"The interval after stopping holds the true difference at least {covered:.1%} of the time")
    missed += ["coverage"] * bool(covered < 0.95)
    print("Missed: " + ", ".join(missed) if missed else "All targets are met")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
