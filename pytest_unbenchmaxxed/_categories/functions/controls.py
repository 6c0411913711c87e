"""The code that the floor and mutant controls hand in."""

from collections import Counter
from collections.abc import Sequence

from pytest_unbenchmaxxed._categories.functions.cases import Solution, loaded
from pytest_unbenchmaxxed._categories.functions.grading import FLOOR_SECONDS, Grader
from pytest_unbenchmaxxed._categories.functions.language import Language
from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._categories.functions.strength import sample_mutants
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._values import decode

_TRIED_MUTANTS = 40
_TRIED_TESTS = 40
_GOOD_SHARE = (0.04, 0.3)


def commonest_example(problem: Problem, language: Language) -> str:
    outputs = Counter(problem.example_outputs).most_common(1)
    return language.constant(problem.function, decode(outputs[0][0]) if outputs else None)


def slipped_reference(problem: Problem, language: Language, seed: str, sandbox: Sandbox) -> str:
    """A mutant that fails some of the tests but far from all; failing that, the nearest to it."""
    by_length = sorted(range(len(problem.inputs)), key=lambda test: len(problem.inputs[test]))
    small = by_length[: len(by_length) - len(by_length) // 5]
    small = [test for test in small if not problem.is_digest(problem.expected[test])] or small
    tests = small[:: len(small) // _TRIED_TESTS + 1]
    reference = Solution(problem.reference, language, sandbox, problem.function)
    low, high = _GOOD_SHARE
    best, least_distance = None, 2.0
    for mutant in sample_mutants(reference, stream(seed, "slip"), _TRIED_MUTANTS):
        share = _failed_share(loaded(problem, mutant.code, language, sandbox), problem, tests)
        distance = max(low - share, share - high, 0.0)
        if share and distance < least_distance and not _excused(mutant, problem):
            best, least_distance = mutant.code, distance
        if not least_distance:
            break
    return best or commonest_example(problem, language)


def _failed_share(mutant: Solution, problem: Problem, tests: Sequence[int]) -> float:
    """Zero for a mutant that loops, which would be slow to grade."""
    failed = 0
    with mutant.run([problem.inputs[test] for test in tests], [FLOOR_SECONDS] * len(tests)) as calls:
        for test, call in zip(tests, calls, strict=True):
            if call.status in ("timeout", "memory"):
                return 0.0
            failed += call.status != "ok" or not problem.accepts(problem.expected[test], call.value)
    return failed / len(tests)


def _excused(mutant: Solution, problem: Problem) -> bool:
    """A data set's own check may accept results that differ from the reference's."""
    if not problem.judge:
        return False
    graded = Grader(mutant.language).grade(problem, mutant.code, mutant.sandbox)
    return all(outcome.verdict == "pass" for outcome, _ in graded)
