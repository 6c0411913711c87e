import json
import random
import re
import string
from pydoc_data.topics import topics

import pytest

from pytest_unbenchmaxxed import Answer, Recipe, Rejected, Task
from pytest_unbenchmaxxed._english.text import GENERIC, Text
from tests.pins.pinning import category_named
from tests.support.clients import rig
from tests.support.model_server import Say

WORLDS, WRITING, TOOLS = map(category_named, ("worlds", "writing", "tools"))
RECIPE = Recipe(seed="tests", difficulty="easy")
each_category = pytest.mark.parametrize("category", [WORLDS, WRITING, TOOLS], ids=lambda each: each.name)


def build(category, sandbox, recipe=RECIPE, extra="", own=False):
    """`extra` is added to the end of the file's last block."""
    body, fence, _ = category.compose(recipe).rpartition("```")
    return category.build(f"{body}{extra}\n{fence}\n", recipe, category.test_count(30), sandbox, own=own)


def score(category, task, answer, sandbox):
    return sum(each.verdict == "pass" for each in category.grade(task, answer, sandbox)) / task.tests


@each_category
@pytest.mark.parametrize("turn", range(3))
def test_controls_are_in_order(category, turn, sandbox):
    recipe = Recipe(seed="tests", difficulty="medium", turn=turn)
    assert category.compose(recipe) == category.compose(recipe)
    task = build(category, sandbox, recipe)
    answers = [category.control(name, task, "s", sandbox) for name in ("examples", "mutant", "reference")]
    floor, mutant, reference = (score(category, task, each, sandbox) for each in answers)
    assert floor < mutant < reference == 1
    assert score(category, task, Answer(), sandbox) == 0
    assert "hidden tests fail" in category.explain(task, answers[1], sandbox)
    assert recipe.difficulty in category.teacher_prompt(recipe, task.tests)


@each_category
def test_the_reviewer_can_keep_a_task_out(category, sandbox):
    task = build(category, sandbox)
    assert category.review(task, RECIPE, lambda _: "VERDICT: CLEAR", sandbox).checks["audit"] == "clear"
    for reply, reason in [("VERDICT: AMBIGUOUS", "ambiguous"), ("", "no verdict")]:
        with pytest.raises(Rejected, match=reason):
            category.review(task, RECIPE, lambda _, reply=reply: reply, sandbox)


def test_a_solver_that_loses_the_arbitration_is_rejected(sandbox):
    replies = iter(["VERDICT: CLEAR", "Answer 1: Nobody", "VERDICT: NEITHER"])
    with pytest.raises(Rejected, match="solver contradicts the spec"):
        WORLDS.review(build(WORLDS, sandbox), RECIPE, lambda _: next(replies), sandbox)


@pytest.mark.parametrize("seed", "abcd")
def test_the_reviewer_is_overruled_only_if_it_upholds_the_solver_on_whichever_side(seed):
    question = {"text": "Who?", "answer": "Ann", "options": []}
    task = Task(prompt="Solve.", tests=1, data={"world": "", "examples": [], "questions": [question]})

    def review(favourite):
        def ask(prompt):
            side = re.search(rf"Result (.): {favourite}", prompt)
            return "Answer 1: Bob" if prompt == task.prompt else f"VERDICT: {side[1] if side else 'CLEAR'}"

        return WORLDS.review(task, Recipe(seed=seed, difficulty="easy"), ask, None)

    assert review("Ann").checks == {"audit": "clear", "blind_solve": "reviewer was wrong"}
    with pytest.raises(Rejected, match="solver contradicts the spec"):
        review("Bob")


PEEKING = """
import builtins
honest_state, honest_plan = initial_state, plan
def initial_state(rng):
    builtins.peeked = True
    return honest_state(rng)
def plan(use):
    if hasattr(builtins, "peeked"):
        honest_plan(use)
"""


@pytest.mark.parametrize(
    ("category", "extra", "reason"),
    [
        (WORLDS, "def solve(world, query): raise KeyError('secret')", "solver crashes"),
        (WORLDS, "def solve(world, query): return 'A or B'", "an answer is not an integer or a short name"),
        (WRITING, GENERIC[0], "witness breaks a constraint"),
        (TOOLS, "def plan(use): pass", "plan fails a check"),
        (TOOLS, "def checks(state): return [('x', True)] * 8", "doing nothing passes a check"),
        (TOOLS, PEEKING, "plan uses more than the tools' results"),
    ],
)
def test_unfit_tasks_are_rejected(category, extra, reason, sandbox):
    with pytest.raises(Rejected) as raised:
        build(category, sandbox, extra=extra)
    assert raised.value.reason == reason


