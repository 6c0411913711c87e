"""Fills one slot: write, check, review, and on rejection revise once, then start over."""

from collections import Counter, defaultdict
from collections.abc import Callable

from pytest_unbenchmaxxed._categories.protocol import Category, Rejected
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._llm import ONLY_REASONING
from pytest_unbenchmaxxed._pipeline.board import Board
from pytest_unbenchmaxxed._pipeline.calls import Calls, Turnstile
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._records import BUILTIN, Attempt, Message, Recipe, Slot, Task, Usage
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._teachers.recipes import draw
from pytest_unbenchmaxxed._teachers.repeats import Repeats
from pytest_unbenchmaxxed._turns import IMPORTING_OR_PARSING

ATTEMPTS = 6
"""For one slot in one command: three recipes, each with one revision."""

REVISION = """That task was rejected.

{feedback}

Mend the cause, and check the whole task against the requirements again. Reply with the complete corrected \
task file, in the same form as before."""

CUT_REASONS = {
    "truncated": "the teacher's reply hit the output cap",
    "refused": "the teacher refused",
    "late": "the teacher ran out of time",
    "filtered": "a content filter blocked the teacher",
    "overflow": "the revision overflowed the teacher's context",
}


class Unfilled(Fault):
    """Every attempt at a slot was rejected."""

    def __init__(self, reasons: list[str]) -> None:
        super().__init__("every attempt at this task was rejected")
        self.reasons = reasons


class Writer:
    def __init__(self, run: Run, turnstile: Turnstile, board: Board, go_on: Callable[[], None]) -> None:
        """`go_on` raises once the run is stopping."""
        self._run = run
        self._turnstile = turnstile
        self._board = board
        self._go_on = go_on
        self._repeats = Repeats()
        written = list(filter(run.has_task, run.slots))
        for number in written if len(written) < len(run.slots) else ():
            self._repeats.add(run.task(number))
        self._rejected: dict[int, list[Attempt]] = defaultdict(list)
        for attempt in run.suite.attempts():
            if attempt.rejection:
                self._rejected[attempt.slot].append(attempt)
        self._turns = _turns(run)

    def fill(self, slot: Slot) -> None:
        rejected = self._rejected[slot.number]
        builtin = [slot.teacher == BUILTIN] * ATTEMPTS
        # One problem that a model cannot retell must not void all the others. Reports count these apart.
        last_resort = [True] if slot.twin_of else []
        for composed in builtin + last_resort:
            self._go_on()
            attempt = self._attempt(slot, rejected[-1] if rejected else None, composed=composed)
            if attempt.rejection is None:
                return
            rejected.append(attempt)
            self._board.rejected(slot.number, attempt.rejection)
        raise Unfilled([attempt.rejection or "" for attempt in rejected[-ATTEMPTS:]])

    def _attempt(self, slot: Slot, previous: Attempt | None, *, composed: bool) -> Attempt:
        run, category = self._run, self._category(slot)
        number = previous.number + 1 if previous else 0
        revised = previous if number % 2 and not composed else None
        recipe = revised.recipe if revised else self._recipe(slot, number if composed else number // 2)
        calls = Calls(run, self._turnstile, f"t{slot.number:02}-{number}", urgent=True)
        source, task, rejection = "", None, None
        try:
            self._board.stage(slot.number, "revising" if revised else "writing")
            if composed:
                source = category.compose(recipe)
            else:
                source = self._ask(slot, category.teacher_prompt(recipe, slot.tests), revised, calls)
            task = self._validate(slot, category, recipe, source, calls)
        except Rejected as error:
            rejection = error
        # A check that was cut off by Ctrl-C says nothing about the task.
        if rejection:
            self._go_on()
        attempt = Attempt(
            slot=slot.number,
            number=number,
            recipe=recipe,
            source=source,
            rejection=rejection.reason if rejection else None,
            feedback=rejection.feedback if rejection else "",
            usage=Usage.total([reply.usage for reply in calls.replies]),
            checks=task.checks if task else {},
            features=task.features if task else {},
        )
        run.suite.save_attempt(attempt)
        if task:
            run.save_task(slot.number, task)
        calls.finish()
        return attempt

    def _category(self, slot: Slot) -> Category:
        if slot.twin_of is None:
            return self._run.categories[slot.category]
        with IMPORTING_OR_PARSING:
            from pytest_unbenchmaxxed._categories.twins.category import Twins

        return Twins(self._run.task(slot.twin_of))

    def _recipe(self, slot: Slot, index: int) -> Recipe:
        manifest = self._run.manifest

        def drawn(index: int) -> Recipe:
            turn = self._turns[slot.number]
            return draw(manifest.seed, slot.number, index, slot.difficulty, turn, len(manifest.slots))

        recipe = drawn(index)
        if slot.aim:
            with IMPORTING_OR_PARSING:
                from pytest_unbenchmaxxed._pipeline.calibration import aimed

            recipe = aimed(drawn, slot.aim, index)
        if manifest.inspiration and slot.teacher != BUILTIN:
            with IMPORTING_OR_PARSING:
                from pytest_unbenchmaxxed._teachers.inspiration import inspired

            recipe = inspired(recipe, manifest.inspiration, manifest.seed, slot.number, index)
        return recipe

    def _ask(self, slot: Slot, prompt: str, revised: Attempt | None, calls: Calls) -> str:
        messages: list[Message] = [{"role": "user", "content": prompt}]
        if revised and revised.source.strip():
            messages.append({"role": "assistant", "content": revised.source})
            messages.append({"role": "user", "content": REVISION.format(feedback=revised.feedback)})
        reply = calls.complete(self._run.authors[slot.teacher], messages)
        if reply.cut:
            raise Rejected(CUT_REASONS[reply.cut])
        if ONLY_REASONING in reply.usage.notes:
            raise Rejected(ONLY_REASONING)
        return reply.text

    def _validate(self, slot: Slot, category: Category, recipe: Recipe, source: str, calls: Calls) -> Task:
        sandbox = self._run.means.sandbox
        self._board.stage(slot.number, "checking")
        task = category.build(source, recipe, slot.tests, sandbox)
        if task.tests != slot.tests:
            raise Rejected(
                "wrong number of hidden tests", f"The task needs exactly {slot.tests} hidden tests."
            )
        if slot.reviewer:
            reviewer = self._run.authors[slot.reviewer]

            def ask(prompt: str) -> str:
                reply = calls.complete(reviewer, [{"role": "user", "content": prompt}])
                return "" if reply.cut else reply.text

            self._board.stage(slot.number, "reviewing")
            task = category.review(task, recipe, ask, sandbox)
        # Last, or a task that the reviewer sent back would be a repeat of itself.
        if slot.twin_of is None:
            self._repeats.admit(task, builtin=slot.teacher == BUILTIN)
        return task


def _turns(run: Run) -> dict[int, int]:
    """Counts each teacher's tasks of a category, level by level, so that every level meets every family."""
    start = stream(run.manifest.seed, "turn").randrange(1 << 20)
    taken = Counter[tuple[str, str]]()
    turns = {}
    for slot in sorted(run.manifest.slots, key=lambda slot: slot.difficulty):
        turns[slot.number] = start + taken[slot.category, slot.teacher]
        taken[slot.category, slot.teacher] += 1
    return turns
