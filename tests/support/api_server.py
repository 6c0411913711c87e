"""A `ModelServer` that also speaks Anthropic's Messages and OpenAI's Responses, at any path, as Azure does.

Like the real ones it is strict. It signs reasoning, and refuses it back if it or the history before it has
changed. Its prompt cache serves Messages and chat completions only up to a mark.
"""

import hashlib
import json
from itertools import pairwise

from tests.support.model_server import HttpError, ModelServer, Request, Say, _halves, _Handler, _tokens

UNBOUND = (
    "messages.1.content.0: Invalid `signature` in `thinking` block. It is bound to a different conversation."
)
UNVERIFIED = "The encrypted content for item rs_1 could not be verified."
SEALED = "sealed"
MAX_MARKS = 4


def listed_claude(id, *, max_tokens=64_000, efforts=(), thinking=("adaptive", "disabled")):
    """A made-up row of Anthropic's list of models."""
    levels = {each: {"supported": each in efforts} for each in ("low", "medium", "high", "xhigh", "max")}
    types = {each: {"supported": each in thinking} for each in ("adaptive", "enabled", "disabled")}
    capabilities = {"effort": {"supported": bool(efforts), **levels}, "thinking": {"types": types}}
    return {"type": "model", "id": id, "max_tokens": max_tokens, "capabilities": capabilities}


def refusal(message, status=400, **more):
    return HttpError(
        status, {"type": "error", "error": {"type": "invalid_request_error", "message": message, **more}}
    )


def events(*payloads):
    """The bytes of a stream with named events, for `Raw`."""
    return "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in payloads).encode()


class ApiRequest(Request):
    @property
    def api(self):
        return self.path.partition("?")[0].rpartition("/")[2]

    @property
    def turns(self):
        return self.body["input" if self.api == "responses" else "messages"]

    @property
    def prompt(self):
        contents = [each["content"] for each in self.turns if each.get("role") == "user"]
        texts = ["".join(part.get("text", "") for part in _parts(content)) for content in contents]
        return next(filter(None, reversed(texts)), "")

    @property
    def max_tokens(self):
        return super().max_tokens or self.body.get("max_output_tokens")

    @property
    def blocks(self):
        """The prompt in the order in which it is read."""
        head = [*self.body.get("tools", ()), *_parts(self.body.get("system", []))]
        return head + [block for turn in self.turns for block in _flat(turn)]


class ApiServer(ModelServer):
    def __enter__(self):
        super().__enter__()
        self._http.RequestHandlerClass = _ApiHandler
        self.cache = set()
        self.counts = []
        """For each `Say`, the tokens that were plain, read from the cache, written to it, and output."""
        return self

    def cost(self, input, output, cached, written):
        """At these prices, in USD a million tokens."""
        return sum(p * input + r * cached + w * written + o * output for p, r, w, o in self.counts) / 1e6


def _parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _flat(turn):
    if "role" not in turn:
        return [turn]
    return [
        *({"role": turn["role"], **part} for part in _parts(turn.get("content"))),
        *turn.get("tool_calls", ()),
    ]


def _unmarked(blocks):
    return json.dumps(
        [{k: v for k, v in each.items() if k != "cache_control"} for each in blocks], sort_keys=True
    )


def _signature(before, thinking):
    history = _unmarked(each for each in before if each.get("type") != "thinking")
    return hashlib.sha256(f"{history}{thinking}".encode()).hexdigest()


def _objection_to_messages(request):
    body, blocks = request.body, request.blocks
    if not request.headers["anthropic-version"] or "max_tokens" not in body:
        return "anthropic-version and max_tokens: required"
    if sum("cache_control" in block for block in blocks) > MAX_MARKS:
        return "A maximum of 4 blocks may be marked."
    if any(block.get("type") == "text" and not block["text"].strip() for block in blocks):
        return "text content blocks must contain non-whitespace text"
    for said, then in pairwise(body["messages"]):
        calls = {block["id"] for block in _parts(said["content"]) if block["type"] == "tool_use"}
        if calls != {block.get("tool_use_id") for block in _parts(then["content"])[: len(calls)]}:
            return "`tool_use` ids were found without `tool_result` blocks immediately after"
    for place, block in enumerate(blocks):
        if block.get("type") == "thinking" and block["signature"] != _signature(
            blocks[:place], block["thinking"]
        ):
            return UNBOUND
    return None


