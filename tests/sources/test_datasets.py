"""The problems here are made up, in the shape of HumanEval's and MBPP's."""

import gzip
import json
import math

import pytest

from pytest_unbenchmaxxed import Answer, UsageError
from pytest_unbenchmaxxed._categories.functions import grading
from pytest_unbenchmaxxed._sources import datasets
from pytest_unbenchmaxxed._sources.datasets import read_dataset
from pytest_unbenchmaxxed._sources.datasets.rows import read_rows
from tests.support.datasets import mbpp_plus, plus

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
        (["assert candidate(n=4)"], "'yes'", ["pass"]),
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


def verdicts(python, sandbox, task, code):
    return [outcome.verdict for outcome in python.grade(task, Answer(text=code), sandbox)]


def test_sanitized_mbpp_has_imports_and_checks_of_truth(python, sandbox, read):
    row = {
        "task_id": 1,
        "prompt": "Halve.",
        "code": "def f(x): return x / 2",
        "test_imports": ["import math"],
    }
    match = {"task_id": 2, "prompt": "Find a.", "code": "import re\ndef f(x): return re.search('a', x)"}
    dataset = read(
        row | {"test_list": ["assert math.isclose(f(3), 1.5, rel_tol=0.01)"], "test": "assert f(8) == 4"},
        match | {"test_list": ["assert f('a')", "assert not f('b')"], "timeout": 3},
    )
    (_, halve), (_, find) = dataset.tasks
    assert verdicts(python, sandbox, halve, "def f(x): return x / 2 + 0.001") == ["pass", "wrong"]
    for right in (match["code"], "def f(x): return x.count('a')"):
        assert verdicts(python, sandbox, find, right) == ["pass", "pass"]
    assert verdicts(python, sandbox, find, "def f(x): return 'no'") == ["pass", "wrong"]
    assert dataset.unread == {"timeout"}


def test_every_base_and_plus_input_is_a_test(python, sandbox, read):
    row = plus("x + 1", [[1]], [[n] for n in range(1100)]) | {"test": "def check(candidate): pass"}
    [(_, task)] = read(row).tasks
    graded = verdicts(python, sandbox, task, "def f(x): return x + (x != 1099)")
    assert graded == ["pass"] * 1100 + ["wrong"]


@pytest.mark.parametrize(
    ("row", "right", "wrong"),
    [
        (plus("x / 2", [[3]], atol=0.01), "1.509", "1.511"),
        (plus("x / 2", [[3]], atol=1e-12), "1.5 + 1e-8", "1.5 + 9e-7"),
        (plus("[x / 2]", [[2e6]]), "[1e6 + 0.09]", "[1e6 + 0.5]"),
        (plus("x", [[10**9]], atol=1e-4), "1e9", "x + 1"),
        (plus("x", [[math.inf]]), "x", "1e308"),
        (plus("tuple(x)", [[[1]]]), "(True,)", "x"),
        (plus("[x] * 30_000", [[7]]), "[7.0] * 30_000", "[7] * 29_999 + [8]"),
        (plus("1.0", [[[-1, 0, 1]]], name="find_zero", atol=1e-4), "-1.00001", "1.00009"),
        (mbpp_plus(9, "x", [[[1, 2, 1]]], name="Diff"), "iter([2, 1])", "[1]"),
        (mbpp_plus(9, "re.search('a', x)", [["a"], ["b"]], name="check_str"), "re.match('a', x)", "x"),
        (mbpp_plus(9, "1", [[15, 2]], name="digit_distance_nums"), "4", "3"),
        (mbpp_plus(9, "33", [[3, 4]], name="surface_Area"), "35", "34"),
        (mbpp_plus(2, "x + y", [[[1], [2]]]), "(1,) + y", "[*x, *y]"),
        (mbpp_plus(106, "[x, y]", [[[1], [2]]]), "[[1], (2,)]", "[(1,), (2,)]"),
        (mbpp_plus(259, "x", [[[[1]]]]), "((1,),)", "[(1,)]"),
        (mbpp_plus(115, "x", [[[[1], []]]]), "[{1}, {}]", "[[1], []]"),
        (mbpp_plus(722, "x", [[{"a": [1]}, [2]]]), "{'a': (1,)}", "{'a': [1]}"),
    ],
)
def test_evalplus_decides_what_is_right(python, sandbox, read, row, right, wrong):
    [(_, task)] = read(row).tasks
    head = f"import re\ndef {row['entry_point']}(x, y=0): return "
    assert set(verdicts(python, sandbox, task, head + right)) == {"pass"}
    assert "wrong" in verdicts(python, sandbox, task, head + wrong)
    assert "expected: " in python.explain(task, Answer(text=head + wrong), sandbox)
    assert len(task.model_dump_json()) < 5_000


