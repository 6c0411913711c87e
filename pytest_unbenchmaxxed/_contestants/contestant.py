"""What every kind of contestant offers the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._contestants.conversation import Conversation
from pytest_unbenchmaxxed._contestants.setup import Setup
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._records import Identity, Submission, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox


@dataclass(frozen=True, repr=False)
class Question:
    """One task, and the means to answer it."""

    category: Category
    task: Task
    seed: str
    sandbox: Sandbox
    converse: Callable[[Model], Conversation]
    turn: Callable[[], AbstractContextManager[None]]
    """Holds one of the `--ubx-concurrency` places, for work that makes its own calls."""


class Contestant(ABC):
    identity: Identity
    model: Model | None = None
    """The model that is paid for, if any."""
    setup: Setup | None = None
    is_agent = False
    own_login = False
    """It reaches its model by itself, so it needs no key and has no price."""

    def check(self) -> None:  # noqa: B027
        """Raise `UsageError` if this contestant cannot work here. Runs before anything is paid for."""

    def uses_tools(self, category: Category) -> bool:
        return category.needs != "text"

    @abstractmethod
    def answer(self, question: Question) -> Submission: ...
