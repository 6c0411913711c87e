"""Against evalplus. It runs code unconfined: use only the published data sets."""

import gzip
import itertools
import json
import marshal
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from benchmarks.speed import floor
from benchmarks.speed.measure import ENVIRONMENT, Finished, interleaved, pytest, write_lines
from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._records import Answer
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.inside.confinement import Filter
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._sources.datasets import read_dataset
from pytest_unbenchmaxxed._values import decode

TESTS = 30
REPEATS = 3
PLUS_FILES = {"humaneval": "HumanEvalPlus.jsonl.gz", "mbpp": "MbppPlus.jsonl.gz"}
GROUND_TRUTH = """
import sys
from evalplus import evaluate as e

if sys.argv[1] == "mbpp":
    e.get_groundtruth(e.get_mbpp_plus(), e.get_mbpp_plus_hash(), e.MBPP_OUTPUT_NOT_NONE_TASKS)
else:
    e.get_groundtruth(e.get_human_eval_plus(), e.get_human_eval_plus_hash(), [])
"""
ENGINE = """
import pickle, sys, time
from concurrent.futures import ProcessPoolExecutor

from evalplus.eval import untrusted_check

problems = pickle.load(open("problems.pickle", "rb"))

def check(number):
    code, name, inputs, expected = problems[number]
    return untrusted_check("humaneval", code, inputs, name, expected, 0, [0.001] * len(inputs))[0] == "pass"

with ProcessPoolExecutor(workers := int(sys.argv[1])) as pool:
    list(pool.map(check, range(2 * workers)))
    started = time.perf_counter()
    assert all(list(pool.map(check, range(len(problems)), chunksize=8)))
    print(time.perf_counter() - started)
"""


def _rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def _problems(setting, sandbox):
    rows = {row["task_id"]: row for row in _rows(setting.humaneval)}
    return [(rows[name], task) for name, task in read_dataset(setting.humaneval, sandbox, None).tasks]


def _correct(row):
    return row["prompt"] + row["canonical_solution"]


def engine(setting):
    """Each problem's checks are repeated or cut to make 30 tests."""
    python, graded, plain = PythonCategory(), [], []
    with closing(open_sandbox("native")) as sandbox:
        for row, task in _problems(setting, sandbox):
            data = {
                key: list(itertools.islice(itertools.cycle(task.data[key]), TESTS))
                for key in ("inputs", "expected")
            }
            task = task.model_copy(update={"tests": TESTS, "data": task.data | data})
            answer = Answer(text=_correct(row), sample="solution")
            # evalplus has a rule of its own for find_zero. A problem whose solution takes over
            # 3 ms in all would measure the solution, not the engine.
            seconds = min(sum(each.seconds for each in python.grade(task, answer, sandbox)) for _ in range(2))
            if row["entry_point"] != "find_zero" and seconds < 0.003:
                graded.append((task, answer))
                plain.append((_correct(row), row["entry_point"], *([*map(decode, v)] for v in data.values())))
        (setting.folder / "problems.pickle").write_bytes(pickle.dumps(plain * REPEATS))

        def ours(workers):
            started = time.perf_counter()
            with ThreadPoolExecutor(workers) as pool:
                judged = pool.map(lambda pair: python.grade(*pair, sandbox), graded * REPEATS)
                assert all(each.verdict == "pass" for outcomes in judged for each in outcomes)
            return time.perf_counter() - started

        def peer(workers):
            command = [setting.peers.absolute(), "-c", ENGINE, str(workers)]
            return float(subprocess.check_output(command, cwd=setting.folder, env=ENVIRONMENT))

        def least(workers):
            steps = Filter(may_write=True, may_execute=False)._code.raw[:-1]
            given = marshal.dumps((workers, steps, [marshal.dumps(each[:3]) for each in plain] * REPEATS))
            command = [sys.executable, "-I", "-S", floor.__file__]
            return float(subprocess.check_output(command, input=given, env={"LD_BIND_NOW": "1"}))

        for workers in sorted({1, cores()}):
            seconds = interleaved(
                3 * setting.rounds, *(partial(each, workers) for each in (ours, peer, least))
            )
            mine, theirs, most = (len(graded) * REPEATS / each for each in seconds)
            line = f"{workers} at once: {mine:.0f} answers/s; evalplus {theirs:.0f}; {mine / theirs:.1f}x"
            line += f" ({len(graded)} problems; a bare confined fork {most:.0f}, {most / theirs:.1f}x)"
            yield line, mine / theirs >= 4


