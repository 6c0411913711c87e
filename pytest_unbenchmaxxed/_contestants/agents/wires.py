"""The APIs that CLIs speak, each translated to and from chat completions.

Requests are rebuilt from their parts, so no other field reaches a provider.
"""

import json
import secrets
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar

from pytest_unbenchmaxxed._llm import CACHE_MARK, FAILED
from pytest_unbenchmaxxed._records import Message, Reply

Json = dict[str, Any]
LEFT_OUT = "[an attachment was left out: only text can be shown]"
# It differs from request to request, which would defeat a provider's prompt cache.
_BILLING_LINE = "x-anthropic-billing-header:"
_DEFAULT_NAMESPACE = "functions"
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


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
        if body.get(CACHE_MARK):
            self.messages[-1][CACHE_MARK] = True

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
        self.messages[-1] |= _mark(content)

    def call(self, identifier: str, name: str, arguments: Any) -> None:
        if not self.messages or self.messages[-1]["role"] != "assistant":
            self.messages.append({"role": "assistant", "content": ""})
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        call = {"id": str(identifier), "type": "function", "function": {"name": str(name), "arguments": text}}
        self.messages[-1].setdefault("tool_calls", []).append(call)

    def result(self, identifier: str, content: Any, hints: Json | None = None) -> None:
        """A result must follow its call, so it goes ahead of any text that came between."""
        position = len(self.messages)
        while position and self.messages[position - 1]["role"] == "user":
            position -= 1
        message = {"role": "tool", "tool_call_id": str(identifier), "content": text_of(content)}
        self.messages.insert(position, message | _mark(content) | (hints or {}))

    def ask_for_json(self, schema: Json | None) -> None:
        if schema:
            self.say(
                "user", f"Reply with JSON alone, without a code fence, to this schema: {json.dumps(schema)}"
            )


def text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "\n\n".join(part.get("text", LEFT_OUT) for part in content)


def _mark(content: Any) -> Json:
    """A part's mark goes to its whole message. The cache keeps its default lifetime, which costs least."""
    marked = isinstance(content, list) and any(part.get(CACHE_MARK) for part in content)
    return {CACHE_MARK: True} if marked else {}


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


class ChatCompletionsWire(Wire):
    """OpenAI's chat completions."""

    def read(self, path: str, body: Json) -> None:
        for message in body["messages"]:
            if message["role"] == "tool":
                self.result(message["tool_call_id"], message.get("content"), _mark([message]))
                continue
            self.say(message["role"], message.get("content"))
            for call in message.get("tool_calls") or ():
                self.call(call["id"], call["function"]["name"], call["function"]["arguments"])
        self.ask_for_json((body.get("response_format") or {}).get("json_schema", {}).get("schema"))
        offered = [tool["function"] for tool in body.get("tools") or () if tool["type"] == "function"]
        self.tools = [function(f["name"], f.get("description"), f.get("parameters")) for f in offered]

    def whole(self, reply: Reply) -> Json:
        choice = {"index": 0, "message": _chat_message(reply), "finish_reason": _finish_reason(reply)}
        return self._envelope("chat.completion", choice) | {"usage": _chat_usage(reply)}

    def stream(self, reply: Reply) -> str:
        kind = "chat.completion.chunk"
        first = self._envelope(kind, {"index": 0, "delta": _chat_message(reply), "finish_reason": None})
        last = self._envelope(kind, {"index": 0, "delta": {}, "finish_reason": _finish_reason(reply)})
        return data(first) + data(last | {"usage": _chat_usage(reply)}) + "data: [DONE]\n\n"

    def _envelope(self, kind: str, choice: Json) -> Json:
        head = {"id": f"chatcmpl-{self.id}", "object": kind, "created": int(time.time()), "model": self.model}
        return head | {"choices": [choice]}


def _chat_message(reply: Reply) -> Json:
    calls = [call | {"index": index} for index, call in enumerate(calls_of(reply))]
    return {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})


