"""The `search` category: each rung of each hidden instance is one hidden test."""

import json
from collections.abc import Callable, Mapping, Sequence

from pytest_unbenchmaxxed._categories.protocol import Category, Control, Miss, Rejected, Workspace
from pytest_unbenchmaxxed._categories.search import prompts
from pytest_unbenchmaxxed._categories.search.building import build
from pytest_unbenchmaxxed._categories.search.problem import (
    RUNGS,
    Instance,
    Problem,
    Trial,
    allowance,
    attempt,
)
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._families.assembly import assemble
from pytest_unbenchmaxxed._families.search.frame import INSTANCES
from pytest_unbenchmaxxed._languages.python import PYTHON
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task, Verdict
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive, stream

_NO_CODE = "The answer holds no code that defines solve."
_NOT_RUN_AGAIN = "more (only the first such instance is run again)"
_SHOWN = 2000


class SearchCategory(Category):
    name = "search"
    description = "Write a solver for a new optimisation problem; hidden instances measure how good it is."
    group = "coding"
    controls = ("reference", "examples", "mutant", "textbook")
    takes_teachers = False
    answer_tokens = 4_000
    reasoning_share = 4.0

    def test_count(self, requested: int) -> int:
        return INSTANCES * RUNGS

    def compose(self, recipe: Recipe) -> str:
        return compose(self.name, recipe)

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        raise Rejected("only the built-in teacher writes search tasks")

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        return build(source, recipe, sandbox)

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        """There is nothing to solve blind: the checker is the specification, and it has proved each plant."""
        return task

    def workspace(self, task: Task) -> Workspace:
        return Workspace(prompt=f"{task.prompt}\n\n{prompts.WORKSPACE}", answer_file=prompts.ANSWER_FILE)

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        """The mutant knows the plants of all instances but one."""
        problem = Problem.model_validate(task.data)
        if name == "textbook":
            code = problem.textbook
        elif name == "examples":
            code = f"def solve(instance, seconds):\n    return {problem.example.plant!r}\n"
        else:
            known = list(problem.instances)
            if name == "mutant":
                known.pop(stream(seed, "slip").randrange(len(known)))
            code = _table_of_plants(known)
        return Answer(text=fenced(code, "python"))

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        if not (trials := _trials(task, answer, sandbox)):
            return [Outcome(verdict="no-code")] * task.tests
        return [
            Outcome(verdict=verdict, seconds=trial.seconds / RUNGS)
            for instance, trial in trials
            for verdict in trial.verdicts(instance)
        ]

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        lines = [
            f"h{number * RUNGS + 1:02} to h{(number + 1) * RUNGS:02}: {_got(trial)}. "
            f"The rungs are: feasible, {', '.join(map(str, instance.rungs))}."
            for number, (instance, trial) in enumerate(_trials(task, answer, sandbox))
        ]
        return "\n".join(lines) or _NO_CODE

    def failing_tests(
        self, task: Task, answer: Answer, verdicts: Mapping[int, Verdict], sandbox: Sandbox
    ) -> list[Miss]:
        """Each instance's first missed rung. Costs are not saved, so the first of each verdict runs again."""
        problem, program = Problem.model_validate(task.data), PYTHON.extract(answer.text, "solve")
        if program is None:
            return [Miss(note=_NO_CODE)]
        misses, run_again = [], set()
        for number, instance in enumerate(problem.instances):
            rung = next((rung for rung in range(RUNGS) if number * RUNGS + rung + 1 in verdicts), None)
            if rung is None:
                continue
            test = number * RUNGS + rung + 1
            verdict, most = verdicts[test], instance.rungs[rung - 1]
            got: str = _NOT_RUN_AGAIN if verdict == "suboptimal" else verdict
            if verdict in ("suboptimal", "infeasible", "crash") and verdict not in run_again:
                run_again.add(verdict)
                trial = attempt(problem, instance, program, allowance(sandbox), sandbox)
                got = f"{_got(trial)}, in a new run"
                if trial.verdicts(instance)[rung] != verdict:
                    got += f"; when graded, {f'above {most}' if verdict == 'suboptimal' else verdict}"
            expected = f"cost {most} or less; the best possible is 0" if rung else "a feasible solution"
            misses.append(Miss(test, PYTHON.literal(instance.given, _SHOWN), expected, got))
        return misses

    def graded_text(self, task: Task, answer: Answer) -> tuple[str, str]:
        return PYTHON.extract(answer.text, "solve") or "", "python"


def _trials(task: Task, answer: Answer, sandbox: Sandbox) -> list[tuple[Instance, Trial]]:
    """Empty for an answer without code."""
    program = PYTHON.extract(answer.text, "solve")
    if program is None:
        return []
    problem, seconds = Problem.model_validate(task.data), allowance(sandbox)
    return [(each, attempt(problem, each, program, seconds, sandbox)) for each in problem.instances]


def _got(trial: Trial) -> str:
    if trial.cost is not None:
        return f"cost {trial.cost}"
    return f"{trial.failure} ({trial.reason!r})" if trial.reason else trial.failure


def _table_of_plants(instances: Sequence[Instance]) -> str:
    plants = {derive(each.given): json.dumps(each.plant) for each in instances}
    return assemble(solve=lambda instance, seconds: json.loads(plants.get(derive(instance), "null")))
