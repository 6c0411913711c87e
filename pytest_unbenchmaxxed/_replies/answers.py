"""Finds short answers: a numbered list of them, a last number, or a reviewer's verdict."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise

from pytest_unbenchmaxxed._replies.marks import passages
from pytest_unbenchmaxxed._replies.markup import plain

_SEPARATOR = r"[-=]>|[:=)|\u2013\u2014\u2192]|\.(?!\d)|-(?= )"
_ANSWER = r"(?:final )?answer ?(?:(?:to|for) )?(?:q(?:uestion)? ?)?(?:#|no\.? ?|number )?"
# The first form that a reply uses at all is its form: its working may well be headed "Question 1:".
_FORMS = [
    re.compile(rf"[-+#|>\u2022 ]*+{label}\(?(\d{{1,3}})(?:\)(?= ?:))? ?(?:{_SEPARATOR}{more})(.*)", re.I)
    for label, more in [
        (rf"(?:\d{{1,3}}[.)] |(?:(?:final )?answers?|final|assistant): ?)?{_ANSWER}", r"|is\b:?|$"),
        ("a", ""),
        ("q(?:uestion)? ?", ""),
        ("", ""),
    ]
]
_NEXT_ON_THE_LINE = re.compile(r"(?<![a-z])(?=answer \d{1,3} ?:)", re.I)
_NUMBERED_TAG = re.compile(r"<answer[ _]?(\d{1,3})>([^<\n]{0,200})</answer[ _]?\1>", re.I)
_ANSWER_COLUMN = re.compile(r"answer|alternat|guess", re.I)
_OR = re.compile(r"\(?(?:or\b|(?:alternatively|maybe|possibly|perhaps),? \w+\)?\.?$)", re.I)
_OFFERS_A_CHOICE = re.compile(
    r"[#( -]*+(?:or|alternative(?:ly)?|otherwise|another possib\w+|(?:option|possibility|guess) (?:2|b)"
    r"|second (?:guess|option|possibility))\b(?!.*\b(?:rather|final|correct))",
    re.I,
)
_EXPLAINS = re.compile(r"[# ]*+(?:explanation|reasoning|working|justification|note|check|verification)", re.I)
_NUMBER = re.compile(r"\+?(-?(?:\d{1,3}(?:,\d{3})+|\d+))(?:\.0+)?(?: ([a-z]+))?")
_NAME = re.compile(r"[^\W\d_]\w*(?:[ -]\w+){0,2}")
_WORKING_WORDS = 5

_ANY_NUMBER = re.compile(r"(?:(?<![\w)])-)?(?<![a-z]\^)\d+(?:,\d{3}(?!\d))*(?:\.\d+)?", re.ASCII)
_BETWEEN_GUESSES = re.compile(r",? \(?or (?:maybe |perhaps |possibly )?", re.I)


@dataclass(repr=False)
class _List:
    """Numbered lines with no prose between them and no number twice."""

    lead: str
    """The last line of prose since the list before it."""
    glued: bool
    """Not even a blank line parts it from that list."""
    answers: dict[int, str] = field(default_factory=dict)


def read_answers(reply: str) -> dict[int, list[str]]:
    """By question, what the last list that answers it says. More than one entry is a hedge."""
    said = [list(_lines(passage)) for passage in passages(reply)]
    for form in _FORMS:
        if answers := {number: given for lines in said for number, given in _final(lines, form).items()}:
            return answers
    return {}


def _lines(passage: str) -> Iterator[str]:
    column = 0
    for line in plain(_NUMBERED_TAG.sub(r"\nAnswer \1: \2", passage)).split("\n"):
        cells = line.strip("| ").split("|")
        if len(cells) < 3:
            column = 0
        elif column:
            line = "|".join(cells[:1] + cells[column : column + 1])
        elif len(named := [n for n, cell in enumerate(cells) if _ANSWER_COLUMN.search(cell)]) == 1:
            column = named[0]
        if (first := _FORMS[0].fullmatch(line)) and ":" in first[2]:
            own, *others = _NEXT_ON_THE_LINE.split(first[2])
            # Working may refer to another answer; a list on one line has only short ones.
            if len(own.split()) < _WORKING_WORDS:
                yield from (line[: first.start(2)] + own, *others)
                continue
        yield line


def _lists(lines: list[str], form: re.Pattern[str]) -> Iterator[_List]:
    filled = [(number, line) for number, line in enumerate(lines) if line.strip("-=| ")]
    current, lead, previous = _List("", False), "", -2
    taken = -1
    for index, ((position, line), (after, following)) in enumerate(pairwise([*filled, (-1, "")])):
        found = form.fullmatch(line)
        if not found:
            lead = lead if position == taken else line
            continue
        given = found[2].strip(" |,;")
        if not given and not form.fullmatch(following):
            given, taken = following, after
            after, following = next(iter(filled[index + 2 : index + 3]), (-1, ""))
        is_second_number = after == max(position, taken) + 1 and _are_numbers(given, following)
        if is_second_number or (_OR.match(following) and not following.endswith(":")):
            given = f"{given} {following}"
        if not given:
            continue
        number, glued = int(found[1]), previous == position - 1
        starts_over = not glued and number < next(reversed(current.answers), 0)
        if lead or starts_over or number in current.answers:
            yield current
            current, lead = _List(lead, glued), ""
        current.answers[number], previous = given, position
    yield current


def _are_numbers(*lines: str) -> bool:
    return all(re.fullmatch(r"-?[\d,]+\.?", line) for line in lines)


def _final(lines: list[str], form: re.Pattern[str]) -> dict[int, list[str]]:
    answers: dict[int, list[str]] = {}
    before = _List("", False)
    for this in _lists(lines, form):
        rivals = _rivals(before, this)
        for number, given in this.answers.items():
            if number in rivals and number in answers:
                answers[number].append(given)
            elif number not in answers or not _is_commentary(given, this.lead, answers[number][-1]):
                answers[number] = [given]
        before = this
    return answers


def _rivals(earlier: _List, later: _List) -> set[int]:
    """The questions on which two lists stand side by side, rather than one being working or withdrawn."""
    if later.lead and not _OFFERS_A_CHOICE.match(later.lead[:200]):
        return set()
    both = earlier.answers.keys() & later.answers.keys()
    if later.glued and len(both) == 1:
        return {number for number in both if len(earlier.answers[number].split()) < _WORKING_WORDS}
    alike = {number for number in both if _are_alike(earlier.answers[number], later.answers[number])}
    return alike if 2 * len(alike) > len(both) else set()


def _are_alike(earlier: str, later: str) -> bool:
    """Whether the earlier one is an answer of the same sort as the later: a number, or a name."""
    one, other = _bare(earlier), _bare(later)
    if _NUMBER.fullmatch(other.lower()):
        return bool(_NUMBER.fullmatch(one.lower()))
    same_case = one.islower() == other.islower() and one.count(" ") == other.count(" ")
    return bool(_NAME.fullmatch(one)) and (one.istitle() or same_case)


def _is_commentary(given: str, lead: str, answer: str) -> bool:
    """An explanation under a clean answer does not replace it, unless it has doubts."""
    explains = _EXPLAINS.match(lead) and len(given.split()) >= _WORKING_WORDS > len(answer[:200].split())
    return bool(explains) and not re.search(r"\b(?:or|actually|instead|wait|wrong|should)\b", given, re.I)


def _bare(answer: str) -> str:
    text = answer.rstrip(".! ")
    text = text[1:-1].strip() if text.startswith("(") and text.endswith(")") else text
    return re.sub(r"^(?:the|an?) ", "", text, flags=re.I).replace("\u2013", "-")


def normalise(answer: str, question: str = "") -> str:
    """The form in which two short answers are compared. A number loses a unit that `question` names."""
    # Here `>` is no quote mark, but a bound.
    text = answer if answer.startswith(">") else _bare(" ".join(plain(answer).split())).casefold()
    number = _NUMBER.fullmatch(text)
    if number and (not number[2] or re.search(rf"\b{number[2][:100]}s?\b", question, re.I)):
        return number[1].replace(",", "")
    return text


def read_number(reply: str) -> Decimal | None:
    """The last number. None if there is none, or if it is offered as the second of two guesses."""
    text = plain("\n".join(passages(reply)))
    last = before = None
    for found in _ANY_NUMBER.finditer(text):
        before, last = last, found
    if last is None:
        return None
    value = Decimal(last[0].replace(",", ""))
    if before and _BETWEEN_GUESSES.fullmatch(text, before.end(), last.start()):
        restates_a_fraction = text[before.start() - 1 : before.start()] == "/"
        return value if restates_a_fraction or Decimal(before[0].replace(",", "")) == value else None
    return value


def read_verdict(reply: str, words: Sequence[str]) -> str | None:
    """The word on the last verdict line, in any case and markup. None if it names none, or several."""
    text = re.sub(
        "<(/?)verdict>", lambda tag: "" if tag[1] else "Verdict: ", "\n".join(passages(reply)), flags=re.I
    )
    text = re.sub("[#<>]", "", plain(text)).upper()
    said = re.findall(r"\bVERDICT(?: IS)? ?[:=|\n\u2013\u2014-][\s|]*+(.*)", text)
    if not said:
        line = text.strip().rpartition("\n")[2].strip(" .")
        return line if line in words else None
    choice = rf"(?:{'|'.join(words)})\b"
    # "A tie is left open" is no vote for A.
    hedged = rf"\?|\s*(?:[/|,]|OR\b|AND\b)\s*{choice}"
    found = re.match(rf"(?:RESULT )?(?!A \w)({choice})(?!{hedged})", said[-1])
    return found[1] if found else None
