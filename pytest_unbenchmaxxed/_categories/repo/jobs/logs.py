"""An incident in a service's logs, and questions about it."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from pytest_unbenchmaxxed._categories.repo.jobs import CHECKS
from pytest_unbenchmaxxed._categories.repo.jobs.draft import Draft, as_text, bulleted, words
from pytest_unbenchmaxxed._categories.repo.jobs.questions import QUESTIONS
from pytest_unbenchmaxxed._categories.repo.project import Change, Check, Files

_REQUESTS = (250, 400, 600)
_COMPLICATIONS = ("zone", "repeats", "probes", "skew", "accounts", "reuse")
_COMPLICATIONS_BY_LEVEL = (1, 3, 6)
_ROUTES = ("basket", "browse", "export", "invoice", "login", "profile", "quote", "search", "track", "upload")
_CAUSES = ("deadlock", "no-space", "pool-empty", "reset", "stale-lease", "tls", "too-large", "upstream")
_SPAN = 7200
_SECOND = timedelta(seconds=1)

_LINES = (
    (
        "{time} {id} {user} /{route} {status} {ms}ms",
        'time, number, user, route, status, ms = line.replace("/", "").removesuffix("ms").split()',
    ),
    (
        "ts={time} status={status} req={id} route={route} user={user} took_ms={ms}",
        'time, status, number, route, user, ms = (pair.partition("=")[2] for pair in line.split())',
    ),
    (
        "[{time}] {user}|{route}|{id}|{ms}|{status}",
        'time, user, route, number, ms, status = line[1:].replace("] ", "|").split("|")',
    ),
)
_GATEWAY = '''"""Takes requests, and logs each one once, with the time at which it arrived."""

from datetime import timedelta

from {package}.config import GATEWAY_UTC_OFFSET_MINUTES

LINE = "{line}"


def log_request(log, request, status, ms):
    time = request.arrived_utc + timedelta(minutes=GATEWAY_UTC_OFFSET_MINUTES)
    fields = dict(id=request.id, user=request.user, route=request.route, status=status, ms=ms)
    print(LINE.format(time=time.isoformat(timespec="seconds"), **fields), file=log)
'''
_WORKER = '''"""Makes attempts at requests. The gateway retries on any host, up to three in all."""

import json
import time


def log_attempt(log, request, number, cause):
    """`cause` is None for a success. `at` is this host's clock, in seconds since 1970."""
    entry = dict(at=int(time.time()), request=request.id, attempt=number)
    print(json.dumps(entry if cause is None else dict(entry, error=cause)), file=log)
