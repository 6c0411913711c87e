"""Compares verdicts on mutated HumanEval solutions with those of the `human-eval` package.

    python -m venv .tools/human-eval && .tools/human-eval/bin/pip install human-eval
    python benchmarks/humaneval_agreement.py HumanEval.jsonl.gz .tools/human-eval/bin/python

`human-eval` runs the mutants without a sandbox, so give this only the published data set.
"""

import argparse
import contextlib
import gzip
import json
import subprocess
from collections import Counter
from pathlib import Path

from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._categories.functions.datasets import read_dataset
from pytest_unbenchmaxxed._categories.functions.python_mutants import mutants
from pytest_unbenchmaxxed._records import Answer
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._seeds import stream

PEER = """
import json, resource, sys
from human_eval.execution import check_correctness
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
print(json.dumps([check_correctness(row, code, 3.0)["result"] for row, code in json.load(sys.stdin)]))
"""


def mutated(row, count):
    """Completions with one slip each. The prompt, and the helpers in it, stay as they are."""
    prompt = row["prompt"]
    codes = mutants(prompt + row["canonical_solution"])
    completions = [code.removeprefix(prompt) for code in codes if code.startswith(prompt)]
    return stream(row["task_id"]).sample(completions, min(count, len(completions)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="HumanEval.jsonl.gz")
    parser.add_argument("peer", help="a Python that has human-eval installed")
    parser.add_argument("--mutants", type=int, default=4, help="for each problem")
    options = parser.parse_args()
    with gzip.open(options.data, "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    samples = [(row, completion) for row in rows for completion in mutated(row, options.mutants)]

    python = PythonCategory()
    with contextlib.closing(open_sandbox("native")) as sandbox:
        dataset = read_dataset(options.data, sandbox, None)
        tasks = dict(dataset.tasks)

        def misses(row, completion):
            outcomes = python.grade(tasks[row["task_id"]], Answer(text=row["prompt"] + completion), sandbox)
            return Counter(outcome.verdict for outcome in outcomes if outcome.verdict != "pass")

        print(f"problems: {len(tasks)}, left out: {dataset.left_out}")
        print("references that pass:", sum(not misses(row, row["canonical_solution"]) for row in rows))
        ours = [misses(*sample) for sample in samples]

    peer = subprocess.run(
        [options.peer, "-c", PEER], input=json.dumps(samples), stdout=subprocess.PIPE, text=True, check=True
    )
    tally = Counter()
    for (row, completion), missed, theirs in zip(samples, ours, json.loads(peer.stdout), strict=True):
        if bool(missed) == (theirs == "passed"):
            tally["differ"] += 1
            print(f"\n{row['task_id']}: here {dict(missed) or 'passed'}, human-eval {theirs}\n{completion}")
        else:
            tally["both fail" if missed else "both pass"] += 1
    print(f"mutants: {len(samples)}, {dict(tally)}")


if __name__ == "__main__":
    main()
