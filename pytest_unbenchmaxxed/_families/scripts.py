"""The kit's JavaScript half: reads a family's `.js` file, and assembles programs from its declarations.

Each declaration starts at the margin. One whose first parameter is `{ some, names }` is called with the
drawn values of those names. A rule is a declaration with its sentence in a `/** comment */` above it, where
`{name}` stands for a drawn value, and with an `example(() => ...)` below it.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from pytest_unbenchmaxxed._families.kit import Draft
from pytest_unbenchmaxxed._replies import fenced

_DECLARATION = re.compile(
    r"^(?:/\*\*(?P<sentence>(?:(?!\*/).)*)\*/\n)?"
    r"(?P<code>(?:const|class|function\*?) (?P<name>\w+)(?:(?: = )?\(\{(?P<takes>[\w\s,]*)\}\))?"
    r".*?)\n+(?=[^\s)\]}]|\Z)",
    re.M | re.S,
)
_COMMENT = re.compile(r"^ *//.*\n", re.M)
# Not a property, a key, or a word in a string.
_REFERENCE = re.compile(r'"[^"\n]*"|(?<![^.]\.)\b(\w+)\b(?!:)')


@dataclass(frozen=True, repr=False)
class Piece:
    """A declaration with its drawn values. It can itself be a drawn value of another."""

    name: str
    expression: str
    sentence: str


class Script:
    """The `.js` file beside a family's module: `Script(__file__)`."""

    def __init__(self, module_file: str) -> None:
        self.text = Path(module_file).with_suffix(".js").read_text(encoding="utf-8")
        found = _DECLARATION.finditer(_COMMENT.sub("", self.text))
        self.declarations = {each["name"]: each for each in found}

    def piece(self, name: str, /, **drawn: object) -> Piece:
        """The code and the sentence each take the values that they name: plain data, or pieces."""
        found = self.declarations[name]
        taken = {each: drawn[each] for each in re.findall(r"\w+", found["takes"] or "")}
        sentence = " ".join(re.sub(r"\n \*", " ", found["sentence"] or "").split())
        return Piece(name, f"{name}({_literal(taken)})" if taken else name, sentence.format(**drawn))

    def pool(self, *names: str, **drawn: object) -> list[Piece]:
        """The rules to choose from."""
        return [self.piece(name, **drawn) for name in names]

    def task(self, title: str, spec: str, solve: Piece, generate_tests: Piece, naive: Piece) -> Draft:
        """`naive` is a correct, direct solution. A hard task is accepted only if it times out."""
        sections = {
            "Reference": self._block("solve", solve),
            "Generator": self._block("generate_tests", generate_tests),
            "Naive": self._block("solve", naive),
        }
        return Draft(title, {"Spec": spec, **sections})

    def _block(self, entry: str, piece: Piece) -> str:
        """Only the declarations that the piece reaches, in the order of the file."""
        last = f"const {entry} = {piece.expression};"
        reached, unread = set[str](), [piece.expression]
        while unread:
            for name in (self.declarations.keys() - reached) & set(_REFERENCE.findall(unread.pop())):
                reached.add(name)
                unread.append(self.declarations[name]["code"])
        codes = [found["code"] for name, found in self.declarations.items() if name in reached]
        return fenced("\n\n".join([*codes, last]), "javascript")


def _literal(value: object) -> str:
    if isinstance(value, Piece):
        return value.expression
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)
