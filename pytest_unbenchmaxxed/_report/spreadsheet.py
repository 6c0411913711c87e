"""The CSV report: a row for each answer."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._records import Attempt, Graded, Result, Slot, Usage
from pytest_unbenchmaxxed._scorecard import Scorecard

COLUMNS = (
    *("suite", "contestant", "task", "trial", "category", "family", "difficulty", "twin_of"),
    *("verdict", "score", "solved", "passed", "tests"),
    *("cost_usd", "seconds", "input_tokens", "output_tokens"),
)
# Where a comma is the decimal mark, a spreadsheet starts a cell at each semicolon.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


@dataclass(frozen=True, repr=False)
class Answers:
    """What the scorecard adds up."""

    slots: Sequence[Slot]
    attempts: Sequence[Attempt]
    results: Sequence[Result]


def render(card: Scorecard, answers: Answers) -> str:
    """An answer that was neither asked for nor graded has no row."""
    # The names of a user's own tasks may say what they are about.
    names = {s.number: (card.origin == "public" and s.name) or wording.task(s.number) for s in answers.slots}
    families = {each.slot: each.features.get("family") for each in answers.attempts if each.rejection is None}
    about = {
        slot.number: _cells(
            slot.category,
            families.get(slot.number) if slot.is_composed else None,
            slot.difficulty,
            names.get(slot.twin_of or 0),
        )
        for slot in answers.slots
    }
    results = {result.contestant.id: result for result in answers.results}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for row in card.contestants:
        writer.writerows(
            [
                *_cells(card.suite, row.label, names[each.slot]),
                each.trial,
                *about[each.slot],
                *_measured(each),
            ]
            for each in results[row.id].answers
            if any(each.verdicts)
        )
    return text.getvalue()


def _cells(*texts: str | None) -> list[str]:
    return [_FORMULA.sub(r"\1'", wording.plain(text or "")) for text in texts]


def _measured(answer: Graded) -> list[object]:
    verdicts = Counter(filter(None, answer.verdicts))
    tests, passed = verdicts.total(), verdicts.pop("pass", 0)
    if "fault" in verdicts:
        result: list[object] = ["fault", None, None, None]
    else:
        commonest = max(verdicts, key=verdicts.__getitem__, default="pass")
        result = [commonest, passed / tests, int(passed == tests), passed]
    usage = answer.usage or Usage()
    seconds = round(usage.seconds, 3) if answer.usage else None
    return [*result, tests, usage.cost_usd, seconds, usage.input_tokens, usage.output_tokens]
