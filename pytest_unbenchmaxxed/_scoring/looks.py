"""What a suite's earlier looks mean for the gate: which test may judge now, and what was concluded before."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pytest_unbenchmaxxed._records import Look, Manifest
from pytest_unbenchmaxxed._scorecard import EarlierVerdict, GateRules
from pytest_unbenchmaxxed._scoring.checks import Check, Looking, floor_of
from pytest_unbenchmaxxed._scoring.sheets import Sheet


def looking_at(ids: Collection[str], looks: Sequence[Look], tasks: int, *, stop_early: bool) -> Looking:
    """The first look at these contestants together chooses the test for good, whatever its gate was.

    Scores that were seen without a gate count too, since they can guide the choice to go on.
    """
    first = next((look for look in looks if look.tasks.keys() >= set(ids)), None)
    if first is None:
        return Looking(None if stop_early else tasks, stop_early)
    return Looking(None if first.stop_early else min(first.tasks[each] for each in ids), stop_early)


class Checks(NamedTuple):
    """One candidate's. Each is None if the rules do not ask for it, or if no task is in yet."""

    comparison: Check | None
    minimum: Check | None


def checks_of(
    candidate: Sheet, baseline: Sheet | None, rules: GateRules, manifest: Manifest, looks: Sequence[Look]
) -> Checks:
    def check(other: Sheet | None, threshold: float) -> Check | None:
        sheets = [candidate, other] if other else [candidate]
        slots = [slot for slot in manifest.in_order if all(slot.number in each.scores for each in sheets)]
        if not slots:
            return None
        numbers, ids = [slot.number for slot in slots], [each.result.contestant.id for each in sheets]
        return Check(
            candidate.side(numbers),
            other.side(numbers) if other else None,
            threshold,
            looking_at(ids, looks, len(manifest.slots), stop_early=rules.stop_early),
            rules.metric,
            [slot.unit for slot in slots],
            [floor_of(slot.category) for slot in slots],
        )

    return Checks(
        check(baseline, -rules.margin) if baseline else None,
        None if rules.min_score is None else check(None, rules.min_score),
    )


def earlier_verdicts(looks: Sequence[Look], ids: Collection[str]) -> tuple[EarlierVerdict, ...]:
    """Those on any of these candidates, oldest first."""
    return tuple(
        EarlierVerdict(
            **look.ruling.model_dump(exclude={"ids"}),
            reported_at=look.made,
            stop_early=look.stop_early,
            same_answers=look.tasks.keys() >= set(look.ruling.ids),
        )
        for look in looks
        if look.ruling and set(look.ruling.ids) & set(ids)
    )
