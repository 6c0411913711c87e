"""What every kind of contestant offers the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._contestants.conversation import Conversation
from pytest_unbenchmaxxed._contestants.setup import Setup
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._records import Identity, Message, Reply, Submission, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._store import PaidCall

Log = Callable[[str, str], Path]
"""Adds a text to the private log of that name, and gives its path."""


class Journal(Protocol):
    """One answer's paid calls, for a contestant whose requests vary from run to run."""

    saved: list[PaidCall]
    """Those of earlier runs, oldest first."""

    def buy(
        self,
        model: Model,
        messages: Sequence[Message],
        tools: Sequence[dict[str, Any]],
        entry: Callable[[Reply], PaidCall],
    ) -> PaidCall: ...

    def holding_place(self) -> AbstractContextManager[None]: ...

    def forget(self) -> None: ...


@dataclass(frozen=True, repr=False)
class Question:
    """One task, and the means to answer it."""

    category: Category
    task: Task
    seed: str
    sandbox: Sandbox
    converse: Callable[[Model], Conversation]
    journal: Journal
    log: Log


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
