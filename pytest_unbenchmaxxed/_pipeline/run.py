"""One command's suite and contestants, settled without paying or writing anything."""

from functools import cached_property, lru_cache

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._contestants.means import Means
from pytest_unbenchmaxxed._contestants.roster import enter, roster
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._pipeline.answers import SavedAnswers, Seat, answer_key
from pytest_unbenchmaxxed._pipeline.resuming import carried_over, command_to_save, conditions_to_save
from pytest_unbenchmaxxed._pipeline.shaping import fit_to, shape
from pytest_unbenchmaxxed._records import BUILTIN, FILES, Slot, Task
from pytest_unbenchmaxxed._scorecard import GateRules
from pytest_unbenchmaxxed._store import Store, StoredTask, Suite

MAX_ITEMS = 2_000_000
AGENT_TRIALS = 3
MAX_NAMES_KEPT = 20


class Run:
    def __init__(self, settings: Settings, means: Means) -> None:
        self.settings = settings
        self.means = means
        self.store = Store(settings.private_dir)
        found = shape(means, self.store)
        self.categories = {slot.category: registry.category(slot.category) for slot in found.manifest.slots}
        self.contestants = [] if settings.generate else roster(list(self.categories.values()), means)
        fit_to(self.contestants, found, means, self.store)
        self.manifest, self.warnings, self.notes = found.manifest, found.warnings, found.notes
        self._unsaved, self._parent = found.tasks, found.parent
        self.suite = self.store.suite(self.manifest.id)
        relatives = self.store.relatives(self.manifest) if settings.suite else []
        self.suite_and_relatives = [self.suite, *relatives]
        self.slots = {slot.number: slot for slot in self.manifest.slots}
        agents = any(each.is_agent for each in self.contestants)
        self.trials = settings.trials or (AGENT_TRIALS if agents else 1)
        if settings.suite and self.contestants and (carried := carried_over(settings)):
            self.notes.append(f"as before on this suite: {carried}")
        items = len(self.contestants) * self.trials * sum(slot.tests for slot in self.manifest.slots)
        if items > MAX_ITEMS:
            raise UsageError(f"this run has {items:,} hidden tests, and the limit is {MAX_ITEMS:,}: split it")
        self.rules = self._rules() if self.contestants else None
        self.task = lru_cache(maxsize=32)(self._load_task)
        self.answers = SavedAnswers(self.suite, relatives, self.contestants, self.task, means)
        self.conditions = conditions_to_save(settings, self.trials)

    def seats(self) -> list[Seat]:
        return [
            Seat(contestant, slot, trial)
            for slot in self.slots
            for contestant in range(len(self.contestants))
            for trial in range(1, self.trials + 1)
        ]

    def has_task(self, slot: int) -> bool:
        return slot in self._unsaved or self.suite.has_task(slot)

    def listed_instead(self, contestant: Contestant) -> tuple[str, ...]:
        """Its server's list of models, if that lacks it and the server may answer to any name."""
        model, client = contestant.model, self.means.client
        if (
            model is None
            or contestant.own_login
            or model.endpoint.refuses_unknown_names
            or client.lists(model)
        ):
            return ()
        return client.listed(model)[:MAX_NAMES_KEPT]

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
        if self._parent:
            self._inherit(self._parent)
        self._unsaved, self._parent = {}, None
        for relative in self.suite_and_relatives[1:]:
            self.suite.copy_exposure(relative)
        if self.settings.suite:
            self.answers.gather([seat for seat in self.seats() if self.has_task(seat.slot)])
        self.suite.save_command(command_to_save(self.settings, self.suite, grades=bool(self.contestants)))
        if not self.suite.exists():
            endpoints = {text: model.endpoint.name for text, model in self.authors.items()}
            self.suite.save_manifest(self.manifest.model_copy(update={"author_endpoints": endpoints}))

    def save_task(self, number: int, task: Task) -> None:
        version = self.categories[self.slots[number].category].version
        self.suite.save_task(number, StoredTask(version=version, task=task))

    def _inherit(self, parent: Suite) -> None:
        for attempt in parent.attempts():
            if attempt.slot in self.slots:
                self.suite.save_attempt(attempt)
        trials = {result.contestant.id: result.trials for result in parent.results()}
        keys = {
            answer_key(contestant, number, task, trial)
            for number, task in self._unsaved.items()
            for contestant, count in trials.items()
            for trial in range(1, count + 1)
        }
        self.suite.copy_answers(parent, keys)

    def _load_task(self, number: int) -> Task:
        if number in self._unsaved:
            return self._unsaved[number]
        stored, category = self.suite.task(number), self.categories[self.slots[number].category]
        if stored.version > category.version:
            raise UsageError(
                f"task {number} in {self.suite.folder} needs a newer {category.name} category: upgrade it"
            )
        return stored.task

    def _rules(self) -> GateRules | None:
        settings = self.settings
        if settings.baseline is None and settings.min_score is None:
            if "margin" in settings.typed:
                self.warnings.append("no gate is set, so --ubx-margin does nothing: add --ubx-baseline MODEL")
            return None
        chosen_by = self.manifest.subset.chosen_by if self.manifest.subset else ()
        if judged := [each.identity.label for each in self.contestants if each.identity.id in chosen_by]:
            raise UsageError(
                f"the answers of {judged[0]} helped to choose these tasks, so a gate on them would be "
                "biased: gate on the whole suite or on a fresh one"
            )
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
