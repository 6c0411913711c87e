"""The only code that reads and writes `.private/`. docs/suites.md gives the layout."""

import errno
import json
import os
import re
import secrets
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock, Timeout

from pytest_unbenchmaxxed._errors import Halt, UsageError
from pytest_unbenchmaxxed._records import (
    Answer,
    Attempt,
    Look,
    Loss,
    Manifest,
    Record,
    Renewals,
    Reply,
    Result,
    Submission,
    Task,
    Usage,
)
from pytest_unbenchmaxxed._seeds import derive

FORMAT = 1
_OUR_NAME = re.compile(r"(\d{4}-\d\d-\d\d)-[0-9a-f]{8}")
_TIME = re.compile(rb'": ?"(\d{4}-[\d-]{5}T[\d:.]+)\+00:00"')
"""Of a manifest's `created`, or its subset's `made`."""
RESERVE_BYTES = 2 << 20
JOURNAL_PAUSES = (0.1, 0.4, 1.5, 3.0)
"""Seconds between the tries to save a paid reply."""
R = TypeVar("R", bound=Record)


class StoredTask(Record):
    version: int
    """The category's version of the task's data."""
    task: Task
    attachment: str = ""
    """The digest of the task's attachment, while that lies in a file of its own."""


class Attachment(Record):
    text: str


class Samples(Record):
    """A whole file of answers that were made elsewhere, by key."""

    answers: dict[str, Answer] = {}


class Reading(Record):
    """Which suite holds the tasks that were read from a data set's file, with their expected results."""

    suite: str
    unread: tuple[str, ...] = ()


class SavedCommand(Record):
    """The settings that a bare `--ubx-suite ID` resumes."""

    settings: dict[str, str] = {}


class PaidCall(Record):
    """An entry in the journal of a task or answer that is not finished yet."""

    request: str
    """A digest."""
    reply: Reply
    details: str = ""
    """For an agent: a digest of the dates, ids and the like that its request must repeat."""
    seconds: float = 0.0
    """For an agent: what the call added to its time."""


class WholeJournal(Record):
    """A journal as version 0.1.0 saved it: one file of replies, by the digest of each request."""

    replies: dict[str, Reply] = {}


class Misses(Record):
    """The items that did not pass when they last ran, for `--lf`."""

    items: tuple[str, ...] = ()


class Overruns(Record):
    """By model, the most that one call was billed above its worst case."""

    usd: dict[str, float] = {}


