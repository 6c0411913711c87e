"""A model behind a chat-completions API."""

from pytest_unbenchmaxxed._contestants.contestant import Contestant, Question
from pytest_unbenchmaxxed._contestants.conversation import CutShort
from pytest_unbenchmaxxed._contestants.setup import Setup
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._records import Answer, Submission


class ChatModel(Contestant):
    model: Model

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.identity = setup.identity
        self.model = setup.model

    def answer(self, question: Question) -> Submission:
        conversation = question.converse(self.model)
        try:
            answer = question.category.pose(question.task, conversation, question.sandbox)
        except CutShort:
            answer = Answer(text=conversation.replies[-1].text)
        cut = next((reply.cut for reply in conversation.replies if reply.cut), None)
        return Submission(answer=answer, cut=cut, usage=conversation.usage)
