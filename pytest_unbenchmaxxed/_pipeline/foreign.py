"""Names the formats that `--ubx-tasks` does not read, so that none is taken for a broken task file."""

from collections.abc import Collection
from pathlib import Path, PurePath

from pytest_unbenchmaxxed._categories.functions.rows import READ
from pytest_unbenchmaxxed._errors import UsageError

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


def refuse_file(path: Path) -> None:
    """Raises `UsageError` if the file's name says that it is in another format."""
    if kind := _by_suffix(path):
        raise _refusal(path, kind)


def refuse_folders(path: Path, folders: Collection[Path]) -> None:
    """Raises `UsageError` if one of the folders holds the files by which another tool's tasks are known."""
    for folder in folders:
        for kind, names in _BY_NAMES:
            if all((folder / name).exists() for name in names):
                raise _refusal(path, kind)


def no_tasks(path: Path, found: Collection[Path]) -> UsageError:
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
