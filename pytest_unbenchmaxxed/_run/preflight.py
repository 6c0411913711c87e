"""Everything that is checked and said before anything is paid for."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_unbenchmaxxed._contestants.roster import ControlContestant
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import BUILTIN, Seat
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.estimate import estimate
from pytest_unbenchmaxxed._run.hosts import announcements, refuse_unchosen_hosts
from pytest_unbenchmaxxed._run.plan import Plan, Work, categories_of
from pytest_unbenchmaxxed._run.results import earlier_looks
from pytest_unbenchmaxxed._scoring.gate import too_few_tasks
from pytest_unbenchmaxxed._scoring.looks import looking_at
from pytest_unbenchmaxxed._wording import count, money


def preflight(work: Work, board: Board) -> None:
    """Raises `UsageError` unless the settings, the sandbox and the models are known to work."""
    plan = work.plan
    refuse_unchosen_hosts(work)
    _check_report_dir(plan)
    _require_controls(work)
    plan.means.sandbox.check()
    for category in categories_of(plan.manifest):
        category.check(plan.means.sandbox)
    for contestant in work.contestants:
        contestant.check()
    warnings = plan.outline.warnings + _bias_warnings(work) + list(_blank_settings(work))
    independent = len({slot.unit for slot in plan.manifest.slots})
    if plan.rules and (hopeless := too_few_tasks(independent, plan.rules, _betting_tail(plan))):
        warnings.append(hopeless)
    if plan.means.sandbox.kind == "none":
        warnings.append("--ubx-sandbox none: model-written code runs unconfined, with your rights")
    for line in announcements(work):
        board.say(line)
    if not plan.settings.ask_again:
        warnings += plan.answers.warnings([seat for seat in work.seats if plan.tasks.has(seat.slot)])
    if models := work.models:
        with_tools = [
            each.model
            for each in plan.contestants
            if each.model and any(map(each.uses_tools, categories_of(plan.manifest)))
        ]
        warnings += plan.means.client.check(models, need_tools=with_tools)
    for warning in warnings:
        board.warn(warning)
    notices = (line for study in plan.studies for line in study.notices(plan.manifest, work.slots))
    for line in (*plan.outline.notes, *notices):
        board.say(line)
    if work.reused:
        board.say(f"reused {count(work.reused, 'saved answer')}; --ubx-ask-again asks anew")
    expected, budget = estimate(work), plan.settings.budget
    if plan.stops_early and work.seats:
        whole = "; if it needs the whole suite, that takes:" * expected.counts_calls
        board.say(f"the run takes tasks in waves, and ends once the gate is sure{whole}")
    for line in expected.lines:
        board.say(line)
    if budget is not None and expected.cost > budget:
        stops = "may stop" if plan.stops_early else "will stop"
        board.warn(
            f"the estimate of {money(expected.cost)} is above the budget of ${budget:g}: the run {stops} "
            "there, incomplete, and can be resumed; or raise --ubx-budget, or lower --ubx-n"
        )


def _betting_tail(plan: Plan) -> float | None:
    """None if the gate's only look is a fixed one."""
    ids, tasks = [each.identity.id for each in plan.contestants], len(plan.manifest.slots)
    looking = looking_at(ids, earlier_looks(plan), tasks, stop_early=plan.stops_early)
    return None if looking.fixed_at == tasks else looking.tail


def _check_report_dir(plan: Plan) -> None:
    folder = plan.settings.report_dir
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if plan.contestants and not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise UsageError(f"cannot write reports to {folder}: name another --ubx-report-dir")


def _blank_settings(work: Work) -> Iterator[str]:
    """CI leaves a variable empty when nobody set it. That may pass, unless privacy or the gate goes too."""
    plan = work.plan
    routed = [model for model in work.models if model.endpoint.is_openrouter]
    ungated = "no gate would judge this run" if plan.contestants and not plan.rules else ""
    harms = {
        "base_url": "the tasks would go to OpenRouter" if routed else "",
        "provider": "any provider could get the tasks" if routed else "",
        "baseline": ungated,
        "min_score": ungated,
    }
    for name, origin in plan.settings.blank.items():
        if harm := harms.get(name):
            raise UsageError(f"{origin} is empty, so {harm}: give it a value, or unset it")
        if name == "budget" and work.models:
            yield f"{origin} is empty, so nothing caps what this run spends"


def _require_controls(work: Work) -> None:
    """Their faults would leave a run incomplete for good, after the other contestants were paid for."""
    tasks = work.plan.tasks
    for seat in work.seats:
        control = work.plan.contestants[seat.contestant]
        if not isinstance(control, ControlContestant):
            continue
        category = tasks.category(seat.slot)
        if control.name not in category.controls:
            raise UsageError(
                f"{category.name} tasks have no {control.identity.label}: take it out of --ubx-models, "
                "or use --ubx-category search"
            )
        if tasks.has(seat.slot) and not category.has_control(control.name, tasks.get(seat.slot)):
            raise UsageError(
                f"{control.identity.label} needs a solution for t{seat.slot:02}: add one for each task to "
                "the pack as solutions/CATEGORY/ID.sh, or take that control out of --ubx-models"
            )


def _bias_warnings(work: Work) -> list[str]:
    plan = work.plan
    warnings = []
    for slot in work.slots:
        if (
            slot.reviewer
            and not slot.is_composed
            and plan.tasks.authors[slot.reviewer].maker == plan.tasks.authors[slot.teacher].maker
        ):
            warnings.append(
                f"the reviewer {slot.reviewer} has the same maker as the teacher {slot.teacher}, "
                "and may share its blind spots: name another with --ubx-reviewer"
            )
    if plan.manifest.mix and set(plan.manifest.mix.authors) != {BUILTIN}:
        warnings += [
            f"the built-in teacher writes all {slot.category} tasks, whichever teacher is named"
            for slot in work.slots
            if not plan.tasks.category(slot.number).takes_teachers
        ]
    teachers = {slot.teacher for slot in plan.manifest.slots}
    for contestant in plan.contestants if plan.rules else ():
        for text, author in plan.tasks.authors.items():
            if contestant.identity.maker == author.maker:
                warnings.append(
                    f"{contestant.identity.label} has the same maker as the "
                    f"{'teacher' if text in teachers else 'reviewer'} {text}, which may tilt the gate"
                )
    return list(dict.fromkeys(warnings))


def unequal_limits(work: Work, seats: Sequence[Seat]) -> list[str]:
    """Saved answers that needed more time than their rivals get now. `seats` are all those of the run."""
    plan, missing = work.plan, set(work.seats)
    limits, slow = set(), Counter[tuple[str, float]]()
    for seat in seats:
        contestant = plan.contestants[seat.contestant]
        if not contestant.is_paid or not (seat in missing or plan.tasks.has(seat.slot)):
            continue
        allowed = contestant.timeout or plan.settings.timeout
        saved = None if seat in missing else plan.answers.get(seat)
        if saved or seat in missing:
            limits.add(saved.timeout if saved else allowed)
        if saved and saved.cut != "late" and allowed < min(saved.usage.seconds, saved.timeout or math.inf):
            slow[contestant.identity.label, saved.timeout or math.ceil(saved.usage.seconds)] += 1
    return [
        f"{count(number, 'saved answer')} of {label} took longer than the timeout allows now, so the limits "
        f"are unequal: use --ubx-timeout {then:g}, or add --ubx-ask-again"
        for (label, then), number in slow.items()
        if len(limits) > 1
    ]
