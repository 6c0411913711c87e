"""Files of samples: reading them, finding their tasks, and the programs that they stand for."""

import gzip
import json
from pathlib import Path

import pytest

from pytest_unbenchmaxxed import Answer, UsageError
from pytest_unbenchmaxxed._records import Manifest, Slot
from pytest_unbenchmaxxed._sources.datasets import read_dataset
from pytest_unbenchmaxxed._sources.samples import labels_of, read_samples
from tests.support.datasets import mbpp_plus, plus
from tests.support.scorecards import NOW

SHAPE = {"category": "python", "group": "coding", "difficulty": "easy", "tests": 1, "teacher": "files"}
MANIFEST = Manifest(
    id="s",
    created=NOW,
    seed="s",
    slots=[Slot(number=n, name=f"MBPP/{10 + n}", **SHAPE) for n in (1, 2, 3)],
    left_out={"MBPP/124": "complex numbers"},
)


@pytest.fixture
def place(tmp_path):
    def place(*ids, trials=None):
        path = tmp_path / "run.jsonl"
        path.write_text(
            "\n".join(json.dumps({"task_id": id, "solution": str(n)}) for n, id in enumerate(ids))
        )
        warnings = []
        found = read_samples([path])[0].by_slot(MANIFEST, trials, warnings.append)
        return {slot: [int(each.text) for each in answers] for slot, answers in found.items()}, warnings

    return place


def test_an_id_is_found_however_it_is_spelled(place):
    found = {1: [0, 3], 2: [1, 4], 3: [2, 5]}
    assert place(11, "Mbpp/12", " 13 ", 11.0, "t02", "MBPP/13", "Mbpp/124") == (found, [])


def test_unknown_ids_and_spare_samples_are_named(place):
    found, warnings = place(11, 12, 13, 11, "Mbpp/99\n\x1b", trials=1)
    assert found == {1: [0], 2: [1], 3: [2]}
    assert r"1 unknown id ('Mbpp/99\n\x1b')" in warnings[0]
    assert "leaves 1 sample of run.jsonl unscored" in warnings[1]


@pytest.mark.parametrize(("origin", "told"), [("public", 1), ("files", 0)])
def test_packages_that_the_sandbox_lacks_are_named_on_a_public_set(tmp_path, origin, told):
    texts = {
        11: "import numpy as np\nimport numpy.linalg\r\nimport os, re",
        12: "def f():\n    from sympy.abc import x\n    import numpy  # fast",
        13: '"""\nimport duty is paid\nfrom the list import\n"""\nfrom __future__ import annotations',
    }
    path, warnings = tmp_path / "run.jsonl", []
    path.write_text("\n".join(json.dumps({"task_id": id, "solution": text}) for id, text in texts.items()))
    read_samples([path])[0].by_slot(MANIFEST.model_copy(update={"origin": origin}), None, warnings.append)
    named = "run.jsonl imports numpy (2 samples), sympy (1 sample)"
    assert [each.partition(":")[0] for each in warnings] == [named] * told


@pytest.mark.parametrize(
    ("ids", "trials", "message"),
    [
        ((11, 13, "HumanEval/12"), None, r"no sample for 1 task \(MBPP/12\).*'HumanEval/12'"),
        ((11, 11, 12, 12, 13), None, "uneven.*MBPP/13 has 1, not 2.*--ubx-trials 1"),
        ((*(11, 12, 13) * 199, 11, 12), None, "MBPP/13 has 199, not 200.*--ubx-trials 100$"),
        ((11, 12, 13), 2, "too few samples for --ubx-trials 2"),
        ((11, None), None, "line 2: no `task_id`"),
        ((), None, "holds no samples"),
    ],
)
def test_what_cannot_be_scored_is_refused_by_name(place, ids, trials, message):
    with pytest.raises(UsageError, match=message):
        place(*ids, trials=trials)


def test_files_as_they_are_saved_read_alike_and_get_their_own_labels(tmp_path):
    rows = [{"task_id": "a", "completion": "é\u2028", "passed": True}, {"task_id": "a", "solution": ""}]
    text = "\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    contents = {
        "one/s.jsonl": f"\ufeff{text}\r\n\r\n".encode(),
        "two/s.jsonl.gz": gzip.compress(text.encode()),
        "two/v1.5.json": json.dumps(rows, indent=2).encode(),
    }
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    files = read_samples([tmp_path / name for name in contents])
    assert [file.label for file in files] == ["one/s", "two/s", "v1.5"]
    expected = {"a": [Answer(text="é\u2028", sample="completion"), Answer(text="", sample="solution")]}
    assert [file.answers for file in files] == [expected] * 3


def test_a_folder_of_programs_is_read_in_the_order_of_their_numbers(tmp_path):
    folder = tmp_path / "model_temp_0.8"
    with pytest.raises(UsageError, match="holds no programs"):
        read_samples([tmp_path])
    for task in ("Mbpp_11", "Mbpp_12", "Mbpp_13"):
        (folder / task).mkdir(parents=True)
        (folder / task / "._0.py").write_bytes(b"\xff")
        for number in range(11):
            (folder / task / f"{number}.py").write_bytes(f"\ufeff{number}\r\n".encode())
    (folder / "eval_results.json").write_text("{}")
    [file] = read_samples([folder])
    assert file.label == "model_temp_0.8"
    programs = [Answer(text=f"{number}\n", sample="solution") for number in range(11)]
    assert file.by_slot(MANIFEST, None, pytest.fail) == dict.fromkeys((1, 2, 3), programs)

    (folder / "Mbpp_12/3.py").write_text("pass", encoding="utf-16")
    with pytest.raises(UsageError, match=r"3\.py is not UTF-8"):
        read_samples([folder])


