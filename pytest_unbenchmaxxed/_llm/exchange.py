"""One attempt at one request, under wall-clock deadlines."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from dataclasses import replace

import httpx

from pytest_unbenchmaxxed._llm.endpoints import Endpoint
from pytest_unbenchmaxxed._llm.failures import (
    LATER,
    RATE_LIMITED,
    SERVER_FAILED,
    UNREADABLE,
    WRONG_ADDRESS,
    Failure,
    from_error,
    from_transport,
)
from pytest_unbenchmaxxed._llm.pace import Ending, Report
from pytest_unbenchmaxxed._llm.rate_limits import allowance
from pytest_unbenchmaxxed._llm.request import Request
from pytest_unbenchmaxxed._llm.server_errors import ErrorReply, read_error_text
from pytest_unbenchmaxxed._llm.wire import EVENT_STREAM, IncomingReply, server_sent_events
from pytest_unbenchmaxxed._records import Cut
from pytest_unbenchmaxxed._replies import segments

MAX_JSON_BYTES = 32 * 2**20
MAX_STREAM_BYTES = 512 * 2**20
_USAGE_WAIT_SECONDS = 10
# With not even a keep-alive for this long before the deadline, the model is not "still writing".
_DEAD_SECONDS = 60
_OVERSIZE = Failure(
    "fault", "the reply is over the size limit", "check the server, or lower --ubx-max-tokens"
)
_BROKEN_CONNECTION = (httpx.HTTPError, OSError)


class _Oversize(Exception):
    pass


class Exchange:
    """After `run`, either `failure` is set or `incoming` is the model's reply."""

    def __init__(
        self, request: Request, timeout: float, on_first_token: Callable[[], None], *, address_works: bool
    ) -> None:
        self.request = request
        self.incoming = IncomingReply(request.ask.tools)
        self.failure: Failure | None = None
        self.free = False
        """The server said no before any output, or was never reached."""
        self.seconds = 0.0
        self._endpoint = request.model.endpoint
        self._doubts_address = not address_works and self._endpoint.likely_url is not None
        self._read_event = self._endpoint.wire.reader(self.incoming)
        self._timeout = timeout
        self._on_first_token = on_first_token
        self._start = 0.0
        self._first_token: float | None = None
        self._last_byte: float | None = None
        self._late = False
        self._silent = False
        self._event_bytes = 0
        self._bytes = 0
        self._allowance = allowance({})

    @property
    def cut(self) -> Cut | None:
        return self.incoming.cut or ("late" if self._late else None)

    @property
    def waited(self) -> float:
        """Where the server does not stream, the first token comes with the last."""
        return self.seconds if self._first_token is None else self._first_token - self._start

    @property
    def report(self) -> Report:
        """For the endpoint's pace."""
        return Report(self._ending(), self.seconds, self.waited, self._bytes, *self._allowance)

    def _ending(self) -> Ending:
        if (failure := self.failure) is None:
            return "late" if self._late else "answered"
        # A hosted model that keeps the line alive is reasoning at our cost, and not waiting in a queue.
        if self._silent and not (failure.action == "fault" and self._endpoint.is_hosted):
            return "silent"
        if failure.action != "retry":
            return "other"
        return "refused" if failure.what == RATE_LIMITED.what else "failed"

    async def run(self, http: httpx.AsyncClient) -> None:
        self._start = time.monotonic()
        failure = await self._try(http)
        self.seconds = time.monotonic() - self._start
        self.free = failure is not None and failure.free and not self.incoming.started
        self.failure = self._judge(failure)

    async def _try(self, http: httpx.AsyncClient) -> Failure | None:
        request = self.request
        try:
            async with (
                asyncio.timeout(self._timeout) as deadline,
                http.stream("POST", request.url, headers=request.headers, content=request.body) as response,
            ):
                self._allowance = allowance(response.headers)
                return await self._read(response, deadline)
        except TimeoutError:
            return self._timed_out()
        except _BROKEN_CONNECTION as error:
            return from_transport(error)
        except (ValueError, RecursionError):
            # Skipping a bad event could drop a piece of the answer.
            return UNREADABLE
        except _Oversize:
            return _OVERSIZE

    def _timed_out(self) -> Failure:
        live = self._last_byte is not None and time.monotonic() - self._last_byte <= _DEAD_SECONDS
        unfinished = self.incoming.started and not self.incoming.finish
        if unfinished and not live:
            if self.incoming.thinks_unseen:
                # It may be at work, and then each attempt is billed.
                return Failure(
                    "retry-once", "the stream went silent while the model reasoned", "raise --ubx-timeout"
                )
            return Failure("retry", "the stream went silent in mid-reply", LATER)
        self._late, self._silent = unfinished, not self.incoming.started
        what, fix = f"no token came in {self._timeout:g} s", "raise --ubx-timeout or lower --ubx-concurrency"
        # The model may be reasoning unseen, and another attempt would be billed and end the same way.
        if live:
            return Failure("fault", f"{what}, though the server was still at work", fix)
        return Failure("retry-once", what, fix)

    async def _read(self, response: httpx.Response, deadline: asyncio.Timeout) -> Failure | None:
        streams = EVENT_STREAM in response.headers.get("content-type", "")
        if not response.is_success:
            self.incoming.error = await _error_of(response)
        elif streams:
            await self._read_events(response, deadline)
        else:
            return await self._read_whole(response, deadline)
        return self._reported(response)

    def _reported(self, response: httpx.Response) -> Failure | None:
        if (error := self.incoming.error) is None:
            return None
        return from_error(self._endpoint, error, response.status_code, response.headers, self.request)

    async def _read_whole(self, response: httpx.Response, deadline: asyncio.Timeout) -> Failure | None:
        incoming, body = self.incoming, await _text(self._watched(response))
        try:
            self._add(body, deadline)
            incoming.ended = True
            failure = self._reported(response)
        except (ValueError, RecursionError):
            failure = UNREADABLE
        if (
            not self._doubts_address
            or incoming.started
            or incoming.finish
            or (incoming.error and incoming.error.status)
        ):
            return failure
        # Some servers answer every path, with a web page, a greeting or a bare error.
        if body.strip() and (failure is None or failure.what in (UNREADABLE.what, SERVER_FAILED.what)):
            return replace(WRONG_ADDRESS, status=f"HTTP {response.status_code}", free=True)
        return failure

    async def _read_events(self, response: httpx.Response, deadline: asyncio.Timeout) -> None:
        incoming = self.incoming
        async with aclosing(server_sent_events(self._lines(response))) as events:
            async for event in events:
                self._event_bytes = 0
                if isinstance(event, ErrorReply):
                    incoming.error = event
                elif event.strip():
                    self._add(event, deadline)
                # After a finish, the bill may still follow an error.
                if incoming.ended or incoming.oversize or (incoming.error and not incoming.finish):
                    break

    async def _watched(self, response: httpx.Response) -> AsyncIterator[bytes]:
        async for data in response.aiter_bytes():
            self._last_byte = time.monotonic()
            self._bytes += len(data)
            yield data

    async def _lines(self, response: httpx.Response) -> AsyncIterator[bytes]:
        total, pending = 0, bytearray()
        async for data in self._watched(response):
            total += len(data)
            self._event_bytes += len(data)
            if total > MAX_STREAM_BYTES or self._event_bytes > MAX_JSON_BYTES:
                raise _Oversize
            whole, newline, rest = data.rpartition(b"\n")
            if newline:
                yield bytes(pending) + whole + newline
                pending.clear()
            pending += rest
        # The last event counts even without its closing blank line.
        yield bytes(pending) + b"\n\n"

    def _add(self, data: str, deadline: asyncio.Timeout) -> None:
        started, finish = self.incoming.started, self.incoming.finish
        self._read_event(data)
        if self.incoming.started and not started:
            self._first_token = time.monotonic()
            self._on_first_token()
        if deadline.expired():
            return
        if self.incoming.finish and not finish:
            deadline.reschedule(asyncio.get_running_loop().time() + min(self._timeout, _USAGE_WAIT_SECONDS))
        elif self.incoming.started and not started:
            deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)

    def _judge(self, failure: Failure | None) -> Failure | None:
        incoming = self.incoming
        if failure and incoming.error and not incoming.cut:
            if failure.action == "overflow" and incoming.started:
                incoming.finish = "truncated"
            elif (
                failure.action == "malformed" or failure.action == "truncated" or failure.action == "refused"
            ):
                incoming.finish = failure.action
        if (
            self._late
            or incoming.malformed
            or (incoming.cut and (incoming.finish or incoming.oversize or incoming.ended))
        ):
            return None
        # Once the model has finished, losing the rest of the stream loses only the token counts.
        if failure and (
            not incoming.finish or failure.action == "filtered" or (incoming.error and not incoming.started)
        ):
            return failure
        if incoming.error and not incoming.finish:
            return UNREADABLE
        if not incoming.started and not (incoming.finish and self._chose_silence()):
            return Failure("retry", "the reply was empty", LATER)
        # Not every server says why it finished, but a relay also ends a stream that broke behind it.
        if not incoming.finish and (not incoming.ended or _ends_in_a_block(incoming.text)):
            return Failure("retry", "the stream stopped in mid-reply", LATER)
        return None

    def _chose_silence(self) -> bool:
        """An empty reply is a cold start, unless the model ran or has just had its tool results."""
        return bool(self.incoming.bill.output_tokens) or self.request.follows_tool_result


