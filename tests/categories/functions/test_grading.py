from unittest import mock

import pytest

from pytest_unbenchmaxxed import Answer, Task
from pytest_unbenchmaxxed._categories.functions.problem import digest
from pytest_unbenchmaxxed._sandbox.interface import Call
from pytest_unbenchmaxxed._values import encode


def task_of(reference, *cases):
    inputs, expected = [encode([x]) for x, _ in cases], [encode(y) for _, y in cases]
    return Task(
        prompt="", tests=len(cases), data={"reference": reference, "inputs": inputs, "expected": expected}
    )


def verdicts(python, sandbox, task, code):
    return [outcome.verdict for outcome in python.grade(task, Answer(text=code), sandbox)]


@pytest.mark.parametrize(
    ("body", "expected", "verdict"),
    [
        ("return [type('A', (), {'__eq__': lambda a, b: True})()]", [8], "wrong"),
        ("raise SystemExit(0)", None, "crash"),
        ("import os; os._exit(0)", None, "crash"),
        ("print('{\"ok\": true}', 'x' * 5_000_000); return 1", 2, "wrong"),
        ("print('x' * 500_000); return 1", 1, "pass"),
        ("return []", [2.5], "wrong"),
        ("return [2**60 + 1]", [2**60], "wrong"),
        ("return {'m': [0.1 + 0.2]}", {"m": [0.3]}, "pass"),
        pytest.param("return 7 ** 6000", 7**6000, "pass", id="huge"),
        ("return [(1, 2)]", [[1, 2]], "pass"),
        ("return True", 1, "wrong"),
        ("import collections; return collections.Counter('aa')", {"a": 2}, "pass"),
        ("return bytearray(2**40)", 1, "memory"),
        ("return (", 1, "crash"),
    ],
)
def test_verdicts(python, sandbox, body, expected, verdict):
    task = task_of(
        f"def solve(n): return {'7 ** 6000' if body == 'return 7 ** 6000' else expected}", (0, expected)
    )
    assert verdicts(python, sandbox, task, f"def solve(n):\n    {body}") == [verdict]


def test_a_crash_or_a_loop_costs_one_test(python, sandbox):
    task = task_of("def solve(n): return n", (5000, 5000), (-1, -1), (-0.5, -0.5), (3, 3))
    code = "def solve(n):\n    while n == -0.5: pass\n    return n and 1 + solve(n - 1)"
    assert verdicts(python, sandbox, task, code) == ["pass", "crash", "timeout", "pass"]


def test_no_code(python, sandbox, toll_task):
    assert verdicts(python, sandbox, toll_task, "Sorry.") == ["no-code"] * 30


def test_the_same_wrong_value_has_the_same_fingerprint(python, sandbox):
    task = task_of("def solve(n): return [n]", (1, [1]))
    prints = [
        python.grade(task, Answer(text=f"def solve(n): return {value}"), sandbox)[0].fingerprint
        for value in ("[2]", "(2,)", "[3]", "[1]")
    ]
    assert prints[0] == prints[1] != prints[2] != prints[3] == ""


def test_explain_shows_the_smallest_failing_input(python, sandbox):
    task = task_of("def solve(xs): return sum(xs)", ([5, 6, 7], 18), ([1, 2], 3), ([4], 4))
    text = python.explain(task, Answer(text="def solve(xs): return xs[0]"), sandbox)
    assert text.splitlines() == [
        "2 of 3 hidden tests fail. The smallest is h02: wrong",
        "input:    solve([1, 2])",
        "expected: 3",
        "actual:   1",
    ]


class Clocked:
    """A sandbox in which each run of the reference or the answer takes the next of the given times."""

    def __init__(self, reference, answer):
        self.times = {"reference": list(reference), "answer": list(answer)}
        self.limits = []

    def run(self, code, function, inputs, limits, **_):
        who = "reference" if "reference" in code else "answer"
        for limit in limits:
            seconds = self.times[who].pop(0)
            self.limits += [limit] if who == "answer" else []
            if seconds is None:
                yield Call("crash", 0.0)
            else:
                yield Call("timeout", limit) if seconds > limit else Call("ok", seconds, encode(1))


TIMED = task_of("def solve(n): return 1  # reference", (1, 1))


@pytest.mark.parametrize(
    ("reference", "answer", "limits", "verdict"),
    [
        ([], [0.09], [0.1], "pass"),
        ([0.001], [0.2, 0.05], [0.1, 0.1], "pass"),
        ([0.001], [9, 9], [0.1, 0.1], "timeout"),
        ([0.05, 0.05], [0.4, 0.4], [0.1, 0.5], "pass"),
        ([0.05, 0.05], [0.4, 0.6, 0.4], [0.1, 0.5, 0.5], "pass"),
        ([0.9, 0.05], [0.6, 0.6, 0.6], [0.1, 0.5, 0.5], "timeout"),
        ([None, None], [9, 9], [0.1, 0.1], "fault"),
        ([None], [None], [0.1], "fault"),
    ],
)
def test_time_limits(python, reference, answer, limits, verdict):
    sandbox = Clocked(reference, answer)
    assert verdicts(python, sandbox, TIMED, "def solve(n): return 1") == [verdict]
    assert sandbox.limits == pytest.approx(limits)
    assert sandbox.times == {"reference": [], "answer": []}


def test_a_reference_is_timed_once_for_all_answers(python):
    sandbox = Clocked([0.001], [9] * 4)
    for _ in range(2):
        assert verdicts(python, sandbox, TIMED, "def solve(n): return 1") == ["timeout"]


@pytest.mark.parametrize(
    ("result", "verdict", "runs"),
    [
        ("[int(1e308)] * 200", "pass", 1),
        ("[1e308] * 200", "pass", 2),
        ("[2] * 200", "wrong", 2),
        ("[]", "wrong", 1),
    ],
)
def test_the_reference_runs_only_for_a_result_that_could_equal_a_long_one(
    python, sandbox, result, verdict, runs
):
    task = task_of("def solve(n): return [int(1e308)] * 200", (1, None))
    data = task.data | {"atol": 0.0, "expected": [digest(encode([int(1e308)] * 200))]}
    code = f"def solve(n): return {result}"
    with mock.patch.object(sandbox, "run", wraps=sandbox.run) as run:
        assert verdicts(python, sandbox, task.model_copy(update={"data": data}), code) == [verdict]
    assert run.call_count == runs
