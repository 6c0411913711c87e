"""The hard tasks of `cache_policy`: a request sweeps over billions of keys, evicting some that lie ahead.

The reference's queue holds whole stretches of keys. While misses eat into one stretch, the free space soon
repeats, and whole periods are skipped until the sweep could catch up with the evictions.
"""

import random
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import Cases, Draft, Pool, Rule, bullets, paragraphs, python_task

Stretch = list[int]
"""The first key, the count of keys, their direction (1 or -1), and their grade."""
Sizing = Callable[[int, int], int]


class StretchQueue:
    def __init__(self, free: int) -> None:
        self.stretches: list[Stretch] = []
        self.free, self.evictions, self.evicted_keys = free, 0, 0

    def push(self, key: int, count: int, way: int, grade: int) -> None:
        back = self.stretches[-1] if self.stretches else None
        if back and back[2] == way and back[3] == grade and back[0] + way * back[1] == key:
            back[1] += count
        else:
            self.stretches.append([key, count, way, grade])

    def cut_out(self, stretch: Stretch, key: int, count: int, way: int) -> None:
        first, length, direction, grade = stretch
        before = min(abs(key - first), abs(key + way * (count - 1) - first))
        parts = [(first, before), (first + direction * (before + count), length - before - count)]
        at = self.stretches.index(stretch)
        self.stretches[at : at + 1] = [[*part, direction, grade] for part in parts if part[1]]

    def evict(self, count: int) -> None:
        front = self.stretches[0]
        self.evictions += count
        self.evicted_keys += count * front[0] + front[2] * (count * (count - 1) // 2)
        front[0] += front[2] * count
        front[1] -= count
        if front[1] == 0:
            del self.stretches[0]


class SweepVerb(NamedTuple):
    """What the second kind of request does to a stretch that it has cut out, and to a single key."""

    name: str
    on_stretch: Callable[[StretchQueue, int, int, int, int], object]
    on_key: Callable[[OrderedDict[int, int], int], object]
    frees: bool = False


def compose(rng: random.Random, title: str) -> Draft:
    period = rng.randint(2, 3)
    sizing = rng.choice(sizings(period, rng.randint(2, 5)))
    refreshes, wanted = rng.choice(hit_rules(rng.randint(3, 4))), rng.choice(overshoots(rng.randint(3, 9)))
    second, question = rng.choice(second_verbs()), rng.choice(questions())
    size_of, other_verb = sizing.code, second.code.name

    def weight(first: int, count: int, way: int, grade: int) -> int:
        return sum(size_of(first + way * i, grade) * len(range(i, count, period)) for i in range(period))

    def miss(queue: StretchQueue, key: int, way: int, grade: int, gap: int, remaining: int) -> int:
        """Stores some keys from `key` on, where the nearest entry is `gap` away. Returns how many."""
        done = min(gap // period, queue.free // weight(key, period, way, grade)) * period
        if done:
            queue.push(key, done, way, grade)
            queue.free -= weight(key, done, way, grade)
            return done
        stretches = queue.stretches
        front = stretches[0] if stretches else [key, 0, way, grade]
        chasing = front[2] == way and (front[0] - key) * way == gap
        if chasing:
            gap = nearest(key, way, remaining, stretches[1:])[0]
        seen: dict[tuple[int, int, int], tuple[int, int]] = {}
        leads: list[int] = []
        while done < gap:
            at = key + way * done
            lead = (front[0] - at) * way
            if chasing and lead == 0:
                break
            state = (queue.free, done % period, front[0] % period)
            if state in seen:
                stored, lost = done - seen[state][0], queue.evictions - seen[state][1]
                times, seen = (gap - done) // stored, {}
                if len(stretches) > 1:
                    times = min(times, (front[1] - 1) // lost)
                if chasing and stored > lost:
                    times = min(times, (min(leads[-stored:]) - 1) // (stored - lost))
                if times:
                    queue.push(at, times * stored, way, grade)
                    queue.evict(times * lost)
                    done += times * stored
                    continue
            seen[state] = (done, queue.evictions)
            leads.append(lead)
            size = size_of(at, grade)
            enough = wanted.code(size, grade) if size > queue.free else size
            while queue.free < enough:
                queue.free += size_of(stretches[0][0], stretches[0][3])
                queue.evict(1)
            queue.free -= size
            queue.push(at, 1, way, grade)
            done += 1
            if stretches[0] is not front:
                break
        return done

    def solve(capacity: int, requests: list[list[Any]]) -> list[list[int]]:
        queue, answers = StretchQueue(capacity), []
        for verb, key, last, *grade in requests:
            way = 1 if last >= key else -1
            hits = queue.evictions = queue.evicted_keys = 0
            while (remaining := (last - key) * way + 1) > 0:
                count, stretch, reach = nearest(key, way, remaining, queue.stretches)
                if count == 0:
                    count, held = min(remaining, reach), stretch[3]
                    hits += count
                    if verb != "read":
                        queue.cut_out(stretch, key, count, way)
                        second.code.on_stretch(queue, key, count, way, held)
                        if second.code.frees:
                            queue.free += weight(key, count, way, held)
                    elif refreshes.code(held, grade[0]):
                        queue.cut_out(stretch, key, count, way)
                        queue.push(key, count, way, held)
                elif verb == "read":
                    count = miss(queue, key, way, grade[0], count, remaining)
                key += way * count
            if verb == "read":
                answers.append([hits, question.code(queue.evictions, queue.evicted_keys, queue.free)])
        return answers

    def naive(capacity: int, requests: list[list[Any]]) -> list[list[int]]:
        grades: OrderedDict[int, int] = OrderedDict()
        free, answers = capacity, []
        for verb, first, last, *grade in requests:
            hits = evictions = evicted_keys = 0
            for key in range(first, last + 1) if first <= last else range(first, last - 1, -1):
                if key in grades and verb != "read":
                    if second.code.frees:
                        free += size_of(key, grades[key])
                    second.code.on_key(grades, key)
                elif key in grades:
                    hits += 1
                    if refreshes.code(grades[key], grade[0]):
                        grades.move_to_end(key)
                elif verb == "read":
                    size = size_of(key, grade[0])
                    enough = wanted.code(size, grade[0]) if size > free else size
                    while free < enough:
                        victim, held = grades.popitem(last=False)
                        free += size_of(victim, held)
                        evictions, evicted_keys = evictions + 1, evicted_keys + victim
                    grades[key], free = grade[0], free - size
            if verb == "read":
                answers.append([hits, question.code(evictions, evicted_keys, free)])
        return answers

    spec = paragraphs(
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
                f'`["{other_verb}", first, last]`: the entry of each visited key, if there is one, '
                f"{second.sentence}.",
            ]
        ),
        f"**Hits.** A hit never changes the entry's grade. {refreshes.sentence}",
        "**Misses.** A miss makes a new entry with that key and the request's `grade`. If its size is at "
        "most the free space, nothing is evicted. Otherwise entries are evicted from the front of the queue, "
        f"one at a time, until the free space is at least {wanted.sentence}. In either case the new entry "
        "then joins the back of the queue.",
        "**Result.** Return a list with an item `[hits, x]` for each `read` request, in order: the number of "
        f"its hits, and {question.sentence}.",
        "**Bounds.** All numbers are integers. `capacity` is from 40 to 10^13. There are 0 to 280 requests. "
        "`first` and `last` are from 0 to 10^12, and `grade` is from 1 to 6. A request may visit any number "
        "of keys within these bounds, whatever the capacity.",
    )
    return python_task(title, spec, solve, lambda rng: cases(rng, other_verb, weight), naive)


def nearest(key: int, way: int, distance: int, stretches: list[Stretch]) -> tuple[int, Stretch, int]:
    """How far it is to the next entry (at most `distance`), its stretch, and how far to that one's end."""
    found: Stretch = []
    reach = 0
    for stretch in stretches:
        near = (stretch[0] - key) * way
        if stretch[2] == way:
            far = near + stretch[1] - 1
        else:
            near, far = near - stretch[1] + 1, near
        if far >= 0 and near < distance:
            distance, found, reach = near, stretch, far + 1
    return max(distance, 0), found, reach


def cases(rng: random.Random, other_verb: str, weight: Callable[[int, int, int, int], int]) -> Cases:
    def case(count: int, keys: int, capacity: int, *opening: list[Any]) -> list[Any]:
        requests, first, last = list(opening), 0, keys
        grades = rng.sample(range(1, 7), rng.choice([2, 3, 6]))
        while len(requests) < count:
            roll = rng.random()
            if roll < 0.3:
                # Going over much the same keys again makes the sweep chase its own evictions.
                first = min(keys, max(0, first + rng.randint(-3, 3)))
            elif roll < 0.4:
                first, last = last, first
            else:
                first = rng.randint(0, keys)
                last = min(keys, max(0, first + rng.randint(-keys, keys) // rng.choice([1, 2, 5])))
            if requests and rng.random() < 0.15:
                requests.append([other_verb, rng.randint(*sorted([first, last])), last])
            else:
                requests.append(["read", first, last, rng.choice(grades)])
        return [capacity, requests]

    def close_chase(count: int, keys: int) -> list[Any]:
        # The cache is filled almost exactly, so the next sweep runs only a few keys behind the evictions.
        grade, span = rng.randint(1, 6), keys // 12 * 6
        capacity = weight(0, span, 1, grade) + rng.randint(0, 9)
        grades = [grade, grade, rng.choice([grade, max(1, grade - 1)]), rng.randint(1, 6)]
        opening = [["read", 30 - 7 * i - rng.randint(0, 4), span + 29, each] for i, each in enumerate(grades)]
        return case(count, keys, max(40, capacity), *opening)

    yield case(0, 1, rng.randint(40, 99))
    yield case(3, 1, rng.randint(40, 99))
    yield case(4, 300, 40)
    for _ in range(10):
        yield case(rng.randint(3, 5), 30, rng.randint(40, 60))
    for _ in range(19):
        keys = rng.choice([40, 120, 500])
        yield case(rng.randint(6, 12), keys, rng.randint(max(40, keys // 2), 3 * keys))
    for _ in range(8):
        keys = rng.randint(80, 500)
        yield close_chase(rng.randint(6, 8), keys)
    keys = rng.randint(10**11, 10**12)
    yield close_chase(280, keys)
    yield case(280, keys, rng.choice([rng.randint(40, 999), keys // 9, keys, 2 * keys]))


@Pool
def sizings(period: int = 3, extra: int = 2) -> Iterator[Rule[Sizing]]:
    """Sizes repeat with the key's `period`. None is above 12."""
    multiple = f"if its key is a multiple of {period} (as 0 is), and otherwise its grade"
    yield Rule(
        f"`grade + (key mod {period})`",
        lambda key, grade: grade + key % period,
        lambda size: [size(key, 6) for key in (3, 4, 5)] == [6, 7, 8],
    )
    yield Rule(
        f"its grade plus {extra} {multiple}",
        lambda key, grade: grade if key % period else grade + extra,
        lambda size: [size(key, 6) for key in (3, 4, 5)] == [8, 6, 6],
    )
    yield Rule(
        f"twice its grade {multiple}",
        lambda key, grade: grade if key % period else 2 * grade,
        lambda size: [size(key, 6) for key in (3, 4, 5)] == [12, 6, 6],
    )
    yield Rule(
        f"`1 + grade * (key mod {period})`, but at most 12",
        lambda key, grade: min(12, 1 + grade * (key % period)),
        lambda size: [size(key, 6) for key in (3, 4, 5)] == [1, 7, 12],
    )


@Pool
def hit_rules(least: int = 4) -> Iterator[Rule[Callable[[int, int], bool]]]:
    def moved_by(*grades: int) -> Callable[[Callable[[int, int], bool]], bool]:
        """Of requests of grades 2, 3 and 4, those that move an entry of grade 3."""
        return lambda refreshes: tuple(grade for grade in (2, 3, 4) if refreshes(3, grade)) == grades

    moves, stays = "The entry moves to the back of the queue", "; otherwise it stays where it is."
    yield Rule(f"{moves}.", lambda held, grade: True, moved_by(2, 3, 4))
    yield Rule("The entry stays where it is in the queue.", lambda held, grade: False, moved_by())
    yield Rule(
        f"{moves} if its grade is at most the request's `grade`{stays}",
        lambda held, grade: held <= grade,
        moved_by(3, 4),
    )
    yield Rule(
        f"{moves} if its grade differs from the request's `grade`{stays}",
        lambda held, grade: held != grade,
        moved_by(2, 4),
    )
    yield Rule(
        f"{moves} if the request's `grade` is {least} or more{stays}",
        lambda held, grade: grade >= least,
        moved_by(4),
    )


@Pool
def overshoots(extra: int = 4) -> Iterator[Rule[Callable[[int, int], int]]]:
    """At most 24, so that eviction never empties a cache of the least capacity."""
    yield Rule(
        f"the new entry's size plus {extra}", lambda size, grade: size + extra, lambda room: room(5, 1) == 9
    )
    yield Rule("twice the new entry's size", lambda size, grade: 2 * size, lambda room: room(5, 1) == 10)
    yield Rule(
        f"the new entry's size plus its grade plus {extra // 2}",
        lambda size, grade: size + grade + extra // 2,
        lambda room: room(5, 1) == 8,
    )


@Pool
def second_verbs() -> Iterator[Rule[SweepVerb]]:
    def leaves(*keys: int) -> Callable[[SweepVerb], bool]:
        """In a queue of keys 0 to 3, a visit to 1 and 2 leaves these, by stretches and key by key."""

        def example(verb: SweepVerb) -> bool:
            queue, grades = StretchQueue(0), OrderedDict.fromkeys(range(4), 6)
            queue.stretches = [[0, 1, 1, 6], [3, 1, 1, 6]]
            verb.on_stretch(queue, 1, 2, 1, 6)
            verb.on_key(grades, 1)
            verb.on_key(grades, 2)
            queued = (first + way * i for first, count, way, _ in queue.stretches for i in range(count))
            return tuple(queued) == tuple(grades) == keys

        return example

    yield Rule(
        "leaves the cache; this is not an eviction",
        SweepVerb("drop", lambda queue, *stretch: None, lambda grades, key: grades.pop(key), frees=True),
        leaves(0, 3),
    )
    yield Rule(
        "moves to the back of the queue",
        SweepVerb(
            "keep", lambda queue, *stretch: queue.push(*stretch), lambda grades, key: grades.move_to_end(key)
        ),
        leaves(0, 3, 1, 2),
    )

    def to_front(queue: StretchQueue, key: int, count: int, way: int, grade: int) -> None:
        queue.stretches.insert(0, [key + way * (count - 1), count, -way, grade])

    yield Rule(
        "moves to the front of the queue",
        SweepVerb("shun", to_front, lambda grades, key: grades.move_to_end(key, last=False)),
        leaves(2, 1, 0, 3),
    )


@Pool
def questions() -> Iterator[Rule[Callable[[int, int, int], int]]]:
    yield Rule(
        "the number of entries evicted during it",
        lambda evictions, key_sum, free: evictions,
        lambda ask: ask(2, 1000000016, 5) == 2,
    )
    yield Rule(
        "the sum of the keys of the entries evicted during it, modulo 1000000007",
        lambda evictions, key_sum, free: key_sum % 1000000007,
        lambda ask: ask(2, 1000000016, 5) == 9,
    )
    yield Rule(
        "the number of entries evicted during it plus the free space just after it",
        lambda evictions, key_sum, free: evictions + free,
        lambda ask: ask(2, 1000000016, 5) == 7,
    )
