"""A category of its own package: read a short program, and say what it returns."""

import random
import re
from collections import Counter
from collections.abc import Callable

from pytest_unbenchmaxxed import Answer, Category, Outcome, Recipe, Rejected, Sandbox, Task

STEPS = {"easy": 2, "medium": 4, "hard": 8}


class Tracing(Category):
    name = "tracing"
    description = "Say what a short program returns, without running it."
    group = "reasoning"

    def test_count(self, requested: int) -> int:
        return 10

    def compose(self, recipe: Recipe) -> str:
        rng = random.Random(recipe.seed)
        steps = [
            f"    n = (n {rng.choice('+*^')} {rng.randint(2, 99)}) % {rng.choice([101, 103, 107])}\n"
            for _ in range(STEPS[recipe.difficulty])
        ]
        return f"# Trace\n\n```python\ndef f(n):\n{''.join(steps)}    return n\n```"

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        return (
            f"Write a Python function f(n) about {recipe.domain} that is {recipe.difficulty} to trace by "
            "hand. For each n from 0 to 99 it returns an integer. Reply with one python code block."
        )

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        if not (block := re.search(r"```python\n(.*?)```", source, re.DOTALL)):
            raise Rejected("no code block", "Put f in one python code block.")
        inputs = random.Random(recipe.seed).sample(range(100), tests)
        results = sandbox.evaluate(block[1], "f", [[n] for n in inputs])
        if not all(type(result) is int for _, result in results):
            raise Rejected("f fails", "f must return an integer for each n from 0 to 99.")
        expected = [result for _, result in results]
        if not own and max(Counter(expected).values()) > 0.3 * tests:
            raise Rejected("results repeat", "Make the results differ from one n to the next.")
        prompt = f"{block[0]}\n\nFor each n in {inputs}, write one line such as `f(3) = 12`."
        return Task(prompt=prompt, tests=tests, data={"inputs": inputs, "expected": expected})

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        reply = ask(f"Does this task have exactly one right answer? Reply YES or NO.\n\n{task.prompt}")
        if not reply.strip().upper().startswith("YES"):
            raise Rejected("ambiguous", reply)
        return task

    def control(self, name: str, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        results = [0] * task.tests if name == "examples" else list(task.data["expected"])
        if name == "mutant":
            results[random.Random(seed).randrange(task.tests)] += 1
        lines = [f"f({n}) = {result}" for n, result in zip(task.data["inputs"], results, strict=True)]
        return Answer(text="\n".join(lines))

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        given = dict(re.findall(r"f\((\d+)\) *= *(-?\d+)", answer.text))
        return [
            Outcome(verdict="pass" if given.get(str(n)) == str(expected) else "wrong")
            for n, expected in zip(task.data["inputs"], task.data["expected"], strict=True)
        ]
