"""What the viewer is told of a wrong answer."""

from pytest_unbenchmaxxed import Answer, Task
from pytest_unbenchmaxxed._values import encode


def misses(python, sandbox, code, missed, *cases):
    data = {"inputs": [encode([x]) for x, _ in cases], "expected": [encode(y) for _, y in cases]}
    task = Task(prompt="", tests=len(cases), data=data | {"reference": "def solve(n): return n"})
    found = python.failing_tests(task, Answer(text=code), missed, sandbox)
    return [(miss.test, miss.input, miss.expected, miss.got) for miss in found]


def test_the_smallest_miss_of_each_verdict_comes_before_the_first(python, sandbox):
    missed = {2: "wrong", 3: "wrong", 4: "timeout"}
    assert misses(
        python, sandbox, "def solve(n): return 0", missed, (0, 0), (555, 555), (44, 44), (7, 7)
    ) == [
        (4, "solve(7)", "7", "no value (timeout)"),
        (3, "solve(44)", "44", "0"),
        (2, "solve(555)", "555", "0"),
    ]


def test_a_miss_that_needs_the_earlier_tests_is_reproduced(python, sandbox):
    code = "def solve(n, seen=[]):\n    seen.append(n)\n    return sum(seen)"
    assert misses(python, sandbox, code, {2: "wrong"}, (1, 1), (2, 2)) == [(2, "solve(2)", "2", "3")]


def test_a_miss_that_does_not_recur_is_not_made_up(python, sandbox):
    assert misses(python, sandbox, "def solve(n): return n", {1: "wrong"}, (1, 1)) == []


def test_long_results_are_shown_where_they_part(python, sandbox):
    long = [1] * 5000
    ((*_, expected, got),) = misses(
        python, sandbox, "def solve(n): return n + [9]", {1: "wrong"}, (long, long)
    )
    assert expected.endswith("1, 1]") and got.endswith("1, 9]") and len(got) < 200
