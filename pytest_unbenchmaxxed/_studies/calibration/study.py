"""`--ubx-calibrate`, and the suites that it shapes: `--ubx-informative` and `--ubx-difficulty auto`."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from rich.cells import chop_cells

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import BUILTIN, Manifest, Slot, Subset, Task
from pytest_unbenchmaxxed._run.answers import answer_key
from pytest_unbenchmaxxed._run.plan import Study
from pytest_unbenchmaxxed._scorecard import Scorecard, SubsetOrigin
from pytest_unbenchmaxxed._scoring.intervals import Z_TAIL
from pytest_unbenchmaxxed._scoring.sheets import Sheet
from pytest_unbenchmaxxed._scoring.tally import Evidence
from pytest_unbenchmaxxed._sources.outline import Outline, Panel, SuiteTasks
from pytest_unbenchmaxxed._sources.teaching import Brief
from pytest_unbenchmaxxed._store import Store, Suite, new_suite_id
from pytest_unbenchmaxxed._studies.calibration.aiming import aimed, aims
from pytest_unbenchmaxxed._studies.calibration.history import (
    FittedHistory,
    History,
    PastTask,
    credit,
    mean_credits,
    read_history,
)
from pytest_unbenchmaxxed._wording import some


class CalibrationStudy(Study):
    def reshape(self, outline: Outline, means: Means, panel: Callable[[], Panel]) -> None:
        """A subset is a suite of its own, so that its scores never mix with the whole suite's."""
        if not (means.settings.informative and means.settings.suite):
            return
        whole, parent = outline.manifest.slots, means.store.suite(outline.manifest.id)
        if any(slot.twin_of for slot in whole):
            raise UsageError("--ubx-informative would part twins from their originals: leave it out")
        calibration = calibrate(means.store, parent)
        chosen = set(calibration.most_informative(means.settings.informative))
        outline.change(
            id=new_suite_id(),
            slots=tuple(slot for slot in whole if slot.number in chosen),
            subset=Subset(suite=parent.id, made=datetime.now(UTC), chosen_by=calibration.contestant_ids),
        )
        outline.tasks = {number: parent.task(number).task for number in chosen}
        outline.furnish = partial(_inherit, parent, outline.tasks)

    def fit(self, outline: Outline, means: Means, contestants: Sequence[Contestant]) -> None:
        settings, manifest = means.settings, outline.manifest
        identities = [each.identity for each in contestants]
        chosen_by = manifest.subset.chosen_by if manifest.subset and settings.gated else ()
        for each in contestants:
            if set(each.setup.ids() if each.setup else ()) & set(chosen_by):
                raise UsageError(
                    f"the answers of {each.identity.label} helped to choose these tasks, so a gate on them "
                    "would be biased: gate on the whole suite or on a fresh one"
                )
        if settings.difficulty != "auto" or settings.suite or settings.tasks:
            return
        sources = [(slot.category, slot.teacher == BUILTIN) for slot in manifest.slots]
        chosen, grounds = aims(read_history(means.store), identities, sources, manifest.seed)
        outline.change(
            slots=tuple(
                slot.model_copy(update={"difficulty": difficulty, "aim": aim})
                for slot, (difficulty, aim) in zip(manifest.slots, chosen, strict=True)
            )
        )
        outline.notes.append(grounds)

    def brief(self, brief: Brief, slot: Slot, tasks: SuiteTasks) -> Brief:
        return replace(brief, recipe=partial(aimed, brief.recipe, slot.aim))

    def section(self, card: Scorecard, sheets: Sequence[Sheet], evidence: Evidence) -> Scorecard:
        if (subset := evidence.manifest.subset) is None:
            return card
        notes = [
            f"This suite is a subset of {subset.suite}: its most informative tasks, not a random sample. "
            "Scores do not compare with those on a whole suite."
        ]
        if choosers := [row.label for row in card.contestants if row.id in subset.chosen_by]:
            notes.append(
                f"The results of {some(choosers)} chose these tasks, which can exaggerate their gaps."
            )
        origin = SubsetOrigin(**subset.model_dump())
        return card.model_copy(update={"subset_of": origin, "notes": (*card.notes, *notes)})


def _inherit(parent: Suite, tasks: Mapping[int, Task], subset: Suite) -> None:
    for attempt in parent.attempts():
        if attempt.slot in tasks:
            subset.save_attempt(attempt)
    keys = {
        answer_key(result.contestant.id, number, task, trial)
        for result in parent.results()
        for number, task in tasks.items()
        for trial in range(1, result.trials + 1)
    }
    subset.copy_answers(parent, keys)


ENOUGH_CONTESTANTS = 5
INVERTED = "strong contestants do worse"
UNRELATED = "tells nothing: ability is no help"
_SURE = 0.9
_LUCK = credit(0.3)
"""What a constant answer may earn."""
_WIDTH = 80


@dataclass(frozen=True)
class Measure:
    value: float
    error: float

    def __str__(self) -> str:
        return f"{round(self.value, 1) + 0.0:+5.1f} +/- {Z_TAIL * self.error:3.1f}"


@dataclass(frozen=True)
class TaskFit:
    difficulty: Measure
    discrimination: Measure
    information: float
    """About this suite's contestants."""
    flag: str | None


def calibrate(store: Store, suite: Suite) -> "Calibration":
    """Fits all the store's verdicts. Raises `UsageError` if the suite has none."""
    return Calibration(read_history(store), suite.manifest())


