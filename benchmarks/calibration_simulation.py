"""Does calibration recover what was planted, and how many tasks does `auto` save? Seeded.

    python -m benchmarks.calibration_simulation

Prints the tables in CONTRIBUTING.md. Exits 1 if parameters are not recovered, if over 0.5% of sound
tasks are flagged for their discrimination, or if `auto` needs more tasks than `mixed`.
"""

import sys
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from pytest_unbenchmaxxed._records import DIFFICULTIES, Identity, Manifest
from pytest_unbenchmaxxed._scoring.intervals import Z_TAIL
from pytest_unbenchmaxxed._studies.calibration.aiming import aims
from pytest_unbenchmaxxed._studies.calibration.history import History, Kind, PastTask, credit
from pytest_unbenchmaxxed._studies.calibration.irt import sigmoid
from pytest_unbenchmaxxed._studies.calibration.study import INVERTED, UNRELATED, Calibration

STORES = 100
TASKS = 120
PLANTED = 4
FIELDS = (3, 5, 10, 20, 40)
FAMILIES = 8
TESTS = 30
LEVELS = dict(zip(DIFFICULTIES, (-1.5, 0.0, 1.5), strict=True))
MANIFEST = Manifest(id="simulated", created=datetime(2026, 1, 1, tzinfo=UTC), seed="", slots=())
RIVALS = {"Middling": 0.0, "Strong": 2.0, "Very strong": 3.5, "Weak": -2.0}
_Z_POWER = 0.8416


class World:
    """A task's difficulty is its level's, plus its family's, plus its own."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.families = self.rng.normal(0, 0.8, FAMILIES)

    def tasks(self, recipes):
        """The difficulty and discrimination of a task from each level and family."""
        expected = [LEVELS[level] + self.families[family] for level, family in recipes]
        return self.rng.normal(expected, 1.0), self.rng.lognormal(0, 0.3, len(recipes))

    def scores(self, difficulty, discrimination, abilities):
        chance = sigmoid(np.outer(discrimination, abilities) - difficulty[:, None])
        missed = self.rng.binomial(TESTS - 1, self.rng.beta(1, 4, chance.shape)) / TESTS
        return np.where(self.rng.random(chance.shape) < chance, 1.0, missed)


def mixed(tasks):
    return [(DIFFICULTIES[task % 3], task % FAMILIES) for task in range(tasks)]


def history_of(recipes, scores):
    names = [f"m{column:02}" for column in range(scores.shape[1])]
    seen = [
        PastTask(
            Kind("python", True, level, str(family)),
            "builtin",
            family,
            {name: [credit(score)] for name, score in zip(names, row, strict=True)},
        )
        for (level, family), row in zip(recipes, scores, strict=True)
    ]
    contestants = {name: Identity(id=name, label=name, model=name, harness_version="1") for name in names}
    return History(contestants, {MANIFEST.id: dict(enumerate(seen, 1))})


@dataclass(frozen=True)
class Recovery:
    """Correlations with the truth, and shares."""

    ability: float
    difficulty: float
    discrimination: float
    abilities_covered: float
    difficulties_covered: float
    false_flags: float
    inverted_found: float
    noise_found: float


def recovery(contestants, stores):
    return Recovery(
        *np.mean([_recover(World([1, contestants, n]), contestants) for n in range(stores)], axis=0)
    )


def _recover(world, contestants):
    abilities, recipes = np.linspace(-2.5, 2.5, contestants), mixed(TASKS)
    difficulty, discrimination = world.tasks(recipes)

    def calibrated():
        scores = world.scores(difficulty, discrimination, abilities)
        found = Calibration(history_of(recipes, scores), MANIFEST)
        return list(found.abilities.values()), list(found.tasks.values())

    people, tasks = calibrated()
    sound = (
        _correlation(people, abilities),
        _correlation([task.difficulty for task in tasks], difficulty),
        _correlation([task.discrimination for task in tasks], discrimination),
        _covered(people, abilities),
        _covered([task.difficulty for task in tasks], difficulty),
        np.mean([task.flag in (INVERTED, UNRELATED) for task in tasks]),
    )
    difficulty[: 2 * PLANTED], discrimination[: 2 * PLANTED] = 0, np.repeat([-1, 0], PLANTED)
    inverted, noise = np.reshape([task.flag for task in calibrated()[1][: 2 * PLANTED]], (2, PLANTED))
    return *sound, np.mean(inverted == INVERTED), np.mean([flag in (INVERTED, UNRELATED) for flag in noise])


def _correlation(estimates, truth):
    return np.corrcoef([each.value for each in estimates], truth)[0, 1]


def _covered(estimates, truth):
    return np.mean(
        [abs(e.value - true) <= Z_TAIL * e.error for e, true in zip(estimates, truth, strict=True)]
    )


def tasks_needed(world, recipes, abilities):
    """To tell neighbouring contestants apart four times in five, from many fresh tasks of these recipes."""
    difficulty, discrimination = world.tasks(recipes * (12_000 // len(recipes)))
    gaps = np.diff(world.scores(difficulty, discrimination, abilities), axis=1)
    return (Z_TAIL + _Z_POWER) ** 2 * gaps.var() / gaps.mean() ** 2


def auto_against_mixed(centre, past_tasks, stores):
    """The median tasks that each needs, after one mixed suite."""
    abilities, needed = centre + np.array([-0.5, 0.0, 0.5]), []
    for store in range(stores):
        world, past = World([2, store]), mixed(past_tasks)
        history = history_of(past, world.scores(*world.tasks(past), abilities))
        chosen, _ = aims(history, list(history.contestants.values()), [("python", True)] * 120, str(store))
        auto = [(level, int(aim.get("turn", place)) % FAMILIES) for place, (level, aim) in enumerate(chosen)]
        needed.append([tasks_needed(world, recipes, abilities) for recipes in (auto, mixed(120))])
    return np.median(needed, axis=0)


def main():
    fields = [recovery(contestants, STORES) for contestants in FIELDS]
    print("| Contestants | " + " | ".join(map(str, FIELDS)) + " |\n|---|" + "--:|" * len(FIELDS))
    for title, name, form in (
        ("Ability: correlation with the truth", "ability", ".2f"),
        ("Difficulty: correlation", "difficulty", ".2f"),
        ("Discrimination: correlation", "discrimination", ".2f"),
        ("Abilities within their 95% range", "abilities_covered", ".0%"),
        ("Difficulties within theirs", "difficulties_covered", ".0%"),
        ("Sound tasks flagged for their discrimination", "false_flags", ".2%"),
        ("Inverted tasks flagged", "inverted_found", ".0%"),
        ("Coin-toss tasks flagged", "noise_found", ".0%"),
    ):
        print(f"| {title} | " + " | ".join(format(getattr(each, name), form) for each in fields) + " |")
    kept = all(
        each.ability > 0.95 and each.difficulty > 0.75 and each.false_flags <= 0.005 for each in fields
    )
    print("\n| Contestants | `mixed` | `auto` after 12 tasks | `auto` after 60 |\n|---|--:|--:|--:|")
    for name, centre in RIVALS.items():
        (brief, _), (long, usual) = (auto_against_mixed(centre, past, STORES) for past in (12, 60))
        cells = " | ".join(f"{auto:.0f} ({1 - auto / usual:.0%} fewer)" for auto in (brief, long))
        print(f"| {name} ({centre:+g}) | {usual:.0f} | {cells} |", flush=True)
        kept &= long <= usual
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main())
