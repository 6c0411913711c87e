"""Numbers whose digits obey rules, over ranges far too long to list. Sums of them need BigInt."""

import random

from pytest_unbenchmaxxed._families.kit import Draft, bullets, paragraphs
from pytest_unbenchmaxxed._families.scripts import Piece, Script
from pytest_unbenchmaxxed._records import Recipe

SCRIPT = Script(__file__)
GOODS = ["banknote", "ticket", "engine", "violin", "telescope", "lantern", "clock", "compass"]


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    easy, hard = recipe.difficulty == "easy", recipe.difficulty == "hard"
    base = rng.randint(5, 7 if hard else 10)
    tallies = rng.sample(tally_rules(rng, base), 1 if easy or hard else 2)
    banned = rng.choice(neighbour_rules(rng, base))
    points = rng.choice(scorings(rng, base)) if hard else SCRIPT.piece("noPoints")
    ranking = rng.choice(SCRIPT.pool("lowestFirst", "highestFirst")) if hard else SCRIPT.piece("unranked")
    which = "chosen" if hard else "valid"
    exact = "" if easy else "The sum must be exact, and may be far past 2^53."
    answer = rng.choice(SCRIPT.pool("theSum", "countAndSum", "average", which=which, exact=exact))
    goods = rng.choice(GOODS)
    spec = paragraphs(
        f"Write a function `solve(low, high{', wanted' * hard})` that audits a range of {goods} serials.",
        "A serial is an integer from `low` to `high`, both included. Its digits are those of its "
        f"base-{base} form, without leading zeros, read from the most significant. A serial is valid if all "
        "of these hold:",
        bullets(rule.sentence for rule in [banned, *tallies]),
        f"**Ranking.** The score of a serial is {points.sentence}. The valid serials are ranked from "
        f"{ranking.sentence}; among equal scores, the smaller serial comes first. The first `wanted` of them "
        "are chosen, or all of them if there are fewer."
        if hard
        else "",
        f"**Result.** {answer.sentence}",
        f"**Bounds.** The arguments are integers with `1 <= low <= high <= {5000 if easy else '10^14'}`"
        + (" and `1 <= wanted <= 10^14`." if hard else "."),
    )
    solve, naive = SCRIPT.pool(
        "byPrefix",
        "oneByOne",
        base=base,
        banned=banned,
        tallies=tallies,
        points=points,
        ranking=ranking,
        answer=answer,
    )
    cases = SCRIPT.piece("cases", base=base, ranked=hard, tops=[] if easy else [10**12, 10**14])
    return SCRIPT.task(f"An audit of {goods} serials", spec, solve, cases, naive)


def neighbour_rules(rng: random.Random, base: int) -> list[Piece]:
    first, second = rng.sample(range(base), 2)
    reach, total, drop = rng.randint(2, base - 3), rng.randint(2, 2 * base - 4), rng.randint(1, 2)
    names = "repeats", "leaps", "addsUp", "plunges", "follows", "highAfterOdd"
    return SCRIPT.pool(*names, first=first, second=second, reach=reach, total=total, drop=drop)


def tally_rules(rng: random.Random, base: int) -> list[Piece]:
    rationed, counted = rng.sample(range(base), 2)
    quota, most, modulus, divisor = (rng.randint(*span) for span in [(1, 2), (1, 3), (3, 5), (3, 5)])
    rest, parity = rng.randrange(divisor), rng.randrange(2)
    return [
        SCRIPT.piece("rationing", rationed=rationed, quota=quota, quotaInWords=("once", "twice")[quota - 1]),
        SCRIPT.piece("evenOrOdd", counted=counted, parity=parity, parityInWords=("even", "odd")[parity]),
        SCRIPT.piece("digitSum", modulus=modulus),
        SCRIPT.piece("remainder", divisor=divisor, rest=rest),
        SCRIPT.piece("fewFalls", most=most, mostPlaces=f"{most} place{'s' * (most > 1)}"),
    ]


def scorings(rng: random.Random, base: int) -> list[Piece]:
    table = [0, 1, 2, 3, *(rng.randint(0, 3) for _ in range(base - 4))]
    rng.shuffle(table)
    rise, fall = rng.sample(range(1, 4), 2)
    return [
        SCRIPT.piece("byTable", table=table, tableInWords=", ".join(map(str, table)), top=base - 1),
        SCRIPT.piece("bySlope", rise=rise, fall=fall),
    ]
