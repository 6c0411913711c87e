"""A coding benchmark that invents new tasks for every run and grades them by code alone."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_unbenchmaxxed._plugin.hookspecs import pytest_ubx_gate
    from pytest_unbenchmaxxed._scorecard import Scorecard

__all__ = ["Scorecard", "pytest_ubx_gate"]

_HOMES = {"Scorecard": "_scorecard", "pytest_ubx_gate": "_plugin.hookspecs"}


def __getattr__(name: str) -> object:
    # Every pytest run imports this package, so its names load only when they are asked for.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
