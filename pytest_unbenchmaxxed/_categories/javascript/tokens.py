"""Splits JavaScript into tokens. Node may exist only inside a container, so it cannot be asked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

CLOSERS = {"(": ")", "[": "]", "{": "}"}
KEYWORDS = re.compile(
    "as|async|await|break|case|catch|class|const|continue|default|delete|do|else|export|extends|finally|for|"
    "from|function|get|if|import|in|instanceof|let|new|of|return|set|static|switch|throw|try|typeof|var|"
    "void|while|with|yield"
)
_BEFORE_A_VALUE = re.compile("await|case|delete|do|else|in|instanceof|new|of|return|throw|typeof|void|yield")
_TOKEN = re.compile(
    r"""
    (?P<space>[\s\ufeff]+|//.*|/\*[\s\S]*?(?:\*/|\Z)|\A\#!.*)
    |(?P<literal>"(?:[^"\\\n]|\\[\s\S])*+"|'(?:[^'\\\n]|\\[\s\S])*+')
    |(?P<number>0[xob][\da-f_]+n?|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:e[+-]?\d+)?n?)
    |(?P<word>\#?[\w$]+)
    |(?P<sign>\.\.\.|=>|\+\+|--|\?\.(?!\d)|[=!]==?|(?:>>>|<<|>>|\*\*|&&|\|\||\?\?|[-+*/%&|^<>])=?
        |[][(){}=!~?:;,.])
    |(?P<stray>.)
    """,
    re.X | re.I,
)
_PATTERN = re.compile(r"/(?![/*])(?:[^/\\\n[]|\\.|\[(?:[^]\\\n]|\\.)*+])++/\w*")
_TEMPLATE_PIECE = re.compile(r"(?:[^`\\$]|\\[\s\S]|\$(?!\{))*+(?:`|\$\{)")


@dataclass(frozen=True, repr=False, slots=True)
class Token:
    kind: str
    """`literal`, `number`, `word`, `sign` or `stray`. A template's `${` and `}` are the signs `(` and `)`."""
    text: str
    start: int
    end: int
    ends_value: bool
    """An operator after it is a binary one, and a slash divides."""


def tokenize(code: str) -> Iterator[Token]:
    position, last = 0, Token("sign", ";", 0, 0, False)
    opened: list[str] = []
    while position < len(code):
        character = code[position]
        resumes = character == "}" and opened[-1:] == ["${"]
        if (character == "`" or resumes) and (piece := _TEMPLATE_PIECE.match(code, position + 1)):
            if resumes:
                opened.pop()
                yield Token("sign", ")", position, position + 1, True)
            last = Token("literal", code[position : piece.end()], position, piece.end(), True)
            if piece[0].endswith("{"):
                opened.append("${")
                yield last
                last = Token("sign", "(", piece.end() - 1, piece.end(), False)
        elif character == "/" and not last.ends_value and (pattern := _PATTERN.match(code, position)):
            last = Token("literal", pattern[0], *pattern.span(), True)
        else:
            found = _TOKEN.match(code, position)
            assert found and found.lastgroup
            if found.lastgroup == "space":
                position = found.end()
                continue
            ends_value = _ends_value(found.lastgroup, found[0], last, opened)
            last = Token(found.lastgroup, found[0], *found.span(), ends_value)
        yield last
        position = last.end


def _ends_value(kind: str, text: str, last: Token, opened: list[str]) -> bool:
    """Also keeps `opened`, in which a bracket stands as the token before it."""
    if text in CLOSERS:
        opened.append(last.text)
    elif text in CLOSERS.values():
        before = opened.pop() if opened else ""
        return text != "}" and not (text == ")" and before in ("if", "while", "for"))
    if kind == "word":
        return last.text in (".", "?.") or not _BEFORE_A_VALUE.fullmatch(text)
    return kind != "sign" or (text in ("++", "--") and last.ends_value)


def partners(tokens: Sequence[Token]) -> dict[int, int]:
    """The position of each bracket's other half."""
    found, opened = {}, []
    for position, token in enumerate(tokens):
        if token.text in CLOSERS:
            opened.append(position)
        elif token.text in CLOSERS.values() and opened:
            other = opened.pop()
            found[other], found[position] = position, other
    return found
