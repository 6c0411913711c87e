"""From a server's reply to its cause. The shapes follow servers' documentation and public bug reports."""

import json
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._errors import BadSettings, Fault, Halt, KeyRejected
from pytest_unbenchmaxxed._llm import Client, Endpoints, RequestOptions, client
from tests.support.clients import HELLO, rig
from tests.support.model_server import ErrorIn200, HttpError, Raw, Say, delta

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("look", "move")]
CALL = {"id": "a", "type": "function", "function": {"name": "look", "arguments": "{}"}}
EPISODE = [
    *HELLO,
    {"role": "assistant", "content": "", "tool_calls": [CALL], "reasoning": "hm", "reasoning_content": "hm"},
    {"role": "tool", "tool_call_id": "a", "content": "ok"},
]
QUOTA = "You exceeded your current quota, please check your plan and billing details."


def error(status, message="", **fields):
    return HttpError(status, {"error": {"message": f"{message} body-MARKER"} | fields})


def whole(body):
    return Raw(json.dumps(body).encode(), "application/json")


def google(status, message, name, *details):
    return HttpError(
        status, [{"error": {"code": status, "message": message, "status": name, "details": details}}]
    )


def google_quota(quota):
    return google(
        429, QUOTA, "RESOURCE_EXHAUSTED", {"violations": [{"quotaId": quota}]}, {"retryDelay": "17s"}
    )


def relayed(status, raw, **more):
    return error(status, "Provider returned error", metadata={"raw": raw, "provider_name": "Host"} | more)


def extra(*place):
    problem = {"type": "extra_forbidden", "loc": ["body", *place], "msg": "Extra inputs are not permitted"}
    return [problem | {"input": "budget exceeded"}]


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(Client, "_sleep", pauses.append)
    return pauses


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (
            error(400, "Budget has been exceeded! Max budget: 1", type="budget_exceeded"),
            Halt,
            "spending limit",
        ),
        (error(401, "ExceededBudget: Crossed spend within team", type="auth_error"), Halt, "spending limit"),
        (error(400, "You have reached your specified workspace API usage limits."), Halt, "spending limit"),
        (error(429, details={"error_code": "enforced_spend_limit_reached"}), Halt, "spending limit"),
        (
            HttpError(403, {"code": "denied", "error": "reached its monthly spending limit"}),
            Halt,
            "spending limit",
        ),
        (error(400, "Your credit balance is too low to access the API."), Halt, "add credit"),
        (error(429, QUOTA), Halt, "add credit"),
        (google_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), Halt, "daily limit"),
        (
            error(429, "Rate limit reached on tokens per day (TPD). Please try again in 7m12s."),
            Halt,
            "daily limit",
        ),
        (google(400, "API key not valid.", "INVALID_ARGUMENT"), KeyRejected, "key"),
        (HttpError(400, {"code": "bad", "error": "Incorrect API key provided"}), KeyRejected, "key"),
        (error(404, "The model `m` does not exist."), BadSettings, "no such model"),
        (
            error(400, "/chat/completions: Invalid model name passed in model=m."),
            BadSettings,
            "no such model",
        ),
        (error(404, code="DeploymentNotFound"), BadSettings, "no such model"),
        (HttpError(404, b"404 page not found"), BadSettings, "serves no chat API"),
        (error(400, "Unsupported value", param="temperature"), BadSettings, "leave out --ubx-temperature"),
        (error(400, "Unrecognized request argument supplied: reasoning_effort"), BadSettings, "@effort"),
        (error(400, '"m" does not support thinking'), BadSettings, "@effort"),
        (
            error(400, "max_tokens is too large: this model supports at most 8"),
            BadSettings,
            "lower --ubx-max",
        ),
        (error(400, "max_tokens of 9 is not supported"), BadSettings, "lower --ubx-max"),
        (error(429, "Rate limit of 50 per 86400s exceeded. Please wait 50000 seconds."), Halt, "daily limit"),
        (error(429, "Limit reached. Try again in 2h3m."), Halt, "daily limit"),
        (error(429, "\u4f59\u989d\u4e0d\u8db3", code="1113"), Halt, "add credit"),
        (whole({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}), Halt, "credit"),
        (relayed(429, QUOTA, is_byok=True), Halt, "add credit"),
        (google(400, "User location is not supported.", "FAILED_PRECONDITION"), BadSettings, "region"),
        (HttpError(429, retry_after=86_400), Halt, "daily limit"),
        (error(400, "library/m does not support tools"), BadSettings, "can call tools"),
        (error(400, '"auto" tool choice requires --tool-call-parser'), BadSettings, "can call tools"),
        (error(500, "tools param requires --jinja flag"), BadSettings, "--jinja"),
        (error(400, "Unsupported value: 'store' must be true", param="store"), Fault, "turned away"),
        (error(413, "Request too large for m on tokens per minute (TPM)"), Fault, "tokens a minute"),
        (error(400, "This model's maximum context length is 8 tokens."), Fault, "context length"),
    ],
)
def test_what_cannot_work_costs_one_call_and_names_its_fix(reply, kind, words):
    with rig(reply, retries=3, temperature=0.5, max_tokens=9) as it:
        with pytest.raises(Fault, match=words) as raised:
            it.ask("local:m@low", tools=TOOLS)
        assert (type(raised.value), len(it.server.requests)) == (kind, 1)
    assert "MARKER" not in str(raised.value)


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        (google_quota("GenerateRequestsPerMinutePerProjectPerModel"), 17),
        (whole(google_quota("GenerateRequestsPerMinutePerProjectPerModel").body), 17),
        (error(429, "Rate limit reached on tokens per day (TPD). Please try again in 9.5s."), 9.5),
        (error(429, "Too many tokens per minute. Upgrade at /settings/billing. Try again in 500ms."), 0.5),
        (error(400, "ThrottlingException: Too many tokens, please wait"), None),
        (error(429, "Rate limit reached on tokens per day (TPD). Please try again in 1m30.5s."), 90.5),
        (error(429, "Rate limit exceeded: 20 requests per minute, 1000 per day"), None),
        (error(429, f"{QUOTA} See error-code#token-limit", code="insufficient_quota"), None),
        (relayed(429, QUOTA), None),
        (relayed(429, "daily limit reached"), None),
        (relayed(502, "spending limit reached"), None),
        (error(503, "retry budget exceeded"), None),
        (error(424, "ModelErrorException"), None),
        (error(500, "context deadline exceeded"), None),
        (error(500, "The contents are not filtered", code="content_filter_error"), None),
    ],
)
def test_passing_limits_are_waited_for(reply, wait, pauses):
    with rig(reply, "fine", retries=1) as it:
        assert it.ask("local:m", EPISODE).text == "fine"
    assert wait is None or wait <= pauses[0] <= 1.25 * wait


