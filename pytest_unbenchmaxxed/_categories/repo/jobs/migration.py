"""Untidy tables that a script must move to a new format."""

import csv
import io
import random
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from pytest_unbenchmaxxed._categories.repo.jobs import CHECKS
from pytest_unbenchmaxxed._categories.repo.jobs.draft import Draft, bulleted, numbered, words
from pytest_unbenchmaxxed._categories.repo.project import Change, Check, Files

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

_LEGACY = '''"""How the old system reads its tables."""

import csv
from pathlib import Path

STATUS_CODES = {codes!r}
DAY_FIRST_BRANCHES = {day_first!r}


def read_table(folder, name):
    with open(Path(folder) / (name + ".csv"), encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter={delimiter!r}))
'''
_LISTING = """import sys

from {package}.legacy import STATUS_CODES, read_table

for row in read_table(sys.argv[1], "{people}"):
    print(row["id"], row["name"], STATUS_CODES.get(row["status"].upper(), "?"))
"""
_SCRIPT = """import json
import os
import sys

from {package}.legacy import DAY_FIRST_BRANCHES, STATUS_CODES, read_table

source, target = sys.argv[1:]
people, entries = read_table(source, "{people}"), read_table(source, "{entries}")
rejected = []


def reject(entry, reason):
    entries.remove(entry)
    rejected.append((entry["id"], reason))


for row in people + entries:
    row["id"] = int(row["id"])
{steps}
os.makedirs(target, exist_ok=True)
with open(os.path.join(target, "{people}.jsonl"), "w") as file:
    for person in sorted(people, key=lambda person: person["id"]):
        print(json.dumps(dict((key, person[key]) for key in {person_keys!r})), file=file)
with open(os.path.join(target, "{entries}.jsonl"), "w") as file:
    for entry in sorted(entries, key=lambda entry: {entry_order}):
        print(json.dumps(dict((key, entry[key]) for key in ["id", "owner", "date", "cents"])), file=file)
with open(os.path.join(target, "rejected.txt"), "w") as file:
    for number, reason in sorted(rejected):
        print(number, reason, file=file)
"""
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
class _Step:
    sentence: str
    code: str


@dataclass(frozen=True, repr=False)
class _Plan:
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


def draft(rng: random.Random, level: int) -> Draft:
    plan = _Plan(
        *rng.choice(_THEMES),
        package=words(rng, 1)[0] + "base",
        delimiter=rng.choice(list(_DELIMITERS)),
        codes=dict(zip(rng.sample("ABCDEFGHKMNPRSTX", 5), [*_STATES, rng.choice(_STATES)], strict=True)),
        branches=words(rng, 4),
        extras=rng.sample(_EXTRAS, _EXTRAS_BY_LEVEL[level]),
        level=level,
    )
    steps = [*_cleaning(rng, plan), *_merging(rng, plan), *_entries(rng, plan), *_closing(plan)]
    keys = [
        "id",
        "name",
        "email",
        "status",
        "joined",
        *(key for key in ("tags", "sponsor") if key in plan.extras),
    ]
    keys += ["total"] if level else []
    order, order_code = rng.choice(
        [
            ("id", 'entry["id"]'),
            ("date and then id", '(entry["date"], entry["id"])'),
            ("owner, then date, then id", '(entry["owner"], entry["date"], entry["id"])'),
        ]
    )
    written = [
        f"`{plan.people}.jsonl`: one JSON object a line for each remaining person, by id, with exactly the "
        f"keys {', '.join(f'`{key}`' for key in keys)}.",
        f"`{plan.entries}.jsonl`: one JSON object a line for each remaining entry, by {order}, with exactly "
        "the keys `id`, `owner`, `date`, `cents`.",
        "`rejected.txt`: one line for each rejected entry, by id: the id, a space and the reason.",
    ]
    names = vars(plan)
    code = "\n".join(textwrap.dedent(step.code).strip() for step in steps)
    script = _SCRIPT.format(**names, steps=code, person_keys=keys, entry_order=order_code)
    data = _tables(rng, plan, "data", 30 + 25 * level)
    return Draft(
        title=f"Migrate {plan.package}",
        job=_JOB.format(**names, steps=numbered(step.sentence for step in steps), outputs=bulleted(written)),
        files=_project(plan) | data,
        change=Change(files={"migrate.py": script}, script="python migrate.py data migrated"),
        checks=_checks(rng, plan, list(data)),
    )


def _checks(rng: random.Random, plan: _Plan, sources: list[str]) -> list[Check]:
    names = [f"{plan.people}.jsonl", f"{plan.entries}.jsonl", "rejected.txt"]
    checks = [Check(read=(f"migrated/{name}", *sources)) for name in names]
    for number in range(CHECKS + 6):
        tables = _tables(rng, plan, "incoming", 4 + 2 * (number % CHECKS))
        read = (f"outgoing/{names[number % 5 % 3]}", *(tables if number == 4 else ()))
        checks.append(Check(run="python migrate.py incoming outgoing", files=tables, read=read))
    return checks


