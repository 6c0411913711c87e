"""A cache whose order of eviction, requests and special rules are drawn. Hard tasks are `sweeps`."""

import random
import sys
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import (
    Cases,
    Draft,
    Pool,
    Rule,
    bullets,
    numbered,
    paragraphs,
    python_task,
)
from pytest_unbenchmaxxed._families.python import sweeps
from pytest_unbenchmaxxed._records import Recipe

THINGS = ["map tile", "glyph", "thumbnail", "sound clip", "star chart", "recipe", "texture", "timetable"]
UNCHANGED, HIT = 0, -1
"""What a rule returns in place of a size to store."""


class CacheEntry:
    def __init__(self, key: int, size: int = 1, stored: int = 0, hits: int = 0) -> None:
        self.key, self.size, self.hits, self.touched = key, size, hits, 0
        self.stored = self.last_used = stored
        self.rank: tuple[int, ...] = ()


class RankedCache:
    """`ranks` is sorted, and has the rank of each entry that can be evicted. A rank ends with the key."""

    def __init__(self, capacity: int, criteria: Sequence["Criterion"]) -> None:
        self.capacity = self.free = capacity
        self.criteria, self.request, self.touches = criteria, 0, 0
        self.entries: dict[int, CacheEntry] = {}
        self.ranks: list[tuple[int, ...]] = []
        self.pinned: dict[int, int] = {}
        self.times_evicted: Counter[int] = Counter()
        self.upcoming: defaultdict[int, list[int]] = defaultdict(list)
        """For each key, the numbers of the requests still to ask for it, latest first."""
        self.evictions: list[tuple[int, CacheEntry]] = []

    def add(self, entry: CacheEntry) -> None:
        self.entries[entry.key] = entry
        self.free -= entry.size
        self.touch(entry)

    def touch(self, entry: CacheEntry) -> None:
        entry.touched = self.touches = self.touches + 1
        self.rerank(entry)

    def rerank(self, entry: CacheEntry) -> None:
        if entry.rank:
            del self.ranks[bisect_left(self.ranks, entry.rank)]
            entry.rank = ()
        if entry.key in self.entries and entry.key not in self.pinned:
            entry.rank = (*[criterion(entry, self) for criterion in self.criteria], entry.key)
            insort(self.ranks, entry.rank)

    def remove(self, entry: CacheEntry) -> None:
        del self.entries[entry.key]
        self.pinned.pop(entry.key, None)
        self.free += entry.size
        self.rerank(entry)

    def evict(self, entry: CacheEntry) -> None:
        self.remove(entry)
        self.times_evicted[entry.key] += 1
        self.evictions.append((self.request, entry))

    def chosen(self) -> CacheEntry:
        return self.entries[self.ranks[0][-1]]


Criterion = Callable[[CacheEntry, RankedCache], int]
"""The entry with the lowest result is evicted first."""
Question = Callable[[RankedCache, list[int], list[int]], object]
"""Also gets the size that each lookup found, or 0, and the free space after each request."""


