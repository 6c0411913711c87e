"""Validates a task file by running it, and then has a reviewer check it. A review never grades."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.functions import prompts, selection
from pytest_unbenchmaxxed._categories.functions.cases import (
    LARGE_NUMBER,
    LARGE_SIZE,
    CaseGenerator,
    Input,
    SolvedCase,
    decided_by_rounding,
    require_deterministic,
    solve_all,
    well_typed,
)
from pytest_unbenchmaxxed._categories.functions.grading import FunctionGrader, time_limit
from pytest_unbenchmaxxed._categories.functions.problem import Problem, Solution, same_result
from pytest_unbenchmaxxed._categories.functions.selection import (
    MUTANTS,
    HiddenTests,
    choose_tests,
    sample_mutants,
)
from pytest_unbenchmaxxed._categories.kit import Ask, Weaknesses, arbitrate, audit, with_checks
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages import Language
from pytest_unbenchmaxxed._records import Difficulty, Recipe, Task
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive, stream
from pytest_unbenchmaxxed._values import decode

MIN_CAUGHT = 0.9
_SPARE_CASES = 50
_CODE_SECTIONS = ("Reference", "Generator", "Naive")


def _large_count(tests: int) -> int:
    return math.ceil(tests / 5)


@dataclass(repr=False)
class FunctionBuilder:
    """Builds one task."""

    language: Language
    sandbox: Sandbox
    recipe: Recipe
    tests: int
    own: bool

    def __post_init__(self) -> None:
        self.weaknesses = Weaknesses(self.own)

    def build(self, source: str) -> Task:
        file = taskfile.parse(source)
        spec = file.section("Spec", until=_CODE_SECTIONS)
        reference = Solution(self._code(file, "Reference", "solve"), self.language, self.sandbox)
        generator = self._code(file, "Generator", "generate_tests")
        difficulty = (file.difficulty if self.own else None) or self.recipe.difficulty
        if _reveals(spec, reference.code):
            self.weaknesses.add(
                "spec contains the reference", "Say in words what the result is; show no solution."
            )

        cases = self._cases(generator, reference, difficulty)
        examples = self._examples(cases)
        hidden = self._hidden_tests([case for case in cases if case not in examples], reference)
        large = [case for case in hidden.tests if case.input.large]
        self._judge(hidden, len(large), difficulty)
        require_deterministic(reference, [*examples, *hidden.tests])
        checks: dict[str, float | str] = {
            "cases": len(cases),
            "mutants": hidden.mutants,
            "mutants_caught": hidden.caught,
            "large_tests": len(large),
        }
        if difficulty == "hard" and large and file.has("Naive"):
            naive = Solution(self._code(file, "Naive", "solve"), self.language, self.sandbox)
            checks["naive_times_out"] = int(self._naive_times_out(naive, examples, large))

        problem = Problem(
            reference=reference.code,
            inputs=[case.input.text for case in hidden.tests],
            expected=[case.expected for case in hidden.tests],
            example_outputs=[case.expected for case in examples],
        )
        family = file.fields.get("family", "")
        return Task(
            prompt=self._prompt(spec, examples),
            tests=len(hidden.tests),
            data=problem.data(),
            spec=spec,
            checks=checks,
            features={"family": family} if family.isidentifier() and not self.own else {},
            weaknesses=self.weaknesses.found,
        )

    def _code(self, file: taskfile.TaskFile, section: str, function: str) -> str:
        name = section.lower()
        blocks = [code for code in file.blocks(section) if self.language.defines(code, function)]
        if not blocks:
            raise Rejected(
                f"{name} does not define {function}",
                f"The code block under `## {section}` must define `{function}`.",
            )
        if error := self.language.syntax_error(blocks[-1]):
            raise Rejected(f"syntax error in the {name}", f"The {name} has a syntax error: {error}")
        return blocks[-1]

    def _cases(self, code: str, reference: Solution, difficulty: Difficulty) -> list[SolvedCase]:
        wanted = self.tests + max(_SPARE_CASES, self.tests // 2)
        large_wanted = 0 if difficulty == "easy" else _large_count(self.tests)
        generator = CaseGenerator(code, derive(self.recipe.seed, "cases"), self.language, self.sandbox)
        inputs, reproducible = generator.draw(wanted, large_wanted)
        if not inputs:
            raise Rejected("generator yields no cases")
        if not reproducible:
            self.weaknesses.add(
                "generator is not reproducible from its seed",
                "The same seed gave different cases. Take all randomness from `rng`, "
                "and sort a set before you iterate over it or choose from it.",
            )
        cases = solve_all(reference, self._shortlist(self._legal(inputs, reference), 2 * wanted))
        fragile = decided_by_rounding(reference, [case for case in cases if case.input.size < LARGE_SIZE])
        if fragile:
            self.weaknesses.add(
                "float rounding decides a result",
                f"The result of {reference.quote(fragile[0].input.text)} depends on rounding error. "
                "State the task in integers.",
            )
        return [case for case in cases if case not in fragile] or cases

    def _legal(self, inputs: list[Input], reference: Solution) -> list[Input]:
        legal = well_typed(inputs, self.language.parameter_checks(reference.code))
        if 2 * len(legal) >= len(inputs):
            return legal
        stray = next(each for each in inputs if each not in legal)
        self.weaknesses.add(
            "generated inputs do not have the declared types",
            f"The generator made {reference.quote(stray.text)}, which does not fit the signature of `solve`. "
            "Each case is the list of all arguments, even if there is only one.",
        )
        return inputs

    def _shortlist(self, inputs: list[Input], most: int) -> list[Input]:
        """The inputs that are worth running: shuffled small ones, then the largest."""
        small = [each for each in inputs if not each.large]
        large = [each for each in inputs if each.large]
        stream(self.recipe.seed, "order").shuffle(small)
        shortest = sorted(small, key=lambda each: len(each.text))[: self.tests]
        small = list(dict.fromkeys([*small[:most], *shortest]))
        large.sort(key=lambda each: -len(each.text))
        fifth = 2 * _large_count(self.tests)
        # Where small inputs run short, the least of the large ones stand in.
        stand_ins = large[fifth:][::-1][: max(0, most // 2 - len(small))]
        return [*small, *stand_ins[::-1], *large[:fifth]]

    def _examples(self, cases: list[SolvedCase]) -> list[SolvedCase]:
        small = [case for case in cases if not case.input.large]
        count = min(selection.EXAMPLES, len(cases) // 2) if self.own else selection.EXAMPLES
        examples = selection.choose_examples(small if len(small) >= count else cases, count)
        if len(cases) < self.tests + selection.EXAMPLES:
            self.weaknesses.add(
                "too few distinct tests",
                f"The generator gave {len(cases)} distinct valid cases over many seeds, but "
                f"{self.tests + selection.EXAMPLES} are needed. Use `rng` to vary every argument.",
            )
        elif len(examples) < count:
            self.weaknesses.add(
                "no cases short enough to be examples",
                "Most cases should be small, with arguments and result that fit on a line or two.",
            )
        return examples

    def _hidden_tests(self, cases: list[SolvedCase], reference: Solution) -> HiddenTests:
        count = min(self.tests, len(cases))
        cap = selection.constant_allowance(cases, count)
        largest = sorted((case for case in cases if case.input.large), key=lambda x: -len(x.input.text))
        large = largest[: _large_count(count)]
        if large and selection.best_constant(large)[1] > max(1, cap - 1):
            large = selection.varied(largest, len(large))
        pool = [case for case in cases if not case.input.large]
        if len(pool) < count + _SPARE_CASES // 2:
            pool += [case for case in reversed(largest) if case not in large]
        mutants = sample_mutants(reference, stream(self.recipe.seed, "mutants"), MUTANTS, pool)
        pool = selection.edges_first(pool, max(1, count // 6))
        return choose_tests(mutants, pool, large[::-1], count - len(large), cap)

    def _judge(self, hidden: HiddenTests, large: int, difficulty: Difficulty) -> None:
        tests = len(hidden.tests)
        answer, passed = selection.best_constant(hidden.tests)
        if passed > selection.constant_allowance(hidden.tests, tests):
            self.weaknesses.add(
                "a constant answer scores too high",
                f"Always returning `{self.language.literal(answer, 200)}` passes {passed} of {tests} tests. "
                "Construct inputs, small and large, whose results differ.",
            )
        if difficulty != "easy" and large < _large_count(tests):
            self.weaknesses.add(
                "too few large tests",
                f"The generator gave {large} distinct large cases, but {_large_count(tests)} are needed. "
                f"A large case holds at least {LARGE_SIZE:,} items or characters or, if all arguments are "
                f"numbers, one of {LARGE_NUMBER:,} or more. Yield two random ones in every call.",
            )
        if hidden.caught < MIN_CAUGHT * hidden.mutants:
            self.weaknesses.add(
                "hidden tests miss too many mutants",
                f"The tests catch {hidden.caught} of {hidden.mutants} slips planted in the reference. "
                "Generate cases in which several rules and boundaries matter at once.",
            )

    def _naive_times_out(
        self, naive: Solution, examples: Sequence[SolvedCase], large: Sequence[SolvedCase]
    ) -> bool:
        """It has to be right on the examples, or its slowness would prove nothing."""
        cases = [*examples, *reversed(large)]
        limits = [1.0] * len(examples) + [time_limit(case.seconds) for case in reversed(large)]
        with naive.run([case.input.text for case in cases], limits) as calls:
            for case, call in zip(cases, calls, strict=True):
                if call.status in ("timeout", "memory") and case in large:
                    return True
                if call.status != "ok" or not same_result(case.expected, call.value):
                    raise Rejected(
                        "naive solution disagrees with the reference",
                        f"They differ on {naive.quote(case.input.text)}.",
                    )
        self.weaknesses.add("naive solution is fast enough", "Make the large cases larger, or harder for it.")
        return False

    def _prompt(self, spec: str, examples: Sequence[SolvedCase]) -> str:
        language, limit = self.language, 10 * selection.LONGEST_EXAMPLE
        lines = [
            f"{language.call('solve', case.input.arguments, limit)}\n"
            f"-> {language.literal(case.result, limit)}"
            for case in examples
        ]
        shown = fenced("\n\n".join(lines), "text") if lines else "There are none."
        return prompts.contestant(language, spec, shown)


def _reveals(spec: str, reference: str) -> bool:
    """Whether most of the reference's working lines stand in the spec, however they are spaced."""
    declaration = re.compile(r"\s*(?:def |function |import |from |#|//)")
    text = "".join(spec.split())
    lines = ["".join(line.split()) for line in reference.split("\n") if not declaration.match(line)]
    # A docstring may well repeat the spec; only lines with operators or brackets are taken for code.
    code = [line for line in lines if re.search(r"[=(\[]|^return|:$", line)]
    whole = "".join(reference.split())
    shown = sum(len(line) for line in code if line in text)
    return whole in text or (shown >= 20 and shown >= 0.7 * sum(map(len, code)))


