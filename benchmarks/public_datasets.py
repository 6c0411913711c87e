"""Reads whole data set files, and grades `control:reference` on every problem.

Usage: python benchmarks/public_datasets.py FILE...
"""

import contextlib
import resource
import sys
import time
from collections import Counter
from pathlib import Path

from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sources.datasets import read_dataset


def count_failures(path: Path, sandbox: Sandbox) -> int:
    start = time.monotonic()
    dataset = read_dataset(path, sandbox)
    read = time.monotonic()
    tests = sum(task.tests for _, task in dataset.tasks)
    stored = sum(len(task.model_dump_json()) for _, task in dataset.tasks)
    print(f"{path.name}: {len(dataset.tasks)} problems, {tests} tests, {stored / 1e6:.1f} MB to store")
    print(f"  read in {read - start:.0f} s; left out: {dataset.left_out}", flush=True)
    python, failures = PythonCategory(), 0
    for name, task in dataset.tasks:
        outcomes = python.grade(task, python.control("reference", task, "", sandbox), sandbox)
        if missed := Counter(each.verdict for each in outcomes if each.verdict != "pass"):
            failures += 1
            print(f"  {name}: {dict(missed)}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(
        f"  {failures} references fail; graded in {time.monotonic() - read:.0f} s; peak {peak} MiB",
        flush=True,
    )
    return failures


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    with contextlib.closing(open_sandbox("auto")) as opened:
        sys.exit(sum(count_failures(Path(file), opened) for file in sys.argv[1:]) > 0)
