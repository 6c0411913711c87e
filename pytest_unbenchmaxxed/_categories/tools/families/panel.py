"""A machine whose levers have hidden effects: find them by experiment, then set every gauge."""

import random
from collections.abc import Callable
from typing import Any

Data = dict[str, Any]

GAUGES = 8
QUIRKS = {
    "drift": "Every call that works a lever also adds a fixed hidden amount to some gauges, once for the "
    "call, whichever lever it is and however many times it is pulled.",
    "gears": "The machine has gears 1 and 2, and starts in gear 1. A lever has one effect in gear 1 and an "
    "unrelated one in gear 2. Changing gear moves no gauge.",
    "wear": "Each lever can be worked in at most {uses} calls in all; after that it is stuck.",
    "skew": "Some gauges display their true value plus a fixed error, on the same wrapping scale. The manual "
    "lists the errors. Targets are for true values.",
    "spare": "There are more levers than needed, and some do only what others can do together.",
}


def draw_rules(rng: random.Random, level: int, names: list[str]) -> Data:
    quirks = rng.sample(sorted(QUIRKS.keys() - {"drift"}), (1, 2, 3)[level])
    if rng.random() < 0.5 * level:
        quirks[0] = "drift"
    gears = 2 if "gears" in quirks else 1
    return {
        "level": level,
        "quirks": quirks,
        "gears": gears,
        "scale": rng.choice(((7, 11), (7, 11), (11, 13, 17))[level]),
        "uses": 2 * gears + 2,
        "gauges": [names.pop().lower() for _ in range(GAUGES)],
        "levers": names[: (GAUGES + 2 * ("spare" in quirks)) // gears],
    }


def describe(rules: Data) -> str:
    scale = rules["scale"]
    return (
        f"You are tuning the engine of {rules['place']}. It has {GAUGES} gauges, each with a value from 0 to "
        f"{scale - 1} that wraps round: one more than {scale - 1} is 0. Each pull of a lever adds fixed, "
        "hidden amounts to some of the gauges. Bring every gauge to the target that the manual gives it, and "
        "leave it there. That is possible, and nothing moves by chance.\n\n"
        + "\n".join(f"- {QUIRKS[quirk].format(**rules)}" for quirk in rules["quirks"])
    )


def actions(rules: Data) -> Data:
    lever = {"type": "string", "description": "The lever's name, from the manual."}
    times = {"type": "integer", "description": f"How many times to pull it, from 1 to {rules['scale']}."}
    found: Data = {
        "manual": ("manual handbook datasheet", "Read the manual: the levers and the targets.", {}),
        "read": ("gauges readout dials", "Read what the gauges display.", {}),
        "pull": (
            "pull work crank",
            "Work a lever. Returns what the gauges then display.",
            {"lever": lever, "times": times},
        ),
    }
    if rules["gears"] > 1:
        found["shift"] = (
            "shift gearbox clutch",
            "Change gear.",
            {"gear": {"type": "integer", "description": "1 or 2."}},
        )
    return found


def combine(effects: list[list[int]], wanted: list[int], scale: int) -> list[int] | None:
    """How often to apply each effect, by Gaussian elimination; None unless every change is within reach."""
    rows = [[effect[gauge] for effect in effects] + [wanted[gauge]] for gauge in range(GAUGES)]
    pivots = []
    for number in range(GAUGES):
        column = next((column for column, value in enumerate(rows[number][:-1]) if value % scale), None)
        if column is None:
            return None
        pivot = [value * pow(rows[number][column], -1, scale) % scale for value in rows[number]]
        rows = [[(a - row[column] * b) % scale for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[number] = pivot
        pivots.append(column)
    times = dict(zip(pivots, (row[-1] for row in rows), strict=True))
    return [times.get(column, 0) for column in range(len(effects))]


def draw_state(rules: Data, rng: random.Random) -> Data:
    scale, level, quirks = rules["scale"], rules["level"], rules["quirks"]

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
    while len(effects) < len(rules["levers"]) * rules["gears"]:
        effects.append([(a + b) % scale for a, b in zip(*rng.sample(effects[:GAUGES], 2), strict=True)])
    rng.shuffle(effects)
    values = [rng.randrange(scale) for _ in range(GAUGES)]
    return {
        "values": values,
        "targets": [(value + rng.randrange(1, scale)) % scale for value in values],
        "effects": effects,
        "drift": vector(some(3 * ("drift" in quirks))),
        "errors": vector(some(4 * ("skew" in quirks))),
        "gear": 1,
        "worked": dict.fromkeys(rules["levers"], 0),
    }


def act(rules: Data, state: Data, action: str, arguments: Data) -> Any:
    gauges, scale = rules["gauges"], rules["scale"]
    if action == "manual":
        manual = {"levers": rules["levers"], "targets": dict(zip(gauges, state["targets"], strict=True))}
        errors = {gauge: error for gauge, error in zip(gauges, state["errors"], strict=True) if error}
        return manual | ({"display_errors": errors} if errors else {})
    if action == "shift":
        if arguments["gear"] not in (1, 2):
            return {"error": "the gears are 1 and 2"}
        state["gear"] = arguments["gear"]
        return {"gear": state["gear"]}
    if action == "pull" and (error := pull(rules, state, **arguments)):
        return {"error": error}
    return {gauge: (state["values"][n] + state["errors"][n]) % scale for n, gauge in enumerate(gauges)}


def pull(rules: Data, state: Data, lever: str, times: int) -> str | None:
    if lever not in rules["levers"]:
        return "there is no such lever"
    if not 1 <= times <= rules["scale"]:
        return f"times must be from 1 to {rules['scale']}"
    if "wear" in rules["quirks"] and state["worked"][lever] == rules["uses"]:
        return "the lever is stuck"
    state["worked"][lever] += 1
    effect = state["effects"][(state["gear"] - 1) * len(rules["levers"]) + rules["levers"].index(lever)]
    changes = zip(state["values"], effect, state["drift"], strict=True)
    state["values"] = [(value + times * step + drift) % rules["scale"] for value, step, drift in changes]
    return None


def judge(rules: Data, state: Data) -> list[tuple[str, bool]]:
    gauges = zip(rules["gauges"], state["values"], state["targets"], strict=True)
    return [(f"gauge {gauge} at {target}", value == target) for gauge, value, target in gauges]


def solve(rules: Data, use: Callable[..., Any]) -> None:
    scale, manual, shown, gear = rules["scale"], use("manual"), use("read"), 1
    controls = [(each, lever) for each in range(1, rules["gears"] + 1) for lever in manual["levers"]]

    def work(control: tuple[int, str], times: int) -> list[int]:
        nonlocal shown, gear
        if control[0] != gear:
            gear = use("shift", gear=control[0])["gear"]
        before, shown = shown, use("pull", lever=control[1], times=times)
        return [shown[gauge] - before[gauge] for gauge in shown]

    # A full turn of a lever comes to nothing, which leaves the drift alone to be seen.
    drift = work(controls[0], scale) if "drift" in rules["quirks"] else [0] * GAUGES
    effects = [[a - b for a, b in zip(work(control, 1), drift, strict=True)] for control in controls]
    errors = manual.get("display_errors", {})
    wanted = [
        manual["targets"][gauge] + errors.get(gauge, 0) - shown[gauge] - len(controls) * each
        for gauge, each in zip(shown, drift, strict=True)
    ]
    for control, times in zip(controls, combine(effects, wanted, scale) or (), strict=True):
        if times or any(drift):
            work(control, times or scale)
