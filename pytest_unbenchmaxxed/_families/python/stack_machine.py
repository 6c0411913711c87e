"""A stack machine whose instructions and laws are drawn. Hard tasks are `restless_machine`."""

import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pytest_unbenchmaxxed._families.kit import Cases, Draft, Pool, Rule, bullets, paragraphs, python_task
from pytest_unbenchmaxxed._families.python import restless_machine
from pytest_unbenchmaxxed._records import Recipe

# For machines and instructions. They hint at nothing, so the spec has to be read.
NAMES = (
    "brem clov dask drin fesk flim glan grel hesk jorn kelv krin lomb marv nisk olm "
    "plen quil rusk selk skov tarn trem ulm vesk vorn welk yarl zemb zorn"
)

Stack = list[int]
Pushes = list[int] | None


class StackMachine:
    def __init__(self) -> None:
        self.stack: Stack = []
        self.position = 0
        self.memory: list[int] = []
        self.jumped: set[int] = set()

    def restack(self, stack: Stack) -> None:
        self.stack = stack


class Opcode(NamedTuple):
    """`act` takes the machine and the values that are popped for it, and returns those to push."""

    needs: int
    pops: int
    act: Callable[..., Pushes]


Underflow = Callable[[StackMachine, Opcode], Pushes]


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    if recipe.difficulty == "hard":
        return restless_machine.compose(rng, NAMES.split())
    medium = recipe.difficulty == "medium"
    pools = [(arithmetic(rng.randint(2, 5)), 2), (shuffles(), 1), (sweeps(rng.randint(3, 4)), 1 + medium)]
    if medium:
        pools += [(memories(), 1), (jumps(rng.randint(2, 4)), 1)]
    drawn = [rule for pool, count in pools for rule in rng.sample(pool, count)]
    rng.shuffle(drawn)
    machine, *names = rng.sample(NAMES.split(), len(drawn) + 1)
    opcodes = {name: rule.code for name, rule in zip(names, drawn)}
    limit, underflow = rng.choice(limits(rng.randint(15, 60))), rng.choice(underflows(rng.randint(1, 9)))
    question = rng.choice(questions())
    laws = [limit.sentence, underflow.sentence]
    if medium:
        overflow = rng.choice(overflows(rng.randint(5, 7)))
        trigger, reaction = rng.choice(triggers(rng.randint(3, 5))), rng.choice(reactions())
        once = rng.choice([True, False])
        laws.insert(1, overflow.sentence)
        laws.append(
            "As the last part of every step, if the stack has two or more values and the top two "
            f"{trigger.sentence}, {reaction.sentence}. "
            + ("This happens at most once a step." if once else "This repeats for as long as it applies.")
        )

    def push(m: StackMachine, pushes: Pushes) -> None:
        for value in map(limit.code, pushes or []):
            m.stack = overflow.code(m.stack, value) if medium else [*m.stack, value]

    def solve(program: str) -> object:
        m, history = StackMachine(), []
        for pushes in steps(m, program, opcodes, underflow.code):
            push(m, pushes)
            if medium:
                while len(m.stack) >= 2 and trigger.code(*m.stack[-2:]):
                    push(m, reaction.code(m))
                    if once:
                        break
            history.append(m.stack[:])
        return question.code(history, m.stack)

    def generate_tests(rng: random.Random) -> Cases:
        def program(length: int, numbers: float, reach: int) -> str:
            return " ".join(
                str(rng.randint(-reach, reach)) if rng.random() < numbers else rng.choice(names)
                for _ in range(length)
            )

        yield from ([""], [program(2, 0, 9)], [program(14, 1, 99)])
        for _ in range(8):
            yield [program(3, 1, 9) + " " + program(rng.randint(3, 6), 0.3, 9)]
        for _ in range(29):
            yield [program(rng.randint(12, 45), rng.choice([0.4, 0.55, 0.7]), rng.choice([3, 9, 30, 99]))]
        if medium:
            yield from ([program(rng.randint(2000, 3000), 0.5, 99)], [program(3000, 0.6, 9)])

    spec = paragraphs(
        "Write `solve(program)`, which runs a program on an invented stack machine.",
        f"`program` is a string of 0 to {3000 if medium else 45} words, separated by single spaces. A word "
        "is an instruction from the list below, or an integer from -99 to 99 in decimal, which is pushed "
        "onto the stack. The stack starts empty. The words are executed from left to right, and executing "
        "one word is one step. The run ends when no word is left to execute.",
        "Each instruction needs a number of values to be on the stack:",
        bullets(f"`{name}` (needs {rule.code.needs}): {rule.sentence}" for name, rule in zip(names, drawn)),
        "The machine also obeys these laws:",
        bullets(laws),
        "Only what is called a push above is a push. Division rounds toward minus infinity, and `x mod m` "
        "lies between 0 and m - 1 even when x is negative.",
        question.sentence,
    )
    return python_task(f"The {machine.title()} machine", spec, solve, generate_tests)


