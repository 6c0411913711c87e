"""Anthropic's Messages, OpenAI's Responses and Azure's forms, against a server that is strict about each."""

import json
from dataclasses import replace

import pytest

from pytest_unbenchmaxxed._contestants.contestant import Setup
from pytest_unbenchmaxxed._errors import BadSettings, Fault, Halt, KeyRejected, UsageError
from pytest_unbenchmaxxed._llm import Endpoints, RequestOptions, Tuning
from pytest_unbenchmaxxed._llm.client import DROPPED_REASONING, THROUGH_RESPONSES
from tests.support.api_server import events, listed_claude, refusal
from tests.support.apis import EPISODE, OPENING, OWN_APIS, PRICES, TOOLS, api_rig, play
from tests.support.clients import HELLO, KEY
from tests.support.model_server import HttpError, Raw, Say, delta

CLAUDES = [
    listed_claude("claude-new", efforts=("low", "high"), thinking=["adaptive"]),
    listed_claude("claude-old-20251001", max_tokens=8000, thinking=["enabled", "disabled"]),
]
START = {"type": "message_start", "message": {"usage": {"input_tokens": 10, "output_tokens": 1}}}
WORDS = {
    "anthropic": [START, {"type": "content_block_start", "content_block": {"type": "text", "text": "so"}}],
    "responses": [{"type": "response.output_text.delta", "delta": "so"}],
}
TO_RESPONSES = refusal(
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    param="reasoning_effort",
)


def result_of(reply, content="Nothing."):
    return {"role": "tool", "tool_call_id": reply.message["tool_calls"][0]["id"], "content": content}


@pytest.mark.parametrize("kind", OWN_APIS)
def test_an_episode_is_read_and_costs_what_the_server_counted(kind):
    with api_rig(*EPISODE) as it:
        replies = play(it, f"{kind}:m@high")
    assert [reply.text for reply in replies] == [say.text for say in EPISODE]
    for reply, say, counts in zip(replies, EPISODE, it.server.counts, strict=True):
        made = [call["function"] for call in reply.message.get("tool_calls", ())]
        assert [(each["name"], json.loads(each["arguments"])) for each in made] == list(say.tool_calls)
        assert (reply.usage.input_tokens, reply.usage.output_tokens) == (sum(counts[:3]), counts[3])
        assert (reply.cut, reply.usage.notes, reply.usage.served_models) == (None, (), ("m",))
    assert it.client.budget.spent == pytest.approx(it.server.cost(**PRICES))


@pytest.mark.parametrize("kind", ["anthropic", "responses"])
def test_a_server_that_does_not_stream_gives_the_same_replies(kind):
    with api_rig(*EPISODE) as streamed, api_rig(refusal("Unknown field 'stream'"), *EPISODE) as whole:
        assert [r.message for r in play(streamed, f"{kind}:m")] == [
            r.message for r in play(whole, f"{kind}:m")
        ]
    assert "stream" not in whole.server.requests[-1].body
    assert whole.client.budget.spent == pytest.approx(whole.server.cost(**PRICES))


def test_anthropic_gets_its_thinking_back_in_place():
    with api_rig(*EPISODE) as it:
        play(it, "anthropic:m@high")
    request = it.server.requests[-1]
    assert (request.path, request.headers["x-api-key"], request.headers["Authorization"]) == (
        "/v1/messages",
        KEY,
        f"Bearer {KEY}",
    )
    assert (request.body["thinking"], request.body["output_config"]) == (
        {"type": "adaptive"},
        {"effort": "high"},
    )
    assert request.body["max_tokens"] == 32_000 and "temperature" not in request.body
    assert [[block["type"] for block in turn["content"]] for turn in request.turns] == [
        ["text"],
        ["thinking", "text", "tool_use", "tool_use"],
        ["tool_result", "tool_result"],
        ["thinking", "tool_use"],
        ["tool_result"],
    ]


