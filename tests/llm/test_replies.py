import json
from contextlib import nullcontext

import pytest

from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._llm import exchange, wire
from pytest_unbenchmaxxed._records import Reply
from tests.support.clients import HELLO, rig
from tests.support.model_server import ErrorIn200, HttpError, KeepAlives, Raw, Say, Trickle, delta


def reply_to(behaviour, model="acme/one", **options):
    with rig(behaviour, **options) as it:
        reply = it.ask(model)
        assert len(it.server.requests) == 1
        return reply


def test_text_and_usage():
    say = Say("héllo", reasoning="hm", model="acme/one-2", provider="Host", input_tokens=7, output_tokens=9)
    reply = reply_to(say, temperature=0.0)
    assert (reply.message, reply.cut) == ({"role": "assistant", "content": "héllo"}, None)
    assert reply.usage.seconds > 0
    usage = reply.usage
    assert (usage.input_tokens, usage.output_tokens, usage.cost_usd) == (7, 9, pytest.approx(25e-6))
    assert (usage.served_models, usage.providers) == (("acme/one-2",), ("Host",))
    assert (usage.max_tokens, usage.temperature, usage.effort_in_force) == (32_000, 0.0, None)
    assert usage.tool_calls == 0


WHOLE = {"choices": [{"message": {"content": "ab"}, "finish_reason": "stop"}]}


@pytest.mark.parametrize(
    "behaviour",
    [
        Say("ab", done=False),
        Say("ab", usage=False),
        Raw([delta(content="ab"), "[DONE]"]),
        Raw([delta("", content="a"), delta("stop", content="b"), delta("stop")]),
        Raw([delta("stop", content=[{"type": "thinking", "text": "x"}, {"type": "text", "text": "ab"}])]),
        Raw(
            [delta("stop", content="ab") | {"usage": {"cost": {"total": 1}, "prompt_tokens": -1}, "model": 3}]
        ),
        Raw(b"\n  \n" + json.dumps(WHOLE).encode(), "application/json"),
        Raw(b"data:" + json.dumps(delta("stop", content="ab")).encode()),
        Raw([delta("stop", content="ab"), '{"usage": {"prom']),
    ],
)
def test_the_ways_a_whole_reply_arrives(behaviour):
    reply = reply_to(behaviour)
    assert (reply.text, reply.cut) == ("ab", None)


@pytest.mark.parametrize(
    ("behaviour", "cut"),
    [
        (Say(None, finish="length"), "truncated"),
        (Say("a", finish="MAX_TOKENS"), "truncated"),
        (Say("```python\nerror: the model left its block open"), None),
        (ErrorIn200(400, text="a", metadata={"error_type": "max_tokens_exceeded"}), "truncated"),
        (Raw([delta(content="```python\nFENCE = '```'\n```"), "[DONE]"]), None),
        (Say("", refusal="no"), "refused"),
        (Say("", finish="content_filter"), "refused"),
        (HttpError(403, {"error": {"metadata": {"error_type": "refusal"}}}), "refused"),
        (Say("", reasoning="nothing to add"), None),
    ],
)
def test_cuts_are_answers_and_are_not_retried(behaviour, cut):
    assert reply_to(behaviour, retries=3).cut == cut


@pytest.mark.parametrize("field", ["content", "reasoning", "reasoning_content"])
def test_still_writing_is_late(field):
    reply = reply_to(Trickle(field=field), timeout=1, retries=3)
    assert (reply.cut, reply.usage.cost_usd) == ("late", None)
    assert reply.usage.seconds > 1
    assert bool(reply.text) == (field == "content")


def test_a_connection_that_died_in_mid_reply_is_a_fault_and_not_late(monkeypatch):
    monkeypatch.setattr(exchange, "_DEAD_SECONDS", 0.1)
    with rig(Trickle(interval=60), timeout=0.5) as it, pytest.raises(Fault, match="went silent"):
        it.ask()


@pytest.mark.parametrize("finish", ["error", "abort", "insufficient_system_resource", "network_error"])
def test_a_reply_that_the_server_gave_up_is_a_fault(finish):
    with rig(Say("def sol", finish=finish)) as it, pytest.raises(Fault, match="the server failed"):
        it.ask()


def test_keep_alives_are_no_token():
    with rig(KeepAlives(), timeout=0.3) as it, pytest.raises(Fault, match=r"no token came in 0\.3 s"):
        it.ask()


