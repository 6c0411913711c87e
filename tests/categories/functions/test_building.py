from pathlib import Path

import pytest

from pytest_unbenchmaxxed import Answer, Rejected
from pytest_unbenchmaxxed._languages import OUT_OF_STEPS
from pytest_unbenchmaxxed._languages.python import PYTHON
from pytest_unbenchmaxxed._values import decode, size
from tests.support.function_tasks import GENERATOR, REFERENCE, SPEC, recipe, task_file

LIST = "[rng.randint(1, 99) for _ in range(rng.randint(2, 6))]"
LISTS = f"def generate_tests(rng):\n    for _ in range(40): yield [{LIST}]"
SUM = "def solve(xs): return sum(xs)"


def inputs(task):
    return [decode(text) for text in task.data["inputs"]]


def test_a_sound_task(toll_task):
    cases = inputs(toll_task)
    assert toll_task.tests == len(cases) == len(set(map(repr, cases))) == 30
    assert toll_task.checks["large_tests"] == sum(size(case) >= 1000 for case in cases) == 6
    assert toll_task.checks["mutants_caught"] == toll_task.checks["mutants"] > 8
    assert SPEC in toll_task.prompt
    assert toll_task.prompt.count("\n-> ") == 3
    assert [[], 3] in cases
    assert not any(f"solve({loads}, {limit})" in toll_task.prompt for loads, limit in cases)
    assert "total" not in toll_task.prompt


def test_the_example_in_the_docs_is_sound(python, sandbox):
    page = (Path(__file__).parents[3] / "docs" / "tasks.md").read_text(encoding="utf-8")
    assert python.build(page.split("````")[1].removeprefix("markdown"), recipe(), 30, sandbox).tests == 30


def test_the_seed_alone_decides_the_task(python, sandbox, toll_task):
    assert python.build(task_file(), recipe("medium"), 30, sandbox) == toll_task
    assert python.build(task_file(), recipe("medium", "other"), 30, sandbox).data != toll_task.data


@pytest.mark.parametrize("tests", [5, 7, 300])
def test_any_number_of_tests(python, sandbox, tests):
    task = python.build(task_file(), recipe("hard"), tests, sandbox)
    assert task.tests == len(task.data["expected"]) == tests
    assert task.checks["large_tests"] >= tests / 5


@pytest.mark.parametrize(
    "body",
    [
        f"while True: yield [{LIST}]",
        f"yield [{LIST}]",
        f"return [({LIST},) for _ in range(700)]",
        "xs = []\n    for _ in range(9):\n        xs.append(rng.randint(1, 99)); yield [xs]",
    ],
)
def test_generators_of_any_shape(python, sandbox, body):
    generator = f"def generate_tests(rng):\n    {body}"
    task = python.build(task_file(reference=SUM, generator=generator), recipe(), 30, sandbox)
    assert [sum(xs) for (xs,) in inputs(task)] == [decode(text) for text in task.data["expected"]]
    assert len({len(xs) for (xs,) in inputs(task)}) > 2


def test_big_numbers_are_large_where_all_arguments_are_numbers(python, sandbox):
    generator = "def generate_tests(rng):\n    yield [rng.randint(1, 999)]\n    yield [rng.getrandbits(40)]"
    source = task_file(reference="def solve(n): return n // 3", generator=generator)
    assert python.build(source, recipe("hard"), 30, sandbox).checks["large_tests"] == 6


def test_the_one_case_that_catches_a_mutant_is_kept(python, sandbox):
    reference = "def solve(xs): return sum(xs) if xs[0] < 500 else -1"
    generator = f"{LISTS}\n    yield [[500, 10, 20, 30, 40, 50, 60, 70, 80]]"
    task = python.build(task_file(reference=reference, generator=generator), recipe(), 8, sandbox)
    assert any(xs[0] == 500 for (xs,) in inputs(task))


def test_a_reference_that_changes_its_input(python, sandbox):
    source = task_file(reference="def solve(xs): return xs.pop()", generator=LISTS)
    task = python.build(source, recipe(), 30, sandbox)
    assert [xs[-1] for (xs,) in inputs(task)] == [decode(text) for text in task.data["expected"]]


