"""Writes grammatical nonsense that has the features of a plan."""

import itertools
import random
from dataclasses import dataclass, field

from pytest_unbenchmaxxed._categories.writing.constraints import Neighbours
from pytest_unbenchmaxxed._categories.writing.lexicon import ADJECTIVES, ADVERBS, NOUNS, PREPOSITIONS, VERBS

_PARTS = {"N": NOUNS, "A": ADJECTIVES, "V": VERBS, "P": PREPOSITIONS, "D": ADVERBS}
_TRIES = 300


class Stuck(Exception):
    """The lexicon cannot meet the plan."""


@dataclass(repr=False)
class Plan:
    lengths: list[int]
    """The number of words in each sentence."""
    acrostic: str = ""
    chain: str = ""
    without: str = ""
    longest: int = 99
    unique: bool = False
    neighbours: Neighbours | None = None
    letters_each: int = 0
    alliterations: dict[int, int] = field(default_factory=dict)
    """By sentence, how many of its opening words share their first letter."""


def write(plan: Plan, rng: random.Random) -> list[list[str]]:
    parts = {
        part: [word for word in words if len(word) <= plan.longest and not set(word) & set(plan.without)]
        for part, words in _PARTS.items()
    }
    sentences: list[list[str]] = []
    for _ in plan.lengths:
        tries = (_sentence(plan, parts, sentences, rng) for _ in range(_TRIES))
        sentence = next(filter(None, tries), None)
        if sentence is None:
            raise Stuck
        sentences.append(sentence)
    return sentences


def _pattern(length: int, rng: random.Random) -> str:
    while True:
        phrases = ["A" * rng.choice((0, 1, 1, 2)) + "N" for _ in range(rng.randint(2, 2 + length // 4))]
        pattern = phrases[0] + rng.choice(("V", "DV")) + "P".join(phrases[1:])
        if len(pattern) == length:
            return pattern


def _sentence(
    plan: Plan, parts: dict[str, list[str]], before: list[list[str]], rng: random.Random
) -> list[str] | None:
    number, earlier = len(before), list(itertools.chain.from_iterable(before))
    used = set(earlier)
    pattern = _pattern(plan.lengths[number], rng)
    words: list[str] = []
    for place, part in enumerate(pattern):
        previous = (words or earlier or [""])[-1]
        pool = [word for word in parts[part] if word not in words and not (plan.unique and word in used)]
        if place == 0 and plan.acrostic:
            pool = [word for word in pool if word[0] == plan.acrostic[number]]
        if place == 0 and plan.chain and previous:
            pool = [x for x in pool if (x == previous if plan.chain == "word" else x[0] == previous[-1])]
        if 0 < place < plan.alliterations.get(number, 0):
            pool = [word for word in pool if word[0] == previous[0]]
        if plan.neighbours and previous:
            pool = [word for word in pool if not plan.neighbours.alike(previous, word)]
        if place == len(pattern) - 1 and plan.letters_each:
            pool = [word for word in pool if len("".join([*words, word])) == plan.letters_each]
        if not pool:
            return None
        words.append(rng.choice([word for word in pool if word not in used] or pool))
    return words
