"""The built-in teacher at scale: first-try acceptance, cross-solving, and the time for 50 tasks.

Run it on an idle machine with two cores. It exits with 1 if a target is missed.
"""

import argparse
import contextlib
import os
import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._categories.functions.problem import Problem, same_result
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._families import FAMILIES, family_for
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe, Task
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive

TESTS = 30
THREADS = 2
TIMED_TASKS = 50
TARGET_SECONDS = 30
TARGET_ACCEPTED = 0.99


def recipes(seed: str, count: int) -> list[Recipe]:
    """Every family meets every difficulty in turn."""
    size = len(FAMILIES["python"])
    return [
        Recipe(seed=derive(seed, turn), difficulty=DIFFICULTIES[(turn // size + turn % size) % 3], turn=turn)
        for turn in range(count)
    ]


def build(recipe: Recipe, sandbox: Sandbox) -> Task | str:
    """The task, or why it was rejected."""
    category = PythonCategory()
    try:
        return category.build(category.compose(recipe), recipe, TESTS, sandbox)
    except Rejected as rejection:
        return f"{family_for('python', recipe)}, {recipe.difficulty}: {rejection.reason}"


def solves(reference: str, problem: Problem, sandbox: Sandbox) -> bool:
    # A short test nearly always settles it, and is cheap to send.
    tests = sorted(zip(problem.inputs, problem.expected, strict=True), key=lambda test: len(test[0]))
    for batch in (tests[8:12], tests):
        calls = sandbox.run(reference, "solve", [given for given, _ in batch], [1.0] * len(batch))
        with contextlib.closing(calls):
            for (_, expected), call in zip(batch, calls, strict=True):
                if call.status != "ok" or not same_result(expected, call.value):
                    return False
    return True


def cross_solved(tasks: list[Task], sandbox: Sandbox, pool: ThreadPoolExecutor) -> list[bool]:
    """For each ordered pair of one family, whether the first's reference solves the second."""
    pairs = [(a, b) for a in tasks for b in tasks if a is not b and a.features == b.features]
    return list(
        pool.map(lambda pair: solves(Problem.of(pair[0]).reference, Problem.of(pair[1]), sandbox), pairs)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=500)
    parser.add_argument("--seed", default=secrets.token_hex(8))
    options = parser.parse_args()
    if options.tasks < 1:
        parser.error("--tasks must be at least 1")
    wanted = recipes(options.seed, options.tasks)
    timed = min(TIMED_TASKS, options.tasks)
    print(f"seed {options.seed}, {THREADS} threads on {os.cpu_count()} cores")

    with contextlib.closing(open_sandbox("auto")) as sandbox, ThreadPoolExecutor(THREADS) as pool:
        start = time.perf_counter()
        built = list(pool.map(lambda recipe: build(recipe, sandbox), wanted[:timed]))
        seconds, allowed = time.perf_counter() - start, TARGET_SECONDS * timed / TIMED_TASKS
        print(f"{timed} tasks composed and validated in {seconds:.1f} s (target: under {allowed:.0f} s)")

        built += pool.map(lambda recipe: build(recipe, sandbox), wanted[timed:])
        tasks = [each for each in built if isinstance(each, Task)]
        print(f"{len(tasks)} of {len(built)} accepted at the first try (target: {TARGET_ACCEPTED:.0%})")
        for reason, count in Counter(each for each in built if isinstance(each, str)).most_common():
            print(f"  {count} x {reason}")
        caught, mutants = (
            sum(float(task.checks[key]) for task in tasks) for key in ("mutants_caught", "mutants")
        )
        print(f"{caught:.0f} of {mutants:.0f} distinguishable mutants caught")

        solved = cross_solved(tasks, sandbox, pool)
        print(f"{sum(solved)} of {len(solved)} pairs within a family share a solution (target: 0)")

    return int(seconds >= allowed or len(tasks) < TARGET_ACCEPTED * len(built) or any(solved))


if __name__ == "__main__":
    raise SystemExit(main())
