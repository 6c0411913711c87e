"""Turns the rows of HumanEval, MBPP and their Plus forms into tasks of the `python` category.

Where a row has checks, each call that they make of its reference becomes a hidden test. This imports that
category and what lies below it, and no other source.
"""

import ast
import dataclasses
import re
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._categories.functions import prompts
from pytest_unbenchmaxxed._categories.functions.problem import Problem, Solution, loaded, same_result
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._config.settings import MAX_TASKS
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._languages.python import PYTHON, snippets, syntax
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._replies import clean_text, fenced
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._sources.datasets import evalplus
from pytest_unbenchmaxxed._sources.datasets.rows import HUMANEVAL, MBPP, PLUS, ProblemRow, read_rows
from pytest_unbenchmaxxed._values import decode, encode, is_finite

MAX_IMPORTED_TESTS = 10_000
"""Of one problem. HumanEval+ has up to 1,100."""
_SECONDS = 30.0


@dataclass(frozen=True, repr=False)
class Dataset:
    tasks: list[tuple[str, Task]] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """By name, a reason that is safe to publish."""
    unread: set[str] = field(default_factory=set)
    """The names of fields that mean nothing here."""


@dataclass(frozen=True, repr=False)
class _Published:
    """A problem as its row gives it. `checks` is code that defines `_ubx_check(function)`, or inputs."""

    data_set: str
    prompt: str
    bare: Problem
    """It has no tests yet."""
    checks: str | evalplus.Inputs
    called_as: str


def read_dataset(path: Path, sandbox: Sandbox, limit: int | None = None) -> Dataset:
    """The first `limit` problems that can be judged, and the reason for each that was passed over."""
    rows = read_rows(Path(path))
    if not limit and len(rows) > MAX_TASKS:
        raise UsageError(f"{path} holds more than {MAX_TASKS:,} problems; split it, or set --ubx-n")
    dataset = Dataset()
    with ThreadPoolExecutor(cores()) as pool:
        while batch := rows[: limit - len(dataset.tasks) if limit else None]:
            rows = rows[len(batch) :]
            for row, made in zip(batch, pool.map(lambda row: _task(row, sandbox), batch), strict=True):
                dataset.unread.update(row.unread())
                if isinstance(made, Task):
                    dataset.tasks.append((row.name, made))
                else:
                    dataset.left_out[row.name] = made
    return dataset


def _task(row: ProblemRow, sandbox: Sandbox) -> Task | str:
    """Or why there is none."""
    try:
        published = _published(row)
        if isinstance(published.checks, str):
            problem = _recorded(published.bare, published.checks, published.called_as, sandbox)
        else:
            _require_tests(len(published.checks.arguments))
            problem = evalplus.with_tests(published.bare, published.data_set, published.checks, sandbox)
    except SyntaxError:
        return "syntax error in the reference or the checks"
    except Rejected as rejected:
        return rejected.reason
    return Task(
        prompt=published.prompt, tests=len(problem.inputs), data=problem.data(), spec=published.prompt
    )


def _published(row: ProblemRow) -> _Published:
    fields = row.fields
    if row.form is HUMANEVAL:
        test = clean_text(fields["test"])
        return _stub(fields, evalplus.exported(test) or f"{test}\n_ubx_check = check")
    if row.form is not PLUS:
        return _mbpp(fields["text" if row.form is MBPP else "prompt"], fields)
    if not evalplus.is_mbpp(fields):
        return _stub(fields, evalplus.listed(fields))
    text = clean_text(fields["prompt"]).strip().removeprefix('"""').removesuffix('"""').strip()
    code = clean_text(fields["canonical_solution"])
    return _described(text, code, fields["entry_point"], evalplus.listed(fields))


def _stub(fields: dict[str, Any], checks: str | evalplus.Inputs) -> _Published:
    stub = clean_text(fields["prompt"])
    bare = Problem(
        reference=stub + clean_text(fields["canonical_solution"]),
        inputs=[],
        expected=[],
        function=fields["entry_point"],
        preamble=stub if PYTHON.syntax_error(stub) is None else "",
        public=True,
    )
    prompt = prompts.humaneval(fenced(stub.strip("\n"), "python"))
    return _Published("HumanEval", prompt, bare, checks, "candidate")


