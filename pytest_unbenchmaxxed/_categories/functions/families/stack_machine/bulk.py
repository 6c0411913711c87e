"""A stack machine whose instructions touch up to 500,000 values each: the hard tasks.

The reference keeps arithmetic progressions in a deque. Each value has a fixed coordinate, so that
reversing the stack or changing all of it only changes one map from stored values to real ones.
"""

import random

from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    Rule,
    bullets,
    fill,
    lines,
    paragraphs,
)
from pytest_unbenchmaxxed._categories.functions.families.stack_machine.names import draw_names

_REFERENCE = """
    from bisect import bisect_right
    from collections import deque

    def series(first, step, count):
        return first * count + step * count * (count - 1) // 2

    class Stack:
        def __init__(self):
            self.runs = deque()
            self.top, self.way, self.size, self.total = 0, 1, 0, 0
            self.sign, self.offset, self.slope = 1, 0, 0

        def line(self, run):
            return self.sign * run[2] + self.offset, self.sign * run[3] + self.slope

        def put(self, first, step, count):
            if count:
                start, rate = self.top + self.way, step * self.way
                self.top += self.way * count
                base = self.sign * (first - rate * start - self.offset)
                run = [min(start, self.top), count, base, self.sign * (rate - self.slope)]
                (self.runs.append if self.way > 0 else self.runs.appendleft)(run)
                self.size += count
                self.total += series(first, step, count)

        def head(self):
            run = self.runs[-1 if self.way > 0 else 0]
            base, rate = self.line(run)
            return base + rate * self.top, -rate * self.way, run[1]

        def take(self, wanted):
            taken = []
            while wanted and self.size:
                first, step, count = self.head()
                count = min(count, wanted)
                end = -1 if self.way > 0 else 0
                self.runs[end][1] -= count
                if end == 0:
                    self.runs[end][0] += count
                if not self.runs[end][1]:
                    del self.runs[end]
                self.top -= self.way * count
                self.size -= count
                self.total -= series(first, step, count)
                wanted -= count
                taken.append((first, step, count))
            return taken

        def reverse(self):
            self.top -= self.way * (self.size - 1)
            self.way = -self.way

    def solve(capacity, program):
        stack, reports = Stack(), []

        def push(first, step, count):
            $overflow

        for line in program:
            name, *numbers = line.split()
            numbers = [int(number) for number in numbers]
            $instructions
        $result
"""

_NAIVE = """
    def solve(capacity, program):
        stack, reports = [], []

        def push(values):
            $overflow

        def pop(count):
            return [stack.pop() for _ in range(min(count, len(stack)))]

        for line in program:
            name, *numbers = line.split()
            numbers = [int(number) for number in numbers]
            $instructions
        $result
"""

_GENERATOR = """
    def generate_tests(rng):
        forms = $forms

        def case(length, capacity, most, reach, growth):
            weights = [growth if form in forms[:2] else 1 for form in forms]
            start = [forms[0], forms[1]]
            program = []
            for name, *operands in start + rng.choices(forms, weights, k=length) + [forms[2]]:
                longest = most if rng.random() < 0.5 else min(most, 8)
                for operand in operands:
                    share = rng.random()
                    number = 1 + int(share * longest) if operand == "n" else round((2 * share - 1) * reach)
                    name += " " + str(number)
                program.append(name)
            return [capacity, program]

        yield [rng.randint(1, 9), []]
        yield case(8, 1, 3, 5, 1)
        for _ in range(2):
            capacity, program = case(12, rng.randint(2, 9), 5, 5, 0.5)
            yield [capacity, program[2:]]
        for _ in range(8):
            yield case(rng.randint(1, 3), rng.randint(6, 12), 5, 9, 0.5)
        for _ in range(28):
            reach = rng.choice([2, 6, 20, 1000])
            yield case(rng.randint(10, 28), rng.randint(5, 30), rng.choice([4, 9]), reach, rng.choice([1, 2]))
        yield case(3997, 500000, 100000, 1000, 2)
        yield case(3997, rng.randint(400000, 500000), 2000, 1000, 3)
"""

_Instruction = tuple[str, Rule]
"""The operands' letters, and what the instruction does."""


def compose(rng: random.Random) -> Composition:
    drawn = _instructions(rng)
    machine, *names = draw_names(rng, len(drawn) + 1)
    forms = [[name, *operands] for name, (operands, _) in zip(names, drawn, strict=True)]
    rules = [rule for _, rule in drawn]
    overflow, question = _overflow(rng), _question(rng)
    spec = paragraphs(
        "Write `solve(capacity, program)`, which runs a program on an invented stack machine that handles "
        "many values at once.",
        "`capacity` is an integer from 1 to 500,000. `program` is a list of 0 to 4,000 strings, executed in "
        "order on a stack of integers that starts empty. Each string is the name of an instruction, followed "
        "by its operands in decimal, all separated by single spaces. An operand n is from 1 to 100,000, and "
        "an operand x is from -1,000 to 1,000. Some instructions report an integer.",
        bullets(f"`{' '.join(form)}`: {rule.sentence}" for form, rule in zip(forms, rules, strict=True)),
        f"{overflow.sentence} An instruction that is to pop more values than there are pops all there are.",
        question.sentence,
        "The largest programs keep hundreds of thousands of values on the stack for thousands of "
        "instructions, so handling the values one by one is too slow.",
    )

    def solution(template: str, codes: list[str], overflow: str, result: str) -> str:
        branches = lines(map(_branch, forms, codes))
        return fill(template, overflow=overflow, instructions=branches, result=result)

    return Composition(
        "stack_machine",
        f"The {machine.title()} bulk machine",
        spec,
        solution(_REFERENCE, [rule.code for rule in rules], overflow.code, question.code),
        fill(_GENERATOR, forms=forms),
        solution(_NAIVE, [rule.naive for rule in rules], overflow.naive, question.naive),
    )


