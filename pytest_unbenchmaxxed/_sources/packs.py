"""Reads task packs: `tasks/CATEGORY/ID.md`, `expected/CATEGORY/ID.md` and `solutions/CATEGORY/ID.sh`."""

import os
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.repo.pack import PackTask, ScriptFailed, changes
from pytest_unbenchmaxxed._categories.repo.project import Files, checked_path, refuse_clashes
from pytest_unbenchmaxxed._categories.taskfile import Block, Section
from pytest_unbenchmaxxed._config.settings import MAX_TASKS
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import DIFFICULTIES, Difficulty, Task
from pytest_unbenchmaxxed._sandbox.environments import own_python
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._sandbox.workspace import MAX_FILES, Finished
from pytest_unbenchmaxxed._wording import some

MAX_FILE_BYTES = 1_000_000
MAX_SCRIPT_BYTES = 120_000

_NOT_TASKS = ("template", "readme")
_METHODS = ("exact match", "unit test", "state check")
_JUDGE = re.compile(r"\b(?:judge|human|rubric)")
_NO_JUDGE = re.compile(r"\b(?:not?|without|never)(?: an?| by)*(?: llm| model)? (?:judge|human|rubric)\w*")
_PATH = (
    r"(?:(?i:file(?:name)?|path): *)?`?([^\s`]*[./][^\s`]*[\w/]|\w+/|Makefile|Dockerfile|LICENSE|README)`?"
)
_PATH_COMMENT = re.compile(rf"# +{_PATH}([:,]?\s.*|:)?")
_OTHER_PATH_COMMENT = re.compile(rf"(?:#(?!!)|//|--|;|/\*|<!--) *{_PATH}(\s+\(.*\))?\s*(?:\*/|-->)?")
_ABSENT = re.compile(
    r"n[o']t (?:yet )?(?:exist|present|there)|missing|absent|\b(?:to|be|you|must|will|should) (?:creat|writ)",
    re.I,
)
_OWN_COMMANDS = re.compile(r"\bPATH=|(?:^|[;&|(])\s*(?:source|\.) ", re.M)
_NO_COMMAND = re.compile(r"^bash: (?:line \d+: )?[\w.+-]+: command not found$", re.M)
_NO_MODULE = re.compile(r"No module named '?(\w+)")
_MAY_LACK = "unless that is its bug, it needs --ubx-repo-python for a missing package"
_BOLD_INTEGER = re.compile(r"\*\*`?(-?\d[\d,]*)`?\.?\*\*", re.ASCII)

_Read = tuple[PackTask, Difficulty, tuple[str, ...]]


@dataclass(frozen=True, repr=False)
class Pack:
    """Reasons are by task, and safe to publish."""

    tasks: list[tuple[str, Difficulty, Task]] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Tasks of a kind that cannot be graded here."""
    broken: dict[str, str] = field(default_factory=dict)
    """Tasks with a mistake in them."""
    output: dict[str, str] = field(default_factory=dict)
    """What the scripts of such tasks printed. Private."""

    def reject(self, name: str, rejected: Rejected) -> None:
        (self.left_out if isinstance(rejected, _Ungradable) else self.broken)[name] = rejected.reason
        if rejected.feedback != rejected.reason:
            self.output[name] = rejected.feedback


class _Ungradable(Rejected):
    """The task may be sound, but it needs what is not to be had here."""


class _LacksPackage(_Ungradable):
    def __init__(self, names: list[str], output: str) -> None:
        fix = "name an interpreter that has it with --ubx-repo-python"
        super().__init__(
            f"it needs a Python package that the sandbox lacks ({some(names, 3)}): {fix}", output
        )


def is_pack(path: Path) -> bool:
    """True for a pack's own folder, and for its `tasks` folder, a category or a task within it."""
    return _root(path) is not None


