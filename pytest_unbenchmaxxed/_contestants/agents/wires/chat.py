"""OpenAI's chat completions."""

import time

from pytest_unbenchmaxxed._contestants.agents.wires.common import Json, Wire, calls_of, data, function, tokens
from pytest_unbenchmaxxed._records import Reply


class ChatCompletions(Wire):
    def read(self, path: str, body: Json) -> None:
        for message in body["messages"]:
            if message["role"] == "tool":
                self.result(message["tool_call_id"], message.get("content"))
                continue
            self.say(message["role"], message.get("content"))
            for call in message.get("tool_calls") or ():
                self.call(call["id"], call["function"]["name"], call["function"]["arguments"])
        self.ask_for_json((body.get("response_format") or {}).get("json_schema", {}).get("schema"))
        offered = [tool["function"] for tool in body.get("tools") or () if tool["type"] == "function"]
        self.tools = [function(f["name"], f.get("description"), f.get("parameters")) for f in offered]

    def whole(self, reply: Reply) -> Json:
        choice = {"index": 0, "message": _message(reply), "finish_reason": _finish(reply)}
        return self._envelope("chat.completion", choice) | {"usage": _usage(reply)}

    def stream(self, reply: Reply) -> str:
        kind = "chat.completion.chunk"
        first = self._envelope(kind, {"index": 0, "delta": _message(reply), "finish_reason": None})
        last = self._envelope(kind, {"index": 0, "delta": {}, "finish_reason": _finish(reply)})
        return data(first) + data(last | {"usage": _usage(reply)}) + "data: [DONE]\n\n"

    def _envelope(self, kind: str, choice: Json) -> Json:
        head = {"id": f"chatcmpl-{self.id}", "object": kind, "created": int(time.time()), "model": self.model}
        return head | {"choices": [choice]}


def _message(reply: Reply) -> Json:
    calls = [call | {"index": index} for index, call in enumerate(calls_of(reply))]
    return {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})


def _finish(reply: Reply) -> str:
    return "length" if reply.cut else "tool_calls" if calls_of(reply) else "stop"


def _usage(reply: Reply) -> Json:
    read, written = tokens(reply)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
