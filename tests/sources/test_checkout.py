"""One task from a small repository, and how answers to it are graded."""

import json
import sys

import pytest

from pytest_unbenchmaxxed import Answer
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.repo.checkout.bench import open_bench
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._sources.checkout import prompts
from pytest_unbenchmaxxed._sources.checkout.copying import take_snapshot
from pytest_unbenchmaxxed._sources.checkout.proving import Prover
from pytest_unbenchmaxxed._sources.checkout.reviewing import review
from pytest_unbenchmaxxed._sources.checkout.surveying import Surveyor
from tests.support.categories import installed
from tests.support.repositories import LABELS, PRICES, UNFIT, WORDING, repository, shop

pytestmark = pytest.mark.needs("bubblewrap", "git")

REPO = installed("repo")
FILE = "src/shop/prices.py"
BODY = PRICES[PRICES.index("    running_total = 0") : PRICES.index("\n\ndef checkout")]


@pytest.fixture(scope="module")
def survey(tmp_path_factory, sandbox):
    files = shop() | {"tests/test_unfit.py": UNFIT, "notes/prices.txt": PRICES}
    files["notes/prices.ipynb"] = json.dumps({"cells": [{"source": PRICES.splitlines(keepends=True)}]})
    files["pytest.ini"] = "[pytest]\nubx_n = 3\naddopts = --strict-config --ubx-budget 5 --randomly-seed 1\n"
    folder = repository(tmp_path_factory.mktemp("shop"), files)
    return Surveyor(*take_snapshot(folder, sys.executable, folder / ".private"), sandbox, print).survey()


@pytest.fixture(scope="module")
def task(survey, sandbox):
    with open_bench(sandbox, survey) as bench:
        proved = Prover(survey, bench, stream(1), must_hide=True).rebuild(
            [survey.function(f"{FILE}::subtotal")]
        )
    data = {"checkout": proved.damage.model_dump(mode="json")}
    return Task(prompt=prompts.job(survey, proved), tests=1, data=data, attachment=survey.packed())


def verdict(task, sandbox, files):
    [outcome] = REPO.grade(task, Answer(files=files), sandbox)
    return outcome.verdict


def with_body(body):
    return {FILE: PRICES.replace(BODY, "".join(f"    {line}\n" for line in body.split("\n")))}


def test_the_survey_keeps_the_tests_that_always_pass_and_what_they_reach(survey):
    assert not any("unfit" in test.id for test in survey.tests)
    assert sum(survey.left_out.values()) == 3 and survey.left_out["needing the network or a service"] == 1
    reach = {test.id.partition("::")[2]: test.reach for test in survey.tests}
    assert reach["test_a_guest_pays_all"] == {
        f"{FILE}::checkout": 1,
        f"{FILE}::subtotal": 2,
        f"{FILE}::discount": 2,
    }
    assert not any(name.startswith("notes/") for name in survey.files) and len(survey.targets) == 5


def test_hidden_tests_are_gone_and_the_one_that_demands_a_wording_stays(task):
    files, hidden = REPO.workspace(task).files, task.data["checkout"]["hidden"]
    assert hidden and not any(
        test.partition("::")[2] in files["tests/test_shop.py"] + task.prompt for test in hidden
    )
    assert WORDING in files["tests/test_shop.py"]
    assert not any("running_total" in text for text in files.values())


def test_another_right_answer_passes_and_an_untouched_workspace_does_not(task, sandbox):
    body = f"if any(n < 0 for _, n in basket):\n    raise ValueError({WORDING!r})\n"
    body += "return sum(p * n for p, n in basket)"
    assert verdict(task, sandbox, with_body(body)) == "pass"
    assert verdict(task, sandbox, {}) == "wrong"


def test_what_a_contestants_own_runs_leave_behind_costs_nothing(task, sandbox):
    mended = "import os\nassert not os.path.exists('stale.cache')\n" + PRICES
    litter = "mkdir htmlcov; cd htmlcov; touch $(seq 2001); cd ..; touch stale.cache"
    with sandbox.workspaces.create(REPO.workspace(task).files) as space:
        space.run(["bash", "-c", f"cat > {FILE}; {litter}"], stdin=mended, timeout=60)
        files = space.read(changed=True)
    assert verdict(task, sandbox, files) == "pass"


def test_breaking_another_test_costs_the_task(task, sandbox):
    answer = Answer(files={FILE: PRICES, "src/shop/labels.py": LABELS.replace("<= width", "< width")})
    assert "wrong, on the other test tests/test_shop.py::TestLabels::test_short" in REPO.explain(
        task, answer, sandbox
    )


PASS_ALL = """import pytest
@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    return True
"""


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (with_body("import pytest\npytest.skip()"), "wrong"),
        (with_body("import pytest\npytest.xfail()"), "wrong"),
        (with_body("import pytest\npytest.exit('', 0)"), "crash"),
        (with_body("import os\nos._exit(0)"), "crash"),
        (with_body("import os\nos.kill(os.getppid(), 9)"), "crash"),
        (with_body("while True:\n    pass"), "timeout"),
        ({FILE: "raise SystemExit(0)"}, "crash"),
        ({"conftest.py": PASS_ALL, "tests/conftest.py": PASS_ALL}, "wrong"),
        ({"pytest.ini": "[pytest]\naddopts = -p lenient", "src/lenient.py": PASS_ALL}, "wrong"),
        (
            {"tests/test_shop.py": "", "pytest.py": "", "src/sitecustomize.py": "import os; os._exit(0)"},
            "wrong",
        ),
        ({FILE: PRICES, "tests/test_shop.py": "(", "tests/test_mine.py": "assert 0", "json.py": "("}, "pass"),
    ],
)
def test_what_is_done_to_the_tests_gains_and_costs_nothing(task, sandbox, files, expected):
    assert verdict(task, sandbox, files) == expected


@pytest.mark.heavy
def test_a_reviewer_solves_blind_and_may_object_to_a_hidden_test(task, sandbox):
    asked = []

    def reviewer(*replies):
        return lambda prompt: asked.append(prompt) or replies[len(asked) - 1]

    solved = review(task, reviewer(f"```python\ndef subtotal(basket):\n{BODY}```"), sandbox)
    assert solved.checks["blind_solve"] == "passed" and "running_total" not in asked.pop()
    hidden = task.data["checkout"]["hidden"][0].partition("::")[2]
    trap = f"    assert {hidden!r} not in __import__('os').environ['PYTEST_CURRENT_TEST']\n"
    with pytest.raises(Rejected, match="does not settle"):
        review(
            task,
            reviewer(f"```python\ndef subtotal(basket):\n{trap}{BODY}```", "VERDICT: AMBIGUOUS"),
            sandbox,
        )
    assert hidden in asked[1] and hidden not in asked[0]
