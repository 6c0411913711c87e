"""Shows by execution that a twin is the same problem as its original. Each check raises `Rejected`."""

import ast
import dataclasses
import doctest
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pytest_unbenchmaxxed._categories.functions.problem import Problem, Solution, loaded, same_result
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages.python import PYTHON, syntax
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._studies.twins.draft import SOLVES, TwinDraft
from pytest_unbenchmaxxed._studies.twins.snippets import IDENTITY, judge_through
from pytest_unbenchmaxxed._studies.twins.statement import Statement
from pytest_unbenchmaxxed._values import NotAValue, decode, encode, fingerprint, matches, show

_SECONDS = 30.0
_QUOTED = 300
_SEARCHED_DEPTH = 3
_LOSSY = "mapping loses information"

_Place = tuple[Any, ...]


def in_full(problem: Problem, sandbox: Sandbox) -> Problem:
    """With the results themselves in place of their digests, so that a mapping can be applied to them."""
    tests = [test for test, each in enumerate(problem.expected) if problem.is_digest(each)]
    inputs = [problem.inputs[test] for test in tests]
    whole = dict(zip(tests, _results(_reference(problem, sandbox), inputs, "the original"), strict=True))
    return dataclasses.replace(problem, expected=[whole.get(*each) for each in enumerate(problem.expected)])


def carry_over(original: Problem, draft: TwinDraft, sandbox: Sandbox) -> Problem:
    """The twin's tests. What they expect comes from the original, never from the teacher's reference."""
    inputs = list(_results(Solution(draft.mapping, PYTHON, sandbox, "map_input"), original.inputs, "mapping"))
    if not all(isinstance(decode(text), list | tuple) for text in inputs):
        raise Rejected("mapping fails", "`map_input` must return the list of the twin's arguments.")
    map_output = Solution(draft.mapping, PYTHON, sandbox, "map_output")
    statement = draft.statement
    is_stub = statement.text is None and PYTHON.syntax_error(statement.code) is None
    expected = original.expected
    if draft.mapping != IDENTITY:
        expected = list(_results(map_output, _as_arguments(expected), "mapping"))
    keeps_type = original.seen_as and all(
        type(decode(each)).__name__ == original.seen_as for each in expected
    )
    return dataclasses.replace(
        original,
        reference=draft.reference,
        inputs=[encode([*decode(text)]) for text in inputs],
        expected=expected,
        function=statement.function,
        preamble=statement.code if is_stub else "",
        seen_as=original.seen_as if keeps_type else None,
        judge=judge_through(draft.mapping, original.judge),
    )


def require_agreement(twin: Problem, sandbox: Sandbox) -> None:
    """The twin's own reference must give what its tests expect."""
    reason = "twin disagrees with the original"
    _require_results(_reference(twin, sandbox), twin.inputs, twin.expected, "reference", reason, _rule(twin))


def require_reversible(original: Problem, twin: Problem, mapping: str, sandbox: Sandbox) -> None:
    """What can be undone has neither merged two cases nor dropped what made one hard."""
    restore_input = Solution(mapping, PYTHON, sandbox, "restore_input")
    _require_results(restore_input, twin.inputs, original.inputs, "mapping", _LOSSY)
    restore_output = Solution(mapping, PYTHON, sandbox, "restore_output")
    _require_results(restore_output, _as_arguments(twin.expected), original.expected, "mapping", _LOSSY)
    before, after = ([decode(text) for text in each.expected] for each in (original, twin))
    if len(set(map(fingerprint, after))) < len(set(map(fingerprint, before))):
        raise Rejected(_LOSSY, "`map_output` brings different results within 1e-6 of each other.")
    lost = _lenient_types(before) - _lenient_types(after)
    if lost:
        raise Rejected(
            "twin is graded more strictly than the original",
            f"The original's results hold a {min(lost)}, which is compared leniently. Keep that type.",
        )


def require_new_surface(original: Problem, twin: Problem) -> None:
    """The mapping must change something, and must not plant the result in the arguments."""
    pairs = zip([*original.inputs, *original.expected], [*twin.inputs, *twin.expected], strict=True)
    if all(same_result(*pair) for pair in pairs):
        raise Rejected(
            "twin has the original's surface",
            "The mapping changes nothing. Reorder the arguments, or represent one, or the result, anew.",
        )
    planted = _always_given(twin.inputs, twin.expected) or _always_given(twin.inputs, original.expected)
    if planted and not _always_given(original.inputs, original.expected):
        raise Rejected(SOLVES, "In every test, the result can be read from the same place in the arguments.")