def _project(plan: _Plan) -> Files:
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
        person_columns=bulleted(person),
        entry_columns=bulleted(entry),
    )
    if "currency" in plan.extras:
        readme += (
            "\n## rates.csv\n\n`currency`, `since` (YYYY-MM-DD) and `rate`, the home cents that 1,000 "
            "cents of that currency are worth. No currency has two rates for one date.\n"
        )
    return {
        "README.md": readme,
        f"{plan.package}/__init__.py": f'"""The old records of {plan.owner}."""\n',
        f"{plan.package}/__main__.py": _LISTING.format(**vars(plan)),
        f"{plan.package}/legacy.py": _LEGACY.format(**vars(plan), day_first=plan.day_first),
    }


def _cleaning(rng: random.Random, plan: _Plan) -> list[_Step]:
    shape, name_code = rng.choice(
        [
            (
                "`Given Family`, each word with only its first letter a capital",
                'given.title() + " " + family.title()',
            ),
            (
                "`FAMILY, Given`: the family name in capitals, the given name with only its first letter a "
                "capital",
                'family.upper() + ", " + given.title()',
            ),
            ("`given.family`, in lower case", '(given + "." + family).lower()'),
        ]
    )
    plus = plan.level > 0 and rng.random() < 0.7
    fallback = rng.choice(("unknown", "paused", "left"))
    steps = [
        _Step(
            f"Write each `name` as {shape}.",
            f"""
            for person in people:
                given, family = person["name"].replace(",", " ").split()
                if "," in person["name"]:
                    given, family = family, given
                person["name"] = {name_code}
            """,
        ),
        _Step(
            "Trim each `email` and put it in lower case. "
            + ("Remove everything from its first `+` up to, but not including, the `@`. " if plus else "")
            + "An empty one becomes null.",
            f"""
            for person in people:
                local, at, host = person["email"].strip().lower().partition("@")
                person["email"] = {'local.partition("+")[0]' if plus else "local"} + at + host or None
            """,
        ),
        _Step(
            f"Replace each `status` by the word for its code, or by `{fallback}` if it is no known code. "
            "Write each `joined` as YYYY-MM-DD.",
            f"""
            for person in people:
                person["status"] = STATUS_CODES.get(person["status"].upper(), "{fallback}")
                if "/" in person["joined"]:
                    month, day, year = map(int, person["joined"].split("/"))
                    if person["branch"] in DAY_FIRST_BRANCHES:
                        month, day = day, month
                    person["joined"] = "%d-%02d-%02d" % (year, month, day)
            """,
        ),
    ]
    tags = _Step(
        "Make `tags` a list of its distinct words, trimmed, in lower case and in alphabetical order.",
        """
        for person in people:
            person["tags"] = sorted({tag.strip().lower() for tag in person["tags"].split("/") if tag.strip()})
        """,
    )
    erased = _Step(
        "Remove each person who is `erased`, and everyone who now has the same email as one of those; null "
        "matches nothing. From here on their ids are unknown.",
        """
        banned = {person["email"] for person in people if person["erased"] and person["email"]}
        people = [person for person in people if not person["erased"] and person["email"] not in banned]
        """,
    )
    return steps + [step for extra, step in (("tags", tags), ("erased", erased)) if extra in plan.extras]


def _merging(rng: random.Random, plan: _Plan) -> list[_Step]:
    which, choice = rng.choice(
        [
            ("the one with the lowest id", 'min(group, key=lambda each: each["id"])'),
            (
                "the one who joined first, and of those the lowest id",
                'min(group, key=lambda each: (each["joined"], each["id"]))',
            ),
            (
                "the one who joined last, and of those the highest id",
                'max(group, key=lambda each: (each["joined"], each["id"]))',
            ),
        ]
    )
    ranking = rng.sample([*_STATES, "unknown"], 5)
    sentence = (
        f"People with the same email, unless it is null, are one person: keep {which}. "
        "The ids of the others now stand for the one who is kept."
    )
    taken = ""
    if "fill" in plan.extras:
        sentence += f" That one takes the group's `status` that comes first in: {', '.join(ranking)}."
        taken += f'    kept["status"] = min((each["status"] for each in group), key={ranking!r}.index)\n'
    if "tags" in plan.extras:
        sentence += " That one gets the tags of the whole group, distinct and in alphabetical order."
        taken += '    kept["tags"] = sorted({tag for each in group for tag in each["tags"]})\n'
    code = (
        "groups, standing_for, people_before = {}, {}, people\npeople = []\nfor person in people_before:\n"
        '    groups.setdefault(person["email"] or person["id"], []).append(person)\n'
        f"for group in groups.values():\n    kept = {choice}\n{taken}    people.append(kept)\n"
        '    for each in group:\n        standing_for[each["id"]] = kept\n'
    )
    sponsor = _Step(
        "Replace each remaining person's own `sponsor` by the id of the person that it stands for. It "
        "becomes null if it is empty or unknown, or stands for that same person.",
        """
        for person in people:
            sponsor = standing_for.get(int(person["sponsor"])) if person["sponsor"] else None
            person["sponsor"] = sponsor["id"] if sponsor and sponsor is not person else None
        """,
    )
    return [_Step(sentence, code), *([sponsor] if "sponsor" in plan.extras else [])]


