"""A real HTTP server on loopback that behaves like OpenRouter or a plain OpenAI-compatible server.

    with ModelServer(lambda request: "hello", catalog=[catalog_row("acme/one")], key="k") as server:
        ...  # server.url, server.requests

`respond(request)` runs on the request's own thread and returns a str or one of the behaviours below.
`in_turn(a, b, c)` makes a `respond` from a list. Without a catalog, `/models` gives 404.
"""

import contextlib
import json
import socket
import struct
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHARACTERS_PER_TOKEN = 4


@dataclass
class Request:
    path: str
    headers: Message
    """Looked up in any case; a missing header is None."""
    body: dict

    @property
    def model(self):
        return self.body.get("model")

    @property
    def prompt(self):
        """The text of the last user message."""
        texts = [m["content"] for m in self.body.get("messages", []) if m["role"] == "user"]
        text = texts[-1] if texts else ""
        return text if isinstance(text, str) else "".join(part.get("text", "") for part in text)

    @property
    def max_tokens(self):
        return self.body.get("max_tokens") or self.body.get("max_completion_tokens")


@dataclass
class Say:
    """A normal reply. The text is sent whole, but no more than the request's cap is billed."""

    text: str | None = ""
    finish: str | None = None
    """By default `stop`, or `tool_calls` when there are some."""
    tool_calls: Sequence[tuple[str, dict | str]] = ()
    """Pairs of a name and arguments; a str is sent as it is."""
    reasoning: str = ""
    reasoning_details: Sequence[dict] = ()
    refusal: str = ""
    delay: float = 0.0
    cost: float | None = None
    """By default the tokens at the catalog's prices; not reported for a model outside the catalog."""
    model: str | None = None
    provider: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    usage: bool = True
    done: bool = True
    """Whether the stream ends with `[DONE]`."""


@dataclass
class HttpError:
    status: int
    body: dict | list | bytes | str | None = None
    """A str becomes the error's message, and bytes are sent as they are."""
    retry_after: float | str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class ErrorIn200:
    """With `text`, an error event in mid-stream; without, a JSON body that holds only the error."""

    code: int | str = 502
    message: str = "upstream failed"
    text: str = ""
    metadata: dict = field(default_factory=dict)


@dataclass
class Reset:
    """Drops the connection before any reply."""


@dataclass
class BrokenStream:
    """Sends some text, then drops the connection."""

    text: str = "def sol"


@dataclass
class EmptyStream:
    """A well-formed 200 with nothing in it."""


@dataclass
class KeepAlives:
    """Comments and empty deltas until the client leaves."""

    interval: float = 0.02


@dataclass
class Trickle:
    """Tokens until the client leaves."""

    text: str = "more "
    interval: float = 0.02
    field: str = "content"


@dataclass
class Raw:
    """A 200 with exactly these bytes; a list is sent as SSE events, with dicts as JSON."""

    body: bytes | list
    content_type: str = "text/event-stream"


def in_turn(*behaviours):
    """One behaviour a request; the last one repeats."""
    rest = iter(behaviours)
    return lambda request: next(rest, behaviours[-1])


def catalog_row(
    id,
    *,
    input=1.0,
    output=2.0,
    max_output=64_000,
    context=200_000,
    efforts=None,
    mandatory=False,
    tools=True,
    cutoff=None,
    pricing=None,
    **fields,
):
    """A made-up row in OpenRouter's shape. `input` and `output` are USD per million tokens."""
    row = {
        "id": id,
        "canonical_slug": id,
        "created": 1_780_000_000,
        "context_length": context,
        "pricing": {"prompt": f"{input / 1e6:.15f}", "completion": f"{output / 1e6:.15f}", **(pricing or {})},
        "top_provider": {"context_length": context, "max_completion_tokens": max_output},
        "supported_parameters": ["max_tokens", "temperature", *(["tools", "tool_choice"] if tools else [])],
        "knowledge_cutoff": cutoff,
    }
    if efforts is not None or mandatory:
        row["supported_parameters"] += ["reasoning", "reasoning_effort"]
        row["reasoning"] = {"mandatory": mandatory} | (
            {"supported_efforts": list(efforts)} if efforts else {}
        )
    return row | fields


def delta(finish=None, **fields):
    """One streamed chunk, for `Raw`."""
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


class ModelServer:
    def __init__(self, respond, catalog=None, key=None):
        self.respond = respond
        self.catalog = catalog
        """A list of rows, an `HttpError`, or None."""
        self.providers = {}
        """By model, the hosts that OpenRouter lists for it."""
        self.any_path = False
        """Whether `respond` also gets calls to a wrong path."""
        self.key = key
        self.requests = []
        """Every POST, also those turned away for their key."""
        self.catalog_requests = []
        self.bills = []
        """The cost of every `Say` that had one."""
        self.errors = []
        self.stopping = threading.Event()

    @property
    def billed(self):
        return sum(self.bills)

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, kind, error, traceback):
        self.stopping.set()
        self._http.shutdown()
        self._http.server_close()
        self._thread.join()
        if self.errors and error is None:
            raise self.errors[0]


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


