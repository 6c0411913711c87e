"""`--ubx-variants`: a twin for each public problem, and the drop in score from the one to the other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import BUILTIN, FILES, Slot
from pytest_unbenchmaxxed._run.plan import Study
from pytest_unbenchmaxxed._scorecard import Benchmaxxing, Row, Scorecard, Twins
from pytest_unbenchmaxxed._scoring.intervals import Sample
from pytest_unbenchmaxxed._scoring.sheets import Sheet
from pytest_unbenchmaxxed._scoring.tally import Evidence
from pytest_unbenchmaxxed._sources.outline import Outline, Panel
from pytest_unbenchmaxxed._sources.tasks import SuiteTasks
from pytest_unbenchmaxxed._sources.teaching import Brief
from pytest_unbenchmaxxed._studies.twins.category import REWRITTEN, TwinCategory
from pytest_unbenchmaxxed._wording import count


class TwinsStudy(Study):
    def reshape(self, outline: Outline, means: Means, panel: Callable[[], Panel]) -> None:
        if not (means.settings.variants and means.settings.tasks):
            return
        originals, authors = outline.manifest.slots, panel()
        if outline.manifest.origin != "public":
            raise UsageError(
                "--ubx-variants retells public problems: give --ubx-tasks a HumanEval or MBPP file"
            )
        twins = []
        for place, slot in enumerate(originals):
            teacher, reviewer = authors.assign(place)
            twin = {"number": len(originals) + slot.number, "twin_of": slot.number}
            twins.append(slot.model_copy(update=twin | {"teacher": teacher, "reviewer": reviewer}))
        outline.change(slots=(*originals, *twins))
        if None in authors.teachers:
            outline.warnings.append("without a model teacher, twins are only renamed, which is a weaker test")

    def brief(self, brief: Brief, slot: Slot, tasks: SuiteTasks) -> Brief:
        if slot.twin_of is None:
            return brief
        # One problem that a model cannot retell must not void all the others. Reports count these apart.
        category = TwinCategory(tasks.get(slot.twin_of))
        return replace(brief, category=category, builtin_as_last_resort=True, may_repeat=True)

    def section(self, card: Scorecard, sheets: Sequence[Sheet], evidence: Evidence) -> Scorecard:
        kinds = {each.slot: each.features.get("twin") for each in evidence.attempts if each.rejection is None}
        written = {slot.number: slot.twin_of for slot in card.slots if slot.twin_of and slot.number in kinds}
        if not written:
            return card
        rewritten = {twin: original for twin, original in written.items() if kinds[twin] == REWRITTEN}
        # Renaming hides little, so renamed twins would dilute rewritten ones.
        pairs = rewritten or written
        rows = tuple(
            _with_index(row, sheet, pairs) for row, sheet in zip(card.contestants, sheets, strict=True)
        )
        twins = Twins(rewritten=len(rewritten), renamed=len(written) - len(rewritten))
        notes = (*card.notes, *_caveats(twins, card.teachers))
        return card.model_copy(update={"contestants": rows, "twins": twins, "notes": notes})


def _with_index(row: Row, sheet: Sheet, originals_by_twin: dict[int, int]) -> Row:
    scores = sheet.scores
    pairs = {twin: first for twin, first in originals_by_twin.items() if twin in scores and first in scores}
    originals, twins = sheet.breakdown(pairs.values()), sheet.breakdown(pairs)
    if not (originals and twins):
        return row
    drops = Sample.of_differences([scores[n] for n in pairs.values()], [scores[n] for n in pairs])
    found = Benchmaxxing(index=drops.mean, ci=drops.interval(), originals=originals, twins=twins)
    return row.model_copy(update={"benchmaxxing": found})


def _caveats(twins: Twins, teachers: Sequence[str]) -> Iterator[str]:
    if not twins.rewritten:
        yield (
            "The twins were only renamed, which is a weaker test than rewriting: a model can still recognise "
            "the problem, so a low benchmaxxing index proves little. "
            + (
                "A model as --ubx-teacher rewrites them."
                if set(teachers) <= {BUILTIN, FILES}
                else "The teacher failed at every attempt to rewrite them."
            )
        )
    elif twins.renamed:
        yield (
            f"The benchmaxxing index uses the {count(twins.rewritten, 'rewritten twin')}, and "
            f"leaves out {twins.renamed:,} that could only be renamed."
        )
