"""From `--ubx-models` to contestants."""

from collections.abc import Collection, Sequence

from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._contestants.agents import check_logins, load_harnesses
from pytest_unbenchmaxxed._contestants.contestant import Contestant, Setup
from pytest_unbenchmaxxed._contestants.kinds import ChatModel, CodingAgent, ControlContestant, ShellLoopModel
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._means import Means


def enter(text: str, categories: Sequence[Category], means: Means) -> Contestant:
    """One entry of `--ubx-models`, set up for a suite of these categories. Raises `UsageError`."""
    harness, rest = _split(text, means)
    if harness == "control":
        return ControlContestant(rest)
    model = means.endpoints.model(rest)
    label = f"{text.rpartition('@')[0]}@{model.effort}" if model.effort else text
    if harness:
        return CodingAgent(label, harness, model, categories, means)
    if any(category.needs == "workspace" for category in categories):
        return ShellLoopModel(label, model, means)
    tool_access = "the task's own" if any(category.needs == "tools" for category in categories) else "none"
    return ChatModel(Setup(label, model, means.options, tool_access=tool_access))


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
    entries = (_split(text, means) for text in means.settings.models)
    return [means.endpoints.model(rest) for harness, rest in entries if harness != "control"]


def _split(text: str, means: Means) -> tuple[str, str]:
    """The harness or `control` before the colon, and the rest. A plain model has "" and all its text."""
    prefix, colon, rest = text.partition(":")
    known = colon and (prefix.lower() == "control" or prefix.lower() in _harnesses(means))
    return (prefix.lower(), rest) if known else ("", text)


def _harnesses(means: Means) -> Collection[str]:
    names = load_harnesses(means.settings.harnesses).keys()
    if clash := sorted(names & set(means.endpoints.names)):
        raise UsageError(f"{clash[0]!r} names both a harness and an endpoint: rename one")
    return names