class Exposure(Record):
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
        """By name. One that cannot be read is among them, and says so when it is opened."""
        return list(filter(_may_exist, map(self.suite, sorted(_names_in(self.root / "suites")))))

    def find(self, wanted: str) -> "Suite":
        """`wanted` is a folder's name or path, or `latest`."""
        name, names = Path(wanted).name, sorted(_names_in(self.root / "suites"))
        alike = [each for each in names if each.lower() == name.lower()]
        if named := list(filter(_may_exist, map(self.suite, sorted(alike, key=name.__ne__)))):
            return named[0]
        if name.lower() == "latest" and (latest := self._latest(names)):
            return latest
        if not self.recent(1):
            raise UsageError(
                f"no suite {wanted!r}: {self.root} holds none; make one with --ubx-generate, "
                "or name another --ubx-private-dir"
            )
        raise UsageError(
            f"no suite {wanted!r} in {self.root}: `pytest --ubx-list suites` names the saved ones"
        )

    def _latest(self, names: list[str]) -> "Suite | None":
        """A name of ours tells the day, which saves reading most manifests. A copy yields to its original."""
        days = {name: match[1] for name in names if (match := _OUR_NAME.fullmatch(name))}
        last_day = next((days[name] for name in reversed(days) if _may_exist(self.suite(name))), "")
        times = {
            name: max(_TIME.findall(self._manifest_text(name)), default=b"")
            for name in names
            if days.get(name, last_day) == last_day
        }
        # One whose time is not found is opened, to learn it or to name the damage.
        wanted = (max(times.values(), default=b""), b"")
        last = filter(_may_exist, (self.suite(name) for name in times if times[name] in wanted))
        return max(last, key=lambda suite: (suite.manifest().made, suite.id in days), default=None)

    def _manifest_text(self, name: str) -> bytes:
        """To search, which costs a tenth of parsing. Empty if it cannot be read."""
        try:
            with open(f"{self.root}/suites/{name}/manifest.json", "rb", buffering=0) as file:
                return file.read()
        except OSError:
            return b""

    def recent(self, count: int) -> list["Suite"]:
        """About the newest ones, going by their names."""
        newest = (self.suite(name) for name in sorted(_names_in(self.root / "suites"), reverse=True))
        return list(islice(filter(_may_exist, newest), count))[::-1]

    def relatives(self, manifest: Manifest) -> list["Suite"]:
        """The other suites that share its tasks: subsets, and the suite that they were cut from."""
        found = []
        time_made = manifest.created.time().isoformat().encode()
        for name in sorted(set(_names_in(self.root / "suites")) - {manifest.id}):
            if time_made not in self._manifest_text(name):
                continue
            with suppress(UsageError):  # Another suite's damage need not stop this one.
                other = self.suite(name).manifest()
                if (other.seed, other.created) == (manifest.seed, manifest.created):
                    found.append(self.suite(name))
        return found

    def reading(self, key: str) -> Reading | None:
        path = self.root / "suites" / f".read-{key}"
        return _read(path, Reading) if os.path.isfile(path) else None

    def save_reading(self, key: str, reading: Reading) -> None:
        with suppress(OSError):  # The data set would only be read again.
            _write_atomically(self.root / "suites" / f".read-{key}", _as_text(reading))

    def survey(self, key: str) -> str | None:
        """What was learnt of a repository. One that is damaged is simply made again."""
        with suppress(UsageError):
            return _read(self.root / "suites" / f"survey-{key}.json", Attachment).text
        return None

    def save_survey(self, key: str, text: str) -> None:
        self.create()
        Suite(self.root / "suites")._save(f"survey-{key}", Attachment(text=text))

    def save_complaint(self, text: str) -> Path:
        """Why a user's task file is broken. It quotes the task, so it cannot be printed."""
        self.create()
        path = self.root / "suites" / "broken-task.txt"
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
        return path

    def add_to_log(self, name: str, text: str) -> Path:
        """As `Suite.add_to_log`, for a program that failed before there was a suite."""
        self.create()
        return _append(self.root / "suites" / f"{name}.log", text)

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
            raise _out_of_reach("write", self.root, error) from None


