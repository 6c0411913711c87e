"""Timing that the benchmarks share."""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.model_server import ModelServer

# Only what this package installs, on both sides of every comparison.
PLUGINS = ("-p", "xdist", "-p", "timeout", "-p", "unbenchmaxxed")
ENVIRONMENT = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@dataclass(frozen=True)
class Setting:
    folder: Path
    rounds: int
    humaneval: Path | None
    peers: Path | None
    every: int = 1


@dataclass(frozen=True, order=True)
class Finished:
    seconds: float
    cpu_seconds: float
    """Of all its processes."""
    peak_megabytes: float
    """Of the largest process."""
    output: str


def pytest(folder, *arguments, plugins=PLUGINS):
    command = [sys.executable, "-m", "pytest", *plugins, *map(str, arguments)]
    log = folder / "output.txt"
    with log.open("w") as file:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=file, stderr=file)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"pytest ended with status {process.returncode}:\n{log.read_text()[-3000:]}")
    return Finished(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, log.read_text())


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def save_answers(folder, respond, *arguments):
    """Runs once against a loopback server, so that `--ubx-suite latest` only grades."""
    with ModelServer(respond) as server:
        return pytest(folder, "--ubx-base-url", server.url, "--ubx-concurrency", 16, *arguments)


def interleaved(rounds, *measures):
    """The median of each measure, taken in turn so that a busy moment hits all alike."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median_low(column) for column in zip(*samples, strict=True)]
