"""Made-up verdicts, for tests of the scorecard and its reports."""

import random
from datetime import UTC, datetime, timedelta

from pytest_unbenchmaxxed import Recipe
from pytest_unbenchmaxxed._records import (
    DIFFICULTIES,
    Attempt,
    Graded,
    Identity,
    Manifest,
    Result,
    Slot,
    Usage,
)
from pytest_unbenchmaxxed._scorecard import GateRules
from pytest_unbenchmaxxed._scoring import tally
from pytest_unbenchmaxxed._scoring.tally import Evidence
from pytest_unbenchmaxxed._studies import STUDIES

NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)
PRIVATE = "PRIVATE-MARKER"
TESTS = 10
PYTHON = (("python", "coding"),)
MIXED = (("python", "coding"), ("javascript", "coding"), ("worlds", "reasoning"), ("tools", "agentic"))
AWKWARD_LABELS = [
    "a|b`c``d\\|e",
    "<script>document.title='run'</script><img src=x>",
    '"><b onmouseover="x">&amp;',
    "[bold red]x[/] [link](http://localhost/x) ![i](y)",
    "@octocat #12 **big** _it_ ~~no~~ :tada: $x$",
    "line\nbreak\x1b[31m\u202e\x00",
    "# 1. title",
    "- item",
    "模型" * 50,
    "vendor/" + "very-long-name-" * 12,
]


def identity(label, **fields):
    defaults = {
        "id": label,
        "model": label,
        "family": label,
        "endpoint": "openrouter",
        "harness_version": "1",
    }
    return Identity(label=label, **defaults | fields)


def graded(slot, passed, trial=1, *, miss="wrong", usage=None, **fields):
    """`usage` has the fields of a `Usage`."""
    verdicts = ("pass",) * passed + (miss,) * (TESTS - passed)
    if usage is None:
        usage = Usage(cost_usd=0.01, seconds=2.0, input_tokens=50, output_tokens=100)
    return Graded(slot=slot, trial=trial, verdicts=verdicts, usage=usage, **fields)


def with_verdicts(slot, verdicts, fault=None):
    """A first trial's answer, of which no usage is known."""
    return Graded(slot=slot, trial=1, verdicts=verdicts, fault=fault)


def result(who, tasks, **fields):
    """Each task is a `Graded`, how many of its ten tests pass, or a list of those numbers by trial."""
    answers = []
    for slot, task in enumerate(tasks, 1):
        if isinstance(task, Graded):
            answers.append(task)
        else:
            trials = task if isinstance(task, list) else [task]
            answers += [graded(slot, passed, trial) for trial, passed in enumerate(trials, 1)]
    defaults = {
        "trials": max(a.trial for a in answers),
        "partial": False,
        "sandbox": "native",
        "finished": NOW,
    }
    return Result(
        contestant=identity(who) if isinstance(who, str) else who, answers=answers, **defaults | fields
    )


def manifest(tasks, kinds=PYTHON, teacher="builtin", reviewer=None, **fields):
    slots = [
        Slot(
            number=index + 1,
            category=kinds[index % len(kinds)][0],
            group=kinds[index % len(kinds)][1],
            difficulty=DIFFICULTIES[index % 3],
            tests=TESTS,
            teacher=teacher,
            reviewer=reviewer,
        )
        for index in range(tasks)
    ]
    return Manifest(id="20260301-k3x9", created=NOW - timedelta(days=3), seed=PRIVATE, slots=slots, **fields)


def attempt(slot, rejection=None, cost=0.0, **fields):
    recipe = Recipe(seed=PRIVATE, difficulty="easy", domain=PRIVATE)
    private = {"source": PRIVATE, "feedback": PRIVATE, "features": {"family": PRIVATE}}
    return Attempt(
        slot=slot,
        number=1,
        recipe=recipe,
        rejection=rejection,
        usage=Usage(cost_usd=cost),
        **private,
        **fields,
    )


def evidence(*results, **fields):
    tasks = max((answer.slot for each in results for answer in each.answers), default=3)
    defaults = {
        "manifest": manifest(tasks),
        "attempts": [],
        "results": results,
        "current": results,
        "authors": {},
        "endpoints_seen": 1,
        "sandbox": "native",
        "partial": False,
        "problems": [],
        "run_cost_usd": 0.0,
        "reused_answers": 0,
        "data_collection_allowed": False,
        "now": NOW,
    }
    return Evidence(**defaults | fields)


def build_scorecard(evidence, rules):
    return tally.build_scorecard(evidence, rules, [study.section for study in STUDIES])


def scorecard(*results, rules=None, **fields):
    """`rules` is a `GateRules`, or its fields."""
    rules = GateRules(**rules) if isinstance(rules, dict) else rules
    return build_scorecard(evidence(*results, **fields), rules)


def busy_evidence(labels=("old", "new", "cheap", "agent", "small"), tasks=60, trials=1, kinds=MIXED):
    """A run that fills every section of a report."""
    rng = random.Random(5)
    hardness = [rng.random() * 0.7 + index % 3 * 0.15 for index in range(tasks)]

    def answer(place, slot, trial):
        solved = hardness[slot - 1] + rng.gauss(0, 0.08) < (0.8, 0.88, 0.66, 0.83, 0.35)[place % 5]
        cost = (0.02, 0.031, 0.002, 0.12, 0.0007)[place % 5]
        usage = Usage(
            cost_usd=cost, seconds=cost**0.5 * 150, output_tokens=900, served_models=(labels[place],)
        )
        miss = rng.choice(["wrong"] * 4 + ["timeout", "timeout", "crash", "truncated"])
        digests = (PRIVATE if slot == 3 else str(place),) * TESTS
        return graded(
            slot,
            TESTS if solved else rng.randrange(TESTS),
            trial,
            miss=miss,
            usage=usage,
            fingerprints=digests,
        )

    results = [
        result(
            label, [answer(place, slot + 1, trial + 1) for slot in range(tasks) for trial in range(trials)]
        )
        for place, label in enumerate(labels)
    ]
    checks = {"mutants": 20, "mutants_caught": 19, "blind_solve": "agreed"}
    return evidence(
        *results,
        manifest=manifest(tasks, kinds, teacher=labels[0], reviewer="judge"),
        attempts=[
            attempt(1, "ambiguous spec", 0.05),
            *(attempt(n + 1, cost=0.05, checks=checks) for n in range(tasks)),
        ],
        authors={labels[0]: identity(labels[0]), "judge": identity("judge")},
    )


def busy_scorecard(labels=("old", "new", "cheap", "agent", "small"), **shape):
    return build_scorecard(busy_evidence(labels, **shape), GateRules(baseline=labels[0], min_score=0.6))
