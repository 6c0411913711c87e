"""OpenAI's responses."""

import json
import time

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

_DEFAULT_NAMESPACE = "functions"
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


class Responses(Wire):
    # Codex counts only events, not comments, as signs of life.
    keep_alive = event("keepalive")

    def read(self, path: str, body: Json) -> None:
        self._originals: dict[str, Json] = {}
        self._offer(body.get("tools") or [])
        self.say("system", body.get("instructions"))
        items = body["input"]
        for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
            self._read_item(item)
        self.ask_for_json(((body.get("text") or {}).get("format") or {}).get("schema"))

    def _read_item(self, item: Json) -> None:
        match item.get("type", "message"):
            case "message":
                self.say(item["role"], item["content"])
            case "agent_message":
                self.say("user", item["content"])
            case "function_call":
                self.call(item["call_id"], _flat_name(item), item["arguments"])
            case "custom_tool_call":
                self.call(item["call_id"], _flat_name(item), {"input": item["input"]})
            case "tool_search_call":
                self.call(item["call_id"], "tool_search", item["arguments"])
            case "function_call_output" | "custom_tool_call_output":
                self.result(item["call_id"], item["output"])
            case "tool_search_output":
                self.result(item["call_id"], f"Tools now available: {json.dumps(self._offer(item['tools']))}")
            case "additional_tools":
                self._offer(item["tools"])

    def _offer(self, tools: list[Json], namespace: str | None = None) -> list[str]:
        """Only what the CLI runs itself; any other tool, such as web search, is run by the provider."""
        names = []
        for tool in tools:
            if tool["type"] == "namespace":
                names += self._offer(tool["tools"], tool["name"])
            elif tool["type"] in ("function", "custom"):
                names.append(self._add(tool | {"namespace": namespace}))
            elif tool["type"] == "tool_search" and tool.get("execution") == "client":
                names.append(self._add(tool | {"name": "tool_search"}))
        return names

    def _add(self, tool: Json) -> str:
        name, description, parameters = _flat_name(tool), tool.get("description"), tool.get("parameters")
        if tool["type"] == "custom":
            grammar = (tool.get("format") or {}).get("definition")
            description = f"{description or ''}\n\nHere, pass that text as the JSON string `input`."
            description += f" Its grammar:\n{grammar}" if grammar else ""
            parameters = _FREE_TEXT
        if name not in self._originals:
            self._originals[name] = tool
            self.tools.append(function(name, description, parameters))
        return name

    def whole(self, reply: Reply) -> Json:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        message = {"type": "message", "id": f"msg_{self.id}", "role": "assistant", "content": [part]}
        items = ([message] if reply.text else []) + [self._call_item(call) for call in calls_of(reply)]
        read, written = tokens(reply)
        return self._envelope("incomplete" if reply.cut else "completed") | {
            "output": [item | {"status": "completed"} for item in items],
            "incomplete_details": {"reason": "max_output_tokens"} if reply.cut else None,
            "usage": {"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
        }

    def _call_item(self, call: Json) -> Json:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        tool = self._originals.get(name, {"type": "function", "name": name})
        item = {"id": f"fc_{call['id']}", "call_id": call["id"]}
        if tool["type"] == "tool_search":
            return item | {
                "type": "tool_search_call",
                "execution": "client",
                "arguments": parse_arguments(call),
            }
        item |= {key: tool[key] for key in ("name", "namespace") if tool.get(key)}
        if tool["type"] == "custom":
            return item | {
                "type": "custom_tool_call",
                "input": str(parse_arguments(call).get("input", arguments)),
            }
        return item | {"type": "function_call", "arguments": arguments}

    def opening(self) -> str:
        return event("response.created", response=self._envelope("in_progress") | {"output": []})

    def stream(self, reply: Reply) -> str:
        response = self.whole(reply)
        items = "".join(_stream_item(index, item) for index, item in enumerate(response["output"]))
        return items + event(f"response.{response['status']}", response=response)

    def _envelope(self, status: str) -> Json:
        head = {"id": f"resp_{self.id}", "object": "response", "created_at": int(time.time())}
        return head | {"model": self.model, "status": status}


def _flat_name(item: Json) -> str:
    namespace = item.get("namespace") or _DEFAULT_NAMESPACE
    return str(item["name"]) if namespace == _DEFAULT_NAMESPACE else f"{namespace}__{item['name']}"


def _stream_item(index: int, item: Json) -> str:
    place = {"output_index": index, "item_id": item["id"]}
    empty: Json = {}
    middle = ""
    if item["type"] == "message":
        empty, part = {"content": []}, item["content"][0]
        middle = event("response.content_part.added", **place, content_index=0, part=part | {"text": ""})
        middle += event("response.output_text.delta", **place, content_index=0, delta=part["text"])
    elif item["type"] == "function_call":
        empty = {"arguments": ""}
        middle = event("response.function_call_arguments.delta", **place, delta=item["arguments"])
    return (
        event("response.output_item.added", output_index=index, item=item | empty | {"status": "in_progress"})
        + middle
        + event("response.output_item.done", output_index=index, item=item)
    )
