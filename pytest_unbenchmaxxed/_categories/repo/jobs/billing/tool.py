"""One drawn tool: its code, its manual and its inputs."""

import json
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from string import Template
from typing import Any

from pytest_unbenchmaxxed._categories.repo.jobs.billing import parts
from pytest_unbenchmaxxed._categories.repo.jobs.billing.parts import Part
from pytest_unbenchmaxxed._categories.repo.jobs.billing.rules import RULES, Rule
from pytest_unbenchmaxxed._categories.repo.jobs.draft import as_text, bulleted, numbered, words
from pytest_unbenchmaxxed._categories.repo.project import Check, Files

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
_IMPORTS = {
    "functools.": "import functools",
    "json.": "import json",
    "datetime.": "from datetime import datetime",
    "timedelta(": "from datetime import timedelta",
    "SimpleNamespace(": "from types import SimpleNamespace",
}
_DEFINED = re.compile(r"^(?:def )?(\w+)(?:\(| = )", re.M)
_TIES = {"order.time": "in the order of their lines", "(order.time, order.id)": "by ascending id"}
# Whole hours put orders exactly on the edges of windows, nights and business days.
_GAPS = (0, 0, 30, 30, 60, 60, 60, 120, 120, 180, 180, 240, 600, 1080, 1500)


@dataclass(frozen=True, repr=False)
class Scenario:
    command: str
    orders: str
    settings: dict[str, Any]


@dataclass(frozen=True, repr=False)
class Tool:
    package: str
    trade: str
    names: dict[str, str]
    homes: dict[str, str]
    """The role of the module that holds each rule."""
    rules: tuple[Rule, ...]
    directives: tuple[Part, ...]
    reports: tuple[Part, ...]
    rounding: Part
    syntax: Part
    sort_key: str

    def modules(self) -> Modules:
        handled = "".join(
            f'    orders = handle_{each.name}(orders, [row[1:] for row in rows if row[0] == "{each.name}"])\n'
            for each in self.directives
        )
        reader = Template(parts.PARSING).substitute(
            split=self.syntax.code, directives=handled, sort_key=self.sort_key
        )
        modules = {
            "settings": parts.SETTINGS,
            "clock": parts.CLOCK,
            "money": Template(parts.MONEY).substitute(rounding=self.rounding.code),
            "history": parts.HISTORY,
            "parsing": "\n".join([reader, *(each.code for each in self.directives)]),
        }
        for rule in sorted(self.rules, key=lambda rule: rule.name):
            modules[self.homes[rule.name]] = f"{modules.get(self.homes[rule.name], '')}\n\n{rule.code}"
        chain = "".join(f"    apply_{rule.name},\n" for rule in self.rules)
        commands = "".join(f'    "{each.name}": report_{each.name},\n' for each in self.reports)
        return modules | {
            "engine": Template(parts.ENGINE).substitute(chain=chain),
            "reports": "\n".join([parts.GROUPING, *(each.code for each in self.reports)]),
            "command": Template(parts.COMMAND).substitute(commands=commands),
        }

    def code_files(self, modules: Modules) -> Files:
        main = Template(parts.MAIN).substitute(package=self.package, module=self.names["command"])
        files = {"__init__": f'"""Prices the orders of {self.trade}."""\n', "__main__": main}
        exports: dict[str, list[str]] = {}
        for role, code in modules.items():
            standard = [line for sign, line in _IMPORTS.items() if sign in code]
            used = set(re.findall(r'(?<![\w."])\w+', code))
            own = [
                f"from {self.package}.{module} import {', '.join(sorted(used.intersection(defined)))}"
                for module, defined in sorted(exports.items())
                if used.intersection(defined)
            ]
            head = "\n\n".join("\n".join(group) for group in (standard, own) if group)
            files[self.names[role]] = f"{head}\n\n\n{code.strip()}\n".lstrip()
            exports[self.names[role]] = _DEFINED.findall(code)
        return {f"{self.package}/{name}.py": code for name, code in files.items()}

    def other_files(self, settings: dict[str, Any], examples: dict[str, tuple[Scenario, str]]) -> Files:
        files = {
            "README.md": self.manual(),
            "settings.json": _settings_file(settings),
            "tests/test_examples.py": Template(parts.TESTS).substitute(package=self.package),
        }
        for name, (scenario, output) in examples.items():
            files[f"examples/{name}.txt"] = scenario.orders
            files[f"examples/{name}.{scenario.command}.out"] = output
        return files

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
            f"## Input\n\nOne order a line, its fields separated by {self.syntax.sentence}: a unique numeric "
            "id, the time as YYYY-MM-DDTHH:MM, the customer, the item and a quantity of 1 or more. Blank "
            "lines and lines that start with `#` are skipped, and all others are well formed. Customers' "
            "names ignore case wherever they occur, and are printed in lower case.\n\n"
            + "".join(f"{each.sentence}\n\n" for each in self.directives)
            + f"## Pricing\n\nOrders are priced by time, and those of the same time {_TIES[self.sort_key]}. "
            "The amount starts as the item's entry in `prices` times the quantity, and passes through these "
            f"rules in this order:\n\n{numbered(map(describe, self.rules))}\n\n{bulleted(terms)}\n\n"
            "## Reports\n\nFields are separated by one space. Money is printed in whole units with two "
            "decimals, such as 12.05.\n\n"
            f"{bulleted(f'`{each.name}`: {each.sentence}' for each in self.reports)}\n"
        )

    def draw_settings(self, rng: random.Random) -> dict[str, Any]:
        prices = {item: rng.randrange(150, 900, 5) + rng.choice((0, 0, 2, 4)) for item in _TRADES[self.trade]}
        drawn = {key: rng.choice(values) for rule in self.rules for key, values in rule.settings.items()}
        return {"prices": prices, "day_starts": rng.choice((3, 4, 5, 6)), **dict(sorted(drawn.items()))}

    def draw_scenario(self, rng: random.Random, settings: dict[str, Any] | None = None) -> Scenario:
        customers, items = words(rng, rng.randint(2, 3)), rng.sample(_TRADES[self.trade], rng.randint(2, 3))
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
        for directive in self.directives:
            for _ in range(rng.choice((0, 0, 1, 2, 3))):
                fields: dict[str, Sequence[object]] = {
                    "void": [rng.choice([*ids[1:], 999])],
                    "amend": [rng.choice([*ids[:2], 999]), rng.randint(1, 7)],
                    "merge": [spelt(name) for name in rng.sample(customers, 2)],
                }
                rows.append((directive.name, *fields[directive.name]))
        rng.shuffle(rows)
        lines = [self.syntax.name.join(map(str, row)) for row in rows]
        if rng.random() < 0.2:
            lines.insert(rng.randrange(len(lines)), "\n# second till")
        return Scenario(rng.choice(self.reports).name, as_text(lines), settings or self.draw_settings(rng))

    def check(self, scenario: Scenario) -> Check:
        files = {"settings.json": _settings_file(scenario.settings)}
        return Check(run=f"python -m {self.package} {scenario.command}", stdin=scenario.orders, files=files)


