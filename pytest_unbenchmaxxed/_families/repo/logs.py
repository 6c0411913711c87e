"""An incident in a service's logs, and questions about it."""

import csv
import json
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from pytest_unbenchmaxxed._families.kit import Draft, Pool, Rule, bullets
from pytest_unbenchmaxxed._families.repo import CHECKS
from pytest_unbenchmaxxed._families.repo.projects import (
    Files,
    as_text,
    invent_words,
    python_file,
    reference_script,
    repo_task,
    source_of,
)
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe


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


_REQUESTS = (250, 400, 600)
_COMPLICATIONS = ("zone", "repeats", "probes", "skew", "accounts", "reuse")
_COMPLICATIONS_BY_LEVEL = (1, 3, 6)
_ROUTES = ("basket", "browse", "export", "invoice", "login", "profile", "quote", "search", "track", "upload")
_CAUSES = ("deadlock", "no-space", "pool-empty", "reset", "stale-lease", "tls", "too-large", "upstream")
_SPAN = 7200
_SECOND = timedelta(seconds=1)

_LINES = (
    "{time} {id} {user} /{route} {status} {ms}ms",
    "ts={time} status={status} req={id} route={route} user={user} took_ms={ms}",
    "[{time}] {user}|{route}|{id}|{ms}|{status}",
)
_JOB = """`{package}` had an incident. Investigate its logs, which `README.md` describes, and write your \
findings to `findings.json`: one JSON object with the keys below.

A request has failed if the gateway logged a status of 500 or more. An error is an attempt that a worker \
logged with an error. An attempt's build is the one last deployed to its host at or before the attempt's \
true time. The bad build is the build with the most errors, and the incident's errors are all the errors \
of that build. {customer}

Give times as true UTC in the form YYYY-MM-DDTHH:MM:SS, numbers as JSON integers, and ids and names as \
strings; a route has no slash. Where "the most" or "the highest" is a tie, give the alphabetically first.

{questions}"""
_NOTES = {
    "repeats": "Rotation sometimes copies lines into the next gateway file too. Identical lines are one "
    "request.",
    "probes": "Users whose names start with `probe-` are monitors. Their requests and attempts count for "
    "nothing in an investigation.",
    "skew": "Workers' clocks drift. `clock_ahead_seconds` in `ops/hosts.csv` is how far each was ahead of "
    "true time throughout; a negative number is behind.",
    "accounts": "`ops/users.csv` gives the account that each user belongs to.",
    "reuse": "The gateway restarted once and then gave out request ids again. An attempt belongs to the "
    "latest request with its id that arrived at or before the attempt's true time.",
}


@dataclass(frozen=True, repr=False)
class _Service:
    package: str
    complications: list[str]
    start: datetime
    offset: int
    line: str
    skews: dict[str, int]
    users: list[str]
    routes: list[str]
    deploys: list[tuple[int, str, str]]
    bad_build: str

    def build(self, host: str, second: int) -> str:
        return max(
            (since, build) for since, where, build in self.deploys if where == host and since <= second
        )[1]


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    level, line = DIFFICULTIES.index(recipe.difficulty), rng.choice(_LINES)
    service = _service(rng, rng.sample(_COMPLICATIONS, _COMPLICATIONS_BY_LEVEL[level]), line)
    questions = _draw_questions(rng, service, level)
    findings = {question.sentence.split("`")[1]: question.code for question in questions}
    customer = "A customer is an account." if "accounts" in service.complications else "A customer is a user."
    sentences = bullets(question.sentence for question in questions)
    return repo_task(
        title=f"The {service.package} incident",
        job=_JOB.format(package=service.package, customer=customer, questions=sentences),
        files=_project(rng, service) | _logs(rng, service, _REQUESTS[level]),
        reference={"investigate.py": reference_script(_reference(service, findings))},
        apply="python investigate.py",
        checks=[{"read": [f"findings.json#{key}"]} for key in findings],
    )


def _draw_questions(rng: random.Random, service: _Service, level: int) -> list[Rule[Finding]]:
    """Seven are of the task's own level, and the others of that or a neighbouring one."""
    pools = [easy_questions(), medium_questions(), hard_questions()]
    levels = (1, 2) if level == 2 else (0, 1)
    fitting = [(pool, place) for pool in levels for place in range(len(pools[pool]))]
    chosen = rng.sample([(pool, place) for pool, place in fitting if pool == level], 7)
    chosen += rng.sample([each for each in fitting if each not in chosen], CHECKS - len(chosen))
    rng.shuffle(chosen)
    route, window = rng.choice(service.routes), rng.choice((60, 120, 300))
    percentile, nth = rng.choice((75, 90, 95)), rng.randint(2, 5)
    pools = [easy_questions(route, nth), medium_questions(percentile), hard_questions(window)]
    return [pools[pool][place] for pool, place in chosen]