class Suite:
    """One suite's folder. Each record is a file of its own, written whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name
        self.resume_command = shlex.join(["pytest", "--ubx-suite", self.id])
        self._attachments: dict[str, str] = {}
        self._failed_save: str | None = None
        self._samples: dict[str, Samples] = {}
        self._give_up_reserve: Callable[[], None] = lambda: None

    @contextmanager
    def locked(
        self, work: Literal["paying", "reporting", "viewing"], on_wait: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """Keep a second run from doing the same work. The lock ends with its process."""
        lock = FileLock(self.folder / f"{work}.lock", mode=0o600)
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            lock.acquire()
        except OSError as error:
            raise _out_of_reach("write", self.folder, error) from None
        try:
            yield
        finally:
            lock.release()

    def exists(self) -> bool:
        return self._has("manifest")

    def require_writable(self) -> None:
        """A reply that could not be saved would be paid for and lost."""
        for folder in (self.folder, *filter(Path.is_dir, _listing(self.folder))):
            if not os.access(folder, os.W_OK | os.X_OK):
                raise _out_of_reach("write", folder, OSError(errno.EACCES, os.strerror(errno.EACCES)))

    def manifest(self) -> Manifest:
        """Its id is the folder's name, whatever that was when it was saved."""
        saved = _read(self.folder / "manifest.json", Manifest, "restore it from a backup")
        return saved.model_copy(update={"id": self.id})

    def save_manifest(self, manifest: Manifest) -> None:
        self._save("manifest", manifest)

    def command(self) -> dict[str, str]:
        return (self._load("command", SavedCommand) or SavedCommand()).settings

    def save_command(self, settings: Mapping[str, str]) -> None:
        self._save("command", SavedCommand(settings=dict(settings)))

    def has_task(self, slot: int) -> bool:
        return self._has(f"tasks/t{slot:02}")

    def task(self, slot: int) -> StoredTask:
        stored = _read(self.folder / f"tasks/t{slot:02}.json", StoredTask, "restore it from a backup")
        if not stored.attachment:
            return stored
        task = stored.task.model_copy(update={"attachment": self.attachment(stored.attachment)})
        return StoredTask(version=stored.version, task=task)

    def save_task(self, slot: int, task: StoredTask) -> None:
        if text := task.task.attachment:
            self.save_attachment(text)
            bare = task.task.model_copy(update={"attachment": ""})
            task = StoredTask(version=task.version, task=bare, attachment=derive(text))
        self._save(f"tasks/t{slot:02}", task)

    def attachment(self, digest: str) -> str:
        if digest not in self._attachments:
            path = self.folder / f"attachments/{digest}.json"
            self._attachments[digest] = _read(path, Attachment, "restore it from a backup").text
        return self._attachments[digest]

    def save_attachment(self, text: str) -> None:
        if not self._has(name := f"attachments/{derive(text)}"):
            self._save(name, Attachment(text=text))

    def attempts(self) -> list[Attempt]:
        return sorted(self._load_all("attempts", Attempt), key=lambda each: (each.slot, each.number))

    def save_attempt(self, attempt: Attempt) -> None:
        self._save(f"attempts/t{attempt.slot:02}-{attempt.number}", attempt)

    def has_answer(self, key: str) -> bool:
        return self._has(f"answers/{key}")

    def answer(self, key: str) -> Submission | None:
        """A key `CONTESTANT.NAME` may also be among that contestant's samples."""
        contestant, dot, _ = key.partition(".")
        if (saved := self._load(f"answers/{key}", Submission)) or not dot:
            return saved
        if contestant not in self._samples:
            self._samples[contestant] = self._load(f"samples/{contestant}", Samples) or Samples()
        answer = self._samples[contestant].answers.get(key)
        return Submission(answer=answer) if answer else None

    def save_samples(self, contestant: str, answers: dict[str, Answer]) -> None:
        if not self._has(f"samples/{contestant}"):
            self._save(f"samples/{contestant}", Samples(answers=answers))

    def save_answer(self, key: str, submission: Submission) -> None:
        self._save(f"answers/{key}", submission)

    def copy_answers(self, other: "Suite", keys: Iterable[str]) -> None:
        """Those that this suite lacks."""
        for key in keys:
            if not self.has_answer(key) and (submission := other.answer(key)):
                self.save_answer(key, submission)

    def rekey(self, old: str, new: str) -> None:
        """Move an answer, or the paid replies towards one, unless `new` has its own."""
        for place in ("answers/{}.json", "journals/{}.json", "journals/{}"):
            source, target = (self.folder / place.format(key) for key in (old, new))
            if source.exists() and not target.exists():
                source.rename(target)

    def set_answer_aside(self, key: str) -> None:
        """Take an answer out of use. It was paid for, so it is kept."""
        if submission := self.answer(key):
            self._save(f"replaced/{key}-{secrets.token_hex(4)}", submission)
            (self.folder / f"answers/{key}.json").unlink()

    def journal(self, key: str) -> list[PaidCall]:
        """Oldest first."""
        whole = self._load(f"journals/{key}", WholeJournal) or WholeJournal()
        calls = [PaidCall(request=request, reply=reply) for request, reply in whole.replies.items()]
        return calls + [_read(path, PaidCall) for path in _records_in(self.folder / "journals" / key)]

    def add_to_journal(self, key: str, number: int, call: PaidCall) -> None:
        """`number` gives the order. A failed save is tried again for some seconds, in case room is made."""
        name = f"journals/{key}/{number:06}-{secrets.token_hex(4)}"
        for pause in JOURNAL_PAUSES:
            with suppress(Halt):
                return self._save(name, call)
            time.sleep(pause)
        return self._save(name, call)

    def halt_after_failed_save(self) -> None:
        """Raise `Halt` if any save has failed, since a further reply could be paid for and lost."""
        if self._failed_save:
            raise Halt(self._failed_save)

    @contextmanager
    def reserving_room(self) -> Iterator[None]:
        """Hold some of the disk, and give it up at the first failed save, for the replies then in flight."""
        with ExitStack() as held:
            with suppress(OSError), ExitStack() as opened:
                file = opened.enter_context(tempfile.TemporaryFile(dir=self.folder))
                file.write(os.urandom(RESERVE_BYTES))  # Zeros take no room on a disk that compresses.
                file.flush()
                held.push(opened.pop_all())
                self._give_up_reserve = file.close
            yield

    def drop_journal(self, key: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder / "journals" / key)
        (self.folder / f"journals/{key}.json").unlink(missing_ok=True)

    def add_to_log(self, name: str, text: str) -> Path:
        """Keep what a program printed when it failed. It may quote a task, so it cannot be shown."""
        return _append(self.folder / "logs" / f"{name}.log", text)

    def unfinished_replies(self) -> list[Reply]:
        """The paid replies of tasks and answers that are not finished."""
        replies: list[Reply] = []
        for key in {path.stem for path in _listing(self.folder / "journals")}:
            with suppress(UsageError):  # Another run may be finishing it.
                replies += [call.reply for call in self.journal(key)]
        return replies

    def abandon_journal(self, key: str) -> None:
        """Drop replies that lead to no task or answer. What they cost stays in the suite's total."""
        if calls := self.journal(key):
            self.save_loss(Loss(usd=Usage.total([call.reply.usage for call in calls]).cost_usd))
        self.drop_journal(key)

    def overruns(self) -> dict[str, float]:
        return (self._load("overruns", Overruns) or Overruns()).usd

    def save_overruns(self, usd: dict[str, float]) -> None:
        if usd != self.overruns():
            with suppress(Halt):  # The next run would only learn them again.
                self._save("overruns", Overruns(usd=usd))

    def losses(self) -> list[Loss]:
        return self._load_all("losses", Loss)

    def save_loss(self, loss: Loss) -> None:
        self._save(f"losses/{secrets.token_hex(8)}", loss)

    def results(self) -> list[Result]:
        return sorted(self._load_all("results", Result), key=lambda result: result.finished)

    def save_result(self, result: Result) -> None:
        self._save(f"results/{result.contestant.id}", result)

    def drop_result(self, contestant: str) -> None:
        (self.folder / f"results/{contestant}.json").unlink(missing_ok=True)

    def looks(self) -> list[Look]:
        return sorted(self._load_all("looks", Look), key=lambda look: look.made)

    def save_look(self, look: Look) -> None:
        self._save(f"looks/{secrets.token_hex(8)}", look)

    def renewals(self) -> Renewals:
        return self._load("renewals", Renewals) or Renewals()

    def save_renewals(self, renewals: Renewals) -> None:
        self._save("renewals", renewals)

    def misses(self) -> set[str]:
        return set((self._load("misses", Misses) or Misses()).items)

    def save_misses(self, items: set[str]) -> None:
        self._save("misses", Misses(items=tuple(sorted(items))))

    @property
    def pages(self) -> Path:
        """The viewer's folder. All of it can be made again."""
        return self.folder / "view"

    def page_names(self) -> set[str]:
        return {path.name for path in _listing(self.pages)}

    def save_page(self, name: str, text: str) -> None:
        """`text` is ASCII."""
        try:
            self.pages.mkdir(mode=0o700, exist_ok=True)
            _write_atomically(self.pages / name, text)
        except OSError as error:
            raise _out_of_reach("write", self.pages, error) from None

    def drop_page(self, name: str) -> None:
        (self.pages / name).unlink(missing_ok=True)

    def endpoints_seen(self) -> list[str]:
        """A name for each address that was sent some of the suite."""
        return [seen.endpoint for seen in self._load_all("seen", Exposure)]

    def seen_at(self, url: str) -> str | None:
        """The name of the endpoint under which this address was sent some of the suite."""
        seen = self._load(f"seen/{derive(url)}", Exposure)
        return seen.endpoint if seen else None

    def copy_exposure(self, other: "Suite") -> None:
        for path in _records_in(other.folder / "seen"):
            self._note_seen(f"seen/{path.stem}", _read(path, Exposure))

    def privacy_relaxed(self) -> bool:
        return any(seen.data_collection for seen in self._load_all("seen", Exposure))

    def mark_seen(self, name: str, url: str, *, data_collection: bool) -> None:
        self._note_seen(f"seen/{derive(url)}", Exposure(endpoint=name, data_collection=data_collection))

    def _note_seen(self, file: str, seen: Exposure) -> None:
        known = self._load(file, Exposure)
        if known is None or seen.data_collection > known.data_collection:
            self._save(file, seen)

    def _has(self, name: str) -> bool:
        # `Path.exists` can take a file that it may not look at for a missing one, which is then bought again.
        try:
            (self.folder / f"{name}.json").stat()
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            raise _out_of_reach("read", self.folder, error) from None
        return True

    def _load(self, name: str, kind: type[R]) -> R | None:
        return _read(self.folder / f"{name}.json", kind) if self._has(name) else None

    def _load_all(self, folder: str, kind: type[R]) -> list[R]:
        return [_read(path, kind) for path in _records_in(self.folder / folder)]

    def _save(self, name: str, record: Record) -> None:
        path = self.folder / f"{name}.json"
        text = _as_text(record)
        try:
            for folder in reversed(Path(name).parents):
                (self.folder / folder).mkdir(mode=0o700, exist_ok=True)
            _write_atomically(path, text)
        except OSError as error:
            self._failed_save = f"cannot save to the private folder: {error.strerror}"
            self._give_up_reserve()
            raise Halt(self._failed_save) from None


