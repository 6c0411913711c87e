"""Reads HumanEval and MBPP files as tasks, by recording the calls that their checks make."""

import ast
import gzip
import json
import re
import textwrap
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._categories.functions import python_syntax
from pytest_unbenchmaxxed._categories.functions.cases import Solution
from pytest_unbenchmaxxed._categories.functions.problem import Problem, same_result
from pytest_unbenchmaxxed._categories.functions.prompting import render
from pytest_unbenchmaxxed._categories.functions.python_language import PYTHON
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._replies import clean_text, fenced
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._values import decode, encode, is_finite

MAX_CHARACTERS = 50_000_000
_SECONDS = 30.0
_HUMANEVAL: dict[str, type] = {"prompt": str, "canonical_solution": str, "test": str, "entry_point": str}
_MBPP: dict[str, type] = {"text": str, "code": str, "test_list": list}

# Runs the checks against the reference, noting each call. With `swapped`, one call gives another result.
_HARNESS = """
def _ubx_run(swapped=None, result=None):
    import copy, random
    calls = []
    def candidate(*arguments, **named):
        if named:
            import inspect
            bound = inspect.signature(_ubx_function).bind(*arguments, **named)
            bound.apply_defaults()
            arguments = bound.args
        given = copy.deepcopy([*arguments])
        value = result if calls.__len__() == swapped else _ubx_function(*arguments)
        calls.append([given, copy.deepcopy(value)])
        return value
    random.seed(0)
    _ubx_check(candidate)
    return calls

def ubx_record():
    return _ubx_run()

def ubx_judge(test, result):
    _ubx_run(test, result)
    return True
"""


@dataclass(frozen=True, repr=False)
class Dataset:
    tasks: list[tuple[str, Task]] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class _Source:
    """A problem of either data set. `checks` defines `_ubx_check(function)`."""

    text: str
    function: str
    reference: str
    preamble: str
    checks: str
    called_as: str


class _Inexpressible(Exception):
    """The message is a fixed phrase, safe to publish."""


def read_dataset(path: Path, sandbox: Sandbox, limit: int | None = None) -> Dataset:
    """The first `limit` problems that can be expressed, and the reason for each that was passed over."""
    dataset = Dataset()
    for name, row in list(_rows(Path(path))):
        if len(dataset.tasks) == limit:
            break
        try:
            source = _humaneval(row) if _has(row, _HUMANEVAL) else _mbpp(row)
            dataset.tasks.append((name, _task(source, sandbox)))
        except SyntaxError:
            dataset.left_out[name] = "syntax error in the reference or the checks"
        except _Inexpressible as reason:
            dataset.left_out[name] = str(reason)
    return dataset


