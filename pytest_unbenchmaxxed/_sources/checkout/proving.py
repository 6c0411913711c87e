"""Damages some functions, finds the tests that break, and settles which of those it is fair to hide."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeVar

from pytest_unbenchmaxxed._categories.repo.checkout.bench import Bench, Job, Report, Variant
from pytest_unbenchmaxxed._categories.repo.checkout.code import Function
from pytest_unbenchmaxxed._categories.repo.checkout.survey import Survey, Test
from pytest_unbenchmaxxed._categories.repo.checkout.task import TEST_SECONDS, Damage
from pytest_unbenchmaxxed._categories.repo.project import Files
from pytest_unbenchmaxxed._sources.checkout import edits
from pytest_unbenchmaxxed._sources.checkout.edits import Edit

SAMPLED_FUNCTIONS = 14
"""Test functions that are run for each damaged one, however many reach it."""
MOST_HIDDEN = 10
_PARAMETERS = 12
_SLOW_SECONDS = 0.1
_FEW = 3
"""Slow tests join a sample only to make up this many."""
_TURNS = 3
# Each with quick tests, and with slow ones.
_TRIED_FAULTS = (5, 2)
_PROBES = (10, 3)
_MOST_UNKNOWN_NUMBERS = 6
_NAMED = 3

T = TypeVar("T")
Units = dict[str, list[Test]]
"""Tests by the function that they are written as. All of a unit are hidden, or none."""


@dataclass(frozen=True, repr=False)
class Proved:
    damage: Damage
    named: tuple[str, ...]
    """The shown tests that the job names."""
    symptoms: Mapping[str, str] = field(default_factory=dict)
    """For a repair: what pytest says of each."""


class Prover:
    """For one candidate. Its results depend only on `rng`. Each method gives None if no task stands."""

    def __init__(self, survey: Survey, bench: Bench, rng: random.Random, *, must_hide: bool) -> None:
        self._survey = survey
        self._bench = bench
        self._rng = rng
        self._must_hide = must_hide

    def rebuild(self, functions: Sequence[Function]) -> Proved | None:
        """A test is hidden only if it asks nothing of the missing code that the shown ones do not ask."""
        files = edits.applied((each.module, edit) for each in functions if (edit := edits.emptied(each)))
        remaining = "\n".join(files.values())
        numbers = [(each, edit) for each in functions for edit in edits.other_numbers(each, remaining)]
        if len(numbers) > _MOST_UNKNOWN_NUMBERS:
            return None
        units = self._sample(functions)
        spans = [(each.module.path, each.first, each.last) for each in functions]
        slips = [(each, edit) for each in functions for edit in edits.faults(each)]
        probes = [*numbers, *self._rng.sample(slips, min(len(slips), _PROBES[_is_slow(units)]))]
        variants = [edits.applied([(each.module, edit)]) for each, edit in probes]
        wording = edits.applied(
            (each.module, edit) for each in functions if (edit := edits.reworded(each, remaining))
        )
        traced, reworded, *probed = self._screen(
            [
                self._variant(units, watch=spans),
                *(self._variant(units, each) for each in (wording, *variants)),
            ]
        )
        broken = _only(
            units, (test for test, ended in traced.ended.items() if ended.status == "pass" and ended.trace)
        )
        if not all(any(each.key in test.reach for test in _tests(broken)) for each in functions):
            return None
        demands = {
            unit: {mark for test in tests for mark in traced.ended[test.id].trace}
            for unit, tests in broken.items()
        }
        for number, report in enumerate(probed):
            for unit in _only(broken, _failures(report)):
                demands[unit].add(number)
        worded = _only(broken, reworded.missed)
        order = [
            unit
            for unit in self._rng.sample(list(broken), len(broken))
            if unit not in worded and self._can_hide(broken[unit])
        ]
        if not _covered(order, demands) and self._must_hide:
            return None
        (damaged,) = self._bench.run(Job(self._ids(broken), files), hash_seed=1)
        broken = _only(broken, _failures(damaged))
        hidden = _covered(
            [unit for unit in order if unit in broken], {unit: demands[unit] for unit in broken}
        )
        shown = [tests[0] for unit, tests in broken.items() if unit not in hidden]
        nearest = [
            min(reaching, key=lambda test: test.reach[each.key])
            for each in functions
            if (reaching := [t for t in shown if each.key in t.reach])
        ]
        named = list(dict.fromkeys(test.id for test in (*nearest, *shown)))[:_NAMED]
        return self._confirm(files, functions, broken, hidden, named, explain=False)

    def repair(self, functions: Sequence[Function], faults: int, *, far: bool) -> Proved | None:
        """One fault in each of the first functions that take one. Each alone breaks a test that is named."""
        planted = self._plant(functions, faults, far=far)
        if len(planted) < faults:
            return None
        files = edits.applied((function.module, edit) for function, edit, _ in planted)
        broken = self._units({test.id: test for *_, each in planted for test in _tests(each)}.values())
        choose = max if far or faults > 1 else min
        named = [
            choose(_tests(own), key=lambda test: test.reach[function.key]).id for function, _, own in planted
        ]

        def nearness(unit: str) -> int:
            return min(test.reach.get(function.key, 99) for test in broken[unit] for function, *_ in planted)

        # Those that point straight at the fault are the first to go.
        hidden = [
            unit
            for unit in sorted(broken, key=nearness)
            if unit not in _only(broken, named) and self._can_hide(broken[unit])
        ]
        damaged = [function for function, *_ in planted]
        return self._confirm(
            files, damaged, broken, hidden[:MOST_HIDDEN], list(dict.fromkeys(named)), explain=True
        )

    def _plant(
        self, functions: Sequence[Function], faults: int, *, far: bool
    ) -> list[tuple[Function, Edit, Units]]:
        """Each fault, with the tests that it breaks. The first function must take one."""
        samples = {each: self._sample([each]) for each in functions}
        untried = {each: self._varied(edits.faults(each)) for each in functions}
        planted: dict[Function, tuple[Function, Edit, Units]] = {}
        for turn in range(_TURNS):
            tried = []
            # The others are worth more tries only once the first has its fault.
            for function in functions[: None if functions[0] in planted else 1 if turn else faults]:
                size = 0 if function in planted else _TRIED_FAULTS[_is_slow(samples[function])]
                tried += [(function, edit) for edit in untried[function][:size]]
                del untried[function][:size]
            variants = [
                self._variant(samples[each], edits.applied([(each.module, edit)])) for each, edit in tried
            ]
            for (function, edit), report in zip(tried, self._screen(variants), strict=True):
                broken = _only(samples[function], _failures(report))
                depth = max((test.reach[function.key] for test in _tests(broken)), default=0)
                # One test to show, and one to hide.
                enough = len(broken) > (faults == 1 and self._must_hide)
                if enough and depth > (far and function is functions[0]):
                    planted.setdefault(function, (function, edit, broken))
            if functions[0] in planted and len(planted) >= faults:
                return [planted[each] for each in functions if each in planted][:faults]
        return []

    def _varied(self, faults: list[Edit]) -> list[Edit]:
        """Shuffled, with the kinds taking turns."""
        by_kind = defaultdict(list)
        for edit in self._rng.sample(faults, len(faults)):
            by_kind[edit.kind].append(edit)
        return _in_turn(by_kind.values())

    def _screen(self, variants: Sequence[Variant]) -> list[Report]:
        tests = list(dict.fromkeys(test for each in variants for test in each.tests))
        return self._bench.run(Job(tests, variants=variants), hash_seed=1)[0].variants if tests else []

    def _confirm(
        self,
        files: Files,
        functions: Sequence[Function],
        broken: Units,
        hidden: Sequence[str],
        named: Sequence[str],
        *,
        explain: bool,
    ) -> Proved | None:
        """The original must pass and the damaged copy fail, twice each; and so without the hidden tests."""
        if not named or (self._must_hide and not hidden):
            return None
        stripped = edits.without(map(self._survey.function, hidden))
        shown = {unit: tests for unit, tests in broken.items() if unit not in hidden}
        tests, visible = self._ids(broken), self._ids(shown)
        twice = [self._variant(broken)] * 2
        told = [Job(named, files | stripped, explain=True)] * explain
        original, damaged, given, *explained = self._bench.run(
            Job(tests, variants=twice), Job(tests, files, variants=twice), Job(visible, stripped), *told
        )
        if (
            any(each.missed for each in (*original.variants, given))
            or any(_failures(each) != tests for each in damaged.variants)
            or any(_failures(each) != named for each in explained)
        ):
            return None
        damage = Damage(
            files=files,
            functions=tuple(each.key for each in functions),
            stripped=stripped,
            shown=tuple(visible),
            hidden=tuple(test for test in tests if test not in visible),
            unfair=tuple(
                test.id for test in self._survey.tests if test.written in hidden and test.id not in tests
            ),
        )
        symptoms = {test: each.ended[test].message for each in explained for test in named}
        return Proved(damage, tuple(named), symptoms)

    def _sample(self, functions: Sequence[Function]) -> Units:
        """For each function, tests that call it and tests that lie further off, in turn."""
        chosen: dict[str, Test] = {}
        for function in functions:
            units = list(
                self._units(test for test in self._survey.tests if function.key in test.reach).values()
            )
            self._rng.shuffle(units)
            quick = [tests for tests in units if tests[0].seconds < _SLOW_SECONDS]
            by_depth = defaultdict(list)
            for tests in (
                quick + [tests for tests in units if tests not in quick][: max(0, _FEW - len(quick))]
            ):
                by_depth[min(tests[0].reach[function.key], 3)].append(tests)
            for tests in _in_turn(by_depth.values())[:SAMPLED_FUNCTIONS]:
                chosen |= {test.id: test for test in self._rng.sample(tests, min(len(tests), _PARAMETERS))}
        return self._units(test for test in self._survey.tests if test.id in chosen)

    def _can_hide(self, tests: Sequence[Test]) -> bool:
        """Not if other code uses it."""
        if not tests[0].written:
            return False
        function = self._survey.function(tests[0].written)
        text = self._survey.files[function.module.path]
        return not re.search(rf"(?<!def )\b{function.node.name}\b", text)

    def _units(self, tests: Iterable[Test]) -> Units:
        units = defaultdict(list)
        for test in tests:
            units[test.written or test.id].append(test)
        return dict(units)

    def _ids(self, units: Units) -> list[str]:
        chosen = {test.id for test in _tests(units)}
        return [test.id for test in self._survey.tests if test.id in chosen]

    def _variant(
        self, units: Units, files: Files | None = None, watch: Sequence[tuple[str, int, int]] = ()
    ) -> Variant:
        """Many an edit makes a loop endless, so its time is short."""
        slowest = max(test.seconds for test in _tests(units))
        return Variant(self._ids(units), files or {}, 0.7 + 4 * slowest if files else TEST_SECONDS / 2, watch)


def _is_slow(units: Units) -> bool:
    return any(test.seconds >= _SLOW_SECONDS for test in _tests(units))


def _tests(units: Units) -> list[Test]:
    return [test for tests in units.values() for test in tests]


def _failures(report: Report) -> list[str]:
    """None at all if a test hung, crashed or never began: such damage makes no task."""
    return [test for test in report.missed if report.status(test) == "fail"] if report.is_whole else []


def _only(units: Units, ids: Iterable[str]) -> Units:
    wanted = set(ids)
    kept = {unit: [test for test in tests if test.id in wanted] for unit, tests in units.items()}
    return {unit: tests for unit, tests in kept.items() if tests}


def _covered(candidates: Sequence[str], demands: Mapping[str, set[object]]) -> list[str]:
    """Those to hide: the units that stay must demand all that they do, and be no fewer than a third."""
    hidden: list[str] = []
    for unit in candidates:
        staying = [marks for other, marks in demands.items() if other != unit and other not in hidden]
        if (
            len(hidden) < MOST_HIDDEN
            and 3 * len(staying) >= len(demands)
            and demands[unit] <= set().union(*staying)
        ):
            hidden.append(unit)
    return hidden


def _in_turn(groups: Iterable[list[T]]) -> list[T]:
    return [each for turn in zip_longest(*groups) for each in turn if each is not None]
