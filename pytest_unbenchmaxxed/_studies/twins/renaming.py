"""The twin that needs no model: the same problem under seeded new names."""

import ast
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pytest_unbenchmaxxed._languages.python import syntax
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._studies.twins.draft import TwinDraft
from pytest_unbenchmaxxed._studies.twins.snippets import IDENTITY
from pytest_unbenchmaxxed._studies.twins.statement import (
    Statement,
    descriptions,
    is_coined,
    parameters_of,
    parse_stub,
)

# Words that hint at no computation, right or wrong.
_VERBS = ("answer", "derive", "handle", "obtain", "process", "produce", "provide", "resolve", "serve", "work")
_NOUNS = (
    "alder", "amber", "aspen", "basil", "birch", "cedar", "clover", "cobalt", "coral", "dune", "ember",
    "fern", "fjord", "flint", "garnet", "hazel", "heron", "indigo", "ivory", "jade", "juniper", "kelp",
    "larch", "linden", "lotus", "maple", "marsh", "moss", "ochre", "olive", "onyx", "opal", "otter",
    "pearl", "plover", "quartz", "quay", "raven", "rowan", "sable", "sage", "sorrel", "spruce", "teal",
    "thyme", "topaz", "umber", "walnut", "willow", "wren",
)  # fmt: skip

_WORD_OR_QUOTATION = re.compile(r"""(?<!\w)(?:"{3}|'{3}|"[^"\n]*"|'[^'\n]*'(?!\w))|\w+""")
_AS_CODE = re.compile(r"\[|`| ?[<>=!]?=| [<>*%+] |\.(?:length|size)\b")
_AS_ARTICLE = re.compile(r"\s+(?!(?:and|or|is|to|by|b)\b)[\w'\"(\[]")
_IN_A_WORD = re.compile(r"[-.'\u2019][A-Za-z]")

_Edit = tuple[int, int, str]


@dataclass(frozen=True, repr=False)
class _Names:
    functions: dict[str, str]
    prefix: str
    """A parameter keeps its old name after this, so a mention that must be left as it is stays clear."""

    def parameters(self, function: ast.FunctionDef) -> dict[str, str]:
        return {name: f"{self.prefix}_{name}" for name in parameters_of(function)}


def rename(original: Statement, reference: str, seed: str) -> TwinDraft:
    """The same seed gives the same twin. Its mapping changes nothing."""
    names = _draw_names(original, reference, stream(seed, "names"))
    text = original.text
    if text is not None:
        text = _reword(text, names.functions, names.parameters(original.functions()[original.function]))
    statement = Statement(_Renamer(original.code, names).run(), names.functions[original.function], text)
    return TwinDraft(statement, _Renamer(reference, names).run(), IDENTITY)


def _draw_names(original: Statement, reference: str, rng: random.Random) -> _Names:
    old = list(dict.fromkeys([*original.functions(), *syntax.functions(parse_stub(reference))]))
    used = f"{original.prompt()}\n{reference}".lower()
    nouns = [noun for noun in _NOUNS if noun not in used]
    new = rng.sample([f"{verb}_{noun}" for verb in _VERBS for noun in nouns], len(old))
    return _Names(dict(zip(old, new, strict=True)), rng.choice(nouns))


class _Renamer:
    def __init__(self, code: str, names: _Names) -> None:
        self._module = parse_stub(code)
        self._names = names
        self._source = syntax.SourceText(code)

    def run(self) -> str:
        return self._source.edited({edit for node in self._module.body for edit in self._top_level(node)})

    def _top_level(self, node: ast.stmt) -> Iterator[_Edit]:
        functions = self._names.functions
        if not isinstance(node, ast.FunctionDef):
            yield from self._within(node, functions)
            return
        parameters = self._names.parameters(node)
        yield from self._first(node, node.name, functions[node.name])
        # Annotations, defaults and decorators do not see the parameters, as in `def f(list: list)`.
        for outer in (node.args, *node.decorator_list):
            for each in ast.walk(outer):
                if isinstance(each, ast.arg) and each.arg in parameters:
                    yield from self._first(each, each.arg, parameters[each.arg])
                elif isinstance(each, ast.Name):
                    yield from self._within(each, functions)
        for statement in node.body:
            yield from self._within(statement, functions | parameters)
        for description in descriptions(node):
            start, end = self._source.span(description)
            yield start, end, _reword(self._source.data[start:end].decode(), functions, parameters)

    def _within(self, root: ast.AST, scope: dict[str, str]) -> Iterator[_Edit]:
        nodes = list(ast.walk(root))
        methods = {each for node in nodes if isinstance(node, ast.ClassDef) for each in node.body}
        for node in nodes:
            match node:
                case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                    if name in scope and node not in methods:
                        yield from self._first(node, name, scope[name])
                case ast.Global(names=declared) | ast.Nonlocal(names=declared):
                    for name in scope.keys() & declared:
                        yield from self._first(node, name, scope[name])
                case ast.Call(func=ast.Name(id=name)) if name in self._names.functions:
                    for given in node.keywords:
                        if given.arg:
                            yield from self._first(given, given.arg, f"{self._names.prefix}_{given.arg}")

    def _first(
        self, node: ast.stmt | ast.expr | ast.arg | ast.keyword, old: str, new: str
    ) -> Iterator[_Edit]:
        start = self._source.start(node)
        found = re.compile(rb"(?<!\w)%s(?!\w)" % re.escape(old.encode())).search(self._source.data, start)
        if found:
            yield found.start(), found.end(), new


def _reword(text: str, functions: dict[str, str], parameters: dict[str, str]) -> str:
    """Renames what surely is a mention. Quoted data and ordinary words stay, or the meaning would change."""

    def replace(found: re.Match[str]) -> str:
        word, before, after = found[0], text[: found.start()], text[found.end() :]
        quoted = word[1:-1]
        if word[0] in "'\"" and is_coined(quoted) and before.endswith(" ") and not after.startswith(")"):
            return word[0] + (functions | parameters).get(quoted, quoted) + word[0]
        if word in functions and _names_function(word, before, after):
            return functions[word]
        if word in parameters and _names_parameter(word, before, after):
            return parameters[word]
        return word

    return _WORD_OR_QUOTATION.sub(replace, text)


def _names_function(word: str, before: str, after: str) -> bool:
    called = after.startswith(("(", "`")) or (before.endswith(">>> ") and after.startswith(" ("))
    return is_coined(word) or called or before.endswith(("function ", "function called ", "function named "))


def _names_parameter(word: str, before: str, after: str) -> bool:
    if before.endswith(("\\", ".")):
        return False
    if is_coined(word) or _AS_CODE.match(after) or (re.search(r"\w\($", before) and after.startswith(")")):
        return True
    if len(word) > 1 or _IN_A_WORD.match(after) or re.search(r"[A-Za-z][-'\u2019]$", before):
        return False
    return not (word in "aAI" and _AS_ARTICLE.match(after))
