"""Damages some functions, finds the tests that break, and settles which of those it is fair to hide."""

import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from pytest_unbenchmaxxed._categories.repo.checkout.bench import Bench, Job, Report, Variant
from pytest_unbenchmaxxed._categories.repo.checkout.code import Function
from pytest_unbenchmaxxed._categories.repo.checkout.survey import Survey, Test
from pytest_unbenchmaxxed._categories.repo.checkout.task import TEST_SECONDS, Damage
from pytest_unbenchmaxxed._categories.repo.project import Files
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._sources.checkout import edits, fairness
from pytest_unbenchmaxxed._sources.checkout.edits import Edit

SAMPLED_FUNCTIONS = 14
"""Test functions that are run for each damaged one, however many reach it."""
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
_FAR = 1000
"""The depth of a function that is not reached."""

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


class Planted(NamedTuple):
    function: Function
    edit: Edit
    breaks: list[Test]
    symptom: Test


class Prover:
    """For one candidate. Its results depend only on `rng`. Each method gives None if no task stands."""

    def __init__(
        self,
        survey: Survey,
        bench: Bench,
        rng: random.Random,
        *,
        must_hide: bool,
        taken: Collection[str] = (),
    ) -> None:
        """`taken` are the specs of earlier tasks, whose faults are not to be planted again."""
        self._survey = survey
        self._bench = bench
        self._rng = rng
        self._must_hide = must_hide
        self._taken = taken

    def rebuild(self, functions: Sequence[Function]) -> Proved | None:
        files = edits.applied((each.module, edit) for each in functions if (edit := edits.emptied(each)))
        units = self._sample(functions)
        demands, candidates = self._demands(functions, units, "\n".join(files.values()))
        if not demands or (self._must_hide and not fairness.covered(candidates, demands)):
            return None
        (damaged,) = self._bench.run(Job(self._ids(units), files), hash_seed=1)
        broken = _only({unit: units[unit] for unit in demands}, _failures(damaged))
        hidden = fairness.covered(
            [unit for unit in candidates if unit in broken], {unit: demands[unit] for unit in broken}
        )
        shown = sorted((tests[0] for unit, tests in broken.items() if unit not in hidden), key=_plainness)
        nearest = [
            min(shown, key=lambda test: test.reach.get(each.key, _FAR), default=None) for each in functions
        ]
        if not all(test and each.key in test.reach for each, test in zip(functions, nearest, strict=True)):
            return None
        named = list(dict.fromkeys(test.id for test in (*nearest, *shown) if test))[:_NAMED]
        return self._confirm(files, functions, broken, hidden, named, explain=False)

    def _demands(
        self, functions: Sequence[Function], units: Units, remaining: str
    ) -> tuple[dict[str, set[object]], list[str]]:
        """What each unit asks of the functions, and those that could be hidden. Empty if no task is fair.

        A unit demands the instructions that it runs, the slips that it catches and the names that it uses.
        """
        numbers = [(each, edit) for each in functions for edit in edits.other_numbers(each, remaining)]
        if len(numbers) > _MOST_UNKNOWN_NUMBERS or fairness.draws_at_random(functions):
            return {}, []
        slips = [(each, edit) for each in functions for edit in edits.faults(each)]
        probes = [*numbers, *self._rng.sample(slips, min(len(slips), _PROBES[_is_slow(units)]))]
        wording = ((each.module, edit) for each in functions if (edit := edits.reworded(each, remaining)))
        traced, reworded, *probed = self._screen(
            [
                self._variant(units, watch=[(each.module.path, each.first, each.last) for each in functions]),
                self._variant(units, edits.applied(wording)),
                *(self._variant(units, edits.applied([(each.module, edit)])) for each, edit in probes),
            ]
        )
        if traced.missed or fairness.draws_at_random(
            (), (mark for each in traced.ended.values() for mark in each.trace)
        ):
            return {}, []
        names, caught = fairness.unknown_names(functions, remaining), list(map(_failures, probed))
        demands: dict[str, set[object]] = {}
        candidates = []
        for unit in self._rng.sample(list(units), len(units)):
            tests = units[unit]
            text = self._survey.function(unit).text if tests[0].written else ""
            marks = demands[unit] = set[object](fairness.names_used(text, names))
            for test in tests:
                marks.update(traced.ended[test.id].trace)
                marks.update(probe for probe, failures in enumerate(caught) if test.id in failures)
                marks.update(("calls", each.key) for each in functions if test.reach.get(each.key) == 1)
            worded = any(test.id in reworded.missed for test in tests)
            if not (worded or fairness.looks_inside(text, marks)) and self._can_hide(tests):
                candidates.append(unit)
        return demands, candidates

    def repair(self, functions: Sequence[Function], faults: int, *, far: bool) -> Proved | None:
        """One fault in each of the first functions that take one. Each alone breaks a test that is named."""
        planted = self._plant(functions, faults, far=far)
        if not planted:
            return None
        files = edits.applied((each.function.module, each.edit) for each in planted)
        broken = self._units({test.id: test for each in planted for test in each.breaks}.values())
        named = list(dict.fromkeys(each.symptom.id for each in planted))

        def nearness(unit: str) -> int:
            return min(test.reach.get(each.function.key, _FAR) for test in broken[unit] for each in planted)

        # Those that point straight at the fault are the first to go.
        hidden = [
            unit
            for unit in sorted(broken, key=nearness)
            if unit not in _only(broken, named) and self._can_hide(broken[unit])
        ]
        damaged = [each.function for each in planted]
        return self._confirm(files, damaged, broken, hidden[: fairness.MOST_HIDDEN], named, explain=True)

    def _plant(self, functions: Sequence[Function], faults: int, *, far: bool) -> list[Planted]:
        """That many, or none. The first function must take one."""
        samples = {each: self._sample([each]) for each in functions}
        untried = {each: self._varied(each, alone=faults == 1) for each in functions}
        planted: dict[Function, Planted] = {}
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
                symptom = _symptom(function, _tests(broken), report, far=far and function is functions[0])
                # One test to show, and one to hide.
                if symptom and len(broken) > (faults == 1 and self._must_hide):
                    planted.setdefault(function, Planted(function, edit, _tests(broken), symptom))
            if functions[0] in planted and len(planted) >= faults:
                return [planted[each] for each in functions if each in planted][:faults]
        return []

    def _varied(self, function: Function, *, alone: bool) -> list[Edit]:
        """Its faults, shuffled, with the kinds taking turns."""
        by_kind, faults = defaultdict(list), edits.faults(function)
        for edit in self._rng.sample(faults, len(faults)):
            if not (
                alone and self._taken and repair_spec(edits.applied([(function.module, edit)])) in self._taken
            ):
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


def repair_spec(files: Files) -> str:
    """What tells a repair from any other."""
    return derive(files)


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


def _plainness(test: Test) -> int:
    return len(test.id.partition("[")[2])


def _symptom(function: Function, broken: Sequence[Test], report: Report, *, far: bool) -> Test | None:
    """The test to report. A `far` one gets there through other code, and has no traceback into it."""
    if not far:
        return min(broken, key=lambda test: (test.reach[function.key], _plainness(test)), default=None)
    frame = re.compile(rf'{re.escape(function.module.path)}", line \d+, in {function.node.name}\b')
    distant = [
        test for test in broken if test.reach[function.key] > 1 and not frame.search(report.why(test.id))
    ]
    return min(distant, key=lambda test: (-test.reach[function.key], _plainness(test)), default=None)


def _in_turn(groups: Iterable[list[T]]) -> list[T]:
    return [each for turn in zip_longest(*groups) for each in turn if each is not None]
