"""Jobs on machines, under drawn tie-breaks, run lengths and special rules. Hard tasks are `sharing`."""

import random
import re
from bisect import insort
from collections import deque
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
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
from pytest_unbenchmaxxed._families.python import sharing
from pytest_unbenchmaxxed._records import Recipe

SHOPS = ["print shop", "bakery", "dye works", "foundry", "laundry", "bindery", "sawmill", "film lab"]
FIELDS = {
    "release": "the time at which the job is released, from 0 to 10000",
    "work": "how many units of work it needs, from 1 to 12",
    "priority": "an integer from 0 to 99999",
    "kind": "0, 1 or 2",
    "after": "the number of an earlier job (a smaller number than its own), or -1",
    "patience": "an integer from 0 to 99999",
}


class ShopJob:
    def __init__(self, number: int, release: int = 0, work: int = 1, **others: int) -> None:
        self.number, self.release, self.left = number, release, work
        self.priority, self.kind = others.get("priority", 0), others.get("kind", 0)
        self.after, self.patience = others.get("after", -1), others.get("patience", 0)
        self.joined, self.finish = release, -1


class ShopMachine:
    def __init__(self, number: int, free_at: int = 0, busy: int = 0, *jobs: ShopJob) -> None:
        self.number, self.free_at, self.busy, self.jobs = number, free_at, busy, list(jobs)


