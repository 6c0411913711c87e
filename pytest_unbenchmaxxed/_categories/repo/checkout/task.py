"""One task in a user's repository: its workspace, how it is graded, and what the controls hand in."""

import difflib
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from pytest_unbenchmaxxed._categories.protocol import Change, Control, Workspace
from pytest_unbenchmaxxed._categories.repo.checkout.bench import Broken, Job, Report, open_bench
from pytest_unbenchmaxxed._categories.repo.checkout.code import changed_functions
from pytest_unbenchmaxxed._categories.repo.checkout.survey import Survey, unpacked
from pytest_unbenchmaxxed._categories.repo.pack import DECAYED, undone
from pytest_unbenchmaxxed._categories.repo.project import Files, slips
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Answer, Outcome, Record, Task, Verdict
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.workspace import EXECUTABLES

TEST_SECONDS = 20.0
IDLE_SECONDS = 120.0
CHEAP_SECONDS = 2.0
"""A suite that takes no longer is run whole for every answer."""
_VERDICTS: dict[str, Verdict] = {"crash": "crash", "timeout": "timeout"}
_TRIED_SLIPS = 4

_proven: "weakref.WeakKeyDictionary[Sandbox, set[str]]" = weakref.WeakKeyDictionary()
_proving = threading.Lock()


class Damage(Record):
    """What is stored of a task, beside the survey that its suite shares."""

    files: Files
    """The modules that were damaged."""
    functions: tuple[str, ...]
    stripped: Files
    """The test files from which the hidden tests were taken."""
    shown: tuple[str, ...]
    hidden: tuple[str, ...]
    unfair: tuple[str, ...] = ()
    """Tests that went with the hidden ones, and are not known to be fair. They never run."""


@dataclass(frozen=True, repr=False)
class Judged:
    verdict: Verdict = "pass"
    test: str = ""
    why: str = ""