def test_tool_calls_and_reasoning_go_back_whole():
    details = [
        {"type": "reasoning.text", "index": 0, "text": "a"},
        {"type": "reasoning.text", "index": 0, "text": "b"},
        {"type": "reasoning.text", "index": 0, "signature": "s"},
        {"type": "reasoning.encrypted", "index": 1, "data": "x"},
    ]
    reply = reply_to(Say(tool_calls=[("f", {"a": 1}), ("g", "{oops"), ("h", "")], reasoning_details=details))
    assert [tuple(call["function"].values()) for call in reply.message["tool_calls"]] == [
        ("f", '{"a": 1}'),
        ("g", "{oops"),
        ("h", "{}"),
    ]
    assert reply.message["reasoning_details"] == [details[0] | {"text": "ab", "signature": "s"}, details[3]]
    assert (reply.text, reply.usage.tool_calls) == ("", 3)


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_without_an_index_of_their_own_stay_apart(index):
    calls = [index | {"id": name, "function": {"name": name, "arguments": {"n": 1}}} for name in "fg"]
    reply = reply_to(Raw([delta(tool_calls=calls), delta("tool_calls")]))
    assert [(call["id"], call["function"]["arguments"]) for call in reply.message["tool_calls"]] == [
        ("f", '{"n": 1}'),
        ("g", '{"n": 1}'),
    ]


def test_silence_is_an_answer_only_after_tool_results():
    with rig(Say("", output_tokens=0)) as it:
        assert it.ask(messages=[*HELLO, {"role": "tool", "tool_call_id": "a", "content": "ok"}]).text == ""
        with pytest.raises(Fault, match="empty"):
            it.ask()


def test_odd_characters_can_be_stored():
    chunks = [
        delta(content="\ud83d"),
        delta(content="\ude00\x00\u2028\udc80"),
        delta("stop") | {"model": "\udc80"},
    ]
    reply = reply_to(Raw(chunks))
    assert reply.text == "😀\x00\u2028\ufffd"
    assert Reply.model_validate_json(reply.model_dump_json()) == reply


def test_a_runaway_reply_is_truncated(monkeypatch):
    monkeypatch.setattr(wire, "MAX_REPLY_CHARACTERS", 1000)
    reply = reply_to(Trickle("x" * 300, interval=0))
    assert (reply.cut, len(reply.text)) == ("truncated", 1000)


@pytest.mark.parametrize("content_type", ["text/event-stream", "application/json"])
def test_an_endless_line_is_a_fault(monkeypatch, content_type):
    monkeypatch.setattr(exchange, "MAX_JSON_BYTES", 10_000)
    with pytest.raises(Fault, match="size limit"):
        reply_to(Raw(b"data: " + b"x" * 20_000, content_type))


@pytest.mark.parametrize(("byok", "cost"), [(True, 0.75), (False, 0.25)])
def test_the_upstream_cost_counts_only_with_the_users_own_provider_key(byok, cost):
    usage = {"cost": 0.25, "is_byok": byok, "cost_details": {"upstream_inference_cost": 0.5}}
    routes = [{"provider": "A"}, {"provider": "B", "selected": True}]
    tail = {"usage": usage, "openrouter_metadata": {"endpoints": {"available": routes}}}
    reply = reply_to(Raw([delta("stop", content="a"), tail]))
    assert (reply.usage.cost_usd, reply.usage.providers) == (cost, ("B",))


def test_a_plain_server_costs_what_the_user_says():
    say, lines = Say("a", input_tokens=10, output_tokens=20), ["local model=m input=1 output=2"]
    assert reply_to(say, "local:m", lines=lines).usage.cost_usd == pytest.approx(50e-6)
    assert reply_to(say, "local:other", lines=lines).usage.cost_usd is None


def piece(name=None, arguments=None, index=0, **fields):
    return {"index": index, "function": {"name": name, "arguments": arguments}} | fields


ONE, TWO = '{"n": 1}', '{"n": 2}'


