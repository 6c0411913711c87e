"""Turns a task file into a task: the reference is run, and what the checks see of it is expected."""

import json
from collections import Counter
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from pydantic import ValidationError

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.repo import prompts
from pytest_unbenchmaxxed._categories.repo.project import (
    Change,
    Check,
    CheckRunner,
    Files,
    Observation,
    Project,
    checked_path,
    digest,
    is_blank,
    is_same,
    open_runner,
    refuse_clashes,
    show_check,
)
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive

MAX_CANDIDATES = 60
"""As many checks as `call.py` takes from `generate_checks`."""
MAX_FILES = 500
MAX_GENERATED = 900_000
MAX_ALIKE = 3

_SECTIONS = ("Job", "Files", "Data", "Reference", "Apply", "Checks")
_CALL = (resources.files(__package__) / "call.py").read_text(encoding="utf-8")
_USELESS = {
    "passes untouched": "pass on the untouched workspace",
    "blank": "see no output and no file content",
    "alike": f"have the same result as {MAX_ALIKE} others",
    "test runner": "trust a test runner, an assertion or a diff, which an agent's code can read and fool",
}


@dataclass(frozen=True, repr=False)
class ProjectBuilder:
    """Builds one task, as `Category.build` describes. `tests` is the most checks that it keeps."""

    sandbox: Sandbox
    seed: str
    tests: int
    own: bool
    flaws: Counter[str] = field(default_factory=Counter)

    def build(self, source: str) -> Task:
        parsed = taskfile.parse(source)
        job = parsed.section("Job", until=_SECTIONS)
        change = _change(parsed)
        with open_runner(self.sandbox, reference=True, hash_seed=1) as runner:
            files = self._workspace(parsed, runner)
            candidates = _checks(self._generate(parsed, "Checks", "generate_checks", runner))
            checks, expected = self._choose(candidates, files, _solved(files, change, runner), runner)
        project = Project(files=files, change=change, checks=checks, expected=expected)
        self._repeat(project)
        kind = parsed.fields.get("kind", "")
        return Task(
            prompt=prompts.contestant(job),
            tests=len(checks),
            data={"project": project.model_dump(mode="json")},
            # Two built-in projects may be given the same words and different files.
            spec=f"{job}\n{derive(files)}",
            checks={"files": len(files)},
            features={"family": kind} if kind in FAMILIES["repo"] else {},
            weaknesses=self._weaknesses(len(checks)) if self.own else (),
        )

    def _workspace(self, parsed: taskfile.TaskFile, runner: CheckRunner) -> Files:
        files = _files(parsed, "Files")
        if parsed.has("Data"):
            made = self._generate(parsed, "Data", "generate_files", runner)
            if not isinstance(made, dict) or not all(isinstance(text, str) for text in made.values()):
                raise Rejected("generate_files does not return a dict of texts")
            files |= {checked_path(path): text for path, text in made.items()}
        if len(files) > MAX_FILES:
            raise Rejected(f"more than {MAX_FILES} files")
        if len(files) < 2 and not self.own:
            raise Rejected("the project has only one file", "Write a project of several files.")
        refuse_clashes(files)
        return files

    def _generate(self, parsed: taskfile.TaskFile, section: str, function: str, runner: CheckRunner) -> Any:
        """What a section's function makes of a seeded `rng`."""
        run = f"exec python -S call.py {function} {derive(self.seed, function)}"
        seen = runner.observe({"call.py": _CALL}, Check(run=run, stdin=parsed.code(section)))
        _require_success(seen, function)
        if len(seen.stdout) > MAX_GENERATED:
            raise Rejected(f"{function} makes more than {MAX_GENERATED:,} characters")
        try:
            made = json.loads(seen.stdout)
            json.dumps(made, ensure_ascii=False).encode()
        except ValueError:
            raise Rejected(f"{function} does not return plain data") from None
        return made

    def _choose(
        self, candidates: list[Check], files: Files, solved: Files, runner: CheckRunner
    ) -> tuple[tuple[Check, ...], tuple[Observation, ...]]:
        chosen: list[tuple[Check, Observation]] = []
        results, telling = Counter[str](), 0
        for check in candidates:
            if len(chosen) == self.tests:
                break
            seen = _expected(solved, check, runner)
            untouched_fails = not is_same(seen, runner.observe(files, check))
            flaw = _flaw(check, seen, results[digest(seen)]) if untouched_fails else "passes untouched"
            self.flaws.update([flaw] if flaw else [])
            if self.own or not flaw:
                chosen.append((check, seen))
                results[digest(seen)] += 1
                telling += untouched_fails
        if not telling and len(candidates) and self.flaws["passes untouched"] == self.flaws.total():
            raise Rejected("the untouched workspace passes", "No check tells the reference from no change.")
        if len(chosen) < (1 if self.own else self.tests):
            dropped = "".join(f" {count} {_USELESS[flaw]}." for flaw, count in self.flaws.items())
            raise Rejected(
                "too few useful checks",
                f"{self.tests} distinct checks are needed and only {len(chosen)} can be used.{dropped}",
            )
        return tuple(check for check, _ in chosen), tuple(seen for _, seen in chosen)

    def _repeat(self, project: Project) -> None:
        """In a new sandbox, with the hash seed of grading."""
        with open_runner(self.sandbox) as runner:
            solved = _solved(project.files, project.change, runner)
            for check, expected in zip(project.checks, project.expected, strict=True):
                if not is_same(expected, runner.observe(solved, check)):
                    raise Rejected(
                        "the reference is not deterministic",
                        "Two runs of the reference differ on this check. Use no clock, randomness, "
                        f"absolute path or order of a set.\n\n{show_check(check)}",
                    )

    def _weaknesses(self, count: int) -> tuple[str, ...]:
        return tuple(f"{many} of its {count} checks {_USELESS[flaw]}" for flaw, many in self.flaws.items())


