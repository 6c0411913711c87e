"""Settles which suite a command works on: a fresh, saved or imported one, or a part of a saved one.

What only some flags need is imported where they are handled, to keep every other run's start short.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import cycle

from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._contestants.means import Means
from pytest_unbenchmaxxed._contestants.roster import named_models
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._pipeline.manifests import fresh_manifest
from pytest_unbenchmaxxed._records import BUILTIN, Manifest, Subset, Task
from pytest_unbenchmaxxed._store import Store, Suite, new_suite_id
from pytest_unbenchmaxxed._teachers.panel import Panel

SHAPING = (
    *("n", "seed", "difficulty", "category", "tests", "variants", "inspire", "since"),
    *("teacher", "teacher_effort", "tournament", "reviewer", "reviewer_effort", "no_review"),
)
"""Settings that a manifest fixes for good."""


@dataclass(repr=False)
class Shape:
    manifest: Manifest
    tasks: dict[int, Task] = field(default_factory=dict)
    """Tasks that are ready, and not saved in this suite yet."""
    parent: Suite | None = None
    """The suite that a new subset takes its saved answers from."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def shape(means: Means, store: Store) -> Shape:
    settings = means.settings
    if settings.suite:
        saved = store.find(settings.suite)
        found = (
            _subset(store, saved, settings.informative) if settings.informative else Shape(saved.manifest())
        )
        found.warnings += _ignored(means, found.manifest)
        return found
    if not settings.tasks:
        return Shape(fresh_manifest(settings, _panel(means)))
    from pytest_unbenchmaxxed._pipeline.importing import import_tasks

    panel = _panel(means) if settings.variants else None
    imported = import_tasks(settings.tasks, settings, means.sandbox)
    manifest = _with_twins(imported.manifest, panel) if panel else imported.manifest
    found = Shape(manifest, imported.tasks, warnings=imported.warnings)
    if panel and None in panel.teachers:
        found.warnings.append("without a model teacher, twins are only renamed, which is a weaker test")
    return found


def fit_to(contestants: Sequence[Contestant], found: Shape, means: Means, store: Store) -> None:
    """The parts of a fresh suite that depend on who takes it."""
    settings = means.settings
    if settings.suite or settings.tasks:
        return
    if settings.difficulty == "auto":
        _aim(contestants, found, store)
    if settings.inspire:
        _inspire(contestants, found, means)


def _panel(means: Means) -> Panel:
    players = named_models(means) if means.settings.tournament else []
    if means.settings.tournament and len({model.family for model in players}) < 2:
        raise UsageError("--ubx-tournament needs models of at least two families in --ubx-models")
    return Panel(means.settings, means.endpoints, players)


def _ignored(means: Means, manifest: Manifest) -> list[str]:
    settings, count = means.settings, len(manifest.slots)
    if "n" in settings.typed and settings.n != count:
        raise UsageError(f"this suite has {count} tasks: leave out --ubx-n, or select tasks with -k")
    flags = ["--ubx-" + name.replace("_", "-") for name in SHAPING if name in settings.typed - {"n"}]
    ignored = f"a saved suite keeps the settings it was made with, so this ignores {', '.join(flags)}"
    return [ignored] if flags else []


def _with_twins(manifest: Manifest, panel: Panel) -> Manifest:
    if manifest.origin != "public":
        raise UsageError("--ubx-variants retells public problems: give --ubx-tasks a HumanEval or MBPP file")
    twins = [
        slot.model_copy(
            update={"number": len(manifest.slots) + slot.number, "twin_of": slot.number}
            | vars(panel.assign(teacher))
        )
        for slot, teacher in zip(manifest.slots, cycle(panel.teachers))
    ]
    return manifest.model_copy(update={"slots": (*manifest.slots, *twins)})


def _subset(store: Store, parent: Suite, count: int) -> Shape:
    """A suite of its own, so that its scores never mix with the whole suite's. Tasks keep their numbers."""
    from pytest_unbenchmaxxed._pipeline.calibration import calibrate

    whole = parent.manifest()
    if any(slot.twin_of for slot in whole.slots):
        raise UsageError("--ubx-informative would part twins from their originals: leave it out")
    calibration = calibrate(store, parent)
    chosen = set(calibration.most_informative(count))
    manifest = whole.model_copy(
        update={
            "id": new_suite_id(),
            "slots": tuple(slot for slot in whole.slots if slot.number in chosen),
            "subset": Subset(suite=parent.id, made=datetime.now(UTC), chosen_by=calibration.contestant_ids),
        }
    )
    return Shape(manifest, {number: parent.task(number).task for number in chosen}, parent)


def _aim(contestants: Sequence[Contestant], found: Shape, store: Store) -> None:
    from pytest_unbenchmaxxed._pipeline.calibration import aims

    manifest = found.manifest
    chosen, grounds = aims(
        store,
        [contestant.identity for contestant in contestants],
        [slot.category for slot in manifest.slots],
        [slot.teacher == BUILTIN for slot in manifest.slots],
        manifest.seed,
    )
    slots = [
        slot.model_copy(update={"difficulty": difficulty, "aim": aim})
        for slot, (difficulty, aim) in zip(manifest.slots, chosen, strict=True)
    ]
    found.manifest = manifest.model_copy(update={"slots": tuple(slots)})
    found.notes.append(grounds)


def _inspire(contestants: Sequence[Contestant], found: Shape, means: Means) -> None:
    from pytest_unbenchmaxxed._teachers.inspiration import read_inspiration

    settings, manifest = means.settings, found.manifest
    assert settings.inspire
    if all(slot.teacher == BUILTIN for slot in manifest.slots):
        raise UsageError("--ubx-inspire needs a model teacher: add --ubx-teacher MODEL")
    since = settings.since
    if since is None:
        cutoffs = {
            each.identity.label: means.client.knowledge_cutoff(each.model)
            for each in contestants
            if each.model
        }
        since = max(filter(None, cutoffs.values()), default=None)
        if since is None:
            found.warnings.append("no knowledge cutoff is known, so work of any age is used: set --ubx-since")
        elif unknown := [label for label, cutoff in cutoffs.items() if cutoff is None]:
            found.warnings.append(f"no knowledge cutoff is known for {', '.join(unknown)}: set --ubx-since")
    if since:
        found.notes.append(f"recipes draw on work after {since}")
    items = read_inspiration(settings.inspire, since, len(manifest.slots))
    found.manifest = manifest.model_copy(update={"inspiration": items})