@pytest.mark.parametrize(
    ("pieces", "calls"),
    [
        ([piece("f", ONE, id=""), piece("g", TWO, id="")], [("f", ONE), ("g", TWO)]),
        ([piece("f", ONE), piece("f", ONE)], [("f", ONE), ("f", ONE)]),
        ([piece("f", ONE, id="x"), piece("f", TWO, id="x")], [("f", ONE), ("f", TWO)]),
        ([piece("f", ONE, id="x"), piece("f", ONE, 1, id="x")], [("f", ONE), ("f", ONE)]),
        ([piece("f"), piece(None, ONE), piece("f"), piece(None, TWO)], [("f", ONE), ("f", TWO)]),
        ([piece("f"), piece(None, ONE[:3], id="late"), piece(None, ONE[3:])], [("f", ONE)]),
        ([piece(id="a"), piece("f", ONE), piece(id="b"), piece("f", TWO)], [("f", ONE), ("f", TWO)]),
        ([piece("f", ONE[:3]), piece("f", ONE[3:]), piece("f", "")], [("f", ONE)]),
        ([piece("f", ONE[:3], id="a"), piece(None, ONE[3:], id="b")], [("f", ONE)]),
        ([piece("f"), piece("g", index=1), piece(None, TWO, 1), piece(None, ONE)], [("f", ONE), ("g", TWO)]),
        ([piece("lo"), piece("ng"), piece(None, ONE)], [("long", ONE)]),
        ([piece("f", "{}"), piece(None, '""')], [("f", "{}")]),
        ([piece("f", "null")], [("f", "{}")]),
        ([piece("f", "{}", id="a"), piece("f", ONE, id="a")], [("f", ONE)]),
        ([piece("f", ONE[:3]), piece(None, ONE[3:]), piece(None, ONE)], [("f", ONE)]),
        ([piece("f", '{"a": '), piece(None, '""'), piece(None, "}")], [("f", '{"a": ""}')]),
        ([piece("f", ONE), piece(None, TWO)], [("f", ONE + TWO)]),
        ([piece("f", '{"n": 1,}'), piece("f", TWO)], [("f", '{"n": 1,}'), ("f", TWO)]),
    ],
)
def test_calls_are_put_together_however_they_are_streamed(pieces, calls):
    tools = [{"function": {"name": name}} for name in ("f", "g", "long")]
    with rig(Raw([*(delta(tool_calls=[each]) for each in pieces), delta("tool_calls")])) as it:
        made = it.ask(tools=tools).message["tool_calls"]
    assert [tuple(call["function"].values()) for call in made] == calls
    assert len({call["id"] for call in made} - {""}) == len(calls)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_goes_back_in_its_own_field_and_alone_is_no_answer(field):
    thought = delta(**{field: "hm"})
    with rig(
        Raw([thought, delta("tool_calls", tool_calls=[piece("f")])]), Raw([thought, delta("stop")])
    ) as it:
        calling, silent = it.ask(), it.ask()
    assert calling.message.keys() == {"role", "content", "tool_calls", field}
    assert (calling.usage.notes, silent.text) == ((), "")
    assert "reasoning parser" in silent.usage.notes[0]


def test_a_server_that_does_not_stream_is_waited_for_to_the_end():
    usage = reply_to(Raw(json.dumps(WHOLE).encode(), "application/json")).usage
    assert 0 < usage.waited <= usage.seconds
    streamed = reply_to(Trickle(), timeout=0.5).usage
    assert streamed.seconds - streamed.waited > 0.4


STORY = " ".join(f"Rule {number} says that the next parcel goes to the left." for number in range(200))


def user(text):
    return [{"role": "user", "content": text}]


@pytest.mark.parametrize(
    ("usage", "lines", "cut"),
    [
        ({"prompt_tokens": 1026}, [], True),
        ({"prompt_tokens": 2048}, ["local input=1 output=1"], True),
        ({"prompt_tokens": 403}, [], True),
        ({"prompt_tokens": 403, "prompt_tokens_details": {"cached_tokens": 2400}}, [], False),
        ({"prompt_tokens": 403}, ["local input=1 output=1"], False),
        ({"prompt_tokens": len(STORY) // 7}, [], False),
        ({"prompt_tokens": 400}, [], False),  # A round figure is a placeholder.
        ({"prompt_tokens": 1}, [], False),
        ({"prompt_tokens": 0}, [], False),
        ({}, [], False),
    ],
)
def test_a_prompt_that_the_server_cut_is_a_fault(usage, lines, cut):
    with rig(Raw([delta("stop", content="a") | {"usage": usage}]), lines=lines, retries=3) as it:
        for _ in range(2):
            with pytest.raises(Fault, match="OLLAMA_CONTEXT_LENGTH") if cut else nullcontext():
                it.ask("local:m", user(STORY))
        assert len(it.server.requests) == 2


def test_a_count_that_leaves_out_the_cached_start_is_no_cut():
    with rig(Say("a", input_tokens=2800), Say("a", input_tokens=133)) as it:
        assert [it.ask("local:m", user(text)).text for text in (STORY, STORY + STORY[:500])] == ["a", "a"]
        with pytest.raises(Fault, match="cut the prompt"):
            it.ask("local:m", user(STORY.upper()))