Step = Callable[[int, ShopJob, ShopMachine, int], int]
Rank = tuple[int, ...]
"""The lowest is the best. It ends with the job's number."""
Question = Callable[[list[ShopJob], list[ShopMachine], list[list[int]]], object]


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    if recipe.difficulty == "hard":
        return sharing.compose(rng, draw_title(rng))
    medium = recipe.difficulty == "medium"
    by_kind, by_number, *others = draw_lengths(rng)
    lengths = rng.sample([by_kind, by_number, *others], 2 if medium else 1)
    most, delay, every, pause = rng.randint(3, 7), rng.randint(0, 4), rng.randint(2, 4), rng.randint(2, 12)
    period = rng.randint(7, 20)
    offered = special_rules(most, delay, every, pause, period, period - rng.randint(2, 5), rng.randint(0, 6))
    extras = rng.sample(offered, rng.randint(2, 3) if medium else 1)
    slicing, rest, opening, following, patient = (rule.code if rule in extras else None for rule in offered)
    urgent = medium and rng.random() < 0.4
    urgency = rng.choice(urgencies(rng.randint(2, 4), rng.randint(2, 9))) if urgent else None
    order = draw_order(rng, 2 if medium and not urgent else 1, urgent)
    question = rng.choice(asked := questions(rng.randint(20, 99), may_fail=bool(patient)))
    # The choice of a machine is drawn only if some rule tells machines apart.
    numbers_matter = by_number in lengths or question is asked[1]
    choice, highest, *by_history = machine_choices()
    if numbers_matter or by_kind in lengths or rest:
        choice = rng.choice([choice, *[highest] * numbers_matter, *by_history])
    ranking = [rule.sentence for rule in (urgency, *order) if rule]
    # A job has just the fields that the rules speak of.
    wording = " ".join([rule.sentence for rule in (*lengths, *extras)] + ranking)
    fields = ["release", "work", *dict.fromkeys(re.findall(r"priority|kind|patience|after(?=`)", wording))]
    rng.shuffle(fields)
    steps, ties = [rule.code for rule in lengths], [rule.code for rule in order]

    def rank(job: ShopJob, grace: int, now: int, old: bool) -> Rank:
        by_ties = *[criterion(job) for criterion in ties], job.number
        return (-urgency.code(job.priority, now - job.joined, grace, old), *by_ties) if urgency else by_ties

    def run(job: ShopJob, machine: ShopMachine, now: int) -> int:
        """Returns the run's end."""
        length = slicing(job, now)[0] if slicing else job.left
        job.left -= length
        for step in steps:
            length = step(length, job, machine, now)
        machine.jobs.append(job)
        machine.busy += length
        machine.free_at = now + length + rest(machine) if rest else now + length
        return now + length

    def solve(count: int, *given: Any) -> object:
        jobs = [ShopJob(number, **dict(zip(fields, row))) for number, row in enumerate(given[-1])]
        machines = [ShopMachine(number) for number in range(count)]
        arrivals = sorted((job.release, job.number) for job in jobs if job.after == -1)
        followers: dict[int, list[ShopJob]] = {}
        if following:
            for job in jobs:
                followers.setdefault(job.after, []).append(job)
        # The queue has two parts, before and after `grace`. Each keeps its order, so is ranked as at time 0.
        young: list[Rank] = []
        old: list[Rank] = []
        ageing: deque[tuple[int, Rank]] = deque()
        now, runs, grace = 0, [], given[0] if urgency else 0
        while True:
            while arrivals and arrivals[0][0] <= now:
                job = jobs[heappop(arrivals)[1]]
                job.joined = now
                insort(young, place := rank(job, grace, 0, False))
                if urgency:
                    ageing.append((now, place))
            if urgency:
                while ageing and ageing[0][0] + grace <= now:
                    joined, place = ageing.popleft()
                    if jobs[place[-1]].joined == joined and place in young:
                        young.remove(place)
                        insort(old, rank(jobs[place[-1]], grace, 0, True))
            closed = opening(now) > now if opening else False
            while (young or old) and not closed and (idle := [m for m in machines if m.free_at <= now]):
                part = young or old
                if urgency and young and old:
                    part = min(young, old, key=lambda each: rank(jobs[each[0][-1]], grace, now, each is old))
                job = jobs[part.pop(0)[-1]]
                if patient and not patient(job, now):
                    continue
                runs.append([job.number, now])
                end = run(job, min(idle, key=choice.code), now)
                if slicing and job.left:
                    heappush(arrivals, (slicing(job, end)[1], job.number))
                    continue
                job.finish = end
                if following:
                    for follower in followers.get(job.number, []):
                        heappush(arrivals, (following(follower, end), follower.number))
            moments = [m.free_at for m in machines if m.free_at > now] + [time for time, _ in arrivals[:1]]
            if opening and closed:
                moments.append(opening(now))
            if not moments:
                return question.code(jobs, machines, runs)
            now = min(moments)

    spec = paragraphs(
        f"Write a function `solve(machines, {'grace, ' if urgent else ''}jobs)` that simulates a workshop.",
        "There are `machines` machines, numbered from 0 and all idle from time 0. Jobs are numbered from 0 "
        f"in the order of the list `jobs`. Each is a list of integers `[{', '.join(fields)}]`:",
        bullets(f"`{name}`: {FIELDS[name]}" for name in fields),
        "Unless a special rule below says otherwise, a job joins a shared queue at its `release` time, and "
        "one run on one machine does all its work. A run that starts at time `t` ends at `t` plus its "
        "length, and the machine is idle again at that very time. A run is never interrupted. A job's "
        "finishing time is the end of the run that completes its work.",
        "**Starting runs.** At each time 0, 1, 2, ... first all runs due to end do so, and all jobs due to "
        "join the queue do so. Then these steps are repeated until there is no idle machine or no candidate:",
        numbered(
            [
                f"Among the idle machines, choose {choice.sentence}.",
                "All jobs in the queue are candidates.",
                "The best candidate leaves the queue and starts a run on the chosen machine.",
            ]
        ),
        "The best candidate is found by these criteria, each of which only breaks the ties left by those "
        "before it:",
        numbered(ranking),
        "**Length of a run.** Begin with the number of units of work that the run does, and change it as "
        "follows, in order. This affects only how long the run takes, not how much work it does.",
        numbered(rule.sentence for rule in lengths),
        "**Special rules.**",
        bullets(rule.sentence for rule in extras),
        f"**Result.** The simulation goes on until no further run can ever start. {question.sentence}",
        f"**Bounds.** `machines` is from 1 to 5. There are 0 to {700 if medium else 36} jobs."
        + (" `grace` is an integer from 1 to 10000." if urgent else ""),
    )
    return python_task(draw_title(rng), spec, solve, lambda rng: cases(rng, fields, urgent, medium))