class CacheVerb(NamedTuple):
    """A further kind of request. `weight` is how often the generator draws it."""

    name: str
    act: Callable[[RankedCache, int], None]
    weight: int = 1


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    if recipe.difficulty == "hard":
        return sweeps.compose(rng, draw_title(rng))
    medium = recipe.difficulty == "medium"

    def eviction_round(cache: RankedCache) -> None:
        victim = cache.chosen()
        if spared:
            while spared(victim):
                victim.hits = 0
                cache.touch(victim)
                victim = cache.chosen()
        cache.evict(victim)
        if dragged and (key := dragged(victim.key)) in cache.entries and key not in cache.pinned:
            cache.evict(cache.entries[key])

    def store(cache: RankedCache, key: int, size: int) -> None:
        if size + sum(cache.pinned.values()) > cache.capacity:
            return
        if size > cache.free:
            while cache.ranks and cache.free < (overshoot(size) if overshoot else size):
                eviction_round(cache)
        cache.add(CacheEntry(key, size, cache.request))

    def hit(cache: RankedCache, entry: CacheEntry) -> None:
        entry.hits += 1
        entry.last_used = cache.request
        cache.touch(entry)
        if worn and worn(entry):
            cache.remove(entry)

    def solve(capacity: int, *given: Any) -> object:
        cache, requests = RankedCache(capacity, ranking), given[-1]
        for number in reversed(range(len(requests))):
            if requests[number][0] == get:
                cache.upcoming[requests[number][1]].append(number)
        misses: Counter[int] = Counter()
        found, spaces = [], []
        for number, (verb, key, *size) in enumerate(requests):
            cache.request = number
            if lives_from and (born := number - given[0] - 1) >= 0:
                # Only the entry that was named by that request can have begun its lifetime then.
                entry = cache.entries.get(requests[born][1])
                if entry and lives_from(entry) == born:
                    cache.remove(entry)
            entry = cache.entries.get(key)
            if verb == get:
                cache.upcoming[key].pop()
                found.append(entry.size if entry else 0)
                misses[key] += not entry
                wanted = HIT if entry else on_miss.code(key, misses[key])
            elif verb == put:
                wanted = on_repeat.code(entry.size, size[0]) if entry else size[0]
            elif actions:
                wanted = UNCHANGED
                actions[verb](cache, key)
            if entry and wanted == HIT:
                hit(cache, entry)
            elif wanted != UNCHANGED:
                if entry:
                    cache.remove(entry)
                store(cache, key, wanted)
            spaces.append(cache.free)
        return question.code(cache, found, spaces)

    get = rng.choice(["get", "read", "ask", "find", "use", "view", "want", "seek"])
    put = rng.choice(["put", "add", "set", "save", "keep", "file", "post", "give"])
    cap, modulus, bulky = rng.randint(2, 4), rng.randint(2, 5), rng.randint(2, 3)
    groups = [
        hit_criteria(cap),
        size_criteria(bulky),
        key_criteria(modulus),
        *[history_criteria(get)] * medium,
    ]
    order = rng.sample([rng.choice(group) for group in groups], rng.choice([1, 1, 2]) if medium else 1)
    least_recent, *others = last_criteria()
    order.append(rng.choice([least_recent, least_recent, *others]))
    ranking, hinges_on = [rule.code for rule in order], " ".join(rule.sentence for rule in order)
    drop, width = rng.choice(["drop", "erase", "purge", "void"]), rng.randint(1, 3)
    trim, pin = rng.choice(["trim", "shed", "thin", "prune"]), rng.choice(["pin", "lock", "hold", "guard"])
    offered_verbs = further_verbs((drop, trim, pin), width, rng.randint(1, 2), eviction_round)
    renewed, limit, slack = rng.random() < 0.5, rng.randint(3, 4), rng.randint(1, 4)
    offset = rng.choice([1, -1]) * rng.randint(1, 4)
    # A second chance changes only the hits and the last touch, so the order must hinge on the touch.
    may_spare = order[1] is least_recent and "hits" not in hinges_on
    offered = special_rules(renewed, limit, slack, offset, rng.choice([1, 1, 2]) if may_spare else 1)
    verbs = rng.sample(offered_verbs, rng.randint(1, 2)) if medium else []
    extras = rng.sample(offered if may_spare else offered[:-1], rng.randint(2, 3) if medium else 1)
    lives_from, worn, overshoot, dragged, spared = (rule.code if rule in extras else None for rule in offered)
    on_miss = rng.choice(miss_rules(rng.randint(2, 5), rng.randint(1, 3), rng.randint(2, 3)))
    hits_matter = bool(worn) or "hits" in hinges_on or "touched" in hinges_on
    nothing, as_hit, *replacing = repeat_rules()
    on_repeat = rng.choice([nothing, *[as_hit] * hits_matter, *replacing])
    question = rng.choice(questions(get, rng.randint(2, 30), rng.randint(2, 9)))
    further = [verb.code for verb in verbs]
    actions = {verb.name: verb.act for verb in further}

    verb_forms, special = [verb.sentence for verb in verbs], bullets(rule.sentence for rule in extras)
    wording = " ".join([on_repeat.sentence, hinges_on, special, *verb_forms])
    room = "`capacity` minus the total size of the pinned entries" if pin in actions else "`capacity`"
    evictable = "Every entry that is not pinned" if pin in actions else "Every entry"
    spec = paragraphs(
        f"Write a function `solve(capacity, {'lifetime, ' if lives_from else ''}requests)` that simulates a "
        "cache.",
        "The cache starts empty and holds at most one entry for each key. An entry has a key, a size and a "
        "hit count. The free space is `capacity` minus the total size of the entries. The requests are "
        "numbered from 0 and handled in order. Each is a list in one of these forms:",
        bullets(
            [
                f'`["{get}", key]`: if the key is in the cache, its entry is hit. Otherwise the request is a '
                f"miss, and {on_miss.sentence}.",
                f'`["{put}", key, size]`: if the key is not in the cache, it is stored with that size '
                f"(this is not a miss). If it is already there, {on_repeat.sentence}.",
                *verb_forms,
            ]
        ),
        "**Hits.** A hit adds 1 to the entry's hit count."
        + (" An entry is touched when it is stored and whenever it is hit." if "touched" in wording else ""),
        f"**Storing.** If the size is greater than {room}, nothing is stored and nothing is evicted. "
        "Otherwise eviction rounds take place, one at a time, for as long as the free space is less than the "
        "size. Only then does the new entry go in, with a hit count of 0.",
        f"**Evicting.** {evictable} can be evicted. A round chooses one of them and evicts it: the entry "
        "leaves the cache. It chooses by these criteria, each of which only breaks the ties left by those "
        "before it:",
        numbered(rule.sentence for rule in order),
        'Where this text says that an entry is "removed", it leaves the cache too, but that is not an '
        "eviction."
        if "removed" in wording
        else "",
        "**Special rules.** These refine what is said above.",
        special,
        f"**Result.** {question.sentence}",
        "**Bounds.** `capacity` is an integer from 1 to 100000. "
        + ("`lifetime` is an integer from 1 to 10000. " if lives_from else "")
        + f"There are 0 to {2500 if medium else 140} requests. In a request, a key is an integer from 0 to "
        "9999 and a size an integer from 1 to 9.",
    )
    mix = [verb.name for verb in further for _ in range(verb.weight)]
    expires = bool(lives_from)
    return python_task(
        draw_title(rng), spec, solve, lambda rng: cases(rng, get, put, trim, mix, expires, medium)
    )


