"""One drawn tool: its code, its manual and its inputs."""

import json
import random
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from pytest_unbenchmaxxed._families.kit import Rule, bullets, numbered
from pytest_unbenchmaxxed._families.repo import billing_program as program
from pytest_unbenchmaxxed._families.repo import billing_rules as rules
from pytest_unbenchmaxxed._families.repo.projects import (
    Check,
    Files,
    as_text,
    body_of,
    invent_words,
    python_file,
    source_of,
)

Modules = dict[str, str]
"""Code without imports, by role, each after all that it uses."""

_TRADES = {
    "a boat hire": ("canoe", "dinghy", "kayak", "punt"),
    "a laundry": ("dry", "iron", "mend", "wash"),
    "a print shop": ("banner", "binding", "flyer", "poster"),
    "a shared workshop": ("kiln", "laser", "lathe", "loom"),
    "a grain mill": ("barley", "oats", "rye", "spelt"),
    "a cable car": ("bike", "crate", "rider", "sledge"),
    "a seed bank": ("bean", "clover", "flax", "poppy"),
    "a sound studio": ("booth", "master", "mix", "piano"),
}
_MODULE_NAMES = {
    "settings": ("config", "settings", "options"),
    "clock": ("clock", "periods", "timing"),
    "money": ("money", "amounts", "cents"),
    "history": ("history", "lookups", "queries"),
    "parsing": ("parsing", "intake", "reader"),
    "rules0": ("rules", "adjustments", "pricing"),
    "rules1": ("extras", "offers", "terms"),
    "rules2": ("policies", "schemes", "plans"),
    "engine": ("engine", "pipeline", "billing"),
    "reports": ("reports", "views", "statements"),
    "command": ("cli", "app", "commands"),
}
_SEPARATORS = {" ": "spaces", ",": "commas", "|": "`|`"}
_DEFINED = re.compile(r"^(?:def )?(\w+)(?:\(| = )", re.M)
# Whole hours put orders exactly on the edges of windows, nights and business days.
_GAPS = (0, 0, 30, 30, 60, 60, 60, 120, 120, 180, 180, 240, 600, 1080, 1500)


@dataclass(frozen=True, repr=False)
class Scenario:
    """One run of a tool."""

    command: str
    orders: str
    settings: dict[str, Any]


