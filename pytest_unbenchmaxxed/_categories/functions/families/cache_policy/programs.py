"""Code templates of the easy and medium cache tasks."""

SIMULATION = """
from collections import Counter, defaultdict, deque
from heapq import heappop, heappush


class Entry:
    def __init__(self, key, size, step):
        self.key = key
        self.size = size
        self.stored = step
        self.hits = 0


$order


def solve($parameters):
    cache = {}
    pinned = {}
    used = 0
    touches = 0
    $setup

    def rank(entry):
        return ($rank, entry.key)

    order = Order(rank)

    def touch(entry):
        nonlocal touches
        touches += 1
        entry.touched = touches
        if entry.key not in pinned:
            order.add(entry)

    def remove(entry):
        nonlocal used
        order.remove(entry)
        pinned.pop(entry.key, None)
        del cache[entry.key]
        used -= entry.size

    def evict(entry):
        remove(entry)
        $evicted

    def evict_next():
        victim = order.first()
        if victim is None:
            return False
        $spare
        evict(victim)
        $drag
        return True

    def store(key, size):
        nonlocal used
        if size + sum(pinned.values()) > capacity:
            return
        if used + size > capacity:
            while used + size$slack > capacity and evict_next():
                pass
        entry = cache[key] = Entry(key, size, step)
        used += size
        $stored
        touch(entry)

    def hit(entry):
        order.remove(entry)
        entry.hits += 1
        $hit
        touch(entry)
        $after_hit

    for step, (verb, *arguments) in enumerate(requests):
        $before
        if verb == "$get":
            key = arguments[0]
            $asked
            if key in cache:
                $found
                hit(cache[key])
            else:
                $missed
                $load
        elif verb == "$put":
            key, size = arguments
            if key in cache:
                $again
            else:
                store(key, size)
        $verbs
        $after
    $result
"""

HEAP = """
class Order:
    def __init__(self, rank):
        self.rank = rank
        self.heap = []
        self.live = {}

    def add(self, entry):
        rank = self.rank(entry)
        self.live[entry.key] = (rank, entry)
        heappush(self.heap, rank)

    def remove(self, entry):
        self.live.pop(entry.key, None)

    def first(self):
        while self.heap:
            rank, entry = self.live.get(self.heap[0][-1], (None, None))
            if rank == self.heap[0]:
                return entry
            heappop(self.heap)
        return None
"""

GENERATOR = """
def make_case(rng, count, keys, capacity, largest, filling=0):
    large = filling > 0
    lifetime = rng.randint(count // 2, count) if large else rng.randint(1, 4 + count // 2)
    ceiling = rng.randint(300, 3000) if large else rng.randint(4, 40)
    swing = ceiling // 12 if large else min(ceiling, rng.choice([3, 8, 40]))
    mix = ["$get"] * (5 if large else rng.randint(5, 12)) + ["$put"] * 9
    $mix
    requests = []
    asked = rng.randrange(keys)
    seen = [asked]
    loyalty = rng.choice([0, 0.2, 0.5])
    for step, verb in enumerate(rng.choices(mix, k=count)):
        key = int(rng.random() * keys)
        known = seen[-1 - int(rng.random() ** 3 * len(seen))] if rng.random() < 0.7 else key
        if step < filling or verb == "$put":
            seen.append(key)
            requests.append(["$put", key, 1 + int(rng.random() * largest)])
        elif verb == "$get":
            # Some keys are asked for again and again, so that hit counts grow.
            asked = asked if rng.random() < loyalty else known
            requests.append([verb, asked])
        $request
    return [$parameters]


def generate_tests(rng):
    yield make_case(rng, 0, 1, rng.randint(1, 9), 1)
    yield make_case(rng, 1, 3, rng.randint(1, 9), 3)
    yield make_case(rng, 12, 4, 1, 2)
    yield make_case(rng, 25, 6, rng.randint(4, 8), 9)
    for _ in range(8):
        yield make_case(rng, rng.randint(7, 12), 7, rng.randint(4, 6), 4)
    for _ in range(28):
        largest = rng.choice([2, 3, 4, 6])
        room = rng.randint(3, 7)
        keys = room + rng.randint(3, 12)
        yield make_case(rng, rng.randint(60, 140), keys, room * (largest + 1) // 2, largest)
    for _ in range($large_cases):
        largest = rng.randint(3, 9)
        filling = $count * 2 // 5
        yield make_case(rng, $count, $count * 3 // 2, filling * (largest + 1) * 2 // 5, largest, filling)
"""