def _rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    names = set()
    for number, line in enumerate(_read(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            raise UsageError(f"{path}, line {number}: not JSON; each line must hold one problem") from None
        if not (_has(row, _HUMANEVAL) or _has(row, _MBPP)):
            raise UsageError(
                f"{path}, line {number}: expected the fields of HumanEval ({', '.join(_HUMANEVAL)}) "
                f"or of MBPP ({', '.join(_MBPP)})"
            )
        name = str(row.get("task_id", number))
        name = f"{'HumanEval' if _has(row, _HUMANEVAL) else 'MBPP'}/{name}" if name.isdigit() else name
        if name in names:
            raise UsageError(f"{path}, line {number}: its task_id was used before; give each problem its own")
        names.add(name)
        yield name, row
    if not names:
        raise UsageError(f"{path} holds no problems; give a HumanEval or MBPP file")


def _read(path: Path) -> str:
    if not path.name.lower().endswith((".jsonl", ".jsonl.gz")):
        raise UsageError(f"{path}: a HumanEval or MBPP file must end in .jsonl or .jsonl.gz")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "not a complete gzip file"
        raise UsageError(f"{path} cannot be read: {cause}") from None
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"{path} holds over {MAX_CHARACTERS:,} characters; split it")
    return text


def _has(row: Any, fields: dict[str, type]) -> bool:
    return isinstance(row, dict) and all(isinstance(row.get(name), kind) for name, kind in fields.items())


def _humaneval(row: dict[str, Any]) -> _Source:
    prompt = clean_text(row["prompt"])
    return _Source(
        text=render("humaneval", code=fenced(prompt.strip("\n"), "python")),
        function=row["entry_point"],
        reference=prompt + clean_text(row["canonical_solution"]),
        preamble=prompt if python_syntax.syntax_error(prompt) is None else "",
        checks=f"{clean_text(row['test'])}\n_ubx_check = check",
        called_as="candidate",
    )


def _mbpp(row: dict[str, Any]) -> _Source:
    code = clean_text(row["code"])
    tests = [*row["test_list"], *(row.get("challenge_test_list") or [])]
    asserts = "\n".join(clean_text(str(test)).strip() for test in tests)
    defined = {
        node.name: node for node in python_syntax.parse(code).body if isinstance(node, ast.FunctionDef)
    }
    called = [name for name in re.findall(r"(\w+)\s*\(", asserts) if name in defined]
    if not called:
        raise _Inexpressible("its checks call no function of the reference")
    function = called[0]
    signature = f"def {function}({ast.unparse(defined[function].args)}):"
    setup = clean_text(str(row.get("test_setup_code") or ""))
    return _Source(
        text=render("mbpp", text=row["text"], signature=fenced(signature, "python")),
        function=function,
        reference=code,
        preamble="",
        checks=f"{setup}\ndef _ubx_check({function}):\n{textwrap.indent(asserts, '    ')}",
        called_as=function,
    )


def _task(source: _Source, sandbox: Sandbox) -> Task:
    harness = f"{source.reference}\n_ubx_function = {source.function}\n{source.checks}\n{_HARNESS}"
    plain = _only_equality(source)
    calls = _record(harness, sandbox)
    problem = Problem(
        reference=source.reference,
        inputs=[encode(arguments) for arguments, _ in calls],
        expected=[encode(result) for _, result in calls],
        function=source.function,
        preamble=source.preamble,
        public=True,
        judge="" if plain else harness,
    )
    _require_replayable(problem, sandbox)
    return Task(prompt=source.text, tests=len(calls), data=problem.data(), spec=source.text)


def _record(harness: str, sandbox: Sandbox) -> list[list[Any]]:
    with Solution(harness, PYTHON, sandbox, "ubx_record").run([encode([])], [_SECONDS]) as running:
        call = next(running)
    if call.status == "invalid":
        raise _Inexpressible("its arguments or results are not plain data")
    if call.status != "ok":
        raise _Inexpressible(f"its reference fails its own checks ({call.status})")
    calls: list[list[Any]] = decode(call.value)
    if not calls:
        raise _Inexpressible("its checks never call the function")
    if not is_finite([result for _, result in calls]):
        raise _Inexpressible("its reference returns NaN or infinity")
    return calls


def _require_replayable(problem: Problem, sandbox: Sandbox) -> None:
    """The recorded calls must stand alone, as they will when an answer is graded."""
    reference = Solution(problem.reference, PYTHON, sandbox, problem.function)
    with reference.run(problem.inputs, [_SECONDS] * len(problem.inputs)) as calls:
        for expected, call in zip(problem.expected, calls, strict=True):
            if call.status != "ok" or not same_result(expected, call.value):
                raise _Inexpressible("its reference gives other results on the recorded inputs")


def _only_equality(source: _Source) -> bool:
    """Whether every use of the function is `assert function(...) == something`, which needs no judge."""
    nodes = list(ast.walk(python_syntax.parse(source.checks)))
    uses = sum(isinstance(node, ast.Name) and node.id == source.called_as for node in nodes)
    equalities = 0
    for node in nodes:
        match node:
            case ast.Assert(test=ast.Compare(left=ast.Call(func=ast.Name(id=name)), ops=[ast.Eq()])):
                equalities += name == source.called_as
    return 0 < uses == equalities
