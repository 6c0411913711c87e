"""The hard tasks of `scheduling`: jobs share one machine for billions of runs, with no short cycle.

Two candidates take turns as a straight line crosses a grid, so Euclid's algorithm writes their order as a
small tree. A part of it is passed over whole unless a release, a finish or a probe falls inside it.
"""

import random
from collections.abc import Callable, Iterator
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

MODULUS = 1_000_000_007
NEVER = 10**15
FIELDS = {
    "release": "the time at which the job is released, from 0 to 10^11",
    "work": "how many units of work it needs, from 1 to 10^9",
    "batch": "how many units a full run of it does, from 1 to 6",
    "stride": "an integer from 1 to 10^7",
    "handicap": "an integer from 0 to 10^15",
    "priority": "an integer from 0 to 9",
}


class SharedJob:
    def __init__(self, number: int, release: int, work: int, batch: int, stride: int, **others: int) -> None:
        self.number, self.release, self.left, self.batch, self.stride = number, release, work, batch, stride
        self.mark, self.priority = others["handicap"], others["priority"]
        self.admitted, self.finish, self.score = False, 0, 0


Previous = SharedJob | None
Moment = tuple[int, Previous, int]
"""Before a run: the time, the previous run's job, and the count of runs or of the streak."""
Outcome = tuple[int, Moment, int, int, int, int]
"""Of some runs: the time until the next, its moment, and each candidate's score as a slope and a base."""
Step = Callable[[int, SharedJob, Previous, int, int], int]
Tally = Callable[[int, bool], int]
Tie = Callable[[SharedJob, SharedJob, Previous], SharedJob]


class RunOrder:
    """So many runs of the first candidate and of the second: a single run, or two halves in turn."""

    def __init__(self, firsts: int, seconds: int, *halves: "RunOrder") -> None:
        self.firsts, self.seconds, self.halves = firsts, seconds, halves
        self.outcomes: dict[Moment, Outcome] = {}


