"""Reads JavaScript: a program by tree-sitter's grammar, and a reply by its tokens alone.

The grammar would misjudge replies, as it refuses some code that Node runs. Node may exist only inside a
container, so it cannot be asked. Finer syntax errors crash there.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from pytest_unbenchmaxxed._replies import Flaw, Syntax

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_KEYWORDS = re.compile(
    "as|async|await|break|case|catch|class|const|continue|default|delete|do|else|export|extends|finally|for|"
    "from|function|get|if|import|in|instanceof|let|new|of|return|set|static|switch|throw|try|typeof|var|"
    "void|while|with|yield"
)
_BEFORE_A_VALUE = re.compile("await|case|delete|do|else|in|instanceof|new|of|return|throw|typeof|void|yield")
_TOKEN = re.compile(
    r"""
    (?P<space>[\s\ufeff]+|//.*|/\*[\s\S]*?(?:\*/|\Z)|\A\#!.*)
    |(?P<literal>"(?:[^"\\\n]|\\[\s\S])*+"|'(?:[^'\\\n]|\\[\s\S])*+')
    |(?P<number>0[xob][\da-f_]+n?|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:e[+-]?[\d_]+)?n?)
    |(?P<word>\#?(?:[\w$]|\\u[\da-f]{4}|\\u\{[\da-f]+\})++)
    |(?P<sign>\.\.\.|=>|\+\+|--|\?\.(?!\d)|[=!]==?|(?:>>>|<<|>>|\*\*|&&|\|\||\?\?|[-+*/%&|^<>])=?
        |[][(){}=!~?:;,.])
    |(?P<stray>.)
    """,
    re.X | re.I,
)
_PATTERN = re.compile(r"/(?![/*])(?:[^/\\\n[]|\\.|\[(?:[^]\\\n]|\\.)*+])++/\w*")
_TEMPLATE_PIECE = re.compile(r"(?:[^`\\$]|\\[\s\S]|\$(?!\{))*+(?:`|\$\{)")
_DECLARATION = re.compile(
    r"(?:async )?function[ *]*+[\w$]*+ *\(|(?:const|let|var) +(?:[\w$]+ *[=,;]|[\[{])"
    r"|class [\w$]+ *(?:\{|extends )|import .*['\"{]|export |(?:module\.)?exports\b"
)
_STATEMENT = re.compile(r"['\"]use strict|/[/*]|[\w$]+ *= ")
_FUNCTION = r"(?:async\b\s*)?(?:function\b|\(|[\w$]+\s*=>)"
# A fence is, by accident, a row of valid template literals, and a thinking tag a pair of comparisons.
_MARKUP = re.compile(r"```|^<[\w:]+>|</[\w:]+>|<\||\|>|\[THINK\]|\[/[A-Z]+\]", re.M)


def nodes(source: bytes) -> Iterator[tuple[Node, Node]]:
    """Each node with its parent, in the order of the text. `Node.parent` is slow in a deep tree."""
    # After an error the parser may read the rest again at every token, so the text ends when reads run out.
    reads = iter(range(len(source) // 10 + 1000))

    def read(offset: int, _: object) -> bytes:
        return b"" if next(reads, None) is None else source[offset : offset + 1024]

    # Threads cannot share a parser.
    root = Parser(Language(tree_sitter_javascript.language())).parse(read).root_node
    pending = [(child, root) for child in reversed(root.children)]
    while pending:
        node, parent = pending.pop()
        yield node, parent
        pending += [(child, node) for child in reversed(node.children)]


@dataclass(frozen=True, repr=False, slots=True)
class _Token:
    kind: str
    """`literal`, `number`, `word`, `sign` or `stray`. A template's `${` and `}` are the signs `(` and `)`."""
    text: str
    start: int
    end: int
    ends_value: bool
    """An operator after it is a binary one, and a slash divides."""


def _tokenize(code: str) -> Iterator[_Token]:
    """Any text has tokens. Comments and white space are left out."""
    position, last = 0, _Token("sign", ";", 0, 0, False)
    opened: list[str] = []
    while position < len(code):
        character = code[position]
        resumes = character == "}" and opened[-1:] == ["${"]
        if (character == "`" or resumes) and (piece := _TEMPLATE_PIECE.match(code, position + 1)):
            if resumes:
                opened.pop()
                yield _Token("sign", ")", position, position + 1, True)
            last = _Token("literal", code[position : piece.end()], position, piece.end(), True)
            if piece[0].endswith("{"):
                opened.append("${")
                yield last
                last = _Token("sign", "(", piece.end() - 1, piece.end(), False)
        elif character == "/" and not last.ends_value and (pattern := _PATTERN.match(code, position)):
            last = _Token("literal", pattern[0], *pattern.span(), True)
        else:
            found = _TOKEN.match(code, position)
            assert found and found.lastgroup
            if found.lastgroup == "space":
                position = found.end()
                continue
            ends_value = _ends_value(found.lastgroup, found[0], last, opened)
            last = _Token(found.lastgroup, found[0], *found.span(), ends_value)
        yield last
        position = last.end


def _ends_value(kind: str, text: str, last: _Token, opened: list[str]) -> bool:
    """Also keeps `opened`, in which a bracket stands as the token before it."""
    if text in _CLOSERS:
        opened.append(last.text)
    elif text in _CLOSERS.values():
        before = opened.pop() if opened else ""
        return text != "}" and not (text == ")" and before in ("if", "while", "for"))
    if kind == "word":
        return last.text in (".", "?.") or not _BEFORE_A_VALUE.fullmatch(text)
    return kind != "sign" or (text in ("++", "--") and last.ends_value)


def _defines(code: str, function: str) -> bool:
    """By pattern, so that broken code is still found. Calling, importing or re-exporting does not count."""
    name = re.escape(function)
    forms = (
        rf"(?:export +(?:default +)?)?(?:async +)?function[\s*]+{name}\s*[(<]",
        rf"(?:export +)?(?:(?:const|let|var) +|(?:module\.)?exports\.|globalThis\.)?{name} *(?::[^=\n]+)?"
        rf"=(?![=>])(?!\s*(?:require\b|await\b|{name}\b))",
        rf"(?:export +)?(?:const|let|var) [^;\n]{{1,500}}, *{name} *= *{_FUNCTION}",
        rf"(?:module\.exports *=|export +default)\s*{_FUNCTION}",
        rf"export *\{{[^{{}}]*\w +as +{name}\b",
    )
    statement = rf"(?:^|(?<=[;}}])|(?<=\*/))[ \t]*+(?:{'|'.join(forms)})"
    member = rf"""[{{,]\s*+(?:async +)?\*?["']?{name}["']?\s*(?:\([^()]*\)\s*\{{|:(?!\s*{name}\b))"""
    exports_an_object = re.search(r"(?:module\.exports *=|export +default)\s*\{", code)
    return bool(re.search(statement, code, re.M) or (exports_an_object and re.search(member, code)))


def _first_flaw(code: str) -> Flaw | None:
    def flaw(position: int, message: str) -> Flaw:
        return Flaw(code.count("\n", 0, position) + 1, message, code.count("\n", 0, statement) + 1)

    opened: list[_Token] = []
    last, statement = _Token("sign", ";", 0, 0, False), 0
    for token in _tokenize(code):
        same_line = "\n" not in code[last.end : token.start]
        if not opened and not same_line:
            statement = code.rfind("\n", 0, token.start) + 1
        if token.kind == "stray" or _MARKUP.match(code, token.start):
            return flaw(token.start, "unexpected character or unclosed quote")
        if same_line and _is_operand(last) and _is_operand(token) and token.text[0] not in "`}":
            return flaw(token.start, "an operator is missing")
        if token.text in _CLOSERS:
            opened.append(token)
        elif token.text in _CLOSERS.values() and (not opened or _CLOSERS[opened.pop().text] != token.text):
            return flaw(token.start, "unmatched bracket")
        last = token
    if opened:
        return flaw(opened[-1].start, "unclosed bracket")
    if last.kind == "sign" and not last.ends_value and last.text not in (";", "}", ")"):
        return flaw(last.start, "unexpected end")
    return None


def _is_operand(token: _Token) -> bool:
    return token.kind != "sign" and not _KEYWORDS.fullmatch(token.text)


SYNTAX = Syntax(
    labels=re.compile(r"javascript|ecmascript|node(?:\.?js)?|[cm]?js|es6|[\w.-]+\.[cm]?js"),
    defines=_defines,
    error=_first_flaw,
    declaration=_DECLARATION,
    statement=_STATEMENT,
)