@dataclass(frozen=True, repr=False)
class BillingTool:
    package: str
    trade: str
    names: dict[str, str]
    """The name of the module in each role."""
    homes: dict[str, str]
    """The role of the module that holds each pricing rule."""
    chain: list[Rule[program.Pricing]]
    directives: list[Rule[rules.Directive]]
    reports: list[Rule[program.Reporting]]
    rounding: Rule[rules.Rounding]
    separator: str
    sorting: Rule[rules.Sorting]

    def modules(self) -> Modules:
        money = source_of(self.rounding.code, program.show_money)
        clock = source_of(program.day_of, program.weekday_of, program.week_of, program.time_between)
        homed: dict[str, list[program.Pricing]] = {}
        for rule in sorted(self.chain, key=name_of):
            homed.setdefault(self.homes[name_of(rule)], []).append(rule.code)
        chain = as_text(f"    {rule.code.__name__}," for rule in self.chain)
        commands = as_text(f'    "{name_of(each)}": {each.code.__name__},' for each in self.reports)
        return {
            "settings": source_of(program.read_settings, program.setting).replace("read_", "load_"),
            "clock": f"WEEKDAYS = {json.dumps(program.WEEKDAYS)}\n\n\n{clock}",
            "money": money.replace(self.rounding.code.__name__, "percent_of"),
            "history": source_of(program.orders_of, program.on_day, program.charged),
            "parsing": self._parsing(),
            **{role: source_of(*functions) for role, functions in homed.items()},
            "engine": f"CHAIN = [\n{chain}]\n\n\n{source_of(program.price_all)}",
            "reports": source_of(program.grouped, program.total, *(each.code for each in self.reports)),
            "command": f"COMMANDS = {{\n{commands}}}\n\n\n{source_of(program.run)}",
        }

    def _parsing(self) -> str:
        code = source_of(program.clean_name, program.parse_order, program.read_orders)
        if self.separator != " ":
            code = code.replace(".split()", f'.strip().split("{self.separator}")')
        handling = as_text(
            f'orders = handle_{name}(orders, [row[1:] for row in rows if row[0] == "{name}"])'
            for name in map(name_of, self.directives)
        )
        ending = textwrap.indent(handling + body_of(self.sorting.code), "    ")
        code = as_text(code.splitlines()[:-1]) + ending
        return "\n\n".join([code, *(source_of(each.code) for each in self.directives)])

    def code_files(self, modules: Modules) -> Files:
        named = {self.names[role]: code for role, code in modules.items()}
        named["__main__"] = body_of(program.main).replace("PACKAGE", self.package)
        files = {f"{self.package}/__init__.py": f'"""Prices the orders of {self.trade}."""\n'}
        exports: dict[str, list[str]] = {}
        for name, code in named.items():
            files[f"{self.package}/{name}.py"] = python_file(code, exports)
            exports[f"{self.package}.{name}"] = _DEFINED.findall(code)
        return files

    def other_files(self, name: str, example: Scenario, output: str) -> Files:
        tests = source_of(program.test_examples).replace("PACKAGE", self.package)
        return {
            "README.md": self.manual(),
            "settings.json": _settings_file(example.settings),
            "tests/test_examples.py": python_file(tests, {}),
            f"examples/{name}.txt": example.orders,
            f"examples/{name}.{example.command}.out": output,
        }

    def manual(self) -> str:
        terms = [
            "Words in `code` within a rule are keys of `settings.json`, read from the current folder. "
            "All its amounts are whole cents.",
            "A business day starts at the hour `day_starts`; an order before that hour belongs to the "
            "previous date. A week is the business days from a Monday to a Sunday. Weekdays are written "
            "mon, tue, wed, thu, fri, sat and sun. There are no time zones.",
            f"A percentage is taken of the current amount unless the rule says otherwise, and is rounded "
            f"{self.rounding.sentence} before it is added or taken off.",
            "An order's charge is what the last rule leaves. Earlier orders are those priced before it.",
        ]
        return (
            f"# {self.package}\n\nPrices the orders of {self.trade}.\n\n"
            f"    python -m {self.package} REPORT < ORDERS\n    python -m pytest\n\n"
            f"## Input\n\nOne order a line, its fields separated by {_SEPARATORS[self.separator]}: a unique "
            "numeric id, the time as YYYY-MM-DDTHH:MM, the customer, the item and a quantity of 1 or more. "
            "Blank lines and lines that start with `#` are skipped, and all others are well formed. "
            "Customers' names ignore case wherever they occur, and are printed in lower case.\n\n"
            + "".join(f"{each.sentence}\n\n" for each in self.directives)
            + f"## Pricing\n\nOrders are priced by time, and those of the same time {self.sorting.sentence}. "
            "The amount starts as the item's entry in `prices` times the quantity, and passes through these "
            f"rules in this order:\n\n{numbered(map(describe, self.chain))}\n\n{bullets(terms)}\n\n"
            "## Reports\n\nFields are separated by one space. Money is printed in whole units with two "
            "decimals, such as 12.05.\n\n"
            f"{bullets(f'`{name_of(each)}`: {each.sentence}' for each in self.reports)}\n"
        )

    def draw_settings(self, rng: random.Random) -> dict[str, Any]:
        prices = {item: rng.randrange(150, 900, 5) + rng.choice((0, 0, 2, 4)) for item in _TRADES[self.trade]}
        drawn = {key: rng.choice(program.SETTINGS[key]) for rule in self.chain for key in _keys_read_by(rule)}
        day_starts = rng.choice(program.SETTINGS["day_starts"])
        return {"prices": prices, "day_starts": day_starts, **dict(sorted(drawn.items()))}

    def draw_scenario(self, rng: random.Random, settings: dict[str, Any] | None = None) -> Scenario:
        customers = invent_words(rng, rng.randint(2, 3))
        items = rng.sample(_TRADES[self.trade], rng.randint(2, 3))
        time = datetime(rng.randint(2030, 2039), rng.randint(1, 12), rng.randint(24, 28), rng.randrange(24))
        time += timedelta(days=rng.randint(0, 3))
        ids = rng.sample(range(5, 140), rng.choice((2, 3, 4, 6, 8, 11, 14)))
        spellings = (str.lower,) if rng.random() < 0.4 else (str.lower, str.title, str.upper)

        def spelt(name: str) -> str:
            return rng.choice(spellings)(name)

        rows: list[Sequence[object]] = []
        for number in ids:
            time += timedelta(minutes=rng.choice(_GAPS))
            order = (spelt(rng.choice(customers)), rng.choice(items), rng.randint(1, 6))
            rows.append((number, time.isoformat(timespec="minutes"), *order))
        for directive in map(name_of, self.directives):
            for _ in range(rng.choice((0, 0, 1, 2, 3))):
                fields: dict[str, Sequence[object]] = {
                    "void": [rng.choice([*ids[1:], 999])],
                    "amend": [rng.choice([*ids[:2], 999]), rng.randint(1, 7)],
                    "merge": [spelt(name) for name in rng.sample(customers, 2)],
                }
                rows.append((directive, *fields[directive]))
        rng.shuffle(rows)
        lines = [self.separator.join(map(str, row)) for row in rows]
        if rng.random() < 0.2:
            lines.insert(rng.randrange(len(lines)), "\n# second till")
        return Scenario(
            name_of(rng.choice(self.reports)), as_text(lines), settings or self.draw_settings(rng)
        )

    def check(self, scenario: Scenario) -> Check:
        files = {"settings.json": _settings_file(scenario.settings)}
        return {
            "run": f"python -m {self.package} {scenario.command}",
            "stdin": scenario.orders,
            "files": files,
        }


