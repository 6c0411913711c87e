import re

import pytest

from pytest_unbenchmaxxed import Answer, Recipe, Rejected
from pytest_unbenchmaxxed._studies.twins.draft import require_repacking
from pytest_unbenchmaxxed._studies.twins.snippets import IDENTITY
from pytest_unbenchmaxxed._studies.twins.statement import Statement, require_disguised
from pytest_unbenchmaxxed._studies.twins.study import TwinCategory
from tests.support.categories import installed
from tests.support.datasets import mbpp_plus, plus
from tests.support.twins import memoriser, problem, solver, twin_teacher

RECIPE = Recipe(seed="s", difficulty="easy", domain="a salt mine")
SOLVES = "mapping does part of the solving"
LOSSY = "mapping loses information"
FORMAT = "twin's format differs from the original's"
EXAMPLES = "twin shows another number of examples"


@pytest.fixture(scope="module")
def original(public):
    return public(problem(1))


@pytest.fixture(scope="module")
def source(original):
    text = twin_teacher(TwinCategory(original).teacher_prompt(RECIPE, original.tests))
    return re.sub(r"wage_at_\w+", "wage", text)


def build(original, source, sandbox):
    return TwinCategory(original).build(source, RECIPE, original.tests, sandbox)


def verdicts(task, text, sandbox):
    return [each.verdict for each in installed("python").grade(task, Answer(text=text), sandbox)]


def test_a_solver_passes_every_form_and_a_memoriser_only_the_original(original, source, sandbox):
    rewritten = build(original, source, sandbox)
    renamed = build(original, TwinCategory(original).compose(RECIPE), sandbox)
    assert (rewritten.features, rewritten.tests) == ({"twin": "rewritten"}, original.tests)
    assert rewritten.prompt.startswith("Complete this Python function.")
    for task in (original, rewritten, renamed):
        assert verdicts(task, solver(task.prompt), sandbox) == ["pass"] * 4
        assert set(verdicts(task, memoriser(task.prompt), sandbox)) == {
            "pass" if task is original else "wrong"
        }


def test_a_twin_keeps_the_rules_of_evalplus(public, source, sandbox, monkeypatch):
    monkeypatch.setattr("pytest_unbenchmaxxed._categories.functions.problem.MAX_KEPT_CHARACTERS", 20)
    original = public(problem(1) | {"base_input": [[[1, 2], 3]], "plus_input": [[[5], 10**30]], "atol": 0})
    twin = build(original, source, sandbox)
    assert "SHA-256" in twin.data["expected"][1]
    assert verdicts(twin, solver(twin.prompt), sandbox) == ["pass"] * 2
    assert verdicts(twin, memoriser(twin.prompt), sandbox) == ["wrong"] * 2


@pytest.mark.parametrize(
    ("row", "right", "wrong"),
    [
        (plus("[x] * 30_000", [[float("inf")]]), "[x] * 30_000", "(x,) * 30_000"),
        (plus("x / 2", [[3]], atol=0.1), "1.55", "1.65"),
        (mbpp_plus(9, "re.search('a', x)", [["a"]], name="check_str"), "object()", "None"),
        (mbpp_plus(9, "[x, 2]", [[1]], name="Diff"), "[2, 1]", "[1]"),
    ],
)
def test_a_renamed_twin_is_graded_like_its_original(public, sandbox, row, right, wrong):
    original = public(row)
    twin = build(original, TwinCategory(original).compose(RECIPE), sandbox)
    assert f" {row['entry_point']}(" not in twin.prompt
    head = f"def {twin.data['function']}(x): return "
    assert [verdicts(twin, head + each, sandbox) for each in (right, wrong)] == [["pass"], ["wrong"]]


def test_the_teacher_is_told_the_setting_the_tests_and_the_number_of_examples(original):
    prompt = TwinCategory(original).teacher_prompt(RECIPE, original.tests)
    assert "a salt mine" in prompt
    assert "4 of its 4 hidden tests" in prompt
    assert "which is 2" in prompt


