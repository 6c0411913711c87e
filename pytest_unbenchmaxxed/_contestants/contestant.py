"""What every kind of contestant is, is asked, and offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._calls import Journal
from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._llm import SAMPLING, Model, RequestOptions
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import Answer, Identity, Message, Reply, Submission, Task, Usage
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive

# Not the package's version: saved answers stay good until the way of asking changes.
API_VERSION = "1"
MAX_NAMES_KEPT = 20


@dataclass(frozen=True)
class Setup:
    """Its `identity` needs neither key nor network, and does not depend on the suite."""

    label: str
    model: Model
    options: RequestOptions
    harness: str = "api"
    version: str = API_VERSION
    tool_access: str = "none"
    notes: tuple[str, ...] = ()
    harness_settings: object = field(default=None, repr=False)
    own_login: bool = False

    @cached_property
    def identity(self) -> Identity:
        notes = self.notes
        if self._routed and self.options.provider:
            notes += (f"provider pinned to {', '.join(self.options.provider)}",)
        if self._routed and self.options.allow_data_collection:
            notes += ("data collection allowed",)
        return Identity(
            id=next(self.ids()),
            label=self.label,
            model=self.model.name,
            endpoint="own login" if self.own_login else self.model.endpoint.name,
            effort=self.model.effort,
            harness=self.harness,
            harness_version=self.version,
            tool_access=self.tool_access,
            family=self.model.maker,
            notes=notes,
        )

    @property
    def output_cap(self) -> int | None:
        """As asked for, before a model's own limit lowers it."""
        return self.options.tuned(self.model).max_tokens or self.model.endpoint.default_cap

    def ids(self) -> Iterator[str]:
        """Its id, and then those under which the same request may be saved."""
        endpoint = self.model.endpoint
        if self._routed and self.output_cap == endpoint.default_cap:
            yield self._id(endpoint.kind, None)
        for kind in (endpoint.kind, *endpoint.kinds_alike(self.model.effort)):
            yield self._id(kind, self.output_cap)

    @property
    def _routed(self) -> bool:
        return self.model.endpoint.is_openrouter

    def _id(self, kind: str, cap: int | None) -> str:
        model, options = self.model, self.options.tuned(self.model)
        sampling = {name: getattr(options, name) for name in SAMPLING} | {"max_tokens": cap}
        # These two have always had a place. Any other counts only when it is set, so that saved ids stay.
        placed = sampling.pop("max_tokens"), sampling.pop("temperature")
        others = sorted((name, value) for name, value in sampling.items() if value is not None)
        own = (*model.endpoint.particulars, *model.tuning.particulars)
        asked = (model.endpoint.url, kind, model.name, model.effort, *placed, *others, *own)
        routing = (options.provider, options.allow_data_collection) if self._routed else None
        return derive(asked, routing, self.harness, self.version, self.harness_settings)[:16]


class CutShort(Exception):
    """A reply was truncated, refused or late, which ends the answer."""


class Conversation:
    """A `Chat` that keeps every reply, for their usage."""

    def __init__(self, call: Callable[[Sequence[Message], Sequence[dict[str, Any]]], Reply]) -> None:
        self._call = call
        self.replies: list[Reply] = []

    def __call__(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]] = ()) -> Message:
        reply = self._call(messages, tools)
        self.replies.append(reply)
        if reply.cut:
            raise CutShort
        return dict(reply.message)

    @property
    def usage(self) -> Usage:
        return Usage.total([reply.usage for reply in self.replies])


Log = Callable[[str, str], Path]
"""Adds a text to the private log of that name, and gives its path."""


def log_place(log: Log, name: str, text: str) -> str:
    """Save a program's output, and say where in words that are safe to publish."""
    try:
        path = log(name, text)
    except OSError as error:
        return f"its output could not be saved: {error.strerror}"
    if path.is_absolute() and not path.is_relative_to(Path.cwd()):
        inside = path.parts[-1 - path.parts[::-1].index("suites") :]
        return f"its output is in {Path(*inside)} in the private folder"
    return f"its output is in {path.absolute().relative_to(Path.cwd())}"


@dataclass(frozen=True, repr=False)
class Question:
    """One task, and the means to answer it."""

    category: Category
    task: Task
    seed: str
    sandbox: Sandbox
    journal: Journal
    log: Log


class Contestant(ABC):
    identity: Identity
    model: Model | None = None
    """The model that is paid for, if any."""
    setup: Setup | None = None
    is_agent = False
    own_login = False
    """It reaches its model by itself, so it needs no key and has no price."""
    given: Mapping[int, Sequence[Answer]] | None = None
    """By slot, the answer of each trial, if they were made elsewhere. It is then asked nothing."""
    timeout: float | None = None
    """Its own, in place of the run's."""

    @property
    def is_paid(self) -> bool:
        """Its answers take time and money, so they wait for a place and are worth reusing."""
        return self.model is not None

    def lapse(self, saved: Submission) -> str | None:
        """Why this answer may not be its own, though it is saved under its id."""
        return None

    def check(self) -> None:  # noqa: B027
        """Raise `UsageError` if this contestant cannot work here. Runs before anything is paid for."""

    def uses_tools(self, category: Category) -> bool:
        return category.needs != "text"

    def listed_instead(self, means: Means) -> tuple[str, ...]:
        """Its server's list of models, if that lacks it and the server may answer to any name."""
        model = self.model
        if (
            model is None
            or self.own_login
            or model.endpoint.refuses_unknown_names
            or means.client.lists(model)
        ):
            return ()
        return means.client.listed(model)[:MAX_NAMES_KEPT]

    @abstractmethod
    def answer(self, question: Question) -> Submission:
        """Called from several threads. An outage raises `Fault`; a model's own failure is an answer."""
