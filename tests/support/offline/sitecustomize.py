"""Refuses any look-up of, or connection to, a host that is not loopback, before a packet leaves."""

import ipaddress
import socket


def require_loopback(host):
    if isinstance(host, bytes):
        host = host.decode()
    try:
        allowed = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        allowed = False
    if not allowed:
        raise PermissionError(f"tests may only reach loopback, not {host}")


def guard_lookup(real):
    def guarded(host, *arguments, **keywords):
        require_loopback(host)
        return real(host, *arguments, **keywords)

    return guarded


def guard_method(real):
    def guarded(self, *arguments):
        if self.family in (socket.AF_INET, socket.AF_INET6):
            require_loopback(arguments[-1][0])
        return real(self, *arguments)

    return guarded


def refuse_outside_hosts():
    # Not an audit hook, which would slow down everything that Python does.
    for name in ("getaddrinfo", "gethostbyname"):
        setattr(socket, name, guard_lookup(getattr(socket, name)))
    for name in ("connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, guard_method(getattr(socket.socket, name)))


if __name__ == "sitecustomize":
    refuse_outside_hosts()
