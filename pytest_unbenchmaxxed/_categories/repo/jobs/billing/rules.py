"""The pricing rules. Each takes the amount that the rule before it left."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

Edit = tuple[str, str]

PERCENTS = (5, 10, 15, 25, 35, 50)
FEES = (35, 60, 125, 150, 275)


@dataclass(frozen=True)
class Rule:
    name: str
    sentence: str
    body: str
    settings: dict[str, tuple[Any, ...]]
    slips: tuple[Edit, ...] = field(default=())

    @property
    def code(self) -> str:
        body = textwrap.indent(textwrap.dedent(self.body).strip(), "    ")
        return f"def apply_{self.name}(order, amount, earlier):\n{body}\n"

    @property
    def remembers(self) -> bool:
        return "earlier" in self.body


RULES = (
    Rule(
        "peak_day",
        "If the weekday of the order's business day is in `peak_days`, add `peak_percent` percent.",
        """
        if WEEKDAYS[weekday_of(order.time)] in setting("peak_days"):
            return amount + percent_of(amount, setting("peak_percent"))
        return amount
        """,
        {"peak_days": (["sat", "sun"], ["mon", "fri", "sun"], ["mon", "sat"]), "peak_percent": PERCENTS},
        (("weekday_of(order.time)", "order.time.weekday()"),),
    ),
    Rule(
        "night",
        "If the order's clock time is `night_from` or later, or is before `night_until`, add `night_fee`.",
        """
        clock = order.time.strftime("%H:%M")
        if clock >= setting("night_from") or clock < setting("night_until"):
            return amount + setting("night_fee")
        return amount
        """,
        {"night_from": ("22:00", "23:00"), "night_until": ("03:00", "05:00", "06:00"), "night_fee": FEES},
        (("clock >= ", "clock > "), ("clock < ", "clock <= "), ("%H:%M", "%I:%M")),
    ),
    Rule(
        "bulk",
        "If the quantity is at least `bulk_from`, take off `bulk_percent` percent.",
        """
        if order.quantity >= setting("bulk_from"):
            return amount - percent_of(amount, setting("bulk_percent"))
        return amount
        """,
        {"bulk_from": (3, 4, 5), "bulk_percent": PERCENTS},
        (
            ("order.quantity >= ", "order.quantity > "),
            (
                'amount - percent_of(amount, setting("bulk_percent"))',
                'percent_of(amount, 100 - setting("bulk_percent"))',
            ),
        ),
    ),
    Rule(
        "minimum",
        "Raise an amount below `minimum` to `minimum`, unless the amount is 0.",
        """
        if amount == 0:
            return amount
        return max(amount, setting("minimum"))
        """,
        {"minimum": (450, 600, 825)},
        (("if amount == 0:", "if order.quantity == 0:"),),
    ),
    Rule(
        "step",
        "Round the amount up to a multiple of `step`. A multiple stays as it is.",
        """
        step = setting("step")
        return (amount + step - 1) // step * step
        """,
        {"step": (5, 10, 25)},
        (("amount + step - 1", "amount + step"), ("amount + step - 1", "amount + step // 2")),
    ),
    Rule(
        "loyalty",
        "Count the customer's orders from 1, this one included. If the count is a multiple of "
        "`loyalty_every`, take off `loyalty_percent` percent.",
        """
        count = len(orders_of(order.customer, earlier)) + 1
        if count % setting("loyalty_every") == 0:
            return amount - percent_of(amount, setting("loyalty_percent"))
        return amount
        """,
        {"loyalty_every": (2, 3), "loyalty_percent": PERCENTS},
        (('count % setting("loyalty_every") == 0', 'count == setting("loyalty_every")'),),
    ),
    Rule(
        "daily_cap",
        "Lower the amount, but not below 0, to `daily_cap` less the charges of the customer's earlier "
        "orders of the same business day, if that is smaller.",
        """
        today = on_day(day_of(order.time), orders_of(order.customer, earlier))
        room = setting("daily_cap") - charged(today)
        return max(0, min(amount, room))
        """,
        {"daily_cap": (2500, 3300, 4200)},
        (
            ("charged(today)", "charged(today[-1:])"),
            ("on_day(day_of(order.time),", "on_day(order.time.date(),"),
        ),
    ),
    Rule(
        "repeat",
        "If the customer's latest earlier order of the same item was at most `repeat_minutes` minutes "
        "before, take off `repeat_percent` percent.",
        """
        same = [other for other in orders_of(order.customer, earlier) if other.item == order.item]
        if same and time_between(same[-1], order) <= setting("repeat_minutes"):
            return amount - percent_of(amount, setting("repeat_percent"))
        return amount
        """,
        {"repeat_minutes": (60, 120, 180), "repeat_percent": PERCENTS},
        (("same[-1]", "same[0]"), ('<= setting("repeat_minutes")', '< setting("repeat_minutes")')),
    ),
    Rule(
        "allowance",
        "The first `free_units` units that a customer orders in a week, of whatever items, are free. "
        "Multiply the amount by this order's units that are not free, divide by its quantity and round down.",
        """
        week = week_of(order.time)
        own = orders_of(order.customer, earlier)
        used = sum(other.quantity for other in own if week_of(other.time) == week)
        free = min(order.quantity, max(0, setting("free_units") - used))
        return amount * (order.quantity - free) // order.quantity
        """,
        {"free_units": (2, 3, 4)},
        (
            ("sum(other.quantity for other in own if week", "sum(1 for other in own if week"),
            (
                "amount * (order.quantity - free) // order.quantity",
                "amount // order.quantity * (order.quantity - free)",
            ),
        ),
    ),
    Rule(
        "tier",
        "`tiers` lists pairs of a threshold and a percent, in any order. Of the thresholds that the sum of "
        "the charges of the customer's earlier orders equals or exceeds, take the highest, if any, and take "
        "off its percent.",
        """
        spent = charged(orders_of(order.customer, earlier))
        reached = [tier for tier in setting("tiers") if spent >= tier[0]]
        if reached:
            return amount - percent_of(amount, max(reached)[1])
        return amount
        """,
        {"tiers": ([[4000, 15], [1500, 5]], [[900, 10], [6000, 35], [2500, 15]], [[3000, 25], [1200, 10]])},
        (("max(reached)", "reached[-1]"), ("spent >= ", "spent + amount >= ")),
    ),
    Rule(
        "surge",
        "If at least `surge_orders` earlier orders, of any customers, were at most `surge_minutes` minutes "
        "before, add `surge_percent` percent.",
        """
        recent = [other for other in earlier if time_between(other, order) <= setting("surge_minutes")]
        if len(recent) >= setting("surge_orders"):
            return amount + percent_of(amount, setting("surge_percent"))
        return amount
        """,
        {"surge_orders": (2, 3), "surge_minutes": (60, 120, 180), "surge_percent": PERCENTS},
        (('<= setting("surge_minutes")', '< setting("surge_minutes")'),),
    ),
    Rule(
        "bundle",
        "Take off `bundle_rebate` for each distinct item, other than this order's, among the customer's "
        "earlier orders of the same business day, but do not go below 0.",
        """
        today = on_day(day_of(order.time), orders_of(order.customer, earlier))
        others = {other.item for other in today if other.item != order.item}
        return max(0, amount - len(others) * setting("bundle_rebate"))
        """,
        {"bundle_rebate": FEES},
        (
            (
                "{other.item for other in today if other.item != order.item}",
                "[other.item for other in today if other.item != order.item]",
            ),
        ),
    ),
    Rule(
        "monthly_fee",
        "Add `monthly_fee` unless the customer has an earlier order with a charge above 0 whose business day "
        "is in the same calendar month, of the same year, as this order's.",
        """
        month = day_of(order.time).replace(day=1)
        for other in orders_of(order.customer, earlier):
            if other.charge > 0 and day_of(other.time).replace(day=1) == month:
                return amount
        return amount + setting("monthly_fee")
        """,
        {"monthly_fee": FEES},
        (
            ("month = day_of(order.time)", "month = order.time.date()"),
            ("other.charge > 0", "other.charge >= 0"),
        ),
    ),
    Rule(
        "credit",
        "If the charge of the customer's previous order exceeds `credit_above`, take off `credit_percent` "
        "percent of that excess, but do not go below 0.",
        """
        previous = orders_of(order.customer, earlier)[-1:]
        excess = max(0, charged(previous) - setting("credit_above"))
        return max(0, amount - percent_of(excess, setting("credit_percent")))
        """,
        {"credit_above": (500, 900, 1400), "credit_percent": PERCENTS},
        (
            (
                "previous = orders_of(order.customer, earlier)[-1:]",
                "previous = orders_of(order.customer, earlier[-1:])",
            ),
            ("earlier)[-1:]", "earlier)[:1]"),
        ),
    ),
    Rule(
        "scarcity",
        "Count the units of this item that all customers have ordered on this business day, this order's "
        "included. Add `scarce_fee` for each unit beyond the first `daily_stock` that belongs to this order.",
        """
        today = on_day(day_of(order.time), earlier)
        sold = sum(other.quantity for other in today if other.item == order.item)
        beyond = max(0, sold + order.quantity - setting("daily_stock"))
        return amount + min(beyond, order.quantity) * setting("scarce_fee")
        """,
        {"daily_stock": (3, 5, 6), "scarce_fee": FEES},
        (("min(beyond, order.quantity)", "beyond"),),
    ),
)
