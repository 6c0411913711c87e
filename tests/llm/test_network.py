"""Proxies and certificates, with a real TLS server and a real proxy on loopback."""

import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from functools import partial

import httpx
import pytest

from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm.network import Network, proxy_variable
from pytest_unbenchmaxxed._means import Means
from tests.support.clients import HELLO
from tests.support.model_server import ModelServer
from tests.support.programs import need

NAME = "models.test"
"""It never resolves: the proxy leads it to loopback."""


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "proxied"),
    [
        ("*", "a.test [2001:db8::1] 192.0.2.1", ""),
        ("fd00::/8,::1/128", "[fd12::1]", "[fe00::1] a.test 192.0.2.1"),
        ("[2001:db8::1], 2001:DB8:0::2", "[2001:db8::1] [2001:db8::2]:81", "[2001:db8::3]"),
        ("[2001:db8::1]:81 [fd00::]/8", "[2001:db8::1]:81 [fd00::9]", "[2001:db8::1]"),
        ("192.0.2.9/25", "192.0.2.127 [::ffff:192.0.2.1]", "192.0.2.128"),
        ("192.0.2.1,2.2,198.51.*", "192.0.2.1:81 198.51.100.1", "192.0.2.11 192.0.2.2"),
        (" a.test ,\n\tB.Test. c.test;d.test,", "a.test x.a.test b.test c.test. d.test", "xa.test test"),
        (".a.test,*.b.test", "a.test x.y.a.test x.b.test", "xa.test xb.test"),
        ("a.test:81,b.test:443", "a.test:81 b.test", "a.test b.test:81"),
        ("https://a.test/,http://b.test", "a.test", "b.test"),
        ("bücher.test", "bücher.test", "bucher.test"),
        ("<local>,[,:,/,.,::/200,192.0.2.0/x,a.test:port,fe80::1%eth0", "", "a.test 192.0.2.1 [fd00::1]"),
        (
            "",
            "localhost a.localhost 127.8.9.10 127.1 [::1] [::ffff:127.0.0.2] 0.0.0.0",
            "127.a.test 128.0.0.1",
        ),
    ],
)
def test_no_proxy(no_proxy, exempt, proxied):
    for name in ("NO_PROXY", "no_proxy"):
        variables = {"HTTPS_PROXY": "proxy.test", name: no_proxy}
        hosts = f"{exempt} {proxied}".split()
        taken = [host for host in hosts if proxy_variable(httpx.URL(f"https://{host}/v1"), variables)]
        assert taken == proxied.split()


def test_the_nearest_proxy_variable_wins():
    variables = dict.fromkeys(("HTTP_PROXY", "ALL_PROXY", "HTTPS_PROXY", "https_proxy"), "proxy.test")
    for winner in ("https_proxy", "HTTPS_PROXY", "ALL_PROXY", None):
        assert proxy_variable(httpx.URL("https://a.test"), variables) == winner
        variables.pop(winner, None)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """A folder with a key, and its certificate under the name that OpenSSL looks for."""
    need("openssl")
    folder = tmp_path_factory.mktemp("authority")
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out ca.pem "
        f"-subj /CN=test -addext subjectAltName=DNS:{NAME},IP:127.0.0.1".split()
    )
    run(["openssl", "rehash", "."])
    return folder


@contextmanager
def relay(port, *, authority=None, heads=None):
    """Passes bytes on to a port of loopback: behind TLS with `authority`, and as a proxy with `heads`."""
    if authority:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(authority / "ca.pem", authority / "key")

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) if authority else self.request as near,
                socket.create_connection(("127.0.0.1", port)) as far,
            ):
                if heads is not None:
                    heads.append(near.recv(65536).decode())
                    near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                while data := (ready := select.select([near, far], [], [])[0][0]).recv(65536):
                    (far if ready is near else near).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@pytest.fixture
def tls_port(authority):
    with (
        ModelServer(lambda _: "hello") as server,
        relay(httpx.URL(server.url).port, authority=authority) as port,
    ):
        yield port


def ask(folder, dotenv, url, **environment):
    (folder / ".env").write_text(dotenv)
    settings = resolve(Sources({"base_url": url, "retries": "0"}, environment, {}, (), folder))
    with closing(Means(settings)) as means:
        return means.client.complete(means.endpoints.model("one"), HELLO).text


def get(url, **variables):
    with closing(Network(variables)) as network:
        return network.run(lambda http: http.get(url))


@pytest.mark.parametrize(
    "line",
    [
        "SSL_CERT_FILE={}/ca.pem",
        "SSL_CERT_DIR={}",
        "REQUESTS_CA_BUNDLE={}/ca.pem",
        "REQUESTS_CA_BUNDLE={}",
        "CURL_CA_BUNDLE={}/ca.pem",
    ],
)
def test_certificates_count_from_dotenv(tmp_path, authority, tls_port, line):
    assert ask(tmp_path, line.format(authority), f"https://127.0.0.1:{tls_port}/v1") == "hello"


def test_an_unknown_certificate_is_not_trusted(tmp_path, tls_port):
    for variables in ({}, {"SSL_CERT_DIR": str(tmp_path)}):
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            get(f"https://127.0.0.1:{tls_port}", **variables)


@pytest.mark.parametrize("scheme", ["", "https://"])
def test_a_proxy_counts_from_dotenv_and_is_passed_by_where_told(
    tmp_path, authority, tls_port, monkeypatch, scheme
):
    heads, url = [], f"https://{NAME}:{tls_port}/v1"
    with relay(tls_port, authority=authority if scheme else None, heads=heads) as port:
        dotenv = f"HTTPS_PROXY={scheme}me:word@127.0.0.1:{port}\nSSL_CERT_FILE={authority}/ca.pem"
        assert ask(tmp_path, dotenv, url, NO_PROXY="fd00::/8") == "hello"
        assert heads[-1].startswith(f"CONNECT {NAME}:{tls_port} ") and "Basic bWU6d29yZA==" in heads[-1]
        heads.clear()
        look_up = socket.getaddrinfo
        monkeypatch.setattr(
            socket, "getaddrinfo", lambda _, *rest, **more: look_up("127.0.0.1", *rest, **more)
        )
        assert ask(tmp_path, dotenv, url, NO_PROXY="fd00::/8, .test") == "hello"
        assert not heads


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("SSL_CERT_FILE", "missing.pem", "No such file"),
        ("SSL_CERT_DIR", "missing", "No such file"),
        ("REQUESTS_CA_BUNDLE", __file__, "no certificate"),
        ("HTTPS_PROXY", "ftp://me:SECRET@127.0.0.1:1", "must look like"),
        ("https_proxy", "http://me:SECRET@127.0.0.1:port", "must look like"),
        ("https_proxy", "127.0.0.1:99999", "must look like"),
        ("ALL_PROXY", "http://", "must look like"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_variable_is_named_when_it_is_needed(tmp_path, name, value, cause):
    with pytest.raises(UsageError, match=rf"\${name} .*{cause}") as refusal:
        ask(tmp_path, f"{name}={value}", f"https://{NAME}/v1")
    assert "SECRET" not in str(refusal.value)
    with ModelServer(lambda _: "hello") as server:
        assert ask(tmp_path, f"{name}={value}", server.url) == "hello"
