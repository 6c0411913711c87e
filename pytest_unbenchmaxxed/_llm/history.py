"""What a history holds beside OpenAI's fields: marks for the prompt cache, and each format's own blocks."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pytest_unbenchmaxxed._records import Message
from pytest_unbenchmaxxed._seeds import derive

CACHE_MARK = "cache_control"
"""On a message: its sender wants the prompt cached up to here."""
FAILED = "is_error"
"""On a tool's result: the tool failed."""
HINTS = frozenset({CACHE_MARK, FAILED})
CONTENT_BLOCKS = "content_blocks"
OUTPUT_ITEMS = "output_items"
"""On a reply: its parts in order, as Anthropic's Messages or OpenAI's Responses wrote them."""
MARKED = {CACHE_MARK: {"type": "ephemeral"}}
SIGNED_IN_CHAT = ("reasoning_details", "thinking_blocks", "reasoning_items")
_SIGNED = (CONTENT_BLOCKS, OUTPUT_ITEMS, *SIGNED_IN_CHAT)
# Four marks are allowed, and the tools and the system prompt take one each.
_MARKED_TURNS = 2


def cache_marks(messages: Sequence[Message], *, in_loop: bool) -> frozenset[int]:
    """The messages up to which a prompt is worth caching. A write costs extra, so a lone question has none.

    A loop marks where it ends, for the next call, and where the last call ended: a server looks back only
    some twenty blocks for a cached start, and one turn's tool calls can be more.
    """
    wanted = {n for n, message in enumerate(messages) if message.get(CACHE_MARK)}
    if in_loop:
        replies = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
        wanted |= {len(messages) - 1, *(n - 1 for n in replies[-1:] if n)}
    system = {0} if wanted and messages and messages[0]["role"] == "system" else set()
    return frozenset(system.union(sorted(wanted - system)[-_MARKED_TURNS:]))


def signatures(messages: Sequence[Message]) -> set[str]:
    """A digest for each reply's signed or encrypted reasoning."""
    return {derive(message[name]) for message in messages for name in _SIGNED if name in message}


def without_signed(messages: Sequence[Message], stale: Collection[str]) -> Sequence[Message]:
    """Leaves out the reasoning that has one of these `signatures`."""
    if not stale:
        return messages
    return [
        without(each, {n for n in _SIGNED if n in each and derive(each[n]) in stale}) for each in messages
    ]


def without(fields: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def is_intact(message: Message, texts: Sequence[str], calls: int) -> bool:
    """Whether a message still says what its own blocks do. A CLI may have trimmed or rejoined the text."""
    same_text = "".join("".join(texts).split()) == "".join((message.get("content") or "").split())
    return same_text and calls == len(message.get("tool_calls", ()))