def draw_title(rng: random.Random) -> str:
    return f"The {rng.choice(THINGS)} cache"


def cases(
    rng: random.Random, get: str, put: str, trim: str, mix: list[str], expires: bool, large: bool
) -> Cases:
    def case(count: int, keys: int, capacity: int, largest: int, filling: int = 0) -> list[Any]:
        lifetime = rng.randint(count // 2, count) if filling else rng.randint(1, 4 + count // 2)
        verbs = [get] * (5 if filling else rng.randint(5, 12)) + [put] * 9 + mix
        asked, loyalty = rng.randrange(keys), rng.choice([0, 0.2, 0.5])
        requests: list[list[Any]] = []
        seen = [asked]
        for number, verb in enumerate(rng.choices(verbs, k=count)):
            key = rng.randrange(keys)
            known = seen[-1 - int(rng.random() ** 3 * len(seen))] if rng.random() < 0.7 else key
            if number < filling or verb == put:
                seen.append(key)
                requests.append([put, key, rng.randint(1, largest)])
            elif verb == get:
                # Some keys are asked for again and again, so that hit counts grow.
                asked = asked if rng.random() < loyalty else known
                requests.append([verb, asked])
            else:
                requests.append([verb, rng.choice([1, 1, 2, 3]) if verb == trim else known])
        return [capacity, lifetime, requests] if expires else [capacity, requests]

    yield case(0, 1, rng.randint(1, 9), 1)
    yield case(1, 3, rng.randint(1, 9), 3)
    yield case(12, 4, 1, 2)
    yield case(25, 6, rng.randint(4, 8), 9)
    for _ in range(8):
        yield case(rng.randint(7, 12), 7, rng.randint(4, 6), 4)
    for _ in range(28):
        largest, room = rng.choice([2, 3, 4, 6]), rng.randint(3, 7)
        yield case(rng.randint(60, 140), room + rng.randint(3, 12), room * (largest + 1) // 2, largest)
    for _ in range(2 * large):
        largest = rng.randint(3, 9)
        yield case(2500, 3750, 400 * (largest + 1), largest, filling=1000)


def sample(*criteria: Criterion) -> RankedCache:
    """For the examples: a full cache, whose entries are listed in the order of their last touch."""
    cache = RankedCache(10, criteria)
    cache.times_evicted.update([4, 4, 6, 7])
    cache.upcoming.update({4: [12], 5: [20, 11], 6: [16, 15, 14]})
    for key, size, stored, hits in (5, 3, 2, 4), (4, 1, 3, 9), (7, 4, 0, 0), (6, 2, 1, 3):
        cache.add(CacheEntry(key, size, stored, hits))
    return cache


def evicts(*keys: int) -> Callable[[Criterion], bool]:
    """For the examples: a criterion puts the sample in this order, if ties go to the smaller key."""
    return lambda criterion: tuple(rank[-1] for rank in sample(criterion).ranks) == keys


@Pool
def hit_criteria(cap: int = 3) -> Iterator[Rule[Criterion]]:
    yield Rule("the entry with the fewest hits", lambda entry, cache: entry.hits, evicts(7, 6, 5, 4))
    yield Rule("the entry with the most hits", lambda entry, cache: -entry.hits, evicts(4, 5, 6, 7))
    yield Rule(
        f"the entry with the fewest hits, where any count above {cap} is taken as {cap}",
        lambda entry, cache: min(entry.hits, cap),
        evicts(7, 4, 5, 6),
    )


@Pool
def size_criteria(bulky: int = 3) -> Iterator[Rule[Criterion]]:
    yield Rule("the entry with the largest size", lambda entry, cache: -entry.size, evicts(7, 5, 6, 4))
    yield Rule("the entry with the smallest size", lambda entry, cache: entry.size, evicts(4, 6, 5, 7))
    yield Rule(
        f"an entry of size {bulky} or more before a smaller one",
        lambda entry, cache: entry.size < bulky,
        evicts(5, 7, 4, 6),
    )


@Pool
def key_criteria(modulus: int = 3) -> Iterator[Rule[Criterion]]:
    yield Rule(
        f"the entry with the smallest `key mod {modulus}`",
        lambda entry, cache: entry.key % modulus,
        evicts(6, 4, 7, 5),
    )
    yield Rule(
        f"an entry whose key is a multiple of {modulus} (as 0 is) before one whose key is not",
        lambda entry, cache: entry.key % modulus != 0,
        evicts(6, 4, 5, 7),
    )


@Pool
def history_criteria(get: str = "get") -> Iterator[Rule[Criterion]]:
    yield Rule(
        "the entry whose key has been evicted the fewest times so far",
        lambda entry, cache: cache.times_evicted[entry.key],
        evicts(5, 6, 7, 4),
    )
    yield Rule(
        f"the entry whose key is named by the fewest `{get}` requests that come after the current "
        "request (the policy can see the future)",
        lambda entry, cache: len(cache.upcoming[entry.key]),
        evicts(7, 4, 5, 6),
    )
    yield Rule(
        f"the entry whose key has its next `{get}` request farthest in the future (keys with no "
        "later one count as farthest of all, and tie with each other)",
        lambda entry, cache: -(cache.upcoming[entry.key] or [sys.maxsize])[-1],
        evicts(7, 6, 4, 5),
    )


@Pool
def last_criteria() -> Iterator[Rule[Criterion]]:
    """These leave no tie."""
    yield Rule("the entry touched longest ago", lambda entry, cache: entry.touched, evicts(5, 4, 7, 6))
    yield Rule("the entry touched most recently", lambda entry, cache: -entry.touched, evicts(6, 7, 4, 5))
    yield Rule("the entry stored earliest", lambda entry, cache: entry.stored, evicts(7, 6, 5, 4))
    yield Rule("the entry stored latest", lambda entry, cache: -entry.stored, evicts(4, 5, 6, 7))
    yield Rule("the entry with the smallest key", lambda entry, cache: entry.key, evicts(4, 5, 6, 7))
    yield Rule("the entry with the largest key", lambda entry, cache: -entry.key, evicts(7, 6, 5, 4))


@Pool
def miss_rules(modulus: int = 3, size: int = 2, nth: int = 2) -> Iterator[Rule[Callable[[int, int], int]]]:
    """From the key and its misses, the size to store."""
    yield Rule(
        "the cache does not change", lambda key, misses: UNCHANGED, lambda rule: rule(5, 2) == UNCHANGED
    )
    yield Rule(
        f"the key is then stored with size {size}", lambda key, misses: size, lambda rule: rule(5, 1) == 2
    )
    yield Rule(
        f"the key is then stored with size `1 + (key mod {modulus})`",
        lambda key, misses: 1 + key % modulus,
        lambda rule: rule(5, 1) == 3,
    )
    yield Rule(
        "if the number of misses on this key since the very first request, this one included, is a "
        f"multiple of {nth}, the key is then stored with size {size}",
        lambda key, misses: size if misses % nth == 0 else UNCHANGED,
        lambda rule: [rule(5, 3), rule(5, 4)] == [UNCHANGED, 2],
    )


@Pool
def repeat_rules() -> Iterator[Rule[Callable[[int, int], int]]]:
    """From the old size and the given one, the size to store."""
    replaced = "its entry is first removed (whether or not the new one can be stored), and the key is then"
    yield Rule("nothing happens", lambda old, given: UNCHANGED, lambda rule: rule(2, 3) == UNCHANGED)
    yield Rule(
        "its entry is hit instead, and keeps its old size",
        lambda old, given: HIT,
        lambda rule: rule(2, 3) == HIT,
    )
    yield Rule(
        f"{replaced} stored with the given size", lambda old, given: given, lambda rule: rule(3, 2) == 2
    )
    yield Rule(
        f"{replaced} stored with the sum of the old size and the given size",
        lambda old, given: old + given,
        lambda rule: rule(3, 2) == 5,
    )
    yield Rule(
        f"nothing happens unless the given size is larger than the entry's; in that case {replaced} "
        "stored with the given size",
        lambda old, given: given if given > old else UNCHANGED,
        lambda rule: [rule(2, 2), rule(2, 3)] == [UNCHANGED, 3],
    )


@Pool
def special_rules(
    renewed: bool = True, limit: int = 3, slack: int = 2, offset: int = 1, needed: int = 2
) -> Iterator[Rule[Callable[[Any], Any]]]:
    """Each acts in a place of its own, so `compose` names them by their order."""
    used = CacheEntry(0, stored=4)
    used.last_used = 6
    yield Rule(
        f"Entries expire. An entry that was {'stored or last hit' if renewed else 'stored'} during request "
        "`i` is removed, if it is still there, just before request `i + lifetime + 1` is handled (so not at "
        f"all if there is no such request).{'' if renewed else ' Hits do not postpone this.'}",
        lambda entry: entry.last_used if renewed else entry.stored,
        lambda lives_from: lives_from(used) == 6,
    )
    yield Rule(
        f"Entries wear out. When a hit brings an entry's hit count to {limit}, the entry is removed "
        "straight after that hit.",
        lambda entry: entry.hits == limit,
        lambda worn: [worn(CacheEntry(0, hits=hits)) for hits in (2, 3)] == [False, True],
    )
    yield Rule(
        "Eviction overshoots. When a new entry does not fit, eviction rounds go on for longer: they stop "
        f"only once the free space is at least its size plus {slack}, or nothing is left that "
        "can be evicted. An entry that fits from the start causes no eviction.",
        lambda size: size + slack,
        lambda overshoot: overshoot(5) == 7,
    )
    yield Rule(
        "Entries drag each other out. When a round evicts the chosen entry, with key `k`, the entry with "
        f"key `k {'+' if offset > 0 else '-'} {abs(offset)}` is evicted straight after it, in the same "
        "round, if it is there and can be evicted. That second eviction drags nothing further.",
        lambda key: key + offset,
        lambda dragged: dragged(5) == 6,
    )
    yield Rule(
        f"Used entries get a second chance. If the entry chosen in a round has a hit count of {needed} or "
        "more, it is not evicted: its hit count is set to 0, it is touched, and the round chooses again "
        "(possibly the same entry), until it evicts one.",
        lambda entry: entry.hits >= needed,
        lambda spared: [spared(CacheEntry(0, hits=hits)) for hits in (1, 2, 3)] == [False, True, True],
    )


@Pool
def further_verbs(
    names: Sequence[str] = ("drop", "trim", "pin"),
    width: int = 2,
    limit: int = 1,
    eviction_round: Callable[[RankedCache], None] = lambda cache: cache.evict(cache.chosen()),
) -> Iterator[Rule[CacheVerb]]:
    def evictable_after(verb: CacheVerb, *arguments: int) -> list[int]:
        cache = sample()
        for argument in arguments:
            verb.act(cache, argument)
        return [key for (key,) in cache.ranks]

    def drop(cache: RankedCache, first: int) -> None:
        for key in range(first, first + width):
            if key in cache.entries:
                cache.remove(cache.entries[key])

    keys = "this key" if width == 1 else f"a key from `key` to `key + {width - 1}` inclusive"
    yield Rule(
        f'`["{names[0]}", key]`: any entry with {keys} is removed.',
        CacheVerb(names[0], drop),
        lambda verb: evictable_after(verb, 5) == [4, 7],
    )

    def trim(cache: RankedCache, count: int) -> None:
        for _ in range(count):
            if cache.ranks:
                eviction_round(cache)

    yield Rule(
        f'`["{names[1]}", count]`, with `count` from 1 to 3: that many eviction rounds take place. A round '
        "with nothing that can be evicted does nothing.",
        CacheVerb(names[1], trim),
        lambda verb: [evictable_after(verb, 3), evictable_after(verb, 3, 2)] == [[7], []],
    )

    def pin(cache: RankedCache, key: int) -> None:
        if key in cache.entries and key not in cache.pinned:
            cache.pinned[key] = cache.entries[key].size
            cache.rerank(cache.entries[key])
            if len(cache.pinned) > limit:
                del cache.pinned[oldest := next(iter(cache.pinned))]
                cache.rerank(cache.entries[oldest])

    yield Rule(
        f'`["{names[2]}", key]`: if the key is in the cache and its entry is not pinned, the entry becomes '
        f"pinned; otherwise nothing happens. If that makes {limit + 1} pinned entries, the one that has been "
        "pinned longest is unpinned. Pinning and unpinning change nothing else about an entry. A pinned "
        "entry cannot be evicted; if it leaves the cache in another way, the pin ends.",
        CacheVerb(names[2], pin, weight=2),
        lambda verb: evictable_after(verb, 5, 6, 9) == [4, 5, 7],
    )


@Pool
def questions(get: str = "get", miss_fee: int = 10, eviction_fee: int = 2) -> Iterator[Rule[Question]]:
    ended = sample()
    for request, key in (8, 7), (9, 4):
        ended.request = request
        ended.evict(ended.entries[key])
    past = ended, [3, 0], [0, 4, 5]
    yield Rule(
        "Return the list of the keys of the evicted entries, in the order of their eviction.",
        lambda cache, found, spaces: [entry.key for _, entry in cache.evictions],
        lambda ask: ask(*past) == [7, 4],
    )
    yield Rule(
        "Return a list with one item `[i, key]` for each eviction, in order: the number of the "
        "request during which it happened, and the evicted key.",
        lambda cache, found, spaces: [[request, entry.key] for request, entry in cache.evictions],
        lambda ask: ask(*past) == [[8, 7], [9, 4]],
    )
    yield Rule(
        f"Return a list with one integer for each `{get}` request, in order: the size of the entry "
        "that it hit, or 0 for a miss.",
        lambda cache, found, spaces: found,
        lambda ask: ask(*past) == [3, 0],
    )
    yield Rule(
        "Return a list with one integer for each request, in order: the free space just after it.",
        lambda cache, found, spaces: spaces,
        lambda ask: ask(*past) == [0, 4, 5],
    )
    yield Rule(
        f"Return the total bill, an integer. Each miss costs {miss_fee}, each eviction costs the "
        f"entry's key plus {eviction_fee} times its size, and nothing else costs anything.",
        lambda cache, found, spaces: (
            miss_fee * found.count(0)
            + sum(each.key + eviction_fee * each.size for _, each in cache.evictions)
        ),
        lambda ask: ask(*past) == 31,
    )
    yield Rule(
        'Return a map with two items: `"evictions"`, the number of evictions, and `"kept"`, a list '
        "with `[key, hit count]` for each entry in the cache at the end, in increasing order of key.",
        lambda cache, found, spaces: {
            "evictions": len(cache.evictions),
            "kept": sorted([entry.key, entry.hits] for entry in cache.entries.values()),
        },
        lambda ask: ask(*past) == {"evictions": 2, "kept": [[5, 4], [6, 3]]},
    )
