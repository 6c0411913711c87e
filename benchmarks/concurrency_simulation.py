"""Is `--ubx-concurrency auto` as fast and as safe as 4? Seeded; its figures are in docs/models.md.

    python -m benchmarks.concurrency_simulation [SEEDS]

The real `Pace` meets simulated servers on a simulated clock. The client's retries and the budget are modelled
here; `python -m benchmarks.speed auto` runs the real ones. Exits 1 if, in any scenario, `auto` takes over
2% longer, has more faults or late answers, overspends, or has more calls in flight than a wave holds.
The last scenario is why `auto` is not the default: a cancelled run loses its calls in flight.
"""

import heapq
import itertools
import math
import random
import sys
from collections import Counter, deque
from dataclasses import dataclass, field
from statistics import fmean, median

from pytest_unbenchmaxxed._config.values import STEADY
from pytest_unbenchmaxxed._llm.pace import Pace, Report, Turns

SEEDS = 20
RETRIES = 4
TICK = 0.5
ROUND_TRIP = 0.02
WORST_CASE = 3


@dataclass
class Server:
    seconds: float = 2.0
    spread: float = 0.0
    """Of the logarithm of a call's time. Half of it shows in the size of the reply."""
    hosted: bool = False
    cap: object = None
    """Calls at once, or a function of the time. It answers 429 beyond."""
    retry_after: float | None = None
    per_minute: int | None = None
    headers: bool = False
    slots: int | None = None
    """It queues the rest."""
    shares: int | None = None
    """It takes every call, and beyond this many they all slow down."""
    errors: tuple = (0.0, "failed")
    down: tuple = (0, 0)

    def __post_init__(self):
        self.running, self.queue, self.tokens, self.filled = [], deque(), self.per_minute, 0.0

    def turns_away(self, now, rng):
        if self.down[0] <= now < self.down[1]:
            return "failed", None
        if rng.random() < self.errors[0]:
            return self.errors[1], None
        if self.cap and len(self.running) >= (self.cap(now) if callable(self.cap) else self.cap):
            return "refused", self.retry_after
        if self.per_minute:
            rate = self.per_minute / 60
            self.tokens, self.filled = min(self.per_minute, self.tokens + (now - self.filled) * rate), now
            if self.tokens < 1:
                return "refused", math.ceil((1 - self.tokens) / rate)
            self.tokens -= 1
        return None


@dataclass(eq=False)
class Call:
    lane: int
    work: float
    size: int
    retries: int = 0
    turns: Turns = field(default_factory=Turns)
    silences: int = 0
    answers: int = 0
    attempt: object = None
    began: float = 0.0
    first_token: float | None = None
    left: float = 0.0
    allowance: dict = field(default_factory=dict)


