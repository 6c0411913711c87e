"""Hard scheduling: jobs share one machine for billions of runs, in an order too long to find a cycle in."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._categories.functions.families.scheduling.sharing import programs, rules


def compose(rng: random.Random, title: str) -> Composition:
    fields = list(rules.FIELDS)
    rng.shuffle(fields)
    shortlist, tie, arrival = rules.shortlist(rng), rules.tie(rng), rules.arrival(rng)
    lengths, pause = rules.timing(rng)
    question = rules.question(rng)
    clauses = [shortlist, tie, arrival, *lengths, pause, question]
    columns = "\n".join(f"{name} = [job[{i}] for job in jobs]" for i, name in enumerate(fields))
    return Composition(
        family="scheduling",
        title=title,
        spec=_spec(fields, [shortlist, tie], arrival, lengths, pause, question),
        reference=assemble(programs.EUCLID, clauses, columns=columns, period=gather(clauses, "period")[0]),
        generator=assemble(programs.GENERATOR, clauses, fields=", ".join(fields)),
        naive=assemble(programs.RUN_BY_RUN, clauses, columns=columns),
    )


def _spec(
    fields: list[str],
    choice: list[Clause],
    arrival: Clause,
    lengths: list[Clause],
    pause: Clause,
    question: Clause,
) -> str:
    return paragraphs(
        "Write a function `solve(jobs, probes)` for a workshop in which jobs take turns on one machine.",
        "Jobs are numbered from 0 in the order of the list `jobs`. Each is a list of integers "
        f"`[{', '.join(fields)}]`:",
        bullets(f"`{name}`: {rules.FIELDS[name]}" for name in fields),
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
                *(step.sentence for step in choice),
                "The chosen job starts a run, and its `stride` is added to its mark. Nothing else ever "
                "changes a mark.",
            ]
        ),
        "**Length of a run.** Begin with the number of units of work that the run does, and change it as "
        "follows, in order. This affects only how long the run takes, not how much work it does. The "
        "previous run is the last one that the machine made, however long ago.",
        numbered(step.sentence for step in lengths),
        f"**Pauses.** {pause.sentence}",
        "**Result.** The machine goes on until every job is finished. Each item `[j, t]` of `probes` asks "
        f"about the runs of job `j` that start at time `t` or earlier: {question.sentence} (0 if there are "
        'none). Return a map with two items: `"finish"`, the list of the finishing times in order of job '
        'number, and `"probes"`, the list of the answers in the order of `probes`.',
        "**Bounds.** There are 1 to 8 jobs and 0 to 500 probes. In a probe, `j` is a job number and `t` is "
        "from 0 to 10^12. There may be billions of runs.",
    )
