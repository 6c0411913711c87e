"""What a wire format is. To add one, write a module like `chat_completions`, and list it in `endpoints`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pytest_unbenchmaxxed._llm.draft import Draft
from pytest_unbenchmaxxed._llm.tool_calls import Tool
from pytest_unbenchmaxxed._records import Message

CAP_FIELDS = ("max_tokens", "max_completion_tokens")
"""The output cap's names. Where one is refused the other is sent, so a call never goes without."""


@dataclass(frozen=True)
class Ask:
    """What one call asks of a model, in no format yet. None leaves a setting to the server."""

    model: str
    messages: Sequence[Message] = field(repr=False)
    tools: Sequence[Tool] = field(repr=False)
    output_cap: int | None
    effort: str | None
    temperature: float | None


class WireFormat(Protocol):
    @property
    def path(self) -> str:
        """Where calls go, below the endpoint's address."""

    def headers(self, key: str | None) -> Mapping[str, str]: ...

    def body(self, ask: Ask, refused: frozenset[str]) -> dict[str, Any]:
        """A request for a streamed reply, without the optional fields that the server has `refused`."""

    def optional_fields(self, body: Mapping[str, Any]) -> frozenset[str]:
        """The fields of this body that can be left out or renamed without changing what is measured."""

    def read(self, data: str, draft: Draft) -> None:
        """Adds one event of a stream, or a whole reply, to the draft. Raises `ValueError` if unreadable.

        An error goes through `read_error`, which knows every server's shape.
        """
