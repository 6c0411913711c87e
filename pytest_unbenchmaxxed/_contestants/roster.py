"""From `--ubx-models` to contestants: chat models, controls, agents, models in the shell loop, functions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

from pytest_unbenchmaxxed._categories.protocol import Category, Control
from pytest_unbenchmaxxed._config.tables import OF_REQUESTS
from pytest_unbenchmaxxed._contestants.agents import (
    SHELL_LOOP_VERSION,
    Agent,
    AgentOptions,
    check_logins,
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
from pytest_unbenchmaxxed._contestants.entries import CONTROL, Entry, check_file, entry_for
from pytest_unbenchmaxxed._contestants.functions import OwnFunction
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model, Tuning
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import FUNCTION, Answer, Identity, Submission, Usage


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


def _options(model: Model, means: Means) -> AgentOptions:
    settings = means.settings
    return AgentOptions(means.options.tuned(model).timeout, settings.agent_requests, settings.agent_login)


class CodingAgent(Contestant):
    is_agent = True

    def __init__(
        self, label: str, harness: str, model: Model, categories: Sequence[Category], means: Means
    ) -> None:
        profiles, options = load_harnesses(means.settings.harnesses), _options(model, means)
        log = means.store.add_to_log
        self._agent = agent = Agent(profiles[harness], model, options, means.sandbox.workspaces, log)
        if agent.uses_login and means.settings.budget is not None:
            raise UsageError(
                f"--ubx-budget cannot cap {label}, which uses its own login: leave out one of them"
            )
        self.model = model
        self.own_login = agent.uses_login
        plays = any(category.needs == "tools" for category in categories)
        setup = Setup(
            label,
            model,
            means.options,
            harness=harness,
            tool_access=agent.tool_access + (", the task's own" if plays else ""),
            notes=agent.notes,
            harness_settings=agent.settings,
            own_login=agent.uses_login,
        )
        try:
            self.setup = replace(setup, version=agent.version())
        except UsageError:
            # Grading needs no CLI. Should an answer be missing, `check` raises this again.
            if (saved := _as_saved(setup, means)) is None:
                raise
            self.setup = saved
        self.identity = self.setup.identity

    def check(self) -> None:
        self._agent.check()

    def uses_tools(self, category: Category) -> bool:
        return True

    def answer(self, question: Question) -> Submission:
        category, task = question.category, question.task
        if category.needs == "tools":
            return self._agent.play(
                lambda chat: category.pose(task, chat, question.sandbox), question.journal, question.log
            )
        return self._agent.solve(category.workspace(task), question.journal, question.log)


def _as_saved(setup: Setup, means: Means) -> Setup | None:
    """An agent's setup at the version of its CLI that last answered the saved suite, if any did."""
    if not means.settings.suite:
        return None
    suite = means.store.find(means.settings.suite)
    for each in (suite, *means.store.relatives(suite.manifest())):
        for result in reversed(each.results()):
            then = replace(setup, version=result.contestant.harness_version)
            if result.contestant.id in then.ids():
                return then
    return None


class ShellLoopModel(ChatModel):
    """A plain model on a suite with workspace tasks. It meets the other tasks as any chat model does."""

    def __init__(self, label: str, model: Model, means: Means) -> None:
        self._options = _options(model, means)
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


def enter(text: str, categories: Sequence[Category], means: Means) -> Contestant:
    """One entry of `--ubx-models`, set up for a suite of these categories. Raises `UsageError`."""
    entry = entry_for(text, means)
    contestant = _contestant(entry, categories, means)
    if entry.tables:
        if contestant.own_login:
            entry.refuse(OF_REQUESTS, "whose own login takes its requests past us", means.settings.toml)
        named = {"label": entry.label, "stands_for": entry.stands_for, "own_settings": entry.own_settings}
        contestant.identity = contestant.identity.model_copy(update=named)
        contestant.timeout = entry.tuning.timeout
    return contestant


def _contestant(entry: Entry, categories: Sequence[Category], means: Means) -> Contestant:
    if entry.harness == CONTROL:
        return ControlContestant(entry.target)
    if entry.harness == FUNCTION:
        return OwnFunction(entry, categories, means)
    label, model = entry.label, entry.model(means)
    if entry.harness:
        return CodingAgent(label, entry.harness, model, categories, means)
    if any(category.needs == "workspace" for category in categories):
        return ShellLoopModel(label, model, means)
    tool_access = "the task's own" if any(category.needs == "tools" for category in categories) else "none"
    return ChatModel(Setup(label, model, means.options, tool_access=tool_access))


def roster(
    categories: Sequence[Category], means: Means, warn: Callable[[str], None] = lambda line: None
) -> list[Contestant]:
    """Two spellings of one contestant make one, under the baseline's or else the first."""
    settings = means.settings
    check_file(means)
    if logins := settings.agent_login:
        named = {entry_for(text, means).harness for text in settings.models}
        profiles = load_harnesses(settings.harnesses)
        check_logins([profile for name, profile in profiles.items() if name in named], logins)
    by_id: dict[str, Contestant] = {}
    for text in settings.models:
        contestant = enter(text, categories, means)
        first = by_id.setdefault(contestant.identity.id, contestant)
        one, other = first.identity, contestant.identity
        if one.label == other.label or not (one.stands_for or other.stands_for):
            continue
        if (first.timeout or settings.timeout) != (contestant.timeout or settings.timeout):
            raise UsageError(
                f"{one.label} and {other.label} differ only in their timeout, which is not sent, "
                "so they would share their answers: name one of them"
            )
        if other.label.lower() == (settings.baseline or "").lower():
            by_id[one.id] = contestant
        warn(
            f"{one.label} and {other.label} send the same requests, so they are one contestant, "
            f"shown as {by_id[one.id].identity.label}"
        )
    return list(by_id.values())


def named_models(means: Means) -> list[Model]:
    """The models behind the contestants, without a contestant's own settings."""
    entries = (entry_for(text, means) for text in means.settings.models)
    return [
        replace(entry.model(means), tuning=Tuning())
        for entry in entries
        if entry.harness not in (CONTROL, FUNCTION)
    ]
