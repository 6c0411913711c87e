"""Compares the verdicts on samples with those of `human-eval` or, for a Plus file, `evalplus`.

    make .tools/peers/installed
    python benchmarks/humaneval_agreement.py HumanEvalPlus.jsonl.gz .tools/peers/bin/python

Both run the samples without a sandbox, so give this only a published data set. Their limits are in wall
time, so use a quiet machine.
"""

import argparse
import contextlib
import gzip
import json
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest_unbenchmaxxed._categories.functions import grading
from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._languages.python.mutants import mutants
from pytest_unbenchmaxxed._records import Answer
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._sources.datasets import read_dataset

HUMAN_EVAL = """
import json, resource, sys
from human_eval.execution import check_correctness
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
for row, codes in json.load(sys.stdin):
    for code in codes:
        print(check_correctness(row, code, 3.0)["passed"])
"""
EVALPLUS = """
import json, sys
from evalplus.data.mbpp import mbpp_deserialize_inputs
from evalplus.eval import MBPP_OUTPUT_NOT_NONE_TASKS, untrusted_check
from evalplus.gen.util import trusted_exec
for row, codes in json.load(sys.stdin):
    name, function, parts = row["task_id"].split("/")[0].lower(), row["entry_point"], []
    for inputs in (row["base_input"], row["plus_input"]):
        inputs = mbpp_deserialize_inputs(row["task_id"], inputs) if name == "mbpp" else inputs
        reference, found = row["prompt"] + row["canonical_solution"], function in MBPP_OUTPUT_NOT_NONE_TASKS
        parts.append((inputs, *trusted_exec(reference, inputs, function, True, found)))
    for code in codes:
        print(all(
            untrusted_check(name, row["prompt"] + code, inputs, function, out, row["atol"], times, True)[0]
            == "pass"
            for inputs, out, times in parts
        ), flush=True)
"""
CHANGED = """
def _changing(right, calls=[]):
    import time
    def each(x):
        if type(x) in (list, tuple):
            x = type(x)(map(each, x))
        return {each}
    def changed(*arguments):
        if calls:  # A recursive call.
            return right(*arguments)
        calls.append(1)
        try:
            while time.process_time() < {seconds}:
                pass
            return each(right(*arguments))
        finally:
            calls.pop()
    return changed

{name} = _changing({name})
"""
NEAR_MISSES = {
    float: ("x + 3e-7", "x + 3e-5", "x * (1 + 5e-8)", "round(x, 2)", "int(x) if x.is_integer() else x"),
    int: ("float(x)", "x + 1e-9"),
    bool: ("int(x)", "x or None"),
    list: ("tuple(x)", "x[::-1]", "iter(x)"),
    tuple: ("list(x)", "x[::-1]"),
}
SLOW_SECONDS = (0.4, 1.8, 1e9)
SLOW_EVERY = 10


def variants(row, task, number, count):
    """Completions by kind. The prompt, and the helpers in it, stay as they are."""
    prompt, right, rng = row["prompt"], row["canonical_solution"], stream(row["task_id"])
    yield "reference", right
    slips = [code.removeprefix(prompt) for code in mutants(prompt + right) if code.startswith(prompt)]
    yield from (("mutant", code) for code in rng.sample(slips, min(count, len(slips))))
    results = "".join(task.data["expected"][:5])
    signs = {float: ".", tuple: "$tuple", list: "[", bool: "true", int: "1"}
    if kind := next((kind for kind, sign in signs.items() if sign in results), None):
        each = f"({rng.choice(NEAR_MISSES[kind])}) if type(x) is {kind.__name__} else x"
        yield "near miss", right + CHANGED.format(each=each, seconds=0, name=row["entry_point"])
    if number % SLOW_EVERY == 0:
        seconds = SLOW_SECONDS[number // SLOW_EVERY % len(SLOW_SECONDS)]
        yield "slow", right + CHANGED.format(each="x", seconds=seconds, name=row["entry_point"])


def our_misses(samples, tasks, sandbox):
    """Only whether a sample passes is compared, so a loop need not spend its 60 s on the other tests."""
    python, whole = PythonCategory(), grading.EVALPLUS

    def misses(sample, *, sure):
        row, _, code = sample
        outcomes = python.grade(tasks[row["task_id"]], Answer(text=code, sample="completion"), sandbox)
        missed = [each for each in outcomes if each.verdict != "pass"]
        # A test that was not reached has no time.
        is_open = not sure and missed and all(e.verdict == "timeout" and not e.seconds for e in missed)
        return None if is_open else Counter(each.verdict for each in missed)

    grading.EVALPLUS = whole._replace(in_all=0.9)
    with ThreadPoolExecutor(cores()) as pool:
        found = list(pool.map(lambda sample: misses(sample, sure=False), samples))
    grading.EVALPLUS = whole
    return [misses(s, sure=True) if each is None else each for s, each in zip(samples, found, strict=True)]


def peer_passes(samples, peer):
    by_task = {}
    for row, _, code in samples:
        by_task.setdefault(row["task_id"], (row, []))[1].append(code)
    script = EVALPLUS if samples and "plus_input" in samples[0][0] else HUMAN_EVAL
    said = subprocess.check_output([peer, "-c", script], input=json.dumps([*by_task.values()]), text=True)
    return [line == "True" for line in said.splitlines() if line in ("True", "False")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="HumanEval, HumanEval+ or MBPP+, as .jsonl.gz")
    parser.add_argument("peer", help="a Python that has the other package installed")
    parser.add_argument("--mutants", type=int, default=2, help="for each problem")
    options = parser.parse_args()
    with gzip.open(options.data, "rt", encoding="utf-8") as file:
        rows = {row["task_id"]: row for row in map(json.loads, file)}
    with contextlib.closing(open_sandbox("native")) as sandbox:
        dataset = read_dataset(options.data, sandbox, None)
        print(f"problems: {len(dataset.tasks)}, left out: {dataset.left_out}", flush=True)
        samples = [
            (rows[name], *variant)
            for number, (name, task) in enumerate(dataset.tasks)
            for variant in variants(rows[name], task, number, options.mutants)
        ]
        ours = our_misses(samples, dict(dataset.tasks), sandbox)
    theirs = peer_passes(samples, options.peer)
    # A busy moment can cost the peer a test, so it gets a second try.
    doubted = [place for place, missed in enumerate(ours) if not missed and not theirs[place]]
    for place, passed in zip(doubted, peer_passes([samples[p] for p in doubted], options.peer), strict=True):
        theirs[place] = passed
    tally = Counter()
    for (row, kind, code), missed, passed in zip(samples, ours, theirs, strict=True):
        if bool(missed) == passed:
            print(json.dumps({"task_id": row["task_id"], "kind": kind, "here": missed, "completion": code}))
        tally[kind, "differ" if bool(missed) == passed else "both pass" if passed else "both fail"] += 1
    for (kind, what), count in sorted(tally.items()):
        print(f"{kind}: {count} {what}")


if __name__ == "__main__":
    main()
