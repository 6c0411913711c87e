"""`--ubx-difficulty auto`: the recipes that best separate the contestants."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._records import DIFFICULTIES, Difficulty, Identity, Recipe
from pytest_unbenchmaxxed._scoring.intervals import Floats
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._sources.recipes import CONCEPTS, difficulties
from pytest_unbenchmaxxed._studies.calibration.history import (
    FittedHistory,
    History,
    Kind,
    PastTask,
)
from pytest_unbenchmaxxed._studies.calibration.irt import separation

Aim = tuple[Difficulty, dict[str, str]]
Source = tuple[str, bool]
"""A category, and whether its teacher is the built-in one."""

ENOUGH_TASKS = 12
_EXPLORE_EVERY = 5
"""One slot in so many is left mixed, so that a wrong estimate can be corrected by the next run."""
_FEWEST_FAMILIES = 3
_CONCEPTS_KEPT = 20
_AIMED_RECIPES = 2
"""A teacher that fails at a concept this often gets another."""


def aims(
    history: History, contestants: Sequence[Identity], sources: Sequence[Source], seed: str
) -> tuple[list[Aim], str]:
    """For each slot's source, a difficulty and a `Slot.aim`; and one line that says what they rest on."""
    chosen: list[Aim] = [(level, {}) for level in difficulties(seed, len(sources), "mixed")]
    models = [who for who in contestants if who.harness != "control"]
    matches = {who.label: _match(history, who) for who in models}
    # With nobody named, as when only generating, the suite is for those who were graded before.
    known = list(dict.fromkeys(filter(None, matches.values()))) if contestants else list(history.contestants)
    if not known:
        return chosen, "Difficulty auto falls back to mixed: no verdicts of these contestants are saved yet."
    past = {source: tasks for source, tasks in _by_source(history).items() if source in sources}
    if not past:
        return chosen, (
            f"Difficulty auto falls back to mixed: fewer than {ENOUGH_TASKS} graded tasks of this category "
            "and kind of teacher are saved."
        )
    model = FittedHistory(history)
    abilities = model.fit.ability[[model.columns[who] for who in known]]
    for source, tasks in past.items():
        places = [place for place, each in enumerate(sources) if each == source]
        dealt = _deal(_best(model, abilities, source, tasks, seed), len(places), seed, source)
        for place, aim in zip(places, dealt, strict=True):
            chosen[place] = aim
    strangers = [label for label, match in matches.items() if match is None]
    return chosen, _grounds(past, len(known), strangers, sum(source not in past for source in sources))


def aimed(draw: Callable[[int], Recipe], aim: Mapping[str, str], index: int) -> Recipe:
    """A slot's recipe number `index`, where `draw(index)` would be the unaimed one.

    A concept is looked for among the slot's own draws, so no domain meets it twice in a suite.
    """
    recipe = draw(index)
    # The name comes first, since a saved turn gives another family once the category has gained one.
    for names in FAMILIES.values():
        if aim.get("family") in names:
            return recipe.model_copy(update={"turn": names.index(aim["family"])})
    if "turn" in aim:
        return recipe.model_copy(update={"turn": int(aim["turn"])})
    if "concept" not in aim:
        return recipe
    concepts = len(CONCEPTS[recipe.difficulty])
    if index >= _AIMED_RECIPES:
        return draw(_AIMED_RECIPES * concepts + index)
    one_round = map(draw, range(index * concepts, (index + 1) * concepts))
    return next((each for each in one_round if each.concept == aim["concept"]), recipe)


def _match(history: History, who: Identity) -> str | None:
    """An id changes with the harness's version or a sampling setting, which leave ability much the same."""
    if who.id in history.contestants:
        return who.id
    setup = (who.model, who.effort, who.harness)
    latest_first = reversed(history.contestants.values())
    return next((each.id for each in latest_first if (each.model, each.effort, each.harness) == setup), None)


def _by_source(history: History) -> dict[Source, list[PastTask]]:
    found = defaultdict(list)
    for task in history.tasks():
        if task.kind:
            found[task.kind.category, task.kind.builtin].append(task)
    return {source: tasks for source, tasks in found.items() if len(tasks) >= ENOUGH_TASKS}


def _best(
    model: FittedHistory, abilities: Floats, source: Source, tasks: Sequence[PastTask], seed: str
) -> list[Aim]:
    """The best concepts, or the better half of the families, each at its best level; best first."""
    category, builtin = source
    # Another package's category does not list its families, so all we have is the turn that last gave each.
    met = {task.kind.topic: {"turn": str(task.turn)} for task in tasks if task.kind and task.kind.topic}
    met |= {name: {"family": name} for name in FAMILIES.get(category, ()) if name in met}
    if not builtin:
        kinds = [Kind(*source, level, concept) for level in DIFFICULTIES for concept in CONCEPTS[level]]
    else:
        families = sorted(met) if len(met) >= _FEWEST_FAMILIES else [""]
        kinds = [Kind(*source, level, family) for level in DIFFICULTIES for family in families]
    stream(seed, "ties", source).shuffle(kinds)
    expected = np.array([model.expected_difficulty(kind) for kind in kinds])
    levels: dict[str, Difficulty] = {}
    for place in np.argsort(-separation(expected, model.fit.spread, abilities).round(12), kind="stable"):
        levels.setdefault(kinds[place].topic, kinds[place].difficulty)
    if not builtin:
        return [(level, {"concept": concept}) for concept, level in levels.items()][:_CONCEPTS_KEPT]
    kept = list(levels.items())[: max(_FEWEST_FAMILIES, math.ceil(len(levels) / 2))]
    return [(level, met.get(name, {})) for name, level in kept]


def _deal(best: Sequence[Aim], slots: int, seed: str, source: Source) -> list[Aim]:
    """The first aims are the same for any number of slots."""
    rng = stream(seed, "aims", source)
    # Teachers take slots in turn too, and must not each keep meeting the same aims.
    rounds = itertools.chain.from_iterable(rng.sample(best, len(best)) for _ in itertools.count())
    dealt: list[Aim] = []
    for level in difficulties(f"{seed} {source}", math.ceil(slots / _EXPLORE_EVERY), "mixed"):
        block = list(itertools.islice(rounds, _EXPLORE_EVERY - 1))
        block.insert(rng.randrange(_EXPLORE_EVERY), (level, {}))
        dealt += block
    return dealt[:slots]


def _grounds(
    past: Mapping[Source, Sequence[PastTask]], known: int, strangers: Sequence[str], mixed: int
) -> str:
    tasks = wording.count(sum(map(len, past.values())), "graded task")
    parts = [f"Difficulty auto aims at {wording.count(known, 'contestant')}, going by {tasks}"]
    if strangers:
        parts.append(f"no verdicts are saved for {wording.some(strangers)}")
    if mixed:
        parts.append(f"mixed for {wording.count(mixed, 'task')} of a kind with too little history")
    return wording.plain("; ".join(parts) + ".")
