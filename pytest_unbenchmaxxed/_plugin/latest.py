"""Keeps `reports/latest/` true: emptied when a run starts, and with a `gate.xml` that follows its status."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._config.settings import BY_NAME, Settings, only_views
from pytest_unbenchmaxxed._config.sources import Sources
from pytest_unbenchmaxxed._config.values import names, path, unquoted
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._plugin.arguments import ON_EXIT
from pytest_unbenchmaxxed._plugin.statuses import DONE, GATE_FAILED, INCONCLUSIVE, MEANINGS
from pytest_unbenchmaxxed._report import empty_latest, junit, write_gate
from pytest_unbenchmaxxed._scorecard import Scorecard

SCORECARD = pytest.StashKey[Scorecard]()
"""Of a run that got as far as its conclusion."""
_NO_RUN = {"list", "show", "calibrate", "generate", "dry_run"}


@dataclass(frozen=True)
class _Asked:
    """What a command asks for, as far as that can be told."""

    folder: Path
    models: Sequence[str]
    baseline: str | None
    gated: bool


def begin(config: pytest.Config, settings: Settings) -> None:
    """For a command that grades. Raises `UsageError` if an earlier run's files would stay."""
    if not settings.dry_run:
        labels = (*settings.models, *(file.stem for file in settings.samples))
        _begin(config, _Asked(settings.report_dir, labels, settings.baseline, settings.gated))


def begin_refused(config: pytest.Config, sources: Sources) -> None:
    """For a command whose settings are wrong: the last run's green file must not speak for it."""

    def text(name: str) -> str:
        standing = (text for _, text in sources.standing(BY_NAME[name]))
        return unquoted(sources.flags.get(name, "")) or next(standing, BY_NAME[name].default or "")

    if sources.flags.keys() & _NO_RUN or only_views(sources.flags):
        return
    with suppress(UsageError, ValueError):
        gated = any(name in sources.flags or text(name) for name in ("baseline", "min_score"))
        _begin(
            config,
            _Asked(sources.folder / path(text("report_dir")), names(text("models")), text("baseline"), gated),
        )


def _begin(config: pytest.Config, asked: _Asked) -> None:
    if config.option.collectonly:
        return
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
