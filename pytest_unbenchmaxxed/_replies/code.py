"""Finds the code that defines a function. Code that parses is never edited."""

import html
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from pytest_unbenchmaxxed._replies.fences import AS_TYPED, Segment, clean_text, segments
from pytest_unbenchmaxxed._replies.marks import LONGEST_ANSWER, Surroundings, passages
from pytest_unbenchmaxxed._replies.markup import WRAPPER

_TEXT_LABEL = re.compile(r"te?xt|plain(?:text)?|pseudo-?(?:code)?|output|console|markdown|md")
_LANGUAGE_LABEL = re.compile(
    r"python\d?|py|javascript|js|html|xml|css|json|ya?ml|bash|sh|shell|diff|pycon|java|c|cpp|c\+\+|c#|csharp"
    r"|go|rust|ruby|php|lua|kotlin|swift|scala|haskell|julia|r|sql|perl|vue|svelte|coffee(?:script)?"
    r"|tsx?|typescript|dart|groovy|elixir|cython|mojo|zsh|powershell|matlab"
)
_ATTRIBUTE = re.compile(r"(?:title|file(?:name)?|name|path|id|lang|linenums|hl_lines)=")
_ASSIGNMENT = re.compile(r"\w++ ?=")
_APOSTROPHE_FENCE = re.compile(r"^'''(?=(?:python|javascript|js)?[ \t]*$)", re.M)
_STRING = re.compile(
    r"""(\"\"\"[\s\S]*?(?:\"\"\"|\Z)|'''[\s\S]*?(?:'''|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)"""
)
_TOKEN = re.compile(r"<\|\w{1,40}\|>")
_QUOTE_MARK = re.compile(r"^(?:[ \t]*+>)++ ?", re.M)
_INLINE = re.compile(r"`+|(?<=[:.]) (?=(?:def|import|from|function|const) )")
# A label above the code, or a remark such as `Time: O(n)` under it. Both parse, as names of nothing.
_LONE_WORD = re.compile(
    r"\A\s*+[A-Za-z]++\d?[ \t]*+\n"
    r"|(?:(?:\n{1,3}[A-Z][A-Za-z]++(?::[^=\n]*+)?){1,3}|\[end of text\])\s*+\Z"
)
_LONGEST_MENDED = 200_000
_PARSING_BUDGET = 2_000_000
"""Characters. Parsing again and again is what a hostile reply could make slow."""
_LEAST_COST = 2_000


@dataclass(frozen=True, repr=False)
class Flaw:
    """A syntax error. Lines count from 1."""

    line: int
    message: str
    start: int
    """The line at which prose begins, if prose is the cause."""

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


@dataclass(frozen=True)
class Syntax:
    """What the reader needs to know about a programming language."""

    labels: re.Pattern[str]
    """Matches the whole label of a fence that names the language."""
    defines: Callable[[str, str], bool]
    """Whether code defines the named function. It goes by pattern, so that broken code is found too."""
    error: Callable[[str], Flaw | None]
    """The first syntax error, if any."""
    declaration: re.Pattern[str]
    """Matches the start of a line that can only be code."""
    statement: re.Pattern[str]
    """Matches the start of any other line with which code may open."""
    aligned: Callable[[str], str] = textwrap.dedent
    """The same lines, with every outermost statement at the margin."""
    nests_by_indentation: bool = False


def read_code(reply: str, function: str, syntax: Syntax) -> str | None:
    """The last block in the language that defines `function`; failing that, other such code.

    Code that does not parse is freed of the markup around and in it. If it still does not, it is returned
    as it was, to crash.
    """
    reader, text = _Reader(function, syntax), _with_real_fences(clean_text(reply))
    # A source file may hold fences and marks in its strings.
    may_be_a_file = len(text) <= LONGEST_ANSWER and not text.startswith("```")
    if may_be_a_file and reader.is_a_file(text) and not _LONE_WORD.search(text):
        return text
    unsound = None
    for passage in reversed(passages(text)):
        code, sound = reader.best(_with_real_fences(passage))
        if sound:
            return code
        unsound = unsound or code
    return unsound