def test_thinking_between_texts_keeps_its_place_and_the_texts_apart():
    content = [
        {"type": "text", "text": "First."},
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "text", "text": "```\n1"},
        {"type": "text", "text": "2\n```"},
    ]
    whole = Raw(json.dumps({"content": content, "stop_reason": "end_turn"}).encode(), "application/json")
    with api_rig(whole) as it:
        reply = it.ask("anthropic:m")
        it.ask("anthropic:m", [*HELLO, reply.message, *HELLO])
    assert reply.text == "First.\n\n```\n12\n```"
    assert it.server.requests[1].turns[1]["content"] == content


@pytest.mark.parametrize("beside_signature", ["", "Hm, so."])
def test_a_gateways_fragments_of_thinking_go_back_as_one_signed_block(beside_signature):
    parts = [{"thinking": "Hm, "}, {"thinking": "so."}, {"thinking": beside_signature, "signature": "s"}]
    stream = [delta(thinking_blocks=[{"type": "thinking", "index": 0, **part}]) for part in parts]
    with api_rig(Raw([*stream, delta("stop", content="hi")])) as it:
        it.ask("plain:m", [*HELLO, it.ask("plain:m").message, *HELLO])
    block = {"type": "thinking", "thinking": "Hm, so.", "signature": "s"}
    assert it.server.requests[1].turns[1]["thinking_blocks"] == [block]


def test_responses_stores_nothing_and_gets_its_reasoning_and_phase_back():
    with api_rig(*EPISODE, max_tokens=99) as it:
        play(it, "responses:m@low")
    body = it.server.requests[-1].body
    assert (body["store"], body["reasoning"], body["max_output_tokens"]) == (False, {"effort": "low"}, 99)
    assert body["tools"][0]["strict"] is False
    assert [item.get("phase") or item.get("role") or item["type"] for item in body["input"]] == [
        *("system", "user", "reasoning", "commentary", *["function_call"] * 2, *["function_call_output"] * 2),
        *("reasoning", "function_call", "function_call_output"),
    ]


@pytest.mark.parametrize("kind", ["anthropic", "responses"])
def test_reasoning_that_the_server_no_longer_accepts_is_left_out_from_then_on(kind):
    with api_rig(EPISODE[1], *EPISODE) as it:
        first = it.ask(f"{kind}:m", OPENING, TOOLS)
        message = json.loads(json.dumps(first.message).replace("sealed", "other"))
        replies = play(it, f"{kind}:m", [*HELLO, message, result_of(first)])
    assert len(it.server.requests) == 5 and replies[-1].usage.notes == (DROPPED_REASONING,)
    assert sum(block.get("type") in ("thinking", "reasoning") for block in it.server.requests[-1].blocks) == 2


def test_a_failed_or_empty_result_and_an_empty_turn_are_sent_as_anthropic_takes_them():
    with api_rig(EPISODE[1], "Fine.") as it:
        first = it.ask("anthropic:m", OPENING, TOOLS)
        failed = result_of(first, "") | {"is_error": True}
        history = [*OPENING, first.message, failed, {"role": "assistant", "content": " "}, *HELLO]
        for kind in ("anthropic", "plain"):
            it.ask(f"{kind}:m", history, TOOLS)
    _, native, chat = it.server.requests
    result, text = native.turns[-1]["content"]
    assert (result["is_error"], result["content"], text["type"]) == (True, "(no output)", "text")
    assert {key for turn in chat.turns for key in turn} <= {
        "role",
        "content",
        "tool_calls",
        "tool_call_id",
        "reasoning",
    }


