"""An incident in a service's logs, and questions about it."""

import csv
import json
import random
import re
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TextIO

from pytest_unbenchmaxxed._families.kit import Draft, Rule, bullets
from pytest_unbenchmaxxed._families.repo import CHECKS
from pytest_unbenchmaxxed._families.repo.log_questions import (
    Finding,
    Investigation,
    LoggedAttempt,
    LoggedRequest,
    easy_questions,
    hard_questions,
    medium_questions,
)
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
