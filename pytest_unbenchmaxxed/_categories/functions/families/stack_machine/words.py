"""A stack machine whose instructions and laws are drawn: the easy and medium tasks."""

import random
from typing import NamedTuple

from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    Rule,
    bullets,
    fill,
    lines,
    paragraphs,
)
from pytest_unbenchmaxxed._categories.functions.families.stack_machine.names import draw_names
from pytest_unbenchmaxxed._records import Difficulty

_REFERENCE = """
    NEEDS = $needs

    def solve(program):
        words = program.split()
        stack = []
        $setup

        def push(value):
            $limit
            $overflow
            stack.append(value)

        def execute(word):
            nonlocal position
            if word not in NEEDS:
                push(int(word))
                return
            if len(stack) < NEEDS[word]:
                $underflow
            $instructions

        position = 0
        while position < len(words):
            position += 1
            execute(words[position - 1])
            $reaction
            $watch
        return $result
"""

_GENERATOR = """
    def generate_tests(rng):
        names = $names

        def program(length, numbers, reach):
            return [" ".join(
                str(rng.randint(-reach, reach)) if rng.random() < numbers else rng.choice(names)
                for _ in range(length)
            )]

        yield [""]
        yield program(2, 0, 9)
        yield program(14, 1, 99)
        for _ in range(8):
            yield [program(3, 1, 9)[0] + " " + program(rng.randint(3, 6), 0.3, 9)[0]]
        for _ in range(29):
            yield program(rng.randint(12, 45), rng.choice([0.4, 0.55, 0.7]), rng.choice([3, 9, 30, 99]))
        $large
"""


class _Instruction(NamedTuple):
    needs: int
    sentence: str
    code: str
    setup: str = ""


class _Question(NamedTuple):
    sentence: str
    result: str
    setup: str = ""
    watch: str = ""


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    medium = difficulty == "medium"
    drawn = _instructions(rng, medium)
    machine, *names = draw_names(rng, len(drawn) + 1)
    instructions = dict(zip(names, drawn, strict=True))
    limit, underflow, question = _limit(rng), _underflow(rng), _question(rng)
    overflow, reaction = (_overflow(rng), _reaction(rng)) if medium else (Rule(), Rule())
    spec = paragraphs(
        "Write `solve(program)`, which runs a program on an invented stack machine.",
        f"`program` is a string of 0 to {3000 if medium else 45} words, separated by single spaces. A word "
        "is an instruction from the list below, or an integer from -99 to 99 in decimal, which is pushed "
        "onto the stack. The stack starts empty. The words are executed from left to right, and executing "
        "one word is one step. The run ends when no word is left to execute.",
        "Each instruction needs a number of values to be on the stack:",
        bullets(f"`{name}` (needs {each.needs}): {each.sentence}" for name, each in instructions.items()),
        "The machine also obeys these laws:",
        bullets(law.sentence for law in (limit, overflow, underflow, reaction)),
        "Only what is called a push above is a push. Division rounds toward minus infinity, and `x mod m` "
        "lies between 0 and m - 1 even when x is negative.",
        question.sentence,
    )
    reference = fill(
        _REFERENCE,
        needs={name: each.needs for name, each in instructions.items()},
        setup=lines([*(each.setup for each in drawn), question.setup]),
        limit=limit.code,
        overflow=overflow.code,
        underflow=underflow.code,
        instructions=lines(
            fill("if word == $name:\n    $code", name=repr(name), code=each.code)
            for name, each in instructions.items()
        ),
        reaction=reaction.code,
        watch=question.watch,
        result=question.result,
    )
    large = "yield program(rng.randint(2000, 3000), 0.5, 99)\nyield program(3000, 0.6, 9)"
    generator = fill(_GENERATOR, names=names, large=large if medium else "")
    return Composition("stack_machine", f"The {machine.title()} machine", spec, reference, generator)


def _instructions(rng: random.Random, medium: bool) -> list[_Instruction]:
    pools = [(_arithmetic(rng), 2), (_shuffles(), 1), (_sweeps(rng), 2 if medium else 1)]
    if medium:
        pools += [(_memories(), 1), (_jumps(rng), 1)]
    drawn = [each for pool, count in pools for each in rng.sample(pool, count)]
    rng.shuffle(drawn)
    return drawn


def _unary(sentence: str, code: str) -> _Instruction:
    return _Instruction(1, f"pop a. {sentence}", lines(["a = stack.pop()", code]))


def _binary(sentence: str, code: str) -> _Instruction:
    return _Instruction(2, f"pop a, then pop b. {sentence}", lines(["a, b = stack.pop(), stack.pop()", code]))


