"""Real model writing goes through validation, review and grading."""

from pathlib import Path

import pytest

from pytest_unbenchmaxxed import Answer, Recipe
from tests.support.categories import installed

# Of the recipes that the model was given. The seed also draws the world that the contestant saw.
SEEDS = {
    "worlds": "ed67ae2fbc6bb58130b81e9ce5e8ae31",
    "writing": "f30b2c63b3ec8200a24819c661c6c09a",
    "tools": "36ebb0454c5132232c81d7db00d4ba8e",
}


@pytest.mark.parametrize("name", SEEDS)
def test_a_model_written_task_is_accepted_and_solved(sandbox, name):
    folder = Path(__file__).parent / "model-written" / name
    replies = {path.stem: path.read_text(encoding="utf-8") for path in folder.glob("*.md")}
    category, recipe = installed(name), Recipe(seed=SEEDS[name], difficulty="medium", turn=1)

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
