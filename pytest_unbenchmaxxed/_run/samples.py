"""Enters the files of `--ubx-samples` as contestants on a suite."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile
from pathlib import PurePath

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._contestants.samples import Samples
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._sources.outline import Outline
from pytest_unbenchmaxxed._sources.samples import SampleFile

WHOLE_FILES = "whole_samples"
"""In a saved command, it says that its number of trials was not meant for its files of samples."""


def enter_samples(
    files: Sequence[SampleFile], outline: Outline, trials: int | None, others: Sequence[Contestant]
) -> list[Samples]:
    """Raises `UsageError` unless each file answers the whole suite."""
    if not files:
        return []
    manifest = outline.manifest
    public = manifest.origin == "public"
    for name in {slot.category for slot in manifest.slots}:
        if registry.category(name).needs != "text":
            raise UsageError(
                f"--ubx-samples holds text, which cannot answer the tasks of the {name} category"
            )
    if public and not any(slot.name for slot in manifest.slots):
        raise UsageError("this suite did not keep its problems' ids: name the data set with --ubx-tasks")
    labels = [each.identity.label for each in others]
    for file in files:
        if file.label in labels:
            raise UsageError(f"two contestants would be labelled {file.label!r}: rename {file.path}")
        labels.append(file.label)
    return [
        Samples(file.path, file.label, file.by_slot(manifest, trials, outline.warnings.append), public=public)
        for file in files
    ]


def trials_of_samples(settings: Settings, last_command: Mapping[str, str]) -> int | None:
    """A number of trials that is meant for models must not cut a file short, nor when its run is resumed."""
    is_for_models = "samples" in settings.typed or WHOLE_FILES in last_command
    return None if is_for_models and "trials" not in settings.typed else settings.trials


def named_samples(text: str, contestants: Sequence[Contestant]) -> Contestant | None:
    """The file that goes by this label, or by this path."""
    files = [each for each in contestants if isinstance(each, Samples)]
    named = [each for each in files if each.identity.label == text]
    # By its end alone, since a suite may be resumed from another folder.
    end = tuple(dropwhile(lambda part: part in ("..", "~"), PurePath(text).parts))
    named = named or [each for each in files if each.path.parts[-len(end) :] == end]
    return named[0] if len(named) == 1 else None
