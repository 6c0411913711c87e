"""From `--ubx-models` to contestants."""

from collections.abc import Sequence

from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._contestants.chat import ChatModel, identify
from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._contestants.controls import ControlContestant
from pytest_unbenchmaxxed._contestants.means import Means
from pytest_unbenchmaxxed._llm import Model


def enter(text: str, categories: Sequence[Category], means: Means) -> Contestant:
    prefix, colon, rest = text.partition(":")
    if colon and prefix.lower() == "control":
        return ControlContestant(rest)
    model = means.endpoints.model(text)
    tool_access = "the task's own" if any(category.needs == "tools" for category in categories) else "none"
    return ChatModel(identify(_label(text, model), model, means.options, tool_access=tool_access), model)


def roster(categories: Sequence[Category], means: Means) -> list[Contestant]:
    """Two spellings of one contestant make one, under the first."""
    by_id: dict[str, Contestant] = {}
    for text in means.settings.models:
        contestant = enter(text, categories, means)
        by_id.setdefault(contestant.identity.id, contestant)
    return list(by_id.values())


def _label(text: str, model: Model) -> str:
    return f"{text.rpartition('@')[0]}@{model.effort}" if model.effort else text
