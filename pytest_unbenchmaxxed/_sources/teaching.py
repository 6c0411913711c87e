"""Fills one slot: write, check, review, and on rejection revise once, then start over."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from pytest_unbenchmaxxed._calls import Buyer, Journal
from pytest_unbenchmaxxed._categories.protocol import Category, Rejected
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._llm import ONLY_REASONING
from pytest_unbenchmaxxed._records import BUILTIN, Attempt, Manifest, Message, Recipe, Slot, Task, Usage
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._sources.recipes import draw
from pytest_unbenchmaxxed._sources.repeats import Repeats
from pytest_unbenchmaxxed._sources.tasks import SuiteTasks

ATTEMPTS = 6
"""For one slot in one command: three recipes, each with one revision."""

REVISION = """That task was rejected.

{feedback}

Mend the cause, and check the whole task against the requirements again. Reply with the complete corrected \
task file, in the same form as before."""

CUT_REASONS = {
    "truncated": "the teacher's reply hit the output cap",
    "refused": "the teacher refused",
    "late": "the teacher ran out of time",
    "filtered": "a content filter blocked the teacher",
    "overflow": "the revision overflowed the teacher's context",
}


class Unfilled(Fault):
    """Every attempt at a slot was rejected."""

    def __init__(self, reasons: list[str]) -> None:
        super().__init__("every attempt at this task was rejected")
        self.reasons = reasons


@dataclass(frozen=True, repr=False)
class Brief:
    """How one slot's task is to be made."""

    category: Category
    recipe: Callable[[int], Recipe]
    """Its recipe number 0, 1 and so on: the next is taken when one leads to nothing."""
    builtin_as_last_resort: bool = False
    may_repeat: bool = False
    """It may resemble another task of the suite."""


class Progress(Protocol):
    def stage(self, slot: int, stage: str) -> None: ...

    def rejected(self, slot: int, reason: str) -> None: ...


class Writer:
    """Safe to share between threads."""

    def __init__(
        self, tasks: SuiteTasks, buyer: Buyer, sandbox: Sandbox, progress: Progress, go_on: Callable[[], None]
    ) -> None:
        """`go_on` raises once the run is stopping."""
        self._tasks = tasks
        self._buyer = buyer
        self._sandbox = sandbox
        self._progress = progress
        self._go_on = go_on
        self._repeats = Repeats()
        self._rejected: dict[int, list[Attempt]] = defaultdict(list)
        self._turns = _turns(tasks.manifest)
        written = list(filter(tasks.has, tasks.slots))
        if len(written) < len(tasks.slots):
            for number in written:
                self._repeats.add(tasks.get(number))
            for attempt in tasks.suite.attempts():
                if attempt.rejection:
                    self._rejected[attempt.slot].append(attempt)

    def brief(self, slot: Slot) -> Brief:
        """The slot's plain brief, which studies may then change."""
        manifest, turn = self._tasks.manifest, self._turns[slot.number]
        recipe = partial(
            draw, manifest.seed, slot.number, difficulty=slot.difficulty, turn=turn, slots=len(manifest.slots)
        )
        return Brief(self._tasks.category(slot.number), recipe)

    def fill(self, slot: Slot, brief: Brief) -> None:
        """Saves every attempt, and the task. Raises `Unfilled` if all are rejected."""
        rejected = self._rejected[slot.number]
        for composed in [slot.teacher == BUILTIN] * ATTEMPTS + [True] * brief.builtin_as_last_resort:
            self._go_on()
            attempt = self._attempt(slot, brief, rejected[-1] if rejected else None, composed=composed)
            if attempt.rejection is None:
                return
            rejected.append(attempt)
            self._progress.rejected(slot.number, attempt.rejection)
        raise Unfilled([attempt.rejection or "" for attempt in rejected[-ATTEMPTS:]])

    def _attempt(self, slot: Slot, brief: Brief, previous: Attempt | None, *, composed: bool) -> Attempt:
        category = brief.category
        number = previous.number + 1 if previous else 0
        revised = previous if number % 2 and not composed else None
        recipe = revised.recipe if revised else brief.recipe(number if composed else number // 2)
        journal = Journal(self._buyer, f"t{slot.number:02}-{number}", urgent=True)
        source, task, rejection = "", None, None
        try:
            self._progress.stage(slot.number, "revising" if revised else "writing")
            if composed:
                source = category.compose(recipe)
            else:
                source = self._ask(slot, category.teacher_prompt(recipe, slot.tests), revised, journal)
            task = self._validate(slot, brief, recipe, source, journal)
        except Rejected as error:
            rejection = error
        # A check that was cut off by Ctrl-C says nothing about the task.
        if rejection:
            self._go_on()
        attempt = Attempt(
            slot=slot.number,
            number=number,
            recipe=recipe,
            source=source,
            rejection=rejection.reason if rejection else None,
            feedback=rejection.feedback if rejection else "",
            usage=Usage.total([reply.usage for reply in journal.replies]),
            checks=task.checks if task else {},
            features=task.features if task else {},
        )
        self._tasks.suite.save_attempt(attempt)
        if task:
            self._tasks.save(slot.number, task)
        journal.finish()
        return attempt

    def _ask(self, slot: Slot, prompt: str, revised: Attempt | None, journal: Journal) -> str:
        messages: list[Message] = [{"role": "user", "content": prompt}]
        if revised and revised.source.strip():
            messages.append({"role": "assistant", "content": revised.source})
            messages.append({"role": "user", "content": REVISION.format(feedback=revised.feedback)})
        reply = journal.complete(self._tasks.authors[slot.teacher], messages)
        if reply.cut:
            raise Rejected(CUT_REASONS[reply.cut])
        if ONLY_REASONING in reply.usage.notes:
            raise Rejected(ONLY_REASONING)
        return reply.text

    def _validate(self, slot: Slot, brief: Brief, recipe: Recipe, source: str, journal: Journal) -> Task:
        category, sandbox = brief.category, self._sandbox
        self._progress.stage(slot.number, "checking")
        task = category.build(source, recipe, slot.tests, sandbox)
        if task.tests != slot.tests:
            raise Rejected(
                "wrong number of hidden tests", f"The task needs exactly {slot.tests} hidden tests."
            )
        if slot.reviewer:
            reviewer = self._tasks.authors[slot.reviewer]

            def ask(prompt: str) -> str:
                reply = journal.complete(reviewer, [{"role": "user", "content": prompt}])
                return "" if reply.cut else reply.text

            self._progress.stage(slot.number, "reviewing")
            task = category.review(task, recipe, ask, sandbox)
        # Last, or a task that the reviewer sent back would be a repeat of itself.
        if not brief.may_repeat:
            self._repeats.admit(task, builtin=slot.teacher == BUILTIN)
        return task


def _turns(manifest: Manifest) -> dict[int, int]:
    """Counts each teacher's tasks of a category, level by level, so that every level meets every family."""
    start = stream(manifest.seed, "turn").randrange(1 << 20)
    taken = Counter[tuple[str, str]]()
    turns = {}
    for slot in sorted(manifest.slots, key=lambda slot: slot.difficulty):
        turns[slot.number] = start + taken[slot.category, slot.teacher]
        taken[slot.category, slot.teacher] += 1
    return turns