def steps(m: StackMachine, program: str, opcodes: dict[str, Opcode], short: Underflow) -> Iterator[Pushes]:
    """Executes the words, and leaves the pushes of each step to the caller."""
    words = program.split()
    while m.position < len(words):
        word = words[m.position]
        m.position += 1
        if word in opcodes:
            yield (short if len(m.stack) < opcodes[word].needs else perform)(m, opcodes[word])
        else:
            yield [int(word)]


def perform(m: StackMachine, opcode: Opcode) -> Pushes:
    return opcode.act(m, *[m.stack.pop() for _ in range(opcode.pops)])


Worked = tuple[str, Stack]
"""An instruction's example: a program that calls it `op`, and the stack that the program leaves."""


def instruction(
    needs: int, sentence: str, act: Callable[..., Pushes], worked: Worked, pops: int = 0
) -> Rule[Opcode]:
    def example(opcode: Opcode) -> bool:
        m = StackMachine()
        for pushes in steps(m, worked[0], {"op": opcode}, perform):
            m.stack += pushes or []
        return m.stack == worked[1]

    return Rule(sentence, Opcode(needs, pops, act), example)


def unary(sentence: str, act: Callable[[StackMachine, int], Pushes], worked: Worked) -> Rule[Opcode]:
    return instruction(1, f"pop a. {sentence}", act, worked, pops=1)


def binary(sentence: str, act: Callable[[StackMachine, int, int], Pushes], worked: Worked) -> Rule[Opcode]:
    return instruction(2, f"pop a, then pop b. {sentence}", act, worked, pops=2)


