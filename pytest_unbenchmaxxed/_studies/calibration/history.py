"""Every usable verdict in the store, and the item response model in which features predict difficulty."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from pytest_unbenchmaxxed._records import BUILTIN, Attempt, Difficulty, Identity, Manifest, Result, Slot
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._store import Store, Suite
from pytest_unbenchmaxxed._studies.calibration import irt


@dataclass(frozen=True)
class Kind:
    """What is known of a task before it is written."""

    category: str
    builtin: bool
    difficulty: Difficulty
    topic: str = ""
    """A built-in task's family, or a model-written one's concept."""


@dataclass(eq=False)
class PastTask:
    """A task that was answered. Its copies in other suites are the same `PastTask`."""

    kind: Kind | None
    """None for a task that no recipe made."""
    teacher: str
    turn: int = 0
    credits: dict[str, list[float]] = field(default_factory=dict)
    """By contestant's id and trial."""


@dataclass
class History:
    contestants: dict[str, Identity] = field(default_factory=dict)
    """By id, the most recently graded last."""
    suites: dict[str, dict[int, PastTask]] = field(default_factory=dict)
    """By suite and slot, oldest first."""

    def tasks(self) -> list[PastTask]:
        return list(dict.fromkeys(task for slots in self.suites.values() for task in slots.values()))


def credit(share: float) -> float:
    """Cubed, since a wrong answer passes some tests by luck, and would make a hard task look middling."""
    return share**3


def mean_credits(task: PastTask) -> dict[str, float]:
    return {contestant: fmean(trials) for contestant, trials in task.credits.items()}


def read_history(store: Store) -> History:
    """Leaves out controls, partial runs, and answers with a fault."""
    saved = sorted(((suite, suite.manifest()) for suite in store.suites()), key=lambda pair: pair[1].created)
    # Subsets and copied folders keep the seed, while a folder's name can change.
    kin = Counter(manifest.seed for _, manifest in saved)
    history, known, results = History(), dict[str, PastTask](), list[Result]()
    for suite, manifest in saved:
        usable = [
            each for each in suite.results() if not each.partial and each.contestant.harness != "control"
        ]
        # Task files are large, so they are read only where copies are to be expected.
        related = kin[manifest.seed] > 1
        copied = related or manifest.origin != "fresh"
        if usable or related:
            history.suites[manifest.id] = slots = _tasks(suite, manifest, known, copied)
            for result in usable:
                _add(result, slots)
            results += usable
    for suite_id, slots in history.suites.items():
        history.suites[suite_id] = {number: task for number, task in slots.items() if task.credits}
    answered = {contestant for task in history.tasks() for contestant in task.credits}
    for result in sorted(results, key=lambda each: each.finished):
        if (who := result.contestant).id in answered:
            history.contestants.pop(who.id, None)
            history.contestants[who.id] = who
    return history


def _tasks(suite: Suite, manifest: Manifest, known: dict[str, PastTask], copied: bool) -> dict[int, PastTask]:
    accepted = {attempt.slot: attempt for attempt in suite.attempts() if attempt.rejection is None}
    tasks = {}
    for slot in manifest.slots:
        task = _describe(slot, accepted.get(slot.number) if manifest.origin == "fresh" else None)
        if copied and suite.has_task(slot.number):
            task = known.setdefault(
                derive(suite.task(slot.number).task.model_dump(include={"prompt", "data"})), task
            )
        tasks[slot.number] = task
    return tasks


def _describe(slot: Slot, attempt: Attempt | None) -> PastTask:
    if attempt is None:
        return PastTask(None, slot.teacher)
    builtin = slot.teacher == BUILTIN
    topic = attempt.features.get("family", "") if builtin else attempt.recipe.concept
    return PastTask(Kind(slot.category, builtin, slot.difficulty, topic), slot.teacher, attempt.recipe.turn)


def _add(result: Result, tasks: dict[int, PastTask]) -> None:
    """A contestant's first result on a task stands: a later one may be the same answer, copied."""
    credits: dict[int, list[float]] = defaultdict(list)
    for answer in result.answers:
        if answer.verdicts and not {None, "fault"} & set(answer.verdicts):
            credits[answer.slot].append(credit(answer.verdicts.count("pass") / len(answer.verdicts)))
    for number, trials in credits.items():
        tasks[number].credits.setdefault(result.contestant.id, trials)


Feature = tuple[object, ...]
"""A name in `_SPREADS`, then the values that tasks with this feature share."""

_SPREADS = {"all": 3.0, "source": 1.0, "level": 0.8, "teacher": 0.5, "topic": 0.7, "topic at level": 0.4}
"""The prior standard deviation of each sort of effect, in logits."""
_LEVEL_OFFSETS = {"easy": -1.0, "medium": 0.0, "hard": 1.0}


class FittedHistory:
    def __init__(self, history: History) -> None:
        tasks = history.tasks()
        self.rows = {task: row for row, task in enumerate(tasks)}
        self.columns = {contestant: column for column, contestant in enumerate(history.contestants)}
        credit, trials = np.zeros((2, len(tasks), len(self.columns)))
        for task, row in self.rows.items():
            for contestant, mean in mean_credits(task).items():
                credit[row, self.columns[contestant]] = mean
                trials[row, self.columns[contestant]] = len(task.credits[contestant])
        features = [_of_task(task) for task in tasks]
        self._places = {name: i for i, name in enumerate(dict.fromkeys(f for row in features for f in row))}
        design = np.zeros((len(tasks), len(self._places)))
        for row, names in enumerate(features):
            design[row, [self._places[name] for name in names]] = 1
        offset = np.array([_LEVEL_OFFSETS[task.kind.difficulty] if task.kind else 0.0 for task in tasks])
        spreads = np.array([_SPREADS[str(name[0])] for name in self._places])
        self.fit = irt.fit(credit, trials, irt.Features(design, offset, spreads))

    def expected_difficulty(self, kind: Kind) -> float:
        """Of a fresh task. A feature that was never seen has no effect."""
        places = [self._places[name] for name in _of_kind(kind) if name in self._places]
        return _LEVEL_OFFSETS[kind.difficulty] + float(self.fit.effects[places].sum())


def _of_task(task: PastTask) -> list[Feature]:
    if task.kind is None:
        return [("all",), ("source", task.teacher)]
    return _of_kind(task.kind) + ([] if task.kind.builtin else [("teacher", task.teacher)])


def _of_kind(kind: Kind) -> list[Feature]:
    source = (kind.category, kind.builtin)
    features: list[Feature] = [("all",), ("source", *source), ("level", *source, kind.difficulty)]
    if kind.topic:
        features.append(("topic", *source, kind.topic))
    # A concept has one level, and a family has all three.
    if kind.topic and kind.builtin:
        features.append(("topic at level", *source, kind.topic, kind.difficulty))
    return features
