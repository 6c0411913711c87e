"""Google's generateContent."""

import json
from typing import Any

from pytest_unbenchmaxxed._contestants.agents.wires.common import (
    Json,
    Wire,
    calls_of,
    data,
    function,
    parse_arguments,
    tokens,
)
from pytest_unbenchmaxxed._records import Reply


class GenerateContent(Wire):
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
