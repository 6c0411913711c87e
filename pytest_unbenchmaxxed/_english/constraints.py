"""The catalogue of constraints. Each words itself and checks itself, so the two cannot drift apart.

A class's docstring is what a teacher is told about it.
"""

import itertools
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints, TypeAdapter

from pytest_unbenchmaxxed._english.text import Text, Unit, letters
from pytest_unbenchmaxxed._records import Record

Word = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z]+$")]
Letter = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z]$")]
Number = Annotated[int, Field(ge=1)]
Numbers = Annotated[list[Number], Field(min_length=1)]


def _listed(items: Iterable[object]) -> str:
    return ", ".join(f'"{item}"' if isinstance(item, str) else str(item) for item in items)


def _several(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _between(low: int, high: int, noun: str) -> str:
    return f"exactly {_several(low, noun)}" if low == high else f"at least {low} and at most {high} {noun}s"


def _nth(text: Text, unit: Unit, number: int) -> list[str]:
    units = text.split(unit)
    return units[number - 1] if number <= len(units) else []


class _Constraint(Record):
    model_config = ConfigDict(extra="forbid")

    @abstractmethod
    def wording(self) -> str: ...

    @abstractmethod
    def judge(self, text: Text) -> tuple[bool, object]:
        """Whether the text complies, and what was found in it."""


class Count(_Constraint):
    """The text has from `low` to `high` of `unit`: letter, word, sentence, line or paragraph."""

    kind: Literal["count"] = "count"
    unit: Literal["letter", "word", "sentence", "line", "paragraph"]
    low: Number
    high: Number

    def wording(self) -> str:
        return f"The text has {_between(self.low, self.high, self.unit)}."

    def judge(self, text: Text) -> tuple[bool, object]:
        if self.unit == "letter" or self.unit == "word":
            found = len(text.letters if self.unit == "letter" else text.words)
        else:
            found = len(text.split(self.unit))
        return self.low <= found <= self.high, found


class Paragraphs(_Constraint):
    """`counts` lists how many of `unit` each paragraph has."""

    kind: Literal["shape"] = "shape"
    unit: Literal["sentence", "line"]
    counts: Numbers

    def wording(self) -> str:
        return (
            f"There are exactly {_several(len(self.counts), 'paragraph')}, "
            f"with these numbers of {self.unit}s, in order: {_listed(self.counts)}."
        )

    def judge(self, text: Text) -> tuple[bool, object]:
        found = [len(paragraph.split(self.unit)) for paragraph in text.paragraphs()]
        return found == self.counts, found


class Lengths(_Constraint):
    """`counts` lists how many words each `unit` has."""

    kind: Literal["lengths"] = "lengths"
    unit: Unit
    counts: Numbers

    def wording(self) -> str:
        return (
            f"There are exactly {_several(len(self.counts), self.unit)}, "
            f"with these numbers of words, in order: {_listed(self.counts)}."
        )

    def judge(self, text: Text) -> tuple[bool, object]:
        found = list(map(len, text.split(self.unit)))
        return found == self.counts, found


class Each(_Constraint):
    """Every `unit` has from `low` to `high` of `counted`: word or letter."""

    kind: Literal["each"] = "each"
    unit: Unit
    counted: Literal["word", "letter"]
    low: Number
    high: Number

    def wording(self) -> str:
        return f"Every {self.unit} has {_between(self.low, self.high, self.counted)}."

    def judge(self, text: Text) -> tuple[bool, object]:
        units = text.split(self.unit)
        found = [len(words if self.counted == "word" else letters("".join(words))) for words in units]
        return all(self.low <= each <= self.high for each in found), found


class Acrostic(_Constraint):
    """The `end` letters (first or last) of all of `unit`, in order, are `letters`."""

    kind: Literal["acrostic"] = "acrostic"
    unit: Unit
    end: Literal["first", "last"]
    letters: Word

    def wording(self) -> str:
        return f'The {self.end} letters of all the {self.unit}s, in order, spell exactly "{self.letters}".'

    def judge(self, text: Text) -> tuple[bool, object]:
        place = 0 if self.end == "first" else -1
        found = "".join(words[place][place] for words in text.split(self.unit))
        return found == self.letters, found


class Lipogram(_Constraint):
    """None of `letters` (a string) occurs."""

    kind: Literal["lipogram"] = "lipogram"
    letters: Word

    def wording(self) -> str:
        return "No word contains the letter " + " or the letter ".join(f'"{x}"' for x in self.letters) + "."

    def judge(self, text: Text) -> tuple[bool, object]:
        found = [word for word in text.words if set(word) & set(self.letters)]
        return not found, found


class LetterCount(_Constraint):
    """`letter` occurs exactly `times` times."""

    kind: Literal["letter_count"] = "letter_count"
    letter: Letter
    times: Number

    def wording(self) -> str:
        return f'The letter "{self.letter}" occurs exactly {_several(self.times, "time")} in the text.'

    def judge(self, text: Text) -> tuple[bool, object]:
        found = text.letters.count(self.letter)
        return found == self.times, found


class WordCount(_Constraint):
    """`word` occurs exactly `times` times."""

    kind: Literal["word_count"] = "word_count"
    word: Word
    times: Number

    def wording(self) -> str:
        return f'The word "{self.word}" occurs exactly {_several(self.times, "time")}.'

    def judge(self, text: Text) -> tuple[bool, object]:
        found = text.words.count(self.word)
        return found == self.times, found


class WordAt(_Constraint):
    """Word number `position` of `unit` number `number` is `word`."""

    kind: Literal["word_at"] = "word_at"
    unit: Unit
    number: Number
    position: Number
    word: Word

    def wording(self) -> str:
        return f'Word {self.position} of {self.unit} {self.number} is "{self.word}".'

    def judge(self, text: Text) -> tuple[bool, object]:
        found = _nth(text, self.unit, self.number)[self.position - 1 : self.position]
        return found == [self.word], found


class WordOrder(_Constraint):
    """Each of `words` (a list) occurs exactly once, in that order."""

    kind: Literal["word_order"] = "word_order"
    words: Annotated[list[Word], Field(min_length=2)]

    def wording(self) -> str:
        return f"Each of these words occurs exactly once, and in this order: {_listed(self.words)}."

    def judge(self, text: Text) -> tuple[bool, object]:
        found = [word for word in text.words if word in self.words]
        return found == self.words, found


class Banned(_Constraint):
    """None of `words` (a list) occurs."""

    kind: Literal["banned"] = "banned"
    words: Annotated[list[Word], Field(min_length=1)]

    def wording(self) -> str:
        return f"None of these words occurs: {_listed(self.words)}."

    def judge(self, text: Text) -> tuple[bool, object]:
        found = [word for word in text.words if word in self.words]
        return not found, found


class NoRepeats(_Constraint):
    """No word of `length` or more letters occurs twice."""

    kind: Literal["no_repeats"] = "no_repeats"
    length: Number

    def wording(self) -> str:
        return f"No word{f' of {self.length} or more letters' * (self.length > 1)} occurs more than once."

    def judge(self, text: Text) -> tuple[bool, object]:
        repeated = [word for word, times in Counter(text.words).items() if times > 1]
        found = [word for word in repeated if len(letters(word)) >= self.length]
        return not found, found


class Longest(_Constraint):
    """No word has more than `length` letters (at least 4)."""

    kind: Literal["longest"] = "longest"
    length: Annotated[int, Field(ge=4)]

    def wording(self) -> str:
        return f"No word has more than {self.length} letters."

    def judge(self, text: Text) -> tuple[bool, object]:
        found = [word for word in text.words if len(letters(word)) > self.length]
        return not found, found


class Chain(_Constraint):
    """Every `unit` but the first starts with the last `by` (word or letter) of the one before."""

    kind: Literal["chain"] = "chain"
    unit: Unit
    by: Literal["word", "letter"]

    def wording(self) -> str:
        return (
            f"There are several {self.unit}s, and each after the first begins with "
            f"the last {self.by} of the {self.unit} before it."
        )

    def judge(self, text: Text) -> tuple[bool, object]:
        joints = [(one[-1], two[0]) for one, two in itertools.pairwise(text.split(self.unit))]
        found = [(a, b) for a, b in joints if (a != b if self.by == "word" else a[-1] != b[0])]
        return bool(joints) and not found, found


class Alliteration(_Constraint):
    """`unit` number `number` has at least `run` words in a row that start with `letter`."""

    kind: Literal["alliteration"] = "alliteration"
    unit: Unit
    number: Number
    letter: Letter
    run: Annotated[int, Field(ge=2, le=20)]

    def wording(self) -> str:
        return f'In {self.unit} {self.number}, at least {self.run} words in a row begin with "{self.letter}".'

    def judge(self, text: Text) -> tuple[bool, object]:
        found = "".join(word[0] for word in _nth(text, self.unit, self.number))
        return self.letter * self.run in found, found


class Neighbours(_Constraint):
    """Two words in a row never have the same `differ`: length or initial."""

    kind: Literal["neighbours"] = "neighbours"
    differ: Literal["length", "initial"]

    def wording(self) -> str:
        feature = "length" if self.differ == "length" else "first letter"
        return f"Two words in a row never have the same {feature}, even across sentences and paragraphs."

    def alike(self, one: str, two: str) -> bool:
        return len(letters(one)) == len(letters(two)) if self.differ == "length" else one[0] == two[0]

    def judge(self, text: Text) -> tuple[bool, object]:
        found = [pair for pair in itertools.pairwise(text.words) if self.alike(*pair)]
        return not found, found


class Commas(_Constraint):
    """The text has exactly `times` commas."""

    kind: Literal["commas"] = "commas"
    times: Annotated[int, Field(ge=0)]

    def wording(self) -> str:
        return f"The text has exactly {_several(self.times, 'comma')}."

    def judge(self, text: Text) -> tuple[bool, object]:
        found = text.plain.count(",")
        return found == self.times, found


class Marks(_Constraint):
    """`marks` is a string of all the text's . ! and ? in order."""

    kind: Literal["marks"] = "marks"
    marks: Annotated[str, StringConstraints(pattern=r"^[.!?]+$")]

    def wording(self) -> str:
        return f'All the text\'s ".", "!" and "?" marks, in order, are exactly: {_listed(self.marks)}.'

    def judge(self, text: Text) -> tuple[bool, object]:
        found = "".join(re.findall(r"[.!?]", text.plain))
        return found == self.marks, found


class WordLengths(_Constraint):
    """`lengths` lists the length of each word of `unit` number `number`."""

    kind: Literal["word_lengths"] = "word_lengths"
    unit: Unit
    number: Number
    lengths: Numbers

    def wording(self) -> str:
        return (
            f"The lengths of all the words of {self.unit} {self.number} are, in order: "
            f"{_listed(self.lengths)}."
        )

    def judge(self, text: Text) -> tuple[bool, object]:
        found = [len(letters(word)) for word in _nth(text, self.unit, self.number)]
        return found == self.lengths, found


class LengthCount(_Constraint):
    """Exactly `times` words have `length` letters."""

    kind: Literal["length_count"] = "length_count"
    length: Number
    times: Number

    def wording(self) -> str:
        return f"The number of words of length {self.length}, counting repeats, is exactly {self.times}."

    def judge(self, text: Text) -> tuple[bool, object]:
        found = sum(len(letters(word)) == self.length for word in text.words)
        return found == self.times, found


class InitialCount(_Constraint):
    """Exactly `times` words start with `letter`."""

    kind: Literal["initial_count"] = "initial_count"
    letter: Letter
    times: Number

    def wording(self) -> str:
        return (
            f'The number of words that begin with "{self.letter}", counting repeats, is exactly {self.times}.'
        )

    def judge(self, text: Text) -> tuple[bool, object]:
        found = sum(word[0] == self.letter for word in text.words)
        return found == self.times, found


Constraint = (
    Count | Paragraphs | Lengths | Each | Acrostic | Lipogram | LetterCount | WordCount | WordAt | WordOrder
    | Banned | NoRepeats | Longest | Chain | Alliteration | Neighbours | Commas | Marks | WordLengths
    | LengthCount | InitialCount
)  # fmt: skip
CONSTRAINTS: TypeAdapter[list[Constraint]] = TypeAdapter(
    Annotated[list[Annotated[Constraint, Field(discriminator="kind")]], Field(min_length=1, max_length=99)]
)
