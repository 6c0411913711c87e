"""The best choice of stalls along a street. Hard tasks price each move by the change of level."""

import random

from pytest_unbenchmaxxed._families.kit import Draft, bullets, numbered, paragraphs
from pytest_unbenchmaxxed._families.scripts import Piece, Script
from pytest_unbenchmaxxed._records import Recipe

SCRIPT = Script(__file__)
STALLS = {"easy": 30, "medium": 50_000, "hard": 100_000}
WARES = ["spice", "silk", "fish", "flower", "book", "pottery", "wool", "night"]


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    easy, hard = recipe.difficulty == "easy", recipe.difficulty == "hard"
    letters = sorted(rng.sample("ABCDEFGHKLMNPRSTUVWXYZ", 3))
    gains = rng.sample(gain_rules(rng, letters), 1 if easy else 2)
    gap, pace = rng.randint(1, 3), 0 if easy else rng.randint(1, 2)
    if hard:
        rise, fall = rng.sample(range(1, 5), 2)
        slope = rng.choice(SCRIPT.pool("gentleUp", "gentleBothWays", "neverFlat", "steepUp"))
        move, search = SCRIPT.pool("byLevel", "trees", slope=slope, rise=rise, fall=fall)
        bound = "A level is an integer from 1 to 30000, and so is `climb`."
    else:
        move, search = SCRIPT.pool("withinReach", "queues")
        bound = "`reach` is an integer from 1 to 50000."
    changes = rng.sample(guild_rules(rng, letters), 1 if easy else 2)
    answer = rng.choice(SCRIPT.pool("sumOfRecords", "bestStall", "bestByGuild", letters=letters))
    wares, most = rng.choice(WARES), STALLS[recipe.difficulty]
    spec = paragraphs(
        f"Write a function `solve(values, guilds, {'levels, climb' if hard else 'reach'})` that finds the "
        f"best tours of a {wares} market.",
        "There are `n` stalls in a row, at positions from 0. Stall `i` has the value `values[i]`"
        + (", stands at the level `levels[i]`" if hard else "")
        + " and belongs to the guild `guilds[i]`: `guilds` is a string of `n` letters, each "
        + "`{}`, `{}` or `{}`.".format(*letters),
        "**Gains.** The gain of a stall starts as its value and is then changed as follows"
        + (":" if easy else ", in order:"),
        numbered(rule.sentence for rule in gains),
        "**Tours.** A tour visits one or more stalls in increasing order of position, and may start and end "
        "at any stall. Each move, from a visited stall `i` to the next visited stall `j`, is subject to all "
        "of these rules, and pays every fee that applies:",
        bullets(
            [
                f"`j - i` must be at least {gap}." if gap > 1 else "",
                move.sentence,
                f"There is a fee of `{f'{pace} * (j - i)' if pace > 1 else 'j - i'}`." if pace else "",
                *(rule.sentence for rule in changes),
            ]
        ),
        "The profit of a tour is the sum of the gains of the stalls it visits, minus the fees of its moves. "
        "It may be negative. The record of a stall is the greatest profit of any tour that ends there.",
        f"**Result.** {answer.sentence}",
        f"**Bounds.** `n` is from 1 to {most}. A value is an integer from -9000 to 9000. {bound}",
    )
    rules = {"letters": letters, "gap": gap, "pace": pace, "adjustments": gains, "changes": changes}
    solve, naive = (
        SCRIPT.piece("solver", search=each, answer=answer, **rules)
        for each in (search, SCRIPT.piece("everyPair", move=move))
    )
    cases = SCRIPT.piece("cases", letters=letters, hilly=hard, most=most, large=[] if easy else [30, 3000])
    return SCRIPT.task(f"Tours of the {wares} market", spec, solve, cases, naive)


def gain_rules(rng: random.Random, letters: list[str]) -> list[Piece]:
    taxed, favoured = rng.sample(letters, 2)
    tax, bonus, period, share = (rng.randint(*span) for span in [(2, 9), (2, 9), (2, 6), (2, 3)])
    return [
        SCRIPT.piece("dividing", taxed=taxed, share=share),
        SCRIPT.piece("neverLosing", favoured=favoured),
        SCRIPT.piece("periodic", period=period, tax=tax),
        SCRIPT.piece("localPeak", bonus=bonus),
    ]


def guild_rules(rng: random.Random, letters: list[str]) -> list[Piece]:
    (first, second), jealous = rng.sample(letters, 2), rng.choice(letters)
    switching, staying, leaving = (rng.randint(2, 9) for _ in range(3))
    return [
        rng.choice(SCRIPT.pool("switchFee", "stayFee", "mustSwitch", switching=switching, staying=staying)),
        SCRIPT.piece("feud", first=first, second=second),
        SCRIPT.piece("leavingFee", jealous=jealous, leaving=leaving),
    ]
