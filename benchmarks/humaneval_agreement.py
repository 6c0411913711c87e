"""Compares verdicts on mutated solutions with those of `human-eval` or, for a Plus file, `evalplus`.

    python -m venv .tools/peers && .tools/peers/bin/pip install human-eval evalplus
    python benchmarks/humaneval_agreement.py HumanEval.jsonl.gz .tools/peers/bin/python

Both run the mutants without a sandbox, so give this only a published data set.
"""

import argparse
import contextlib
import gzip
import json
import subprocess
from collections import Counter
from pathlib import Path

from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._languages.python.mutants import mutants
from pytest_unbenchmaxxed._records import Answer
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._sources.datasets import read_dataset

HUMAN_EVAL = """
import json, resource, sys
from human_eval.execution import check_correctness
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
print(json.dumps([check_correctness(row, code, 3.0)["result"] for row, code in json.load(sys.stdin)]))
"""
EVALPLUS = """
import json, sys
from evalplus.data.mbpp import mbpp_deserialize_inputs
from evalplus.eval import MBPP_OUTPUT_NOT_NONE_TASKS, untrusted_check
from evalplus.gen.util import trusted_exec
results = []
for row, code in json.load(sys.stdin):
    name, function = row["task_id"].split("/")[0].lower(), row["entry_point"]
    inputs = [*row["base_input"], *row["plus_input"]]
    inputs = mbpp_deserialize_inputs(row["task_id"], inputs) if name == "mbpp" else inputs
    reference = row["prompt"] + row["canonical_solution"]
    expected, times = trusted_exec(reference, inputs, function, True, function in MBPP_OUTPUT_NOT_NONE_TASKS)
    code = row["prompt"] + code
    results.append(untrusted_check(name, code, inputs, function, expected, row["atol"], times, True)[0])
print(json.dumps(results))
"""


def mutated(row, count):
    """Completions with one slip each. The prompt, and the helpers in it, stay as they are."""
    prompt = row["prompt"]
    codes = mutants(prompt + row["canonical_solution"])
    completions = [code.removeprefix(prompt) for code in codes if code.startswith(prompt)]
    return stream(row["task_id"]).sample(completions, min(count, len(completions)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="HumanEval, HumanEval+ or MBPP+, as .jsonl.gz")
    parser.add_argument("peer", help="a Python that has the other package installed")
    parser.add_argument("--mutants", type=int, default=4, help="for each problem")
    options = parser.parse_args()
    with gzip.open(options.data, "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]

    python = PythonCategory()
    with contextlib.closing(open_sandbox("native")) as sandbox:
        dataset = read_dataset(options.data, sandbox, None)
        tasks = dict(dataset.tasks)
        rows = [row for row in rows if row["task_id"] in tasks]
        samples = [(row, completion) for row in rows for completion in mutated(row, options.mutants)]

        def misses(row, completion):
            outcomes = python.grade(tasks[row["task_id"]], Answer(text=row["prompt"] + completion), sandbox)
            return Counter(outcome.verdict for outcome in outcomes if outcome.verdict != "pass")

        print(f"problems: {len(tasks)}, left out: {dataset.left_out}")
        print("references that pass:", sum(not misses(row, row["canonical_solution"]) for row in rows))
        ours = [misses(*sample) for sample in samples]

    script = EVALPLUS if "plus_input" in rows[0] else HUMAN_EVAL
    peer = subprocess.run(
        [options.peer, "-c", script], input=json.dumps(samples), stdout=subprocess.PIPE, text=True, check=True
    )
    tally = Counter()
    for (row, completion), missed, theirs in zip(samples, ours, json.loads(peer.stdout), strict=True):
        if bool(missed) == (theirs in ("passed", "pass")):
            tally["differ"] += 1
            print(f"\n{row['task_id']}: here {dict(missed) or 'passed'}, there {theirs}\n{completion}")
        else:
            tally["both fail" if missed else "both pass"] += 1
    print(f"mutants: {len(samples)}, {dict(tally)}")


if __name__ == "__main__":
    main()