def _flaw(check: Check, seen: Observation, alike: int) -> str | None:
    if check.judges_inside():
        return "test runner"
    if is_blank(seen):
        return "blank"
    return "alike" if alike >= MAX_ALIKE else None


def _files(parsed: taskfile.TaskFile, name: str) -> Files:
    files: Files = {}
    for section in taskfile.sections(parsed.section(name, until=_SECTIONS), deepest=4)[1:]:
        path = checked_path(section.heading.strip("`* "))
        if len(section.blocks) != 1 or path in files:
            raise Rejected(
                f"a file needs one heading and one code block in section: {name}",
                f"Give `### {path}` once, with exactly one code block. "
                "Put a file that holds code fences in a longer fence.",
            )
        files[path] = section.blocks[0].code
    if not files:
        raise Rejected(f"no file in section: {name}", f"Put each file of `## {name}` under `### its/path`.")
    return files


def _change(parsed: taskfile.TaskFile) -> Change:
    script = parsed.code("Apply") if parsed.has("Apply") else ""
    files = _files(parsed, "Reference") if parsed.has("Reference") or not script else {}
    return Change(files=files, script=script)


def _checks(made: Any) -> list[Check]:
    form = "Yield dicts with any of `run` (text), `stdin` (text), `files` (path to text) and `read` (paths)."
    malformed = Rejected("a check is malformed", f"{form} `run` or `read` is needed; `files` needs `run`.")
    distinct = {}
    for fields in made:
        if not isinstance(fields, dict) or fields.keys() - Check.model_fields.keys():
            raise malformed
        try:
            check = Check.model_validate(fields)
        except ValidationError:
            raise malformed from None
        if not check.run and (check.files or not check.read):
            raise malformed
        files = {checked_path(path): text for path, text in check.files.items()}
        read = [checked_path(path) + mark + key for path, mark, key in (n.partition("#") for n in check.read)]
        check = check.model_copy(update={"files": files, "read": tuple(read)})
        distinct[check.model_dump_json()] = check
    return list(distinct.values())


def _solved(files: Files, change: Change, runner: CheckRunner) -> Files:
    refuse_clashes(files | change.files)
    seen, solved = runner.apply(files, change)
    _require_success(seen, "the Apply script")
    return solved


def _expected(solved: Files, check: Check, runner: CheckRunner) -> Observation:
    """A refusal with an exit status of its own may be the job; a traceback or a missing command never is."""
    seen = runner.observe(solved, check)
    if seen.timed_out or not 0 <= seen.status < 126 or (seen.status and _is_python_error(seen.stderr)):
        _require_success(seen, "the reference", f"\n\nThe check:\n{show_check(check)}")
    if len(seen.stdout) + sum(len(text or "") for text in seen.contents) > MAX_GENERATED:
        raise Rejected(f"a check sees more than {MAX_GENERATED:,} characters")
    return seen.model_copy(update={"stderr": ""})


def _is_python_error(stderr: str) -> bool:
    return any(sign in stderr for sign in ('  File "', "No module named", "can't open file"))


def _require_success(seen: Observation, what: str, context: str = "") -> None:
    if seen.timed_out:
        raise Rejected(f"{what} is too slow", f"Make {what} end within a second.{context}")
    if seen.status:
        raise Rejected(f"{what} fails", f"Running {what} ended in:\n\n{seen.stderr[-1500:]}{context}")
