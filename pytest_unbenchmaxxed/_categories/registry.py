"""Finds categories through their entry point, the shipped ones like any other."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._threads import IMPORTING_OR_PARSING

GROUP = "pytest_unbenchmaxxed.categories"


@cache
def _entries() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def names() -> list[str]:
    """Of every installed category, in order."""
    return sorted(_entries())


def shipped() -> list[str]:
    """The names of the categories that come with this package."""
    return [name for name in names() if _entries()[name].module.startswith("pytest_unbenchmaxxed.")]


@cache
def category(name: str) -> Category:
    """The one instance that a process shares. Raises `UsageError` if it is missing or does not load."""
    if name not in _entries():
        raise UsageError(f"no category {name!r} is installed: choose from {', '.join(names())}")
    entry = _entries()[name]
    try:
        with IMPORTING_OR_PARSING:
            found = entry.load()()
    except Exception as error:
        raise UsageError(f"the category {name!r} does not load from {entry.value}: {error!r}") from None
    if not isinstance(found, Category) or getattr(found, "name", None) != name:
        raise UsageError(f"{entry.value} must be a subclass of Category whose `name` is {name!r}")
    return found
