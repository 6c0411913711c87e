"""Constrained writing as a category. Each constraint is a hidden test."""

import re

from pytest_unbenchmaxxed._categories.kit import Ask, audit, list_misses
from pytest_unbenchmaxxed._categories.protocol import Category, Control
from pytest_unbenchmaxxed._categories.writing import prompts
from pytest_unbenchmaxxed._categories.writing.building import (
    WritingBrief,
    build,
    degeneracy,
    extract,
    misses,
    tagged,
)
from pytest_unbenchmaxxed._english.lexicon import GENERIC, NOUNS
from pytest_unbenchmaxxed._english.text import Text
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream

CONSTRAINTS = 10
_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous", "UNNATURAL": "witness is not real English"}
_TRIED_SLIPS = 50


class WritingCategory(Category):
    name = "writing"
    description = "Write a text under interacting constraints; code checks each one."
    group = "reasoning"

    def test_count(self, requested: int) -> int:
        return CONSTRAINTS

    def compose(self, recipe: Recipe) -> str:
        return compose(self.name, recipe)

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        return prompts.teacher(recipe, tests)

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        return build(source, tests, own)

    def review(self, task: Task, recipe: Recipe, ask: Ask, sandbox: Sandbox) -> Task:
        witness = WritingBrief.model_validate(task.data).witness
        return audit(task, ask, prompts.audit(task.prompt, witness), _OBJECTIONS)

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        brief = WritingBrief.model_validate(task.data)
        if name == "examples":
            return Answer(text=tagged(GENERIC[0]))
        return Answer(text=tagged(brief.witness if name == "reference" else _slipped(brief, seed)))

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        brief, text = WritingBrief.model_validate(task.data), Text(extract(answer.text))
        if degeneracy(text, brief.fewest_words, task.prompt):
            return [Outcome(verdict="wrong" if text.words else "no-code")] * task.tests
        return [Outcome(verdict="pass" if each.judge(text)[0] else "wrong") for each in brief.constraints]

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        brief, text = WritingBrief.model_validate(task.data), Text(extract(answer.text))
        if why := degeneracy(text, brief.fewest_words, task.prompt):
            return f"The text fails every hidden test, since {why}."
        return list_misses(task, misses(brief, text))


def _slipped(brief: WritingBrief, seed: str) -> str:
    """The witness with one word replaced, so that it breaks some constraints but at most half."""
    rng, witness = stream(seed, "slip"), brief.witness
    words = list(re.finditer(r"[^\W\d_]+", witness))
    slips = [
        f"{witness[: word.start()]}{rng.choice(NOUNS)}{witness[word.end() :]}"
        for word in rng.choices(words, k=_TRIED_SLIPS)
    ]
    fitting = (slip for slip in slips if 0 < 2 * len(misses(brief, Text(slip))) <= len(brief.constraints))
    return next(fitting, f"{witness}\n\n{GENERIC[0]}")
