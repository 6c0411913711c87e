"""Counts the stretches of a log that obey several conditions. Hard tasks bound a sum of signed weights."""

import random
import re

from pytest_unbenchmaxxed._families.kit import Draft, bullets, numbered, paragraphs
from pytest_unbenchmaxxed._families.scripts import Piece, Script
from pytest_unbenchmaxxed._records import Recipe

SCRIPT = Script(__file__)
ENTRIES = {"easy": 40, "medium": 50_000, "hard": 100_000}
KEEPERS = ["lighthouse", "observatory", "lock", "brewery", "apiary", "foundry", "ferry", "greenhouse"]
# For each condition that gives `solve` more parameters, a sentence that starts with their names.
BOUNDS = {
    "withinQuota": "`quota` is an integer from 0 to 100000.",
    "withinLoad": "`load` is an integer from 0 to 10000000.",
    "withinSpread": "`spread` is an integer from 0 to 200.",
    "sumBetween": "`floor` and `ceiling` are integers from -1000000 to 1000000, and `floor <= ceiling`.",
    "abovePar": "`par` is an integer from -99 to 99.",
    "nearLength": "`slack` is an integer from 0 to 1000000.",
}


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    easy, hard = recipe.difficulty == "easy", recipe.difficulty == "hard"
    letters = sorted(rng.sample("ABCDEFGHKLMNPRSTUVWXYZ", 3))
    weighings = rng.sample(weight_rules(rng, letters), 1 if easy else 2)
    conditions = draw_conditions(rng, letters, easy, hard)
    answer = rng.choice(SCRIPT.pool("howMany", "busiestEnd", "byLastMark", "distinctEnds", letters=letters))
    bounds = " ".join(BOUNDS[rule.name] for rule in conditions if rule.name in BOUNDS)
    names = re.findall(r"`(\w+)`", bounds)
    keeper, most = rng.choice(KEEPERS), ENTRIES[recipe.difficulty]
    spec = paragraphs(
        f"Write a function `solve(values, marks, {', '.join(names)})` that counts the notable stretches of "
        f"the {keeper}'s log.",
        "The log has `n` entries, at positions from 0. Entry `i` has the value `values[i]`, an integer, and "
        "the mark `marks[i]`: `marks` is a string of `n` letters, each `{}`, `{}` or `{}`.".format(*letters),
        "**Weights.** The weight of an entry starts as its value and is then changed as follows"
        + (":" if easy else ", in order:"),
        numbered(rule.sentence for rule in weighings),
        "**Stretches.** A stretch is one or more consecutive entries. Stretches that start or end at "
        "different positions are different, whatever they hold. A stretch is notable if all of these hold:",
        bullets(rule.sentence for rule in conditions),
        f"**Result.** {answer.sentence}",
        f"**Bounds.** `n` is from 0 to {most}. A value is from -99 to 99. {bounds}",
    )
    counter = SCRIPT.piece("rangeCounter" if hard else "exactCounter")
    solve, naive = (
        SCRIPT.piece(
            "solver", names=names, weighings=weighings, conditions=conditions, search=way, answer=answer
        )
        for way in SCRIPT.pool("sweep", "everyStretch", counter=counter)
    )
    cases = SCRIPT.piece("cases", letters=letters, names=names, most=most, large=[] if easy else [9, 40])
    return SCRIPT.task(f"The {keeper}'s log", spec, solve, cases, naive)


def weight_rules(rng: random.Random, letters: list[str]) -> list[Piece]:
    inverted, capped = rng.sample(letters, 2)
    bonus, fee, period, factor, cap = (rng.randint(*r) for r in [(1, 7), (1, 7), (2, 7), (2, 4), (2, 7)])
    return [
        SCRIPT.piece("inversion", inverted=inverted, factor=factor),
        SCRIPT.piece("echo", bonus=bonus),
        SCRIPT.piece("beforeRise", fee=fee),
        SCRIPT.piece("periodic", period=period, factor=factor),
        SCRIPT.piece("capping", capped=capped, cap=cap),
    ]


def draw_conditions(rng: random.Random, letters: list[str], easy: bool, hard: bool) -> list[Piece]:
    limits = SCRIPT.pool("withinQuota", "withinLoad", "withinSpread", rationed=rng.choice(letters))
    drawn = rng.sample(limits, 2 if hard else 1)
    if not easy:
        wanted, shortest = rng.choice(letters), rng.randint(2, 4)
        drawn += [
            rng.choice(SCRIPT.pool("longEnough", "hasMark", "bothSigns", wanted=wanted, shortest=shortest))
        ]
    if hard:
        opening, closing = rng.sample(letters, 2)
        ends = SCRIPT.pool("unlikeEnds", "orderedEnds", "pairedEnds", opening=opening, closing=closing)
        return [*drawn, rng.choice(ends), rng.choice(SCRIPT.pool("sumBetween", "abovePar", "nearLength"))]
    modulus = rng.randint(2, 5)
    sums = SCRIPT.pool("leavesRest", "multipleOverLength", modulus=modulus, rest=rng.randrange(1, modulus))
    return [*drawn, rng.choice(sums)]
