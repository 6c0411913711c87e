"""Untidy tables that a script must move to a new format."""

import csv
import io
import json
import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from pytest_unbenchmaxxed._families.kit import Draft, Rule, bullets, numbered
from pytest_unbenchmaxxed._families.repo import CHECKS
from pytest_unbenchmaxxed._families.repo.migration_steps import (
    OldTables,
    Row,
    Step,
    entry_steps,
    merging_steps,
    naming_steps,
    person_steps,
)
from pytest_unbenchmaxxed._families.repo.projects import (
    Check,
    Files,
    body_of,
    invent_words,
    python_file,
    reference_script,
    repo_task,
    source_of,
)
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe

_THEMES = (
    ("members", "payments", "a rowing club"),
    ("donors", "gifts", "a lifeboat fund"),
    ("tenants", "rents", "an allotment society"),
    ("readers", "fines", "a travelling library"),
    ("growers", "levies", "a cider cooperative"),
)
_DELIMITERS = {",": "commas", ";": "semicolons", "|": "`|`"}
_STATES = ("active", "paused", "left", "barred")
_EXTRAS = ("tags", "sponsor", "currency", "reversal", "fill", "renumber", "early", "erased")
_EXTRAS_BY_LEVEL = (1, 3, 6)
_CURRENCIES = ("DKR", "FLN", "ZLT")
_ENTRY_ORDERS = {
    "id": ["id"],
    "date and then id": ["date", "id"],
    "owner, then date, then id": ["owner", "date", "id"],
}

_JOB = """The records of {owner} are moving to a new format. Write `migrate.py`, so that `python \
migrate.py SOURCE TARGET`, run in the project's folder, reads the old tables in the folder SOURCE and \
writes the new files to the folder TARGET, which it creates. It prints nothing and leaves SOURCE as it is. \
Then run it as `python migrate.py data migrated`, and leave `data` and `migrated` in place.

`README.md` describes the old tables. Carry out these steps in this order; "person" means a row of \
`{people}.csv` and "entry" a row of `{entries}.csv`. A rejected entry takes no part in later steps.

{steps}

Write three files. Ids and cents are JSON integers, and ids are ordered as numbers.

{outputs}

The hidden checks read `migrated` and `data`, and run your script on other tables of the same form."""
_README = """# {package}

The old records of {owner}. `python -m {package} data` lists the {people}.

The tables are UTF-8 CSV with a header line, separated by {delimiter}. Ids are positive integers, unique
within their table. Rows are in no particular order.

## {people}.csv

{person_columns}

## {entries}.csv

{entry_columns}
"""


@dataclass(frozen=True, repr=False)
class _OldSystem:
    people: str
    entries: str
    owner: str
    package: str
    delimiter: str
    codes: dict[str, str]
    branches: list[str]
    extras: list[str]
    level: int

    @property
    def day_first(self) -> list[str]:
        return sorted(self.branches[:2])


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    level = DIFFICULTIES.index(recipe.difficulty)
    plan = _OldSystem(
        *rng.choice(_THEMES),
        package=invent_words(rng, 1)[0] + "base",
        delimiter=rng.choice(list(_DELIMITERS)),
        codes=dict(zip(rng.sample("ABCDEFGHKMNPRSTX", 5), [*_STATES, rng.choice(_STATES)])),
        branches=invent_words(rng, 4),
        extras=rng.sample(_EXTRAS, _EXTRAS_BY_LEVEL[level]),
        level=level,
    )
    steps = _draw_steps(rng, plan)
    keys = ["id", "name", "email", "status", "joined"]
    keys += [key for key in ("tags", "sponsor") if key in plan.extras] + (["total"] if level else [])
    order = rng.choice(list(_ENTRY_ORDERS))
    written = [
        f"`{plan.people}.jsonl`: one JSON object a line for each remaining person, by id, with exactly the "
        f"keys {', '.join(f'`{key}`' for key in keys)}.",
        f"`{plan.entries}.jsonl`: one JSON object a line for each remaining entry, by {order}, with exactly "
        "the keys `id`, `owner`, `date`, `cents`.",
        "`rejected.txt`: one line for each rejected entry, by id: the id, a space and the reason.",
    ]
    data = _tables(rng, plan, "data", 30 + 25 * level)
    migrate = _reference(plan, [step.code for step in steps], keys, _ENTRY_ORDERS[order])
    sentences = numbered(step.sentence for step in steps)
    return repo_task(
        title=f"Migrate {plan.package}",
        job=_JOB.format(**vars(plan), steps=sentences, outputs=bullets(written)),
        files=_project(plan) | data,
        reference={"migrate.py": reference_script(migrate)},
        apply="python migrate.py data migrated",
        checks=_checks(rng, plan, list(data)),
    )


