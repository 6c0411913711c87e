"""`--ubx-informative` and `--ubx-difficulty auto`: suites that are chosen by what earlier verdicts say."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import BUILTIN, Slot, Subset, Task
from pytest_unbenchmaxxed._run.answers import answer_key
from pytest_unbenchmaxxed._run.plan import Study
from pytest_unbenchmaxxed._scorecard import Scorecard, SubsetOrigin
from pytest_unbenchmaxxed._scoring.sheets import Sheet
from pytest_unbenchmaxxed._scoring.tally import Evidence
from pytest_unbenchmaxxed._sources.outline import Outline, Panel
from pytest_unbenchmaxxed._sources.tasks import SuiteTasks
from pytest_unbenchmaxxed._sources.teaching import Brief
from pytest_unbenchmaxxed._store import Suite, new_suite_id
from pytest_unbenchmaxxed._studies.calibration.aiming import aimed, aims
from pytest_unbenchmaxxed._studies.calibration.history import read_history
from pytest_unbenchmaxxed._studies.calibration.saved import calibrate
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
