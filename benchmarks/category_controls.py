"""Scores the controls on built-in tasks of a category.

    python benchmarks/category_controls.py worlds writing tools -n 100

Exits with 1 unless the reference scores 1 and the mutant lies between it and the examples control.
"""

import argparse
import contextlib
import sys
from collections import Counter, defaultdict
from statistics import fmean

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._categories.protocol import Category, Control, Rejected
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe, Task
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive

ATTEMPTS = 6


def built_in(category: Category, seed: str, number: int, sandbox: Sandbox, rejected: Counter[str]) -> Task:
    turn, level = divmod(number, len(DIFFICULTIES))
    for attempt in range(ATTEMPTS):
        recipe = Recipe(seed=derive(seed, number, attempt), difficulty=DIFFICULTIES[level], turn=turn)
        try:
            return category.build(category.compose(recipe), recipe, category.test_count(30), sandbox)
        except Rejected as error:
            rejected[error.reason] += 1
    sys.exit(f"{category.name}: {ATTEMPTS} tasks in a row were rejected: {dict(rejected)}")


def score(category: Category, control: Control, task: Task, seed: str, sandbox: Sandbox) -> float:
    outcomes = category.grade(task, category.control(control, task, seed, sandbox), sandbox)
    return fmean(outcome.verdict == "pass" for outcome in outcomes)


def measure(category: Category, count: int, seed: str, sandbox: Sandbox) -> bool:
    category.check(sandbox)
    rejected = Counter[str]()
    rows: dict[str, list[list[float]]] = defaultdict(list)
    chances = []
    for number in range(count):
        task = built_in(category, seed, number, sandbox, rejected)
        scores = [
            score(category, control, task, derive(seed, number), sandbox) for control in category.controls
        ]
        for group in ("all", DIFFICULTIES[number % len(DIFFICULTIES)], task.features.get("family")):
            if group:
                rows[group].append(scores)
        if "chance" in task.checks:
            chances.append(float(task.checks["chance"]))
    means = {group: [fmean(column) for column in zip(*found, strict=True)] for group, found in rows.items()}
    print(f"\n{category.name:<16}{'tasks':>6}" + "".join(f"{control:>11}" for control in category.controls))
    for group in sorted(rows, key=lambda group: (group != "all", group not in DIFFICULTIES)):
        print(f"{group:<16}{len(rows[group]):>6}" + "".join(f"{mean:>11.2f}" for mean in means[group]))
    if chances:
        print(f"chance level, as validation measured it: {fmean(chances):.2f}")
    print(f"rejected and redrawn: {dict(rejected) or 'none'}")
    overall = dict(zip(category.controls, means["all"], strict=True))
    return overall["examples"] < overall["mutant"] < overall["reference"] == 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("categories", nargs="+", choices=registry.names())
    parser.add_argument("-n", type=int, default=100, help="tasks a category, spread over the difficulties")
    parser.add_argument("--seed", default="controls")
    parser.add_argument("--sandbox", default="auto")
    options = parser.parse_args()
    if options.n < 1:
        parser.error("-n must be at least 1")
    try:
        with contextlib.closing(open_sandbox(options.sandbox)) as sandbox:
            categories = map(registry.category, options.categories)
            sound = [measure(category, options.n, options.seed, sandbox) for category in categories]
    except UsageError as error:
        parser.error(str(error))
    return 0 if all(sound) else 1


if __name__ == "__main__":
    sys.exit(main())