def draw_title(rng: random.Random) -> str:
    return f"A day at the {rng.choice(SHOPS)}"


def draw_lengths(rng: random.Random) -> list[Rule[Step]]:
    """The first depends on the machine's history, and the second on its number."""
    change, saving, step, warm_up = rng.randint(1, 9), rng.randint(1, 4), rng.randint(2, 5), rng.randint(2, 9)
    cold, multiple, factor, odd = rng.randint(1, 5), rng.randint(2, 5), rng.randint(2, 3), rng.randint(0, 1)
    timed = timed_lengths(cold, warm_up, multiple, rng.randint(3, 7), rng.randint(2, 9))
    return [
        rng.choice(kind_lengths(change, saving)),
        rng.choice(number_lengths(step, factor, odd == 1)),
        *timed,
    ]


def draw_order(rng: random.Random, count: int, urgent: bool) -> list[Rule[Callable[[ShopJob], int]]]:
    """`count` criteria that can tie, then one that cannot."""
    work, kind, priority, joined, number = zip(criteria()[::2], criteria()[1::2])
    leading = [rng.choice(pair) for pair in rng.sample([work, kind, *[priority] * (not urgent)], count)]
    # Times seldom tie, so they come last: a criterion after them would hardly ever decide.
    if not urgent and rng.random() < 0.4:
        leading[-1] = rng.choice(joined)
    return [*leading, rng.choice(number)]


