"""A twin's task file: its statement, its reference, and the mapping that ties it to the original."""

import ast
import builtins
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages.python import PYTHON, syntax
from pytest_unbenchmaxxed._replies import fenced, segments
from pytest_unbenchmaxxed._studies.twins.statement import (
    Statement,
    descriptions,
    parameters_of,
    parse_stub,
)

_IMPORTS = (ast.Import, ast.ImportFrom)
_MISSHAPEN = "twin's format differs from the original's"
_MAPPERS = ("map_input", "restore_input", "map_output", "restore_output")
BUILTINS = (
    "bool", "chr", "dict", "enumerate", "float", "int", "isinstance", "len", "list", "map", "ord", "range",
    "reversed", "set", "str", "tuple", "zip",
)  # fmt: skip
METHODS = ("get", "index", "items", "join", "keys", "maketrans", "replace", "split", "translate", "values")
SOLVES = "mapping does part of the solving"
_STATEMENTS = (ast.Assign, ast.Expr, ast.If, ast.Return)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv)


@dataclass(frozen=True, repr=False)
class TwinDraft:
    statement: Statement
    reference: str
    mapping: str

    def task_file(self) -> str:
        return (
            f"# Twin\n\n## Spec\n\n{self.statement.spec()}\n\n"
            f"## Reference\n\n{fenced(self.reference, 'python')}\n\n"
            f"## Mapping\n\n{fenced(self.mapping, 'python')}\n"
        )


def read_draft(source: str, original: Statement) -> TwinDraft:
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
    solved = syntax.functions(solution).get(function.name)
    if solved is None or parameters_of(solved) != parameters_of(function):
        raise Rejected(
            "reference does not match the signature",
            f"The reference must define `{function.name}`, with the same parameters as in the spec.",
        )
    return TwinDraft(statement, reference, mapping)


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


def require_repacking(mapping: str) -> None:
    """A mapping turns the original's tests into the twin's. It may repack data, and nothing more.

    Without loops, filters, recursion or arithmetic between values, there is little to solve with.
    """
    module = syntax.parse(mapping)
    missing = [name for name in _MAPPERS if name not in syntax.functions(module)]
    if missing:
        raise Rejected("mapping is incomplete", f"The mapping must also define {', '.join(missing)}.")
    nodes = list(ast.walk(module))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    banned = {*_MAPPERS, *vars(builtins)} - {*BUILTINS} - bound
    for node in nodes:
        if not _repacks(node, module, banned):
            code = ast.unparse(node).strip().partition("\n")[0][:200]
            raise Rejected(SOLVES, f"The mapping may only repack data, by its rules; `{code}` breaks them.")


def _repacks(node: ast.AST, module: ast.Module, banned: set[str]) -> bool:
    match node:
        case ast.FunctionDef():
            return node in module.body and node.name in _MAPPERS
        case ast.stmt():
            return isinstance(node, _STATEMENTS)
        case ast.Lambda() | ast.NamedExpr() | ast.Subscript(ctx=ast.Store()):
            return False
        case ast.comprehension():
            return not node.ifs
        case ast.Call(func=callee):
            return isinstance(callee, ast.Attribute) or getattr(callee, "id", None) in BUILTINS
        case ast.Attribute():
            return node.attr in METHODS
        case ast.Name():
            return node.id not in banned
        case ast.BinOp():
            return isinstance(node.op, _ARITHMETIC) and _variables([node.left, node.right]) < 2
        case ast.Compare():
            return _variables([node.left, *node.comparators]) < 2
    return True


def _variables(operands: list[ast.expr]) -> int:
    def varies(operand: ast.expr) -> bool:
        return any(isinstance(node, ast.Name) and node.id not in BUILTINS for node in ast.walk(operand))

    return sum(map(varies, operands))
