"""Makes each slot's task. It depends only on the survey, the seed and the slots before it."""

import math
import random
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Literal, NamedTuple

from pytest_unbenchmaxxed._categories.repo.checkout.bench import Broken, open_bench
from pytest_unbenchmaxxed._categories.repo.checkout.survey import unpacked
from pytest_unbenchmaxxed._records import DIFFICULTIES, Difficulty, Slot, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive, stream
from pytest_unbenchmaxxed._sources.checkout import edits, prompts
from pytest_unbenchmaxxed._sources.checkout.proving import Prover, repair_spec

Kind = Literal["rebuild", "repair"]
KINDS: tuple[Kind, ...] = ("rebuild", "repair")


class Size(NamedTuple):
    functions: range
    lines: range


REBUILDS: dict[Difficulty, Size] = {
    "easy": Size(range(1, 2), range(2, 11)),
    "medium": Size(range(1, 3), range(11, 31)),
    "hard": Size(range(2, 5), range(25, 101)),
}
REPAIRS: dict[Difficulty, tuple[int, int]] = {"easy": (1, 1), "medium": (1, 2), "hard": (2, 3)}
"""How many faults: where the symptom lies beyond the function that the test calls, and where it cannot."""
_TRIES = 8
_SPARE_FUNCTIONS = 2


class Stage(NamedTuple):
    """What a slot asks for. It asks for less only when `_TRIES` candidates have come to nothing."""

    kind: Kind
    level: Difficulty
    fresh: bool
    """No earlier task has damaged its first function."""
    must_hide: bool


@dataclass(frozen=True, repr=False)
class Draft:
    stage: Stage
    functions: tuple[str, ...]
    faults: int = 0
    far: bool = False
    round: int = 0


