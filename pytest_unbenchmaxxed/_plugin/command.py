"""Reads the command line, and writes the one that resumes it."""

import shlex
from collections.abc import Collection, Mapping, Sequence

import pytest

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._options import BY_NAME, ENDPOINTS_KEY, OPTIONS
from pytest_unbenchmaxxed._pipeline.shaping import SHAPING
from pytest_unbenchmaxxed._plugin.entry import typed_options
from pytest_unbenchmaxxed._settings import LISTS, Sources


def sources(config: pytest.Config, environment: Mapping[str, str]) -> Sources:
    typed = typed_options(config)
    flags = {}
    for option in OPTIONS:
        # What is typed replaces what `addopts` gives; a repeated flag adds to a list, or else the last wins.
        if values := getattr(typed, option.key) or getattr(config.option, option.key):
            flags[option.name] = ",".join(values) if option.name in LISTS else values[-1]
    _refuse_strays(config, flags)
    try:
        ini = {option.name: config.getini(option.key) for option in OPTIONS if option.scope == "anywhere"}
        endpoints = config.getini(ENDPOINTS_KEY)
    except TypeError as error:
        raise UsageError(str(error)) from None
    return Sources(
        flags=flags,
        environment=environment,
        ini={name: str(value) for name, value in ini.items() if value is not None},
        endpoints=endpoints,
        folder=config.invocation_params.dir,
    )


def _refuse_strays(config: pytest.Config, flags: Mapping[str, str]) -> None:
    """In `--ubx-models a, b` the shell makes `b` a path."""
    for stray in typed_options(config).file_or_dir:
        if "models" in flags and not (config.invocation_params.dir / stray).exists():
            raise UsageError(
                f"{stray!r} is no flag and no file: write lists without spaces (--ubx-models a,b), "
                "and select hidden tests with -k"
            )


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
