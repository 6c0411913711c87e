"""Plans a suite on a repository, refuses one that cannot be used, and tells the writer how to fill a slot."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path

from pytest_unbenchmaxxed._categories.repo.category import RepoCategory
from pytest_unbenchmaxxed._categories.repo.checkout.survey import Survey, unpacked
from pytest_unbenchmaxxed._config.settings import BY_NAME, Settings
from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import REPOSITORY, Manifest, Mix, Recipe, Slot, Task
from pytest_unbenchmaxxed._sandbox.environments import interpreter, locate, own_python
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._sources.checkout import reviewing, surveying
from pytest_unbenchmaxxed._sources.checkout.copying import take_snapshot
from pytest_unbenchmaxxed._sources.checkout.making import Maker
from pytest_unbenchmaxxed._sources.checkout.surveying import Surveyor, Unusable
from pytest_unbenchmaxxed._sources.mixing import deal
from pytest_unbenchmaxxed._sources.outline import DEFAULT_TASKS, Outline, SuiteTasks, seed_of
from pytest_unbenchmaxxed._sources.teaching import Brief, Unfilled
from pytest_unbenchmaxxed._store import Suite, new_suite_id
from pytest_unbenchmaxxed._wording import count

USED_UP = "the repository gives no further task"
_ROOMY = 6
"""Possible faults for each task, above which a suite is taken to fill."""

_maker: Callable[..., Maker] = lru_cache(maxsize=1)(Maker)
_choosing_maker = threading.Lock()


def open_repository(path: Path, means: Means, say: Callable[[str], None]) -> Outline:
    """Unpaid. Raises `UsageError` for a repository that cannot be used."""
    settings = means.settings
    _refuse_clashes(settings)
    if not path.is_dir():
        raise UsageError(f"--ubx-repo: {path} is no folder; name the folder of a git repository")
    means.sandbox.workspaces.check()
    try:
        attachment = _survey(path.resolve(), means, say)
    except Unusable as unusable:
        where = ""
        with suppress(OSError, UsageError):
            where = (
                f" (details in {means.store.save_complaint(unusable.details)})" if unusable.details else ""
            )
        raise UsageError(f"--ubx-repo: this repository cannot be used: {unusable.why}{where}") from None
    except (UsageError, Fault) as error:
        raise UsageError(f"--ubx-repo: this repository cannot be used: {error}") from None
    reviewers = () if settings.no_review and "reviewer" not in settings.typed else settings.reviewer
    mix = Mix(
        shares={RepoCategory.name: 1.0},
        tests={RepoCategory.name: 1},
        difficulty=settings.difficulty,
        authors={
            REPOSITORY: tuple(
                means.endpoints.model(text, settings.reviewer_effort).label for text in reviewers
            )
        },
    )
    seed, survey = seed_of(settings), unpacked(attachment)
    manifest = Manifest(
        id=new_suite_id(),
        created=datetime.now(UTC),
        seed=seed,
        slots=deal(mix, seed, settings.n or DEFAULT_TASKS),
        origin=REPOSITORY,
        mix=mix,
        attachment=derive(attachment),
    )
    say(_summary(survey))
    _require_enough(manifest, attachment, means.sandbox, lambda number: None)
    warnings = [f"in the repository, {remark}" for remark in survey.remarks]
    return Outline(manifest, warnings=warnings, furnish=lambda suite: suite.save_attachment(attachment))


def require_growth(manifest: Manifest, suite: Suite, sandbox: Sandbox) -> None:
    """Raises `UsageError` if a saved suite's repository cannot fill the slots that it has gained."""
    attachment = suite.attachment(manifest.attachment)
    _require_enough(
        manifest,
        attachment,
        sandbox,
        lambda number: suite.task(number).task if suite.has_task(number) else None,
    )


