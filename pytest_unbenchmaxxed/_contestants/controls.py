"""Free contestants whose scores are known: they show that the tasks and the grader work."""

from typing import get_args

from pytest_unbenchmaxxed._categories.protocol import Control
from pytest_unbenchmaxxed._contestants.contestant import Contestant, Question
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import Identity, Submission, Usage

NAMES: tuple[Control, ...] = get_args(Control)


class ControlContestant(Contestant):
    def __init__(self, name: str) -> None:
        known = [control for control in NAMES if control == name.lower()]
        if not known:
            raise UsageError(f"no control {name!r}: use {', '.join(f'control:{each}' for each in NAMES)}")
        self.name = known[0]
        label = f"control:{self.name}"
        self.identity = Identity(
            id=f"control-{self.name}", label=label, model=label, harness="control", harness_version="1"
        )

    def answer(self, question: Question) -> Submission:
        answer = question.category.control(self.name, question.task, question.seed, question.sandbox)
        return Submission(answer=answer, usage=Usage(cost_usd=0.0))