def _arithmetic(rng: random.Random) -> list[_Instruction]:
    k = rng.randint(2, 5)
    return [
        _binary(f"Push b - {k} * a.", f"push(b - {k} * a)"),
        _binary(f"Push a * b + {k}.", f"push(a * b + {k})"),
        _binary("Push a + b, then push b - a.", "push(a + b)\npush(b - a)"),
        _binary(f"Push b mod (|a| + {k}).", f"push(b % (abs(a) + {k}))"),
        _binary("Push (a + b) / 2.", "push((a + b) // 2)"),
        _binary("If a is less than b, push a + b; otherwise push a - b.", "push(a + b if a < b else a - b)"),
        _binary(
            "If a + b is even, push the larger of a and b; otherwise push a * b.",
            "push(max(a, b) if (a + b) % 2 == 0 else a * b)",
        ),
        _unary(f"Push a / {k}, then push a mod {k}.", f"push(a // {k})\npush(a % {k})"),
        _unary(
            f"If a is even, push a / 2; otherwise push {k} * a + 1.",
            f"push(a // 2 if a % 2 == 0 else {k} * a + 1)",
        ),
        _unary(
            f"Push {k} times the sum of the decimal digits of |a|.", f"push({k} * sum(map(int, str(abs(a)))))"
        ),
    ]


def _shuffles() -> list[_Instruction]:
    return [
        _binary("Push a, then b, then a again.", "push(a)\npush(b)\npush(a)"),
        _binary("Push the larger of the two, then the other.", "push(max(a, b))\npush(min(a, b))"),
        _Instruction(2, "push a copy of the value just below the top.", "push(stack[-2])"),
        _Instruction(3, "move the third value from the top to the top.", "stack.append(stack.pop(-3))"),
        _Instruction(2, "move the top value to the bottom.", "stack.insert(0, stack.pop())"),
        _Instruction(2, "move the bottom value to the top.", "stack.append(stack.pop(0))"),
        _Instruction(
            2, "exchange the top value and the bottom value.", "stack[0], stack[-1] = stack[-1], stack[0]"
        ),
        _Instruction(2, "reverse the order of the whole stack.", "stack.reverse()"),
    ]


def _sweeps(rng: random.Random) -> list[_Instruction]:
    k = rng.randint(3, 4)
    return [
        _unary(
            "Then pop values for as long as there is a top value and it is less than a. "
            "Push a plus the number of values so popped, a itself not counted.",
            """
            popped = 0
            while stack and stack[-1] < a:
                stack.pop()
                popped += 1
            push(a + popped)
            """,
        ),
        _unary(
            "Push the number of values left on the stack that are at least a.",
            "push(sum(value >= a for value in stack))",
        ),
        _unary(
            f"Remove every value v for which a - v is a multiple of {k} (zero and negative multiples "
            "included), keeping the others in order. Push a.",
            f"stack[:] = [value for value in stack if (a - value) % {k}]\npush(a)",
        ),
        _Instruction(
            2,
            "pop a. With n values left, numbered from 0 at the bottom, push a copy of value number a mod n.",
            "a = stack.pop()\npush(stack[a % len(stack)])",
        ),
        _Instruction(
            2,
            "move the smallest value to the top; of several equal ones, the one nearest the bottom.",
            "stack.append(stack.pop(stack.index(min(stack))))",
        ),
        _Instruction(
            k,
            f"sort the top {k} values so that the largest is on top.",
            f"stack[-{k}:] = sorted(stack[-{k}:])",
        ),
        _Instruction(
            k,
            f"pop {k} values and push the largest of them minus the smallest.",
            f"popped = [stack.pop() for _ in range({k})]\npush(max(popped) - min(popped))",
        ),
        _Instruction(1, "push the sum of all values on the stack, which stay.", "push(sum(stack))"),
    ]


def _memories() -> list[_Instruction]:
    return [
        _Instruction(
            1,
            "pop a, push the content of the register, then store a in the register. "
            "The register holds 1 at the start.",
            "a = stack.pop()\npush(register[0])\nregister[0] = a",
            "register = [1]",
        ),
        _Instruction(
            1,
            "pop a and add it to the back of a queue, which starts empty. If the queue now holds three "
            "values, remove the two at its front and push them, the front one first.",
            """
            queue.append(stack.pop())
            if len(queue) == 3:
                push(queue.pop(0))
                push(queue.pop(0))
            """,
            "queue = []",
        ),
        _Instruction(
            0,
            "exchange the whole content of the stack with that of a spare stack, which starts empty. "
            "Nothing else looks at the spare stack.",
            "stack[:], spare[:] = spare[:], stack[:]",
            "spare = []",
        ),
        _Instruction(
            2,
            "pop a, then pop b. Push the content of memory cell number a mod 3, then store b in that cell. "
            "The three cells hold 0 at the start.",
            "a, b = stack.pop(), stack.pop()\npush(cells[a % 3])\ncells[a % 3] = b",
            "cells = [0] * 3",
        ),
    ]