def test_evalplus_gives_a_slow_answer_time_and_ends_a_loop(python, sandbox, read, monkeypatch):
    [(_, task)] = read(plus("x", [[n] for n in range(500)])).tasks
    slow = "import time\ndef f(x):\n    while x == 1 and time.process_time() < 0.3: pass\n    return x"
    assert set(verdicts(python, sandbox, task, slow)) == {"pass"}
    monkeypatch.setattr(grading, "PLUS_SETS", grading.Patience(0.1, 10, 0.15))
    looping = "def f(x):\n    while 0 < x < 499: pass\n    return x"
    assert verdicts(python, sandbox, task, looping) == ["pass"] + ["timeout"] * 499


def test_a_test_that_is_slow_for_the_reference_runs_once_within_its_own_limit(
    python, sandbox, read, monkeypatch
):
    busy = "import time\ndef f(x):\n    while x == 1 and time.process_time() < {}: pass\n    return x\n"
    [(_, task)] = read(
        plus("x", [[0], [1], [2]]) | {"canonical_solution": f"    pass\n{busy.format(0.27)}"}
    ).tasks
    monkeypatch.setattr(grading, "PLUS_SETS", grading.Patience(0.1, 2, 60))
    runs, run = [], sandbox.run
    monkeypatch.setattr(
        sandbox, "run", lambda code, *rest, **more: runs.append(code) or run(code, *rest, **more)
    )
    assert verdicts(python, sandbox, task, busy.format(0.3)) == ["pass"] * 3
    assert len(runs) == 1
    assert verdicts(python, sandbox, task, busy.format(9)) == ["pass", "timeout", "pass"]
    # As when the data set was read on a faster machine, or by a release that kept no times.
    for kept in ({"slow_tests": [[1, 0.06]]}, {"slow_tests": None}):
        moved = task.model_copy(update={"data": task.data | kept})
        assert verdicts(python, sandbox, moved, busy.format(0.3)) == ["pass"] * 3


def test_a_problem_that_cannot_be_judged_is_named(read, monkeypatch):
    monkeypatch.setattr(datasets, "MAX_IMPORTED_TESTS", 2)
    reasons = {
        "a result is not plain data": mbpp_plus(3, "1j", [[1]]),
        "fails on one of its inputs (crash)": mbpp_plus(4, "1 / x", [[1], [0]]),
        "NaN": mbpp_plus(5, "x", [[math.nan]]),
        "constant answer": mbpp_plus(6, "x", [[1]], name="are_equivalent"),
        "order of a set": mbpp_plus(7, "list(set(x))", [["abcdefghij"]]),
        "more than 2 tests": mbpp_plus(8, "x", [[1]] * 3),
        "not those of the MBPP+ problem": mbpp_plus(2, "x", [[1]]),
        "hold tuples": mbpp_plus("own", "x", [[[1]]]) | {"assertion": "assert f((1,)) == (1,)"},
        "not a list of arguments": mbpp_plus(9, "x", ["a"]),
        "it imports absent_package": humaneval("import absent_package"),
    }
    dataset = read(*reasons.values())
    assert not dataset.tasks
    for reason, row in reasons.items():
        assert reason in dataset.left_out[row["task_id"]]


def test_hugging_face_copies_of_the_plus_sets_need_no_numpy(python, sandbox, read):
    head = "import numpy as np\nfrom math import inf\ndef assertion(out, exp, atol): ...\n"
    loop = "for i, (inp, exp) in enumerate(zip(inputs, results)):"
    lines = [
        "inputs = [[(1, 2)], [(inf,)]]",
        "results = [3.0, inf]",
        loop,
        "    assertion(f(*inp), exp, 0.1)",
    ]
    row = mbpp(1, "def f(x): return float(sum(x))", "assert f((1, 2)) == 3") | {
        "test": head + "\n".join(lines)
    }
    stub = humaneval(*lines) | {"canonical_solution": "    return float(sum(n))\n"}
    dataset = read(
        row,
        stub | {"test": head + stub["test"]},
        row | {"task_id": 2, "test": row["test"].replace("3.0", "4.0")},
    )
    assert dataset.left_out == {"MBPP/2": "its reference does not give the results that its checks expect"}
    (_, described), (_, stubbed) = dataset.tasks
    assert described.prompt.startswith("Do it.\nassert f((1, 2)) == 3\n")
    assert verdicts(python, sandbox, described, "def f(x): return 3.05") == ["pass", "wrong"]
    assert verdicts(python, sandbox, stubbed, "def root(x): return sum(x) + 0.05") == ["pass", "pass"]


