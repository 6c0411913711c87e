"""Code templates of the easy and medium scheduling tasks."""

SOLUTION = """
from collections import defaultdict, deque
from heapq import heappop, heappush

NOTHING = (float("inf"),)


$pool


def solve($parameters):
    n = len(jobs)
    $columns
    left = list(work)
    joined = [0] * n
    finish = [-1] * n
    free_at = [0] * machines
    runs = []
    $setup

    def run(j, m):
        amount = left[j]
        $amount
        length = amount
        $length
        end = now + length
        free_at[m] = end
        left[j] -= amount
        runs.append((j, m, now, end))
        $ran
        if left[j] == 0:
            finish[j] = end
            $finished
        $unfinished

    def idle_machine():
        idle = [m for m in range(machines) if free_at[m] <= now]
        return min(idle, key=lambda m: $machine_rank) if idle else None

    $dispatch
    $result
"""

EVENTS = """
arrivals = []
pools = [Pool() for _ in range($phases)]
$queue_setup

def join(j, time):
    joined[j] = time
    heappush(arrivals, (time, j))

def choose(m):
    while True:
        top = $top
        if top[0] == NOTHING[0]:
            return None
        j = top[-1]
        for pool in pools:
            pool.remove(j)
        if $still_there:
            return j

for j in range(n):
    if $independent:
        join(j, release[j])
now = 0
while True:
    while arrivals and arrivals[0][0] <= now:
        j = heappop(arrivals)[1]
        pools[0].add(j, ($young_rank$rank, j))
        $queued
    $mature
    while $open:
        m = idle_machine()
        j = None if m is None else choose(m)
        if j is None:
            break
        run(j, m)
    moments = [time for time in free_at if time > now]
    if arrivals:
        moments.append(arrivals[0][0])
    $wake
    if not moments:
        break
    now = min(moments)
"""

HEAP = """
class Pool:
    def __init__(self):
        self.heap = []
        self.ranks = {}

    def add(self, j, rank):
        self.ranks[j] = rank
        heappush(self.heap, rank)

    def remove(self, j):
        return self.ranks.pop(j, None) is not None

    def best(self):
        while self.heap and self.ranks.get(self.heap[0][-1]) is not self.heap[0]:
            heappop(self.heap)
        return self.heap[0] if self.heap else NOTHING
"""

GENERATOR = """
def make_case(rng, count, machines, horizon, longest):
    large = count > 100
    top = 999 if large else rng.choice([5, 9, 20])
    kinds = rng.randint(2, 3)
    ranks = 20000 if large and $urgent else rng.choice([2, 3, 5])
    ranks *= rng.choice([1, 4]) if not large and $urgent else 1
    jobs = []
    for j in range(count):
        release = int(rng.random() * (horizon + 1))
        work = 1 + int(rng.random() * longest)
        priority = int(rng.random() * ranks)
        kind = int(rng.random() * kinds)
        $draw
        jobs.append([$fields])
    grace = rng.randint(count // 8, count // 2) if large else rng.randint(1, 3 + count // 2)
    power = top
    reach = rng.randint(top // 9, top // 3)
    return [$parameters]


def generate_tests(rng):
    yield make_case(rng, 0, rng.randint(1, 3), 0, 1)
    yield make_case(rng, 1, rng.randint(1, 3), 9, 9)
    yield make_case(rng, 9, 2, 0, 1)
    yield make_case(rng, 6, 5, 60, 12)
    for _ in range(8):
        yield make_case(rng, rng.randint(4, 6), rng.randint(1, 2), 6, 8)
    for index in range(28):
        count, machines = rng.randint(12, 36), rng.choice([1, 2, 2, 3, 3, 4])
        longest = rng.choice([4, 8, 12])
        # From a crowded queue, where the order of jobs matters, to idle machines, where their order does.
        horizon = count * (longest + 4) * (1, 2, 4, 8)[index % 4] // (8 * machines)
        yield make_case(rng, count, machines, horizon, longest)
    for _ in range($large_cases):
        yield make_case(rng, $count, rng.randint(3, 5), $count, 12)
"""
