"""The steps that a `migration` may ask for."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pytest_unbenchmaxxed._families.kit import Pool, Rule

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
