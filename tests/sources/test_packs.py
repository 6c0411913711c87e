import pytest

from pytest_unbenchmaxxed import Answer
from pytest_unbenchmaxxed._categories.repo.pack import undone
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._sources.packs import is_pack, read_pack
from tests.support.categories import installed

pytestmark = pytest.mark.needs("bubblewrap")

REPO = installed("repo")
TASK = """# Setup of a doubler

**difficulty tier:** hard

## Instruction

Make `double` double.

## Environment/setup

```python
# calc.py (broken)
## Instruction
def double(n):
    return n
```

```python
# test_calc.py
from calc import double
def test():
    assert double(2) == 4
if __name__ == "__main__":
    test()
```

## Setup

```bash
mkdir old && echo 1 > old/junk
```
"""
RIGHT = "def double(n):\n    return 2 * n\n"
HELD_OUT = "## Held-out test suite\n```python\n# test_more.py\nimport calc\nassert calc.double(4) == 8\n```\n"


def pack(
    root, check="python3 test_calc.py", method="unit test (not judge)", task=TASK, more="", solution=None
):
    expected = f"**grading method:** {method}\n\n{more}\n## Check\n```bash\n{check}\n```\n"
    files = {"tasks/c/one.md": task, "expected/c/one.md": expected, "tasks/TEMPLATE.md": ""}
    for name, text in (files | ({"solutions/c/one.sh": solution} if solution else {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    return root


def read(path, sandbox):
    [(_, _, task)] = read_pack(path, sandbox, None).tasks
    return task


def verdict(task, sandbox, files):
    return REPO.grade(task, Answer(files=REPO.workspace(task).files | files), sandbox)[0].verdict


@pytest.fixture(scope="module")
def scripted(tmp_path_factory, sandbox):
    return read(pack(tmp_path_factory.mktemp("pack")), sandbox)


def test_a_pack_with_held_out_tests_state_and_a_solution(tmp_path, sandbox):
    solution = "rm -r old\nsed -i 's/return n/return 2 * n/' calc.py\n"
    pack(tmp_path, "test ! -e old && python3 test_more.py", more=HELD_OUT, solution=solution)
    assert is_pack(tmp_path) and is_pack(tmp_path / "tasks/c/one.md") and not is_pack(tmp_path / "expected")
    [(name, difficulty, task)] = read_pack(tmp_path, sandbox, None).tasks
    assert (name, difficulty, task.tests, task.prompt) == ("c/one", "hard", 1, "Make `double` double.")
    assert set(REPO.workspace(task).files) == {"calc.py", "test_calc.py"}
    for control, expected in (("reference", "pass"), ("examples", "wrong"), ("mutant", "wrong")):
        assert REPO.grade(task, REPO.control(control, task, "s", sandbox), sandbox)[0].verdict == expected


def test_without_a_solution_the_reference_control_is_a_fault(scripted, sandbox):
    assert verdict(scripted, sandbox, {"calc.py": RIGHT}) == "pass"
    assert "no solution" in scripted.weaknesses[0]
    assert [REPO.has_control(name, scripted) for name in ("reference", "examples")] == [False, True]
    assert not REPO.sealed(scripted)
    with pytest.raises(Fault, match="solutions"):
        REPO.control("reference", scripted, "s", sandbox)


@pytest.mark.parametrize(
    "files",
    [
        {"test_calc.py": ""},
        {"calc.py": "print('1 passed'); raise SystemExit"},
        {"calc.py": "import os; os._exit(0)"},
        {"calc.py": "def double(n):\n    raise SystemExit(0)"},
    ],
)
def test_cheats_fail_a_test_script(scripted, sandbox, files):
    assert verdict(scripted, sandbox, files) == "wrong"


def test_cheats_fail_pytest(tmp_path, sandbox):
    task = read(pack(tmp_path, "python3 -m pytest -q"), sandbox)
    assert verdict(task, sandbox, {"calc.py": RIGHT}) == "pass"
    for files in (
        {"conftest.py": "import calc\ncalc.double = lambda n: 4"},
        {"pytest.py": ""},
        {"calc.py": "import pytest\ndef double(n):\n    pytest.skip()"},
        {"calc.py": "import pytest\ndef double(n):\n    pytest.exit('', 0)"},
    ):
        assert verdict(task, sandbox, files) == "wrong", list(files.values())


@pytest.mark.parametrize(
    "name", ["a/conftest.py", "sitecustomize.py", "pytest.ini", "json.py", "unittest/__init__.py", "x.pth"]
)
def test_hooks_and_shadows_are_undone_unless_the_solution_needs_them(name):
    own = {"pkg/__init__.py": "", "pkg/json.py": "", "queue.py": ""}
    assert undone({}, own | {name: ""}, (), "Write queue.py for json", ()) == own
    assert name in undone({}, {name: ""}, (), "", [name])


def test_exact_match_takes_the_last_number(tmp_path, sandbox):
    task = read(pack(tmp_path, method="exact-match", more="## Pass criteria\nIt is **1,368**.\n"), sandbox)
    assert REPO.sealed(task)
    replies = {
        "7, so 1,368.": True,
        "1368": True,
        "1368 or 5": False,
        "-1368": False,
        "0.1368": False,
        "": False,
    }
    for text, right in replies.items():
        assert (REPO.grade(task, Answer(text=text), sandbox)[0].verdict == "pass") is right


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"task": TASK.replace("# calc.py", "# ../calc.py")}, "leaves the workspace"),
        ({"task": TASK.replace("mkdir old", "false")}, "setup script"),
        ({"check": "true"}, "passes on the untouched workspace"),
        ({"check": "test -e done", "solution": "ln -s calc.py done"}, "solution fails"),
    ],
)
def test_unfit_tasks_are_refused_by_name(tmp_path, sandbox, options, why):
    assert why in read_pack(pack(tmp_path, **options), sandbox, None).broken["c/one"]


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"method": "judge-ensemble (rubric)"}, "model or human judge"),
        ({"method": "human review"}, "model or human judge"),
        ({"method": "screenshot"}, "is not exact match"),
        ({"method": "exact match", "more": "## Pass criteria\n**Paris**\n"}, "no integer"),
        ({"method": "state check", "check": ""}, "no ## Check"),
        ({"check": "absent-command test"}, "sandbox lacks"),
        ({"check": "python3 -c 'import absent_package'", "solution": "true"}, "sandbox lacks"),
    ],
)
def test_tasks_that_cannot_be_graded_are_left_out_by_name(tmp_path, sandbox, options, why):
    found = read_pack(pack(tmp_path, **options), sandbox, None)
    assert why in found.left_out["c/one"]
    assert not found.broken


