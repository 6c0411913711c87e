"""The hard tasks of `routing`: a battery gains a little on each lap, and roads ask for vast charges.

Some rules read the charge modulo `cell`, so a state includes that remainder. Between such states a road maps
each `x >= gate` to `min(x + gain, cap)`, and a cycle of improvements can be lapped until a cap bites.
Negated, the charge that is needed obeys the same law backwards.
"""

import random
from collections.abc import Collection, Iterator, Sequence
from typing import Any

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
from pytest_unbenchmaxxed._families.python.roads import (
    Leg,
    Notes,
    RoadRule,
    combine,
    cost,
    draw_counting,
    draw_plain,
    restrictions,
)

Roads = list[list[Any]]
CartState = tuple[int, Notes, int]
"""The place, the rules' notes, and the charge or its remainder."""
Moves = list[list[tuple[int, int, int, int]]]
"""For each state by number, its moves: the next state, the gate, the gain and the cap."""


def compose(rng: random.Random, title: str, colours: list[str]) -> Draft:
    cell = rng.randint(2, 3)
    rules = [
        rng.choice([rule for rule in draw_plain(rng, colours) if rule.code.price]),
        rng.choice(draw_counting(rng, colours, most=1)),
    ]
    order = rng.sample(colours, 3)
    rules += rng.sample(
        remainders(order, cell, rng.randrange(cell), rng.randrange(cell), rng.randint(2, 9)), 2
    )
    rng.shuffle(rules)
    book = combine([rule.code for rule in rules])
    refills = next((rule.code.refills for rule in rules if rule.code.refills), None)

    def solve(n: int, roads: Roads, start: int, charge: int, goal: int, reserve: int) -> object:
        exits = [[road for road in roads if road[0] == place] for place in range(n)]
        states = [(place, book.first_notes, rest) for place in range(n) for rest in range(cell)]
        number = {state: i for i, state in enumerate(states)}
        forward: Moves = [[] for _ in states]
        backward: Moves = [[] for _ in states]
        for i, (here, notes, rest) in enumerate(states):
            for _, there, length, colour, need, refill, limit in exits[here]:
                leg = Leg(here, there, length, colour, rest)
                for price, noted in book.ride(0, notes, leg):
                    gain = (0 if refills and not refills(leg) else refill) - price
                    after = (there, noted, (rest + gain) % cell)
                    if after not in number:
                        number[after] = len(states)
                        states.append(after)
                        forward.append([])
                        backward.append([])
                    gate = max(need, price)
                    gate += (rest - gate) % cell
                    cap = limit - (limit - after[2]) % cell
                    forward[i].append((number[after], gate, gain, cap))
                    backward[number[after]].append((i, -cap, gain, -gate))
        most, least = [-1] * n, {}
        for i, level in greatest(forward, {number[start, book.first_notes, charge % cell]: charge}).items():
            place, notes, _ = states[i]
            if book.may_end(notes):
                most[place] = max(most[place], level)
        ends = {
            i: -reserve - (rest - reserve) % cell
            for i, (place, notes, rest) in enumerate(states)
            if place == goal and book.may_end(notes)
        }
        for i, level in sorted(greatest(backward, ends).items(), key=lambda item: item[1]):
            place, notes, _ = states[i]
            if notes == book.first_notes:
                least[place] = -level
        return {"most": most, "least": [least.get(place, -1) for place in range(n)]}

    def explore(roads: Roads, first: CartState, excluded: Collection[CartState]) -> set[CartState]:
        seen, todo = {first}, [first]
        while todo:
            here, notes, charge = todo.pop()
            for a, b, length, colour, need, refill, limit in roads:
                if a != here or charge < need:
                    continue
                leg = Leg(a, b, length, colour, charge)
                for price, noted in book.ride(0, notes, leg):
                    level = charge - price + (0 if refills and not refills(leg) else refill)
                    while level > limit:
                        level -= cell
                    if charge >= price and (state := (b, noted, level)) not in seen and state not in excluded:
                        seen.add(state)
                        todo.append(state)
        return seen

    def best_ending(states: set[CartState], place: int) -> int:
        return max((x for here, notes, x in states if here == place and book.may_end(notes)), default=-1)

    def naive(n: int, roads: Roads, start: int, charge: int, goal: int, reserve: int) -> object:
        reached = explore(roads, (start, book.first_notes, charge), ())
        # Beyond this, extra starting charge is lost on the first road.
        enough = max(
            (need + limit + 8 * length + 200 for _, _, length, _, need, _, limit in roads), default=0
        )
        hopeless: set[CartState] = set()
        least = [-1] * n
        for place in range(n):
            for level in range(reserve + enough + 1):
                seen = explore(roads, (place, book.first_notes, level), hopeless)
                if best_ending(seen, goal) >= reserve:
                    least[place] = level
                    break
                hopeless |= seen
        return {"most": [best_ending(reached, place) for place in range(n)], "least": least}

    spec = paragraphs(
        "Write a function `solve(n, roads, start, charge, goal, reserve)` that plans routes for a cart with "
        "a battery.",
        "There are `n` places, numbered from 0. Each item of `roads` is a list `[a, b, length, colour, need, "
        "refill, limit]`: a one-way road from place `a` to place `b`. "
        + 'Its colour is `"{}"`, `"{}"` or `"{}"`. '.format(*colours)
        + "Several roads may join the same two places.",
        "A route starts at some place with some charge, and follows zero or more roads, each beginning where "
        "the one before it ended. It may return to any place and use a road any number of times; every use "
        "counts as one more road of the route. A route of no roads keeps its place and its charge.",
        "**Using a road.** The charge on entry is the charge just before these steps.",
        numbered(
            [
                "The charge must be at least the road's `need` and at least its price; otherwise the road "
                "cannot be used now.",
                "The price is subtracted from the charge.",
                "The road's `refill` is added to the charge."
                + "".join(f" {rule.sentence}" for rule in rules if rule.code.refills),
                f"As long as the charge is greater than the road's `limit`, {cell} is subtracted from it.",
            ]
        ),
        "The charge changes in no other way: none can be thrown away at will.",
        "**Price.** The price of a road starts as its length and is then changed as follows, in order:",
        numbered(rule.sentence for rule in rules if rule.code.price),
        *(rule.sentence for rule in rules if rule.code.voucher),
        restrictions(rules),
        "**Result.** Return a map with two items, each a list with one integer for each place `p` in order:",
        bullets(
            [
                '`"most"`: the greatest charge with which an allowed route can end at `p`, if it starts at '
                "place `start` with exactly `charge`; or -1 if no such route ends there.",
                '`"least"`: the smallest starting charge (an integer of 0 or more) with which some allowed '
                "route that starts at `p` ends at place `goal` with a charge of `reserve` or more; or -1 if "
                "there is none.",
            ]
        ),
        "**Bounds.** `n` is from 1 to 24, and `start` and `goal` are places. There are 0 to 150 roads, and "
        "in each `a` and `b` differ. All numbers are integers: `length` is from 1 to 999, `refill` from 0 to "
        "9999, `limit` from 3 to 10^15, and `need`, `charge` and `reserve` from 0 to 10^15. A best route may "
        "have trillions of roads.",
    )
    return python_task(title, spec, solve, lambda rng: cases(rng, colours), naive)


