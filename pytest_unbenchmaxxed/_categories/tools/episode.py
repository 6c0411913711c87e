"""The conversation in which a contestant works the tools."""

from collections.abc import Iterable, Sequence

from pytest_unbenchmaxxed._categories.protocol import Chat
from pytest_unbenchmaxxed._categories.tools.environment import Mission
from pytest_unbenchmaxxed._categories.tools.toolbox import ToolCall
from pytest_unbenchmaxxed._records import Message
from pytest_unbenchmaxxed._sandbox.interface import Sandbox


def play(prompt: str, mission: Mission, chat: Chat, sandbox: Sandbox) -> tuple[Message, ...]:
    """Ends at a reply without a call, or at the step cap. The same replies give the same requests."""
    offers = [tool.offer() for tool in mission.environment.tools]
    transcript: list[Message] = [{"role": "user", "content": prompt}]
    made = 0
    while made < mission.steps:
        reply = chat(list(transcript), offers)
        transcript.append({**reply, "role": "assistant"})
        if not reply.get("tool_calls"):
            break
        calls = calls_in(transcript)[: mission.steps]
        results = mission.environment.replay(calls, sandbox, checks=False).results
        for call, result in zip(reply["tool_calls"], results[made:], strict=False):
            made += 1
            content = f'{{"result": {result}, "calls_left": {mission.steps - made}}}'
            transcript.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return tuple(transcript)


def calls_in(transcript: Iterable[Message]) -> list[ToolCall]:
    return [
        _read(call)
        for message in transcript
        if message.get("role") == "assistant"
        for call in message.get("tool_calls") or ()
    ]


def scripted(calls: Sequence[ToolCall]) -> tuple[Message, ...]:
    """The transcript of a control, which needs no results."""
    made = [
        {"id": f"call_{n}", "type": "function", "function": {"name": each.name, "arguments": each.arguments}}
        for n, each in enumerate(calls)
    ]
    return ({"role": "assistant", "content": "", "tool_calls": made},)


def _read(call: Message) -> ToolCall:
    return ToolCall(call["function"]["name"], call["function"]["arguments"])
