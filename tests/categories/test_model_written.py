"""Real model writing goes through validation, review and grading."""

from contextlib import closing
from pathlib import Path

import pytest

from pytest_unbenchmaxxed import Answer
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sources.recipes import draw
from tests.pins.pinning import category_named


@pytest.mark.parametrize("name", ["worlds", "writing", "tools"])
def test_a_model_written_task_is_accepted_and_solved(name):
    folder = Path(__file__).parent / "model-written" / name
    replies = {path.stem: path.read_text(encoding="utf-8") for path in folder.glob("*.md")}
    # The recipe that the model was given. Its seed also draws the world that the contestant saw.
    category, recipe = category_named(name), draw(f"mw-{name}", 2, 0, "medium", 1, 3)

    with closing(open_sandbox("native")) as sandbox:
        task = category.build(replies["teacher"], recipe, category.test_count(30), sandbox)
        reviewed = category.review(
            task, recipe, lambda prompt: replies["contestant" if prompt == task.prompt else "audit"], sandbox
        )
        if name == "tools":
            answer = category.control("reference", task, "seed", sandbox)
        else:
            answer = Answer(text=replies["contestant"])
        outcomes = category.grade(task, answer, sandbox)
    assert reviewed.checks["audit"] == "clear"
    assert [outcome.verdict for outcome in outcomes] == ["pass"] * task.tests