def greatest(moves: Moves, best: dict[int, int]) -> dict[int, int]:
    """The greatest level in each state that can be reached from those in `best`."""
    cause: dict[int, tuple[int, int, int]] = {}
    changed = dict.fromkeys(best)
    while changed:
        active, changed = changed, {}
        for state in active:
            level = best[state]
            for after, gate, gain, cap in moves[state]:
                if level >= gate:
                    reached = level + gain if level + gain < cap else cap
                    if after not in best or reached > best[after]:
                        best[after], changed[after], cause[after] = reached, None, (state, gain, cap)
        visited = {}
        for origin in list(changed):
            trail, state = [], origin
            while state in cause and state not in visited:
                visited[state] = origin
                trail.append(state)
                state = cause[state][0]
            if visited.get(state) == origin:
                cycle = trail[trail.index(state) :][::-1]
                lap(cycle, best, cause)
                changed.update(dict.fromkeys(cycle))
    return best


def lap(cycle: list[int], best: dict[int, int], cause: dict[int, tuple[int, int, int]]) -> None:
    """Raises a cycle to where endless laps end: one lap finds the cap that bites, and the next obeys it."""
    level = cause[cycle[-1]][2]
    for state in cycle + cycle:
        _, gain, cap = cause[state]
        best[state] = level = min(level + gain, cap)
    for state in cycle:
        del cause[state]


