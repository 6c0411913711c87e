"""What a reader must know before trusting the numbers."""

from collections.abc import Iterator, Sequence

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._records import BUILTIN
from pytest_unbenchmaxxed._scorecard import Row, Scorecard

NOT_SEALED = "not sealed"
_CEILING = 0.9
# A constant answer may pass three tests in ten, so a score up to that is no sign of progress.
_FLOOR, _FLOOR_SOLVED = 0.3, 0.05


def caveats(card: Scorecard) -> tuple[str, ...]:
    """Those of the scorecard's sections stay among them."""
    notes = (*_of_run(card), *_of_range(card), *card.notes, *_of_suite(card), *_of_rows(card))
    return tuple(map(wording.plain, notes))


def _of_run(card: Scorecard) -> Iterator[str]:
    if card.partial:
        yield (
            "This was a partial run: only some tests were selected. A partial row is scored on those alone, "
            "is not ranked, and never replaces a complete one."
        )
    if card.sandbox == "none":
        yield "The sandbox was 'none': answers ran without isolation and could have read the hidden tests."
    if any(NOT_SEALED in row.notes for row in card.contestants):
        yield "These scores are not sealed: on some tasks, an answer's code can read its checks."
    if card.data_collection_allowed:
        yield "Data collection was allowed: providers may keep these tasks and train on them."


def _of_range(card: Scorecard) -> Iterator[str]:
    models = [row for row in card.contestants if row.rank and row.harness != "control"]
    top = [row for row in models if (row.score or 0) >= _CEILING]
    bottom = [row for row in models if (row.score or 0) <= _FLOOR and (row.solved_rate or 0) <= _FLOOR_SOLVED]
    for rows, extreme, sign, remedy in (
        (top, "easy", f"each scores {_CEILING:g} or more", "hard"),
        (bottom, "hard", "each solves next to nothing", "easy"),
    ):
        if level := _not_told_apart(rows):
            advice = f" Try --ubx-difficulty auto, or {remedy}." if card.origin == "fresh" else ""
            yield f"This suite is too {extreme} to rank {wording.some(level)}: {sign}.{advice}"


def _not_told_apart(rows: Sequence[Row]) -> list[str]:
    def level(one: Row, other: Row) -> bool:
        return one is not other and one.id not in other.clearly_above and other.id not in one.clearly_above

    return [row.label for row in rows if any(level(row, other) for other in rows)]


def _of_suite(card: Scorecard) -> Iterator[str]:
    if card.origin == "public":
        yield "This suite is a public, static data set: models may have been trained on it."
    if card.left_out:
        problems = wording.count(len(card.left_out), "problem")
        yield f"{problems} left out, as they cannot be graded here: {wording.some(list(card.left_out))}."
    if BUILTIN in card.teachers and not card.twins:
        yield "The built-in teacher is a public generator: a model can be trained on tasks like these."
    by_models = card.origin == "fresh" and set(card.teachers) - {BUILTIN}
    if card.reviewer is None and (by_models or (card.twins and card.twins.rewritten)):
        yield "No reviewer checked the model-written tasks, so some may be ambiguous or wrong."
    if flagged := [wording.task(slot.number) for slot in card.slots if slot.flagged]:
        yield (
            f"{wording.count(len(flagged), 'task')} flagged ({wording.some(flagged)}): models of different "
            "makers gave the same wrong result on a test. The task may be at fault, or it may be a common "
            "slip or chance, as with yes/no results. Scores are unchanged; look with --ubx-show."
        )


def _of_rows(card: Scorecard) -> Iterator[str]:
    for row in card.contestants:
        roles = [
            role for role, did in (("wrote", row.authored_tasks), ("reviewed", row.reviewed_tasks)) if did
        ]
        if roles:
            yield f"{row.label} also {' and '.join(roles)} tasks of this suite, which may favour it."
        elif row.shares_author_family:
            yield f"{row.label} shares a maker with a teacher or reviewer, which may favour it."
        if row.listed_instead:
            yield f"Beware: {wording.not_listed(row.label, row.listed_instead)}."
        if len(row.served_models) > 1:
            yield f"{row.label} was answered by different models: {wording.some(row.served_models)}."
