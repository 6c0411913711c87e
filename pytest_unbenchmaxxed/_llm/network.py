"""One private event loop, on which any thread can run an HTTP exchange that can be timed and cancelled."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

import httpx

from pytest_unbenchmaxxed._errors import Halt, UsageError

T = TypeVar("T")
CANCELLED = "the run was cancelled"
_THREAD_NAME = "ubx-network"
_CONNECT_SECONDS = 20
# These log status lines, headers, and errors that quote the bytes they could not parse.
_TALKATIVE_LOGGERS = (
    "httpx",
    "httpcore.connection",
    "httpcore.http11",
    "httpcore.proxy",
    "httpcore.socks",
    "asyncio",
)


class Network:
    """Starts on first use, so a run that calls no model pays nothing for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._session: _Session | None = None
        self._running: set[Future[Any]] = set()
        self._cancelled = False

    def run(self, exchange: Callable[[httpx.AsyncClient], Coroutine[Any, Any, T]]) -> T:
        with self._lock:
            if self._cancelled:
                raise Halt(CANCELLED)
            session = self._session = self._session or _Session()
            future = asyncio.run_coroutine_threadsafe(exchange(session.http), session.loop)
            self._running.add(future)
        try:
            return future.result()
        except CancelledError:
            raise Halt(CANCELLED) from None
        finally:
            future.cancel()
            with self._lock:
                self._running.discard(future)

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for future in self._running:
                future.cancel()

    def close(self) -> None:
        self.cancel()
        with self._lock:
            session, self._session = self._session, None
        if session:
            session.close()


class _Session:
    def __init__(self) -> None:
        for name in _TALKATIVE_LOGGERS:
            logging.getLogger(name).addFilter(_from_another_thread)
        self.http = _http_client()
        self.loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name=_THREAD_NAME, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _serve(self) -> None:
        with asyncio.Runner(debug=False, loop_factory=lambda: self.loop) as runner:
            runner.run(self._stay_open())

    async def _stay_open(self) -> None:
        await self._closing.wait()
        if unwinding := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(unwinding, timeout=1)
        await self.http.aclose()


def _from_another_thread(record: logging.LogRecord) -> bool:
    return threading.current_thread().name != _THREAD_NAME


def _http_client() -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            # A handshake is nothing beside a model's answer, while a stale connection
            # fails in a way that cannot be told from a billed call.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            follow_redirects=False,
            # A proxy cannot reach this machine's servers, and has no need to see their prompts.
            mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
        )
    except (ImportError, OSError, ValueError, httpx.InvalidURL):
        raise UsageError(
            "HTTP cannot be set up; check $SSL_CERT_FILE and the proxy variables (SOCKS needs httpx[socks])"
        ) from None