@Pool
def arithmetic(k: int = 3) -> Iterator[Rule[Opcode]]:
    yield binary(f"Push b - {k} * a.", lambda m, a, b: [b - k * a], ("7 2 op", [1]))
    yield binary(f"Push a * b + {k}.", lambda m, a, b: [a * b + k], ("7 2 op", [17]))
    yield binary("Push a + b, then push b - a.", lambda m, a, b: [a + b, b - a], ("7 2 op", [9, 5]))
    yield binary(f"Push b mod (|a| + {k}).", lambda m, a, b: [b % (abs(a) + k)], ("7 -2 op", [2]))
    yield binary("Push (a + b) / 2.", lambda m, a, b: [(a + b) // 2], ("-7 2 op", [-3]))
    yield binary(
        "If a is less than b, push a + b; otherwise push a - b.",
        lambda m, a, b: [a + b if a < b else a - b],
        ("7 2 op 4 4 op", [9, 0]),
    )
    yield binary(
        "If a + b is even, push the larger of a and b; otherwise push a * b.",
        lambda m, a, b: [max(a, b) if (a + b) % 2 == 0 else a * b],
        ("7 3 op 7 2 op", [7, 14]),
    )
    yield unary(f"Push a / {k}, then push a mod {k}.", lambda m, a: [a // k, a % k], ("-7 op", [-3, 2]))
    yield unary(
        f"If a is even, push a / 2; otherwise push {k} * a + 1.",
        lambda m, a: [a // 2 if a % 2 == 0 else k * a + 1],
        ("6 op 7 op", [3, 22]),
    )
    yield unary(
        f"Push {k} times the sum of the decimal digits of |a|.",
        lambda m, a: [k * sum(map(int, str(abs(a))))],
        ("-25 op", [21]),
    )


@Pool
def shuffles() -> Iterator[Rule[Opcode]]:
    def moving(needs: int, sentence: str, move: Callable[[Stack], Stack], *left: int) -> Rule[Opcode]:
        return instruction(needs, sentence, lambda m: m.restack(move(m.stack)), ("1 2 3 4 op", list(left)))

    yield binary("Push a, then b, then a again.", lambda m, a, b: [a, b, a], ("7 2 op", [2, 7, 2]))
    yield binary(
        "Push the larger of the two, then the other.",
        lambda m, a, b: [max(a, b), min(a, b)],
        ("2 7 op 5 1 op", [7, 2, 5, 1]),
    )
    yield instruction(
        2, "push a copy of the value just below the top.", lambda m: [m.stack[-2]], ("7 2 op", [7, 2, 7])
    )
    yield moving(
        3, "move the third value from the top to the top.", lambda s: [*s[:-3], *s[-2:], s[-3]], 1, 3, 4, 2
    )
    yield moving(2, "move the top value to the bottom.", lambda s: s[-1:] + s[:-1], 4, 1, 2, 3)
    yield moving(2, "move the bottom value to the top.", lambda s: s[1:] + s[:1], 2, 3, 4, 1)
    yield moving(
        2, "exchange the top value and the bottom value.", lambda s: [s[-1], *s[1:-1], s[0]], 4, 2, 3, 1
    )
    yield moving(2, "reverse the order of the whole stack.", lambda s: s[::-1], 4, 3, 2, 1)


@Pool
def sweeps(k: int = 3) -> Iterator[Rule[Opcode]]:
    def pop_smaller(m: StackMachine, a: int) -> Pushes:
        depth = len(m.stack)
        while m.stack and m.stack[-1] < a:
            m.stack.pop()
        return [a + depth - len(m.stack)]

    yield unary(
        "Then pop values for as long as there is a top value and it is less than a. "
        "Push a plus the number of values so popped, a itself not counted.",
        pop_smaller,
        ("1 5 2 3 5 op", [1, 5, 7]),
    )
    yield unary(
        "Push the number of values left on the stack that are at least a.",
        lambda m, a: [sum(value >= a for value in m.stack)],
        ("6 1 5 5 op", [6, 1, 5, 2]),
    )

    def sieve(m: StackMachine, a: int) -> Pushes:
        m.stack = [value for value in m.stack if (a - value) % k]
        return [a]

    yield unary(
        f"Remove every value v for which a - v is a multiple of {k} (zero and negative multiples "
        "included), keeping the others in order. Push a.",
        sieve,
        ("8 1 5 3 5 op", [1, 3, 5]),
    )
    yield instruction(
        2,
        "pop a. With n values left, numbered from 0 at the bottom, push a copy of value number a mod n.",
        lambda m, a: [m.stack[a % len(m.stack)]],
        ("7 8 9 4 op", [7, 8, 9, 8]),
        pops=1,
    )
    yield instruction(
        2,
        "move the smallest value to the top; of several equal ones, the one nearest the bottom.",
        lambda m: m.stack.append(m.stack.pop(m.stack.index(min(m.stack)))),
        ("1 5 1 7 op", [5, 1, 7, 1]),
    )
    yield instruction(
        k,
        f"sort the top {k} values so that the largest is on top.",
        lambda m: m.restack(m.stack[:-k] + sorted(m.stack[-k:])),
        ("9 5 1 3 op", [9, 1, 3, 5]),
    )
    yield instruction(
        k,
        f"pop {k} values and push the largest of them minus the smallest.",
        lambda m, *popped: [max(popped) - min(popped)],
        ("9 5 1 3 op", [9, 4]),
        pops=k,
    )
    yield instruction(
        1,
        "push the sum of all values on the stack, which stay.",
        lambda m: [sum(m.stack)],
        ("7 2 op", [7, 2, 9]),
    )


@Pool
def memories() -> Iterator[Rule[Opcode]]:
    """A machine has at most one of these, so its `memory` serves them all."""

    def register(m: StackMachine) -> Pushes:
        held, m.memory = m.memory or [1], [m.stack.pop()]
        return held

    yield instruction(
        1,
        "pop a, push the content of the register, then store a in the register. "
        "The register holds 1 at the start.",
        register,
        ("7 op 2 op", [1, 7]),
    )

    def queue(m: StackMachine) -> Pushes:
        m.memory.append(m.stack.pop())
        return [m.memory.pop(0), m.memory.pop(0)] if len(m.memory) == 3 else []

    yield instruction(
        1,
        "pop a and add it to the back of a queue, which starts empty. If the queue now holds three "
        "values, remove the two at its front and push them, the front one first.",
        queue,
        ("7 8 9 op op op", [9, 8]),
    )

    def spare(m: StackMachine) -> None:
        m.stack, m.memory = m.memory, m.stack

    yield instruction(
        0,
        "exchange the whole content of the stack with that of a spare stack, which starts empty. "
        "Nothing else looks at the spare stack.",
        spare,
        ("7 8 op 9 op", [7, 8]),
    )

    def cells(m: StackMachine, a: int, b: int) -> Pushes:
        m.memory = m.memory or [0] * 3
        held, m.memory[a % 3] = m.memory[a % 3], b
        return [held]

    yield binary(
        "Push the content of memory cell number a mod 3, then store b in that cell. "
        "The three cells hold 0 at the start.",
        cells,
        ("7 1 op 8 4 op", [0, 7]),
    )


@Pool
def jumps(k: int = 2) -> Iterator[Rule[Opcode]]:
    def skip(m: StackMachine, words: int, *pushes: int) -> Pushes:
        m.position += words
        return list(pushes)

    passed = "(or all that are left, if fewer). Skipped words are not steps."
    yield unary(
        f"If a is odd, skip the next {k} words {passed}",
        lambda m, a: skip(m, k if a % 2 else 0),
        ("2 op 6 1 op 7 8 9", [6, 9]),
    )
    yield unary(
        f"Skip the next a mod {k + 1} words {passed}", lambda m, a: skip(m, a % (k + 1)), ("4 op 8 9", [9])
    )
    yield binary(
        f"Push b. If a is greater than b, skip the next {k} words {passed}",
        lambda m, a, b: skip(m, k if a > b else 0, b),
        ("1 1 op 2 op 7 8 9", [1, 9]),
    )

    def jump_back(m: StackMachine) -> None:
        if m.stack[-1] % 2 == 0 and m.position not in m.jumped:
            m.jumped.add(m.position)
            m.position = max(0, m.position - (k + 1))

    yield instruction(
        1,
        "if the top value is even, and the word at this place in the program has not jumped before, "
        f"jump: go on from the word {k} places before this one, or from the first word if there is "
        "no such place. The stack is not changed.",
        jump_back,
        ("1 op 3 4 op", [1, 3, 4, 3, 4]),
    )


@Pool
def limits(k: int = 20) -> Iterator[Rule[Callable[[int], int]]]:
    def law(outcome: str, replace: Callable[[int], int], *worked: int) -> Rule[Callable[[int], int]]:
        start = "Whenever a value v is to be pushed, whether by a number or by an instruction, it is first"
        return Rule(f"{start} replaced by {outcome}.", replace, lambda code: (code(20), code(-70)) == worked)

    def shrink(v: int) -> int:
        return shrink(v // 3) if abs(v) > k else v

    yield law(f"v mod {k}", lambda v: v % k, 0, 10)
    yield law(
        f"{k} if it is above {k}, and by -{k} if it is below -{k}", lambda v: max(-k, min(k, v)), 20, -20
    )
    yield law(f"((v + {k}) mod {2 * k}) - {k}", lambda v: (v + k) % (2 * k) - k, -20, 10)
    yield law(f"v / 3 again and again for as long as |v| is above {k}", shrink, 20, -8)


@Pool
def overflows(k: int = 3) -> Iterator[Rule[Callable[[Stack, int], Stack]]]:
    def law(outcome: str, full: Callable[[Stack, int], Stack], *left: int) -> Rule[Callable[..., Stack]]:
        return Rule(
            f"If the stack already holds {k} values at a push, {outcome}.",
            lambda stack, v: full(stack, v) if len(stack) == k else [*stack, v],
            lambda push: push(push([1, 9], 2), 5) == list(left),
        )

    def drop_largest(stack: Stack, v: int) -> Stack:
        stack.remove(max(stack))
        return [*stack, v]

    yield law("the new value is discarded", lambda stack, v: stack, 1, 9, 2)
    yield law("the bottom value is removed first", lambda stack, v: [*stack[1:], v], 9, 2, 5)
    yield law("the two values nearest the bottom are removed first", lambda stack, v: [*stack[2:], v], 2, 5)
    largest = "the largest value on the stack (of equal ones, the one nearest the bottom)"
    yield law(f"{largest} is removed first", drop_largest, 1, 2, 5)


def stack_after(act: Callable[[StackMachine], Pushes], *stack: int) -> Stack:
    """For the examples of laws."""
    m = StackMachine()
    m.stack = list(stack)
    pushes = act(m) or []
    return m.stack + pushes


@Pool
def underflows(k: int = 4) -> Iterator[Rule[Underflow]]:
    """In the examples, an instruction that pushes b - a finds only a 7."""
    subtract = Opcode(2, 2, lambda m, a, b: [b - a])

    def law(outcome: str, instead: Underflow, *left: int) -> Rule[Underflow]:
        sentence = f"If an instruction finds fewer values than it needs, {outcome}. It is still a step."
        return Rule(sentence, instead, lambda code: stack_after(lambda m: code(m, subtract), 7) == list(left))

    def pad(m: StackMachine, opcode: Opcode) -> Pushes:
        m.stack[:0] = [k] * (opcode.needs - len(m.stack))
        return perform(m, opcode)

    yield law("it does nothing", lambda m, opcode: [], 7)
    yield law(f"all it does is push {k}", lambda m, opcode: [k], 7, 4)
    yield law("all it does is empty the stack", lambda m, opcode: m.stack.clear())
    yield law(
        f"copies of {k} are inserted at the bottom until there are just enough, and then it runs", pad, -3
    )


@Pool
def triggers(k: int = 3) -> Iterator[Rule[Callable[[int, int], bool]]]:
    yield Rule("are equal", lambda b, a: a == b, lambda test: test(4, 4) and not test(4, 5))
    yield Rule(f"have a sum s with s mod {k} = 0", lambda b, a: (a + b) % k == 0, lambda test: test(-4, 1))
    yield Rule("differ by exactly 1", lambda b, a: abs(a - b) == 1, lambda test: test(4, 3) and test(3, 4))


@Pool
def reactions() -> Iterator[Rule[Callable[[StackMachine], Pushes]]]:
    def leaves(*left: int) -> Callable[[Callable[[StackMachine], Pushes]], bool]:
        return lambda react: stack_after(react, 1, 3, 4) == list(left)

    yield Rule("both are removed", lambda m: m.restack(m.stack[:-2]), leaves(1))
    yield Rule(
        "both are popped and their sum plus 1 is pushed",
        lambda m: [m.stack.pop() + m.stack.pop() + 1],
        leaves(1, 8),
    )
    yield Rule(
        "the lower-placed of the two is removed",
        lambda m: m.restack(m.stack[:-2] + m.stack[-1:]),
        leaves(1, 4),
    )


@Pool
def questions() -> Iterator[Rule[Callable[[list[Stack], Stack], object]]]:
    """Each reads the stack as every step left it, and the final one."""

    def gives(answer: object) -> Callable[[Callable[..., object]], bool]:
        return lambda ask: ask([[7], [], [1, 2, 4], [2, 3]], [2, 3]) == answer

    yield Rule(
        "Return the final stack as a list of integers, bottom first.",
        lambda history, final: final,
        gives([2, 3]),
    )
    yield Rule(
        "Return a list of integers with one entry for each step after which the stack is not empty: "
        "the top value after that step.",
        lambda history, final: [stack[-1] for stack in history if stack],
        gives([7, 4, 3]),
    )
    yield Rule(
        "After each step, note the sum of the values on the stack (0 if it is empty). "
        "Return the total of these sums, an integer; it is 0 for an empty program.",
        lambda history, final: sum(map(sum, history)),
        gives(19),
    )
    yield Rule(
        "Return a list of two integers: the greatest number of values on the stack after any step "
        "(0 for an empty program), and the sum over the final stack of each value times its "
        "position, where the bottom is position 1 (0 for an empty stack).",
        lambda history, final: [
            max(map(len, history), default=0),
            sum(i * v for i, v in enumerate(final, 1)),
        ],
        gives([3, 8]),
    )
    yield Rule(
        "Return the stack as it was after the step that left the greatest sum of values on it "
        "(an empty stack has sum 0; of tied steps, take the last), as a list of integers, top first. "
        "Return an empty list for an empty program.",
        lambda history, final: max(history[::-1] or [final], key=sum)[::-1],
        gives([4, 2, 1]),
    )
