"""Real model writing goes through validation, review and grading."""

from pathlib import Path

import pytest

from pytest_unbenchmaxxed import Answer, Recipe


@pytest.mark.parametrize("difficulty", ["easy", pytest.param("medium", marks=pytest.mark.heavy)])
def test_a_model_written_task_is_accepted_and_solved(python, sandbox, difficulty):
    folder = Path(__file__).parent / "model-written" / difficulty
    replies = {path.stem: path.read_text(encoding="utf-8") for path in folder.glob("*.md")}
    recipe = Recipe(seed="model-written", difficulty=difficulty)

    def reviewer(prompt):
        return replies["audit" if "VERDICT" in prompt else "blind-solve"]

    task = python.review(python.build(replies["teacher"], recipe, 15, sandbox), recipe, reviewer, sandbox)
    outcomes = python.grade(task, Answer(text=replies["contestant"]), sandbox)
    assert (task.checks["audit"], task.checks["blind_solve"]) == ("clear", "agreed")
    assert [outcome.verdict for outcome in outcomes] == ["pass"] * 15
