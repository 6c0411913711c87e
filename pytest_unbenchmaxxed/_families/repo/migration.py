"""Untidy tables that a script must move to a new format."""

import csv
import io
import json
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._families.kit import Draft, Pool, Rule, bullets, numbered
from pytest_unbenchmaxxed._families.repo import CHECKS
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

Row = dict[str, Any]


class OldTables:
    """What the steps change in place."""

    def __init__(self, people: list[Row], entries: list[Row], rates: list[Row]) -> None:
        self.people, self.entries, self.rates = people, entries, rates
        self.standing_for: dict[int, Row] = {}
        """From the merging on, the person that each known id stands for."""
        self.rejected: dict[int, str] = {}

    def reject(self, entry: Row, reason: str) -> None:
        self.entries.remove(entry)
        self.rejected[entry["id"]] = reason


Step = Callable[[OldTables], None]


def _gives(column: str, expected: list[object], **given: Sequence[object]) -> Callable[[Step], bool]:
    """A worked example. The `given` columns make people, and entries too, with ids from 1.

    `expected` is the column afterwards, with the reason in the place of a rejected entry.
    """

    def example(step: Step) -> bool:
        people = [dict(zip(given, row), id=number) for number, row in enumerate(zip(*given.values()), 1)]
        entries = [dict(person) for person in people]
        rates = [{"currency": "DKR", "since": "2030-01-02", "rate": "500"}]
        tables = OldTables(people, list(entries), rates)
        tables.standing_for = {person["id"]: person for person in people}
        step(tables)
        rows = entries if column in ("cents", "owner") else tables.people
        return [tables.rejected.get(row["id"]) or row[column] for row in rows] == expected

    return example


@Pool
def naming_steps() -> Iterator[Rule[Step]]:
    def naming(words: str, shape: Callable[[str, str], str], example: str) -> Rule[Step]:
        def write_names(tables: OldTables) -> None:
            for person in tables.people:
                given, family = person["name"].replace(",", " ").split()
                person["name"] = shape(family, given) if "," in person["name"] else shape(given, family)

        worked = _gives("name", [example, example], name=[" bo  LIND", "lind,BO"])
        return Rule(f"Write each `name` as {words}.", write_names, worked)

    yield naming(
        "`Given Family`, each word with only its first letter a capital",
        lambda given, family: given.title() + " " + family.title(),
        "Bo Lind",
    )
    yield naming(
        "`FAMILY, Given`: the family name in capitals, the given name with only its first letter a capital",
        lambda given, family: family.upper() + ", " + given.title(),
        "LIND, Bo",
    )
    yield naming(
        "`given.family`, in lower case", lambda given, family: (given + "." + family).lower(), "bo.lind"
    )


@Pool
def merging_steps(ranking: Sequence[str] = (), tagged: bool = False) -> Iterator[Rule[Step]]:
    def merging(which: str, keep: Callable[[list[Row]], Row], example: int) -> Rule[Step]:
        def merge(tables: OldTables) -> None:
            groups: dict[object, list[Row]] = {}
            for person in tables.people:
                groups.setdefault(person["email"] or person["id"], []).append(person)
            tables.people = [keep(group) for group in groups.values()]
            for kept, group in zip(tables.people, groups.values()):
                if ranking:
                    kept["status"] = min((each["status"] for each in group), key=ranking.index)
                if tagged:
                    kept["tags"] = sorted({tag for each in group for tag in each["tags"]})
                tables.standing_for.update({each["id"]: kept for each in group})

        sentence = (
            f"People with the same email, unless it is null, are one person: keep {which}. "
            "The ids of the others now stand for the one who is kept."
        )
        if ranking:
            sentence += f" That one takes the group's `status` that comes first in: {', '.join(ranking)}."
        if tagged:
            sentence += " That one gets the tags of the whole group, distinct and in alphabetical order."
        worked = _gives("id", [example, 5, 6], email=[*"aaaa", None, None], joined=[8, 7, 8, 7, 9, 9])
        return Rule(sentence, merge, worked)

    yield merging("the one with the lowest id", lambda group: min(group, key=lambda each: each["id"]), 1)
    yield merging(
        "the one who joined first, and of those the lowest id", lambda group: min(group, key=seniority), 2
    )
    yield merging(
        "the one who joined last, and of those the highest id", lambda group: max(group, key=seniority), 3
    )


