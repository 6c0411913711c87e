"""Scripted teachers, reviewers and contestants, on a small task whose right answer is known."""

import random
import re
import string

from tests.support.model_server import catalog_row

CATALOG = [
    catalog_row(name, efforts=["high", "low"])
    for name in ("acme/teacher", "zen/reviewer", "acme/good", "bolt/good", "bolt/half", "cog/half", "cog/bad")
]


def task_file(factor, *, note="", difficulty=None):
    """Each factor gives another task; its made-up words keep it from being a near-duplicate."""
    rng = random.Random(factor)
    story = " ".join("".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(60))
    return f"""# Scaled sum
{f"Difficulty: {difficulty}" if difficulty else ""}
## Spec

{story}. {note}
Write `solve(xs)`, which returns the sum of the integers `xs` times the factor {factor}.

## Reference

```python
def solve(xs):
    return sum(xs) * {factor}
```

## Generator

```python
def generate_tests(rng):
    for size in range(1, 25):
        yield [[rng.randint(1, 999) for _ in range(size)]]
```
"""


def factor_in(prompt):
    return int(re.search(r"times the factor (\d+)", prompt)[1])


def solution(prompt, *, half=False):
    slip = " + len(xs) % 2" if half else ""
    return f"```python\ndef solve(xs):\n    return {factor_in(prompt)} * sum(xs){slip}\n```"


def teach(request):
    return task_file(random.Random(repr(request.body["messages"])).randrange(2, 10**9))


def cast(request):
    """Plays every model in `CATALOG`, by its name."""
    role = request.model.rpartition("/")[2]
    if role == "teacher":
        return teach(request)
    if role == "reviewer" and "VERDICT" in request.prompt:
        return "VERDICT: CLEAR"
    if role == "bad":
        return "```python\ndef solve(xs):\n    return -1\n```"
    return solution(request.prompt, half=role == "half")
