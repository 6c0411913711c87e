"""The rules and questions that a hard scheduling task is drawn from.

The reference knows the time only modulo `period`, and keeps each count modulo what its rule needs.
The `naive_` slots hold the same rule in terms of the whole history.
"""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause

FIELDS = {
    "release": "the time at which the job is released, from 0 to 10^11",
    "work": "how many units of work it needs, from 1 to 10^9",
    "batch": "how many units a full run of it does, from 1 to 6",
    "stride": "an integer from 1 to 10^7",
    "handicap": "an integer from 0 to 10^15",
    "priority": "an integer from 0 to 9",
}


def shortlist(rng: random.Random) -> Clause:
    order, sign = rng.choice([("highest", "-"), ("lowest", "")])
    tie, rank = rng.choice(
        [
            ("the lower job number", "j"),
            ("the higher job number", "-j"),
            ("the later `release`, and then the lower job number", "-release[j], j"),
            ("the smaller `stride`, and then the higher job number", "stride[j], -j"),
        ]
    )
    return Clause(
        f"The admitted, unfinished jobs are ranked: the {order} `priority` comes first, and among equal "
        f"priorities {tie}. The first two are the candidates (just one, if there is only one).",
        rank=f"{sign}priority[j], {rank}",
    )


def tie(rng: random.Random) -> Clause:
    first = "the first-ranked one"
    neither = f"if the machine's previous run was of neither, or there was none, it is {first}"
    words, code = rng.choice(
        [
            (first, "a"),
            ("the second-ranked one", "b"),
            (f"the one that had the machine's previous run; {neither}", "b if last == b else a"),
            (f"the one that did not have the machine's previous run; {neither}", "b if last == a else a"),
        ]
    )
    return Clause(
        f"The candidate with the lowest mark is chosen. If the two marks are equal, the choice is {words}.",
        tie=code,
    )


def arrival(rng: random.Random) -> Clause:
    others = (
        "mark among the unfinished jobs admitted before it, even a moment ago (just its `handicap` if there "
        "is no such job)"
    )
    return rng.choice(
        [
            Clause("its `handicap`", base="0"),
            Clause(f"its `handicap` plus the lowest {others}", base="min(marks, default=0)"),
            Clause(f"its `handicap` plus the highest {others}", base="max(marks, default=0)"),
        ]
    )


def timing(rng: random.Random) -> tuple[list[Clause], Clause]:
    """The steps to a run's length, and the rule on pauses. Exactly one of them reads the clock."""
    period = rng.randint(5, 9)
    if rng.random() < 0.5:
        lengths, pause = [_changeover(rng), rng.choice(_counted(rng))], _closing_hours(rng, period)
    else:
        lengths, pause = [_changeover(rng), _rush_hours(rng, period)], _rest(rng)
    rng.shuffle(lengths)
    return lengths, pause


def _changeover(rng: random.Random) -> Clause:
    fee, saving = rng.randint(1, 7), rng.randint(1, 3)
    words, code = rng.choice(
        [
            (f"of another job, add {fee}", f"if last not in (None, j):\n    length += {fee}"),
            (
                f"of another job, add that job's `batch` and then {fee} more",
                f"if last not in (None, j):\n    length += batch[last] + {fee}",
            ),
            (
                f"of the same job, subtract {saving}, but do not go below 1",
                f"if last == j:\n    length = max(1, length - {saving})",
            ),
        ]
    )
    return Clause(f"If there is a previous run and it was {words}.", length=code, naive_length=code)


def _counted(rng: random.Random) -> list[Clause]:
    every, fee = rng.randint(2, 3), rng.randint(1, 9)
    numbers = f"number {every}, {2 * every}, {3 * every}, ... (counting from 1)"
    length = f"if count == 0:\n    length += {fee}"
    return [
        Clause(
            f"If this is the machine's run {numbers}, add {fee}.",
            length=f"count = (count + 1) % {every}\n{length}",
            naive_length=f"if runs % {every} == 0:\n    length += {fee}",
        ),
        Clause(
            f"A streak is a series of runs of one job with no run of another job between them, taken as far "
            f"back as it goes. If this run is {numbers} of its streak, add {fee}.",
            length=f"count = (count + 1 if last == j else 1) % {every}\n{length}",
            naive_length=f"if streak % {every} == 0:\n    length += {fee}",
        ),
    ]


def _rush_hours(rng: random.Random, period: int) -> Clause:
    busy = rng.randint(1, 3)
    words, change = rng.choice([("double it", "*= 2"), (f"add {period - 1}", f"+= {period - 1}")])
    code = f"if now % {period} < {busy}:\n    length {change}"
    return Clause(
        f"If the start time `t` has `t mod {period} < {busy}`, {words}.",
        length=code,
        naive_length=code,
        period=str(period),
    )


def _closing_hours(rng: random.Random, period: int) -> Clause:
    closes = period - rng.randint(1, 2)
    return Clause(
        f"No run starts at a time `t` with `t mod {period} >= {closes}`. A run that has started goes on as "
        "usual at such times.",
        opening=f"if time % {period} >= {closes}:\n    time += -time % {period}",
        naive_pause=f"now % {period} >= {closes}",
        period=str(period),
    )


def _rest(rng: random.Random) -> Clause:
    every, length = rng.randint(2, 3), rng.randint(1, 9)
    return Clause(
        f"After its run number {every}, {2 * every}, {3 * every}, ... (counting from 1) the machine rests: "
        f"if that run ends at time `e`, no run starts before `e + {length}`. The run itself ends as usual.",
        rest=f"count = (count + 1) % {every}\nif count == 0:\n    ready += {length}",
        naive_pause=f"runs and runs % {every} == 0 and now < end + {length}",
    )


def question(rng: random.Random) -> Clause:
    """A run's `score` grows by `slope` when the same run is made one unit of time later."""
    modulo = "modulo 1000000007"
    words, score, slope = rng.choice(
        [
            (f"the sum of their start times, {modulo}", "now", "1"),
            (f"the sum of their end times, even those after `t`, {modulo}", "end", "1"),
            (
                f"the sum of their start times, each multiplied by the length of its run, {modulo}",
                "now * length",
                "length",
            ),
            (
                "the sum of the start times of those whose previous run was of another job (which leaves out "
                f"the machine's very first run), {modulo}",
                "now * (last not in (None, j))",
                "int(last not in (None, j))",
            ),
        ]
    )
    return Clause(words, score=score, slope=slope)