def read_pack(path: Path, sandbox: Sandbox, limit: int | None, python: str | None = None) -> Pack:
    """The first `limit` tasks that can be graded. It stops early once it has found broken ones."""
    root = _root(path)
    assert root is not None
    names = _names(root, Path(os.path.abspath(path)))
    if not 0 < len(names[:limit]) <= MAX_TASKS:
        raise UsageError(f"--ubx-tasks: {path} must hold 1 to {MAX_TASKS:,} files tasks/CATEGORY/ID.md")
    pack = Pack()
    python = python or (own_python(root) if sandbox.workspaces.kind != "container" else None)
    while not pack.broken and (batch := names[: limit - len(pack.tasks) if limit else None]):
        names = names[len(batch) :]
        _add(pack, root, batch, sandbox, python)
    return pack


def _add(pack: Pack, root: Path, names: list[str], sandbox: Sandbox, python: str | None) -> None:
    """Every task is read before any is run, so that most mistakes are told at once."""
    read: dict[str, _Read] = {}
    for name in names:
        try:
            read[name] = _read(root, name)
        except Rejected as rejected:
            pack.reject(name, rejected)
    if pack.broken:
        return
    with ThreadPoolExecutor(cores()) as pool:
        proofs = {
            name: pool.submit(_placed, task, warnings, sandbox, root, python)
            for name, (task, _, warnings) in read.items()
        }
        for name, proof in proofs.items():
            try:
                pack.tasks.append((name, read[name][1], proof.result()))
            except Rejected as rejected:
                pack.reject(name, rejected)


def _root(path: Path) -> Path | None:
    path = Path(os.path.abspath(path))
    roots = [path, *(folder.parent for folder in (path, *path.parents[:2]) if folder.name == "tasks")]
    return next((root for root in roots if (root / "tasks").is_dir() and (root / "expected").is_dir()), None)


def _names(root: Path, chosen: Path) -> list[str]:
    """`CATEGORY/ID`, in order."""
    tasks = root / "tasks"
    return sorted(
        file.relative_to(tasks).as_posix().removesuffix(".md")
        for file in tasks.rglob("*.md")
        if file.is_relative_to(chosen)
        and file.stem.lower() not in _NOT_TASKS
        and not any(part.startswith(".") for part in file.relative_to(tasks).parts)
    )


def _read(root: Path, name: str) -> _Read:
    task = taskfile.sections(_text(root, f"tasks/{name}.md"), deepest=2)
    expected = taskfile.sections(_text(root, f"expected/{name}.md"), deepest=2)
    method, warnings = _method(_label(expected, "grading method"))
    instruction = _section(task, "Instruction").text
    if not instruction:
        raise Rejected("it has no ## Instruction")
    environment, solution = _section(task, "Environment"), f"solutions/{name}.sh"
    setup = _section(task, "Setup").script or _inlined_setup(environment)
    if folders := _folders(environment):
        setup = f"{shlex.join(['mkdir', '-p', '--', *folders])}\n{setup}"
    pack = PackTask(instruction=instruction, files=_files(environment), setup=setup)
    if any(
        _is_nameless(block)
        for each in (environment, _section(expected, "Held out test"))
        for block in each.blocks
    ):
        warnings += ("a code block does not start with `# path`, so it makes no file",)
    if method == "exact match":
        pack = pack.model_copy(update={"number": _number(_section(expected, "Pass criteria").text)})
    else:
        held_out = _files(_section(expected, "Held out test"))
        check = _section(expected, "Check").script.strip() or _default_check(held_out, method)
        script = _text(root, solution) if (root / solution).exists() else None
        pack = pack.model_copy(update={"held_out": held_out, "check": check, "solution": script})
    if any(len(each.encode()) > MAX_SCRIPT_BYTES for each in (pack.setup, pack.check, pack.solution or "")):
        raise _Ungradable(f"a script is larger than {MAX_SCRIPT_BYTES:,} bytes")
    return pack, _difficulty(_label(task, "difficulty tier")), warnings


