"""A run's results and its look at them, beside those that the suite has saved."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pytest_unbenchmaxxed import _replies
from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._errors import Halt
from pytest_unbenchmaxxed._records import Cut, Graded, Look, Result, Ruling
from pytest_unbenchmaxxed._run.plan import Plan
from pytest_unbenchmaxxed._run.resuming import conditions_of, conditions_to_save
from pytest_unbenchmaxxed._scorecard import Scorecard
from pytest_unbenchmaxxed._scoring.looks import looking_at


def result_of(plan: Plan, index: int, answers: Sequence[Graded], looks: Sequence[Look]) -> Result:
    """`answers` leaves out the tasks that the contestant was not asked."""
    contestant, slots = plan.contestants[index], plan.tasks.slots
    unasked = _unasked(plan, answers)
    looking = looking_at([contestant.identity.id], looks, len(slots), stop_early=plan.stops_early)
    return Result(
        contestant=contestant.identity,
        trials=plan.trials_of(index),
        answers=tuple(answers),
        partial=any(None in answer.verdicts for answer in answers),
        sandbox=plan.means.sandbox.kind,
        finished=datetime.now(UTC),
        conditions=conditions_to_save(plan.settings, plan.trials),
        reader=_replies.VERSION,
        unasked=unasked,
        sequential=looking.fixed_at != len(slots) - len(unasked),
        default_limits=_default_limits(plan, contestant),
    )


def _unasked(plan: Plan, answers: Sequence[Graded]) -> tuple[int, ...]:
    return tuple(sorted(plan.tasks.slots.keys() - {answer.slot for answer in answers}))


def _default_limits(plan: Plan, contestant: Contestant) -> dict[Cut, str]:
    given, setup = plan.settings.given, contestant.setup
    tuning = setup.model.tuning if setup else None
    limits: dict[Cut, str] = {}
    if "max_tokens" not in given and not (tuning and tuning.max_tokens):
        limits["truncated"] = "--ubx-max-tokens"
    if setup and setup.harness != "api" and "agent_requests" not in given:
        limits["out-of-requests"] = "--ubx-agent-requests"
    if not ("timeout" in given or contestant.timeout):
        limits["late"] = "--ubx-timeout"
    return limits if contestant.is_paid else {}


def save_results(
    plan: Plan, current: Sequence[Result], problems: list[str]
) -> tuple[list[Result], list[Result]]:
    """Gives the results to judge, and those to show. A result never replaces a better or a fuller one."""
    suite = plan.suite
    earlier = {
        result.contestant.id: result.model_copy(
            update={"conditions": conditions_of(result, suite), "unasked": _unasked(plan, result.answers)}
        )
        for result in suite.results()
    }
    judged, shown = [], []
    for result in current:
        saved = earlier.pop(result.contestant.id, None)
        renewed = saved is not None and plan.answers.renewed_since(saved.contestant.id, saved.finished)
        if saved and not (renewed or plan.stops_early):
            result = _with_further_trials(result, saved)
        replaces = saved is None or _standing(result, renewed) >= _standing(saved, renewed)
        has_verdicts = any(any(answer.verdicts) for answer in result.answers)
        if replaces and has_verdicts:
            try:
                suite.save_result(result)
            except Halt as halt:
                problems.append(str(halt))
        judged.append(result)
        if saved and (result.partial or not has_verdicts) and not replaces:
            shown.append(saved)
        elif has_verdicts:
            shown.append(result)
    return judged, [*shown, *earlier.values()]


def _standing(result: Result, renewed: bool = False) -> tuple[bool, bool, int]:
    """The size of a result whose answers were set aside is no merit."""
    return not result.partial, not result.faults, 0 if renewed else len(result.answers)


def _with_further_trials(result: Result, saved: Result) -> Result:
    """Asking for fewer trials must not hide those that were seen, from the report or from the gate."""

    def terms(each: Result) -> object:
        conditions = {name: text for name, text in (each.conditions or {}).items() if "trials" not in name}
        return conditions.get("timeout"), each.reader, each.unasked, each.partial, each.faults

    if saved.trials <= result.trials or terms(saved) != terms(result) or result.partial or result.faults:
        return result
    further = (answer for answer in saved.answers if answer.trial > result.trials)
    answers = sorted((*result.answers, *further), key=lambda answer: (answer.slot, answer.trial))
    return result.model_copy(
        update={"trials": saved.trials, "answers": tuple(answers), "conditions": saved.conditions}
    )


def earlier_looks(plan: Plan) -> list[Look]:
    """Oldest first, by this run's ids, and without the contestants whose answers were set aside since."""
    looks = sorted([*plan.suite.looks(), *unrecorded_looks(plan)], key=lambda look: look.made)
    own = plan.answers.own_ids()
    asked_again = {each.identity.id for each in plan.contestants} if plan.settings.ask_again else set()

    def standing(look: Look) -> dict[str, int]:
        tasks = {own.get(who, who): count for who, count in look.tasks.items()}
        return {
            who: count
            for who, count in tasks.items()
            if who not in asked_again and not plan.answers.renewed_since(who, look.made)
        }

    return [look.model_copy(update={"tasks": standing(look)}) for look in looks]


def unrecorded_looks(plan: Plan) -> list[Look]:
    """Release 0.1 recorded none, but its reports showed all the whole results together."""
    recorded = {who for look in plan.suite.looks() for who in look.tasks}
    results = [result for result in plan.suite.results() if not (result.partial or result.faults)]
    tasks = {result.contestant.id: len({answer.slot for answer in result.answers}) for result in results}
    return [] if tasks.keys() <= recorded else [Look(made=results[-1].finished, tasks=tasks)]


def save_look(plan: Plan, card: Scorecard) -> None:
    """Records what this report shows, unless an earlier one showed the same. Raises `Halt`."""
    gate, ruling = card.gate, None
    if gate and plan.rules and card.complete and not card.partial:
        ruling = Ruling(
            **gate.model_dump(include={"verdict", "baseline", "margin", "min_score", "metric"}),
            candidates=tuple(dict.fromkeys(check.label for check in (*gate.comparisons, *gate.minimums))),
            ids=tuple(each.identity.id for each in plan.contestants),
            tasks=gate.stopping.tasks if gate.stopping else card.tasks,
            trials=card.trials,
        )
    if tasks := {row.id: row.tasks or 0 for row in card.contestants if row.rank}:
        save_new_look(
            plan, Look(made=card.reported_at, tasks=tasks, stop_early=plan.stops_early, ruling=ruling)
        )


def save_new_look(plan: Plan, look: Look) -> None:
    def repeats(earlier: Look) -> bool:
        renewed = any(plan.answers.renewed_since(who, earlier.made) for who in look.tasks)
        return not renewed and earlier.model_copy(update={"made": look.made}) == look

    if not any(map(repeats, plan.suite.looks())):
        plan.suite.save_look(look)
