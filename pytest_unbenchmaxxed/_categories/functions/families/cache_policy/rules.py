"""The rules and questions that a cache policy is drawn from."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause

LEAST_RECENT = Clause("the entry touched longest ago", rank="entry.touched")


def last_criterion(rng: random.Random) -> Clause:
    """One that leaves no tie."""
    return rng.choice(
        [
            LEAST_RECENT,
            LEAST_RECENT,
            Clause("the entry touched most recently", rank="-entry.touched"),
            Clause("the entry stored earliest", rank="entry.stored"),
            Clause("the entry stored latest", rank="-entry.stored"),
            Clause("the entry with the smallest key", rank="entry.key"),
            Clause("the entry with the largest key", rank="-entry.key"),
        ]
    )


def criteria(rng: random.Random, get: str, *, advanced: bool) -> list[Clause]:
    """Criteria that often tie, each about a different thing."""
    cap, modulus, bulky = rng.randint(2, 4), rng.randint(2, 5), rng.randint(2, 3)
    groups = [
        [
            Clause("the entry with the fewest hits", rank="entry.hits"),
            Clause("the entry with the most hits", rank="-entry.hits"),
            Clause(
                f"the entry with the fewest hits, where any count above {cap} is taken as {cap}",
                rank=f"min(entry.hits, {cap})",
            ),
        ],
        [
            Clause("the entry with the largest size", rank="-entry.size"),
            Clause("the entry with the smallest size", rank="entry.size"),
            Clause(f"an entry of size {bulky} or more before a smaller one", rank=f"entry.size < {bulky}"),
        ],
        [
            Clause(f"the entry with the smallest `key mod {modulus}`", rank=f"entry.key % {modulus}"),
            Clause(
                f"an entry whose key is a multiple of {modulus} (as 0 is) before one whose key is not",
                rank=f"entry.key % {modulus} != 0",
            ),
        ],
    ]
    history = [
        Clause(
            "the entry whose key has been evicted the fewest times so far",
            rank="evictions[entry.key]",
            setup="evictions = Counter()",
            evicted="evictions[entry.key] += 1",
        ),
        Clause(
            f"the entry whose key is named by the fewest `{get}` requests that come after the current "
            "request (the policy can see the future)",
            rank="remaining[entry.key]",
            setup=f'remaining = Counter(request[1] for request in requests if request[0] == "{get}")',
            asked="remaining[key] -= 1",
        ),
        Clause(
            f"the entry whose key has its next `{get}` request farthest in the future (keys with no "
            "later one count as farthest of all, and tie with each other)",
            rank="-upcoming[entry.key][-1]",
            setup=f"""
                upcoming = defaultdict(lambda: [len(requests)])
                for index in reversed(range(len(requests))):
                    if requests[index][0] == "{get}":
                        upcoming[requests[index][1]].append(index)
            """,
            asked="upcoming[key].pop()",
        ),
    ]
    return [rng.choice(group) for group in ([*groups, history] if advanced else groups)]


def on_miss(rng: random.Random) -> Clause:
    modulus, size, nth = rng.randint(2, 5), rng.randint(1, 3), rng.randint(2, 3)
    return rng.choice(
        [
            Clause("the cache does not change", load="pass"),
            Clause(f"the key is then stored with size {size}", load=f"store(key, {size})"),
            Clause(
                f"the key is then stored with size `1 + (key mod {modulus})`",
                load=f"store(key, 1 + key % {modulus})",
            ),
            Clause(
                "if the number of misses on this key since the very first request, this one included, is a "
                f"multiple of {nth}, the key is then stored with size {size}",
                setup="misses = Counter()",
                load=f"""
                    misses[key] += 1
                    if misses[key] % {nth} == 0:
                        store(key, {size})
                """,
            ),
        ]
    )


def on_repeat(rng: random.Random, *, hits_matter: bool) -> Clause:
    replaced = "its entry is first removed (whether or not the new one can be stored), and the key is then"
    as_hit = Clause("its entry is hit instead, and keeps its old size", again="hit(cache[key])")
    return rng.choice(
        [
            Clause("nothing happens", again="pass"),
            *([as_hit] if hits_matter else []),
            Clause(f"{replaced} stored with the given size", again="remove(cache[key])\nstore(key, size)"),
            Clause(
                f"{replaced} stored with the sum of the old size and the given size",
                again="size += cache[key].size\nremove(cache[key])\nstore(key, size)",
            ),
            Clause(
                f"nothing happens unless the given size is larger than the entry's; in that case {replaced} "
                "stored with the given size",
                again="if size > cache[key].size:\n    remove(cache[key])\n    store(key, size)",
            ),
        ]
    )


def expiry(rng: random.Random) -> Clause:
    schedule = "entry.due = step + lifetime + 1\ndue[entry.due] = entry.key"
    renewed = rng.random() < 0.5
    return Clause(
        f"Entries expire. An entry that was {'stored or last hit' if renewed else 'stored'} during request "
        "`i` is removed, if it is still there, just before request `i + lifetime + 1` is handled (so not at "
        f"all if there is no such request).{'' if renewed else ' Hits do not postpone this.'}",
        parameter="lifetime",
        bound="`lifetime` is an integer from 1 to 10000.",
        setup="due = {}",
        stored=schedule,
        hit=schedule if renewed else "",
        before="""
            expired = cache.get(due.pop(step, None))
            if expired is not None and expired.due == step:
                remove(expired)
        """,
    )


def wear(rng: random.Random) -> Clause:
    limit = rng.randint(3, 4)
    return Clause(
        f"Entries wear out. When a hit brings an entry's hit count to {limit}, the entry is removed "
        "straight after that hit.",
        after_hit=f"if entry.hits == {limit}:\n    remove(entry)",
    )


def slack(rng: random.Random) -> Clause:
    extra = rng.randint(1, 4)
    return Clause(
        "Eviction overshoots. When a new entry does not fit, eviction rounds go on for longer: they stop "
        f"only once the free space is at least its size plus {extra}, or nothing is left that "
        "can be evicted. An entry that fits from the start causes no eviction.",
        slack=f" + {extra}",
    )


def drag(rng: random.Random) -> Clause:
    offset = f"{rng.choice('+-')} {rng.randint(1, 4)}"
    return Clause(
        "Entries drag each other out. When a round evicts the chosen entry, with key `k`, the entry with "
        f"key `k {offset}` is evicted straight after it, in the same round, if it is there and can be "
        "evicted. That second eviction drags nothing further.",
        drag=f"""
            partner = victim.key {offset}
            if partner in cache and partner not in pinned:
                evict(cache[partner])
        """,
    )


def second_chance(rng: random.Random) -> Clause:
    needed = rng.choice([1, 1, 2])
    return Clause(
        f"Used entries get a second chance. If the entry chosen in a round has a hit count of {needed} or "
        "more, it is not evicted: its hit count is set to 0, it is touched, and the round chooses again "
        "(possibly the same entry), until it evicts one.",
        spare=f"""
            while victim.hits >= {needed}:
                order.remove(victim)
                victim.hits = 0
                touch(victim)
                victim = order.first()
        """,
    )


def pinning(rng: random.Random) -> Clause:
    verb, limit = rng.choice(["pin", "lock", "hold", "guard"]), rng.randint(1, 2)
    return Clause(
        f'`["{verb}", key]`: if the key is in the cache and its entry is not pinned, the entry becomes '
        f"pinned; otherwise nothing happens. If that makes {limit + 1} pinned entries, the one that has been "
        "pinned longest is unpinned. Pinning and unpinning change nothing else about an entry. A pinned "
        "entry cannot be evicted; if it leaves the cache in another way, the pin ends.",
        room="`capacity` minus the total size of the pinned entries",
        verbs=f"""
            elif verb == "{verb}":
                key = arguments[0]
                if key in cache and key not in pinned:
                    pinned[key] = cache[key].size
                    order.remove(cache[key])
                    if len(pinned) > {limit}:
                        oldest = next(iter(pinned))
                        del pinned[oldest]
                        order.add(cache[oldest])
        """,
        mix=f'mix += ["{verb}"] * 2',
        request=f'elif verb == "{verb}":\n    requests.append([verb, known])',
    )


def dropping(rng: random.Random) -> Clause:
    verb, width = rng.choice(["drop", "erase", "purge", "void"]), rng.randint(1, 3)
    keys = "this key" if width == 1 else f"a key from `key` to `key + {width - 1}` inclusive"
    return Clause(
        f'`["{verb}", key]`: any entry with {keys} is removed.',
        verbs=f"""
            elif verb == "{verb}":
                for key in range(arguments[0], arguments[0] + {width}):
                    if key in cache:
                        remove(cache[key])
        """,
        mix=f'mix += ["{verb}"]',
        request=f'elif verb == "{verb}":\n    requests.append([verb, known])',
    )


def trimming(rng: random.Random) -> Clause:
    verb = rng.choice(["trim", "shed", "thin", "prune"])
    return Clause(
        f'`["{verb}", count]`, with `count` from 1 to 3: that many eviction rounds take place. A round with '
        "nothing that can be evicted does nothing.",
        verbs=f"""
            elif verb == "{verb}":
                for _ in range(arguments[0]):
                    evict_next()
        """,
        mix=f'mix += ["{verb}"]',
        request=f'elif verb == "{verb}":\n    requests.append([verb, rng.choice([1, 1, 2, 3])])',
    )


def question(rng: random.Random, get: str) -> Clause:
    miss_fee, eviction_fee = rng.randint(2, 30), rng.randint(2, 9)
    log = {"setup": "log = []", "result": "return log"}
    return rng.choice(
        [
            Clause(
                "Return the list of the keys of the evicted entries, in the order of their eviction.",
                evicted="log.append(entry.key)",
                **log,
            ),
            Clause(
                "Return a list with one item `[i, key]` for each eviction, in order: the number of the "
                "request during which it happened, and the evicted key.",
                evicted="log.append([step, entry.key])",
                **log,
            ),
            Clause(
                f"Return a list with one integer for each `{get}` request, in order: the size of the entry "
                "that it hit, or 0 for a miss.",
                found="log.append(cache[key].size)",
                missed="log.append(0)",
                **log,
            ),
            Clause(
                "Return a list with one integer for each request, in order: the free space just after it.",
                after="log.append(capacity - used)",
                **log,
            ),
            Clause(
                f"Return the total bill, an integer. Each miss costs {miss_fee}, each eviction costs the "
                f"entry's key plus {eviction_fee} times its size, and nothing else costs anything.",
                setup="bill = []",
                missed=f"bill.append({miss_fee})",
                evicted=f"bill.append(entry.key + {eviction_fee} * entry.size)",
                result="return sum(bill)",
            ),
            Clause(
                'Return a map with two items: `"evictions"`, the number of evictions, and `"kept"`, a list '
                "with `[key, hit count]` for each entry in the cache at the end, in increasing order of key.",
                setup="gone = []",
                evicted="gone.append(entry.key)",
                result='return {"evictions": len(gone), "kept": [[k, cache[k].hits] for k in sorted(cache)]}',
            ),
        ]
    )
