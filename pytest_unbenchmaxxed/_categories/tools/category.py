"""Tool use as a category. Each check of the final state is a hidden test."""

from collections.abc import Callable

from pytest_unbenchmaxxed._categories.protocol import Category, Chat, Control, Rejected, Workspace
from pytest_unbenchmaxxed._categories.reviewing import ask_verdict
from pytest_unbenchmaxxed._categories.tools import building, episode, prompts
from pytest_unbenchmaxxed._categories.tools.environment import Mission, Replay
from pytest_unbenchmaxxed._categories.tools.toolbox import ToolCall
from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream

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
        return building.build(source, recipe, tests, sandbox, own)

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        mission = Mission.model_validate(task.data)
        outcome = mission.environment.replay(mission.plan, sandbox)
        ask_verdict(ask, prompts.audit(task.prompt, mission, outcome), ["CLEAR"], _OBJECTIONS)
        return task.model_copy(update={"checks": {**task.checks, "audit": "clear"}})

    def pose(self, task: Task, chat: Chat, sandbox: Sandbox) -> Answer:
        try:
            transcript = episode.play(task.prompt, Mission.model_validate(task.data), chat, sandbox)
        except Rejected as error:
            raise Fault(f"the task's {error.reason}") from None
        return Answer(transcript=transcript)

    def workspace(self, task: Task) -> Workspace:
        # A simulation in the workspace would show the agent the hidden state and the checks.
        raise UsageError("a coding agent cannot take `tools` tasks: leave out that category or that agent")

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        mission = Mission.model_validate(task.data)
        calls = mission.blind if name == "examples" else mission.plan
        return Answer(
            transcript=episode.scripted(_slipped(mission, seed, sandbox) if name == "mutant" else calls)
        )

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        replay = _replay(Mission.model_validate(task.data), episode.calls_in(answer.transcript), sandbox)
        return [Outcome(verdict="pass" if met else "wrong") for _, met in replay.checks]

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        mission, calls = Mission.model_validate(task.data), episode.calls_in(answer.transcript)
        replay = _replay(mission, calls, sandbox)
        missed = [f"h{number:02}: {label}" for number, (label, met) in enumerate(replay.checks, 1) if not met]
        if not missed:
            return "Every hidden test passes."
        made = [
            f"{call.name:.{_SHOWN}} {call.arguments:.{_SHOWN}} -> {result:.{_SHOWN}}"
            for call, result in zip(calls, replay.results, strict=False)
        ]
        heading = f"{len(missed)} of {task.tests} hidden tests fail. The final state should have:"
        return "\n".join([heading, *missed, f"{len(made)} of {mission.steps} calls were made:", *made])


def _replay(mission: Mission, calls: list[ToolCall], sandbox: Sandbox) -> Replay:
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
