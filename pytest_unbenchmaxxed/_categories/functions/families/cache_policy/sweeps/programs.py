"""Code templates of the hard cache tasks."""

# The queue holds stretches `[first key, count, direction, grade]`. While misses eat into one stretch, the
# free space soon repeats, and whole periods are skipped until the sweep could catch up with the evictions.
STRETCHES = """
PERIOD = $period


def size_of(key, grade):
    return $size


def weight(stretch):
    first, count, way, grade = stretch
    return sum(size_of(first + way * i, grade) * len(range(i, count, PERIOD)) for i in range(PERIOD))


def solve(capacity, requests):
    queue, answers = [], []
    free = capacity
    evictions = keys = 0

    def push(key, count, way, grade):
        back = queue[-1] if queue else None
        if back and back[2] == way and back[3] == grade and back[0] + way * back[1] == key:
            back[1] += count
        else:
            queue.append([key, count, way, grade])

    def nearest(key, way, distance, stretches):
        found = None
        for stretch in stretches:
            near = (stretch[0] - key) * way
            if stretch[2] == way:
                far = near + stretch[1] - 1
            else:
                near, far = near - stretch[1] + 1, near
            if far >= 0 and near < distance:
                distance, found = near, (stretch, far + 1)
        return max(distance, 0), found

    def cut_out(stretch, key, count, way):
        first, length, direction, grade = stretch
        before = min(abs(key - first), abs(key + way * (count - 1) - first))
        after = before + count
        parts = [(first, before), (first + direction * after, length - after)]
        at = queue.index(stretch)
        queue[at : at + 1] = [[*part, direction, grade] for part in parts if part[1]]

    def evict(count):
        nonlocal evictions, keys
        front = queue[0]
        evictions += count
        keys += count * front[0] + front[2] * (count * (count - 1) // 2)
        front[0] += front[2] * count
        front[1] -= count
        if front[1] == 0:
            del queue[0]

    def misses(key, way, grade, gap, remaining):
        nonlocal free
        done = min(gap // PERIOD, free // weight([key, PERIOD, way, grade])) * PERIOD
        if done:
            push(key, done, way, grade)
            free -= weight([key, done, way, grade])
            return done
        front = queue[0] if queue else [key, 0, way, grade]
        chasing = front[2] == way and (front[0] - key) * way == gap
        if chasing:
            gap = nearest(key, way, remaining, queue[1:])[0]
        seen, leads = {}, []
        while done < gap:
            at = key + way * done
            lead = (front[0] - at) * way
            if chasing and lead == 0:
                break
            state = (free, done % PERIOD, front[0] % PERIOD)
            if state in seen:
                earlier, evicted = seen[state]
                stored, lost = done - earlier, evictions - evicted
                times = (gap - done) // stored
                if len(queue) > 1:
                    times = min(times, (front[1] - 1) // lost)
                if chasing and stored > lost:
                    times = min(times, (min(leads[-stored:]) - 1) // (stored - lost))
                seen = {}
                if times:
                    push(at, times * stored, way, grade)
                    evict(times * lost)
                    done += times * stored
                    continue
            seen[state] = (done, evictions)
            leads.append(lead)
            size = size_of(at, grade)
            if size > free:
                while free < $wanted:
                    free += size_of(queue[0][0], queue[0][3])
                    evict(1)
            free -= size
            push(at, 1, way, grade)
            done += 1
            if queue[0] is not front:
                break
        return done

    for verb, key, last, *rest in requests:
        way = 1 if last >= key else -1
        hits = evictions = keys = 0
        grade = rest[0] if rest else None
        while (remaining := (last - key) * way + 1) > 0:
            count, found = nearest(key, way, remaining, queue)
            if count == 0:
                count, held = min(remaining, found[1]), found[0][3]
                stretch = [key, count, way, held]
                hits += count
                if verb != "read":
                    cut_out(found[0], key, count, way)
                    $other
                elif $refreshes:
                    cut_out(found[0], key, count, way)
                    push(*stretch)
            elif verb == "read":
                count = misses(key, way, grade, count, remaining)
            key += way * count
        if verb == "read":
            answers.append([hits, $answer])
    return answers
"""

KEY_BY_KEY = """
from collections import OrderedDict


def size_of(key, grade):
    return $size


def solve(capacity, requests):
    cache, answers = OrderedDict(), []
    free = capacity
    for verb, first, last, *rest in requests:
        visits = range(first, last + 1) if first <= last else range(first, last - 1, -1)
        if verb != "read":
            for key in visits:
                if key in cache:
                    $naive_other
            continue
        grade = rest[0]
        hits = evictions = keys = 0
        for key in visits:
            if key in cache:
                hits += 1
                held = cache[key]
                if $refreshes:
                    cache.move_to_end(key)
                continue
            size = size_of(key, grade)
            if size > free:
                while free < $wanted:
                    victim, held = cache.popitem(last=False)
                    free += size_of(victim, held)
                    evictions += 1
                    keys += victim
            cache[key] = grade
            free -= size
        answers.append([hits, $answer])
    return answers
"""

GENERATOR = """
def make_case(rng, count, keys, capacity, opening=()):
    requests = list(opening)
    first, last = 0, keys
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
            requests.append(["$verb", rng.randint(*sorted([first, last])), last])
        else:
            requests.append(["read", first, last, rng.choice(grades)])
    return [capacity, requests]


def close_chase(rng, keys):
    # The cache is filled almost exactly, so the next sweep runs only a few keys behind the evictions.
    grade, span = rng.randint(1, 6), keys // 12 * 6
    capacity = span // $period * sum($size for key in range($period)) + rng.randint(0, 9)
    opening = []
    for each in (grade, grade, rng.choice([grade, max(1, grade - 1)]), rng.randint(1, 6)):
        opening.append(["read", 30 - 7 * len(opening) - rng.randint(0, 4), span + 29, each])
    return max(40, capacity), opening


def generate_tests(rng):
    yield make_case(rng, 0, 1, rng.randint(40, 99))
    yield make_case(rng, 3, 1, rng.randint(40, 99))
    yield make_case(rng, 4, 300, 40)
    for _ in range(10):
        yield make_case(rng, rng.randint(3, 5), 30, rng.randint(40, 60))
    for _ in range(19):
        keys = rng.choice([40, 120, 500])
        yield make_case(rng, rng.randint(6, 12), keys, rng.randint(max(40, keys // 2), 3 * keys))
    for _ in range(8):
        keys = rng.randint(80, 500)
        yield make_case(rng, rng.randint(6, 8), keys, *close_chase(rng, keys))
    keys = rng.randint(10**11, 10**12)
    yield make_case(rng, 280, keys, *close_chase(rng, keys))
    yield make_case(rng, 280, keys, rng.choice([rng.randint(40, 999), keys // 9, keys, 2 * keys]))
"""
