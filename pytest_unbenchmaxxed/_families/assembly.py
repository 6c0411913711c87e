"""Writes Python functions out as a program that runs alone, with the values that they close over."""

import ast
import builtins
import contextlib
import dataclasses
import functools
import inspect
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

from pytest_unbenchmaxxed._threads import IMPORTING_OR_PARSING

_Definition = ast.FunctionDef | ast.Lambda | ast.ClassDef
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Operation = ast.UnaryOp | ast.BinOp | ast.BoolOp | ast.Compare | ast.Subscript | ast.Attribute
_Scalar = int | float | str | bytes | None
_UNKNOWN = object()


def assemble(**entries: object) -> str:
    """Source that defines each entry under its name, and needs only the standard library.

    It holds the functions, classes and data that the entries reach, without annotations and docstrings.
    What a function reads from outside itself is fixed, and must never be changed: numbers and texts are
    written in place, and a branch that they rule out is dropped, with all that only it reaches.
    """
    avoided = set(vars(builtins))
    with IMPORTING_OR_PARSING:
        while (program := _Program(entries, avoided)).shadowed:
            if program.shadowed & set(entries):
                raise NameError("a function calls an entry, and has a local variable of that entry's name")
            avoided |= program.shadowed
        return program.source()


class _Program:
    """Gives each value that is reached a name and a statement at the top level."""

    def __init__(self, entries: Mapping[str, object], avoided: set[str]) -> None:
        self.shadowed: set[str] = set()
        """Names that turned out to be some function's local ones too."""
        self._taken = avoided | set(entries)
        self._names: dict[int, tuple[str, object]] = {}
        self._statements: list[tuple[int, str]] = []
        for name, value in entries.items():
            self._define(name, value)

    def source(self) -> str:
        return "\n\n".join(text for _, text in sorted(self._statements, key=lambda each: each[0])) + "\n"

    def refer(self, value: Any, hint: str, local: frozenset[str]) -> str:
        """An expression for the value, in a place where the `local` names mean something else."""
        if isinstance(value, _Scalar):
            return self.literal(value, hint)
        own = getattr(value, "__name__", "<data>")
        if vars(builtins).get(own) is value and own not in local:
            return own
        if id(value) not in self._names:
            name = wanted = {"<data>": hint.upper(), "<lambda>": hint.lower()}.get(own, own.replace(".", "_"))
            number = 1
            while name in self._taken or name in local:
                name = f"{wanted}_{(number := number + 1)}"
            self._taken.add(name)
            self._define(name, value)
        name = self._names[id(value)][0]
        self.shadowed |= {name} & local
        return name

    def literal(self, value: Any, hint: str) -> str:
        def each(items: Any) -> list[str]:
            return [self.literal(item, hint) for item in items]

        if isinstance(value, float):
            return ast.unparse(ast.Constant(value))
        if isinstance(value, _Scalar | range):
            return repr(value)
        if callable(value) or isinstance(value, ModuleType):
            return self.refer(value, hint, frozenset())
        if fields := _fields(value):
            if fields == ["sentence", "code", "example"]:
                raise TypeError(f"`{hint}` holds a whole rule: give the program its `code`")
            listed = ", ".join(f"{name}={self.literal(getattr(value, name), name)}" for name in fields)
            return f"{self.literal(type(value), hint)}({listed})"
        if type(value) is dict:
            return "{" + ", ".join(map("{}: {}".format, each(value), each(value.values()))) + "}"
        if type(value) is list:
            return f"[{', '.join(each(value))}]"
        if type(value) is tuple:
            return f"({''.join(f'{item}, ' for item in each(value))})"
        if type(value) in (set, frozenset):
            return f"{type(value).__name__}([{', '.join(sorted(each(value)))}])"
        raise TypeError(f"`{hint}` holds a {type(value).__name__}: use plain data, functions and classes")

    def _define(self, name: str, value: Any) -> None:
        """Imports come first, then functions, then classes after their bases, and data last."""
        # The value is kept so that its id is not used again.
        self._names[id(value)] = name, value
        if isinstance(value, ModuleType):
            if value.__name__.partition(".")[0] not in sys.stdlib_module_names:
                raise TypeError(f"the sandbox has no module {value.__name__}: import the names that you use")
            rank, text = 0, f"import {value.__name__} as {name}".removesuffix(f" as {value.__name__}")
        elif not callable(value):
            rank, text = sys.maxsize, f"{name} = {self.literal(value, name)}"
        elif value.__module__.partition(".")[0] in sys.stdlib_module_names:
            # A private module, such as 3.13's `pathlib._local`, may be missing from the sandbox's Python.
            public = value.__module__.lstrip("_").partition("._")[0]
            text = f"from {public} import {value.__name__} as {name}"
            rank, text = 0, text.removesuffix(f" as {value.__name__}")
        else:
            value = inspect.unwrap(value)
            node = _Rewriter(self, _surroundings(value)).rewrite(_definition_of(value), None)
            if isinstance(node, ast.Lambda):
                text = f"def {name}({ast.unparse(node.args)}):\n    return {ast.unparse(node.body)}"
            else:
                node.name = name
                text = ast.unparse(node)
            rank = len(value.__mro__) if isinstance(value, type) else 1
        self._statements.append((rank, text))


