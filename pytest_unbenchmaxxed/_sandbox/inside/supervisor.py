"""Holds the jobs and answers the host's requests, one at a time, until the host closes the pipe or dies."""

import json
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from typing import Any

from pytest_unbenchmaxxed._sandbox.inside import linux, node_files, wire
from pytest_unbenchmaxxed._sandbox.inside.children import Child, NodeSource, PythonSource, Stopped
from pytest_unbenchmaxxed._sandbox.inside.confinement import Confinement
from pytest_unbenchmaxxed._sandbox.inside.wire import SandboxFailure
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

# After this long the host gets what there is, and may abandon the rest.
_SLICE_SECONDS = 0.01
_FIRST_BATCH = 32
_STACK_BYTES = 512 * 2**20


class Job:
    def __init__(
        self, source: PythonSource | NodeSource, code: str, function: str, language: str, batched: bool
    ) -> None:
        self.shortage = source.shortage
        self.language = language
        self.child: Child | None = None
        self.load_failure: Outcome | None = None
        self._source = source
        self._program = json.dumps([code, function]).encode()
        self._batch_size = _FIRST_BATCH if batched and language == "python" else 0

    def advance(self, tests: list[tuple[str, float]], start: int) -> list[Outcome]:
        """The outcome of the test at `start`, and perhaps of some after it."""
        text, limit = tests[start]
        texts = []
        for each, own_limit in tests[start : start + self._batch_size]:
            if own_limit != limit or len(each) > _SMALL_INPUT_BYTES or "\n" in each:
                break
            texts.append(each)
        outcomes = self._call_first(texts or [text], limit)
        if self._batch_size:  # What the child does not get to is sent again.
            self._batch_size = 2 * len(outcomes)
        return outcomes

    def _call_first(self, texts: list[str], limit: float) -> list[Outcome]:
        try:
            child = self.child or self._load()
        except Stopped as stop:
            self.end()
            self.load_failure = (stop.status, 0.0, "", f"while loading: {stop.detail}")
            return [self.load_failure]
        was_used, child.is_used = child.is_used, True
        quick: list[Outcome] = []
        try:
            if len(texts) == 1:
                return [self._call(child, texts[0].encode(), limit)]
            last = self._call_batch(child, texts, limit, quick)
            return [*quick, last]
        except Stopped as stop:
            self.end()
            # Earlier tests may have filled the memory or spoilt the channel. That must not cost this one.
            if (was_used or quick) and stop.status != "timeout":
                return quick + self._call_first([texts[len(quick)]], limit)
            return [*quick, (stop.status, limit if stop.status == "timeout" else 0.0, "", stop.detail)]

    def end(self) -> None:
        if self.child:
            child, self.child = self.child, None
            child.kill()

    def _load(self) -> Child:
        self.child = self._source.new_child()
        order = wire.LOAD_FOR_BATCHES if self._batch_size else wire.LOAD
        kind, body, _ = self.child.exchange(order, self._program, LOAD_SECONDS)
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
        return self._finish(child, *child.exchange(wire.CALL, data, limit), limit, overrun)

    def _call_batch(self, child: Child, texts: list[str], limit: float, quick: list[Outcome]) -> Outcome:
        """The whole batch has one test's limit, so no test has more. Fills `quick` even if it raises."""
        seconds = 0.0
        try:
            kind, body, seconds = child.exchange(wire.BATCH, "\n".join(texts).encode(), limit)
        finally:
            values = child.empty_tray()[: len(texts) - 1]
            share = min(seconds, wire.BATCH_SECONDS) / (len(values) + 1)
            quick += [("ok", share, value, "") for value in values]
        return self._finish(child, kind, body, seconds - share * len(values), limit)

    def _finish(
        self, child: Child, kind: bytes, body: bytes, seconds: float, limit: float, overrun: float = 0.0
    ) -> Outcome:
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


def main(settings: dict[str, Any]) -> None:
    os.chdir("/")
    linux.hide_memory()
    linux.cap(resource.RLIMIT_STACK, _STACK_BYTES)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with suppress(EOFError, BrokenPipeError):
        try:
            Supervisor(settings).serve()
        except SandboxFailure as error:
            _reply(str(error))
        except OSError as error:
            _reply(f"the system said: {error.strerror}")
    if settings["kind"] == "none":  # Unconfined code may have started processes.
        os.killpg(0, signal.SIGKILL)


def _reply(message: object) -> None:
    sys.stdout.buffer.write(wire.pack(message))
    sys.stdout.buffer.flush()


class Supervisor:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._confinement = Confinement(settings["kind"])
        self._jobs: dict[int, Job] = {}
        self._pythons: dict[int, PythonSource] = {}
        self._node: NodeSource | None = None

    def serve(self) -> None:
        try:
            with open(0, "rb", closefd=False) as host:
                while True:
                    self._answer(**wire.unpack(host))
        finally:
            for job in self._jobs.values():
                with suppress(OSError):
                    job.end()
            for source in self._pythons.values():
                source.close()

    def _answer(
        self,
        number: int,
        program: dict[str, Any],
        tests: list[tuple[str, float]],
        remaining: int,
        abandoned: list[int],
    ) -> None:
        for other in self._jobs.keys() & abandoned:
            self._jobs.pop(other).end()
        if number not in self._jobs:
            self._jobs[number] = self._new_job(**program)
        job = self._jobs[number]
        self._hide_others_from(job)
        if job.child:
            job.child.resume()
        outcomes = _run_slice(job, tests, remaining)
        if job.child and len(outcomes) < remaining:
            job.child.pause()
        _reply((outcomes, job.shortage))
        # The host has work to do meanwhile.
        if len(outcomes) == remaining:
            self._jobs.pop(number).end()
        for source in self._pythons.values():
            source.restock()

    def _hide_others_from(self, job: Job) -> None:
        """Without Landlock /proc is open, and a paused Node, unlike a fork, does not hide its memory."""
        if self._confinement.has_seccomp and not self._confinement.has_landlock:
            for other in self._jobs.values():
                if other is not job and other.language == "javascript":
                    other.end()

    def _new_job(
        self, code: str, function: str, language: str, hash_seed: int, node: list[str], batched: bool
    ) -> Job:
        source = self._python(hash_seed) if language == "python" else self._javascript(node)
        return Job(source, code, function, language, batched)

    def _python(self, hash_seed: int) -> PythonSource:
        if hash_seed not in self._pythons:
            self._pythons[hash_seed] = PythonSource(self._confinement, self._settings["modules"], hash_seed)
        return self._pythons[hash_seed]

    def _javascript(self, files: list[str]) -> NodeSource:
        if not self._node:
            if not (files := files or node_files.find()):
                raise SandboxFailure(
                    f"{node_files.MISSING} in the image: add it, or leave out the javascript category"
                )
            self._node = NodeSource(self._confinement, files, self._settings["node_runner"])
        return self._node


def _run_slice(job: Job, tests: list[tuple[str, float]], remaining: int) -> list[Outcome]:
    outcomes: list[Outcome] = []
    deadline = time.monotonic() + _SLICE_SECONDS
    while len(outcomes) < len(tests):
        outcomes += job.advance(tests, len(outcomes))
        if job.load_failure:
            return outcomes + [job.load_failure] * (remaining - len(outcomes))
        if time.monotonic() > deadline:
            break
    return outcomes
