"""The jobs that need no test session."""

import pytest

from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._contestants.means import Means
from pytest_unbenchmaxxed._pipeline.board import Board, printable
from pytest_unbenchmaxxed._pipeline.prepare import prepare
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._plugin import command, status
from pytest_unbenchmaxxed._plugin.entry import typed_options


def look_up(settings: Settings, means: Means) -> int:
    from pytest_unbenchmaxxed._pipeline import lookups  # It loads more than a run needs.

    for text in lookups.look_up(settings, means):
        print(printable(text, keep="\n\t" if settings.show else ""))
    return status.DONE


def generate(run: Run, config: pytest.Config) -> int:
    board = Board(lambda line: print(line, flush=True), run.means.budget)
    if typed_options(config).collectonly:
        board.say("nothing to collect without --ubx-models")
        return status.NOTHING_SELECTED
    resume = f"to go on: {command.resuming(config, run.suite.id)}"
    try:
        prepared = prepare(run, [], board)
    except KeyboardInterrupt:
        board.say(f"interrupted; {resume}" if run.suite.exists() else "interrupted")
        return status.INTERRUPTED
    if prepared.problems:
        for line in (*prepared.problems, resume):
            board.say(line)
        return status.unfinished(prepared.problems)
    if not run.settings.dry_run:
        board.say(f"the suite is ready; grade on it with: pytest --ubx-suite {run.suite.id} --ubx-models a,b")
    return status.DONE