def test_a_weak_task_of_ones_own_stays(sandbox):
    task = build(TOOLS, sandbox, extra="def checks(state): return [('x', True)]", own=True)
    assert task.tests == 1
    assert "doing nothing passes a check" in task.weaknesses


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("Here:\n```text\nAnswer 1: 12\n```", True),
        ("- **Answer 1:** 12 coins.", True),
        ("Answer 1: 7\nNo, again.\nAnswer 1: 12\nQuestion 1: was easy", True),
        ("1. 12", True),
        ("<think>\nAnswer 1: 12\n</think>I cannot say.", False),
        ("Answer 1: 12 or 13", False),
        ("Answer 1: 12\nor 13", False),
        ("Answer 1: 13\nAnswer 1: 12", False),
        ("Answer 1: -12", False),
    ],
)
def test_formatting_is_forgiven_and_hedging_is_not(reply, right):
    question = {"text": "How many coins?", "answer": "12", "options": []}
    task = Task(prompt="", tests=1, data={"world": "", "examples": [], "questions": [question]})
    assert score(WORLDS, task, Answer(text=reply), None) == right


def test_text_is_split_as_the_prompt_defines():
    text = Text("Don\u2019t **stop**, well-worn Caf\u00e9! Dr. No\r\nsang 42\n\n\nThe end")
    expected = [["don't", "stop", "well-worn", "cafe"], ["dr"], ["no", "sang"], ["the", "end"]]
    assert text.split("sentence") == expected
    assert (len(text.split("line")), len(text.split("paragraph"))) == (3, 2)


def writing_task(*constraints, prompt=""):
    data = {"constraints": constraints, "witness": "", "fewest_words": 20}
    return Task(prompt=prompt, tests=len(constraints), data=data)


@pytest.mark.parametrize(
    "form", ["{}", "Sure:\n```\n{}\n```", "Here.\n<text>\n```\n{}\n```\n</text>\nI used <text> and </text>."]
)
def test_the_text_is_found(form):
    words = Text(GENERIC[0]).words
    task = writing_task(
        {"kind": "word_order", "words": words},
        {"kind": "count", "unit": "word", "low": 1, "high": len(words)},
    )
    assert score(WRITING, task, Answer(text=form.format(GENERIC[0])), None) == 1


def test_the_guard_stops_degenerate_text_and_lets_prose_pass():
    rng, lax = random.Random(0), {"kind": "banned", "words": ["zebra"]}
    salad = " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 7))) for _ in range(60))
    for text in ["", "Too short.", "cat " * 60, "The cat sat on my old mat. " * 9, salad, GENERIC[0]]:
        task, answer = writing_task(lax, prompt=GENERIC[0]), Answer(text=text)
        assert score(WRITING, task, answer, None) == 0
        assert WRITING.explain(task, answer, None).startswith("The text fails every hidden test, since ")
    manuals = [" ".join(topics[name].split()[:80]) for name in ("objects", "exceptions", "truth")]
    for text in [*GENERIC, *manuals]:
        assert score(WRITING, writing_task(lax), Answer(text=text), None) == 1


def calling(*calls):
    made = [{"id": f"c{n}", "function": {"name": a, "arguments": b}} for n, (a, b) in enumerate(calls)]
    return {"role": "assistant", "content": "", "tool_calls": made}


def test_malformed_calls_get_errors_and_the_job_goes_on(sandbox):
    task = build(TOOLS, sandbox)
    plan = [(each["name"], each["arguments"]) for each in task.data["plan"]]
    malformed = [("no such", "{}"), (plan[1][0], "{oops"), (plan[1][0], "{}"), (plan[1][0], '{"page": "1"}')]
    with rig(Say(tool_calls=malformed), Say(tool_calls=plan), "Done.") as it:
        answer = TOOLS.pose(task, lambda messages, tools: it.ask("local:m", messages, tools).message, sandbox)
    assert all("error" in json.loads(each["content"])["result"] for each in answer.transcript[2:6])
    assert "oops" not in json.dumps([request.body for request in it.server.requests])
    assert score(TOOLS, task, answer, sandbox) == 1


def test_calls_past_the_cap_do_not_count(sandbox):
    task = build(TOOLS, sandbox)
    plan = [(each["name"], each["arguments"]) for each in task.data["plan"]]
    replies = iter([calling(*[plan[0]] * task.data["steps"], *plan)])
    assert score(TOOLS, task, TOOLS.pose(task, lambda messages, tools: next(replies), sandbox), sandbox) == 0
