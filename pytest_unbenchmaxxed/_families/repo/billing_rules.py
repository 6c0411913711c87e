"""What is drawn for a tool: its pricing rules, kinds of input line, reports, rounding and sorting.

As in `program`, a contestant reads these functions, and `bug` edits their text.
"""
# mypy: no-warn-return-any

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from pytest_unbenchmaxxed._families.kit import Pool, Rule
from pytest_unbenchmaxxed._families.repo.billing_program import (
    WEEKDAYS,
    Order,
    Pricing,
    Reporting,
    charged,
    clean_name,
    day_of,
    grouped,
    on_day,
    orders_of,
    percent_of,
    setting,
    show_money,
    time_between,
    total,
    week_of,
    weekday_of,
)

Directive = Callable[[list[Order], list[list[str]]], list[Order]]
Rounding = Callable[[int, int], int]
Sorting = Callable[[list[Order]], list[Order]]
Rows = Sequence[Sequence[object]]


def _order(clock: str = "12:00", day: int = 7, **fields: object) -> Order:
    """For worked examples. The 7th is a Monday."""
    usual = {"id": 1, "customer": "ann", "item": "oats", "quantity": 1, "charge": 0}
    return Order(time=datetime.fromisoformat(f"2030-01-{day:02}T{clock}"), **usual | fields)