def _reference(service: _Service, findings: dict[str, Finding]) -> Callable[[], None]:
    """The reference, which works from the project's files as a contestant must."""
    pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+)", re.escape(service.line))
    has_accounts = "accounts" in service.complications

    def table(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader(Path("ops", name).read_text().splitlines()))

    def read_requests() -> list[LoggedRequest]:
        accounts = {row["user"]: row["account"] for row in table("users.csv")} if has_accounts else {}
        lines = {line for path in Path("logs").glob("gateway.log*") for line in path.read_text().splitlines()}
        requests = []
        for row in filter(None, (re.fullmatch(pattern, line) for line in lines)):
            arrived = datetime.fromisoformat(row["time"]) - timedelta(minutes=service.offset)
            # A monitor keeps its name, by which it is left out once its attempts have been told apart.
            customer = row["user"] if is_monitor(row["user"]) else accounts.get(row["user"], row["user"])
            status, ms = int(row["status"]), int(row["ms"])
            requests.append(LoggedRequest(arrived, row["id"], customer, row["route"], status, ms, []))
        return sorted(requests)

    def is_monitor(user: str) -> bool:
        return user.startswith("probe-")

    def add_attempts(requests: list[LoggedRequest]) -> None:
        hosts, deploys = {row["host"]: row for row in table("hosts.csv")}, table("deploys.csv")
        for path in Path("logs").glob("*.jsonl"):
            host, ahead = path.stem, int(hosts[path.stem].get("clock_ahead_seconds", 0))
            builds = [
                (datetime.fromisoformat(row["utc"]), row["build"]) for row in deploys if row["host"] == host
            ]
            for entry in map(json.loads, path.read_text().splitlines()):
                made = datetime(1970, 1, 1) + timedelta(seconds=entry["at"] - ahead)
                since, build = max(each for each in builds if each[0] <= made)
                request = max(each for each in requests if each.id == entry["request"] and each.time <= made)
                error = entry.get("error", "")
                request.attempts.append(LoggedAttempt(made, host, hosts[host]["rack"], build, since, error))
                request.attempts.sort()

    def investigate() -> None:
        requests = read_requests()
        add_attempts(requests)
        investigation = Investigation([request for request in requests if not is_monitor(request.customer)])
        found = {key: find(investigation) for key, find in findings.items()}
        Path("findings.json").write_text(json.dumps(found, indent=2))

    return investigate


def _service(rng: random.Random, complications: list[str], line: str) -> _Service:
    hosts = invent_words(rng, rng.randint(6, 8))
    builds = [f"b{number}" for number in rng.sample(range(1000, 9999), 8)]
    deploys = [(-3600, host, rng.choice(builds[1:3])) for host in hosts]
    for position, host in enumerate(hosts):
        first, second, third = (rng.randrange(start, start + 1200) for start in (300, 2000, 4800))
        middle = builds[0] if position < 3 else rng.choice(builds[3:])
        deploys += [
            (first, host, rng.choice(builds[3:])),
            (second, host, middle),
            (third, host, rng.choice(builds[3:])),
        ]
    return _Service(
        package=invent_words(rng, 1)[0] + "gate",
        complications=complications,
        start=datetime(
            rng.randint(2030, 2036), rng.randint(1, 12), rng.randint(1, 28), rng.choice((9, 17, 22, 23))
        ),
        offset=rng.choice((-420, -210, 60, 330, 540)) if "zone" in complications else 0,
        line=line,
        skews={host: rng.randint(-400, 400) if "skew" in complications else 0 for host in sorted(hosts)},
        users=invent_words(rng, 40) + (["probe-east", "probe-west"] * 3 if "probes" in complications else []),
        routes=rng.sample(_ROUTES, 8),
        deploys=sorted(deploys),
        bad_build=builds[0],
    )


# The service, as a contestant reads it. The two constants only stand in for drawn ones.
GATEWAY_UTC_OFFSET_MINUTES = 0
LINE = ""


def log_request(log: TextIO, request: Any, status: int, ms: int) -> None:
    time = request.arrived_utc + timedelta(minutes=GATEWAY_UTC_OFFSET_MINUTES)
    fields = {"id": request.id, "user": request.user, "route": request.route, "status": status, "ms": ms}
    print(LINE.format(time=time.isoformat(timespec="seconds"), **fields), file=log)


def log_attempt(log: TextIO, request: Any, number: int, cause: str | None) -> None:
    """`cause` is None for a success. `at` is this host's clock, in seconds since 1970."""
    entry = {"at": int(time.time()), "request": request.id, "attempt": number}
    print(json.dumps(entry if cause is None else dict(entry, error=cause)), file=log)


