"""What is paid for is saved first, and nothing is paid for once a save has failed."""

import errno
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from pytest_unbenchmaxxed import _store
from pytest_unbenchmaxxed._calls import Turnstile
from pytest_unbenchmaxxed._errors import Halt
from pytest_unbenchmaxxed._records import Answer, Submission
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._store import Suite
from tests.support.clients import HELLO, rig
from tests.support.journals import journalled_calls


@pytest.fixture
def disk(monkeypatch):
    """Fails as many saves as `disk.failures` says."""
    disk, replace, lock = SimpleNamespace(failures=0), os.replace, threading.Lock()

    def failing(source, target):
        with lock:
            if disk.failures:
                disk.failures -= 1
                raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    monkeypatch.setattr(_store, "JOURNAL_PAUSES", (0,) * 4)
    return disk


@pytest.mark.parametrize(("failures", "saved"), [(4, 4), (1000, 0)], ids=["for a moment", "for good"])
def test_no_call_starts_after_a_failed_save_and_paid_replies_are_tried_again(tmp_path, disk, failures, saved):
    suite, turnstile, together = Suite(tmp_path), Turnstile(4), threading.Barrier(4)
    first_failure = threading.Event()

    def respond(request):
        # One reply meets the full disk while three are in flight and eight wait at the turnstile.
        if together.wait(60):
            first_failure.wait(60)
        return "paid"

    def ask(key):
        try:
            journalled_calls(served.client, suite, key, turnstile).complete(model, HELLO)
        finally:
            first_failure.set()

    disk.failures = failures
    with rig(respond) as served, ThreadPoolExecutor(12) as pool:
        model = served.endpoints.model("acme/one")
        errors = [job.exception() for job in [pool.submit(ask, str(key)) for key in range(12)]]
    assert len(served.server.requests) == 4
    assert sum(len(suite.journal(str(key))) for key in range(12)) == saved
    assert [str(e) for e in errors if e] == ["cannot save to the private folder: No space left on device"] * (
        12 - saved
    )


def test_a_failed_save_of_any_record_stops_the_calls(tmp_path, disk):
    suite, disk.failures = Suite(tmp_path), 1
    with pytest.raises(Halt):
        suite.save_answer("other", Submission(answer=Answer()))
    with rig() as served, pytest.raises(Halt, match="No space left"):
        journalled_calls(served.client, suite).complete(served.endpoints.model("acme/one"), HELLO)
    assert not served.server.requests


def test_a_journal_in_one_file_is_used_and_added_to(tmp_path):
    with rig("second") as served:
        model = served.endpoints.model("acme/one")
        replies = {derive(0, model.label, HELLO, []): {"message": {"role": "assistant", "content": "first"}}}
        (tmp_path / "journals").mkdir()
        (tmp_path / "journals/key.json").write_text(json.dumps({"format": 1, "record": {"replies": replies}}))
        for _ in range(2):
            calls = journalled_calls(served.client, Suite(tmp_path))
            assert [calls.complete(model, HELLO).text for _ in range(2)] == ["first", "second"]
    assert len(served.server.requests) == 1
    calls.forget()
    assert not list((tmp_path / "journals").iterdir())


def test_a_failed_save_gives_up_the_reserved_room(tmp_path, disk, monkeypatch):
    suite = Suite(tmp_path)
    with (tmp_path / "reserve").open("w+b") as reserve:
        monkeypatch.setattr(_store.tempfile, "TemporaryFile", lambda dir: reserve)
        with suite.reserving_room():
            assert (tmp_path / "reserve").stat().st_size == _store.RESERVE_BYTES and not reserve.closed
            disk.failures = 1
            with pytest.raises(Halt):
                suite.save_misses(set())
            assert reserve.closed
