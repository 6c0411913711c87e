"""Splits Markdown at its code fences and headings. The package's one fence parser."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
ODD_SPACES = "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u3000"
AS_TYPED = str.maketrans(ODD_SPACES, " " * len(ODD_SPACES), INVISIBLE)
"""For `str.translate`: spaces become plain ones, and invisible characters go."""

_MARGIN = rf"[ \t>{INVISIBLE}{ODD_SPACES}]*+"
_OPENER = re.compile(rf"({_MARGIN}(?:(?:[-*+]|\d{{1,3}}[.)]) ++)?)(`{{3,}}+|~{{3,}}+)(.*)")
_CLOSER = re.compile(rf"({_MARGIN})(`{{3,}}+|~{{3,}}+)(.*)")
_LATE_OPENER = re.compile(
    r"(?<!`)(`{3,}+)([\w+#-]*+\s*+$|\w{0,12} ?(?:def|class|import|from|function|const|let) .*)"
)
_GLUED_CLOSER = re.compile(r"([^`#]*[^`#\s])`{3,}[ \t]*")
_QUOTE_MARK = re.compile(r"[ \t]*+> ?")
_LABEL = re.compile(r"[\s{.]*+(?:lang(?:uage)?[-=:])?([\w+#.-]*)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t](.*))?")
_UNDERLINE = re.compile(r" {0,3}=++[ \t]*")
_TAB = 4


@dataclass(frozen=True, repr=False, slots=True)
class Segment:
    """A code block, or the prose between two."""

    text: str
    line: int
    """Where it starts, from 0. For a block, that is the line of its opening fence."""
    end: int
    """The line of a block's closing fence, or the first one after it if it has none."""
    fenced: bool = False
    closed: bool = False
    info: str = ""
    """What follows the opening fence on its line."""

    @property
    def content(self) -> str:
        """A block as a file, in which every line ends with a line break."""
        return f"{self.text}\n" if self.end > self.line + 1 else ""

    @property
    def label(self) -> str:
        """The language that its fence names, in lower case."""
        found = _LABEL.match(self.info)
        return found[1].lower() if found else ""


@dataclass(frozen=True, repr=False, slots=True)
class Heading:
    text: str
    level: int
    line: int
    body: int
    """The first line under it."""


def clean_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def fenced(code: str, language: str = "") -> str:
    """A block that no run of backticks inside `code` can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def segments(text: str, *, strict: bool = False) -> Iterator[Segment]:
    """Split at code fences, which may be indented, quoted or left open.

    Models glue fences to prose and to code, and that is understood. With `strict`, as for a file whose
    blocks may hold anything, a fence needs a line of its own.
    """
    lines: list[str] = []
    margin = fence = info = ""
    start = number = 0

    def finished(end: int, closed: bool = False) -> Segment:
        nonlocal start
        body = "\n".join(_without_margin(lines, margin, strict))
        segment = Segment(body, start, end, bool(fence), closed, info.translate(AS_TYPED).strip())
        lines.clear()
        start = end
        return segment

    for number, line in enumerate(text.split("\n")):
        if ">" in margin:
            line = _unquoted(line, margin.count(">"))
        if "```" not in line and "~~~" not in line:
            lines.append(line)
            continue
        if fence:
            ending = _ending(line, fence, margin, strict)
            if ending is None:
                lines.append(line)
                continue
            code, line, closed = ending
            lines += [code] if code else []
            yield finished(number, closed)
            margin = fence = info = ""
        opener = _OPENER.fullmatch(line)
        if opener and not (strict and "`" in opener[2] and "`" in opener[3]):
            yield finished(number)
            margin, fence, info = opener.groups()
        elif not strict and (opener := _LATE_OPENER.search(line)):
            lines.append(line[: opener.start()])
            yield finished(number)
            fence, info = opener.groups()
        else:
            lines.append(line)
        if fence and fence in info and not strict:
            info, _, line = info.partition(fence)
            yield finished(number, closed=True)
            margin = fence = info = ""
            lines.append(line)
    yield finished(number + 1)


def _ending(line: str, fence: str, margin: str, strict: bool) -> tuple[str, str, bool] | None:
    """If `line` ends the block: the code on it, what is left of it, and whether it closes the block."""
    closer = _CLOSER.fullmatch(line)
    if closer and closer[2].startswith(fence) and ">" not in closer[1]:
        rest = closer[3].translate(AS_TYPED).strip()
        if _width(closer[1]) >= _width(margin.rpartition(">")[2]) + _TAB or (strict and rest):
            return None
        # A fence that names a language starts the next block: this one was left open.
        return ("", line, False) if rest.isalnum() else ("", closer[3], True)
    glued = not strict and fence == "```" and _GLUED_CLOSER.fullmatch(line)
    return (glued[1], "", True) if glued else None


def _width(margin: str) -> int:
    return len(margin.translate(AS_TYPED).expandtabs(_TAB)) if len(margin) < 200 else 200


def _unquoted(line: str, depth: int) -> str:
    start = 0
    while depth and (mark := _QUOTE_MARK.match(line, start)):
        start, depth = mark.end(), depth - 1
    return line[start:]


def _without_margin(lines: list[str], margin: str, strict: bool) -> list[str]:
    """A block's lines are indented like its fence. In a reply, often only the fence is."""
    if ">" in margin:
        margin = margin.rpartition(">")[2].removeprefix(" ")
    if not margin:
        return lines
    width = len(margin.translate(AS_TYPED))
    indents = [len(line) - len(line.lstrip(" \t" if "\t" in margin else " ")) for line in lines]
    if not strict and any(
        indent < width for indent, line in zip(indents, lines, strict=True) if line.strip()
    ):
        return lines
    return [line[min(indent, width) :] for indent, line in zip(indents, lines, strict=True)]


def outline(text: str) -> list[Heading | Segment]:
    """A Markdown file's headings and code blocks, in order. A heading inside a block is no heading."""
    found: list[Heading | Segment] = []
    for segment in segments(text, strict=True):
        if segment.fenced:
            found.append(segment)
            continue
        above = ""
        for number, line in enumerate(segment.text.translate(AS_TYPED).split("\n"), segment.line):
            if heading := _HEADING.fullmatch(line):
                title = (heading[2] or "").strip()
                bare = title.rstrip("#")
                title = bare.rstrip() if bare[-1:] in ("", " ", "\t") else title
                found.append(Heading(title, len(heading[1]), number, number + 1))
            elif above and _UNDERLINE.fullmatch(line):
                found.append(Heading(above, 1, number - 1, number + 1))
            above = "" if heading or _UNDERLINE.fullmatch(line) else line.strip()
    return found