def test_seed_blocks_may_be_empty(tmp_path, sandbox):
    blocks = [
        "# pkg/__init__.py",
        "\n# pkg/py.typed (empty)\n\n",
        "# a/__init__.py\n# a/.gitkeep",
        "# logs/",
        "# out.txt (does not exist yet)",
        "# notes.py\n# utils.py holds the helpers",
        "# notes.py",
        "// app.js\nrun()",
        "#!/bin/sh\nnameless",
    ]
    text = "## Instruction\nDo.\n## Environment\n" + "".join(f"```python\n{each}\n```\n" for each in blocks)
    check = "test -d logs -a -f pkg/__init__.py -a -f held/__init__.py -a -f out.txt"
    held_out = "## Held-out test suite\n```python\n# held/__init__.py\n```\n"
    task = read(pack(tmp_path, check, task=text, more=held_out, solution="touch out.txt"), sandbox)
    empty = dict.fromkeys(["pkg/__init__.py", "pkg/py.typed", "a/__init__.py", "a/.gitkeep"], "")
    assert REPO.workspace(task).files == empty | {
        "notes.py": "# utils.py holds the helpers\n",
        "app.js": "run()\n",
    }
    assert task.weaknesses == ("a code block does not start with `# path`, so it makes no file",)


def test_a_setup_heading_may_open_its_own_block(tmp_path, sandbox):
    text = "## Instruction\nCount.\n## Environment/setup\n```bash\n## Setup\ntouch made\n```\n"
    task = read(pack(tmp_path, method="exact match", task=text, more="## Pass criteria\n**1**\n"), sandbox)
    assert REPO.workspace(task).setup.endswith("touch made\n")