@dataclasses.dataclass(repr=False)
class _Rewriter:
    """Copies one definition. `local` is the names bound at a place, or None outside all functions."""

    program: _Program
    outside: Mapping[str, Any]

    def rewrite(self, node: Any, local: frozenset[str] | None) -> Any:
        if isinstance(node, list):
            made = [self.rewrite(each, local) for each in node]
            return [item for each in made for item in (each if isinstance(each, list) else [each])]
        if not isinstance(node, ast.AST) or isinstance(node, ast.Constant):
            return node
        value = self._known(node, local)
        if value is not _UNKNOWN:
            hint = ast.unparse(node).replace(".code", "").rpartition(".")[2].partition("[")[0]
            hint = hint if hint.isidentifier() else "drawn"
            program = self.program
            text = program.literal(value, hint) if local is None else program.refer(value, hint, local)
            return ast.parse(text, mode="eval").body
        match node:
            case ast.If() | ast.IfExp() if (test := self._known(node.test, local)) is not _UNKNOWN:
                return self.rewrite(node.body if test else node.orelse, local)
            case ast.BoolOp(values=[first, *rest]) if self._known(first, local) is not _UNKNOWN:
                return self.rewrite(ast.BoolOp(node.op, rest) if rest[1:] else rest[0], local)
            case ast.For() if self._known(node.iter, local) in ([], ()):
                return self.rewrite(node.orelse, local)
            case ast.Expr(value=ast.Constant()):
                return []
            case ast.AnnAssign(target=target, value=assigned) if local is not None:
                plain = [ast.Assign([target], assigned, lineno=0)] if assigned else []
                return self.rewrite(plain, local)
            case ast.Name(id=name, ctx=ast.Load()) if name not in (local or ()):
                raise NameError(f"`{name}` is out of reach: read it in a function's body")
        return self._copy(node, local)

    def _copy(self, node: ast.AST, local: frozenset[str] | None) -> ast.AST:
        scoped = isinstance(node, ast.FunctionDef | ast.Lambda | _Comprehension)
        inner = _bound_in(node) | (local or frozenset()) if scoped else local
        copy = type(node).__new__(type(node))
        vars(copy).update(vars(node))
        for field, child in ast.iter_fields(node):
            if field in ("annotation", "returns"):
                # The fields of a named tuple or a dataclass need some annotation.
                child = ast.Name("object", ast.Load()) if isinstance(node, ast.AnnAssign) else None
            else:
                child = self.rewrite(child, local if field in ("args", "decorator_list") else inner)
            setattr(copy, field, [ast.Pass()] if field == "body" and child == [] else child)
        if isinstance(node, _Comprehension):
            # Its first iterable is read outside it.
            vars(copy)["generators"][0].iter = self.rewrite(node.generators[0].iter, local)
        return copy

    def _known(self, node: ast.AST, local: frozenset[str] | None) -> Any:
        """The value of an expression that reads only what is fixed."""
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return _UNKNOWN
        if isinstance(node, ast.Name):
            return _UNKNOWN if node.id in (local or ()) else self.outside.get(node.id, _UNKNOWN)
        if isinstance(node, ast.BoolOp):
            first = self._known(node.values[0], local)
            if first is not _UNKNOWN and bool(first) == isinstance(node.op, ast.Or):
                return first
        if not isinstance(node, _Operation):
            return _UNKNOWN
        parts = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
        values = [self._known(each, local) for each in parts if not isinstance(each, ast.Constant)]
        if not values or any(each is _UNKNOWN for each in values):
            return _UNKNOWN
        if isinstance(node, ast.Attribute):
            return getattr(values[0], node.attr) if node.attr in _fields(values[0]) else _UNKNOWN
        with contextlib.suppress(ArithmeticError, LookupError, TypeError):
            expression = ast.fix_missing_locations(ast.Expression(node))
            value = eval(compile(expression, "<drawn>", "eval"), {}, self.outside)
            # A list that the code builds is its own to change, so it must be built each time.
            is_item = isinstance(node, ast.Subscript) and isinstance(values[0], dict | list | tuple)
            if isinstance(value, _Scalar) or is_item:
                return value
        return _UNKNOWN


