"""A second model's audit of a job against its checks. It can keep a task out; it never grades."""

from collections.abc import Callable

from pytest_unbenchmaxxed._categories.repo.project import Project
from pytest_unbenchmaxxed._categories.repo.prompting import render
from pytest_unbenchmaxxed._categories.repo.showing import shortened, show_check, show_files, show_seen
from pytest_unbenchmaxxed._categories.reviewing import ask_verdict
from pytest_unbenchmaxxed._records import Task

_OBJECTIONS = {
    "AMBIGUOUS": "the job does not settle what a check demands",
    "ILLEGAL": "a check's input is outside the job's bounds",
    "WRONG": "reference contradicts the job",
}
_PROSE_AND_CODE = 20_000
_DATA = 2000
_ALL_FILES = 100_000


def audit(task: Task, ask: Callable[[str], str]) -> Task:
    ask_verdict(ask, _prompt(task), ["CLEAR"], _OBJECTIONS)
    return task.model_copy(update={"checks": {**task.checks, "audit": "clear"}})


def _prompt(task: Task) -> str:
    project = Project.of(task)
    written = {path: text for path, text in project.files.items() if path.endswith((".py", ".md"))}
    data = {path: text for path, text in project.files.items() if path not in written}
    script = {"(then this script runs)": project.change.script} if project.change.script else {}
    pairs = enumerate(zip(project.checks, project.expected, strict=True), 1)
    return render(
        "audit",
        task=task.prompt,
        files=shortened(f"{show_files(written, _PROSE_AND_CODE)}\n\n{show_files(data, _DATA)}", _ALL_FILES),
        change=show_files(project.change.files | script, _PROSE_AND_CODE),
        checks="\n\n".join(
            f"Check {number}\n{show_check(check)}\nmust give\n{show_seen(check, seen)}"
            for number, (check, seen) in pairs
        ),
    )
