import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_unbenchmaxxed._contestants.agents import proxy
from pytest_unbenchmaxxed._contestants.agents.proxy import Meter
from pytest_unbenchmaxxed._contestants.agents.wires import LEFT_OUT
from pytest_unbenchmaxxed._records import Reply, Usage
from tests.support.agents import recorded

CLIS = ["claude-code", "codex", "opencode", "pi", "gemini-cli"]
CHAT, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
GEMINI = "/v1beta/models/m:generateContent"
HELLO = [{"role": "user", "content": "hello"}]


def calling(*names, arguments='{"a": 1}', **extras):
    calls = [
        {"id": "same", "type": "function", "function": {"name": n, "arguments": arguments}} for n in names
    ]
    return {"role": "assistant", "content": "Working.", "tool_calls": calls} | extras


class Trial:
    def __init__(self, message=None, max_requests=9, wait=lambda: None):
        self.calls = []

        def complete(messages, tools):
            self.calls.append((messages, tools))
            wait()
            reply = message or {"role": "assistant", "content": "hi"}
            return Reply(message=reply, usage=Usage(input_tokens=7, output_tokens=3))

        self.meter = Meter(complete, max_requests, stop=lambda: None, is_late=lambda: False)

    def open(self, request):
        ours, theirs = socket.socketpair()
        threading.Thread(target=proxy.serve, args=[self.meter, theirs]).start()
        with ours:
            ours.sendall(request.replace("HTTP/1.1\r\n", "HTTP/1.1\r\nHost: proxy\r\n").encode())
            return ours.makefile("rb")

    def send(self, request):
        with self.open(request) as reply:
            head, _, body = reply.read().decode().partition("\r\n\r\n")
        return int(head.split()[1]), body

    def post(self, path, body):
        return self.send(posting(path, body))


def posting(path, body):
    text = json.dumps(body)
    return f"POST {path} HTTP/1.1\r\nContent-Length: {len(text)}\r\n\r\n{text}"


def events(stream):
    return [json.loads(line[6:]) for line in stream.split("\n") if line.startswith("data: {")]


@pytest.mark.parametrize("name", CLIS)
def test_a_recorded_request_becomes_a_chat_with_the_models_own_reasoning(name):
    first = calling("x", "y", reasoning_details=[{"data": "signed"}])
    first["tool_calls"][0] |= {"id": "theirs", "extra_content": {"signature": "s"}}
    trial = Trial(first)
    assert "signed" not in trial.post(CHAT, {"messages": HELLO})[1]
    assert trial.post(**recorded(name)["request"])[0] == 200

    (system, user, turn, *results), [tool] = trial.calls[1]
    assert (system["role"], user["role"], turn["content"]) == ("system", "user", "Working.")
    assert "Café {{model}}" in user["content"]
    assert turn["reasoning_details"] == [{"data": "signed"}]
    assert turn["tool_calls"][0]["extra_content"] == {"signature": "s"}
    assert "echo doubled" in turn["tool_calls"][0]["function"]["arguments"]
    assert turn["tool_calls"][0]["function"]["name"] == tool["function"]["name"]
    assert [call["id"] for call in turn["tool_calls"]] == ["theirs", "same"]
    assert {result["tool_call_id"] for result in results} == {"theirs", "same"}
    assert "doubled" in next(result["content"] for result in results if result["tool_call_id"] == "theirs")


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        ("claude-code", ['"partial_json": "{\\"a\\": 1}"', '"stop_reason": "tool_use"', '"input_tokens": 7']),
        ("codex", ['"type": "function_call"', "event: response.completed", '"input_tokens": 7']),
        ("pi", ['"finish_reason": "tool_calls"', "data: [DONE]", '"prompt_tokens": 7']),
        ("gemini-cli", ['"args": {"a": 1}', '"finishReason": "STOP"', '"promptTokenCount": 7']),
    ],
)
def test_a_reply_is_streamed_in_the_wires_own_form_after_keep_alives(name, pieces, monkeypatch):
    monkeypatch.setattr(proxy, "KEEP_ALIVE_SECONDS", 0.001)
    heard = threading.Event()
    with Trial(calling("x"), wait=heard.wait).open(posting(**recorded(name)["request"])) as reply:
        try:
            for _ in range(40):  # More lines than headers and opening hold.
                assert reply.readline()
        finally:
            heard.set()
        stream = reply.read().decode()
    assert events(stream)
    assert [piece for piece in [*pieces, "Working.", "call_ubx000000"] if piece not in stream] == []


PICTURE = "http://localhost/picture"
SMUGGLED = {"model": "dear:online", "plugins": [{"id": "web"}], "provider": {"data_collection": "allow"}}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (
            CHAT,
            {
                "messages": [
                    {"role": "user", "content": [{"type": "image_url", "image_url": PICTURE}], "x": 1}
                ],
                "tools": [{"type": "openrouter:web_search"}, {"type": "function", "function": {"name": "t"}}],
            },
        ),
        (
            MESSAGES,
            {
                "system": "x-anthropic-billing-header: 1",
                "messages": [{"role": "user", "content": [{"type": "image", "source": {"url": PICTURE}}]}],
                "tools": [{"type": "web_search_20250305", "name": "web_search"}, {"name": "t"}],
            },
        ),
        (
            RESPONSES,
            {
                "input": [{"role": "user", "content": [{"type": "input_image", "image_url": PICTURE}]}],
                "tools": [{"type": "web_search"}, {"type": "mcp"}, {"type": "function", "name": "t"}],
            },
        ),
        (
            GEMINI,
            {
                "contents": [{"parts": [{"fileData": {"fileUri": PICTURE}}]}],
                "tools": [
                    {"googleSearch": {}},
                    {"urlContext": {}},
                    {"functionDeclarations": [{"name": "t"}]},
                ],
            },
        ),
    ],
)
def test_only_text_and_the_clis_own_tools_pass(path, body):
    trial = Trial()
    status, whole = trial.post(path, body | SMUGGLED)
    tool = {"name": "t", "description": "", "parameters": {"type": "object", "properties": {}}}
    assert trial.calls == [
        ([{"role": "user", "content": LEFT_OUT}], [{"type": "function", "function": tool}])
    ]
    assert status == 200 and '"hi"' in json.dumps(json.loads(whole))