def _fields(value: object) -> list[str]:
    """Of a named tuple or a dataclass; anything else has none."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [field.name for field in dataclasses.fields(value)]
    return list(getattr(type(value), "_fields", ()))


def _surroundings(value: Any) -> Mapping[str, Any]:
    """What the names mean that a function, or a class's methods, read from outside."""
    members = vars(value).values() if isinstance(value, type) else [value]
    closed: dict[str, Any] = {}
    for member in members:
        function = inspect.unwrap(getattr(member, "fget", member))
        if isinstance(function, FunctionType) and function.__qualname__.startswith(value.__qualname__):
            for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
                # A variable that only a dropped branch reads may never have been set.
                with contextlib.suppress(ValueError):
                    closed[name] = cell.cell_contents
    return ChainMap(closed, vars(sys.modules[value.__module__]), vars(builtins))


@functools.cache
def _bound_in(scope: ast.AST) -> frozenset[str]:
    def names(node: ast.AST) -> Iterator[str]:
        for child in ast.iter_child_nodes(node):
            match child:
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                    yield name
                case (
                    ast.FunctionDef() | ast.ClassDef() | ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar()
                ):
                    yield child.name or ""
            if isinstance(child, _Comprehension):
                yield from (each.target.id for each in ast.walk(child) if isinstance(each, ast.NamedExpr))
            elif not isinstance(child, _Definition):
                yield from names(child)

    return frozenset(names(scope))


def _definition_of(value: Any) -> _Definition:
    if isinstance(value, type):
        key: object = value.__qualname__
    else:
        code = value.__code__
        key = code.co_firstlineno, code.co_name, code.co_varnames[: code.co_argcount]
    found = _definitions(value.__module__)[key]
    if len(found) > 1:
        raise ValueError(
            f"{value.__module__}, line {found[1].lineno}: give each lambda a line, each class a name"
        )
    return found[0]


@functools.cache
def _definitions(module: str) -> dict[object, list[_Definition]]:
    """Classes by their qualified name, and functions by their line, name and parameters."""
    found: dict[object, list[_Definition]] = {}

    def index(node: ast.AST, prefix: str) -> None:
        if isinstance(node, ast.ClassDef):
            found.setdefault(prefix + node.name, []).append(node)
            prefix += f"{node.name}."
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            name, first = getattr(node, "name", "<lambda>"), [*getattr(node, "decorator_list", ()), node][0]
            parameters = tuple(each.arg for each in (*node.args.posonlyargs, *node.args.args))
            found.setdefault((first.lineno, name, parameters), []).append(node)
            prefix += f"{name}.<locals>."
        for child in ast.iter_child_nodes(node):
            index(child, prefix)

    index(ast.parse(inspect.getsource(sys.modules[module])), "")
    return found