@Pool
def pricing_rules() -> Iterator[Rule[Pricing]]:
    """Each takes the amount that the rule before it left."""

    def apply_peak_day(order: Order, amount: int, earlier: list[Order]) -> int:
        if WEEKDAYS[weekday_of(order.time)] in setting("peak_days"):
            return amount + percent_of(amount, setting("peak_percent"))
        return amount

    yield Rule(
        "If the weekday of the order's business day is in `peak_days`, add `peak_percent` percent.",
        apply_peak_day,
        lambda price: [price(_order(clock), 1000, []) for clock in ("02:59", "03:00")] == [1050, 1000],
    )

    def apply_night(order: Order, amount: int, earlier: list[Order]) -> int:
        clock = order.time.strftime("%H:%M")
        if clock >= setting("night_from") or clock < setting("night_until"):
            return amount + setting("night_fee")
        return amount

    yield Rule(
        "If the order's clock time is `night_from` or later, or is before `night_until`, add `night_fee`.",
        apply_night,
        lambda price: [price(_order(clock), 1000, []) for clock in ("22:00", "03:00")] == [1035, 1000],
    )

    def apply_bulk(order: Order, amount: int, earlier: list[Order]) -> int:
        if order.quantity >= setting("bulk_from"):
            return amount - percent_of(amount, setting("bulk_percent"))
        return amount

    yield Rule(
        "If the quantity is at least `bulk_from`, take off `bulk_percent` percent.",
        apply_bulk,
        lambda price: [price(_order(quantity=units), 1000, []) for units in (2, 3)] == [1000, 950],
    )

    def apply_minimum(order: Order, amount: int, earlier: list[Order]) -> int:
        if amount == 0:
            return amount
        return max(amount, setting("minimum"))

    yield Rule(
        "Raise an amount below `minimum` to `minimum`, unless the amount is 0.",
        apply_minimum,
        lambda price: [price(_order(), amount, []) for amount in (0, 449, 451)] == [0, 450, 451],
    )

    def apply_step(order: Order, amount: int, earlier: list[Order]) -> int:
        step = setting("step")
        return (amount + step - 1) // step * step

    yield Rule(
        "Round the amount up to a multiple of `step`. A multiple stays as it is.",
        apply_step,
        lambda price: [price(_order(), amount, []) for amount in (1000, 1001)] == [1000, 1005],
    )

    def apply_loyalty(order: Order, amount: int, earlier: list[Order]) -> int:
        count = len(orders_of(order.customer, earlier)) + 1
        if count % setting("loyalty_every") == 0:
            return amount - percent_of(amount, setting("loyalty_percent"))
        return amount

    yield Rule(
        "Count the customer's orders from 1, this one included. If the count is a multiple of "
        "`loyalty_every`, take off `loyalty_percent` percent.",
        apply_loyalty,
        lambda price: [price(_order(), 1000, [_order()] * count) for count in (2, 3)] == [1000, 950],
    )

    def apply_daily_cap(order: Order, amount: int, earlier: list[Order]) -> int:
        today = on_day(day_of(order.time), orders_of(order.customer, earlier))
        room = setting("daily_cap") - charged(today)
        return max(0, min(amount, room))

    yield Rule(
        "Lower the amount, but not below 0, to `daily_cap` less the charges of the customer's earlier "
        "orders of the same business day, if that is smaller.",
        apply_daily_cap,
        lambda price: price(_order(), 1000, [_order("02:00", charge=500), _order(charge=1800)]) == 700,
    )

    def apply_repeat(order: Order, amount: int, earlier: list[Order]) -> int:
        same = [other for other in orders_of(order.customer, earlier) if other.item == order.item]
        if same and time_between(same[-1], order) <= setting("repeat_minutes"):
            return amount - percent_of(amount, setting("repeat_percent"))
        return amount

    yield Rule(
        "If the customer's latest earlier order of the same item was at most `repeat_minutes` minutes "
        "before, take off `repeat_percent` percent.",
        apply_repeat,
        lambda price: [price(_order(clock), 1000, [_order()]) for clock in ("13:00", "13:01")] == [950, 1000],
    )

    def apply_allowance(order: Order, amount: int, earlier: list[Order]) -> int:
        week = week_of(order.time)
        own = orders_of(order.customer, earlier)
        used = sum(other.quantity for other in own if week_of(other.time) == week)
        free = min(order.quantity, max(0, setting("free_units") - used))
        return amount * (order.quantity - free) // order.quantity

    yield Rule(
        "The first `free_units` units that a customer orders in a week, of whatever items, are free. "
        "Multiply the amount by this order's units that are not free, divide by its quantity and round down.",
        apply_allowance,
        lambda price: price(_order(day=9, quantity=3), 1000, [_order(day=6), _order(item="rye")]) == 666,
    )

    def apply_tier(order: Order, amount: int, earlier: list[Order]) -> int:
        spent = charged(orders_of(order.customer, earlier))
        reached = [tier for tier in setting("tiers") if spent >= tier[0]]
        if reached:
            return amount - percent_of(amount, max(reached)[1])
        return amount

    yield Rule(
        "`tiers` lists pairs of a threshold and a percent, in any order. Of the thresholds that the sum of "
        "the charges of the customer's earlier orders equals or exceeds, take the highest, if any, and take "
        "off its percent.",
        apply_tier,
        lambda price: [price(_order(), 1000, [_order(charge=spent)]) for spent in (3999, 4000)] == [950, 850],
    )

    def apply_surge(order: Order, amount: int, earlier: list[Order]) -> int:
        recent = [other for other in earlier if time_between(other, order) <= setting("surge_minutes")]
        if len(recent) >= setting("surge_orders"):
            return amount + percent_of(amount, setting("surge_percent"))
        return amount

    yield Rule(
        "If at least `surge_orders` earlier orders, of any customers, were at most `surge_minutes` minutes "
        "before, add `surge_percent` percent.",
        apply_surge,
        lambda price: price(_order(), 1000, [_order("11:00", customer="bob"), _order()]) == 1050,
    )

    def apply_bundle(order: Order, amount: int, earlier: list[Order]) -> int:
        today = on_day(day_of(order.time), orders_of(order.customer, earlier))
        others = {other.item for other in today if other.item != order.item}
        return max(0, amount - len(others) * setting("bundle_rebate"))

    yield Rule(
        "Take off `bundle_rebate` for each distinct item, other than this order's, among the customer's "
        "earlier orders of the same business day, but do not go below 0.",
        apply_bundle,
        lambda price: price(_order(), 1000, [_order(item="rye"), _order(item="rye"), _order()]) == 965,
    )

    def apply_monthly_fee(order: Order, amount: int, earlier: list[Order]) -> int:
        month = day_of(order.time).replace(day=1)
        for other in orders_of(order.customer, earlier):
            if other.charge > 0 and day_of(other.time).replace(day=1) == month:
                return amount
        return amount + setting("monthly_fee")

    yield Rule(
        "Add `monthly_fee` unless the customer has an earlier order with a charge above 0 whose business day "
        "is in the same calendar month, of the same year, as this order's.",
        apply_monthly_fee,
        lambda price: [price(_order(), 100, [_order(day=1, charge=paid)]) for paid in (0, 1)] == [135, 100],
    )

    def apply_credit(order: Order, amount: int, earlier: list[Order]) -> int:
        previous = orders_of(order.customer, earlier)[-1:]
        excess = max(0, charged(previous) - setting("credit_above"))
        return max(0, amount - percent_of(excess, setting("credit_percent")))

    yield Rule(
        "If the charge of the customer's previous order exceeds `credit_above`, take off `credit_percent` "
        "percent of that excess, but do not go below 0.",
        apply_credit,
        lambda price: price(_order(), 1000, [_order(), _order(charge=900), _order(customer="bob")]) == 980,
    )

    def apply_scarcity(order: Order, amount: int, earlier: list[Order]) -> int:
        today = on_day(day_of(order.time), earlier)
        sold = sum(other.quantity for other in today if other.item == order.item)
        beyond = max(0, sold + order.quantity - setting("daily_stock"))
        return amount + min(beyond, order.quantity) * setting("scarce_fee")

    yield Rule(
        "Count the units of this item that all customers have ordered on this business day, this order's "
        "included. Add `scarce_fee` for each unit beyond the first `daily_stock` that belongs to this order.",
        apply_scarcity,
        lambda price: price(_order(quantity=3), 1000, [_order(customer="bob", quantity=2)]) == 1070,
    )


