"""What an investigation may ask, each with the expression that answers it in the reference script."""

from typing import NamedTuple


class Question(NamedTuple):
    level: int
    key: str
    text: str
    code: str


QUESTIONS = (
    Question(0, "failed_requests", "how many requests failed.", "len(failed)"),
    Question(0, "first_failure", "when the earliest failed request arrived.", "stamp(failed[0].time)"),
    Question(0, "last_failure", "when the latest failed request arrived.", "stamp(failed[-1].time)"),
    Question(
        0,
        "failure_id",
        "the id of failed request number {nth}, counting from 1 by arrival.",
        "failed[{nth} - 1].id",
    ),
    Question(
        0,
        "worst_hit",
        "the customer with the most failed requests.",
        "top(Counter(r.customer for r in failed))",
    ),
    Question(
        0,
        "route_ms",
        "the sum of the logged milliseconds of all requests to the route `{route}`.",
        'sum(r.ms for r in requests if r.route == "{route}")',
    ),
    Question(
        0,
        "slowest_success",
        "the id of the request with the highest logged milliseconds among those that did not fail.",
        "min((-r.ms, r.id) for r in requests if r.status < 500)[1]",
    ),
    Question(0, "errors", "how many errors there were.", "len(errors)"),
    Question(
        0,
        "client_errors",
        "how many requests had a status from 400 to 499.",
        "sum(400 <= r.status < 500 for r in requests)",
    ),
    Question(
        0,
        "failed_ms",
        "the sum of the logged milliseconds of the failed requests.",
        "sum(r.ms for r in failed)",
    ),
    Question(1, "bad_build", "the bad build.", "bad_build"),
    Question(1, "incident_start", "the time of the incident's first error.", "stamp(incident[0].time)"),
    Question(
        1,
        "incident_seconds",
        "the seconds from the incident's first error to its last.",
        "(incident[-1].time - incident[0].time).seconds",
    ),
    Question(
        1,
        "incident_hosts",
        "the hosts with at least one of the incident's errors, as a list in alphabetical order.",
        "sorted(set(a.host for a in incident))",
    ),
    Question(
        1,
        "saved_by_retry",
        "how many requests had an error and did not fail.",
        "sum(r.status < 500 and any(a.error for a in r.attempts) for r in requests)",
    ),
    Question(
        1,
        "customers_hit",
        "the customers with at least two failed requests, as a list in alphabetical order.",
        "sorted(name for name, count in Counter(r.customer for r in failed).items() if count >= 2)",
    ),
    Question(
        1,
        "latency",
        "of the n requests that did not fail, sorted by ascending logged milliseconds, the milliseconds at "
        "position {percentile} * n / 100, rounded up and counting from 1.",
        "(ms := sorted(r.ms for r in requests if r.status < 500))[(len(ms) * {percentile} + 99) // 100 - 1]",
    ),
    Question(
        1,
        "errors_by_rack",
        "an object that gives the number of errors for each rack that had any.",
        'Counter(hosts[a.host]["rack"] for a in errors)',
    ),
    Question(
        1,
        "incident_causes",
        "an object that gives, for each error text among the incident's errors, how often it occurs there.",
        "Counter(a.error for a in incident)",
    ),
    Question(
        2,
        "worst_window",
        "the time t of an error for which the most errors lie at or after t and before t + {window} seconds.",
        "top(dict((stamp(a.time), sum(0 <= (b.time - a.time).total_seconds() < {window} for b in errors)) "
        "for a in errors))",
    ),
    Question(
        2,
        "first_victim",
        "the id of the earliest-arriving failed request that has at least one of the incident's errors.",
        "next(r.id for r in failed if any(a.build == bad_build for a in r.attempts))",
    ),
    Question(
        2,
        "seconds_to_first_error",
        "an object that gives, for each host with one of the incident's errors, the seconds from the bad "
        "build's deployment to that host until the first of those errors there.",
        "dict((host, (a.time - since).seconds) for a in reversed(incident) for since, host, build in deploys "
        "if host == a.host and build == bad_build)",
    ),
    Question(
        2,
        "escaped",
        "the ids of the requests whose first attempt was one of the incident's errors and whose last attempt "
        "succeeded on another host, as a list in order of arrival.",
        "[r.id for r in requests if r.attempts[0].error and r.attempts[0].build == bad_build "
        "and r.status < 500 and r.attempts[-1].host != r.attempts[0].host]",
    ),
    Question(
        2,
        "longest_wait",
        "the most seconds between the arrival of a failed request and that of the same customer's next "
        "request that did not fail. Leave out failed requests that have no such next one.",
        "max(next(((s.time - r.time).seconds for s in requests if s.time > r.time and s.status < 500 "
        "and s.customer == r.customer), 0) for r in failed)",
    ),
    Question(
        2,
        "bystander_errors",
        "how many errors of other builds lie between the incident's first and last error.",
        "sum(incident[0].time < a.time < incident[-1].time for a in errors if a.build != bad_build)",
    ),
    Question(
        2,
        "incident_routes",
        "an object that gives, for each route that has any, the number of its requests with at least one "
        "of the incident's errors.",
        "Counter(r.route for r in requests if any(a.error and a.build == bad_build for a in r.attempts))",
    ),
    Question(
        2,
        "longest_calm",
        "the most seconds between two consecutive errors, on whatever hosts.",
        "max((b.time - a.time).seconds for a, b in zip(errors, errors[1:]))",
    ),
    Question(
        2,
        "attempts_during_incident",
        "how many attempts, on any host and with any result, lie from the incident's first error to its "
        "last, both included.",
        "sum(incident[0].time <= a.time <= incident[-1].time for a in attempts)",
    ),
)