def test_free_text_and_namespaced_tools_go_there_and_back():
    patch = {"type": "custom", "name": "patch", "format": {"definition": "start: TEXT"}}
    offer = {"type": "additional_tools", "tools": [{"type": "namespace", "name": "files", "tools": [patch]}]}
    trial = Trial(calling("files__patch", arguments='{"input": "+a"}'))
    output = json.loads(trial.post(RESPONSES, {"input": [offer, *HELLO]})[1])["output"]
    assert [output[1][key] for key in ("type", "namespace", "name", "input")] == [
        "custom_tool_call",
        "files",
        "patch",
        "+a",
    ]
    trial.post(RESPONSES, {"input": [offer, *HELLO, *output]})
    messages, [tool] = trial.calls[1]
    assert messages[-1] == calling("files__patch", arguments='{"input": "+a"}')
    assert "start: TEXT" in tool["function"]["description"]


def test_gemini_calls_without_ids_are_matched_in_order():
    calls = [{"functionCall": {"name": "t", "args": {"n": n}}} for n in "12"]
    results = [{"functionResponse": {"name": "t", "response": {"output": n}}} for n in "12"]
    contents = [{"role": "model", "parts": calls}, {"parts": [{"text": "also"}, *results]}]
    tools = [{"functionDeclarations": [{"name": "t", "parameters": {"type": "OBJECT"}}]}]
    trial = Trial()
    trial.post(GEMINI, {"contents": contents, "tools": tools})
    [((turn, one, two, also), [tool])] = trial.calls
    assert [call["id"] for call in turn["tool_calls"]] == [one["tool_call_id"], two["tool_call_id"]]
    assert (one["content"], two["content"], also["content"]) == ("1", "2", "also")
    assert one["tool_call_id"] != two["tool_call_id"] and tool["function"]["parameters"] == {"type": "object"}


@pytest.mark.parametrize("arguments", ['{"a": ', "[1]", '{"a": NaN}'])
def test_broken_arguments_still_make_a_valid_reply(arguments):
    _, body = Trial(calling("x", arguments=arguments)).post(MESSAGES, {"messages": HELLO})
    assert json.loads(body)["content"][1]["input"] == {"invalid_json": arguments}


@pytest.mark.parametrize(
    ("request_text", "status"),
    [
        ("GET /v1/models HTTP/1.1\r\n\r\n", 404),
        (posting("/v1/embeddings", {"input": "a"}), 404),
        (posting("/v1/messages/count_tokens", {"messages": HELLO}), 200),
        (posting(CHAT, []), 400),
        (posting(CHAT, {"messages": []}), 400),
        (posting(CHAT, {"messages": [{"role": "user", "content": [{"text": {}}]}]}), 400),
        (posting(GEMINI, {"contents": [1]}), 400),
        (f"POST {CHAT} HTTP/1.1\r\n\r\n", 400),
        ("hello\r\n\r\n", 400),
        (f"POST {CHAT} HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400),
        (f"POST {CHAT} HTTP/1.1\r\nContent-Length: {1 << 30}\r\n\r\n", 413),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_anything_else_never_reaches_the_model(request_text, status, capfd):
    trial = Trial()
    assert trial.send(request_text)[0] == status
    assert not trial.calls and capfd.readouterr() == ("", "")


def test_a_chunked_request_is_read():
    text, trial = json.dumps({"messages": HELLO}), Trial()
    chunks = "".join(f"{len(part):x};extension=1\r\n{part}\r\n" for part in (text[:20], text[20:]))
    trial.send(f"POST {CHAT} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}0\r\n\r\n")
    assert trial.calls == [(HELLO, [])]


def test_a_chunked_request_has_the_same_size_limit(monkeypatch):
    monkeypatch.setattr(proxy, "MAX_REQUEST_BYTES", 3)
    request = f"POST {CHAT} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n2\r\ncd\r\n0\r\n\r\n"
    assert Trial().send(request)[0] == 413


def test_the_request_cap_holds_for_calls_made_at_once():
    trial = Trial(max_requests=3, wait=threading.Barrier(3).wait)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: trial.post(CHAT, {"messages": HELLO}), range(8)))
    assert (len(trial.calls), trial.meter.cut) == (3, "out-of-requests")


def test_cache_marks_and_a_tools_failure_are_passed_on():
    marked = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    text, result = {"type": "text", "text": "a"}, {"type": "tool_result", "content": "no"}
    messages = [
        *HELLO,
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": n, "name": "x", "input": {}} for n in "12"],
        },
        {
            "role": "user",
            "content": [
                result | {"tool_use_id": "1", "is_error": True},
                result | {"tool_use_id": "2"} | marked,
            ],
        },
    ]
    trial = Trial()
    trial.post(MESSAGES, {"system": [text | marked, text], "messages": messages})
    trial.post(CHAT, {"messages": [{"role": "user", "content": [text | marked]}, *HELLO]})
    trial.post(MESSAGES, {"messages": HELLO} | marked)
    hints = [
        [sorted(each.keys() & {"cache_control", "is_error"}) for each in call] for call, _ in trial.calls
    ]
    assert hints[0] == [["cache_control"], [], [], ["is_error"], ["cache_control"]]
    assert hints[1] == hints[2] == [["cache_control"]]