@pytest.mark.parametrize(("parameter", "stray"), [("xs", "'abc'"), ("xs: list[int]", "['a', 'b']")])
def test_inputs_of_the_wrong_type_are_dropped(python, sandbox, parameter, stray):
    reference = f"def solve({parameter}): return xs[0] * len(xs)"
    source = task_file(reference=reference, generator=f"{LISTS}\n    yield [{stray}]")
    task = python.build(source, recipe(), 30, sandbox)
    assert "a" not in "".join(task.data["inputs"])


def test_floats_and_yes_or_no_results_are_fine(python, sandbox):
    generator = "def generate_tests(rng):\n    for _ in range(40): yield [[rng.random(), rng.random()]]"
    for reference in (SUM, "def solve(xs): return xs[0] < xs[1] / 2"):
        assert python.build(task_file(reference=reference, generator=generator), recipe(), 30, sandbox).tests


BRANCHES = "".join(f"    if xs[0] % 20 == {n}: return xs[1] * 3 + 5 - 7\n" for n in range(20))
WEAK = {
    "too few distinct tests": {
        "reference": SUM,
        "generator": "def generate_tests(rng): return [[[1]], [[2, 3]], [[4, 5]]] * 10",
    },
    "a constant answer scores too high": {
        "reference": "def solve(xs): return (xs[0] - 50) * 1.5e-8",
        "generator": LISTS,
    },
    "spec contains the reference": {"spec": f"Do this:\n\n```\n{REFERENCE.replace('    ', '  ')}\n```"},
    "generator is not reproducible from its seed": {
        "generator": "import os\n" + GENERATOR.replace("yield [[], 3]", "rng.seed(os.urandom(8))")
    },
    "float rounding decides a result": {
        "reference": "def solve(a, b, limit): return b - a < limit",
        "generator": "def generate_tests(rng):\n    for _ in range(40):\n"
        "        yield [rng.randint(1, 9) / 10 for _ in range(3)]",
    },
    "generated inputs do not have the declared types": {
        "reference": "def solve(xs: str): return sum(xs)",
        "generator": LISTS,
    },
    "hidden tests miss too many mutants": {"reference": f"def solve(xs):\n{BRANCHES}", "generator": LISTS},
}


@pytest.mark.parametrize("reason", WEAK)
def test_a_weak_task_is_rejected_unless_it_is_the_users_own(python, sandbox, reason):
    source = task_file(**WEAK[reason])
    with pytest.raises(Rejected) as caught:
        python.build(source, recipe(), 5, sandbox)
    assert caught.value.reason == reason
    task = python.build(source, recipe(), 5, sandbox, own=True)
    assert reason in task.weaknesses
    reference = python.control("reference", task, "", sandbox)
    assert {outcome.verdict for outcome in python.grade(task, reference, sandbox)} == {"pass"}


def test_medium_tasks_need_large_tests(python, sandbox):
    with pytest.raises(Rejected, match="too few large tests"):
        python.build(task_file(reference=SUM, generator=LISTS), recipe("medium"), 10, sandbox)


BROKEN = [
    ("empty section: Spec", {"spec": ""}),
    ("syntax error in the reference", {"reference": "def solve(MARKER:"}),
    ("reference does not define solve", {"reference": "def MARKER(): pass"}),
    ("reference crashes", {"reference": "def solve(a, b): raise ValueError('MARKER')"}),
    ("reference returns NaN or infinity", {"reference": "def solve(a, b): return {'x': [float('inf')]}"}),
    ("reference returns an oversized or unsupported value", {"reference": "def solve(a, b): return map"}),
    ("reference is not deterministic", {"reference": "def solve(a, b): return list({f'k{x}' for x in a})"}),
    ("reference is not deterministic", {"reference": "def solve(a, b, s=[]): s += [1]; return len(s)"}),
    ("syntax error in the generator", {"generator": "def generate_tests(rng) yield"}),
    ("generator crashes", {"generator": "def generate_tests(rng): yield MARKER"}),
    ("generator yields no cases", {"generator": "def generate_tests(rng): return []"}),
    (
        "generator yields something other than argument lists",
        {"generator": "def generate_tests(r): yield 'a'"},
    ),
    ("generator yields an oversized or unsupported value", {"generator": "def generate_tests(r): yield [r]"}),
]


