"""Everything that is checked and said before anything is paid for."""

import os

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._pipeline import hosts
from pytest_unbenchmaxxed._pipeline.board import Board, count
from pytest_unbenchmaxxed._pipeline.estimate import dollars, estimate
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._pipeline.work import Work
from pytest_unbenchmaxxed._records import BUILTIN
from pytest_unbenchmaxxed._report.gate import too_few_tasks


def preflight(run: Run, work: Work, board: Board) -> None:
    """Raises `UsageError` unless the settings, the sandbox and the models are known to work."""
    hosts.refuse_unchosen_hosts(run, work)
    _check_report_dir(run)
    run.means.sandbox.check()
    for category in run.categories.values():
        category.check(run.means.sandbox)
    for contestant in work.contestants(run):
        contestant.check()
    warnings = run.warnings + _bias_warnings(run, work)
    independent = sum(slot.twin_of is None for slot in run.manifest.slots)
    if run.rules and (hopeless := too_few_tasks(independent, run.rules)):
        warnings.append(hopeless)
    if run.means.sandbox.kind == "none":
        warnings.append("--ubx-sandbox none: model-written code runs unconfined, with your rights")
    for line in hosts.announcements(run, work):
        board.say(line)
    if not run.settings.ask_again:
        warnings += run.answers.warnings([seat for seat in work.all_seats() if run.has_task(seat.slot)])
    if models := work.models(run):
        with_tools = [
            each.model
            for each in run.contestants
            if each.model and any(map(each.uses_tools, run.categories.values()))
        ]
        warnings += run.means.client.check(models, need_tools=with_tools)
    for warning in warnings:
        board.warn(warning)
    for note in run.notes:
        board.say(note)
    if run.manifest.inspiration and (readers := {slot.teacher for slot in work.slots} - {BUILTIN}):
        items = count(len(run.manifest.inspiration), "item")
        board.say(f"text from your commits or issues ({items}) goes to {', '.join(sorted(readers))}")
    if work.reused:
        board.say(f"reused {count(work.reused, 'saved answer')}; --ubx-ask-again asks anew")
    expected, budget = estimate(run, work), run.settings.budget
    for line in expected.lines:
        board.say(line)
    if budget is not None and expected.cost > budget:
        board.warn(
            f"the estimate of {dollars(expected.cost)} is above the budget of ${budget:g}: the run will stop "
            "there, incomplete, and can be resumed; or raise --ubx-budget, or lower --ubx-n"
        )


def _check_report_dir(run: Run) -> None:
    folder = run.settings.report_dir
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if run.contestants and not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise UsageError(f"cannot write reports to {folder}: name another --ubx-report-dir")


def _bias_warnings(run: Run, work: Work) -> list[str]:
    warnings = []
    for slot in work.slots:
        if slot.reviewer and run.authors[slot.reviewer].family == run.authors[slot.teacher].family:
            warnings.append(
                f"the reviewer {slot.reviewer} is of the same family as the teacher {slot.teacher}, "
                "and may share its blind spots: name another with --ubx-reviewer"
            )
    teachers = {slot.teacher for slot in run.manifest.slots}
    for contestant in run.contestants if run.rules else ():
        for text, author in run.authors.items():
            if contestant.identity.family == author.family:
                warnings.append(
                    f"{contestant.identity.label} is of the same family as the "
                    f"{'teacher' if text in teachers else 'reviewer'} {text}, which may tilt the gate"
                )
    return list(dict.fromkeys(warnings))
