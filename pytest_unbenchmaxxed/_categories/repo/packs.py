"""Reads task packs: `tasks/CATEGORY/ID.md`, `expected/CATEGORY/ID.md` and `solutions/CATEGORY/ID.sh`."""

import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.repo import paths, sections
from pytest_unbenchmaxxed._categories.repo.pack_task import PackTask, ScriptFailed, changes
from pytest_unbenchmaxxed._categories.repo.project import Files
from pytest_unbenchmaxxed._categories.repo.sections import Section
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import DIFFICULTIES, Answer, Difficulty, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._sandbox.workspace.space import MAX_FILES
from pytest_unbenchmaxxed._settings import MAX_TASKS

MAX_FILE_BYTES = 1_000_000
MAX_SCRIPT_BYTES = 120_000

_NOT_TASKS = ("template", "readme")
_METHODS = ("exact match", "unit test", "state check")
_JUDGE = re.compile(r"\b(?:judge|human|rubric)")
_NO_JUDGE = re.compile(r"\b(?:not?|without|never)(?: an?| by)*(?: llm| model)? (?:judge|human|rubric)\w*")
_SEED = re.compile(r"# +(\S*[./]\S*[\w/]|Makefile|Dockerfile)(?:[:,]?\s.*|:)?")
_BOLD_INTEGER = re.compile(r"\*\*`?(-?\d[\d,]*)`?\.?\*\*", re.ASCII)
_NAMED = 10

_Read = tuple[PackTask, Difficulty, tuple[str, ...]]


def is_pack(path: Path) -> bool:
    """True for a pack's own folder, and for its `tasks` folder, a category or a task within it."""
    return _root(path) is not None


def read_pack(path: Path, sandbox: Sandbox, limit: int | None) -> list[tuple[str, Difficulty, Task]]:
    """Every task is read before any is run, so that most mistakes are told at once."""
    root = _root(path)
    assert root is not None
    names = _names(root, Path(os.path.abspath(path)))[:limit]
    if not 0 < len(names) <= MAX_TASKS:
        raise UsageError(f"--ubx-tasks: {path} must hold 1 to {MAX_TASKS:,} files tasks/CATEGORY/ID.md")
    read: dict[str, _Read] = {}
    problems: dict[str, str] = {}
    for name in names:
        try:
            read[name] = _read(root, name)
        except Rejected as rejected:
            problems[name] = rejected.reason
    _refuse(path, problems)
    sandbox.workspaces.check()
    with ThreadPoolExecutor(cores()) as pool:
        proofs = {
            name: pool.submit(_proved, pack, warnings, sandbox) for name, (pack, _, warnings) in read.items()
        }
        found = []
        for name, proof in proofs.items():
            try:
                found.append((name, read[name][1], proof.result()))
            except (Rejected, ScriptFailed) as error:
                problems[name] = str(error)
    _refuse(path, problems)
    return found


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


def _refuse(path: Path, problems: dict[str, str]) -> None:
    if problems:
        named = [f"{name} ({why})" for name, why in problems.items()]
        more = f" and {len(named) - _NAMED} more" if len(named) > _NAMED else ""
        raise UsageError(f"--ubx-tasks: mend or take out of {path}: {'; '.join(named[:_NAMED])}{more}")


def _read(root: Path, name: str) -> _Read:
    task = sections.split(_text(root, f"tasks/{name}.md"), deepest=2)
    expected = sections.split(_text(root, f"expected/{name}.md"), deepest=2)
    method, warnings = _method(_label(expected, "grading method"))
    instruction = _section(task, "Instruction").text
    if not instruction:
        raise Rejected("it has no ## Instruction")
    environment, solution = _section(task, "Environment"), f"solutions/{name}.sh"
    setup = _section(task, "Setup").script or _inlined_setup(environment)
    pack = PackTask(instruction=instruction, files=_seeds(environment), setup=setup)
    if method == "exact match":
        pack = pack.model_copy(update={"number": _number(_section(expected, "Pass criteria").text)})
    else:
        held_out = _seeds(_section(expected, "Held out test"))
        check = _section(expected, "Check").script.strip() or _default_check(held_out, method)
        script = _text(root, solution) if (root / solution).exists() else None
        pack = pack.model_copy(update={"held_out": held_out, "check": check, "solution": script})
    if any(len(each.encode()) > MAX_SCRIPT_BYTES for each in (pack.setup, pack.check, pack.solution or "")):
        raise Rejected(f"a script is larger than {MAX_SCRIPT_BYTES:,} bytes")
    return pack, _difficulty(_label(task, "difficulty tier")), warnings