_AUDITED_INPUTS = 12
_READABLE = 2000
_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous", "ILLEGAL": "an input is outside the spec's bounds"}


@dataclass(frozen=True, repr=False)
class Review:
    task: Task
    seed: str
    language: Language
    grader: FunctionGrader
    ask: Ask
    sandbox: Sandbox

    def run(self) -> Task:
        problem = Problem.of(self.task)
        audited = audit(self.task, self.ask, self._audit_prompt(problem), _OBJECTIONS)
        return with_checks(audited, blind_solve=self._solve_blind(problem))

    def _audit_prompt(self, problem: Problem) -> str:
        readable = sorted((text for text in problem.inputs if len(text) <= _READABLE // 2), key=len)
        half = _AUDITED_INPUTS // 2
        others = readable[half:]
        shown = [*readable[:half], *others[:: -(len(others) // half + 1)][::-1]]
        calls = [self.language.call("solve", decode(text), _READABLE) for text in shown]
        largest = ", ".join(map(_outline, decode(max(problem.inputs, key=len))))
        return prompts.audit(self.task.prompt, fenced("\n".join(calls), "text"), largest)

    def _solve_blind(self, problem: Problem) -> str:
        """How the reviewer's own solution fared, if the task survives it."""
        code = self.language.extract(self.ask(self.task.prompt), "solve")
        code = code or self.language.extract(self.ask(self.task.prompt), "solve")
        if code is None:
            return "no code"
        graded = self.grader.grade(problem, code, self.sandbox)
        if all(outcome.verdict == "pass" for outcome, _ in graded):
            return "agreed"
        # Slowness says nothing about the spec. A crash may: the input could be one that the spec rules out.
        disputed = [
            (not outcome.fingerprint, len(problem.inputs[test]), test)
            for test, (outcome, _) in enumerate(graded)
            if outcome.verdict in ("wrong", "crash")
            and len(problem.inputs[test]) + len(problem.expected[test]) <= _READABLE
        ]
        if not disputed:
            return "failed on large tests only"
        failed, _, test = min(disputed)
        self._arbitrate(problem, test, None if failed else graded[test][1].value)
        return "reviewer was wrong"

    def _arbitrate(self, problem: Problem, test: int, actual: str | None) -> None:
        quoted = self.language.call("solve", decode(problem.inputs[test]), 2 * _READABLE)
        expected = self.language.literal(decode(problem.expected[test]), 2 * _READABLE)
        other = "(no result: the program failed)"
        if actual is not None:
            other = self.language.literal(decode(actual), 2 * _READABLE)
        prompt = partial(prompts.arbitration, self.task.spec, quoted)
        if lost := arbitrate(self.ask, prompt, (expected, other), _OBJECTIONS, stream(self.seed, "side")):
            side, reasons = lost
            raise Rejected(
                "reference contradicts the spec",
                f"For `{quoted}` the reference returns `{expected}` (result {side}). "
                f"A reviewer who worked it out from the spec wrote:\n\n{reasons}",
            )


def _outline(argument: Any) -> str:
    if isinstance(argument, str):
        return f"a string of {len(argument):,} characters"
    if isinstance(argument, list | tuple | set | dict):
        return f"a collection of {len(argument):,} items"
    huge = isinstance(argument, int) and argument.bit_length() > 1000
    return f"an integer of {argument.bit_length():,} bits" if huge else repr(argument)