async def get_json(http: httpx.AsyncClient, endpoint: Endpoint, url: str, timeout: float) -> object:
    """The parsed body, or a `Failure`."""
    try:
        async with (
            asyncio.timeout(timeout),
            http.stream("GET", endpoint.with_query(url), headers=endpoint.headers) as response,
        ):
            if response.is_success:
                return json.loads(await _text(response.aiter_bytes()))
            return from_error(endpoint, await _error_of(response), response.status_code, response.headers)
    except TimeoutError:
        return Failure("fault", f"no reply in {timeout:g} s", "try again later")
    except _BROKEN_CONNECTION as error:
        return from_transport(error)
    except (ValueError, RecursionError, httpx.InvalidURL, _Oversize):
        return Failure("fault", "the reply is unreadable", "check the address")


def _ends_in_a_block(text: str) -> bool:
    *_, last = segments(text)
    return last.fenced


async def _text(chunks: AsyncIterator[bytes]) -> str:
    body = bytearray()
    async for data in chunks:
        body += data
        if len(body) > MAX_JSON_BYTES:
            raise _Oversize
    return body.decode("utf-8-sig", "replace")


async def _error_of(response: httpx.Response) -> ErrorReply:
    """The status alone must do when the body breaks off."""
    with suppress(_Oversize, *_BROKEN_CONNECTION):
        return read_error_text(await _text(response.aiter_bytes()))
    return ErrorReply()