def test_a_prompt_that_the_server_repeats_decides_nothing():
    task = "Print a warning when the budget exceeded its limit, or the context length is short."
    with rig(error(400, f"Cannot handle: {task}")) as it, pytest.raises(Fault, match="turned away"):
        it.ask(messages=[{"role": "user", "content": task}])


@pytest.mark.parametrize("refusal", [error(402), error(404)])
def test_calls_side_by_side_meet_a_refusal_once(refusal, monkeypatch):
    monkeypatch.setattr(client, "_HEAD_START_SECONDS", 60)
    with rig(refusal) as it, ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(it.ask) for _ in range(4)]
        assert all(isinstance(call.exception(), Halt) for call in calls)
        assert len(it.server.requests) == 1


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("", whole({"error": "Unexpected endpoint or method. (POST /chat/completions)"})),
        ("", whole({"error": "body-MARKER"})),
        ("", whole({"status": "ok"})),
        ("", Raw(b"<!doctype html>", "text/html")),
        ("/api", HttpError(404, {"detail": "Not Found"})),
        ("/v1/v1", HttpError(405)),
        ("/v1/models", HttpError(404)),
    ],
)
def test_a_wrong_address_names_the_likely_one(path, reply):
    with rig(reply, retries=3) as it:
        it.server.any_path = True
        model = Endpoints({}, it.server.url.removesuffix("/v1") + path, []).model("m")
        with pytest.raises(BadSettings, match=f"likely to be {it.server.url}$"):
            it.client.complete(model, HELLO)
        assert len(it.server.requests) == 1


def test_an_address_that_has_worked_is_not_doubted():
    with rig("fine", Raw(b"<p>busy", "text/html"), "fine", retries=1) as it:
        it.server.any_path = True
        model = Endpoints({}, it.server.url.removesuffix("/v1"), []).model("m")
        assert [it.client.complete(model, HELLO).text for _ in range(2)] == ["fine"] * 2


