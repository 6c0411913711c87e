"""Answers the host's requests, one at a time, until the host closes the pipe or dies."""

import os
import resource
import signal
import sys
import time
from contextlib import suppress
from typing import Any

from pytest_unbenchmaxxed._sandbox.inside import linux, wire
from pytest_unbenchmaxxed._sandbox.inside.confinement import Confinement
from pytest_unbenchmaxxed._sandbox.inside.job import Job, Outcome
from pytest_unbenchmaxxed._sandbox.inside.sources import NodeSource, PythonSource
from pytest_unbenchmaxxed._sandbox.inside.wire import ServerError

# After this long the host gets what there is, and may abandon the rest.
_SLICE_SECONDS = 0.01
_STACK_BYTES = 512 * 2**20


def main(settings: dict[str, Any]) -> None:
    os.chdir("/")
    linux.hide_memory()
    linux.cap(resource.RLIMIT_STACK, _STACK_BYTES)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with suppress(EOFError, BrokenPipeError):
        try:
            Supervisor(settings).serve()
        except ServerError as error:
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
                    _reply(self._handle(**wire.unpack(host)))
        finally:
            for job in self._jobs.values():
                with suppress(OSError):
                    job.end()
            for source in self._pythons.values():
                source.close()

    def _handle(
        self,
        number: int,
        program: dict[str, Any],
        tests: list[tuple[str, float]],
        remaining: int,
        abandoned: list[int],
    ) -> tuple[list[Outcome], str]:
        for other in self._jobs.keys() & abandoned:
            self._jobs.pop(other).end()
        if number not in self._jobs:
            self._jobs[number] = self._new_job(**program)
        job = self._jobs[number]
        self._hide_others_from(job)
        if job.child:
            job.child.resume()
        outcomes = _run_slice(job, tests, remaining)
        if len(outcomes) == remaining:
            self._jobs.pop(number).end()
        elif job.child:
            job.child.pause()
        return outcomes, job.shortage

    def _hide_others_from(self, job: Job) -> None:
        """Without Landlock /proc is open, and a paused Node, unlike a fork, does not hide its memory."""
        if self._confinement.has_seccomp and not self._confinement.has_landlock:
            for other in self._jobs.values():
                if other is not job and other.language == "javascript":
                    other.end()

    def _new_job(self, code: str, function: str, language: str, hash_seed: int, node: list[str]) -> Job:
        source = self._python(hash_seed) if language == "python" else self._javascript(node)
        return Job(source, code, function, language)

    def _python(self, hash_seed: int) -> PythonSource:
        if hash_seed not in self._pythons:
            self._pythons[hash_seed] = PythonSource(self._confinement, self._settings["modules"], hash_seed)
        return self._pythons[hash_seed]

    def _javascript(self, files: list[str]) -> NodeSource:
        if not self._node:
            from pytest_unbenchmaxxed._sandbox.inside import node_files  # Slow to import.

            if not (files := files or node_files.find()):
                raise ServerError(
                    f"{node_files.MISSING} in the image: add it, or leave out the javascript category"
                )
            self._node = NodeSource(self._confinement, files, self._settings["node_runner"])
        return self._node


def _run_slice(job: Job, tests: list[tuple[str, float]], remaining: int) -> list[Outcome]:
    outcomes: list[Outcome] = []
    deadline = time.monotonic() + _SLICE_SECONDS
    for text, limit in tests:
        outcomes.append(job.call(text, limit))
        if job.load_failure:
            return outcomes + [job.load_failure] * (remaining - len(outcomes))
        if time.monotonic() > deadline:
            break
    return outcomes
