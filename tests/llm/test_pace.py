import contextlib
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import concurrency_simulation as simulation
from pytest_unbenchmaxxed._calls import Turnstile
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._llm.pace import MOST_TURNS, Pace, Report, Turns
from pytest_unbenchmaxxed._llm.rate_limits import allowance
from pytest_unbenchmaxxed._store import Suite
from tests.support.clients import HELLO, rig
from tests.support.journals import journalled_calls
from tests.support.model_server import BrokenStream, HttpError, KeepAlives, Raw, Reset, Say, Trickle, delta
from tests.support.project import wait_until

QUICK = Report("answered", seconds=2, waited=1, size=1000)


def grown(rounds, *, hosted=False, report=QUICK):
    pace = Pace(hosted=hosted)
    for _ in range(rounds):
        for flight in fill(pace):
            pace.finish(flight, report, 0)
    return pace


def fill(pace):
    return [pace.start("m", 300, 0) for _ in range(pace.limit)]


@pytest.mark.parametrize("scenario", [name for name in simulation.SCENARIOS if "Slows" not in name])
def test_auto_is_no_slower_and_loses_no_more_answers(scenario):
    # In an outage both lose about as many, so it takes a mean to compare them.
    seeds = 10 if "Down" in scenario else 1
    assert simulation.shortfalls(scenario, *simulation.compare(scenario, seeds)) == []


def test_the_limit_doubles_while_it_is_in_use():
    assert [grown(rounds).limit for rounds in range(6)] == [4, 8, 16, 32, 64, 64]
    idle = Pace(hosted=False)
    for _ in range(50):
        idle.finish(idle.start("m", 300, 0), QUICK, 0)
    assert idle.limit == 4


def test_no_growth_near_the_time_out_or_the_end_of_a_rate_limit():
    assert grown(3, report=Report("answered", seconds=200, waited=199)).limit == 4
    assert grown(3, report=Report("answered", seconds=2, share_left=0.05)).limit == 4
    assert grown(3, report=Report("answered", seconds=2, requests_left=2)).limit == 4


def test_a_refusal_sets_the_limit_to_what_was_taken_and_its_wait_stops_growth():
    pace = grown(2)
    flights = fill(pace)
    assert all(pace.finish(flight, Report("refused"), 0, retry_after=10) for flight in flights[10:])
    assert pace.limit == 10
    for now, grows in ((9, False), (11, True)):
        for _ in range(4):
            for flight in fill(pace):
                pace.finish(flight, QUICK, now)
        assert (pace.limit > 10) == grows


@pytest.mark.parametrize(
    ("hosted", "rounds", "size", "again"),
    [
        (False, 2, 100_000, True),
        (False, 2, 300_000, False),
        (True, 2, 100_000, False),
        (False, 0, 100, False),
    ],
    ids=["slowed by the crowd", "at its usual speed", "hosted", "no crowd"],
)
def test_a_late_reply_is_asked_again_only_if_our_calls_slowed_it(hosted, rounds, size, again):
    pace = grown(rounds, hosted=hosted)
    assert pace.finish(fill(pace)[-1], Report("late", seconds=301, waited=1, size=size), 0) == again


@pytest.mark.parametrize(
    ("headers", "left"),
    [
        ({"x-ratelimit-remaining-requests": "30", "x-ratelimit-limit-requests": "60"}, (30, 0.5)),
        (
            {
                "anthropic-ratelimit-output-tokens-remaining": "0",
                "anthropic-ratelimit-output-tokens-limit": "9",
            },
            (math.inf, 0),
        ),
        ({"x-ratelimit-remaining": "25", "x-ratelimit-limit": "100, 100;window=60"}, (25, 0.25)),
        ({"x-ratelimit-remaining-requests": "-1", "x-ratelimit-limit-requests": "-1"}, (math.inf, 1)),
        (
            {"x-ratelimit-remaining": "7", "x-ratelimit-limit": "0", "x-ratelimit-remaining-tokens": "?"},
            (7, 1),
        ),
    ],
)
def test_rate_limit_headers(headers, left):
    assert allowance(headers) == left