def draw_tool(rng: random.Random, length: int, directives: int, reports: int) -> BillingTool:
    """`length` is the number of pricing rules. At least half of them depend on earlier orders."""
    pricing, (first_report, *other_reports) = rules.pricing_rules(), rules.reports()
    chain = rng.sample(list(filter(remembers, pricing)), (length + 1) // 2)
    chain += rng.sample([rule for rule in pricing if rule not in chain], length - len(chain))
    rng.shuffle(chain)
    return BillingTool(
        package=invent_words(rng, 1)[0] + rng.choice(("bill", "till", "tab")),
        trade=rng.choice(list(_TRADES)),
        names={role: rng.choice(names) for role, names in _MODULE_NAMES.items()},
        homes={name_of(rule): f"rules{rng.randrange(min(3, 1 + length // 3))}" for rule in chain},
        chain=chain,
        directives=rng.sample(rules.directives(), directives),
        reports=[first_report, *rng.sample(other_reports, reports - 1)],
        rounding=rng.choice(rules.roundings()),
        separator=rng.choice(list(_SEPARATORS)),
        sorting=rng.choice(rules.sortings()),
    )


def name_of(rule: Rule[Any]) -> str:
    """Its function's name, less `apply_`, `handle_` or `report_`."""
    return str(rule.code.__name__).partition("_")[2]


def remembers(rule: Rule[program.Pricing]) -> bool:
    return "earlier" in body_of(rule.code)


def describe(rule: Rule[program.Pricing]) -> str:
    return f"**{name_of(rule).replace('_', ' ').capitalize()}.** {rule.sentence}"


def _keys_read_by(rule: Rule[program.Pricing]) -> list[str]:
    code = source_of(rule.code)
    return [key for key in program.SETTINGS if f'"{key}"' in code]


def outputs(modules: Modules, scenarios: Sequence[Scenario]) -> list[str]:
    """Runs this package's own code, to choose inputs. Expected results still come from the sandbox."""
    # The modules have no imports yet, so they borrow those of `program`.
    scope = dict(vars(program))
    exec("\n".join(modules.values()), scope)
    printed = []
    for scenario in scenarios:
        scope["load_settings"] = lambda settings=scenario.settings: settings
        known = scenario.command in scope["COMMANDS"]
        printed.append(scope["run"](scenario.command, scenario.orders) if known else "")
    return printed


def differences(right: Sequence[str], modules: Modules, scenarios: Sequence[Scenario]) -> set[int]:
    return {number for number, output in enumerate(outputs(modules, scenarios)) if output != right[number]}


def spread(rng: random.Random, groups: Sequence[set[int]], count: int) -> list[int]:
    """Takes from each group in turn, first what is in few other groups, so that part of a job earns part."""
    queues = [
        sorted(rng.sample(sorted(group), len(group)), key=lambda n: sum(n in each for each in groups))
        for group in groups
    ]
    # Every third comes from the other end, where the groups meet.
    chosen: list[int] = []
    for turn in range(count * len(queues)):
        if left := [number for number in queues[turn % len(queues)] if number not in chosen]:
            chosen.append(left[-1 if turn // len(queues) % 3 == 1 else 0])
    return chosen[:count]


def _settings_file(settings: dict[str, Any]) -> str:
    return "{\n" + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in settings.items()) + "\n}\n"
