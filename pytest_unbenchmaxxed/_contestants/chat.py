"""Contestants that need no workspace: a model behind a chat API, and the free controls."""

from functools import partial
from typing import get_args

from pytest_unbenchmaxxed._categories.protocol import Control
from pytest_unbenchmaxxed._contestants.contestant import Contestant, Conversation, CutShort, Question, Setup
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._records import Answer, Identity, Submission, Usage


class ChatModel(Contestant):
    model: Model

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.identity = setup.identity
        self.model = setup.model

    def answer(self, question: Question) -> Submission:
        conversation = Conversation(partial(question.journal.complete, self.model))
        try:
            answer = question.category.pose(question.task, conversation, question.sandbox)
        except CutShort:
            answer = Answer(text=conversation.replies[-1].text)
        cut = next((reply.cut for reply in conversation.replies if reply.cut), None)
        return Submission(answer=answer, cut=cut, usage=conversation.usage)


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
