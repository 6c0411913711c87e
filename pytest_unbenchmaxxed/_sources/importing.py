"""Makes a suite from `--ubx-tasks`: the user's own task files, a task pack, or a public data set."""

import glob
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePath

from pytest_unbenchmaxxed._categories import registry, taskfile
from pytest_unbenchmaxxed._categories.protocol import Category, Rejected
from pytest_unbenchmaxxed._config.settings import MAX_TASKS, Settings
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import FILES, Difficulty, Manifest, Recipe, Slot, Source, Task
from pytest_unbenchmaxxed._sandbox.environments import locate
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._sources.datasets.readings import read_once
from pytest_unbenchmaxxed._sources.datasets.rows import PLUS, READ, read_rows
from pytest_unbenchmaxxed._sources.outline import Outline, seed_of
from pytest_unbenchmaxxed._sources.packs import MAX_FILE_BYTES, is_pack, read_pack
from pytest_unbenchmaxxed._store import Store, Suite, new_suite_id
from pytest_unbenchmaxxed._wording import some

MARKDOWN = (".md", ".markdown")


class _Broken(Exception):
    """Holds a file and its rejection."""


@dataclass(frozen=True, repr=False)
class _Imported:
    name: str
    category: Category
    difficulty: Difficulty
    task: Task
    content: object
    """What defines it, whatever the seed and the machine."""


@dataclass(frozen=True, repr=False)
class _Found:
    entries: list[_Imported]
    left_out: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    furnish: Callable[[Suite], None] = field(default=lambda suite: None)


def import_tasks(path: Path, settings: Settings, sandbox: Sandbox) -> Outline:
    """Checks every task in the sandbox, unpaid. Raises `UsageError` if one is broken, or none is left."""
    if not path.exists():
        raise UsageError(f"--ubx-tasks: {path} does not exist; name a folder of task files, or one file")
    sandbox.check()
    seed = seed_of(settings)
    public = _is_dataset(path)
    if public:
        found = _from_dataset(path, settings, sandbox)
    elif is_pack(path):
        found = _from_pack(path, settings, sandbox)
    else:
        found = _Found(_build_all(path, seed, settings, sandbox))
    entries = found.entries
    if not entries:
        reasons = "; ".join([_by_reason(found.left_out), *found.warnings])
        raise UsageError(f"--ubx-tasks: every task of {path} is left out: {reasons}")
    warnings = [f"{entry.name} is weak: {why}" for entry in entries for why in entry.task.weaknesses]
    warnings += _copies(entries)
    warnings += [f"{name} is left out: {why}" for name, why in found.left_out.items()]
    warnings += found.warnings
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
            name=entry.name,
        )
        for number, entry in enumerate(entries, 1)
    )
    manifest = Manifest(
        id=new_suite_id(),
        created=datetime.now(UTC),
        seed=seed,
        slots=slots,
        origin="public" if public else "files",
        left_out=found.left_out,
        source=Source(
            path=str(path),
            tests=settings.tests,
            category=settings.category,
            has_more=len(entries) == settings.n,
        ),
    )
    tasks = {number: entry.task for number, entry in enumerate(entries, 1)}
    digest = derive(sorted(derive(entry.content, entry.task.tests) for entry in entries))
    return Outline(manifest, tasks, warnings, furnish=found.furnish, digest=digest)


def listed_tests(path: Path) -> list[int]:
    """Of each problem that lists its inputs. Those of any other task are known only once it has run."""
    with suppress(UsageError):  # Importing names the cause.
        if _is_dataset(path) and not _by_suffix(path):
            rows = [row.fields for row in read_rows(path) if row.form is PLUS]
            return [len(row["base_input"]) + len(row["plus_input"]) for row in rows]
    return []


def _is_dataset(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() not in MARKDOWN


def _from_dataset(path: Path, settings: Settings, sandbox: Sandbox) -> _Found:
    if kind := _by_suffix(path):
        raise _refusal(path, kind)
    dataset, remember = read_once(path, settings, sandbox)
    python = registry.category("python")
    fields = some([ascii(name) for name in sorted(dataset.unread)])
    unread = [f"these fields of {path.name} play no part in grading: {fields}"] if fields else []
    entries = [_Imported(name, python, "easy", task, task.prompt) for name, task in dataset.tasks]
    return _Found(entries, dataset.left_out, unread, remember)


def _from_pack(path: Path, settings: Settings, sandbox: Sandbox) -> _Found:
    repo = registry.category("repo")
    repo.check(sandbox)
    pack = read_pack(path, sandbox, settings.n, locate(settings.repo_python))
    output = "\n\n".join(f"=== {name}\n{text}" for name, text in pack.output.items())
    saved = _save_privately(output, settings) if output else None
    where = [f"what the scripts of {some(list(pack.output))} printed is in {saved}"] if saved else []
    if pack.broken:
        named = some([f"{name} ({why})" for name, why in pack.broken.items()], separator="; ")
        raise UsageError("; ".join([f"--ubx-tasks: mend or take out of {path}: {named}", *where]))
    entries = [_Imported(name, repo, level, task, task.data) for name, level, task in pack.tasks]
    return _Found(entries, pack.left_out, where)


def _by_reason(left_out: dict[str, str]) -> str:
    names: dict[str, list[str]] = {}
    for name, why in left_out.items():
        names.setdefault(why, []).append(name)
    return "; ".join(f"{some(each)} ({why})" for why, each in names.items())


def _save_privately(text: str, settings: Settings) -> Path | None:
    with suppress(OSError, UsageError):
        return Store(settings.private_dir).save_complaint(text)
    return None


def _copies(entries: Sequence[_Imported]) -> Iterator[str]:
    firsts: dict[str, str] = {}
    for entry in entries:
        if (first := firsts.setdefault(entry.task.spec or entry.task.prompt, entry.name)) != entry.name:
            yield f"{entry.name} has the spec of {first}: copies make the intervals too narrow"


def _build_all(path: Path, seed: str, settings: Settings, sandbox: Sandbox) -> list[_Imported]:
    files = _task_files(path, settings.report_dir)[: settings.n]
    try:
        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(lambda file: _build(file, path, seed, settings, sandbox), files))
    except _Broken as broken:
        file, rejected = broken.args
        above = [folder for folder in file.parents if folder.is_relative_to(path)]
        _refuse_foreign_folders(path, above or [file.parent])
        advice = "mend it, or take it out"
        if rejected.feedback != rejected.reason and (
            details := _save_privately(f"{file}\n\n{rejected.feedback}\n", settings)
        ):
            advice += f" (details in {details})"
        raise UsageError(f"{file} is broken: {rejected.reason}; {advice}") from None


