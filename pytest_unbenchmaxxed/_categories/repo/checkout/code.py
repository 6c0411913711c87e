"""The functions of a repository's modules. Nothing here runs them."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from pytest_unbenchmaxxed._languages.python.syntax import SourceText, parse

Definition = ast.FunctionDef | ast.AsyncFunctionDef
BOM = "\ufeff"


@dataclass(frozen=True, repr=False, eq=False)
class Function:
    """One that lies in no other function."""

    module: "Module"
    name: str
    """With its classes. A name's later uses, as by a property's setter, end in `#2` and so on."""
    node: Definition

    @property
    def key(self) -> str:
        return f"{self.module.path}::{self.name}"

    @cached_property
    def first(self) -> int:
        return min(each.lineno for each in (self.node, *self.node.decorator_list))

    @cached_property
    def last(self) -> int:
        return self.node.end_lineno or self.node.lineno

    @property
    def body(self) -> list[ast.stmt]:
        """Without the docstring."""
        return self.node.body[ast.get_docstring(self.node, clean=False) is not None :]

    @property
    def text(self) -> str:
        return b"".join(self.module.lines[self.first - 1 : self.last]).decode()

    @cached_property
    def code_lines(self) -> list[str]:
        """Those of its body, stripped, without comments and blank ones."""
        lines = self.module.lines[self.body[0].lineno - 1 : self.last] if self.body else []
        return [line for each in lines if (line := each.decode().strip()) and not line.startswith("#")]


class Module:
    """One that our Python cannot parse has no functions."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.mark = BOM if text.startswith(BOM) else ""
        self.source = SourceText(text.removeprefix(BOM))
        self.lines = self.source.data.splitlines(keepends=True)
        try:
            self.tree: ast.Module | None = parse(text.removeprefix(BOM))
        except SyntaxError:
            self.tree = None
        uses = Counter[str]()
        self.functions: dict[str, Function] = {}
        for name, node in _definitions(self.tree, "") if self.tree else ():
            uses[name] += 1
            unique = name if uses[name] == 1 else f"{name}#{uses[name]}"
            self.functions[unique] = Function(self, unique, node)

    def at(self, line: int) -> Function | None:
        return self._by_line.get(line)

    @cached_property
    def _by_line(self) -> dict[int, Function]:
        return {line: each for each in self.functions.values() for line in range(each.first, each.last + 1)}

    def offset(self, line: int) -> int:
        """Of its start, in bytes."""
        return sum(map(len, self.lines[: line - 1]))

    def edited(self, edits: list[tuple[int, int, str]]) -> str:
        return self.mark + self.source.edited(edits)

    def frame(self) -> list[bytes]:
        """Its lines outside the functions' bodies."""
        inside = {
            line
            for each in self.functions.values()
            for line in range(max(each.node.body[0].lineno, each.node.lineno + 1), each.last + 1)
        }
        kept = (line for number, line in enumerate(self.lines, 1) if number not in inside)
        return [line.rstrip() for line in kept if line.strip() and not line.lstrip().startswith(b"#")]


module = lru_cache(maxsize=512)(Module)


def _definitions(node: ast.AST, prefix: str) -> Iterator[tuple[str, Definition]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield prefix + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from _definitions(child, f"{prefix}{child.name}.")
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from _definitions(child, prefix)


def changed_functions(path: str, before: str, after: str) -> set[str] | None:
    """Their keys; None if anything but their bodies differs."""
    old, new = module(path, before), Module(path, after)
    if (
        not (old.tree and new.tree)
        or old.frame() != new.frame()
        or old.functions.keys() != new.functions.keys()
    ):
        return None
    return {each.key for name, each in old.functions.items() if each.text != new.functions[name].text}
