"""A world's `Task.data`."""

from pytest_unbenchmaxxed._records import Record


class Question(Record):
    text: str
    answer: str
    options: tuple[str, ...]
    """What a guesser would choose from."""


class Quiz(Record):
    world: str
    """The rules and the facts, as the prompt gives them."""
    examples: tuple[Question, ...]
    questions: tuple[Question, ...]
