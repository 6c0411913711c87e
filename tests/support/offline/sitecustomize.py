"""Refuses any look-up of, or connection to, a host that is not loopback, before a packet leaves."""

import ipaddress
import sys


def is_loopback(host):
    if isinstance(host, bytes):
        host = host.decode()
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def guard(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not is_loopback(host):
        raise PermissionError(f"tests may only reach loopback, not {host}")


def refuse_outside_hosts():
    sys.addaudithook(guard)


if __name__ == "sitecustomize":
    refuse_outside_hosts()
