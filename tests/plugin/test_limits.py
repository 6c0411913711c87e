"""A machine's own limits, as clusters set them."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("concurrency", "trials", "status"),
    [("32", "32", 0), ("512", "100", 4)],
)
@pytest.mark.heavy
def test_many_threads_fit_under_a_small_address_space_or_are_refused_unpaid(
    project, concurrency, trials, status
):
    models = "acme/good,bolt/good" + ",cog/bad,cog/half" * bool(status)
    flags = ("--ubx-models", models, "--ubx-trials", trials, "--ubx-concurrency", concurrency)
    command = ["bash", "-c", 'ulimit -v 900000; exec "$@"', "-", sys.executable, "-m", "pytest", "-n0"]
    done = subprocess.run([*command, *project.tasks(1, tests=5), *flags], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert len(project.server.requests) == (0 if status else 64)
    assert ("ulimit -v" in done.stderr) == bool(status)
