"""What a reader must know before trusting the numbers."""

from collections.abc import Iterator

from pytest_unbenchmaxxed._records import BUILTIN
from pytest_unbenchmaxxed._report import wording
from pytest_unbenchmaxxed._scorecard import Scorecard


def caveats(card: Scorecard) -> tuple[str, ...]:
    return tuple(wording.plain(note) for note in (*_of_run(card), *_of_suite(card), *_of_rows(card)))


def _of_run(card: Scorecard) -> Iterator[str]:
    if card.partial:
        yield (
            "This was a partial run: only some tests were selected. A partial row is scored on those alone, "
            "is not ranked, and never replaces a complete one."
        )
    if card.sandbox == "none":
        yield "The sandbox was 'none': answers ran without isolation and could have read the hidden tests."
    if card.data_collection_allowed:
        yield "Data collection was allowed: providers may keep these tasks and train on them."


def _of_suite(card: Scorecard) -> Iterator[str]:
    if card.origin == "public":
        yield "This suite is a public, static data set: models may have been trained on it."
    if card.left_out:
        problems = wording.count(len(card.left_out), "problem")
        yield f"{problems} left out, as no task can express them: {wording.some(list(card.left_out))}."
    if BUILTIN in card.teachers:
        yield "The built-in teacher is a public generator: a model can be trained on tasks like these."
    if card.origin == "fresh" and card.reviewer is None and set(card.teachers) - {BUILTIN}:
        yield "No reviewer checked the model-written tasks, so some may be ambiguous or wrong."
    if flagged := [wording.task(slot.number) for slot in card.slots if slot.flagged]:
        yield (
            f"{wording.count(len(flagged), 'task')} flagged ({wording.some(flagged)}): models of different "
            "families gave the same wrong result on a test. The task may be at fault, or it may be a common "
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
            yield f"{row.label} shares a family with a teacher or reviewer, which may favour it."
        if len(row.served_models) > 1:
            yield f"{row.label} was answered by different models: {wording.some(row.served_models)}."