'''
_SCRIPT = """import csv
import json
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace


def table(name):
    return list(csv.DictReader(Path(name).read_text().splitlines())) if Path(name).exists() else []


def lines(pattern):
    paths = sorted(Path("logs").glob(pattern))
    return {{line: path.name for path in paths for line in path.read_text().splitlines()}}


def top(counts):
    return min(counts, key=lambda key: (-counts[key], key))


def stamp(time):
    return time.isoformat()


hosts = {{row["host"]: row for row in table("ops/hosts.csv")}}
owners = {{row["user"]: row["account"] for row in table("ops/users.csv")}}
deploys = [(datetime.fromisoformat(r["utc"]), r["host"], r["build"]) for r in table("ops/deploys.csv")]
arrivals, attempts = [], []
for line in lines("gateway.log*"):
    {parse}
    time = datetime.fromisoformat(time) - timedelta(minutes={offset})
    status, ms = int(status), int(ms)
    arrivals.append(SimpleNamespace(time=time, id=number, user=user, route=route, status=status, ms=ms))
arrivals.sort(key=lambda request: request.time)
by_id = {{}}
for request in arrivals:
    request.attempts, request.customer = [], owners.get(request.user, request.user)
    by_id.setdefault(request.id, []).append(request)
for line, name in lines("*.jsonl").items():
    entry, host = json.loads(line), name.removesuffix(".jsonl")
    ahead = int(hosts[host].get("clock_ahead_seconds", 0))
    time = datetime(1970, 1, 1) + timedelta(seconds=entry["at"] - ahead)
    request = [each for each in by_id[entry["request"]] if each.time <= time][-1]
    build = [build for since, where, build in deploys if where == host and since <= time][-1]
    attempt = SimpleNamespace(time=time, host=host, build=build, error=entry.get("error"), request=request)
    if not request.user.startswith("probe-"):
        attempts.append(attempt)
attempts.sort(key=lambda attempt: attempt.time)
for attempt in attempts:
    attempt.request.attempts.append(attempt)
requests = [request for request in arrivals if not request.user.startswith("probe-")]
failed = [request for request in requests if request.status >= 500]
errors = [attempt for attempt in attempts if attempt.error]
bad_build = top(Counter(attempt.build for attempt in errors))
incident = [attempt for attempt in errors if attempt.build == bad_build]
findings = {{}}
{answers}
Path("findings.json").write_text(json.dumps(findings, indent=2))
"""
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


def draft(rng: random.Random, level: int) -> Draft:
    line, parse = rng.choice(_LINES)
    service = _service(rng, rng.sample(_COMPLICATIONS, _COMPLICATIONS_BY_LEVEL[level]), line)
    fitting = [each for each in QUESTIONS if each.level in ((1, 2) if level == 2 else (0, 1))]
    hardest = [each for each in fitting if each.level == level]
    chosen = rng.sample(hardest, 7)
    chosen += rng.sample([each for each in fitting if each not in chosen], CHECKS - len(chosen))
    rng.shuffle(chosen)
    values = {
        "route": rng.choice(service.routes),
        "window": rng.choice((60, 120, 300)),
        "percentile": rng.choice((75, 90, 95)),
        "nth": rng.randint(2, 5),
    }
    answers = "\n".join(f'findings["{each.key}"] = {each.code.format(**values)}' for each in chosen)
    customer = "A customer is an account." if "accounts" in service.complications else "A customer is a user."
    questions = bulleted(f"`{each.key}`: {each.text.format(**values)}" for each in chosen)
    script = _SCRIPT.format(parse=parse, offset=service.offset, answers=answers)
    return Draft(
        title=f"The {service.package} incident",
        job=_JOB.format(package=service.package, customer=customer, questions=questions),
        files=_project(rng, service) | _logs(rng, service, _REQUESTS[level]),
        change=Change(files={"investigate.py": script}, script="python investigate.py"),
        checks=[Check(read=(f"findings.json#{each.key}",)) for each in chosen],
    )


def _service(rng: random.Random, complications: list[str], line: str) -> _Service:
    hosts = words(rng, rng.randint(6, 8))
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
        package=words(rng, 1)[0] + "gate",
        complications=complications,
        start=datetime(
            rng.randint(2030, 2036), rng.randint(1, 12), rng.randint(1, 28), rng.choice((9, 17, 22, 23))
        ),
        offset=rng.choice((-420, -210, 60, 330, 540)) if "zone" in complications else 0,
        line=line,
        skews={host: rng.randint(-400, 400) if "skew" in complications else 0 for host in sorted(hosts)},
        users=words(rng, 40) + (["probe-east", "probe-west"] * 3 if "probes" in complications else []),
        routes=rng.sample(_ROUTES, 8),
        deploys=sorted(deploys),
        bad_build=builds[0],
    )


def _project(rng: random.Random, service: _Service) -> Files:
    package, skewed = service.package, "skew" in service.complications
    notes = [
        f"`logs/gateway.log*` are written by `{package}/gateway.py`; a higher number is an older file.",
        f"`logs/HOST.jsonl` are written by `{package}/worker.py` on each host.",
        "`ops/deploys.csv` says when each host got each build, in true UTC. `ops/hosts.csv` lists the hosts.",
        "No two requests arrived in the same second, and no two attempts were made in the same true second.",
        *(note for name, note in _NOTES.items() if name in service.complications),
    ]
    racks = words(rng, 4)
    hosts = [
        f"{host},{rng.choice(racks)}" + (f",{skew}" if skewed else "") for host, skew in service.skews.items()
    ]
    deploys = [
        f"{(service.start + since * _SECOND).isoformat()},{host},{build}"
        for since, host, build in service.deploys
    ]
    files = {
        "README.md": f"# {package}\n\nA gateway in front of a pool of workers.\n\n{bulleted(notes)}\n",
        f"{package}/__init__.py": '"""The parts of the service that write its logs."""\n',
        f"{package}/config.py": f"GATEWAY_UTC_OFFSET_MINUTES = {service.offset}\n",
        f"{package}/gateway.py": _GATEWAY.format(package=package, line=service.line),
        f"{package}/worker.py": _WORKER,
        "ops/hosts.csv": as_text(["host,rack" + (",clock_ahead_seconds" if skewed else ""), *hosts]),
        "ops/deploys.csv": as_text(["utc,host,build", *deploys]),
    }
    if "accounts" in service.complications:
        accounts = words(rng, 22, syllables=3)
        rows = [f"{user},{rng.choice(accounts)}" for user in sorted(set(service.users))]
        files["ops/users.csv"] = as_text(["user,account", *rows])
    return files


def _logs(rng: random.Random, service: _Service, count: int) -> Files:
    ids = [f"r{number:x}" for number in rng.sample(range(0x1000, 0x10000), count)]
    if "reuse" in service.complications:
        ids[count // 2 :] = ids[: count // 2]
    gateway, workers = [], defaultdict(list)
    taken: set[int] = set()
    for number, arrived in zip(ids, sorted(rng.sample(range(_SPAN), count)), strict=True):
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
        for name, start, end in zip(names, cuts, cuts[1:], strict=False)
    }