def test_a_reply_as_models_send_it(original, source, sandbox):
    messy = f"<think>\nhm\n</think>\nHere it is.\n\n{source}".replace("\n", "\r\n")
    assert build(original, messy, sandbox) == build(original, source, sandbox)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("== 1) + tip", "== 1) + tip + (len(baskets) == 12)", "twin disagrees with the original"),
        ("== 1) + tip", "== 1) + tip // len(baskets)", "reference fails"),
        ("def wage(tip, baskets)", "def wage(baskets, tip)", "reference does not match the signature"),
        ("def wage(tip, baskets):", "def wage(tip, baskets)", "syntax error in section: Reference"),
        ("## Mapping", "## Notes", "missing section: Mapping"),
        ("def restore_output", "def undo", "mapping is incomplete"),
        ("[bonus, values]", "bonus", "mapping fails"),
        ("[bonus, values]", "[bonus, values[0]]", "mapping fails"),
        ("[bonus, values]", "[bonus, [v for v in values if v]]", SOLVES),
        ("[bonus, values]", "[bonus, values[:8]]", LOSSY),
        ('{"coins": result}', '{"coins": result // 1000}', LOSSY),
        ("wage", "residueTotal3", "twin gives away the original's name"),
        ("tip", "bonus", "twin gives away the original's name"),
        ("Other baskets", "As in HumanEval, other baskets", "twin gives away the original's name"),
        (
            "Other baskets",
            "Add up the entries of values that leave remainder 1 when divided by 4. Others",
            "twin repeats the original's wording",
        ),
        ("Other baskets", "Pears are sweet. " * 40, "twin is much longer than the original"),
        ('{"coins": 7}', '{"coins": 8}', "an example is wrong"),
        ("wage(7, [])", "wage(tip=7, baskets=[])", "an example cannot be read"),
        ('{"coins": 7}', "seven coins", "an example cannot be read"),
        (">>> ", "", EXAMPLES),
        ("Other baskets", "wage(1, []) and wage(2, []) are small. Other baskets", EXAMPLES),
        ('7}\n    """', '7}\n    """\n    return 0', FORMAT),
        ("def wage(tip: int", "def hint(n):\n    return n % 4\ndef wage(tip: int", FORMAT),
    ],
)
def test_an_unfit_twin_is_rejected(old, new, reason, original, source, sandbox):
    assert old in source
    with pytest.raises(Rejected) as caught:
        build(original, source.replace(old, new), sandbox)
    assert caught.value.reason == reason


def test_a_teacher_cannot_pass_for_the_mechanical_path(original, sandbox):
    copied = TwinCategory(original).compose(Recipe(seed="another", difficulty="easy"))
    with pytest.raises(Rejected, match="wording"):
        build(original, copied, sandbox)


@pytest.mark.parametrize(
    "body",
    [
        "return sorted(result)",
        "return list(map(sum, result))",
        "return result.count(1)",
        "return result[0] + result[1]",
        "return result % 2",
        "return result[0] < result[1]",
        "return map_output(result[1:])",
        "f = map_output; return f(result)",
        "import math",
        "for x in result: return x",
        "return (lambda: 1)()",
        "result[0] = 1",
        "return [total := x for x in result]",
    ],
)
def test_a_mapping_cannot_compute(body):
    with pytest.raises(Rejected, match=SOLVES):
        require_repacking(IDENTITY.replace("return result", body, 1))


@pytest.mark.parametrize(
    "body",
    [
        "return 'open' if result else 'shut'",
        "return [{'at': i + 1, 'id': id} for i, id in enumerate(result)]",
        "return result.translate(str.maketrans('()', '<>'))",
        "return None if result == -1 else '-'.join(map(str, result))",
        "first, second = result; return f'{second}:{first}'",
    ],
)
def test_a_mapping_can_repack(body):
    assert require_repacking(IDENTITY.replace("return result", body, 1)) is None


def sentence_problem(body, *checks):
    code = f"def puzzle(x):\n    return {body}"
    return {
        "text": "Write a function to do the usual.",
        "code": code,
        "test_list": [f"assert {c}" for c in checks],
    }


def sentence_twin(body, into="[x]", back="[y]", out="r", out_back="r"):
    return (
        "# Gate\n\n## Spec\n\nDecide for the gate.\n\n```python\ndef gate(y):\n```\n\n"
        f"## Reference\n\n```python\ndef gate(y):\n    return {body}\n```\n\n## Mapping\n\n```python\n"
        f"def map_input(x): return {into}\ndef restore_input(y): return {back}\n"
        f"def map_output(r): return {out}\ndef restore_output(r): return {out_back}\n```"
    )


