"""Item response theory: expected credit is sigmoid(discrimination * ability - difficulty).

A benchmark has many tasks and few contestants, so a task's two parameters are never fitted as points, which
would overfit. They are integrated over a grid, under a prior whose mean difficulty is a sum of the effects
of the task's features. Abilities, effects and the prior's spread maximise what remains.
"""

from dataclasses import dataclass

import numpy as np

from pytest_unbenchmaxxed._scoring.intervals import Floats

# Most tasks discriminate by about 1, which fixes the scale. A few are noise, and a few are inverted.
_SLOPES = np.array([-1.7, -1.0, -0.5, 0.0, 0.4, 0.7, 1.0, 1.3, 1.7, 2.2])
_SLOPE_PRIOR = np.array([0.006, 0.012, 0.006, 0.02, 0.08, 0.24, 0.33, 0.2, 0.086, 0.02])
_LEVELS = np.linspace(-9.0, 9.0, 37)
_SLOPE = np.repeat(_SLOPES, len(_LEVELS))
_LEVEL = np.tile(_LEVELS, len(_SLOPES))

_ABILITY_SPREAD = 2.5
_USUAL_SPREAD, _USUAL_SPREAD_TASKS = 1.2, 5
_SPREAD_LIMITS = (0.5, 3.0)
_TRIAL_CORRELATION = 0.5
_MOST_ROUNDS, _SETTLED = 100, 0.005


@dataclass(frozen=True)
class Features:
    """Before its answers are seen, a task's difficulty is about `offset + design @ effects`."""

    design: Floats
    offset: Floats
    spreads: Floats
    """How large each effect is expected to be."""


@dataclass(frozen=True)
class Fit:
    """Abilities average zero. `*_error` are standard deviations."""

    ability: Floats
    ability_error: Floats
    difficulty: Floats
    difficulty_error: Floats
    discrimination: Floats
    discrimination_error: Floats
    inverted: Floats
    """The probability that stronger contestants do worse on the task."""
    unrelated: Floats
    """The probability that ability makes no difference on the task."""
    information: Floats
    """By task and contestant: the Fisher information about that ability, negative if inverted."""
    effects: Floats
    spread: float
    """Of difficulty among tasks with the same features."""


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def fit(credit: Floats, trials: Floats, features: Features) -> Fit:
    """`credit`, from 0 to 1, and `trials` are by task and contestant; zero trials mean no answer."""
    # A contestant's trials of one task are alike, so no number of them is worth more than two answers.
    weight = trials / (1 + (trials - 1) * _TRIAL_CORRELATION)
    ability, effects, spread = np.zeros(credit.shape[1]), np.zeros(len(features.spreads)), _USUAL_SPREAD
    for _ in range(_MOST_ROUNDS):
        expected = features.offset + features.design @ effects
        posterior = _posterior(credit, weight, ability, expected, spread)
        level, level_error = _moments(posterior, _LEVEL)
        # The share of the prior's variance that a task's answers removed.
        learned = np.clip(1 - (level_error / spread) ** 2, 0.1, 1)
        moved = _ability_step(credit, weight, ability, posterior)
        shift = _effects_step(features, effects, (level - expected) / spread**2, learned / spread**2)
        ability, effects, spread = ability + moved, effects + shift, _spread(level - expected, learned)
        if max(np.abs(moved).max(), np.abs(shift).max()) < _SETTLED:
            break
    posterior = _posterior(credit, weight, ability, features.offset + features.design @ effects, spread)
    chance = sigmoid(_logits(ability))
    return Fit(
        ability,
        _ability_error(credit, weight, chance, posterior),
        *_moments(posterior, _LEVEL),
        *_moments(posterior, _SLOPE),
        inverted=posterior @ (_SLOPE < 0),
        unrelated=posterior @ (_SLOPE == 0),
        information=(posterior * _SLOPE * np.abs(_SLOPE)) @ (chance * (1 - chance)),
        effects=effects,
        spread=spread,
    )


