"""Code templates of the routing family."""

SOLUTION = """
from bisect import bisect_left, bisect_right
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

# A flat fee offers a whole span of exits at once, and each exit is taken only the first time it is offered.
# A fee that grows with the gap walks along the exits in order of level.
SPANS_AND_SLOPES = """
for options in exits:
    options.sort(key=lambda option: option[3])
levels = [[option[3] for option in options] for options in exits]
heap = sorted((0, "span", start, fresh, 0, len(exits[start])) for start in starts)
if may_end(fresh):
    best = dict.fromkeys(starts, 0)
skips = {}
walked = set()
top = 10**6

def span(fee, low, high):
    first, stop = bisect_left(levels[here], low), bisect_right(levels[here], high)
    if first < stop:
        heappush(heap, (total + fee, "span", here, memory, first, stop))

def slope(origin, rate):
    row = levels[here]
    index = bisect_right(row, origin) if rate > 0 else bisect_left(row, origin) - 1
    if 0 <= index < len(row):
        heappush(heap, (total + rate * (row[index] - origin), "slope", here, memory, index, rate))

def take(index, stop):
    skip = skips.setdefault((here, memory), {})
    passed = []
    while index < stop:
        passed.append(index)
        if index in skip:
            index = skip[index]
            continue
        there, length, colour, level = exits[here][index]
        for cost, after in ride(total, memory, here, there, length, colour):
            heappush(heap, (cost, "arrive", there, after, level, 0))
        index += 1
    for each in passed:
        skip[each] = index

while heap:
    total, kind, here, memory, first, second = heappop(heap)
    if kind == "arrive":
        level = first
        if here not in best and may_end(memory):
            best[here] = total
        $offers
    elif kind == "span":
        take(first, second)
    elif (here, memory, first, second) not in walked:
        walked.add((here, memory, first, second))
        row = levels[here]
        take(bisect_left(row, row[first]), bisect_right(row, row[first]))
        slope(row[first], second)
"""

EVERY_PAIR = """
def transfer(old, new):
    gap = abs(new - old)
    if old == 0:
        return 0
    $fees

heap = sorted((0, start, 0, fresh) for start in starts)
known = {state[1:]: 0 for state in heap}
while heap:
    total, here, old, memory = heappop(heap)
    if total > known[here, old, memory]:
        continue
    if may_end(memory):
        best.setdefault(here, total)
    for there, length, colour, new in exits[here]:
        fee = transfer(old, new)
        if fee is not None:
            for cost, after in ride(total + fee, memory, here, there, length, colour):
                if cost < known.get((there, new, after), cost + 1):
                    known[there, new, after] = cost
                    heappush(heap, (cost, there, new, after))
"""

GENERATOR = """
COLOURS = $colours


def make_case(rng, n, pairs, longest, highest):
    palette = COLOURS + rng.sample(COLOURS, rng.randint(0, 1))
    roads = []
    for a, b in pairs:
        if a != b:
            roads.append([a, b, 1 + int(rng.random() * longest), palette[int(rng.random() * len(palette))]])
            $level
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


def hub(rng, n, count):
    centre = rng.randrange(1, n)
    pairs = [(0, centre)] * (count * 9 // 20)
    pairs += [(centre, 1 + int(rng.random() * (n - 1))) for _ in range(count * 10 // 20)]
    pairs += [(rng.randrange(1, n), rng.randrange(n)) for _ in range(count // 20)]
    return sorted(pairs, key=lambda _: rng.random())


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
        pairs = ribbon(rng, n, rng.randint(2 * n, $density * n), rng.randint(1, 3))
        yield make_case(rng, n, pairs, rng.choice([12, 20, 40]), rng.choice([4, 7, 12]))
    $large
"""

LARGE_RIBBONS = """
for width in (4, 15):
    n = $roads // 4
    yield make_case(rng, n, ribbon(rng, n, $roads, width), rng.choice([20, 60]), 1)
"""

LARGE_HUBS = """
for _ in range(2):
    n = rng.randint(200, 400)
    yield make_case(rng, n, hub(rng, n, $roads), 999, 99999)
"""