def compose(rng: random.Random, title: str) -> Draft:
    fields = list(FIELDS)
    rng.shuffle(fields)
    ranking = rng.choice(rankings(highest=rng.choice([True, False])))
    tie, arrival, period = rng.choice(ties()), rng.choice(arrivals()), rng.randint(5, 9)
    # One rule reads the time modulo `period`, and another a count modulo `every`.
    closing = rng.random() < 0.5
    changeover = rng.choice(changeovers(rng.randint(1, 7), rng.randint(1, 3)))
    if closing:
        counted = rng.choice(counted_lengths(every := rng.randint(2, 3), rng.randint(1, 9)))
        sentence, (tally, step) = counted.sentence, counted.code
        pause = pauses(period, period - rng.randint(1, 2))[0]
    else:
        rush = rng.choice(rush_hours(period, rng.randint(1, 3)))
        sentence, tally, step = rush.sentence, count_runs, rush.code
        pause = pauses(every=(every := rng.randint(2, 3)), rest=rng.randint(1, 9))[1]
    lengths = [(changeover.sentence, changeover.code), (sentence, step)]
    rng.shuffle(lengths)
    question = rng.choice(questions())
    steps = [code for _, code in lengths]

    def candidates(jobs: list[SharedJob], now: int) -> list[SharedJob]:
        for job in jobs:
            if not job.admitted and job.release <= now:
                job.mark += arrival.code([other.mark for other in jobs if other.admitted and other.left])
                job.admitted = True
        return sorted((job for job in jobs if job.admitted and job.left), key=ranking.code)[:2]

    def measure(job: SharedJob, amount: int, now: int, last: Previous, count: int) -> tuple[int, int]:
        """A run's length, and the count with that run."""
        count = tally(count, last is job)
        for step in steps:
            amount = step(amount, job, last, now, count)
        return amount, count

    def run(job: SharedJob, amount: int, moment: Moment) -> tuple[int, Moment, int, int, int]:
        now, last, _ = moment
        length, count = measure(job, amount, *moment)
        ready, switched = pause.code(now + length, now + length, count), last not in (None, job)
        base = question.code(0, length, switched)
        slope = question.code(1, length, switched) - base
        return ready - now, (ready % period, job, count % every), slope, base, length

    def outcome(order: RunOrder, moment: Moment, a: SharedJob, b: SharedJob) -> Outcome:
        known = order.outcomes.get(moment)
        if known is None:
            if order.halves:
                time, middle, p, q, r, s = outcome(order.halves[0], moment, a, b)
                more, after, w, x, y, z = outcome(order.halves[1], middle, a, b)
                known = time + more, after, p + w, q + x + w * time, r + y, s + z + y * time
            else:
                job = a if order.firsts else b
                time, after, slope, base, _ = run(job, job.batch, moment)
                known = (time, after, slope, base, 0, 0) if order.firsts else (time, after, 0, 0, slope, base)
            order.outcomes[moment] = known
        return known

    def solve(rows: list[list[int]], probes: list[list[int]]) -> object:
        jobs = [SharedJob(number, **dict(zip(fields, row))) for number, row in enumerate(rows)]
        answers, asked = (
            [0] * len(probes),
            sorted(((t, j, i) for i, (j, t) in enumerate(probes)), reverse=True),
        )
        clock = 0
        moment: Moment = (0, None, 0)

        def answer_before(time: int) -> None:
            while asked and asked[-1][0] < time:
                _, j, i = asked.pop()
                answers[i] = jobs[j].score % MODULUS

        def previous() -> Previous:
            return moment[1]

        def share(a: SharedJob, b: SharedJob, until: int) -> None:
            """Runs the two until that time, or until one finishes."""
            nonlocal clock, moment
            for whole in run_orders(a, b, tie.code, previous):
                stack = [whole]
                while stack:
                    if clock >= until:
                        return
                    answer_before(clock)
                    limit, order = min(until, asked[-1][0] + 1) if asked else until, stack.pop()
                    while order.halves and (
                        order.firsts * a.batch >= a.left
                        or order.seconds * b.batch >= b.left
                        or clock + outcome(order, moment, a, b)[0] > limit
                    ):
                        order, later = order.halves
                        stack.append(later)
                    job = a if order.firsts else b
                    if job.left <= job.batch:
                        time, moment, slope, base, length = run(job, job.left, moment)
                        job.score += slope * clock + base
                        job.finish, job.left, clock = clock + length, 0, clock + time
                        return
                    time, moment, p, q, r, s = outcome(order, moment, a, b)
                    for job, runs, score in (
                        (a, order.firsts, p * clock + q),
                        (b, order.seconds, r * clock + s),
                    ):
                        job.score += score
                        job.left -= runs * job.batch
                        job.mark += runs * job.stride
                    clock += time

        while any(job.left for job in jobs):
            pair = candidates(jobs, clock)
            until = min((job.release for job in jobs if not job.admitted), default=NEVER)
            if pair:
                share(pair[0], pair[-1], until)
            else:
                clock = pause.code(until, 0, 0)
                moment = (clock % period, *moment[1:])
        answer_before(NEVER)
        return {"finish": [job.finish for job in jobs], "probes": answers}

    def naive(rows: list[list[int]], probes: list[list[int]]) -> object:
        jobs = [SharedJob(number, **dict(zip(fields, row))) for number, row in enumerate(rows)]
        answers, now, end, count, last = [0] * len(probes), 0, 0, 0, None
        while any(job.left for job in jobs):
            if pause.code(now, end, count) > now or not (pair := candidates(jobs, now)):
                now += 1
                continue
            a, b = pair[0], pair[-1]
            job = a if a.mark < b.mark else b if b.mark < a.mark else tie.code(a, b, last)
            amount = min(job.batch, job.left)
            length, count = measure(job, amount, now, last, count)
            for i, (j, t) in enumerate(probes):
                if j == job.number and now <= t:
                    answers[i] = (answers[i] + question.code(now, length, last not in (None, job))) % MODULUS
            job.left, job.mark, last = job.left - amount, job.mark + job.stride, job
            now = end = job.finish = now + length
        return {"finish": [job.finish for job in jobs], "probes": answers}

    spec = paragraphs(
        "Write a function `solve(jobs, probes)` for a workshop in which jobs take turns on one machine.",
        "Jobs are numbered from 0 in the order of the list `jobs`. Each is a list of integers "
        f"`[{', '.join(fields)}]`:",
        bullets(f"`{name}`: {FIELDS[name]}" for name in fields),
        "The machine works in runs, one at a time, and never interrupts one. A run does `batch` units of one "
        "job's work, or all that the job has left if that is less. A run that starts at time `t` ends at `t` "
        "plus its length, and the machine is idle again at that very time. A job's finishing time is the end "
        "of the run that completes its work.",
        "**Starting runs.** The machine is idle from time 0. At each time 0, 1, 2, ... at which it is idle, "
        "the rule on pauses allows a start, and some unfinished job has a `release` of that time or earlier, "
        "these steps are taken:",
        numbered(
            [
                "Each released job that has not been admitted yet is admitted, in order of job number, and "
                f"gets a mark: {arrival.sentence}.",
                f"The admitted, unfinished jobs are ranked: {ranking.sentence}. The first two are the "
                "candidates (just one, if there is only one).",
                "The candidate with the lowest mark is chosen. If the two marks are equal, the choice is "
                f"{tie.sentence}.",
                "The chosen job starts a run, and its `stride` is added to its mark. Nothing else ever "
                "changes a mark.",
            ]
        ),
        "**Length of a run.** Begin with the number of units of work that the run does, and change it as "
        "follows, in order. This affects only how long the run takes, not how much work it does. The "
        "previous run is the last one that the machine made, however long ago.",
        numbered(words for words, _ in lengths),
        f"**Pauses.** {pause.sentence}",
        "**Result.** The machine goes on until every job is finished. Each item `[j, t]` of `probes` asks "
        f"about the runs of job `j` that start at time `t` or earlier: {question.sentence}, modulo {MODULUS} "
        '(0 if there are none). Return a map with two items: `"finish"`, the list of the finishing times in '
        'order of job number, and `"probes"`, the list of the answers in the order of `probes`.',
        "**Bounds.** There are 1 to 8 jobs and 0 to 500 probes. In a probe, `j` is a job number and `t` is "
        "from 0 to 10^12. There may be billions of runs.",
    )
    return python_task(title, spec, solve, lambda rng: cases(rng, fields), naive)


