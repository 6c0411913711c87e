"""Tool use. Each check of the final state is a hidden test.

Validation proves that the goal can be reached through the tools alone, and not without looking.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.kit import Ask, Weaknesses, audit, list_misses, read_json, require_same
from pytest_unbenchmaxxed._categories.protocol import Category, Chat, Control, Miss, Rejected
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
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._records import Answer, Message, Outcome, Recipe, Task, Verdict
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive, stream

CHECKS = 8
_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous", "UNFAIR": "plan uses more than the tools' results"}
_TRIED_SLIPS = 12
_SHOWN = 300


class ToolsCategory(Category):
    name = "tools"
    description = "Reach a goal in a simulated environment by function calls; code checks the final state."
    group = "agentic"
    needs = "tools"

    def test_count(self, requested: int) -> int:
        return CHECKS

    def compose(self, recipe: Recipe) -> str:
        return compose(self.name, recipe)

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        return prompts.teacher(recipe, tests)

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        return build(source, recipe, tests, sandbox, own)

    def review(self, task: Task, recipe: Recipe, ask: Ask, sandbox: Sandbox) -> Task:
        mission = Mission.model_validate(task.data)
        outcome = mission.environment.replay(mission.plan, sandbox)
        return audit(task, ask, prompts.audit(task.prompt, mission, outcome), _OBJECTIONS)

    def pose(self, task: Task, chat: Chat, sandbox: Sandbox) -> Answer:
        try:
            transcript = _play(task.prompt, Mission.model_validate(task.data), chat, sandbox)
        except Rejected as error:
            raise Fault(f"the task's {error.reason}") from None
        return Answer(transcript=transcript)

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        mission = Mission.model_validate(task.data)
        calls = mission.blind if name == "examples" else mission.plan
        return Answer(transcript=_scripted(_slipped(mission, seed, sandbox) if name == "mutant" else calls))

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        replay = _replay(Mission.model_validate(task.data), _calls_in(answer.transcript), sandbox)
        return [Outcome(verdict="pass" if met else "wrong") for _, met in replay.checks]

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        mission, calls = Mission.model_validate(task.data), _calls_in(answer.transcript)
        replay = _replay(mission, calls, sandbox)
        misses = {number: label for number, (label, met) in enumerate(replay.checks, 1) if not met}
        listed = list_misses(task, misses, heading=" The final state should have:")
        if not misses:
            return listed
        made = [
            f"{call.name:.{_SHOWN}} {call.arguments:.{_SHOWN}} -> {result:.{_SHOWN}}"
            for call, result in zip(calls, replay.results, strict=False)
        ]
        return "\n".join([listed, f"{len(made)} of {mission.steps} calls were made:", *made])

    def failing_tests(
        self, task: Task, answer: Answer, verdicts: Mapping[int, Verdict], sandbox: Sandbox
    ) -> list[Miss]:
        mission, calls = Mission.model_validate(task.data), _calls_in(answer.transcript)
        checks = enumerate(_replay(mission, calls, sandbox).checks, 1)
        unmet = "\n".join(f"h{number:02}: {label}" for number, (label, met) in checks if not met)
        got = f"A final state without that, after {len(calls)} of the {mission.steps} calls allowed."
        return [Miss(expected=unmet, got=got)] if unmet else []


def _play(prompt: str, mission: Mission, chat: Chat, sandbox: Sandbox) -> tuple[Message, ...]:
    """Ends at a reply without a call, or at the step cap. The same replies give the same requests."""
    offers = [tool.offer() for tool in mission.environment.tools]
    transcript: list[Message] = [{"role": "user", "content": prompt}]
    made = 0
    while made < mission.steps:
        reply = chat(list(transcript), offers)
        transcript.append({**reply, "role": "assistant"})
        if not reply.get("tool_calls"):
            break
        calls = _calls_in(transcript)[: mission.steps]
        results = mission.environment.replay(calls, sandbox, checks=False).results
        for call, result in zip(reply["tool_calls"], results[made:], strict=False):
            made += 1
            content = f'{{"result": {result}, "calls_left": {mission.steps - made}}}'
            transcript.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return tuple(transcript)


def _calls_in(transcript: Iterable[Message]) -> list[ToolCall]:
    return [
        ToolCall(call["function"]["name"], call["function"]["arguments"])
        for message in transcript
        if message.get("role") == "assistant"
        for call in message.get("tool_calls") or ()
    ]


def _scripted(calls: Sequence[ToolCall]) -> tuple[Message, ...]:
    """The transcript of a control, which needs no results."""
    made = [
        {"id": f"call_{n}", "type": "function", "function": {"name": each.name, "arguments": each.arguments}}
        for n, each in enumerate(calls)
    ]
    return ({"role": "assistant", "content": "", "tool_calls": made},)


def _replay(mission: Mission, calls: list[ToolCall], sandbox: Sandbox) -> Playback:
    try:
        replay = mission.environment.replay(calls[: mission.steps], sandbox)
    except Rejected as error:
        raise Fault(f"the task is broken: {error.reason}") from None
    if len(replay.checks) != mission.checks:
        raise Fault("the task is broken: number of checks depends on the state")
    return replay


def _slipped(mission: Mission, seed: str, sandbox: Sandbox) -> list[ToolCall]:
    """The plan less one call: the first tried that costs at most half the checks, else the least costly."""
    plan = mission.plan
    later = range(len(plan) // 2, len(plan))
    best, most = plan[:0], -1
    for dropped in stream(seed, "slip").sample(later, min(len(later), _TRIED_SLIPS)):
        calls = plan[:dropped] + plan[dropped + 1 :]
        passed = _replay(mission, calls, sandbox).passed
        if most < passed < mission.checks:
            best, most = calls, passed
        if 2 * most >= mission.checks:
            break
    return best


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
