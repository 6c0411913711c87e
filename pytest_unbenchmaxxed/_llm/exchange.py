"""One attempt at one request, under wall-clock deadlines."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import replace

import httpx
from httpx_sse import EventSource

from pytest_unbenchmaxxed._llm.draft import Draft
from pytest_unbenchmaxxed._llm.endpoints import Endpoint
from pytest_unbenchmaxxed._llm.failures import LATER, Failure, from_error, from_transport
from pytest_unbenchmaxxed._llm.request import Request, headers_for
from pytest_unbenchmaxxed._llm.wire import Chunk, Error
from pytest_unbenchmaxxed._records import Cut

MAX_JSON_BYTES = 32 * 2**20
MAX_STREAM_BYTES = 512 * 2**20
_USAGE_WAIT_SECONDS = 10
# With not even a keep-alive for this long before the deadline, the model is not "still writing".
_DEAD_SECONDS = 60
_UNREADABLE = Failure("the reply is not a chat completion", f"check the address, or {LATER}", transient=True)
_OVERSIZE = Failure("the reply is over the size limit", "check the server, or lower --ubx-max-tokens")
# Older llama.cpp reports a failure in a field of its own, which a reader of events drops.
_ERROR_FIELD = b"\nerror:"
_BROKEN_CONNECTION = (httpx.HTTPError, OSError)


class _Oversize(Exception):
    pass


class Exchange:
    """After `run`, either `failure` is set or `draft` is the model's reply."""

    def __init__(self, request: Request, timeout: float) -> None:
        self.draft = Draft()
        self.failure: Failure | None = None
        self.seconds = 0.0
        self.waited = 0.0
        self._start = 0.0
        self._request = request
        self._timeout = timeout
        self._late = False
        self._ended = False
        self._saw_error_field = False
        self._event_bytes = 0
        self._last_byte = 0.0

    @property
    def cut(self) -> Cut | None:
        return self.draft.cut or ("late" if self._late else None)

    async def run(self, http: httpx.AsyncClient) -> None:
        self._start = time.monotonic()
        failure = await self._try(http)
        self.seconds = time.monotonic() - self._start
        self.failure = self._judge(failure)

    async def _try(self, http: httpx.AsyncClient) -> Failure | None:
        endpoint = self._request.model.endpoint
        url, headers = f"{endpoint.url}/chat/completions", headers_for(endpoint)
        try:
            async with (
                asyncio.timeout(self._timeout) as deadline,
                http.stream("POST", url, headers=headers, content=self._request.body) as response,
            ):
                return await self._read(response, deadline)
        except TimeoutError:
            unfinished = self.draft.started and not self.draft.finish
            if unfinished and time.monotonic() - self._last_byte > _DEAD_SECONDS:
                return Failure("the stream went silent in mid-reply", LATER, transient=True)
            self._late = unfinished
            fix = "raise --ubx-timeout or lower --ubx-concurrency"
            return Failure(f"no token came in {self._timeout:g} s", fix, transient=True)
        except _BROKEN_CONNECTION as error:
            return from_transport(error)
        except (ValueError, RecursionError):
            # Skipping a bad event could drop a piece of the answer.
            return _UNREADABLE
        except _Oversize:
            return _OVERSIZE

    async def _read(self, response: httpx.Response, deadline: asyncio.Timeout) -> Failure | None:
        if not response.is_success:
            self.draft.error = await _error_of(response)
            return from_error(
                self._request.model.endpoint, self.draft.error, response.status_code, response.headers
            )
        if "text/event-stream" in response.headers.get("content-type", ""):
            await self._read_events(response, deadline)
        else:
            self.draft.add(Chunk.model_validate(json.loads(await _body(response))))
            self._ended = True
        if self.draft.error:
            failure = from_error(self._request.model.endpoint, self.draft.error, 200, response.headers)
            return replace(failure, free=not self.draft.started)
        return None

    async def _read_events(self, response: httpx.Response, deadline: asyncio.Timeout) -> None:
        limited = httpx.Response(
            200, headers={"content-type": "text/event-stream"}, content=self._limited(response)
        )
        async with aclosing(EventSource(limited).aiter_sse()) as events:
            async for event in events:
                self._event_bytes = 0
                self._ended = event.data.strip() == "[DONE]"
                if not self._ended and event.data.strip():
                    self._add(Chunk.model_validate(json.loads(event.data)), deadline)
                if event.event == "error":
                    self.draft.error = self.draft.error or Error()
                if self._ended or self.draft.error or self.draft.oversize:
                    break
        if self._saw_error_field:
            self.draft.error = self.draft.error or Error()

    async def _limited(self, response: httpx.Response) -> AsyncIterator[bytes]:
        total, recent = 0, b"\n"
        async for data in response.aiter_bytes():
            recent = recent[-len(_ERROR_FIELD) :] + data
            self._saw_error_field |= _ERROR_FIELD in recent
            self._last_byte = time.monotonic()
            total += len(data)
            self._event_bytes += len(data)
            if total > MAX_STREAM_BYTES or self._event_bytes > MAX_JSON_BYTES:
                raise _Oversize
            yield data
        # The last event counts even without its closing blank line.
        yield b"\n\n"

    def _add(self, chunk: Chunk, deadline: asyncio.Timeout) -> None:
        started, finish = self.draft.started, self.draft.finish
        self.draft.add(chunk)
        if self.draft.started and not started:
            self.waited = time.monotonic() - self._start
        if deadline.expired():
            return
        if self.draft.finish and not finish:
            deadline.reschedule(asyncio.get_running_loop().time() + min(self._timeout, _USAGE_WAIT_SECONDS))
        elif self.draft.started and not started:
            deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)

    def _judge(self, failure: Failure | None) -> Failure | None:
        draft = self.draft
        if self._late or (draft.cut and (draft.finish or draft.error or draft.oversize or self._ended)):
            return None
        # Once the model has finished, losing the rest of the stream loses only the token counts.
        if draft.error or (failure and not draft.finish):
            return failure or _UNREADABLE
        if not draft.started and not (draft.finish and self._chose_silence()):
            return Failure("the reply was empty", LATER, transient=True)
        # Not every server says why it finished, but a relay also ends a stream that broke behind it.
        if not draft.finish and (not self._ended or draft.in_code_block):
            return Failure("the stream stopped in mid-reply", LATER, transient=True)
        return None

    def _chose_silence(self) -> bool:
        """An empty reply is a cold start, unless the model ran or has just had its tool results."""
        return bool(self.draft.bill.completion_tokens) or self._request.follows_tool_result


