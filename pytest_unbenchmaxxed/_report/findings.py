"""What the tables come to, in sentences: where a candidate is worse and why, or else who leads."""

from collections.abc import Iterator

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._scorecard import Comparison, Gate, Row, Scorecard, WorseFamily


def of_losses(card: Scorecard) -> list[str]:
    """For each candidate that lost a task to the baseline."""
    checks = card.gate.comparisons if card.gate else ()
    return [wording.plain(" ".join(_losses(card, check))) for check in checks if check.losses]


def _losses(card: Scorecard, check: Comparison) -> Iterator[str]:
    assert card.gate
    causes = ", ".join(f"{wording.CAUSES[cause]} ({tasks:,})" for cause, tasks in check.lost_by.items())
    lost = wording.count(check.losses or 0, "task")
    if check.tasks and check.tasks < (asked := card.contestant(check.label).tasks or card.tasks):
        yield f"In the {check.tasks:,} of its {asked:,} tasks that the verdict rests on,"
    yield f"{check.label} lost {lost} to {card.gate.baseline} and won {check.wins:,}. Why it lost: {causes}."
    if check.worse_families:
        yield f"It is clearly worse in {wording.some(list(map(_gap, check.worse_families)), 5)}."
    elif len(families := card.contestant(check.label).by_family) > 1:
        most = wording.count(max(part.tasks for part in families.values()), "task")
        yield f"With up to {most} in each, no family of tasks stands out from chance."


def _gap(gap: WorseFamily) -> str:
    size = wording.change(gap.difference).lstrip("-")
    return f"{gap.family} (by {size} points: lost {gap.losses:,} of {gap.tasks:,} tasks, won {gap.wins:,})"


def standing(card: Scorecard) -> str | None:
    """The last line of a whole run that no gate judged."""
    rows = [
        row for row in card.contestants if row.rank and not {wording.BOUND, wording.HANDED} & set(row.notes)
    ]
    if not (rows and card.complete) or card.partial:
        return None
    first, *others = rows
    low, high = map(wording.points, first.ci or (0, 0))
    text = f"Done: {first.label} scores {wording.points(first.score)} points (between {low} and {high})"
    if level := [row for row in others if row.id not in first.clearly_above]:
        return f"{text}. These tasks are too few to show it ahead of {_scores(level)}."
    return f"{text}, clearly ahead of {_scores(others)}." if others else f"{text}."


def _scores(rows: list[Row]) -> str:
    return wording.some([f"{row.label} ({wording.points(row.score)})" for row in rows], 3)


def around_commands(gate: Gate, text: str) -> Iterator[tuple[str, str]]:
    """Some of the gate's sentence, as words and the command that follows them, if any."""
    for part in (gate.too_easy, gate.growth):
        if part and part.command and (command := wording.plain(part.command)) in text:
            words, _, text = text.partition(command)
            yield words, command
    yield text, ""