@Pool
def directives() -> Iterator[Rule[Directive]]:
    """Kinds of input line. Each gets the fields of all the lines of its kind, less the first."""

    def handle_void(orders: list[Order], requests: list[list[str]]) -> list[Order]:
        voided = {int(fields[0]) for fields in requests}
        return [order for order in orders if order.id not in voided]

    yield Rule(
        "A line with the fields `void` and an id removes the order with that id, whether that stands before "
        "or after the line; it counts for no rule and no report. An unknown id is ignored.",
        handle_void,
        lambda handle: handle([_order(), _order(id=2)], [["1"], ["9"]]) == [_order(id=2)],
    )

    def handle_amend(orders: list[Order], requests: list[list[str]]) -> list[Order]:
        quantities = {int(fields[0]): int(fields[1]) for fields in requests}
        for order in orders:
            order.quantity = quantities.get(order.id, order.quantity)
        return orders

    yield Rule(
        "A line with the fields `amend`, an id and a quantity of 1 or more sets that order's quantity, "
        "wherever the line stands. Of several for one id the last counts. An unknown id is ignored.",
        handle_amend,
        lambda handle: handle([_order()], [["1", "5"], ["1", "3"], ["9", "2"]]) == [_order(quantity=3)],
    )

    def handle_merge(orders: list[Order], requests: list[list[str]]) -> list[Order]:
        for old, new in requests:
            for order in orders:
                if order.customer == clean_name(old):
                    order.customer = clean_name(new)
        return orders

    yield Rule(
        "A line with the fields `merge` and two customers gives the second all orders that then belong to "
        "the first, wherever in the input the orders stand. Merges are carried out one after another, in the "
        "order of their lines, before anything is priced.",
        handle_merge,
        lambda handle: handle([_order()], [["Ann", "bob"], ["bob", "CY"]]) == [_order(customer="cy")],
    )


