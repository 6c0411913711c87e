"""Trips between the stations of a tree. Hard tasks split each trip into the fewest days."""

import random

from pytest_unbenchmaxxed._families.kit import Draft, bullets, numbered, paragraphs
from pytest_unbenchmaxxed._families.scripts import Piece, Script
from pytest_unbenchmaxxed._records import Recipe

SCRIPT = Script(__file__)
STATIONS = {"easy": 30, "medium": 30_000, "hard": 70_000}
LANDS = ["valley", "fjord", "mine", "cave", "ridge", "forest", "crater", "terrace"]


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    easy, hard = recipe.difficulty == "easy", recipe.difficulty == "hard"
    letters = sorted(rng.sample("abcdefghkmnprstuvwxyz", 3))
    efforts = rng.sample(effort_rules(rng, letters), 2)
    fares = [] if hard else rng.sample(fare_rules(rng, letters), 1 if easy else 3)
    kind, modulus = rng.choice(letters), rng.randint(3, 5)
    inn = rng.choice(SCRIPT.pool("notOfKind", "kindOrNumber", "unlikeParent", kind=kind, modulus=modulus))
    measure, note = ("duration", " A duration of -1 counts as the number -1.") if hard else ("fare", "")
    answer = rng.choice(SCRIPT.pool("eachTrip", "weightedSum", "totalAndWorst", measure=measure, note=note))
    land, most = rng.choice(LANDS), STATIONS[recipe.difficulty]
    days = [
        "A day is one or more whole steps, whose efforts add up to at most `stamina`.",
        f"Every day but the last must end at an inn. A station is an inn if {inn.sentence}.",
        "The duration of a trip is the least number of days in which it can be made: 0 if it has no "
        "steps, and -1 if it cannot be made.",
    ]
    spec = paragraphs(
        f"Write a function `solve(parents, lengths, kinds, starts, ends{', stamina' * hard})` that plans the "
        f"trips of the {land}'s couriers.",
        "There are `n` stations, numbered from 0. Each station `i` other than 0 is joined to station "
        "`parents[i]`, which is less than `i`, by a two-way link of length `lengths[i]`. `parents[0]` is -1 "
        "and `lengths[0]` is 0; they stand for no link. `kinds` is a string of `n` letters, each "
        "`{}`, `{}` or `{}`: the kind of each station.".format(*letters),
        "Trip `j` goes from station `starts[j]` to station `ends[j]` along the only path that repeats no "
        "station; if the two are the same, the path is that one station. A step follows one link. It is "
        "inward if it goes from a station `i` to `parents[i]`, and outward otherwise.",
        "**Effort.** The effort of a step starts as the length of its link and is then changed as follows, "
        "in order:",
        numbered(rule.sentence for rule in efforts),
        "**Days.** A courier splits a trip into days, and never turns back or leaves the path."
        if hard
        else "**Fares.** The fare of a trip starts as the sum of the efforts of its steps and is then "
        f"changed as follows{':' if easy else ', in order:'}",
        bullets(days) if hard else numbered(rule.sentence for rule in fares),
        f"**Result.** {answer.sentence}",
        f"**Bounds.** `n` is from 1 to {most}, and a path may pass through all the stations. There are 0 to "
        f"{most} trips. The length of a link is an integer from 1 to 20."
        + (" `stamina` is an integer from 1 to 10000." if hard else ""),
    )
    names = ("daysByJumps", "daysOnFoot") if hard else ("faresByJumps", "faresOnFoot")
    ways = SCRIPT.pool(*names, inn=inn, fares=fares)
    solve, naive = (SCRIPT.piece("solver", efforts=efforts, way=way, answer=answer) for way in ways)
    cases = SCRIPT.piece("cases", letters=letters, tiring=hard, most=most, large=[] if easy else [5, 20])
    return SCRIPT.task(f"Couriers of the {land}", spec, solve, cases, naive)


def effort_rules(rng: random.Random, letters: list[str]) -> list[Piece]:
    entered, left = rng.sample(letters, 2)
    toll, fee, relief, modulus = (rng.randint(*span) for span in [(1, 7), (1, 7), (2, 6), (2, 5)])
    return [
        SCRIPT.piece("doubling", way=rng.choice(["inward", "outward"])),
        SCRIPT.piece("entryToll", entered=entered, toll=toll),
        SCRIPT.piece("halving", left=left),
        SCRIPT.piece("sameKind", relief=relief),
        SCRIPT.piece("exitFee", modulus=modulus, fee=fee),
    ]


def fare_rules(rng: random.Random, letters: list[str]) -> list[Piece]:
    counted = rng.choice(letters)
    turn, stamp, free, extra, unit = (rng.randint(*r) for r in [(3, 25), (2, 12), (1, 3), (2, 9), (3, 10)])
    return [
        SCRIPT.piece("turning", turn=turn),
        SCRIPT.piece("stamping", stamp=stamp, counted=counted),
        SCRIPT.piece("longTrip", free=free, freeSteps=f"{free} step{'s' * (free > 1)}", extra=extra),
        SCRIPT.piece("longestLink"),
        SCRIPT.piece("roundingUp", unit=unit),
    ]
