"""Keeps a host project's pytest settings from bending a paid run, and the run off the project's files."""

import math
import os

import pytest

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._plugin.arguments import INSTALLED, PARSER, typed_arguments, typed_options

SHARED = {
    *("verbose", "color", "code_highlight", "no_header", "disable_warnings", "pythonwarnings", "capture"),
    *("plugins", "override_ini", "importmode", "assertmode", "rootdir", "confcutdir", "noconftest"),
    *("numprocesses", "maxprocesses", "dist", "distload", "tx", "px", "maxworkerrestart"),
    *("rsyncdir", "rsyncignore", "testrunuid"),
}
"""What counts from the ini's `addopts`: looks, loading and workers.

The rest is meant for the project's own tests. It would select among ours, or overwrite their results.
"""
SWITCHED_OFF = {
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "stepwise_reset": False,
    "looponfail": False,
    "reruns": None,
    "no_cov": True,
    "cov_fail_under": None,
    # These would print the locals and arguments of frames that hold tasks and keys.
    "showlocals": False,
    "fulltrace": False,
    # Thousands of misses are measurements, and pytest's FAILURES section is quadratic in them.
    "tbstyle": "no",
}
REFUSED = {"setuponly": "--setup-only", "setupplan": "--setup-plan"}
CACHE_WRITERS = ("lfplugin", "nfplugin", "stepwiseplugin")


def neutralise(config: pytest.Config) -> None:
    """Changes `config.option`, so call it before `pytest_configure`. Raises `UsageError` for a clash."""
    typed = typed_options(config)
    if not hasattr(typed, "reportchars"):
        raise UsageError("a run prints its cost and verdict through pytest: leave out `-p no:terminal`")
    with_addopts = config.stash[PARSER].parse_known_args(
        [*config.getini("addopts"), *typed_arguments(config)]
    )
    for name in (config.stash[INSTALLED] & vars(typed).keys()) - SHARED:
        if getattr(with_addopts, name) != getattr(typed, name):
            setattr(config.option, name, getattr(typed, name))
    if getattr(typed, "log_file", "") is None and "log_file=" not in " ".join(typed.override_ini or ()):
        # The ini may name one too.
        config.option.log_file = os.devnull
    for name, value in SWITCHED_OFF.items():
        if hasattr(config.option, name):
            setattr(config.option, name, value)
    # The project's own `-v` would list every hidden test.
    config.option.verbose = min(config.option.verbose, typed.verbose)
    if typed.reportchars == "fE":
        config.option.reportchars = "N"
    if hasattr(typed, "session_timeout") and config.getini("session_timeout"):
        config.option.session_timeout = typed.session_timeout or math.inf
    for name, flag in REFUSED.items():
        if getattr(config.option, name, False):
            raise UsageError(
                f"{flag} would pay for answers and grade none: leave it out, or use --ubx-dry-run"
            )
    if getattr(config.option, "dist", None) == "each":
        raise UsageError("--dist each would grade every answer several times: leave it out")
    if getattr(config.option, "dist", "no") != "no":
        config.option.dist = "load"
    # The store remembers misses for each suite; pytest's own list stays the host's.
    for name in CACHE_WRITERS:
        config.pluginmanager.set_blocked(name)


def selects_all(config: pytest.Config) -> bool:
    return not any(getattr(config.option, name, None) for name in ("keyword", "markexpr", "deselect", "lf"))
