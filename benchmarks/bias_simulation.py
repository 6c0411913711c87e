"""Are home advantage and the benchmaxxing index found where planted, and only there? Seeded.

    python -m benchmarks.bias_simulation

Its figures are in docs/studies.md. Exits 1 if an interval covers the planted value in under 93% of
suites, or if an effect that was not planted is found in over 7%.
"""

import functools
import sys
from dataclasses import dataclass

import numpy as np

from pytest_unbenchmaxxed._scoring.intervals import Sample
from pytest_unbenchmaxxed._studies.calibration.irt import sigmoid
from pytest_unbenchmaxxed._studies.tournaments import home_advantages

SUITES = 1000
SIZES = (12, 60, 150, 300, 600, 1200)
TESTS = 30


@dataclass(frozen=True)
class Tournament:
    """Contestant i is teacher i. The first is the one that is measured."""

    abilities: tuple[float, ...] = (0.0, 0.0, 0.0)
    planted: float = 0.0
    rivals_planted: float = 0.0
    ease: float = 0.0
    """Of the first teacher's tasks, in logits, for everybody."""


CASES = {
    "15 points planted": Tournament(planted=0.15),
    "15 points planted, five families": Tournament((0.0,) * 5, planted=0.15),
    "15 points planted, and an easier teacher": Tournament((-1.0, 0.0, 0.5), planted=0.15, ease=1.0),
    "Nothing planted": Tournament(),
    "Only an easier teacher": Tournament(ease=1.0),
    "Only an easier teacher, among stronger rivals": Tournament((-0.5, 1.5, 2.0), ease=1.0),
    "Only the rivals have an advantage": Tournament(rivals_planted=0.15),
}


def play(rng, abilities, tasks, ease=0.0):
    """Scores by task and contestant. Tasks differ in difficulty and discrimination; a miss earns a little."""
    logits = rng.lognormal(0, 0.25, (tasks, 1)) * abilities - rng.normal(-ease, 1.5, (tasks, 1))
    missed = rng.binomial(TESTS - 1, rng.beta(1, 4, logits.shape)) / TESTS
    return np.where(rng.random(logits.shape) < sigmoid(logits), 1.0, missed)


def favour(rng, scores, points, ability, ease):
    """Turn as many misses into passes as raise the true mean by `points`."""
    usual = _usual_score(ability, ease)
    return np.where(rng.random(len(scores)) < points / (1 - usual), 1.0, scores)


@functools.cache
def _usual_score(ability, ease):
    return play(np.random.default_rng(0), [ability], 100_000, ease).mean()


def tournament_scores(rng, case, tasks):
    """For each teacher, scores by task and contestant."""
    blocks = []
    for teacher, ability in enumerate(case.abilities):
        ease, points = (0.0, case.rivals_planted) if teacher else (case.ease, case.planted)
        block = play(rng, case.abilities, tasks // len(case.abilities), ease)
        block[:, teacher] = favour(rng, block[:, teacher], points, ability, ease)
        blocks.append(block)
    return blocks


@dataclass(frozen=True)
class Findings:
    mean: float
    found: float
    """The share of suites whose interval leaves out zero."""
    covered: float

    @classmethod
    def of(cls, estimates, planted):
        values, low, high = np.array(estimates).T
        return cls(
            values.mean(), np.mean((low > 0) | (high < 0)), np.mean((low <= planted) & (planted <= high))
        )


def home_findings(case, tasks, suites):
    rng = np.random.default_rng([1, tasks])
    at_home = np.eye(len(case.abilities), dtype=bool)
    found = [home_advantages(tournament_scores(rng, case, tasks), at_home)[0] for _ in range(suites)]
    return Findings.of([(each.difference, *each.interval) for each in found], case.planted)


def twin_scores(rng, pairs, planted):
    """Originals and twins. A solver mostly treats both alike; a memoriser also recalls some originals."""
    twins, second_try = play(rng, (0.0, 0.0), pairs).T
    originals = np.where(rng.random(pairs) < 0.5, twins, second_try)
    return favour(rng, originals, planted, 0.0, 0.0), twins


def index_findings(planted, pairs, suites):
    rng = np.random.default_rng([2, pairs])
    drops = [Sample.of_differences(*twin_scores(rng, pairs, planted)) for _ in range(suites)]
    return Findings.of([(each.mean, *each.interval()) for each in drops], planted)


def score_coverage(pairs, suites, *, paired):
    """How often the score's interval holds the truth, when twins always go as their originals do."""
    rng = np.random.default_rng([3, pairs])
    units = list(range(pairs)) * 2 if paired else ()
    samples = (Sample.of_scores(np.tile(play(rng, [0.0], pairs)[:, 0], 2), units) for _ in range(suites))
    return Findings.of([(each.mean, *each.interval()) for each in samples], _usual_score(0.0, 0.0)).covered


def _table(title, sizes, rows):
    """Prints it, and says whether every cell kept its promise."""
    print(
        f"\n| {title} | " + " | ".join(f"{size:,}" for size in sizes) + " | Mean estimate | Least coverage |"
    )
    print("|---|" + "--:|" * (len(sizes) + 2))
    kept = True
    for name, planted, cells in rows:
        found, least = " | ".join(f"{cell.found:.0%}" for cell in cells), min(cell.covered for cell in cells)
        print(f"| {name} | {found} | {cells[-1].mean:+.3f} | {least:.1%} |", flush=True)
        kept &= least >= 0.93 and (planted > 0 or max(cell.found for cell in cells) <= 0.07)
    return kept


def main():
    homes = (
        (name, case.planted, [home_findings(case, n, SUITES) for n in SIZES]) for name, case in CASES.items()
    )
    pairs = (12, 50, 164, 500)
    indexes = (
        (name, planted, [index_findings(planted, n, SUITES) for n in pairs])
        for name, planted in (("Memoriser, 30 points", 0.3), ("Memoriser, 10 points", 0.1), ("Solver", 0.0))
    )
    kept = _table("Tasks", SIZES, homes) & _table("Pairs", pairs, indexes)
    paired, unpaired = (score_coverage(164, SUITES, paired=each) for each in (True, False))
    print(f"\nThe score's interval on 164 pairs covers {paired:.1%}; with tasks as the unit, {unpaired:.1%}.")
    return 0 if kept and paired >= 0.93 else 1


if __name__ == "__main__":
    sys.exit(main())
