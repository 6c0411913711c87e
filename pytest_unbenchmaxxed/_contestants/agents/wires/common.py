"""What the wires share. Requests are rebuilt from these parts, so no other field reaches a provider."""

import json
import secrets
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar

from pytest_unbenchmaxxed._records import Message, Reply

Json = dict[str, Any]
LEFT_OUT = "[an attachment was left out: only text can be shown]"


class Wire(ABC):
    """One request. A malformed one raises `LookupError`, `TypeError`, `AttributeError` or `ValueError`."""

    keep_alive: ClassVar[str] = ": waiting\n\n"

    def __init__(self, path: str, body: Json) -> None:
        self.messages: list[Message] = []
        self.tools: list[Json] = []
        self.model = str(body.get("model", ""))
        self.streams = bool(body.get("stream"))
        self.id = secrets.token_hex(12)
        self.read(path, body)

    @abstractmethod
    def read(self, path: str, body: Json) -> None: ...

    @abstractmethod
    def whole(self, reply: Reply) -> Json: ...

    @abstractmethod
    def stream(self, reply: Reply) -> str: ...

    def opening(self) -> str:
        """What a stream starts with, before the model has replied."""
        return ""

    def say(self, role: str, content: Any) -> None:
        """Many chat templates want one system message, first, and roles that alternate."""
        if role in ("system", "developer"):
            role = "system" if all(each["role"] == "system" for each in self.messages) else "user"
        if role not in ("system", "user", "assistant"):
            raise ValueError("unknown role")
        if not (text := text_of(content)):
            return
        if self.messages and (last := self.messages[-1])["role"] == role:
            last["content"] = "\n\n".join(filter(None, [last["content"], text]))
        else:
            self.messages.append({"role": role, "content": text})

    def call(self, identifier: str, name: str, arguments: Any) -> None:
        if not self.messages or self.messages[-1]["role"] != "assistant":
            self.messages.append({"role": "assistant", "content": ""})
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        call = {"id": str(identifier), "type": "function", "function": {"name": str(name), "arguments": text}}
        self.messages[-1].setdefault("tool_calls", []).append(call)

    def result(self, identifier: str, content: Any) -> None:
        """A result must follow its call, so it goes ahead of any text that came between."""
        position = len(self.messages)
        while position and self.messages[position - 1]["role"] == "user":
            position -= 1
        message = {"role": "tool", "tool_call_id": str(identifier), "content": text_of(content)}
        self.messages.insert(position, message)

    def ask_for_json(self, schema: Json | None) -> None:
        if schema:
            self.say(
                "user", f"Reply with JSON alone, without a code fence, to this schema: {json.dumps(schema)}"
            )


def text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "\n\n".join(part.get("text", LEFT_OUT) for part in content)


def function(name: str, description: str | None, parameters: Json | None) -> Json:
    schema = {key: value for key, value in (parameters or {}).items() if key != "$schema"}
    details = {"name": str(name), "description": str(description or "")}
    return {
        "type": "function",
        "function": details | {"parameters": schema or {"type": "object", "properties": {}}},
    }


def calls_of(reply: Reply) -> list[Json]:
    return list(reply.message.get("tool_calls", ()))


def parse_arguments(call: Json) -> Json:
    """Broken arguments become ones that no tool accepts, so that the model is told and can try again."""
    text = call["function"]["arguments"]
    with suppress(ValueError, RecursionError):
        arguments = json.loads(text)
        json.dumps(arguments, allow_nan=False)
        if isinstance(arguments, dict):
            return arguments
    return {"invalid_json": text}


def tokens(reply: Reply) -> tuple[int, int]:
    return reply.usage.input_tokens or 0, reply.usage.output_tokens or 0


def data(payload: Json) -> str:
    return f"data: {json.dumps(payload)}\n\n"


def event(kind: str, **payload: Any) -> str:
    return f"event: {kind}\n{data({'type': kind} | payload)}"
