"""The rest of the tool, in variants: how it reads, rounds and reports."""

from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.repo.jobs.billing.rules import Edit


@dataclass(frozen=True)
class Part:
    name: str
    sentence: str
    code: str
    slips: tuple[Edit, ...] = ()


ROUNDINGS = (
    Part("half up", "to the nearest cent, and half a cent up", "return (cents * percent + 50) // 100"),
    Part("down", "down to a whole cent", "return cents * percent // 100"),
    Part("up", "up to a whole cent", "return (cents * percent + 99) // 100"),
    Part(
        "half even",
        "to the nearest cent, and half a cent to the even one",
        "whole, rest = divmod(cents * percent, 100)\n"
        "    return whole + (rest > 50 or (rest == 50 and whole % 2))",
    ),
)

SYNTAXES = (
    Part(" ", "spaces", "line.split()"),
    Part(",", "commas", 'line.strip().split(",")'),
    Part("|", "`|`", 'line.strip().split("|")'),
)

DIRECTIVES = (
    Part(
        "void",
        "A line with the fields `void` and an id removes the order with that id, whether that stands before "
        "or after the line; it counts for no rule and no report. An unknown id is ignored.",
        """
def handle_void(orders, requests):
    voided = {int(fields[0]) for fields in requests}
    return [order for order in orders if order.id not in voided]
""",
        (("for fields in requests}\n    return [order", "for fields in requests[-1:]}\n    return [order"),),
    ),
    Part(
        "amend",
        "A line with the fields `amend`, an id and a quantity of 1 or more sets that order's quantity, "
        "wherever the line stands. Of several for one id the last counts. An unknown id is ignored.",
        """
def handle_amend(orders, requests):
    quantities = {int(fields[0]): int(fields[1]) for fields in requests}
    for order in orders:
        order.quantity = quantities.get(order.id, order.quantity)
    return orders
""",
        (("int(fields[1]) for fields in requests}", "int(fields[1]) for fields in reversed(requests)}"),),
    ),
    Part(
        "merge",
        "A line with the fields `merge` and two customers gives the second all orders that then belong to "
        "the first, wherever in the input the orders stand. Merges are carried out one after another, in the "
        "order of their lines, before anything is priced.",
        """
def handle_merge(orders, requests):
    for old, new in requests:
        for order in orders:
            if order.customer == clean_name(old):
                order.customer = clean_name(new)
    return orders
""",
        (("== clean_name(old)", "== old"), ("for old, new in requests", "for old, new in sorted(requests)")),
    ),
)

REPORTS = (
    Part(
        "orders",
        "one line an order, in pricing order: its id, customer and charge.",
        """
def report_orders(orders):
    return [(order.id, order.customer, show_money(order.charge)) for order in orders]
""",
    ),
    Part(
        "customers",
        "one line for each customer with an order: the name, the number of orders and the sum of their "
        "charges. The highest sum comes first; ties are in alphabetical order.",
        """
def report_customers(orders):
    groups = grouped(orders, lambda order: order.customer)
    names = sorted(groups, key=lambda name: (-total(groups[name]), name))
    return [(name, len(groups[name]), show_money(total(groups[name]))) for name in names]
""",
        (("(-total(groups[name]), name)", "(-len(groups[name]), name)"),),
    ),
    Part(
        "days",
        "one line for each business day with an order, earliest first: the date as YYYY-MM-DD, its weekday, "
        "the number of distinct customers and the sum of the charges.",
        """
def report_days(orders):
    rows = []
    for day, group in sorted(grouped(orders, lambda order: day_of(order.time)).items()):
        customers = {order.customer for order in group}
        weekday = WEEKDAYS[weekday_of(group[0].time)]
        rows.append((day.isoformat(), weekday, len(customers), show_money(total(group))))
    return rows
""",
        (
            (
                "customers = {order.customer for order in group}",
                "customers = [order.customer for order in group]",
            ),
        ),
    ),
    Part(
        "items",
        "one line for each item with an order, in alphabetical order: the item, the sum of the quantities, "
        "the sum of the charges and the id of the order with the highest charge (the lowest id on a tie).",
        """
def report_items(orders):
    rows = []
    for item, group in sorted(grouped(orders, lambda order: order.item).items()):
        top = min(group, key=lambda order: (-order.charge, order.id))
        units = sum(order.quantity for order in group)
        rows.append((item, units, show_money(total(group)), top.id))
    return rows
""",
        (("(-order.charge, order.id)", "(-order.quantity, order.id)"),),
    ),
    Part(
        "weeks",
        "one line for each week and customer with an order, by week and then alphabetically: the date of the "
        "week's Monday as YYYY-MM-DD, the customer, the sum of the charges, and that customer's sum over "
        "this and all earlier weeks.",
        """
def report_weeks(orders):
    rows, running = [], {}
    groups = grouped(orders, lambda order: (week_of(order.time), order.customer))
    for (week, name), group in sorted(groups.items()):
        running[name] = running.get(name, 0) + total(group)
        rows.append((week.isoformat(), name, show_money(total(group)), show_money(running[name])))
    return rows
""",
        (("running[name] = running.get(name, 0) +", "running[name] = sum(running.values()) +"),),
    ),
)

