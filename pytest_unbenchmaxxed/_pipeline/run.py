"""One command's suite and contestants, settled without paying or writing anything."""

from functools import cached_property, lru_cache
from typing import NamedTuple

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._contestants.means import Means
from pytest_unbenchmaxxed._contestants.roster import enter, roster
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._pipeline.importing import FILES, import_tasks
from pytest_unbenchmaxxed._pipeline.manifests import fresh_manifest
from pytest_unbenchmaxxed._records import BUILTIN, Identity, Slot, Task
from pytest_unbenchmaxxed._scorecard import GateRules
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._settings import Settings, Sources, resolve
from pytest_unbenchmaxxed._store import Store, StoredTask

MAX_ITEMS = 2_000_000
AGENT_TRIALS = 3
SHAPING = (
    "n",
    "seed",
    "difficulty",
    "category",
    "tests",
    "teacher",
    "teacher_effort",
    "reviewer",
    "reviewer_effort",
    "no_review",
)
"""Settings that a manifest fixes for good."""
RESUMED = frozenset(
    {"models", "trials", "base_url", "max_tokens", "temperature", "provider", "allow_data_collection"}
    | {
        "harnesses",
        "agent_requests",
        "timeout",
        "budget",
        "baseline",
        "margin",
        "min_score",
        "metric",
        "on_inconclusive",
    }
)


class Seat(NamedTuple):
    """The place of one answer."""

    contestant: int
    slot: int
    trial: int


def answer_key(contestant: Identity, slot: int, task: Task, trial: int) -> str:
    return derive(contestant.id, slot, task.prompt, trial)


def settle(sources: Sources) -> Settings:
    """The settings; a bare `--ubx-suite ID` takes up those of that suite's last command."""
    settings = resolve(sources)
    if settings.suite and not settings.show and (settings.generate or not settings.models):
        return resolve(sources, Store(settings.private_dir).find(settings.suite).command())
    return settings


class Run:
    def __init__(self, settings: Settings, means: Means) -> None:
        self.settings = settings
        self.means = means
        self.store = Store(settings.private_dir)
        self.warnings: list[str] = []
        self._unsaved: dict[int, Task] = {}
        if settings.suite:
            self.manifest = self.store.find(settings.suite).manifest()
            self._keep_shape()
        elif settings.tasks:
            imported = import_tasks(settings.tasks, settings, means.sandbox)
            self.manifest, self._unsaved, self.warnings = imported.manifest, imported.tasks, imported.warnings
        else:
            self.manifest = fresh_manifest(settings, means.endpoints)
        self.suite = self.store.suite(self.manifest.id)
        self.slots = {slot.number: slot for slot in self.manifest.slots}
        self.categories = {slot.category: registry.category(slot.category) for slot in self.manifest.slots}
        self.contestants = [] if settings.generate else roster(list(self.categories.values()), means)
        agents = any(each.is_agent for each in self.contestants)
        self.trials = settings.trials or (AGENT_TRIALS if agents else 1)
        items = len(self.contestants) * self.trials * sum(slot.tests for slot in self.manifest.slots)
        if items > MAX_ITEMS:
            raise UsageError(f"this run has {items:,} hidden tests, and the limit is {MAX_ITEMS:,}: split it")
        self.rules = self._rules() if self.contestants else None
        self.task = lru_cache(maxsize=32)(self._load_task)

    def seats(self) -> list[Seat]:
        return [
            Seat(contestant, slot, trial)
            for slot in self.slots
            for contestant in range(len(self.contestants))
            for trial in range(1, self.trials + 1)
        ]

    def has_task(self, slot: int) -> bool:
        return slot in self._unsaved or self.suite.has_task(slot)

    def key(self, seat: Seat) -> str:
        identity = self.contestants[seat.contestant].identity
        return answer_key(identity, seat.slot, self.task(seat.slot), seat.trial)

    @cached_property
    def authors(self) -> dict[str, Model]:
        """The models that teach or review, by their text in the manifest."""
        texts = dict.fromkeys(text for slot in self.manifest.slots for text in (slot.teacher, slot.reviewer))
        return {
            text: self.means.endpoints.model(text) for text in texts if text and text not in (BUILTIN, FILES)
        }

    def authors_of(self, slot: Slot) -> list[Model]:
        return [self.authors[text] for text in (slot.teacher, slot.reviewer) if text in self.authors]

    def expose_to(self, model: Model) -> None:
        """Record, before sending, that this model's endpoint gets to see some of the suite."""
        endpoint = model.endpoint
        relaxed = self.settings.allow_data_collection and endpoint.dialect == "openrouter"
        self.suite.mark_seen(endpoint.name, endpoint.url, data_collection=relaxed)

    def save(self) -> None:
        """Put the suite on disk. Its manifest comes last, so that an imported suite is there whole or not."""
        for number, task in self._unsaved.items():
            self.save_task(number, task)
        self._unsaved = {}
        resumed = {name: text for name, text in self.settings.given.items() if name in RESUMED}
        if self.settings.generate:
            resumed.pop("models", None)
        self.suite.save_command(resumed)
        if not self.suite.exists():
            self.suite.save_manifest(self.manifest)

    def save_task(self, number: int, task: Task) -> None:
        version = self.categories[self.slots[number].category].version
        self.suite.save_task(number, StoredTask(version=version, task=task))

    def _load_task(self, number: int) -> Task:
        if number in self._unsaved:
            return self._unsaved[number]
        stored, category = self.suite.task(number), self.categories[self.slots[number].category]
        if stored.version > category.version:
            raise UsageError(
                f"task {number} in {self.suite.folder} needs a newer {category.name} category: upgrade it"
            )
        return stored.task

    def _keep_shape(self) -> None:
        count = len(self.manifest.slots)
        if "n" in self.settings.typed and self.settings.n != count:
            raise UsageError(f"this suite has {count} tasks: leave out --ubx-n, or select tasks with -k")
        if ignored := [name for name in SHAPING[1:] if name in self.settings.typed]:
            flags = ", ".join("--ubx-" + name.replace("_", "-") for name in ignored)
            self.warnings.append(
                f"a saved suite keeps the settings it was made with, so this ignores {flags}"
            )

    def _rules(self) -> GateRules | None:
        settings = self.settings
        if settings.baseline is None and settings.min_score is None:
            if "margin" in settings.typed:
                self.warnings.append("no gate is set, so --ubx-margin does nothing: add --ubx-baseline MODEL")
            return None
        baseline = None
        if settings.baseline:
            baseline = enter(settings.baseline, list(self.categories.values()), self.means).identity.id
            ids = [contestant.identity.id for contestant in self.contestants]
            if baseline not in ids:
                raise UsageError(
                    f"the baseline {settings.baseline!r} is no contestant: add it to --ubx-models"
                )
            if len(ids) == 1:
                raise UsageError("the baseline has nothing to be compared with: add a model to --ubx-models")
        return GateRules(
            baseline=baseline,
            min_score=settings.min_score,
            margin=settings.margin,
            metric=settings.metric,
            on_inconclusive=settings.on_inconclusive,
        )
