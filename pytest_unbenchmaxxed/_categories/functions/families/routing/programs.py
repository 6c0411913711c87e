"""Code templates of the easy and medium routing tasks."""

SOLUTION = """
from heapq import heappop, heappush


def ride(total, memory, here, there, length, colour):
    $memory = memory
    $forbid
    price = length
    $price
    $remember
    $wait
    options = [(total + price, $memory)]
    $voucher
    return options


def may_end(memory):
    $memory = memory
    $finish
    return True


def solve($parameters):
    exits = [[] for _ in range(n)]
    for a, b, *details in roads:
        exits[a].append((b, *details))
        $way_back
    starts = $starts
    fresh = $fresh
    best = {}
    $search
    $result
"""

DIJKSTRA = """
heap = sorted((0, start, fresh) for start in starts)
known = {(start, fresh): 0 for start in starts}
while heap:
    total, here, memory = heappop(heap)
    if total > known[here, memory]:
        continue
    if may_end(memory):
        best.setdefault(here, total)
    for there, length, colour in exits[here]:
        for cost, after in ride(total, memory, here, there, length, colour):
            if (there, after) not in known or cost < known[there, after]:
                known[there, after] = cost
                heappush(heap, (cost, there, after))
"""

GENERATOR = """
COLOURS = $colours


def make_case(rng, n, pairs, longest, highest):
    palette = COLOURS + rng.sample(COLOURS, rng.randint(0, 1))
    roads = []
    for a, b in pairs:
        if a != b:
            roads.append([a, b, 1 + int(rng.random() * longest), palette[int(rng.random() * len(palette))]])
    reach = rng.randint(1, max(1, highest // 3))
    start = 0 if n > 40 or rng.random() < 0.6 else rng.randrange(n)
    depots = sorted({start, rng.randrange(n)})
    targets = rng.sample(range(n), rng.randint((n + 1) // 2, n))
    return [$parameters]


def ribbon(rng, n, count, width):
    # Roads join nearby numbers, so that the cheapest routes are long enough to meet the rules.
    pairs = []
    for index in range(count):
        a = index % max(1, n - 1)
        b = min(n - 1, a + rng.randint(1, width))
        pairs.append((b, a) if index >= n and rng.random() < 0.35 else (a, b))
    rng.shuffle(pairs)
    return pairs


def generate_tests(rng):
    yield make_case(rng, 1, [], 1, 1)
    yield make_case(rng, rng.randint(2, 5), [], 1, 1)
    yield make_case(rng, 2, ribbon(rng, 2, 3, 1), 9, 3)
    yield make_case(rng, 9, ribbon(rng, 6, 10, 2), 1, 3)
    for _ in range(8):
        n = rng.randint(4, 5)
        yield make_case(rng, n, ribbon(rng, n, n + rng.randint(1, 2), 2), 12, 5)
    for _ in range(28):
        n = rng.randint(7, 16)
        pairs = ribbon(rng, n, rng.randint(2 * n, 3 * n), rng.randint(1, 3))
        yield make_case(rng, n, pairs, rng.choice([12, 20, 40]), rng.choice([4, 7, 12]))
    $large
"""

LARGE_RIBBONS = """
for width in (4, 15):
    n = $roads // 4
    yield make_case(rng, n, ribbon(rng, n, $roads, width), rng.choice([20, 60]), 1)
"""
