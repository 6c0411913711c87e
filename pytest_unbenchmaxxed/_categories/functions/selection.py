"""Chooses the public examples and the hidden tests from the generated cases."""

import heapq
import itertools
from collections import Counter
from collections.abc import Sequence

from pytest_unbenchmaxxed._categories.functions.cases import Case
from pytest_unbenchmaxxed._values import matches

EXAMPLES = 3
SHORT_EXAMPLE = 300
LONGEST_EXAMPLE = 3000
_YES_OR_NO = {"yes", "no", "true", "false"}


def choose_examples(cases: Sequence[Case], count: int) -> list[Case]:
    """Short but not the shortest, which are the edge cases; with different results where possible."""
    by_length = sorted(cases, key=lambda case: len(case.input.text))
    rank = {case: position / len(cases) for position, case in enumerate(by_length)}
    fitting = [case for case in cases if _length(case) <= LONGEST_EXAMPLE]
    chosen: list[Case] = []

    def cost(case: Case) -> tuple[bool, bool, bool, bool, float]:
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


def _length(case: Case) -> int:
    return len(case.input.text) + len(case.expected)


def _is_edge(case: Case) -> bool:
    arguments = case.input.arguments
    first_is_tiny = bool(arguments) and hasattr(arguments[0], "__len__") and len(arguments[0]) < 2
    return first_is_tiny or any(argument in ("", [], (), {}) for argument in arguments)


def constant_allowance(cases: Sequence[Case], tests: int) -> int:
    """How many of `tests` one constant answer may pass: 30%, or 60% for a yes/no task."""
    if all(
        isinstance(case.result, bool) or (isinstance(case.result, str) and case.result.lower() in _YES_OR_NO)
        for case in cases
    ):
        return max(tests * 6 // 10, (tests + 1) // 2)
    return max(tests * 3 // 10, 1)


def best_constant(cases: Sequence[Case]) -> tuple[object, int]:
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


def varied(cases: Sequence[Case], count: int, beside: Sequence[Case] = ()) -> list[Case]:
    """Up to `count` cases, each time the earliest of those whose result is rarest so far."""
    used = Counter(case.group for case in beside)
    taken = set(beside)
    ranked = []
    for position, case in enumerate(cases):
        if case not in taken:
            ranked.append((used[case.group], position))
            used[case.group] += 1
    return [cases[position] for _, position in heapq.nsmallest(count, ranked)]


def edges_first(cases: Sequence[Case], count: int) -> list[Case]:
    shortest = sorted(cases, key=lambda case: len(case.input.text))[:count]
    return list(dict.fromkeys([*shortest, *cases]))


def covering(catchers: Sequence[Sequence[Case]], room: int, beside: Sequence[Case], cap: int) -> list[Case]:
    """Greedily, at most `room` cases that catch the most mutants, with at most `cap` of one result."""
    used = Counter(case.group for case in beside)
    chosen: list[Case] = []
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
