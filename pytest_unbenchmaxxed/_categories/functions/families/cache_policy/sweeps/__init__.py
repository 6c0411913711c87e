"""Hard caches: a request sweeps over billions of keys, evicting entries that it is about to reach."""

import random

from pytest_unbenchmaxxed._categories.functions.families.cache_policy.sweeps import programs, rules
from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble
from pytest_unbenchmaxxed._categories.functions.families.composition import Composition, bullets, paragraphs


def compose(rng: random.Random, title: str) -> Composition:
    clauses = [
        rules.sizing(rng),
        rules.on_hit(rng),
        rules.overshoot(rng),
        rules.second_verb(rng),
        rules.question(rng),
    ]
    return Composition(
        family="cache_policy",
        title=title,
        spec=_spec(*clauses),
        reference=assemble(programs.STRETCHES, clauses, period=clauses[0].slots["period"]),
        generator=assemble(programs.GENERATOR, clauses),
        naive=assemble(programs.KEY_BY_KEY, clauses),
    )


def _spec(sizing: Clause, on_hit: Clause, overshoot: Clause, verb: Clause, question: Clause) -> str:
    return paragraphs(
        "Write a function `solve(capacity, requests)` that simulates a cache.",
        "The cache is a queue of entries, empty at first, with at most one entry for each key. An entry has "
        f"a key and a grade. Its size is {sizing.sentence}. The free space is `capacity` minus the total "
        "size of the entries.",
        "The requests are handled in order. Each visits the keys from `first` to `last` inclusive, one at a "
        "time: upwards in steps of 1, or downwards if `last` is less than `first`. One visit is completely "
        "done before the next begins. A request is a list in one of these forms:",
        bullets(
            [
                '`["read", first, last, grade]`: a visit to a key that is in the cache at that moment is a '
                "hit. Any other visit is a miss.",
                verb.sentence,
            ]
        ),
        f"**Hits.** A hit never changes the entry's grade. {on_hit.sentence}",
        "**Misses.** A miss makes a new entry with that key and the request's `grade`. If its size is at "
        "most the free space, nothing is evicted. Otherwise entries are evicted from the front of the queue, "
        f"one at a time, until the free space is at least {overshoot.sentence}. In either case the new entry "
        "then joins the back of the queue.",
        "**Result.** Return a list with an item `[hits, x]` for each `read` request, in order: the number of "
        f"its hits, and {question.sentence}.",
        "**Bounds.** All numbers are integers. `capacity` is from 40 to 10^13. There are 0 to 280 requests. "
        "`first` and `last` are from 0 to 10^12, and `grade` is from 1 to 6. A request may visit any number "
        "of keys within these bounds, whatever the capacity.",
    )