def _draw_steps(rng: random.Random, plan: _OldSystem) -> list[Rule[Step]]:
    def extras(**steps: Rule[Step]) -> list[Rule[Step]]:
        return [step for extra, step in steps.items() if extra in plan.extras]

    names = rng.choice(naming_steps())
    drops_plus, fallback = plan.level > 0 and rng.random() < 0.7, rng.choice(("unknown", "paused", "left"))
    emails, statuses, tags, erased, sponsor, total, renumber = person_steps(
        drops_plus, list(plan.codes.items()), fallback, plan.day_first
    )
    keeper, ranking = rng.randrange(len(merging_steps())), rng.sample([*_STATES, "unknown"], 5)
    merge = merging_steps(ranking if "fill" in plan.extras else (), "tags" in plan.extras)[keeper]
    amounts, owners, early, currency, reversal = entry_steps(to_nearest=rng.choice((False, True)))
    optional = {"early": early, "currency": currency, "reversal": reversal}
    steps = [names, emails, statuses, *extras(tags=tags, erased=erased), merge, *extras(sponsor=sponsor)]
    steps += rng.sample([amounts, owners], 2)
    steps += [optional[extra] for extra in plan.extras if extra in optional]
    return steps + ([total] if plan.level else []) + extras(renumber=renumber)


def _reference(plan: _OldSystem, steps: list[Step], keys: list[str], order: list[str]) -> Callable[[], None]:
    has_rates = "currency" in plan.extras

    def read(name: str) -> list[Row]:
        lines = Path(sys.argv[1], f"{name}.csv").read_text().splitlines()
        return list(csv.DictReader(lines, delimiter=plan.delimiter))

    def write(name: str, rows: list[Row], keys: list[str], order: list[str]) -> None:
        with Path(sys.argv[2], f"{name}.jsonl").open("w") as file:
            for row in sorted(rows, key=lambda row: [row[key] for key in order]):
                print(json.dumps({key: row[key] for key in keys}), file=file)

    def migrate() -> None:
        tables = OldTables(read(plan.people), read(plan.entries), read("rates") if has_rates else [])
        for row in tables.people + tables.entries:
            row["id"] = int(row["id"])
        for step in steps:
            step(tables)
        Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
        write(plan.people, tables.people, keys, ["id"])
        write(plan.entries, tables.entries, ["id", "owner", "date", "cents"], order)
        with Path(sys.argv[2], "rejected.txt").open("w") as file:
            for number, reason in sorted(tables.rejected.items()):
                print(number, reason, file=file)

    return migrate


def _checks(rng: random.Random, plan: _OldSystem, sources: list[str]) -> list[Check]:
    names = [f"{plan.people}.jsonl", f"{plan.entries}.jsonl", "rejected.txt"]
    checks: list[Check] = [{"read": [f"migrated/{name}", *sources]} for name in names]
    for number in range(CHECKS + 6):
        tables = _tables(rng, plan, "incoming", 4 + 2 * (number % CHECKS))
        read = [f"outgoing/{names[number % 5 % 3]}", *(tables if number == 4 else ())]
        checks.append({"run": "python migrate.py incoming outgoing", "files": tables, "read": read})
    return checks


# The old system, as a contestant reads it. Drawn values take the place of the words in capitals.
STATUS_CODES: dict[str, str] = {}


def read_table(folder: str, name: str) -> list[Row]:
    with open(Path(folder) / (name + ".csv"), encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="DELIMITER"))


def list_people() -> None:
    for row in read_table(sys.argv[1], "PEOPLE"):
        print(row["id"], row["name"], STATUS_CODES.get(row["status"].upper(), "?"))


def _project(plan: _OldSystem) -> Files:
    dated = "YYYY-MM-DD, or two numbers and a four-digit year separated by `/`"
    person = [
        "`id`.",
        "`name`: `Given Family` or `Family, Given`, one word each, in any case and with stray spaces.",
        "`email`: may be empty, and may have capitals and spaces around it. Otherwise it has one `@`.",
        f"`status`: a key of `STATUS_CODES` in `{plan.package}/legacy.py`, in either case, or something "
        "else.",
        "`branch`: the office that typed the row.",
        f"`joined`: {dated}. The day comes first if the row's branch is in `DAY_FIRST_BRANCHES`, and the "
        "month otherwise.",
    ]
    entry = [
        "`id`.",
        f"`owner`: an id, usually one of `{plan.people}.csv`.",
        "`date`: YYYY-MM-DD.",
        "`amount`: whole units with up to two decimals and perhaps commas between thousands, such as "
        "`1,204.5`. In parentheses it is negative. It may also be empty or `n/a`.",
    ]
    for extra, columns, line in (
        (
            "tags",
            person,
            "`tags`: words separated by `/`, in any case, with stray spaces, repeats and blanks.",
        ),
        ("sponsor", person, "`sponsor`: empty, or an id, usually of another person."),
        ("erased", person, "`erased`: `yes` or empty."),
        ("currency", entry, "`currency`: empty for the home currency, or a code."),
        ("reversal", entry, "`reverses`: empty, or an id, usually of another entry."),
    ):
        columns += [line] if extra in plan.extras else []
    readme = _README.format(
        **vars(plan) | {"delimiter": _DELIMITERS[plan.delimiter]},
        person_columns=bullets(person),
        entry_columns=bullets(entry),
    )
    if "currency" in plan.extras:
        readme += (
            "\n## rates.csv\n\n`currency`, `since` (YYYY-MM-DD) and `rate`, the home cents that 1,000 "
            "cents of that currency are worth. No currency has two rates for one date.\n"
        )
    legacy = f"STATUS_CODES = {json.dumps(plan.codes)}\nDAY_FIRST_BRANCHES = {json.dumps(plan.day_first)}\n"
    legacy += "\n\n" + source_of(read_table).replace("DELIMITER", plan.delimiter)
    listing = body_of(list_people).replace("PEOPLE", plan.people)
    exports = {f"{plan.package}.legacy": ["STATUS_CODES", "read_table"]}
    return {
        "README.md": readme,
        f"{plan.package}/__init__.py": f'"""The old records of {plan.owner}."""\n',
        f"{plan.package}/__main__.py": python_file(listing, exports),
        f"{plan.package}/legacy.py": python_file(legacy, {}, "How the old system reads its tables."),
    }