def _branch(form: list[str], code: str) -> str:
    name, *operands = form
    unpack = f"[{', '.join(operands)}] = numbers" if operands else ""
    return fill("if name == $name:\n    $body", name=repr(name), body=lines([unpack, code]))


def _instructions(rng: random.Random) -> list[_Instruction]:
    """The generator relies on the first two pushing and the third reporting."""
    return [
        *rng.sample(_pushes(rng), 2),
        rng.choice(_pops(rng)),
        *rng.sample(_changes(rng), 2),
        *rng.sample(_others(), 2),
        rng.choice(_looks()),
    ]


def _pushes(rng: random.Random) -> list[_Instruction]:
    up, down = rng.randint(1, 3), rng.randint(1, 3)
    return [
        ("nx", Rule("push n copies of x.", "push(x, 0, n)", "push([x] * n)")),
        (
            "nx",
            Rule(
                f"push n values: first x, then x + {up}, then x + {2 * up}, and so on.",
                f"push(x, {up}, n)",
                f"push([x + {up} * i for i in range(n)])",
            ),
        ),
        (
            "nx",
            Rule(
                f"push n values: first x, then x - {down}, then x - {2 * down}, and so on.",
                f"push(x, -{down}, n)",
                f"push([x - {down} * i for i in range(n)])",
            ),
        ),
        (
            "n",
            Rule(
                "push n copies of the top value, or of 0 if the stack is empty.",
                "push(stack.head()[0] if stack.size else 0, 0, n)",
                "push([stack[-1] if stack else 0] * n)",
            ),
        ),
    ]


def _pops(rng: random.Random) -> list[_Instruction]:
    k = rng.randint(3, 5)
    return [
        (
            "n",
            Rule(
                "pop n values and report the first popped, minus the second, plus the third, and so on "
                "with alternating signs (0 if none was popped).",
                """
                total, sign = 0, 1
                for first, step, count in stack.take(n):
                    total -= sign * step * (count // 2)
                    if count % 2:
                        total += sign * (first + step * (count - 1))
                        sign = -sign
                reports.append(total)
                """,
                "popped = pop(n)\nreports.append(sum(popped[::2]) - sum(popped[1::2]))",
            ),
        ),
        (
            "n",
            Rule(
                "pop n values and report the largest of them minus the smallest (0 if none was popped).",
                """
                ends = [first + step * i for first, step, count in stack.take(n) for i in (0, count - 1)]
                reports.append(max(ends) - min(ends) if ends else 0)
                """,
                "popped = sorted(pop(n)) or [0]\nreports.append(popped[-1] - popped[0])",
            ),
        ),
        (
            "n",
            Rule(
                "pop n values and report the sum of their absolute values (0 if none was popped).",
                """
                total = 0
                for first, step, count in stack.take(n):
                    if step < 0:
                        first, step = -first, -step
                    below = bisect_right(range(count), 0, key=lambda i: first + step * i)
                    total += series(first, step, count) - 2 * series(first, step, below)
                reports.append(total)
                """,
                "reports.append(sum(map(abs, pop(n))))",
            ),
        ),
        (
            "n",
            Rule(
                f"pop n values and report the sum of those that are multiples of {k}, negative ones included "
                "(0 if there are none).",
                f"""
                reports.append(sum(
                    series(first + step * i, step * {k}, len(range(i, count, {k})))
                    for first, step, count in stack.take(n)
                    for i in range({k})
                    if (first + step * i) % {k} == 0
                ))
                """,
                f"reports.append(sum(value for value in pop(n) if value % {k} == 0))",
            ),
        ),
        (
            "n",
            Rule(
                "pop n values and report the sum of the absolute differences between each popped value and "
                "the next one popped (0 if fewer than two were popped).",
                """
                ends = [first + step * i for first, step, count in stack.take(n) for i in (0, count - 1)]
                reports.append(sum(abs(a - b) for a, b in zip(ends, ends[1:])))
                """,
                "popped = pop(n)\n"
                "reports.append(sum(abs(popped[i] - popped[i - 1]) for i in range(1, len(popped))))",
            ),
        ),
    ]