def _mbpp(text: str, fields: dict[str, Any]) -> _Published:
    code, test = clean_text(fields["code"]), clean_text(fields.get("test", ""))
    tests = [
        clean_text(str(each)).strip() for each in fields["test_list"] + fields.get("challenge_test_list", [])
    ]
    defined = syntax.functions(syntax.parse(code))
    called = [name for name in re.findall(r"(\w+)\s*\(", "\n".join(tests)) if name in defined]
    if not called:
        raise Rejected("its checks call no function of the reference")
    function = called[0]
    if inputs := evalplus.exported(test):
        # MBPP+ shows the first check.
        return _described(f"{text}\n{tests[0]}", code, function, inputs)
    setup = clean_text(
        "\n".join([*map(str, fields.get("test_imports", [])), fields.get("test_setup_code", "")])
    )
    asserts = textwrap.indent("\n".join([*tests, test] if test else tests), "    ")
    return _described(text, code, function, f"{setup}\ndef _ubx_check({function}):\n{asserts}")


def _described(text: str, code: str, function: str, checks: str | evalplus.Inputs) -> _Published:
    if not (definition := syntax.functions(syntax.parse(code)).get(function)):
        raise Rejected("its reference does not define its entry_point")
    signature = f"def {function}({ast.unparse(definition.args)}):"
    prompt = prompts.mbpp(text=text, signature=fenced(signature, "python"))
    bare = Problem(reference=code, inputs=[], expected=[], function=function, public=True)
    return _Published("MBPP", prompt, bare, checks, function)


def _require_tests(count: int) -> None:
    if not count:
        raise Rejected("its checks never call the function")
    if count > MAX_IMPORTED_TESTS:
        raise Rejected(f"it has more than {MAX_IMPORTED_TESTS:,} tests")


def _recorded(bare: Problem, checks: str, called_as: str, sandbox: Sandbox) -> Problem:
    uses = _uses(checks, called_as)
    # A check of truth alone also accepts what is no plain data, such as a regular expression's match.
    bare = dataclasses.replace(bare, seen_as="bool" if uses == {"truth"} else None)
    reference = loaded(dataclasses.replace(bare, preamble=""), bare.reference, PYTHON, sandbox)
    harness = f"{reference.code}\n_ubx_function = {reference.function}\n{checks}\n{snippets.RECORDER}"
    calls = _record(harness, sandbox)
    problem = dataclasses.replace(
        bare,
        inputs=[encode(arguments) for arguments, _ in calls],
        expected=[encode(result) for _, result in calls],
        judge="" if uses in ({"equality"}, {"truth"}) else harness,
    )
    # The recorded calls must stand alone, as they will when an answer is graded.
    with reference.run(problem.inputs, _SECONDS) as replayed:
        for expected, call in zip(problem.expected, replayed, strict=True):
            if call.status != "ok" or not same_result(expected, call.value):
                raise Rejected("its reference gives other results on the recorded inputs")
    return problem


def _record(harness: str, sandbox: Sandbox) -> list[list[Any]]:
    call = Solution(harness, PYTHON, sandbox, "ubx_record").call(encode([]), _SECONDS)
    if call.status == "invalid":
        raise Rejected(evalplus.NOT_PLAIN)
    if call.status != "ok":
        raise Rejected(f"its reference fails its own checks ({evalplus.failure(call)})")
    calls: list[list[Any]] = decode(call.value)
    _require_tests(len(calls))
    if not is_finite([result for _, result in calls]):
        raise Rejected("its reference returns NaN or infinity")
    return calls


def _uses(checks: str, function: str) -> set[str]:
    """How the checks use the function: `assert f(...) == x`, `assert [not] f(...)`, or in another way."""
    nodes = list(ast.walk(syntax.parse(checks)))
    uses = {node: "other" for node in nodes if isinstance(node, ast.Name) and node.id == function}
    for node in nodes:
        match node:
            case ast.Assert(ast.Compare(left=ast.Call(ast.Name() as name), ops=[ast.Eq()])) if name in uses:
                uses[name] = "equality"
            case ast.Assert(
                ast.Call(ast.Name() as name, keywords=[])
                | ast.UnaryOp(ast.Not(), ast.Call(ast.Name() as name, keywords=[]))
            ) if name in uses:
                uses[name] = "truth"
    return set(uses.values())