def _samples(folder, rows):
    """Ten distinct ones a problem: six right, and four that return a constant."""

    def solution(row, trial):
        wrong = f"{_correct(row)}\ndef {row['entry_point']}(*arguments):\n    return -{trial}\n"
        return f"{_correct(row)}\n# {trial}\n" if trial < 6 else wrong

    samples = ({"task_id": row["task_id"], "solution": solution(row, n)} for row in rows for n in range(10))
    write_lines(folder / "samples.jsonl", samples)


def _evalplus(setting, folder, data_set, *flags):
    """Until it prints its last score: a watchdog thread then keeps it alive for up to 20 s more."""
    (folder / "samples_eval_results.json").unlink(missing_ok=True)
    command = [setting.peers.absolute(), "-u", "-m", "evalplus.evaluate", data_set, "samples.jsonl"]
    command += [*flags, "--test-details", "--parallel", str(cores())]
    environment = ENVIRONMENT | {f"{data_set.upper()}_OVERRIDE_PATH": "problems.jsonl", "HOME": str(folder)}
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        scores = (line for line in process.stdout if "pass@1:" in line)
        score = next(itertools.islice(scores, 0 if "--base-only" in flags else 1, None))
        seconds = time.perf_counter() - started
        os.kill(process.pid, signal.SIGKILL)
        usage = os.wait4(process.pid, 0)[2]
    assert 0.57 < float(score.split()[1][:5]) < 0.63, score
    return Finished(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, score)


def _ours(folder, path, *flags):
    finished = pytest(folder, f"--ubx-tasks={path.absolute()}", "--ubx-samples=samples.jsonl", *flags)
    (row,) = json.loads((folder / "reports/latest/report.json").read_text())["contestants"]
    assert 0.59 < row["pass_at"]["1"] < 0.63
    return finished


def _against(mine, theirs):
    return (
        f"{mine.seconds:.1f} s; evalplus.evaluate {theirs.seconds:.1f} s; "
        f"{theirs.seconds / mine.seconds:.2f}x "
        f"({theirs.cpu_seconds / mine.cpu_seconds:.2f}x by CPU time: {mine.cpu_seconds:.0f} s here)"
    )


def whole_command(setting):
    """Both sides have their expected outputs cached."""
    folder = setting.folder
    with closing(open_sandbox("native")) as sandbox:
        problems = _problems(setting, sandbox)
    rest = {"plus_input": [], "contract": "", "atol": 0}
    rows = [row | rest | {"base_input": [*map(decode, task.data["inputs"])]} for row, task in problems]
    write_lines(folder / "problems.jsonl", rows)
    _samples(folder, rows)
    pytest(folder, "--ubx-generate", f"--ubx-tasks={setting.humaneval.absolute()}")
    _cache_ground_truth(setting, folder, "humaneval")
    tests, answers, theirs = interleaved(
        setting.rounds,
        lambda: _ours(folder, setting.humaneval),
        lambda: _ours(folder, setting.humaneval, "--ubx-items", "answers"),
        lambda: _evalplus(setting, folder, "humaneval", "--base-only"),
    )
    for items, mine in (("tests", tests), ("answers", answers)):
        yield f"--ubx-items {items}: {_against(mine, theirs)}", theirs.seconds / mine.seconds >= 2


def _cache_ground_truth(setting, folder, data_set):
    environment = ENVIRONMENT | {f"{data_set.upper()}_OVERRIDE_PATH": "problems.jsonl", "HOME": str(folder)}
    command = [setting.peers.absolute(), "-c", GROUND_TRUTH, data_set]
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)


def plus_sets(setting):
    """One round. Neither side gets a problem that is left out here."""
    for data_set, name in PLUS_FILES.items():
        folder = setting.folder / data_set
        folder.mkdir()
        path, rows = folder / "chosen.jsonl", _rows(setting.humaneval.with_name(name))[:: setting.every]
        write_lines(path, rows)
        pytest(folder, "--ubx-generate", f"--ubx-tasks={path.absolute()}")
        (manifest,) = folder.glob(".private/suites/*/manifest.json")
        left_out = json.loads(manifest.read_text())["record"]["left_out"]
        rows = [row for row in rows if row["task_id"] not in left_out]
        write_lines(folder / "problems.jsonl", rows)
        _samples(folder, rows)
        _cache_ground_truth(setting, folder, data_set)
        mine, theirs = _ours(folder, path, "--ubx-items", "answers"), _evalplus(setting, folder, data_set)
        line = f"{name}, {len(rows)} problems: {_against(mine, theirs)}; {mine.peak_megabytes:.0f} MB"
        yield line, mine.seconds <= theirs.seconds and mine.peak_megabytes < 1000
