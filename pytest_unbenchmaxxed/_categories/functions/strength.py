"""Picks hidden tests by the mutants of the reference that they catch."""

import dataclasses
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_unbenchmaxxed._categories.functions.cases import Case, Solution
from pytest_unbenchmaxxed._categories.functions.language import OUT_OF_STEPS
from pytest_unbenchmaxxed._categories.functions.problem import same_result
from pytest_unbenchmaxxed._categories.functions.selection import covering, varied

MUTANTS = 20
_SHORTEST_LIMIT = 0.03
_SECONDS_IN_ALL = 10.0
_FIRST_BATCH = 10
_QUICK_SECONDS = 0.002


@dataclass(frozen=True, repr=False)
class Choice:
    tests: list[Case]
    mutants: int
    """Those that some generated case tells from the reference."""
    caught: int


@dataclass(repr=False)
class _Trial:
    catchers: list[Case] = field(default_factory=list)
    seconds: float = 0.0
    stuck: bool = False


def sample_mutants(
    reference: Solution, rng: random.Random, count: int, cases: Sequence[Case] = ()
) -> list[Solution]:
    """If `cases` are so quick that the reference takes few steps on them, loops are cut short."""
    language = reference.language
    quick = bool(cases) and statistics.median(case.seconds for case in cases) < _QUICK_SECONDS
    codes = ((quick and language.bounded_mutants) or language.mutants)(reference.code)
    return [dataclasses.replace(reference, code=code) for code in rng.sample(codes, min(count, len(codes)))]


def choose_tests(
    mutants: Sequence[Solution], pool: Sequence[Case], large: Sequence[Case], room: int, cap: int
) -> Choice:
    """`room` cases of the pool, and then the `large` ones.

    Most mutants fall to one of the first few cases, so each runs only until it is caught. Only when
    those catchers do not all fit is every mutant run on every case.
    """
    order = varied(pool, len(pool), large)
    catchers = _first_catchers(mutants, order)
    chosen = covering(list(catchers.values()), room, large, cap)
    if any(set(chosen).isdisjoint(cases) for cases in catchers.values()):
        catchers = {
            number: _try(mutants[number], large[:1]).catchers
            or _try(mutants[number], order).catchers
            or first
            for number, first in catchers.items()
        }
        chosen = covering(list(catchers.values()), room, large, cap)
    chosen += varied(pool, room - len(chosen), [*large, *chosen])
    tests = [*sorted(chosen, key=lambda case: len(case.input.text)), *large]
    caught = sum(
        not set(tests).isdisjoint(cases) or bool(_try(mutants[number], large, first=True).catchers)
        for number, cases in catchers.items()
    )
    return Choice(tests, len(catchers), caught)


def _first_catchers(mutants: Sequence[Solution], order: Sequence[Case]) -> dict[int, list[Case]]:
    found = {}
    spent = 0.0
    for number, mutant in enumerate(mutants):
        # The sandbox runs ahead of what is read, so the first few cases go alone.
        for batch in (order[:_FIRST_BATCH], order[_FIRST_BATCH:]):
            trial = _try(mutant, batch, first=True)
            spent += trial.seconds
            if trial.catchers:
                found[number] = trial.catchers
            if trial.catchers or trial.stuck:
                break
        if spent > _SECONDS_IN_ALL:
            break
    return found


def _try(mutant: Solution, cases: Sequence[Case], *, first: bool = False) -> _Trial:
    """Running out of time or memory catches nothing, since that would depend on the machine."""
    trial = _Trial()
    if not cases:
        return trial
    limits = [max(10 * case.seconds, _SHORTEST_LIMIT) for case in cases]
    with mutant.run([case.input.text for case in cases], limits) as calls:
        for case, call in zip(cases, calls, strict=True):
            trial.seconds += call.seconds
            trial.stuck = call.status in ("timeout", "memory") or OUT_OF_STEPS in call.detail
            if not trial.stuck and (call.status != "ok" or not same_result(case.expected, call.value)):
                trial.catchers.append(case)
            if trial.stuck or (first and trial.catchers):
                break
    return trial
