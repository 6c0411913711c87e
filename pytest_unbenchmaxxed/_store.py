"""The only code that reads and writes `.private/`. docs/storage.md gives the layout."""

import json
import os
import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypeVar

from pytest_unbenchmaxxed._errors import Halt, UsageError
from pytest_unbenchmaxxed._records import Attempt, Manifest, Record, Reply, Result, Submission, Task
from pytest_unbenchmaxxed._seeds import derive

FORMAT = 1
R = TypeVar("R", bound=Record)


class StoredTask(Record):
    version: int
    """The category's version of the task's data."""
    task: Task


class Command(Record):
    """The settings that a bare `--ubx-suite ID` resumes."""

    settings: dict[str, str] = {}


class Journal(Record):
    """The paid replies of a task or answer that is not finished yet, by a digest of each request."""

    replies: dict[str, Reply] = {}


class Misses(Record):
    """The items that did not pass when they last ran, for `--lf`."""

    items: tuple[str, ...] = ()


class Seen(Record):
    """An endpoint that some of the suite was sent to."""

    endpoint: str
    data_collection: bool = False


def new_suite_id() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}-{secrets.token_hex(4)}"


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def suite(self, suite_id: str) -> "Suite":
        return Suite(self.root / "suites" / suite_id)

    def suites(self) -> list["Suite"]:
        return [Suite(path.parent) for path in sorted(self.root.glob("suites/*/manifest.json"))]

    def find(self, wanted: str) -> "Suite":
        saved = self.suites()
        if not saved:
            raise UsageError(
                f"no suite {wanted!r}: {self.root} holds none; make one with --ubx-generate, "
                "or name another --ubx-private-dir"
            )
        if wanted.lower() == "latest":
            last_day = saved[-1].id.rpartition("-")[0]
            return max((s for s in saved if s.id.startswith(last_day)), key=lambda s: s.manifest().made)
        for suite in saved:
            if suite.id == wanted.lower():
                return suite
        raise UsageError(
            f"no suite {wanted!r} in {self.root}: `pytest --ubx-list suites` names the saved ones"
        )

    def relatives(self, manifest: Manifest) -> list["Suite"]:
        """The other suites that share its tasks: subsets, and the suite that they were cut from."""
        found = []
        for suite in self.suites():
            if suite.id == manifest.id:
                continue
            with suppress(UsageError):  # Another suite's damage need not stop this one.
                other = suite.manifest()
                if (other.seed, other.created) == (manifest.seed, manifest.created):
                    found.append(suite)
        return found

    def save_complaint(self, text: str) -> Path:
        """Why a user's task file is broken. It quotes the task, so it cannot be printed."""
        self.create()
        path = self.root / "suites" / "broken-task.txt"
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
        return path

    def create(self) -> None:
        """Make the folder, readable by its owner only and ignored by git."""
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # In a folder that has another use, such as `src`, only our own part is closed and ignored.
            ours = self.root.name == ".private" or set(os.listdir(self.root)) <= {"suites", ".gitignore"}
            for folder in [self.root] * ours + [self.root / "suites"]:
                folder.mkdir(mode=0o700, exist_ok=True)
                folder.chmod(0o700)
                if not (folder / ".gitignore").exists():
                    _write_atomically(folder / ".gitignore", "*\n")
        except OSError as error:
            raise UsageError(
                f"cannot write {self.root}: {error.strerror}; name another --ubx-private-dir"
            ) from None