def cases(rng: random.Random, fields: list[str], urgent: bool, medium: bool) -> Cases:
    def case(count: int, machines: int, horizon: int, longest: int) -> list[Any]:
        large, kinds, priorities = count > 100, rng.randint(2, 3), rng.choice([2, 3, 5])
        if urgent:
            priorities = 20000 if large else priorities * rng.choice([1, 4])
        jobs = []
        for number in range(count):
            job = {
                "release": rng.randint(0, horizon),
                "work": rng.randint(1, longest),
                "priority": rng.randrange(priorities),
                "kind": rng.randrange(kinds),
                "after": rng.randrange(number) if number and rng.random() < (0.1 if large else 0.3) else -1,
                "patience": rng.randrange(20 * count if large else rng.choice([6, 30, 200])),
            }
            jobs.append([job[name] for name in fields])
        grace = rng.randint(count // 8, count // 2) if large else rng.randint(1, 3 + count // 2)
        return [machines, grace, jobs] if urgent else [machines, jobs]

    yield case(0, rng.randint(1, 3), 0, 1)
    yield case(1, rng.randint(1, 3), 9, 9)
    yield case(9, 2, 0, 1)
    yield case(6, 5, 60, 12)
    for _ in range(8):
        yield case(rng.randint(4, 6), rng.randint(1, 2), 6, 8)
    # From a crowded queue, where the order of jobs matters, to idle machines, where their order does.
    for leisure in (1, 2, 4, 8) * 7:
        count, machines, longest = rng.randint(12, 36), rng.choice([1, 2, 2, 3, 3, 4]), rng.choice([4, 8, 12])
        yield case(count, machines, count * (longest + 4) * leisure // (8 * machines), longest)
    for _ in range(2 * medium):
        yield case(700, rng.randint(3, 5), 700, 12)


def lengths_of(step: Step) -> list[int]:
    """For the examples: 5 units of kind 0 at time 8 on three machines, idle from 0, 6 and 7.

    Machine 0 has had no run, machine 1 one of kind 0, and machine 2 one of kind 1.
    """
    machines = ShopMachine(0), ShopMachine(1, 6, 6, ShopJob(0)), ShopMachine(2, 7, 7, ShopJob(1, kind=1))
    return [step(5, ShopJob(2), machine, 8) for machine in machines]


@Pool
def kind_lengths(change: int = 3, saving: int = 6) -> Iterator[Rule[Step]]:
    yield Rule(
        f"If the machine's previous run was of a job of another kind, add {change} (nothing on a "
        "machine's first run).",
        lambda length, job, m, now: length + change if m.jobs and m.jobs[-1].kind != job.kind else length,
        lambda step: lengths_of(step) == [5, 5, 8],
    )
    yield Rule(
        f"If the machine's previous run was of a job of the same kind, subtract {saving}, but do "
        "not go below 1 (nothing changes on a machine's first run).",
        lambda length, job, m, now: (
            max(1, length - saving) if m.jobs and m.jobs[-1].kind == job.kind else length
        ),
        lambda step: lengths_of(step) == [5, 1, 5],
    )


@Pool
def number_lengths(extra: int = 2, factor: int = 3, odd: bool = True) -> Iterator[Rule[Step]]:
    yield Rule(
        f"Add {extra} times the machine's number.",
        lambda length, job, m, now: length + extra * m.number,
        lambda step: lengths_of(step) == [5, 7, 9],
    )
    yield Rule(
        f"If the machine's number is {'odd' if odd else 'even'}, multiply by {factor}.",
        lambda length, job, m, now: length * factor if m.number % 2 == odd else length,
        lambda step: lengths_of(step) == [5, 15, 5],
    )


@Pool
def timed_lengths(
    cold: int = 2, warm_up: int = 4, multiple: int = 3, period: int = 4, surcharge: int = 2
) -> Iterator[Rule[Step]]:
    yield Rule(
        f"If the machine has been idle for {cold} or more units of time (the start time minus the time "
        f"at which it last became idle, which is 0 before its first run), add {warm_up}.",
        lambda length, job, m, now: length + warm_up if now - m.free_at >= cold else length,
        lambda step: lengths_of(step) == [9, 9, 5],
    )
    yield Rule(
        f"Round up to a multiple of {multiple} (a multiple stays as it is).",
        lambda length, job, m, now: length + -length % multiple,
        lambda step: [step(length, ShopJob(0), ShopMachine(0), 1) for length in (3, 4)] == [3, 6],
    )
    yield Rule(
        f"If the start time is a multiple of {period} (as 0 is), add {surcharge}.",
        lambda length, job, m, now: length + surcharge if now % period == 0 else length,
        lambda step: [step(5, ShopJob(0), ShopMachine(0), now) for now in (0, 7, 8)] == [7, 5, 7],
    )


@Pool
def special_rules(
    most: int = 3,
    delay: int = 2,
    every: int = 2,
    pause: int = 5,
    period: int = 7,
    closes: int = 4,
    lag: int = 1,
) -> Iterator[Rule[Callable[..., Any]]]:
    """Each acts in a place of its own, so `compose` names them by their order."""
    when = f"at the run's end time plus {delay}" if delay else "at the moment the run ends"
    yield Rule(
        f"A run does {most} units of work, or all that the job has left if that is less. A "
        f"job with work left after a run joins the queue again {when}, and may go to any machine.",
        lambda job, end: (min(job.left, most), end + delay),
        lambda slicing: [slicing(ShopJob(0, work=work), 10) for work in (2, 9)] == [(2, 12), (3, 12)],
    )
    yield Rule(
        f"After its run number {every}, {2 * every}, {3 * every}, ... (counting from 1) a machine rests: it "
        f"becomes idle only {pause} units of time after that run ends. The run itself ends as usual.",
        lambda machine: pause if len(machine.jobs) % every == 0 else 0,
        lambda rest: [rest(ShopMachine(0, 0, 0, *[ShopJob(0)] * runs)) for runs in (1, 2, 3)] == [0, 5, 0],
    )
    yield Rule(
        f"No run starts at a time `t` with `t mod {period} >= {closes}`. Everything else goes on as usual "
        "at such times.",
        lambda now: now + -now % period if now % period >= closes else now,
        lambda opening: [opening(now) for now in (10, 11, 13)] == [10, 14, 14],
    )
    yield Rule(
        "A job whose `after` is not -1 first joins the queue at the later of two times: its `release`, and "
        f"the finishing time of job `after`{f' plus {lag}' if lag else ''}. If that job never finishes, this "
        "one never joins and never finishes.",
        lambda job, finish: max(job.release, finish + lag),
        lambda following: [following(ShopJob(1, release=6), finish) for finish in (2, 9)] == [6, 10],
    )
    yield Rule(
        "A job that joined the queue at time `t` can be started up to and including time `t + patience`. If "
        "it is still in the queue after that, it leaves for good and never finishes.",
        lambda job, now: now <= job.joined + job.patience,
        lambda patient: [patient(ShopJob(0, release=6, patience=2), now) for now in (8, 9)] == [True, False],
    )


@Pool
def criteria() -> Iterator[Rule[Callable[[ShopJob], int]]]:
    """In pairs of opposites. The job with the lowest result comes first."""
    jobs = [
        ShopJob(0, release=5, work=1, kind=1, priority=9),
        ShopJob(1, release=9, work=9, kind=0, priority=5),
        ShopJob(2, release=1, work=5, kind=2, priority=1),
    ]

    def picks(number: int) -> Callable[[Callable[[ShopJob], int]], bool]:
        return lambda criterion: min(jobs, key=criterion).number == number

    yield Rule("the least work left", lambda job: job.left, picks(0))
    yield Rule("the most work left", lambda job: -job.left, picks(1))
    yield Rule("the lowest `kind`", lambda job: job.kind, picks(1))
    yield Rule("the highest `kind`", lambda job: -job.kind, picks(2))
    yield Rule("the highest `priority`", lambda job: -job.priority, picks(0))
    yield Rule("the lowest `priority`", lambda job: job.priority, picks(2))
    yield Rule("the earliest time of (last) joining the queue", lambda job: job.joined, picks(2))
    yield Rule("the latest time of (last) joining the queue", lambda job: -job.joined, picks(1))
    yield Rule("the lowest job number", lambda job: job.number, picks(0))
    yield Rule("the highest job number", lambda job: -job.number, picks(2))


@Pool
def urgencies(rate: int = 2, bonus: int = 3) -> Iterator[Rule[Callable[[int, int, int, bool], int]]]:
    """`old` is whether `w >= grace`. With that fixed, an urgency must be linear in `w`."""
    start = (
        "the highest urgency. With `w` the current time minus the time at which the job (last) joined the "
        "queue, its urgency is"
    )
    yield Rule(
        f"{start} `priority + {rate} * min(w, grace)`",
        lambda priority, w, grace, old: priority + rate * (grace if old else w),
        lambda urgency: [urgency(10, w, 4, w >= 4) for w in (1, 6)] == [12, 18],
    )
    yield Rule(
        f"{start} `priority + {rate} * max(0, w - grace)`",
        lambda priority, w, grace, old: priority + rate * (w - grace) if old else priority,
        lambda urgency: [urgency(10, w, 4, w >= 4) for w in (1, 6)] == [10, 14],
    )
    yield Rule(
        f"{start} `priority + {rate} * w` while `w < grace`, and just `priority` from then on",
        lambda priority, w, grace, old: priority if old else priority + rate * w,
        lambda urgency: [urgency(10, w, 4, w >= 4) for w in (1, 6)] == [12, 10],
    )
    yield Rule(
        f"{start} `priority` while `w < grace`, and `2 * priority + {bonus}` from then on",
        lambda priority, w, grace, old: 2 * priority + bonus if old else priority,
        lambda urgency: [urgency(10, w, 4, w >= 4) for w in (1, 6)] == [10, 23],
    )
    yield Rule(
        f"{start} `priority + {rate} * abs(w - grace)`",
        lambda priority, w, grace, old: priority + rate * (w - grace if old else grace - w),
        lambda urgency: [urgency(10, w, 4, w >= 4) for w in (1, 6)] == [16, 14],
    )


@Pool
def machine_choices() -> Iterator[Rule[Callable[[ShopMachine], int]]]:
    """The first machine with the lowest result is chosen."""
    machines = [ShopMachine(*each) for each in [(0, 5, 5), (1, 3, 3), (2, 9, 4), (3, 6, 2), (4, 3, 2)]]

    def picks(number: int) -> Callable[[Callable[[ShopMachine], int]], bool]:
        return lambda choice: min(machines, key=choice).number == number

    tie = "; on a tie, the one with the lowest number"
    yield Rule("the one with the lowest number", lambda m: m.number, picks(0))
    yield Rule("the one with the highest number", lambda m: -m.number, picks(4))
    yield Rule(f"the one that has been idle longest{tie}", lambda m: m.free_at, picks(1))
    yield Rule(f"the one that became idle most recently{tie}", lambda m: -m.free_at, picks(2))
    yield Rule(f"the one whose runs so far have the smallest total length{tie}", lambda m: m.busy, picks(3))


@Pool
def questions(penalty: int = 50, may_fail: bool = True) -> Iterator[Rule[Question]]:
    first, lost, last = ShopJob(0, release=4), ShopJob(1), ShopJob(2)
    first.finish, last.finish = 9, 3
    day = [first, lost, last], [ShopMachine(0, 9, 8, last, first), ShopMachine(1)], [[2, 0], [0, 4]]
    yield Rule(
        "Return a list with the finishing time of each job, in order of job number"
        + (", with -1 for a job that never finishes." if may_fail else "."),
        lambda jobs, machines, runs: [job.finish for job in jobs],
        lambda ask: ask(*day) == [9, -1, 3],
    )
    yield Rule(
        "Return a list with one list for each machine, in order of machine number: the job number "
        "of each of its runs, in the order in which they started (empty if it had none).",
        lambda jobs, machines, runs: [[job.number for job in machine.jobs] for machine in machines],
        lambda ask: ask(*day) == [[2, 0], []],
    )
    yield Rule(
        "Return a list with an item `[job number, start time]` for each run, in the order in which "
        "the procedure above starts them.",
        lambda jobs, machines, runs: runs,
        lambda ask: ask(*day) == [[2, 0], [0, 4]],
    )
    yield Rule(
        "Return the sum, over all jobs that finish, of `(job number + 1) * (finishing time - release)`"
        + (f", plus {penalty} for each job that never finishes" if may_fail else "")
        + ". With no jobs it is 0.",
        lambda jobs, machines, runs: sum(
            penalty if may_fail and job.finish < 0 else (job.number + 1) * (job.finish - job.release)
            for job in jobs
        ),
        lambda ask: ask(*day) == 64,
    )

    def finishing(jobs: list[ShopJob], machines: list[ShopMachine], runs: list[list[int]]) -> object:
        done = sorted((job.finish, job.number) for job in jobs if job.finish >= 0)
        return {"order": [number for _, number in done], "end": done[-1][0] if done else 0}

    yield Rule(
        'Return a map with two items: `"order"`, the numbers of the jobs that finish, by increasing '
        'finishing time (on a tie, the lower number first), and `"end"`, the latest finishing time '
        "(0 if no job finishes).",
        finishing,
        lambda ask: ask(*day) == {"order": [2, 0], "end": 9},
    )
