"""Splits a text into words, sentences, lines and paragraphs, as `DEFINITIONS` tells the contestant."""

import re
import unicodedata
from functools import cached_property
from typing import Literal

from pytest_unbenchmaxxed._replies import clean_text

Unit = Literal["sentence", "line", "paragraph"]

DEFINITIONS = """\
- A word is a run of letters. An apostrophe or a single hyphen between two letters does not end it, so \
"don't" and "well-worn" are one word each. Everything else, digits too, separates words.
- Letter case and accents never matter. The length of a word is its number of letters. A word matches only \
that whole word: "cats" and "cat's" are not "cat".
- A sentence ends at every ".", "!" or "?", also in an abbreviation, and at the end of a paragraph.
- A line ends at a line break. A paragraph ends at an empty line.
- A sentence, line or paragraph without a word is not counted. Counting starts at 1."""

WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_SEPARATORS = {"sentence": r"[.!?]|\n\s*\n", "line": r"\n", "paragraph": r"\n\s*\n"}
_LOOKALIKES = str.maketrans({"\u2019": "'", "\u02bc": "'", "\u2010": "-", "*": None, "_": None})


def letters(word: str) -> str:
    return word.replace("'", "").replace("-", "")


class Text:
    def __init__(self, raw: str) -> None:
        decomposed = unicodedata.normalize("NFKD", clean_text(raw)).casefold().translate(_LOOKALIKES)
        self.plain = "".join(each for each in decomposed if unicodedata.category(each) not in ("Mn", "Cf"))
        self.words: list[str] = WORD.findall(self.plain)

    @cached_property
    def letters(self) -> str:
        return letters("".join(self.words))

    def split(self, unit: Unit) -> list[list[str]]:
        """The words of each sentence, line or paragraph."""
        return list(filter(None, map(WORD.findall, re.split(_SEPARATORS[unit], self.plain))))

    def paragraphs(self) -> list["Text"]:
        return [each for each in map(Text, re.split(_SEPARATORS["paragraph"], self.plain)) if each.words]
