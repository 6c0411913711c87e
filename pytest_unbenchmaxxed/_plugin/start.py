"""Turns the command line into a job, and sets pytest up for it."""

import atexit
import dataclasses
import errno
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any, TextIO

import pytest

from pytest_unbenchmaxxed._errors import Fault, UsageError, describe_bug
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._plugin import command, host, latest
from pytest_unbenchmaxxed._plugin.arguments import JOB, typed_arguments, typed_options
from pytest_unbenchmaxxed._plugin.controller import control, weigh_early
from pytest_unbenchmaxxed._plugin.statuses import DONE, INTERRUPTED, NOTHING_SELECTED, unfinished_status
from pytest_unbenchmaxxed._run import lookups
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.plan import Plan, draw_up
from pytest_unbenchmaxxed._run.resuming import settle
from pytest_unbenchmaxxed._run.waves import Run
from pytest_unbenchmaxxed._store import Suite
from pytest_unbenchmaxxed._studies import STUDIES
from pytest_unbenchmaxxed._studies.calibration.study import calibrate
from pytest_unbenchmaxxed._viewer import write_viewer
from pytest_unbenchmaxxed._wording import plain


class Crashed(Exception):
    """Left alone, a bug would print task text in its traceback, and exit with the failed gate's status."""


@contextmanager
def started(config: pytest.Config) -> Iterator[None]:
    """Holds the run's resources for as long as pytest's main hook runs."""
    try:
        with ExitStack() as stack:
            # For a program that calls `pytest.main` and goes on; see `Collection`.
            stack.callback(gc.unfreeze)
            atexit.register(gc.freeze)
            stack.enter_context(_sigterm_as_interrupt())
            for stream in (sys.stdout, sys.stderr):
                stack.enter_context(_outliving_its_reader(stream))
            means = stack.enter_context(closing(_means(config)))
            settings = means.settings
            has_contestants = settings.models or settings.samples
            if settings.list or settings.show or settings.calibrate:
                config.stash[JOB] = lambda: _look_up(means)
            elif settings.only_views:
                config.stash[JOB] = lambda: _view(means.store.find(settings.suite or "latest"), means)
            elif settings.lost:
                latest.begin_refused(config)
                raise UsageError(settings.lost[0])
            elif settings.generate or (settings.suite and not has_contestants and not settings.gated):
                config.stash[JOB] = lambda: _generate(draw_up(means, STUDIES), config)
            elif has_contestants:
                latest.begin(config, settings)
                host.neutralise(config)
                control(config, draw_up(means, STUDIES, partial(weigh_early, config)))
                _brief_workers(config, command.without_flags(typed_arguments(config)))
            else:
                latest.begin(config, settings)
                raise UsageError(
                    "nobody to grade: add --ubx-models a,b, or --ubx-generate to only make a suite"
                )
            yield
    except (UsageError, Fault) as error:
        raise pytest.UsageError(str(error).replace("\n", "\\n")) from None
    except (pytest.UsageError, pytest.exit.Exception):
        raise
    except Exception as error:
        raise Crashed(describe_bug(error)) from None


def _means(config: pytest.Config) -> Means:
    try:
        return Means(settle(command.sources(config, os.environ)))
    except Exception:
        latest.begin_refused(config)
        raise


def _view(suite: Suite, means: Means) -> int:
    board = Board(lambda line: print(line, flush=True), means.budget)
    for line in write_viewer(suite, means, board.say):
        board.say(line)
    return DONE


def _look_up(means: Means) -> int:
    settings, store = means.settings, means.store
    if settings.list or settings.show:
        texts = lookups.listing(means) if settings.list else lookups.show(means)
    else:
        texts = calibrate(store, store.find(settings.suite or "")).lines()
    for text in texts:
        print(plain(text, keep="\n\t" if settings.show else ""))
    return DONE


def _generate(plan: Plan, config: pytest.Config) -> int:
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
        if plan.settings.view:
            return _view(plan.suite, plan.means)
    return DONE


def _brief_workers(config: pytest.Config, arguments: tuple[str, ...]) -> None:
    """xdist sends each worker the arguments and options, which may hold the seed, and not PYTEST_ADDOPTS."""
    # Workers read `addopts` anew. One on another machine may not have pytest-cov.
    local = all("popen" in spec for spec in getattr(config.option, "tx", ()))
    no_coverage = ("--no-cov",) if local and hasattr(config.option, "no_cov") else ()
    config.invocation_params = dataclasses.replace(config.invocation_params, args=(*arguments, *no_coverage))
    config.option.ubx_seed = None


@contextmanager
def _outliving_its_reader(stream: TextIO) -> Iterator[None]:
    """Once `| head` or a closed terminal stops reading, the run goes on unheard, and saves what it pays for.

    The stream itself is changed, because pytest's capture keeps putting it and its descriptor back.
    """

    def quietly(method: Callable[..., Any], *text: str) -> Any:
        try:
            return method(*text)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.ECONNRESET, errno.EIO):
                raise
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())
            return method(*text)

    with pytest.MonkeyPatch.context() as patch:
        for name in ("write", "flush"):
            patch.setitem(getattr(stream, "__dict__", {}), name, partial(quietly, getattr(stream, name)))
        try:
            yield
        finally:
            stream.flush()


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """A cancelled CI job ends as tidily as Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
