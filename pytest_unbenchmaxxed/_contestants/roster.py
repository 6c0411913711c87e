"""From `--ubx-models` to contestants."""

from collections.abc import Collection, Sequence

from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._contestants.agents import check_logins, load_harnesses
from pytest_unbenchmaxxed._contestants.chat import ChatModel, ControlContestant
from pytest_unbenchmaxxed._contestants.contestant import Contestant, Setup
from pytest_unbenchmaxxed._contestants.harnessed import CodingAgent, ShellLoopModel
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._means import Means


def enter(text: str, categories: Sequence[Category], means: Means) -> Contestant:
    prefix, colon, rest = text.partition(":")
    if colon and prefix.lower() == "control":
        return ControlContestant(rest)
    if colon and prefix.lower() in _harnesses(means):
        model = means.endpoints.model(rest)
        return CodingAgent(_label(text, model), prefix.lower(), model, categories, means)
    model = means.endpoints.model(text)
    if any(category.needs == "workspace" for category in categories):
        return ShellLoopModel(_label(text, model), model, means)
    tool_access = "the task's own" if any(category.needs == "tools" for category in categories) else "none"
    return ChatModel(Setup(_label(text, model), model, means.options, tool_access=tool_access))


def roster(categories: Sequence[Category], means: Means) -> list[Contestant]:
    """Two spellings of one contestant make one, under the first."""
    if logins := means.settings.agent_login:
        named = {text.partition(":")[0].lower() for text in means.settings.models}
        profiles = load_harnesses(means.settings.harnesses)
        check_logins([profile for name, profile in profiles.items() if name in named], logins)
    by_id: dict[str, Contestant] = {}
    for text in means.settings.models:
        contestant = enter(text, categories, means)
        by_id.setdefault(contestant.identity.id, contestant)
    return list(by_id.values())


def named_models(means: Means) -> list[Model]:
    """The models behind the contestants."""
    models = []
    for text in means.settings.models:
        prefix, colon, rest = text.partition(":")
        if not (colon and prefix.lower() == "control"):
            harnessed = colon and prefix.lower() in _harnesses(means)
            models.append(means.endpoints.model(rest if harnessed else text))
    return models


def _harnesses(means: Means) -> Collection[str]:
    names = load_harnesses(means.settings.harnesses).keys()
    if clash := sorted(names & set(means.endpoints.names)):
        raise UsageError(f"{clash[0]!r} names both a harness and an endpoint: rename one")
    return names


def _label(text: str, model: Model) -> str:
    return f"{text.rpartition('@')[0]}@{model.effort}" if model.effort else text