def _tables(rng: random.Random, plan: _OldSystem, folder: str, size: int) -> Files:
    start = date(rng.randint(2024, 2034), rng.randint(1, 12), 1)
    days = sorted(start + timedelta(days=offset) for offset in rng.sample(range(400), 9))
    ids, entry_ids = rng.sample(range(1, 12 * size), size + 1), rng.sample(range(1, 30 * size), 2 * size)
    mailboxes = invent_words(rng, size * 2 // 3 + 1)
    people = [_person(rng, plan, number, ids, mailboxes, days[:6]) for number in ids[:-1]]
    entries: list[dict[str, object]] = []
    for number in entry_ids:
        owner = ids[-1] if rng.random() < 0.08 else rng.choice(ids)
        entry = {"id": number, "owner": owner, "date": rng.choice(days[3:]), "amount": _amount(rng)}
        if "currency" in plan.extras:
            entry["currency"] = rng.choice(("", "", "", *_CURRENCIES))
        if "reversal" in plan.extras:
            named = rng.choice(entries) if entries and rng.random() < 0.2 else None
            entry["reverses"] = named["id"] if named else ""
            entry["owner"] = named["owner"] if named and rng.random() < 0.7 else owner
        entries.append(entry)
    tables = {plan.people: people, plan.entries: rng.sample(entries, len(entries))}
    if "currency" in plan.extras:
        tables["rates"] = [
            {"currency": currency, "since": day, "rate": rng.randrange(250, 2000, 25)}
            for currency in _CURRENCIES
            for day in rng.sample(days[:7], 3)
        ]
    return {f"{folder}/{name}.csv": _csv(rows, plan.delimiter) for name, rows in tables.items()}


def _person(
    rng: random.Random, plan: _OldSystem, number: int, ids: list[int], mailboxes: list[str], days: list[date]
) -> dict[str, object]:
    def untidy(text: str) -> str:
        return (
            rng.choice(("", "", " "))
            + rng.choice((str.lower, str.title, str.upper))(text)
            + rng.choice(("", " "))
        )

    given, family = invent_words(rng, 2)
    branch, day = rng.choice(plan.branches), rng.choice(days)
    first, second = (day.day, day.month) if branch in plan.day_first else (day.month, day.day)
    email = f"{rng.choice(mailboxes)}{rng.choice(('', '', '', '+news', '+a+b'))}@post.example"
    extras: dict[str, object] = {
        "tags": "/".join(
            untidy(tag) for tag in rng.choices(("board", "coach", "new", "", "post"), k=rng.randint(0, 3))
        ),
        "sponsor": rng.choice(("", rng.choice(ids), rng.choice(ids))),
        "erased": "yes" if rng.random() < 0.08 else "",
    }
    return {
        "id": number,
        "name": untidy(
            rng.choice((f"{given} {family}", f"{given}  {family}", f"{family}, {given}", f"{family},{given}"))
        ),
        "email": untidy(email if rng.random() < 0.85 else ""),
        "status": rng.choice((str.upper, str.lower))(rng.choice([*plan.codes, "", "zz"])),
        "branch": branch,
        "joined": rng.choice(
            (day.isoformat(), f"{first}/{second}/{day.year}", f"{first:02}/{second:02}/{day.year}")
        ),
    } | {key: value for key, value in extras.items() if key in plan.extras}


def _amount(rng: random.Random) -> str:
    if rng.random() < 0.1:
        return rng.choice(("", "n/a"))
    text = f"{rng.choice((rng.randrange(80), rng.randrange(3000))):,}"
    text += rng.choice(
        ("", f".{rng.randrange(10)}", f".{rng.randrange(100):02}", f".{rng.randrange(100):02}")
    )
    return f"({text})" if rng.random() < 0.2 else text


def _csv(rows: Sequence[dict[str, object]], delimiter: str) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
