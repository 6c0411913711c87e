"""Jobs on machines, with tie-breaks. Hard tasks share one machine over billions of runs."""

import random
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    fill,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._categories.functions.families.scheduling import programs, rules, sharing
from pytest_unbenchmaxxed._records import Difficulty

_JOBS = {"easy": 36, "medium": 700}
_SHOPS = ["print shop", "bakery", "dye works", "foundry", "laundry", "bindery", "sawmill", "film lab"]


@dataclass(frozen=True, repr=False)
class _Shop:
    fields: list[str]
    lengths: list[Clause]
    extras: list[Clause]
    order: list[Clause]
    machine: Clause
    question: Clause

    @property
    def clauses(self) -> list[Clause]:
        return [*self.lengths, *self.extras, *self.order, self.machine, self.question]

    @property
    def parameters(self) -> str:
        return ", ".join(["machines", *gather(self.clauses, "parameter"), "jobs"])

    def slot(self, name: str, default: str = "") -> str:
        return next(iter(gather(self.clauses, name)), default)


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    if difficulty == "hard":
        return sharing.compose(rng, _title(rng))
    shop = _draw(rng, easy=difficulty == "easy")
    return Composition(
        family="scheduling",
        title=_title(rng),
        spec=_spec(shop, _JOBS[difficulty]),
        reference=_program(shop),
        generator=assemble(
            programs.GENERATOR,
            shop.clauses,
            fields=", ".join(shop.fields),
            parameters=shop.parameters,
            urgent=bool(shop.slot("mature")),
            large_cases=0 if difficulty == "easy" else 2,
            count=_JOBS[difficulty],
        ),
    )


def _title(rng: random.Random) -> str:
    return f"A day at the {rng.choice(_SHOPS)}"


def _draw(rng: random.Random, *, easy: bool) -> _Shop:
    lengths = rng.sample(rules.length_rules(rng), 1 if easy else 2)
    pool = [rules.slices(rng), rules.rest(rng), rules.closing_hours(rng), rules.prerequisites(rng)]
    extras = rng.sample([*pool, rules.impatience()], 1 if easy else rng.randint(2, 3))
    if not easy and rng.random() < 0.4:
        order = [rules.ageing(rng), *rules.job_order(rng, 1, urgent=True)]
    else:
        order = rules.job_order(rng, 1 if easy else 2, urgent=False)
    question = rules.question(rng, may_fail=bool(gather(extras, "still_there")))
    clauses = [*lengths, *extras, *order, question]
    personal = gather(clauses, "personal")
    machine = (
        rules.machine_order(rng, numbers_matter="number" in personal) if personal else rules.LOWEST_MACHINE
    )
    fields = ["release", "work", *gather(clauses, "field")]
    rng.shuffle(fields)
    return _Shop(fields, lengths, extras, order, machine, question)


def _program(shop: _Shop) -> str:
    rank = ", ".join(gather(shop.order, "rank"))
    defaults = {
        "open": "True",
        "independent": "True",
        "still_there": "True",
        "top": "pools[0].best()",
    }
    return assemble(
        programs.SOLUTION,
        shop.clauses,
        pool=programs.HEAP,
        parameters=shop.parameters,
        columns="\n".join(f"{name} = [job[{i}] for job in jobs]" for i, name in enumerate(shop.fields)),
        dispatch=assemble(
            programs.EVENTS,
            shop.clauses,
            rank=rank,
            phases=2 if shop.slot("mature") else 1,
            mature=fill(shop.slot("mature"), rank=rank),
            **{name: shop.slot(name, default) for name, default in defaults.items()},
        ),
    )


def _spec(shop: _Shop, most_jobs: int) -> str:
    return paragraphs(
        f"Write a function `solve({shop.parameters})` that simulates a workshop.",
        "There are `machines` machines, numbered from 0 and all idle from time 0. Jobs are numbered from 0 "
        f"in the order of the list `jobs`. Each is a list of integers `[{', '.join(shop.fields)}]`:",
        bullets(f"`{name}`: {rules.FIELDS[name]}" for name in shop.fields),
        "Unless a special rule below says otherwise, a job joins a shared queue at its `release` time, and "
        "one run on one machine does all its work. A run that starts at time `t` ends at `t` plus its "
        "length, and the machine is idle again at that very time. A run is never interrupted. A job's "
        "finishing time is the end of the run that completes its work.",
        "**Starting runs.** At each time 0, 1, 2, ... first all runs due to end do so, and all jobs due to "
        "join the queue do so. Then these steps are repeated until there is no idle machine or no candidate:",
        numbered(
            [
                f"Among the idle machines, choose {shop.machine.sentence}.",
                "All jobs in the queue are candidates.",
                "The best candidate leaves the queue and starts a run on the chosen machine.",
            ]
        ),
        "The best candidate is found by these criteria, each of which only breaks the ties left by those "
        "before it:",
        numbered(criterion.sentence for criterion in shop.order),
        "**Length of a run.** Begin with the number of units of work that the run does, and change it as "
        "follows, in order. This affects only how long the run takes, not how much work it does.",
        numbered(step.sentence for step in shop.lengths),
        "**Special rules.**",
        bullets(extra.sentence for extra in shop.extras),
        f"**Result.** The simulation goes on until no further run can ever start. {shop.question.sentence}",
        f"**Bounds.** `machines` is from 1 to 5. There are 0 to {most_jobs} jobs. "
        + " ".join(gather(shop.clauses, "bound")),
    )