def _with_real_fences(text: str) -> str:
    """Small models type a fence with apostrophes, which would make their code one string."""
    if "```" not in text and re.search("^'''(?:python|javascript|js)$", text, re.M):
        return _APOSTROPHE_FENCE.sub("```", text)
    return text


class _Reader:
    def __init__(self, function: str, syntax: Syntax) -> None:
        self._function, self._syntax = function, syntax
        self._budget = _PARSING_BUDGET

    def best(self, passage: str) -> tuple[str | None, bool]:
        """With whether it is surely the answer, as a block of the language is even if it is broken."""
        if "```" in passage and (whole := self._one_block(passage)):
            return whole, True
        parts = [each for each in self._parts(passage, nested=True) if each.text][::-1]
        broken = None
        for part in sorted(parts, key=self._rank):
            code = self._mended(part)
            if code is not None:
                return code, True
            if self._defines(part.text):
                if part.fenced and (not part.label or self._syntax.labels.fullmatch(part.label)):
                    return part.text, True
                broken = broken or part.text
        return broken, False

    def _rank(self, part: Segment) -> int:
        if not part.fenced:
            return 0 if part.closed else 2
        if self._syntax.labels.fullmatch(part.label):
            return 0
        return 1 if _TEXT_LABEL.fullmatch(part.label) else 3 if _LANGUAGE_LABEL.fullmatch(part.label) else 0

    def _one_block(self, passage: str) -> str | None:
        """Code whose own strings hold fences: the whole passage, or all from its first fence to its last."""
        blocks = [each for each in segments(passage) if each.fenced]
        if blocks and self.is_a_file(passage):
            return passage
        if len(blocks) < 2:
            return None
        end = blocks[-1].end if blocks[-1].closed else blocks[-1].line
        code = "\n".join(passage.split("\n")[blocks[0].line + 1 : end])
        return code if end > blocks[0].end and self.is_sound(code) else None

    def _parts(self, text: str, nested: bool) -> Iterator[Segment]:
        """Blocks and prose. Prose that is `closed` stands between tags such as `<code>`, like a block."""
        for segment in segments(text):
            if not segment.text and not segment.info:
                continue
            if not segment.fenced:
                yield from _split_at_tags(segment.text)
            elif nested and _holds_blocks(segment):
                yield from self._parts(segment.text, nested=False)
            else:
                yield self._with_first_line(segment)

    def _with_first_line(self, block: Segment) -> Segment:
        """Code may start on the fence's own line, after the label or in its place."""
        if not block.info:
            return block
        glued = self._syntax.labels.match(block.info.lower())
        for line in (block.info, block.info[glued.end() if glued else 0 :]):
            if self._syntax.declaration.match(line):
                return replace(block, text=f"{line}\n{block.text}", info="")
        line = block.info if _ASSIGNMENT.match(block.info) else block.info[len(block.label) :].lstrip()
        name = line.partition("=")[0]
        is_setting = name.isidentifier() and (_ATTRIBUTE.match(line) or name not in block.text)
        if self._opens_code(line) and (not is_setting or name == self._function):
            return replace(block, text=f"{line}\n{block.text}")
        return block

    def _mended(self, part: Segment) -> str | None:
        """The part's code, if it parses once it is undressed."""
        if len(part.text) > _LONGEST_MENDED or self._budget <= 0:
            return None
        self._budget -= _LEAST_COST // 10
        is_block = part.fenced and part.closed
        for text, _ in groupby(_undressings(part)):
            if not self._defines(text):
                continue
            if code := self._straightened(text) or (None if is_block else self._among_prose(text)):
                bare = _LONE_WORD.sub("", code)
                return bare if bare != code and self.is_sound(bare) else code
        return None

    def _straightened(self, code: str) -> str | None:
        if self.is_sound(code):
            return code
        dedented = textwrap.dedent(code)
        forms = dict.fromkeys([dedented, self._syntax.aligned(dedented)])
        return next((each for each in forms if each != code and self.is_sound(each)), None)

    def _among_prose(self, text: str) -> str | None:
        """The last run of code that defines the function. A run ends at a line of prose."""
        lines, found, resume = text.split("\n"), None, 0
        for start, line in enumerate(lines):
            if start < resume or self._budget <= 0 or not self._opens_code(line.lstrip()):
                continue
            end, parses = self._run(lines, start)
            code = "\n".join(lines[start:end])
            resume = end if parses else start
            if parses:
                found = self._straightened(code) or found
            elif self._syntax.declaration.match(line) and not self._defines(code):
                # A slip inside the code is the answer's own, so what follows is not run without it.
                break
        return found

    def _run(self, lines: list[str], start: int) -> tuple[int, bool]:
        """Where the code that starts there ends, and whether it parses."""
        run = self._syntax.aligned("\n".join(lines[start:])).split("\n")
        while run and self._budget > 0:
            error = self._error("\n".join(run))
            if error is None:
                return start + len(run), True
            bad = min(error.start, len(run)) - 1
            is_inner = self._syntax.nests_by_indentation and run[bad][:1].isspace()
            if is_inner or self._syntax.declaration.match(run[bad]):
                return start + bad + 1, False
            run = run[:bad]
        return start, False

    def _opens_code(self, line: str) -> bool:
        return bool(self._syntax.declaration.match(line) or self._syntax.statement.match(line))

    def _defines(self, code: str) -> bool:
        return self._syntax.defines(code, self._function)

    def is_sound(self, code: str) -> bool:
        return self._budget > 0 and self._defines(code) and self._error(code) is None

    def is_a_file(self, text: str) -> bool:
        """Between triple quotes any reply parses, but then it defines nothing."""
        return self.is_sound(text) and self._defines("".join(_STRING.split(text)[::2]))

    def _error(self, code: str) -> Flaw | None:
        self._budget -= max(min(len(code), _LONGEST_MENDED), _LEAST_COST)
        return self._syntax.error(code)


