"""A twin's task file: its statement, its reference, and the mapping that ties it to the original."""

import ast
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages.python import PYTHON, syntax
from pytest_unbenchmaxxed._replies import fenced, segments
from pytest_unbenchmaxxed._studies.twins.statement import (
    Statement,
    descriptions,
    functions_of,
    parameters_of,
    parse_stub,
)

_IMPORTS = (ast.Import, ast.ImportFrom)
_MISSHAPEN = "twin's format differs from the original's"


@dataclass(frozen=True, repr=False)
class Draft:
    statement: Statement
    reference: str
    mapping: str

    def task_file(self) -> str:
        return (
            f"# Twin\n\n## Spec\n\n{self.statement.spec()}\n\n"
            f"## Reference\n\n{fenced(self.reference, 'python')}\n\n"
            f"## Mapping\n\n{fenced(self.mapping, 'python')}\n"
        )


def read_draft(source: str, original: Statement) -> Draft:
    """A teacher's reply, which must have the format of the original."""
    file = taskfile.parse(source)
    code, reference, mapping = (file.code(name).strip("\n") for name in ("Spec", "Reference", "Mapping"))
    stub, solution, _ = _parse("Spec", code), _parse("Reference", reference), _parse("Mapping", mapping)
    function = _last_function(stub)
    if original.text is None:
        _require_stub(stub, function, helpers=len(original.functions()) - 1)
        statement = Statement(code, function.name)
    else:
        signature = f"def {function.name}({ast.unparse(function.args)}):"
        statement = Statement(signature, function.name, _description(file.section("Spec")))
    solved = functions_of(solution).get(function.name)
    if solved is None or parameters_of(solved) != parameters_of(function):
        raise Rejected(
            "reference does not match the signature",
            f"The reference must define `{function.name}`, with the same parameters as in the spec.",
        )
    return Draft(statement, reference, mapping)


def _parse(section: str, code: str) -> ast.Module:
    try:
        return parse_stub(code) if section == "Spec" else syntax.parse(code)
    except SyntaxError:
        error = PYTHON.syntax_error(code)
        raise Rejected(f"syntax error in section: {section}", f"`## {section}`, {error}") from None


def _last_function(stub: ast.Module) -> ast.FunctionDef:
    last = stub.body[-1] if stub.body else None
    if not isinstance(last, ast.FunctionDef):
        raise Rejected(_MISSHAPEN, "The code block of the spec must end with the function to be written.")
    return last


def _require_stub(stub: ast.Module, function: ast.FunctionDef, helpers: int) -> None:
    """The stub is shown and loaded before each answer, so any more code in it would be a head start."""
    body = [node for node in function.body if not isinstance(node, ast.Pass)]
    if len(body) != 1 or not descriptions(function):
        raise Rejected(_MISSHAPEN, f"In the spec, the body of `{function.name}` must be a docstring alone.")
    others = [node for node in stub.body[:-1] if not isinstance(node, _IMPORTS)]
    if len(others) != helpers or not all(isinstance(node, ast.FunctionDef) for node in others):
        raise Rejected(
            _MISSHAPEN,
            f"Before `{function.name}`, the spec may hold only imports and exactly {helpers} helper "
            "functions, like the original.",
        )


def _description(spec: str) -> str:
    parts = segments(spec)
    text = "\n".join(each.text for each in parts if not each.fenced).strip()
    text = text.removesuffix("Use this signature:").strip()
    if not text or sum(each.fenced for each in parts) > 1:
        raise Rejected(_MISSHAPEN, "The spec must be a description, then one code block with the signature.")
    return text
