"""The functions that every tool has.

A contestant reads them, comments included, and `bug` plants its faults by editing their text.
"""
# mypy: no-warn-return-any

import functools
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from typing import Any

Order = SimpleNamespace
Pricing = Callable[[Order, int, list[Order]], int]
Reporting = Callable[[list[Order]], Sequence[Sequence[object]]]

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_PERCENTS = (5, 10, 15, 25, 35, 50)
_FEES = (35, 60, 125, 150, 275)
SETTINGS: dict[str, Sequence[object]] = {
    "day_starts": (3, 4, 5, 6),
    "peak_days": (["sat", "sun"], ["mon", "fri", "sun"], ["mon", "sat"]),
    "peak_percent": _PERCENTS,
    "night_from": ("22:00", "23:00"),
    "night_until": ("03:00", "05:00", "06:00"),
    "night_fee": _FEES,
    "bulk_from": (3, 4, 5),
    "bulk_percent": _PERCENTS,
    "minimum": (450, 600, 825),
    "step": (5, 10, 25),
    "loyalty_every": (2, 3),
    "loyalty_percent": _PERCENTS,
    "daily_cap": (2500, 3300, 4200),
    "repeat_minutes": (60, 120, 180),
    "repeat_percent": _PERCENTS,
    "free_units": (2, 3, 4),
    "tiers": ([[4000, 15], [1500, 5]], [[900, 10], [6000, 35], [2500, 15]], [[3000, 25], [1200, 10]]),
    "surge_orders": (2, 3),
    "surge_minutes": (60, 120, 180),
    "surge_percent": _PERCENTS,
    "bundle_rebate": _FEES,
    "monthly_fee": _FEES,
    "credit_above": (500, 900, 1400),
    "credit_percent": _PERCENTS,
    "daily_stock": (3, 5, 6),
    "scarce_fee": _FEES,
}
"""The values that each key of `settings.json` can have. Worked examples use the first."""

# These four only stand in: a tool gets its drawn rules, reports and rounding, and `read_settings`.
CHAIN: list[Pricing] = []
COMMANDS: dict[str, Reporting] = {}


def percent_of(cents: int, percent: int) -> int:
    return cents * percent // 100


def load_settings() -> dict[str, Any]:
    return {key: values[0] for key, values in SETTINGS.items()}


@functools.cache
def read_settings() -> dict[str, Any]:
    with open("settings.json", encoding="utf-8") as file:
        return json.load(file)


def setting(key: str) -> Any:
    return load_settings()[key]


def day_of(time: datetime) -> date:
    return (time - timedelta(hours=setting("day_starts"))).date()


def weekday_of(time: datetime) -> int:
    return day_of(time).weekday()


def week_of(time: datetime) -> date:
    return day_of(time) - timedelta(days=weekday_of(time))


def time_between(first: Order, second: Order) -> int:
    return (second.time - first.time) // timedelta(minutes=1)


def show_money(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02d}"


def orders_of(customer: str, orders: list[Order]) -> list[Order]:
    return [order for order in orders if order.customer == customer]


def on_day(day: date, orders: list[Order]) -> list[Order]:
    return [order for order in orders if day_of(order.time) == day]


def charged(orders: list[Order]) -> int:
    return sum(order.charge for order in orders)


def clean_name(name: str) -> str:
    return name.lower()


def parse_order(fields: list[str]) -> Order:
    number, time, customer, item, quantity = fields
    return SimpleNamespace(
        id=int(number),
        time=datetime.fromisoformat(time),
        customer=clean_name(customer),
        item=item,
        quantity=int(quantity),
    )


# A tool has its own separator here, and its directives and sorting in place of the last line.
def read_orders(text: str) -> list[Order]:
    rows = [line.split() for line in text.splitlines() if line.strip() and not line.startswith("#")]
    orders = [parse_order(fields) for fields in rows if fields[0].isdigit()]
    return orders  # noqa: RET504


def price_all(orders: list[Order]) -> list[Order]:
    earlier: list[Order] = []
    for order in orders:
        amount = setting("prices")[order.item] * order.quantity
        for rule in CHAIN:
            amount = rule(order, amount, earlier)
        order.charge = amount
        earlier.append(order)
    return orders


def grouped(orders: list[Order], key: Callable[[Order], Any]) -> dict[Any, list[Order]]:
    groups: dict[Any, list[Order]] = {}
    for order in orders:
        groups.setdefault(key(order), []).append(order)
    return groups


def total(orders: list[Order]) -> int:
    return sum(order.charge for order in orders)


def run(command: str, text: str) -> str:
    rows = COMMANDS[command](price_all(read_orders(text)))
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in COMMANDS:
        sys.exit("usage: python -m PACKAGE " + "|".join(COMMANDS) + " < ORDERS")
    sys.stdout.write(run(sys.argv[1], sys.stdin.read()))


def test_examples() -> None:
    root = Path(__file__).parent.parent
    for expected in sorted(root.glob("examples/*.out")):
        name, command, _ = expected.name.split(".")
        orders = expected.with_name(name + ".txt").read_text()
        argv = [sys.executable, "-m", "PACKAGE", command]
        result = subprocess.run(argv, input=orders, cwd=root, capture_output=True, text=True)
        assert result.stdout == expected.read_text(), result.stderr