class Suite:
    """One suite's folder. Each record is a file of its own, written whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name

    @contextmanager
    def locked(
        self, work: Literal["paying", "reporting"], on_wait: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """Keep a second run from doing the same work. The lock ends with its process."""
        from filelock import FileLock, Timeout

        self.folder.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(self.folder / f"{work}.lock", mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def exists(self) -> bool:
        return (self.folder / "manifest.json").exists()

    def manifest(self) -> Manifest:
        return _read(self.folder / "manifest.json", Manifest, "restore it from a backup")

    def save_manifest(self, manifest: Manifest) -> None:
        self._save("manifest", manifest)

    def command(self) -> dict[str, str]:
        return (self._load("command", Command) or Command()).settings

    def save_command(self, settings: Mapping[str, str]) -> None:
        self._save("command", Command(settings=dict(settings)))

    def has_task(self, slot: int) -> bool:
        return (self.folder / f"tasks/t{slot:02}.json").exists()

    def task(self, slot: int) -> StoredTask:
        return _read(self.folder / f"tasks/t{slot:02}.json", StoredTask, "restore it from a backup")

    def save_task(self, slot: int, task: StoredTask) -> None:
        self._save(f"tasks/t{slot:02}", task)

    def attempts(self) -> list[Attempt]:
        return sorted(self._load_all("attempts", Attempt), key=lambda each: (each.slot, each.number))

    def save_attempt(self, attempt: Attempt) -> None:
        self._save(f"attempts/t{attempt.slot:02}-{attempt.number}", attempt)

    def answer(self, key: str) -> Submission | None:
        return self._load(f"answers/{key}", Submission)

    def save_answer(self, key: str, submission: Submission) -> None:
        self._save(f"answers/{key}", submission)

    def copy_answers(self, other: "Suite", keys: Iterable[str]) -> None:
        """Those that this suite lacks."""
        for key in keys:
            if not (self.folder / f"answers/{key}.json").exists() and (submission := other.answer(key)):
                self.save_answer(key, submission)

    def set_answer_aside(self, key: str) -> None:
        """Take an answer out of use. It was paid for, so it is kept."""
        if submission := self.answer(key):
            self._save(f"replaced/{key}-{secrets.token_hex(4)}", submission)
            (self.folder / f"answers/{key}.json").unlink()

    def journal(self, key: str) -> dict[str, Reply]:
        return dict((self._load(f"journals/{key}", Journal) or Journal()).replies)

    def save_journal(self, key: str, replies: dict[str, Reply]) -> None:
        self._save(f"journals/{key}", Journal(replies=replies))

    def drop_journal(self, key: str) -> None:
        (self.folder / f"journals/{key}.json").unlink(missing_ok=True)

    def results(self) -> list[Result]:
        return sorted(self._load_all("results", Result), key=lambda result: result.finished)

    def save_result(self, result: Result) -> None:
        self._save(f"results/{result.contestant.id}", result)

    def misses(self) -> set[str]:
        return set((self._load("misses", Misses) or Misses()).items)

    def save_misses(self, items: set[str]) -> None:
        self._save("misses", Misses(items=tuple(sorted(items))))

    def endpoints_seen(self) -> int:
        return len(list(self.folder.glob("seen/*.json")))

    def copy_exposure(self, other: "Suite") -> None:
        for path in other.folder.glob("seen/*.json"):
            self._note_seen(f"seen/{path.stem}", _read(path, Seen))

    def privacy_relaxed(self) -> bool:
        return any(seen.data_collection for seen in self._load_all("seen", Seen))

    def mark_seen(self, name: str, url: str, *, data_collection: bool) -> None:
        self._note_seen(f"seen/{derive(url)}", Seen(endpoint=name, data_collection=data_collection))

    def _note_seen(self, file: str, seen: Seen) -> None:
        known = self._load(file, Seen)
        if known is None or seen.data_collection > known.data_collection:
            self._save(file, seen)

    def _load(self, name: str, kind: type[R]) -> R | None:
        path = self.folder / f"{name}.json"
        return _read(path, kind) if path.exists() else None

    def _load_all(self, folder: str, kind: type[R]) -> list[R]:
        return [_read(path, kind) for path in self.folder.glob(f"{folder}/*.json")]

    def _save(self, name: str, record: Record) -> None:
        path = self.folder / f"{name}.json"
        text = json.dumps({"format": FORMAT, "record": record.model_dump()}, default=datetime.isoformat)
        try:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            _write_atomically(path, text)
        except OSError as error:
            raise Halt(f"cannot save to the private folder: {error.strerror}") from None


def _read(path: Path, kind: type[R], fix: str = "restore it, or delete it to have it made again") -> R:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise UsageError(
                f"{path} has format {content['format']}, and this version reads up to {FORMAT}: "
                "upgrade pytest-unbenchmaxxed"
            )
        return kind.model_validate(content["record"])
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError):
        raise UsageError(f"{path} is damaged: {fix}") from None


def _write_atomically(path: Path, text: str) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