@dataclass(frozen=True, repr=False)
class CheckoutTask:
    """Its methods are those of `Category`, for one task. An answer holds only the files that it changed."""

    prompt: str
    damage: Damage
    survey: Survey

    @staticmethod
    def of(task: Task) -> "CheckoutTask":
        return CheckoutTask(
            task.prompt, Damage.model_validate(task.data["checkout"]), unpacked(task.attachment)
        )

    @cached_property
    def start(self) -> Files:
        return self.survey.files | self.damage.files | self.damage.stripped

    @cached_property
    def broken(self) -> list[str]:
        """The tests that the task was proved with, in the repository's order."""
        chosen = {*self.damage.shown, *self.damage.hidden}
        return [test.id for test in self.survey.tests if test.id in chosen]

    def workspace(self) -> Workspace:
        return Workspace(self.prompt, self.start, environment=self.survey.environment, changes_only=True)

    def sealed(self) -> bool:
        return False

    def has_control(self, name: Control) -> bool:
        return True

    def control(self, name: Control, seed: str, sandbox: Sandbox) -> Answer:
        original = {path: self.survey.files[path] for path in self.damage.files}
        if name != "mutant":
            return Answer(files=original if name == "reference" else {})
        slipped = [original | slip for slip in islice(slips(self.damage.files, original, seed), _TRIED_SLIPS)]
        with open_bench(sandbox, self.survey) as bench:
            failing = (
                files
                for files in slipped
                if bench.run(Job(self.broken, files, stop="failure", seconds=2))[0].missed
            )
            return Answer(files=next(failing, {}))

    def check_task(self, sandbox: Sandbox) -> None:
        with _proving:
            proven = _proven.setdefault(sandbox, set())
        if self.prompt not in proven:
            self._require_reference(sandbox)
            proven.add(self.prompt)

    def grade(self, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        began = time.monotonic()
        verdict = self.judge(answer.files, sandbox).verdict
        return [Outcome(verdict=verdict, seconds=time.monotonic() - began)]

    def explain(self, answer: Answer, sandbox: Sandbox) -> str:
        judged = self.judge(answer.files, sandbox)
        if judged.verdict == "pass":
            return "Every hidden test passes."
        kinds = {"hidden": self.damage.hidden, "shown": self.damage.shown}
        kind = next((name for name, tests in kinds.items() if judged.test in tests), "other")
        heading = f"h01: {judged.verdict}, on the {kind} test {judged.test}"
        why = self._with_values(answer.files, judged.test, sandbox) if judged.verdict == "wrong" else ""
        return f"{heading}\n{why or judged.why}\n\nThe reference:\n{self.mending()}"

    def _with_values(self, files: Files, test: str, sandbox: Sandbox) -> str:
        """The test's failure as pytest tells it to people. Grading spares itself that work."""
        with (
            suppress(Broken),
            open_bench(sandbox, self.survey, self.damage.files | self._kept(files)) as bench,
        ):
            (report,) = bench.run(replace(_job([test]), explain=True))
            return report.why(test) if report.missed else ""
        return ""

    def changed_files(self, answer: Answer) -> dict[str, Change]:
        return {
            path: (self.start.get(path), text) for path, text in answer.files.items() if path != EXECUTABLES
        }

    def mending(self) -> str:
        """The reference, as a diff."""
        return "\n".join(
            line
            for path, text in self.damage.files.items()
            for line in difflib.unified_diff(
                text.splitlines(), self.survey.files[path].splitlines(), path, path, lineterm=""
            )
        )

    def judge(self, files: Files, sandbox: Sandbox) -> Judged:
        """A miss stands only where the reference passes in the same way. Raises `Fault` if that cannot."""
        kept = self._kept(files)
        changes = self.damage.files | kept
        own, others = _job(self.broken), replace(_job(self._at_risk(kept)), stop="crash")
        try:
            with open_bench(sandbox, self.survey, changes) as bench:
                (report,) = bench.run(own)
                if not report.missed and others.tests:
                    (report,) = bench.run(others)
                    if report.missed and report.is_whole:
                        # The survey may have let a flaky test through.
                        again = [each.missed for each in bench.run(others, others)]
                        report.missed = [
                            test for test in report.missed if all(test in each for each in again)
                        ]
        except Broken:
            self._require_reference(sandbox)
            return Judged("crash", self.broken[0], "The answer's code ended the program that runs the tests.")
        if not report.missed:
            return Judged()
        if report.missed[0] in self.broken:
            self._require_reference(sandbox)
            return _miss(report, report.missed)
        proofs = self._require_reference(sandbox, others, others)
        sure = [test for test in report.missed if not any(test in proof.missed for proof in proofs)]
        return _miss(report, sure) if sure else Judged()

    def _require_reference(self, sandbox: Sandbox, *further: Job) -> list[Report]:
        with open_bench(sandbox, self.survey) as bench:
            own, *reports = bench.run(_job(self.broken), *further)
        if own.missed:
            raise Fault(DECAYED)
        return reports

    def _kept(self, files: Files) -> Files:
        """The answer's changes to the project's modules, and the new modules that cannot sway a test.

        Other new files were left by its runs of the tests, such as a cache of the damaged code's results.
        """
        start, sources = self.start, self.survey.sources
        allowed = undone(start, start | files, self.survey.test_files, "", sources)
        return {
            path: text
            for path, text in allowed.items()
            if text != start.get(path) and (path in sources or path not in start) and path.endswith(".py")
        }

    def _at_risk(self, kept: Files) -> list[str]:
        """The survey's other tests that the damage or the answer could have broken."""
        survey, changed = self.survey, set(self.damage.functions)
        whole = sum(test.seconds for test in survey.tests) <= CHEAP_SECONDS
        for path in kept.keys() & self.start.keys():
            functions = changed_functions(path, self.start[path], kept[path])
            whole |= functions is None
            changed |= functions or set()
        # A new file may be a package that hides a module.
        whole |= any(path.endswith("/__init__.py") for path in kept.keys() - self.start.keys())
        whole |= not changed.isdisjoint(survey.at_import)
        skipped = {*self.broken, *self.damage.unfair}
        # A test that seems to reach nothing may run the code in another process.
        risky = (
            test for test in survey.tests if whole or not test.reach or not changed.isdisjoint(test.reach)
        )
        return [test.id for test in risky if test.id not in skipped]


def _job(tests: Sequence[str]) -> Job:
    return Job(tests, stop="failure", seconds=TEST_SECONDS, idle_seconds=IDLE_SECONDS)


def _miss(report: Report, tests: Sequence[str]) -> Judged:
    test = next((each for each in tests if each in report.ended), tests[0])
    return Judged(_VERDICTS.get(report.status(test), "wrong"), test, report.why(test))
