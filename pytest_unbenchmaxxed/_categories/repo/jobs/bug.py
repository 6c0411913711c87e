"""A pricing tool whose modules disagree with each other and with its manual."""

import random
from collections.abc import Sequence

from pytest_unbenchmaxxed._categories.repo.jobs import CHECKS
from pytest_unbenchmaxxed._categories.repo.jobs.billing.rules import Edit
from pytest_unbenchmaxxed._categories.repo.jobs.billing.tool import (
    Modules,
    Scenario,
    Tool,
    differences,
    draw_tool,
    outputs,
    spread,
)
from pytest_unbenchmaxxed._categories.repo.jobs.draft import Draft
from pytest_unbenchmaxxed._categories.repo.project import Change

Bug = tuple[Edit, ...]

_SIZES = ((4, 0, 2), (6, 1, 3), (9, 3, 4))
_BUGS = ((1, 0), (1, 2), (2, 3))
"""By level: how many span files, and how many are slips in one place."""
_POOL = 90
_SHOWN_IN = 6

# A helper's contract has changed and only some of its callers know, so mending it alone breaks those.
_ACROSS: tuple[Bug, ...] = (
    (
        ("return day_of(time).weekday()", "return day_of(time).isoweekday() % 7"),
        ("timedelta(days=weekday_of(time))", "timedelta(days=(weekday_of(time) - 1) % 7)"),
        ("WEEKDAYS[weekday_of(group[0].time)]", "WEEKDAYS[weekday_of(group[0].time) - 1]"),
    ),
    (
        ("customer=clean_name(customer)", "customer=customer"),
        ("(order.id, order.customer,", "(order.id, order.customer.lower(),"),
        ("lambda order: order.customer)", "lambda order: order.customer.lower())"),
        ("if order.customer == customer]", "if order.customer.lower() == customer]"),
    ),
    (
        (
            "(second.time - first.time) // timedelta(minutes=1)",
            "(second.time - first.time) // timedelta(hours=1)",
        ),
        ("time_between(same[-1], order) <=", "60 * time_between(same[-1], order) <="),
        ("time_between(other, order) <=", "60 * time_between(other, order) <="),
    ),
    (
        ("        for rule in CHAIN:", "        order.charge = amount\n        for rule in CHAIN:"),
        ("        order.charge = amount\n        earlier", "        order.due = amount\n        earlier"),
        ("show_money(order.charge)", "show_money(order.due)"),
        ("def total(orders):\n    return sum(order.charge", "def total(orders):\n    return sum(order.due"),
        ("(-order.charge,", "(-order.due,"),
    ),
    (
        ('(time - timedelta(hours=setting("day_starts"))).date()', "time.date()"),
        (
            "lambda order: day_of(order.time))",
            'lambda order: day_of(order.time - timedelta(hours=setting("day_starts"))))',
        ),
        (
            "if day_of(order.time) == day]",
            'if day_of(order.time - timedelta(hours=setting("day_starts"))) == day]',
        ),
    ),
    (
        ("        earlier.append(order)", "        earlier.insert(0, order)"),
        ("time_between(same[-1], order)", "time_between(same[0], order)"),
    ),
    (
        ("        earlier.append(order)", "        if amount:\n            earlier.append(order)"),
        ("if other.charge > 0 and day_of", "if day_of"),
    ),
    (
        ("id=int(number)", "id=number"),
        ("voided = {int(fields[0])", "voided = {fields[0]"),
        ("(-order.charge, order.id)", "(-order.charge, int(order.id))"),
    ),
    (
        (
            "[order for order in orders if order.customer == customer]",
            "[order for order in reversed(orders) if order.customer == customer]",
        ),
        ("earlier)[-1:]", "earlier)[:1]"),
    ),
    (
        ("    earlier = []\n", "    accounts = {}\n"),
        (
            '        amount = setting("prices")',
            '        earlier = accounts.setdefault(order.customer, [])\n        amount = setting("prices")',
        ),
        ("count = len(orders_of(order.customer, earlier))", "count = len(earlier)"),
        ("spent = charged(orders_of(order.customer, earlier))", "spent = charged(earlier)"),
        ("own = orders_of(order.customer, earlier)", "own = earlier"),
    ),
)
_SLIPS: tuple[Edit, ...] = (
    ("{cents % 100:02d}", "{cents % 100:<02d}"),
    ("(second.time - first.time) // timedelta(minutes=1)", "(second.time - first.time).seconds // 60"),
    ("key=lambda order: order.time)", "key=lambda order: (order.time, order.id))"),
    ("key=lambda order: (order.time, order.id))", "key=lambda order: order.time)"),
    ("(cents * percent + 50) // 100", "round(cents * percent / 100)"),
    ("return cents * percent // 100", "return cents // 100 * percent"),
    ("(cents * percent + 99) // 100", "cents * percent // 100 + 1"),
    ("rest == 50 and whole % 2", "rest == 50 and cents % 2"),
)

