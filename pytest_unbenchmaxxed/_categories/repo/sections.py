"""Markdown as headings and code blocks. A heading inside a block is no heading."""

from dataclasses import dataclass, field

from markdown_it import MarkdownIt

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
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(text + "\n")
    sections, start = [Section("")], 0
    for position, token in enumerate(tokens):
        if token.type == "fence":
            sections[-1].blocks.append(Block(token.info.strip().partition(" ")[0].lower(), token.content))
        elif token.type == "heading_open" and token.map and not token.level and token.markup in "#" * deepest:
            sections[-1].text = "\n".join(lines[start : token.map[0]]).strip()
            sections.append(Section(tokens[position + 1].content, len(token.markup)))
            start = token.map[1]
    sections[-1].text = "\n".join(lines[start:]).strip()
    return sections