@pytest.mark.parametrize(
    ("kind", "say", "cut"),
    [
        ("anthropic", Say("so", finish="max_tokens"), "truncated"),
        ("anthropic", Say(reasoning="Hm.", finish="model_context_window_exceeded"), "truncated"),
        ("anthropic", Say(finish="refusal"), "refused"),
        ("responses", Say(reasoning="Hm.", finish="max_output_tokens"), "truncated"),
        ("responses", Say("so", finish="content_filter"), "refused"),
        ("responses", Say(refusal="No."), "refused"),
    ],
)
def test_a_models_own_ending_is_a_miss_and_is_paid_for(kind, say, cut):
    with api_rig(say) as it:
        reply = it.ask(f"{kind}:m")
    assert (reply.cut, reply.usage.cost_usd) == (cut, pytest.approx(it.server.cost(**PRICES)))


@pytest.mark.parametrize(
    ("kind", "ending", "words"),
    [
        ("anthropic", [], "stopped in mid-reply"),
        (
            "anthropic",
            [{"type": "error", "error": {"type": "overloaded_error", "message": "MARKER"}}],
            "failed",
        ),
        ("responses", [], "stopped in mid-reply"),
        (
            "responses",
            [{"type": "error", "code": "rate_limit_exceeded", "message": "MARKER"}],
            "rate limited",
        ),
        (
            "responses",
            [{"type": "response.failed", "response": {"error": {"code": "server_error"}}}],
            "failed",
        ),
        (
            "responses",
            [{"type": "response.incomplete", "response": {"incomplete_details": {"reason": "x"}}}],
            "failed",
        ),
    ],
)
def test_a_stream_that_breaks_is_no_answer_and_counts_at_its_worst_case(kind, ending, words):
    with (
        api_rig(Raw(events(*WORDS[kind], *ending)), max_tokens=1000) as it,
        pytest.raises(Fault, match=words) as error,
    ):
        it.ask(f"{kind}:m")
    assert "MARKER" not in str(error.value)
    assert it.client.budget.assumed > 1000 * 15 / 1e6


@pytest.mark.parametrize(
    ("model", "error", "kind", "words"),
    [
        ("anthropic:m", refusal("`temperature` is deprecated for this model."), BadSettings, "temperature"),
        (
            "anthropic:m@high",
            refusal("This model does not support the effort parameter."),
            BadSettings,
            "@effort",
        ),
        (
            "anthropic:m@high",
            refusal("adaptive thinking is not supported on this model"),
            BadSettings,
            "@effort",
        ),
        ("anthropic:m@none", refusal('"thinking.type.disabled" is not supported'), BadSettings, "@effort"),
        ("anthropic:m", refusal("max_tokens: 99 > 64, the maximum allowed"), BadSettings, "output cap"),
        ("anthropic:m", refusal("model: m", 404), BadSettings, "no such model"),
        ("anthropic:m", refusal("invalid x-api-key", 401), KeyRejected, r"\$KEY"),
        ("anthropic:m", refusal("Your credit balance is too low to access the API."), Halt, "add credit"),
        ("anthropic:m", refusal("prompt is too long: 9 tokens > 8 maximum"), Fault, "overflow"),
        ("anthropic:m", HttpError(529), Fault, "the server failed"),
        (
            "responses:m@max",
            refusal("Unsupported value: 'max'", param="reasoning.effort"),
            BadSettings,
            "@effort",
        ),
        ("responses:m", refusal("Below minimum value", param="max_output_tokens"), BadSettings, "output cap"),
        ("responses:m", refusal("Unknown parameter", param="store"), BadSettings, "would keep the tasks"),
        ("azure:m", refusal("It does not exist.", 404, code="DeploymentNotFound"), BadSettings, "deployed"),
        ("azure:m", HttpError(404, "Resource not found"), BadSettings, "api-version"),
        ("plain:m", TO_RESPONSES, BadSettings, "the kind responses"),
    ],
)
def test_a_refusal_names_its_fix(model, error, kind, words):
    with api_rig(error, temperature=0.5, max_tokens=99) as it, pytest.raises(Fault, match=words) as raised:
        it.ask(model)
    assert type(raised.value) is kind and len(it.server.requests) == 1


