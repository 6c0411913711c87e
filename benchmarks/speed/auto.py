"""How close `--ubx-concurrency auto` comes to what a server can take, ramp-up included."""

from benchmarks.speed.measure import pytest
from tests.support.crowds import Capped
from tests.support.model_server import ModelServer
from tests.support.scripted import task_file

TASKS, TRIALS, SECONDS, CAP = 6, 100, 2.0, 40


def capped_server(setting):
    (setting.folder / "tasks").mkdir()
    for factor in range(2, TASKS + 2):
        (setting.folder / "tasks" / f"{factor}.md").write_text(task_file(factor))
    suite = ("--ubx-tasks=tasks", "--ubx-tests", 5, "--ubx-trials", TRIALS, "--ubx-models", "a/good")
    with ModelServer(capped := Capped(CAP, SECONDS)) as server:
        pytest(setting.folder, *suite, "--ubx-base-url", server.url, "--ubx-concurrency", "auto", "-n", 0)
    assert capped.served == TASKS * TRIALS
    least = capped.served * SECONDS / CAP
    yield (
        f"{capped.served} calls: {capped.span:.1f} s, the least possible {least:.1f} s; "
        f"{capped.span / least:.2f}x, with {capped.refused} refused",
        capped.span / least <= 1.4,
    )
