"""The `repo` category."""

import time
from collections.abc import Callable

from pytest_unbenchmaxxed._categories.protocol import Category, Control, Workspace
from pytest_unbenchmaxxed._categories.repo import jobs
from pytest_unbenchmaxxed._categories.repo.building import MAX_ALIKE, MAX_CANDIDATES, Builder
from pytest_unbenchmaxxed._categories.repo.comparing import judge
from pytest_unbenchmaxxed._categories.repo.pack_task import PackTask
from pytest_unbenchmaxxed._categories.repo.project import Project, Seen
from pytest_unbenchmaxxed._categories.repo.prompting import render
from pytest_unbenchmaxxed._categories.repo.review import audit
from pytest_unbenchmaxxed._categories.repo.running import open_runner
from pytest_unbenchmaxxed._categories.repo.showing import show_check, show_seen
from pytest_unbenchmaxxed._categories.repo.slips import slipped_reference
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox

_EXPLAINED = 20_000


class RepoCategory(Category):
    name = "repo"
    description = "Fix, extend, migrate or investigate a multi-file project; hidden checks run afterwards."
    group = "agentic"
    needs = "workspace"

    def test_count(self, requested: int) -> int:
        return jobs.CHECKS

    def check(self, sandbox: Sandbox) -> None:
        sandbox.workspaces.check()

    def compose(self, recipe: Recipe) -> str:
        return jobs.compose(recipe)

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        return render(
            "teacher",
            domain=recipe.domain,
            concept=recipe.concept,
            kind=render(f"kind_{jobs.kind_of(recipe)}"),
            level=render(f"level_{recipe.difficulty}"),
            tests=tests,
            spare=2 * tests,
            alike=MAX_ALIKE,
            contestant=render("contestant", job="(your job)"),
        )

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        return Builder(sandbox, recipe.seed, MAX_CANDIDATES if own else tests, own).build(source)

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        return audit(task, ask)

    def workspace(self, task: Task) -> Workspace:
        if pack := PackTask.of(task):
            return Workspace(prompt=task.prompt, files=pack.files, setup=pack.setup)
        return Workspace(prompt=task.prompt, files=Project.of(task).files)

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        if pack := PackTask.of(task):
            return pack.control(name, seed, sandbox)
        project = Project.of(task)
        if name == "examples":
            return Answer(files=project.files)
        if name == "mutant":
            return Answer(files=slipped_reference(project, seed, sandbox))
        with open_runner(sandbox) as runner:
            ended, files = runner.apply(project.files, project.change)
        if ended.status:
            raise Fault("the reference change no longer runs")
        return Answer(files=files)

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        if pack := PackTask.of(task):
            return [pack.grade(answer, sandbox)[0]]
        return [outcome for outcome, _ in _graded(Project.of(task), answer, sandbox)]

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        if pack := PackTask.of(task):
            outcome, why = pack.grade(answer, sandbox)
            return (
                "Every hidden test passes." if outcome.verdict == "pass" else f"h01: {outcome.verdict}\n{why}"
            )
        project = Project.of(task)
        graded = _graded(project, answer, sandbox)
        missed = [test for test, (outcome, _) in enumerate(graded) if outcome.verdict != "pass"]
        if not missed:
            return "Every hidden test passes."
        test = min(missed, key=lambda test: _size(project, test))
        check, (outcome, seen) = project.checks[test], graded[test]
        return (
            f"{len(missed)} of {task.tests} hidden tests fail. "
            f"The smallest is h{test + 1:02}: {outcome.verdict}\n"
            f"check:\n{show_check(check)}\n"
            f"expected:\n{show_seen(check, project.expected[test], _EXPLAINED)}\n"
            f"actual:\n{show_seen(check, seen, _EXPLAINED)}"
        )


def _graded(project: Project, answer: Answer, sandbox: Sandbox) -> list[tuple[Outcome, Seen]]:
    graded = []
    with open_runner(sandbox) as runner:
        for check, expected in zip(project.checks, project.expected, strict=True):
            start = time.monotonic()
            seen = runner.observe(answer.files, check)
            graded.append((judge(expected, seen, time.monotonic() - start), seen))
    return graded


def _size(project: Project, test: int) -> int:
    return len(project.checks[test].model_dump_json()) + len(project.expected[test].model_dump_json())
