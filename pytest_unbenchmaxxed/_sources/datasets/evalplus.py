"""HumanEval+ and MBPP+: a row lists inputs, and its reference gives the results.

What is particular to single problems is not in the files but in EvalPlus's evaluator, which this follows.
"""

import ast
import dataclasses
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pytest_unbenchmaxxed._categories.functions.grading import EVALPLUS, PLUS_SETS
from pytest_unbenchmaxxed._categories.functions.problem import Problem, loaded
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages.python import PYTHON, syntax
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES
from pytest_unbenchmaxxed._sources.datasets import oracles
from pytest_unbenchmaxxed._values import NotAValue, encode, show

NOT_PLAIN = "its arguments or results are not plain data"

_SECONDS = 30.0
_QUICK_SECONDS = 0.01
_SLOW_SECONDS = min(each.floor / each.multiple for each in (EVALPLUS, PLUS_SETS))
"""A test that takes the reference longer has a limit of its own."""
_NAN = '{"$float":"nan"}'

# Each table is by data set and function, as the evaluator has it.
_ORACLES: dict[tuple[str, str], Callable[..., bool]] = {
    ("HumanEval", "find_zero"): oracles.is_root,
    ("MBPP", "digit_distance_nums"): oracles.is_padded_distance,
    ("MBPP", "surface_Area"): oracles.is_upright_area,
}
_UNORDERED = (
    "similar_elements", "find_char_long", "common_in_nested_lists", "extract_singly", "larg_nnum",
    "intersection_array", "find_dissimilar", "Diff",
)  # fmt: skip
_SEEN_AS: dict[tuple[str, str], Literal["bool", "set"]] = {
    **{("MBPP", name): "bool" for name in ("check_str", "text_match_three", "text_starta_endb")},
    **{("MBPP", name): "set" for name in _UNORDERED},
}
_WITH_COMPLEX_NUMBERS = (124, 252, 590)
_UNTESTED = {("MBPP", "are_equivalent"), ("MBPP", "sum_div")}


def _same(value: Any) -> Any:
    return value


def _rows(value: Any) -> Any:
    return [tuple(row) for row in value]


def _table(value: Any) -> Any:
    return tuple(_rows(value))


def _nested(value: Any) -> Any:
    return tuple(map(_nested, value)) if isinstance(value, list) else value


def _mixed(value: Any) -> Any:
    return tuple(tuple(item) if isinstance(item, list) else item for item in value)


def _records(value: Any) -> Any:
    return {key: tuple(item) for key, item in value.items()}


def _sets(value: Any) -> Any:
    return [set(item) if item and isinstance(item, list) else {} for item in value]


def _complex(value: Any) -> Any:
    """As text, which the sandbox converts."""
    return repr(complex(value))


# JSON has no tuples, sets or complex numbers. These restore a problem's first argument, and its others.
_RESTORERS: dict[tuple[Callable[[Any], Any], Callable[[Any], Any]], tuple[int, ...]] = {
    (tuple, tuple): (
        2, 116, 132, 143, 222, 261, 273, 394, 399, 421, 424, 429, 470, 560, 579, 596, 616, 630, 726, 740, 744,
        809,
    ),
    (tuple, _same): (250, 307, 405, 446, 617, 720, 763, 808),
    (_same, tuple): (106, 750),
    (_rows, _rows): (63, 64, 70, 94, 120, 237, 272, 299, 400, 409, 417, 438, 473, 614, 780),
    (_rows, _same): (75, 413, 444, 753),
    (_table, _table): (259, 401, 445),
    (_nested, _nested): (580, 615, 791),
    (_mixed, _same): (278,),
    (_records, _same): (722,),
    (_sets, _same): (115,),
    (float, _complex): (124,),
    (_complex, _same): (252,),
}  # fmt: skip


@dataclass(frozen=True, repr=False)
class Inputs:
    """A problem's argument lists, and the tolerance of its results."""

    arguments: Sequence[Sequence[Any]]
    atol: float
    results: Sequence[Any] | None = None
    """What the file itself expects, if it says."""
    is_complex: bool = False


def listed(row: dict[str, Any]) -> Inputs:
    """From a row of EvalPlus's own files."""
    arguments = [*row["base_input"], *row["plus_input"]]
    if not all(isinstance(each, list) for each in arguments):
        raise Rejected("an input is not a list of arguments")
    numbered = re.fullmatch(r"(?:mbpp/)?(\d{1,4})", str(row.get("task_id")), re.I | re.ASCII)
    if not numbered and is_mbpp(row) and _passes_tuples(str(row.get("assertion", "")), row["entry_point"]):
        raise Rejected("its arguments hold tuples, which only a task_id of MBPP+ can restore")
    for (first, other), numbers in _RESTORERS.items():
        if numbered and int(numbered[1]) in numbers and is_mbpp(row):
            try:
                arguments = [[first(each[0]), *map(other, each[1:])] for each in arguments]
            except (TypeError, ValueError, LookupError, AttributeError):
                raise Rejected("its inputs are not those of the MBPP+ problem with its task_id") from None
    is_complex = bool(numbered and int(numbered[1]) in _WITH_COMPLEX_NUMBERS and is_mbpp(row))
    return Inputs(arguments, row.get("atol", 0), is_complex=is_complex)


