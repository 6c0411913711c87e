"""A coding benchmark that invents new tasks for every run and grades them by code alone.

The names in `__all__` are public. Every module whose name starts with `_` may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_unbenchmaxxed._categories.protocol import Category, Chat, Miss, Rejected, Workspace
    from pytest_unbenchmaxxed._errors import UsageError
    from pytest_unbenchmaxxed._plugin.hookspecs import pytest_ubx_gate
    from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task
    from pytest_unbenchmaxxed._sandbox.interface import Sandbox
    from pytest_unbenchmaxxed._scorecard import Scorecard

__all__ = [
    "Answer",
    "Category",
    "Chat",
    "Miss",
    "Outcome",
    "Recipe",
    "Rejected",
    "Sandbox",
    "Scorecard",
    "Task",
    "UsageError",
    "Workspace",
    "pytest_ubx_gate",
]

_HOMES = {
    **dict.fromkeys(("Category", "Chat", "Miss", "Rejected", "Workspace"), "_categories.protocol"),
    **dict.fromkeys(("Answer", "Outcome", "Recipe", "Task"), "_records"),
    "Sandbox": "_sandbox.interface",
    "Scorecard": "_scorecard",
    "UsageError": "_errors",
    "pytest_ubx_gate": "_plugin.hookspecs",
}


def __getattr__(name: str) -> object:
    # Every pytest run imports this package, so its names load only when they are asked for.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
