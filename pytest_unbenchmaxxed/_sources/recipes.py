"""What each slot of a suite asks its teacher for: a pure function of the seed."""

import itertools
import math

from pytest_unbenchmaxxed._records import DIFFICULTIES, Difficulty, Recipe
from pytest_unbenchmaxxed._seeds import derive, stream

VENTURES = (
    "a ferry service", "a seed bank", "a guild of bell-ringers", "a night market", "a lighthouse network",
    "a courier relay", "a beekeepers' union", "a glassworks", "a lending library", "a salvage yard",
    "a tea auction", "a weather bureau", "a puppet theatre", "a system of canal locks", "a mushroom farm",
    "a customs house", "a clock repair shop", "a cable-car line", "a bathhouse", "a mapmakers' office",
    "a grain exchange", "a signal-flag school", "a dye works", "a fishing cooperative", "a fire watch",
    "an observatory", "a travelling circus", "a mint", "an apothecary", "a rope-bridge crew",
    "a printing house", "an ice depot", "a falconry", "a water court", "a kite tournament",
    "a bakery chain", "a pneumatic post", "a quarry", "a weaving mill", "an animal hospital",
    "a radio station", "a pottery kiln", "a lost-property office", "an orchard trust", "a toll authority",
    "a choir school", "a battery exchange", "a museum storeroom", "a sled racing league", "a spice caravan",
    "a shipwright's dock", "an election office", "a lantern festival", "a pawnshop", "a cheese cellar",
    "a drone hangar", "a translators' bureau", "a windmill collective", "a field kitchen", "a mosaic studio",
)  # fmt: skip

PLACES = (
    "on a tidally locked moon", "in a city that walks", "inside a hollow glacier", "on a chain of sky isles",
    "in a drowned cathedral town", "aboard a generation ship", "on the rim of a volcano", "in a salt desert",
    "in a forest canopy", "on the back of a giant turtle", "in an ocean trench", "in a clockwork republic",
    "along an endless staircase", "in a town with two calendars", "on a ring-shaped world", "in a fog delta",
    "in an ant metropolis", "among drifting rafts", "in a mined-out comet", "on a train that never stops",
    "in a valley of echoes", "under a frozen sea", "in a kingdom without coins", "on a migrating sandbank",
    "in a vertical village", "in a maze of hedges", "on a storm-chasing airship", "in a coral principality",
    "in a land of six seasons", "in a cave lit by glow-worms", "on a bridge between two empires",
    "in a monastery of robots", "at a polar trading post", "in a paper city", "on a terraced asteroid",
    "in a swamp on stilts", "in a country that moves its capital", "at the foot of a space lift",
    "in a town inside a dam", "on an island that sinks each night", "in a burrow federation",
    "in a mirror-lit canyon", "on a steppe of nomads", "in a domed Martian suburb", "in a geyser field",
    "in a harbour of retired pirates", "in a duchy ruled by lottery", "inside a fossil whale",
    "on a river that flows both ways", "in a colony of sentient crows", "in an abandoned amusement park",
    "on a magnetic plateau", "in a town of lifelong twins", "in a bamboo archipelago", "in a crater lake",
    "at an oasis that wanders", "in a toymaker's attic", "on a solar-sail convoy", "in a walled night garden",
    "in a borderland of rival wizards",
)  # fmt: skip

_NUMBER = ("an integer", "a pair of integers", "a list of integers, one for each query or step")
_STATE = (
    "a list of integers",
    "a dict from names to integers",
    "a list of [name, integer] pairs",
    "a string",
)
_ORDER = ("a list of positions", "a list of names in a stated order", "a list of lists")
_TEXT = ("a string", "a list of strings", "a dict from strings to integers")
_COUNT = ("an integer, modulo a stated number", "a list of integers, modulo a stated number")
_QUERIES = ("a list of integers, one for each query", "a list of booleans, one for each query")

