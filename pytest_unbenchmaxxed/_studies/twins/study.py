"""`--ubx-variants`: a twin for each public problem, and the drop in score from the one to the other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pytest_unbenchmaxxed._categories.functions.category import PythonCategory
from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._categories.kit import audit
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import BUILTIN, FILES, Recipe, Slot, Task
from pytest_unbenchmaxxed._run.plan import Study
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._scorecard import Benchmaxxing, Row, Scorecard, Twins
from pytest_unbenchmaxxed._scoring.intervals import Sample
from pytest_unbenchmaxxed._scoring.sheets import Sheet
from pytest_unbenchmaxxed._scoring.tally import Evidence
from pytest_unbenchmaxxed._sources.outline import Outline, Panel, SuiteTasks
from pytest_unbenchmaxxed._sources.teaching import Brief
from pytest_unbenchmaxxed._studies.twins import prompts, proof
from pytest_unbenchmaxxed._studies.twins.draft import TwinDraft, read_draft, require_repacking
from pytest_unbenchmaxxed._studies.twins.renaming import rename
from pytest_unbenchmaxxed._studies.twins.statement import Statement, require_as_informative, require_disguised
from pytest_unbenchmaxxed._wording import count


class TwinsStudy(Study):
    def reshape(self, outline: Outline, means: Means, panel: Callable[[], Panel]) -> None:
        if not (means.settings.variants and means.settings.tasks) or means.settings.suite:
            return
        originals, authors = outline.manifest.slots, panel()
        if outline.manifest.origin != "public":
            raise UsageError(
                "--ubx-variants retells public problems: give --ubx-tasks a HumanEval or MBPP file"
            )
        twins = []
        for place, slot in enumerate(originals):
            teacher, reviewer = authors.assign(place)
            twin = {"number": len(originals) + slot.number, "twin_of": slot.number}
            twins.append(slot.model_copy(update=twin | {"teacher": teacher, "reviewer": reviewer}))
        outline.change(slots=(*originals, *twins))
        if None in authors.teachers:
            outline.warnings.append("without a model teacher, twins are only renamed, which is a weaker test")

    def brief(self, brief: Brief, slot: Slot, tasks: SuiteTasks) -> Brief:
        if slot.twin_of is None:
            return brief
        # One problem that a model cannot retell must not void all the others. Reports count these apart.
        category = TwinCategory(tasks.get(slot.twin_of))
        return replace(brief, category=category, builtin_as_last_resort=True, may_repeat=True)

    def section(self, card: Scorecard, sheets: Sequence[Sheet], evidence: Evidence) -> Scorecard:
        kinds = {each.slot: each.features.get("twin") for each in evidence.attempts if each.rejection is None}
        written = {slot.number: slot.twin_of for slot in card.slots if slot.twin_of and slot.number in kinds}
        if not written:
            return card
        rewritten = {twin: original for twin, original in written.items() if kinds[twin] == REWRITTEN}
        # Renaming hides little, so renamed twins would dilute rewritten ones.
        pairs = rewritten or written
        rows = tuple(
            _with_index(row, sheet, pairs) for row, sheet in zip(card.contestants, sheets, strict=True)
        )
        twins = Twins(rewritten=len(rewritten), renamed=len(written) - len(rewritten))
        notes = (*card.notes, *_caveats(twins, card.teachers))
        return card.model_copy(update={"contestants": rows, "twins": twins, "notes": notes})


def _with_index(row: Row, sheet: Sheet, originals_by_twin: dict[int, int]) -> Row:
    scores = sheet.scores
    pairs = {twin: first for twin, first in originals_by_twin.items() if twin in scores and first in scores}
    originals, twins = sheet.breakdown(pairs.values()), sheet.breakdown(pairs)
    if not (originals and twins):
        return row
    drops = Sample.of_differences([scores[n] for n in pairs.values()], [scores[n] for n in pairs])
    drops = drops.at_any_time() if sheet.result.sequential else drops
    found = Benchmaxxing(index=drops.mean, ci=drops.interval(), originals=originals, twins=twins)
    return row.model_copy(update={"benchmaxxing": found})


def _caveats(twins: Twins, teachers: Sequence[str]) -> Iterator[str]:
    if not twins.rewritten:
        yield (
            "The twins were only renamed, which is a weaker test than rewriting: a model can still recognise "
            "the problem, so a low benchmaxxing index proves little. "
            + (
                "A model as --ubx-teacher rewrites them."
                if set(teachers) <= {BUILTIN, FILES}
                else "The teacher failed at every attempt to rewrite them."
            )
        )
    elif twins.renamed:
        yield (
            f"The benchmaxxing index uses the {count(twins.rewritten, 'rewritten twin')}, and "
            f"leaves out {twins.renamed:,} that could only be renamed."
        )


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
