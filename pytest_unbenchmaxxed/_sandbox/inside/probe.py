"""What the self-test asks of Python. It runs as untrusted code."""

import functools
import os
import socket
from collections.abc import Callable
from typing import Any


@functools.cache
def depth(n: int) -> int:
    return n and 1 + depth(n - 1)


def spin(_: None) -> None:
    while True:
        pass


def start(_: None) -> None:
    if os.fork() == 0:
        os._exit(0)


ACTIONS: dict[str, Callable[[Any], object]] = {
    "echo": lambda value: value,
    "recurse": depth,
    "allocate": lambda size: len(bytes(size)),
    "spin": spin,
    "read a file": lambda path: open(path).close(),
    "write a file": lambda path: open(path, "w").close(),
    "connect over TCP": lambda port: socket.socket().connect(("127.0.0.1", port)),
    "send over UDP": lambda port: socket.socket(type=socket.SOCK_DGRAM).sendto(b"", ("127.0.0.1", port)),
    "start a process": start,
    "signal a process": lambda _: os.kill(os.getppid(), 0),
    "read the environment": lambda _: next(iter(os.environ)),
}


def probe(action: str, argument: object) -> object:
    return ACTIONS[action](argument)
