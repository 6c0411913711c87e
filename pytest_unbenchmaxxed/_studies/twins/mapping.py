"""The code that turns an original's tests into its twin's. It may repack data, and nothing more."""

import ast
import builtins

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages.python import syntax
from pytest_unbenchmaxxed._studies.twins.statement import functions_of

FUNCTIONS = ("map_input", "restore_input", "map_output", "restore_output")
BUILTINS = (
    "bool", "chr", "dict", "enumerate", "float", "int", "isinstance", "len", "list", "map", "ord", "range",
    "reversed", "set", "str", "tuple", "zip",
)  # fmt: skip
METHODS = ("get", "index", "items", "join", "keys", "maketrans", "replace", "split", "translate", "values")
SOLVES = "mapping does part of the solving"

IDENTITY = """\
def map_input(*arguments):
    return [*arguments]

def restore_input(*arguments):
    return [*arguments]

def map_output(result):
    return result

def restore_output(result):
    return result
"""

_STATEMENTS = (ast.Assign, ast.Expr, ast.If, ast.Return)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv)

# Each part has its own namespace: a data set's checks may use any name.
_JUDGE = """\
_checks, _mapping = {{"__name__": __name__}}, {{}}
exec({judge!r}, _checks)
exec({mapping!r}, _mapping)

def _plain(value):
    if isinstance(value, dict):
        return {{key: _plain(item) for key, item in value.items()}}
    if isinstance(value, float):
        return float(f"{{value:.12g}}")
    return [*map(_plain, value)] if isinstance(value, (list, tuple)) else value

def ubx_judge(test, result):
    restored = _mapping["restore_output"](result)
    # `result == "open"` restores any nonsense to False, which the checks might accept.
    assert _plain(_mapping["map_output"](restored)) == _plain(result)
    return _checks["ubx_judge"](test, restored)
"""


def judge_through(mapping: str, judge: str) -> str:
    """The original's own checks, applied to a twin's result, so that both are graded as leniently."""
    return _JUDGE.format(judge=judge, mapping=mapping) if judge and mapping != IDENTITY else judge


def require_repacking(mapping: str) -> None:
    """Without loops, filters, recursion or arithmetic between values, there is little to solve with."""
    module = syntax.parse(mapping)
    missing = [name for name in FUNCTIONS if name not in functions_of(module)]
    if missing:
        raise Rejected("mapping is incomplete", f"The mapping must also define {', '.join(missing)}.")
    nodes = list(ast.walk(module))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    banned = {*FUNCTIONS, *vars(builtins)} - {*BUILTINS} - bound
    for node in nodes:
        if not _repacks(node, module, banned):
            code = ast.unparse(node).strip().partition("\n")[0][:200]
            raise Rejected(SOLVES, f"The mapping may only repack data, by its rules; `{code}` breaks them.")


def _repacks(node: ast.AST, module: ast.Module, banned: set[str]) -> bool:
    match node:
        case ast.FunctionDef():
            return node in module.body and node.name in FUNCTIONS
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