def _may_exist(suite: Suite) -> bool:
    with suppress(UsageError):
        return suite.exists()
    return True


def _as_text(record: Record) -> str:
    return json.dumps({"format": FORMAT, "record": record.model_dump()}, default=datetime.isoformat)


def _listing(folder: Path) -> list[Path]:
    return [folder / name for name in sorted(_names_in(folder))]


def _names_in(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise _out_of_reach("read", folder, error) from None


def _records_in(folder: Path) -> list[Path]:
    # macOS puts a hidden `._NAME` beside each file that it copies to another kind of disk.
    return [path for path in _listing(folder) if path.suffix == ".json" and not path.name.startswith(".")]


def _out_of_reach(verb: str, path: Path, error: OSError) -> UsageError:
    fix = "name another --ubx-private-dir"
    if isinstance(error, PermissionError):
        fix = f"if another user made it (sudo, a container), take it over with chown -R; or {fix}"
    return UsageError(f"cannot {verb} {path}: {error.strerror}; {fix}")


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
        raise _out_of_reach("read", path, error) from None
    except (ValueError, LookupError, TypeError):
        raise UsageError(f"{path} is damaged: {fix}") from None


def _append(path: Path, text: str) -> Path:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with path.open("ab") as file:
        file.write(text.encode(errors="backslashreplace"))
    return path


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
