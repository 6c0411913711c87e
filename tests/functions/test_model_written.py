"""Real model writing goes through validation, review and grading."""

from contextlib import closing
from pathlib import Path

import pytest

from pytest_unbenchmaxxed import Answer, Recipe
from pytest_unbenchmaxxed._sandbox import open_sandbox
from tests.support.categories import installed


@pytest.mark.parametrize("difficulty", ["easy", "medium"])
def test_a_model_written_task_is_accepted_and_solved(difficulty):
    folder = Path(__file__).parent / "model-written" / difficulty
    replies = {path.stem: path.read_text(encoding="utf-8") for path in folder.glob("*.md")}
    python, recipe = installed("python"), Recipe(seed="model-written", difficulty=difficulty)

    def reviewer(prompt):
        return replies["audit" if "VERDICT" in prompt else "blind-solve"]

    with closing(open_sandbox("native")) as sandbox:
        task = python.review(python.build(replies["teacher"], recipe, 15, sandbox), recipe, reviewer, sandbox)
        outcomes = python.grade(task, Answer(text=replies["contestant"]), sandbox)
    assert (task.checks["audit"], task.checks["blind_solve"]) == ("clear", "agreed")
    assert [outcome.verdict for outcome in outcomes] == ["pass"] * 15
