"""Code templates of the hard routing tasks."""

SHARED = """
CELL = $cell
FRESH = $fresh


def prices(charge, $memory, here, there, length, colour):
    total = 0
    $forbid
    price = length
    $price
    $remember
    options = [(price, $memory)]
    $voucher
    return options


def refilled(charge, colour, refill):
    $refill
    return refill


def may_end($memory):
    $finish
    return True
"""

# Between states that include the remainder, a road maps each `x >= gate` to `min(x + gain, cap)`. A cycle of
# improvements can be lapped until a cap bites. Negated, the charge needed obeys the same law backwards.
PUMPED_CYCLES = """
$shared


def pump(cycle, best, cause):
    level = float("inf")
    for state in cycle:
        _, gain, cap = cause[state]
        level = min(level + gain, cap)
    for state in cycle:
        _, gain, cap = cause.pop(state)
        best[state] = level = min(level + gain, cap)


def greatest(moves, best):
    cause = {}
    changed = dict(best)
    while changed:
        active, changed = changed, {}
        for state in active:
            level = best[state]
            for after, gate, gain, cap in moves[state]:
                if level >= gate:
                    reached = level + gain if level + gain < cap else cap
                    if after not in best or reached > best[after]:
                        best[after] = changed[after] = reached
                        cause[after] = (state, gain, cap)
        visited = {}
        for origin in list(changed):
            trail, state = [], origin
            while state in cause and state not in visited:
                visited[state] = origin
                trail.append(state)
                state = cause[state][0]
            if visited.get(state) == origin:
                cycle = trail[trail.index(state) :][::-1]
                pump(cycle, best, cause)
                changed.update(dict.fromkeys(cycle))
    return best


def solve(n, roads, start, charge, goal, reserve):
    exits = [[] for _ in range(n)]
    for a, *road in roads:
        exits[a].append(road)
    states = [(place, FRESH, rest) for place in range(n) for rest in range(CELL)]
    index = {state: i for i, state in enumerate(states)}
    forward, backward = [[] for _ in states], [[] for _ in states]
    for i, (here, memory, rest) in enumerate(states):
        for there, length, colour, need, refill, limit in exits[here]:
            for price, remembered in prices(rest, memory, here, there, length, colour):
                gain = refilled(rest, colour, refill) - price
                after = (there, remembered, (rest + gain) % CELL)
                if after not in index:
                    index[after] = len(states)
                    states.append(after)
                    forward.append([])
                    backward.append([])
                gate = max(need, price)
                gate += (rest - gate) % CELL
                cap = limit - (limit - after[2]) % CELL
                forward[i].append((index[after], gate, gain, cap))
                backward[index[after]].append((i, -cap, gain, -gate))
    most, least = [[] for _ in range(n)], [[] for _ in range(n)]
    for i, level in greatest(forward, {index[start, FRESH, charge % CELL]: charge}).items():
        if may_end(states[i][1]):
            most[states[i][0]].append(level)
    ends = {
        i: -reserve - (rest - reserve) % CELL
        for i, (place, memory, rest) in enumerate(states)
        if place == goal and may_end(memory)
    }
    for i, level in greatest(backward, ends).items():
        if states[i][1] == FRESH:
            least[states[i][0]].append(-level)
    return {
        "most": [max(each, default=-1) for each in most],
        "least": [min(each, default=-1) for each in least],
    }
"""

EVERY_CHARGE = """
$shared


def explore(roads, first, excluded):
    seen, todo = {first}, [first]
    while todo:
        here, memory, charge = todo.pop()
        for a, b, length, colour, need, refill, limit in roads:
            if a != here or charge < need:
                continue
            for price, remembered in prices(charge, memory, a, b, length, colour):
                if charge < price:
                    continue
                level = charge - price + refilled(charge, colour, refill)
                while level > limit:
                    level -= CELL
                state = (b, remembered, level)
                if state not in seen and state not in excluded:
                    seen.add(state)
                    todo.append(state)
    return seen


def endings(states, place):
    return [level for here, memory, level in states if here == place and may_end(memory)]


def solve(n, roads, start, charge, goal, reserve):
    reached = explore(roads, (start, FRESH, charge), ())
    # Beyond this, extra starting charge is lost on the first road.
    enough = [need + limit + 8 * length + 200 for _, _, length, _, need, _, limit in roads]
    plenty = reserve + max(enough, default=0)
    hopeless, least = set(), [-1] * n
    for place in range(n):
        for level in range(plenty + 1):
            seen = explore(roads, (place, FRESH, level), hopeless)
            if any(each >= reserve for each in endings(seen, goal)):
                least[place] = level
                break
            hopeless |= seen
    return {"most": [max(endings(reached, place), default=-1) for place in range(n)], "least": least}
"""

GENERATOR = """
COLOURS = $colours


def make_case(rng, n, count, longest, rung, width):
    # Needs and limits rise by about `rung` from place to place, so each stage must be charged for in turn.
    generosity = [4, *(rng.choice([1, 3, 4]) for _ in range(n))]
    roads = []
    for index in range(count):
        a = index % (n - 1)
        b = min(n - 1, a + rng.randint(1, width))
        if index >= n - 1 and rng.random() < 0.55:
            a, b = b, a
        length = rng.randint(1, longest)
        refill = rng.randint(0, (length + 4) * generosity[a])
        need = rng.randint(0, (a + 1) * rung) if rng.random() < (0.9 if b > a and rung > 99 else 0.3) else 0
        limit = 3 + 3 * longest + rng.randint(b * rung, (b + 2) * rung)
        roads.append([a, b, length, rng.choice(COLOURS), need, refill, limit])
    rng.shuffle(roads)
    start = 0 if n > 9 or rng.random() < 0.7 else rng.randrange(n)
    goal = n - 1 - rng.randrange(min(n, 3))
    charge = rng.randint(longest, 3 * longest + 20) + (rung if rung > 99 else 0)
    return [n, roads, start, charge, goal, rng.randint(0, (goal + 1) * rung)]


def generate_tests(rng):
    yield make_case(rng, 1, 0, 1, 9, 1)
    yield make_case(rng, rng.randint(2, 4), 0, 1, 9, 1)
    yield make_case(rng, 2, 4, 1, 20, 1)
    for _ in range(10):
        n = rng.randint(2, 3)
        yield make_case(rng, n, n + 2, 6, 15, 2)
    for _ in range(27):
        n = rng.randint(4, 7)
        longest, rung = rng.choice([4, 9, 12]), rng.choice([6, 25])
        yield make_case(rng, n, rng.randint(2 * n, 3 * n), longest, rung, rng.randint(1, 3))
    for n, longest, width in rng.sample([(24, 999, 1), (24, 12, 3), (18, 200, 2), (12, 40, 1)], 2):
        yield make_case(rng, n, rng.randint(145, 150), longest, rng.randint(10**12, 3 * 10**13), width)
"""
