"""What a suite remembers of the names in `ubx.toml`, so that it can follow a renaming and notice a loss."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._config.tables import ContestantTable
from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._contestants.entries import entry_for
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._seeds import derive

_PREFIX = "named_"


class Remembered(NamedTuple):
    """One entry of `--ubx-models` that was a named contestant."""

    name: str
    table: str
    """A digest."""
    id: str = ""


def remembered(command: Mapping[str, str]) -> dict[str, Remembered]:
    """By the entry's text in lower case."""
    return {
        key.removeprefix(_PREFIX): Remembered(*words.split())
        for key, words in command.items()
        if key.startswith(_PREFIX)
    }


def names_to_save(means: Means, contestants: Sequence[Contestant], last: Mapping[str, str]) -> dict[str, str]:
    """For the suite's command. Those of earlier commands stay."""
    settings, known = means.settings, remembered(last)
    ids = {each.identity.label: each.identity.id for each in contestants}
    for text in filter(None, (*settings.models, settings.baseline)) if contestants else ():
        if (entry := entry_for(text, means)).tables:
            table = settings.toml.contestants[name := entry.tables[-1]]
            known[text.lower()] = Remembered(name, _digest(table), ids.get(entry.label, ""))
    return {_PREFIX + text: " ".join(each) for text, each in known.items()}


def renamings(last: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """From each entry whose name is gone from the file, to the entry that has its very table now."""
    names = {_digest(table): name for name, table in settings.toml.contestants.items()}
    return {
        text: re.sub(rf"{re.escape(then.name.lower())}(?=(@\w+)?$)", names[then.table], text, count=1)
        for text, then in remembered(last).items()
        if not settings.toml.contestant_named(then.name) and then.table in names
    }


def follow_renamings(last: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """The saved command, with its contestants and its baseline as they are called now."""
    renamed = renamings(last, settings)
    return dict(last) | {
        key: re.sub(r"""[^\s,"'\[\]]+""", lambda text: renamed.get(text[0].lower(), text[0]), last[key])
        for key in last.keys() & {"models", "standing_models", "baseline"}
    }


def refuse_lost_names(last: Mapping[str, str], settings: Settings) -> None:
    """Without its table a name is a plain model's, and a server might well answer to it."""
    known, renamed = remembered(last), renamings(last, settings)
    for text in (
        () if settings.generate else map(str.lower, filter(None, (*settings.models, settings.baseline)))
    ):
        if text in known and not settings.toml.contestant_named(name := known[text].name):
            fix = f"it is called {renamed[text]} now" if text in renamed else "restore it, or name others"
            raise UsageError(
                f"this suite was run with [contestants.{name}], which {settings.toml.path} lacks: {fix}; "
                f"for a model of that name, write ENDPOINT:{name}"
            )


def _digest(table: ContestantTable) -> str:
    return derive(table.model_dump(exclude_unset=True))