def separation(difficulty: Floats, spread: float, abilities: Floats) -> Floats:
    """How well fresh tasks of each expected difficulty rank these contestants; higher is better.

    It is the inverse of the tasks needed to tell each contestant from the next, so close pairs count most.
    """
    ranked = np.sort(abilities if len(abilities) > 1 else np.repeat(abilities, 2))
    middles, gaps = (ranked[1:] + ranked[:-1]) / 2, np.diff(ranked)
    chance = sigmoid(middles - _LEVELS[:, None])
    information = _level_prior(difficulty, spread) @ (chance * (1 - chance))
    # Gaps are estimates, so none is trusted to be under half a logit.
    needed = (1 / (information * np.maximum(gaps, 0.5) ** 2)).sum(axis=1)
    return np.asarray(1 / needed, dtype=float)


def _logits(ability: Floats) -> Floats:
    return np.asarray(_SLOPE[:, None] * ability - _LEVEL[:, None], dtype=float)


def _level_prior(expected: Floats, spread: float) -> Floats:
    return _normalised(-0.5 * ((_LEVELS - expected[:, None]) / spread) ** 2)


def _normalised(logs: Floats) -> Floats:
    # The floor keeps denormal numbers, which are very slow, out of the matrix products.
    mass: Floats = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200))
    mass /= mass.sum(axis=1, keepdims=True)
    return mass


def _posterior(credit: Floats, weight: Floats, ability: Floats, expected: Floats, spread: float) -> Floats:
    """By task and grid point."""
    logits = _logits(ability).T
    logs = (weight * credit) @ logits - weight @ np.logaddexp(0, logits)
    prior = np.log(_SLOPE_PRIOR)[:, None] + np.log(_level_prior(expected, spread))[:, None, :]
    return _normalised(logs + prior.reshape(logs.shape))


def _moments(posterior: Floats, values: Floats) -> tuple[Floats, Floats]:
    mean = posterior @ values
    return mean, np.sqrt(np.maximum(posterior @ values**2 - mean**2, 0))


def _ability_step(credit: Floats, weight: Floats, ability: Floats, posterior: Floats) -> Floats:
    """One Newton step, with the mean held at zero."""
    chance, answers = sigmoid(_logits(ability)), posterior.T @ weight
    slope = (posterior @ _SLOPE) @ (weight * credit) - _SLOPE @ (answers * chance)
    slope -= ability / _ABILITY_SPREAD**2
    curvature = _SLOPE**2 @ (answers * chance * (1 - chance)) + _ABILITY_SPREAD**-2
    slope -= (slope / curvature).sum() / (1 / curvature).sum()
    step: Floats = slope / curvature
    return step / max(1.0, float(np.abs(step).max()))


def _effects_step(features: Features, effects: Floats, slope: Floats, curvature: Floats) -> Floats:
    design, penalty = features.design, features.spreads**-2
    hessian = (design.T * curvature) @ design + np.diag(penalty)
    step = np.linalg.solve(hessian, design.T @ slope - penalty * effects)
    return np.asarray(step / max(1.0, np.abs(step).max()), dtype=float)


def _spread(surprise: Floats, learned: Floats) -> float:
    squares = surprise @ surprise + _USUAL_SPREAD_TASKS * _USUAL_SPREAD**2
    return float(np.clip(np.sqrt(squares / (learned.sum() + _USUAL_SPREAD_TASKS)), *_SPREAD_LIMITS))


def _ability_error(credit: Floats, weight: Floats, chance: Floats, posterior: Floats) -> Floats:
    """Louis's formula: what answers would tell of known tasks, less what is lost as they are unknown."""
    once, twice = posterior * _SLOPE, posterior * _SLOPE**2
    mean = credit * once.sum(axis=1, keepdims=True) - once @ chance
    square = credit**2 * twice.sum(axis=1, keepdims=True) - 2 * credit * (twice @ chance) + twice @ chance**2
    known = weight * (twice @ (chance * (1 - chance)))
    information = np.maximum((known - weight**2 * (square - mean**2)).sum(axis=0), 0)
    error: Floats = (information + _ABILITY_SPREAD**-2) ** -0.5
    return error