@pytest.mark.parametrize(
    ("row", "twin", "reason"),
    [
        (
            sentence_problem("x[::-1]", "puzzle('ab') == 'ba'", "puzzle('xyz') == 'zyx'"),
            sentence_twin("y['b']", into="[{'a': x, 'b': x[::-1]}]", back="[y['a']]"),
            SOLVES,
        ),
        (
            sentence_problem("x * x", "puzzle(3) == 9"),
            sentence_twin("y * y"),
            "twin has the original's surface",
        ),
        (
            sentence_problem("x / 4", "puzzle(3) == 0.75"),
            sentence_twin("str(y / 4)", out="str(r)", out_back="float(r)"),
            "twin is graded more strictly than the original",
        ),
        (
            sentence_problem("x / 4", "puzzle(3) == 0.75", "puzzle(5) == 1.25"),
            sentence_twin("y / 4e9", out="r / 1e9", out_back="r * 1e9"),
            LOSSY,
        ),
        (
            sentence_problem("x * x", "puzzle(3) == 9"),
            sentence_twin("[y * y]", out="[r]", out_back="r[0]").replace("gate.", "gate: gate(2) is [4]."),
            EXAMPLES,
        ),
    ],
)
def test_a_mapping_that_changes_the_difficulty_is_rejected(row, twin, reason, public, sandbox):
    with pytest.raises(Rejected) as caught:
        build(public(row), twin, sandbox)
    assert caught.value.reason == reason


def test_a_plain_name_may_stay_as_a_word_but_not_in_the_new_name(public, sandbox):
    original = public(sentence_problem("x * x", "puzzle(3) == 9"))
    source = sentence_twin("[y * y]", out="[r]", out_back="r[0]")
    assert "the puzzle" in build(original, source.replace("the gate", "the puzzle"), sandbox).prompt
    with pytest.raises(Rejected, match="name"):
        build(original, source.replace("gate(", "puzzle_gate("), sandbox)


def test_a_helpers_wording_must_be_new_too():
    helper = """def {}({}):\n    "Shifts each letter five places along the alphabet."\n"""
    original = Statement(helper.format("hide", "s") + "def reveal(s):\n    'Undoes it.'", "reveal")
    twin = Statement(helper.format("lock", "note") + "def unlock(note):\n    'Opens a note.'", "unlock")
    with pytest.raises(Rejected, match="wording"):
        require_disguised(original, twin)


def test_the_original_checks_judge_a_twin_through_its_mapping(public, sandbox):
    original = public(
        sentence_problem("x / 3", "abs(puzzle(1) - 0.33) < 0.01", "abs(puzzle(2) - 0.67) < 0.01")
    )
    twin = build(
        original, sentence_twin("{'share': y / 3}", out="{'share': r}", out_back="r['share']"), sandbox
    )
    assert "Decide for the gate.\n\nUse this signature:" in twin.prompt
    assert verdicts(twin, "def gate(y): return {'share': round(y / 3, 2)}", sandbox) == ["pass", "pass"]
    assert verdicts(twin, "def gate(y): return {'share': 0.33}", sandbox) == ["pass", "wrong"]
    assert verdicts(twin, "def gate(y): return round(y / 3, 2)", sandbox) == ["wrong", "wrong"]


def test_nonsense_is_not_restored_to_a_right_result(public, sandbox):
    original = public(sentence_problem("x > 5", "puzzle(9)", "not puzzle(1)"))
    source = sentence_twin("'up' if y > 5 else 'down'", out="'up' if r else 'down'", out_back="r == 'up'")
    assert verdicts(build(original, source, sandbox), "def gate(y): return 'eh'", sandbox) == [
        "wrong",
        "wrong",
    ]


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        (["Ties are open.\nVERDICT: AMBIGUOUS"], "spec is ambiguous"),
        (["VERDICT: DIFFERENT"], "twin is another problem"),
        (["", "Hard to say."], "reviewer gave no verdict"),
    ],
)
def test_the_reviewer_can_keep_a_twin_out(replies, reason, original, source, sandbox):
    said = iter(replies)
    with pytest.raises(Rejected) as caught:
        TwinCategory(original).review(build(original, source, sandbox), RECIPE, lambda _: next(said), sandbox)
    assert caught.value.reason == reason


def test_the_reviewer_sees_both_problems_and_no_solution(original, source, sandbox):
    asked = []

    def ask(prompt):
        asked.append(prompt)
        return "VERDICT: CLEAR"

    task = TwinCategory(original).review(build(original, source, sandbox), RECIPE, ask, sandbox)
    [prompt] = asked
    assert task.checks["audit"] == "clear"
    assert "leave remainder" in prompt
    assert "basket of pears" in prompt
    assert "sum(v" not in prompt