@pytest.mark.parametrize(
    ("own", "error", "words"),
    [
        (
            {"extra": {"top_k": 5, "seed": 1}},
            refusal("top_k: Extra inputs are not permitted"),
            "change top_k$",
        ),
        (
            {"extra": {"reasoning": {"mode": "x"}}},
            refusal("Bad", param="reasoning.mode"),
            "change reasoning$",
        ),
        ({"extra": {"reasoning": {"mode": "x"}}}, refusal("Bad", param="reasoning.effort"), "@effort"),
        ({"temperature": 0.5}, refusal("Bad", param="temperature"), "the contestant's own temperature"),
    ],
)
def test_a_refusal_of_a_contestants_own_setting_names_it(own, error, words):
    with api_rig(error) as it, pytest.raises(BadSettings, match=words):
        it.client.complete(replace(it.endpoints.model("responses:m@low"), tuning=Tuning(**own)), HELLO)


def test_a_model_that_refuses_encrypted_reasoning_does_not_take_it_from_the_others():
    with api_rig(refusal("Encrypted content is not supported with this model.", param="include"), "hi") as it:
        for name in ("old", "new", "old"):
            it.ask(f"responses:{name}")
    assert ["include" in request.body for request in it.server.requests] == [True, False, True, False]


@pytest.mark.parametrize("kind", ["openai", "azure"])
def test_calls_that_only_responses_takes_go_there_and_the_rest_stay(kind):
    with api_rig(TO_RESPONSES, *EPISODE) as it:
        replies = play(it, f"{kind}:m@high")
        plain = it.ask(f"{kind}:m@high")
    assert [request.api for request in it.server.requests] == [
        "completions",
        *["responses"] * 3,
        "completions",
    ]
    assert (replies[-1].usage.notes, plain.usage.notes) == ((THROUGH_RESPONSES,), ())


def test_answers_saved_for_openai_keep_their_id():
    model = Endpoints({}, None, []).model("openai:gpt-5@high")
    assert Setup("any", model, RequestOptions()).identity.id == "90eb3891574be6bc"


@pytest.mark.parametrize(
    ("kind", "address", "path", "name"),
    [
        ("azure", "", "/openai/v1/chat/completions", "m"),
        ("azure", "/openai/v1/", "/openai/v1/chat/completions", "m"),
        (
            "azure",
            " query=api-version=2026-01",
            "/openai/deployments/m/chat/completions?api-version=2026-01",
            "m",
        ),
        (
            "azure",
            "/openai/deployments/d query=api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
            "m",
        ),
        ("azure-responses", "/openai", "/openai/v1/responses", "m"),
        ("azure-responses", "/openai/responses query=api-version=1", "/openai/responses?api-version=1", "m"),
        (
            "azure-responses",
            "/openai/deployments/d query=api-version=1",
            "/openai/responses?api-version=1",
            "d",
        ),
    ],
)
def test_azure_is_reached_by_any_form_of_its_address(kind, address, path, name):
    with api_rig(lines=[f"corp kind={kind} key=KEY url=ROOT{address}"], max_tokens=9) as it:
        assert it.check("corp:m") == []
        it.ask("corp:m")
    (request,) = it.server.requests
    assert (request.path, request.model, request.max_tokens) == (path, name, 9)
    assert (request.headers["api-key"], request.headers["Authorization"]) == (KEY, None)
    assert "max_tokens" not in request.body and not it.server.catalog_requests


def test_an_entra_token_is_a_bearer():
    model = Endpoints({"T": "eyJa.b.c"}, None, ["corp kind=azure key=T url=http://127.0.0.1:1"]).model(
        "corp:m"
    )
    assert (
        model.endpoint.headers["Authorization"] == "Bearer eyJa.b.c"
        and "api-key" not in model.endpoint.headers
    )