def _refuse_clashes(settings: Settings) -> None:
    others = {"teacher", "teacher_effort", "tests"} & settings.typed
    others |= {"category"} & settings.typed if settings.category != (RepoCategory.name,) else set()
    for name in sorted(others | ({"tournament"} if settings.tournament else set())):
        raise UsageError(
            f"--ubx-repo makes its tasks and tests from the code: leave out {BY_NAME[name].flag}"
        )
    if settings.difficulty == "auto":
        raise UsageError(
            "--ubx-difficulty auto knows nothing of a repository: choose mixed, easy, medium or hard"
        )


def _survey(project: Path, means: Means, say: Callable[[str], None]) -> str:
    """Packed. It is kept for as long as the files and the packages stay the same."""
    settings, sandbox = means.settings, means.sandbox
    python = locate(settings.repo_python) or own_python(project) or sys.executable
    snapshot, layout = take_snapshot(project, python, settings.private_dir.resolve())
    packages = interpreter(python).entries
    if "pytest" not in packages and "pytest" not in layout.packages:
        raise Unusable(
            "its interpreter has no pytest: install it there, or name another with --ubx-repo-python"
        )
    installed = sorted(name for name in packages if name != "__pycache__")
    key = derive(
        surveying.VERSION,
        snapshot.model_dump(),
        interpreter(python).version,
        installed,
        sandbox.workspaces.kind,
    )
    if saved := means.store.survey(key):
        return saved
    packed = Surveyor(snapshot, layout, sandbox, say).survey().packed()
    if not settings.dry_run:
        means.store.save_survey(key, packed)
    return packed


def _summary(survey: Survey) -> str:
    reach = f"{count(len(survey.tests), 'test')}, which reach {count(len(survey.targets), 'function')}"
    left_out = f"; left out: {surveying.listed(survey.left_out)}" if survey.left_out else ""
    return f"the repository has {reach}{left_out}"


def _require_enough(
    manifest: Manifest, attachment: str, sandbox: Sandbox, saved: Callable[[int], Task | None]
) -> None:
    """Makes the first task now, and in a small repository all, so that none is missed after paying."""
    maker, slots = _maker(attachment, manifest.seed, sandbox), manifest.slots
    ends = range(1, (1 if len(slots) * _ROOMY <= maker.capacity else len(slots)) + 1)
    pool = ThreadPoolExecutor(cores())
    try:
        tasks = pool.map(lambda end: maker.task(slots[:end], saved), ends)
        short = next((end - 1 for end, task in zip(ends, tasks, strict=True) if task is None), None)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if short:
        raise UsageError(f"this repository gives only {count(short, 'task')}: lower --ubx-n")
    if short == 0:
        causes = unpacked(attachment).remarks or [
            "no damage to its functions made a passing test fail every time"
        ]
        raise UsageError(f"--ubx-repo: this repository gives no task: {'; '.join(causes)}")


def brief(slot: Slot, tasks: SuiteTasks) -> Brief:
    """A recipe's `turn` counts the slot's attempts, and says all that there is to say."""
    recipe = partial(Recipe, seed=tasks.manifest.seed, difficulty=slot.difficulty)
    return Brief(_Damager(slot, tasks), lambda attempt: recipe(turn=attempt), may_repeat=not slot.reviewer)


class _Damager(RepoCategory):
    """Takes the category's place while one slot is filled. There is no task file."""

    def __init__(self, slot: Slot, tasks: SuiteTasks) -> None:
        self._slots = tasks.manifest.slots[: slot.number]
        self._tasks = tasks

    def compose(self, recipe: Recipe) -> str:
        return ""

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        tasks = self._tasks
        with _choosing_maker:
            maker = _maker(tasks.suite.attachment(tasks.manifest.attachment), recipe.seed, sandbox)
        task = maker.task(
            self._slots, lambda number: tasks.get(number) if tasks.has(number) else None, recipe.turn
        )
        if task is None:
            raise Unfilled([USED_UP])
        return task

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        return reviewing.review(task, ask, sandbox)
