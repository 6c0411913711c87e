"""Moves and a tailored solver for `cables`."""

import random
import sys
import time
from typing import Any

from benchmarks.search_ladder.template import Walk, progress, threshold
from pytest_unbenchmaxxed._families.search.cables import Rules, greedy, hops_from, neighbours, places
from pytest_unbenchmaxxed._families.search.frame import Instance


class Moves(Walk):
    """A value is None, or a lane, a route and the numbers of its places."""

    def __init__(self, rules: Rules, instance: Instance) -> None:
        self.rules, self.orders, self.near = rules, instance["orders"], neighbours(instance)
        self.prices = [order[2] if rules.objective == "refuse" else 0 for order in self.orders]
        Walk.__init__(self, [None] * len(self.orders), 0.2 * (sum(self.prices) / len(self.orders) or 1.2))
        self.hops = [hops_from(self.near, station) for station in range(len(self.near))]
        self.numbers: dict[Any, int] = {}
        self.users: list[list[list[int]]] = [
            [[] for _ in range(4 * len(self.near))] for _ in range(rules.lanes)
        ]
        for order, cable in enumerate(greedy(rules, instance)):
            self.put(order, cable and (*cable, self.taken_by(cable[1])))

    def taken_by(self, route: list[int]) -> list[int]:
        return [self.numbers.setdefault(place, len(self.numbers)) for place in places(self.rules, route)]

    def any_route(self, order: int) -> list[int]:
        route, hops = self.orders[order][:1], self.hops[self.orders[order][1]]
        while left := hops[route[-1]]:
            route.append(random.choice([each for each in self.near[route[-1]] if hops[each] < left]))
        return list(route)

    def put(self, index: int, value: Any) -> None:
        old, self.values[index] = self.values[index], value
        self.cost += self.prices[index] * ((value is None) - (old is None))
        for place in old[2] if old else ():
            self.users[old[0]][place].remove(index)
            self.cost -= bool(self.users[old[0]][place])
        for place in value[2] if value else ():
            self.cost += bool(self.users[value[0]][place])
            self.users[value[0]][place].append(index)

    def rivals(self, lane: int, taken: list[int]) -> set[int]:
        return {order for place in taken for order in self.users[lane][place]}

    def move(self) -> None:
        order = min(random.choices(range(len(self.orders)), k=3), key=lambda each: bool(self.values[each]))
        route = self.any_route(order)
        taken = self.taken_by(route)
        met = [sum(map(bool, map(users.__getitem__, taken))) + 2 * random.random() for users in self.users]
        lane = met.index(min(met))
        for rival in self.rivals(lane, taken) if self.rules.objective == "refuse" else ():
            self.change(rival, None)
        self.change(order, (lane, route, taken))

    def solution(self, values: list[Any]) -> Any:
        return [cable and cable[:2] for cable in values]


def negotiate(lanes: int, options: list[list[Any]], place_count: int, seconds: float) -> list[Any]:
    """Reroutes cables by prices that rise on crowded places and fall on idle ones.

    A place's prices in all lanes are the 16-bit fields of one integer.
    """
    units = [1 << 16 * lane for lane in range(lanes)]
    prices = [sum(units) * 100] * place_count
    users = [[0] * place_count for _ in units]
    tolls = [[100] * place_count for _ in units]
    cables: list[Any] = [None] * len(options)
    order = list(range(len(options)))
    for share in progress(seconds):
        random.shuffle(order)
        for each in order:
            if old := cables[each]:
                if max(map(users[old[0]].__getitem__, old[2])) == 1 and random.random() < 0.6:
                    continue
                for place in old[2]:
                    users[old[0]][place] -= 1
                    prices[place] -= 100 * units[old[0]]
            sums = b"".join(
                [sum(map(prices.__getitem__, o[2])).to_bytes(2 * lanes, sys.byteorder) for o in options[each]]
            )
            fields = memoryview(sums).cast("H").tolist()
            option, lane = divmod(fields.index(min(fields)), lanes)
            cables[each] = (lane, *options[each][option][1:])
            for place in cables[each][2]:
                users[lane][place] += 1
                prices[place] += 100 * units[lane]
        step = 1 + int(5 * (1 - share))
        for unit, counts, own in zip(units, users, tolls, strict=True):
            for place, count in enumerate(counts):
                if count != 1 and 0 <= own[place] + (change := step * (count - 1)) < 600:
                    own[place] += change
                    prices[place] += change * unit
    return cables


def tailored(rules: Rules, instance: Instance, seconds: float) -> Any:
    """Negotiates, and then lays cables where they meet the fewest, trying lanes and routes as bit masks."""
    started = time.process_time()
    network, refuse = Moves(rules, instance), rules.objective == "refuse"
    cables, options = network.values, []
    for order in range(len(cables)):
        routes = {tuple(network.any_route(order)) for _ in range(10)}
        laid = [(route, network.taken_by(list(route))) for route in sorted(routes)]
        options.append([(sum(1 << place for place in taken), route, taken) for route, taken in laid])
    agreed = negotiate(rules.lanes, options, len(network.numbers), seconds * 0.6)
    for order in range(len(cables)):
        network.put(order, None)
    for order in sorted(range(len(cables)), key=lambda each: -network.prices[each]):
        if not (refuse and network.rivals(agreed[order][0], agreed[order][2])):
            network.put(order, agreed[order])
    used = [sum(1 << place for place, users in enumerate(lane) if users) for lane in network.users]

    def put(order: int, cable: Any) -> None:
        old = cables[order]
        network.put(order, cable)
        for place in old[2] if old else ():
            used[old[0]] ^= (not network.users[old[0]][place]) << place
        for place in cable[2] if cable else ():
            used[cable[0]] |= 1 << place

    typical = sum(network.prices) / len(cables)
    best, least = list(cables), network.cost
    for share in progress(seconds - (time.process_time() - started)):
        temperature = (0.12 - 0.08 * share) * (typical if refuse else 1)
        refused = [order for order, cable in enumerate(cables) if cable is None]
        for order in random.choices(refused, k=30) if refused else []:
            if cables[order] is None:
                lane = random.randrange(rules.lanes)
                _, route, taken = min(
                    options[order], key=lambda o: (o[0] & used[lane]).bit_count() + 2 * random.random()
                )
                rivals = network.rivals(lane, taken)
                if sum(network.prices[each] for each in rivals) - network.prices[order] <= threshold(
                    temperature
                ):
                    for rival in rivals:
                        put(rival, None)
                    put(order, (lane, route, taken))
        for order in random.choices(range(len(cables)), k=3 if refuse else 30):
            if old := cables[order]:
                put(order, None)
                bar = sum(bool(network.users[old[0]][place]) for place in old[2])
                bar += 0 if refuse else int(threshold(temperature))
                fits = [
                    (lane, route, taken)
                    for mask, route, taken in options[order]
                    for lane, full in enumerate(used)
                    if (mask & full).bit_count() <= bar
                ]
                put(order, random.choice(fits or [old]))
        if network.cost < least:
            best, least = list(cables), network.cost
    return network.solution(best)
