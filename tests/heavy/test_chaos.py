"""A thousand paid calls, 30% of all requests faulty, and the process killed five times."""

import json
import os
import random
import signal
import threading
from collections import Counter

import pytest

from tests.support.model_server import (
    BrokenStream,
    EmptyStream,
    ErrorIn200,
    HttpError,
    ModelServer,
    Raw,
    Reset,
)
from tests.support.project import KEY, TAUGHT, Project, wait_until
from tests.support.scripted import CATALOG, cast

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]

FAULTS = [
    HttpError(429, retry_after=0),
    HttpError(408),
    HttpError(500),
    HttpError(503, retry_after=0),
    ErrorIn200(),
    ErrorIn200(text="def so"),
    Raw(b"\n\n", "application/json"),
    Reset(),
    BrokenStream(),
    EmptyStream(),
]
TASKS = 125
MODELS = ["acme/good", "bolt/good", "bolt/half", "cog/half", "cog/bad"]
CONCURRENCY = 16
SUITE = (*TAUGHT, "--ubx-n", str(TASKS), "--ubx-tests", "6", "--ubx-seed", "chaos")
RUN = ("--ubx-models", ",".join(MODELS), "--ubx-concurrency", str(CONCURRENCY), "--ubx-retries", "20")


def saved_answers(project):
    return {path.name: path.stat().st_ino for path in project.suite.glob("answers/*.json")}


def test_chaos_ends_with_the_scores_of_a_clean_run(pytester, monkeypatch):
    tries, served, lock = Counter(), [], threading.Lock()

    def unreliable(request):
        body = json.dumps(request.body)
        with lock:
            tries[body] += 1
            rng = random.Random(f"{tries[body]} {body}")
        if rng.random() < 0.3:
            return rng.choice(FAULTS)
        served.append(request.model)
        return cast(request)

    with ModelServer(cast, catalog=CATALOG, key=KEY) as server:
        monkeypatch.setenv("OPENROUTER_BASE_URL", server.url)
        monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
        project = Project(pytester, server)
        assert project.run(*SUITE, *RUN, "--ubx-private-dir=clean").ret == 0
        assert len(server.requests) == 1000
        clean = project.report

        server.requests.clear()
        server.respond = unreliable
        kept = {}
        for kill, calls in enumerate((100, 300, 500, 700, 900)):
            with project.start(*(("--ubx-suite", "latest") if kill else SUITE), *RUN) as process:
                wait_until(lambda: len(served) >= calls)  # noqa: B023
                os.killpg(process.pid, signal.SIGKILL)
            kept = saved_answers(project) | kept
        served_before, saved_before = len(served), len(saved_answers(project))
        assert project.run("--ubx-suite", "latest", *RUN).ret == 0

    def measured(report):
        return {row["label"]: (row["score"], row["ci"], row["verdicts"]) for row in report["contestants"]}

    assert measured(project.report) == measured(clean)
    # An answer that was asked for again would have been written again, as a new file.
    assert kept and kept.items() <= saved_answers(project).items()
    assert not list(project.suite.glob("replaced/*"))
    assert sum(model in MODELS for model in served[served_before:]) <= TASKS * len(MODELS) - saved_before
    assert len(served) <= 1000 + 5 * CONCURRENCY
    assert 0.25 < 1 - len(served) / len(server.requests) < 0.35
    print(f"{len(server.requests)} requests, {len(served)} served")
