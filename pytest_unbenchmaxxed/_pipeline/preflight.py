"""Everything that is checked and said before anything is paid for."""

import os
from collections import Counter
from dataclasses import dataclass

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._pipeline.board import Board, count
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._pipeline.work import Work
from pytest_unbenchmaxxed._records import BUILTIN
from pytest_unbenchmaxxed._report.gate import too_few_tasks


@dataclass(frozen=True)
class Guess:
    """Round figures for one step. Reasoning models can take several times the output."""

    calls: int
    input_tokens: int
    output_tokens: int


TEACHING = Guess(1, 2_500, 6_000)
REVIEWING = Guess(2, 2_000, 3_000)
ANSWERING = Guess(1, 1_500, 3_000)
WITH_TOOLS = Guess(10, 10_000, 500)


def preflight(run: Run, work: Work, board: Board) -> None:
    """Raises `UsageError` unless the settings, the sandbox and the models are known to work."""
    _check_report_dir(run)
    run.means.sandbox.check()
    for category in run.categories.values():
        category.check(run.means.sandbox)
    for index in sorted({seat.contestant for seat in work.all_seats()}):
        run.contestants[index].check()
    warnings = run.warnings + _bias_warnings(run, work)
    independent = sum(slot.twin_of is None for slot in run.manifest.slots)
    if run.rules and (hopeless := too_few_tasks(independent, run.rules)):
        warnings.append(hopeless)
    if run.means.sandbox.kind == "none":
        warnings.append("--ubx-sandbox none: model-written code runs unconfined, with your rights")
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
    board.say(_estimate(run, work))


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


def _estimate(run: Run, work: Work) -> str:
    steps = Counter[tuple[str, Guess]]()
    models = {model.label: model for model in work.models(run)}
    for slot in work.slots:
        for author, guess in zip(run.authors_of(slot), (TEACHING, REVIEWING), strict=False):
            steps[author.label, guess] += 1
    for seat in work.all_seats():
        contestant, category = run.contestants[seat.contestant], run.categories[run.slots[seat.slot].category]
        if contestant.model and not contestant.own_login:
            steps[contestant.model.label, WITH_TOOLS if contestant.uses_tools(category) else ANSWERING] += 1
    calls = sum(guess.calls * times for (_, guess), times in steps.items())
    if not calls:
        logins = any(run.contestants[seat.contestant].own_login for seat in work.all_seats())
        return (
            "agents with their own login make calls that are not counted"
            if logins
            else "0 model calls: this run is free"
        )
    costs = {step: _cost(run, models[step[0]], step[1]) for step in steps}
    unpriced = sorted({label for (label, _), cost in costs.items() if cost is None})
    total = sum(cost * steps[step] for step, cost in costs.items() if cost)
    exact = all(guess is ANSWERING for _, guess in steps)
    line = ("" if exact else "about ") + count(calls, "model call")
    if len(unpriced) < len(models):
        line += f", estimated cost ${total:,.{2 if total >= 0.1 else 4}f} (long reasoning costs more)"
    if unpriced:
        line += f"; no price is known for {', '.join(unpriced)}"
    if run.settings.budget is not None:
        line += f"; budget ${run.settings.budget:g}"
    return line


def _cost(run: Run, model: Model, guess: Guess) -> float | None:
    client = run.means.client
    if (prices := client.prices(model)) is None:
        return None
    output = min(guess.output_tokens, client.output_cap(model) or guess.output_tokens)
    return guess.calls * (guess.input_tokens * prices.input + output * prices.output)
