"""Hands workers whole answers, in linear time."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import pytest
from xdist.remote import Producer
from xdist.scheduler import LoadScheduling
from xdist.workermanage import WorkerController


class AnswerScheduling(LoadScheduling):
    def __init__(
        self,
        config: pytest.Config,
        log: Producer,
        begin: Callable[[Sequence[str]], None],
        is_judged: Callable[[str], bool],
    ) -> None:
        """`begin` runs once, when all workers agree on the items and before any gets one."""
        super().__init__(config, log)
        self._begin = begin
        self._is_judged = is_judged
        self._answers: list[str] = []

    def schedule(self) -> None:
        if self.collection is None:
            if not self._check_nodes_have_same_collection():
                return
            self.collection = next(iter(self.node2collection.values()))
            self._begin(self.collection)
            self._answers = [nodeid.rpartition("-h")[0] for nodeid in self.collection]
            self.pending[:] = range(len(self.collection))
            for node in self.nodes:
                self._send_answer(node)
        for node in self.nodes:
            self.check_schedule(node)

    def check_schedule(self, node: WorkerController, duration: float = 0) -> None:
        """Keeps one answer queued behind the running one, so that a worker never waits."""
        if node.shutting_down or node not in self.node2collection:
            return
        queued = self.node2pending[node]
        while self.pending and (not queued or self._answers[queued[0]] == self._answers[queued[-1]]):
            self._send_answer(node)

    def remove_node(self, node: WorkerController) -> str | None:
        """A worker may die between reporting a test and saying that it is done with it."""
        queued = self.node2pending[node]
        if queued and self.collection and self._is_judged(self.collection[queued[0]]):
            queued.pop(0)
        return super().remove_node(node)

    def _send_answer(self, node: WorkerController) -> None:
        pending, answers, size = self.pending, self._answers, 0
        while size < len(pending) and answers[pending[size]] == answers[pending[0]]:
            size += 1
        # The node may have died with its last events still queued. Its items come back when that is seen.
        with suppress(OSError):
            self._send_tests(node, size)
