"""The kinds of contestant: a chat model, a free control, a coding agent, and a model in the shell loop."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

from pytest_unbenchmaxxed._categories.protocol import Category, Control
from pytest_unbenchmaxxed._contestants.agents import (
    SHELL_LOOP_VERSION,
    Agent,
    AgentOptions,
    load_harnesses,
    shell_loop,
)
from pytest_unbenchmaxxed._contestants.contestant import (
    API_VERSION,
    Contestant,
    Conversation,
    CutShort,
    Question,
    Setup,
)
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import Answer, Identity, Submission, Usage


class ChatModel(Contestant):
    model: Model

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.identity = setup.identity
        self.model = setup.model

    def answer(self, question: Question) -> Submission:
        conversation = Conversation(partial(question.journal.complete, self.model))
        try:
            answer = question.category.pose(question.task, conversation, question.sandbox)
        except CutShort:
            answer = Answer(text=conversation.replies[-1].text)
        cut = next((reply.cut for reply in conversation.replies if reply.cut), None)
        return Submission(answer=answer, cut=cut, usage=conversation.usage)


CONTROLS: tuple[Control, ...] = get_args(Control)


class ControlContestant(Contestant):
    def __init__(self, name: str) -> None:
        known = [control for control in CONTROLS if control == name.lower()]
        if not known:
            raise UsageError(f"no control {name!r}: use control:{', control:'.join(CONTROLS)}")
        self.name = known[0]
        label = f"control:{self.name}"
        self.identity = Identity(
            id=f"control-{self.name}", label=label, model=label, harness="control", harness_version="1"
        )

    def answer(self, question: Question) -> Submission:
        answer = question.category.control(self.name, question.task, question.seed, question.sandbox)
        return Submission(answer=answer, usage=Usage(cost_usd=0.0))


def _options(means: Means) -> AgentOptions:
    settings = means.settings
    return AgentOptions(settings.timeout, settings.agent_requests, settings.agent_login)


class CodingAgent(Contestant):
    is_agent = True

    def __init__(
        self, label: str, harness: str, model: Model, categories: Sequence[Category], means: Means
    ) -> None:
        profiles, options = load_harnesses(means.settings.harnesses), _options(means)
        for category in categories:
            if category.needs == "tools":
                raise UsageError(
                    f"{label} cannot call the {category.name} category's own functions: "
                    "name the other categories with --ubx-category"
                )
        log = means.store.add_to_log
        self._agent = agent = Agent(profiles[harness], model, options, means.sandbox.workspaces, log)
        if agent.uses_login and means.settings.budget is not None:
            raise UsageError(
                f"--ubx-budget cannot cap {label}, which uses its own login: leave out one of them"
            )
        self.model = model
        self.own_login = agent.uses_login
        self.setup = Setup(
            label,
            model,
            means.options,
            harness=harness,
            version=agent.version(),
            tool_access=agent.tool_access,
            notes=agent.notes,
            harness_settings=agent.settings,
            own_login=agent.uses_login,
        )
        self.identity = self.setup.identity

    def check(self) -> None:
        self._agent.check()

    def uses_tools(self, category: Category) -> bool:
        return True

    def answer(self, question: Question) -> Submission:
        return self._agent.solve(question.category.workspace(question.task), question.journal, question.log)


class ShellLoopModel(ChatModel):
    """A plain model on a suite with workspace tasks. It meets the other tasks as any chat model does."""

    def __init__(self, label: str, model: Model, means: Means) -> None:
        self._options = _options(means)
        setup = Setup(
            label,
            model,
            means.options,
            harness="shell-loop",
            version=f"{API_VERSION}.{SHELL_LOOP_VERSION}",
            tool_access="shell on workspace tasks",
            harness_settings=self._options.max_requests,
        )
        super().__init__(setup)

    def answer(self, question: Question) -> Submission:
        if question.category.needs != "workspace":
            return super().answer(question)
        workspace = question.category.workspace(question.task)
        return shell_loop(
            workspace, self.model, question.sandbox.workspaces, self._options, question.journal, question.log
        )
