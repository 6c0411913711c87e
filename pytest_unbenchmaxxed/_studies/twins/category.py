"""Writes, proves and audits the twin of one public problem. Plain `PythonCategory` grades the result."""

from collections.abc import Callable

from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._categories.kit import audit
from pytest_unbenchmaxxed._records import Recipe, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._studies.twins import prompts, proof
from pytest_unbenchmaxxed._studies.twins.draft import TwinDraft, read_draft, require_repacking
from pytest_unbenchmaxxed._studies.twins.renaming import rename
from pytest_unbenchmaxxed._studies.twins.statement import Statement, require_as_informative, require_disguised

REWRITTEN, RENAMED = "rewritten", "renamed"
_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous", "DIFFERENT": "twin is another problem"}


class TwinCategory(PythonCategory):
    def __init__(self, original: Task) -> None:
        """`original` comes from `read_dataset`. Its twin has its hidden tests, mapped and in order."""
        super().__init__()
        self._statement = Statement.of(original)
        self._problem = Problem.of(original)

    def compose(self, recipe: Recipe) -> str:
        return self._renamed(recipe).task_file()

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        return prompts.ask_for_twin(self._statement, self._problem, recipe.domain)

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        """Only what `compose` made from this very recipe counts as renamed, so no teacher can claim to be."""
        renamed = self._renamed(recipe)
        if source != renamed.task_file():
            return self._build_rewritten(read_draft(source, self._statement), sandbox)
        twin = proof.carry_over(self._problem, renamed, sandbox)
        proof.require_agreement(twin, sandbox)
        return _task(renamed, twin, RENAMED, {})

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        """No blind solution is asked for: keeping the twins that a model can solve would hide the drop."""
        if task.features["twin"] == RENAMED:
            return task  # Its wording is the original's, which nobody can mend.
        prompt = prompts.ask_for_audit(self._statement, Statement.of(task), Problem.of(task))
        return audit(task, ask, prompt, _OBJECTIONS)

    def _renamed(self, recipe: Recipe) -> TwinDraft:
        return rename(self._statement, self._problem.reference, recipe.seed)

    def _build_rewritten(self, draft: TwinDraft, sandbox: Sandbox) -> Task:
        shared = require_disguised(self._statement, draft.statement)
        require_repacking(draft.mapping)
        original = proof.in_full(self._problem, sandbox)
        twin = proof.carry_over(original, draft, sandbox)
        proof.require_reversible(original, twin, draft.mapping, sandbox)
        proof.require_new_surface(original, twin)
        proof.require_agreement(twin, sandbox)
        examples = proof.require_true_examples(draft.statement, twin, sandbox)
        require_as_informative(self._statement, draft.statement, examples)
        return _task(draft, twin, REWRITTEN, {"examples": examples, "shared_wording": round(shared, 3)})


def _task(draft: TwinDraft, twin: Problem, kind: str, checks: dict[str, float | str]) -> Task:
    prompt = draft.statement.prompt()
    return Task(
        prompt=prompt,
        tests=len(twin.inputs),
        data=twin.data() | {"expected": list(map(twin.kept, twin.expected))},
        spec=prompt,
        checks=checks,
        features={"twin": kind},
    )
