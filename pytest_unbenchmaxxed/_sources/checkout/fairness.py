"""Which tests of a rebuild may be hidden: those that ask no more of the lost code than shown ones do."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence

from pytest_unbenchmaxxed._categories.repo.checkout.code import Function

MOST_HIDDEN = 10

_DRAWS = re.compile(r"\b(?:random|secrets|default_rng|urandom|uuid[14])\b")
_MOCKS = re.compile(r"(?i)mock|patch|\bspy\b")
_READS_AN_ERROR = re.compile(r"\bmatch *=|Regex|exc_?info|\.value\b|\.exception\b|\.args\b|\bexcept .* as ")
_RAISED = "'raised'"
_DREW = "'drew'"


def draws_at_random(functions: Iterable[Function], marks: Iterable[str] = ()) -> bool:
    """Its tests would hold only for the original's very draws. `marks` are those of `driver.Conduct`."""
    lines = (line for each in functions for line in each.code_lines)
    return any(map(_DRAWS.search, lines)) or any(_DREW in mark for mark in marks)


def unknown_names(functions: Iterable[Function], remaining: str) -> set[str]:
    """The errors that they raise, and the attributes that only they set."""
    names = set()
    for node in (node for each in functions for node in ast.walk(each.node)):
        match node:
            case ast.Raise(exc=ast.Call(func=error)) | ast.Raise(exc=ast.expr() as error):
                names.add(ast.unparse(error).rpartition(".")[2])
            case ast.Attribute(attr=name, ctx=ast.Store()) if not re.search(rf"\b{name}\b", remaining):
                names.add(name)
    return names


def names_used(test: str, names: set[str]) -> set[str]:
    return names.intersection(re.findall(r"\w+", test))


def looks_inside(test: str, marks: Iterable[object]) -> bool:
    """Whether it may watch how the code works, or read an error that Python or a library worded."""
    raised = any(_RAISED in str(mark) for mark in marks)
    return bool(_MOCKS.search(test) or (raised and _READS_AN_ERROR.search(test)))


def covered(candidates: Sequence[str], demands: Mapping[str, set[object]]) -> list[str]:
    """Those to hide. The tests that stay must demand all that they do, and be no fewer than a third."""
    hidden: list[str] = []
    for unit in candidates:
        staying = [marks for other, marks in demands.items() if other != unit and other not in hidden]
        if 3 * len(staying) >= len(demands) and demands[unit] <= set().union(*staying):
            hidden.append(unit)
    return hidden[:MOST_HIDDEN]