def _entries(rng: random.Random, plan: _Plan) -> list[_Step]:
    amounts = _Step(
        "Turn each entry's `amount` into `cents`, 100 to the unit. Reject an entry whose amount is empty or "
        "`n/a`, for the reason `amount`.",
        """
        for entry in list(entries):
            if entry["amount"] in ("", "n/a"):
                reject(entry, "amount")
                continue
            units, _, decimals = entry["amount"].strip("()").replace(",", "").partition(".")
            cents = int(units) * 100 + int(decimals.ljust(2, "0"))
            entry["cents"] = -cents if "(" in entry["amount"] else cents
        """,
    )
    owners = _Step(
        "Replace each entry's `owner` by the id of the person that it stands for. Reject an entry whose "
        "owner is unknown, for the reason `orphan`.",
        """
        for entry in list(entries):
            if int(entry["owner"]) in standing_for:
                entry["owner"] = standing_for[int(entry["owner"])]["id"]
            else:
                reject(entry, "orphan")
        """,
    )
    rounding, rounded = rng.choice(
        [
            ("toward zero", "size // 1000"),
            ("to the nearest cent, halves away from zero", "(size + 500) // 1000"),
        ]
    )
    optional = {
        "early": _Step(
            "Reject an entry dated before the `joined` of the person who now owns it, for the reason "
            "`early`.",
            """
            for entry in list(entries):
                if entry["date"] < standing_for[entry["owner"]]["joined"]:
                    reject(entry, "early")
            """,
        ),
        "currency": _Step(
            "Convert the `cents` of each entry that has a `currency`, at that currency's rate in `rates.csv` "
            f"with the latest `since` that is not after the entry's date, and round {rounding}. Without "
            "such a rate, reject the entry for the reason `rate`.",
            f"""
            rates = sorted(read_table(source, "rates"), key=lambda rate: rate["since"])
            for entry in [entry for entry in entries if entry["currency"]]:
                own = [rate for rate in rates if rate["currency"] == entry["currency"]]
                known = [rate for rate in own if rate["since"] <= entry["date"]]
                if not known:
                    reject(entry, "rate")
                    continue
                size = abs(entry["cents"]) * int(known[-1]["rate"])
                entry["cents"] = {rounded} * (-1 if entry["cents"] < 0 else 1)
            """,
        ),
        "reversal": _Step(
            "Go through the entries that have `reverses`, by ascending id. If the entry that it names is "
            "still there, has no `reverses` itself and now has the same owner, reject both for the reason "
            "`reversed`. Otherwise reject only the reversing entry, for the reason `unmatched`.",
            """
            for entry in sorted((each for each in entries if each["reverses"]), key=lambda each: each["id"]):
                named = [other for other in entries if other["id"] == int(entry["reverses"])]
                if named and not named[0]["reverses"] and named[0]["owner"] == entry["owner"]:
                    reject(named[0], "reversed")
                    reject(entry, "reversed")
                else:
                    reject(entry, "unmatched")
            """,
        ),
    }
    return [
        *rng.sample([amounts, owners], 2),
        *(optional[extra] for extra in plan.extras if extra in optional),
    ]


def _closing(plan: _Plan) -> list[_Step]:
    total = _Step(
        "Give each person a `total`: the sum of the `cents` of their remaining entries, or 0.",
        """
        for person in people:
            person["total"] = sum(entry["cents"] for entry in entries if entry["owner"] == person["id"])
        """,
    )
    renumber = _Step(
        "Give the people new ids from 1, in the order of `joined` and then of their old id, and change every "
        "id that refers to a person to match. Entries keep their own ids.",
        """
        ranked = sorted(people, key=lambda person: (person["joined"], person["id"]))
        new_ids = {person["id"]: number for number, person in enumerate(ranked, 1)}
        for person in people:
            person["id"], person["sponsor"] = new_ids[person["id"]], new_ids.get(person.get("sponsor"))
        for entry in entries:
            entry["owner"] = new_ids[entry["owner"]]
        """,
    )
    return [*([total] if plan.level else []), *([renumber] if "renumber" in plan.extras else [])]


def _tables(rng: random.Random, plan: _Plan, folder: str, size: int) -> Files:
    start = date(rng.randint(2024, 2034), rng.randint(1, 12), 1)
    days = sorted(start + timedelta(days=offset) for offset in rng.sample(range(400), 9))
    ids, entry_ids = rng.sample(range(1, 12 * size), size + 1), rng.sample(range(1, 30 * size), 2 * size)
    mailboxes = words(rng, size * 2 // 3 + 1)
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
    rng: random.Random, plan: _Plan, number: int, ids: list[int], mailboxes: list[str], days: list[date]
) -> dict[str, object]:
    def untidy(text: str) -> str:
        return (
            rng.choice(("", "", " "))
            + rng.choice((str.lower, str.title, str.upper))(text)
            + rng.choice(("", " "))
        )

    given, family = words(rng, 2)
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
