"""What every built-in family must meet. benchmarks/builtin_teacher.py makes the wide checks."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_unbenchmaxxed import Answer, Recipe
from pytest_unbenchmaxxed._categories.functions.cases import LARGE_SIZE
from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._records import DIFFICULTIES
from pytest_unbenchmaxxed._values import decode, size
from tests.support.categories import installed
from tests.support.families import composed

NAMES = FAMILIES["python"]
ROOT = Path(__file__).parents[2]
HEAVY = pytest.mark.heavy
each_family = pytest.mark.parametrize("family", NAMES)

DIGEST = """
import hashlib, json, random
from pytest_unbenchmaxxed._families import FAMILIES
from tests.support.families import composed
from pytest_unbenchmaxxed import Recipe
from pytest_unbenchmaxxed._records import DIFFICULTIES

for turn in range(len(FAMILIES["python"])):
    for difficulty in DIFFICULTIES:
        task = composed("python", Recipe(seed="one", difficulty=difficulty, turn=turn))
        exec(task.generator, scope := {})
        cases = list(scope["generate_tests"](random.Random(1)))
        print(hashlib.sha256(json.dumps([task.source, cases]).encode()).hexdigest())
"""


def recipe(family, difficulty, seed="one"):
    return Recipe(seed=seed, difficulty=difficulty, turn=NAMES.index(family))


def load(code, name):
    exec(code, scope := {})
    return scope[name]


def test_families_are_taken_in_turn():
    taken = [composed("python", Recipe(seed="one", difficulty="easy", turn=5 + turn)) for turn in range(16)]
    assert [task.family for task in taken] == list(NAMES * 4)[5:21]


@HEAVY
def test_a_seed_gives_the_same_tasks_and_cases_whatever_the_hash_seed():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", DIGEST], env=os.environ | {"PYTHONHASHSEED": seed}, cwd=ROOT
        )
        for seed in "12"
    )
    assert first == second
    assert len(set(first.split())) == len(NAMES) * len(DIFFICULTIES)


@each_family
@pytest.mark.parametrize("difficulty", DIFFICULTIES)
def test_other_seeds_give_other_specs_and_valid_code(family, difficulty):
    tasks = [composed("python", recipe(family, difficulty, str(seed))) for seed in range(8)]
    assert len({task.spec for task in tasks}) == len({task.reference for task in tasks}) == len(tasks)
    for task in tasks:
        assert "solve(" in task.spec
        assert callable(load(task.reference, "solve"))
        assert callable(load(task.generator, "generate_tests"))


@each_family
@pytest.mark.parametrize("seed", ["one", pytest.param("two", marks=HEAVY)])
def test_naive_solution_equals_the_reference_on_small_cases(family, seed):
    task = composed("python", recipe(family, "hard", seed))
    reference, naive = load(task.reference, "solve"), load(task.naive, "solve")
    cases = load(task.generator, "generate_tests")(random.Random(seed))
    small = [json.dumps(case) for case in cases if size(case) < LARGE_SIZE]
    assert len(small) >= 30
    for case in small:
        assert json.dumps(naive(*json.loads(case))) == json.dumps(reference(*json.loads(case)))


@each_family
@pytest.mark.parametrize(
    "difficulty", ["easy", *(pytest.param(each, marks=HEAVY) for each in ("medium", "hard"))]
)
def test_task_passes_validation(family, difficulty, sandbox):
    category, wanted = installed("python"), recipe(family, difficulty)
    task = category.build(category.compose(wanted), wanted, 30, sandbox)
    assert (task.tests, task.features) == (30, {"family": family})


@pytest.mark.parametrize(
    "family", [NAMES[1], *(pytest.param(n, marks=HEAVY) for n in NAMES if n != NAMES[1])]
)
def test_naive_solution_times_out_on_the_large_case_only(family, sandbox):
    category, wanted = installed("python"), recipe(family, "hard")
    # Five tests hold one large one. Each costs the naive solution its whole time limit.
    task = category.build(category.compose(wanted).partition("\n## Naive\n")[0], wanted, 5, sandbox, own=True)
    answer = Answer(text=f"```python\n{composed('python', wanted).naive}\n```")
    verdicts = [outcome.verdict for outcome in category.grade(task, answer, sandbox)]
    large = [size(decode(text)) >= LARGE_SIZE for text in Problem.of(task).inputs]
    assert any(large)
    assert verdicts == ["timeout" if each else "pass" for each in large]
