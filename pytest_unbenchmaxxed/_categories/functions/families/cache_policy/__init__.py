"""A cache with an invented eviction policy. Hard tasks sweep over billions of keys in one request."""

import random
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.functions.families.cache_policy import programs, rules, sweeps
from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._records import Difficulty

_REQUESTS = {"easy": 140, "medium": 2500}
_THINGS = ["map tile", "glyph", "thumbnail", "sound clip", "star chart", "recipe", "texture", "timetable"]


@dataclass(frozen=True, repr=False)
class _Policy:
    get: str
    put: str
    on_miss: Clause
    on_repeat: Clause
    verbs: list[Clause]
    extras: list[Clause]
    order: list[Clause]
    question: Clause

    @property
    def clauses(self) -> list[Clause]:
        return [self.on_miss, self.on_repeat, *self.verbs, *self.extras, *self.order, self.question]

    @property
    def parameters(self) -> str:
        return ", ".join(["capacity", *gather(self.clauses, "parameter"), "requests"])


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    if difficulty == "hard":
        return sweeps.compose(rng, _title(rng))
    policy = _draw(rng, easy=difficulty == "easy")
    return Composition(
        family="cache_policy",
        title=_title(rng),
        spec=_spec(policy, _REQUESTS[difficulty]),
        reference=_program(policy),
        generator=assemble(
            programs.GENERATOR,
            policy.clauses,
            get=policy.get,
            put=policy.put,
            parameters=policy.parameters,
            count=_REQUESTS[difficulty],
            large_cases=0 if difficulty == "easy" else 2,
        ),
    )


def _title(rng: random.Random) -> str:
    return f"The {rng.choice(_THINGS)} cache"


def _draw(rng: random.Random, *, easy: bool) -> _Policy:
    get = rng.choice(["get", "read", "ask", "find", "use", "view", "want", "seek"])
    put = rng.choice(["put", "add", "set", "save", "keep", "file", "post", "give"])
    leading = rng.sample(rules.criteria(rng, get, advanced=not easy), 1 if easy else rng.choice([1, 1, 2]))
    last = rules.last_criterion(rng)
    verb_pool = [rules.dropping(rng), rules.trimming(rng), rules.pinning(rng)]
    extra_pool = [rules.expiry(rng), rules.wear(rng), rules.slack(rng), rules.drag(rng)]
    # A second chance changes only the hits and the last touch, so the order must hinge on the touch.
    if last is rules.LEAST_RECENT and len(leading) == 1 and "hits" not in leading[0].sentence:
        extra_pool.append(rules.second_chance(rng))
    verbs = rng.sample(verb_pool, 0 if easy else rng.randint(1, 2))
    extras = rng.sample(extra_pool, 1 if easy else rng.randint(2, 3))
    ranks = " ".join(gather([*leading, last], "rank"))
    hits_matter = "hits" in ranks or "touched" in ranks or bool(gather(extras, "after_hit"))
    on_miss, on_repeat = rules.on_miss(rng), rules.on_repeat(rng, hits_matter=hits_matter)
    question = rules.question(rng, get)
    return _Policy(get, put, on_miss, on_repeat, verbs, extras, [*leading, last], question)


def _program(policy: _Policy) -> str:
    return assemble(
        programs.SIMULATION,
        policy.clauses,
        get=policy.get,
        put=policy.put,
        parameters=policy.parameters,
        rank=", ".join(gather(policy.order, "rank")),
        order=programs.HEAP,
    )


def _spec(policy: _Policy, most_requests: int) -> str:
    room = next(iter(gather(policy.verbs, "room")), "`capacity`")
    wording = " ".join(clause.sentence for clause in policy.clauses)
    evictable = "Every entry that is not pinned" if "pinned" in wording else "Every entry"
    return paragraphs(
        f"Write a function `solve({policy.parameters})` that simulates a cache.",
        "The cache starts empty and holds at most one entry for each key. An entry has a key, a size and a "
        "hit count. The free space is `capacity` minus the total size of the entries. The requests are "
        "numbered from 0 and handled in order. Each is a list in one of these forms:",
        bullets(
            [
                f'`["{policy.get}", key]`: if the key is in the cache, its entry is hit. Otherwise the '
                f"request is a miss, and {policy.on_miss.sentence}.",
                f'`["{policy.put}", key, size]`: if the key is not in the cache, it is stored with that size '
                f"(this is not a miss). If it is already there, {policy.on_repeat.sentence}.",
                *(verb.sentence for verb in policy.verbs),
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
        numbered(criterion.sentence for criterion in policy.order),
        'Where this text says that an entry is "removed", it leaves the cache too, but that is not an '
        "eviction."
        if "removed" in wording
        else "",
        "**Special rules.** These refine what is said above.",
        bullets(extra.sentence for extra in policy.extras),
        f"**Result.** {policy.question.sentence}",
        "**Bounds.** `capacity` is an integer from 1 to 100000. "
        + "".join(f"{bound} " for bound in gather(policy.clauses, "bound"))
        + f"There are 0 to {most_requests} requests. In a request, a key is an integer from 0 to 9999 and a "
        "size an integer from 1 to 9.",
    )
