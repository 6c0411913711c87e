"""One private event loop, on which any thread can run an HTTP exchange that can be timed and cancelled.

It also decides which proxy a request takes, and which certificates it trusts.
"""

import asyncio
import logging
import os
import re
import socket
import threading
import urllib.request
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import CancelledError, Future, wait
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from ssl import PROTOCOL_TLS_CLIENT, SSLContext, SSLError
from typing import Any, TypeVar

import httpx

from pytest_unbenchmaxxed._errors import Halt, UsageError

T = TypeVar("T")
CANCELLED = "the run was cancelled"
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_THREAD_NAME = "ubx-network"
_CONNECT_SECONDS = 20
_LAST_READ_SECONDS = 0.5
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

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        """`variables` holds the proxy and certificate variables; by default, the environment does."""
        self._variables = os.environ if variables is None else variables
        self._lock = threading.Lock()
        self._session: _Session | None = None
        self._running: set[Future[Any]] = set()
        self._cancelled = False

    def run(self, exchange: Callable[[httpx.AsyncClient], Coroutine[Any, Any, T]]) -> T:
        with self._lock:
            if self._cancelled:
                raise Halt(CANCELLED)
            session = self._session = self._session or _Session(self._variables)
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
        """A reply that has reached this machine is paid for, so there is a moment in which to read it."""
        with self._lock:
            running = [] if self._cancelled else list(self._running)
            self._cancelled = True
        try:
            wait(running, _LAST_READ_SECONDS)
        finally:
            for future in running:
                future.cancel()

    def close(self) -> None:
        self.cancel()
        with self._lock:
            session, self._session = self._session, None
        if session:
            session.close()


class _Session:
    def __init__(self, variables: Mapping[str, str]) -> None:
        for name in _TALKATIVE_LOGGERS:
            logging.getLogger(name).addFilter(_from_another_thread)
        self.http = httpx.AsyncClient(
            transport=_Routes(_with_system_proxies(variables)),
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            follow_redirects=False,
        )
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


class _Routes(httpx.AsyncBaseTransport):
    """Sends each request directly or through its proxy. A bad variable is named once a request needs it.

    httpx's own routing reads only the process's environment, and trips over much that curl takes.
    """

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._transports: dict[tuple[str, str], httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        route = request.url.scheme, proxy_variable(request.url, self._variables) or ""
        if route not in self._transports:
            self._transports[route] = self._open(*route)
        return await self._transports[route].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    def _open(self, scheme: str, variable: str) -> httpx.AsyncHTTPTransport:
        proxy = _proxy(variable, self._variables) if variable else None
        try:
            return httpx.AsyncHTTPTransport(
                # Plain HTTP needs no certificates, so its context trusts nobody.
                verify=_trust(self._variables) if scheme == "https" else SSLContext(PROTOCOL_TLS_CLIENT),
                proxy=proxy,
                # A handshake is nothing beside a model's answer, while a stale connection
                # fails in a way that cannot be told from a billed call.
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            )
        except ImportError:
            raise UsageError(f"${variable} names a SOCKS proxy: run pip install 'httpx[socks]'") from None


def proxy_variable(url: httpx.URL, variables: Mapping[str, str]) -> str | None:
    """The variable that names the proxy for this address; None where it is reached directly."""
    host = url.raw_host.decode().removesuffix(".")
    address = _address(host)
    # A proxy cannot reach this machine's servers, and has no need to see their prompts.
    if f".{host}".endswith(".localhost") or (address and (address.is_loopback or address.is_unspecified)):
        return None
    exempt = " ".join(text for name, text in variables.items() if name.lower() == "no_proxy")
    if any(_exempts(entry, url, host) for entry in re.findall(r"""[^\s,;"']+""", exempt.lower())):
        return None
    for wanted in (f"{url.scheme}_proxy", "all_proxy"):
        # As in curl, lower case wins.
        if names := [name for name, text in variables.items() if name.lower() == wanted and text.strip()]:
            return max(names)
    return None


def _exempts(entry: str, url: httpx.URL, host: str) -> bool:
    """Whether one entry of NO_PROXY covers the address. An entry that makes no sense covers nothing."""
    scheme, _, entry = entry.rpartition("://")
    entry = entry.removesuffix("/")
    if scheme not in ("", "all", url.scheme):
        return False
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d{1,5})", entry):
        entry = with_port[1]
        if int(with_port[2]) != (url.port or (443 if url.scheme == "https" else 80)):
            return False
    entry = entry.replace("[", "").replace("]", "")
    if address := _address(host):
        try:
            return address in ip_network(entry, strict=False)
        except ValueError:
            return fnmatchcase(host, entry)
    domain = entry.strip(".").removeprefix("*.")
    return any(fnmatchcase(name, pattern) for name in (host, url.host) for pattern in (domain, f"*.{domain}"))


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        # The resolver also takes short forms, such as 127.1.
        address = ip_address(host if ":" in host else socket.inet_aton(host))
    except (ValueError, OSError):
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _proxy(variable: str, variables: Mapping[str, str]) -> httpx.Proxy:
    """No message quotes the address, since it may hold a password."""
    text = variables[variable].strip()
    malformed = UsageError(f"${variable} must look like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT")
    try:
        proxy = httpx.Proxy(text if "://" in text else f"http://{text}")
    except (ValueError, httpx.InvalidURL):
        raise malformed from None
    if not proxy.url.raw_host or re.search(r"\s", text) or not 0 <= (proxy.url.port or 0) < 65536:
        raise malformed
    if proxy.url.scheme == "https":
        proxy.ssl_context = _trust(variables)
    return proxy


def _trust(variables: Mapping[str, str]) -> SSLContext:
    """Trusts what each certificate variable names. Only OpenSSL's own two displace the usual authorities."""
    named = [
        (variable, os.path.expanduser(path))
        for variable in CERTIFICATE_VARIABLES
        for path in variables.get(variable, "").strip().split(os.pathsep)
        if path
    ]
    if any(variable.startswith("SSL_") for variable, _ in named):
        context = SSLContext(PROTOCOL_TLS_CLIENT)
    else:
        context = httpx.create_ssl_context(trust_env=False)
    for variable, path in named:
        try:
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
        except OSError as error:
            cause = "it holds no certificate in PEM form" if isinstance(error, SSLError) else error.strerror
            raise UsageError(f"${variable} names {path}: {cause}; correct or unset it") from None
    return context


def _with_system_proxies(variables: Mapping[str, str]) -> Mapping[str, str]:
    """Where no variable names a proxy, the settings of macOS or Windows count."""
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in variables):
        return variables
    return {f"{scheme}_proxy": url for scheme, url in urllib.request.getproxies().items()} | dict(variables)
