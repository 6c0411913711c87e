"""One command's suite and contestants, settled without paying or writing anything."""

import shlex
from functools import cached_property, lru_cache
from typing import NamedTuple

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._contestants.means import Means
from pytest_unbenchmaxxed._contestants.roster import enter, roster
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._pipeline.shaping import fit_to, shape
from pytest_unbenchmaxxed._records import BUILTIN, FILES, Identity, Slot, Submission, Task
from pytest_unbenchmaxxed._scorecard import GateRules
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._settings import Settings, Sources, resolve
from pytest_unbenchmaxxed._store import Store, StoredTask, Suite

MAX_ITEMS = 2_000_000
AGENT_TRIALS = 3
RESUMED_CALLS = {
    "base_url",
    "max_tokens",
    "temperature",
    "provider",
    "allow_data_collection",
    "timeout",
    "budget",
}
RESUMED_CONTEST = {"models", "trials", "harnesses", "agent_requests", "agent_login"}
RESUMED_GATE = {"baseline", "margin", "min_score", "metric", "on_inconclusive"}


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
    if not settings.suite or settings.show or settings.calibrate or "models" in settings.typed:
        return settings
    last = Store(settings.private_dir).find(settings.suite).command()
    # What was put in the environment or the ini since then is the user's later word.
    changed = {
        name for name, text in settings.standing.items() if text not in ("", last.get(f"standing_{name}"))
    }
    if not settings.generate and "models" in changed:
        return settings
    if "agent_login" in last and not (settings.agent_login or settings.generate):
        raise UsageError(
            "this suite's last run gave its agents a login, and without it they would be asked anew "
            f"through the paid API: add --ubx-agent-login {shlex.quote(last['agent_login'])}"
        )
    return resolve(sources, {name: text for name, text in last.items() if name not in changed})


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
        self._relatives = self.store.relatives(self.manifest) if settings.suite else []
        self.slots = {slot.number: slot for slot in self.manifest.slots}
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

    def saved_answer(self, seat: Seat) -> Submission | None:
        key = self.key(seat)
        return next(filter(None, (suite.answer(key) for suite in (self.suite, *self._relatives))), None)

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
        if self._relatives:
            self._borrow_answers()
        self.suite.save_command(self._command())
        if not self.suite.exists():
            endpoints = {text: model.endpoint.name for text, model in self.authors.items()}
            self.suite.save_manifest(self.manifest.model_copy(update={"author_endpoints": endpoints}))

    def save_task(self, number: int, task: Task) -> None:
        version = self.categories[self.slots[number].category].version
        self.suite.save_task(number, StoredTask(version=version, task=task))

    def _command(self) -> dict[str, str]:
        """What a bare `--ubx-suite` resumes. Only generating leaves the contest and its gate be."""
        standing = {f"standing_{name}": text for name, text in self.settings.standing.items()}
        contest = RESUMED_CONTEST | RESUMED_GATE
        given = self.settings.given
        command = standing | {name: given[name] for name in given.keys() & RESUMED_CALLS}
        if self.contestants:
            return command | {name: given[name] for name in given.keys() & contest}
        last = self.suite.command()
        return command | {name: last[name] for name in last.keys() & {*contest, "standing_models"}}

    def _borrow_answers(self) -> None:
        keys = [self.key(seat) for seat in self.seats() if self.has_task(seat.slot)]
        for relative in self._relatives:
            self.suite.copy_exposure(relative)
            self.suite.copy_answers(relative, keys)

    def _inherit(self, parent: Suite) -> None:
        for attempt in parent.attempts():
            if attempt.slot in self.slots:
                self.suite.save_attempt(attempt)
        trials = {result.contestant.id: (result.contestant, result.trials) for result in parent.results()}
        keys = {
            answer_key(contestant, number, task, trial)
            for number, task in self._unsaved.items()
            for contestant, count in trials.values()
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
