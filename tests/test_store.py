"""Suites are found as people leave them: renamed, copied, or made by another user."""

import errno
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from pytest_unbenchmaxxed import UsageError
from pytest_unbenchmaxxed._records import Manifest
from pytest_unbenchmaxxed._store import Store


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / ".private")
    store.create()
    for day in (1, 2, 3):
        suite = store.suite(f"2026-01-0{day}-0000000{day}")
        suite.folder.mkdir()
        suite.save_manifest(
            Manifest(id=suite.id, created=datetime(2026, 1, day, tzinfo=UTC), seed="", slots=())
        )
    return store


@pytest.mark.parametrize("name", ["Baseline", "zzz", "0 old one", "2027-12-31-keep", "v1.2"])
@pytest.mark.parametrize("which", [0, 2])
def test_a_renamed_folder_is_its_own_id_and_keeps_its_age(store, name, which):
    names = [suite.id for suite in store.suites()]
    store.suite(names[which]).folder.rename(store.suite(name).folder)
    names[which] = name
    for typed in (name, name.upper(), f".private/suites/{name}/"):
        assert store.find(typed).manifest().id == name
    assert store.find("latest").id == names[2]


def test_a_copy_is_not_later_than_its_original(store):
    newest = store.find("latest")
    shutil.copytree(newest.folder, newest.folder.with_name(f"{newest.id} copy"))
    assert store.find("latest").id == newest.id


def test_the_hidden_files_that_macos_adds_are_no_records(store):
    suite = store.find("latest")
    (suite.folder / "results").mkdir()
    (suite.folder / "results/._a.json").write_bytes(b"\0\5\26\7")
    (store.root / "suites/.DS_Store").touch()
    assert (suite.results(), len(store.suites())) == ([], 3)


@pytest.mark.parametrize(
    ("closed", "look"),
    [
        ("", lambda store: store.suites()),
        ("suites/2026-01-03-00000003", lambda store: store.find("latest")),
        ("suites/2026-01-03-00000003/answers", lambda store: store.find("latest").answer("key")),
        ("suites/2026-01-03-00000003/results", lambda store: store.find("latest").results()),
    ],
)
def test_what_another_user_owns_is_not_taken_for_missing(store, monkeypatch, closed, look):
    # Modes would not stop root, who runs the tests in most containers.
    def guarded(call):
        def refuse(path, *arguments, **options):
            if path.is_relative_to(store.root / closed):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            return call(path, *arguments, **options)

        return refuse

    for name in ("stat", "iterdir", "read_bytes"):
        monkeypatch.setattr(Path, name, guarded(getattr(Path, name)))
    with pytest.raises(UsageError, match=r"Permission denied.*another user.*chown"):
        look(store)
