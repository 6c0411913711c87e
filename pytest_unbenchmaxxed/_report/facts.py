"""The run and the making of its suite, as short labelled facts."""

from collections.abc import Mapping

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._scorecard import Scorecard, Validation


def headline(card: Scorecard) -> str:
    parts = [
        wording.count(card.tasks, "task"),
        wording.count(card.trials, "trial"),
        f"sandbox {card.sandbox}",
    ]
    return ", ".join(parts + ["INCOMPLETE"] * (not card.complete) + ["PARTIAL"] * card.partial)


def facts(card: Scorecard) -> dict[str, str]:
    seen_by = wording.count(card.endpoints_seen, "endpoint")
    return {
        "Teacher": ", ".join(card.teachers),
        "Reviewer": card.reviewer or "none",
        **_validation(card.validation),
        "Reply reader": f"version {card.reader}",
        "Exposure": f"{_age(card)} old, seen by {seen_by}",
        "Cost": _cost(card),
    }


def _validation(made: Validation) -> dict[str, str]:
    found = {}
    if rejected := sum(made.rejected.values()):
        found["Drafts"] = f"{made.accepted:,} accepted, {rejected:,} rejected ({_counts(made.rejected)})"
    elif made.accepted:
        found["Drafts"] = f"{made.accepted:,} accepted, none rejected"
    if made.mutants:
        found["Test strength"] = f"{made.mutants_caught:,} of {made.mutants:,} mutants caught"
    for check, outcomes in made.checks.items():
        found[check.replace("_", " ").capitalize()] = _counts(outcomes)
    if made.cost_per_task_usd:
        found["Task cost"] = f"{wording.money(made.cost_per_task_usd)} per accepted task"
    return found


def _counts(counts: Mapping[str, int]) -> str:
    return wording.some([f"{name}: {number:,}" for name, number in counts.items()], 20)


def _age(card: Scorecard) -> str:
    minutes = int(card.reported_at.timestamp() - card.created_at.timestamp()) // 60
    for unit, length in (("day", 24 * 60), ("hour", 60), ("minute", 1)):
        if minutes >= length:
            return wording.count(minutes // length, unit)
    return "under a minute"


def _cost(card: Scorecard) -> str:
    total = _amount(card.cost_usd, card.assumed_cost_usd)
    if card.cost_usd is None and card.known_cost_usd:
        total = f"unknown (at least {wording.money(card.known_cost_usd)})"
    reused = f", {wording.count(card.reused_answers, 'saved answer')} reused" if card.reused_answers else ""
    text = f"{total} in all, {_amount(card.run_cost_usd, card.run_assumed_cost_usd)} in this run{reused}"
    if card.assumed_cost_usd:
        text += f"; {wording.money(card.assumed_cost_usd)} is the worst case of failed attempts with no bill"
    return text


def _amount(usd: float | None, assumed: float) -> str:
    return f"up to {wording.money(usd)}" if usd and assumed else wording.money(usd)
