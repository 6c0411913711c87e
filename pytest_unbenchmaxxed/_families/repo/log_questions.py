"""What an investigation of `logs` may ask. Each question starts with its key in `findings.json`."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from pytest_unbenchmaxxed._families.kit import Pool, Rule


class LoggedAttempt(NamedTuple):
    time: datetime
    host: str
    rack: str
    build: str
    deployed: datetime
    error: str


class LoggedRequest(NamedTuple):
    time: datetime
    id: str
    customer: str
    route: str
    status: int
    ms: int
    attempts: list[LoggedAttempt]


class Investigation:
    """The logs in the terms of the job. All times are true, and all lists are in their order."""

    def __init__(self, requests: list[LoggedRequest]) -> None:
        self.requests = requests
        self.failed = [request for request in requests if request.status >= 500]
        self.served = [request for request in requests if request.status < 500]
        self.attempts = sorted(attempt for request in requests for attempt in request.attempts)
        self.errors = [attempt for attempt in self.attempts if attempt.error]
        self.bad_build = top(Counter(error.build for error in self.errors))
        self.incident = [error for error in self.errors if error.build == self.bad_build]
        self.start, self.end = self.incident[0].time, self.incident[-1].time
        self.hit = [request for request in requests if set(request.attempts) & set(self.incident)]


Finding = Callable[[Investigation], object]


def top(counts: Mapping[str, int]) -> str:
    return min(counts, key=lambda key: (-counts[key], key))


def _gives(expected: object) -> Callable[[Finding], bool]:
    """A worked example on these six requests. The bad build reached host a at second 10, and b at 20."""

    def at(second: int) -> datetime:
        return datetime(2030, 1, 1) + timedelta(seconds=second)

    def on(host: str, second: int, error: str = "") -> LoggedAttempt:
        hosts = {"a": ("top", "b2", at(10)), "b": ("top", "b2", at(20)), "c": ("low", "b1", at(0))}
        return LoggedAttempt(at(second), host, *hosts[host], error)

    def example(find: Finding) -> bool:
        requests = [
            LoggedRequest(at(25), "r1", "ann", "login", 200, 40, [on("c", 25)]),
            LoggedRequest(at(30), "r2", "bob", "quote", 200, 2100, [on("a", 30, "tls"), on("c", 32)]),
            LoggedRequest(at(40), "r3", "ann", "login", 500, 900, [on("c", 40, "reset")]),
            LoggedRequest(at(99), "r4", "bob", "login", 502, 3000, [on("b", 100, "tls"), on("a", 103, "io")]),
            LoggedRequest(at(110), "r5", "bob", "quote", 503, 700, [on("b", 110, "tls")]),
            LoggedRequest(at(150), "r6", "ann", "quote", 404, 60, [on("c", 150)]),
        ]
        return find(Investigation(requests)) == expected

    return example


@Pool
def easy_questions(route: str = "login", nth: int = 2) -> Iterator[Rule[Finding]]:
    yield Rule("`failed_requests`: how many requests failed.", lambda logs: len(logs.failed), _gives(3))
    yield Rule(
        "`first_failure`: when the earliest failed request arrived.",
        lambda logs: logs.failed[0].time.isoformat(),
        _gives("2030-01-01T00:00:40"),
    )
    yield Rule(
        "`last_failure`: when the latest failed request arrived.",
        lambda logs: logs.failed[-1].time.isoformat(),
        _gives("2030-01-01T00:01:50"),
    )
    yield Rule(
        f"`failure_id`: the id of failed request number {nth}, counting from 1 by arrival.",
        lambda logs: logs.failed[nth - 1].id,
        _gives("r4"),
    )
    yield Rule(
        "`worst_hit`: the customer with the most failed requests.",
        lambda logs: top(Counter(request.customer for request in logs.failed)),
        _gives("bob"),
    )
    yield Rule(
        f"`route_ms`: the sum of the logged milliseconds of all requests to the route `{route}`.",
        lambda logs: sum(request.ms for request in logs.requests if request.route == route),
        _gives(3940),
    )
    yield Rule(
        "`slowest_success`: the id of the request with the highest logged milliseconds among those that did "
        "not fail.",
        lambda logs: min((-request.ms, request.id) for request in logs.served)[1],
        _gives("r2"),
    )
    yield Rule("`errors`: how many errors there were.", lambda logs: len(logs.errors), _gives(5))
    yield Rule(
        "`client_errors`: how many requests had a status from 400 to 499.",
        lambda logs: sum(request.status >= 400 for request in logs.served),
        _gives(1),
    )
    yield Rule(
        "`failed_ms`: the sum of the logged milliseconds of the failed requests.",
        lambda logs: sum(request.ms for request in logs.failed),
        _gives(4600),
    )


@Pool
def medium_questions(percentile: int = 75) -> Iterator[Rule[Finding]]:
    yield Rule("`bad_build`: the bad build.", lambda logs: logs.bad_build, _gives("b2"))
    yield Rule(
        "`incident_start`: the time of the incident's first error.",
        lambda logs: logs.start.isoformat(),
        _gives("2030-01-01T00:00:30"),
    )
    yield Rule(
        "`incident_seconds`: the seconds from the incident's first error to its last.",
        lambda logs: (logs.end - logs.start).seconds,
        _gives(80),
    )
    yield Rule(
        "`incident_hosts`: the hosts with at least one of the incident's errors, as a list in alphabetical "
        "order.",
        lambda logs: sorted({error.host for error in logs.incident}),
        _gives(["a", "b"]),
    )
    yield Rule(
        "`saved_by_retry`: how many requests had an error and did not fail.",
        lambda logs: sum(any(attempt.error for attempt in request.attempts) for request in logs.served),
        _gives(1),
    )
    yield Rule(
        "`customers_hit`: the customers with at least two failed requests, as a list in alphabetical order.",
        lambda logs: sorted(name for name, n in Counter(r.customer for r in logs.failed).items() if n >= 2),
        _gives(["bob"]),
    )
    yield Rule(
        "`latency`: of the n requests that did not fail, sorted by ascending logged milliseconds, the "
        f"milliseconds at position {percentile} * n / 100, rounded up and counting from 1.",
        lambda logs: sorted(each.ms for each in logs.served)[(len(logs.served) * percentile + 99) // 100 - 1],
        _gives(2100),
    )
    yield Rule(
        "`errors_by_rack`: an object that gives the number of errors for each rack that had any.",
        lambda logs: Counter(error.rack for error in logs.errors),
        _gives({"top": 4, "low": 1}),
    )
    yield Rule(
        "`incident_causes`: an object that gives, for each error text among the incident's errors, how often "
        "it occurs there.",
        lambda logs: Counter(attempt.error for attempt in logs.incident),
        _gives({"tls": 3, "io": 1}),
    )


@Pool
def hard_questions(window: int = 60) -> Iterator[Rule[Finding]]:
    def errors_from(logs: Investigation, start: datetime) -> int:
        return sum(0 <= (error.time - start).total_seconds() < window for error in logs.errors)

    def wait_after(logs: Investigation, failed: LoggedRequest) -> int:
        later = [each for each in logs.served if each.time > failed.time and each.customer == failed.customer]
        return (later[0].time - failed.time).seconds if later else 0

    yield Rule(
        "`worst_window`: the time t of an error for which the most errors lie at or after t and before "
        f"t + {window} seconds.",
        lambda logs: top({error.time.isoformat(): errors_from(logs, error.time) for error in logs.errors}),
        _gives("2030-01-01T00:01:40"),
    )
    yield Rule(
        "`first_victim`: the id of the earliest-arriving failed request that has at least one of the "
        "incident's errors.",
        lambda logs: next(request.id for request in logs.hit if request.status >= 500),
        _gives("r4"),
    )
    yield Rule(
        "`seconds_to_first_error`: an object that gives, for each host with one of the incident's errors, "
        "the seconds from the bad build's deployment to that host until the first of those errors there.",
        lambda logs: {error.host: (error.time - error.deployed).seconds for error in reversed(logs.incident)},
        _gives({"a": 20, "b": 80}),
    )
    yield Rule(
        "`escaped`: the ids of the requests whose first attempt was one of the incident's errors and whose "
        "last attempt succeeded on another host, as a list in order of arrival.",
        lambda logs: [
            request.id
            for request in logs.served
            if request.attempts[0] in logs.incident and request.attempts[-1].host != request.attempts[0].host
        ],
        _gives(["r2"]),
    )
    yield Rule(
        "`longest_wait`: the most seconds between the arrival of a failed request and that of the same "
        "customer's next request that did not fail. Leave out failed requests that have no such next one.",
        lambda logs: max(wait_after(logs, request) for request in logs.failed),
        _gives(110),
    )
    yield Rule(
        "`bystander_errors`: how many errors of other builds lie between the incident's first and last "
        "error.",
        lambda logs: sum(logs.start < e.time < logs.end for e in logs.errors if e.build != logs.bad_build),
        _gives(1),
    )
    yield Rule(
        "`incident_routes`: an object that gives, for each route that has any, the number of its requests "
        "with at least one of the incident's errors.",
        lambda logs: Counter(request.route for request in logs.hit),
        _gives({"quote": 2, "login": 1}),
    )
    yield Rule(
        "`longest_calm`: the most seconds between two consecutive errors, on whatever hosts.",
        lambda logs: max((second.time - first.time).seconds for first, second in pairwise(logs.errors)),
        _gives(60),
    )
    yield Rule(
        "`attempts_during_incident`: how many attempts, on any host and with any result, lie from the "
        "incident's first error to its last, both included.",
        lambda logs: sum(logs.start <= attempt.time <= logs.end for attempt in logs.attempts),
        _gives(6),
    )
