"""A small, sound task file whose parts a test can replace."""

from pytest_unbenchmaxxed import Recipe

SPEC = """\
`solve(loads, limit)` returns the toll for a list of loads. A load above `limit` costs twice its weight,
a load of exactly 7 is free, and any other costs its weight."""

REFERENCE = """\
def solve(loads, limit):
    total = 0
    for load in loads:
        if load > limit:
            total += 2 * load
        elif load != 7:
            total += load
    return total"""

GENERATOR = """\
def generate_tests(rng):
    yield [[], 3]
    for _ in range(30):
        yield [[rng.randint(1, 12) for _ in range(rng.randint(1, 8))], rng.randint(1, 12)]
    for _ in range(2):
        yield [[rng.randint(1, 12) for _ in range(1200)], rng.randint(1, 12)]"""


def task_file(spec=SPEC, reference=REFERENCE, generator=GENERATOR):
    return (
        f"# Tolls\n\n## Spec\n\n{spec}\n\n## Reference\n\n```python\n{reference}\n```\n\n"
        f"## Generator\n\n```python\n{generator}\n```\n"
    )


def recipe(difficulty="easy", seed="seed", turn=0):
    return Recipe(seed=seed, difficulty=difficulty, turn=turn)
