"""What runs in the sandbox around a task's code or an answer's. It is written out by `assemble`."""

import hashlib
import random
import sys
import time
import types
from typing import Any


class SecretRandom(random.Random):
    """An instance shows thousands of draws, from which the usual generator's state could be worked out."""

    def __init__(self, key: str) -> None:
        random.Random.__init__(self, 0)
        self.key = key.encode()
        self.count = 0

    def getrandbits(self, bits: int) -> int:
        self.count += 1
        block = hashlib.shake_128(b"%b %d" % (self.key, self.count)).digest(bits // 8 + 1)
        return int.from_bytes(block) >> (8 - bits % 8)

    def random(self) -> float:
        return self.getrandbits(53) / 2**53


def load(code: str, function: str) -> Any:
    # Under this name, the sandbox reports an exception's line, and data classes find their module.
    module = sys.modules["solution"] = types.ModuleType("solution")
    exec(compile(code, "solution", "exec"), vars(module))
    return getattr(module, function)


def generate(generator: str, size: int, key: str) -> Any:
    return load(generator, "plant")(size, SecretRandom(key))


def solve(program: str, instance: Any, seconds: float) -> Any:
    """The program loads inside the call, so that one limit covers all that it does."""
    random.seed(0)
    return load(program, "solve")(instance, seconds)


def judge(checker: str, instance: Any, solution: Any) -> Any:
    """The cost, or why the solution is not feasible."""
    cost = load(checker, "cost")
    try:
        return cost(instance, solution)
    except ValueError as error:
        return str(error)


def time_typical_work() -> float:
    """The CPU seconds of a fixed mix of what solvers do: draws, indexing, sums and look-ups."""
    draw = random.Random(0).random
    rows = [[(row * 31 + step * 17) % 500 for step in range(8)] for row in range(500)]
    weights, seen = list(range(500)), dict.fromkeys(range(500), 0)
    started = time.thread_time()
    for _ in range(40_000):
        row = int(draw() * 500)
        total = 0
        for other in rows[row]:
            if weights[other] > seen[other]:
                total += weights[other]
        seen[row] = min(total % 500, weights[row])
    return time.thread_time() - started
