"""Turns the command line into a job, and sets pytest up for it."""

import atexit
import dataclasses
import gc
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import pytest

from pytest_unbenchmaxxed._errors import Fault, UsageError, describe_bug
from pytest_unbenchmaxxed._pipeline.threads import fit_address_space
from pytest_unbenchmaxxed._plugin import host
from pytest_unbenchmaxxed._plugin.entry import JOB, WORKER_KEY


class Crashed(Exception):
    """Left alone, a bug would print task text in its traceback, and exit with the failed gate's status."""


@contextmanager
def started(config: pytest.Config) -> Iterator[None]:
    """Holds the run's resources for as long as pytest's main hook runs."""
    fit_address_space()
    from pytest_unbenchmaxxed._contestants.means import Means
    from pytest_unbenchmaxxed._pipeline.resuming import settle
    from pytest_unbenchmaxxed._pipeline.run import Run
    from pytest_unbenchmaxxed._plugin import command, jobs
    from pytest_unbenchmaxxed._plugin.controller import control

    try:
        with ExitStack() as stack:
            # For a program that calls `pytest.main` and goes on; see `Collection`.
            stack.callback(gc.unfreeze)
            atexit.register(gc.freeze)
            stack.enter_context(_sigterm_as_interrupt())
            settings = settle(command.sources(config, os.environ))
            means = stack.enter_context(closing(Means(settings)))
            gated = settings.baseline is not None or settings.min_score is not None
            if settings.list or settings.show or settings.calibrate:
                config.stash[JOB] = lambda: jobs.look_up(settings, means)
            elif settings.generate or (settings.suite and not settings.models and not gated):
                config.stash[JOB] = lambda: jobs.generate(Run(settings, means), config)
            elif settings.models:
                host.neutralise(config)
                control(config, Run(settings, means))
                # xdist sends the arguments to every worker, and they may hold the seed.
                arguments = command.without_flags(config.invocation_params.args)
                config.invocation_params = dataclasses.replace(config.invocation_params, args=arguments)
            else:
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


def start_worker(config: pytest.Config) -> None:
    from pytest_unbenchmaxxed._plugin.worker import work_for

    fit_address_space()
    host.neutralise(config)
    work_for(config, config.workerinput[WORKER_KEY])  # type: ignore[attr-defined]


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
