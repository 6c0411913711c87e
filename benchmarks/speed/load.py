"""Whether time limits hold on a busy machine."""

import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, closing

from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._records import Answer, Recipe
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._values import decode

TASK = """# Earlier and smaller

## Spec

For each number, count the earlier ones that are smaller. Return the sum of those counts.

## Reference

```python
import bisect

def solve(xs):
    seen, total = [], 0
    for x in xs:
        total += bisect.bisect_left(seen, x)
        bisect.insort(seen, x)
    return total
```

## Generator

```python
def generate_tests(rng):
    for size in (*range(30), 8000, 8000):
        yield [[rng.randrange(10 * size) for _ in range(size)]]
```
"""
QUADRATIC = "def solve(xs):\n    return sum(y < x for i, x in enumerate(xs) for y in xs[:i])"
TESTS = 50


def false_timeouts(setting):
    with ExitStack() as stack:
        sandbox = stack.enter_context(closing(open_sandbox("native")))
        task = PythonCategory().build(TASK, Recipe(seed="load", difficulty="medium"), TESTS, sandbox)
        large = [len(decode(text)[0]) > 1000 for text in task.data["inputs"]]
        for _ in range(4 * os.cpu_count()):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)

        def verdicts(code):
            # A new category each time, so that the reference is timed under load too.
            return [each.verdict for each in PythonCategory().grade(task, Answer(text=code), sandbox)]

        correct = Counter(
            verdict for _ in range(10_000 // TESTS) for verdict in verdicts(task.data["reference"])
        )
        yield f"{correct.total():,} correct tests, {correct['timeout']} timeouts", set(correct) == {"pass"}
        slow = Counter(
            verdict for _ in range(3) for verdict, big in zip(verdicts(QUADRATIC), large, strict=True) if big
        )
        yield (
            f"a quadratic answer timed out on {slow['timeout']} of {slow.total()} large inputs",
            set(slow) == {"timeout"},
        )
