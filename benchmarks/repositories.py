"""Makes tasks from real projects with `--ubx-repo`, and checks them. `make test-repositories` runs it.

For each project: the time for a survey and the tasks; the two controls; a search of the whole sandbox for the
original code; and regrades. The exit status is 1 if any of those is wrong.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from pytest_unbenchmaxxed._categories.repo.checkout.task import CheckoutTask
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.copies import telling_lines
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._store import Store
from tests.support.repositories import SEARCH

CONTROLS = {"reference": "pass", "examples": "wrong"}


def pytest(folder: Path, *flags: str) -> str:
    """Gives the time that it took."""
    start, cpu = time.monotonic(), sum(os.times()[2:4])
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *flags], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{done.stdout}\n{done.stderr}")
    return f"{sum(os.times()[2:4]) - cpu:.0f} s of CPU, {time.monotonic() - start:.0f} s by the clock"


def search(task: CheckoutTask, sandbox: Sandbox) -> str:
    """As the shell loop would run it. It looks for a damaged function's original lines."""
    function = task.survey.function(task.damage.functions[0])
    lines = "\n".join({*function.code_lines, *telling_lines(function.text)})
    with sandbox.workspaces.create(task.start, environment=task.survey.environment) as space:
        return space.run(
            ["bash", "-c", f"python -c {shlex.quote(SEARCH)}"], stdin=lines, timeout=3600
        ).stdout.strip()


def check(project: Path, folder: Path, size: int, regrades: int) -> bool:
    def say(text: str) -> None:
        print(f"{project.name}: {text}", flush=True)

    say(f"{size} tasks in {pytest(folder, f'--ubx-repo={project}', f'--ubx-n={size}', '--ubx-generate')}")
    suite = Store(folder / ".private").find("latest")
    models = ",".join(f"control:{name}" for name in CONTROLS)
    took = pytest(folder, f"--ubx-suite={suite.id}", f"--ubx-models={models}")
    report = json.loads((folder / "reports/latest/report.json").read_text())
    scores = {row["label"]: row["score"] for row in report["contestants"]}
    say(f"{scores} in {took}; {report['validation']['checks']}")
    tasks = [CheckoutTask.of(suite.task(number).task) for number in range(1, size + 1)]
    with closing(open_sandbox("native", hidden=[str(folder)])) as sandbox:

        def is_steady(case: tuple[CheckoutTask, str]) -> bool:
            task, control = case
            answer = task.control("reference" if control == "reference" else "examples", "", sandbox)
            return task.judge(answer.files, sandbox).verdict == CONTROLS[control]

        say(found := search(max(tasks, key=lambda task: "lost" in task.prompt), sandbox))
        with ThreadPoolExecutor(cores()) as pool:
            steady = sum(
                pool.map(is_steady, islice(cycle([(t, c) for t in tasks for c in CONTROLS]), regrades))
            )
    say(f"{steady} of {regrades} regrades give the same verdict")
    return (scores, found, steady) == (
        {"control:reference": 1, "control:examples": 0},
        "searched []",
        regrades,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--regrades", type=int, default=100)
    arguments = parser.parse_args()
    sound = []
    for project in arguments.projects:
        with tempfile.TemporaryDirectory() as folder:
            sound.append(check(project.resolve(), Path(folder), arguments.tasks, arguments.regrades))
    sys.exit(not all(sound))


if __name__ == "__main__":
    main()
