"""How close generating and answering come to the least time that the server's latency allows."""

import random
import time
from collections import defaultdict

from benchmarks.speed.measure import pytest
from tests.support.model_server import ModelServer, Say
from tests.support.scripted import cast, factor_in

# Median seconds, at about a quarter of a hosted model's. Single calls are log-normal around them.
MEDIANS = {"teacher": 12.0, "reviewer": 5.0, "good": 5.0}
SPREAD = 0.6
SUITE = (
    "--ubx-teacher",
    "a/teacher",
    "--ubx-reviewer",
    "b/reviewer",
    "--ubx-difficulty",
    "easy",
    "--ubx-n",
    50,
)
MODELS = ("--ubx-models", "c/good,d/good,e/good,f/good", "--ubx-seed", "speed")


def latency(setting):
    # With few places the run would take ten minutes, so its latencies are scaled down.
    for concurrency, pace in ((4, 0.05), (64, 1.0)):
        took, least = _run(setting.folder, concurrency, pace)
        line = (
            f"concurrency {concurrency}: {took:.1f} s, the least possible {least:.1f} s; {took / least:.2f}x"
        )
        yield line, took / least <= 1.15


def _run(folder, concurrency, pace):
    writing, answering, spans = defaultdict(list), defaultdict(list), []

    def respond(request):
        text, role = cast(request), request.model.partition("/")[2]
        delay = pace * MEDIANS[role] * random.Random(request.model + request.prompt).lognormvariate(0, SPREAD)
        task = factor_in(text if role == "teacher" else request.prompt)
        (answering if role == "good" else writing)[task].append(delay)
        spans.append((now := time.perf_counter(), now + delay))
        return Say(text, delay=delay)

    with ModelServer(respond) as server:
        pytest(
            folder, *SUITE, *MODELS, "--ubx-base-url", server.url, "--ubx-concurrency", concurrency, "-n", 0
        )
    assert len(spans) == 50 * 7
    total = sum(end - start for start, end in spans)
    chain = max(sum(writing[task]) + max(answering[task]) for task in writing)
    return max(end for _, end in spans) - min(start for start, _ in spans), max(total / concurrency, chain)
