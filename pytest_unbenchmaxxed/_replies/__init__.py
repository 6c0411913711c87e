"""Finds the answer in what a model wrote: past its thinking, inside its fences."""

import re
from collections.abc import Callable
from dataclasses import dataclass

_TAG = r"(?:think|thinking|thought|reasoning)"
_THINKING_TAG = re.compile(rf"^[ \t]*(?P<open><{_TAG}>|\[THINK\])|</{_TAG}>|\[/THINK\]", re.M | re.I)
_OPEN_QUOTE = re.compile(r"""(?<![\w`])[rbf]{0,2}(["'`])(?:(?!\1).)*$""")
_QUOTE_REACH = 200
_NOT_CODE = re.compile(r"te?xt|plain(?:text)?|pseudo-?(?:code)?|output|console", re.I)
_OPENER = re.compile(r"([ \t>]*)(`{3,}|~{3,})([^`]*)")
_LATE_OPENER = re.compile(r"(?<!`)(`{3,})[\w+#-]*[ \t]*$")
_GLUED_CLOSER = re.compile(r"([^`#]*[^`#\s])`{3,}[ \t]*")


@dataclass(frozen=True, repr=False)
class Segment:
    text: str
    fenced: bool
    label: str = ""
    """The language that its fence names."""


def clean_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def without_thinking(reply: str) -> str:
    """Only what follows the last closing tag counts; some servers drop the opening one.

    Thinking that never ends is no answer. A tag in quotes is part of the answer.
    """
    start, opened = 0, None
    for tag in _THINKING_TAG.finditer(reply):
        if tag["open"]:
            opened = tag.start() if opened is None else opened
        elif not _is_quoted(reply, tag):
            start, opened = tag.end(), None
    return reply[start:opened]


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    before = text[max(0, tag.start() - _QUOTE_REACH) : tag.start()].rpartition("\n")[2]
    after = text[tag.end() : tag.end() + _QUOTE_REACH].partition("\n")[0].partition("```")[0]
    quote = _OPEN_QUOTE.search(before.rpartition("```")[2])
    return quote is not None and quote[1] in after


def fenced(code: str, language: str = "") -> str:
    """A block that no run of backticks inside `code` can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def segments(text: str) -> list[Segment]:
    """Split at code fences. Looser than CommonMark, because models glue fences to prose and to code."""
    found: list[Segment] = []
    lines: list[str] = []
    margin = fence = label = ""

    def end_segment() -> None:
        found.append(Segment("\n".join(lines), bool(fence), label))
        lines.clear()

    for line in text.split("\n"):
        line = line.removeprefix(margin) if line.strip() != margin.strip() else line[len(margin) :]
        if "```" not in line and "~~~" not in line:
            lines.append(line)
            continue
        if fence:
            rest = _close(line, fence, lines)
            if rest is None:
                continue
            end_segment()
            line, margin, fence, label = rest, "", "", ""
        if opener := _OPENER.fullmatch(line):
            end_segment()
            margin, fence, label = opener[1], opener[2], opener[3].strip()
        elif opener := _LATE_OPENER.search(line):
            lines.append(line[: opener.start()])
            end_segment()
            fence = opener[1]
        else:
            lines.append(line)
    end_segment()
    return found


def _close(line: str, fence: str, lines: list[str]) -> str | None:
    """If `line` ends the block, return what is left of it. Any code on it is added to `lines`."""
    bare = line.lstrip(" ")
    if bare.startswith(fence) and len(line) - len(bare) < 4:
        rest = bare.lstrip(fence[0])
        # A fence that names a language starts the next block: this one was left open.
        return bare if rest.rstrip().isalnum() else rest
    if fence == "```" and (glued := _GLUED_CLOSER.fullmatch(line)):
        lines.append(glued[1])
        return ""
    lines.append(line)
    return None


def extract_code(
    reply: str,
    defines: Callable[[str], bool],
    parses: Callable[[str], bool],
    trim_prose: Callable[[str], str],
) -> str | None:
    """The last block that `defines` the function, unedited; failing that, such code outside any block."""
    reply = clean_text(reply)
    # A source file may hold fences and tags in its strings.
    if not reply.startswith("```") and defines(reply) and parses(reply):
        return reply
    candidates = [each for each in segments(without_thinking(reply)) if defines(each.text)]
    if blocks := [each for each in candidates if each.fenced]:
        return ([each for each in blocks if not _NOT_CODE.fullmatch(each.label)] or blocks)[-1].text
    return trim_prose(candidates[-1].text) if candidates else None
