"""A suite's slots, who writes and reviews each, and the tasks that fill them so far."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import cycle

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Endpoints, Model
from pytest_unbenchmaxxed._records import BUILTIN, FILES, REPOSITORY, Manifest, Mix, Slot, Task
from pytest_unbenchmaxxed._sources.mixing import by_group, deal
from pytest_unbenchmaxxed._store import StoredTask, Suite, new_suite_id


@dataclass(repr=False)
class Outline:
    """The suite that a command works on. It may not be saved yet."""

    manifest: Manifest
    tasks: dict[int, Task] = field(default_factory=dict)
    """Tasks that are ready, and not saved in this suite yet."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    furnish: Callable[[Suite], None] = field(default=lambda suite: None)
    """Saves whatever else the suite starts with."""
    digest: str = ""
    """Of imported tasks, whatever the seed."""

    def change(self, **fields: object) -> None:
        self.manifest = self.manifest.model_copy(update=fields)


class Panel:
    def __init__(self, settings: Settings, endpoints: Endpoints, players: Sequence[Model] = ()) -> None:
        """`players` are contestants that teach too, beside any asked for. Raises `UsageError`."""
        asked = settings.teacher if "teacher" in settings.given or not players else ()
        teachers = [
            None if text.lower() == BUILTIN else endpoints.model(text, settings.teacher_effort)
            for text in asked
        ]
        # A model that plays at several efforts, or in several harnesses, teaches once.
        for player in players:
            if not any(
                each and (each.endpoint, each.name) == (player.endpoint, player.name) for each in teachers
            ):
                teachers.append(replace(player, effort=settings.teacher_effort or player.effort))
        self.teachers = list({teacher and teacher.label: teacher for teacher in teachers}.values())
        """None stands for the built-in one."""
        self._no_review = settings.no_review and "reviewer" not in settings.typed
        self._reviewers = [endpoints.model(text, settings.reviewer_effort) for text in settings.reviewer]
        self._rotas = {teacher.label: cycle(self._fit_for(teacher)) for teacher in self.teachers if teacher}

    def assign(self, place: int) -> tuple[str, str | None]:
        """A slot's `teacher` and `reviewer`. Teachers go round by `place`, and reviewers call by call."""
        if (teacher := self.teachers[place % len(self.teachers)]) is None:
            return BUILTIN, None
        reviewer = next(self._rotas[teacher.label], None)
        return teacher.label, reviewer.label if reviewer else None

    @property
    def authors(self) -> dict[str, tuple[str, ...]]:
        """Each teacher as a slot names it, and its reviewers."""
        return {
            each.label if each else BUILTIN: tuple(one.label for one in self._fit_for(each)) if each else ()
            for each in self.teachers
        }

    def _fit_for(self, teacher: Model) -> list[Model]:
        """Reviewers of another maker; failing that, fellow teachers of one; failing that, any reviewer."""
        if self._no_review:
            return []
        for candidates in (self._reviewers, self.teachers):
            if strangers := [each for each in candidates if each and each.maker != teacher.maker]:
                return strangers
        if not self._reviewers:
            raise UsageError(
                "a model teacher needs a reviewer: name one with --ubx-reviewer MODEL (or $REVIEWER_MODEL), "
                "or pass --ubx-no-review"
            )
        return self._reviewers


DEFAULT_TASKS = 12
# With fewer, hardly any task passes the constant-answer and test-strength checks.
MIN_FRESH_TESTS = 5


def seed_of(settings: Settings) -> str:
    return settings.seed or secrets.token_hex(16)


def fresh_manifest(settings: Settings, panel: Panel) -> Manifest:
    """Only its id and time are not fixed by the settings and the seed. Nothing is saved."""
    if settings.tests < MIN_FRESH_TESTS:
        raise UsageError(
            f"--ubx-tests must be at least {MIN_FRESH_TESTS}, or a constant answer scores too well"
        )
    seed = seed_of(settings)
    shares = _shares(settings.category)
    mix = Mix(
        shares=shares,
        tests={name: registry.category(name).test_count(settings.tests) for name in shares},
        difficulty=settings.difficulty,
        authors=panel.authors,
    )
    slots = deal(mix, seed, settings.n or DEFAULT_TASKS)
    return Manifest(id=new_suite_id(), created=datetime.now(UTC), seed=seed, slots=slots, mix=mix)


def _shares(names: tuple[str, ...]) -> dict[str, float]:
    if names == ("all",):
        return by_group(registry.shipped())
    return {registry.category(name).name: 1.0 for name in names}


class SuiteTasks:
    """By slot number. Safe to share between threads."""

    def __init__(self, outline: Outline, suite: Suite, endpoints: Endpoints) -> None:
        self.manifest = outline.manifest
        self.suite = suite
        self.slots = {slot.number: slot for slot in self.manifest.slots}
        self.get = lru_cache(maxsize=32)(self._load)
        """A task that it `has`. Raises `UsageError` for one that a newer version saved."""
        self.sealed = True
        """False once a task was loaded whose hidden tests an answer's code can read."""
        self._unsaved = dict(outline.tasks)
        self._endpoints = endpoints

    def category(self, number: int) -> Category:
        return registry.category(self.slots[number].category)

    def has(self, number: int) -> bool:
        return number in self._unsaved or self.suite.has_task(number)

    def save(self, number: int, task: Task) -> None:
        self.suite.save_task(number, StoredTask(version=self.category(number).version, task=task))

    def save_ready(self) -> None:
        """Saves the tasks that the outline came with."""
        for number, task in self._unsaved.items():
            self.save(number, task)
        self._unsaved = {}

    @cached_property
    def authors(self) -> dict[str, Model]:
        """The models that teach or review, by their text in the manifest."""
        texts = dict.fromkeys(text for slot in self.slots.values() for text in (slot.teacher, slot.reviewer))
        return {
            text: self._endpoints.model(text)
            for text in texts
            if text and text not in (BUILTIN, FILES, REPOSITORY)
        }

    def authors_of(self, slot: Slot) -> list[Model]:
        """Its teacher and then its reviewer, as far as they are models."""
        return list(self.roles_of(slot).values())

    def roles_of(self, slot: Slot) -> dict[str, Model]:
        texts = {"teacher": slot.teacher, "reviewer": slot.reviewer}
        return {role: self.authors[text] for role, text in texts.items() if text in self.authors}

    def _load(self, number: int) -> Task:
        category = self.category(number)
        if (task := self._unsaved.get(number)) is None:
            stored = self.suite.task(number)
            if stored.version > category.version:
                raise UsageError(
                    f"task {number} in {self.suite.folder} needs a newer {category.name} category: upgrade it"
                )
            task = stored.task
        if self.sealed and not category.sealed(task):
            self.sealed = False
        return task
