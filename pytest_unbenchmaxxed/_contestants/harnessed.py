"""Contestants that work in a workspace: a coding agent's CLI, or a plain model in the shell loop."""

from collections.abc import Sequence

from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._contestants.agents import (
    SHELL_LOOP_VERSION,
    Agent,
    AgentOptions,
    load_harnesses,
    shell_loop,
)
from pytest_unbenchmaxxed._contestants.chat import ChatModel
from pytest_unbenchmaxxed._contestants.contestant import API_VERSION, Contestant, Question, Setup
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import Submission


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
