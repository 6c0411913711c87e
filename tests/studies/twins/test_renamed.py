import pytest

from pytest_unbenchmaxxed import Answer, Recipe
from pytest_unbenchmaxxed._studies.twins.renaming import rename
from pytest_unbenchmaxxed._studies.twins.statement import Statement, parameters_of
from pytest_unbenchmaxxed._studies.twins.study import TwinCategory
from tests.support.categories import installed
from tests.support.twins import problem

RECIPE = Recipe(seed="s", difficulty="easy")

WITH_HELPER = {
    "prompt": '''import math


def scale_up(x, times=2):
    """Multiplies x by times — café."""
    return x * times


def scale_down(y):
    """Undo scale_up: find any x for which scale_up(x) is within 1 of y."""
''',
    "canonical_solution": "    return math.floor(y / scale_up(1, times=2))\n",
    "entry_point": "scale_down",
    "test": "def check(candidate):\n  for y in (8, 21):\n    assert abs(scale_up(candidate(y)) - y) <= 1",
}


def renamed(original, sandbox, recipe=RECIPE):
    twins = TwinCategory(original)
    return twins.build(twins.compose(recipe), recipe, original.tests, sandbox)


def verdicts(task, code, sandbox):
    return {each.verdict for each in installed("python").grade(task, Answer(text=code), sandbox)}


def test_the_twin_keeps_the_tests_and_loses_the_name(public, sandbox):
    original = public(problem(1))
    twin = renamed(original, sandbox)
    assert twin.features == {"twin": "renamed"}
    assert twin.tests == original.tests
    assert (twin.data["inputs"], twin.data["expected"]) == (
        original.data["inputs"],
        original.data["expected"],
    )
    assert "residue_total" not in twin.prompt
    assert twin.prompt.count(f">>> {twin.data['function']}(") == 2
    assert verdicts(twin, twin.data["reference"], sandbox) == {"pass"}
    assert verdicts(twin, original.data["reference"], sandbox) == {"no-code"}


def test_names_follow_the_seed(public):
    twins = TwinCategory(public(problem(1)))
    assert twins.compose(RECIPE) == twins.compose(RECIPE)
    assert twins.compose(RECIPE) != twins.compose(Recipe(seed="t", difficulty="easy"))


def test_a_renamed_helper_is_loaded_and_the_original_checks_still_judge(public, sandbox):
    twin = renamed(public(WITH_HELPER), sandbox)
    assert "scale_" not in twin.prompt
    helper, function = Statement.of(twin).functions()
    assert verdicts(twin, f"def {function}(y):\n    return y / {helper}(1) + 0.25", sandbox) == {"pass"}
    assert verdicts(twin, f"def {function}(y):\n    return y", sandbox) == {"wrong"}


def test_a_stub_without_a_docstring(public, sandbox):
    row = {
        "prompt": "def plus_one(n):\n",
        "canonical_solution": "    return n + 1\n",
        "entry_point": "plus_one",
        "test": "def check(candidate):\n    assert candidate(1) == 2",
    }
    twin = renamed(public(row), sandbox)
    assert verdicts(twin, twin.data["reference"], sandbox) == {"pass"}


@pytest.mark.parametrize(
    "code",
    [
        "def go(n):\r\n\treturn 3 if n == 0 else go(n=n - 1)",
        "def go(go):\n    return go + 1",
        "def go(n):\n    go = n + 1\n    return go",
        "def go(list: list):\n    return list + 1",
        "def go(key):\n    return max([key, 3], key=lambda key: key)",
        "def go(real):\n    return real.real + 1",
        "def go(n):\n    return int(f'{n}') + len('é') + n - n",
        "def go(n):\n    def bump():\n        nonlocal n\n        n += 1\n    bump()\n    return n",
        "class A:\n    def go(self):\n        return 1\ndef go(n):\n    return n + A().go()",
        "def sum(n):\n    return n + 1\ndef go(n, *rest, **more):\n    return sum(n)\nfirst = go(0)",
    ],
)
def test_code_survives_renaming(code, public, sandbox):
    row = {
        "text": "Write a function to go on.\n## Reference",
        "code": code,
        "test_list": ["assert go(2) == 3"],
    }
    twin = renamed(public(row), sandbox)
    assert twin.prompt.startswith("Write a function to go on.\n## Reference\n\nUse this signature")
    assert "def go(" not in twin.prompt


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Return the median of list1.", "Return the median of P_list1."),
        ("Write a function median. median([1]) is 1.", "Write a function F. F([1]) is 1."),
        ("Given a string s, it's kept.", "Given a string P_s, it's kept."),
        ("Compare a and s; a word wins.", "Compare P_a and P_s; a word wins."),
        ("median('a s', \"s\") drops 's'.", "F('a s', \"s\") drops 's'."),
        ("A limit holds: limit = 3, len(limit).", "A limit holds: P_limit = 3, len(P_limit)."),
        ("The s-th of 'list1' is list1[s].", "The s-th of 'P_list1' is P_list1[P_s]."),
    ],
)
def test_only_mentions_are_reworded(text, expected):
    signature = "def median(a, s, limit, list1):"
    twin = rename(Statement(signature, "median", text), f"{signature} pass", "seed").statement
    prefix = parameters_of(twin.functions()[twin.function])[0].removesuffix("_a")
    assert twin.text == expected.replace("F", twin.function).replace("P_", f"{prefix}_")


def test_the_reviewer_is_not_asked_about_a_renamed_twin(public, sandbox):
    original = public(problem(1))
    twin = renamed(original, sandbox)
    assert TwinCategory(original).review(twin, RECIPE, pytest.fail, sandbox) == twin


@pytest.mark.parametrize(
    ("prose", "count"),
    [
        (">>> f([1])\n1\n>>> round(f([2]), 2)\n2", 2),
        ("f(1) => 2\nf(-2) == 3\nf('a') # returns 4", 3),
        ("other_name([4]) ==> ['A']", 1),
        ("Input: 3\nOutput: 4\nInput: 5\nOutput: 6", 2),
        ("For n = 3 the result is 4.", 1),
        ("f(0) == 0\nf(1) == 1\nf(n) == f(n-1) + 2\n>>> f(3)\n5", 1),
        ("Example:\nxs = [1]\nresult = 9", 1),
        ("f(n) is twice n.", 0),
    ],
)
def test_examples_are_counted_in_each_style(prose, count):
    assert Statement("def f(n):", "f", prose).examples() == count
