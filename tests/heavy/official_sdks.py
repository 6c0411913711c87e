"""Runs beside the makers' SDKs: checks requests against their types, and sends each through them.

It reads a JSON list of jobs, and prints for each what the SDK's types object to and what the SDK read.
"""

import json
import sys
from functools import cache

import anthropic
import jsonschema
import openai
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import ConfigDict, TypeAdapter

STRICT = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
TYPES = {
    "messages": MessageCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
    "completions": CompletionCreateParamsStreaming,
}


@cache
def validator(api):
    """By way of JSON Schema, since pydantic checks an `Iterable` only when it is consumed."""
    return jsonschema.Draft202012Validator(TypeAdapter(list[TYPES[api]], config=STRICT).json_schema())


@cache
def adapter(kind):
    return TypeAdapter(kind)


def read_messages(client, body):
    with client.messages.stream(**body) as stream:
        message = stream.get_final_message()
    adapter(anthropic.types.Message).validate_python(message.to_dict())
    usage = message.usage
    return (
        "".join(block.text for block in message.content if block.type == "text"),
        [[block.name, block.input] for block in message.content if block.type == "tool_use"],
        usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
        usage.output_tokens,
    )


def read_responses(client, body):
    for event in client.responses.create(**body, stream=True):
        adapter(ResponseStreamEvent).validate_python(event.to_dict())
    with client.responses.stream(**body) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        response = stream.get_final_response()
    assert "".join(deltas) == response.output_text
    calls = [
        [each.name, json.loads(each.arguments)] for each in response.output if each.type == "function_call"
    ]
    return response.output_text, calls, response.usage.input_tokens, response.usage.output_tokens


def read_completions(client, body):
    state = ChatCompletionStreamState()
    for chunk in client.chat.completions.create(**body, stream=True):
        state.handle_chunk(chunk)
    whole = state.get_final_completion()
    message, usage = whole.choices[0].message, whole.usage
    calls = [[each.function.name, json.loads(each.function.arguments)] for each in message.tool_calls or ()]
    return message.content or "", calls, usage.prompt_tokens, usage.completion_tokens


def run(job):
    api, body = job["api"], job["body"]
    objections = [error.message[-300:] for error in validator(api).iter_errors([body])]
    if objections:
        return {"objections": objections}
    client = {"Anthropic": anthropic.Anthropic, "OpenAI": openai.OpenAI, "AzureOpenAI": openai.AzureOpenAI}[
        job["client"]
    ]
    read = {"messages": read_messages, "responses": read_responses, "completions": read_completions}[api]
    del body["stream"]
    return {"read": read(client(**job["options"], max_retries=0), body)}


if __name__ == "__main__":
    json.dump(list(map(run, json.load(sys.stdin))), sys.stdout)
