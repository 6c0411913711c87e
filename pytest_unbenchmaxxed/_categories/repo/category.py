"""The `repo` category. It writes generated tasks, and lends its name to those of packs and repositories."""

from collections.abc import Callable, Mapping

from pytest_unbenchmaxxed._categories.protocol import Category, Change, Control, Miss, Workspace, differences
from pytest_unbenchmaxxed._categories.repo import prompts
from pytest_unbenchmaxxed._categories.repo.building import MAX_ALIKE, MAX_CANDIDATES, ProjectBuilder
from pytest_unbenchmaxxed._categories.repo.checkout.task import CheckoutTask
from pytest_unbenchmaxxed._categories.repo.generated import GeneratedTask, review
from pytest_unbenchmaxxed._categories.repo.pack import PackTask
from pytest_unbenchmaxxed._categories.repo.project import Project
from pytest_unbenchmaxxed._families import compose, family_for
from pytest_unbenchmaxxed._families.repo import CHECKS
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task, Verdict
from pytest_unbenchmaxxed._sandbox.interface import Sandbox


class RepoCategory(Category):
    name = "repo"
    description = "Fix, extend, migrate or investigate a multi-file project; hidden checks run afterwards."
    group = "agentic"
    needs = "workspace"

    def test_count(self, requested: int) -> int:
        return CHECKS

    def check(self, sandbox: Sandbox) -> None:
        sandbox.workspaces.check()

    def compose(self, recipe: Recipe) -> str:
        return compose(self.name, recipe)

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        return prompts.teacher(recipe, family_for(self.name, recipe), tests, MAX_ALIKE)

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        return ProjectBuilder(sandbox, recipe.seed, MAX_CANDIDATES if own else tests, own).build(source)

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        return review(task, ask)

    def workspace(self, task: Task) -> Workspace:
        return _opened(task).workspace()

    def check_task(self, task: Task, sandbox: Sandbox) -> None:
        if isinstance(opened := _opened(task), CheckoutTask | PackTask):
            opened.check_task(sandbox)

    def sealed(self, task: Task) -> bool:
        return _opened(task).sealed()

    def has_control(self, name: Control, task: Task) -> bool:
        return _opened(task).has_control(name)

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        return _opened(task).control(name, seed, sandbox)

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        return _opened(task).grade(answer, sandbox)

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        return _opened(task).explain(answer, sandbox)

    def failing_tests(
        self, task: Task, answer: Answer, verdicts: Mapping[int, Verdict], sandbox: Sandbox
    ) -> list[Miss]:
        if isinstance(opened := _opened(task), GeneratedTask):
            return opened.failing_tests(answer, verdicts, sandbox)
        return super().failing_tests(task, answer, verdicts, sandbox)

    def changed_files(self, task: Task, answer: Answer, sandbox: Sandbox) -> dict[str, Change]:
        if isinstance(opened := _opened(task), PackTask) and opened.setup:
            return differences(opened.untouched(sandbox), answer.files)
        if isinstance(opened, CheckoutTask):
            return opened.changed_files(answer)
        return super().changed_files(task, answer, sandbox)


def _opened(task: Task) -> GeneratedTask | PackTask | CheckoutTask:
    """The one place that tells the kinds apart."""
    if "checkout" in task.data:
        return CheckoutTask.of(task)
    if "pack" in task.data:
        return PackTask.model_validate(task.data["pack"])
    return GeneratedTask(task.prompt, Project.of(task))