def seniority(person: Row) -> tuple[str, int]:
    return person["joined"], person["id"]


@Pool
def person_steps(
    drops_plus: bool = True,
    codes: Sequence[tuple[str, str]] = (("A", "active"),),
    fallback: str = "left",
    day_first: Sequence[str] = ("north",),
) -> Iterator[Rule[Step]]:
    def clean_emails(tables: OldTables) -> None:
        for person in tables.people:
            local, at, host = person["email"].strip().lower().partition("@")
            person["email"] = (local.partition("+")[0] if drops_plus else local) + at + host or None

    yield Rule(
        "Trim each `email` and put it in lower case. "
        + ("Remove everything from its first `+` up to, but not including, the `@`. " if drops_plus else "")
        + "An empty one becomes null.",
        clean_emails,
        _gives("email", ["bo@post", None], email=[" Bo+a+b@Post", " "]),
    )

    def decode(tables: OldTables) -> None:
        for person in tables.people:
            person["status"] = dict(codes).get(person["status"].upper(), fallback)
            if "/" in person["joined"]:
                month, day, year = map(int, person["joined"].split("/"))
                if person["branch"] in day_first:
                    month, day = day, month
                person["joined"] = f"{year}-{month:02}-{day:02}"

    typed = {"status": ["a", "zz"], "branch": ["north", "south"], "joined": ["1/2/2030", "1/2/2030"]}
    yield Rule(
        f"Replace each `status` by the word for its code, or by `{fallback}` if it is no known code. "
        "Write each `joined` as YYYY-MM-DD.",
        decode,
        lambda step: (
            _gives("status", ["active", "left"], **typed)(step)
            and _gives("joined", ["2030-02-01", "2030-01-02"], **typed)(step)
        ),
    )

    def list_tags(tables: OldTables) -> None:
        for person in tables.people:
            person["tags"] = sorted({tag.strip().lower() for tag in person["tags"].split("/") if tag.strip()})

    yield Rule(
        "Make `tags` a list of its distinct words, trimmed, in lower case and in alphabetical order.",
        list_tags,
        _gives("tags", [["board", "new"], []], tags=["new/ /Board/NEW ", ""]),
    )

    def erase(tables: OldTables) -> None:
        banned = {each["email"] for each in tables.people if each["erased"] and each["email"]}
        tables.people = [each for each in tables.people if not each["erased"] and each["email"] not in banned]

    yield Rule(
        "Remove each person who is `erased`, and everyone who now has the same email as one of those; null "
        "matches nothing. From here on their ids are unknown.",
        erase,
        _gives("id", [4], email=["a", "a", None, None], erased=["yes", "", "yes", ""]),
    )

    def follow_sponsors(tables: OldTables) -> None:
        for person in tables.people:
            sponsor = tables.standing_for.get(int(person["sponsor"])) if person["sponsor"] else None
            person["sponsor"] = sponsor["id"] if sponsor and sponsor is not person else None

    yield Rule(
        "Replace each remaining person's own `sponsor` by the id of the person that it stands for. It "
        "becomes null if it is empty or unknown, or stands for that same person.",
        follow_sponsors,
        _gives("sponsor", [2, None, None, None], sponsor=["2", "2", "9", ""]),
    )

    def add_totals(tables: OldTables) -> None:
        for person in tables.people:
            person["total"] = sum(each["cents"] for each in tables.entries if each["owner"] == person["id"])

    yield Rule(
        "Give each person a `total`: the sum of the `cents` of their remaining entries, or 0.",
        add_totals,
        _gives("total", [0, 30], owner=[2, 2], cents=[50, -20]),
    )

    def renumber(tables: OldTables) -> None:
        new_ids = {each["id"]: number for number, each in enumerate(sorted(tables.people, key=seniority), 1)}
        for person in tables.people:
            person["id"], person["sponsor"] = new_ids[person["id"]], new_ids.get(person.get("sponsor"))
        for entry in tables.entries:
            entry["owner"] = new_ids[entry["owner"]]

    yield Rule(
        "Give the people new ids from 1, in the order of `joined` and then of their old id, and change every "
        "id that refers to a person to match. Entries keep their own ids.",
        renumber,
        _gives("owner", [3, 1, 2], owner=[1, 2, 3], joined=["2031", "2030", "2030"]),
    )


