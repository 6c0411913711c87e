"""The rules and questions that a routing task is drawn from.

A rule that must remember something about the route so far names a field of the search state in `memory`.
"""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause

FRESH_MEMORY = {
    "last": "",
    "streak": 0,
    "quota": 0,
    "count": 0,
    "spent": 0,
    "tired": False,
    "permit": False,
    "seen": False,
    "odd": False,
}


def plain_rules(rng: random.Random, colours: list[str]) -> list[Clause]:
    """Rules that need no memory."""
    fee, toll, modulus, period, factor = (
        rng.randint(*r) for r in [(2, 15), (2, 19), (2, 5), (3, 12), (2, 4)]
    )
    direction, sign = rng.choice([("higher", ">"), ("lower", "<")])
    dear, timed = rng.sample(colours, 2)
    return [
        Clause(
            f"If the road takes you to a {direction}-numbered place than the one you leave, add {fee}.",
            price=f"if there {sign} here:\n    price += {fee}",
        ),
        Clause(
            f"If the road takes you to a place whose number is a multiple of {modulus} (as 0 is), "
            f"add {toll}.",
            price=f"if there % {modulus} == 0:\n    price += {toll}",
        ),
        Clause(
            f"If the road is {dear}, multiply the price by {factor}.",
            price=f'if colour == "{dear}":\n    price *= {factor}',
        ),
        Clause(
            f"Just before the price of a {timed} road is added, the running total is rounded up to a "
            f"multiple of {period} (it stays as it is if it is one already, as 0 is).",
            wait=f'if colour == "{timed}":\n    total += -total % {period}',
        ),
    ]


def colour_rules(rng: random.Random, colours: list[str]) -> list[Clause]:
    """Rules about the colour of the previous road."""
    first, second = rng.sample(colours, 2)
    fee, discount, run = rng.randint(2, 19), rng.randint(2, 8), rng.randint(1, 2)
    last = {"memory": "last", "remember": "last = colour"}
    streak = (
        Clause(
            "Two consecutive roads may not have the same colour.",
            forbid="if colour == last:\n    return []",
            **last,
        )
        if run == 1
        else Clause(
            "Three consecutive roads may not all have the same colour.",
            forbid="streak = streak + 1 if colour == last else 1\nif streak > 2:\n    return []",
            memory="last streak",
            remember="last = colour",
        )
    )
    return [
        streak,
        Clause(
            f"A {second} road may not come directly after a {first} road.",
            forbid=f'if last == "{first}" and colour == "{second}":\n    return []',
            **last,
        ),
        Clause(
            f"If there is a previous road and it has a different colour, add {fee}.",
            price=f"if last and last != colour:\n    price += {fee}",
            **last,
        ),
        Clause(
            f"If there is a previous road and it has the same colour, subtract {discount}, but do not go "
            "below 1.",
            price=f"if last == colour:\n    price = max(1, price - {discount})",
            **last,
        ),
    ]


def counting_rules(rng: random.Random, colours: list[str], most: int) -> list[Clause]:
    """Rules that each multiply the search states by at most `most + 1`."""
    rationed, locked, required = rng.sample(colours, 3)
    quota, period, vouchers = rng.randint(1, most), rng.randint(2, most + 1), rng.randint(1, most)
    fee, surcharge, long, modulus = (rng.randint(*r) for r in [(3, 19), (3, 19), (5, 10), (3, 5)])
    office = rng.randrange(1, modulus)
    saving = rng.randint(4, 15)
    effect, reduced = rng.choice(
        [
            ("makes that price 0", "0"),
            ("halves that price, rounding down", "price // 2"),
            (f"takes {saving} off that price, though never below 0", f"max(0, price - {saving})"),
        ]
    )
    return [
        Clause(
            f"A route may use {rationed} roads at most {('once', 'twice')[quota - 1]} in all.",
            memory="quota",
            forbid=f'quota += colour == "{rationed}"\nif quota > {quota}:\n    return []',
        ),
        Clause(
            f"If this is road number {period}, {2 * period}, {3 * period}, ... of the route (counting from "
            f"1), add {fee}.",
            memory="count",
            price=f"count = (count + 1) % {period}\nif count == 0:\n    price += {fee}",
        ),
        Clause(
            f"If both this road and the previous road of the route have a length of {long} or more, double "
            "the price.",
            memory="tired",
            price=f"if tired and length >= {long}:\n    price *= 2",
            remember=f"tired = length >= {long}",
        ),
        Clause(
            f"If the road is {locked} and you have no permit yet, add {surcharge}. You get a permit, for the "
            f"rest of the route, once a road has brought you to a place `p` with "
            f"`p mod {modulus} = {office}` "
            "(too late for that road itself; merely starting at such a place gives none).",
            memory="permit",
            price=f'if colour == "{locked}" and not permit:\n    price += {surcharge}',
            remember=f"permit = permit or there % {modulus} == {office}",
        ),
        Clause(
            f"Each route comes with {('one voucher', 'two vouchers')[vouchers - 1]}, which you need not use. "
            "A voucher is spent on a single use of a road, after the price has been worked out as above, and "
            f"{effect}.{' One use of a road takes at most one voucher.' if vouchers > 1 else ''}",
            memory="spent",
            voucher=f"""
                if spent < {vouchers}:
                    spent += 1
                    options.append((total + {reduced}, $memory))
            """,
        ),
        rng.choice(
            [
                Clause(
                    f"A route must include at least one {required} road.",
                    memory="seen",
                    remember=f'seen = seen or colour == "{required}"',
                    finish="if not seen:\n    return False",
                ),
                Clause(
                    f"A route must use {required} roads an even number of times in all (0 is even).",
                    memory="odd",
                    remember=f'odd = odd != (colour == "{required}")',
                    finish="if odd:\n    return False",
                ),
            ]
        ),
    ]


def origin(rng: random.Random) -> Clause:
    return rng.choice(
        [
            Clause("at place `start`", parameter="start", starts="[start]", bound="`start` is a place."),
            Clause(
                "at any one of the places in the list `depots`",
                parameter="depots",
                starts="depots",
                bound="`depots` holds one or two different places.",
            ),
        ]
    )


def question(rng: random.Random) -> Clause:
    return rng.choice(
        [
            Clause(
                "Return a list of `n` integers: the fare of each place in order, with -1 for a place that "
                "has none.",
                result="return [best.get(place, -1) for place in range(n)]",
            ),
            Clause(
                "Return a list with one integer for each place in the list `targets`, in the same order: "
                "its fare, or -1 if it has none.",
                parameter="targets",
                bound="`targets` holds 1 to `n` different places.",
                result="return [best.get(place, -1) for place in targets]",
            ),
            Clause(
                "Return a list with an item `[place, fare]` for each place that has a fare, from the highest "
                "fare to the lowest; among equal fares, the lower-numbered place comes first.",
                result="return sorted(map(list, best.items()), key=lambda item: (-item[1], item[0]))",
            ),
            Clause(
                "Return the list `[count, total]`: how many places have a fare, and the sum of those fares "
                "(0 if there are none).",
                result="return [len(best), sum(best.values())]",
            ),
            Clause(
                'Return a map with two items: `"cut_off"`, the list of the places that have no fare, in '
                'increasing order, and `"total"`, the sum of the fares of all other places (0 if none).',
                result="""
                    cut_off = [place for place in range(n) if place not in best]
                    return {"cut_off": cut_off, "total": sum(best.values())}
                """,
            ),
        ]
    )
