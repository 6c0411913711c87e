"""A reviewer solves the task blind. If a hidden test fails it, the reviewer is asked whether that is fair."""

import textwrap
from collections.abc import Iterable

from pytest_unbenchmaxxed._categories.kit import Ask, audit, with_checks
from pytest_unbenchmaxxed._categories.repo.checkout.code import Function, Module, module
from pytest_unbenchmaxxed._categories.repo.checkout.task import CheckoutTask
from pytest_unbenchmaxxed._categories.repo.project import Files, shortened
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._replies import fenced, segments, without_thinking
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sources.checkout import edits, prompts

_FILE_CHARACTERS = 40_000
_TESTS_CHARACTERS = 30_000
_NEARBY_LINES = 150
_OBJECTIONS = {"AMBIGUOUS": "the job does not settle what a hidden test demands"}


def review(task: Task, ask: Ask, sandbox: Sandbox) -> Task:
    """It is told which functions are damaged: what is checked is whether they are determined, not found."""
    opened = CheckoutTask.of(task)
    places = (key.rpartition("::") for key in opened.damage.functions)
    functions = [module(path, opened.start[path]).functions[name] for path, _, name in places]
    question = prompts.SOLVING.format(
        prompt=task.prompt,
        names=", ".join(f"`{each.name.partition('#')[0]}`" for each in functions),
        it="they" if len(functions) > 1 else "it",
        files="\n\n".join(_excerpt(path, functions) for path in opened.damage.files),
        tests=_tests(opened, opened.damage.shown),
    )
    reply = without_thinking(ask(question))
    judged = opened.judge(_answer(functions, reply), sandbox)
    if judged.verdict == "pass":
        return with_checks(task, blind_solve="passed")
    # The tests run in one order and stop at a failure, so a hidden one may have come before a shown one.
    if judged.test not in opened.damage.hidden:
        return with_checks(task, blind_solve="failed a test that it could see")
    prompt = prompts.AUDIT.format(
        job=question, answer=reply, test=_tests(opened, [judged.test]), failure=fenced(judged.why)
    )
    return with_checks(audit(task, ask, prompt, _OBJECTIONS), blind_solve="failed a fair hidden test")


def _excerpt(path: str, functions: list[Function]) -> str:
    own = [each for each in functions if each.module.path == path]
    lines = own[0].module.lines
    if sum(map(len, lines)) > _FILE_CHARACTERS:
        near = {at for each in own for at in range(each.first - _NEARBY_LINES, each.last + _NEARBY_LINES)}
        near |= set(range(_NEARBY_LINES))
        lines = [
            line if at in near else b"# ...\n"
            for at, line in enumerate(lines)
            if not near.isdisjoint((at, at - 1))
        ]
    return f"## {path}\n\n{fenced(b''.join(lines).decode(), 'python')}"


def _tests(task: CheckoutTask, ids: Iterable[str]) -> str:
    wanted = set(ids)
    keys = dict.fromkeys(test.written for test in task.survey.tests if test.id in wanted and test.written)
    return fenced(
        shortened("\n".join(task.survey.function(key).text for key in keys), _TESTS_CHARACTERS), "python"
    )


def _answer(functions: list[Function], reply: str) -> Files:
    """Each function, replaced by the reply's last one of that name."""
    blocks = [Module("", textwrap.dedent(each.text) + "\n") for each in segments(reply) if each.fenced]
    written = {each.node.name: each for block in blocks for each in block.functions.values()}
    changes = []
    for old in functions:
        if new := written.get(old.node.name):
            margin = old.module.lines[old.node.lineno - 1][: old.node.col_offset].decode()
            # Its own decorators stay.
            text = b"".join(new.module.lines[new.node.lineno - 1 : new.last]).decode()
            span = old.module.offset(old.node.lineno), old.module.offset(old.last + 1)
            changes.append((old.module, edits.Edit(*span, textwrap.indent(textwrap.dedent(text), margin))))
    return edits.applied(changes)