class Run:
    def __init__(
        self,
        servers,
        calls,
        auto,
        seed,
        retries=RETRIES,
        timeout=300,
        budget=math.inf,
        wave=None,
        cancel=None,
    ):
        self.servers, self.auto, self.timeout, self.budget = servers, auto, timeout, budget
        self.retries, self.latencies = retries, []
        self.rng, self.now, self.events, self.order = random.Random(seed), 0.0, [], itertools.count()
        self.paces = [Pace(hosted=server.hosted) for server in servers]
        self.waiting = [deque() for _ in servers]
        self.held, self.counts, self.ended = [0] * len(servers), Counter(), [0.0] * len(servers)
        work = [self.call(lane) for _ in range(calls) for lane in range(len(servers))]
        for start in range(0, len(work), wave or len(work)):
            for call in work[start : start + (wave or len(work))]:
                self.waiting[call.lane if auto else 0].append(call)
            self.admit()
            while self.events and (any(self.held) or any(self.waiting)):
                self.now, _, action, arguments = heapq.heappop(self.events)
                if cancel and self.counts["answered"] >= cancel:
                    self.counts["lost"] = sum(len(server.running) for server in servers)
                    return
                action(*arguments)

    def call(self, lane):
        server = self.servers[lane]
        length, luck = (self.rng.lognormvariate(0, server.spread / math.sqrt(2)) for _ in range(2))
        return Call(lane, server.seconds * length * luck, round(4000 * length))

    def after(self, seconds, action, *arguments):
        heapq.heappush(self.events, (self.now + seconds, next(self.order), action, arguments))

    def admit(self):
        for lane, waiting in enumerate(self.waiting):
            while waiting and self.held[lane] < (self.paces[lane].limit if self.auto else STEADY):
                if self.counts["spent"] + (sum(self.held) + 1) * WORST_CASE > self.budget:
                    return
                self.held[lane] += 1
                self.counts["peak"] = max(self.counts["peak"], sum(self.held))
                waiting[0].answers = self.paces[waiting[0].lane].answers["model"]
                self.send(waiting.popleft())

    def send(self, call):
        server = self.servers[call.lane]
        call.attempt = self.paces[call.lane].start("model", self.timeout, self.now)
        call.began, call.first_token, call.left = self.now, None, call.work
        if refusal := server.turns_away(self.now, self.rng):
            self.counts["429s"] += refusal[0] == "refused"
            self.after(ROUND_TRIP, self.end, call, call.attempt, *refusal)
            return
        if server.headers:
            call.allowance = {
                "requests_left": int(server.tokens),
                "share_left": server.tokens / server.per_minute,
            }
        server.queue.append(call)
        self.after(self.timeout, self.expire, call, call.attempt)
        self.serve(server)

    def serve(self, server):
        while server.queue and len(server.running) < (server.slots or math.inf):
            server.running.append(call := server.queue.popleft())
            call.first_token = self.now
            self.after(self.timeout, self.end, call, call.attempt, "late")
            if server.shares:
                self.after(TICK, self.advance, call, call.attempt)
            else:
                self.after(call.work, self.end, call, call.attempt, "answered")

    def advance(self, call, attempt):
        server = self.servers[call.lane]
        if call.attempt is attempt:
            call.left -= TICK * min(1, server.shares / len(server.running))
            self.after(
                *(
                    (TICK, self.advance, call, attempt)
                    if call.left > 0
                    else (0, self.end, call, attempt, "answered")
                )
            )

    def expire(self, call, attempt):
        if call.first_token is None:
            self.end(call, attempt, "silent")

    def end(self, call, attempt, ending, retry_after=None):
        if call.attempt is not attempt:
            return
        server, call.attempt, seconds = self.servers[call.lane], None, self.now - call.began
        for place in (server.running, server.queue):
            if call in place:
                place.remove(call)
        self.serve(server)
        waited = seconds if call.first_token is None else call.first_token - call.began
        done = (
            1
            if ending != "late"
            else 1 - call.left / call.work
            if server.shares
            else self.timeout / call.work
        )
        report = Report(ending, seconds, waited, round(call.size * done), **call.allowance)
        pace = self.paces[call.lane]
        crowded = pace.finish(attempt, report, self.now, retry_after) and self.auto
        self.counts["spent"] += ending in ("answered", "late")
        if crowded and call.turns.take(ending, free=ending in ("refused", "failed")):
            call.retries = call.silences = 0
            self.waiting[call.lane].appendleft(call)
        elif ending in ("answered", "late"):
            self.counts[ending] += 1
            self.ended[call.lane] = self.now
            self.latencies.append(seconds)
        elif call.retries < self.retries and not (
            ending == "silent" and call.silences > self.retries - RETRIES
        ):
            backoff = max(0.25, self.rng.uniform(0, min(30, 2**call.retries)))
            call.retries, call.silences = call.retries + 1, call.silences + (ending == "silent")
            self.after(retry_after * self.rng.uniform(1, 1.25) if retry_after else backoff, self.send, call)
            return
        elif (
            self.auto
            and ending == "refused"
            and pace.answers["model"] > call.answers
            and call.turns.take(ending, free=True)
        ):
            call.retries, call.answers = 0, pace.answers["model"]
            self.after(retry_after or 0, self.send, call)
            return
        else:
            self.counts["faults"] += 1
        self.held[call.lane if self.auto else 0] -= 1
        self.admit()


def changing(now):
    return 40 if now < 20 else 8 if now < 80 else 30