def _passes_tuples(checks: str, function: str) -> bool:
    calls = (node for node in ast.walk(syntax.parse(checks)) if isinstance(node, ast.Call))
    own = (call for call in calls if isinstance(call.func, ast.Name) and call.func.id == function)
    return any(isinstance(node, ast.Tuple) for call in own for node in ast.walk(call))


def is_mbpp(row: dict[str, Any]) -> bool:
    """MBPP+ has a docstring for a prompt and a whole program for a solution; HumanEval has a stub."""
    return not PYTHON.defines(row["prompt"], row["entry_point"])


def exported(test: str) -> Inputs | None:
    """From the `test` of EvalPlus's copies on Hugging Face, which needs numpy to run. None for other code."""
    if "enumerate(" not in test or not ("def assertion(" in test or "def _poly(" in test):
        return None
    body = syntax.parse(test).body
    if isinstance(body[-1], ast.FunctionDef) and body[-1].name == "check":
        body = body[-1].body
    match body[-1]:
        case ast.For(body=[ast.Expr(value=ast.Call(func=ast.Name(id="assertion"), args=[*_, atol]))]):
            pass
        case ast.For(
            body=[ast.Assert(test=ast.Compare(left=ast.Call(ast.Name("_poly")), comparators=[atol]))]
        ):
            pass
        case _:
            return None
    lists = {}
    for node in body[:-1]:
        match node:
            case ast.Assign(targets=[ast.Name(id="inputs" | "results" as name)], value=ast.List() as value):
                lists[name] = value
            case ast.Assert() | ast.Expr() | ast.For():
                return None  # It checks something more.
    if "inputs" not in lists:
        return None
    results = _literal(lists["results"]) if "results" in lists else None
    return Inputs(_literal(lists["inputs"]), _literal(atol), results)


class _Floats(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(_Floats().visit(node))
    except (ValueError, TypeError, RecursionError):
        raise Rejected(NOT_PLAIN) from None


def with_tests(bare: Problem, data_set: str, given: Inputs, sandbox: Sandbox) -> Problem:
    """`bare` with a test for every input. Raises `Rejected` if even one cannot be judged."""
    key = (data_set, bare.function)
    if key in _UNTESTED:
        raise Rejected("EvalPlus accepts a constant answer to it")
    try:
        inputs = [encode([*each]) for each in given.arguments]
    except (NotAValue, TypeError):
        raise Rejected(NOT_PLAIN) from None
    problem = dataclasses.replace(
        bare,
        inputs=inputs,
        atol=given.atol,
        seen_as="complex" if given.is_complex else _SEEN_AS.get(key),
        judge=_judge(key, given),
    )
    expected, seconds = [], []
    with loaded(problem, problem.reference, PYTHON, sandbox).run(inputs, _SECONDS) as calls:
        for call in calls:
            expected.append(problem.kept(_result(call)))
            seconds.append(call.seconds)
    slow = [[test, round(each, 2)] for test, each in enumerate(seconds) if each > _SLOW_SECONDS]
    problem = dataclasses.replace(
        problem, expected=expected, reference_seconds=int(sum(seconds)), slow_tests=slow or None
    )
    quick = [test for test, each in enumerate(seconds) if each < _QUICK_SECONDS]
    _require_repeatable(problem, quick, sandbox)
    if given.results is not None and not problem.judge:
        _require_results(problem, given.results)
    return problem


def _judge(key: tuple[str, str], given: Inputs) -> str:
    if key not in _ORACLES:
        return ""
    arguments = f"{_ORACLES[key].__name__}, {show(given.atol)}, {show(list(given.arguments))}"
    return f"{inspect.getsource(oracles)}\nubx_judge = judge({arguments})\n"


def _result(call: Call) -> str:
    if call.status == "invalid":
        raise Rejected(f"a result is not plain data of at most {MAX_VALUE_BYTES // 2**20} MiB")
    if call.status != "ok":
        raise Rejected(f"its reference fails on one of its inputs ({failure(call)})")
    if _NAN in call.value:
        raise Rejected("its reference returns NaN, which equals nothing")
    return call.value


def failure(call: Call) -> str:
    """Safe to publish."""
    missing = re.search(r"ModuleNotFoundError: No module named '(\w{1,40})[.']", call.detail, re.ASCII)
    return f"it imports {missing[1]}, and only the standard library is there" if missing else call.status


def _require_repeatable(problem: Problem, tests: Sequence[int], sandbox: Sandbox) -> None:
    reference = loaded(problem, problem.reference, PYTHON, sandbox)
    inputs = [problem.inputs[test] for test in tests]
    with reference.run(inputs, _SECONDS, hash_seed=1) as calls:
        for test, call in zip(tests, calls, strict=True):
            if not problem.accepts(problem.expected[test], call.value):
                raise Rejected("its reference's results depend on chance or on the order of a set")


_SEE: dict[str | None, Callable[[Any], Any]] = {"bool": bool, "set": set}


def _require_results(problem: Problem, results: Sequence[Any]) -> None:
    see = _SEE.get(problem.seen_as, _same)
    try:
        pairs = zip(problem.expected, results, strict=True)
        agree = all(problem.accepts(ours, encode(see(theirs))) for ours, theirs in pairs)
    except (ValueError, TypeError):
        agree = False
    if not agree:
        raise Rejected("its reference does not give the results that its checks expect")