def cases(rng: random.Random, colours: list[str]) -> Cases:
    def case(n: int, count: int, longest: int, rung: int, width: int) -> list[Any]:
        # Needs and limits rise by about `rung` from place to place, so each stage needs its own laps.
        generosity = [4, *(rng.choice([1, 3, 4]) for _ in range(n))]
        roads = []
        for index in range(count):
            a = index % (n - 1)
            b = min(n - 1, a + rng.randint(1, width))
            if index >= n - 1 and rng.random() < 0.55:
                a, b = b, a
            length = rng.randint(1, longest)
            refill = rng.randint(0, (length + 4) * generosity[a])
            gated = rng.random() < (0.9 if b > a and rung > 99 else 0.3)
            need = rng.randint(0, (a + 1) * rung) if gated else 0
            limit = 3 + 3 * longest + rng.randint(b * rung, (b + 2) * rung)
            roads.append([a, b, length, rng.choice(colours), need, refill, limit])
        rng.shuffle(roads)
        start = 0 if n > 9 or rng.random() < 0.7 else rng.randrange(n)
        goal = n - 1 - rng.randrange(min(n, 3))
        charge = rng.randint(longest, 3 * longest + 20) + (rung if rung > 99 else 0)
        return [n, roads, start, charge, goal, rng.randint(0, (goal + 1) * rung)]

    yield case(1, 0, 1, 9, 1)
    yield case(rng.randint(2, 4), 0, 1, 9, 1)
    yield case(2, 4, 1, 20, 1)
    for _ in range(10):
        n = rng.randint(2, 3)
        yield case(n, n + 2, 6, 15, 2)
    for _ in range(27):
        n, longest, rung = rng.randint(4, 7), rng.choice([4, 9, 12]), rng.choice([6, 25])
        yield case(n, rng.randint(2 * n, 3 * n), longest, rung, rng.randint(1, 3))
    for n, longest, width in rng.sample([(24, 999, 1), (24, 12, 3), (18, 200, 2), (12, 40, 1)], 2):
        yield case(n, rng.randint(145, 150), longest, rng.randint(10**12, 3 * 10**13), width)


@Pool
def remainders(
    colours: Sequence[str] = ("red",) * 3, cell: int = 3, barred: int = 1, paying: int = 0, fee: int = 4
) -> Iterator[Rule[RoadRule]]:
    """With these, more charge is better only among equal remainders."""
    gated, stingy, taxed = colours
    yield Rule(
        f"A {gated} road may not be used when the charge on entry `c` has `c mod {cell} = {barred}`.",
        RoadRule(forbids=lambda note, leg: leg.colour == gated and leg.charge % cell == barred),
        lambda rule: [cost(rule, "red", charge=c) for c in (6, 7)] == [10, None],
    )
    yield Rule(
        f"On a {stingy} road this happens only if the charge on entry `c` has `c mod {cell} = {paying}`.",
        RoadRule(refills=lambda leg: leg.colour != stingy or leg.charge % cell == paying),
        lambda rule: (
            [c for c in range(7) if rule.refills and rule.refills(Leg(0, 1, 9, "red", c))] == [0, 3, 6]
        ),
    )

    def tax(note: int, leg: Leg, price: int) -> int:
        return price + fee * (leg.charge % cell) if leg.colour == taxed else price

    yield Rule(
        f"If the road is {taxed}, add `{fee} * (c mod {cell})`, where `c` is the charge on entry.",
        RoadRule(price=tax),
        lambda rule: cost(rule, "red blue", charge=8) == 28,
    )
