"""Chooses the public examples from the cases, and the hidden tests by the mutants that they catch."""

import dataclasses
import heapq
import itertools
import random
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_unbenchmaxxed._categories.functions.cases import SolvedCase
from pytest_unbenchmaxxed._categories.functions.problem import Solution, same_result
from pytest_unbenchmaxxed._languages import OUT_OF_STEPS
from pytest_unbenchmaxxed._values import matches

EXAMPLES = 3
SHORT_EXAMPLE = 300
LONGEST_EXAMPLE = 3000
MUTANTS = 20
_SHORTEST_LIMIT = 0.03
_SECONDS_IN_ALL = 10.0
_FIRST_BATCH = 10
_QUICK_SECONDS = 0.002
_YES_OR_NO = {"yes", "no", "true", "false"}


def choose_examples(cases: Sequence[SolvedCase], count: int) -> list[SolvedCase]:
    """Short but not the shortest, which are the edge cases; with different results where possible."""
    by_length = sorted(cases, key=lambda case: len(case.input.text))
    rank = {case: position / len(cases) for position, case in enumerate(by_length)}
    fitting = [case for case in cases if _length(case) <= LONGEST_EXAMPLE]
    chosen: list[SolvedCase] = []

    def cost(case: SolvedCase) -> tuple[bool, bool, bool, bool, float]:
        return (
            _is_edge(case) or rank[case] < 0.1,
            _length(case) > SHORT_EXAMPLE,
            any(case.group == other.group for other in chosen),
            not isinstance(case.result, bool) and (not case.result or case.result == -1),
            abs(rank[case] - 0.3 - 0.1 * len(chosen)),
        )

    while fitting and len(chosen) < count:
        chosen.append(min(fitting, key=cost))
        fitting.remove(chosen[-1])
    return chosen


def _length(case: SolvedCase) -> int:
    return len(case.input.text) + len(case.expected)


def _is_edge(case: SolvedCase) -> bool:
    arguments = case.input.arguments
    first_is_tiny = bool(arguments) and hasattr(arguments[0], "__len__") and len(arguments[0]) < 2
    return first_is_tiny or any(argument in ("", [], (), {}) for argument in arguments)