def test_an_outage_that_happens_to_name_a_field_drops_nothing():
    with rig(error(500, "upstream: stream: unexpected EOF; store: unknown error"), "fine", retries=1) as it:
        it.ask("local:m")
    assert it.server.requests[0].body == it.server.requests[1].body


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_login_is_named(scheme):
    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            while self.request.recv(65536):
                pass

    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        variables = {"ALL_PROXY": f"http://me:MARKER@127.0.0.1:{proxy.server_address[1]}"}
        model = Endpoints({}, f"{scheme}://models.invalid/v1", []).model("m")
        caller = Client(RequestOptions(), Budget(None), variables)
        with (
            closing(caller),
            pytest.raises(BadSettings, match=r"login \(HTTP 407\).*\$ALL_PROXY.*127.0.0.1") as raised,
        ):
            caller.complete(model, HELLO)
    assert "MARKER" not in str(raised.value)


@pytest.mark.parametrize(
    ("field", "refusal"),
    [
        (
            "stream_options",
            HttpError(422, {"object": "error", "message": {"detail": extra("stream_options")}}),
        ),
        ("stream_options", error(400, "Unknown parameter: 'stream_options'.")),
        (
            "stream_options",
            HttpError(
                422,
                b"unknown field `stream_options`, expected one of `stream`, `max_tokens`",
            ),
        ),
        ("store", HttpError(422, {"detail": extra("store")})),
        ("store", HttpError(400, {"object": "error", "message": str(extra("store"))})),
        ("store", google(400, 'Unknown name "store": Cannot find field.', "INVALID_ARGUMENT")),
        ("store", error(400, "Unrecognized request argument supplied: store")),
        (
            "store",
            error(
                400, "m does not support parameters: ['store'], for model=m. To drop, set drop_params=True"
            ),
        ),
        ("store", error(400, "store: Extra inputs are not permitted")),
        ("store", HttpError(422, {"detail": "Unused fields in the request: {'store'}"})),
        ("max_tokens", error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")),
        ("reasoning", error(400, "'messages.1' : property 'reasoning' is unsupported")),
        ("reasoning_content", HttpError(422, {"detail": extra("messages", 1, "reasoning_content")})),
    ],
)
def test_an_unknown_optional_field_is_dropped_once_and_nothing_else(field, refusal):
    def respond(request):
        return refusal if f'"{field}":' in json.dumps(request.body) else "fine"

    with rig(respond, temperature=0.5, max_tokens=9) as it:
        assert [it.ask(f"local:{name}@low", EPISODE, TOOLS).text for name in "mm"] == ["fine"] * 2
    first, second, third = (request.body for request in it.server.requests)
    first.pop(field, None)
    first["messages"][1].pop(field, None)
    assert second == third == first | ({"max_completion_tokens": 9} if field == "max_tokens" else {})


def test_a_server_that_knows_neither_name_of_the_cap_gets_no_call_without_it():
    def respond(request):
        return error(400, f"Unknown parameter: {next(name for name in request.body if 'max_' in name)}")

    with rig(respond, max_tokens=9) as it, pytest.raises(BadSettings, match="output cap"):
        it.ask("local:m")
    assert {request.max_tokens for request in it.server.requests} == {9}
    assert len(it.server.requests) == 3


@pytest.mark.parametrize(
    "block",
    [
        error(400, code="content_filter", innererror={"code": "ResponsibleAIPolicyViolation"}),
        error(400, "litellm.ContentPolicyViolationError: blocked"),
        error(400, "Invalid prompt: your prompt was flagged as potentially violating our usage policy."),
        error(400, "The request was rejected because it was considered high risk"),
        error(400, "System detected potentially unsafe or sensitive content", code="1301"),
        error(400, "Content Exists Risk"),
        error(403, metadata={"flagged_input": "a"}),
        ErrorIn200(403, text="a", metadata={"error_type": "content_policy_violation"}),
    ],
)
def test_a_filters_block_is_a_miss_only_when_it_repeats(block):
    with rig(block, "fine", block) as it:
        assert (it.ask().text, it.ask().cut, len(it.server.requests)) == ("fine", "filtered", 4)


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, code="context_length_exceeded"),
        error(400, "'max_tokens' is too large: 9. This model's maximum context length is 8 tokens"),
        error(400, "prompt is too long: 9 tokens > 8 maximum"),
        error(400, "This model's maximum prompt length is 8"),
        error(400, "Please reduce the length of the messages or completion."),
        error(400, "Prompt exceeds max length", code="1261"),
        error(400, type="exceed_context_size_error"),
        google(
            400, "The input token count (9) exceeds the maximum number of tokens allowed", "INVALID_ARGUMENT"
        ),
        HttpError(422, {"error": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8"}),
        HttpError(400, {"error": "The number of tokens to keep is greater than the context length"}),
        Raw(b'error: {"code": 400, "message": "the request exceeds the available context size"}\n\n'),
    ],
)
def test_an_overflow_is_a_miss_in_mid_episode_and_a_fault_at_its_start(overflow):
    with rig(overflow, retries=3) as it:
        reply = it.ask("local:m", EPISODE, TOOLS)
        assert (reply.cut, reply.usage.cost_usd, reply.usage.output_tokens) == ("overflow", 0, 0)
        with pytest.raises(Fault, match="overflow the context"):
            it.ask("local:m")
        assert len(it.server.requests) == 2


