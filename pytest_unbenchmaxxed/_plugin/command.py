"""Reads the command line, and writes the one that resumes it."""

import argparse
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._options import BY_NAME, ENDPOINTS_KEY, OPTIONS
from pytest_unbenchmaxxed._pipeline.shaping import SHAPING
from pytest_unbenchmaxxed._plugin.entry import asked_options, typed_options
from pytest_unbenchmaxxed._plugin.internals import ini_values
from pytest_unbenchmaxxed._settings import LISTS, Sources

NEVER_STANDING = {"ask_again", "agent_login"}
"""In `addopts`, one would pay again on every resume, and the other hand out logins unasked."""


def sources(config: pytest.Config, environment: Mapping[str, str]) -> Sources:
    flags = _values(asked_options(config)) | _values(typed_options(config))
    addopts = {name: text for name, text in _values(config.option).items() if name not in flags}
    for name in addopts.keys() & NEVER_STANDING:
        raise UsageError(f"{BY_NAME[name].flag} must be typed for each run: take it out of the ini's addopts")
    flags |= {name: text for name, text in addopts.items() if BY_NAME[name].scope == "flag"}
    _refuse_strays(config, flags)
    written = ini_values(config)
    ini = {option.name: written.get(option.key) for option in OPTIONS if option.scope == "anywhere"}
    try:
        endpoints = config.getini(ENDPOINTS_KEY)
    except TypeError as error:
        raise UsageError(str(error)) from None
    as_text = str if config.inipath and config.inipath.suffix == ".toml" else _as_meant
    return Sources(
        flags=flags,
        environment=environment,
        ini={name: as_text(value) for name, value in ini.items() if value is not None} | addopts,
        endpoints=[*map(as_text, endpoints)],
        folder=config.invocation_params.dir,
    )


def _as_meant(value: object) -> str:
    """pytest leaves an ini's quotes and trailing comments in the value: `a  # b` would pay for b too."""
    text = re.sub(r"(^|\s)[#;].*", "", str(value)).strip()
    return re.sub(r"""\A(["'])([^"']*)\1\Z""", r"\2", text)


def _values(options: argparse.Namespace) -> dict[str, str]:
    """A repeated flag adds to a list, or else the last one wins."""
    return {
        option.name: ",".join(values) if option.name in LISTS else values[-1]
        for option in OPTIONS
        if (values := getattr(options, option.key))
    }


def _refuse_strays(config: pytest.Config, flags: Mapping[str, str]) -> None:
    """In `--ubx-models a, b` and `--ubx-tasks *.md`, pytest takes all but the first for paths of tests."""
    typed = typed_options(config)
    strays = {stray: config.invocation_params.dir / stray for stray in typed.file_or_dir}
    if len(set(typed.ubx_tasks or ())) > 1 or ("tasks" in flags and any(map(_holds_tasks, strays.values()))):
        raise UsageError("--ubx-tasks takes one path: put the task files in one folder, and name that")
    for stray, path in strays.items():
        if not os.path.exists(path):
            raise UsageError(
                f"{stray!r} is no flag and no file: write lists without spaces (--ubx-models a,b), "
                "and select hidden tests with -k"
            )


def _holds_tasks(path: Path) -> bool:
    if os.path.isdir(path):
        return any(path.glob("*.md")) and not any(path.rglob("*.py"))
    return os.path.exists(path) and path.suffix != ".py"


def without_flags(arguments: Sequence[str], names: Collection[str] = BY_NAME) -> tuple[str, ...]:
    options = {BY_NAME[name].flag: BY_NAME[name] for name in names}
    kept = []
    remaining = iter(map(str, arguments))
    for argument in remaining:
        flag, equals, _ = argument.partition("=")
        if flag not in options:
            kept.append(argument)
        elif options[flag].metavar and not equals:
            next(remaining, None)
    return tuple(kept)


def resuming(arguments: Sequence[str], suite: str) -> str:
    """The same command on the saved suite. It never shows the seed."""
    kept = without_flags(arguments, (*SHAPING, "suite", "tasks", "informative", "ask_again"))
    return shlex.join(["pytest", "--ubx-suite", suite, *kept])