SETTINGS = """
@functools.cache
def load_settings():
    with open("settings.json", encoding="utf-8") as file:
        return json.load(file)


def setting(key):
    return load_settings()[key]
"""

CLOCK = """
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def day_of(time):
    return (time - timedelta(hours=setting("day_starts"))).date()


def weekday_of(time):
    return day_of(time).weekday()


def week_of(time):
    return day_of(time) - timedelta(days=weekday_of(time))


def time_between(first, second):
    return (second.time - first.time) // timedelta(minutes=1)
"""

MONEY = """
def percent_of(cents, percent):
    $rounding


def show_money(cents):
    return f"{cents // 100}.{cents % 100:02d}"
"""

HISTORY = """
def orders_of(customer, orders):
    return [order for order in orders if order.customer == customer]


def on_day(day, orders):
    return [order for order in orders if day_of(order.time) == day]


def charged(orders):
    return sum(order.charge for order in orders)
"""

PARSING = """
def clean_name(name):
    return name.lower()


def parse_order(fields):
    number, time, customer, item, quantity = fields
    return SimpleNamespace(
        id=int(number),
        time=datetime.fromisoformat(time),
        customer=clean_name(customer),
        item=item,
        quantity=int(quantity),
    )


def read_orders(text):
    rows = [$split for line in text.splitlines() if line.strip() and not line.startswith("#")]
    orders = [parse_order(fields) for fields in rows if fields[0].isdigit()]
$directives    return sorted(orders, key=lambda order: $sort_key)
"""

ENGINE = """
CHAIN = [
$chain]


def price_all(orders):
    earlier = []
    for order in orders:
        amount = setting("prices")[order.item] * order.quantity
        for rule in CHAIN:
            amount = rule(order, amount, earlier)
        order.charge = amount
        earlier.append(order)
    return orders
"""

GROUPING = """
def grouped(orders, key):
    groups = {}
    for order in orders:
        groups.setdefault(key(order), []).append(order)
    return groups


def total(orders):
    return sum(order.charge for order in orders)
"""

COMMAND = """
COMMANDS = {
$commands}


def run(command, text):
    rows = COMMANDS[command](price_all(read_orders(text)))
    return "".join(" ".join(map(str, row)) + "\\n" for row in rows)
"""

MAIN = """import sys

from $package.$module import COMMANDS, run

if len(sys.argv) != 2 or sys.argv[1] not in COMMANDS:
    sys.exit("usage: python -m $package " + "|".join(COMMANDS) + " < ORDERS")
sys.stdout.write(run(sys.argv[1], sys.stdin.read()))
"""

TESTS = """import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("expected", sorted(ROOT.glob("examples/*.out")), ids=lambda path: path.name)
def test_example(expected):
    name, command, _ = expected.name.split(".")
    orders = expected.with_name(name + ".txt").read_text()
    argv = [sys.executable, "-m", "$package", command]
    result = subprocess.run(argv, input=orders, cwd=ROOT, capture_output=True, text=True)
    assert result.stdout == expected.read_text(), result.stderr
"""
