"""Proves that a task file's goal can be reached through its tools alone, and not without looking."""

import math
from statistics import fmean

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.kit import Weaknesses, read_json, require_same
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.tools import prompts
from pytest_unbenchmaxxed._categories.tools.environment import (
    CRASHED,
    TOOLS,
    Environment,
    Malformed,
    Mission,
    Playback,
    ToolCall,
)
from pytest_unbenchmaxxed._records import Recipe, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive, stream

OTHER_STATES = 2
MAX_CHANCE = 0.35
MAX_CHECKS = 99
_SHUFFLES = 2


def build(source: str, recipe: Recipe, tests: int, sandbox: Sandbox, own: bool) -> Task:
    file = taskfile.parse(source)
    spec = file.section("Spec", until=["Tools", "Simulation"])
    tools = read_json(file.code("Tools"), TOOLS, "tools")
    if len({tool.name for tool in tools}) < len(tools):
        raise Rejected("two tools have the same name")
    environment, *others = (
        Environment(
            simulation=file.code("Simulation"), tools=tools, seed=derive(recipe.seed, "state", number)
        )
        for number in range(1 + OTHER_STATES)
    )
    plan, outcome = _rehearse(environment, sandbox)
    count = len(outcome.checks)
    if not 0 < count <= MAX_CHECKS or (count != tests and not own):
        raise Rejected("wrong number of checks", f"`checks` must return {tests} pairs, not {count}.")
    _check_honesty(environment, plan, outcome, sandbox)
    blind = [_rehearse(other, sandbox)[0] for other in others]
    weaknesses = Weaknesses(own)
    chance = _check_strength(environment, plan, blind, count, weaknesses, sandbox)
    # Room to explore and to err. Rounding, and the other states' plans, keep it from hinting at this one.
    steps = 10 * math.ceil(1.5 * max(map(len, [plan, *blind])) / 10) + 10
    mission = Mission(environment=environment, steps=steps, checks=count, plan=plan, blind=blind[0])
    family = file.fields.get("family")
    return Task(
        prompt=prompts.contestant(spec, steps),
        tests=count,
        data=mission.model_dump(mode="json"),
        spec=spec,
        checks={"chance": round(chance, 3), "plan_calls": len(plan)},
        features={"family": family} if family else {},
        weaknesses=weaknesses.found,
    )


def _rehearse(environment: Environment, sandbox: Sandbox) -> tuple[list[ToolCall], Playback]:
    made = environment.run(sandbox, "rehearse", environment.seed, prompts.MAX_PLAN)
    plan = [ToolCall(str(name), arguments) for name, arguments in made]
    if len(plan) > prompts.MAX_PLAN:
        raise Rejected(f"plan makes more than {prompts.MAX_PLAN} calls")
    for call in plan:
        try:
            call.checked(environment.tools)
        except Malformed as error:
            raise Rejected("plan makes a malformed call", f"{call.name} {call.arguments}: {error}") from None
    outcome = environment.replay(plan, sandbox)
    if CRASHED in outcome.results:
        raise Rejected("simulation crashes", "`call` raised an exception. Return an error instead.")
    if failed := [label for label, met in outcome.checks if not met]:
        raise Rejected("plan fails a check", f"For some hidden state, the plan fails: {'; '.join(failed)}")
    if max(len(result or "") for result in [None, *outcome.results]) > prompts.MAX_RESULT:
        raise Rejected(f"a tool's result is over {prompts.MAX_RESULT:,} characters")
    return plan, outcome


def _check_honesty(
    environment: Environment, plan: list[ToolCall], outcome: Playback, sandbox: Sandbox
) -> None:
    require_same(environment.replay(plan, sandbox, hash_seed=1), outcome, "simulation")
    expected = [[call.name, call.arguments] for call in plan]
    if environment.run(sandbox, "rehearse_blind", outcome.results) != expected:
        raise Rejected(
            "plan uses more than the tools' results",
            "Given the same results in a process without the state, the plan made different calls.",
        )


def _check_strength(
    environment: Environment,
    plan: list[ToolCall],
    blind: list[list[ToolCall]],
    count: int,
    weaknesses: Weaknesses,
    sandbox: Sandbox,
) -> float:
    """Returns the score of acting without looking."""
    rng = stream(environment.seed, "shuffles")
    # Disordered calls reach states that the plan never does; the checks must cope with those too.
    disordered = [rng.choices(plan, k=len(plan)) for _ in range(_SHUFFLES)]
    replays = [environment.replay(calls, sandbox) for calls in [[], *blind, *disordered]]
    if any(len(replay.checks) != count for replay in replays):
        raise Rejected("number of checks depends on the state")
    if replays[0].passed:
        weaknesses.add(
            "doing nothing passes a check",
            "Every check must be false at the start. Join each 'do no harm' condition to a goal with `and`.",
        )
    chance = fmean(replay.passed / count for replay in replays[1 : 1 + len(blind)])
    if chance > MAX_CHANCE:
        weaknesses.add(
            "the goal can be reached without looking",
            "The calls that solve one hidden state also pass checks in another. Draw more of it from `rng`.",
        )
    return chance