def _jumps(rng: random.Random) -> list[_Instruction]:
    k = rng.randint(2, 4)
    passed = "(or all that are left, if fewer). Skipped words are not steps."
    return [
        _unary(f"If a is odd, skip the next {k} words {passed}", f"if a % 2:\n    position += {k}"),
        _unary(f"Skip the next a mod {k + 1} words {passed}", f"position += a % {k + 1}"),
        _binary(
            f"Push b. If a is greater than b, skip the next {k} words {passed}",
            f"push(b)\nif a > b:\n    position += {k}",
        ),
        _Instruction(
            1,
            "if the top value is even, and the word at this place in the program has not jumped before, "
            f"jump: go on from the word {k} places before this one, or from the first word if there is "
            "no such place. The stack is not changed.",
            f"""
            if stack[-1] % 2 == 0 and position not in jumped:
                jumped.add(position)
                position = max(0, position - {k + 1})
            """,
            "jumped = set()",
        ),
    ]


def _limit(rng: random.Random) -> Rule:
    k = rng.randint(15, 60)
    start = "Whenever a value v is to be pushed, whether by a number or by an instruction, "
    return rng.choice(
        [
            Rule(f"{start}it is first replaced by v mod {k}.", f"value %= {k}"),
            Rule(
                f"{start}it is first replaced by {k} if it is above {k}, and by -{k} if it is below -{k}.",
                f"value = max(-{k}, min({k}, value))",
            ),
            Rule(
                f"{start}it is first replaced by ((v + {k}) mod {2 * k}) - {k}.",
                f"value = (value + {k}) % {2 * k} - {k}",
            ),
            Rule(
                f"{start}it is first replaced by v / 3 again and again for as long as |v| is above {k}.",
                f"while abs(value) > {k}:\n    value //= 3",
            ),
        ]
    )


def _overflow(rng: random.Random) -> Rule:
    k = rng.randint(5, 7)
    outcome, code = rng.choice(
        [
            ("the new value is discarded", "return"),
            ("the bottom value is removed first", "del stack[0]"),
            ("the two values nearest the bottom are removed first", "del stack[:2]"),
            (
                "the largest value on the stack (of equal ones, the one nearest the bottom) is removed first",
                "stack.remove(max(stack))",
            ),
        ]
    )
    return Rule(
        f"If the stack already holds {k} values at a push, {outcome}.", f"if len(stack) == {k}:\n    {code}"
    )


def _underflow(rng: random.Random) -> Rule:
    k = rng.randint(1, 9)
    outcome, code = rng.choice(
        [
            ("it does nothing", "return"),
            (f"all it does is push {k}", f"push({k})\nreturn"),
            ("all it does is empty the stack", "stack.clear()\nreturn"),
            (
                f"copies of {k} are inserted at the bottom until there are just enough, and then it runs",
                f"stack[:0] = [{k}] * (NEEDS[word] - len(stack))",
            ),
        ]
    )
    return Rule(f"If an instruction finds fewer values than it needs, {outcome}. It is still a step.", code)


def _reaction(rng: random.Random) -> Rule:
    k = rng.randint(3, 5)
    condition, test = rng.choice(
        [
            ("are equal", "stack[-1] == stack[-2]"),
            (f"have a sum s with s mod {k} = 0", f"(stack[-1] + stack[-2]) % {k} == 0"),
            ("differ by exactly 1", "abs(stack[-1] - stack[-2]) == 1"),
        ]
    )
    outcome, code = rng.choice(
        [
            ("both are removed", "del stack[-2:]"),
            ("both are popped and their sum plus 1 is pushed", "push(stack.pop() + stack.pop() + 1)"),
            ("the lower-placed of the two is removed", "del stack[-2]"),
        ]
    )
    repeat, keyword = rng.choice(
        [("This happens at most once a step.", "if"), ("This repeats for as long as it applies.", "while")]
    )
    return Rule(
        f"As the last part of every step, if the stack has two or more values and the top two {condition}, "
        f"{outcome}. {repeat}",
        f"{keyword} len(stack) >= 2 and {test}:\n    {code}",
    )


def _question(rng: random.Random) -> _Question:
    return rng.choice(
        [
            _Question("Return the final stack as a list of integers, bottom first.", "stack"),
            _Question(
                "Return a list of integers with one entry for each step after which the stack is not empty: "
                "the top value after that step.",
                "tops",
                "tops = []",
                "tops.extend(stack[-1:])",
            ),
            _Question(
                "After each step, note the sum of the values on the stack (0 if it is empty). "
                "Return the total of these sums, an integer; it is 0 for an empty program.",
                "total",
                "total = 0",
                "total += sum(stack)",
            ),
            _Question(
                "Return a list of two integers: the greatest number of values on the stack after any step "
                "(0 for an empty program), and the sum over the final stack of each value times its "
                "position, where the bottom is position 1 (0 for an empty stack).",
                "[deepest, sum(place * value for place, value in enumerate(stack, 1))]",
                "deepest = 0",
                "deepest = max(deepest, len(stack))",
            ),
            _Question(
                "Return the stack as it was after the step that left the greatest sum of values on it "
                "(an empty stack has sum 0; of tied steps, take the last), as a list of integers, top first. "
                "Return an empty list for an empty program.",
                "(best or [])[::-1]",
                "best = None",
                "if best is None or sum(stack) >= sum(best):\n    best = stack[:]",
            ),
        ]
    )
