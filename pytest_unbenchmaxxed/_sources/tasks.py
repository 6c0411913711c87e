"""A suite's tasks, wherever they are now: in the store, in memory, or still to be written."""

from functools import cached_property, lru_cache

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Endpoints, Model
from pytest_unbenchmaxxed._records import BUILTIN, FILES, Slot, Task
from pytest_unbenchmaxxed._sources.outline import Outline
from pytest_unbenchmaxxed._store import StoredTask, Suite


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
        return {text: self._endpoints.model(text) for text in texts if text and text not in (BUILTIN, FILES)}

    def authors_of(self, slot: Slot) -> list[Model]:
        """Its teacher and then its reviewer, as far as they are models."""
        return [self.authors[text] for text in (slot.teacher, slot.reviewer) if text in self.authors]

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
