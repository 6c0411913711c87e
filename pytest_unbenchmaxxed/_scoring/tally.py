"""From all that is known about a suite to its scorecard, with what a reader must know to trust it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._records import (
    BUILTIN,
    FUNCTION,
    SEARCH,
    Attempt,
    Identity,
    Look,
    Loss,
    Manifest,
    Result,
    Usage,
)
from pytest_unbenchmaxxed._scorecard import GateRules, Row, Scorecard, TaskSlot, Validation
from pytest_unbenchmaxxed._scoring.extremes import range_notes
from pytest_unbenchmaxxed._scoring.gate import Setting, judge
from pytest_unbenchmaxxed._scoring.losses import families_of
from pytest_unbenchmaxxed._scoring.rows import ranked_rows
from pytest_unbenchmaxxed._scoring.sheets import Sheet, score_result


@dataclass(frozen=True)
class Evidence:
    manifest: Manifest
    attempts: Sequence[Attempt]
    results: Sequence[Result]
    """The rows to show."""
    current: Sequence[Result]
    """What this command graded, in the order named. The gate judges only these."""
    authors: Mapping[str, Identity]
    """The models among the slots' teachers and reviewers, by the text in the slot."""
    endpoints_seen: int
    sandbox: str
    partial: bool
    problems: Sequence[str]
    """One line each, safe to publish. Any makes the run incomplete."""
    run_cost_usd: float | None
    reused_answers: int
    data_collection_allowed: bool
    now: datetime
    run_assumed_usd: float = 0.0
    losses: Sequence[Loss] = ()
    """What was spent on the suite and is part of no task or answer."""
    reader: int = 1
    sealed: bool = True
    """No answer's code can read the hidden tests."""
    looks: Sequence[Look] = ()
    """The earlier ones."""
    growing: str | None = None
    """The start of the command that would add tasks, if the suite can grow."""


Section = Callable[[Scorecard, Sequence[Sheet], Evidence], Scorecard]
"""Adds to a scorecard. There is a sheet for each of its rows, in their order."""


def build_scorecard(
    evidence: Evidence, rules: GateRules | None, sections: Sequence[Section] = ()
) -> Scorecard:
    """The sections are added in order, before the gate judges. Without `rules` there is no gate."""
    families = families_of(evidence.manifest.slots, evidence.attempts)
    setting = Setting(evidence.manifest, evidence.looks, evidence.growing, families)
    evidence = _without_unasked_tasks(evidence)
    slots = evidence.manifest.slots
    results = {id(result): result for result in (*evidence.results, *evidence.current)}
    sheets = {key: score_result(result, slots) for key, result in results.items()}
    current = [sheets[id(result)] for result in evidence.current]
    shown = {result.contestant.id: sheets[id(result)] for result in evidence.results}
    card = _scorecard(evidence, list(shown.values()), current, families)
    for section in sections:
        card = section(card, [shown[row.id] for row in card.contestants], evidence)
    gate = judge(card, current, rules, setting) if rules else None
    notes = (*caveats(card), *(_of_limits(current) if gate and not gate.invalid_because else ()))
    return card.model_copy(update={"gate": gate, "notes": notes})


def _of_limits(current: Sequence[Sheet]) -> Iterator[str]:
    for sheet in current:
        limits = sheet.result.default_limits
        if met := [each.verdicts[0] for each in sheet.result.answers if each.verdicts[0] in limits]:
            flags = " and ".join(flags for cut, flags in limits.items() if cut in met)
            yield wording.plain(
                f"{wording.count(len(met), 'answer')} of {sheet.result.contestant.label} met a limit that "
                f"you did not set. The gate's interval allows for their being right, until you set {flags}."
            )


def _without_unasked_tasks(evidence: Evidence) -> Evidence:
    results = [*evidence.results, *evidence.current]
    unasked = set.intersection(*(set(result.unasked) for result in results)) if results else set()
    slots = tuple(slot for slot in evidence.manifest.slots if slot.number not in unasked)
    return (
        replace(evidence, manifest=evidence.manifest.model_copy(update={"slots": slots}))
        if slots
        else evidence
    )


def _scorecard(
    evidence: Evidence, shown: Sequence[Sheet], current: Sequence[Sheet], families: Mapping[int, str]
) -> Scorecard:
    manifest, slots = evidence.manifest, evidence.manifest.slots
    problems = [*evidence.problems, *(_fault_line(sheet) for sheet in current if sheet.faults)]
    costs = _costs(evidence)
    known_cost = round(math.fsum(cost for cost in costs if cost), 12)
    assumed = round(math.fsum(loss.usd or 0 for loss in evidence.losses if loss.assumed), 12)
    flagged = _flagged_tasks(evidence.results)
    rows = ranked_rows(shown, current, slots, evidence.authors, families)
    return Scorecard(
        suite=manifest.id,
        origin=manifest.origin,
        created_at=manifest.created,
        reported_at=evidence.now,
        endpoints_seen=evidence.endpoints_seen,
        tasks=len(slots),
        trials=max((result.trials for result in evidence.current or evidence.results), default=1),
        teachers=tuple(dict.fromkeys(slot.teacher for slot in slots)),
        reviewer=", ".join(dict.fromkeys(slot.reviewer for slot in slots if slot.reviewer)) or None,
        sandbox=evidence.sandbox,
        data_collection_allowed=evidence.data_collection_allowed,
        complete=not problems,
        partial=evidence.partial or any(result.partial for result in evidence.current),
        problems=tuple(wording.plain(problem) for problem in problems),
        notes=(),
        cost_usd=None if None in costs else known_cost + assumed,
        known_cost_usd=known_cost,
        run_cost_usd=evidence.run_cost_usd,
        assumed_cost_usd=assumed,
        run_assumed_cost_usd=evidence.run_assumed_usd,
        reused_answers=evidence.reused_answers,
        gate=None,
        contestants=tuple(_with_marks(row, evidence) for row in rows),
        validation=_validation(evidence.attempts),
        slots=tuple(TaskSlot(**slot.model_dump(), flagged=slot.number in flagged) for slot in slots),
        left_out=manifest.left_out,
        reader=evidence.reader,
    )


