"""What a run must be to count as a night, and its entry into the history."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import httpx
from filelock import FileLock

from pytest_unbenchmaxxed import _replies
from pytest_unbenchmaxxed._config.settings import BY_NAME, Settings, having
from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import BUILTIN
from pytest_unbenchmaxxed._report import content, replace_file
from pytest_unbenchmaxxed._run.plan import Plan, Study, categories_of, under_a_ceiling
from pytest_unbenchmaxxed._scorecard import Row, Scorecard, Watch
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._sources.outline import Outline, Panel
from pytest_unbenchmaxxed._studies.watching import page
from pytest_unbenchmaxxed._studies.watching.history import Night, read_history
from pytest_unbenchmaxxed._studies.watching.lines import CONTESTANT, lines_of
from pytest_unbenchmaxxed._wording import count

EDITION = 1
"""Raise it with any change to tasks, prompts or grading that could move a model's score."""

_IMPORTED = "the imported tasks"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SHAPES_OF_OWN_TASKS = ("category", "tests")


class WatchStudy(Study):
    def reshape(self, outline: Outline, means: Means, panel: Callable[[], Panel]) -> None:
        """Every new suite notes how it was made, so that a resumed run can say which stretch it is of."""
        if not means.settings.suite:
            outline.change(made_with=_made_with(outline, means.settings))

    def fit(self, outline: Outline, means: Means, contestants: Sequence[Contestant]) -> None:
        settings = means.settings
        if not (settings.watch and contestants):
            return
        stops = settings.stop_early and settings.gated
        stopped = under_a_ceiling(settings, means.store.suite(outline.manifest.id))
        if (stops or stopped) and settings.suite and "watch" not in settings.typed:
            # So the command that settles a night's inconclusive gate works, and the night stays as it was.
            outline.notes.append(f"this run may stop early, so it is no night of {settings.watch}")
            return
        for clashes, what, why in (
            (outline.manifest.made_with.get("--ubx-difficulty") == "auto", "--ubx-difficulty auto", "drifts"),
            (outline.manifest.subset, "--ubx-informative", "chooses tasks by their results"),
            (stops, "--ubx-stop-early", "ends a night by its results"),
            (stopped, "a --ubx-suite that stopped early", "was ended by its results"),
            (settings.ask_again, "--ubx-ask-again", "would overwrite the suite's night"),
        ):
            if clashes:
                raise UsageError(f"--ubx-watch does not go with {what}, which {why}: leave out one of them")
        history = read_history(path := _path(settings))
        if path.parent.exists() and not os.access(path.parent, os.W_OK | os.X_OK):
            raise UsageError(f"cannot write to {path.parent}: allow it, or name another --ubx-report-dir")
        outline.warnings += history.warnings
        if nights := len({night.suite for night in history.nights()}):
            outline.notes.append(f"watching {settings.watch}: its history has {count(nights, 'night')}")
        else:
            outline.notes.append(f"a new history begins: keep {path} for the next night")
        if settings.seed and not (settings.suite or settings.tasks):
            outline.warnings.append("the same --ubx-seed gives the same tasks: leave it out for fresh ones")


def keep_watch(plan: Plan, card: Scorecard | None) -> tuple[Watch | None, list[Path]]:
    """Adds tonight, and redraws the page. Without a scorecard, tonight is a gap. Raises `UsageError`."""
    if not (name := plan.settings.watch) or plan.size_is_ceiling:
        return None, []
    path, tonight = _path(plan.settings), list(_nights(plan, card))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{name}.lock")):
            history = read_history(path)
            history.add(tonight)
            replace_file(path.resolve(), history.text())
            nights = {night.key: night for night in history.nights()}
            lines = lines_of(list(nights.values()))
            drawn = replace_file(path.with_suffix(".html"), page.render(name, lines, history.warnings))
    except OSError as error:
        raise UsageError(f"cannot write the history: {error.strerror}") from None
    told = [(lines[night.label], nights[night.key]) for night in tonight]
    # Only a whole night raises the alarm, though the history may hold an earlier grading of this one.
    whole = {night.label for night in tonight if night.score is not None}
    # The alarms come last, where a log is read first.
    told.sort(key=lambda pair: bool(pair[0].stretch_of(pair[1]).course.standing))
    watch = Watch(
        name=name,
        dropped=tuple(
            line.label
            for line, night in told
            if line.label in whole and line.stretch_of(night).course.standing
        ),
        sentences=tuple(line.sentence(night) for line, night in told),
    )
    return watch, [path, drawn]


