"""The pytest11 entry point. Until a flag asks for more, it loads nothing but pytest and the flag table."""

import argparse
import os
import shlex
import sys
from collections.abc import Callable, Generator
from typing import Any

import pytest

from pytest_unbenchmaxxed._options import ENDPOINTS_KEY, OPTIONS
from pytest_unbenchmaxxed._plugin import hookspecs

PARSER = pytest.StashKey[pytest.Parser]()
JOB = pytest.StashKey[Callable[[], int]]()
"""Work that needs no test session."""
WORKER_KEY = "ubx"


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("unbenchmaxxed", "a benchmark of freshly invented tasks")
    for option in OPTIONS:
        text = f"{option.help} ({option.default})" if option.default else option.help
        # Values stay text here, so that one place checks them wherever they come from.
        if option.metavar:
            group.addoption(option.flag, action="append", metavar=option.metavar, help=text)
        else:
            group.addoption(option.flag, action="append_const", const="true", help=text)
        if option.scope == "anywhere":
            parser.addini(option.key, text, default=None)
    parser.addini(ENDPOINTS_KEY, "named model servers, one a line: NAME url=URL ...", type="linelist")


def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> None:
    early_config.stash[PARSER] = parser
    flags = [option.flag for option in OPTIONS]
    for flag in (argument.partition("=")[0] for argument in args if argument.startswith("--ubx-")):
        if flag not in flags:
            from difflib import get_close_matches

            nearest = get_close_matches(flag, flags, n=1, cutoff=0)[0]
            raise pytest.UsageError(
                f"there is no flag {flag!r}: did you mean {nearest}? `pytest --help` lists all"
            )


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    if WORKER_KEY in getattr(config, "workerinput", ()):
        from pytest_unbenchmaxxed._plugin.start import start_worker

        start_worker(config)
    elif _requested(config):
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


def typed_options(config: pytest.Config) -> argparse.Namespace:
    """The command line alone, without `addopts`."""
    return config.stash[PARSER].parse_known_args(config.invocation_params.args)


def asked_options(config: pytest.Config) -> argparse.Namespace:
    """The command line and `PYTEST_ADDOPTS`, without the ini's `addopts`."""
    arguments = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]
    return config.stash[PARSER].parse_known_args(arguments)


def _requested(config: pytest.Config) -> bool:
    """Only a flag starts a run: a project's `addopts` must not make every `pytest` a paid one."""
    if not any(getattr(config.option, option.key) for option in OPTIONS):
        return False
    if config.option.help or config.option.version or hasattr(config, "workerinput"):
        return False
    asked = asked_options(config)
    return any(getattr(asked, option.key) for option in OPTIONS)