def _costs(evidence: Evidence) -> list[float | None]:
    answers = [answer.usage for result in evidence.results for answer in result.answers if answer.usage]
    usages = (*(attempt.usage for attempt in evidence.attempts), *answers)
    lost = (loss.usd for loss in evidence.losses if loss.usd is None or not loss.assumed)
    return [*(usage.cost_usd for usage in usages), *lost]


def _with_marks(row: Row, evidence: Evidence) -> Row:
    searches = any(slot.category == SEARCH for slot in evidence.manifest.slots)
    marks = {
        wording.BOUND: row.label == "control:reference" and searches,
        wording.HANDED: row.label == "control:mutant" and searches,
        NOT_SEALED: not evidence.sealed,
        "may know the code, if it is public": evidence.manifest.origin == "repository"
        and row.harness != "control",
        f"on {wording.count(row.tasks or 0, 'task')}": (row.tasks or 0) < len(evidence.manifest.slots),
        f"graded with reply reader {row.reader}: regrading is free": row.reader < evidence.reader,
    }
    # Money that bought no answer belongs to no row, so a row that lacks answers cannot say what it cost.
    pays = row.endpoint or row.harness == FUNCTION
    unknown = pays and not row.complete and any(loss.usd != 0 for loss in evidence.losses)
    notes = (*row.notes, *filter(marks.get, marks))
    return row.model_copy(update={"notes": notes, "cost_usd": None if unknown else row.cost_usd})


def _fault_line(sheet: Sheet) -> str:
    faults = wording.count(sheet.verdicts["fault"], "fault")
    reasons = wording.some(list(sheet.faults), 3)
    return f"{sheet.result.contestant.label} has {faults}, where a test could not be judged ({reasons})"


def _validation(attempts: Sequence[Attempt]) -> Validation:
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


def _flagged_tasks(results: Sequence[Result]) -> set[int]:
    """Tasks with a test on which models of different makers gave the same wrong result."""
    first_maker: dict[tuple[int, int, str], str] = {}
    flagged = set()
    for result in results:
        if not (maker := result.contestant.maker):
            continue
        for answer in result.answers:
            if answer.slot in flagged or "wrong" not in answer.verdicts:
                continue
            for test, (verdict, digest) in enumerate(zip(answer.verdicts, answer.fingerprints, strict=False)):
                key = (answer.slot, test, digest)
                if verdict == "wrong" and digest and first_maker.setdefault(key, maker) != maker:
                    flagged.add(answer.slot)
    return flagged


NOT_SEALED = "not sealed"


def caveats(card: Scorecard) -> tuple[str, ...]:
    """Those of the scorecard's sections stay among them."""
    notes = (*_of_run(card), *range_notes(card), *card.notes, *_of_suite(card), *_of_rows(card))
    return tuple(map(wording.plain, notes))


def _of_run(card: Scorecard) -> Iterator[str]:
    if any(row.sequential for row in card.contestants):
        yield (
            "The number of tasks depended on the results, so the intervals are wider ones that allow for "
            "that. Rows with different numbers of tasks are compared on those that they share."
        )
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


def _of_suite(card: Scorecard) -> Iterator[str]:
    if any(wording.BOUND in row.notes for row in card.contestants):
        yield (
            f"On search tasks, control:reference is {wording.BOUND}: it is handed the best solutions, "
            "which no program is expected to find."
        )
    if card.origin == "public":
        yield "This suite is a public, static data set: models may have been trained on it."
    if card.origin == "repository":
        yield "These tasks come from a repository. If its code is public, a model may know it by heart."
    if card.left_out:
        problems = wording.count(len(card.left_out), "problem")
        yield f"{problems} left out, as they cannot be graded here: {wording.some(list(card.left_out))}."
    if BUILTIN in card.teachers and not card.twins:
        yield "The built-in tasks come from a public generator: a model can be trained on tasks like these."
    by_models = card.origin == "fresh" and set(card.teachers) - {BUILTIN}
    if card.reviewer is None and (by_models or (card.twins and card.twins.rewritten)):
        yield "No reviewer checked the model-written tasks, so some may be ambiguous or wrong."
    if flagged := [wording.task(slot.number) for slot in card.slots if slot.flagged]:
        yield (
            f"{wording.count(len(flagged), 'task')} flagged ({wording.some(flagged)}): models of different "
            "makers gave the same wrong result on a test. The task may be at fault, or it may be a common "
            "slip or chance, as with yes/no results. Scores are unchanged; look with --ubx-view."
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