def count_runs(count: int, same_job: bool) -> int:
    return count + 1


def join(*orders: RunOrder) -> RunOrder:
    whole, *others = [order for order in orders if order.firsts or order.seconds]
    for order in others:
        whole = RunOrder(whole.firsts + order.firsts, whole.seconds + order.seconds, whole, order)
    return whole


def repeat(order: RunOrder, times: int) -> RunOrder:
    if times < 2:
        return order if times else RunOrder(0, 0)
    half = repeat(order, times // 2)
    return join(half, half, order) if times % 2 else join(half, half)


def line(rise: int, run: int, offset: int, steps: int, up: RunOrder, right: RunOrder) -> RunOrder:
    """The order in which `y = (rise * x + offset) / run` crosses the grid, for x up to `steps`."""
    height = (rise * steps + offset) // run
    if height == 0:
        return repeat(right, steps)
    if rise >= run:
        return line(rise % run, run, offset, steps, up, join(repeat(up, rise // run), right))
    before, offset = divmod(run - offset - 1, rise)
    after = steps - before - (run * (height - 1) + offset) // rise
    return join(
        repeat(right, before), up, line(run, rise, offset, height - 1, right, up), repeat(right, after)
    )


def run_orders(a: SharedJob, b: SharedJob, tie: Tie, last: Callable[[], Previous]) -> Iterator[RunOrder]:
    """The runs to come, until one of the two finishes. Each order must be run before the next is taken."""
    first, second = RunOrder(1, 0), RunOrder(0, 1)
    if a is b:
        yield repeat(first, a.left)
    # A tie may hang on the previous run, which follows a pattern only once both have had a turn.
    waiting = {a, b}
    while waiting or abs(a.mark - b.mark) == a.stride == b.stride:
        job = tie(a, b, last()) if a.mark == b.mark else a if a.mark < b.mark else b
        yield repeat(first if job is a else second, max(1, abs(a.mark - b.mark) // job.stride))
        waiting.discard(job)
    if a.mark == b.mark and a.stride == b.stride:
        winner = tie(a, b, last())
        one, two, loser = (first, second, b) if winner is a else (second, first, a)
        yield repeat(join(one, two, *((one, two) if tie(a, b, loser) is winner else (two, one))), a.left)
    lead = a.mark - b.mark - (tie(a, b, a if a.stride <= b.stride else b) is a)
    while lead < -b.stride:
        yield first
        lead += a.stride
    ahead, offset = divmod(lead + b.stride, b.stride)
    yield join(repeat(second, ahead), first, line(a.stride, b.stride, offset, a.left, second, first))


def cases(rng: random.Random, fields: list[str]) -> Cases:
    def case(count: int, work: int, strides: list[int], spread: int, horizon: int, probes: int) -> list[Any]:
        jobs = []
        for _ in range(count):
            job = {
                "release": rng.randint(0, horizon) if rng.random() < 0.7 else 0,
                "work": rng.randint(1 + work // 3, work),
                "batch": rng.randint(1, rng.choice([2, 6])),
                "stride": rng.choice(strides),
                "handicap": rng.randint(0, spread) * rng.choice([0, 1, strides[0]]),
                "priority": rng.randint(0, rng.choice([1, 9])),
            }
            jobs.append([job[name] for name in fields])
        span = horizon + 3 * count * work
        return [jobs, [[rng.randrange(count), int(rng.random() * span)] for _ in range(probes)]]

    yield case(1, 1, [1], 0, 0, 0)
    yield case(1, 20, [3], 5, 30, 2)
    yield case(2, 30, [2], 0, 0, 3)
    yield case(4, 6, [1, 2], 3, 150, 4)
    for _ in range(10):
        yield case(rng.randint(2, 3), 14, [2, 3, 5], 4, 15, rng.randint(2, 3))
    for _ in range(26):
        count, work = rng.randint(2, 4), rng.choice([30, 60, 150])
        strides = [rng.randint(1, rng.choice([4, 13])) for _ in range(rng.randint(1, 5))]
        horizon = rng.choice([1, 2, 6]) * work
        yield case(count, work, strides, rng.choice([0, 3, 12]), horizon, rng.randint(4, 9))
    base, unit = rng.randint(5 * 10**6, 9 * 10**6), rng.randint(2, 5)
    large_strides = [
        [rng.randint(3 * 10**6, 10**7) for _ in range(30)],
        # Nearly equal strides alternate for a very long time before the pattern slips.
        [base, base, base + 1, base + rng.randint(2, 999), base // 2 + 1, base * 2 // 3],
        [1346269, 2178309, 3524578, 5702887, 9227465, rng.randint(1, 9)],
        # A common factor makes ties recur.
        [unit * rng.randint(10**6, 2 * 10**6) for _ in range(6)],
    ]
    for strides in rng.sample(large_strides, 2):
        yield case(rng.randint(6, 8), 10**9, strides, rng.choice([9, 10**7]), 4 * 10**9, 500)


def sample_jobs() -> list[SharedJob]:
    """For the examples: four jobs of batch 2, the last of which has the highest priority."""
    rows = [(0, 7, 0), (9, 3, 0), (9, 5, 0), (0, 9, 1)]
    return [SharedJob(j, t, 9, 2, stride, handicap=0, priority=p) for j, (t, stride, p) in enumerate(rows)]


@Pool
def rankings(highest: bool = True) -> Iterator[Rule[Callable[[SharedJob], tuple[int, ...]]]]:
    def ranking(words: str, then: Callable[[SharedJob], tuple[int, ...]], order: list[int]) -> Rule[Any]:
        return Rule(
            f"the {'highest' if highest else 'lowest'} `priority` comes first, and among equal "
            f"priorities {words}",
            lambda job: (-job.priority if highest else job.priority, *then(job)),
            lambda rank: [job.number for job in sorted(sample_jobs(), key=rank)] == order,
        )

    yield ranking("the lower job number", lambda job: (job.number,), [3, 0, 1, 2])
    yield ranking("the higher job number", lambda job: (-job.number,), [3, 2, 1, 0])
    yield ranking(
        "the later `release`, and then the lower job number", lambda j: (-j.release, j.number), [3, 1, 2, 0]
    )
    yield ranking(
        "the smaller `stride`, and then the higher job number", lambda j: (j.stride, -j.number), [3, 1, 2, 0]
    )


@Pool
def ties() -> Iterator[Rule[Tie]]:
    def picks(*numbers: int) -> Callable[[Tie], bool]:
        """Between jobs 0 and 1, after a run of job 0, of job 1 and of job 2."""
        jobs = sample_jobs()
        return lambda tie: tuple(tie(jobs[0], jobs[1], last).number for last in jobs[:3]) == numbers

    neither = "if the machine's previous run was of neither, or there was none, it is the first-ranked one"
    yield Rule("the first-ranked one", lambda a, b, last: a, picks(0, 0, 0))
    yield Rule("the second-ranked one", lambda a, b, last: b, picks(1, 1, 1))
    yield Rule(
        f"the one that had the machine's previous run; {neither}",
        lambda a, b, last: b if last is b else a,
        picks(0, 1, 0),
    )
    yield Rule(
        f"the one that did not have the machine's previous run; {neither}",
        lambda a, b, last: b if last is a else a,
        picks(1, 0, 0),
    )


@Pool
def arrivals() -> Iterator[Rule[Callable[[list[int]], int]]]:
    """What is added to the handicap."""
    others = (
        "mark among the unfinished jobs admitted before it, even a moment ago (just its `handicap` if there "
        "is no such job)"
    )
    yield Rule("its `handicap`", lambda marks: 0, lambda added: added([4, 7]) == 0)
    yield Rule(
        f"its `handicap` plus the lowest {others}",
        lambda marks: min(marks, default=0),
        lambda added: [added([4, 7]), added([])] == [4, 0],
    )
    yield Rule(
        f"its `handicap` plus the highest {others}",
        lambda marks: max(marks, default=0),
        lambda added: [added([4, 7]), added([])] == [7, 0],
    )


def lengths_of(step: Step) -> list[int]:
    """For the examples: 5 units at times 0, 1 and 2, after no run, one of that job, and one of another."""
    job, other, *_ = sample_jobs()
    return [step(5, job, last, now, now + 1) for now, last in enumerate([None, job, other])]


@Pool
def changeovers(fee: int = 3, saving: int = 6) -> Iterator[Rule[Step]]:
    start = "If there is a previous run and it was of"
    yield Rule(
        f"{start} another job, add {fee}.",
        lambda length, job, last, now, count: length + fee if last and last is not job else length,
        lambda step: lengths_of(step) == [5, 5, 8],
    )
    yield Rule(
        f"{start} another job, add that job's `batch` and then {fee} more.",
        lambda length, job, last, now, count: (
            length + last.batch + fee if last and last is not job else length
        ),
        lambda step: lengths_of(step) == [5, 5, 10],
    )
    yield Rule(
        f"{start} the same job, subtract {saving}, but do not go below 1.",
        lambda length, job, last, now, count: max(1, length - saving) if last is job else length,
        lambda step: lengths_of(step) == [5, 1, 5],
    )


@Pool
def counted_lengths(every: int = 2, fee: int = 3) -> Iterator[Rule[tuple[Tally, Step]]]:
    numbers = f"number {every}, {2 * every}, {3 * every}, ... (counting from 1)"

    def surcharge(length: int, job: SharedJob, last: Previous, now: int, count: int) -> int:
        return length + fee if count % every == 0 else length

    yield Rule(
        f"If this is the machine's run {numbers}, add {fee}.",
        (count_runs, surcharge),
        lambda rule: (rule[0](3, False), lengths_of(rule[1])) == (4, [5, 8, 5]),
    )
    yield Rule(
        "A streak is a series of runs of one job with no run of another job between them, taken as far "
        f"back as it goes. If this run is {numbers} of its streak, add {fee}.",
        (lambda count, same_job: count + 1 if same_job else 1, surcharge),
        lambda rule: (rule[0](3, False), rule[0](3, True), lengths_of(rule[1])) == (1, 4, [5, 8, 5]),
    )


@Pool
def rush_hours(period: int = 5, busy: int = 2) -> Iterator[Rule[Step]]:
    start = f"If the start time `t` has `t mod {period} < {busy}`,"
    yield Rule(
        f"{start} double it.",
        lambda length, job, last, now, count: 2 * length if now % period < busy else length,
        lambda step: lengths_of(step) == [10, 10, 5],
    )
    yield Rule(
        f"{start} add {period - 1}.",
        lambda length, job, last, now, count: length + (period - 1) if now % period < busy else length,
        lambda step: lengths_of(step) == [9, 9, 5],
    )


@Pool
def pauses(
    period: int = 5, closes: int = 3, every: int = 2, rest: int = 4
) -> Iterator[Rule[Callable[..., int]]]:
    """From a time, the previous run's end and the count of runs: the first time at which a run may start."""
    yield Rule(
        f"No run starts at a time `t` with `t mod {period} >= {closes}`. A run that has started goes on as "
        "usual at such times.",
        lambda now, end, runs: now + -now % period if now % period >= closes else now,
        lambda start: [start(now, 0, 1) for now in (7, 8)] == [7, 10],
    )
    yield Rule(
        f"After its run number {every}, {2 * every}, {3 * every}, ... (counting from 1) the machine rests: "
        f"if that run ends at time `e`, no run starts before `e + {rest}`. The run itself ends as usual.",
        lambda now, end, runs: max(now, end + rest) if runs and runs % every == 0 else now,
        lambda start: [start(7, 6, runs) for runs in (0, 1, 2)] == [7, 7, 10],
    )


@Pool
def questions() -> Iterator[Rule[Callable[[int, int, bool], int]]]:
    """A run's score, which must be linear in its start."""
    yield Rule(
        "the sum of their start times",
        lambda start, length, switched: start,
        lambda score: score(7, 3, False) == 7,
    )
    yield Rule(
        "the sum of their end times, even those after `t`",
        lambda start, length, switched: start + length,
        lambda score: score(7, 3, False) == 10,
    )
    yield Rule(
        "the sum of their start times, each multiplied by the length of its run",
        lambda start, length, switched: start * length,
        lambda score: score(7, 3, False) == 21,
    )
    yield Rule(
        "the sum of the start times of those whose previous run was of another job (which leaves out "
        "the machine's very first run)",
        lambda start, length, switched: start if switched else 0,
        lambda score: [score(7, 3, False), score(7, 3, True)] == [0, 7],
    )
