"""The rules and questions that a scheduling task is drawn from."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause

FIELDS = {
    "release": "the time at which the job is released, from 0 to 10000",
    "work": "how many units of work it needs, from 1 to 12",
    "priority": "an integer from 0 to 99999",
    "kind": "0, 1 or 2",
    "after": "the number of an earlier job (a smaller number than its own), or -1",
    "patience": "an integer from 0 to 99999",
}
LOWEST_MACHINE = Clause("the one with the lowest number", machine_rank="m")
_PREVIOUS_KIND = {"field": "kind", "setup": "last_kind = [None] * machines", "ran": "last_kind[m] = kind[j]"}


def length_rules(rng: random.Random) -> list[Clause]:
    """Steps from the work done in a run to its length.

    A `personal` rule tells machines apart, by their "history" or by their "number".
    """
    change, saving, step, warm_up = (rng.randint(*r) for r in [(1, 9), (1, 4), (2, 5), (2, 9)])
    cold, multiple, factor, slow = (rng.randint(*r) for r in [(1, 5), (2, 5), (2, 3), (0, 1)])
    period, surcharge = rng.randint(3, 7), rng.randint(2, 9)
    return [
        rng.choice(
            [
                Clause(
                    f"If the machine's previous run was of a job of another kind, add {change} (nothing on a "
                    "machine's first run).",
                    length=f"if last_kind[m] not in (None, kind[j]):\n    length += {change}",
                    personal="history",
                    **_PREVIOUS_KIND,
                ),
                Clause(
                    f"If the machine's previous run was of a job of the same kind, subtract {saving}, but do "
                    "not go below 1 (nothing changes on a machine's first run).",
                    length=f"if last_kind[m] == kind[j]:\n    length = max(1, length - {saving})",
                    personal="history",
                    **_PREVIOUS_KIND,
                ),
            ]
        ),
        rng.choice(
            [
                Clause(
                    f"Add {step} times the machine's number.",
                    length=f"length += {step} * m",
                    personal="number",
                ),
                Clause(
                    f"If the machine's number is {('even', 'odd')[slow]}, multiply by {factor}.",
                    length=f"if m % 2 == {slow}:\n    length *= {factor}",
                    personal="number",
                ),
            ]
        ),
        Clause(
            f"If the machine has been idle for {cold} or more units of time (the start time minus the time "
            f"at which it last became idle, which is 0 before its first run), add {warm_up}.",
            length=f"if now - free_at[m] >= {cold}:\n    length += {warm_up}",
        ),
        Clause(
            f"Round up to a multiple of {multiple} (a multiple stays as it is).",
            length=f"length += -length % {multiple}",
        ),
        Clause(
            f"If the start time is a multiple of {period} (as 0 is), add {surcharge}.",
            length=f"if now % {period} == 0:\n    length += {surcharge}",
        ),
    ]


def slices(rng: random.Random) -> Clause:
    most, delay = rng.randint(3, 7), rng.randint(0, 4)
    when = f"at the run's end time plus {delay}" if delay else "at the moment the run ends"
    return Clause(
        f"A run does {most} units of work, or all that the job has left if that is less. A "
        f"job with work left after a run joins the queue again {when}, and may go to any machine.",
        amount=f"amount = min(amount, {most})",
        unfinished=f"else:\n    join(j, end + {delay})",
    )


def rest(rng: random.Random) -> Clause:
    every, length = rng.randint(2, 4), rng.randint(2, 12)
    return Clause(
        f"After its run number {every}, {2 * every}, {3 * every}, ... (counting from 1) a machine rests: it "
        f"becomes idle only {length} units of time after that run ends. The run itself ends as usual.",
        setup="served = [0] * machines",
        ran=f"served[m] += 1\nif served[m] % {every} == 0:\n    free_at[m] += {length}",
        personal="history",
    )


def closing_hours(rng: random.Random) -> Clause:
    period = rng.randint(7, 20)
    closes = period - rng.randint(2, 5)
    return Clause(
        f"No run starts at a time `t` with `t mod {period} >= {closes}`. Everything else goes on as usual "
        "at such times.",
        open=f"now % {period} < {closes}",
        wake=f"if now % {period} >= {closes}:\n    moments.append(now + -now % {period})",
    )


def prerequisites(rng: random.Random) -> Clause:
    lag = rng.randint(0, 6)
    return Clause(
        "A job whose `after` is not -1 first joins the queue at the later of two times: its `release`, and "
        f"the finishing time of job `after`{f' plus {lag}' if lag else ''}. If that job never finishes, this "
        "one never joins and never finishes.",
        field="after",
        draw="after = int(rng.random() * j) if j and rng.random() < (0.1 if large else 0.3) else -1",
        setup="""
            followers = defaultdict(list)
            for j in range(n):
                followers[after[j]].append(j)
        """,
        independent="after[j] == -1",
        finished=f"for follower in followers[j]:\n    join(follower, max(release[follower], end + {lag}))",
    )


def impatience() -> Clause:
    return Clause(
        "A job that joined the queue at time `t` can be started up to and including time `t + patience`. If "
        "it is still in the queue after that, it leaves for good and never finishes.",
        field="patience",
        draw="patience = int(rng.random() * (20 * count if large else rng.choice([6, 30, 200])))",
        still_there="now <= joined[j] + patience[j]",
    )


def job_order(rng: random.Random, count: int, *, urgent: bool) -> list[Clause]:
    """`count` criteria that can tie, then one that cannot."""
    by_priority = [
        Clause("the highest `priority`", rank="-priority[j]", field="priority"),
        Clause("the lowest `priority`", rank="priority[j]", field="priority"),
    ]
    groups = [
        [Clause("the least work left", rank="left[j]"), Clause("the most work left", rank="-left[j]")],
        [
            Clause("the lowest `kind`", rank="kind[j]", field="kind"),
            Clause("the highest `kind`", rank="-kind[j]", field="kind"),
        ],
        *([] if urgent else [by_priority]),
    ]
    leading = [rng.choice(group) for group in rng.sample(groups, count)]
    # Times seldom tie, so they come last: a criterion after them would hardly ever decide.
    if not urgent and rng.random() < 0.4:
        leading[-1] = rng.choice(
            [
                Clause("the earliest time of (last) joining the queue", rank="joined[j]"),
                Clause("the latest time of (last) joining the queue", rank="-joined[j]"),
            ]
        )
    last = [Clause("the lowest job number", rank="j"), Clause("the highest job number", rank="-j")]
    return [*leading, rng.choice(last)]


def ageing(rng: random.Random) -> Clause:
    """An urgency that is linear in the wait both before and after `grace`, so each phase keeps its order."""
    rate, bonus = rng.randint(2, 4), rng.randint(2, 9)
    formula, young_rate, old_rate, old_base = rng.choice(
        [
            (f"`priority + {rate} * min(w, grace)`", rate, 0, f"{rate} * grace"),
            (
                f"`priority + {rate} * max(0, w - grace)`",
                0,
                rate,
                f"-{rate} * grace",
            ),
            (
                f"`priority + {rate} * w` while `w < grace`, and just `priority` from then on",
                rate,
                0,
                "0",
            ),
            (
                f"`priority` while `w < grace`, and `2 * priority + {bonus}` from then on",
                0,
                0,
                f"priority[j] + {bonus}",
            ),
            (
                f"`priority + {rate} * abs(w - grace)`",
                -rate,
                rate,
                f"-{2 * rate} * grace",
            ),
        ]
    )
    return Clause(
        f"the highest urgency. With `w` the current time minus the time at which the job (last) joined the "
        f"queue, its urgency is {formula}",
        field="priority",
        parameter="grace",
        bound="`grace` is an integer from 1 to 10000.",
        young_rank=f"{young_rate} * joined[j] - priority[j], ",
        queue_setup="young = deque()",
        queued="young.append((joined[j], j))",
        mature=f"""
            while young and young[0][0] + grace <= now:
                time, j = young.popleft()
                if time == joined[j] and pools[0].remove(j):
                    pools[1].add(j, ({old_rate} * time - priority[j] - ({old_base}), $rank, j))
        """,
        top=f"min(aged(pools[0].best(), {young_rate}), aged(pools[1].best(), {old_rate}))",
        setup="def aged(rank, rate):\n    return (rank[0] - rate * now, *rank[1:])",
    )


def machine_order(rng: random.Random, *, numbers_matter: bool) -> Clause:
    highest = Clause("the one with the highest number", machine_rank="-m")
    tie = "; on a tie, the one with the lowest number"
    return rng.choice(
        [
            LOWEST_MACHINE,
            *([highest] if numbers_matter else []),
            Clause(f"the one that has been idle longest{tie}", machine_rank="(free_at[m], m)"),
            Clause(f"the one that became idle most recently{tie}", machine_rank="(-free_at[m], m)"),
            Clause(
                f"the one whose runs so far have the smallest total length{tie}",
                machine_rank="(busy[m], m)",
                setup="busy = [0] * machines",
                ran="busy[m] += length",
            ),
        ]
    )


def question(rng: random.Random, *, may_fail: bool) -> Clause:
    penalty = rng.randint(20, 99)
    return rng.choice(
        [
            Clause(
                "Return a list with the finishing time of each job, in order of job number"
                + (", with -1 for a job that never finishes." if may_fail else "."),
                result="return finish",
            ),
            Clause(
                "Return a list with one list for each machine, in order of machine number: the job number "
                "of each of its runs, in the order in which they started (empty if it had none).",
                result="return [[run[0] for run in runs if run[1] == m] for m in range(machines)]",
                personal="number",
            ),
            Clause(
                "Return a list with an item `[job number, start time]` for each run, in the order in which "
                "the procedure above starts them.",
                result="return [[j, start] for j, _, start, _ in runs]",
            ),
            Clause(
                "Return the sum, over all jobs that finish, of `(job number + 1) * (finishing time - "
                "release)`"
                + (f", plus {penalty} for each job that never finishes" if may_fail else "")
                + ". "
                "With no jobs it is 0.",
                result="return sum((j + 1) * (finish[j] - release[j])"
                + (f" if finish[j] >= 0 else {penalty}" if may_fail else "")
                + " for j in range(n))",
            ),
            Clause(
                'Return a map with two items: `"order"`, the numbers of the jobs that finish, by increasing '
                'finishing time (on a tie, the lower number first), and `"end"`, the latest finishing time '
                "(0 if no job finishes).",
                result="""
                    order = sorted((j for j in range(n) if finish[j] >= 0), key=finish.__getitem__)
                    return {"order": order, "end": finish[order[-1]] if order else 0}
                """,
            ),
        ]
    )