def _holds_blocks(block: Segment) -> bool:
    find = re.search if block.label in ("markdown", "md") else re.match
    return bool(find("```|~~~", block.text.lstrip()))


def _split_at_tags(prose: str) -> Iterator[Segment]:
    around, start, opened, is_html = Surroundings(prose), 0, False, False
    for tag in WRAPPER.finditer(prose):
        if around.is_quoted(tag) or (not tag.lastgroup and around.is_commented(tag, in_block=False)):
            continue
        text = prose[start : tag.start()]
        yield Segment(_unescaped(text) if is_html else text, 0, 0, closed=opened)
        leads = around.before(tag).strip()[-1:] in ("", ">", ":")
        start, opened, is_html = tag.end(), leads and not tag.lastgroup, tag[0].startswith(("<code", "<pre"))
    yield Segment(prose[start:], 0, 0, closed=opened)


def _unescaped(text: str) -> str:
    """HTML has no bare `<`, so code that has one was never escaped."""
    if "<" in text:
        return text
    return re.sub("&(?:lt|gt|amp|quot|#39|#x27|nbsp);", lambda found: html.unescape(found[0]), text)


def _undressings(part: Segment) -> Iterator[str]:
    """The text as it is, then with one more kind of markup gone each time. Strings keep their content."""
    yield (text := part.text)
    yield (text := _outside_strings(text, lambda code: code.translate(AS_TYPED)))
    yield (text := _outside_strings(text, lambda code: _TOKEN.sub("", WRAPPER.sub("", code))))
    yield (text := _outside_strings(text, lambda code: re.sub(r"\\(?=[_*])", "", code)))
    yield (text := _LONE_WORD.sub("", text))
    if not part.fenced:
        yield (text := _QUOTE_MARK.sub("", text))
        yield _outside_strings(text, lambda code: _INLINE.sub("\n", code))
    elif not part.closed:
        # Its closing fence is too short, too deep or glued to something.
        yield _outside_strings(text, lambda code: re.sub("``+|~~~+", "\n\0", code)).partition("\0")[0]


def _outside_strings(text: str, change: Callable[[str], str]) -> str:
    pieces = _STRING.split(text)
    pieces[::2] = map(change, pieces[::2])
    return "".join(pieces)
