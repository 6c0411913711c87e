"""The function categories, which differ in their language alone, and the code that controls hand in."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from pytest_unbenchmaxxed._categories.functions import prompts
from pytest_unbenchmaxxed._categories.functions.building import FunctionBuilder, Review
from pytest_unbenchmaxxed._categories.functions.grading import FLOOR_SECONDS, FunctionGrader
from pytest_unbenchmaxxed._categories.functions.problem import Problem, Solution, loaded
from pytest_unbenchmaxxed._categories.functions.samples import program_of
from pytest_unbenchmaxxed._categories.functions.selection import sample_mutants
from pytest_unbenchmaxxed._categories.protocol import Category, Control, Miss, Rejected, Workspace
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._languages import Language
from pytest_unbenchmaxxed._languages.javascript import JAVASCRIPT, mutants
from pytest_unbenchmaxxed._languages.python import PYTHON
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task, Verdict
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._values import NotAValue, decode

_SHOWN = 2000
_COMPARED = 10_000_000
_CONTEXT = 60
_TRIED_MUTANTS = 40
_TRIED_TESTS = 40
_GOOD_SHARE = (0.04, 0.3)
_OVER_A_LIMIT = {"timeout": Call("timeout", 0.0), "memory": Call("memory", 0.0)}


class FunctionCategory(Category):
    """A subclass gives a name, a description and a `language`, whose rules stand in `prompts`."""

    group = "coding"
    language: ClassVar[Language]

    def __init__(self) -> None:
        self._grader = FunctionGrader(self.language)

    def compose(self, recipe: Recipe) -> str:
        return compose(self.name, recipe)

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        return prompts.teacher(self.language, recipe, tests)

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        return FunctionBuilder(self.language, sandbox, recipe, tests, own).build(source)

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        return Review(task, recipe.seed, self.language, self._grader, ask, sandbox).run()

    def workspace(self, task: Task) -> Workspace:
        file = self.language.answer_file
        return Workspace(prompt=f"{task.prompt}\n\n{prompts.workspace(file)}", answer_file=file)

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        problem = Problem.of(task)
        if name == "reference":
            code = problem.reference
        elif name == "examples":
            code = _commonest_example(problem, self.language)
        else:
            code = _slipped_reference(problem, self.language, seed, sandbox)
        return Answer(text=fenced(code, self.language.runner))

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        if graded := self._graded(Problem.of(task), answer, sandbox):
            return [outcome for outcome, _ in graded]
        return [Outcome(verdict="no-code")] * task.tests

    def _graded(self, problem: Problem, answer: Answer, sandbox: Sandbox) -> list[tuple[Outcome, Call]]:
        """Empty for an answer without code."""
        problem, code = self._code(problem, answer)
        return [] if code is None else self._grader.grade(problem, code, sandbox)

    def _code(self, problem: Problem, answer: Answer) -> tuple[Problem, str | None]:
        """With the problem to run it on: a sample's program is whole, and gets no preamble."""
        if problem.public and answer.sample:
            if program := program_of(answer, problem):
                return dataclasses.replace(problem, preamble="", for_sample=True), program
            problem = dataclasses.replace(problem, for_sample=True)
        return problem, self.language.extract(answer.text, problem.function)

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        problem = Problem.of(task)
        if not (graded := self._graded(problem, answer, sandbox)):
            return f"The answer holds no code that defines {problem.function}."
        missed = [test for test, (outcome, _) in enumerate(graded) if outcome.verdict != "pass"]
        if not missed:
            return "Every hidden test passes."
        test = min(missed, key=lambda test: len(problem.inputs[test]))
        outcome, call = graded[test]
        miss = self._miss(problem, test, call)
        return (
            f"{len(missed)} of {task.tests} hidden tests fail. "
            f"The smallest is h{test + 1:02}: {outcome.verdict}\n"
            f"input:    {miss.input}\n"
            f"expected: {miss.expected}\n"
            f"actual:   {miss.got}"
        )

    def failing_tests(
        self, task: Task, answer: Answer, verdicts: Mapping[int, Verdict], sandbox: Sandbox
    ) -> list[Miss]:
        """The smallest of each verdict, and the first. Only these run again, unless they met a limit."""
        problem, code = self._code(Problem.of(task), answer)
        if code is None:
            return [Miss(note=f"The answer holds no code that defines {problem.function}.")]
        smallest: dict[Verdict, int] = {}
        for number in sorted(verdicts, key=lambda number: len(problem.inputs[number - 1])):
            smallest.setdefault(verdicts[number], number - 1)
        tests = list(dict.fromkeys([*smallest.values(), min(verdicts) - 1]))
        calls = {test: _OVER_A_LIMIT[why] for test in tests if (why := verdicts[test + 1]) in _OVER_A_LIMIT}
        if rerun := [test for test in tests if test not in calls]:
            solution = loaded(problem, code, self.language, sandbox)
            with solution.run([problem.inputs[test] for test in rerun]) as running:
                calls |= zip(rerun, running, strict=True)
        if any(c.status == "ok" and problem.accepts(problem.expected[t], c.value) for t, c in calls.items()):
            # The code may keep state from one test to the next.
            graded = self._graded(Problem.of(task), answer, sandbox)
            calls = {test: graded[test][1] for test in tests if graded[test][0].verdict != "pass"}
        return [self._miss(problem, test, calls[test]) for test in tests if test in calls]

    def graded_text(self, task: Task, answer: Answer) -> tuple[str, str]:
        return self._code(Problem.of(task), answer)[1] or "", self.language.runner

    def _miss(self, problem: Problem, test: int, call: Call) -> Miss:
        language = self.language
        got = f"no value ({call.status}) {call.detail!r}" if call.detail else f"no value ({call.status})"
        expected = language.literal(wanted := decode(problem.expected[test]), _SHOWN)
        if call.status == "ok":
            with contextlib.suppress(NotAValue):
                got = language.literal(given := decode(call.value), _SHOWN)
                if got[: _SHOWN // 2] == expected[: _SHOWN // 2] and len(got) >= _SHOWN:
                    expected, got = _where_they_part(
                        *(language.literal(v, _COMPARED) for v in (wanted, given))
                    )
        return Miss(
            test + 1,
            input=language.call(problem.function, decode(problem.inputs[test]), _SHOWN),
            expected=expected,
            got=got,
        )


def _where_they_part(one: str, other: str) -> list[str]:
    """Cut after their start, two long results could look the same."""
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    start = max(0, next(differing, min(len(one), len(other))) - _CONTEXT)
    end = start + _SHOWN
    return [
        f"[{start:,} equal characters] {text[start:end]}{'...' * (len(text) > end)}" for text in (one, other)
    ]


class PythonCategory(FunctionCategory):
    name = "python"
    description = "Write one Python function from a spec; hidden tests compare what it returns."
    language = PYTHON


class JavaScriptCategory(FunctionCategory):
    name = "javascript"
    description = "Write one JavaScript function from a spec; hidden tests run it in Node."
    language = JAVASCRIPT

    def check(self, sandbox: Sandbox) -> None:
        sandbox.check(self.language.runner)

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        task = super().build(source, recipe, tests, sandbox, own=own)
        problem = Problem.of(task)
        _require_exact(problem, Solution(problem.reference, self.language, sandbox))
        problem = dataclasses.replace(problem, expected=mutants.with_tolerance(problem.expected))
        return task.model_copy(update={"data": problem.data()})


def _require_exact(problem: Problem, reference: Solution) -> None:
    """A result may pass 2^53, as a BigInt. An argument may not: its type would vary with its size."""
    if any(mutants.leaves_range(text, (int, float)) for text in problem.inputs):
        raise Rejected(
            "an argument leaves 2^53",
            "Keep every number in the arguments below 2^53, or pass long integers as decimal strings.",
        )
    if any(mutants.leaves_range(text, (float,)) for text in [*problem.expected, *problem.example_outputs]):
        raise Rejected(
            "a result leaves 2^53",
            "The reference returns a Number past 2^53, which is rounded. Use BigInt, or lower the bounds.",
        )
    guarded = mutants.guard_remainders(reference.code)
    if guarded == reference.code:
        return
    with dataclasses.replace(reference, code=f"{guarded}\n{mutants.GUARD}").run(problem.inputs) as calls:
        if any(mutants.ROUNDED in call.detail for call in calls):
            raise Rejected(
                "the reference takes a remainder past 2^53",
                "The left side of a `%` in the reference is a Number past 2^53, so it is already rounded. "
                "Multiply with BigInt, or choose a modulus below 90,000,000.",
            )


def _commonest_example(problem: Problem, language: Language) -> str:
    outputs = Counter(problem.example_outputs).most_common(1)
    return language.constant(problem.function, decode(outputs[0][0]) if outputs else None)


def _slipped_reference(problem: Problem, language: Language, seed: str, sandbox: Sandbox) -> str:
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
    return best or _commonest_example(problem, language)


def _failed_share(mutant: Solution, problem: Problem, tests: Sequence[int]) -> float:
    """Zero for a mutant that loops, which would be slow to grade."""
    failed = 0
    with mutant.run([problem.inputs[test] for test in tests], FLOOR_SECONDS) as calls:
        for test, call in zip(tests, calls, strict=True):
            if call.status in ("timeout", "memory"):
                return 0.0
            failed += call.status != "ok" or not problem.accepts(problem.expected[test], call.value)
    return failed / len(tests)


def _excused(mutant: Solution, problem: Problem) -> bool:
    """A data set's own check may accept results that differ from the reference's."""
    if not problem.judge:
        return False
    graded = FunctionGrader(mutant.language).grade(problem, mutant.code, mutant.sandbox)
    return all(outcome.verdict == "pass" for outcome, _ in graded)