CANCELLED = "Cancelled half-way"
SCENARIOS = {
    "Takes 40 at once, and answers 429 beyond": ([{"cap": 40}], 600, {}),
    "The same, with uneven calls": ([{"cap": 40, "spread": 0.8}], 600, {}),
    "Takes 4, and asks for a 20 s wait": ([{"cap": 4, "retry_after": 20}], 24, {}),
    "Takes 2": ([{"cap": 2, "seconds": 10, "spread": 0.5}], 200, {}),
    "Takes 40, then 8, then 30": ([{"cap": changing, "spread": 0.5}], 1500, {}),
    "300 calls a minute, with headers": ([{"per_minute": 300, "headers": True, "hosted": True}], 900, {}),
    "300 calls a minute, without": ([{"per_minute": 300, "hosted": True}], 900, {}),
    "20 calls a minute": ([{"per_minute": 20, "hosted": True, "spread": 0.5}], 100, {}),
    "Refuses a tenth at random": ([{"errors": (0.1, "refused"), "hosted": True, "spread": 0.5}], 600, {}),
    "Fails a fiftieth at random": ([{"errors": (0.02, "failed"), "hosted": True, "spread": 0.5}], 600, {}),
    "Down for 30 s": ([{"down": (15, 45), "hosted": True, "spread": 0.5}], 600, {}),
    "A slow reasoning model": ([{"seconds": 60, "spread": 0.8, "hosted": True}], 200, {}),
    "A slow endpoint beside a fast one": ([{"cap": 40}, {"seconds": 30, "slots": 2}], 100, {}),
    "Only queues, for 1 slot": ([{"slots": 1, "seconds": 15, "spread": 0.6}], 200, {}),
    "Only queues, for 1 slot, near the time-out": ([{"slots": 1, "seconds": 120, "spread": 0.1}], 60, {}),
    "Only queues, for 16 slots": ([{"slots": 16, "seconds": 20, "spread": 0.6}], 600, {}),
    "Slows every call beyond 2": ([{"shares": 2, "seconds": 25, "spread": 0.6}], 100, {}),
    "Slows every call beyond 16": ([{"shares": 16, "seconds": 25, "spread": 0.6}], 300, {}),
    "A budget for half of the calls": ([{"cap": 40, "spread": 0.5}], 600, {"budget": 300}),
    "Waves of 16": ([{"cap": 40, "spread": 0.5}], 240, {"wave": 16}),
    CANCELLED: ([{"cap": 40, "spread": 0.5}], 600, {"cancel": 300}),
}


def outcome(scenario, auto, seeds=SEEDS, retries=RETRIES):
    """Means over the seeds, but the highest `peak` and `spent`."""
    servers, calls, options = SCENARIOS[scenario]
    runs = [
        Run([Server(**each) for each in servers], calls, auto, seed, retries, **options)
        for seed in range(seeds)
    ]
    found = {name: fmean(run.counts[name] for run in runs) for name in ("faults", "late", "429s", "lost")}
    found |= {name: max(run.counts[name] for run in runs) for name in ("peak", "spent")}
    found["latency"] = fmean(median(run.latencies) for run in runs)
    return found | {"seconds": fmean(run.now for run in runs), "first": fmean(run.ended[0] for run in runs)}


def compare(scenario, seeds=SEEDS):
    """A run that gives up on answers is not the faster one, so 4 is timed with retries enough to finish."""
    fixed, auto = (outcome(scenario, each, seeds) for each in (False, True))
    if fixed["faults"]:
        fixed["seconds"] = outcome(scenario, False, seeds, retries=100)["seconds"]
    return fixed, auto


def shortfalls(scenario, fixed, auto):
    options = SCENARIOS[scenario][2]
    checks = {
        "slower": auto["seconds"] > 1.02 * fixed["seconds"],
        "more faults": auto["faults"] > fixed["faults"],
        "more late answers": auto["late"] > fixed["late"],
        "over the budget": auto["spent"] > options.get("budget", math.inf),
        "beyond the wave": auto["peak"] > options.get("wave", math.inf),
    }
    return [name for name, holds in checks.items() if holds]


def main(seeds=SEEDS):
    print("| Server | Seconds, 4 / auto | Faults | Late | 429s | Median latency | Most in flight |")
    print("|---|" + "--:|" * 6)
    failed = False
    for scenario, (servers, *_) in SCENARIOS.items():
        fixed, auto = compare(scenario, seeds)
        cells = [
            f"{fixed[name]:,.{digits}f} / {auto[name]:,.{digits}f}"
            for name, digits in (("seconds", 0), ("faults", 1), ("late", 1), ("429s", 0), ("latency", 0))
        ]
        notes = shortfalls(scenario, fixed, auto)
        failed |= bool(notes)
        if scenario == CANCELLED:
            notes.append(f"paid calls lost: {fixed['lost']:.0f} / {auto['lost']:.0f}")
        if len(servers) > 1:
            notes.append(f"the fast one is done after {fixed['first']:,.0f} / {auto['first']:,.0f} s")
        print(f"| {scenario} | {' | '.join(cells)} | {auto['peak']} | {'; '.join(notes)}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