def require_true_examples(statement: Statement, twin: Problem, sandbox: Sandbox) -> int:
    """Returns how many there are."""
    try:
        found = doctest.DocTestParser().get_examples(statement.prose())
        examples = [_read_example(each, twin.function) for each in found]
    except (ValueError, TypeError, SyntaxError):
        raise Rejected(
            "an example cannot be read",
            f"Write each example as `>>> {twin.function}(...)` on one line with positional literals, then "
            "its result as a literal on the next line. If one holds a backslash, use a raw docstring.",
        ) from None
    if examples:
        inputs, results = zip(*examples, strict=True)
        if twin.seen_as == "set":
            results = tuple(encode(_as_set(decode(each))) for each in results)
        reason = "an example is wrong"
        _require_results(_reference(twin, sandbox), inputs, results, "reference", reason, _rule(twin))
    return len(examples)


def _read_example(example: doctest.Example, function: str) -> tuple[str, str]:
    match syntax.parse(example.source).body:
        case [ast.Expr(value=ast.Call(func=ast.Name(id=name), args=given, keywords=[]))] if name == function:
            [result] = syntax.parse(example.want.strip() or "None").body
            if isinstance(result, ast.Expr):
                return encode([*map(ast.literal_eval, given)]), encode(ast.literal_eval(result.value))
    raise ValueError


def _reference(twin: Problem, sandbox: Sandbox) -> Solution:
    return loaded(twin, twin.reference, PYTHON, sandbox)


def _rule(twin: Problem) -> Callable[[str, str], bool]:
    """EvalPlus tells a list from a tuple, so the twin's reference and examples must do so too."""
    return same_result if twin.atol is None or twin.judge else twin.accepts


def _as_set(value: Any) -> Any:
    try:
        return set(value)
    except TypeError:
        return value


def _as_arguments(results: Sequence[str]) -> list[str]:
    return [encode([decode(text)]) for text in results]


def _results(solution: Solution, inputs: Sequence[str], role: str) -> Iterator[str]:
    with solution.run(inputs, _SECONDS) as calls:
        for given, call in zip(inputs, calls, strict=True):
            if call.status != "ok":
                failure = f"{solution.quote(given, _QUOTED)} failed ({call.status}). {call.detail}"
                raise Rejected(f"{role} fails", failure)
            try:
                decode(call.value)
            except NotAValue:
                failure = f"{solution.quote(given, _QUOTED)} must return plain data."
                raise Rejected(f"{role} fails", failure) from None
            yield call.value


def _require_results(
    solution: Solution,
    inputs: Sequence[str],
    expected: Sequence[str],
    role: str,
    reason: str,
    accepts: Callable[[str, str], bool] = same_result,
) -> None:
    for given, wanted, actual in zip(inputs, expected, _results(solution, inputs, role), strict=True):
        if not accepts(wanted, actual):
            raise Rejected(
                reason,
                f"{solution.quote(given, _QUOTED)} returns `{show(decode(actual), _QUOTED)}`, "
                f"where `{show(decode(wanted), _QUOTED)}` is expected.",
            )


def _lenient_types(value: Any) -> set[str]:
    """Floats have a tolerance, and sets and dicts no order."""
    own = {type(value).__name__} & {"float", "set", "dict"}
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return own.union(*map(_lenient_types, parts))


def _always_given(inputs: Sequence[str], results: Sequence[str]) -> bool:
    places = [set(_places(decode(r), decode(given), ())) for given, r in zip(inputs, results, strict=True)]
    return bool(set.intersection(*places))


def _places(wanted: Any, value: Any, place: _Place) -> Iterator[_Place]:
    if matches(wanted, value):
        yield place
    if len(place) == _SEARCHED_DEPTH or not isinstance(value, list | tuple | dict) or not value:
        return
    parts = value.items() if isinstance(value, dict) else [*enumerate(value), (-1, value[-1])]
    for key, part in parts:
        yield from _places(wanted, part, (*place, key))
