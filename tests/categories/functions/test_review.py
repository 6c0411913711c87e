import re

import pytest

from pytest_unbenchmaxxed import Recipe, Rejected
from pytest_unbenchmaxxed._replies import read_verdict
from tests.support.function_tasks import REFERENCE, SPEC, recipe

CLEAR = "Looks fine.\nVERDICT: CLEAR"
OFF_BY_ONE = REFERENCE.replace("return total", "return total + 1")


@pytest.fixture
def review(python, sandbox, toll_task):
    def run(*replies, seed="seed"):
        left = list(replies)

        def ask(prompt):
            run.prompts.append(prompt)
            reply = left.pop(0)
            return reply(prompt) if callable(reply) else reply

        task = python.review(toll_task, recipe(seed=seed), ask, sandbox)
        assert not left
        return task.checks["blind_solve"]

    run.prompts = []
    return run


def siding_with(value):
    return lambda prompt: "VERDICT: " + re.search(rf"Result (.): {value}\n", prompt)[1]


def test_the_reviewer_agrees_without_seeing_the_reference(review, toll_task):
    assert review(CLEAR, REFERENCE) == "agreed"
    audit, blind = review.prompts
    assert SPEC in audit
    assert "solve([], 3)" in audit
    assert "total" not in audit
    assert blind == toll_task.prompt


@pytest.mark.parametrize("seed", "abcd")
def test_a_task_that_the_reviewer_merely_fails_stays(review, seed):
    assert review(CLEAR, OFF_BY_ONE, siding_with(0), seed=seed) == "reviewer was wrong"
    assert "Input: solve([], 3)" in review.prompts[-1]


def test_a_reviewer_that_fails_only_on_large_tests_or_writes_nothing(review):
    small_only = REFERENCE.replace("in loads", "in loads[:100]")
    assert review(CLEAR, small_only) == "failed on large tests only"
    assert review(CLEAR, "", "") == "no code"


def test_an_unreadable_verdict_is_asked_for_again(review):
    assert review("Hmm.", CLEAR, REFERENCE) == "agreed"


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        (["Ties are open.\nVERDICT: AMBIGUOUS"], "spec is ambiguous"),
        (["VERDICT: ILLEGAL"], "an input is outside the spec's bounds"),
        (["", "Looks clear to me"], "reviewer gave no verdict"),
        ([CLEAR, OFF_BY_ONE, siding_with(1)], "reference contradicts the spec"),
        ([CLEAR, OFF_BY_ONE, "VERDICT: NEITHER"], "reference contradicts the spec"),
        ([CLEAR, OFF_BY_ONE, "VERDICT: AMBIGUOUS"], "spec is ambiguous"),
        (
            [CLEAR, "def solve(a, b): return 1 // 0", "VERDICT: ILLEGAL"],
            "an input is outside the spec's bounds",
        ),
        ([CLEAR, OFF_BY_ONE, "", ""], "reviewer gave no verdict"),
    ],
)
def test_rejections(review, replies, reason):
    with pytest.raises(Rejected) as caught:
        review(*replies)
    assert caught.value.reason == reason


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("**Verdict:** clear.", "CLEAR"),
        ("## Verdict\n\n`CLEAR`", "CLEAR"),
        ('{"verdict": "ambiguous"}', "AMBIGUOUS"),
        ("VERDICT: CLEAR\nWait.\nFinal verdict - AMBIGUOUS, because of ties", "AMBIGUOUS"),
        ("Fine.\nClear.", "CLEAR"),
        ("Verdict: Result A", "A"),
        ("VERDICT: AMBIGUOUS because of ties", "AMBIGUOUS"),
        ("Verdict: A (it rounds down)", "A"),
        ("Verdict: a tie is left open", None),
        ("VERDICT: not clear", None),
        ("VERDICT: UNCLEAR", None),
        ("VERDICT: CLEAR or AMBIGUOUS", None),
        ("<think>VERDICT: CLEAR", None),
        ("It is clear", None),
    ],
)
def test_reading_a_verdict(reply, verdict):
    assert read_verdict(reply, ["CLEAR", "AMBIGUOUS", "A"]) == verdict


@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
def test_the_teacher_prompt_holds_the_recipe_but_not_the_seed(python, difficulty):
    drawn = Recipe(
        seed="SECRET",
        difficulty=difficulty,
        domain="DOMAIN",
        concept="IDEA",
        twist="TWIST",
        output_type="SHAPE",
    )
    prompt = python.teacher_prompt(drawn, 30)
    assert all(part in prompt for part in (drawn.domain, drawn.concept, drawn.twist, drawn.output_type))
    assert drawn.seed not in prompt
    assert ("large random cases" in prompt) == (difficulty != "easy")
