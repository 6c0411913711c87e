"""What can be said about the tasks themselves: how they were validated, and which look doubtful."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pytest_unbenchmaxxed._records import Attempt, Result, Usage
from pytest_unbenchmaxxed._scorecard import Validation


def summarise_validation(attempts: Sequence[Attempt]) -> Validation:
    accepted = {attempt.slot: attempt for attempt in attempts if attempt.rejection is None}.values()
    checks: dict[str, Counter[str]] = defaultdict(Counter)
    totals: dict[str, float] = defaultdict(float)
    for attempt in accepted:
        for name, outcome in attempt.checks.items():
            if isinstance(outcome, str):
                checks[name][outcome] += 1
            else:
                totals[name] += outcome
    cost = Usage.total([attempt.usage for attempt in attempts]).cost_usd
    return Validation(
        accepted=len(accepted),
        rejected=dict(Counter(each.rejection for each in attempts if each.rejection).most_common()),
        checks={name: dict(checks[name].most_common()) for name in sorted(checks)},
        mutants=round(totals["mutants"]),
        mutants_caught=round(totals["mutants_caught"]),
        cost_usd=cost,
        cost_per_task_usd=cost / len(accepted) if accepted and cost is not None else None,
    )


def flagged_tasks(results: Sequence[Result]) -> set[int]:
    """Tasks with a test on which models of different families gave the same wrong result."""
    first_family: dict[tuple[int, int, str], str] = {}
    flagged = set()
    for result in results:
        if not (family := result.contestant.family):
            continue
        for answer in result.answers:
            if answer.slot in flagged or "wrong" not in answer.verdicts:
                continue
            for test, (verdict, digest) in enumerate(zip(answer.verdicts, answer.fingerprints, strict=False)):
                key = (answer.slot, test, digest)
                if verdict == "wrong" and digest and first_family.setdefault(key, family) != family:
                    flagged.add(answer.slot)
    return flagged
