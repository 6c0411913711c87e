"""Markdown as headings and code blocks. A heading inside a block is no heading."""

from dataclasses import dataclass, field

from pytest_unbenchmaxxed._replies import Segment, outline

SHELLS = ("bash", "sh", "shell", "")


@dataclass(frozen=True, repr=False)
class Block:
    language: str
    code: str


@dataclass(repr=False)
class Section:
    heading: str
    level: int = 0
    text: str = ""
    blocks: list[Block] = field(default_factory=list)

    @property
    def script(self) -> str:
        return next((block.code for block in self.blocks if block.language in SHELLS), "")


def split(text: str, deepest: int) -> list[Section]:
    """At each `#` heading down to level `deepest`. The first section is what comes before any."""
    lines = text.split("\n")
    sections, start = [Section("")], 0
    for part in outline(text):
        if isinstance(part, Segment):
            sections[-1].blocks.append(Block(part.info.partition(" ")[0].lower(), part.content))
        elif part.level <= deepest and part.body == part.line + 1:
            sections[-1].text = "\n".join(lines[start : part.line]).strip()
            sections.append(Section(part.text, part.level))
            start = part.body
    sections[-1].text = "\n".join(lines[start:]).strip()
    return sections
