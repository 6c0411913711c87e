"""Rows that were not asked alike say so, and no two share a label."""

from collections import Counter
from collections.abc import Sequence

from pytest_unbenchmaxxed._report import wording
from pytest_unbenchmaxxed._report.scoring import Sheet
from pytest_unbenchmaxxed._scorecard import Row

_WORDS = {
    "temperature": ("temperature {:g}", "default temperature"),
    "max_tokens": ("output cap {:,.0f}", "default output cap"),
    "timeout": ("timeout {:g} s", "default timeout"),
    "agent_requests": ("at most {:.0f} requests", "default request limit"),
}


def tell_apart(rows: Sequence[Row], sheets: Sequence[Sheet]) -> list[Row]:
    """Of rows with one label, this run's keeps it, or else the latest."""
    conditions = [_conditions(row, sheet) for row, sheet in zip(rows, sheets, strict=True)]
    values = Counter(name for name, _ in {pair for each in conditions for pair in each.items()})
    keepers = {row.label: row.id for row in sorted(rows, key=lambda row: (row.this_run, row.graded_at))}
    taken = set(keepers)
    told = []
    for row, own in zip(rows, conditions, strict=True):
        differences = tuple(words for name, words in own.items() if values[name] > 1)
        label = row.label
        if keepers[label] != row.id:
            label = f"{row.label} ({', '.join(differences) or 'earlier'})"
            label = f"{label[:-1]}, id {row.id[:6]})" if label in taken else label
            taken.add(label)
        told.append(row.model_copy(update={"label": label, "notes": (*row.notes, *differences)}))
    return told


def _conditions(row: Row, sheet: Sheet) -> dict[str, str]:
    if row.harness == "control":
        return {}
    asked = sheet.result.conditions or {}
    words = {
        name: given.format(float(asked[name])) if name in asked else default
        for name, (given, default) in _WORDS.items()
    }
    return words | {"trials": wording.count(row.trials, "trial")}