def _task_files(path: Path, reports: Path) -> list[Path]:
    if path.is_file():
        return [path]
    # Unlike `Path.rglob`, this follows links to folders, and leaves out hidden names.
    found = [path / name for name in glob.iglob("**", root_dir=path, recursive=True)]
    ours = reports.resolve(), reports.resolve() / "latest"
    files = sorted(
        file
        for file in found
        if file.suffix.lower() in MARKDOWN
        and file.stem.lower() != "readme"
        and not (file.parent.resolve() in ours and file.with_suffix(".json").exists())
        and file.is_file()
    )
    if not files:
        _refuse_foreign_folders(path, [path, *found])
        raise _no_tasks(path, found)
    if len(files) > MAX_TASKS:
        raise UsageError(f"--ubx-tasks: {path} holds more than {MAX_TASKS:,} task files; split it")
    return files


def _build(file: Path, root: Path, seed: str, settings: Settings, sandbox: Sandbox) -> _Imported:
    name = file.name if file == root else file.relative_to(root).as_posix()
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Rejected(f"it is larger than {MAX_FILE_BYTES:,} bytes")
        source = file.read_text(encoding="utf-8-sig")
        parsed = taskfile.parse(source)
        if parsed.has("Instruction") and not (parsed.has("Spec") or parsed.category):
            raise Rejected("it reads like a pack's task, but no `expected` folder stands beside `tasks`")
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
    return _Imported(name, category, recipe.difficulty, task, source.strip())


def _default_category(settings: Settings) -> str:
    only = settings.category[0]
    return only if len(settings.category) == 1 and only != "all" else "python"


_BY_SUFFIX = {
    "Parquet or Arrow": (".parquet", ".arrow", ".feather"),
    "CSV": (".csv", ".tsv"),
    "a spreadsheet": (".xlsx", ".xls", ".ods", ".numbers"),
    "YAML (promptfoo, Terminal-Bench, lm-evaluation-harness)": (".yaml", ".yml"),
    "TOML (Harbor)": (".toml",),
    "an archive": (".zip", ".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz", ".zst"),
    "a program or notebook": (".py", ".ipynb", ".js", ".ts", ".sh"),
    "a document": (".pdf", ".doc", ".docx", ".rtf", ".odt"),
    "a database or pickle": (".db", ".sqlite", ".pkl", ".pickle"),
}
_ADVICE = {
    "Parquet or Arrow": " If it holds one of those data sets, export it with `Dataset.to_json`.",
    "an archive": " Unpack it first.",
}
_BY_NAMES = (
    ("Harbor", {"task.toml"}),
    ("Harbor", {"instruction.md", "environment", "tests"}),
    ("Terminal-Bench", {"task.yaml"}),
    ("promptfoo", {"promptfooconfig.yaml"}),
    ("promptfoo", {"promptfooconfig.yml"}),
    ("Exercism, as in Aider's benchmark", {".docs", ".meta"}),
    ("Parquet or Arrow", {"dataset_info.json", "state.json"}),
)


def _refuse_foreign_folders(path: Path, folders: Collection[Path]) -> None:
    """Raises `UsageError` if one of the folders holds the files by which another tool's tasks are known."""
    for folder in folders:
        for kind, names in _BY_NAMES:
            if all((folder / name).exists() for name in names):
                raise _refusal(path, kind)


def _no_tasks(path: Path, found: Collection[Path]) -> UsageError:
    """For a folder with no task file. `found` is what it does hold."""
    if data := [file for file in found if file.name.lower().removesuffix(".gz").endswith(".jsonl")]:
        return UsageError(f"--ubx-tasks: {path} holds no task file; name a data set itself, as {min(data)}")
    if kinds := {kind for file in found if (kind := _by_suffix(file))}:
        return _refusal(path, min(kinds, key=list(_BY_SUFFIX).index))
    return UsageError(f"--ubx-tasks: {path} holds no task. {READ}")


def _by_suffix(path: PurePath) -> str | None:
    name = path.name.lower().removesuffix(".gz")
    return next((kind for kind, suffixes in _BY_SUFFIX.items() if name.endswith(suffixes)), None)


def _refusal(path: Path, kind: str) -> UsageError:
    return UsageError(f"{path} looks like {kind}: this format is not read. {READ}.{_ADVICE.get(kind, '')}")