def _text(root: Path, name: str) -> str:
    try:
        if (root / name).stat().st_size > MAX_FILE_BYTES:
            raise Rejected(f"{name} is larger than {MAX_FILE_BYTES:,} bytes")
        return (root / name).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Rejected(f"{name} is not UTF-8 text") from None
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
        raise Rejected("it asks for a model or human judge, and only code grades here")
    if method is None:
        raise Rejected("its **grading method:** is not exact match, unit test or state check")
    return method, ("its grading method also names a judge, who is not asked",) if _JUDGE.search(
        asked
    ) else ()


def _difficulty(label: str) -> Difficulty:
    unnamed: Difficulty = "hard" if "expert" in label else "medium"
    return next((level for word in label.split() for level in DIFFICULTIES if level == word), unnamed)


def _seeds(section: Section) -> Files:
    files = {}
    for block in section.blocks:
        first, _, content = block.code.partition("\n")
        if (found := _SEED.fullmatch(first.strip())) and content.strip():
            files[paths.checked(found[1])] = content
    paths.refuse_clashes(files)
    return files


def _inlined_setup(environment: Section) -> str:
    """Some packs have the heading as the first line of its block."""
    return next((block.code for block in environment.blocks if block.code.startswith("## Setup\n")), "")


def _number(criteria: str) -> str:
    if not (found := _BOLD_INTEGER.search(criteria)):
        raise Rejected("its ## Pass criteria has no integer in bold")
    return found[1].replace(",", "")


def _default_check(held_out: Files, method: str) -> str:
    tests = [f"./{name}" for name in held_out if name.endswith(".py")]
    if method != "unit test" or not tests:
        raise Rejected("it has no ## Check with a shell block")
    return shlex.join(["python3", "-m", "pytest", "-q", *tests])


def _proved(pack: PackTask, warnings: tuple[str, ...], sandbox: Sandbox) -> Task:
    """The untouched workspace must fail and the solution, twice over, must pass."""
    untouched = pack.untouched(sandbox)
    if len(untouched) >= MAX_FILES:
        raise Rejected(f"its workspace has {MAX_FILES:,} files or more")
    if pack.number is None:
        ended, _ = pack.run_check(untouched, sandbox)
        if not ended.status:
            raise Rejected("its check passes on the untouched workspace")
        if pack.solution is not None:
            pack = _with_passing_solution(pack, sandbox)
        elif "command not found" in ended.stderr:
            warnings += ("it has no solution, and its check calls a command that the sandbox lacks",)
        else:
            warnings += ("it has no solution to prove that its check can pass",)
    data = {"pack": pack.model_dump(mode="json")}
    return Task(prompt=pack.instruction, tests=1, data=data, weaknesses=warnings)


def _with_passing_solution(pack: PackTask, sandbox: Sandbox) -> PackTask:
    start, solved = pack.solve(sandbox)
    pack = pack.model_copy(
        update={"needed": tuple(sorted(changes(start, solved) | start.keys() - solved.keys()))}
    )
    passed = [pack.grade(Answer(files=solved), sandbox)[0].verdict == "pass" for _ in range(2)]
    if not any(passed):
        raise Rejected("its solution fails its check, which sees only the regular files that were left")
    if not all(passed):
        raise Rejected("its solution passes its check only some of the time")
    return pack