def test_labels_take_as_many_folders_as_tell_them_apart():
    names = ["/r/old/humaneval/m.jsonl", "/r/x/../new/humaneval/m.jsonl", "/r/m.jsonl", "/r/m.raw.jsonl.gz"]
    labels = ["old/humaneval/m", "new/humaneval/m", "r/m", "m.raw"]
    assert list(labels_of([Path(name) for name in names]).values()) == labels


def test_a_list_of_samples_is_told_the_format(tmp_path):
    (tmp_path / "n.jsonl").write_text(json.dumps({"task_id": 11, "completion": ["a", "b"]}))
    with pytest.raises(UsageError, match="line 1: a list of samples; give each a line"):
        read_samples([tmp_path / "n.jsonl"])


STUB = plus("math.floor(x)", [[1.5]]) | {"prompt": 'import math\ndef f(x):\n    """Do it."""\n'}
DESCRIBED = mbpp_plus(1, "int(x)", [[1.5]])
SLOW = "    import time\n    while time.process_time() < {}: pass\n    return 1"


@pytest.mark.parametrize(
    ("problem", "field", "text", "verdict"),
    [
        (STUB, "completion", "    return math.floor(x)", "pass"),
        (STUB, "completion", "def f(x):\n    return math.floor(x)", "pass"),
        (STUB, "completion", "    return len('```') - 2", "pass"),
        (STUB, "completion", "Here:\n```python\ndef f(x):\n    return math.floor(x)\n```", "pass"),
        (STUB, "completion", "return 1", "crash"),
        (STUB, "completion", "    return '\ud83d\0'", "crash"),
        (STUB, "completion", " \n", "no-code"),
        (STUB, "completion", SLOW.format(0.3), "pass"),
        (STUB, "completion", SLOW.format(1.2), "timeout"),
        (STUB, "solution", "def f(x):\n    return math.floor(x)", "crash"),
        (DESCRIBED, "completion", "def f(x):\n    return 1", "pass"),
        (DESCRIBED, "completion", "\n    return int(x)", "pass"),
    ],
)
def test_a_sample_runs_as_its_own_tool_would_run_it(tmp_path, sandbox, python, problem, field, text, verdict):
    (tmp_path / "set.json").write_text(json.dumps(problem))
    [(_, task)] = read_dataset(tmp_path / "set.json", sandbox).tasks
    assert [each.verdict for each in python.grade(task, Answer(text=text, sample=field), sandbox)] == [
        verdict
    ]


def checked(result, check):
    """A problem in the form of plain HumanEval."""
    return {
        "prompt": 'def f(x):\n    """Do it."""\n',
        "canonical_solution": f"    return {result}",
        "entry_point": "f",
        "test": f"def check(candidate):\n    assert {check}",
    }


@pytest.mark.parametrize(
    ("problem", "result", "as_sample", "as_reply"),
    [
        (mbpp_plus(1, "[0.5, 1.0]", [[1]]), "[0.5000001, 1]", "pass", "pass"),
        (mbpp_plus(1, "[0.5, 1.0]", [[1]]), "[0.5001, 1]", "wrong", "wrong"),
        (mbpp_plus(1, "[[0.5]]", [[1]]), "[[0.5000001]]", "wrong", "pass"),
        (mbpp_plus(1, "1.0000001", [[1]]), "1", "wrong", "pass"),
        (mbpp_plus(1, "re.match('a', x)", [["b"]], name="check_str"), "0", "wrong", "pass"),
        (mbpp_plus(1, "re.match('a', x)", [["b"]], name="check_str"), "False", "pass", "pass"),
        (mbpp_plus(252, "x.imag, x * x", [["2j"]]), "abs(x), x**2", "pass", "pass"),
        (mbpp_plus(252, "x.imag, x * x", [["2j"]]), "abs(x), x", "wrong", "wrong"),
        (checked("(1, 2)", "candidate(1) == (1, 2)"), "(1.0, 2)", "pass", "pass"),
        (checked("(1, 2)", "candidate(1) == (1, 2)"), "[1, 2]", "wrong", "pass"),
        (checked("0.5", "candidate(1) == 0.5"), "0.5000001", "wrong", "pass"),
        (checked("0.5", "abs(candidate(1) - 0.5) < 1e-6"), "0.5000001", "pass", "pass"),
        (checked("True", "candidate(1) is True"), "1", "wrong", "pass"),
        (checked("{1: 2, 3: 4}", "len(candidate(1)) == 2"), "{3: 4, 1: 2}", "pass", "pass"),
    ],
)
def test_a_sample_meets_its_data_set_to_the_letter(
    tmp_path, sandbox, python, problem, result, as_sample, as_reply
):
    (tmp_path / "set.json").write_text(json.dumps(problem))
    [(_, task)] = read_dataset(tmp_path / "set.json", sandbox).tasks
    code = f"def {problem['entry_point']}(x):\n    return {result}"
    graded = [python.grade(task, Answer(text=code, sample=field), sandbox) for field in ("solution", None)]
    assert [outcome.verdict for (outcome,) in graded] == [as_sample, as_reply]


def test_the_tolerance_of_floats_lasts_for_later_tests(tmp_path, sandbox, python):
    (tmp_path / "set.json").write_text(json.dumps(mbpp_plus(1, "[x, 0.5]", [[1], [1.5], [2]])))
    [(_, task)] = read_dataset(tmp_path / "set.json", sandbox).tasks
    sample = Answer(text="def f(x):\n    return [x, 0.5000001]", sample="solution")
    assert [each.verdict for each in python.grade(task, sample, sandbox)] == ["wrong", "pass", "pass"]
