"""One piece of code and its calls, over as many children as it wears out."""

import json

from pytest_unbenchmaxxed._sandbox.inside import wire
from pytest_unbenchmaxxed._sandbox.inside.child import Child, Stopped
from pytest_unbenchmaxxed._sandbox.inside.sources import NodeSource, PythonSource
from pytest_unbenchmaxxed._sandbox.limits import LOAD_SECONDS

Outcome = tuple[str, float, str, str]
"""The fields of a `Call`."""

_STATUSES = {
    wire.OK: "ok",
    wire.OK_BUT_BUSY: "ok",
    wire.INVALID: "invalid",
    wire.CRASH: "crash",
    wire.MEMORY: "memory",
}
_SMALL_INPUT_BYTES = 4096
# Moving data is not the test's time. But the child could do its work meanwhile, so what these allowances
# do not cover is charged.
_TRANSFER_SECONDS = 0.05
_DECODE_SECONDS_PER_BYTE = 2.5e-7
_ENCODE_SECONDS_PER_BYTE = 5e-7
_MAX_ENCODE_SECONDS = 15.0


class Job:
    def __init__(self, source: PythonSource | NodeSource, code: str, function: str, language: str) -> None:
        self.shortage = source.shortage
        self.language = language
        self.child: Child | None = None
        self.load_failure: Outcome | None = None
        self._source = source
        self._program = json.dumps([code, function]).encode()

    def call(self, text: str, limit: float) -> Outcome:
        try:
            child = self.child or self._load()
        except Stopped as stop:
            self.end()
            self.load_failure = (stop.status, 0.0, "", f"while loading: {stop.detail}")
            return self.load_failure
        was_used, child.is_used = child.is_used, True
        try:
            return self._call(child, text.encode(), limit)
        except Stopped as stop:
            self.end()
            # Earlier tests may have filled the memory or spoilt the channel. That must not cost this one.
            if was_used and stop.status != "timeout":
                return self.call(text, limit)
            return stop.status, limit if stop.status == "timeout" else 0.0, "", stop.detail

    def end(self) -> None:
        if self.child:
            child, self.child = self.child, None
            child.kill()

    def _load(self) -> Child:
        self.child = self._source.new_child()
        kind, body, _ = self.child.exchange(wire.LOAD, self._program, LOAD_SECONDS)
        if kind != wire.OK:
            raise _stop(kind, body)
        return self.child

    def _call(self, child: Child, data: bytes, limit: float) -> Outcome:
        overrun = 0.0
        if len(data) > _SMALL_INPUT_BYTES:
            allowance = _TRANSFER_SECONDS + len(data) * _DECODE_SECONDS_PER_BYTE
            kind, body, spent = child.exchange(wire.PREPARE, data, allowance + limit)
            if kind != wire.OK:
                raise _stop(kind, body)
            data, overrun = b"", max(spent - allowance, 0)
        kind, body, seconds = child.exchange(wire.CALL, data, limit)
        if kind == wire.DEEP:
            kind, body, spent = _go_deeper(child, limit - seconds)
            seconds += spent
        if kind == wire.RETURNED:
            kind, body, spent = child.exchange(wire.FETCH, b"", _MAX_ENCODE_SECONDS + limit)
            # Freeing what a call built takes less than building it did.
            overrun += max(spent - _TRANSFER_SECONDS - len(body) * _ENCODE_SECONDS_PER_BYTE - seconds, 0)
        return self._outcome(kind, body, seconds + overrun, limit)

    def _outcome(self, kind: bytes, body: bytes, seconds: float, limit: float) -> Outcome:
        status = _STATUSES.get(kind)
        if status is None or status == "memory":
            raise _stop(kind, body)
        if kind == wire.OK_BUT_BUSY:
            self.end()
        if status != "ok":
            return status, seconds, "", _printable(body)
        if seconds > limit:
            return "timeout", seconds, "", "over the limit of CPU time"
        return status, seconds, body.decode("ascii", "replace"), ""


def _go_deeper(child: Child, limit: float) -> tuple[bytes, bytes, float]:
    try:
        return child.exchange(wire.CALL, b"", limit)
    except Stopped as stop:
        if stop.status != "timeout":
            raise
        raise Stopped("crash", "RecursionError: out of time, deep in recursion") from None


def _stop(kind: bytes, body: bytes) -> Stopped:
    return Stopped("memory" if kind == wire.MEMORY else "crash", _printable(body))


def _printable(detail: bytes) -> str:
    text = detail[:500].decode(errors="replace")
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
