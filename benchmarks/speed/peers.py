"""Against evalplus and human-eval, on HumanEval. They run code unconfined: use only that data set."""

import gzip
import itertools
import json
import os
import pickle
import subprocess
import time
from contextlib import closing

from benchmarks.speed.measure import ENVIRONMENT, interleaved, pytest, save_answers
from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._records import Answer
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sources.datasets import read_dataset
from pytest_unbenchmaxxed._values import decode

TESTS = 30
ENGINE = """
import pickle, sys, time

problems = pickle.load(open("problems.pickle", "rb"))
if sys.argv[1] == "evalplus":
    from evalplus.eval import untrusted_check

    def passes(code, name, inputs, expected):
        times = [0.001] * len(inputs)
        return untrusted_check("humaneval", code, inputs, name, expected, 0, times)[0] == "pass"
else:
    from human_eval.execution import check_correctness

    def passes(code, name, inputs, expected):
        test = f"def check(f):\\n    for a, b in {list(zip(inputs, expected))!r}:\\n        assert f(*a) == b"
        problem = {"task_id": name, "prompt": "", "test": test, "entry_point": name}
        return check_correctness(problem, code, 3.0)["passed"]

passes(*problems[0])
started = time.perf_counter()
assert all([passes(*problem) for problem in problems])
print(time.perf_counter() - started)
"""


def _problems(setting, sandbox):
    with gzip.open(setting.humaneval, "rt", encoding="utf-8") as file:
        rows = {row["task_id"]: row for row in map(json.loads, file)}
    return [(rows[name], task) for name, task in read_dataset(setting.humaneval, sandbox, None).tasks]


def _correct(row):
    return row["prompt"] + row["canonical_solution"]


def engine(setting):
    """One answer after another, each problem's checks repeated or cut to make 30 tests."""
    python, graded, plain = PythonCategory(), [], []
    with closing(open_sandbox("native")) as sandbox:
        for row, task in _problems(setting, sandbox):
            data = {
                key: list(itertools.islice(itertools.cycle(task.data[key]), TESTS))
                for key in ("inputs", "expected")
            }
            task = task.model_copy(update={"tests": TESTS, "data": task.data | data})
            answer = Answer(text=fenced(_correct(row), "python"))
            # evalplus has a rule of its own for find_zero. A problem whose solution takes over
            # 3 ms in all would measure the solution, not the engine.
            seconds = min(sum(each.seconds for each in python.grade(task, answer, sandbox)) for _ in range(2))
            if row["entry_point"] != "find_zero" and seconds < 0.003:
                graded.append((task, answer))
                plain.append((_correct(row), row["entry_point"], *([*map(decode, v)] for v in data.values())))
        (setting.folder / "problems.pickle").write_bytes(pickle.dumps(plain))

        def ours():
            started = time.perf_counter()
            assert all(each.verdict == "pass" for pair in graded for each in python.grade(*pair, sandbox))
            return time.perf_counter() - started

        def peer(name):
            command = [setting.peers.absolute(), "-c", ENGINE, name]
            return float(subprocess.check_output(command, cwd=setting.folder, env=ENVIRONMENT))

        seconds = interleaved(setting.rounds, ours, lambda: peer("evalplus"), lambda: peer("human-eval"))
    mine, evalplus, human_eval = (len(graded) / each for each in seconds)
    line = f"{mine:.0f} answers/s on {len(graded)} problems; evalplus {evalplus:.0f} ({mine / evalplus:.1f}x)"
    yield f"{line}, human-eval {human_eval:.0f} ({mine / human_eval:.1f}x)", mine / evalplus >= 4


def whole_command(setting):
    """Three right and two wrong answers to each problem. Both sides have their expected outputs cached."""
    folder = setting.folder
    with closing(open_sandbox("native")) as sandbox:
        problems = _problems(setting, sandbox)

    def solution(row, model):
        return _correct(row) if model in "abc" else row["prompt"] + "\n    return 0\n"

    rows = {task.prompt: row for row, task in problems}
    save_answers(
        folder,
        lambda request: fenced(solution(rows[request.prompt], request.model), "python"),
        f"--ubx-tasks={setting.humaneval.absolute()}",
        *("--ubx-models", "a,b,c,d,e"),
    )
    with (folder / "problems.jsonl").open("w") as tests, (folder / "samples.jsonl").open("w") as samples:
        for row, task in problems:
            inputs = {"base_input": [*map(decode, task.data["inputs"])], "plus_input": []}
            print(json.dumps(row | inputs | {"contract": "", "atol": 0}), file=tests)
            for model in "abcde":
                print(json.dumps({"task_id": row["task_id"], "solution": solution(row, model)}), file=samples)

    def evalplus():
        """Until it prints its score: a watchdog thread then keeps it alive for up to 20 s more."""
        (folder / "samples_eval_results.json").unlink(missing_ok=True)
        command = [setting.peers.absolute(), "-u", "-m", "evalplus.evaluate", "humaneval", "samples.jsonl"]
        command += ["--base-only", "--test-details", "--parallel", str(os.cpu_count())]
        environment = ENVIRONMENT | {"HUMANEVAL_OVERRIDE_PATH": "problems.jsonl", "HOME": str(folder)}
        started = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            score = next(line for line in process.stdout if "pass@1" in line)
            seconds = time.perf_counter() - started
            process.kill()
        assert 0.58 < float(score.split()[1][:5]) < 0.63
        return seconds

    evalplus()
    mine, theirs = interleaved(
        setting.rounds, lambda: pytest(folder, "--ubx-suite", "latest").seconds, evalplus
    )
    yield f"{mine:.1f} s; evalplus.evaluate {theirs:.1f} s; {theirs / mine:.1f}x", theirs / mine >= 2