class Maker:
    """Safe to share between threads."""

    def __init__(self, attachment: str, seed: str, sandbox: Sandbox) -> None:
        self._attachment = attachment
        self._survey = unpacked(attachment)
        self._seed = seed
        self._sandbox = sandbox
        self._made: dict[tuple[int, int], Task | None] = {}
        self._locks: dict[int, threading.Lock] = {}

    @cached_property
    def capacity(self) -> int:
        """How many single faults and bodies there are. Far from all of them make a task."""
        functions = map(self._survey.function, self._survey.targets)
        return sum(len(edits.faults(each)) + 1 for each in functions)

    def task(
        self, slots: Sequence[Slot], saved: Callable[[int], Task | None], attempt: int = 0
    ) -> Task | None:
        """For the last of the slots; None if none is left to be had. A later `attempt` gives another."""
        slot = slots[-1]
        with self._locks.setdefault(slot.number, threading.Lock()):
            if (slot.number, attempt) not in self._made:
                self._made[slot.number, attempt] = (not attempt and saved(slot.number)) or self._search(
                    slots, saved, attempt
                )
            return self._made[slot.number, attempt]

    def _search(
        self, slots: Sequence[Slot], saved: Callable[[int], Task | None], attempt: int
    ) -> Task | None:
        slot = slots[-1]

        def earlier(*, wait: bool) -> list[Task]:
            for end, each in enumerate(slots[:-1] if wait else (), 1):
                if (each.number, 0) not in self._made:
                    self.task(slots[:end], saved)
            keys = [
                *((each.number, 0) for each in slots[:-1]),
                *((slot.number, own) for own in range(attempt)),
            ]
            return [task for key in keys if (task := self._made.get(key))]

        with ExitStack() as stack:
            bench = cache(lambda: stack.enter_context(open_bench(self._sandbox, self._survey)))

            @cache
            def tried(draft: Draft, taken: frozenset[str]) -> Task | None:
                rng = stream(
                    self._seed, "damage", slot.number, attempt, draft.stage, draft.functions, draft.round
                )
                try:
                    prover = Prover(self._survey, bench(), rng, must_hide=draft.stage.must_hide, taken=taken)
                    return self._prove(draft, slot, prover)
                except Broken:
                    bench.cache_clear()
                    return None

            def first(taken: list[Task]) -> Task | None:
                used = defaultdict(set)
                for each in taken:
                    for key in each.data["checkout"]["functions"]:
                        used[key].add(each.spec)
                specs = {task.spec for task in taken}
                for stage in self._stages(slot):
                    drafts = self._drafts(stage, stream(self._seed, "drafts", slot.number, attempt, stage))
                    new = (
                        each
                        for each in drafts
                        if not (stage.fresh and each.functions[0] in used) and _spec(each) not in specs
                    )
                    for draft in islice(new, _TRIES):
                        task = tried(draft, frozenset(used.get(draft.functions[0], ())))
                        if task and task.spec not in specs:
                            return task
                return None

            # The first search only saves time: it works ahead while the earlier slots are still being made.
            first(earlier(wait=False))
            return first(earlier(wait=True))

    def _stages(self, slot: Slot) -> Iterator[Stage]:
        pair, place = divmod(slot.number - 1, len(KINDS))
        kinds = stream(self._seed, "kinds", pair).sample(KINDS, len(KINDS))[:: -1 if place else 1]
        levels = DIFFICULTIES[: DIFFICULTIES.index(slot.difficulty) + 1][::-1]
        others = [level for level in DIFFICULTIES if level not in levels]
        for must_hide in (True, False):
            for kind in kinds:
                for level in (*levels, *others):
                    yield from (Stage(kind, level, fresh, must_hide) for fresh in (True, False))

    def _drafts(self, stage: Stage, rng: random.Random) -> Iterator[Draft]:
        """A large module gets more tasks than a small one, but not in proportion."""
        targets = self._survey.targets
        sizes = Counter(key.rpartition("::")[0] for key in targets)
        leads = sorted(
            targets, key=lambda key: rng.expovariate(1) * math.sqrt(sizes[key.rpartition("::")[0]])
        )
        leads = [key for key in leads if self._units[key] > stage.must_hide]
        for round in range(_TRIES if stage.kind == "repair" and not stage.fresh else 1):
            for lead in leads:
                if (
                    draft := self._rebuild(stage, lead, rng)
                    if stage.kind == "rebuild"
                    else self._repair(stage, lead, round, rng)
                ):
                    yield draft

    def _rebuild(self, stage: Stage, lead: str, rng: random.Random) -> Draft | None:
        size, chosen, lines = REBUILDS[stage.level], [], 0
        for key in self._around(lead, rng):
            function = self._survey.function(key)
            if (
                edits.emptied(function)
                and key not in self._survey.at_import
                and lines + len(function.code_lines) < size.lines.stop
            ):
                chosen.append(key)
                lines += len(function.code_lines)
            if len(chosen) in size.functions and lines in size.lines:
                return Draft(stage, tuple(chosen))
            if not chosen or len(chosen) == size.functions[-1]:
                break
        return None

    def _repair(self, stage: Stage, lead: str, round: int, rng: random.Random) -> Draft | None:
        if not edits.faults(self._survey.function(lead)):
            return None
        far = stage.level != "easy" and lead in self._deep and round % 2 == 0
        faults = REPAIRS[stage.level][not far]
        wanted = faults + _SPARE_FUNCTIONS if faults > 1 else 1
        strangers = rng.sample(self._survey.targets, min(len(self._survey.targets), 4 * wanted))
        keys = dict.fromkeys([*islice(self._around(lead, rng), 2 * wanted), *strangers])
        chosen = [key for key in keys if edits.faults(self._survey.function(key))][:wanted]
        return Draft(stage, tuple(chosen), faults, far, round) if len(chosen) >= faults else None

    def _around(self, lead: str, rng: random.Random) -> Iterator[str]:
        """The function, then those that it calls or that call it, and so on outward."""
        found = [lead]
        for key in found:
            yield key
            new = [each for each in self._neighbours[key] if each not in found]
            found += rng.sample(new, len(new))

    def _prove(self, draft: Draft, slot: Slot, prover: Prover) -> Task | None:
        functions = [self._survey.function(key) for key in draft.functions]
        proved = (
            prover.repair(functions, draft.faults, far=draft.far)
            if draft.faults
            else prover.rebuild(functions)
        )
        if proved is None:
            return None
        kind, level, *_ = draft.stage
        return Task(
            prompt=prompts.job(self._survey, proved),
            tests=1,
            data={"checkout": proved.damage.model_dump(mode="json")},
            attachment=self._attachment,
            spec=_spec(draft) or repair_spec(proved.damage.files),
            checks={
                "kind": kind,
                "level": "as planned" if level == slot.difficulty else "the nearest to be had",
                "tests": "some hidden" if proved.damage.hidden else "all shown",
            },
            features={"family": kind},
        )

    @cached_property
    def _neighbours(self) -> dict[str, list[str]]:
        targets, neighbours = set(self._survey.targets), defaultdict(set)
        for one, other in filter(targets.issuperset, self._survey.calls):
            neighbours[one].add(other)
            neighbours[other].add(one)
        return {key: sorted(neighbours[key]) for key in targets}

    @cached_property
    def _units(self) -> Counter[str]:
        """How many test functions reach each function."""
        pairs = {(key, test.written or test.id) for test in self._survey.tests for key in test.reach}
        return Counter(key for key, _ in pairs)

    @cached_property
    def _deep(self) -> set[str]:
        """The functions that some test reaches only through another."""
        return {key for test in self._survey.tests for key, depth in test.reach.items() if depth > 1}


def _spec(draft: Draft) -> str:
    """What tells a rebuild from any other. A repair's is known only once its faults are planted."""
    return "" if draft.faults else derive(sorted(draft.functions))
