"""What a kind of task must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol

from pytest_unbenchmaxxed._records import Answer, Group, Message, Outcome, Recipe, Task, Verdict
from pytest_unbenchmaxxed._sandbox.environments import Environment
from pytest_unbenchmaxxed._sandbox.interface import Sandbox

Control = Literal["reference", "examples", "mutant", "textbook"]


class Rejected(Exception):
    """A task is unfit.

    `reason` is a short fixed phrase that reports count, so it must not quote the task.
    `feedback` tells the teacher what to mend, and stays private.
    """

    def __init__(self, reason: str, feedback: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.feedback = feedback or reason


class Chat(Protocol):
    """One model call. It raises when a reply is cut short or the call fails; let that pass."""

    def __call__(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]] = ()) -> Message: ...


@dataclass(frozen=True)
class Workspace:
    """A task as a coding agent meets it."""

    prompt: str = field(repr=False)
    files: dict[str, str] = field(default_factory=dict, repr=False)
    setup: str = field(default="", repr=False)
    """A shell script that runs in the workspace before the agent."""
    answer_file: str | None = None
    """Its content becomes the answer's text. Without it, the answer is the files and the last message."""
    environment: Environment | None = None
    """The user's own interpreter, in place of one that has only pytest."""
    changes_only: bool = False
    """The answer holds just the files that are new or changed."""


@dataclass(frozen=True, repr=False)
class Miss:
    """How an answer fails a hidden test, for the viewer. It is private, and any part may be left out."""

    test: int | None = None
    """Counted from 1."""
    input: str = ""
    expected: str = ""
    got: str = ""
    note: str = ""


Change = tuple[str | None, str | None]
"""A file's text before and after; None where there is no such file."""


class Category(ABC):
    """Writes, validates, poses and grades one kind of task. Methods are called from several threads."""

    name: ClassVar[str]
    description: ClassVar[str]
    group: ClassVar[Group]
    version: ClassVar[int] = 1
    """Of `Task.data`. It is stored with each task, and a task of a later version is refused."""
    needs: ClassVar[Literal["text", "tools", "workspace"]] = "text"
    """What a contestant must be able to use."""
    controls: ClassVar[tuple[Control, ...]] = ("reference", "examples", "mutant")
    """Those that `control` can be asked for. A run with another is refused."""
    takes_teachers: ClassVar[bool] = True
    """False if the built-in teacher writes all its tasks, whichever teacher is named."""
    answer_tokens: ClassVar[int] = 600
    reasoning_share: ClassVar[float] = 1.0
    """For the first estimate of cost: a reply's length, and the thinking, in hard questions' worth."""

    def test_count(self, requested: int) -> int:
        """How many hidden tests each fresh task has, given `--ubx-tests`."""
        return requested

    def check(self, sandbox: Sandbox) -> None:  # noqa: B027
        """Raise `UsageError` if this machine cannot grade the category. Runs before anything is paid for."""

    @abstractmethod
    def compose(self, recipe: Recipe) -> str:
        """The built-in teacher: a task file made from `recipe.seed` alone."""

    @abstractmethod
    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        """Ask a model for a task file."""

    @abstractmethod
    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        """Turn a task file into a task with exactly `tests` hidden tests, or raise `Rejected`.

        A user's `own` task is rejected only if it is broken. If it is weak it stays, with its
        `weaknesses` named, and may have fewer tests.
        """

    @abstractmethod
    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        """Have the reviewer model judge the task: return it with more `checks`, or raise `Rejected`.

        Each `ask` is a new conversation. It returns an empty text if the reply was cut short.
        """

    def pose(self, task: Task, chat: Chat, sandbox: Sandbox) -> Answer:
        """Get a chat model's answer, in as many turns as it takes."""
        return Answer(text=chat([{"role": "user", "content": task.prompt}]).get("content") or "")

    def workspace(self, task: Task) -> Workspace:
        """The task for a coding agent."""
        note = "Write your final reply, in the form asked for above, to the file answer.md in this folder."
        return Workspace(prompt=f"{task.prompt}\n\n{note}", answer_file="answer.md")

    def check_task(self, task: Task, sandbox: Sandbox) -> None:  # noqa: B027
        """Raise `Fault` if this task can no longer be graded here. Runs before an answer is paid for."""

    def sealed(self, task: Task) -> bool:
        """False if an answer's code can read the hidden tests while it is graded. Reports say so."""
        return True

    def has_control(self, name: Control, task: Task) -> bool:
        """False if `control` cannot answer this task. A run with that control is then refused."""
        return True

    @abstractmethod
    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        """The ceiling, the floor that the public examples give, or the reference with one seeded slip."""

    @abstractmethod
    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        """One outcome for each hidden test, by code alone."""

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        """For `--ubx-show`: the smallest failing test, with expected and actual result."""
        outcomes = enumerate(self.grade(task, answer, sandbox), 1)
        missed = [f"h{number:02}: {each.verdict}" for number, each in outcomes if each.verdict != "pass"]
        return "\n".join(missed) or "Every hidden test passes."

    def failing_tests(
        self, task: Task, answer: Answer, verdicts: Mapping[int, Verdict], sandbox: Sandbox
    ) -> list[Miss]:
        """For the viewer: some of the tests that the answer fails, the easiest to read first.

        `verdicts` holds the misses that were saved, by test number, so that the rest need not run again.
        """
        return [Miss(note=self.explain(task, answer, sandbox))]

    def graded_text(self, task: Task, answer: Answer) -> tuple[str, str] | None:
        """For the viewer: what is read from the answer's text, and its language. None if all of it is."""
        return None

    def changed_files(self, task: Task, answer: Answer, sandbox: Sandbox) -> dict[str, Change]:
        """For the viewer, of an answer that has files: by path, those that differ from the task's."""
        return differences(self.workspace(task).files, answer.files)


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, Change]:
    pairs = {path: (before.get(path), after.get(path)) for path in sorted({*before, *after})}
    return {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}
