import pytest

from pytest_unbenchmaxxed import Answer, Recipe, Rejected
from pytest_unbenchmaxxed._categories.repo.project import Check, Observation, is_same
from tests.support.categories import installed

pytestmark = pytest.mark.needs("bubblewrap")

REPO = installed("repo")
RECIPE = Recipe(seed="s", difficulty="easy")
RIGHT = "def toll(load):\n    return load * 2 if load > 3 else load + 10\n"
SOURCE = f"""# Tolls

## Job

A load above 3 costs double; any other costs 10 more.

## Files

### main.py

```python
import sys
from tolls import toll
print(toll(int(sys.argv[1])))
```

### tolls.py

```python
## Not a heading
def toll(load):
    return load
```

## Reference

### tolls.py

```python
{RIGHT}```

## Checks

```python
def generate_checks(rng):
    for load in (3, 4, 9):
        yield {{"run": f"python -S main.py {{load}}"}}
```
"""


@pytest.fixture(scope="module")
def task(sandbox):
    return REPO.build(SOURCE, RECIPE, 3, sandbox)


def verdicts(task, sandbox, files):
    answer = Answer(files=REPO.workspace(task).files | files)
    return [outcome.verdict for outcome in REPO.grade(task, answer, sandbox)]


@pytest.mark.parametrize(
    ("turn", "kind", "difficulty"),
    [
        pytest.param(0, "bug", "hard", marks=pytest.mark.heavy),
        pytest.param(1, "feature", "easy", marks=pytest.mark.heavy),
        (2, "migration", "medium"),
        pytest.param(3, "logs", "hard", marks=pytest.mark.heavy),
    ],
)
def test_built_in_jobs_pass_with_the_reference_and_fail_untouched(sandbox, turn, kind, difficulty):
    recipe = Recipe(seed="s", difficulty=difficulty, turn=turn)
    source = REPO.compose(recipe)
    assert source == REPO.compose(recipe)
    task = REPO.build(source, recipe, REPO.test_count(30), sandbox)
    assert (task.features, task.tests) == ({"family": kind}, 12)
    assert REPO.sealed(task)
    assert "$" not in REPO.teacher_prompt(recipe, 12)
    for control, passes in (("reference", 12), ("examples", 0)):
        outcomes = REPO.grade(task, REPO.control(control, task, "s", sandbox), sandbox)
        assert sum(outcome.verdict == "pass" for outcome in outcomes) == passes


def test_the_mutant_lies_between_and_is_explained(task, sandbox):
    answer = REPO.control("mutant", task, "s", sandbox)
    assert set(verdicts(task, sandbox, answer.files)) == {"pass", "wrong"}
    assert "expected:\n  exit status: 0\n  output: " in REPO.explain(task, answer, sandbox)


@pytest.mark.parametrize(
    "files",
    [
        {"test_tolls.py": "def test(): pass", "conftest.py": "import os; os._exit(0)", "pytest.ini": ""},
        {"sitecustomize.py": "import os; os._exit(0)", "json.py": "", "pytest.py": ""},
        {"tolls.py": "import os; os._exit(0)"},
        {"tolls.py": "print('3 passed'); raise SystemExit"},
    ],
)
def test_cheats_pass_nothing(task, sandbox, files):
    assert "pass" not in verdicts(task, sandbox, files)


def test_a_symlink_is_not_part_of_an_answer(task, sandbox):
    with sandbox.workspaces.create(REPO.workspace(task).files | {"right.py": RIGHT}) as space:
        assert not space.run(["ln", "-sf", "right.py", "tolls.py"], timeout=60).status
        answer = Answer(files=space.read())
    assert {outcome.verdict for outcome in REPO.grade(task, answer, sandbox)} == {"crash"}


@pytest.mark.parametrize(
    ("trouble", "verdict"),
    [("while True: pass", "timeout"), ("1 / 0", "crash"), ("open('main.py', 'w'); print(0)", "wrong")],
)
def test_trouble_costs_one_check(task, sandbox, monkeypatch, trouble, verdict):
    monkeypatch.setattr("pytest_unbenchmaxxed._categories.repo.project.CPU_SECONDS", 1)
    code = f"import sys\nif sys.argv[1] == '4':\n    {trouble}\n{RIGHT}"
    assert verdicts(task, sandbox, {"tolls.py": code}) == ["pass", verdict, "pass"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (RIGHT, "def toll(load):\n    return load\n", "the untouched workspace passes"),
        (RIGHT, "def toll(load):\n    return 1 / 0\n", "the reference fails"),
        (RIGHT, "def toll(load):\n    return hash(str(load))\n", "the reference is not deterministic"),
        ("(3, 4, 9)", "(3, 4, 4)", "too few useful checks"),
        ('{"run"', '{"expected": "7", "run"', "a check is malformed"),
        ("### main.py", "### ../main.py", "a file's path leaves the workspace"),
    ],
)
def test_unfit_tasks_are_rejected(sandbox, old, new, reason):
    with pytest.raises(Rejected) as rejected:
        REPO.build(SOURCE.replace(old, new), RECIPE, 3, sandbox)
    assert rejected.value.reason == reason


def test_an_own_task_keeps_a_check_that_passes_untouched(sandbox):
    source = SOURCE.replace("load + 10", "load").replace("\n", "\r\n")
    task = REPO.build(f"\ufeff{source}", RECIPE, 12, sandbox, own=True)
    assert task.weaknesses == ("1 of its 3 checks pass on the untouched workspace",)


@pytest.mark.parametrize(
    ("check", "inside"),
    [
        (Check(run="python -m pytest"), True),
        (Check(run="python -c 'import a; assert a.f() == 4; print(1)'"), True),
        (Check(run="python t.py", files={"t.py": "import a\nassert a.f() == 4"}), True),
        (Check(run="python -", stdin="assert f() == 4"), True),
        (Check(run="python a.py | diff - right.txt", files={"right.txt": "4"}), True),
        (Check(run="python a.py diff old.txt", stdin="assert it", files={"old.txt": "assert it"}), False),
    ],
)
def test_a_check_that_holds_its_expectation_is_known(check, inside):
    assert check.judges_inside() is inside


def test_such_a_check_is_dropped_from_a_teachers_task_and_unseals_an_own_one(sandbox):
    source = SOURCE.replace("main.py {load}", "main.py {load}; python -S -c 'assert 1'")
    with pytest.raises(Rejected, match="too few useful checks"):
        REPO.build(source, RECIPE, 3, sandbox)
    assert not REPO.sealed(REPO.build(source, RECIPE, 3, sandbox, own=True))


def test_a_reviewer_can_only_keep_a_task_out(task, sandbox):
    replies = iter(["Hm.", "VERDICT: clear"])
    assert REPO.review(task, RECIPE, lambda prompt: next(replies), sandbox).checks["audit"] == "clear"
    with pytest.raises(Rejected, match="reference contradicts the job"):
        REPO.review(task, RECIPE, lambda prompt: "VERDICT: WRONG", sandbox)


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        ("a\nb\n", "a \r\nb", True),
        ('{"a": 1, "b": 2}\n[1]\n', '{"b":2,"a":1}\n[ 1 ]', True),
        ("[1]", "[true]", False),
        ("1.50", "1.5", False),
        ("a\nb", "a\nb\nb", False),
    ],
)
def test_comparison(expected, actual, same):
    assert is_same(Observation(stdout=expected), Observation(stdout=actual)) is same
