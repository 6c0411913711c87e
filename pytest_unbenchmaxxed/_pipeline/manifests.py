"""Draws up a fresh suite's shape before anything is paid for."""

import secrets
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from fractions import Fraction

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import Manifest, Slot
from pytest_unbenchmaxxed._store import new_suite_id
from pytest_unbenchmaxxed._teachers.panel import Panel
from pytest_unbenchmaxxed._teachers.recipes import difficulties

DEFAULT_TASKS = 12
# With fewer, hardly any task passes the constant-answer and test-strength checks.
MIN_FRESH_TESTS = 5
GROUP_SHARES = {"agentic": 6, "coding": 10, "reasoning": 4}


def seed_of(settings: Settings) -> str:
    return settings.seed or secrets.token_hex(16)


def fresh_manifest(settings: Settings, panel: Panel) -> Manifest:
    if settings.tests < MIN_FRESH_TESTS:
        raise UsageError(
            f"--ubx-tests must be at least {MIN_FRESH_TESTS}, or a constant answer scores too well"
        )
    seed = seed_of(settings)
    count = settings.n or DEFAULT_TASKS
    levels = difficulties(seed, count, "mixed" if settings.difficulty == "auto" else settings.difficulty)
    # Dealing in order of difficulty gives each category, and then each teacher, its share of every level.
    by_level = sorted(range(count), key=levels.__getitem__)
    kinds = dict(zip(by_level, deal(_shares(settings.category), count), strict=True))
    by_cell = sorted(by_level, key=lambda index: (levels[index], kinds[index]))
    authors = {
        index: panel.assign(panel.teachers[turn % len(panel.teachers)]) for turn, index in enumerate(by_cell)
    }
    slots = []
    for index in range(count):
        category = registry.category(kinds[index])
        slots.append(
            Slot(
                number=index + 1,
                category=category.name,
                group=category.group,
                difficulty=levels[index],
                tests=category.test_count(settings.tests),
                teacher=authors[index].teacher,
                reviewer=authors[index].reviewer,
            )
        )
    return Manifest(id=new_suite_id(), created=datetime.now(UTC), seed=seed, slots=tuple(slots))


def deal(shares: Mapping[str, Fraction], count: int) -> list[str]:
    """Names in turn, each as often as its share: the next is always the one furthest behind."""
    whole = sum(shares.values())
    dealt = Counter[str]()
    order = []
    for turn in range(1, count + 1):
        name = max(shares, key=lambda each: shares[each] * turn / whole - dealt[each])
        dealt[name] += 1
        order.append(name)
    return order


def _shares(names: tuple[str, ...]) -> dict[str, Fraction]:
    if names != ("all",):
        return {registry.category(name).name: Fraction(1) for name in names}
    groups = {name: registry.category(name).group for name in registry.shipped()}
    members = Counter(groups.values())
    return {name: Fraction(GROUP_SHARES[group], members[group]) for name, group in groups.items()}
