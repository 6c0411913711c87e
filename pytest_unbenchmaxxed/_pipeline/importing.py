"""Makes a suite from `--ubx-tasks`: the user's own task files, or a public data set."""

import glob
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pytest_unbenchmaxxed._categories import registry, taskfile
from pytest_unbenchmaxxed._categories.functions.datasets import read_dataset
from pytest_unbenchmaxxed._categories.protocol import Category, Rejected
from pytest_unbenchmaxxed._categories.repo.packs import is_pack, read_pack
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._pipeline.manifests import seed_of
from pytest_unbenchmaxxed._records import FILES, Difficulty, Manifest, Recipe, Slot, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._settings import MAX_TASKS, Settings
from pytest_unbenchmaxxed._store import Store, new_suite_id

MAX_FILE_BYTES = 1_000_000
MARKDOWN = (".md", ".markdown")


class _Broken(Exception):
    """Holds a file and its rejection."""


@dataclass(frozen=True, repr=False)
class Entry:
    name: str
    category: Category
    difficulty: Difficulty
    task: Task


@dataclass(frozen=True, repr=False)
class Imported:
    manifest: Manifest
    tasks: dict[int, Task]
    warnings: list[str] = field(default_factory=list)


def import_tasks(path: Path, settings: Settings, sandbox: Sandbox) -> Imported:
    if not path.exists():
        raise UsageError(f"--ubx-tasks: {path} does not exist; name a folder of task files, or one file")
    sandbox.check()
    seed = seed_of(settings)
    public = path.is_file() and path.suffix.lower() not in MARKDOWN
    left_out: dict[str, str] = {}
    if public:
        dataset = read_dataset(path, sandbox, settings.n)
        python, left_out = registry.category("python"), dataset.left_out
        entries = [Entry(name, python, "easy", task) for name, task in dataset.tasks]
    elif is_pack(path):
        repo = registry.category("repo")
        repo.check(sandbox)
        entries = [
            Entry(name, repo, level, task) for name, level, task in read_pack(path, sandbox, settings.n)
        ]
    else:
        entries = _build_all(path, seed, settings, sandbox)
    if not entries:
        raise UsageError(f"--ubx-tasks: {path} holds no task; docs/tasks.md gives the formats")
    warnings = [f"{entry.name} is weak: {why}" for entry in entries for why in entry.task.weaknesses]
    warnings += _copies(entries)
    warnings += [f"{name} is left out: {why}" for name, why in left_out.items()]
    if settings.n and settings.n > len(entries) and "n" in settings.typed:
        warnings.append(f"--ubx-n is {settings.n}, but {path.name} holds only {len(entries)} tasks")
    slots = tuple(
        Slot(
            number=number,
            category=entry.category.name,
            group=entry.category.group,
            difficulty=entry.difficulty,
            tests=entry.task.tests,
            teacher=FILES,
        )
        for number, entry in enumerate(entries, 1)
    )
    manifest = Manifest(
        id=new_suite_id(),
        created=datetime.now(UTC),
        seed=seed,
        slots=slots,
        origin="public" if public else "files",
        left_out=left_out,
    )
    return Imported(manifest, {number: entry.task for number, entry in enumerate(entries, 1)}, warnings)


def _copies(entries: Sequence[Entry]) -> Iterator[str]:
    firsts: dict[str, str] = {}
    for entry in entries:
        if (first := firsts.setdefault(entry.task.spec or entry.task.prompt, entry.name)) != entry.name:
            yield f"{entry.name} has the spec of {first}: copies make the intervals too narrow"


def _build_all(path: Path, seed: str, settings: Settings, sandbox: Sandbox) -> list[Entry]:
    files = _task_files(path, settings.report_dir)[: settings.n]
    try:
        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(lambda file: _build(file, path, seed, settings, sandbox), files))
    except _Broken as broken:
        file, rejected = broken.args
        advice = "mend it, or take it out"
        if rejected.feedback != rejected.reason:
            with suppress(OSError, UsageError):
                details = Store(settings.private_dir).save_complaint(f"{file}\n\n{rejected.feedback}\n")
                advice += f" (details in {details})"
        raise UsageError(f"{file} is broken: {rejected.reason}; {advice}") from None


def _task_files(path: Path, reports: Path) -> list[Path]:
    if path.is_file():
        return [path]
    # Unlike `Path.rglob`, this follows links to folders, and leaves out hidden names.
    found = (path / name for name in glob.iglob("**", root_dir=path, recursive=True))
    files = sorted(
        file
        for file in found
        if file.suffix.lower() in MARKDOWN
        and file.stem.lower() != "readme"
        and not (file.parent.resolve() == reports.resolve() and file.with_suffix(".json").exists())
        and file.is_file()
    )
    if len(files) > MAX_TASKS:
        raise UsageError(f"--ubx-tasks: {path} holds more than {MAX_TASKS:,} task files; split it")
    return files


def _build(file: Path, root: Path, seed: str, settings: Settings, sandbox: Sandbox) -> Entry:
    name = file.name if file == root else file.relative_to(root).as_posix()
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Rejected(f"it is larger than {MAX_FILE_BYTES:,} bytes")
        source = file.read_text(encoding="utf-8-sig")
        parsed = taskfile.parse(source)
        category = registry.category(parsed.category or _default_category(settings))
        category.check(sandbox)
        recipe = Recipe(seed=derive(seed, "file", name), difficulty=parsed.difficulty or "easy")
        task = category.build(source, recipe, category.test_count(settings.tests), sandbox, own=True)
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except Rejected as rejected:
        raise _Broken(file, rejected) from None
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None
    return Entry(name, category, recipe.difficulty, task)


def _default_category(settings: Settings) -> str:
    only = settings.category[0]
    return only if len(settings.category) == 1 and only != "all" else "python"
