"""Picks hidden tests by the mutants of the reference that they catch."""

import dataclasses
import random
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.functions.cases import Case, Solution
from pytest_unbenchmaxxed._categories.functions.problem import same_result
from pytest_unbenchmaxxed._categories.functions.selection import covering, varied

MUTANTS = 24
_SHORTEST_LIMIT = 0.03
_SECONDS_IN_ALL = 10.0


@dataclass(frozen=True, repr=False)
class Choice:
    tests: list[Case]
    mutants: int
    """Those that some generated case tells from the reference."""
    caught: int


def sample_mutants(reference: Solution, rng: random.Random, count: int) -> list[Solution]:
    codes = reference.language.mutants(reference.code)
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
            number: _catchers(mutants[number], large[:1])[0] or _catchers(mutants[number], order)[0] or first
            for number, first in catchers.items()
        }
        chosen = covering(list(catchers.values()), room, large, cap)
    chosen += varied(pool, room - len(chosen), [*large, *chosen])
    tests = [*sorted(chosen, key=lambda case: len(case.input.text)), *large]
    caught = sum(
        not set(tests).isdisjoint(cases) or bool(_catchers(mutants[number], large, first=True)[0])
        for number, cases in catchers.items()
    )
    return Choice(tests, len(catchers), caught)


def _first_catchers(mutants: Sequence[Solution], order: Sequence[Case]) -> dict[int, list[Case]]:
    found = {}
    spent = 0.0
    for number, mutant in enumerate(mutants):
        cases, seconds = _catchers(mutant, order, first=True)
        if cases:
            found[number] = cases
        spent += seconds
        if spent > _SECONDS_IN_ALL:
            break
    return found


def _catchers(mutant: Solution, cases: Sequence[Case], *, first: bool = False) -> tuple[list[Case], float]:
    """The cases on which the mutant is wrong or crashes, and the CPU time it took.

    Running out of time or memory ends the search and catches nothing: that would depend on the machine.
    """
    found: list[Case] = []
    seconds = 0.0
    if not cases:
        return found, seconds
    limits = [max(10 * case.seconds, _SHORTEST_LIMIT) for case in cases]
    with mutant.run([case.input.text for case in cases], limits) as calls:
        for case, call in zip(cases, calls, strict=True):
            seconds += call.seconds
            if call.status in ("timeout", "memory"):
                break
            if call.status != "ok" or not same_result(case.expected, call.value):
                found.append(case)
                if first:
                    break
    return found, seconds
