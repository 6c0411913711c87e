"""Score sheets become the scorecard's rows, ranked."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import TypeVar

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._config.settings import BY_NAME, having
from pytest_unbenchmaxxed._records import DIFFICULTIES, FUNCTION, SAMPLES, Identity, Slot
from pytest_unbenchmaxxed._scorecard import Breakdown, Row
from pytest_unbenchmaxxed._scoring.pass_at import pass_at
from pytest_unbenchmaxxed._scoring.sheets import Sheet, mean

Key = TypeVar("Key", bound=str)


def ranked_rows(
    sheets: Sequence[Sheet],
    current: Sequence[Sheet],
    slots: Sequence[Slot],
    authors: Mapping[str, Identity],
    families: Mapping[int, str],
) -> tuple[Row, ...]:
    """Whole rows by score, then partial rows, then rows with no score."""
    this_run = {(sheet.result.contestant.id, sheet.result.finished) for sheet in current}
    rows = [
        _row(sheet, slots, authors, families, (sheet.result.contestant.id, sheet.result.finished) in this_run)
        for sheet in sheets
    ]
    rows = _tell_apart(rows, sheets)
    whole = [(row, sheet) for row, sheet in zip(rows, sheets, strict=True) if sheet.rankable]
    whole.sort(key=lambda pair: (-(pair[0].score or 0), -(pair[0].solved_rate or 0), pair[0].label))
    others = [row for row, sheet in zip(rows, sheets, strict=True) if not sheet.rankable]
    others.sort(key=lambda row: (row.score is None, row.label))
    return (*(_placed(row, sheet, whole) for row, sheet in whole), *others)


def _placed(row: Row, sheet: Sheet, whole: Sequence[tuple[Row, Sheet]]) -> Row:
    score = row.score or 0
    clearly_above = tuple(
        other.id for other, its in whole if (other.score or 0) < score and sheet.clearly_beats(its)
    )
    rank = 1 + sum((other.score or 0) > score for other, _ in whole)
    return row.model_copy(update={"rank": rank, "clearly_above": clearly_above})


def _row(
    sheet: Sheet,
    slots: Sequence[Slot],
    authors: Mapping[str, Identity],
    families: Mapping[int, str],
    this_run: bool,
) -> Row:
    result, who, usage = sheet.result, sheet.result.contestant, sheet.usage
    teachers = [authors[name] for name in {slot.teacher for slot in slots} if name in authors]
    reviewers = [authors[name] for name in {slot.reviewer or "" for slot in slots} if name in authors]
    overall = sheet.breakdown(sheet.scores)
    solved = sheet.values("solved-rate")
    by_difficulty = _split(sheet, slots, overall, lambda slot: slot.difficulty)
    times = [answer.usage.seconds for answer in result.answers if answer.usage and who.harness != SAMPLES]
    passing = dict(pass_at(sheet))
    return Row(
        **who.model_dump(exclude={"notes"}),
        **usage.model_dump(exclude={"seconds", "waited", "notes"}),
        notes=who.notes + usage.notes,
        sandbox=result.sandbox,
        reader=result.reader,
        graded_at=result.finished,
        this_run=this_run,
        complete=not sheet.faults,
        partial=result.partial,
        trials=result.trials,
        tasks=len({answer.slot for answer in result.answers}),
        sequential=result.sequential,
        rank=None,
        clearly_above=(),
        score=overall.score if overall else None,
        ci=overall.ci if overall else None,
        solved_rate=overall.solved_rate if overall else None,
        solved_rate_ci=sheet.sample("solved-rate").interval() if overall else None,
        # The inner rounding only removes float dust.
        points=math.floor(round(overall.solved_rate * 10_000, 6)) / 100 if overall else None,
        always_solved_rate=mean([rate == 1 for rate in solved]) if overall else None,
        pass_at={k: sample.mean for k, sample in passing.items()},
        pass_at_ci={k: sample.interval() for k, sample in passing.items()},
        by_difficulty={level: by_difficulty[level] for level in DIFFICULTIES if level in by_difficulty},
        by_category=_split(sheet, slots, overall, lambda slot: slot.category),
        by_family=_split(sheet, slots, overall, lambda slot: families.get(slot.number, "")),
        by_group=_split(sheet, slots, overall, lambda slot: slot.group),
        task_scores=tuple(sheet.scores.get(slot.number) for slot in slots),
        verdicts=sheet.verdicts,
        faults=sheet.faults,
        authored_tasks=any(who.model == author.model for author in teachers),
        reviewed_tasks=any(who.model == author.model for author in reviewers),
        shares_author_family=any(who.maker and who.maker == each.maker for each in teachers + reviewers),
        median_seconds=median(times) if times else None,
    )


def _split(
    sheet: Sheet, slots: Sequence[Slot], overall: Breakdown | None, key: Callable[[Slot], Key]
) -> dict[Key, Breakdown]:
    numbers: dict[Key, list[int]] = {}
    for slot in slots:
        numbers.setdefault(key(slot), []).append(slot.number)
    parts = {
        name: sheet.breakdown(numbers[name]) if len(numbers) > 1 else overall for name in sorted(numbers)
    }
    return {name: part for name, part in parts.items() if name and part}


_WORDS = {
    "temperature": ("temperature {:g}", "default temperature"),
    "max_tokens": ("output cap {:,.0f}", "default output cap"),
    "timeout": ("timeout {:g} s", "default timeout"),
    "agent_requests": ("at most {:.0f} requests", "default request limit"),
}
"""How a row words a condition that is given, and one that is not. Any other goes by its name."""


def _tell_apart(rows: Sequence[Row], sheets: Sequence[Sheet]) -> list[Row]:
    """Of rows with one label, this run's keeps it, or else the latest."""
    conditions = [_conditions(row, sheet) for row, sheet in zip(rows, sheets, strict=True)]
    for name in sorted({name for row in rows for name in row.own_settings} - _WORDS.keys()):
        for row, own in zip(rows, conditions, strict=True):
            if row.endpoint:
                own[name] = _own_setting(name, row.own_settings.get(name))
    values = Counter(name for name, _ in {pair for each in conditions for pair in each.items()})
    keepers = {row.label: row.id for row in sorted(rows, key=lambda row: (row.this_run, row.graded_at))}
    taken = set(keepers)
    told = []
    for row, own in zip(rows, conditions, strict=True):
        differences = tuple(words for name, words in own.items() if values[name] > 1)
        label = row.label
        if keepers[label] != row.id:
            label = f"{row.label} ({', '.join(differences) or 'earlier'})"
            label = f"{label[:-1]}, id {wording.short_id(row.id)})" if label in taken else label
            taken.add(label)
        notes = (words for name, words in own.items() if values[name] > 1 or name in row.own_settings)
        told.append(row.model_copy(update={"label": label, "notes": (*row.notes, *notes)}))
    return told


