"""The benchmaxxing index: the drop from public problems to their fresh twins."""

from collections.abc import Sequence

from pytest_unbenchmaxxed._records import Attempt, Slot
from pytest_unbenchmaxxed._report.scoring import Sheet
from pytest_unbenchmaxxed._scorecard import Benchmaxxing, Row, Twins
from pytest_unbenchmaxxed._stats.bootstrap import Sample


class Pairs:
    """The pairs that count. Renaming hides little, so renamed twins would dilute rewritten ones."""

    def __init__(self, slots: Sequence[Slot], attempts: Sequence[Attempt]) -> None:
        kinds = {each.slot: each.features.get("twin") for each in attempts if each.rejection is None}
        written = {slot.number: slot.twin_of for slot in slots if slot.twin_of and slot.number in kinds}
        rewritten = {twin: original for twin, original in written.items() if kinds[twin] == "rewritten"}
        self._originals = rewritten or written
        renamed = len(written) - len(rewritten)
        self.counts = Twins(rewritten=len(rewritten), renamed=renamed) if written else None

    def describe(self, row: Row, sheet: Sheet) -> Row:
        scores = sheet.scores
        pairs = {twin: first for twin, first in self._originals.items() if twin in scores and first in scores}
        originals, twins = sheet.breakdown(pairs.values()), sheet.breakdown(pairs)
        if not (originals and twins):
            return row
        drops = Sample.of_differences([scores[n] for n in pairs.values()], [scores[n] for n in pairs])
        found = Benchmaxxing(index=drops.mean, ci=drops.interval(), originals=originals, twins=twins)
        return row.model_copy(update={"benchmaxxing": found})
