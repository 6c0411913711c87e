"""A working pricing tool that needs new rules, kinds of input and reports."""

import random
from dataclasses import replace

from pytest_unbenchmaxxed._categories.repo.jobs import CHECKS
from pytest_unbenchmaxxed._categories.repo.jobs.billing.tool import (
    Tool,
    describe,
    differences,
    draw_tool,
    outputs,
    spread,
)
from pytest_unbenchmaxxed._categories.repo.jobs.draft import Draft, bulleted
from pytest_unbenchmaxxed._categories.repo.project import Change

_SIZES = ((4, 0, 2), (7, 1, 3), (10, 3, 4))
_NEW = ((1, 0, 1), (2, 1, 1), (4, 2, 2))
"""By level: how many of the rules, directives and reports are to be built."""
_POOL = 90
_SHOWN_IN = 6

_JOB = """`{package}` prices the orders of {trade}, as `README.md` describes. Add what follows, in the \
terms of that manual. Everything else must go on working as it does. `settings.json` already has the new \
keys, and the output in `examples` already follows the new rules.

{additions}

The hidden checks run `python -m {package} REPORT` on other orders, with other values in \
`settings.json`."""


def draft(rng: random.Random, level: int) -> Draft:
    groups: list[set[int]] = []
    while len(set().union(*groups)) < CHECKS + 2 or min(map(len, groups)) < _SHOWN_IN:
        tool = draw_tool(rng, *_SIZES[level])
        rules, directives, reports = _NEW[level]
        new = [rule.name for rule in rng.sample([rule for rule in tool.rules if rule.remembers], rules)]
        new += [part.name for part in (*tool.directives[:directives], *tool.reports[-reports:])]
        old = _without(tool, new)
        scenarios = [tool.draw_scenario(rng) for _ in range(_POOL)]
        right = outputs(tool.modules(), scenarios)
        failing = differences(right, old.modules(), scenarios)
        groups = [differences(right, _without(tool, [name]).modules(), scenarios) & failing for name in new]
    settings = tool.draw_settings(rng)
    sample = old.draw_scenario(rng, settings)
    files, extended = old.code_files(old.modules()), tool.code_files(tool.modules())
    return Draft(
        title=f"New terms for {tool.package}",
        job=_JOB.format(package=tool.package, trade=tool.trade, additions=bulleted(_additions(tool, new))),
        files=files | old.other_files(settings, {"sample": (sample, outputs(tool.modules(), [sample])[0])}),
        change=Change(files={path: code for path, code in extended.items() if code != files.get(path)}),
        checks=[tool.check(scenarios[number]) for number in spread(rng, groups, CHECKS + 2)],
    )


def _without(tool: Tool, names: list[str]) -> Tool:
    return replace(
        tool,
        rules=tuple(rule for rule in tool.rules if rule.name not in names),
        directives=tuple(part for part in tool.directives if part.name not in names),
        reports=tuple(part for part in tool.reports if part.name not in names),
    )


def _additions(tool: Tool, new: list[str]) -> list[str]:
    places = [
        "before all others",
        *(f"right after the {rule.name.replace('_', ' ')} rule" for rule in tool.rules),
    ]
    found = [
        f"A new rule, which runs {place}: {describe(rule)}"
        for rule, place in zip(tool.rules, places, strict=False)
        if rule.name in new
    ]
    found += [f"A new kind of input line. {part.sentence}" for part in tool.directives if part.name in new]
    return found + [
        f"A new report, `{part.name}`: {part.sentence}" for part in tool.reports if part.name in new
    ]
