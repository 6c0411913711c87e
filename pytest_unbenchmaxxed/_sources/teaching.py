"""Fills one slot: write, check, review and refuse repeats. A rejected task is revised once, then replaced."""

import re
import threading
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pytest_unbenchmaxxed._calls import Buyer, Journal
from pytest_unbenchmaxxed._categories.protocol import Category, Rejected
from pytest_unbenchmaxxed._config.settings import MAX_TASKS
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._llm import ONLY_REASONING
from pytest_unbenchmaxxed._records import (
    DIFFICULTIES,
    Attempt,
    Manifest,
    Message,
    Recipe,
    Slot,
    Task,
    Usage,
)
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._sources.outline import SuiteTasks
from pytest_unbenchmaxxed._sources.recipes import draw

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
        at_once = _dealt_at_once(manifest)
        slots = at_once if slot.number <= at_once else MAX_TASKS
        recipe = partial(draw, manifest.seed, slot.number, difficulty=slot.difficulty, turn=turn, slots=slots)
        return Brief(self._tasks.category(slot.number), recipe)

    def fill(self, slot: Slot, brief: Brief) -> None:
        """Saves every attempt, and the task. Raises `Unfilled` if all are rejected."""
        rejected = self._rejected[slot.number]
        for composed in [slot.is_composed] * ATTEMPTS + [True] * brief.builtin_as_last_resort:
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
            self._repeats.admit(task, builtin=slot.is_composed)
        return task


def _dealt_at_once(manifest: Manifest) -> int:
    """The slots that release 0.1 planned. Their recipes must stay, since drafts of them may be paid for."""
    if manifest.mix:
        return manifest.mix.dealt_at_once
    return len(manifest.slots) if manifest.origin == "fresh" or not manifest.source else 0


def _turns(manifest: Manifest) -> dict[int, int]:
    """Each level of a teacher's tasks goes round a category's families, a third of the way from the next."""
    start = stream(manifest.seed, "turn").randrange(1 << 20)
    taken = Counter[tuple[str, ...]]()
    turns = {}
    for slot in manifest.slots:
        families = len(FAMILIES.get(slot.category, DIFFICULTIES))
        lead = round(DIFFICULTIES.index(slot.difficulty) * families / len(DIFFICULTIES))
        turns[slot.number] = start + lead + taken[slot.category, slot.teacher, slot.difficulty]
        taken[slot.category, slot.teacher, slot.difficulty] += 1
    for slot in sorted(manifest.slots[: _dealt_at_once(manifest)], key=lambda slot: slot.difficulty):
        turns[slot.number] = start + taken[slot.category, slot.teacher]
        taken[slot.category, slot.teacher] += 1
    return turns


SIMILAR = 0.6
"""The share of their three-word phrases that two specs have in common when they count as one."""

# MinHash: specs that similar share one of these bands with a probability above 0.9999.
_BANDS, _ROWS = 40, 3
_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=(_BANDS * _ROWS, 1), dtype=np.uint64) | 1

_Phrases = NDArray[np.uint64]


class Repeats:
    """Safe to share between threads. A spec is compared only with those that share a band with it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._specs: set[str] = set()
        self._phrases: list[_Phrases] = []
        self._bands: defaultdict[bytes, list[int]] = defaultdict(list)

    def admit(self, task: Task, *, builtin: bool) -> None:
        """Raises `Rejected` for a repeat. A family's tasks read alike, so a built-in one must be equal."""
        spec = _spec(task)
        phrases = _phrases(spec)
        with self._lock:
            if spec in self._specs or (not builtin and self._resembles_another(phrases)):
                raise Rejected(
                    "repeats another task",
                    "The suite already has a task that is nearly the same. Invent different rules.",
                )
            self._remember(spec, phrases)

    def add(self, task: Task) -> None:
        """Count a task that was admitted in an earlier run."""
        spec = _spec(task)
        with self._lock:
            self._remember(spec, _phrases(spec))

    def _remember(self, spec: str, phrases: _Phrases) -> None:
        self._specs.add(spec)
        for band in _bands(phrases):
            self._bands[band].append(len(self._phrases))
        self._phrases.append(phrases)

    def _resembles_another(self, phrases: _Phrases) -> bool:
        candidates = {number for band in _bands(phrases) for number in self._bands.get(band, ())}
        return any(_similarity(phrases, self._phrases[number]) >= SIMILAR for number in candidates)


def _spec(task: Task) -> str:
    return " ".join((task.spec or task.prompt).split())


def _phrases(spec: str) -> _Phrases:
    """New constants do not make a new task, so all numbers count as one word."""
    words = re.findall(r"\w+", re.sub(r"\d+", "0", spec.casefold()))
    phrases = (" ".join(words[start : start + 3]) for start in range(max(len(words) - 2, 1)))
    return np.unique(np.array([zlib.crc32(phrase.encode()) for phrase in phrases], dtype=np.uint64))


def _bands(phrases: _Phrases) -> list[bytes]:
    signature = (_MULTIPLIERS * phrases).min(axis=1)
    return [band.tobytes() for band in signature.reshape(_BANDS, _ROWS)]


def _similarity(first: _Phrases, second: _Phrases) -> float:
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return shared / (len(first) + len(second) - shared)