@Pool
def entry_steps(to_nearest: bool = True) -> Iterator[Rule[Step]]:
    def count_cents(tables: OldTables) -> None:
        for entry in list(tables.entries):
            if entry["amount"] in ("", "n/a"):
                tables.reject(entry, "amount")
                continue
            units, _, decimals = entry["amount"].strip("()").replace(",", "").partition(".")
            cents = int(units) * 100 + int(decimals.ljust(2, "0"))
            entry["cents"] = -cents if "(" in entry["amount"] else cents

    yield Rule(
        "Turn each entry's `amount` into `cents`, 100 to the unit. Reject an entry whose amount is empty or "
        "`n/a`, for the reason `amount`.",
        count_cents,
        _gives("cents", [120450, -300, "amount"], amount=["1,204.5", "(3)", "n/a"]),
    )

    def follow_owners(tables: OldTables) -> None:
        for entry in list(tables.entries):
            if int(entry["owner"]) in tables.standing_for:
                entry["owner"] = tables.standing_for[int(entry["owner"])]["id"]
            else:
                tables.reject(entry, "orphan")

    yield Rule(
        "Replace each entry's `owner` by the id of the person that it stands for. Reject an entry whose "
        "owner is unknown, for the reason `orphan`.",
        follow_owners,
        _gives("owner", [2, "orphan"], owner=["2", "9"]),
    )

    def reject_early(tables: OldTables) -> None:
        for entry in list(tables.entries):
            if entry["date"] < tables.standing_for[entry["owner"]]["joined"]:
                tables.reject(entry, "early")

    yield Rule(
        "Reject an entry dated before the `joined` of the person who now owns it, for the reason `early`.",
        reject_early,
        _gives("owner", [1, "early"], owner=[1, 1], joined=["2031", "2020"], date=["2031", "2030"]),
    )

    def convert(tables: OldTables) -> None:
        for entry in [entry for entry in tables.entries if entry["currency"]]:
            own = [rate for rate in tables.rates if rate["currency"] == entry["currency"]]
            known = [(rate["since"], int(rate["rate"])) for rate in own if rate["since"] <= entry["date"]]
            if not known:
                tables.reject(entry, "rate")
                continue
            size = (abs(entry["cents"]) * max(known)[1] + (500 if to_nearest else 0)) // 1000
            entry["cents"] = -size if entry["cents"] < 0 else size

    rounding = "to the nearest cent, halves away from zero" if to_nearest else "toward zero"
    yield Rule(
        "Convert the `cents` of each entry that has a `currency`, at that currency's rate in `rates.csv` "
        f"with the latest `since` that is not after the entry's date, and round {rounding}. Without "
        "such a rate, reject the entry for the reason `rate`.",
        convert,
        _gives("cents", ["rate", -3], cents=[5, -5], currency=["DKR"] * 2, date=["2030-01-01", "2030-01-02"]),
    )

    def reverse(tables: OldTables) -> None:
        for entry in sorted((e for e in tables.entries if e["reverses"]), key=lambda each: each["id"]):
            named = [other for other in tables.entries if other["id"] == int(entry["reverses"])]
            if named and not named[0]["reverses"] and named[0]["owner"] == entry["owner"]:
                tables.reject(named[0], "reversed")
                tables.reject(entry, "reversed")
            else:
                tables.reject(entry, "unmatched")

    yield Rule(
        "Go through the entries that have `reverses`, by ascending id. If the entry that it names is "
        "still there, has no `reverses` itself and now has the same owner, reject both for the reason "
        "`reversed`. Otherwise reject only the reversing entry, for the reason `unmatched`.",
        reverse,
        _gives("owner", ["reversed", "unmatched", "reversed"], owner=[1, 2, 1], reverses=["", "1", "1"]),
    )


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
