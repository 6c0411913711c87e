"""Every usable verdict in the store, by task and contestant."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean

from pytest_unbenchmaxxed._records import BUILTIN, Attempt, Difficulty, Identity, Manifest, Result, Slot
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._store import Store, Suite


@dataclass(frozen=True)
class Kind:
    """What is known of a task before it is written."""

    category: str
    builtin: bool
    difficulty: Difficulty
    topic: str = ""
    """A built-in task's family, or a model-written one's concept."""


@dataclass(eq=False)
class Seen:
    """A task that was answered. Its copies in other suites are the same `Seen`."""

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
    suites: dict[str, dict[int, Seen]] = field(default_factory=dict)
    """By suite and slot, oldest first."""

    def tasks(self) -> list[Seen]:
        return list(dict.fromkeys(task for slots in self.suites.values() for task in slots.values()))


def credit(share: float) -> float:
    """Cubed, since a wrong answer passes some tests by luck, and would make a hard task look middling."""
    return share**3


def mean_credits(task: Seen) -> dict[str, float]:
    return {contestant: fmean(trials) for contestant, trials in task.credits.items()}


def read_history(store: Store) -> History:
    saved = sorted(((suite, suite.manifest()) for suite in store.suites()), key=lambda pair: pair[1].created)
    # Subsets and copied folders keep the seed, while a folder's name can change.
    kin = Counter(manifest.seed for _, manifest in saved)
    history, known, results = History(), dict[str, Seen](), list[Result]()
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


def _tasks(suite: Suite, manifest: Manifest, known: dict[str, Seen], copied: bool) -> dict[int, Seen]:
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


def _describe(slot: Slot, attempt: Attempt | None) -> Seen:
    if attempt is None:
        return Seen(None, slot.teacher)
    builtin = slot.teacher == BUILTIN
    topic = attempt.features.get("family", "") if builtin else attempt.recipe.concept
    return Seen(Kind(slot.category, builtin, slot.difficulty, topic), slot.teacher, attempt.recipe.turn)


def _add(result: Result, tasks: dict[int, Seen]) -> None:
    """A contestant's first result on a task stands: a later one may be the same answer, copied."""
    credits: dict[int, list[float]] = defaultdict(list)
    for answer in result.answers:
        if answer.verdicts and not {None, "fault"} & set(answer.verdicts):
            credits[answer.slot].append(credit(answer.verdicts.count("pass") / len(answer.verdicts)))
    for number, trials in credits.items():
        tasks[number].credits.setdefault(result.contestant.id, trials)
