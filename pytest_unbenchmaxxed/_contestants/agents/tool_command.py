"""./tool NAME '{"argument": value}' calls one of the task's tools, and prints its result."""

import socket
import sys


def main(address: str) -> None:
    if len(sys.argv) not in (2, 3) or sys.argv[1].startswith("-"):
        sys.exit(f"No call was made. {__doc__}")
    host, port = address.split(":")
    body = "\n".join(sys.argv[1:]).encode(errors="replace")
    with socket.create_connection((host, int(port))) as server:
        server.sendall(b"POST /tool HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        sys.stdout.buffer.write(server.makefile("rb").read().partition(b"\r\n\r\n")[2] + b"\n")
