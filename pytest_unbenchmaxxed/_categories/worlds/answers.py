"""Reads the numbered answers out of a reply, and compares one with the solver's."""

import re
import unicodedata
from collections.abc import Sequence

from pytest_unbenchmaxxed._replies import clean_text, without_thinking

_MARKUP = re.compile(r"\\(?:boxed|text|textbf|mathrm)\b|\\[()\[\]]|[*_`$\"'\u2018\u2019\u201c\u201d{}<>\[\]]")
_SEPARATOR = r"(?:[:=)|\u2013\u2014]|\.(?!\d)|-(?= ))"
# The first form that a reply uses at all is its form: its working may well be headed "Question 1:".
_FORMS = [
    re.compile(rf"[-+#|\u2022 ]*{label}(\d{{1,3}}) ?{_SEPARATOR}(.*)", re.I)
    for label in (r"(?:\d{1,3}[.)] )?(?:final )?answer ?#?", "a", "q(?:uestion)? ?", "")
]
_NUMBER = re.compile(r"\+?(-?(?:\d{1,3}(?:,\d{3})+|\d+))(?: ([a-z]+))?")


def write_answers(answers: Sequence[str]) -> str:
    return "\n".join(f"Answer {number}: {answer}" for number, answer in enumerate(answers, 1))


def read_answers(reply: str) -> dict[int, list[str]]:
    """By question, what the last list that answers it says: more than one entry is a hedge."""
    text = without_thinking(clean_text(reply))
    lines = [line for line in map(_plain, text.split("\n")) if line and not _is_fence(line, text)]
    return next(filter(None, (_listed(lines, form) for form in _FORMS)), {})


def _is_fence(line: str, text: str) -> bool:
    return line.startswith("~~~") or (line in ("text", "markdown") and f"```{line}" in text)


def _listed(lines: list[str], form: re.Pattern[str]) -> dict[int, list[str]]:
    answers: dict[int, list[str]] = {}
    this_list: dict[int, list[str]] = {}
    for line, following in zip(lines, [*lines, ""][1:], strict=True):
        found = form.fullmatch(line)
        if not found:
            this_list = {}
            continue
        given = found[2].strip(" |") or ("" if form.fullmatch(following) else following)
        if re.match(r"or\b", following, re.I):
            given = f"{given} {following}"
        number = int(found[1])
        answers[number] = this_list.setdefault(number, [])
        answers[number].append(given)
    return answers


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", unicodedata.normalize("NFKC", text)).split())


def normalise(answer: str, question: str = "") -> str:
    text = _plain(answer).casefold().replace("\u2212", "-").rstrip(". ")
    text = re.sub(r"^(?:the|an?) ", "", text)
    number = _NUMBER.fullmatch(text)
    if number and (not number[2] or re.search(rf"\b{number[2]}s?\b", question, re.I)):
        return number[1].replace(",", "")
    return text


def is_right(given: Sequence[str], expected: str, question: str) -> bool:
    return {normalise(each, question) for each in given} == {normalise(expected)}
