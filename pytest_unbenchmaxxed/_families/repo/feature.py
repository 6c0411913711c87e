"""A working pricing tool that needs new rules, kinds of input and reports."""

import random
from dataclasses import replace

from pytest_unbenchmaxxed._families.kit import Draft, bullets
from pytest_unbenchmaxxed._families.repo import CHECKS
from pytest_unbenchmaxxed._families.repo.billing import (
    BillingTool,
    describe,
    differences,
    draw_tool,
    name_of,
    outputs,
    remembers,
    spread,
)
from pytest_unbenchmaxxed._families.repo.projects import repo_task
from pytest_unbenchmaxxed._records import Recipe

_SIZES = {"easy": (4, 0, 2), "medium": (7, 1, 3), "hard": (10, 3, 4)}
"""How many pricing rules, directives and reports the finished tool has."""
_NEW = {"easy": (1, 0, 1), "medium": (2, 1, 1), "hard": (4, 2, 2)}
"""How many of them are to be built."""
_SCENARIOS = 90
_SHOWN_IN = 6

_JOB = """`{package}` prices the orders of {trade}, as `README.md` describes. Add what follows, in the \
terms of that manual. Everything else must go on working as it does. `settings.json` already has the new \
keys, and the output in `examples` already follows the new rules.

{additions}

The hidden checks run `python -m {package} REPORT` on other orders, with other values in \
`settings.json`."""


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    rules, directives, reports = _NEW[recipe.difficulty]
    # For each addition, the scenarios that need it.
    groups: list[set[int]] = []
    while len(set().union(*groups)) < CHECKS + 2 or min(map(len, groups)) < _SHOWN_IN:
        tool = draw_tool(rng, *_SIZES[recipe.difficulty])
        new = [name_of(rule) for rule in rng.sample(list(filter(remembers, tool.chain)), rules)]
        new += [*map(name_of, tool.directives[:directives]), *map(name_of, tool.reports[-reports:])]
        old = _without(tool, new)
        scenarios = [tool.draw_scenario(rng) for _ in range(_SCENARIOS)]
        right = outputs(tool.modules(), scenarios)
        failing = differences(right, old.modules(), scenarios)
        groups = [differences(right, _without(tool, [name]).modules(), scenarios) & failing for name in new]
    sample = old.draw_scenario(rng, tool.draw_settings(rng))
    [output] = outputs(tool.modules(), [sample])
    return repo_task(
        title=f"New terms for {tool.package}",
        job=_JOB.format(package=tool.package, trade=tool.trade, additions=bullets(_additions(tool, new))),
        files=old.code_files(old.modules()) | old.other_files("sample", sample, output),
        reference=tool.code_files(tool.modules()),
        checks=[tool.check(scenarios[number]) for number in spread(rng, groups, CHECKS + 2)],
    )


def _without(tool: BillingTool, names: list[str]) -> BillingTool:
    return replace(
        tool,
        chain=[rule for rule in tool.chain if name_of(rule) not in names],
        directives=[rule for rule in tool.directives if name_of(rule) not in names],
        reports=[rule for rule in tool.reports if name_of(rule) not in names],
    )


def _additions(tool: BillingTool, new: list[str]) -> list[str]:
    places = ["before all others"]
    places += [f"right after the {name_of(rule).replace('_', ' ')} rule" for rule in tool.chain]
    found = [
        f"A new rule, which runs {place}: {describe(rule)}"
        for rule, place in zip(tool.chain, places)
        if name_of(rule) in new
    ]
    found += [
        f"A new kind of input line. {each.sentence}" for each in tool.directives if name_of(each) in new
    ]
    found += [
        f"A new report, `{name_of(each)}`: {each.sentence}" for each in tool.reports if name_of(each) in new
    ]
    return found