def _finish_reason(reply: Reply) -> str:
    return "length" if reply.cut else "tool_calls" if calls_of(reply) else "stop"


def _chat_usage(reply: Reply) -> Json:
    read, written = tokens(reply)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


class MessagesWire(Wire):
    """Anthropic's messages."""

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
            self.messages[-1] |= _mark([block])
        elif block["type"] == "tool_result":
            failed = {FAILED: True} if block.get("is_error") or block.get("status") == "failed" else {}
            self.result(block["tool_use_id"], block.get("content"), _mark([block]) | failed)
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


class ResponsesWire(Wire):
    """OpenAI's responses."""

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


class GenerateContentWire(Wire):
    """Google's generateContent."""

    # Google's client takes a comment for a broken event, and passes over blank lines.
    keep_alive = "\n\n"

    def read(self, path: str, body: Json) -> None:
        self.streams = path.endswith(":streamGenerateContent")
        self._unanswered: list[tuple[str, str]] = []
        self.say("system", (body.get("systemInstruction") or {}).get("parts"))
        for content in body["contents"]:
            for part in content.get("parts") or ():
                self._read_part("assistant" if content.get("role") == "model" else "user", part)
        config = body.get("generationConfig") or {}
        self.ask_for_json(config.get("responseJsonSchema") or config.get("responseSchema"))
        # Any other kind of tool, such as Google Search, is run by the provider.
        for tool in [
            each for group in body.get("tools") or () for each in group.get("functionDeclarations", ())
        ]:
            schema = tool.get("parametersJsonSchema") or _lower_types(tool.get("parameters"))
            self.tools.append(function(tool["name"], tool.get("description"), schema))

    def _read_part(self, role: str, part: Json) -> None:
        """Ids are optional here; without them, results come in the order of their calls."""
        if call := part.get("functionCall"):
            identifier = call.get("id") or f"call_{len(self.messages)}_{len(self._unanswered)}"
            self._unanswered.append((call["name"], identifier))
            self.call(identifier, call["name"], call.get("args") or {})
        elif result := part.get("functionResponse"):
            waiting = [each for each in self._unanswered if each[1] == result.get("id")]
            waiting += [each for each in self._unanswered if each[0] == result["name"]]
            if waiting:
                self._unanswered.remove(waiting[0])
                self.result(waiting[0][1], _result_text(result.get("response") or {}))
        elif not part.get("thought") and part.keys() & {"text", "inlineData", "fileData"}:
            self.say(role, [part])

    def whole(self, reply: Reply) -> Json:
        parts: list[Json] = [{"text": reply.text}] if reply.text else []
        parts += [
            {
                "functionCall": {
                    "id": call["id"],
                    "name": call["function"]["name"],
                    "args": parse_arguments(call),
                }
            }
            for call in calls_of(reply)
        ]
        candidate = {"index": 0, "content": {"role": "model", "parts": parts or [{"text": ""}]}}
        read, written = tokens(reply)
        return {
            "responseId": self.id,
            "candidates": [candidate | {"finishReason": "MAX_TOKENS" if reply.cut else "STOP"}],
            "usageMetadata": {
                "promptTokenCount": read,
                "candidatesTokenCount": written,
                "totalTokenCount": read + written,
            },
        }

    def stream(self, reply: Reply) -> str:
        return data(self.whole(reply))


def _result_text(response: Json) -> str:
    output = response.get("output")
    return (
        output if len(response) == 1 and isinstance(output, str) else json.dumps(response, ensure_ascii=False)
    )


def _lower_types(schema: Any) -> Any:
    """Google's own schemas write `STRING` where JSON Schema has `string`."""
    if isinstance(schema, list):
        return [_lower_types(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: value.lower() if key == "type" and isinstance(value, str) else _lower_types(value)
        for key, value in schema.items()
    }
