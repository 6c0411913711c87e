"""Where a candidate loses to the baseline, and why."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pytest_unbenchmaxxed._records import Attempt, Slot, Verdict
from pytest_unbenchmaxxed._scorecard import Metric, WorseFamily
from pytest_unbenchmaxxed._scoring.sheets import Sheet, mean

FALSE_FINDINGS = 0.05
"""The most often that a report may name any family, if no candidate is worse in any."""


def families_of(slots: Sequence[Slot], attempts: Sequence[Attempt]) -> dict[int, str]:
    """By task number. What a model or a user has called a task's family may say what the task is about."""
    composed = {slot.number for slot in slots if slot.is_composed}
    accepted = (each for each in attempts if each.rejection is None and each.slot in composed)
    return {each.slot: family for each in accepted if (family := each.features.get("family"))}


def worse_families(
    candidate: Sheet, baseline: Sheet, families: Mapping[int, str], candidates: int
) -> tuple[WorseFamily, ...]:
    """The worst first. Among many families some lose by chance, so each must pass Holm's correction."""
    differences = defaultdict(list)
    for number, family in families.items():
        if number in candidate.scores and number in baseline.scores:
            differences[family].append(round(candidate.scores[number] - baseline.scores[number], 12))
    gaps = [
        WorseFamily(
            family=family,
            tasks=len(each),
            difference=round(mean(each), 12),
            wins=sum(value > 0 for value in each),
            losses=sum(value < 0 for value in each),
        )
        for family, each in sorted(differences.items())
    ]
    found = []
    for place, gap in enumerate(sorted(gaps, key=_chance)):
        if _chance(gap) > FALSE_FINDINGS / candidates / (len(gaps) - place):
            break
        # Many small losses do not make a family worse if a few large wins outweigh them.
        found += [gap] * (gap.difference < 0)
    return tuple(sorted(found, key=lambda gap: gap.difference))


def _chance(gap: WorseFamily) -> float:
    """The sign test: of so few wins, if a coin had decided each task that was not a tie."""
    decided, wins = gap.wins + gap.losses, np.arange(gap.wins)
    log_ways = np.append(0.0, np.cumsum(np.log((decided - wins) / (wins + 1))))
    return float(np.exp(log_ways - decided * np.log(2)).sum())


def causes_of_losses(
    candidate: Sheet, baseline: Sheet, numbers: Sequence[int], metric: Metric
) -> dict[Verdict, int]:
    """Those of these tasks that the candidate lost, by its commonest miss on each."""
    own, its = (sheet.side(numbers).value(metric) for sheet in (candidate, baseline))
    lost = {number for number, gap in zip(numbers, (own - its).round(12), strict=True) if gap < 0}
    misses: dict[int, Counter[Verdict]] = defaultdict(Counter)
    for answer in candidate.result.answers:
        if answer.slot in lost:
            misses[answer.slot].update(each for each in answer.verdicts if each and each != "pass")
    return dict(Counter(each.most_common(1)[0][0] for each in misses.values()).most_common())
