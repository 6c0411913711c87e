"""Rules that read the charge modulo `cell`. More charge is then better only among equal remainders."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause


def draw(rng: random.Random, colours: list[str], cell: int) -> list[Clause]:
    gated, stingy, taxed = rng.sample(colours, 3)
    barred, paying, fee = rng.randrange(cell), rng.randrange(cell), rng.randint(2, 9)
    pool = [
        Clause(
            f"A {gated} road may not be used when the charge on entry `c` has `c mod {cell} = {barred}`.",
            forbid=f'if colour == "{gated}" and charge % {cell} == {barred}:\n    return []',
        ),
        Clause(
            f"On a {stingy} road this happens only if the charge on entry `c` has `c mod {cell} = {paying}`.",
            refill=f'if colour == "{stingy}" and charge % {cell} != {paying}:\n    return 0',
        ),
        Clause(
            f"If the road is {taxed}, add `{fee} * (c mod {cell})`, where `c` is the charge on entry.",
            price=f'if colour == "{taxed}":\n    price += {fee} * (charge % {cell})',
        ),
    ]
    return rng.sample(pool, 2)
