"""Moves and a tailored solver for `meetings`."""

import functools
import operator
import random
from typing import Any

from benchmarks.search_ladder.template import Walk, anneal, progress
from pytest_unbenchmaxxed._families.search.frame import Instance
from pytest_unbenchmaxxed._families.search.meetings import Rules, cost, greedy


def price(rules: Rules, instance: Instance, starts: list[int]) -> int:
    """As `cost`, without its checks."""
    day, rates = instance["day"], instance["rates"]
    ends, total = [day] * len(rates), 0
    for start, (length, people) in zip(starts, instance["meetings"], strict=True):
        if start < 0 or start + length > day:
            for person in people:
                total += length * rates[person] * (start < 0)
                ends[person] = max(ends[person], start + length)
    power = 2 if rules.objective == "squares" else 1
    return total + sum(rate * (end - day) ** power for rate, end in zip(rates, ends, strict=True))


class Moves(Walk):
    """Values are starts. A move puts a meeting in the place of others, which then take the first gap."""

    def __init__(self, rules: Rules, instance: Instance, start: Any = None) -> None:
        self.day, self.rates, self.meetings = instance["day"], instance["rates"], instance["meetings"]
        self.cancel, self.power = rules.objective == "cancel", 1 + (rules.objective == "squares")
        hottest = (rules.top_rate + 1) / 2 * {"overtime": 1, "squares": 40, "cancel": 0.4}[rules.objective]
        Walk.__init__(self, [-1] * len(self.meetings), hottest)
        self.busy = [0] * len(self.rates)
        self.diaries: list[set[int]] = [set() for _ in self.rates]
        self.follows = {b: a for a, b in instance.get("order", [])}
        self.followers: list[list[int]] = [[] for _ in self.meetings]
        for b, a in self.follows.items():
            self.followers[a].append(b)
        for meeting, time in enumerate(start or greedy(rules, instance)):
            self.put(meeting, time)

    def put(self, index: int, value: Any) -> None:
        (length, people), old, day = self.meetings[index], self.values[index], self.day
        self.values[index], span = value, (1 << length) - 1
        flipped = (span << old if old >= 0 else 0) ^ (span << value if value >= 0 else 0)
        for person in people:
            before = self.busy[person]
            after = self.busy[person] = before ^ flipped
            (self.diaries[person].add if value >= 0 else self.diaries[person].discard)(index)
            if self.cancel:
                rise = before.bit_count() - after.bit_count()
            else:
                rise = (after >> day).bit_length() ** self.power - (before >> day).bit_length() ** self.power
            self.cost += self.rates[person] * rise

    def earliest(self, meeting: int) -> int | None:
        if (before := self.follows.get(meeting)) is None:
            return 0
        return None if self.values[before] < 0 else int(self.values[before] + self.meetings[before][0])

    def eject(self, meeting: int) -> list[int]:
        """With all that must follow it."""
        if self.values[meeting] < 0:
            return []
        self.change(meeting, -1)
        return [meeting, *(each for follower in self.followers[meeting] for each in self.eject(follower))]

    def book(self, meeting: int) -> None:
        (length, people), start = self.meetings[meeting], self.earliest(meeting)
        if start is not None:
            taken = functools.reduce(operator.or_, map(self.busy.__getitem__, people))
            while overlap := taken >> start & (1 << length) - 1:
                start += overlap.bit_length()
            if not self.cancel or start + length <= self.day:
                self.change(meeting, start)

    def move(self) -> None:
        values, meetings = self.values, self.meetings
        drawn = random.choices(range(len(values)), k=random.choice([1, 6]))
        meeting = max(drawn, key=lambda each: not 0 <= values[each] <= self.day - meetings[each][0])
        (length, people), first = meetings[meeting], self.earliest(meeting)
        if first is None or (self.cancel and first + length > self.day):
            return
        last, span = max(values[meeting], first, self.day - length), (1 << length) - 1
        times = random.choices(range(first, last + 1), k=10)
        start = min(times, key=lambda time: sum([(self.busy[p] >> time & span).bit_count() for p in people]))
        ejected = self.eject(meeting)[1:]
        rivals = {
            other
            for person in people
            if self.busy[person] >> start & span
            for other in self.diaries[person]
            if start - meetings[other][0] < values[other] < start + length
        }
        ejected += [each for rival in rivals for each in self.eject(rival)]
        self.change(meeting, start)
        while ejected:
            ready = [each for each in ejected if self.follows.get(each) not in ejected]
            ejected = [each for each in ejected if each not in ready]
            for each in ready:
                self.book(each)


def tailored(rules: Rules, instance: Instance, seconds: float) -> Any:
    """Sweeps through the day, starting what leaves the fewest idle, and then redoes ever shorter ends."""
    day, rates, meetings = instance["day"], instance["rates"], instance["meetings"]
    masks = [sum(1 << person for person in people) for _, people in meetings]
    follows = {b: a for a, b in instance.get("order", [])}
    leaders = set(follows.values())
    cancel = rules.objective == "cancel"

    def sweep(kept: list[int], now: int) -> list[int]:
        starts = [start if 0 <= start < now else -1 for start in kept]
        free_at, work = [now] * len(rates), [day] * len(rates)
        for start, (length, people) in zip(starts, meetings, strict=True):
            for person in people if start >= 0 else ():
                free_at[person] = max(free_at[person], start + length)
                work[person] -= length
        waiting = [meeting for meeting, start in enumerate(starts) if start < 0]
        while waiting and not (cancel and now >= day):
            busy = sum(1 << person for person, time in enumerate(free_at) if time > now)
            urgency = [
                rate**0.5 * (1 + max(now + left - day, 0) / 4) for rate, left in zip(rates, work, strict=True)
            ]
            ready = [
                (sum([urgency[person] for person in meetings[m][1]]) * bonus(m), m)
                for m in waiting
                if not masks[m] & busy
                and not (cancel and now + meetings[m][0] > day)
                and (m not in follows or 0 <= starts[follows[m]] <= now - meetings[follows[m]][0])
            ]
            for meeting in max((pack(ready) for _ in range(6)), key=lambda each: each[0])[1]:
                starts[meeting] = now
                waiting.remove(meeting)
                for person in meetings[meeting][1]:
                    free_at[person] = now + meetings[meeting][0]
                    work[person] -= meetings[meeting][0]
            now += 1
        return starts

    def bonus(meeting: int) -> float:
        length, people = meetings[meeting]
        return float(1 + 0.08 * len(people) + 0.03 * length + 0.15 * (meeting in leaders))

    def pack(ready: list[tuple[float, int]]) -> tuple[float, list[int]]:
        used, total, chosen = 0, 0.0, []
        for _, worth, meeting in sorted([(-worth * (0.6 + random.random()), worth, m) for worth, m in ready]):
            if not used & masks[meeting]:
                used, total = used | masks[meeting], total + worth
                chosen.append(meeting)
        return total, chosen

    best = greedy(rules, instance)
    least = cost(rules, instance, best)
    for used in progress(seconds * 0.6):
        starts = sweep(best, int(day * max(0.0, used - 0.1) * random.uniform(0.8, 1.1)))
        if (found := price(rules, instance, starts)) <= least:
            best, least = starts, found
    return anneal(Moves(rules, instance, best), seconds * 0.35, heat=0.2)
