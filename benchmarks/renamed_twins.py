"""Makes the renamed twin of every problem in HumanEval or MBPP files, and proves each in the sandbox.

Usage: python benchmarks/renamed_twins.py FILE...
"""

import contextlib
import sys
from pathlib import Path

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._records import Recipe
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sources.datasets import read_dataset
from pytest_unbenchmaxxed._studies.twins.study import TwinCategory


def count_failures(path: Path, sandbox: Sandbox) -> int:
    tasks = read_dataset(path, sandbox).tasks
    failures = 0
    for name, original in tasks:
        twins, recipe = TwinCategory(original), Recipe(seed=name, difficulty="easy")
        try:
            twins.build(twins.compose(recipe), recipe, original.tests, sandbox)
        except Rejected as rejected:
            failures += 1
            print(f"{name}: {rejected.reason}")
    print(f"{path.name}: {len(tasks) - failures} of {len(tasks)} renamed twins pass")
    return failures


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    with contextlib.closing(open_sandbox("auto")) as opened:
        sys.exit(sum(count_failures(Path(file), opened) for file in sys.argv[1:]) > 0)
