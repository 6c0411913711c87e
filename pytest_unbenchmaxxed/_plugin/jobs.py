"""The jobs that need no test session. Each returns the exit status."""

import pytest

from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._plugin import command
from pytest_unbenchmaxxed._plugin.arguments import typed_options
from pytest_unbenchmaxxed._plugin.conclusion import DONE, INTERRUPTED, NOTHING_SELECTED, unfinished_status
from pytest_unbenchmaxxed._run import lookups
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.plan import Plan
from pytest_unbenchmaxxed._run.waves import Run
from pytest_unbenchmaxxed._studies.calibration.saved import calibrate
from pytest_unbenchmaxxed._wording import plain


def look_up(means: Means) -> int:
    settings, store = means.settings, means.store
    if settings.list or settings.show:
        texts = lookups.listing(means) if settings.list else lookups.show(means)
    else:
        texts = calibrate(store, store.find(settings.suite or "")).lines()
    for text in texts:
        print(plain(text, keep="\n\t" if settings.show else ""))
    return DONE


def generate(plan: Plan, config: pytest.Config) -> int:
    board = Board(lambda line: print(line, flush=True), plan.means.budget)
    if typed_options(config).collectonly:
        board.say("nothing to collect without --ubx-models")
        return NOTHING_SELECTED
    run, resume = Run(plan, board), f"to go on: {command.resuming(config, plan.suite.id)}"
    try:
        run.go([])
    except KeyboardInterrupt:
        board.say(f"interrupted; {resume}" if plan.suite.exists() else "interrupted")
        return INTERRUPTED
    if run.problems:
        for line in (*run.problems, resume):
            board.say(line)
        return unfinished_status(run.problems)
    if not plan.settings.dry_run:
        board.say(f"the suite is ready; grade on it with: {plan.suite.resume_command} --ubx-models a,b")
    return DONE
