"""The reference change with one seeded slip."""

import contextlib
import difflib
from collections.abc import Iterator

from pytest_unbenchmaxxed._categories.repo.comparing import is_same
from pytest_unbenchmaxxed._categories.repo.project import Files, Project
from pytest_unbenchmaxxed._categories.repo.running import Runner, open_runner
from pytest_unbenchmaxxed._languages.python.mutants import mutants
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream

_TRIED = 25
_WORST_SHARE = 0.75


def slips(before: Files, after: Files, seed: str) -> Iterator[Files]:
    """One mutated Python file each, in seeded order; slips in the lines that were changed come first."""
    found = []
    for path, code in sorted(after.items()):
        if path.endswith(".py") and code != before.get(path):
            changed = _changed_lines(before.get(path, ""), code)
            with contextlib.suppress(SyntaxError):
                for mutant in mutants(code):
                    pairs = enumerate(zip(code.split("\n"), mutant.split("\n"), strict=False))
                    line = next((number for number, (old, new) in pairs if old != new), -1)
                    found.append((line not in changed, path, mutant))
    stream(seed, "slip").shuffle(found)
    found.sort(key=lambda each: each[0])
    return ({path: mutant} for _, path, mutant in found[:_TRIED])


def slipped_reference(project: Project, seed: str, sandbox: Sandbox) -> Files:
    """One that fails some checks but far from all; failing that, the nearest to it."""
    best, least = project.files, 1.0
    with open_runner(sandbox, reference=True) as runner:
        for slip in slips(project.files, project.change.files, seed):
            change = project.change.model_copy(update={"files": project.change.files | slip})
            ended, files = runner.apply(project.files, change)
            share = 1.0 if ended.status else _failed_share(project, files, runner)
            if 0 < share < least:
                best, least = files, share
            if least <= _WORST_SHARE:
                break
    return best


def _failed_share(project: Project, files: Files, runner: Runner) -> float:
    """All, for a slip that loops, which would be slow to grade."""
    failed = 0
    for check, expected in zip(project.checks, project.expected, strict=True):
        seen = runner.observe(files, check)
        if seen.timed_out:
            return 1.0
        failed += not is_same(expected, seen)
    return failed / len(project.checks)


def _changed_lines(before: str, after: str) -> set[int]:
    steps = difflib.SequenceMatcher(None, before.split("\n"), after.split("\n")).get_opcodes()
    return {line for step, _, _, start, end in steps if step != "equal" for line in range(start, end)}
