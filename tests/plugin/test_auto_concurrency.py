"""`--ubx-concurrency auto` in real runs."""

import signal
import subprocess
import sys

import pytest

from tests.support.crowds import Capped
from tests.support.model_server import HttpError, ModelServer
from tests.support.project import TAUGHT, wait_until
from tests.support.scripted import cast

pytestmark = pytest.mark.heavy
AUTO = ("--ubx-concurrency", "auto", "-n0")


def trials(project, number, models="acme/good"):
    return *project.tasks(1, tests=5), "--ubx-models", models, "--ubx-trials", str(number), *AUTO


@pytest.mark.parametrize("cap", [2, 12])
def test_a_cap_is_found_and_costs_no_answer(project, cap):
    project.server.respond = capped = Capped(cap, 1)
    assert project.run(*trials(project, 8 * cap)).ret == 0
    assert capped.served == 8 * cap and capped.peak > cap and project.scores == {"acme/good": 1}


def test_a_server_that_only_queues_is_not_flooded(project):
    project.server.respond = queue = Capped(1, 0.3, queues=True)
    assert project.run(*trials(project, 40), "--ubx-timeout", "4", "--ubx-retries", "0").ret == 0
    assert queue.served == 40 and queue.peak <= 8 and project.scores == {"acme/good": 1}


def test_a_stalled_endpoint_does_not_hold_up_another(project):
    def stalled(request):
        wait_until(lambda: len(project.server.requests) == 30)
        return cast(request)

    with ModelServer(stalled) as slow:
        project.write("pytest.ini", f"[pytest]\nubx_endpoints = slow url={slow.url}\n")
        assert project.run(*trials(project, 30, "slow:a/good,acme/good")).ret == 0
    assert len(slow.requests) == 30


def test_the_budget_stays_a_ceiling(project):
    project.server.respond = Capped(40, 0.2)
    assert project.run(*trials(project, 100), "--ubx-max-tokens", "500", "--ubx-budget", "0.03").ret == 11
    assert 0.02 < project.server.billed <= 0.03


def test_a_dead_account_is_asked_no_more_often_than_with_four(project):
    project.server.respond = lambda request: HttpError(429, retry_after=0)
    assert project.run(*trials(project, 12), "--ubx-retries", "1").ret == 11
    assert len(project.server.requests) == 24


def test_a_model_teacher_keeps_the_pace_too(project):
    project.server.respond = capped = Capped(6, 0.5)
    assert project.run(*TAUGHT, "--ubx-n", "12", "--ubx-models", "acme/good", *AUTO).ret == 0
    assert capped.served == 12 * 4 and capped.peak > 4


def test_an_interrupted_run_ends_and_resumes(project):
    project.server.respond = capped = Capped(12, 1)
    process = project.start(*trials(project, 80))
    wait_until(lambda: capped.served >= 20)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == 2
    assert project.run("--ubx-suite", "latest", *AUTO).ret == 0
    assert 80 <= capped.served <= 80 + 12


def test_a_small_address_space_only_lowers_the_pace(project):
    command = ["bash", "-c", 'ulimit -v 700000; exec "$@"', "-", sys.executable, "-m", "pytest"]
    done = subprocess.run(
        [*command, *trials(project, 100, "acme/good,bolt/good")], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_stopping_early_buys_one_wave_for_a_broken_candidate(project):
    gate = (*project.tasks(20, tests=5), "--ubx-models", "acme/good,cog/bad", "--ubx-baseline", "acme/good")
    project.server.respond = capped = Capped(64, 0.1)
    assert project.run(*gate, "--ubx-stop-early", *AUTO).ret == 1
    assert capped.served == 2 * 16