_JOB = """Customers of {trade} say that `{package}` gets their bills wrong. One complaint is recorded: \
`python -m {package} {command} < examples/complaint.txt` should print `examples/complaint.{command}.out`, \
and does not.

`README.md` is right in every detail. Mend the code so that every report follows it for every input and \
any values in `settings.json`. {hint}

The hidden checks run `python -m {package} REPORT` on other orders, with other values in \
`settings.json`."""
_HINTS = (
    "There is one cause, though it may have left its mark on several files.",
    "There is more than one cause, and the complaint does not have to show them all.",
    "There are several causes, and the complaint does not have to show them all.",
)


def draft(rng: random.Random, level: int) -> Draft:
    planted = None
    while planted is None:
        tool = draw_tool(rng, *_SIZES[level])
        scenarios = [tool.draw_scenario(rng) for _ in range(_POOL)]
        planted = _plant(rng, tool, scenarios, level)
    broken, groups = planted
    complaint = _complaint(rng, tool, broken)
    examples = {"complaint": (complaint, outputs(tool.modules(), [complaint])[0])}
    files, mended = tool.code_files(broken), tool.code_files(tool.modules())
    return Draft(
        title=f"Wrong bills from {tool.package}",
        job=_JOB.format(
            trade=tool.trade, package=tool.package, command=complaint.command, hint=_HINTS[level]
        ),
        files=files | tool.other_files(complaint.settings, examples),
        change=Change(files={path: code for path, code in mended.items() if code != files[path]}),
        checks=[tool.check(scenarios[number]) for number in spread(rng, groups, CHECKS + 2)],
    )


def _plant(
    rng: random.Random, tool: Tool, scenarios: Sequence[Scenario], level: int
) -> tuple[Modules, list[set[int]]] | None:
    """The broken code and, for each bug, the scenarios that show it both alone and among the others."""
    sound = broken = tool.modules()
    right = outputs(sound, scenarios)
    groups: list[set[int]] = []
    for spanning, candidates, count in zip((True, False), (_ACROSS, _slips(tool)), _BUGS[level], strict=True):
        wanted = len(groups) + count
        for bug in rng.sample(candidates, len(candidates)):
            if len(groups) == wanted:
                break
            alone = _edited(sound, bug)
            spans = sum(alone[role] != sound[role] for role in sound) > 1
            if spans != spanning or _places(sound, bug) != _places(broken, bug):
                continue
            shown = differences(right, alone, scenarios)
            if len(shown) >= _SHOWN_IN:
                broken = _edited(broken, bug)
                groups.append(shown)
        if len(groups) < wanted:
            return None
    failing = differences(right, broken, scenarios)
    groups = [group & failing for group in groups]
    enough = len(set().union(*groups)) >= CHECKS + 2 and min(map(len, groups)) >= _SHOWN_IN // 2
    return (broken, groups) if enough else None


def _slips(tool: Tool) -> list[Bug]:
    edits = [*_SLIPS, *(slip for rule in tool.rules for slip in rule.slips)]
    edits += [slip for part in (*tool.directives, *tool.reports) for slip in part.slips]
    links = [f"    apply_{rule.name},\n" for rule in tool.rules]
    edits += [
        (first + second, second + first) for first, second in zip(links[::2], links[1::2], strict=False)
    ]
    return [(edit,) for edit in edits]


def _places(modules: Modules, bug: Bug) -> list[int]:
    return [sum(code.count(old) for code in modules.values()) for old, _ in bug]


def _edited(modules: Modules, bug: Bug) -> Modules:
    for old, new in bug:
        modules = {role: code.replace(old, new) for role, code in modules.items()}
    return modules


def _complaint(rng: random.Random, tool: Tool, broken: Modules) -> Scenario:
    while True:
        scenarios = [tool.draw_scenario(rng) for _ in range(_POOL // 3)]
        if failing := differences(outputs(tool.modules(), scenarios), broken, scenarios):
            return min((scenarios[number] for number in sorted(failing)), key=lambda each: len(each.orders))
