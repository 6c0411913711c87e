"""A machine whose levers have hidden effects: find them by experiment, then set every gauge."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pytest_unbenchmaxxed._families.kit import Draft, Pool, Rule, bullets, invent_names, paragraphs
from pytest_unbenchmaxxed._families.tools import Ability, Data, Use, integer, simulation_task, text
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe

Quirk = Callable[["Engine"], "Engine"]

GAUGES = 8
QUIRKS = ("drift", "gears", "skew", "spare", "wear")


class Engine(NamedTuple):
    """How the machine is built. Its quirks set the fields that have a default."""

    level: int
    scale: int
    gauges: list[str]
    levers: list[str]
    drifting_gauges: int = 0
    gears: int = 1
    skewed_gauges: int = 0
    spare_effects: int = 0
    uses: int | None = None


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    level = DIFFICULTIES.index(recipe.difficulty)
    place, *names = invent_names(rng, 24)
    chosen = rng.sample(QUIRKS[1:], (1, 2, 3)[level])
    if rng.random() < 0.5 * level:
        chosen[0] = "drift"
    rules = [quirks(6 if "gears" in chosen else 4)[QUIRKS.index(name)] for name in chosen]
    scale = rng.choice(((7, 11), (7, 11), (11, 13, 17))[level])
    gauges = [names.pop().lower() for _ in range(GAUGES)]
    engine = fitted(Engine(level, scale, gauges, names), [rule.code for rule in rules])
    actions = {
        "manual": Ability(
            "manual handbook datasheet",
            "Read the manual: the levers and the targets.",
            lambda state: manual(engine, state),
            {},
        ),
        "read": Ability(
            "gauges readout dials", "Read what the gauges display.", lambda state: display(engine, state), {}
        ),
        "pull": Ability(
            "pull work crank",
            "Work a lever. Returns what the gauges then display.",
            lambda state, lever, times: pull(engine, state, lever, times),
            {
                "lever": text("The lever's name, from the manual."),
                "times": integer(f"How many times to pull it, from 1 to {scale}."),
            },
        ),
    }
    if engine.gears > 1:
        actions["shift"] = Ability(
            "shift gearbox clutch", "Change gear.", shift, {"gear": integer("1 or 2.")}
        )

    def judge(state: Data) -> list[tuple[str, bool]]:
        readings = zip(gauges, state["values"], state["targets"])
        return [(f"gauge {gauge} at {target}", value == target) for gauge, value, target in readings]

    spec = paragraphs(
        f"You are tuning the engine of {place}. It has {GAUGES} gauges, each with a value from 0 to "
        f"{scale - 1} that wraps round: one more than {scale - 1} is 0. Each pull of a lever adds fixed, "
        "hidden amounts to some of the gauges. Bring every gauge to the target that the manual gives it, and "
        "leave it there. That is possible, and nothing moves by chance.",
        bullets(rule.sentence for rule in rules),
    )
    return simulation_task(
        rng,
        "panel",
        place,
        spec,
        actions,
        lambda rng: draw_state(engine, rng),
        judge,
        lambda use: solve(engine, use),
    )


def fitted(engine: Engine, quirks: Sequence[Quirk]) -> Engine:
    """With the quirks, and with as many levers as its effects need."""
    for quirk in quirks:
        engine = quirk(engine)
    return engine._replace(levers=engine.levers[: (GAUGES + engine.spare_effects) // engine.gears])


def combine(effects: list[list[int]], wanted: list[int], scale: int) -> list[int] | None:
    """How often to apply each effect, by Gaussian elimination; None unless every change is within reach."""
    rows = [[effect[gauge] for effect in effects] + [wanted[gauge]] for gauge in range(GAUGES)]
    pivots = []
    for number in range(GAUGES):
        column = next((column for column, value in enumerate(rows[number][:-1]) if value % scale), None)
        if column is None:
            return None
        pivot = [value * pow(rows[number][column], -1, scale) % scale for value in rows[number]]
        rows = [[(a - row[column] * b) % scale for a, b in zip(row, pivot)] for row in rows]
        rows[number] = pivot
        pivots.append(column)
    times = dict(zip(pivots, (row[-1] for row in rows)))
    return [times.get(column, 0) for column in range(len(effects))]


def draw_state(engine: Engine, rng: random.Random) -> Data:
    scale, level = engine.scale, engine.level

    def vector(gauges: list[int]) -> list[int]:
        return [rng.randrange(1, scale) if gauge in gauges else 0 for gauge in range(GAUGES)]

    def some(count: int) -> list[int]:
        return rng.sample(range(GAUGES), count)

    effects: list[list[int]] = []
    while combine(effects, [0] * GAUGES, scale) is None:
        order = some(GAUGES)
        # An easy machine is a chain: its gauges can be set one after another.
        reach = [order[place : place + 2] if not level else some(3 * level) for place in range(GAUGES)]
        effects = list(map(vector, reach))
    for _ in range(engine.spare_effects):
        effects.append([(a + b) % scale for a, b in zip(*rng.sample(effects[:GAUGES], 2))])
    rng.shuffle(effects)
    values = [rng.randrange(scale) for _ in range(GAUGES)]
    return {
        "values": values,
        "targets": [(value + rng.randrange(1, scale)) % scale for value in values],
        "effects": effects,
        "drift": vector(some(engine.drifting_gauges)),
        "errors": vector(some(engine.skewed_gauges)),
        "gear": 1,
        "worked": dict.fromkeys(engine.levers, 0),
    }


def manual(engine: Engine, state: Data) -> Data:
    page: Data = {"levers": engine.levers, "targets": dict(zip(engine.gauges, state["targets"]))}
    errors = {gauge: error for gauge, error in zip(engine.gauges, state["errors"]) if error}
    return page | ({"display_errors": errors} if errors else {})


def display(engine: Engine, state: Data) -> Data:
    readings = zip(engine.gauges, state["values"], state["errors"])
    return {gauge: (value + error) % engine.scale for gauge, value, error in readings}


def shift(state: Data, gear: int) -> Data:
    if gear not in (1, 2):
        return {"error": "the gears are 1 and 2"}
    state["gear"] = gear
    return {"gear": gear}


def pull(engine: Engine, state: Data, lever: str, times: int) -> Data:
    if lever not in engine.levers:
        return {"error": "there is no such lever"}
    if not 1 <= times <= engine.scale:
        return {"error": f"times must be from 1 to {engine.scale}"}
    if state["worked"][lever] == engine.uses:
        return {"error": "the lever is stuck"}
    state["worked"][lever] += 1
    effect = state["effects"][(state["gear"] - 1) * len(engine.levers) + engine.levers.index(lever)]
    changes = zip(state["values"], effect, state["drift"])
    state["values"] = [(value + times * step + drift) % engine.scale for value, step, drift in changes]
    return display(engine, state)


def solve(engine: Engine, use: Use) -> None:
    scale, page, shown, gear = engine.scale, use("manual"), use("read"), 1
    controls = [(each, lever) for each in range(1, engine.gears + 1) for lever in page["levers"]]

    def work(control: tuple[int, str], times: int) -> list[int]:
        nonlocal shown, gear
        if control[0] != gear:
            gear = use("shift", gear=control[0])["gear"]
        before, shown = shown, use("pull", lever=control[1], times=times)
        return [shown[gauge] - before[gauge] for gauge in shown]

    # A full turn of a lever comes to nothing, which leaves the drift alone to be seen.
    drift = work(controls[0], scale) if engine.drifting_gauges else [0] * GAUGES
    effects = [[a - b for a, b in zip(work(control, 1), drift)] for control in controls]
    errors = page.get("display_errors", {})
    wanted = [
        page["targets"][gauge] + errors.get(gauge, 0) - shown[gauge] - len(controls) * each
        for gauge, each in zip(shown, drift)
    ]
    for control, times in zip(controls, combine(effects, wanted, scale) or ()):
        if times or any(drift):
            work(control, times or scale)


def seen(quirk: Quirk, *pulls: int, gear: int = 1) -> Data:
    """For the examples: the manual, and what is not 0 after these pulls, from all 0 on a scale of 7."""
    engine = fitted(Engine(0, 7, list("abcdefgh"), list("ABCDEFGHIJ")), [quirk])
    state = draw_state(engine, random.Random(0)) | {"values": [0] * GAUGES, "gear": gear}
    results = [display(engine, state), *(pull(engine, state, "A", times) for times in pulls)]
    return manual(engine, state) | {"shown": {key: value for key, value in results[-1].items() if value}}


@Pool
def quirks(uses: int = 4) -> Iterator[Rule[Quirk]]:
    """In the order of `QUIRKS`."""
    yield Rule(
        "Every call that works a lever also adds a fixed hidden amount to some gauges, once for the "
        "call, whichever lever it is and however many times it is pulled.",
        lambda engine: engine._replace(drifting_gauges=3),
        lambda quirk: seen(quirk, 7) != seen(quirk) == seen(quirk, *[7] * 7),
    )
    yield Rule(
        "The machine has gears 1 and 2, and starts in gear 1. A lever has one effect in gear 1 and an "
        "unrelated one in gear 2. Changing gear moves no gauge.",
        lambda engine: engine._replace(gears=2),
        lambda quirk: seen(quirk, 1) != seen(quirk, 1, gear=2),
    )
    yield Rule(
        "Some gauges display their true value plus a fixed error, on the same wrapping scale. The manual "
        "lists the errors. Targets are for true values.",
        lambda engine: engine._replace(skewed_gauges=4),
        lambda quirk: seen(quirk)["shown"] == seen(quirk)["display_errors"],
    )
    yield Rule(
        "There are more levers than needed, and some do only what others can do together.",
        lambda engine: engine._replace(spare_effects=2),
        lambda quirk: len(seen(quirk)["levers"]) > GAUGES,
    )
    yield Rule(
        f"Each lever can be worked in at most {uses} calls in all; after that it is stuck.",
        lambda engine: engine._replace(uses=uses),
        lambda quirk: ["error" in seen(quirk, *[1] * calls)["shown"] for calls in (4, 5)] == [False, True],
    )
