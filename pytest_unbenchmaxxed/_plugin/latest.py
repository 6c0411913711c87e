"""Keeps `reports/latest/` true: emptied when a run starts, and with a `gate.xml` that follows its status."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._config.settings import BY_NAME, Settings, only_views
from pytest_unbenchmaxxed._config.toml_file import NAME
from pytest_unbenchmaxxed._config.values import names, path, unquoted
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._plugin.arguments import ON_EXIT, typed_arguments
from pytest_unbenchmaxxed._plugin.statuses import DONE, GATE_FAILED, INCONCLUSIVE, MEANINGS
from pytest_unbenchmaxxed._report import empty_latest, junit, write_gate
from pytest_unbenchmaxxed._scorecard import Scorecard
from pytest_unbenchmaxxed._sources.samples import labels_of

SCORECARD = pytest.StashKey[Scorecard]()
"""Of a run that got as far as its conclusion."""
_NO_RUN = {"list", "show", "calibrate", "generate", "dry_run"}
_NO_TESTS = {"--collect-only", "--collectonly", "--co", "--help", "-h"}


@dataclass(frozen=True)
class _Asked:
    """What a command asks for, as far as that can be told."""

    folder: Path
    models: Sequence[str]
    baseline: str | None
    gated: bool


def begin(config: pytest.Config, settings: Settings) -> None:
    """For a command that grades. Raises `UsageError` if an earlier run's files would stay."""
    if not (settings.dry_run or config.option.collectonly):
        labels = (*settings.models, *labels_of(settings.samples).values())
        _begin(config, _Asked(settings.report_dir, labels, settings.baseline, settings.gated))


def begin_refused(config: pytest.Config) -> None:
    """For a command that is wrong in any way: the last run's green file must not speak for it."""
    arguments = typed_arguments(config)
    flags = _flags_in(arguments)
    if flags.keys() & _NO_RUN or only_views(flags) or _NO_TESTS & set(arguments):
        return

    def text(name: str) -> str:
        return next(filter(None, map(unquoted, (flags.get(name, ""), *_standing(config, name)))), "")

    models: Sequence[str] = ()
    with suppress(ValueError):
        models = names(text("models"))
    folder = config.invocation_params.dir / path(text("report_dir") or BY_NAME["report_dir"].default or "")
    gated = any(name in flags or text(name) for name in ("baseline", "min_score"))
    with suppress(UsageError):
        _begin(config, _Asked(folder, models, text("baseline"), gated))


def _flags_in(arguments: Sequence[str]) -> dict[str, str]:
    flags = {}
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        flag, equals, value = argument.partition("=")
        if flag.startswith("--ubx-"):
            name = flag.removeprefix("--ubx-").replace("-", "_")
            flags[name] = value if equals or following.startswith("-") else following
    return flags


def _standing(config: pytest.Config, name: str) -> Iterator[str]:
    """The setting's values in order of rank. Files are searched, since any of them may be the broken one."""
    option, folder = BY_NAME[name], config.invocation_params.dir
    yield os.environ.get(option.variable, "")
    for file, key in (
        (folder / ".env", rf"^(?:export +)?{option.variable} *="),
        (folder / NAME, rf"^ *{name} *="),
        (config.inipath, rf"^ *{option.key} *[=:]|{option.flag}[= ]"),
    ):
        with suppress(OSError):
            written = file.read_text("utf-8-sig", "replace") if file and file.is_file() else ""
            if found := re.search(rf"""(?m)(?:{key}) *("[^"\n]*"|'[^'\n]*'|[^\s"']+)""", written):
                yield found[1]


def _begin(config: pytest.Config, asked: _Asked) -> None:
    try:
        empty_latest(asked.folder)
    except OSError as error:
        raise UsageError(
            f"cannot remove {error.filename}, which would pass for this run's: {error.strerror}; "
            "remove it, or name another --ubx-report-dir"
        ) from None
    config.stash[ON_EXIT] = lambda status: _end(asked, config.stash.get(SCORECARD, None), status)


def _end(asked: _Asked, card: Scorecard | None, status: int) -> None:
    gate = card.gate if card else None
    if not (gate or asked.gated):
        return
    judged = junit.judged_cases(card, gate) if card and gate else []
    if judged and gate and status in ((GATE_FAILED, INCONCLUSIVE) if gate.blocks else (DONE,)):
        cases = judged
    else:
        why = f"The run ended with exit status {status}: {MEANINGS.get(status, 'see its output')}."
        if gate and gate.verdict == "invalid":
            why += f" {gate.sentence}"
        named = [model for model in asked.models if model.lower() != (asked.baseline or "").lower()]
        candidates = [case.name for case in judged] or named or ["gate"]
        cases = [junit.Case(name, "error", why, [("verdict", "invalid")]) for name in candidates]
    try:
        write_gate(junit.render(cases, junit.run_properties(card) if card else []), asked.folder)
    except OSError as error:
        print(f"ubx: cannot write gate.xml: {error.strerror}", file=sys.stderr)
