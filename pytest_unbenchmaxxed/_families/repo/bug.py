"""A pricing tool whose modules disagree with each other and with its manual."""

import random
from collections.abc import Sequence

from pytest_unbenchmaxxed._families.kit import Draft
from pytest_unbenchmaxxed._families.repo import CHECKS
from pytest_unbenchmaxxed._families.repo.billing import (
    BillingTool,
    Modules,
    Scenario,
    differences,
    draw_tool,
    name_of,
    outputs,
    spread,
)
from pytest_unbenchmaxxed._families.repo.projects import repo_task
from pytest_unbenchmaxxed._records import Recipe

Edit = tuple[str, str]
"""Text in the tool's source, and what takes its place."""
Bug = tuple[Edit, ...]

_SIZES = {"easy": (4, 0, 2), "medium": (6, 1, 3), "hard": (9, 3, 4)}
"""How many pricing rules, directives and reports the tool has."""
_BUGS = {"easy": (1, 0), "medium": (1, 2), "hard": (2, 3)}
"""How many bugs span files, and how many are slips in one place."""
_SCENARIOS = 90
_SHOWN_IN = 6

# A helper's contract has changed and only some of its callers know, so mending it alone breaks those.
ACROSS_FILES: tuple[Bug, ...] = (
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
SLIPS: tuple[Edit, ...] = (
    ("{cents % 100:02d}", "{cents % 100:<02d}"),
    ("(second.time - first.time) // timedelta(minutes=1)", "(second.time - first.time).seconds // 60"),
    ("key=lambda order: order.time)", "key=lambda order: (order.time, order.id))"),
    ("key=lambda order: (order.time, order.id))", "key=lambda order: order.time)"),
    ("(cents * percent + 50) // 100", "round(cents * percent / 100)"),
    ("return cents * percent // 100", "return cents // 100 * percent"),
    ("(cents * percent + 99) // 100", "cents * percent // 100 + 1"),
    ("rest == 50 and whole % 2", "rest == 50 and cents % 2"),
)
SLIPS_BY_RULE: dict[str, list[Edit]] = {
    "peak_day": [("weekday_of(order.time)", "order.time.weekday()")],
    "night": [("clock >= ", "clock > "), ("clock < ", "clock <= "), ("%H:%M", "%I:%M")],
    "bulk": [
        ("order.quantity >= ", "order.quantity > "),
        ('amount - percent_of(amount, setting("bulk_', 'percent_of(amount, 100 - setting("bulk_'),
    ],
    "minimum": [("if amount == 0:", "if order.quantity == 0:")],
    "step": [("amount + step - 1", "amount + step"), ("amount + step - 1", "amount + step // 2")],
    "loyalty": [('count % setting("loyalty_every") == 0', 'count == setting("loyalty_every")')],
    "daily_cap": [
        ("charged(today)", "charged(today[-1:])"),
        ("on_day(day_of(order.time),", "on_day(order.time.date(),"),
    ],
    "repeat": [("same[-1]", "same[0]"), ('<= setting("repeat_minutes")', '< setting("repeat_minutes")')],
    "allowance": [
        ("sum(other.quantity for other in own if week", "sum(1 for other in own if week"),
        ("* (order.quantity - free) // order.quantity", "// order.quantity * (order.quantity - free)"),
    ],
    "tier": [("max(reached)", "reached[-1]"), ("spent >= ", "spent + amount >= ")],
    "surge": [('<= setting("surge_minutes")', '< setting("surge_minutes")')],
    "bundle": [
        (
            "{other.item for other in today if other.item != order.item}",
            "[other.item for other in today if other.item != order.item]",
        )
    ],
    "monthly_fee": [
        ("month = day_of(order.time)", "month = order.time.date()"),
        ("other.charge > 0", "other.charge >= 0"),
    ],
    "credit": [
        (
            "previous = orders_of(order.customer, earlier)[-1:]",
            "previous = orders_of(order.customer, earlier[-1:])",
        ),
        ("earlier)[-1:]", "earlier)[:1]"),
    ],
    "scarcity": [("min(beyond, order.quantity)", "beyond")],
    "void": [("in requests}\n    return [order", "in requests[-1:]}\n    return [order")],
    "amend": [("int(fields[1]) for fields in requests}", "int(fields[1]) for fields in reversed(requests)}")],
    "merge": [("== clean_name(old)", "== old"), ("old, new in requests", "old, new in sorted(requests)")],
    "orders": [],
    "customers": [("(-total(groups[name]), name)", "(-len(groups[name]), name)")],
    "days": [("{order.customer for order in group}", "[order.customer for order in group]")],
    "items": [("(-order.charge, order.id)", "(-order.quantity, order.id)")],
    "weeks": [("running[name] = running.get(name, 0) +", "running[name] = sum(running.values()) +")],
}

_JOB = """Customers of {trade} say that `{package}` gets their bills wrong. One complaint is recorded: \
`python -m {package} {command} < examples/complaint.txt` should print `examples/complaint.{command}.out`, \
and does not.

`README.md` is right in every detail. Mend the code so that every report follows it for every input and \
any values in `settings.json`. {hint}

The hidden checks run `python -m {package} REPORT` on other orders, with other values in \
`settings.json`."""
_HINTS = {
    "easy": "There is one cause, though it may have left its mark on several files.",
    "medium": "There is more than one cause, and the complaint does not have to show them all.",
    "hard": "There are several causes, and the complaint does not have to show them all.",
}


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    planted = None
    while planted is None:
        tool = draw_tool(rng, *_SIZES[recipe.difficulty])
        scenarios = [tool.draw_scenario(rng) for _ in range(_SCENARIOS)]
        planted = _plant(rng, tool, scenarios, _BUGS[recipe.difficulty])
    broken, groups = planted
    complaint = _complaint(rng, tool, broken)
    [output], hint = outputs(tool.modules(), [complaint]), _HINTS[recipe.difficulty]
    return repo_task(
        title=f"Wrong bills from {tool.package}",
        job=_JOB.format(trade=tool.trade, package=tool.package, command=complaint.command, hint=hint),
        files=tool.code_files(broken) | tool.other_files("complaint", complaint, output),
        reference=tool.code_files(tool.modules()),
        checks=[tool.check(scenarios[number]) for number in spread(rng, groups, CHECKS + 2)],
    )


def _plant(
    rng: random.Random, tool: BillingTool, scenarios: Sequence[Scenario], counts: tuple[int, int]
) -> tuple[Modules, list[set[int]]] | None:
    """The broken code and, for each bug, the scenarios that show it both alone and among the others."""
    sound = broken = tool.modules()
    right = outputs(sound, scenarios)
    groups: list[set[int]] = []
    for spanning, candidates, count in zip((True, False), (ACROSS_FILES, _slips(tool)), counts):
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


def _slips(tool: BillingTool) -> list[Bug]:
    names = [*map(name_of, tool.chain), *map(name_of, tool.directives), *map(name_of, tool.reports)]
    edits = [*SLIPS, *(slip for name in names for slip in SLIPS_BY_RULE[name])]
    # Two neighbours in the chain may also change places.
    links = [f"    {rule.code.__name__},\n" for rule in tool.chain]
    edits += [(first + second, second + first) for first, second in zip(links[::2], links[1::2])]
    return [(edit,) for edit in edits]


def _places(modules: Modules, bug: Bug) -> list[int]:
    return [sum(code.count(old) for code in modules.values()) for old, _ in bug]


def _edited(modules: Modules, bug: Bug) -> Modules:
    for old, new in bug:
        modules = {role: code.replace(old, new) for role, code in modules.items()}
    return modules


def _complaint(rng: random.Random, tool: BillingTool, broken: Modules) -> Scenario:
    while True:
        scenarios = [tool.draw_scenario(rng) for _ in range(_SCENARIOS // 3)]
        if failing := differences(outputs(tool.modules(), scenarios), broken, scenarios):
            return min((scenarios[number] for number in sorted(failing)), key=lambda each: len(each.orders))