@pytest.mark.parametrize(("reason", "parts"), BROKEN)
def test_a_broken_task_is_rejected_even_if_it_is_the_users_own(python, sandbox, reason, parts):
    with pytest.raises(Rejected) as caught:
        python.build(task_file(**parts), recipe(), 10, sandbox, own=True)
    assert str(caught.value) == reason


def test_an_endless_generator_step_is_cut_off(python, sandbox, monkeypatch):
    monkeypatch.setattr("pytest_unbenchmaxxed._categories.functions.cases.SECONDS_A_CASE", 0.05)
    source = task_file(generator="def generate_tests(rng):\n    while True: pass")
    with pytest.raises(Rejected, match="generator is too slow"):
        python.build(source, recipe(), 10, sandbox)


def test_a_slow_generator_is_used_as_far_as_it_got(python, sandbox, monkeypatch):
    monkeypatch.setattr("pytest_unbenchmaxxed._categories.functions.cases.GENERATOR_SECONDS", 0.0)
    generator = "def generate_tests(rng):\n    while True: yield [[rng.random(), sum(range(10**5))]]"
    task = python.build(task_file(reference=SUM, generator=generator), recipe(), 10, sandbox, own=True)
    assert "too few distinct tests" in task.weaknesses


def test_a_naive_solution_must_time_out(python, sandbox):
    def build(naive):
        source = f"{task_file()}\n## Naive\n```python\n{naive}\n```"
        return python.build(source, recipe("hard"), 10, sandbox)

    slow = REFERENCE.replace("total = 0", "total = 0 * sum(1 for _ in range(len(loads) ** 3))")
    assert build(slow).checks["naive_times_out"] == 1
    with pytest.raises(Rejected, match="naive solution is fast enough"):
        build(REFERENCE)
    with pytest.raises(Rejected, match="naive solution disagrees"):
        build("def solve(loads, limit): return -1")


def test_a_builtin_task_and_its_controls(python, sandbox):
    task = python.build(python.compose(recipe()), recipe(), 30, sandbox)

    def score(name):
        outcomes = python.grade(task, python.control(name, task, "seed", sandbox), sandbox)
        return sum(outcome.verdict == "pass" for outcome in outcomes) / 30

    assert task.features["family"]
    assert score("examples") <= 0.3 < score("mutant") < score("reference") == 1


def test_an_agent_leaves_bare_code_in_a_file(python, sandbox, toll_task):
    workspace = python.workspace(toll_task)
    assert workspace.answer_file == "solution.py"
    assert workspace.prompt.startswith(toll_task.prompt)
    assert {each.verdict for each in python.grade(toll_task, Answer(text=REFERENCE), sandbox)} == {"pass"}


def test_every_mutant_is_valid_python():
    code = (
        "def solve(xs: list[int], é='\\d') -> int:\n"
        "    é = f'{len(xs) + 1}é'; n = -xs[0] if not xs else 1 < len(xs) <= 2 ** 3\n"
        "    for i in range(*xs):\n"
        "        if i and (n or i): continue\n"
        "        elif(i):n += max(x for x in xs if x)\n"
        "    return abs(n) + len(sorted(xs))\n"
    )
    mutants = PYTHON.mutants(code)
    assert len(mutants) > 20
    assert code not in mutants
    assert [PYTHON.syntax_error(mutant) for mutant in mutants] == [None] * len(mutants)


@pytest.mark.parametrize(
    "loop",
    ["while(n > 0):\n        n -= 1", "todo = [n]\n    for n in todo:\n        if n > 0: todo.append(n - 1)"],
)
def test_bounded_mutants_are_the_same_mutants_but_never_loop(sandbox, loop):
    code = f"def solve(n):\n    {loop}\n    return n"
    bounded = PYTHON.bounded_mutants(code)
    assert len(bounded) == len(PYTHON.mutants(code))
    calls = [call for mutant in bounded for call in sandbox.run(mutant, "solve", ["[3]"], [5.0])]
    assert {(call.status, OUT_OF_STEPS in call.detail) for call in calls} == {("ok", False), ("crash", True)}
