"""`--ubx-suite ID --ubx-n N`: adds tasks to a saved suite, and changes none that it has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import REPOSITORY, Manifest, Slot
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sources.checkout.opening import require_growth
from pytest_unbenchmaxxed._sources.importing import import_tasks
from pytest_unbenchmaxxed._sources.mixing import deal, mix_of, planned_order
from pytest_unbenchmaxxed._sources.outline import Outline
from pytest_unbenchmaxxed._store import Suite
from pytest_unbenchmaxxed._wording import count


def can_grow(manifest: Manifest) -> bool:
    """With no further flag."""
    return not manifest.subset and (
        not manifest.imported or bool(manifest.source and manifest.source.has_more)
    )


def grow(outline: Outline, suite: Suite, settings: Settings, sandbox: Sandbox) -> None:
    """To the typed `--ubx-n`, if there is one. Raises `UsageError`."""
    manifest, size = outline.manifest, settings.n or 0
    before = len(manifest.slots)
    if "n" not in settings.typed or size == before:
        return
    if size < before:
        raise UsageError(
            f"this suite has {count(before, 'task')}, and can only grow: leave out --ubx-n, "
            "or select tasks with -k"
        )
    if manifest.subset:
        raise UsageError(
            f"a subset cannot grow: grow the suite that it was cut from, {manifest.subset.suite}"
        )
    if manifest.imported:
        outline.change(order=planned_order(manifest))
        _import_more(outline, suite, size, settings, sandbox)
    else:
        mix = mix_of(manifest)
        added = deal(mix, manifest.seed, size, manifest.slots)[before:]
        added = _aimed_like(manifest.slots, added) if mix.difficulty == "auto" else added
        outline.change(slots=(*manifest.slots, *added), mix=mix)
        if manifest.origin == REPOSITORY:
            require_growth(outline.manifest, suite, sandbox)
    if (after := len(outline.manifest.slots)) > before:
        outline.notes.append(f"the suite grows from {before:,} to {after:,} tasks")


def _aimed_like(kept: Sequence[Slot], added: Sequence[Slot]) -> tuple[Slot, ...]:
    """Aiming anew would choose the tasks by this suite's own results."""
    models: dict[tuple[str, str], list[Slot]] = defaultdict(list)
    for slot in kept:
        models[slot.category, slot.teacher].append(slot)
    turns = {source: cycle(slots) for source, slots in models.items()}
    likes = (next(turns.get((slot.category, slot.teacher), iter([slot]))) for slot in added)
    return tuple(
        slot.model_copy(update={"difficulty": like.difficulty, "aim": like.aim})
        for slot, like in zip(added, likes, strict=True)
    )


def _import_more(outline: Outline, suite: Suite, size: int, settings: Settings, sandbox: Sandbox) -> None:
    manifest, source = outline.manifest, outline.manifest.source
    path = settings.tasks or (Path(source.path) if source else None)
    if path is None or not (settings.tasks or path.exists()):
        lost = f"{path} is gone" if path else "it does not say where they came from"
        raise UsageError(f"this suite's tasks were imported, and {lost}: to add more, add --ubx-tasks=PATH")
    originals = [slot for slot in manifest.slots if slot.twin_of is None]
    twins = [slot for slot in manifest.slots if slot.twin_of is not None]
    wanted = -(-size // 2) if twins else size
    tests = source.tests if source else settings.tests if manifest.origin == "public" else originals[0].tests
    as_before = {"n": wanted, "seed": manifest.seed, "tests": tests}
    as_before["category"] = source.category if source else settings.category
    found = import_tasks(path, replace(settings, values={**settings.values, **as_before}), sandbox)
    if found.manifest.origin != manifest.origin:
        raise UsageError(f"{path} holds another kind of tasks than this suite: make a new suite of it")
    names = {slot.name for slot in originals}
    specs = {(task := suite.task(slot.number).task).spec or task.prompt for slot in originals}
    new = [
        (slot, task)
        for slot, task in zip(found.manifest.slots, found.tasks.values(), strict=True)
        if slot.name not in names and (task.spec or task.prompt) not in specs
    ][: wanted - len(originals)]
    slots, authors = list(manifest.slots), cycle(twins)
    for slot, task in new:
        slots.append(original := slot.model_copy(update={"number": len(slots) + 1}))
        outline.tasks[original.number] = task
        if like := next(authors, None):
            twin = {"number": len(slots) + 1, "twin_of": original.number}
            slots.append(
                original.model_copy(update=twin | {"teacher": like.teacher, "reviewer": like.reviewer})
            )
    outline.warnings += found.warnings
    outline.change(
        slots=tuple(slots), source=found.manifest.source, left_out=manifest.left_out | found.manifest.left_out
    )