def test_two_names_for_one_deployment_are_refused():
    with api_rig(lines=["corp kind=azure url=ROOT/openai/deployments/main"]) as it:
        it.check("corp:main@low", "corp:main@high")
        with pytest.raises(UsageError, match="both be answered by the deployment main"):
            it.check("corp:old", "corp:new")


@pytest.mark.parametrize("address", ["ROOT", "ROOT/v1/", "ROOT/v1/messages"])
def test_anthropics_list_sets_the_cap_and_the_form_of_thinking(address):
    with api_rig(catalog=CLAUDES, lines=[f"anthropic url={address}"]) as it:
        assert it.check("anthropic:claude-old@medium") == []
        usage = it.ask("anthropic:claude-old@medium").usage
    (request,) = it.server.requests
    assert (request.path, request.max_tokens) == ("/v1/messages", 8000)
    assert request.body["thinking"] == {"type": "enabled", "budget_tokens": 4000}
    assert "output_config" not in request.body
    assert usage.notes == ("@medium ran as a budget of 4,000 tokens for thinking",)


@pytest.mark.parametrize(
    ("model", "words"),
    [("new@none", "always reasons"), ("new@max", "choose from low, high"), ("old@low", "at least 1,024")],
)
def test_an_effort_that_anthropics_list_rules_out_is_refused_before_paying(model, words):
    with api_rig(catalog=CLAUDES, max_tokens=1000) as it, pytest.raises(UsageError, match=words):
        it.check(f"anthropic:claude-{model}")


def test_anthropic_needs_only_its_key_unless_the_name_is_given_to_another_server():
    def endpoint(*lines):
        found = Endpoints({"ANTHROPIC_API_KEY": KEY}, None, lines).model("anthropic:m").endpoint
        return found.url, found.kind, found.key

    assert endpoint() == ("https://api.anthropic.com/v1", "anthropic", KEY)
    assert endpoint("anthropic url=http://127.0.0.1:1 key=OWN") == ("http://127.0.0.1:1", "plain", None)


@pytest.mark.parametrize("model", ["anthropic:m", "plain:claude-x", "openrouter:anthropic/claude-x"])
def test_a_loop_reads_all_of_its_last_prompt_from_the_cache_and_a_lone_question_writes_nothing(model):
    with api_rig(*EPISODE, lines=["openrouter input=3 output=15 cached=0.3"]) as it:
        play(it, model)
        it.ask(model)
    first, second, third, lone = it.server.counts
    assert 0 < first[2] == second[1] and second[1] + second[2] == third[1]
    assert lone[1:3] == (0, 0)
    assert it.client.budget.spent == pytest.approx(it.server.cost(**PRICES))


@pytest.mark.parametrize("model", ["plain:m", "openai:claude-x"])
def test_other_models_get_no_cache_marks(model):
    with api_rig(*EPISODE) as it:
        play(it, model)
    assert not any("cache_control" in json.dumps(request.body) for request in it.server.requests)


def test_a_senders_own_marks_are_kept_up_to_the_limit_and_given_up_if_refused():
    marked = [each | {"cache_control": True} for each in (*OPENING, *HELLO * 5)]
    with api_rig("hi", "hi", refusal("messages.0.cache_control: Extra inputs are not permitted"), "hi") as it:
        for tools in ((), TOOLS, TOOLS):
            it.ask("anthropic:m", marked, tools)
    assert [json.dumps(request.body).count("cache_control") for request in it.server.requests] == [3, 4, 4, 0]


def test_the_price_of_a_write_is_the_users_and_is_set_aside_in_the_budget():
    lines = ["anthropic input=1 output=0 cached=0 cache_write=100"]
    with api_rig(lines=lines) as it:
        assert it.ask("anthropic:m", HELLO, TOOLS).usage.cost_usd == pytest.approx(
            it.server.cost(1, 0, 0, 100)
        )
    with api_rig(lines=lines, budget=0.01) as it, pytest.raises(Halt, match="budget"):
        it.ask("anthropic:m", HELLO, TOOLS)