def _project(rng: random.Random, service: _Service) -> Files:
    package, skewed = service.package, "skew" in service.complications
    notes = [
        f"`logs/gateway.log*` are written by `{package}/gateway.py`; a higher number is an older file.",
        f"`logs/HOST.jsonl` are written by `{package}/worker.py` on each host.",
        "`ops/deploys.csv` says when each host got each build, in true UTC. `ops/hosts.csv` lists the hosts.",
        "No two requests arrived in the same second, and no two attempts were made in the same true second.",
        *(note for name, note in _NOTES.items() if name in service.complications),
    ]
    racks = invent_words(rng, 4)
    hosts = [
        f"{host},{rng.choice(racks)}" + (f",{skew}" if skewed else "") for host, skew in service.skews.items()
    ]
    deploys = [
        f"{(service.start + since * _SECOND).isoformat()},{host},{build}"
        for since, host, build in service.deploys
    ]
    files = {
        "README.md": f"# {package}\n\nA gateway in front of a pool of workers.\n\n{bullets(notes)}\n",
        f"{package}/__init__.py": '"""The parts of the service that write its logs."""\n',
        f"{package}/config.py": f"GATEWAY_UTC_OFFSET_MINUTES = {service.offset}\n",
        f"{package}/gateway.py": python_file(
            f'LINE = "{service.line}"\n\n\n{source_of(log_request)}',
            {f"{package}.config": ["GATEWAY_UTC_OFFSET_MINUTES"]},
            "Takes requests, and logs each one once, with the time at which it arrived.",
        ),
        f"{package}/worker.py": python_file(
            source_of(log_attempt),
            {},
            "Makes attempts at requests. The gateway retries on any host, up to three in all.",
        ),
        "ops/hosts.csv": as_text(["host,rack" + (",clock_ahead_seconds" if skewed else ""), *hosts]),
        "ops/deploys.csv": as_text(["utc,host,build", *deploys]),
    }
    if "accounts" in service.complications:
        accounts = invent_words(rng, 22, syllables=3)
        rows = [f"{user},{rng.choice(accounts)}" for user in sorted(set(service.users))]
        files["ops/users.csv"] = as_text(["user,account", *rows])
    return files


def _logs(rng: random.Random, service: _Service, count: int) -> Files:
    ids = [f"r{number:x}" for number in rng.sample(range(0x1000, 0x10000), count)]
    if "reuse" in service.complications:
        ids[count // 2 :] = ids[: count // 2]
    gateway, workers = [], defaultdict(list)
    taken: set[int] = set()
    for number, arrived in zip(ids, sorted(rng.sample(range(_SPAN), count))):
        attempts = _attempts(rng, service, arrived, taken)
        for attempt, (second, host, cause) in enumerate(attempts, 1):
            at = (service.start - datetime(1970, 1, 1)) // _SECOND + second + service.skews[host]
            entry = {"at": at, "request": number, "attempt": attempt} | ({"error": cause} if cause else {})
            workers[host].append((at, json.dumps(entry)))
        ms = (attempts[-1][0] - arrived) * 1000 + rng.randrange(20, 990)
        line = service.line.format(
            time=(service.start + timedelta(minutes=service.offset, seconds=arrived)).isoformat(),
            id=number,
            user=rng.choice(service.users),
            route=rng.choice(service.routes),
            status=rng.choice((500, 502, 503) if attempts[-1][2] else (200, 200, 200, 201, 304, 404, 499)),
            ms=ms,
        )
        # A request is logged when it ends, so the lines are not quite in the order of their times.
        gateway.append((arrived * 1000 + ms, line))
    files = {
        f"logs/{host}.jsonl": as_text(line for _, line in sorted(lines)) for host, lines in workers.items()
    }
    return files | _rotated(rng, [line for _, line in sorted(gateway)], "repeats" in service.complications)


def _attempts(
    rng: random.Random, service: _Service, second: int, taken: set[int]
) -> list[tuple[int, str, str]]:
    """A retry tends to stay on its host, which makes a bad build fail whole requests."""
    attempts: list[tuple[int, str, str]] = []
    host = rng.choice(list(service.skews))
    while len(attempts) < 3 and (not attempts or attempts[-1][2]):
        while second in taken:
            second += 1
        taken.add(second)
        fails = rng.random() < (0.9 if service.build(host, second) == service.bad_build else 0.08)
        attempts.append((second, host, rng.choice(_CAUSES) if fails else ""))
        second += rng.randint(1, 6)
        host = host if rng.random() < 0.8 else rng.choice(list(service.skews))
    return attempts


def _rotated(rng: random.Random, lines: list[str], overlap: bool) -> Files:
    cuts = [0, *sorted(rng.sample(range(len(lines) // 3, len(lines) * 3 // 4, 10), 3)), len(lines)]
    names = ["logs/gateway.log.3", "logs/gateway.log.2", "logs/gateway.log.1", "logs/gateway.log"]
    return {
        name: as_text(lines[max(0, start - overlap * rng.randint(10, 30)) : end])
        for name, start, end in zip(names, cuts, cuts[1:])
    }
