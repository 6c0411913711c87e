"""What one entry of `--ubx-models` stands for, once the names of `ubx.toml` are looked up."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from pytest_unbenchmaxxed._config.tables import OF_REQUESTS, leaves
from pytest_unbenchmaxxed._config.toml_file import TomlFile
from pytest_unbenchmaxxed._contestants.agents import load_harnesses
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import EFFORTS, RESERVED_FIELDS, Model, Tuning
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import FUNCTION
from pytest_unbenchmaxxed._seeds import derive

CONTROL = "control"
_HARMLESS = (*EFFORTS, "auto", "default", "flex", "priority", "enabled", "disabled", "adaptive")
"""The texts in `extra` that a report may show. Any other could be a prompt, or say who the user is."""


@dataclass(frozen=True, repr=False)
class Entry:
    label: str
    harness: str
    """A coding agent's, `CONTROL`, `FUNCTION`, or "" for a plain model."""
    target: str
    """The model with its endpoint and effort, the control's name, or the function's."""
    tables: tuple[str, ...] = ()
    """The contestants of `ubx.toml` that it goes through, the innermost first."""
    tuning: Tuning = field(default_factory=Tuning)
    max_cost: float | None = None

    def model(self, means: Means) -> Model:
        return replace(means.endpoints.model(self.target), tuning=self.tuning)

    @property
    def stands_for(self) -> str | None:
        """For a named contestant, what one would type without its name."""
        prefix = f"{self.harness}:" if self.harness not in ("", FUNCTION) else ""
        return prefix + self.target if self.tables else None

    @property
    def own_settings(self) -> dict[str, str]:
        """Safe to publish: a text is given by a short digest."""
        tuning = self.tuning
        shown = {
            "system": tuning.system and _digest(tuning.system),
            "temperature": tuning.temperature,
            "max_tokens": tuning.max_tokens,
            "timeout": tuning.timeout,
        }
        extra = {f"extra.{'.'.join(path)}": _shown(value) for path, value in leaves(tuning.extra)}
        return {name: str(value) for name, value in shown.items() if value is not None} | extra

    def refuse(self, keys: Collection[str], why: str, file: TomlFile) -> None:
        """Raises `UsageError` if it has one of these settings."""
        for name in self.tables:
            for key in sorted(file.contestants[name].model_fields_set.intersection(keys)):
                raise file.error(
                    ("contestants", name, key), f"cannot apply to {self.label}, {why}: remove it"
                )


def entry_for(text: str, means: Means, within: tuple[str, ...] = ()) -> Entry:
    """`text` is `[HARNESS:]NAME[@EFFORT]`, or a model. Raises `UsageError`."""
    file = means.settings.toml
    harness, rest = _split_harness(text, means)
    bare, effort = _split_effort(rest)
    name = None if harness == CONTROL else file.contestant_named(bare)
    # Within its own table, a contestant's name means the model of that name.
    if name is None or within[-1:] == (name,):
        if harness != CONTROL and not within:
            _refuse_slip(bare, means)
        return Entry(f"{text.rpartition('@')[0]}{effort}" if effort else text, harness, rest)
    if name in within:
        raise file.error(("contestants", name, "model"), "leads back to itself: name a model")
    entry = replace(_named(name, means, within), label=f"{harness}{':' * bool(harness)}{name}{effort}")
    if (harness and entry.harness) or (effort and entry.harness in (CONTROL, FUNCTION)):
        raise UsageError(f"{text!r} cannot be, since {name} is {entry.stands_for}: write {name} alone")
    target = _split_effort(entry.target)[0] + effort if effort else entry.target
    return replace(entry, harness=harness or entry.harness, target=target)


def check_file(means: Means) -> None:
    """What is wrong with a contestant's table in any run, and needs more than the file to be seen."""
    file = means.settings.toml
    for name, table in file.contestants.items():
        for key in table.extra:
            keys = ("contestants", name, "extra", key)
            if key.lower() in ("system", "temperature", "max_tokens"):
                raise file.error(keys, f"has a key of its own: write {key.lower()} outside extra")
            if key.lower() in RESERVED_FIELDS:
                raise file.error(
                    keys, "could undo the question, the budget or the tasks' privacy: remove it from extra"
                )


def _named(name: str, means: Means, within: tuple[str, ...]) -> Entry:
    file = means.settings.toml
    table = file.contestants[name]
    if table.function:
        base = Entry(name, FUNCTION, table.function)
    else:
        base = entry_for(table.model or "", means, (*within, name))
    own = table.model_dump(include={"temperature", "max_tokens", "timeout"}, exclude_none=True)
    if (system := file.system_prompt(name)) is not None:
        own["system"] = system or None
    entry = replace(
        base,
        label=name,
        tables=(*base.tables, name),
        tuning=replace(base.tuning, extra={**base.tuning.extra, **table.extra}, **own),
        max_cost=base.max_cost if table.max_cost is None else table.max_cost,
    )
    if entry.harness == FUNCTION:
        entry.refuse(OF_REQUESTS, "a function, which gets only the prompt", file)
    else:
        entry.refuse(["max_cost"], "which is no function", file)
    if entry.harness == CONTROL:
        entry.refuse([*OF_REQUESTS, "timeout"], "a control, which asks no model", file)
    return entry


def _split_harness(text: str, means: Means) -> tuple[str, str]:
    """The harness or `control` before the colon, and the rest. A plain model has "" and all its text."""
    prefix, colon, rest = text.partition(":")
    known = colon and (prefix.lower() == CONTROL or prefix.lower() in _harnesses(means))
    return (prefix.lower(), rest) if known else ("", text)


def _split_effort(text: str) -> tuple[str, str]:
    name, at, effort = text.rpartition("@")
    return (name, at + effort.lower()) if at and effort.lower() in EFFORTS else (text, "")


def _harnesses(means: Means) -> Collection[str]:
    names = load_harnesses(means.settings.harnesses).keys()
    if clash := sorted(names & set(means.endpoints.names)):
        raise UsageError(f"{clash[0]!r} names both a harness and an endpoint: rename one")
    return names


def _refuse_slip(name: str, means: Means) -> None:
    """OpenRouter's names hold a slash, so this one would only fail there, with a message about a key."""
    settings, file = means.settings, means.settings.toml
    if settings.base_url or "OPENROUTER_BASE_URL" in settings.variables or set(name) & set("/:"):
        return
    if near := get_close_matches(name, file.contestants, n=1):
        raise UsageError(f"{file.path.name} has no contestant {name!r}: did you mean {near[0]}?")


def _digest(value: object) -> str:
    return f"#{derive(value)[:6]}"


def _shown(value: object) -> str:
    if isinstance(value, int | float):
        return json.dumps(value)
    return str(value) if value in _HARMLESS else _digest(value)