async def get_json(http: httpx.AsyncClient, endpoint: Endpoint, path: str, timeout: float) -> object:
    """The parsed body, or a `Failure`."""
    try:
        async with (
            asyncio.timeout(timeout),
            http.stream("GET", endpoint.url + path, headers=headers_for(endpoint)) as response,
        ):
            if response.is_success:
                return json.loads(await _body(response))
            return from_error(endpoint, await _error_of(response), response.status_code, response.headers)
    except TimeoutError:
        return Failure(f"no reply in {timeout:g} s", "try again later")
    except _BROKEN_CONNECTION as error:
        return from_transport(error)
    except (ValueError, RecursionError, _Oversize):
        return Failure("the reply is unreadable", "check the address")


async def _body(response: httpx.Response) -> str:
    body = bytearray()
    async for data in response.aiter_bytes():
        body += data
        if len(body) > MAX_JSON_BYTES:
            raise _Oversize
    return body.decode("utf-8-sig", "replace")


async def _error_of(response: httpx.Response) -> Error:
    """The status alone must do when the body is a proxy's page, or breaks off."""
    with suppress(ValueError, RecursionError, _Oversize, *_BROKEN_CONNECTION):
        body = json.loads(await _body(response))
        error = body.get("error", body) if isinstance(body, dict) else None
        return Error.model_validate({"message": error} if isinstance(error, str) else error)
    return Error()