def constant_allowance(cases: Sequence[SolvedCase], tests: int) -> int:
    """How many of `tests` one constant answer may pass: 30%, or 60% for a yes/no task."""
    if all(
        isinstance(case.result, bool) or (isinstance(case.result, str) and case.result.lower() in _YES_OR_NO)
        for case in cases
    ):
        return max(tests * 6 // 10, (tests + 1) // 2)
    return max(tests * 3 // 10, 1)


def best_constant(cases: Sequence[SolvedCase]) -> tuple[object, int]:
    """The constant answer that passes the most cases, and how many."""
    counts = Counter(case.expected for case in cases)
    results = {case.expected: case.result for case in cases}
    floats = sorted(result for result in results.values() if isinstance(result, float))
    # Within the tolerance, a number between two expected floats can pass for both.
    between = [low / 2 + high / 2 for low, high in itertools.combinations(floats, 2) if high - low < 2e-6]
    between = between[:: len(between) // 100 + 1]

    def passed(answer: object) -> int:
        return sum(counts[text] for text, result in results.items() if matches(result, answer))

    return max(((answer, passed(answer)) for answer in [*results.values(), *between]), key=lambda x: x[1])


def varied(cases: Sequence[SolvedCase], count: int, beside: Sequence[SolvedCase] = ()) -> list[SolvedCase]:
    """Up to `count` cases, each time the earliest of those whose result is rarest so far."""
    used = Counter(case.group for case in beside)
    taken = set(beside)
    ranked = []
    for position, case in enumerate(cases):
        if case not in taken:
            ranked.append((used[case.group], position))
            used[case.group] += 1
    return [cases[position] for _, position in heapq.nsmallest(count, ranked)]


def edges_first(cases: Sequence[SolvedCase], count: int) -> list[SolvedCase]:
    """The same cases, with the `count` shortest moved to the front."""
    shortest = sorted(cases, key=lambda case: len(case.input.text))[:count]
    return list(dict.fromkeys([*shortest, *cases]))


def _covering(
    catchers: Sequence[Sequence[SolvedCase]], room: int, beside: Sequence[SolvedCase], cap: int
) -> list[SolvedCase]:
    """Greedily, at most `room` cases that catch the most mutants, with at most `cap` of one result."""
    used = Counter(case.group for case in beside)
    chosen: list[SolvedCase] = []
    left = [cases for cases in catchers if set(beside).isdisjoint(cases)]
    while len(chosen) < room:
        votes = Counter(case for cases in left for case in cases if used[case.group] < cap)
        if not votes:
            break
        best = votes.most_common(1)[0][0]
        chosen.append(best)
        used[best.group] += 1
        left = [cases for cases in left if best not in cases]
    return chosen


@dataclass(frozen=True, repr=False)
class HiddenTests:
    tests: list[SolvedCase]
    mutants: int
    """Those that some generated case tells from the reference."""
    caught: int


@dataclass(repr=False)
class _MutantRun:
    catchers: list[SolvedCase] = field(default_factory=list)
    seconds: float = 0.0
    stuck: bool = False


def sample_mutants(
    reference: Solution, rng: random.Random, count: int, cases: Sequence[SolvedCase] = ()
) -> list[Solution]:
    """If `cases` are so quick that the reference takes few steps on them, loops are cut short."""
    language = reference.language
    quick = bool(cases) and statistics.median(case.seconds for case in cases) < _QUICK_SECONDS
    codes = ((quick and language.bounded_mutants) or language.mutants)(reference.code)
    return [dataclasses.replace(reference, code=code) for code in rng.sample(codes, min(count, len(codes)))]


def choose_tests(
    mutants: Sequence[Solution], pool: Sequence[SolvedCase], large: Sequence[SolvedCase], room: int, cap: int
) -> HiddenTests:
    """`room` cases of the pool, and then the `large` ones.

    Most mutants fall to one of the first few cases, so each runs only until it is caught. Only when
    those catchers do not all fit is every mutant run on every case.
    """
    order = varied(pool, len(pool), large)
    catchers = _first_catchers(mutants, order)
    chosen = _covering(list(catchers.values()), room, large, cap)
    if any(set(chosen).isdisjoint(cases) for cases in catchers.values()):
        catchers = {
            number: _try(mutants[number], large[:1]).catchers
            or _try(mutants[number], order).catchers
            or first
            for number, first in catchers.items()
        }
        chosen = _covering(list(catchers.values()), room, large, cap)
    chosen += varied(pool, room - len(chosen), [*large, *chosen])
    tests = [*sorted(chosen, key=lambda case: len(case.input.text)), *large]
    caught = sum(
        not set(tests).isdisjoint(cases) or bool(_try(mutants[number], large, first=True).catchers)
        for number, cases in catchers.items()
    )
    return HiddenTests(tests, len(catchers), caught)


def _first_catchers(mutants: Sequence[Solution], order: Sequence[SolvedCase]) -> dict[int, list[SolvedCase]]:
    found = {}
    spent = 0.0
    for number, mutant in enumerate(mutants):
        # The sandbox runs ahead of what is read, so the first few cases go alone.
        for batch in (order[:_FIRST_BATCH], order[_FIRST_BATCH:]):
            run = _try(mutant, batch, first=True)
            spent += run.seconds
            if run.catchers:
                found[number] = run.catchers
            if run.catchers or run.stuck:
                break
        if spent > _SECONDS_IN_ALL:
            break
    return found


def _try(mutant: Solution, cases: Sequence[SolvedCase], *, first: bool = False) -> _MutantRun:
    """Running out of time or memory catches nothing, since that would depend on the machine."""
    run = _MutantRun()
    if not cases:
        return run
    limits = [max(10 * case.seconds, _SHORTEST_LIMIT) for case in cases]
    with mutant.run([case.input.text for case in cases], limits) as calls:
        for case, call in zip(cases, calls, strict=True):
            run.seconds += call.seconds
            run.stuck = call.status in ("timeout", "memory") or OUT_OF_STEPS in call.detail
            if not run.stuck and (call.status != "ok" or not same_result(case.expected, call.value)):
                run.catchers.append(case)
            if run.stuck or (first and run.catchers):
                break
    return run