def _objection_to_responses(request):
    items = [each for each in request.turns if isinstance(each, dict)]
    if any(each.get("encrypted_content") != SEALED for each in items if each.get("type") == "reasoning"):
        return UNVERIFIED
    calls, results = (
        {each["call_id"] for each in items if each.get("type") == kind}
        for kind in ("function_call", "function_call_output")
    )
    return "No tool output found for function call." if calls != results else None


class _ApiHandler(_Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.owner.requests.append(request := ApiRequest(self.path, self.headers, json.loads(body)))
        keys = self.headers["x-api-key"], self.headers["api-key"], self.headers.get("Authorization", "")[7:]
        if self.owner.key and self.owner.key not in keys:
            return self.fail(refusal("invalid x-api-key", 401))
        objections = {"messages": _objection_to_messages, "responses": _objection_to_responses}
        if request.api in objections and (objection := objections[request.api](request)):
            return self.fail(refusal(objection))
        try:
            behaviour = self.owner.respond(request)
        except Exception as error:
            self.owner.errors.append(error)
            behaviour = HttpError(400, "respond() raised")
        return self.act(Say(behaviour) if isinstance(behaviour, str) else behaviour, request)

    def count(self, say, request):
        blocks, cache = request.blocks, self.owner.cache
        starts = [_unmarked(blocks[: n + 1]) for n in range(len(blocks))]
        marked = [start for start, block in zip(starts, blocks, strict=True) if "cache_control" in block]
        if request.api == "responses":
            marked = starts[-1:]
        end = len(marked[-1]) if marked else 0
        read = max((len(each) // 4 for each in starts if each in cache and len(each) <= end), default=0)
        cache.update(marked)
        output = _tokens((say.text or "") + say.reasoning) if say.output_tokens is None else say.output_tokens
        counts = len(starts[-1]) // 4 - end // 4 + 3, read, end // 4 - read, output
        self.owner.counts.append(counts)
        return counts

    def bill(self, say, request):
        plain, read, written, output = self.count(say, request)
        sent, details = plain + read + written, {"cached_tokens": read, "cache_write_tokens": written}
        counts = {"prompt_tokens": sent, "completion_tokens": output, "total_tokens": sent + output}
        return counts | {"prompt_tokens_details": details}

    def say(self, say, request):
        if request.api == "completions":
            return super().say(say, request)
        whole, stream = (_message if request.api == "messages" else _response)(
            say, request, *self.count(say, request)
        )
        self.owner.stopping.wait(say.delay)
        if not request.body.get("stream"):
            return self.send_json(200, whole)
        return self.send_body(200, events(*stream), {"Content-Type": "text/event-stream"})


def _calls(say, request):
    for index, (name, given) in enumerate(say.tool_calls):
        yield f"{len(request.turns)}_{index}", name, given if isinstance(given, str) else json.dumps(given)


def _message(say, request, plain, read, written, output):
    """The whole message, and its stream. `Say.finish` is a `stop_reason`."""
    blocks = []  # Each as it ends, as it starts, and its deltas.
    if say.reasoning:
        signature = _signature(request.blocks, say.reasoning)
        deltas = [{"type": "thinking_delta", "thinking": part} for part in _halves(say.reasoning)]
        deltas.append({"type": "signature_delta", "signature": signature})
        block = {"type": "thinking", "thinking": say.reasoning, "signature": signature}
        blocks.append((block, {"thinking": "", "signature": ""}, deltas))
    if say.text:
        deltas = [{"type": "text_delta", "text": part} for part in _halves(say.text)]
        blocks.append(({"type": "text", "text": say.text}, {"text": ""}, deltas))
    for number, name, arguments in _calls(say, request):
        parts = ["", *_halves(arguments.removeprefix("{}"))]
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": json.loads(arguments)}
        blocks.append(
            (block, {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in parts])
        )
    ending = {
        "stop_reason": say.finish or ("tool_use" if say.tool_calls else "end_turn"),
        "stop_sequence": None,
    }
    usage = {"input_tokens": plain, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    head = {"type": "message", "id": "msg_1", "role": "assistant", "model": say.model or request.model}
    opening = head | dict.fromkeys(ending) | {"content": [], "usage": usage | {"output_tokens": 1}}
    stream = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, (block, blank, deltas) in enumerate(blocks):
        stream.append({"type": "content_block_start", "index": index, "content_block": block | blank})
        stream += [{"type": "content_block_delta", "index": index, "delta": each} for each in deltas]
        stream.append({"type": "content_block_stop", "index": index})
    stream += [
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": output}},
        {"type": "message_stop"},
    ]
    content = [block for block, _, _ in blocks]
    return head | ending | {"content": content, "usage": usage | {"output_tokens": output}}, stream


def _response(say, request, plain, read, written, output):
    """The whole response, and its stream. `Say.finish` is the reason why it is incomplete."""
    items, turn = [], len(request.turns)  # Each as it ends, as it starts, and the events between.
    if say.reasoning:
        item = {
            "type": "reasoning",
            "id": f"rs_{turn}",
            "summary": [],
            "encrypted_content": SEALED,
        }
        items.append((item, {"encrypted_content": "unfinished"}, []))
    if words := say.refusal or say.text:
        kind, key = ("refusal", "refusal") if say.refusal else ("output_text", "text")
        part = {"type": kind, key: words} | ({} if say.refusal else {"annotations": []})
        between = [
            {"type": "response.content_part.added", "part": part | {key: ""}},
            *({"type": f"response.{kind}.delta", "delta": each, "logprobs": []} for each in _halves(words)),
            {"type": f"response.{kind}.done", key: words, "logprobs": []},
            {"type": "response.content_part.done", "part": part},
        ]
        item = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "status": "completed"}
        item |= {"content": [part], "phase": "commentary" if say.tool_calls else "final_answer"}
        items.append(
            (
                item,
                {"content": [], "status": "in_progress"},
                [each | {"content_index": 0} for each in between],
            )
        )
    for number, name, arguments in _calls(say, request):
        item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": name}
        between = [
            {"type": "response.function_call_arguments.delta", "delta": each} for each in _halves(arguments)
        ]
        between.append(
            {"type": "response.function_call_arguments.done", "name": name, "arguments": arguments}
        )
        items.append((item | {"arguments": arguments, "status": "completed"}, {"arguments": ""}, between))
    sent, status = plain + read + written, "incomplete" if say.finish else "completed"
    head = {
        "object": "response",
        "id": "resp_1",
        "created_at": 1_780_000_000,
        "model": say.model or request.model,
    }
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = head | {
        "status": status,
        "incomplete_details": say.finish and {"reason": say.finish},
        "output": [item for item, _, _ in items],
        "usage": {
            "input_tokens": sent,
            "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            "output_tokens": output,
            "output_tokens_details": {"reasoning_tokens": len(say.reasoning) // 4},
            "total_tokens": sent + output,
        },
    }
    stream = [{"type": "response.created", "response": head | {"status": "in_progress", "output": []}}]
    for index, (item, blank, between) in enumerate(items):
        stream.append({"type": "response.output_item.added", "output_index": index, "item": item | blank})
        stream += [each | {"output_index": index, "item_id": item["id"]} for each in between]
        stream.append({"type": "response.output_item.done", "output_index": index, "item": item})
    stream.append({"type": f"response.{status}", "response": whole})
    return whole, [each | {"sequence_number": number} for number, each in enumerate(stream)]