def _changes(rng: random.Random) -> list[_Instruction]:
    verb, sign = rng.choice([("raise", "+"), ("lower", "-")])
    return [
        (
            "x",
            Rule(
                "add x to every value on the stack.",
                "stack.offset += x\nstack.total += x * stack.size",
                "stack[:] = [value + x for value in stack]",
            ),
        ),
        (
            "x",
            Rule(
                "replace every value v on the stack by x - v.",
                """
                stack.sign, stack.offset, stack.slope = -stack.sign, x - stack.offset, -stack.slope
                stack.total = x * stack.size - stack.total
                """,
                "stack[:] = [x - value for value in stack]",
            ),
        ),
        (
            "",
            Rule(
                f"{verb} every value on the stack by the number of values above it.",
                f"""
                stack.offset {sign}= stack.way * stack.top
                stack.slope {sign}= -stack.way
                stack.total {sign}= series(0, 1, stack.size)
                """,
                f"stack[:] = [value {sign} (len(stack) - i) for i, value in enumerate(stack, 1)]",
            ),
        ),
    ]


def _others() -> list[_Instruction]:
    return [
        ("", Rule("reverse the order of the whole stack.", "stack.reverse()", "stack.reverse()")),
        (
            "nx",
            Rule(
                "pop n values, then push as many copies of x as values were popped.",
                "push(x, 0, sum(count for _, _, count in stack.take(n)))",
                "push([x] * len(pop(n)))",
            ),
        ),
        (
            "n",
            Rule(
                "remove the n values nearest the bottom, or all values if there are fewer.",
                "stack.reverse()\nstack.take(n)\nstack.reverse()",
                "del stack[:n]",
            ),
        ),
        (
            "n",
            Rule(
                "pop n values, then push the smallest of them once. On an empty stack, do nothing.",
                """
                ends = [first + step * i for first, step, count in stack.take(n) for i in (0, count - 1)]
                if ends:
                    push(min(ends), 0, 1)
                """,
                "push(sorted(pop(n))[:1])",
            ),
        ),
        (
            "nx",
            Rule(
                "pop values for as long as there is a top value and it is greater than x, but at most n of "
                "them. Report how many were popped.",
                """
                left = n
                while left and stack.size and stack.head()[0] > x:
                    first, step, count = stack.head()
                    if step < 0:
                        count = min(count, -((first - x) // step))
                    left -= stack.take(min(left, count))[0][2]
                reports.append(n - left)
                """,
                """
                popped = 0
                while popped < n and stack and stack[-1] > x:
                    stack.pop()
                    popped += 1
                reports.append(popped)
                """,
            ),
        ),
    ]


def _looks() -> list[_Instruction]:
    return [
        (
            "",
            Rule(
                "report the sum of all values on the stack (0 if it is empty).",
                "reports.append(stack.total)",
                "reports.append(sum(stack))",
            ),
        ),
        (
            "n",
            Rule(
                "report the n-th value from the top, where the top is the first. It stays on the stack. "
                "With fewer than n values, report nothing.",
                _peek("n <= stack.size", "n - 1"),
                "if n <= len(stack):\n    reports.append(stack[-n])",
            ),
        ),
        (
            "",
            Rule(
                "report the middle value of the stack, which stays; of two middle values, the one nearer the "
                "bottom. On an empty stack, report nothing.",
                _peek("stack.size", "stack.size // 2"),
                "if stack:\n    reports.append(stack[(len(stack) - 1) // 2])",
            ),
        ),
    ]


def _peek(condition: str, depth: str) -> str:
    return f"""
        if {condition}:
            place = stack.top - stack.way * ({depth})
            base, rate = stack.line(stack.runs[bisect_right(stack.runs, place, key=lambda run: run[0]) - 1])
            reports.append(base + rate * place)
    """


def _overflow(rng: random.Random) -> Rule:
    return rng.choice(
        [
            Rule(
                "A value that is pushed while the stack holds `capacity` values makes the bottom value "
                "fall out.",
                """
                stack.put(first, step, count)
                stack.reverse()
                stack.take(max(0, stack.size - capacity))
                stack.reverse()
                """,
                "stack.extend(values)\ndel stack[:-capacity]",
            ),
            Rule(
                "A value that is pushed while the stack holds `capacity` values is discarded.",
                "stack.put(first, step, min(count, capacity - stack.size))",
                "stack.extend(values)\ndel stack[capacity:]",
            ),
            Rule(
                "If an instruction's pushes would leave more than `capacity` values on the stack, it pushes "
                "none of them.",
                "if stack.size + count <= capacity:\n    stack.put(first, step, count)",
                "if len(stack) + len(values) <= capacity:\n    stack.extend(values)",
            ),
        ]
    )


def _question(rng: random.Random) -> Rule:
    return rng.choice(
        [
            Rule("Return the list of reported integers, in order.", "return reports", "return reports"),
            Rule(
                "Return a list of integers: the reports in order, followed by the number of values on the "
                "final stack and then by their sum (0 for an empty stack).",
                "return reports + [stack.size, stack.total]",
                "return [*reports, len(stack), sum(stack)]",
            ),
            Rule(
                "Return a list of two lists of integers: the reports in order, and the top three values of "
                "the final stack, top first (all its values if it has fewer).",
                "return [reports, [v + step * i for v, step, count in stack.take(3) for i in range(count)]]",
                "return [reports, pop(3)]",
            ),
        ]
    )
