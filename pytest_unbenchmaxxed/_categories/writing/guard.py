"""Spots text that is no honest attempt, which would pass every prohibition for free."""

import re
from collections import Counter

from pytest_unbenchmaxxed._categories.writing.lexicon import KNOWN
from pytest_unbenchmaxxed._categories.writing.text import Text, letters

MAX_CHARACTERS = 20_000
_PHRASE = 4
_UNPRONOUNCEABLE = re.compile(r"[^a-z]|^[^aeiouy]+$|[^aeiouy]{6}|(.)\1\1|q[^u]|[aeiou]{4}|^[b-hj-z]$")
_ENDING = re.compile(r"(?:'s|s|es|d|ed|ing|ly|er)$")


def degeneracy(text: Text, fewest_words: int, prompt: str) -> str | None:
    """Why the text scores zero, if it does."""
    words = text.words
    if len(words) < fewest_words:
        return f"it has fewer than {fewest_words} words"
    if len(text.plain) > MAX_CHARACTERS:
        return f"it has more than {MAX_CHARACTERS:,} characters"
    phrases = _phrases(words)
    if _is_repetitive(words) or len(set(phrases)) < 0.5 * len(phrases):
        return "it is mostly repetition"
    if _is_salad(set(words)):
        return "it is not English"
    asked = set(_phrases(Text(prompt).words))
    return "it copies the prompt" if sum(each in asked for each in phrases) > 0.5 * len(phrases) else None


def _phrases(words: list[str]) -> list[tuple[str, ...]]:
    return [tuple(words[start : start + _PHRASE]) for start in range(len(words) - _PHRASE + 1)]


def _is_repetitive(words: list[str]) -> bool:
    # Any long text repeats its words, so variety is judged on the opening.
    opening = words[:150]
    return len(set(opening)) < 0.3 * len(opening) or max(Counter(words).values()) > len(words) / 3


def _is_salad(vocabulary: set[str]) -> bool:
    unpronounceable = sum(bool(_UNPRONOUNCEABLE.search(letters(word))) for word in vocabulary)
    # Random letters often make a word of one or two, so those prove nothing.
    known = sum(len(word) > 2 and bool({word, _ENDING.sub("", word)} & KNOWN) for word in vocabulary)
    return unpronounceable > 0.25 * len(vocabulary) or known < 0.08 * len(vocabulary)
