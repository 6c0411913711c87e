"""Anthropic's messages."""

import json

from pytest_unbenchmaxxed._contestants.agents.wires.common import (
    Json,
    Wire,
    calls_of,
    event,
    function,
    parse_arguments,
    tokens,
)
from pytest_unbenchmaxxed._records import Reply

# It differs from request to request, which would defeat a provider's prompt cache.
_BILLING_LINE = "x-anthropic-billing-header:"


class Messages(Wire):
    keep_alive = event("ping")

    def read(self, path: str, body: Json) -> None:
        system = _blocks(body.get("system") or "")
        self.say("system", [block for block in system if not block["text"].startswith(_BILLING_LINE)])
        for message in body["messages"]:
            for block in _blocks(message["content"]):
                self._read_block(message["role"], block)
        self.ask_for_json(((body.get("output_config") or {}).get("format") or {}).get("schema"))
        # A tool of any other type, such as web search, is run by the provider.
        offered = [tool for tool in body.get("tools") or () if tool.get("type") in (None, "custom")]
        self.tools = [function(t["name"], t.get("description"), t.get("input_schema")) for t in offered]

    def _read_block(self, role: str, block: Json) -> None:
        if block["type"] == "tool_use":
            self.call(block["id"], block["name"], block["input"])
        elif block["type"] == "tool_result":
            self.result(block["tool_use_id"], block.get("content"))
        elif block["type"] in ("text", "image", "document"):
            self.say(role, [block])

    def whole(self, reply: Reply) -> Json:
        content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
        content += [
            {
                "type": "tool_use",
                "id": call["id"],
                "name": call["function"]["name"],
                "input": parse_arguments(call),
            }
            for call in calls_of(reply)
        ]
        stop = "max_tokens" if reply.cut else "tool_use" if calls_of(reply) else "end_turn"
        return self._message(content, stop, *tokens(reply))

    def opening(self) -> str:
        return event("message_start", message=self._message([], None, 0, 0))

    def stream(self, reply: Reply) -> str:
        message = self.whole(reply)
        blocks = "".join(_stream_block(index, block) for index, block in enumerate(message["content"]))
        delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        return blocks + event("message_delta", delta=delta, usage=message["usage"]) + event("message_stop")

    def _message(self, content: list[Json], stop: str | None, read: int, written: int) -> Json:
        return {
            "id": f"msg_{self.id}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": content,
            "stop_reason": stop,
            "stop_sequence": None,
            "usage": {"input_tokens": read, "output_tokens": written},
        }


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _stream_block(index: int, block: Json) -> str:
    if block["type"] == "text":
        start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        start = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    return (
        event("content_block_start", index=index, content_block=start)
        + event("content_block_delta", index=index, delta=delta)
        + event("content_block_stop", index=index)
    )
