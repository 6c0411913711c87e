"""Hard routing: a battery gains a little on each lap of a cycle, and roads ask for astronomical charges."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    fill,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._categories.functions.families.routing import rules
from pytest_unbenchmaxxed._categories.functions.families.routing.charging import programs, remainders


def compose(rng: random.Random, title: str, colours: list[str]) -> Composition:
    cell = rng.randint(2, 3)
    drawn = [
        rng.choice([rule for rule in rules.plain_rules(rng, colours) if "price" in rule.slots]),
        rng.choice(rules.counting_rules(rng, colours, most=1)),
        *remainders.draw(rng, colours, cell),
    ]
    rng.shuffle(drawn)
    (field,) = gather(drawn, "memory")
    shared = assemble(
        programs.SHARED,
        drawn,
        cell=cell,
        memory=field,
        fresh=rules.FRESH_MEMORY[field],
        voucher=fill("".join(gather(drawn, "voucher")), memory=field),
    )
    return Composition(
        family="routing",
        title=title,
        spec=_spec(colours, cell, drawn),
        reference=fill(programs.PUMPED_CYCLES, shared=shared),
        generator=fill(programs.GENERATOR, colours=colours),
        naive=fill(programs.EVERY_CHARGE, shared=shared),
    )


def _spec(colours: list[str], cell: int, drawn: list[Clause]) -> str:
    def sentences(*slots: str) -> list[str]:
        return [rule.sentence for rule in drawn if any(slot in rule.slots for slot in slots)]

    limits = sentences("forbid", "finish")
    return paragraphs(
        "Write a function `solve(n, roads, start, charge, goal, reserve)` that plans routes for a cart with "
        "a battery.",
        "There are `n` places, numbered from 0. Each item of `roads` is a list `[a, b, length, colour, need, "
        "refill, limit]`: a one-way road from place `a` to place `b`. "
        + 'Its colour is `"{}"`, `"{}"` or `"{}"`. '.format(*colours)
        + "Several roads may join the same two places.",
        "A route starts at some place with some charge, and follows zero or more roads, each beginning where "
        "the one before it ended. It may return to any place and use a road any number of times; every use "
        "counts as one more road of the route. A route of no roads keeps its place and its charge.",
        "**Using a road.** The charge on entry is the charge just before these steps.",
        numbered(
            [
                "The charge must be at least the road's `need` and at least its price; otherwise the road "
                "cannot be used now.",
                "The price is subtracted from the charge.",
                " ".join(["The road's `refill` is added to the charge.", *sentences("refill")]),
                f"As long as the charge is greater than the road's `limit`, {cell} is subtracted from it.",
            ]
        ),
        "The charge changes in no other way: none can be thrown away at will.",
        "**Price.** The price of a road starts as its length and is then changed as follows, in order:",
        numbered(sentences("price")),
        *sentences("voucher"),
        "**Restrictions.** Only routes that obey the following are allowed." if limits else "",
        bullets(limits),
        "**Result.** Return a map with two items, each a list with one integer for each place `p` in order:",
        bullets(
            [
                '`"most"`: the greatest charge with which an allowed route can end at `p`, if it starts at '
                "place `start` with exactly `charge`; or -1 if no such route ends there.",
                '`"least"`: the smallest starting charge (an integer of 0 or more) with which some allowed '
                "route that starts at `p` ends at place `goal` with a charge of `reserve` or more; or -1 if "
                "there is none.",
            ]
        ),
        "**Bounds.** `n` is from 1 to 24, and `start` and `goal` are places. There are 0 to 150 roads, and "
        "in each `a` and `b` differ. All numbers are integers: `length` is from 1 to 999, `refill` from 0 to "
        "9999, `limit` from 3 to 10^15, and `need`, `charge` and `reserve` from 0 to 10^15. A best route may "
        "have trillions of roads.",
    )
