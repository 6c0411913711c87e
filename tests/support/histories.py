"""Made-up nights, for tests of a history and its page."""

import json
import random
from datetime import UTC, datetime, timedelta

from pytest_unbenchmaxxed._scoring.intervals import Sample

FIRST_NIGHT = datetime(2026, 3, 1, 3, tzinfo=UTC)


def night(number, passed, label="prod", **fields):
    """One line of a history. `passed` is out of 30 tasks, or None for a gap."""
    at = (FIRST_NIGHT + timedelta(days=number - 1)).isoformat()
    line = {"format": 1, "at": at, "graded_at": at, "suite": f"s{number}", "label": label}
    line |= {"tasks": 30, "answers": 30}
    if passed is None:
        return json.dumps(line | {"gap": "some answers could not be had or judged"} | fields)
    interval = Sample.of_scores([1] * passed + [0] * (30 - passed)).interval()
    return json.dumps(line | {"score": passed / 30, "ci": interval} | fields)


def busy_history(labels=("acme/prod", "bolt/spare"), nights=40):
    """The first contestant drops when its served model changes. The second changes a setting."""
    rng, lines = random.Random(3), []
    for number in (each for each in range(1, nights + 1) if each not in (12, 13)):
        for place, label in enumerate(labels):
            changed = number > nights * (0.5 if place else 0.8)
            passed = sum(rng.random() < (0.55 if changed else 0.82) for _ in range(30))
            fields = {
                "cost_usd": rng.uniform(0.5, 0.6) / (1 + changed),
                "median_seconds": rng.uniform(9, 14) / (1 + changed),
                "served_models": [f"{label}-{'0412' if changed and not place else '0115'}"],
                "hosts": ["Second Cloud" if 18 < number < 23 else "First Cloud"],
                "setup": {"model": label, "effort": "default", "harness": "api", "version": "1"},
                "settings": {"--ubx-difficulty": "hard"} if changed and place else {},
            }
            outage = number == 7
            lines.append(night(number, None, label) if outage else night(number, passed, label, **fields))
    return "\n".join(lines) + "\n"