# Each level has its own concepts, as many as the others and a multiple of three; `recipes` relies on it.
CONCEPTS: dict[Difficulty, dict[str, tuple[str, ...]]] = {
    "easy": {
        "counting by category": _STATE,
        "a running balance": _NUMBER,
        "runs of equal items": _STATE,
        "sorting by several keys": _ORDER,
        "a small state machine": _STATE,
        "parsing a compact notation": _TEXT,
        "a walk on a grid": _NUMBER,
        "undo with a stack": _STATE,
        "serving a queue": _ORDER,
        "removing duplicates": _ORDER,
        "tiered prices": _NUMBER,
        "check digits": _TEXT,
        "a mixed-radix number system": _TEXT,
        "clock and calendar arithmetic": _NUMBER,
        "comparing neighbours in a sequence": _NUMBER,
        "merging two records": _STATE,
        "a substitution code": _TEXT,
        "tallying votes": _ORDER,
        "filling containers in order": _STATE,
        "rotating and reflecting a table": ("a list of lists", "a list of strings"),
        "laying out text": ("a string", "a list of strings"),
        "set operations on memberships": _ORDER,
        "scoring a game": _STATE,
        "dividing with remainders": _STATE,
        "overlap of a few intervals": _NUMBER,
        "following a chain of references": _ORDER,
        "bit flags": _NUMBER,
        "matching brackets": _NUMBER,
        "taking turns in a circle": _ORDER,
        "validating records against rules": _ORDER,
    },
    "medium": {
        "a sliding window": _NUMBER,
        "prefix sums with a hash map": _NUMBER,
        "two pointers": _NUMBER,
        "binary search on the answer": _NUMBER,
        "a monotonic stack": _NUMBER,
        "event simulation with a heap": _STATE,
        "a sweep over intervals": _NUMBER,
        "breadth-first search on a grid": _NUMBER,
        "union-find": _QUERIES,
        "topological order": _ORDER,
        "dynamic programming along a sequence": _NUMBER,
        "a knapsack": _NUMBER,
        "a greedy exchange argument": _NUMBER,
        "a trie": _TEXT,
        "difference arrays": _STATE,
        "shortest paths with weights": _NUMBER,
        "totals over subtrees": _NUMBER,
        "finding a cycle to skip ahead": _STATE,
        "a recursive grammar": _TEXT,
        "a cache eviction policy": _STATE,
        "a sieve over divisors": _NUMBER,
        "counting paths": _COUNT,
        "merging many sorted streams": _ORDER,
        "two-dimensional prefix sums": _QUERIES,
        "two-colouring a graph": _NUMBER,
        "a running median": _NUMBER,
        "a linked list with deletions": _ORDER,
        "the cycles of a permutation": _ORDER,
        "sorted lookups with bisection": _QUERIES,
        "rewriting with a stack": _TEXT,
    },
    "hard": {
        "a segment tree with lazy updates": _QUERIES,
        "a Fenwick tree over compressed coordinates": _NUMBER,
        "shortest paths over an enlarged state": _NUMBER,
        "dynamic programming over subsets": _NUMBER,
        "dynamic programming over digits": _COUNT,
        "rerooting a tree": _NUMBER,
        "binary lifting": _QUERIES,
        "strongly connected components": _NUMBER,
        "bridges and cut vertices": _QUERIES,
        "offline queries with union-find": _QUERIES,
        "dynamic programming with a monotonic queue": _NUMBER,
        "matrix powers of a recurrence": _COUNT,
        "borders and periods of strings": _NUMBER,
        "an automaton over many patterns": _COUNT,
        "inclusion and exclusion": _COUNT,
        "meeting in the middle": _NUMBER,
        "a greedy choice that can be taken back": _NUMBER,
        "a sweep with an ordered structure": _NUMBER,
        "merging small sets into large ones": _NUMBER,
        "union-find with relative offsets": _QUERIES,
        "a minimum spanning tree and its bottlenecks": _QUERIES,
        "summing each element's contribution to all ranges": _COUNT,
        "an Euler tour with range queries": _QUERIES,
        "divide and conquer over pairs": _NUMBER,
        "a two-player game solved backwards": _QUERIES,
        "a linear basis over XOR": _QUERIES,
        "the lower envelope of lines": _NUMBER,
        "weighted interval scheduling": _NUMBER,
        "queries on a sequence too long to expand": _QUERIES,
        "simultaneous congruences": _NUMBER,
    },
}

TWISTS = (
    "the ends wrap around",
    "ties are settled by an unusual but exact rule",
    "one kind of item reverses the usual rule",
    "a limited number of exceptions may be made",
    "values wear down as time or distance passes",
    "every k-th item or step follows a different rule",
    "a choice has a cooldown before it can be made again",
    "two kinds of item must alternate",
    "crossing a threshold changes the rules from then on",
    "some entries cancel earlier ones",
    "the cost of a step depends on the step before",
    "amounts are capped, and the excess goes somewhere else",
    "some items are wildcards",
    "odd and even positions behave differently",
    "effects arrive after a delay",
    "items belong to groups, each with its own quota",
    "the runner-up matters, not the best",
    "certain pairs may not be next to each other",
    "a repeat counts for less than the first occurrence",
    "going backwards is allowed, at a different price",
    "a marker resets part of the state, but not all of it",
    "exactly one item must be left out",
    "some items are locked until another has been used",
    "a streak earns a bonus that a single miss ends",
)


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
