"""The Markdown form of a task, as a teacher replies with it and as people save it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._records import DIFFICULTIES, Difficulty
from pytest_unbenchmaxxed._replies import clean_text, without_thinking

MAX_CHARACTERS = 1_000_000

_FIELD = re.compile(r"[-*_ \t]*([A-Za-z]+)[*_ \t]*:(.*)")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})[ \t]*(\S*).*")
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]", re.M)


@dataclass(frozen=True, repr=False)
class _Heading:
    text: str
    level: int
    line: int
    body: int

    @property
    def name(self) -> str:
        return self.text.strip("*_`: ").casefold()


@dataclass(frozen=True, repr=False)
class TaskFile:
    title: str
    category: str | None
    difficulty: Difficulty | None
    fields: dict[str, str]
    """The `Name: value` lines between the title and the first section, by lower-case name."""
    _lines: list[str]
    _headings: list[_Heading]
    _blocks: list[tuple[int, str]]

    def has(self, name: str) -> bool:
        return bool(self._named(name))

    def section(self, name: str, *, until: Sequence[str] = ()) -> str:
        """The text under a heading, verbatim, up to the next heading of its level.

        With `until`, only one of those sections ends it, so it may hold headings of any level.
        """
        start, end = self._span(name, until)
        text = "\n".join(self._lines[start:end]).strip("\n").rstrip()
        if not text:
            raise Rejected(f"empty section: {name}", f"The `## {name}` section is empty.")
        return text

    def blocks(self, name: str) -> list[str]:
        """The code blocks of a section: at least one."""
        start, end = self._span(name, ())
        found = [code for line, code in self._blocks if start <= line < end]
        if not found:
            raise Rejected(
                f"no code block in section: {name}", f"The `## {name}` section needs a fenced code block."
            )
        return found

    def code(self, name: str) -> str:
        return self.blocks(name)[0]

    def _named(self, name: str) -> list[_Heading]:
        found = [heading for heading in self._headings if heading.name == name.casefold()]
        top = min((heading.level for heading in found), default=0)
        return [heading for heading in found if heading.level == top]

    def _span(self, name: str, until: Sequence[str]) -> tuple[int, int]:
        found = self._named(name)
        if not found:
            raise Rejected(
                f"missing section: {name}",
                f"There is no `## {name}` heading. Put it on a line of its own, "
                "and close every code fence before it.",
            )
        if len(found) > 1:
            raise Rejected(f"repeated section: {name}", f"Write one task, with one `## {name}` heading.")
        own = found[0]
        ends = [heading for other in until for heading in self._named(other)]
        ends = ends if until else [heading for heading in self._headings if heading.level <= own.level]
        return own.body, min((end.line for end in ends if end.line > own.line), default=len(self._lines))


def parse(text: str) -> TaskFile:
    if len(text) > MAX_CHARACTERS:
        raise Rejected(f"task file over {MAX_CHARACTERS:,} characters")
    lines = _unwrapped(_past_thinking(clean_text(text)).split("\n"))
    headings, blocks = _outline("\n".join(lines))
    title = _title(headings)
    sections = [heading for heading in headings if title is None or heading.line > title.line]
    fields = _fields(lines[title.body if title else 0 : sections[0].line if sections else None])
    return TaskFile(
        title=title.text if title else "",
        category=fields.get("category", "").lower() or None,
        difficulty=_difficulty(fields.get("difficulty", "")),
        fields=fields,
        _lines=lines,
        _headings=sections,
        _blocks=blocks,
    )


def _past_thinking(text: str) -> str:
    # A file that opens with its title has no thinking before it, whatever tags its task is about.
    return text if text.lstrip().startswith("# ") else without_thinking(text)


def _unwrapped(lines: list[str]) -> list[str]:
    """Take off a fence around the whole file. CommonMark would end it at the first inner block."""
    fences = [(number, found) for number, line in enumerate(lines) if (found := _FENCE.fullmatch(line))]
    if not fences:
        return lines
    first, opener = fences[0]
    wraps = (
        opener[2].lower() in ("", "markdown", "md", "text")
        and not _HEADING.search("\n".join(lines[:first]))
        and _HEADING.match("\n".join(lines[first + 1 :]).lstrip())
    )
    if not wraps:
        return lines
    closed = len(fences) % 2 == 0
    return lines[first + 1 : fences[-1][0] if closed else None]


def _outline(text: str) -> tuple[list[_Heading], list[tuple[int, str]]]:
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(text + "\n")
    headings, blocks = [], []
    for position, token in enumerate(tokens):
        if token.map is None:
            continue
        if token.type == "fence":
            blocks.append((token.map[0], token.content))
        # A rule of dashes under a paragraph is meant as a rule, though CommonMark makes it a heading.
        elif token.type == "heading_open" and token.level == 0 and token.markup != "-":
            headings.append(_Heading(tokens[position + 1].content, int(token.tag[1]), *token.map))
    return headings, blocks


def _title(headings: list[_Heading]) -> _Heading | None:
    """The last top heading before the sections: earlier ones belong to a teacher's chatter."""
    first = next((number for number, heading in enumerate(headings) if heading.level == 1), None)
    if first is None or any(heading.name == "spec" for heading in headings[: first + 1]):
        return None
    title = headings[first]
    for heading in headings[first + 1 :]:
        if heading.level > 1 or heading.name == "spec":
            break
        title = heading
    return title


def _fields(lines: list[str]) -> dict[str, str]:
    found = (_FIELD.fullmatch(line) for line in lines)
    return {each[1].lower(): each[2].strip("*_`. \t") for each in found if each}


def _difficulty(typed: str) -> Difficulty | None:
    known = next((each for each in DIFFICULTIES if each == typed.lower()), None)
    if typed and known is None:
        raise Rejected("difficulty is not easy, medium or hard")
    return known
