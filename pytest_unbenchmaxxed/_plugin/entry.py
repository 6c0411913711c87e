"""The pytest11 entry point. Until a flag asks for more, it loads nothing but pytest and the declarations."""

import argparse
import re
import sys
from collections.abc import Generator
from functools import partial
from typing import Any

import pytest

from pytest_unbenchmaxxed._config.settings import FLAGS, OPTIONS
from pytest_unbenchmaxxed._plugin import hookspecs
from pytest_unbenchmaxxed._plugin.arguments import (
    INSTALLED,
    JOB,
    ON_EXIT,
    PARSER,
    UNPARSED,
    WORKER_KEY,
    typed_arguments,
    typed_options,
)

_LIKE_A_FLAG = re.compile(r"[-\u2010-\u2015\u2212]+ubx[-_]", re.IGNORECASE)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    # No later hook is called if the arguments cannot be parsed.
    if config := pluginmanager.get_plugin("pytestconfig"):
        config.stash[UNPARSED] = any(map(_LIKE_A_FLAG.match, typed_arguments(config)))
        config.add_cleanup(partial(_after_a_refusal, config))
    group = parser.getgroup("unbenchmaxxed", "a benchmark of freshly invented tasks")
    # Values stay text here, so that one place checks them wherever they come from.
    for option in FLAGS:
        if option.metavar:
            group.addoption(option.flag, action="append", metavar=option.metavar, help=option.summary)
        else:
            group.addoption(option.flag, action="append_const", const="true", help=option.summary)
    for option in OPTIONS:
        if option.only != "flag":
            parser.addini(option.key, option.summary, default=None)


def _after_a_refusal(config: pytest.Config) -> None:
    if config.stash[UNPARSED] and sys.exception():
        from pytest_unbenchmaxxed._plugin import latest

        latest.begin_refused(config)
        _tell_exit(config, pytest.ExitCode.USAGE_ERROR)


def _tell_exit(config: pytest.Config, status: int) -> None:
    if ON_EXIT in config.stash:
        config.stash[ON_EXIT](int(status))


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    early_config.stash[PARSER] = parser
    early = early_config.known_args_namespace
    early_config.stash[INSTALLED] = frozenset(vars(early))
    if _requested(early_config, early):
        # pytest-cov starts in this hook, and begins by erasing the project's data.
        early.no_cov = True
    yield
    # Only now, since a project's conftest.py may have added a flag that looks like ours.
    if suspects := [argument for argument in args if _LIKE_A_FLAG.match(argument)]:
        unknown = parser.parse_known_and_unknown_args(args)[1]
        for flag in (each.partition("=")[0] for each in suspects if each in unknown or each[0] != "-"):
            from pytest_unbenchmaxxed._config.spelling import nearest

            meant = nearest(flag)
            fix = f"{meant.key} in the ini" if meant.only == "ini" else meant.flag
            raise pytest.UsageError(
                f"there is no flag {flag!r}: did you mean {fix}? `pytest --help` lists all"
            )


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    config.stash[UNPARSED] = False
    status = pytest.ExitCode.INTERNAL_ERROR
    try:
        status = yield from _main(config)
    except pytest.UsageError:
        status = pytest.ExitCode.USAGE_ERROR
        raise
    finally:
        _tell_exit(config, status)
    return status


def _main(config: pytest.Config) -> Generator[None, Any, Any]:
    is_worker = WORKER_KEY in getattr(config, "workerinput", ())
    if not (is_worker or _requested(config, config.option)):
        return (yield)
    from pytest_unbenchmaxxed._threads import fit_address_space

    fit_address_space()
    if is_worker:
        from pytest_unbenchmaxxed._plugin.worker import start_worker

        start_worker(config)
    else:
        from pytest_unbenchmaxxed._plugin.start import Crashed, started

        began = False
        try:
            with started(config):
                began = True
                return (yield)
        except KeyboardInterrupt:
            status = pytest.ExitCode.INTERRUPTED
        except Crashed as crash:
            print(f"ubx: {crash}", file=sys.stderr)
            status = pytest.ExitCode.INTERNAL_ERROR
        if began:
            return status
        # A wrapper has to yield once, so a start that failed becomes a job that only gives its status.
        config.stash[JOB] = lambda: status
    return (yield)


@pytest.hookimpl(specname="pytest_cmdline_main", tryfirst=True)
def pytest_cmdline_main_job(config: pytest.Config) -> int | None:
    return config.stash[JOB]() if JOB in config.stash else None


def _requested(config: pytest.Config, options: argparse.Namespace) -> bool:
    """Only a typed flag starts a run: a project's `addopts` must not make every `pytest` a paid one."""
    if not any(getattr(options, option.key, None) for option in FLAGS):
        return False
    if options.help or options.version or hasattr(config, "workerinput"):
        return False
    typed = typed_options(config)
    return any(getattr(typed, option.key) for option in FLAGS)