def _event(data):
    return f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def _halves(text):
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def _tokens(text):
    return max(1, len(text) // CHARACTERS_PER_TOKEN)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        self.owner = self.server.owner
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.owner.catalog_requests.append(Request(self.path, self.headers, {}))
        model = self.path.removeprefix("/v1/models/").removesuffix("/endpoints")
        if model in self.owner.providers:
            self.send_json(200, {"data": {"id": model, "endpoints": self.owner.providers[model]}})
        elif isinstance(self.owner.catalog, HttpError):
            self.fail(self.owner.catalog)
        elif self.owner.catalog is None or not self.path.partition("?")[0].endswith("/v1/models"):
            self.fail(HttpError(404))
        else:
            self.send_json(200, {"data": list(self.owner.catalog)})

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError
        request = Request(self.path, self.headers, json.loads(body))
        self.owner.requests.append(request)
        if self.owner.key and self.headers["Authorization"] != f"Bearer {self.owner.key}":
            return self.fail(HttpError(401, "No auth credentials found"))
        if not (self.owner.any_path or self.path.endswith("/v1/chat/completions")):
            return self.fail(HttpError(404))
        try:
            behaviour = self.owner.respond(request)
        except Exception as error:
            self.owner.errors.append(error)
            behaviour = HttpError(400, "respond() raised")
        return self.act(Say(behaviour) if isinstance(behaviour, str) else behaviour, request)

    def act(self, behaviour, request):
        match behaviour:
            case Say():
                self.say(behaviour, request)
            case HttpError():
                self.fail(behaviour)
            case ErrorIn200(code, message, text, metadata):
                error = {"error": {"code": code, "message": message, "metadata": metadata}}
                if text:
                    self.send_events([delta(content=text), delta("error") | error])
                else:
                    self.send_json(200, error)
            case Reset():
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.connection.close()
                self.close_connection = True
            case BrokenStream(text):
                self.start_stream()
                self.send_chunk(_event(delta(content=text)))
            case EmptyStream():
                self.send_events([])
            case KeepAlives(interval):
                self.repeat(b": OPENROUTER PROCESSING\n\n" + _event(delta(content="")), interval)
            case Trickle(text, interval, name):
                self.repeat(_event(delta(**{name: text})), interval)
            case Raw(list() as events):
                self.send_events(events)
            case Raw(body, content_type):
                self.send_body(200, body, {"Content-Type": content_type})
            case _:
                self.owner.errors.append(TypeError(f"respond() returned {behaviour!r}"))
                self.fail(HttpError(400))

    def say(self, say, request):
        usage = self.bill(say, request)
        self.owner.stopping.wait(say.delay)
        head = {"id": "gen-1", "created": 1_780_000_000, "model": say.model or request.model}
        head |= {"provider": say.provider} if say.provider else {}
        finish = say.finish or ("tool_calls" if say.tool_calls else "stop")
        turn = len(request.body["messages"])
        calls = [
            {
                "id": f"call_{turn}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
            }
            for index, (name, args) in enumerate(say.tool_calls)
        ]
        if not request.body.get("stream"):
            message = {"role": "assistant", "content": say.text} | ({"tool_calls": calls} if calls else {})
            choice = {"index": 0, "message": message, "finish_reason": finish}
            tail = {"usage": usage} if say.usage else {}
            return self.send_json(200, head | {"object": "chat.completion", "choices": [choice]} | tail)
        chunks = [delta(role="assistant", content="")]
        chunks += [delta(reasoning=part) for part in _halves(say.reasoning)]
        chunks += [delta(reasoning_details=[detail]) for detail in say.reasoning_details]
        chunks += [delta(content=part) for part in _halves(say.text or "")]
        chunks += [delta(refusal=part) for part in _halves(say.refusal)]
        for index, call in enumerate(calls):
            opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
            chunks.append(delta(tool_calls=[opening]))
            for part in _halves(call["function"]["arguments"]):
                chunks.append(delta(tool_calls=[{"index": index, "function": {"arguments": part}}]))
        chunks.append(delta(finish))
        chunks += [{"choices": [], "usage": usage}] if say.usage else []
        head["object"] = "chat.completion.chunk"
        return self.send_events([head | chunk for chunk in chunks] + ["[DONE]"] * say.done)

    def bill(self, say, request):
        sent = _tokens(json.dumps(request.body["messages"])) if say.input_tokens is None else say.input_tokens
        written = (
            _tokens((say.text or "") + say.reasoning) if say.output_tokens is None else say.output_tokens
        )
        written = min(written, request.max_tokens or written)
        usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
        rows = self.owner.catalog if isinstance(self.owner.catalog, Sequence) else []
        pricing = next((row.get("pricing") for row in rows if row["id"] == request.model), None)
        if say.cost is not None:
            usage["cost"] = say.cost
        elif pricing and float(pricing["prompt"]) >= 0:
            usage["cost"] = sent * float(pricing["prompt"]) + written * float(pricing["completion"])
        if "cost" in usage:
            self.owner.bills.append(usage["cost"])
        return usage

    def fail(self, error):
        body = error.body
        if isinstance(body, bytes):
            return self.send_body(error.status, body, error.headers)
        if not isinstance(body, dict | list):
            body = {"error": {"code": error.status, "message": body or "scripted failure"}}
        wait = {} if error.retry_after is None else {"Retry-After": str(error.retry_after)}
        return self.send_json(error.status, body, error.headers | wait)

    def send_json(self, status, body, headers=None):
        self.send_body(
            status, json.dumps(body).encode(), {"Content-Type": "application/json"} | (headers or {})
        )

    def send_events(self, events):
        body = b": OPENROUTER PROCESSING\n\n" + b"".join(map(_event, events))
        self.send_body(200, body, {"Content-Type": "text/event-stream"})

    def send_body(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def start_stream(self):
        self.close_connection = True
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def repeat(self, data, interval):
        self.start_stream()
        self.send_chunk(data)
        while not self.owner.stopping.wait(interval):
            self.send_chunk(data)