@Pool
def reports() -> Iterator[Rule[Reporting]]:
    """Every tool has the first."""
    sales = [_order(day=6, id=3, customer="bob", charge=105), _order(id=2, customer="bob", charge=105)]

    def report_orders(orders: list[Order]) -> Rows:
        return [(order.id, order.customer, show_money(order.charge)) for order in orders]

    yield Rule(
        "one line an order, in pricing order: its id, customer and charge.",
        report_orders,
        lambda report: report(sales) == [(3, "bob", "1.05"), (2, "bob", "1.05")],
    )

    def report_customers(orders: list[Order]) -> Rows:
        groups = grouped(orders, lambda order: order.customer)
        names = sorted(groups, key=lambda name: (-total(groups[name]), name))
        return [(name, len(groups[name]), show_money(total(groups[name]))) for name in names]

    yield Rule(
        "one line for each customer with an order: the name, the number of orders and the sum of their "
        "charges. The highest sum comes first; ties are in alphabetical order.",
        report_customers,
        lambda report: report([*sales, _order(charge=210)]) == [("ann", 1, "2.10"), ("bob", 2, "2.10")],
    )

    def report_days(orders: list[Order]) -> Rows:
        rows = []
        for day, group in sorted(grouped(orders, lambda order: day_of(order.time)).items()):
            customers = {order.customer for order in group}
            weekday = WEEKDAYS[weekday_of(group[0].time)]
            rows.append((day.isoformat(), weekday, len(customers), show_money(total(group))))
        return rows

    yield Rule(
        "one line for each business day with an order, earliest first: the date as YYYY-MM-DD, its weekday, "
        "the number of distinct customers and the sum of the charges.",
        report_days,
        lambda report: report([_order(charge=5), _order("02:00", 8)]) == [("2030-01-07", "mon", 1, "0.05")],
    )

    def report_items(orders: list[Order]) -> Rows:
        rows = []
        for item, group in sorted(grouped(orders, lambda order: order.item).items()):
            top = min(group, key=lambda order: (-order.charge, order.id))
            units = sum(order.quantity for order in group)
            rows.append((item, units, show_money(total(group)), top.id))
        return rows

    yield Rule(
        "one line for each item with an order, in alphabetical order: the item, the sum of the quantities, "
        "the sum of the charges and the id of the order with the highest charge (the lowest id on a tie).",
        report_items,
        lambda report: report([*sales, _order(quantity=4)]) == [("oats", 6, "2.10", 2)],
    )

    def report_weeks(orders: list[Order]) -> Rows:
        running: dict[str, int]
        rows, running = [], {}
        groups = grouped(orders, lambda order: (week_of(order.time), order.customer))
        for (week, name), group in sorted(groups.items()):
            running[name] = running.get(name, 0) + total(group)
            rows.append((week.isoformat(), name, show_money(total(group)), show_money(running[name])))
        return rows

    yield Rule(
        "one line for each week and customer with an order, by week and then alphabetically: the date of the "
        "week's Monday as YYYY-MM-DD, the customer, the sum of the charges, and that customer's sum over "
        "this and all earlier weeks.",
        report_weeks,
        lambda report: report(sales)[1:] == [("2030-01-07", "bob", "1.05", "2.10")],
    )


@Pool
def roundings() -> Iterator[Rule[Rounding]]:
    """A tool has one of these as its `percent_of`."""

    def giving(*tenths: int) -> Callable[[Rounding], bool]:
        return lambda percent_of: tuple(percent_of(cents, 10) for cents in (11, 15, 25)) == tenths

    def round_half_up(cents: int, percent: int) -> int:
        return (cents * percent + 50) // 100

    def round_down(cents: int, percent: int) -> int:
        return cents * percent // 100

    def round_up(cents: int, percent: int) -> int:
        return (cents * percent + 99) // 100

    def round_half_even(cents: int, percent: int) -> int:
        whole, rest = divmod(cents * percent, 100)
        return whole + (rest > 50 or (rest == 50 and whole % 2))

    yield Rule("to the nearest cent, and half a cent up", round_half_up, giving(1, 2, 3))
    yield Rule("down to a whole cent", round_down, giving(1, 1, 2))
    yield Rule("up to a whole cent", round_up, giving(2, 2, 3))
    yield Rule("to the nearest cent, and half a cent to the even one", round_half_even, giving(1, 2, 2))


@Pool
def sortings() -> Iterator[Rule[Sorting]]:
    """How orders of the same time are priced."""
    tied = [_order(id=2), _order(id=1)]

    def by_line(orders: list[Order]) -> list[Order]:
        return sorted(orders, key=lambda order: order.time)

    def by_id(orders: list[Order]) -> list[Order]:
        return sorted(orders, key=lambda order: (order.time, order.id))

    yield Rule("in the order of their lines", by_line, lambda sort: sort(tied) == tied)
    yield Rule("by ascending id", by_id, lambda sort: sort(tied) == tied[::-1])