def _path(settings: Settings) -> Path:
    return settings.report_dir / "history" / f"{settings.watch}.jsonl"


def _nights(plan: Plan, card: Scorecard | None) -> Iterator[Night]:
    rows = {row.id: row for row in card.contestants if row.this_run} if card else {}
    slots, now = plan.manifest.slots, datetime.now(UTC)
    for index, contestant in enumerate(plan.contestants):
        row = rows.get(contestant.identity.id)
        if card and card.complete and row is None:
            continue  # It was deselected.
        whole = row is not None and row.score is not None and not row.partial
        yield Night(
            at=now,
            graded_at=now,
            suite=plan.manifest.id,
            label=contestant.identity.label,
            tasks=len({slot.unit for slot in slots}),
            answers=len(slots) * plan.trials_of(index),
            setup=content.setup(row) if row else {},
            settings=_settings(plan, contestant),
            **(_results(row) if row and whole else {"gap": _gap(row)}),
        )


def _results(row: Row) -> dict[str, object]:
    shown = {"score", "ci", "solved_rate", "cost_usd", "median_seconds", "served_models"}
    return row.model_dump(include=shown) | {"hosts": row.providers or tuple(filter(None, [row.endpoint]))}


def _gap(row: Row | None) -> str:
    if row and row.faults:
        return "some answers could not be had or judged"
    return "only some tests were run" if row else "the run stopped before grading"


def _made_with(outline: Outline, settings: Settings) -> dict[str, str]:
    """The number of fresh tasks is left out, since it does not move their mean."""
    imported = outline.digest and not settings.variants
    names = _SHAPES_OF_OWN_TASKS if imported else [name for name in having(shapes=True) if name != "n"]
    made = _unusual(settings, names) | {"the tasks' edition": str(EDITION)}
    if outline.digest:
        return made | {_IMPORTED: outline.digest[:12]}
    if settings.repo:
        return made | {"the tasks' source": "a repository"}
    if BUILTIN in (teacher.lower() for teacher in settings.teacher):
        kinds = FAMILIES if settings.category == ("all",) else sorted(settings.category)
        made["the built-in families"] = derive([FAMILIES.get(kind) for kind in kinds])[:12]
    return made


def _settings(plan: Plan, contestant: Contestant) -> dict[str, str]:
    made = plan.manifest.made_with or {"the suite": plan.manifest.id}
    # A small night may lack a category, which must not look like a change.
    revised = sorted(
        f"{each.name} {each.version}" for each in categories_of(plan.manifest) if each.version > 1
    )
    grading = ", ".join([f"{EDITION}.{_replies.VERSION}", *revised])
    conditions = [name for name in having(condition=True) if name != "trials"] if contestant.is_paid else []
    if _IMPORTED in made:
        # A suite that has grown holds other tasks than it was made with.
        made = made | {_IMPORTED: f"{made[_IMPORTED]}/{len(plan.manifest.slots)}"}
    own = contestant.timeout
    return {
        **made,
        **_unusual(plan.settings, conditions),
        **({BY_NAME["timeout"].flag: str(own)} if own else {}),
        "the grading's edition": grading,
        "the harness's version": contestant.identity.harness_version,
        CONTESTANT: _lasting_id(contestant),
    }


def _unusual(settings: Settings, names: Sequence[str]) -> dict[str, str]:
    """Those that differ from their defaults, so that a setting which a later version adds changes nothing."""
    found = {}
    for name in names:
        option, value = BY_NAME[name], settings.values[name]
        if value != (option.read(option.default) if option.default else option.unset):
            # The history is published, and a CI job's folder may differ from night to night.
            if name == "seed" or isinstance(value, Path):
                value = "given"
            found[option.flag] = ",".join(sorted(map(str, value))) if isinstance(value, tuple) else str(value)
    return found


def _lasting_id(contestant: Contestant) -> str:
    """A server that is started on this machine for each night may get another port each time."""
    if (setup := contestant.setup) and (url := httpx.URL(setup.model.endpoint.url)).host in _LOOPBACK:
        endpoint = replace(setup.model.endpoint, url=f"http://localhost{url.path}")
        return replace(setup, model=replace(setup.model, endpoint=endpoint)).identity.id
    return contestant.identity.id
