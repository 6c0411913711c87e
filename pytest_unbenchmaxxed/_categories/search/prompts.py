"""What a contestant is told of a search task."""

from collections.abc import Sequence
from typing import Any

from pytest_unbenchmaxxed._categories.search.problem import GRACE, RUNGS, SECONDS, Instance
from pytest_unbenchmaxxed._families.search.rungs import BETWEEN
from pytest_unbenchmaxxed._sandbox.limits import MEMORY_BYTES

ANSWER_FILE = "solution.py"
WORKSPACE = (
    f"You are working in a folder, so save the program there as `{ANSWER_FILE}`: plain source code, without "
    "a fence. Only that file is graded, not your reply."
)


def worked(example: Instance, solution: Any, cost: int) -> str:
    return f"""\
This one is far smaller than the hidden ones, and may be drawn more sparsely.

```python
instance = {example.given!r}
```

- `{solution!r}` is feasible, and costs {cost}.
- `{example.plant!r}` costs 0."""


def contestant(spec: str, example: str, lengths: Sequence[int]) -> str:
    return f"""\
Write a Python function `solve(instance, seconds)` that returns as cheap a solution to this problem as it \
can find in the time allowed. `instance` is a dict.

## Problem

{spec}

## Worked instance

{example}

## Scoring

- A solution is feasible if it has the form above and breaks no rule. Its cost is the sum of the costs above.
- There are {len(lengths)} hidden instances, which count equally. Their solutions have \
{", ".join(map(str, lengths))} entries. Each has a solution of cost 0, but on the larger ones that is \
probably out of reach.
- Each instance has {RUNGS} rungs, worth the same: one for being feasible, one for matching a simple greedy \
solver's cost, {BETWEEN} for ever lower costs, and one for cost 0. They reach well below what good solvers \
find, so every reduction can count.
- A solution that is not feasible, an exception or a call that is stopped gets no rung of its instance.

## Time

- `seconds` is the CPU time allowed for one instance. It is about {SECONDS:g} on a current server, and is \
scaled by the grading machine's measured speed, so read it and assume nothing.
- The call is stopped once it has used `{GRACE} * seconds` of CPU time, which includes loading your code.
- Read your CPU time with `time.process_time()`, as the difference from its value when `solve` starts. It \
may advance in steps of up to 10 ms. Wall time is no guide on a busy machine, and threads gain nothing.
- Each instance gets a new process, with CPython 3.11 or later, the standard library only and \
{MEMORY_BYTES // 2**20} MiB of memory. It has no network, files or subprocesses.

Give your complete program in one fenced code block. The last block that defines `solve` is the one that is \
run."""