class Calibration:
    def __init__(self, history: History, manifest: Manifest) -> None:
        self._history, self._manifest = history, manifest
        seen = history.suites.get(manifest.id, {})
        ids = sorted({contestant for task in seen.values() for contestant in task.credits})
        if not ids:
            raise UsageError(
                f"suite {manifest.id} has no verdicts to calibrate on (controls and partial runs do not "
                f"count): grade it with `pytest --ubx-suite {manifest.id} --ubx-models A,B`"
            )
        earlier = manifest.subset.chosen_by if manifest.subset else ()
        self.contestant_ids = tuple(sorted({*ids, *earlier}))
        """Those whose verdicts on these tasks shape `most_informative`."""
        model = FittedHistory(history)
        self.abilities = {
            who: Measure(model.fit.ability[column], model.fit.ability_error[column])
            for who, column in model.columns.items()
            if who in ids
        }
        columns = [model.columns[who] for who in ids]
        self.tasks = {number: _task_fit(model, task, columns) for number, task in seen.items()}

    def most_informative(self, n: int) -> list[int]:
        """Slots, in order. A flagged task is taken only when the others have run out."""
        if len(self.abilities) < 2:
            raise UsageError(
                "one contestant cannot show which tasks tell contestants apart: grade another with "
                f"`pytest --ubx-suite {self._manifest.id} --ubx-models MODEL`"
            )
        if not 1 <= n <= len(self.tasks):
            raise UsageError(f"--ubx-informative takes 1 to {len(self.tasks)}, this suite's graded tasks")

        def worth(number: int) -> tuple[bool, float]:
            return self.tasks[number].flag is None, round(self.tasks[number].information, 9)

        return sorted(sorted(self.tasks, key=worth, reverse=True)[:n])

    def lines(self) -> Iterator[str]:
        for part in (self._introduction(), self._ability_lines(), self._task_lines()):
            yield from part
            yield ""
        yield from self._conclusion()

    def _introduction(self) -> Iterator[str]:
        history, contestants = self._history, wording.count(len(self.abilities), "contestant")
        yield from _wrap(
            f"Calibration of suite {self._manifest.id}: {contestants} on "
            f"{wording.count(len(self.tasks), 'task')}. "
            f"Fitted to all saved verdicts: {wording.count(len(history.contestants), 'contestant')} on "
            f"{wording.count(len(history.tasks()), 'task')}."
        )
        if len(self.abilities) < ENOUGH_CONTESTANTS:
            yield from _wrap(
                f"Too few contestants: with under {ENOUGH_CONTESTANTS}, difficulties are rough, "
                "discriminations are little more than the assumed 1, and no task is flagged for its "
                "discrimination. Grade more models on this suite, weak ones too."
            )

    def _ability_lines(self) -> Iterator[str]:
        yield f"{'Ability':>13}  Contestant"
        for contestant, ability in sorted(self.abilities.items(), key=lambda pair: -pair[1].value):
            who = self._history.contestants[contestant]
            yield from _wrap(who.label, first=f"{ability}  ")
            yield from _wrap(
                f"model={who.model} effort={who.effort or 'default'} harness={who.harness} "
                f"version={who.harness_version} tools={who.tool_access}",
                first=" " * 17,
            )

    def _task_lines(self) -> Iterator[str]:
        yield f"Task  {'Level':<7}{'Difficulty':>13}  {'Discrimination':>14}  Flag"
        for slot in self._manifest.slots:
            start = f"{wording.task(slot.number):<6}{slot.difficulty:<7}"
            if task := self.tasks.get(slot.number):
                yield f"{start}{task.difficulty}   {task.discrimination}  {task.flag or ''}".rstrip()
            else:
                yield f"{start}{'no verdicts':>13}"

    def _conclusion(self) -> Iterator[str]:
        yield from _wrap(
            "Numbers are logits with rough 95% ranges. The average contestant has ability 0, and even "
            "odds on a task of difficulty 0. Discrimination is how much ability helps; 1 is usual."
        )
        flags = Counter(task.flag == INVERTED for task in self.tasks.values() if task.flag)
        if flags[False]:
            yield f"Telling nothing about these contestants: {wording.count(flags[False], 'task')}."
        if flags[True]:
            yield from _wrap(
                f"Strong contestants do worse on {wording.count(flags[True], 'task')}. The reference or "
                "the spec may be wrong: look with --ubx-show TASK."
            )
        if not flags:
            yield "No task is flagged."


def _task_fit(model: FittedHistory, task: PastTask, columns: list[int]) -> TaskFit:
    fit, row = model.fit, model.rows[task]
    return TaskFit(
        difficulty=Measure(fit.difficulty[row], fit.difficulty_error[row]),
        discrimination=Measure(fit.discrimination[row], fit.discrimination_error[row]),
        information=float(fit.information[row, columns].mean()),
        flag=_flag(list(mean_credits(task).values()), fit.inverted[row], fit.unrelated[row]),
    )


def _flag(credits: list[float], inverted: float, unrelated: float) -> str | None:
    if len(credits) < 2:
        return None
    if min(credits) == 1:
        return "tells nothing: all solve it"
    if max(credits) <= _LUCK:
        return "tells nothing: all fail it"
    if min(credits) == max(credits):
        return "tells nothing: all score alike"
    if len(credits) < ENOUGH_CONTESTANTS or inverted + unrelated < _SURE:
        return None
    return INVERTED if inverted > unrelated else UNRELATED


def _wrap(text: str, first: str = "") -> Iterator[str]:
    indent = " " * len(first)
    lines = textwrap.wrap(
        wording.plain(text), _WIDTH, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False
    )
    return (piece for line in lines for piece in chop_cells(line, _WIDTH))
