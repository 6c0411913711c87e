"""The Markdown form of a task, as a teacher replies with it and as people save it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._records import DIFFICULTIES, Difficulty
from pytest_unbenchmaxxed._replies import AS_TYPED, Heading, Segment, outline, read_document

MAX_CHARACTERS = 1_000_000

_FIELD = re.compile(r"[-*_> \t]*([A-Za-z]+)[*_ \t]*:(.*)")
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*\n((?:(?!#|---).*\n)*+)---")
SHELLS = ("bash", "sh", "shell", "")


@dataclass(frozen=True, repr=False)
class TaskFile:
    """Its sections go by name, in any case. Asking for a missing or repeated one raises `Rejected`."""

    title: str
    category: str | None
    difficulty: Difficulty | None
    fields: dict[str, str]
    """The `Name: value` lines between the title and the first section, by lower-case name."""
    _lines: list[str]
    _headings: list[Heading]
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
        """The first code block of a section."""
        return self.blocks(name)[0]

    def _named(self, name: str) -> list[Heading]:
        found = [heading for heading in self._headings if _name(heading) == name.casefold()]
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
    """Raises `Rejected` if the text is too long, or names an unknown difficulty."""
    if len(text) > MAX_CHARACTERS:
        raise Rejected(f"task file over {MAX_CHARACTERS:,} characters")
    text = read_document(text)
    lines, parts = text.split("\n"), outline(text)
    headings = [each for each in parts if isinstance(each, Heading)]
    blocks = [(each.line, each.content) for each in parts if isinstance(each, Segment)]
    title = _title(headings)
    sections = [heading for heading in headings if title is None or heading.line > title.line]
    fields = _fields(lines[title.body if title else 0 : sections[0].line if sections else None])
    if front_matter := _FRONT_MATTER.match(text):
        fields = _fields(front_matter[1].split("\n")) | fields
    return TaskFile(
        title=title.text if title else "",
        category=fields.get("category", "").lower() or None,
        difficulty=_difficulty(fields.get("difficulty", "")),
        fields=fields,
        _lines=lines,
        _headings=sections,
        _blocks=blocks,
    )


def _name(heading: Heading) -> str:
    return heading.text.strip("*_`: ").casefold()


def _title(headings: list[Heading]) -> Heading | None:
    """The last top heading before the sections: earlier ones belong to a teacher's chatter."""
    first = next((number for number, heading in enumerate(headings) if heading.level == 1), None)
    if first is None or any(_name(heading) == "spec" for heading in headings[: first + 1]):
        return None
    title = headings[first]
    for heading in headings[first + 1 :]:
        if heading.level > 1 or _name(heading) == "spec":
            break
        title = heading
    return title


def _fields(lines: list[str]) -> dict[str, str]:
    found = (_FIELD.fullmatch(line.translate(AS_TYPED)) for line in lines)
    return {each[1].lower(): each[2].strip("*_`.\"'\\ \t") for each in found if each}


def _difficulty(typed: str) -> Difficulty | None:
    known = next((each for each in DIFFICULTIES if each == typed.lower()), None)
    if typed and known is None:
        raise Rejected("difficulty is not easy, medium or hard")
    return known


@dataclass(frozen=True, repr=False)
class Block:
    language: str
    code: str


@dataclass(repr=False)
class Section:
    """A heading with all that stands under it. A heading inside a code block is no heading."""

    heading: str
    level: int = 0
    text: str = ""
    blocks: list[Block] = field(default_factory=list)

    @property
    def script(self) -> str:
        """The first shell block, if any."""
        return next((block.code for block in self.blocks if block.language in SHELLS), "")


def sections(text: str, deepest: int) -> list[Section]:
    """At each `#` heading down to level `deepest`. The first is what comes before any."""
    lines = text.split("\n")
    found, start = [Section("")], 0
    for part in outline(text):
        if isinstance(part, Segment):
            found[-1].blocks.append(Block(part.info.partition(" ")[0].lower(), part.content))
        elif part.level <= deepest and part.body == part.line + 1:
            found[-1].text = "\n".join(lines[start : part.line]).strip()
            found.append(Section(part.text, part.level))
            start = part.body
    found[-1].text = "\n".join(lines[start:]).strip()
    return found