GROQ = {"error": {"code": "tool_use_failed", "failed_generation": "<function=move{budget exceeded"}}


@pytest.mark.parametrize(
    ("rejection", "name"),
    [
        (HttpError(400, GROQ), "move"),
        (Raw([delta(content="Let me see."), GROQ]), "move"),
        (Raw(f"event: error\ndata: {json.dumps(GROQ)}\n\n".encode()), "move"),
        (HttpError(500, {"error": "error parsing tool call: raw='{', err=unexpected end"}), "look"),
        (error(500, "Failed to parse tool call arguments as JSON"), "look"),
        (error(424, "Model produced invalid sequence as part of ToolUse."), "look"),
        (error(422, code="INVALID_TOOL_GENERATION"), "look"),
        (error(500, "Invalid diff: now finding less tool calls!"), "look"),
        (error(500, "XML syntax error on line 3"), "look"),
        (Say(None, finish="function_call_filter: MALFORMED_FUNCTION_CALL", output_tokens=0), "look"),
        (
            Raw(
                [{"choices": [{"finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}]}]
            ),
            "look",
        ),
        (Say("", reasoning="I will call it.", finish="tool_calls"), "look"),
    ],
)
def test_a_call_that_the_server_rejects_is_the_models_malformed_call(rejection, name):
    with rig(rejection, retries=3) as it:
        reply = it.ask(tools=TOOLS)
        assert (reply.cut, len(it.server.requests)) == (None, 1)
        assert it.client.budget.spent > 0
    (call,) = reply.message["tool_calls"]
    assert call["function"]["name"] == name
    with pytest.raises(json.JSONDecodeError):
        json.loads(call["function"]["arguments"])


@pytest.mark.parametrize(
    ("sent", "name"),
    [
        ("functions.move", "move"),
        ("functions.move:0", "move"),
        ("move<|channel|>commentary", "move"),
        ("functions.fly", "functions.fly"),
        ("Move", "Move"),
    ],
)
def test_only_what_a_chat_format_left_on_a_tools_name_is_removed(sent, name):
    with rig(Say(tool_calls=[(sent, {})])) as it:
        assert it.ask(tools=TOOLS).message["tool_calls"][0]["function"]["name"] == name


def test_a_round_figure_is_a_placeholder_until_the_server_is_seen_to_cut():
    def cut(tokens, word):
        it.server.respond = lambda request: Say("a", input_tokens=tokens)
        try:
            it.ask("local:m", [{"role": "user", "content": f"{word} words of a task. " * 900}])
        except Fault as fault:
            return "cut the prompt" in str(fault)
        return False

    with rig() as it:
        found = [cut(100, "One"), cut(300, "Two"), cut(256, "Few"), cut(100, "Any")]
    assert found == [False, False, True, True]


def test_a_cached_start_is_no_cut_in_a_resumed_episode():
    episode = [{"role": "user", "content": "Some words of a task. " * 900}, *EPISODE[1:]]
    with rig(Say("a", input_tokens=93), Say("a", input_tokens=1024)) as it:
        assert it.ask("local:m", episode, TOOLS).text == "a"
        with pytest.raises(Fault, match="cut the prompt"):
            it.ask("local:other", episode, TOOLS)


@pytest.mark.parametrize(("finish", "cut"), [("length", "truncated"), ("stop", None)])
def test_an_error_after_the_finish_leaves_the_reply_and_its_bill(finish, cut):
    late_error = delta("error") | {"error": {"code": 400, "message": "Provider returned error"}}
    with rig(Raw([delta(finish, content="a"), late_error, {"usage": {"cost": 0.5}}]), retries=3) as it:
        reply = it.ask()
    assert (reply.text, reply.cut, reply.usage.cost_usd) == ("a", cut, 0.5)
