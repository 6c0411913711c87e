"""What a public problem or its twin shows a contestant, and how alike the two may be."""

import ast
import re
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.functions.prompts import humaneval, mbpp
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages.python import syntax
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._replies import fenced, segments

_BEFORE_SIGNATURE = mbpp(text="", signature="\0").partition("\0")[0]
# The ways in which public problems write an example, apart from a plain call.
_DOCTEST = re.compile(r">>> .*\(")
_EXAMPLE_MARKS = (
    _DOCTEST,
    re.compile(r"\A(?=.*\bexamples?:)", re.S | re.I),
    re.compile(r"^\W*Output\s*:", re.M | re.I),
    re.compile(r"^.*[)\]\"'][ #]*(?:=+>|➞|==)", re.M),
    re.compile(r"^\W*For \w+ ?=", re.M),
)
MAX_SHARED = 0.3
"""The share of the original's three-word phrases that may come back."""
_COPIED_RUN = 10
_SPARE_WORDS = 50
_DATA_SETS = re.compile(r"\b(?:human[-_ ]?eval|mbpp)\b", re.I)
_NOT_WORDING = re.compile(r">>>.*|\bwrite an? (?:python )?function(?: to| that)?|\b(?:true|false|none)\b")


@dataclass(frozen=True, repr=False)
class Statement:
    """A twin keeps its original's format: a stub, or a description and a signature."""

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
            return humaneval(block)
        return mbpp(text=self.text, signature=block)

    def spec(self) -> str:
        """As it stands in a twin's task file."""
        return f"{self.text or ''}\n\n{fenced(self.code, 'python')}".strip()

    def functions(self) -> dict[str, ast.FunctionDef]:
        return syntax.functions(parse_stub(self.code))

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


def max_words(original: Statement) -> int:
    return 2 * len(_words(original)) + _SPARE_WORDS


def require_disguised(original: Statement, twin: Statement) -> float:
    """A twin must not read like its original. Returns the share of its phrases that come back."""
    kept = _kept_names(original, twin)
    if kept:
        raise Rejected("twin gives away the original's name", f"Do not use: {', '.join(kept)}.")
    phrases = _phrases(original, 3)
    repeated = phrases & _phrases(twin, 3)
    share = len(repeated) / max(len(phrases), 1)
    copied = _phrases(original, _COPIED_RUN) & _phrases(twin, _COPIED_RUN)
    if copied or (share > MAX_SHARED and len(repeated) > 1):
        raise Rejected(
            "twin repeats the original's wording",
            f"Tell it in your own words. From the original: {'; '.join(sorted(copied or repeated)[:10])}.",
        )
    return share


def require_as_informative(original: Statement, twin: Statement, checked_examples: int) -> None:
    """A twin must tell a contestant about as much as its original."""
    shown = original.examples()
    spare = 1 if shown else 0
    too_few = checked_examples < max(shown - spare, spare)
    if too_few or checked_examples > shown + spare or twin.worked_cases() > original.worked_cases() + spare:
        raise Rejected(
            "twin shows another number of examples",
            f"Show {shown} examples, as the original does. Write none except after `>>>`.",
        )
    if len(_words(twin)) > max_words(original):
        raise Rejected(
            "twin is much longer than the original",
            f"The description has {len(_words(twin))} words. Use at most {max_words(original)}.",
        )


def _kept_names(original: Statement, twin: Statement) -> list[str]:
    spec = twin.spec()
    kept = _DATA_SETS.findall(spec)
    for name in original.functions():
        # `median` is free as a word, but `is_prime` is given away by `isPrime` and `is_prime_day` too.
        parts = "_?".join(map(re.escape, filter(None, re.split(r"_|(?<=[a-z])(?=[A-Z])", name))))
        pattern = rf"(?<![a-z]){parts}(?![a-z])" if is_coined(name) else rf"(?<![\w.]){parts}\("
        if re.search(pattern, spec, re.I) or name.lower() in twin.function.lower().split("_"):
            kept.append(name)
    old, new = (set(parameters_of(each.functions()[each.function])) for each in (original, twin))
    return [*kept, *sorted(old & new)]


def _words(statement: Statement) -> list[str]:
    """A helper's docstring counts too: in some problems it says more than the function's own."""
    docstrings = [str(each.value) for node in statement.functions().values() for each in descriptions(node)]
    text = statement.text or "\n".join(docstrings)
    return re.findall(r"[^\W\d_]+", _NOT_WORDING.sub(" ", text.casefold()))


def _phrases(statement: Statement, length: int) -> set[str]:
    words = _words(statement)
    return {" ".join(words[start : start + length]) for start in range(len(words) - length + 1)}
