"""Reads the command line and the ini, and writes the command that resumes a run."""

import argparse
import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._config import ini
from pytest_unbenchmaxxed._config.settings import BY_NAME, FLAGS, VIEWING, Settings, having
from pytest_unbenchmaxxed._config.sources import Sources
from pytest_unbenchmaxxed._config.values import lines
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._plugin.arguments import PARSER, standing_arguments, typed_options
from pytest_unbenchmaxxed._plugin.internals import ini_values, is_declared

SETTLED_BY_A_SUITE = (*having(shapes=True), "tasks", "repo", "informative")
NOT_RESUMED = (*SETTLED_BY_A_SUITE, "suite", "ask_again", "view")


def sources(config: pytest.Config, environment: Mapping[str, str]) -> Sources:
    """All that settings are read from. Raises `UsageError` for a stray argument or a misplaced setting."""
    typed, folder = typed_options(config), config.invocation_params.dir
    # A list on the command line replaces one in PYTEST_ADDOPTS: adding them up would pay for both.
    flags = _values(typed) | _values(config.stash[PARSER].parse_known_args(config.invocation_params.args))
    addopts = {name: text for name, text in _values(config.option).items() if name not in flags}
    for name in addopts.keys() & having(once=True):
        raise UsageError(f"{BY_NAME[name].flag} must be typed for each run: take it out of the ini's addopts")
    outranked = SETTLED_BY_A_SUITE if "suite" in flags else ()
    flags |= {name: text for name, text in addopts.items() if BY_NAME[name].only and name not in outranked}
    _refuse_strays(typed, folder, flags)
    written = ini_values(config)
    found = ini.read_ini(written, config.inipath, partial(is_declared, config))
    overridden = {each.partition("=")[0] for each in config.option.override_ini or ()}
    # `-c` asks for one file, and no other.
    files = (
        [config.inipath] if typed.inifilename and config.inipath else ini.files_near(folder, config.inipath)
    )
    ini.refuse_unread(written, config.inipath, files, overridden | {BY_NAME[name].key for name in flags})
    return Sources(flags, environment, found | addopts, lines(found.get("endpoints", "").strip()), folder)


def _values(options: argparse.Namespace) -> dict[str, str]:
    """A repeated flag adds to a list, or else the last one wins."""
    return {
        option.name: ",".join(values) if option.is_list else values[-1]
        for option in FLAGS
        if (values := getattr(options, option.key))
    }


def _refuse_strays(typed: argparse.Namespace, folder: Path, flags: Mapping[str, str]) -> None:
    """In `--ubx-models a, b` and `--ubx-tasks *.md`, pytest takes all but the first for paths of tests."""
    strays = {stray: folder / stray for stray in typed.file_or_dir}
    if "samples" in flags and any(map(_holds_samples, strays.values())):
        raise UsageError("--ubx-samples takes files with commas between them: --ubx-samples=a.jsonl,b.jsonl")
    if len(set(typed.ubx_tasks or ())) > 1 or ("tasks" in flags and any(map(_holds_tasks, strays.values()))):
        raise UsageError("--ubx-tasks takes one path: put the task files in one folder, and name that")
    for stray, path in strays.items():
        if not os.path.exists(path):
            raise UsageError(
                f"{stray!r} is no flag and no file: write lists without spaces (--ubx-models a,b), "
                "and select hidden tests with -k"
            )


def _holds_samples(path: Path) -> bool:
    if os.path.isdir(path):
        return any(path.glob("*/0.py"))
    return path.name.lower().endswith((".jsonl", ".json", ".gz"))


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


def viewing(settings: Settings, suite: str) -> str:
    """The command that writes the suite's viewer."""
    flags = [f"{BY_NAME[name].flag}={settings.given[name]}" for name in VIEWING if name in settings.typed]
    line = shlex.join(["pytest", "--ubx-suite", suite, "--ubx-view", *flags])
    # What started this run would be refused beside it.
    return f"PYTEST_ADDOPTS= {line}" if any("--ubx-" in each for each in standing_arguments()) else line


def resuming(config: pytest.Config, suite: str, *, has_function: bool = False) -> str:
    """The same command on the saved suite, whether or not `PYTEST_ADDOPTS` is still set. It shows no seed."""
    # A function that is named again is asked again.
    dropped = (*NOT_RESUMED, "models", "samples") if has_function else NOT_RESUMED
    arguments, standing = config.invocation_params.args, standing_arguments()
    inherited, own = map(config.stash[PARSER].parse_known_args, (standing, arguments))
    command = ["pytest", "--ubx-suite", suite]
    for name, text in _values(inherited).items():
        if name not in (*dropped, *_values(own)):
            command.append(f"{BY_NAME[name].flag}={text}" if BY_NAME[name].metavar else BY_NAME[name].flag)
    for flag, name in (("-k", "keyword"), ("-m", "markexpr")):
        if getattr(inherited, name) and not getattr(own, name):
            command += [flag, getattr(inherited, name)]
    command += [f"--deselect={prefix}" for prefix in inherited.deselect or ()]
    line = shlex.join([*command, *without_flags(arguments, dropped)])
    if _values(inherited).keys() & dropped:
        # Left there, they would clash with --ubx-suite, or pay for every answer again.
        return f"PYTEST_ADDOPTS={shlex.quote(shlex.join(without_flags(standing)))} {line}"
    return line