@pytest.mark.parametrize(
    ("behaviour", "ending"),
    [
        (HttpError(429, headers={"X-RateLimit-Remaining": "3"}), "refused"),
        (HttpError(503), "failed"),
        (Reset(), "failed"),
        (KeepAlives(), "silent"),
        (Trickle(), "late"),
        (HttpError(403), "other"),
        (Raw([delta(content="hi"), delta("stop"), "[DONE]"]), "answered"),
    ],
)
def test_the_pace_hears_how_an_attempt_ended(behaviour, ending):
    class Listening(Pace):
        def finish(self, flight, report, *times):
            reports.append(report)

    reports, timeout = [], 1 if ending in ("silent", "late") else 60
    with rig(behaviour, timeout=timeout) as served, contextlib.suppress(Fault):
        served.client.complete(served.endpoints.model("acme/one"), HELLO, pace=Listening(hosted=False))
    (report,) = reports
    assert report.ending == ending
    assert report.requests_left == (3 if ending == "refused" else math.inf)
    assert report.size > 0 or ending not in ("late", "answered")


def test_the_first_calls_of_a_wave_do_not_pass_for_the_usual_speed():
    pace = grown(2)
    for _ in range(8):
        wave = fill(pace)
        for flight in wave[:4]:
            pace.finish(flight, Report("answered", seconds=3, waited=1, size=1000), 0)
        for flight in wave[4:]:
            pace.finish(flight, Report("other"), 0)
    assert pace.finish(fill(pace)[-1], Report("late", seconds=301, waited=1, size=150_000), 0)


@pytest.mark.parametrize("hosted", [False, True])
def test_silence_lowers_the_pace_but_a_hosted_model_is_not_paid_to_repeat_it(hosted):
    pace = grown(2, hosted=hosted)
    assert pace.finish(fill(pace)[-1], Report("silent", seconds=300), 0) != hosted
    assert pace.limit == 8


def test_a_reply_that_the_crowd_made_late_needs_no_turn_to_be_left():
    turns = Turns(taken=MOST_TURNS)
    assert not turns.take("refused", free=True) and turns.take("late", free=False)


@pytest.mark.parametrize(("behaviour", "attempts"), [(BrokenStream(), 3), (HttpError(503), 11)])
def test_a_call_that_always_fails_gets_few_turns_if_they_may_be_billed(tmp_path, behaviour, attempts):
    class Blaming(Pace):
        def finish(self, *report):
            return True

    with rig(behaviour) as served, pytest.raises(Fault):
        journal = journalled_calls(served.client, Suite(tmp_path), turnstile=Turnstile(Blaming(hosted=False)))
        journal.complete(served.endpoints.model("acme/one"), HELLO)
    assert len(served.server.requests) == attempts


def test_cancelling_keeps_a_reply_that_is_just_arriving(monkeypatch):
    monkeypatch.setattr("pytest_unbenchmaxxed._llm.network._LAST_READ_SECONDS", 60)
    with rig(Say("paid", delay=0.1)) as served, ThreadPoolExecutor(1) as pool:
        reply = pool.submit(served.ask)
        wait_until(lambda: served.server.requests)
        served.client.cancel()
        assert reply.result().text == "paid"


def test_calls_beyond_a_servers_cap_use_no_retry_and_are_saved_once(tmp_path):
    slots, refused = threading.Semaphore(6), threading.Event()

    def respond(request):
        if not slots.acquire(blocking=False):
            refused.set()
            return HttpError(429)
        refused.wait(60)
        time.sleep(0.05)
        slots.release()
        return "paid"

    suite, turnstile = Suite(tmp_path), Turnstile(grown(2, hosted=True))
    with rig(respond) as served, ThreadPoolExecutor(16) as pool:
        model = served.endpoints.model("acme/one")
        journals = [journalled_calls(served.client, suite, str(key), turnstile) for key in range(16)]
        assert [reply.text for reply in pool.map(lambda each: each.complete(model, HELLO), journals)] == [
            "paid"
        ] * 16
    assert refused.is_set() and len(served.server.bills) == 16
    assert [len(suite.journal(str(key))) for key in range(16)] == [1] * 16