ROWS = [mbpp(1, "# é\u2028", "a") | {"test_list": ["a"]}, mbpp(2, "b") | {"test_list": []}]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
SAVED = {
    "no last line end": "\n".join(LINES),
    "old Mac line ends": "\r".join(LINES),
    "joined files": "".join(f"\ufeff{line}\r\n" for line in LINES) + "\x1a",
    "commas and padding": "".join(f"  {line}, \t\n\n" for line in LINES),
    "formatted": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "array": json.dumps(ROWS, indent=2),
    "null for absent": json.dumps([row | {"test": None} for row in ROWS]),
    "ids as floats": json.dumps([row | {"task_id": float(row["task_id"])} for row in ROWS]),
    "by id": json.dumps({row["task_id"]: row for row in ROWS}),
    "under data": json.dumps({"data": ROWS}),
    "rows server": json.dumps(
        {"features": [], "rows": [{"row": row, "truncated_cells": []} for row in ROWS]}
    ),
    "lists of cells": json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
    "pandas": json.dumps({name: {n: row[name] for n, row in enumerate(ROWS)} for name in ROWS[0]}),
    "pandas split": json.dumps({"columns": [*ROWS[0]], "data": [[*row.values()] for row in ROWS]}),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_gives_the_same_rows_however_it_was_saved(tmp_path, saved, pack):
    (tmp_path / "a.json.gz").write_bytes(pack(SAVED[saved].encode()))
    rows = read_rows(tmp_path / "a.json.gz")
    assert [(row.name, row.fields) for row in rows] == [("MBPP/1", ROWS[0]), ("MBPP/2", ROWS[1])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "holds no problems"),
        ("{", "line 1: not JSON"),
        (f"{LINES[0]}\r\n\r\n{LINES[1][:-9]}\r\n{LINES[0]}", "line 3: not JSON"),
        ("[1]", "item 1 .*expected the fields of HumanEval"),
        ("{}".encode("utf-16"), "line 1: not UTF-8"),
        ("{}".encode("utf-16-le"), "line 1: a NUL byte, as in UTF-16"),
        (gzip.compress(b"\n" * 20_000 + "é".encode("cp1252")), "line 20001: not UTF-8"),
        (gzip.compress(b"{}")[:-5], "not a complete gzip file"),
        ("[" * 100_000, "nest too deep"),
        ("version https://git-lfs", "git lfs pull"),
        ("<!DOCTYPE html>", "a web page"),
        ([humaneval()] * 2, "line 2: its task_id was used before"),
        ([humaneval() | {"test": None}], "HumanEval also needs `test`"),
        ([humaneval() | {"plus_input": []}], "also needs `base_input`"),
        ([ROWS[0] | {"test_list": "assert 1"}], "`test_list` must be a list"),
        ([plus("x", [[1]], atol="0.1")], "`atol` must be a number"),
        ([{"rows": [{"row": ROWS[0], "truncated_cells": ["code"]}]}], "cut some cells short"),
        ([{"instance_id": "a", "problem_statement": "b"}], "SWE-bench, which is not read.*HumanEval"),
        ([{"question_content": "a"}], "LiveCodeBench, which is not read"),
        ([humaneval() | {"prompt": None, "complete_prompt": "a"}], "BigCodeBench, which is not read"),
        ([{"task_id": "a", "completion": "b"}], "file of samples"),
    ],
    ids=lambda each: each[:30] if isinstance(each, str) else "",
)
def test_other_files_are_usage_errors(tmp_path, content, message):
    content = "\n".join(map(json.dumps, content)) if isinstance(content, list) else content
    (tmp_path / "a.jsonl").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(UsageError, match=message):
        read_rows(tmp_path / "a.jsonl")