def draw_tool(rng: random.Random, rules: int, directives: int, reports: int) -> Tool:
    """At least half of the rules depend on earlier orders."""
    chain = rng.sample([rule for rule in RULES if rule.remembers], (rules + 1) // 2)
    chain += rng.sample([rule for rule in RULES if rule not in chain], rules - len(chain))
    rng.shuffle(chain)
    return Tool(
        package=words(rng, 1)[0] + rng.choice(("bill", "till", "tab")),
        trade=rng.choice(list(_TRADES)),
        names={role: rng.choice(names) for role, names in _MODULE_NAMES.items()},
        homes={rule.name: f"rules{rng.randrange(min(3, 1 + rules // 3))}" for rule in chain},
        rules=tuple(chain),
        directives=tuple(rng.sample(parts.DIRECTIVES, directives)),
        reports=(parts.REPORTS[0], *rng.sample(parts.REPORTS[1:], reports - 1)),
        rounding=rng.choice(parts.ROUNDINGS),
        syntax=rng.choice(parts.SYNTAXES),
        sort_key=rng.choice(list(_TIES)),
    )


def describe(rule: Rule) -> str:
    return f"**{rule.name.replace('_', ' ').capitalize()}.** {rule.sentence}"


def outputs(modules: Modules, scenarios: Sequence[Scenario]) -> list[str]:
    """Runs this package's own templates, to choose inputs. Expected results still come from the sandbox."""
    scope: dict[str, Any] = {}
    exec("\n".join([*_IMPORTS.values(), *modules.values()]), scope)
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
