"""What each slot of a suite asks its teacher for: a pure function of the seed."""

import itertools
import math

from pytest_unbenchmaxxed._records import DIFFICULTIES, Difficulty, Recipe
from pytest_unbenchmaxxed._seeds import derive, stream
from pytest_unbenchmaxxed._sources.vocabulary import CONCEPTS, PLACES, TWISTS, VENTURES

_LEVELS = len(DIFFICULTIES)
_DOMAINS = len(VENTURES) * len(PLACES)
# Coprime, so that stepping visits every domain once; over a row, so that both halves of a domain change.
_DOMAIN_STEP = next(step for step in itertools.count(len(VENTURES) + 1) if math.gcd(step, _DOMAINS) == 1)


def difficulties(seed: str, n: int, choice: str) -> list[Difficulty]:
    """`mixed` shuffles each three slots anew, so that no family or category keeps meeting one level."""
    if choice != "mixed":
        return [DIFFICULTIES[DIFFICULTIES.index(choice)]] * n
    return [level for trio in range(math.ceil(n / _LEVELS)) for level in _mixed_trio(seed, trio)][:n]


def _mixed_trio(seed: str, trio: int) -> list[Difficulty]:
    return stream(seed, "difficulties", trio).sample(DIFFICULTIES, _LEVELS)


def draw(seed: str, slot: int, attempt: int, difficulty: Difficulty, turn: int, slots: int) -> Recipe:
    """Each use of a concept takes that concept's next domain, so pairs repeat only when those run out."""
    concepts = list(CONCEPTS[difficulty])
    stream(seed, "concepts", difficulty).shuffle(concepts)
    # Three lanes go round the concepts, a third of the way apart. A mixed suite has one slot of this
    # level in each trio, always in lane 0; a suite of one level fills all three. Both spread evenly.
    trio, place = divmod(slot - 1, _LEVELS)
    lane = (place - _mixed_trio(seed, trio).index(difficulty)) % _LEVELS
    gap = len(concepts) // _LEVELS
    concept = concepts[(trio + lane * gap + attempt) % len(concepts)]

    use = attempt * math.ceil(slots / len(concepts)) + trio // gap
    domain = (stream(seed, "domains", concept).randrange(_DOMAINS) + use * _DOMAIN_STEP) % _DOMAINS
    row, column = divmod(domain, len(VENTURES))
    rng = stream(seed, "recipe", slot, attempt)
    return Recipe(
        seed=derive(seed, "task", slot, attempt),
        difficulty=difficulty,
        domain=f"{VENTURES[column]} {PLACES[row]}",
        concept=concept,
        twist=rng.choice(TWISTS),
        output_type=rng.choice(CONCEPTS[difficulty][concept]),
        turn=turn,
    )