def _text(root: Path, name: str) -> str:
    try:
        if (root / name).stat().st_size > MAX_FILE_BYTES:
            raise Rejected(f"{name} is larger than {MAX_FILE_BYTES:,} bytes")
        return (root / name).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Rejected(f"{name} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise Rejected(f"cannot read {name}: {error.strerror}") from None


def _words(text: str) -> str:
    return " ".join(re.findall(r"[a-z]+", text.lower()))


def _section(document: list[Section], name: str) -> Section:
    """The one so named, or else the first whose heading starts so. The title is no section."""
    wanted = _words(name)
    starting = re.compile(rf"{wanted}s?\b")
    found = [each for each in document if each.level == 2 and starting.match(_words(each.heading))]
    return min(found, key=lambda each: _words(each.heading) != wanted, default=Section(""))


def _label(document: list[Section], name: str) -> str:
    """The value may wrap, up to a blank line or the next label."""
    pattern = re.compile(rf"\*\*{name}(?::\*\*|\*\*:)(.*?)(?=\n\s*\n|\n\*\*[^*\n]+:|\Z)", re.I | re.S)
    return next((_words(found[1]) for each in document if (found := pattern.search(each.text))), "")


def _method(label: str) -> tuple[str, tuple[str, ...]]:
    method = next((each for each in _METHODS if each in label), None)
    asked = _NO_JUDGE.sub("", label)
    if _JUDGE.search(asked.partition(method)[0] if method else asked):
        raise _Ungradable("it asks for a model or human judge, and only code grades here")
    if method is None:
        raise _Ungradable("its **grading method:** is not exact match, unit test or state check")
    warning = "its grading method also names a judge, who is not asked"
    return method, (warning,) if _JUDGE.search(asked) else ()


def _difficulty(label: str) -> Difficulty:
    unnamed: Difficulty = "hard" if "expert" in label else "medium"
    return next((level for word in label.split() for level in DIFFICULTIES if level == word), unnamed)


def _files(section: Section) -> Files:
    files: Files = {}
    for path, content in (each for block in section.blocks for each in _named(block)):
        if not path.endswith("/"):
            path = checked_path(path)
            files[path] = content or files.get(path, "")
    refuse_clashes(files)
    return files


def _folders(section: Section) -> list[str]:
    named = (each for block in section.blocks for each in _named(block))
    return [checked_path(path) for path, content in named if path.endswith("/") and not content]


def _named(block: Block) -> list[tuple[str, str]]:
    """Paths and their contents. A block of nothing but paths makes that many empty files."""
    _, _, content = block.code.lstrip().partition("\n")
    lines = [line.strip() for line in block.code.split("\n") if line.strip()]
    heads = [_PATH_COMMENT.fullmatch(line) or _OTHER_PATH_COMMENT.fullmatch(line) for line in lines]
    if not heads or not heads[0]:
        return []
    # A comment such as `# utils.py holds the helpers` is a file's content.
    if all(head and (head is heads[0] or (head[2] or "(").lstrip().startswith("(")) for head in heads):
        return [(head[1], "") for head in heads if head and not _ABSENT.search(head[2] or "")]
    return [(heads[0][1], content)]


def _is_nameless(block: Block) -> bool:
    """Code in a language, rather than a command or some output, that would be dropped."""
    return block.language not in (*taskfile.SHELLS, "text", "console") and not _named(block)


def _inlined_setup(environment: Section) -> str:
    """Some packs have the heading as the first line of its block."""
    return next((block.code for block in environment.blocks if block.code.startswith("## Setup\n")), "")


def _number(criteria: str) -> str:
    if not (found := _BOLD_INTEGER.search(criteria)):
        raise _Ungradable("its ## Pass criteria has no integer in bold")
    return found[1].replace(",", "")


def _default_check(held_out: Files, method: str) -> str:
    tests = [f"./{name}" for name in held_out if name.endswith(".py") and held_out[name].strip()]
    if method != "unit test" or not tests:
        raise _Ungradable("it has no ## Check with a shell block")
    return shlex.join(["python3", "-m", "pytest", "-q", *tests])


def _placed(
    task: PackTask, warnings: tuple[str, ...], sandbox: Sandbox, root: Path, python: str | None
) -> Task:
    """Without an interpreter of the pack's, a task gets pytest's own packages only if it needs them."""
    furnished = task.model_copy(update={"python": python or sys.executable, "folder": str(root)})
    if python or sandbox.workspaces.kind == "container":
        return _proved(furnished if python else task, warnings, sandbox)
    try:
        bare = _proved(task, warnings, sandbox)
    except _LacksPackage:
        return _proved(furnished, warnings, sandbox)
    if any(each.startswith(_MAY_LACK) for each in bare.weaknesses):
        with suppress(Rejected):
            return _proved(furnished, warnings, sandbox)
    return bare


def _proved(task: PackTask, warnings: tuple[str, ...], sandbox: Sandbox) -> Task:
    """The untouched workspace must fail and the solution, twice over, must pass."""
    try:
        untouched = task.untouched(sandbox)
        if len(untouched) >= MAX_FILES:
            raise _Ungradable(f"its workspace has {MAX_FILES:,} files or more")
        if task.number is None:
            ended, _ = task.run_check(untouched, sandbox)
            if not ended.status:
                raise Rejected("its check passes on the untouched workspace", _shown("check", ended))
            if task.solution is not None:
                task = _with_passing_solution(task, sandbox)
            elif _lacks(task, untouched, ended):
                raise _failure("its check cannot pass", task, untouched, {"check": ended})
            else:
                warnings += ("it has no solution to prove that its check can pass",)
                if missing := _missing(task, untouched, ended):
                    warnings += (f"{_MAY_LACK} ({some(missing, 3)})",)
    except ScriptFailed as failed:
        raise _failure(str(failed), task, task.files, {"script": failed.ended}) from None
    data = {"pack": task.model_dump(mode="json")}
    return Task(prompt=task.instruction, tests=1, data=data, weaknesses=warnings)


def _with_passing_solution(task: PackTask, sandbox: Sandbox) -> PackTask:
    start, solved, solving = task.solve(sandbox)
    runs = [task.run_check(solved, sandbox)[0] for _ in range(2)]
    if failed := [ended for ended in runs if ended.status]:
        reason = (
            "its solution fails its check, which sees only the regular files that were left"
            if len(failed) == len(runs)
            else "its solution passes its check only some of the time"
        )
        raise _failure(reason, task, solved, {"solution": solving, "check": failed[0]})
    return task.model_copy(
        update={"needed": tuple(sorted(changes(start, solved) | start.keys() - solved.keys()))}
    )


def _failure(reason: str, task: PackTask, files: Files, runs: dict[str, Finished]) -> Rejected:
    output = "\n".join(_shown(what, ended) for what, ended in runs.items())
    if missing := sorted({name for ended in runs.values() for name in _missing(task, files, ended)}):
        return _LacksPackage(missing, output)
    if any(_lacks(task, files, ended) for ended in runs.values()):
        return _Ungradable("it needs a command that the sandbox lacks", output)
    return Rejected(reason, output)


def _lacks(task: PackTask, files: Files, ended: Finished) -> bool:
    """Whether a script missed a command, or a module that is neither the task's nor the agent's to write."""
    output = f"{ended.stdout}\n{ended.stderr}"
    if _NO_COMMAND.search(output) and not _OWN_COMMANDS.search(task.check):
        return True
    # What a given file fails to import may be the very bug that is to be fixed.
    scripts = "\n".join([task.setup, task.check, task.solution or "", *task.held_out.values()])
    needed = set(re.findall(r"(?:\bimport|\bfrom| -m) +(\w+)", scripts))
    return not needed.isdisjoint(_missing(task, files, ended))


def _missing(task: PackTask, files: Files, ended: Finished) -> list[str]:
    """The modules that a script did not find, but for those that are the task's or the agent's to write."""
    ours = re.findall(r"\w+", " ".join([*files, *task.held_out, "" if task.solution else task.instruction]))
    return sorted(set(_NO_MODULE.findall(f"{ended.stdout}\n{ended.stderr}")).difference(ours))


def _shown(what: str, ended: Finished) -> str:
    how = "ran out of time" if ended.timed_out else f"ended with status {ended.status}"
    return f"--- The {what} {how}. Output:\n{ended.stdout}\n--- Errors:\n{ended.stderr}"
