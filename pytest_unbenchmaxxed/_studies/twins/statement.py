"""What a public problem, or its twin, shows a contestant. A twin keeps its original's format."""

import ast
import re
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.functions.prompting import render
from pytest_unbenchmaxxed._languages.python import syntax
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._replies import fenced, segments

_BEFORE_SIGNATURE = render("mbpp", text="", signature="\0").partition("\0")[0]
# The ways in which public problems write an example, apart from a plain call.
_DOCTEST = re.compile(r">>> .*\(")
_EXAMPLE_MARKS = (
    _DOCTEST,
    re.compile(r"\A(?=.*\bexamples?:)", re.S | re.I),
    re.compile(r"^\W*Output\s*:", re.M | re.I),
    re.compile(r"^.*[)\]\"'][ #]*(?:=+>|➞|==)", re.M),
    re.compile(r"^\W*For \w+ ?=", re.M),
)


@dataclass(frozen=True, repr=False)
class Statement:
    code: str
    """HumanEval's stub with its docstring, or MBPP's bare signature."""
    function: str
    text: str | None = None
    """MBPP's description; None for a stub."""

    @staticmethod
    def of(task: Task) -> "Statement":
        text, signed, rest = task.prompt.rpartition(_BEFORE_SIGNATURE)
        code = next(each.text for each in segments(rest) if each.fenced)
        return Statement(code, task.data["function"], text if signed else None)

    def prompt(self) -> str:
        block = fenced(self.code, "python")
        if self.text is None:
            return render("humaneval", code=block)
        return render("mbpp", text=self.text, signature=block)

    def spec(self) -> str:
        """As it stands in a twin's task file."""
        return f"{self.text or ''}\n\n{fenced(self.code, 'python')}".strip()

    def functions(self) -> dict[str, ast.FunctionDef]:
        return functions_of(parse_stub(self.code))

    def prose(self) -> str:
        """The description, with its examples."""
        if self.text is not None:
            return self.text
        return "\n".join(str(node.value) for node in descriptions(self.functions()[self.function]))

    def examples(self) -> int:
        """Exact for doctests; otherwise an estimate, since public problems write examples in many ways."""
        return len(_DOCTEST.findall(self.prose())) or self.worked_cases()

    def worked_cases(self) -> int:
        """Whatever looks like an example. That includes the first terms of a recurrence."""
        call = re.compile(rf"\b{re.escape(self.function)} ?\(\s*(?:[-\d\[({{'\"]|True|False|None)")
        prose = self.prose()
        return max(len(mark.findall(prose)) for mark in (call, *_EXAMPLE_MARKS))


def parse_stub(code: str) -> ast.Module:
    """Code whose last function may have no body yet. Raises `SyntaxError`."""
    try:
        return syntax.parse(code)
    except SyntaxError:
        return syntax.parse(f"{code}\n        pass")


def functions_of(module: ast.Module) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}


def parameters_of(function: ast.FunctionDef) -> list[str]:
    given = function.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [each.arg for each in every if each]


def descriptions(function: ast.FunctionDef) -> list[ast.Constant]:
    """Its docstring, even one that follows an import."""
    values = [node.value for node in function.body if isinstance(node, ast.Expr)]
    return [value for value in values if isinstance(value, ast.Constant) and isinstance(value.value, str)]


def is_coined(name: str) -> bool:
    """Whether a name cannot be an ordinary word of the text, as `median` can."""
    return re.search(r"[_\d]|[a-z][A-Z]", name) is not None