def _own_setting(name: str, shown: str | None) -> str:
    name = "system prompt" if name == "system" else name.removeprefix("extra.")
    return f"{name} {shown}" if shown else f"no {name}"


def _conditions(row: Row, sheet: Sheet) -> dict[str, str]:
    if row.harness == "control":
        return {}
    if row.harness == SAMPLES:
        return {"trials": wording.count(row.trials, "trial")}
    asked = (sheet.result.conditions or {}) | row.own_settings
    if row.endpoint == "openrouter" and row.harness == "api" and row.max_tokens:
        # The default there is a cap too, and a model's own limit may have lowered either.
        asked["max_tokens"] = str(row.max_tokens)
    words = {
        name: given.format(float(asked[name])) if name in asked else default
        for name, (given, default) in _WORDS.items()
    }
    # A pin is among the contestant's own notes, and the trials come last.
    for name in having(condition=True):
        if name not in (*_WORDS, "provider", "trials"):
            words[name] = f"{name} {BY_NAME[name].read(asked[name])}" if name in asked else f"default {name}"
    if row.harness == FUNCTION:
        words = {"timeout": words["timeout"]}
    if (
        row.endpoint
        and f"{row.endpoint}:" not in row.label.lower()
        and (row.stands_for or row.endpoint in ("openrouter", "base-url"))
    ):
        words["endpoint"] = f"at {row.endpoint}"
    return words | {"trials": wording.count(row.trials, "trial")}
