"""Grades the ladder of solvers on fresh search tasks, as answers are graded.

    python -m benchmarks.search_ladder --tasks 30
    python -m benchmarks.search_ladder --tasks 12 --only tailored --busy 4
    python -m benchmarks.search_ladder --tasks 12 --only tailored --half-speed

Exits with 1 unless each solver is clearly above the one before it, by the product's own interval.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from unittest.mock import patch

from benchmarks.search_ladder.solvers import ladder
from pytest_unbenchmaxxed._categories.search import problem
from pytest_unbenchmaxxed._categories.search.category import SearchCategory
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._families.assembly import assemble
from pytest_unbenchmaxxed._records import DIFFICULTIES, Answer, Recipe
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._scoring.intervals import Sample
from pytest_unbenchmaxxed._seeds import derive

NAMES = FAMILIES["search"]
HALF_SPEED = """
import signal, time

def waste(*_):
    global resumed
    resumed = 2 * time.thread_time() - resumed
    while time.thread_time() < resumed:
        pass
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)

resumed = time.thread_time()
signal.signal(signal.SIGVTALRM, waste)
signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
"""
"""Wastes as much CPU time as the code uses, every few milliseconds."""


def scores(number: int, seed: str, only: str | None, sandbox: Sandbox) -> dict[str, float]:
    difficulty = DIFFICULTIES[(number + number // len(NAMES)) % len(DIFFICULTIES)]
    recipe, category = Recipe(seed=derive(seed, number), difficulty=difficulty, turn=number), SearchCategory()
    task, found = category.build(category.compose(recipe), recipe, 0, sandbox), {}
    for name, solver in ladder(task.features["family"], task.data["rules"]).items():
        if only in (None, name):
            outcomes = category.grade(task, Answer(text=fenced(assemble(solve=solver), "python")), sandbox)
            found[name] = fmean(outcome.verdict == "pass" for outcome in outcomes)
            if failures := {outcome.verdict for outcome in outcomes} - {"pass", "suboptimal"}:
                print(f"task {number}, {name}: {', '.join(failures)}", flush=True)
    return found


def spin() -> None:
    while True:
        pass


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--seed", default="ladder")
    parser.add_argument("--only", help="one solver")
    parser.add_argument("--busy", type=int, default=0, help="busy processes a core")
    parser.add_argument("--half-speed", action="store_true")
    options = parser.parse_args()
    for _ in range(options.busy * cores()):
        multiprocessing.Process(target=spin, daemon=True).start()
    driver = problem.driver() + HALF_SPEED * options.half_speed
    with (
        patch.object(problem, "driver", lambda: driver),
        contextlib.closing(open_sandbox("auto")) as sandbox,
        ThreadPoolExecutor(cores()) as pool,
    ):
        print(f"An instance gets {problem.allowance(sandbox)} s.", flush=True)
        rows = list(
            pool.map(lambda each: scores(each, options.seed, options.only, sandbox), range(options.tasks))
        )
    print(f"{'':<10}" + "".join(f"{name:>14}" for name in rows[0]))
    groups = {family: rows[place :: len(NAMES)] for place, family in enumerate(NAMES[: options.tasks])}
    for label, group in (groups | {"all": rows}).items():
        print(f"{label:<10}" + "".join(f"{fmean(row[name] for row in group):>14.3f}" for name in rows[0]))
    lows = []
    for below, above in itertools.pairwise(rows[0]):
        low, high = Sample.of_differences(
            *([row[name] for row in rows] for name in (above, below)), ()
        ).interval()
        wins = sum(row[above] > row[below] for row in rows)
        print(f"{above} over {below}: {low:+.3f} to {high:+.3f}, and better on {wins} of {len(rows)} tasks")
        lows.append(low)
    return min(lows, default=1) <= 0


if __name__ == "__main__":
    sys.exit(main())
