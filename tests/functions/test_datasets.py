"""The problems here are made up, in the shape of HumanEval's and MBPP's."""

import gzip
import json

import pytest

from pytest_unbenchmaxxed._categories.functions.datasets import read_dataset
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import Answer

PROMPT = 'import math\n\ndef square(x):\n    return x * x\n\ndef root(n):\n    """A root of n."""\n'


def humaneval(*checks):
    return {
        "task_id": "HumanEval/0",
        "prompt": PROMPT,
        "entry_point": "root",
        "canonical_solution": "    return math.isqrt(n)\n",
        "test": "def check(candidate):\n" + "".join(f"    {check}\n" for check in checks),
    }


def mbpp(number, code, *tests):
    return {"task_id": number, "text": "Do it.", "code": code, "test_list": tests, "test_setup_code": ""}


@pytest.fixture
def read(tmp_path, sandbox):
    def read(*rows, limit=None):
        path = tmp_path / "set.jsonl.gz"
        text = "\ufeff" + "".join(json.dumps(row) + "\r\n\r\n" for row in rows)
        path.write_bytes(gzip.compress(text.encode()))
        return read_dataset(path, sandbox, limit)

    return read


@pytest.mark.parametrize(
    ("checks", "result", "expected"),
    [
        (["assert candidate(4) == 2", "assert True", "assert candidate(9) == 3"], "2", ["pass", "wrong"]),
        (["assert candidate(1) == True"], "True", ["pass"]),
        (["assert square(candidate(4)) == 4", "assert square(candidate(9)) == 9"], "-2", ["pass", "wrong"]),
        (
            ["assert abs(candidate(4) - 2) < 0.1", "assert abs(candidate(9) - 3) < 0.1"],
            "3.01",
            ["wrong", "pass"],
        ),
        (["assert candidate(4)", "assert not candidate(0)"], "'yes'", ["pass", "wrong"]),
        (["assert candidate(n=4) == 2"], "math.isqrt(square(2))", ["pass"]),
        (
            ["import random", "n = random.randint(9, 9999)", "assert abs(candidate(n * n)) == n"],
            "-n**.5",
            ["pass"],
        ),
    ],
)
def test_the_original_checks_decide(python, sandbox, read, checks, result, expected):
    [(name, task)] = read(humaneval(*checks)).tasks
    assert name == "HumanEval/0"
    assert PROMPT in task.prompt
    answer = Answer(text=f"from __future__ import annotations\ndef root(n): return {result}")
    assert [outcome.verdict for outcome in python.grade(task, answer, sandbox)] == expected
    reference = python.control("reference", task, "", sandbox)
    assert {outcome.verdict for outcome in python.grade(task, reference, sandbox)} == {"pass"}


def test_the_mutant_control_fails_a_check_that_accepts_other_results(python, sandbox, read):
    checks = [f"assert abs(candidate({n * n}) - {n}) < 1.5" for n in range(2, 12)]
    problem = humaneval(*checks) | {"canonical_solution": "    return math.sqrt(n + 0) + 0\n"}
    [(_, task)] = read(problem).tasks
    for seed in "abc":
        mutant = python.control("mutant", task, seed, sandbox)
        assert "wrong" in {outcome.verdict for outcome in python.grade(task, mutant, sandbox)}


def test_mbpp_problems_are_read_or_named(read):
    rows = [
        mbpp(1, "def f(x): return 1", "assert f(object()) == 1"),
        mbpp(2, "def f(x): return 1", "assert f(1) == 2"),
        mbpp(3, "def f(x) return 1", "assert f(1) == 1"),
        mbpp(4, "def check(xs):\r\n\treturn xs and xs.pop() + (check(xs) or 0)", "assert check([1, 2]) == 3"),
        mbpp(5, "def f(x): return x", "assert f(1) == 1"),
    ]
    dataset = read(*rows, limit=1)
    [(name, task)] = dataset.tasks
    assert (name, task.data["inputs"]) == ("MBPP/4", ["[[1,2]]"])
    assert "def check(xs):" in task.prompt
    assert dataset.left_out == {
        "MBPP/1": "its arguments or results are not plain data",
        "MBPP/2": "its reference fails its own checks (crash)",
        "MBPP/3": "syntax error in the reference or the checks",
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "must end in .jsonl"),
        ("a.jsonl", b"\n", "holds no problems"),
        ("a.jsonl", b"{", "line 1: not JSON"),
        ("a.jsonl", b"[1]", "expected the fields of HumanEval"),
        ("a.jsonl", "{}".encode("utf-16"), "not UTF-8"),
        ("a.jsonl.gz", b"{}", "not a complete gzip file"),
        ("a.jsonl", (json.dumps(humaneval()) + "\n").encode() * 2, "line 2: its task_id was used before"),
    ],
)
def test_other_files_are_usage_errors(tmp_path, sandbox, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        read_dataset(tmp_path / name, sandbox, None)
